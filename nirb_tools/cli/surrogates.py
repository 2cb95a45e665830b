"""From a snapshot file to a surrogate in use: ``fit``, ``tune``, and what takes a model."""

from __future__ import annotations

import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output, working

if TYPE_CHECKING:
    import xarray as xr

    from nirb_core import Surrogate

    from ..figures.report import Validation

TIME_LAYOUT = click.option(
    "--time-layout",
    type=click.Choice(["trajectories", "maps", "input"]),
    help="What a snapshot is: a run's whole history, or each stored time, or that with time as an "
    "input of the regressor.",
)


@click.command()
@click.argument("snapshots", type=FILE, nargs=-1, required=True)
@options.output("The model file to write.")
@click.option("--field", help="The field to fit. Needed if the file has several.")
@click.option("--units", help="The field's units, if the solver's files state none.")
@click.option(
    "--regressor",
    type=click.Choice(["gp", "nn", "rbf", "polynomial"]),
    default="gp",
    show_default=True,
)
@click.option("--settings", type=FILE, help="A YAML file of the regressor's settings.")
@click.option("--tolerance", type=float, help="Keep the modes for this relative error.")
@click.option("--modes", type=click.IntRange(1), help="Keep this many modes.")
@click.option("--transform", help="none, log, or a power such as 0.25. By default it is chosen.")
@click.option(
    "--bounds", type=(float, float), metavar="LOW HIGH", help="The field's bounds; inf for none."
)
@TIME_LAYOUT
@click.option("--recipe", type=click.Choice(["paper"]), help="Follow Degen et al.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--coarse", type=FILE, help="A cheaper simulator's snapshots, or their model file.")
@options.without
@options.keep
def fit(
    snapshots: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    field: str | None,
    units: str | None,
    settings: Path | None,
    coarse: Path | None,
    without: tuple[str, ...],
    **method: Any,
) -> None:
    """Fit a surrogate of one field to the training runs.

    One file is read in blocks, so it may be larger than memory. The runs of several are joined in
    memory. Validation runs take no part. The error that is printed comes from cross-validation on
    the training runs.

    Example: nirb fit snapshots.nc --field temperature -o model.nc
    """
    import nirb_core as nirb

    from ..figures.report import Assessment
    from ..files.snapshot_files import mesh_of
    from ..files.strict_yaml import load_yaml

    check_output(output, overwrite, [*snapshots, settings, coarse])
    method["settings"] = load_yaml(settings) if settings else {}
    if not isinstance(method["settings"], dict):
        raise ValueError(f"{settings} should hold lines of 'key: value'.")
    with suppress(TypeError, ValueError):  # A name stays as it is.
        method["transform"] = float(method["transform"])
    with ExitStack() as files, working("Fitting"):
        runs, train = training_runs(snapshots, field, without, files)
        if units and runs.attrs.get("units", "") not in ("", units):
            raise ValueError(f"{runs.name} is in {runs.attrs['units']}; --units converts nothing.")
        runs = runs.assign_attrs(units=units) if units else runs
        cheap = _coarse(coarse, str(runs.name), files) if coarse else None
        model = nirb.fit(runs, attachments=mesh_of(train), coarse=cheap, **method)
        model.save(output)
    try:
        errors = str(Assessment(model, model.cross_validation))
    except ValueError as cause:  # The model predicts all the same, and new runs can validate it.
        errors = f"Its error is unknown. {cause}"
    click.echo(f"{model}\n{errors}\nWrote {output}.")


