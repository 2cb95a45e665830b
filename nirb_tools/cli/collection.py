"""``nirb collect``: a snapshot file from runs that exist already."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .ensemble_files import read_runs, write_runs
from .options import FILE, check_output

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("table", type=FILE)
@click.argument("pattern")
@options.output("The snapshot file to write.")
@click.option("--manifest", help="Gives the parameters' names, ranges, scales and units.")
@click.option(
    "--parameter", "names", multiple=True, help="Take this column as one. May be repeated."
)
@click.option("--field", "fields", multiple=True, help="Keep only this field. May be repeated.")
@click.option("--last", is_flag=True, help="Keep only each run's last output.")
@click.option("--uneven-ends", is_flag=True, help="With --last: runs may end at different times.")
@click.option("--time", "times", type=float, multiple=True, help="Keep this time. May be repeated.")
@click.option("--mesh", type=FILE, help="Resample every run on this file's mesh.")
@options.skip_failed
def collect(
    table: Path,
    pattern: str,
    output: Path,
    overwrite: bool,
    manifest: str | None,
    names: tuple[str, ...],
    fields: tuple[str, ...],
    last: bool,
    uneven_ends: bool,
    times: tuple[float, ...],
    mesh: Path | None,
    skip_failed: bool,
) -> None:
    """Gather runs that already exist into a snapshot file.

    TABLE has a column 'run' of names. PATTERN is the path of a run's output, with {run} in place
    of its name. Without --manifest or --parameter, the parameters are the columns of numbers,
    except for job numbers, run times and the like, and those of text that repeats.

    A mesh may move from run to run. If its cells differ too, runs are resampled on the first one's.

    Example: nirb collect runs.csv "runs/{run}/solution.pvd" -o snapshots.nc
    """
    from ..files.readers import read_mesh
    from ..runner.collection import Unfinished, locate, read_finished
    from ..runner.manifest import load_manifest

    if last and times:
        raise ValueError("Give --last or --time, not both.")
    if uneven_ends and not last:
        raise ValueError("--uneven-ends goes with --last.")
    if manifest and names:
        raise ValueError("Give --manifest or --parameter, not both.")
    if mesh:
        read_mesh(mesh)  # A fault in it is no fault of the runs.
    parameters = load_manifest(manifest).parameters if manifest else ()
    design = read_runs(table, parameters, names)
    if design.index.dtype.kind == "i":
        raise ValueError(f"{table} needs a column 'run' that names each run.")
    if not manifest:
        click.echo(f"Parameters: {', '.join(design.columns.drop('set', errors='ignore'))}")
    paths, missing = locate(design.index, pattern)
    check_output(output, overwrite, [table, manifest, mesh, *paths.values()])
    if missing and not (skip_failed and paths):
        raise ValueError(
            f"{len(missing)} of {len(design)} runs have no output {pattern}: "
            f"{', '.join(missing[:20])}{', ...' * (len(missing) > 20)}."
            + " Add --skip-failed to go on without them."
            * bool(paths)
        )

    def write_without(failed: Sequence[str]) -> None:
        kept = {name: path for name, path in paths.items() if name not in failed}
        when = "last" if last else times or None
        runs = partial(read_finished, kept, fields, when, uneven_ends, mesh)
        write_runs(output, runs, design, parameters, [*missing, *failed])

    try:
        write_without([])
    except Unfinished as unfinished:
        failed = unfinished.causes
        name, cause = next(iter(failed.items()))
        if len(failed) == len(paths):
            raise ValueError(f"No run can be used. Run {name}: {cause}.") from None
        for name, cause in failed.items():
            click.echo(f"Failed: {name}: {cause}.", err=True)
        if not skip_failed:
            advice = "Add --skip-failed to go on without them"
            if last and not uneven_ends:
                advice += ", or --uneven-ends if runs are meant to end at different times"
            raise ValueError(f"{len(failed)} of {len(design)} runs failed. {advice}.") from None
        write_without(list(failed))
