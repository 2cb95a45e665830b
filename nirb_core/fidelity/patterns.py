"""Fields that no simulator made, in the form in which the POD takes snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..snapshots import Snapshots


@dataclass(frozen=True, eq=False)
class Patterns(Snapshots):
    """The ``rows[pattern, column]``, on the cells of some snapshots and with their weights."""

    rows: np.ndarray

    @classmethod
    def like(cls, snapshots: Snapshots, mean: np.ndarray, rows: np.ndarray) -> Self:
        """Their static part is the snapshots', plus ``mean``."""
        static = snapshots.static + mean
        return cls(snapshots.runs, snapshots.layout, static, snapshots.weights, True, rows)

    @property
    def count(self) -> int:
        return len(self.rows)

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        yield np.arange(self.static.size), self.rows
