"""Which cells the page keeps, and the views that it offers of them.

The kept cells form one array. Each axis of a view has a ``stride``: how far one step along it
moves through that array. A view draws one or two axes, and has a slider or a menu for each other.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from nirb_core.labels.grid import Grid

from ..figures.fields import MAX_CURVES
from ..figures.placement import Placement, aspect, entry_names, place, points_down, shown_units
from ..figures.triangles import Mesh
from .sections import Sections

#: A browser redraws this many cells without a visible delay.
MAX_CELLS = 60_000


@dataclass(frozen=True, eq=False)
class Layout:
    """``cells`` are the model's cells that the page keeps, and ``views`` describe its pictures.

    The pictures stand for the model's cells ``covered``, and ``nearest`` says which kept cell is
    drawn in the place of each. A vector's ``components`` are the kept cells' first axis.
    """

    cells: np.ndarray
    covered: np.ndarray
    nearest: np.ndarray
    views: list[dict[str, Any]] = field(default_factory=list)
    components: dict[str, Any] | None = None
    #: On a mesh: the dimensions of its nodes, those that the page keeps, and their positions.
    node_sizes: dict[str, int] = field(default_factory=dict)
    nodes: np.ndarray | None = None
    positions: dict[str, np.ndarray] = field(default_factory=dict)


def lay_out(
    grid: Grid,
    attached: xr.Dataset,
    axes: Sequence[str],
    moving: Mapping[str, xr.Variable],
    max_triangles: int,
) -> Layout:
    """Lay out a field. ``moving`` holds typical values of the coordinates that are predicted."""
    numbers = grid.label(np.arange(grid.cells))
    numbers = numbers.assign_coords({k: v for k, v in moving.items() if {*v.dims} <= {*grid.dims}})
    numbers = numbers.squeeze()
    placement = place(numbers, axes, [name for name in moving if name in numbers.coords])
    lists = [d for d in (placement.components, placement.stations, *placement.others) if d]
    if placement.points and len(placement.positions) > 1:
        mesh = Mesh.of(numbers, placement, attached.assign_coords(moving))
        sections = Sections.of(mesh, max_triangles, every_way=not axes)
        return _mesh_layout(numbers, placement, lists, sections)
    return _grid_layout(numbers, placement, lists, grid.transient and len(grid.times) > 1, not axes)


def axis(coordinate: xr.DataArray, values: np.ndarray, stride: int = 0) -> dict[str, Any]:
    """An axis of positions, as the page's script reads it."""
    return {
        "name": str(coordinate.name),
        "units": shown_units(coordinate.attrs.get("units")),
        "down": points_down(coordinate),
        "values": np.asarray(values, dtype=float).tolist(),
        "stride": stride,
    }


def _list_axes(
    numbers: xr.DataArray, placement: Placement, lists: list[str], shape: Sequence[int]
) -> dict[str | None, dict[str, Any]]:
    """The first axes of the kept cells, which have this shape. Named entries get ``labels``."""
    axes: dict[str | None, dict[str, Any]] = {}
    for i, dim in enumerate(lists):
        axes[dim] = axis(numbers[dim], np.arange(shape[i]), math.prod(shape[i + 1 :]))
        if dim in placement.others and numbers[dim].dtype.kind in "iuf":
            axes[dim]["values"] = numbers[dim].values.astype(float).tolist()
        else:
            axes[dim] |= {"labels": entry_names(numbers, dim), "menu": True}
    return axes


