"""Measurements, and how to read a surrogate where they were made."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.spatial import Delaunay

from ..labels.checks import check_units
from ..labels.grid import Grid
from ..time_layouts import TimeLayout
from ..times.dates import to_numbers


@dataclass(frozen=True, eq=False)
class Observations:
    """Measured ``values`` with their ``sigma``, at ``places[point, coordinate]`` and ``times``.

    ``space[point, cell]`` interpolates a map to the points.
    """

    values: np.ndarray
    sigma: np.ndarray
    places: np.ndarray
    times: np.ndarray
    space: sparse.csr_array

    @classmethod
    def read(cls, observed: Any, sigma: Any, grid: Grid) -> Self:
        """Check measurements against a grid, and drop their gaps."""
        if isinstance(observed, pd.DataFrame):
            observed = _from_table(observed, grid)
        if not isinstance(observed, xr.DataArray):
            raise ValueError(f"observed must be a DataArray or a DataFrame, not {type(observed)}.")
        check_units("observed", observed.attrs.get("units"), grid.units)
        for name in set(observed.coords) & set(grid.coords.coords):
            check_units(str(name), *(a[name].attrs.get("units") for a in (observed, grid.coords)))
        present = ~np.isnan(observed.values)
        if not present.any() or np.isinf(observed.values).any():
            raise ValueError("observed must hold finite values, with NaN for gaps.")

        def at_points(values: Any) -> np.ndarray:
            if isinstance(values, xr.DataArray):
                values = values.reindex_like(observed).variable.set_dims(observed.sizes)
            return np.broadcast_to(values, observed.shape)[present]

        try:
            sigma = at_points(sigma).astype(float)
        except ValueError as error:
            raise ValueError(f"sigma must be a number, or match observed: {error}") from error
        if not np.all(good := np.isfinite(sigma) & (sigma > 0)):
            raise ValueError(f"sigma must be positive and finite, not {sigma[~good][0]:g}.")
        for dim in set(grid.dims) & set(observed.dims) - set(observed.indexes):
            if observed.sizes[dim] != grid.shape[grid.dims.index(dim)]:
                raise ValueError(f"observed has no coordinate {dim!r}, nor the model's size in it.")
            if dim in grid.coords.indexes:
                observed = observed.assign_coords({dim: grid.coords[dim].values})
        where = {str(k): at_points(observed[k]) for k in {*observed.coords, *observed.dims}}
        if grid.transient and "time" in where:
            where["time"] = to_numbers(where["time"], grid.coords["time"])
        times = _inside("time", where, grid.times) if grid.transient else np.zeros(len(sigma))
        spatial = [k for k, c in grid.coords.coords.items() if c.dims and "time" not in c.dims]
        named = [k for k in spatial if k in grid.dims] or spatial
        places = [where[k] for k in map(str, named) if k in where and where[k].dtype.kind in "iuf"]
        measured, space = observed.values[present], _interpolator(grid, where, len(sigma))
        points = np.reshape(places, (-1, len(sigma))).T
        return cls(measured.astype(float), sigma, points, times, space)

    def see(self, fields: np.ndarray, layout: TimeLayout) -> np.ndarray:
        """Fields ``[row, stored time, cell]`` at the points: ``[row, point]``."""
        blend = layout.curve.matrix(layout.times, self.times)
        pairs = zip(fields.swapaxes(0, 1), blend.T, strict=True)
        return np.asarray(sum((self.space @ m.T).T * share for m, share in pairs if share.any()))


def _from_table(table: pd.DataFrame, grid: Grid) -> xr.DataArray:
    name = grid.name if grid.name in table else "value"
    if name not in table:
        raise ValueError(f"The table of observations needs a column {grid.name!r} or 'value'.")
    coords = {key: ("point", column.to_numpy()) for key, column in table.items() if key != name}
    return xr.DataArray(table[name].to_numpy(float), coords, "point")


def _inside(name: str, where: dict[str, np.ndarray], axis: np.ndarray) -> np.ndarray:
    if name not in where:
        raise ValueError(f"The observations need a coordinate {name!r}.")
    low, high, values = axis.min(), axis.max(), where[name].astype(float)
    slack = 2e-7 * max(abs(low), abs(high))  # A trip through single precision.
    inside = (values >= low - slack) & (values <= high + slack)
    _refuse(name, values[~inside], f", {low:g} to {high:g}")
    return values.clip(low, high)


def _refuse(name: Any, outside: np.ndarray, extent: str = "") -> None:
    if len(outside):
        raise ValueError(f"An observation at {name} = {outside[0]} is outside the grid{extent}.")


def _interpolator(grid: Grid, where: dict[str, np.ndarray], count: int) -> sparse.csr_array:
    """Linear interpolation, as the product of that along each dimension."""
    cells, shares = np.zeros((count, 1), int), np.ones((count, 1))
    for dim, size in zip(grid.dims, grid.shape, strict=True):
        index, share = _neighbours(grid, dim, size, where)
        cells = (cells[:, :, None] * size + index[:, None]).reshape(count, -1)
        shares = (shares[:, :, None] * share[:, None]).reshape(count, -1)
    used = shares > 1e-9
    return sparse.csr_array((shares[used], (np.nonzero(used)[0], cells[used])), (count, grid.cells))


def _neighbours(
    grid: Grid, dim: str, size: int, where: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The positions along one dimension that surround each point, and their shares."""
    mesh = {
        str(k): c.values for k, c in grid.coords.coords.items() if c.dims == (dim,) and k in where
    }
    axis = grid.coords[dim].values if dim in grid.coords.coords else np.arange(size)
    if dim not in where and len(mesh) > 1:  # An unstructured mesh: triangles between its nodes.
        names = [name for name, values in mesh.items() if np.ptp(values)]
        points = np.column_stack([_inside(name, where, mesh[name]) for name in names])
        triangles = Delaunay(np.column_stack([mesh[name] for name in names]))
        found = triangles.find_simplex(points, tol=1e-9)
        _refuse(names, points[found < 0])
        affine = triangles.transform[found]
        share = np.einsum("pij,pj->pi", affine[:, :-1], points - affine[:, -1])
        return triangles.simplices[found], np.column_stack([share, 1 - share.sum(axis=1)])
    if dim not in where and mesh:
        ((dim, axis),) = mesh.items()
    if axis.dtype.kind not in "iuf" and dim in where:
        index = pd.Index(axis).get_indexer(where[dim])
        _refuse(dim, where[dim][index < 0])
        return index[:, None], np.ones((len(index), 1))
    order = np.argsort(axis)
    position = np.interp(_inside(dim, where, axis), axis[order], np.arange(size))
    ends = np.column_stack([np.floor(position), np.ceil(position)]).astype(int)
    return order[ends], np.column_stack([1 - position % 1, position % 1])
