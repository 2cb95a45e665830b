"""From a manifest to a snapshot file: ``sample``, ``run``, ``collect``, and an ``example``."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output
from .spending import BATCH, Goal, next_runs

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from nirb_core import Parameter

    from ..runner.growth import Runner, StoredStudy
    from ..runner.progress import Failure


@click.command()
@click.argument("manifest")
@options.output("The table to write, as CSV.")
@options.profile
@click.option("--training-runs", type=click.IntRange(1), help="In place of the manifest's number.")
@click.option("--validation-runs", type=click.IntRange(0), help="Likewise.")
@click.option(
    "--next", "count", type=click.IntRange(1), metavar="N", help="A model's next N runs instead."
)
@click.option("--avoid", type=FILE, help="With --next: a table of runs that failed.")
def sample(
    manifest: str,
    output: Path,
    overwrite: bool,
    profile: str | None,
    training_runs: int | None,
    validation_runs: int | None,
    count: int | None,
    avoid: Path | None,
) -> None:
    """Write the table of runs that a manifest asks for.

    Training runs are a Latin hypercube, and validation runs independent random draws.

    With --next, give a model file in place of MANIFEST. The table then has the runs that should
    lower its error most.

    Example: nirb sample study.yml -o runs.csv
    """
    from nirb_core.files.whole import written_whole

    from ..files.tables.cells import WORKBOOKS
    from ..runner.manifest import load_manifest

    if output.suffix.lower() in WORKBOOKS:
        raise ValueError(f"The table is written as CSV: call it {output.with_suffix('.csv')}.")
    check_output(output, overwrite, [manifest, avoid])
    if count:
        if profile or training_runs or validation_runs is not None:
            raise ValueError("--next takes a model file, and no profile or other count of runs.")
        table = next_runs(Path(manifest), count, avoid)
    elif avoid:
        raise ValueError("--avoid goes with --next.")
    else:
        table = load_manifest(manifest).table(profile, training_runs, validation_runs)
    with written_whole(output) as draft:
        table.to_csv(draft)
    click.echo(f"Wrote {output}: {_count(table)}.")


@click.command()
@click.argument("manifest")
@click.argument("table", type=FILE, required=False)
@options.output("The snapshot file to write.")
@options.profile
@click.option("--workers", type=click.IntRange(1), help="Runs at a time. By default, one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.skip_failed
@click.option("--add", type=click.IntRange(1), metavar="N", help="Add N runs to the output file.")
@click.option("--until", type=float, metavar="ERROR", help="Add runs until the RMSE is this small.")
@click.option("--budget", type=click.IntRange(1), help="With --until: the most training runs.")
@click.option("--batch", type=click.IntRange(1), help=f"Runs between fits. By default {BATCH}.")
@click.option("--field", help="The field whose error counts. Needed if the runs have several.")
@options.without
@options.keep
def run(
    manifest: str,
    table: Path | None,
    output: Path,
    overwrite: bool,
    profile: str | None,
    workers: int | None,
    scheduler: str | None,
    skip_failed: bool,
    add: int | None,
    **aim: Any,
) -> None:
    """Run a manifest's simulator, and write the snapshots.

    The runs are the rows of TABLE, or else those that 'nirb sample' gives. Each is cached as it
    finishes, so the same command resumes an interrupted ensemble and retries failed runs.

    An output file that exists keeps its runs, and grows: by --add, or to the manifest's counts if
    those were raised. New runs fill the gaps between the old ones.

    With --until it then fits a surrogate, and runs what that proposes, until its cross-validated
    error or the budget is reached. Failed runs are left out, and never proposed again.

    Example: nirb run study.yml runs.csv -o snapshots.nc
    """
    from ..runner.cache import load_run
    from ..runner.ensemble import run_design
    from ..runner.growth import StoredStudy
    from ..runner.manifest import load_manifest

    goal = Goal(**aim)
    steered = goal.until is not None
    if add and steered:
        raise ValueError("Give --add or --until, not both.")
    if add and (table or overwrite):
        raise ValueError("--add chooses new runs and keeps the old: give no table or --overwrite.")
    grows = bool(add) or (output.exists() and not overwrite and (steered or not table))
    check_output(output, overwrite or grows, [manifest, table])
    study = load_manifest(manifest)
    settings = study.profile(profile).settings

    def runner(design: pd.DataFrame) -> tuple[dict[str, Path], list[Failure]]:
        return run_design(study, design, settings, workers, scheduler, skip_failed or steered)

    if grows:
        try:
            stored = StoredStudy.read(output, study)
        except ValueError as cause:
            raise ValueError(f"{cause} To replace it, give --overwrite.") from cause
        if steered:
            goal.pursue(stored, runner, skip_failed)
            return
        design = stored.in_gaps(add) if add else stored.missing(profile)
        if design.empty:
            raise ValueError(
                f"{output} exists, and has the manifest's counts of runs. Give --add N for more, "
                "or --overwrite to replace it."
            )
        _grow(stored, design, runner, skip_failed)
        return
    design = _rows(table, study.parameters) if table else study.table(profile)
    goal.check_start(design)
    finished, failures = runner(design)
    _report(failures, len(design), skip_failed or steered)
    failed = {failure.run: failure.parameters for failure in failures}
    _write(output, map(load_run, finished.values()), design, study.parameters, [*failed], failed)
    if steered:
        goal.pursue(StoredStudy.read(output, study), runner, skip_failed)


def _grow(stored: StoredStudy, design: pd.DataFrame, runner: Runner, skip_failed: bool) -> None:
    stored.check_simulator(runner)
    finished, failures = runner(design)
    _report(failures, len(design), skip_failed)
    grown = stored.extended(design, finished, failures)
    click.echo(f"Wrote {grown.path}: {_count(grown.table)}, of which {len(finished)} are new.")
    if grown.left_out:
        click.echo(f"Left out: {', '.join(grown.left_out)}")


def _report(failures: list[Failure], runs: int, skip_failed: bool) -> None:
    for failure in failures:
        click.echo(f"Failed: {failure}", err=True)
    if failures and not skip_failed:
        raise ValueError(
            f"{len(failures)} of {runs} runs failed. Repeat the command to retry only "
            "those, or add --skip-failed to go on without them."
        )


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
    skip_failed: bool,
) -> None:
    """Gather runs that already exist into a snapshot file.

    TABLE has a column 'run' of names. PATTERN is the path of a run's output, with {run} in place
    of its name. Without --manifest or --parameter, the parameters are the columns of numbers,
    except for job numbers, run times and the like.

    Example: nirb collect runs.csv "runs/{run}/solution.pvd" -o snapshots.nc
    """
    from ..runner.collection import Unfinished, locate, read_finished
    from ..runner.manifest import load_manifest

    if last and times:
        raise ValueError("Give --last or --time, not both.")
    if uneven_ends and not last:
        raise ValueError("--uneven-ends goes with --last.")
    if manifest and names:
        raise ValueError("Give --manifest or --parameter, not both.")
    parameters = load_manifest(manifest).parameters if manifest else ()
    design = _rows(table, parameters, names)
    if design.index.dtype.kind == "i":
        raise ValueError(f"{table} needs a column 'run' that names each run.")
    if not manifest:
        click.echo(f"Parameters: {', '.join(design.columns.drop('set', errors='ignore'))}")
    paths, missing = locate(design.index, pattern)
    check_output(output, overwrite, [table, manifest, *paths.values()])
    if missing and not (skip_failed and paths):
        raise ValueError(
            f"{len(missing)} of {len(design)} runs have no output {pattern}: "
            f"{', '.join(missing[:20])}{', ...' * (len(missing) > 20)}."
            + " Add --skip-failed to go on without them."
            * bool(paths)
        )

    def write_without(failed: Sequence[str]) -> None:
        kept = {name: path for name, path in paths.items() if name not in failed}
        runs = read_finished(kept, fields, "last" if last else times or None, uneven_ends)
        _write(output, runs, design, parameters, [*missing, *failed])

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


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def example(folder: Path) -> None:
    """Write a small study to try these steps on.

    It is a hot spring: a solver, its input template, a manifest, and a table of cases to predict.
    The solver needs scikit-fem and meshio.

    Example: nirb example spring
    """
    source = resources.files("nirb_tools") / "example"
    names = ("spring.py", "input.toml", "study.yml", "cases.csv")
    if taken := [name for name in names if (folder / name).exists()]:
        raise ValueError(f"{folder / taken[0]} exists. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_bytes((source / name).read_bytes())
    click.echo(f"Wrote {', '.join(str(folder / name) for name in names)}.")


def _rows(table: Path, parameters: Sequence[Parameter], names: Sequence[str] = ()) -> pd.DataFrame:
    """A table of runs, with a warning for values that the manifest's ranges do not hold."""
    from nirb_core.labels.ranges import Box

    from ..files.tables import read_table
    from ..runner.manifest import check_parameter_name

    units = {p.name: p.units for p in parameters} | dict.fromkeys(names, "")
    design = read_table(table, units or None)
    for name in design.columns.drop("set", errors="ignore"):
        check_parameter_name(name)
    for p in parameters:
        outside = design.index[~Box.of([p]).holds(design[[p.name]].to_numpy())[:, 0]]
        if len(outside):
            warnings.warn(
                f"{p.name} is outside its range, {p.low:g} to {p.high:g}, in {len(outside)} of "
                f"the runs, first in run {outside[0]}.",
                stacklevel=2,
            )
    return design


