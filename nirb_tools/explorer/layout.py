"""Which cells the page draws, and where."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial import Delaunay, KDTree

from nirb_core.labels.grid import Grid

#: A browser redraws this many cells without a visible delay.
MAX_CELLS = 60_000
#: Pixels along the axes of a picture of scattered points, by their number of coordinates.
PIXELS = {2: (240, 240), 3: (11, 110, 110)}
#: Coordinates that tell a place. The higher the rank, the likelier it is drawn horizontally.
RANKS = {"x": 3, "lon": 3, "longitude": 3, "y": 2, "lat": 2, "latitude": 2, "z": 1, "depth": 1}


@dataclass(frozen=True, eq=False)
class Layout:
    """A stack of pictures. The last of ``axes`` is horizontal and the one before it vertical
    (None for a curve).

    ``cells`` are the model's cells that the page keeps. ``lookup[..., row, column]`` says which of
    them a pixel shows, or -1 for none, and ``nearest[cell]`` which stands in for any model cell.
    """

    axes: list[Any]
    cells: np.ndarray
    lookup: np.ndarray
    nearest: np.ndarray


def lay_out(grid: Grid, mesh: xr.Dataset, axes: Sequence[str] | None) -> Layout:
    """Lay out a structured grid by its dimensions, and scattered points by their coordinates."""
    numbers = xr.DataArray(np.arange(grid.cells).reshape(grid.shape), dims=grid.dims).squeeze()
    dims = [str(dim) for dim in numbers.dims]
    space = [dim for dim in dims if not dim.startswith("component")]
    places = [
        str(name)
        for name, coord in grid.coords.coords.items()
        if len(space) == 1 and list(coord.dims) == space and coord.dtype.kind in "iuf"
        if (_rank(str(name)) or name in (axes or ())) and np.ptp(coord.values) != 0
    ]
    known = places or space
    if axes is not None and not len(set(axes) & set(known)) == len(axes) == min(2, len(known)):
        raise ValueError(
            f"axes must name the horizontal, then the vertical one of {known}: {axes}."
        )
    chosen = list(reversed(axes or ()))
    names = sorted((name for name in known if name not in chosen), key=_rank) + chosen
    selectors = [dim for dim in dims if dim not in space]
    if len(places) > 1:
        ordered = numbers.transpose(*selectors, *space).values
        return _scattered(grid, mesh, ordered, selectors, names[-3:])
    dims = selectors + (space if places else names)
    return _structured(grid, numbers.transpose(*dims).values, selectors + names, len(names) < 2)


def _rank(name: str) -> int:
    return RANKS.get(name.removesuffix("_cell"), 0)


def _values(grid: Grid, name: str, size: int) -> np.ndarray:
    return grid.coords[name].values if name in grid.coords else np.arange(size)


def _axis(grid: Grid, name: str, values: np.ndarray) -> dict[str, Any]:
    attrs = grid.coords[name].attrs if name in grid.coords else {}
    numeric = values.dtype.kind in "iuf"
    return {
        "name": name,
        "units": str(attrs.get("units", "")),
        "down": attrs.get("positive", "down" if name == "depth" else "up") == "down",
        "values": (values if numeric else np.arange(len(values))).astype(float).tolist(),
        "labels": None if numeric else [str(value) for value in values],
    }


def _structured(grid: Grid, numbers: np.ndarray, names: list[str], curve: bool) -> Layout:
    """Keep evenly spaced rows of each dimension, thinning the longest first."""
    numbers, names = np.atleast_1d(numbers), names or [""]
    counts = list(numbers.shape)
    while math.prod(counts) > (MAX_CELLS // 10 if curve else MAX_CELLS):
        counts[int(np.argmax(counts))] = int(0.95 * max(counts))
    axes: list[dict[str, Any] | None] = []
    kept, closest = [], []
    for name, size, count in zip(names, numbers.shape, counts, strict=True):
        values = _values(grid, name, size)
        rising = np.argsort(values) if values.dtype.kind in "iuf" else np.arange(size)
        kept.append(rising[np.linspace(0, size - 1, count).round().astype(int)])
        closest.append(np.linspace(0, count - 1, size).round().astype(int)[np.argsort(rising)])
        axes.append(_axis(grid, name, values[kept[-1]]))
    lookup, nearest = np.arange(math.prod(counts)).reshape(counts), np.empty(grid.cells, int)
    nearest[numbers] = lookup[np.ix_(*closest)]
    if curve:
        axes.insert(-1, None)
        lookup = lookup[..., None, :]
    return Layout(axes, numbers[np.ix_(*kept)].ravel(), lookup, nearest)


def _scattered(
    grid: Grid, mesh: xr.Dataset, numbers: np.ndarray, selectors: list[str], names: list[str]
) -> Layout:
    """Give each pixel its nearest point, and leave blank what lies outside the mesh."""
    points = np.column_stack([grid.coords[name].values for name in names]).astype(float)
    if not np.isfinite(points).all():
        raise ValueError(f"The coordinates {names} hold NaN or infinite values.")
    low, width = points.min(axis=0), np.ptp(points, axis=0)
    points = (points - low) / width
    ticks = [np.linspace(1e-6, 1 - 1e-6, count) for count in PIXELS[len(names)]]
    pixels = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    tree = KDTree(points)
    distance, found = tree.query(pixels)
    inside = _in_mesh(mesh, names, low + width * pixels)
    if not inside.any():  # Without a mesh, a pixel far from all points is taken for a hole.
        inside = distance <= 0.6 * tree.query(points, [3 ** len(names)])[0][found, 0]
        if len(names) == 2 and len(points) > 3:
            inside &= Delaunay(points, qhull_options="QJ").find_simplex(pixels) >= 0
    shown, index = np.unique(found[inside], return_inverse=True)
    found[inside] = index
    cells, nearest = numbers[..., shown], np.empty(grid.cells, int)
    position = np.arange(cells.size).reshape(cells.shape)
    nearest[numbers] = position[..., KDTree(points[shown]).query(points)[1]]
    lookup = np.where(inside, position[..., np.where(inside, found, 0)], -1)
    values = [_values(grid, name, numbers.shape[i]) for i, name in enumerate(selectors)]
    values += [low[i] + width[i] * ticks[i] for i in range(len(names))]
    axes = [_axis(grid, *pair) for pair in zip(selectors + names, values, strict=True)]
    return Layout([*axes], cells.ravel(), lookup, nearest)


def _in_mesh(mesh: xr.Dataset, names: list[str], pixels: np.ndarray) -> np.ndarray:
    """Which pixels lie in an element of the mesh that a reader attached, if there is one."""
    names = [name.removesuffix("_cell") for name in names]
    if "mesh_connectivity" not in mesh or not set(names) <= set("xyz"):
        return np.zeros(pixels.shape[:-1], dtype=bool)
    import pyvista  # It takes seconds.

    nodes = np.column_stack([mesh[name].values for name in "xyz"]).astype(float)
    offsets = mesh["mesh_offsets"].values
    elements = np.insert(mesh["mesh_connectivity"].values, offsets[:-1], np.diff(offsets))
    solid = pyvista.UnstructuredGrid(elements, mesh["mesh_cell_types"].values, nodes)
    places = np.tile(nodes[0], (pixels[..., 0].size, 1))
    places[:, ["xyz".index(name) for name in names]] = pixels.reshape(len(places), -1)
    return np.reshape(solid.find_containing_cell(places), pixels.shape[:-1]) >= 0
