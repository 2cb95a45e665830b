"""``nirb fit`` and ``nirb tune``: from snapshots to a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output, fields_of, working
from .training import only_field, training_runs

if TYPE_CHECKING:
    import xarray as xr

    from nirb_core import MultiSurrogate, Surrogate


TIME_LAYOUT = click.option(
    "--time-layout",
    type=click.Choice(["trajectories", "maps", "input"]),
    help="What a snapshot is: a run's whole history, or each stored time, or that with time as an "
    "input of the regressor.",
)


@click.command()
@click.argument("snapshots", type=FILE, nargs=-1, required=True)
@options.output("The model file to write.")
@click.option("--field", "fields", multiple=True, help="Fit only this field. May be repeated.")
@click.option("--units", multiple=True, help="A field's units, if the solver's files state none.")
@click.option(
    "--regressor",
    type=click.Choice(["gp", "nn", "rbf", "polynomial"]),
    default="gp",
    show_default=True,
)
@click.option("--settings", type=FILE, help="A YAML file of the regressor's settings.")
@click.option("--tolerance", type=float, help="Keep the modes for this relative error.")
@click.option("--modes", type=click.IntRange(1), help="Keep this many modes.")
@click.option(
    "--transform",
    multiple=True,
    help="none, log, or a power such as 0.25. By default it is chosen.",
)
@click.option(
    "--bounds",
    type=(str, float),
    multiple=True,
    metavar="LOW HIGH",
    help="A field's bounds; inf for none.",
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
    fields: tuple[str, ...],
    units: tuple[str, ...],
    transform: tuple[str, ...],
    bounds: tuple[tuple[str, float], ...],
    settings: Path | None,
    coarse: Path | None,
    without: tuple[str, ...],
    **method: Any,
) -> None:
    """Fit a surrogate of each field to the training runs.

    One file is read in blocks, so it may be larger than memory. The runs of several are joined in
    memory. Validation runs take no part. The error that is printed comes from cross-validation on
    the training runs.

    With several fields, say which one a value is for: --units head=m --bounds salinity=0 35. A
    --transform that names no field holds for all.

    Example: nirb fit snapshots.nc --field temperature -o model.nc
    """
    import nirb_core as nirb

    from ..files.strict_yaml import load_yaml

    check_output(output, overwrite, [*snapshots, settings, coarse])
    method["settings"] = load_yaml(settings) if settings else {}
    if not isinstance(method["settings"], dict):
        raise ValueError(f"{settings} should hold lines of 'key: value'.")
    with ExitStack() as files, working("Fitting"):
        runs = _with_units(training_runs(snapshots, fields, without, files), units)
        names, transforms = list(map(str, runs)), list(map(_named, transform))
        transforms = [(k, value) for name, value in transforms for k in ([name] if name else names)]
        limits = [(name, (low, high)) for text, high in bounds for name, low in [_named(text)]]
        models = nirb.fit(
            runs,
            transform=_by_field("--transform", transforms, names),
            bounds=_by_field("--bounds", limits, names),
            coarse=_coarse(coarse, names, files) if coarse else None,
            **method,
        )
        model = models if len(names) > 1 else models[names[0]]
        model.save(output)
    click.echo(f"{model}\n{_errors(models[names[0]]) if len(names) == 1 else _error_table(models)}")
    click.echo("\n".join([*_position_errors(models.values()), f"Wrote {output}."]))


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

    check_output(output, overwrite, [snapshots])
    with ExitStack() as files:
        runs = only_field(
            training_runs([snapshots], [field] if field else [], (), files), snapshots
        )
        found = nirb.tune(runs, space={"activation": activation} if activation else {}, **search)
    with written_whole(output) as draft:
        draft.write_text(yaml.safe_dump(found.settings, default_flow_style=None, sort_keys=False))
    click.echo(f"{found}\nWrote {output}.")


def _by_field(option: str, given: Sequence[tuple[str, Any]], names: list[str]) -> dict[str, Any]:
    """Values by the field that each names. One that names none is for the only field."""
    values: dict[str, Any] = {}
    for name, value in given:
        if not name and len(names) > 1:
            raise ValueError(f"Say which field {option} is for, as in: {option} {names[0]}=...")
        if (name := name or names[0]) not in names:
            raise ValueError(f"{option} names {name!r}, but the fields are {', '.join(names)}.")
        if name in values:
            raise ValueError(f"{option} is given more than once for {name}.")
        values[name] = value
    return values


def _named(text: str) -> tuple[str, Any]:
    """``head=0.5`` as a name and a number. A word stays as it is, and the name may be empty."""
    name, _, value = text.rpartition("=")
    with suppress(ValueError):
        return name, float(value)
    return name, value


def _with_units(runs: xr.Dataset, given: Sequence[str]) -> xr.Dataset:
    named = [text.rpartition("=")[::2] for text in given]
    for name, units in _by_field("--units", named, list(map(str, runs))).items():
        if runs[name].attrs.get("units", "") not in ("", units):
            raise ValueError(f"{name} is in {runs[name].attrs['units']}; --units converts nothing.")
        runs = runs.assign({name: runs[name].assign_attrs(units=units)})
    return runs


def _coarse(path: Path, names: list[str], files: ExitStack) -> Mapping[Any, Any]:
    """A model file's surrogates, or a snapshot file's training runs, by the fields they serve."""
    import nirb_core as nirb

    from ..files.snapshot_files import open_snapshots

    cheap: Mapping[Any, Any]
    try:
        cheap = files.enter_context(open_snapshots(path)[0])
    except ValueError as cause:
        try:
            cheap = fields_of(nirb.load(path))
        except ValueError as other:
            raise ValueError(f"--coarse takes snapshots or a model. {cause} {other}") from other
        if len(cheap) == len(names) == 1:
            return dict(zip(names, cheap.values(), strict=True))
    if not set(names) & set(cheap):
        raise ValueError(
            f"{path} has no field {names[0]!r}. To use another, fit that, and give --coarse its "
            "model."
        )
    return cheap


def _errors(model: Surrogate) -> str:
    from ..figures.report import Assessment

    try:
        return str(Assessment(model, model.cross_validation))
    except ValueError as cause:  # The model predicts all the same, and new runs can validate it.
        return f"Its error is unknown. {cause}"


def _error_table(models: MultiSurrogate) -> str:
    """A line for each field. ``nirb validate`` has the rest."""
    from ..figures.report import Assessment

    lines = ["", "Cross-validation: the RMSE to expect on new runs, and that of the mean run"]
    width = max(map(len, models))
    for name, model in models.items():
        try:
            assessment = Assessment(model, model.cross_validation)
        except ValueError as cause:
            lines.append(f"  {name:{width}}  unknown. {cause}")
            continue
        rmse, baseline = (value for _, value, _ in assessment.numbers()[:2])
        cautions = " ".join(assessment.cautions())
        lines.append(f"  {name:{width}}  {rmse:14}  {baseline:14}  {cautions}")
    return "\n".join(line.rstrip() for line in lines)


def _position_errors(models: Iterable[Surrogate]) -> list[str]:
    """A mesh that does not follow the parameters smoothly would show here, and nowhere else."""
    positions = {name: position for m in models for name, position in m.positions.items()}
    lines = []
    for name, position in positions.items():
        with suppress(ValueError):  # The fields have said why errors are unknown.
            errors, units = position.cross_validation, position.grid.units
            rmse, motion = (
                f"{float(x):.3g} {units}".rstrip() for x in (errors.rmse, errors.baseline_rmse)
            )
            lines.append(f"The mesh's {name} moves by {motion}, and is predicted to {rmse} (RMS).")
    return lines
