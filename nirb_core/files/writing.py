"""Writing a model file. ``book/formats.md`` describes every name here."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..labels.fitted import Fitted
from ..labels.grid import Grid
from ..labels.runs import RunSummary
from ..points.readout import Readout
from ..reduced_model import ReducedModel
from ..transforms.transform import Transform
from ..uncertainty.error_bars import ErrorBars
from .checksum import seal
from .groups import to_json, write_kernels, write_labelled, write_z_score
from .regressors import write_regression
from .whole import NETCDF_LOCK, written_whole

FORMAT = 2
#: What the root's attribute ``keywords`` records of the call to ``fit``.
KEYWORDS = ("regressor", "settings", "tolerance", "modes", "recipe", "basis", "seed")


def write_model(path: str | os.PathLike[str], model: Fitted) -> None:
    """See :meth:`Surrogate.save`."""
    _write(path, _groups(model, ""))


def write_fields(
    path: str | os.PathLike[str], fields: Mapping[str, Fitted], clocks: Mapping[str, str]
) -> None:
    """See :meth:`MultiSurrogate.save`."""
    groups = {"/": xr.Dataset(attrs={"fields": to_json(list(fields)), "clocks": to_json(clocks)})}
    for number, model in enumerate(fields.values()):
        groups |= _groups(model, f"/field_{number}")
    _write(path, groups)


def _write(path: str | os.PathLike[str], groups: dict[str, xr.Dataset]) -> None:
    groups["/"].attrs["nirb_model_format"] = FORMAT
    with written_whole(path) as draft:
        with NETCDF_LOCK:
            xr.DataTree.from_dict(groups).to_netcdf(draft, engine="netcdf4")
        seal(draft)


def _groups(model: Fitted, root: str) -> dict[str, xr.Dataset]:
    """One field's groups, by their paths under ``root``."""
    if isinstance(readout := model.reduced.regression.regressor, Readout):
        places = readout.stencil.places
        points = xr.Dataset({name: model.grid.coords[name].variable for name in places.coords})
        groups = {
            root or "/": xr.Dataset(),
            f"{root}/points": points.assign_coords(point=places.names),
        }
        return groups | _groups(readout.around.whole, f"{root}/whole")
    given = to_json({name: getattr(model.keywords, name) for name in KEYWORDS})
    own = {
        "parameters": _parameters(model.training),
        "regression": write_regression(model.keywords.regressor, model.reduced.regression),
        "basis": _basis(model.reduced),
        "transform": _transform(model.reduced.transform),
        "error_bars": _error_bars(model.error_bars),
        "training": _training(model.training),
        "grid": _grid(model.grid),
        "attachments": write_labelled(model.attachments),
    }
    attrs = {"keywords": given, "positions": to_json(list(model.positions))}
    groups = {root or "/": xr.Dataset(attrs=attrs)} | {f"{root}/{k}": v for k, v in own.items()}
    for number, position in enumerate(model.positions.values()):
        groups |= _groups(position, f"{root}/position_{number}")
    return groups


def _parameters(training: RunSummary) -> xr.Dataset:
    names = ("name", "low", "high", "scale", "distribution", "units")
    columns = {k: [getattr(p, k) for p in training.parameters] for k in names}
    columns["integer"] = [np.int8(p.integer) for p in training.parameters]
    columns["choices"] = [to_json(p.choices) for p in training.parameters]
    return xr.Dataset({name: ("parameter", column) for name, column in columns.items()})


def _basis(model: ReducedModel) -> xr.Dataset:
    variables = {
        "static": ("column", model.basis.static),
        "modes": (("mode", "column"), model.basis.modes),
        "weights": ("column", model.basis.weights),
        "singular_values": ("singular_value", model.basis.singular_values),
        "times": ("time", model.layout.times),
    }
    curve = {
        "time_scale": model.layout.curve.time_scale,
        "step_ratio": model.layout.curve.step_ratio,
    }
    return xr.Dataset(variables, attrs={"time_layout": model.layout.name, **curve})


def _transform(transform: Transform) -> xr.Dataset:
    return xr.Dataset(
        attrs={"power": transform.power, "low": transform.low, "high": transform.high}
    )


def _error_bars(bars: ErrorBars) -> xr.Dataset:
    variables: dict[str, Any] = {
        "deviation": (("time", "cell"), bars.deviation),
        "errors": (("run", "snapshot", "mode"), bars.errors),
        "x": (("row", "input"), bars.process.x),
        **write_z_score(bars.process.standardise),
        **write_kernels([bars.process.kernel]),
    }
    if bars.run_rmse is not None:
        variables["run_rmse"] = ("training_run", bars.run_rmse)
    if bars.growth.region is not None:
        variables["region"] = (("end", "input"), bars.growth.region)
    attrs = {"floor": bars.growth.floor, "power": bars.growth.power}
    return xr.Dataset(variables, attrs=attrs | {"slope": bars.slope, "gap_factor": bars.gap_factor})


def _training(training: RunSummary) -> xr.Dataset:
    variables = {
        "regression_scale": ("parameter", list(training.scales)),
        "widened": ("parameter", training.widened.astype(np.int8)),
        "name": ("run", training.names),
        "values": (("run", "parameter"), training.values),
        "mean": (("time", "cell"), training.mean),
        "constant": (("time", "cell"), training.constant.astype(np.int8)),
    }
    return xr.Dataset(variables, attrs={"span": training.span, "spread": training.spread})


def _grid(grid: Grid) -> xr.Dataset:
    field = {"name": grid.name, "attributes": grid.attrs, "dims": grid.dims, "shape": grid.shape}
    return write_labelled(grid.coords).assign_attrs(field=to_json(field))
