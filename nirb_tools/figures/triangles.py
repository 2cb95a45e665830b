"""Any mesh or cloud of points as triangles to draw: itself if it is flat, or else a section."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial import Delaunay

from .placement import Placement

#: A plane cuts a tetrahedron in one or two triangles. With its corners sorted by height, these
#: are the edges on which their vertices lie, by the number of corners below the plane.
CUTS = {
    1: [[(0, 1), (0, 2), (0, 3)]],
    2: [[(0, 2), (0, 3), (1, 3)], [(0, 2), (1, 3), (1, 2)]],
    3: [[(0, 3), (1, 3), (2, 3)]],
}


@dataclass(frozen=True, eq=False)
class Section:
    """Triangles in a plane. A vertex lies a ``share`` of the way between two nodes, its ``ends``.

    ``triangles[triangle, 3]`` are vertices, and ``elements[triangle]`` the mesh's cells.
    """

    ends: np.ndarray
    share: np.ndarray
    triangles: np.ndarray
    elements: np.ndarray

    def at_vertices(self, at_nodes: np.ndarray) -> np.ndarray:
        """Interpolate values or a coordinate."""
        first, second = at_nodes[self.ends.T]
        return first + self.share * (second - first)

    def thinned(self, x: np.ndarray, y: np.ndarray, bins: int) -> Section:
        """Merge the vertices that share a square of a raster. ``x`` and ``y`` are the nodes'."""
        column, row = (np.round(bins * _unit(c)) for c in map(self.at_vertices, (x, y)))
        _, first, square = np.unique(row * (bins + 1) + column, True, True)
        merged = square[self.triangles]
        whole = (merged != np.roll(merged, 1, axis=1)).all(axis=1)
        return Section(self.ends[first], self.share[first], merged[whole], self.elements[whole])


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles or tetrahedra: their ``corners`` among the nodes, and the cells that they are from.

    ``nodes`` holds each position by name. The field has a value at each node, or ``on_cells``.
    """

    nodes: dict[str, np.ndarray]
    corners: np.ndarray
    elements: np.ndarray
    on_cells: bool = False

    @classmethod
    def of(cls, field: xr.DataArray, placement: Placement, attached: xr.Dataset) -> Mesh:
        """The mesh that a reader attached, if there is one, or else one that joins the points."""
        names, sizes = placement.positions[:3], {d: field.sizes[d] for d in placement.points}
        nodes = {n: field[n].variable.set_dims(sizes).values.ravel().astype(float) for n in names}
        if len(sizes) > 1:
            return cls(nodes, *_simplices(_lattice(list(sizes.values()))))
        on_cells = placement.points == ("cell",)
        of_nodes = {name: name.removesuffix("_cell") for name in names}
        known = all(name in attached for name in of_nodes.values()) or not on_cells
        if "mesh_connectivity" in attached and placement.points[0] in ("node", "cell") and known:
            corners, elements = _simplices(_attached(attached, {} if on_cells else nodes))
            if on_cells:
                nodes = {name: attached[of_nodes[name]].values.astype(float) for name in names}
            if corners.shape[1] > 2:
                return cls(nodes, corners, elements, on_cells)
        corners = _joined(np.column_stack([_unit(values) for values in nodes.values()]))
        return cls(nodes, corners, np.arange(len(corners)))

    @property
    def is_solid(self) -> bool:
        """Whether it has a volume, and must be cut to be seen."""
        return self.corners.shape[1] == 4 and len(self.nodes) == 3

    def surface(self) -> Section:
        """The whole of a mesh that is not solid. A slab one cell thick is seen from its side."""
        corners, elements = self.corners, self.elements
        if corners.shape[1] == 4:
            faces = list(combinations(range(4), 3))
            corners, elements = corners[:, faces].reshape(-1, 3), np.repeat(elements, 4)
        used, triangles = np.unique(corners, return_inverse=True)
        return Section(np.c_[used, used], np.zeros(len(used)), triangles.reshape(-1, 3), elements)

    def section(self, name: str, level: float) -> Section:
        """Cut a solid mesh where the position ``name`` has this value."""
        height = self.nodes[name]
        margin = 1e-9 * np.ptp(height)  # A plane must pass through cells, not along their outside.
        level = np.clip(level, height.min() + margin, height.max() - margin)
        corners = np.take_along_axis(self.corners, np.argsort(height[self.corners]), axis=1)
        below = np.sum(height[corners] <= level, axis=1)
        edges = [corners[below == n][:, cut].reshape(-1, 2) for n, cut in CUTS.items()]
        elements = [np.repeat(self.elements[below == n], len(cut)) for n, cut in CUTS.items()]
        cut = np.vstack(edges)
        cut[
            height[cut[:, 0]] == level, 1
        ] = -1  # All edges from a node in the plane give that node.
        ends, vertices = np.unique(cut, axis=0, return_inverse=True)
        ends = np.where(ends < 0, ends[:, :1], ends)
        low, high = height[ends.T]
        share = (level - low) / np.where(high > low, high - low, 1)
        triangles = vertices.reshape(-1, 3)
        whole = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
        return Section(ends, share, triangles[whole], np.concatenate(elements)[whole])


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def _attached(mesh: xr.Dataset, known: dict[str, np.ndarray]) -> Any:
    from ..files.readers.meshes import unstructured_grid  # VTK takes seconds to import.

    parts = [mesh[f"mesh_{name}"].values for name in ("connectivity", "offsets", "cell_types")]
    known = {name: mesh[name].values for name in "xyz" if name in mesh} | known
    nodes = np.zeros((len(next(iter(known.values()))), 3))
    for column, name in enumerate("xyz"):
        nodes[:, column] = known.get(name, 0)
    return unstructured_grid(nodes, *parts)


def _lattice(shape: list[int]) -> Any:
    import pyvista

    return pyvista.ImageData(dimensions=[*shape[::-1], 1][:3]).cast_to_unstructured_grid()


def _simplices(grid: Any) -> tuple[np.ndarray, np.ndarray]:
    """Split a VTK mesh, and keep the pieces of the highest dimension: not its wells or faults."""
    grid.cell_data["element"] = np.arange(grid.n_cells)
    pieces = grid.triangulate()
    kind, corners = max(pieces.cells_dict.items(), key=lambda item: item[1].shape[1])
    return corners, np.asarray(pieces.cell_data["element"])[pieces.celltypes == kind]


def _joined(points: np.ndarray) -> np.ndarray:
    """Delaunay's triangles, less those over holes: they are far longer than their neighbours."""
    corners = Delaunay(points).simplices
    pairs = np.array(list(combinations(range(corners.shape[1]), 2))).T
    length = np.linalg.norm(points[corners[:, pairs[0]]] - points[corners[:, pairs[1]]], axis=2)
    length = length.max(axis=1)
    shortest = np.full(len(points), np.inf)
    np.minimum.at(shortest, corners, length[:, None])
    return corners[length <= 3 * shortest[corners].max(axis=1)]
