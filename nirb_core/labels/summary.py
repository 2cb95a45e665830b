"""A model in a few lines of text."""

from collections.abc import Sequence

from ..pod import truncation_errors
from ..points.readout import Readout
from ..reduced_model import ReducedModel
from ..times.interpolation import Interpolation
from .fitted import Fitted
from .keywords import Keywords
from .parameters import Parameter


def summarise(fitted: Fitted, with_parameters: bool = True) -> str:
    """What it is a model of, and every choice that was made from the data."""
    model, training, keywords, grid = fitted.reduced, fitted.training, fitted.keywords, fitted.grid
    title = grid.name or "a field"
    if grid.units:
        title += f" ({grid.units})"
    extent = []
    if grid.dims:
        extent.append(f"{' × '.join(map(str, grid.shape))} ({', '.join(grid.dims)})")
    if grid.transient:
        span = f"from {grid.times[0]:g} to {grid.times[-1]:g} {grid.time_units}".rstrip()
        extent.append(f"{len(grid.times)} times {span}")
    runs = f"{len(training.values)} runs, {keywords.recipe or 'default'} recipe"
    if grid.transient:
        runs += f', time_layout="{model.layout.name}"'
        if model.layout.curve != Interpolation():
            runs += f", with {model.layout.curve}"
    lines = [
        f"Surrogate of {title}",
        f"  grid       {', '.join(extent) or 'one number'}",
        f"  training   {runs}",
        f"  modes      {_modes(model, keywords)}",
        f"  regressor  {model.regression.regressor}",
        *([list_parameters(training.parameters)] if with_parameters else []),
    ]
    if fitted.positions:
        lines.insert(2, f"  moving     {', '.join(fitted.positions)}, predicted with the field")
    if "resampling_rmse" in grid.attrs:
        error = f"{grid.attrs['resampling_rmse']:.3g} {grid.units}".rstrip()
        lines.insert(2, f"  resampled  with an RMSE of {error}, which its errors do not include")
    if not model.transform.is_linear:
        lines.append(f"  fitted with {model.transform}")
    pairs = zip(training.parameters, training.scales, strict=True)
    if scales := {p.name: scale for p, scale in pairs if scale != p.scale}:
        lines.append(f"  regressed with scales={scales}")
    return "\n".join(lines)


def list_parameters(parameters: Sequence[Parameter]) -> str:
    """A heading, and a line for each."""
    width = max(len(p.name) for p in parameters)
    return "\n".join(["  parameters", *(f"    {p.name:{width}}  {p}" for p in parameters)])


def _modes(model: ReducedModel, keywords: Keywords) -> str:
    count, errors = len(model.basis.modes), truncation_errors(model.basis.singular_values)
    kind = "trajectories" if "time" in model.layout.mode_dims else "maps"
    if count == 1:
        kind = {"trajectories": "trajectory", "maps": "map"}[kind]
    if isinstance(model.regression.regressor, Readout):
        whole = model.regression.regressor.around.whole
        return f"those of the whole field: {_modes(whole.reduced, keywords)}"
    if keywords.basis is None:
        return f"no POD: the network's last layer holds {count} {kind}"
    if model.basis.static.size == 1 and not model.layout.coefficient_dims[2:]:
        return "none: the regressor learns the number itself"
    return f"{count} {kind}, leaving a relative error of {errors[count] / (errors[0] or 1):.1e}"
