"""The cells between a field's values: the solver's own, or those that its coordinates imply."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.spatial import Delaunay, QhullError

from .shapes import LAGRANGE, VTK_SHAPES, Shape


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells of one shape. ``values[cell, node]`` says which of the field's values each node has."""

    shape: Shape
    nodes: np.ndarray
    values: np.ndarray


def solver_cells(mesh: xr.Dataset, on_nodes: bool) -> list[Cells]:
    """Those of a VTK mesh, less any lines and faces that lie within it, such as pipes and faults.

    A field that lives on cells has one value throughout each.
    """
    entries, offsets, types = (
        mesh[f"mesh_{name}"].values for name in ("connectivity", "offsets", "cell_types")
    )
    kinds, blocks = np.column_stack([types, np.diff(offsets)]), []
    for kind, count in np.unique(kinds[types > 2], axis=0):  # Types 1 and 2 are lone points.
        shape, members = _shape(kind, count), np.flatnonzero((kinds == (kind, count)).all(axis=1))
        nodes = entries[offsets[members, None] + np.minimum(np.arange(len(shape.nodes)), count - 1)]
        values = nodes if on_nodes else np.broadcast_to(members[:, None], nodes.shape)
        blocks.append(Cells(shape, nodes, values))
    highest = max((cells.shape.dimension for cells in blocks), default=0)
    return [cells for cells in blocks if cells.shape.dimension == highest]


def _shape(kind: int, count: int) -> Shape:
    if kind in VTK_SHAPES:
        return VTK_SHAPES[kind]
    for shape in (VTK_SHAPES[plain] for plain in LAGRANGE.get(kind, ())):
        if len(shape.nodes) == count:
            return shape
    raise ValueError(
        f"Points cannot be found in cells of VTK's type {kind} with {count} nodes. Resample the "
        "runs on a mesh of simpler cells, with 'nirb collect --mesh' or a manifest's 'mesh'."
    )


def implied_cells(coords: Mapping[str, xr.Variable], sizes: Mapping[str, int]) -> list[Cells]:
    """Boxes between the neighbours of a structured grid, or triangles between scattered places.

    Scattered places in layers give wedges. Nodes are counted in C order through ``sizes``.
    """
    nodes, factors = np.zeros((1, 1), int), []
    for dim, size in sizes.items():
        own = [coord.values for coord in coords.values() if coord.dims == (dim,)]
        if len(own) > 1:
            simplices = _triangulated(np.column_stack(own), list(coords))
        else:
            order = np.argsort(own[0]) if own else np.arange(size)
            simplices = np.column_stack([order[:-1], order[1:]]) if size > 1 else order[:, None]
        nodes = nodes[:, None, :, None] * size + simplices[None, :, None, :]
        nodes = nodes.reshape(nodes.shape[0] * nodes.shape[1], -1)
        factors += [simplices.shape[1] - 1] if size > 1 else []
    return [Cells(Shape.linear(*factors), nodes, nodes)]


def _triangulated(places: np.ndarray, names: list[str]) -> np.ndarray:
    try:
        return Delaunay(places - places.mean(axis=0)).simplices
    except QhullError:
        raise ValueError(
            f"The field's places lie in a line or a plane, so {', '.join(names)} are more "
            "coordinates than they have. Leave one out."
        ) from None