@click.command()
@click.argument("snapshots", type=FILE)
@options.output("The YAML file of settings to write, for 'nirb fit --regressor nn --settings'.")
@click.option("--field", help="The field to fit. Needed if the file has several.")
@click.option(
    "--method",
    type=click.Choice(["hyperband", "bohb", "random"]),
    default="hyperband",
    show_default=True,
)
@click.option("--activation", help="Hold the activation at this one.")
@click.option("--epochs", type=click.IntRange(27), default=1080, show_default=True)
@click.option("--tolerance", type=float, help="Keep the modes for this relative error.")
@TIME_LAYOUT
@click.option("--recipe", type=click.Choice(["paper"]), help="Follow Degen et al.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def tune(
    snapshots: Path,
    output: Path,
    overwrite: bool,
    field: str | None,
    activation: str | None,
    **search: Any,
) -> None:
    """Search for a network's settings, on the training runs alone.

    The same command resumes an interrupted search.

    Example: nirb tune snapshots.nc --field temperature -o network.yml
    """
    import yaml

    import nirb_core as nirb
    from nirb_core.files.whole import written_whole

    from ..files.snapshot_files import open_snapshots

    check_output(output, overwrite, [snapshots])
    with open_snapshots(snapshots)[0] as train:
        runs = _field(train, field, snapshots, "training")
        found = nirb.tune(runs, space={"activation": activation} if activation else {}, **search)
    with written_whole(output) as draft:
        draft.write_text(yaml.safe_dump(found.settings, default_flow_style=None, sort_keys=False))
    click.echo(f"{found}\nWrote {output}.")


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@click.argument("snapshots", type=FILE, required=False)
@options.output("Also write a report with figures, as one HTML page.", required=False)
@options.without
def validate(
    model_file: Path,
    snapshots: Path | None,
    output: Path | None,
    overwrite: bool,
    without: tuple[str, ...],
) -> None:
    """Measure a surrogate's error on runs that it has not seen.

    Those are the validation runs of SNAPSHOTS or, if it has no column 'set', all its runs. Without
    SNAPSHOTS, or if it holds only the model's training runs, this reports their cross-validation.

    Example: nirb validate model.nc snapshots.nc -o report.html
    """
    import nirb_core as nirb

    from ..figures.report import Assessment

    if output:
        check_output(output, overwrite, [model_file, snapshots])
    model = nirb.load(model_file)
    with ExitStack() as files, working("Validating"):
        assessment: Assessment | None = None
        if snapshots:
            assessment = _validation(model, snapshots, without, files)
        assessment = assessment or Assessment(model, model.cross_validation)
        if output:
            assessment.write_report(output, _learning_curve(model, snapshots, files))
    click.echo(assessment)
    if output:
        click.echo(f"Wrote {output}.")


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@click.argument("table", type=FILE)
@options.output("The file to write: .nc, or .vtu, .vtr or .pvd for ParaView.")
@click.option("--time", "times", type=float, multiple=True, help="At this time. May be repeated.")
@click.option("--uncertainty", is_flag=True, help="Add one standard deviation of the error.")
@click.option("--extrapolate", is_flag=True, help="Allow values outside the model's ranges.")
def predict(
    model_file: Path,
    table: Path,
    output: Path,
    overwrite: bool,
    times: tuple[float, ...],
    uncertainty: bool,
    extrapolate: bool,
) -> None:
    """Predict the field for each row of a table.

    A transient field comes at its stored times, unless --time or a column 'time' says otherwise.

    Example: nirb predict model.nc cases.csv -o cases.nc
    """
    import xarray as xr

    import nirb_core as nirb

    from ..files.snapshot_files import write_blocks
    from .predictions import counted, predictions, read_cases

    if output.suffix not in (".nc", ".vtu", ".vtr", ".pvd"):
        raise ValueError(f"{output} must end in .nc, .vtu, .vtr or .pvd.")
    check_output(output, overwrite, [model_file, table])
    model = nirb.load(model_file)
    cases = read_cases(table, model)
    blocks = counted(predictions(model, cases, times, uncertainty, extrapolate), len(cases))
    if output.suffix == ".nc":
        placed = (block.assign_coords(model.attachments.coords) for block in blocks)
        write_blocks(output, placed, cases, model.inputs)
    else:
        from ..files.paraview import vtk_files, write_vtk

        fields = xr.concat(list(blocks), "sample", coords="minimal", compat="override")
        fields = fields.assign_coords(sample=cases.index.tolist())
        for path in vtk_files(output, fields, model.attachments):
            check_output(path, overwrite)
        write_vtk(output, fields, model.attachments)
    click.echo(f"Wrote {output}: {model.grid.name} for {len(cases)} row{'s' * (len(cases) > 1)}.")


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@options.output("The HTML page to write.")
def explore(model_file: Path, output: Path, overwrite: bool) -> None:
    """Write a surrogate as one web page with sliders.

    The page needs no server and no network.

    Example: nirb explore model.nc -o sliders.html
    """
    import nirb_core as nirb
    from nirb_core.files.whole import written_whole

    from ..explorer import explore as write_page

    check_output(output, overwrite, [model_file])
    with working("Packing"), written_whole(output) as draft:
        write_page(nirb.load(model_file), draft)
    click.echo(f"Wrote {output}. Open it in a browser.")


def training_runs(
    paths: tuple[Path, ...], field: str | None, without: tuple[str, ...], files: ExitStack
) -> tuple[xr.DataArray, xr.Dataset]:
    """One field's training runs from all the files, and the first file's whole set."""
    import numpy as np

    from ..files.agreement import difference
    from ..files.joining import join_runs, with_distinct_names
    from ..files.snapshot_files import mesh_of, open_snapshots, select

    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("A snapshot file is given twice.")
    sets, known = {}, set()
    for path in paths:
        train, validation = open_snapshots(path)
        sets[path] = files.enter_context(train)
        known |= set(validation["sample"].values.astype(str))
        if left_out := train.attrs.get("runs_left_out"):
            warnings.warn(f"{path} was written without the runs {left_out}.", stacklevel=1)
        if cause := difference(mesh_of(train), mesh_of(sets[paths[0]])):
            raise ValueError(f"{path} cannot be fitted together with {paths[0]}: {cause}.")
    fields = {}
    for path, train in with_distinct_names(sets).items():
        names = train["sample"].values.astype(str)
        known |= set(names)
        fields[path] = _field(select(train, ~np.isin(names, without)), field, path, "training")
    if unknown := set(without) - known:
        raise ValueError(f"There is no run {unknown.pop()!r} to leave out.")
    return join_runs(fields), sets[paths[0]]


