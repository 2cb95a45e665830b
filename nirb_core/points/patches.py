"""Finding points in a mesh. If it moves, they are found again for each run, among a few cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .axes import Found
from .coordinates import Coordinate
from .meshes import Cells


@dataclass(frozen=True, eq=False)
class Patch:
    """The cells that may ever hold a point, and the ``coords`` of their nodes.

    ``candidates`` has, for each shape, such cells and the number of the point that goes with each.
    A point counts as inside if it is within ``margin`` of a cell, in that cell's own widths.
    """

    points: np.ndarray  # [point, coordinate]
    coords: dict[str, Coordinate]
    candidates: list[tuple[Cells, np.ndarray]]
    margin: float

    @classmethod
    def around(
        cls, points: np.ndarray, coords: dict[str, Coordinate], mesh: list[Cells], margin: float
    ) -> Self:
        """Keep the cells whose bounding boxes, swept over all their motion, hold a point."""
        low, high = np.array([coord.reach() for coord in coords.values()]).swapaxes(0, 1)
        pairs = []
        for cells in mesh:
            least = np.array([x[cells.nodes].min(axis=1) for x in low])
            most = np.array([x[cells.nodes].max(axis=1) for x in high])
            room = _room(most - least, margin, axis=0)
            least, most, near = least - room, most + room, []
            for point in points[:, :, None]:
                band = np.flatnonzero((least[0] <= point[0]) & (point[0] <= most[0]))
                near.append(
                    band[((least[:, band] <= point) & (point <= most[:, band])).all(axis=0)]
                )
            pairs.append((np.concatenate(near), np.arange(len(near)).repeat(list(map(len, near)))))
        chosen = [(cells, *pair) for cells, pair in zip(mesh, pairs, strict=True)]
        used = np.unique(np.concatenate([cells.nodes[rows].ravel() for cells, rows, _ in chosen]))
        candidates = [
            (
                Cells(cells.shape, np.searchsorted(used, cells.nodes[rows]), cells.values[rows]),
                point,
            )
            for cells, rows, point in chosen
        ]
        return cls(points, {k: c.only(used) for k, c in coords.items()}, candidates, margin)

    @property
    def moves(self) -> bool:
        return any(coord.moves for coord in self.coords.values())

    @property
    def size(self) -> int:
        """How many numbers it takes to search one mesh."""
        return sum(cells.nodes.size for cells, _ in self.candidates) * len(self.coords)

    def reachable(self, point: int) -> np.ndarray:
        """The field's values that may ever have a share in this point."""
        return np.concatenate([cells.values[of == point].ravel() for cells, of in self.candidates])

    def find(self, mu: np.ndarray, times: np.ndarray, shifted: str | None = None) -> Found:
        """In the meshes of these runs and times, with one coordinate ``shifted`` by its error."""
        positions = [c.at(mu, times, name == shifted) for name, c in self.coords.items()]
        x = np.stack(np.broadcast_arrays(*positions), axis=-1)
        frames, x = x.shape[:2], x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])
        width = max(len(cells.shape.nodes) for cells, _ in self.candidates)
        best = np.full((len(x), len(self.points)), np.inf)
        values, shares = np.zeros((*best.shape, width), int), np.zeros((*best.shape, width))
        for cells, of in self.candidates:
            nodes = (
                x[:, cells.nodes] - self.points[of, None]
            )  # [frame, candidate, node, coordinate]
            low, high = nodes.min(axis=2), nodes.max(axis=2)
            room = _room(high - low, self.margin, axis=2)
            frame, pair = np.nonzero(((low <= room) & (high >= -room)).all(axis=2))
            found, excess = cells.shape.locate(nodes[frame, pair])
            # Of the cells that may hold a point, take the one that it lies deepest in.
            order = np.argsort(excess, kind="stable")
            first = order[np.unique((frame * len(self.points) + of[pair])[order], True)[1]]
            first = first[excess[first] < best[frame[first], of[pair[first]]]]
            place, spare = (frame[first], of[pair[first]]), ((0, 0), (0, width - found.shape[1]))
            best[place] = excess[first]
            values[place] = np.pad(cells.values[pair[first]], spare, "edge")
            shares[place] = np.pad(found[first], spare)
        own = np.take_along_axis(values, shares.argmax(axis=2)[..., None], 2)[..., 0]
        arrays = values, shares, own, best <= self.margin + 1e-9
        return Found(*(array.reshape(*frames, *array.shape[1:]) for array in arrays))


def _room(size: np.ndarray, margin: float, axis: int) -> np.ndarray:
    """How far beyond its nodes' bounding box a cell may reach, if curved or by its margin."""
    return (2 * margin + 0.1) * size + 1e-6 * size.max(axis=axis, keepdims=True)
