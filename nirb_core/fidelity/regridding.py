"""Fields of the coarse grid, interpolated to the fine grid's cells and times."""

import numpy as np
from scipy.spatial import KDTree

from ..labels.grid import Grid
from ..times.dates import to_numbers

#: Grids are of the same place if, along every coordinate, they share this much of the fine one.
OVERLAP = 0.5


def regrid(values: np.ndarray, coarse: Grid, fine: Grid) -> np.ndarray | None:
    """``values[field, time, cell]`` on the fine grid, or None if the grids have nothing in common.

    Beyond the coarse grid's edges and times, its last values hold.
    """
    if coarse.transient and fine.transient:
        if coarse.time_units != fine.time_units:
            return None
        times = to_numbers(fine.coords["time"].values, coarse.coords["time"])
        values = _along_axis(values, 1, coarse.times, times)
    else:
        values = np.repeat(values[:, -1:], len(fine.times), axis=1)

    if set(coarse.dims) == set(fine.dims) and all(_is_axis(d, coarse, fine) for d in fine.dims):
        values = values.reshape(*values.shape[:2], *coarse.shape)
        values = values.transpose(0, 1, *(2 + coarse.dims.index(dim) for dim in fine.dims))
        for axis, dim in enumerate(fine.dims, 2):
            if dim in fine.coords:
                values = _along_axis(
                    values, axis, coarse.coords[dim].values, fine.coords[dim].values
                )
        return values.reshape(*values.shape[:2], -1)
    if names := [str(name) for name in fine.coords.coords if _is_position(str(name), coarse, fine)]:
        return _from_neighbours(values, _positions(coarse, names), _positions(fine, names))
    return values if (coarse.dims, coarse.shape) == (fine.dims, fine.shape) else None


def _is_axis(dim: str, coarse: Grid, fine: Grid) -> bool:
    """Whether both grids have numbers along this dimension, or else a single cell."""
    if dim not in coarse.coords and dim not in fine.coords:
        return coarse.shape[coarse.dims.index(dim)] == fine.shape[fine.dims.index(dim)] == 1
    return _is_position(dim, coarse, fine)


def _is_numbering(dim: str, coarse: Grid, fine: Grid) -> bool:
    """Whether the coordinate only counts cells, of which the grids have different numbers."""
    theirs, ours = coarse.coords[dim].values, fine.coords[dim].values
    counts = all(v.dtype.kind in "iu" and np.all(np.diff(v) == 1) for v in (theirs, ours))
    return counts and len(theirs) != len(ours)


def _is_position(name: str, coarse: Grid, fine: Grid) -> bool:
    """Whether this coordinate places the cells of both grids, and in the same region."""
    for grid in (coarse, fine):
        if name not in grid.coords or grid.coords[name].dtype.kind not in "iuf":
            return False
        if not grid.coords[name].dims or not set(grid.coords[name].dims) <= set(grid.dims):
            return False
    if name in coarse.dims and name in fine.dims and _is_numbering(name, coarse, fine):
        return False
    theirs, ours = coarse.coords[name].values, fine.coords[name].values
    shared = min(theirs.max(), ours.max()) - max(theirs.min(), ours.min())
    return bool(shared >= OVERLAP * np.ptp(ours))


def _along_axis(values: np.ndarray, axis: int, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Linear interpolation from the positions ``old``, which may come in any order."""
    order = np.argsort(old)
    matrix = np.array([np.interp(new, old[order], row[order]) for row in np.eye(len(old))])
    return np.moveaxis(np.moveaxis(values, axis, -1) @ matrix, -1, axis)


def _positions(grid: Grid, names: list[str]) -> np.ndarray:
    """``[cell, coordinate]``."""
    sizes = dict(zip(grid.dims, grid.shape, strict=True))
    columns = [grid.coords[name].variable.set_dims(sizes).values.ravel() for name in names]
    return np.column_stack(columns).astype(float)


def _from_neighbours(values: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """On any mesh: the mean of the nearest cells, weighted by one over their squared distance."""
    extent = np.where(np.ptp(new, axis=0) > 0, np.ptp(new, axis=0), 1.0)
    count = min(old.shape[1] + 1, len(old))
    distance, nearest = KDTree(old / extent).query(new / extent, list(range(1, count + 1)))
    weights = 1 / (distance**2 + 1e-18)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.sum([values[..., nearest[:, i]] * weights[:, i] for i in range(count)], axis=0)
