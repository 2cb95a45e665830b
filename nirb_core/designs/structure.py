"""Recognising the designs that people make by hand: grids, and sweeps of one parameter at a time.

Their runs share values, so each is easy to predict from the others, and tells little of new runs.
"""

import numpy as np

#: An input with more distinct values than this is resolved as finely as in any design.
FEW_LEVELS = 12
#: A design is made of sweeps if this share of its runs leave a base run in one input only.
SWEPT = 0.9


def levels(column: np.ndarray) -> np.ndarray:
    """The distinct values of one input, taking those that differ only by rounding as one."""
    values = np.unique(column)
    return values[np.r_[True, np.diff(values) > 1e-6 * np.ptp(values)]]


def has_levels(x: np.ndarray) -> np.ndarray:
    """Whether each input of ``x[run, input]`` takes only a few values, each in several runs."""
    counts = np.array([len(levels(column)) for column in x.T])
    return (counts > 1) & (counts <= min(FEW_LEVELS, len(x) / 2))


def sweeps(x: np.ndarray) -> list[np.ndarray]:
    """For each input, which runs sweep it. Nothing, unless the design is of two or more sweeps."""
    base = [max(np.unique(column), key=lambda v: np.sum(column == v)) for column in x.T]
    moved = x != base
    moved = moved[:, moved.any(axis=0)]
    if moved.shape[1] < 2 or np.mean(moved.sum(axis=1) <= 1) < SWEPT:
        return []
    return list(moved.T)
