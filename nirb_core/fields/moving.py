"""Meshes whose nodes move with the parameters, while their cells stay the same ones.

The field is then learnt node by node, as if the mesh stood still. A well that moves stays at its
node, so the field changes smoothly, and needs far fewer modes than on a fixed grid. The positions,
such as ``x(sample, node)``, are fields like any other, and get surrogates of their own.
"""

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ..labels.categories import check_follows
from ..labels.fitted import Fitted
from ..labels.grid import parameter_names
from ..labels.mesh import at_rest, is_moving
from ..labels.query import Compute, Query, answer
from ..labels.runs import ValidationRuns
from ..recipe import FewSnapshotsWarning

Model = TypeVar("Model", bound=Fitted)


def fit_positions(
    fit: Callable[..., Model], runs: xr.DataArray | xr.Dataset, attachments: xr.Dataset | None
) -> dict[str, Model]:
    """A surrogate of each coordinate that moves, whether the runs or the attachments carry it."""
    coords = dict(_of_these_runs(attachments, runs).coords) | dict(
        at_rest(runs.coords.to_dataset()).coords
    )
    labels = {name: runs[name].variable for name in ("sample", *parameter_names(runs))}
    positions = {}
    for name, coord in coords.items():
        if not is_moving(coord):
            continue
        if coord.dtype.kind not in "iuf":
            raise ValueError(
                f"Coordinate {name!r} differs between the runs, but holds no numbers, so it cannot "
                f"be predicted. Leave it out with drop_vars({name!r})."
            )
        own = {"time": coords["time"].variable} if "time" in coord.dims else {}
        field = xr.DataArray(coord.variable, labels | own, name=name)
        try:
            with warnings.catch_warnings(action="ignore", category=FewSnapshotsWarning):
                positions[str(name)] = fit(field, transform="none", keep=field["sample"].values)
        except ValueError as cause:
            raise ValueError(f"Coordinate {name!r} cannot be predicted. {cause}") from cause
        training = positions[str(name)].training
        check_follows(field, training.box.to_unit(training.values, extrapolate=True))
    return positions


def _of_these_runs(attachments: xr.Dataset | None, runs: xr.DataArray | xr.Dataset) -> xr.Dataset:
    if attachments is None or not any(map(is_moving, attachments.coords.values())):
        return xr.Dataset()
    if not np.array_equal(attachments["sample"], runs["sample"]):
        raise ValueError("The attachments hold positions, but for other runs than the field's.")
    return at_rest(attachments)


def placed(model: Fitted, query: Any, compute: Compute, extrapolate: bool) -> xr.DataArray:
    """The answer to a query, with the predicted positions as its coordinates."""
    asked = Query.read(query, model.inputs, model.grid)
    result = answer(asked, compute, model.training.box, model.grid, extrapolate)
    for name, position in model.positions.items():
        box, grid = position.training.box, position.grid
        if set(grid.dims) <= set(model.grid.dims):
            own = asked
            if grid.transient and asked.time is None:  # The field may have fewer stored times.
                own = replace(asked, time=xr.Variable("time", model.grid.times))
            moved = answer(own, position.reduced.predict, box, grid, extrapolate)
            result.coords[name] = moved.variable
    if asked.time is not None:
        result.coords.update(_between_times(model, asked.time))
    return result


def _between_times(model: Fitted, time: xr.Variable) -> dict[Hashable, xr.Variable]:
    """Positions that move in time, but alike in all runs, at other times than the stored ones."""
    moved = {}
    for name, x in model.grid.coords.variables.items():
        if "time" in x.dims and x.ndim > 1 and x.dtype.kind == "f":
            x = x.transpose("time", ...)
            values = model.reduced.layout.interpolate(x.values.reshape(len(x), -1), np.ravel(time))
            shaped = values.reshape(time.shape + x.shape[1:])
            moved[name] = xr.Variable(time.dims + x.dims[1:], shaped, x.attrs)
    return moved


def with_positions(report: xr.Dataset, model: Fitted, runs: ValidationRuns) -> xr.Dataset:
    """A validation's maps on the mean mesh, and the errors of the positions that the runs carry."""
    if not model.positions:
        return report
    squares, largest = [], []
    for name, position in model.positions.items():
        grid = position.grid
        times = runs.times if grid.transient else None
        mean = position.training.mean
        mean = mean if times is None else position.reduced.layout.interpolate(mean, times)
        if set(grid.dims) <= set(model.grid.dims):
            report.coords[name] = grid.label_map(mean, times).variable
        if name in runs.field.coords:
            mu = position.training.box.to_unit(runs.values, extrapolate=True)
            error = position.reduced.predict(mu, times) - grid.flatten(runs.field[name].variable)
            squares.append(np.nanmean(error**2))
            largest.append(np.nanmax(abs(error)))
    if squares:
        units = {"units": next(iter(model.positions.values())).grid.units}
        report["position_rmse"] = (), np.sqrt(np.sum(squares)), units
        report["position_max"] = (), np.max(largest), units
    return report


def places(dims: Iterable[Hashable], field: xr.DataArray, mesh: xr.Dataset) -> bool:
    """Whether a coordinate with these dimensions places a field. Nodes also place their cells."""
    nodes = ["node"] if "cell" in field.dims and "mesh_connectivity" in mesh else []
    return set(dims) <= {*field.dims, *nodes}