def _grid_layout(
    numbers: xr.DataArray, placement: Placement, lists: list[str], transient: bool, every_way: bool
) -> Layout:
    """Keep evenly spaced rows of each dimension, thinning the longest first."""
    positions = [numbers[name] for name in reversed(placement.positions)]
    ordered = numbers.transpose(*lists, *(p.dims[0] for p in positions)).values
    counts = [p.size for p in positions]
    room = (MAX_CELLS if len(counts) > 1 else MAX_CELLS // 10) / (ordered.size / math.prod(counts))
    while math.prod(counts) > max(room, 8 ** len(counts)):
        counts[int(np.argmax(counts))] = int(0.95 * max(counts))
    kept = [np.arange(size) for size in ordered.shape[: len(lists)]]
    closest = list(kept)
    spatial: list[dict[str, Any]] = []
    for i, (position, count) in enumerate(zip(positions, counts, strict=True)):
        rising, size = np.argsort(position.values), position.size
        kept.append(rising[np.linspace(0, size - 1, count).round().astype(int)])
        closest.append(np.linspace(0, count - 1, size).round().astype(int)[np.argsort(rising)])
        spatial.insert(0, axis(position, position.values[kept[-1]], math.prod(counts[i + 1 :])))
    cells = np.asarray(ordered[np.ix_(*kept)])
    nearest = np.arange(cells.size).reshape(cells.shape)[np.ix_(*closest)]

    selectors = _list_axes(numbers, placement, lists, cells.shape)
    components = selectors.pop(placement.components, None)
    views: list[dict[str, Any]] = []
    if len(spatial) > 1:
        for pair in [(0, 1), (0, 2), (1, 2)][: 3 if every_way and len(spatial) > 2 else 1]:
            across, up = (spatial[i] for i in pair)
            sliced = [a for i, a in enumerate(spatial) if i not in pair]
            stretch = aspect(numbers[across["name"]], numbers[up["name"]])
            view = {"kind": "map", "across": across, "up": up, "aspect": stretch}
            views.append(view | {"selectors": [*selectors.values(), *sliced]})
    else:
        views.append(_line_view(spatial, selectors, placement.stations, transient))
    layout = Layout(cells.ravel(), ordered.ravel(), np.ravel(nearest), views, components)
    if placement.points:  # A line that moves.
        (line,), nodes = positions, kept[-1]
        typical = {str(line.name): line.values[nodes]}
        return replace(
            layout, node_sizes={str(line.dims[0]): line.size}, nodes=nodes, positions=typical
        )
    return layout


def _line_view(
    spatial: list[dict[str, Any]],
    selectors: dict[str | None, dict[str, Any]],
    stations: str | None,
    transient: bool,
) -> dict[str, Any]:
    """Curves along a line or against time, one for each of a few stations, or else dots."""
    single = {"name": "", "units": "", "values": [0], "labels": [""], "stride": 0}
    view: dict[str, Any]
    if not spatial and not transient:
        view = {"kind": "dots", "across": selectors.pop(stations, single), "lines": single}
    else:
        few = stations is not None and len(selectors[stations]["values"]) <= MAX_CURVES
        lines = selectors.pop(stations) if few else single
        view = {"kind": "curves" if spatial else "series", "lines": lines}
        view["across"] = spatial[0] if spatial else None
    return view | {"selectors": list(selectors.values())}


def _mesh_layout(
    numbers: xr.DataArray, placement: Placement, lists: list[str], sections: Sections
) -> Layout:
    """Keep the nodes or the cells that the sections use."""
    ordered = numbers.transpose(*lists, *placement.points).values
    ordered = ordered.reshape(*ordered.shape[: len(lists)], -1)
    cells = ordered[..., sections.sites]
    covered, nearest = sections.stand_ins()
    nearest = np.arange(cells.size).reshape(cells.shape)[..., nearest]
    selectors = _list_axes(numbers, placement, lists, cells.shape)
    components = selectors.pop(placement.components, None)
    mesh, views = sections.mesh, []
    for stack in sections.stacks:
        across, up = (axis(numbers[name], np.array([])) for name in stack.plane)
        view = {"kind": "mesh", "across": across, "up": up, "onCells": mesh.on_cells}
        view["aspect"] = aspect(*(numbers[name] for name in stack.plane))
        view["sections"] = [sections.describe(section) for section in stack.sections]
        view["levels"] = axis(numbers[stack.normal], stack.levels) if stack.normal else None
        views.append(view | {"selectors": list(selectors.values())})
    positions = {name: values[sections.nodes] for name, values in mesh.nodes.items()}
    covered = ordered[..., covered].ravel()
    layout = Layout(cells.ravel(), covered, nearest.ravel(), views, components)
    sizes = {dim: numbers.sizes[dim] for dim in placement.points}
    if mesh.on_cells:
        sizes = {"node": len(mesh.nodes[placement.positions[0]])}
    return replace(layout, node_sizes=sizes, nodes=sections.nodes, positions=positions)
