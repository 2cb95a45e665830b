"""Trajectories, shortened so that one run is quick to expand.

A mode holds a map for every stored time, and a prediction costs as much as reading them all. Within
a small tile of cells, all those maps are sums of a few. So a run can first be made of their
weights, and then of the maps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .grid import parts

#: The cells in a tile, and the most maps that it may have.
CELLS, MAPS = 512, 32


@dataclass(frozen=True, eq=False)
class Tiles:
    """``maps[map, cell]``, and each mode's weights of them, ``core[mode, tile, time, map]``."""

    maps: np.ndarray
    core: np.ndarray

    @classmethod
    def of(cls, modes: np.ndarray, sizes: np.ndarray, loss: float) -> Self | None:
        """The fewest maps that miss at most ``loss`` of ``modes[mode, time, cell]`` at these sizes.

        None if they would not be much shorter than the modes.
        """
        maps, cores, total = np.zeros((MAPS, modes.shape[2])), [], 0.0
        for tile in parts(modes.shape[2], 1, CELLS):
            rows = (modes[..., tile] * sizes[:, None, None]).reshape(-1, maps[:, tile].shape[1])
            span = np.random.default_rng(0).normal(size=(rows.shape[1], MAPS))
            for _ in range(2):
                span = np.linalg.qr(rows.T @ (rows @ span)).Q
            leading = np.linalg.svd(rows @ span, full_matrices=False).Vh @ span.T
            maps[: len(leading), tile] = leading * rows.any(axis=0)
            cores.append(modes[..., tile] @ maps[:, tile].T)
            total += np.sum(rows**2)
        core = np.stack(cores, axis=1)
        missed = total - np.cumsum(sizes**2 @ np.sum(core**2, axis=(1, 2)))
        count = 1 + np.count_nonzero(missed > loss**2)
        tiles = cls(maps[:count].copy(), core[..., :count].copy())
        short = tiles.maps.size + tiles.core.size <= modes.size / 8
        return tiles if short and count <= min(MAPS, len(modes)) else None

    def expand(self, weights: np.ndarray, static: np.ndarray) -> np.ndarray:
        """``static + weights[mode] @ modes``, for all times in turn."""
        local = (weights @ self.core.reshape(len(weights), -1)).reshape(self.core.shape[1:])
        field = np.empty((local.shape[1], self.maps.shape[1]), static.dtype)
        for part, tile in zip(local, parts(field.shape[1], 1, CELLS), strict=True):
            np.matmul(part, self.maps[:, tile], out=field[:, tile])
        return np.add(field.ravel(), static, out=field.ravel())
