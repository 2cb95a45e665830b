"""``nirb validate``: a model's errors, as numbers and as a page."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .options import FILE, check_output, fields_of, working
from .training import only_field, with_fields

if TYPE_CHECKING:
    import xarray as xr

    from nirb_core import Surrogate

    from ..figures.report import Assessment


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@click.argument("snapshots", type=FILE, required=False)
@options.output("Also write a report with figures, as one HTML page.", required=False)
@click.option("--field", "fields", multiple=True, help="Only this field. May be repeated.")
@options.without
def validate(
    model_file: Path,
    snapshots: Path | None,
    output: Path | None,
    overwrite: bool,
    fields: tuple[str, ...],
    without: tuple[str, ...],
) -> None:
    """Measure a surrogate's error on runs that it has not seen.

    Those are the validation runs of SNAPSHOTS or, if it has no column 'set', all its runs. Without
    SNAPSHOTS, or if it holds only the model's training runs, this reports their cross-validation.

    Example: nirb validate model.nc snapshots.nc -o report.html
    """
    import nirb_core as nirb

    from ..figures import report
    from ..files.snapshot_files import open_snapshots

    if output:
        options.check_page(output)
        check_output(output, overwrite, [model_file, snapshots])
    models = fields_of(nirb.load(model_file), fields)
    with ExitStack() as files, working("Validating"):
        file = None
        if snapshots:
            file = SnapshotFile(snapshots, *open_snapshots(snapshots), without)
            files.enter_context(file.train)
        assessments = [_assessment(name, model, file) for name, model in models.items()]
        if output:
            curves = [_learning_curve(name, model, file) for name, model in models.items()]
            report.write_report(output, list(zip(assessments, curves, strict=True)))
    click.echo("\n\n".join(map(str, assessments)))
    if output:
        click.echo(f"Wrote {output}.")


@dataclass(frozen=True)
class SnapshotFile:
    """An open file's two sets, and the names of the runs to leave out of them."""

    path: Path
    train: xr.Dataset
    validation: xr.Dataset
    without: tuple[str, ...]

    def field(self, name: str, runs: xr.Dataset, kind: str) -> xr.DataArray:
        """One field of one of its sets. A model that Python fitted may not name its field."""
        import numpy as np

        from ..files.snapshot_files import select

        known = {
            *self.train["sample"].values.astype(str),
            *self.validation["sample"].values.astype(str),
        }
        if unknown := set(self.without) - known:
            raise ValueError(f"There is no run {unknown.pop()!r} to leave out.")
        runs = select(runs, ~np.isin(runs["sample"].values.astype(str), self.without))
        names = [] if name == options.UNNAMED and name not in runs else [name]
        return only_field(with_fields(runs, names, self.path, kind), self.path)


def _assessment(name: str, model: Surrogate, file: SnapshotFile | None) -> Assessment:
    """The errors on a file's runs, unless it has only those that the model was trained on."""
    from nirb_core.labels.query import Query

    from ..figures.report import Assessment, Validation
    from ..files.agreement import difference
    from ..files.snapshot_files import mesh_of

    if file is None:
        return Assessment(model, model.cross_validation)
    train, mesh = file.train, mesh_of(file.train)
    shared = [key for key in model.attachments.coords if key in mesh.coords]
    if cause := difference(mesh[shared], model.attachments[shared]):
        raise ValueError(f"{file.path} is unlike the model's training runs: {cause}.")
    if not file.validation.sizes["sample"]:
        runs = file.field(name, train, "training")
        if model.training.includes(Query.read(runs, model.inputs, model.grid).values).all():
            return Assessment(model, model.cross_validation)
    unseen = file.validation if "set" in train else train
    return Validation.of(model, file.field(name, unseen, "validation"))


def _learning_curve(name: str, model: Surrogate, file: SnapshotFile | None) -> xr.Dataset | str:
    """That of the model's training runs, if the file has them all. Otherwise, why there is none."""
    import numpy as np

    import nirb_core as nirb
    from nirb_core.labels.query import Query
    from nirb_core.regressors.mixed import MixedProcess

    unknown = "To see that, validate with a snapshot file that has the model's training runs."
    if file is None or not file.train.sizes["sample"]:
        return unknown
    if isinstance(model.reduced.regression.regressor, MixedProcess):
        return "There is no learning curve for a model with coarse runs."
    if model.keywords.regressor == "nn":
        return "That would take 36 more networks. In Python, nirb.learning_curve trains them."
    runs = replace(file, without=()).field(name, file.train, "training")
    runs = runs.isel(
        sample=model.training.includes(Query.read(runs, model.inputs, model.grid).values)
    )
    if runs.sizes["sample"] < len(np.unique(model.training_values, axis=0)):
        return unknown
    method = {k: getattr(model.keywords, k) for k in ("regressor", "settings", "recipe", "seed")}
    try:
        return nirb.learning_curve(runs, keep=runs["sample"].values, **method)
    except ValueError as cause:
        return f"There is no learning curve. {cause}"
