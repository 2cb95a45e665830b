"""Recognising the designs that people make by hand: grids, and sweeps of one parameter at a time.

Their runs share values, so each is easy to predict from the others, and tells little of new runs.
"""

import numpy as np

#: An input with more distinct values than this is resolved as finely as in any design.
FEW_LEVELS = 12
#: Scattered values are one level if they span at most this share of the least gap between levels.
SCATTER = 0.25
#: A design is made of sweeps if this share of its runs leave a base run in one input only.
SWEPT = 0.9
#: With fewer than this share of its runs on a grid or on sweeps, a design is like any other.
BY_HAND = 0.5
#: Fewer added runs than this tell too little of the gaps to count.
FEWEST_ADDED = 3


def levels(column: np.ndarray) -> np.ndarray:
    """The distinct values of one input, taking those that differ only by rounding as one."""
    values = np.unique(column)
    return values[np.r_[True, np.diff(values) > 1e-6 * np.ptp(values)]]


def has_levels(x: np.ndarray) -> np.ndarray:
    """Whether each input of ``x[run, input]`` takes only a few values, each in several runs."""
    counts = np.array([len(levels(column)) for column in x.T])
    return (counts > 1) & (counts <= min(FEW_LEVELS, len(x) / 2))


def snapped(x: np.ndarray) -> np.ndarray:
    """The grid that was meant, where its levels scatter a little, as when a mesh rounds them."""
    meant = np.column_stack([_snapped(column, min(FEW_LEVELS, len(x) / 4)) for column in x.T])
    return meant if len(np.unique(meant, axis=0)) == len(x) else x  # Clusters are no grid.


def _snapped(column: np.ndarray, most_levels: float) -> np.ndarray:
    """If the values fall into a few tight groups, each is replaced by the least of its group."""
    values = np.sort(column)
    gaps = np.diff(values)
    wide = gaps > SCATTER * gaps.max(initial=0)
    lows, highs = values[np.r_[True, wide]], values[np.r_[wide, True]]
    if 2 < len(lows) <= most_levels and np.max(highs - lows) <= SCATTER * gaps[wide].min():
        return lows[np.searchsorted(highs, column)]
    return column


def sweeps(x: np.ndarray) -> list[np.ndarray]:
    """For each input, which runs sweep it. Nothing, unless the design is of two or more sweeps."""
    x = np.column_stack([_snapped(column, len(x)) for column in x.T])
    base = [max(np.unique(column), key=lambda v: np.sum(column == v)) for column in x.T]
    moved = x != base
    moved = moved[:, moved.any(axis=0)]
    if moved.shape[1] < 2 or np.mean(moved.sum(axis=1) <= 1) < SWEPT:
        return []
    return list(moved.T)


def added_runs(x: np.ndarray) -> np.ndarray:
    """Whether each run was added to a grid or to sweeps, and lies on none of their lines."""
    on_a_line = np.zeros(len(x), dtype=bool)
    for i in np.flatnonzero(np.ptp(x, axis=0)):
        others = np.delete(x, i, axis=1).round(6)
        _, line, runs = np.unique(others, axis=0, return_inverse=True, return_counts=True)
        on_a_line |= runs[line] > 2
    if on_a_line.mean() < BY_HAND or np.sum(~on_a_line) < FEWEST_ADDED:
        return np.zeros(len(x), dtype=bool)
    return ~on_a_line
