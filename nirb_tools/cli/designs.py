"""``nirb sample``: the table of runs to make."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .ensemble_files import count_runs
from .options import FILE, check_output
from .spending import next_runs

if TYPE_CHECKING:
    pass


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
@click.option("--field", help="With --next: the field whose error counts, if there are several.")
def sample(
    manifest: str,
    output: Path,
    overwrite: bool,
    profile: str | None,
    training_runs: int | None,
    validation_runs: int | None,
    count: int | None,
    avoid: Path | None,
    field: str | None,
) -> None:
    """Write the table of runs that a manifest asks for.

    Training runs are a Latin hypercube, and validation runs independent random draws.

    With --next, give a model file in place of MANIFEST. The table then has the runs that should
    lower its error most.

    Example: nirb sample study.yml -o runs.csv
    """
    from nirb_core.files.whole import written_whole

    from ..files.tables.cells import WORKBOOKS
    from ..files.tables.writing import write_csv
    from ..runner.manifest import load_manifest

    if output.suffix.lower() in WORKBOOKS:
        raise ValueError(f"The table is written as CSV: call it {output.with_suffix('.csv')}.")
    check_output(output, overwrite, [manifest, avoid])
    if count:
        if profile or training_runs or validation_runs is not None:
            raise ValueError("--next takes a model file, and no profile or other count of runs.")
        table = next_runs(Path(manifest), count, avoid, field)
    elif avoid or field:
        raise ValueError(f"{'--avoid' if avoid else '--field'} goes with --next.")
    else:
        table = load_manifest(manifest).table(profile, training_runs, validation_runs)
    with written_whole(output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_csv(table.reset_index(), file)
    click.echo(f"Wrote {output}: {count_runs(table)}.")
