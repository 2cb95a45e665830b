"""Find the output of runs that were made elsewhere, by the names in a table."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable
from pathlib import Path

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