def _coarse(path: Path, field: str, files: ExitStack) -> xr.DataArray | Surrogate:
    """A model file's surrogate, or a snapshot file's training runs of this field."""
    import nirb_core as nirb

    from ..files.snapshot_files import open_snapshots

    try:
        train = files.enter_context(open_snapshots(path)[0])
    except ValueError as cause:
        try:
            return nirb.load(path)
        except ValueError as other:
            raise ValueError(f"--coarse takes snapshots or a model. {cause} {other}") from other
    if field not in train:
        raise ValueError(
            f"{path} has no field {field!r}. To use another, fit that, and give --coarse its model."
        )
    return _field(train, field, path, "training")


def _validation(
    model: Surrogate, path: Path, without: tuple[str, ...], files: ExitStack
) -> Validation | None:
    """The errors on a file's runs, or None if it has only those that the model was trained on."""
    from nirb_core.labels.query import Query

    from ..figures.report import Validation
    from ..files.agreement import difference
    from ..files.snapshot_files import mesh_of, open_snapshots

    train, validation = open_snapshots(path)
    files.enter_context(train)
    shared = [name for name in model.attachments.coords if name in train.coords]
    if cause := difference(mesh_of(train)[shared], model.attachments[shared]):
        raise ValueError(f"{path} is unlike the model's training runs: {cause}.")
    if not validation.sizes["sample"]:
        runs = _field(_without(train, without, train), model.grid.name, path, "training")
        if model.training.includes(Query.read(runs, model.inputs, model.grid).values).all():
            return None
    unseen = _without(validation if "set" in train else train, without, train)
    return Validation.of(model, _field(unseen, model.grid.name, path, "validation"))


def _learning_curve(model: Surrogate, path: Path | None, files: ExitStack) -> xr.Dataset | str:
    """That of the model's training runs, if the file has them all. Otherwise, why there is none."""
    import numpy as np

    import nirb_core as nirb
    from nirb_core.labels.query import Query
    from nirb_core.regressors.mixed import MixedProcess

    from ..files.snapshot_files import open_snapshots, select

    unknown = "To see that, validate with a snapshot file that has the model's training runs."
    if path is None:
        return unknown
    if isinstance(model.reduced.regression.regressor, MixedProcess):
        return "There is no learning curve for a model with coarse runs."
    if model.keywords.regressor == "nn":
        return "That would take 25 more networks. In Python, nirb.learning_curve trains them."
    train = files.enter_context(open_snapshots(path)[0])
    if not train.sizes["sample"]:
        return unknown
    values = Query.read(train[model.grid.name], model.inputs, model.grid).values
    runs = select(train, model.training.includes(values))[model.grid.name]
    if runs.sizes["sample"] < len(np.unique(model.training_values, axis=0)):
        return unknown
    method = {k: getattr(model.keywords, k) for k in ("regressor", "settings", "recipe", "seed")}
    try:
        return nirb.learning_curve(runs, keep=runs["sample"].values, **method)
    except ValueError as cause:
        return f"There is no learning curve. {cause}"


def _without(runs: xr.Dataset, names: tuple[str, ...], others: xr.Dataset) -> xr.Dataset:
    import numpy as np

    from ..files.snapshot_files import select

    labels = runs["sample"].values.astype(str)
    if unknown := set(names) - {*labels, *others["sample"].values.astype(str)}:
        raise ValueError(f"There is no run {unknown.pop()!r} to leave out.")
    return select(runs, ~np.isin(labels, names))


def _field(runs: xr.Dataset, name: str | None, path: Path, kind: str) -> xr.DataArray:
    if not runs.sizes["sample"]:
        raise ValueError(f"{path} has no {kind} runs.")
    fields = [str(key) for key in runs.data_vars if key != "run_seconds"]
    if name is None and len(fields) != 1:
        raise ValueError(f"Choose a field of {path} with --field: {', '.join(fields)}.")
    if name is not None and name not in runs.data_vars:
        raise ValueError(f"{path} has no field {name!r}, only {', '.join(fields)}.")
    return runs[name or fields[0]]
