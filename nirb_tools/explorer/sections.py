"""The triangles of a mesh that a page holds: few enough to fit, and numbered afresh."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..figures.triangles import Mesh, Section

#: A solid mesh is cut this many times in each direction.
LEVELS = 11
#: A browser redraws a section of this many triangles without a visible delay.
MAX_TRIANGLES = 40_000


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel sections at ``levels`` of the position ``normal``. A flat mesh has just one."""

    plane: tuple[str, ...]
    sections: list[Section]
    normal: str | None = None
    levels: Any = None


@dataclass(frozen=True, eq=False)
class Sections:
    """The ``stacks`` that are drawn, and the ``whole`` ones from which they were thinned."""

    mesh: Mesh
    stacks: list[Stack]
    whole: list[Stack]

    @classmethod
    def of(cls, mesh: Mesh, max_triangles: int, every_way: bool) -> Sections:
        """Cut a mesh, and merge neighbouring vertices until few enough triangles are left."""
        names = list(mesh.nodes)
        whole = [] if mesh.is_solid else [Stack(tuple(names[:2]), [mesh.surface()])]
        for normal in names[::-1][: 3 if every_way else 1] if mesh.is_solid else []:
            levels = np.linspace(mesh.nodes[normal].min(), mesh.nodes[normal].max(), LEVELS)
            plane = tuple(name for name in names if name != normal)
            whole.append(Stack(plane, [mesh.section(normal, at) for at in levels], normal, levels))
        max_triangles = min(max_triangles, MAX_TRIANGLES * len(_all(whole)))
        stacks, bins = whole, 1000
        while sum(len(s.triangles) for s in _all(stacks)) > max_triangles and bins > 10:
            stacks, bins = [_thinned(stack, mesh, bins) for stack in whole], int(0.8 * bins)
        return cls(mesh, stacks, whole)

    @cached_property
    def nodes(self) -> np.ndarray:
        """The nodes between which the vertices lie."""
        return np.unique(np.concatenate([section.ends for section in _all(self.stacks)]))

    @cached_property
    def sites(self) -> np.ndarray:
        """The nodes, or the cells, whose values are drawn."""
        return self._sites(self.stacks)

    def stand_ins(self) -> tuple[np.ndarray, np.ndarray]:
        """The sites of the whole sections, and for each the nearest among the kept ones."""
        mesh, covered = self.mesh, self._sites(self.whole)
        places = np.column_stack([values / np.ptp(values) for values in mesh.nodes.values()])
        if mesh.on_cells:  # Any one piece of a cell tells where it is.
            pieces = places[mesh.corners].mean(axis=1)
            places = np.zeros((mesh.elements.max() + 1, places.shape[1]))
            places[mesh.elements] = pieces
        nearest = KDTree(places[self.sites]).query(places[covered])[1]
        nearest[np.searchsorted(covered, self.sites)] = np.arange(len(self.sites))
        return covered, nearest

    def describe(self, section: Section) -> dict[str, Any]:
        """A section for the page's script, in the numbers of the kept nodes and cells."""
        first, second = np.searchsorted(self.nodes, section.ends.T)
        order = np.argsort(section.triangles[:, 0], kind="stable")  # That compresses well.
        described = {
            "first": first,
            "second": second,
            "thousandths": np.round(1000 * section.share).astype(int),
            "corners": section.triangles[order].T.astype(int),
        }
        if self.mesh.on_cells:
            described["cells"] = np.searchsorted(self.sites, section.elements[order])
        return described

    def _sites(self, stacks: list[Stack]) -> np.ndarray:
        used = [s.elements if self.mesh.on_cells else s.ends.ravel() for s in _all(stacks)]
        return np.unique(np.concatenate(used))


def _all(stacks: list[Stack]) -> list[Section]:
    return [section for stack in stacks for section in stack.sections]


def _thinned(stack: Stack, mesh: Mesh, bins: int) -> Stack:
    x, y = (mesh.nodes[name] for name in stack.plane)
    thin = [s.thinned(x, y, bins) if len(s.triangles) else s for s in stack.sections]
    return replace(stack, sections=thin)
