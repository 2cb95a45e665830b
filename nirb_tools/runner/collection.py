"""Find and read the output of runs that were made elsewhere, by the names in a table."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import xarray as xr

from ..files.readers import Times, read_with_times
from .comparison import Comparison, Ending, check_values

RUN = re.compile(r"\{\{?run\}\}?")


def locate(names: Iterable[object], pattern: str) -> tuple[dict[str, Path], list[str]]:
    """Each run's output, by putting its name in place of ``{run}``, and the runs that have none."""
    if not RUN.search(pattern):
        raise ValueError(f"The pattern {pattern!r} needs {{run}} where a run's name goes.")
    if re.search(r"run\}+\*|\*\{+run", pattern):
        raise ValueError("A '*' next to {run} would confuse run 1 with run 10.")
    found, missing = {}, []
    for name in map(str, names):
        path = Path(name.join(RUN.split(pattern))).expanduser()
        if path.exists() or any(path.parent.glob(glob.escape(path.name).replace("[*]", "*"))):
            found[name] = path
        else:
            missing.append(name)
    return found, missing


class Unfinished(ValueError):
    """Some outputs are not those of a finished run. ``causes`` says why, by the run's name."""

    def __init__(self, causes: dict[str, str]) -> None:
        super().__init__(causes)
        self.causes = causes


def read_finished(
    paths: Mapping[str, Path],
    fields: Sequence[str],
    times: Times,
    uneven_ends: bool = False,
    mesh: Path | None = None,
) -> Iterator[xr.Dataset]:
    """Each run in turn. If any is unfinished, look at the rest and raise :class:`Unfinished`."""
    comparison, causes = Comparison(), {}
    first_times = None
    for name, path in paths.items():
        try:
            run, stored = read_with_times(path, fields, times, mesh)
            check_values(run)
        except ValueError as error:
            causes[name] = str(error).rstrip(".")
            continue
        comparison.add(name, run, str(path))
        if times is None or (times == "last" and not uneven_ends):
            comparison.add_ending(name, Ending.of(stored))
        if first_times is None:
            first_times = run.sizes.get("time", 0)
        if not causes and run.sizes.get("time", 0) == first_times:
            yield run
    for name, cause in comparison.stopped_early().items():
        causes[name] = f"{cause}. Its output is {paths[name]}"
    if causes:
        raise Unfinished(causes)
