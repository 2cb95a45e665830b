"""Which kind of search each of the given coordinates needs: along an axis, or in a mesh."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from ..labels.fitted import Fitted
from .axes import Found, check_extent, edges_of, on_axis
from .coordinates import Coordinate, coordinates
from .meshes import Cells, implied_cells, solver_cells
from .patches import Patch
from .places import Places

#: How far outside a cell a point may lie, in that cell's widths. A solver's own mesh allows only
#: for rounding, and for the error of predicted positions. Other values are taken to stand at the
#: centres of cells, which reach half-way to the next centre, or further if their edges say so.
ROUNDING, PREDICTED, HALF_WAY, TO_THE_EDGE = 1e-4, 1e-2, 0.5, 1.0


def place_names(model: Fitted) -> dict[str, str]:
    """The coordinates by which points may be given, each with the model's own name for it."""
    dims = set(model.grid.dims)
    own = [k for k, c in coordinates(model).items() if c.dims and set(c.dims) <= dims]
    return {name.removesuffix("_cell"): name for name in own} | {name: name for name in own}


def searches(model: Fitted, places: Places) -> Iterator[tuple[tuple[str, ...], Found | Patch]]:
    """For each set of dimensions that the given coordinates join, the means to find the points."""
    known, names = coordinates(model), place_names(model)
    left = {name: known[names[name]] for name in places.coords}
    while left:
        dims = set(next(iter(left.values())).dims)
        for coord in [*left.values()] * len(left):
            dims |= set(coord.dims) if dims & set(coord.dims) else set()
        joined = {name: left.pop(name) for name in list(left) if dims & set(left[name].dims)}
        ordered = tuple(dim for dim in model.grid.dims if dim in dims)
        yield ordered, _search(model, places, joined, ordered, known)


def _search(
    model: Fitted,
    places: Places,
    given: dict[str, Coordinate],
    dims: tuple[str, ...],
    known: dict[str, Coordinate],
) -> Found | Patch:
    grid, names = model.grid, place_names(model)
    numbers = xr.Variable(grid.dims, np.arange(grid.cells).reshape(grid.shape))
    numbers = numbers.isel({dim: 0 for dim in grid.dims if dim not in dims})
    sizes, cell_of = {dim: numbers.sizes[dim] for dim in dims}, numbers.values.ravel()
    stored = {name: coord.stored for name, coord in known.items()}
    edges = {name: edges_of(names[name], coord.stored, stored) for name, coord in given.items()}

    first, *others = given
    labelled = first in dims or given[first].stored.dtype.kind not in "iuf"
    axes = {name: name.removesuffix("_cell") for name in given}
    positioned = set(axes.values()) <= {"x", "y", "z"} & set(known)
    meshed = positioned and dims in (("node",), ("cell",)) and "mesh_connectivity" in known
    if meshed and (mesh := solver_cells(model.attachments, on_nodes=dims == ("node",))):
        nodes = _not_flat(places, {name: known[axis] for name, axis in axes.items()})
        margin = PREDICTED if any(coord.model for coord in nodes.values()) else ROUNDING
        return _patch(places, nodes, dict(known["x"].typical.sizes), mesh, margin)
    if len(dims) == 1 and not labelled:
        _check_all_given(given, known, names)
    if len(dims) == 1 and not others and not given[first].moves:
        stride = int(cell_of[1]) if len(cell_of) > 1 else 0
        return on_axis(places, first, given[first].stored, edges[first], stride)

    for name, ends in edges.items():
        if len(ends):
            check_extent(places, name, ends)
    # A single layer has nothing to interpolate between, so its depth need not place a point.
    thin = {dim for dim, size in sizes.items() if size == 1}
    given = _not_flat(places, {k: c for k, c in given.items() if not thin & set(c.dims)}, edges)
    mesh = implied_cells({name: coord.typical for name, coord in given.items()}, sizes)
    mesh = [replace(cells, values=cell_of[cells.values]) for cells in mesh]
    margin = TO_THE_EDGE if all(len(edges[name]) for name in given) else HALF_WAY
    return _patch(places, given, sizes, mesh, margin)


def _patch(
    places: Places, given: dict[str, Coordinate], sizes: dict, mesh: list[Cells], margin: float
) -> Patch:
    if (dimension := mesh[0].shape.dimension) > len(given):
        raise ValueError(
            f"The mesh has {dimension} dimensions, so a point needs as many coordinates that vary "
            f"in it, and not only {list(given)}."
        )
    points = np.column_stack([places.numbers(name) for name in given])
    return Patch.around(points, {k: c.over(sizes) for k, c in given.items()}, mesh, margin)


def _is_flat(coord: Coordinate) -> bool:
    values = coord.stored.values
    return coord.model is None and np.ptp(values) <= 1e-12 * abs(values).max()


def _not_flat(
    places: Places, given: dict[str, Coordinate], edges: dict[str, np.ndarray] | None = None
) -> dict[str, Coordinate]:
    """A flat mesh has one z, say. That places no point, but a point must have it."""
    flat = [name for name, coord in given.items() if _is_flat(coord)]
    for name in flat:
        if not (edges and len(edges[name])):
            check_extent(places, name, given[name].stored.values)
    return {name: coord for name, coord in given.items() if name not in flat}


def _check_all_given(
    given: dict[str, Coordinate], known: dict[str, Coordinate], names: dict[str, str]
) -> None:
    """Scattered places in a plane cannot be ordered by x alone."""
    taken, dims = {names[name] for name in given}, next(iter(given.values())).dims
    for axis in "xyz":
        if axis in names and names[axis] not in taken and known[names[axis]].dims == dims:
            coord = known[names[axis]]
            along_a_line = len(given) == 1 and _is_monotonic(next(iter(given.values())))
            if not (_is_flat(coord) or along_a_line):
                raise ValueError(f"The field's places differ in {axis} too. Give that as well.")


def _is_monotonic(coord: Coordinate) -> bool:
    steps = np.diff(coord.typical.values)
    return bool((steps > 0).all() or (steps < 0).all())