def _write(
    output: Path,
    runs: Iterable[xr.Dataset],
    design: pd.DataFrame,
    parameters: Sequence[Parameter],
    left_out: list[str],
    failed: dict[str, dict[str, float]] | None = None,
) -> None:
    from tqdm import tqdm

    from ..files.snapshot_files import open_snapshots, write_snapshots

    design = design.loc[~design.index.astype(str).isin(left_out)]
    with tqdm(runs, "Writing", len(design), unit="run", leave=False, delay=1) as counted:
        write_snapshots(output, counted, design, parameters, left_out, failed)
    click.echo(f"Wrote {output}: {_count(design)}.")
    with open_snapshots(output)[0] as written:
        for name, field in written.drop_vars("run_seconds", errors="ignore").data_vars.items():
            sizes = " x ".join(f"{n} {dim}" for dim, n in field.sizes.items() if dim != "sample")
            units = f" ({field.attrs['units']})" if field.attrs.get("units") else ""
            click.echo(f"  {name}{units}: {sizes or 'one number'}")
    if left_out:
        click.echo(f"Left out: {', '.join(left_out)}")


def _count(table: pd.DataFrame) -> str:
    if "set" not in table:
        return f"{len(table)} runs"
    training = (table["set"] == "training").sum()
    return f"{training} training and {len(table) - training} validation runs"
