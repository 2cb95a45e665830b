"""``nirb run``: make a manifest's runs, add to them, or let a surrogate choose them."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .ensemble_files import count_runs, read_runs, write_runs
from .options import FILE, check_output
from .spending import BATCH, Goal

if TYPE_CHECKING:
    import pandas as pd

    from ..runner.growth import Runner, StoredStudy
    from ..runner.manifest import Manifest
    from ..runner.progress import Failure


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
    from ..runner.ensemble import run_design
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

    if not grows:
        design = read_runs(table, study.parameters) if table else study.table(profile)
        goal.check_start(design)
        _start(output, study, design, runner, skip_failed or steered)
    if steered:
        goal.pursue(_stored(output, study), runner, skip_failed)
    elif grows:
        stored = _stored(output, study)
        _grow(stored, stored.in_gaps(add) if add else stored.missing(profile), runner, skip_failed)


def _start(
    output: Path, study: Manifest, design: pd.DataFrame, runner: Runner, skip_failed: bool
) -> None:
    """Make a design's runs, and write a new file of them."""
    from ..runner.cache import load_run

    finished, failures = runner(design)
    _report(failures, len(design), skip_failed)
    failed = {failure.run: failure.parameters for failure in failures}
    runs = partial(map, load_run, finished.values())
    write_runs(output, runs, design, study.parameters, [*failed], failed)


def _stored(output: Path, study: Manifest) -> StoredStudy:
    from ..runner.growth import StoredStudy

    try:
        return StoredStudy.read(output, study)
    except ValueError as cause:
        raise ValueError(f"{cause} To replace it, give --overwrite.") from cause


def _grow(stored: StoredStudy, design: pd.DataFrame, runner: Runner, skip_failed: bool) -> None:
    """Make a design's runs, and add them to a file that exists."""
    if design.empty:
        raise ValueError(
            f"{stored.path} exists, and has the manifest's counts of runs. Give --add N for more, "
            "or --overwrite to replace it."
        )
    stored.check_simulator(runner)
    finished, failures = runner(design)
    _report(failures, len(design), skip_failed)
    grown = stored.extended(design, finished, failures)
    click.echo(f"Wrote {grown.path}: {count_runs(grown.table)}, of which {len(finished)} are new.")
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
