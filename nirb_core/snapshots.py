"""Step 2: the runs, transformed and less their static part, as the rows of a matrix :math:`X`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .labels.checks import check_choice
from .labels.runs import Runs
from .time_layouts import TimeLayout


@dataclass(frozen=True, eq=False)
class Snapshots:
    """The matrix ``X[snapshot, column]``.

    For a steady field a snapshot is a run, and a column is a cell. Otherwise the ``layout`` says
    what they are. ``static[column]`` is what has been removed, and ``weights[column]`` how much
    each column counts. Where the field is masked, ``static`` is NaN, and the weights and X are 0.
    """

    runs: Runs
    layout: TimeLayout
    static: np.ndarray
    weights: np.ndarray
    centred: bool  # Whether the static part is the runs' mean.

    @classmethod
    def collect(cls, runs: Runs, layout: TimeLayout, static: Any, min_max: bool) -> Self:
        """Remove ``static``: ``"mean"``, ``"initial"``, ``"none"``, or a map.

        ``min_max`` is the papers' scaling of what is left to lie between 0 and 1. Its shift changes
        the modes, so it joins the static part. Its factor changes nothing, and is left out.
        """
        masked = layout.fixed_row(np.isnan(runs.summary.mean))
        weights = layout.fixed_row(runs.weights)
        u0 = np.where(masked, np.nan, layout.mean_row(_static_part(runs, static)))
        if not np.isfinite(u0[~masked]).all():
            raise ValueError("static has NaN or infinite values where the field has none.")
        if min_max:
            lowest = runs.transform.forward(runs.lowest)
            u0 += np.nanmin(lowest - u0.reshape(-1, runs.summary.grid.cells))
        return cls(runs, layout, u0, weights, centred=isinstance(static, str) and static == "mean")

    @property
    def count(self) -> int:
        """The number of snapshots."""
        return self.runs.field.size // self.static.size

    @property
    def round_off(self) -> float:
        """The largest singular value that the rounding of the runs' values could cause alone."""
        runs, forward = self.runs, self.runs.transform.forward
        top = np.where(abs(runs.lowest) > abs(runs.highest), runs.lowest, runs.highest)
        next_value = top + np.finfo(runs.dtype).eps * abs(top)
        steps = (forward(next_value) - forward(top)) * ~runs.summary.constant
        variance = np.nan_to_num(steps**2 / 12 * self.runs.weights)
        # For a matrix of independent errors, it is the largest norms of a row and a column, added.
        by_time = variance.reshape(-1, self.static.size)
        column = np.sqrt(len(self.runs.mu) * by_time.sum(axis=0).max())
        return float(np.sqrt(by_time.sum(axis=1).max()) + column)

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """``columns, X[:, columns]`` for a few columns at a time: X need not fit in memory."""
        for cells, u in self.runs.blocks(self.count):
            columns = self.layout.columns(cells, self.runs.summary.grid.cells)
            static = self.static[columns]
            X = u.astype(float, order="C").reshape(self.count, len(columns))
            X -= static
            X[:, np.isnan(static)] = 0
            yield columns, X

    def matrix(self) -> np.ndarray:
        """All of X at once."""
        X = np.empty((self.count, self.static.size))
        for columns, block in self.blocks():
            X[:, columns] = block
        return X


def _static_part(runs: Runs, static: Any) -> np.ndarray:
    """The map ``[time, cell]`` that ``static`` stands for. One row holds for all times."""
    mean, grid = runs.transformed_mean, runs.summary.grid
    if not isinstance(static, str):
        return runs.transform.forward(grid.spread(static, "static"))
    named = {"mean": mean, "none": np.zeros((1, grid.cells))}
    if grid.transient:
        named["initial"] = mean[:1]
    check_choice("static", static, named)
    return named[static]
