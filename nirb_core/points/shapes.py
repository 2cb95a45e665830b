r"""Interpolation within a cell, as finite elements do it.

A cell is the image of a reference cell under :math:`x(\xi) = \sum_k N_k(\xi)\, x_k`, where the
shape function :math:`N_k` is 1 at node :math:`k` and 0 at the others. Newton's method finds a
point's :math:`\xi`, and :math:`N_k(\xi)` is then the share of node :math:`k` in its value.

VTK does the same one point at a time, which is too slow when 100,000 runs have a mesh each.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from ..regressors.polynomial import monomials

NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class Shape:
    """A reference cell: its ``nodes[node, axis]``, and the ``powers`` of as many monomials.

    It is a product of simplices with the dimensions ``factors``. A wedge is a triangle times a
    line, ``(2, 1)``, and a quadrilateral is ``(1, 1)``.
    """

    factors: tuple[int, ...]
    nodes: np.ndarray
    powers: np.ndarray

    @classmethod
    def linear(cls, *factors: int, order: list[int] | slice = slice(None)) -> Self:
        """With nodes at its corners, counted with the last factor fastest, or in this order."""
        simplices = [np.eye(d + 1, d, -1, dtype=int) for d in factors]
        corners = np.array([np.concatenate(parts) for parts in product(*simplices)])[order]
        return cls(factors, corners.astype(float), corners)

    def quadratic(self, edges: str, centre: bool = False) -> Self:
        """With further nodes half-way along these edges, such as ``"01 12 20"``."""
        a, b = (self.powers[[int(edge[end]) for edge in edges.split()]] for end in (0, 1))
        along_axis = abs(a - b).sum(axis=1, keepdims=True) == 1
        nodes = [self.nodes, (a + b) / 2, [self.nodes.mean(axis=0)] * centre]
        powers = [self.powers, np.maximum(a, b) + along_axis * abs(a - b), [[2, 2]] * centre]
        return type(self)(
            self.factors, np.vstack(nodes[: 2 + centre]), np.vstack(powers[: 2 + centre])
        )

    @property
    def dimension(self) -> int:
        return sum(self.factors)

    @cached_property
    def _from_monomials(self) -> np.ndarray:
        return np.linalg.inv(monomials(self.nodes, self.powers))

    def shares(self, xi: np.ndarray) -> np.ndarray:
        """:math:`N_k`, as ``[case, node]``, for ``xi[case, axis]``."""
        return monomials(xi, self.powers) @ self._from_monomials

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        """Their derivatives ``[case, axis, node]``."""
        lowered = (self.powers - np.eye(self.dimension, dtype=int)[:, None]).clip(min=0)
        terms = [n * monomials(xi, low) for n, low in zip(self.powers.T, lowered, strict=True)]
        return np.stack(terms, axis=1) @ self._from_monomials

    def locate(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the origin in cells with the positions ``nodes[case, node, coordinate]``.

        Returns the nodes' shares, and how far outside the cell the origin lies, in the cell's own
        widths. If it does, the shares are those of a place on the cell's boundary beside it.
        """
        size = np.ptp(nodes, axis=1, keepdims=True)
        nodes = nodes / np.maximum(size, 1e-3 * size.max(axis=2, keepdims=True) + 1e-300)
        xi = np.tile(self.nodes.mean(axis=0), (len(nodes), 1))
        for _ in range(NEWTON_STEPS):  # By least squares, since a surface may lie in a volume.
            miss, J = self.shares(xi)[:, None] @ nodes, self.slopes(xi) @ nodes
            normal = J @ J.swapaxes(1, 2) + 1e-14 * np.eye(self.dimension)
            step = np.linalg.solve(normal, J @ miss.swapaxes(1, 2))[..., 0]
            xi = (xi - step).clip(-2, 3)
            if abs(step).max(initial=0) < 1e-10:
                break
        missed = abs(self.shares(xi)[:, None] @ nodes).max(axis=(1, 2)) > 1e-3
        excess, inside = np.zeros(len(xi)), []
        for part in np.split(xi, np.cumsum(self.factors)[:-1], axis=1):
            barycentric = np.column_stack([1 - part.sum(axis=1), part])
            excess = np.maximum(excess, -barycentric.min(axis=1))
            barycentric = barycentric.clip(min=0)
            inside.append(barycentric[:, 1:] / barycentric.sum(axis=1, keepdims=True))
        return self.shares(np.hstack(inside)), np.where(missed, np.inf, excess)


_LINE, _TRIANGLE, _TETRAHEDRON = (Shape.linear(d) for d in (1, 2, 3))
_QUADRILATERAL = Shape.linear(1, 1, order=[0, 2, 3, 1])
_HEXAHEDRON = Shape.linear(1, 1, 1, order=[0, 4, 6, 2, 1, 5, 7, 3])
_WEDGE = Shape.linear(2, 1, order=[0, 2, 4, 1, 3, 5])

PYRAMID = 14
#: By VTK's number for each type of cell. A pyramid is a hexahedron whose top has shrunk to a point.
VTK_SHAPES = {
    3: _LINE,
    5: _TRIANGLE,
    8: Shape.linear(1, 1),
    9: _QUADRILATERAL,
    10: _TETRAHEDRON,
    11: Shape.linear(1, 1, 1),
    12: _HEXAHEDRON,
    13: _WEDGE,
    PYRAMID: _HEXAHEDRON,
    21: _LINE.quadratic("01"),
    22: _TRIANGLE.quadratic("01 12 20"),
    23: _QUADRILATERAL.quadratic("01 12 23 30"),
    24: _TETRAHEDRON.quadratic("01 12 20 03 13 23"),
    25: _HEXAHEDRON.quadratic("01 12 23 30 45 56 67 74 04 15 26 37"),
    26: _WEDGE.quadratic("01 12 20 34 45 53 03 14 25"),
    28: _QUADRILATERAL.quadratic("01 12 23 30", centre=True),
}
# The Lagrange cells of FEniCS, as long as they are linear or quadratic.
LAGRANGE = {68: (3, 21), 69: (5, 22), 70: (9, 28), 71: (10, 24), 72: (12,), 73: (13,)}
