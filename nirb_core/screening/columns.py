"""A few hundred values from each run: enough to judge the runs by, however large the field."""

import numpy as np

from ..fast.blocks import BLOCK
from ..labels.runs import Runs

#: What programs write for "no value". The last is NetCDF's.
FILL_VALUES = np.array([-999, -9999, -99999, -999.9, -9999.9, 1e20, -1e20, 1e30, -1e30, 9.96921e36])
#: So many of the cells that vary are taken at random, and so many of each special kind.
AT_RANDOM, SPECIAL = 400, 12


def sample_columns(runs: Runs) -> np.ndarray:
    """``u[run, column]``, with the cells that vary most and those with fill values among them."""
    lowest, highest = runs.lowest.ravel(), runs.highest.ravel()
    varying = np.flatnonzero(~runs.summary.constant.ravel() & (runs.weights.ravel() > 0))
    at_random = np.random.default_rng(0).choice(varying, min(AT_RANDOM, len(varying)), False)
    widest = varying[np.argsort((lowest - highest)[varying])[:SPECIAL]]
    filled = varying[(is_fill_value(lowest) | is_fill_value(highest))[varying]][:SPECIAL]
    chosen = np.zeros(runs.lowest.shape, dtype=bool)
    chosen.flat[np.r_[at_random, widest, filled]] = True
    blocks = runs.summary.grid.blocks(runs.field, BLOCK)
    return np.hstack([u[:, chosen[:, cells]] for cells, u in blocks]).astype(float)


def is_fill_value(values: np.ndarray) -> np.ndarray:
    """Whether each value is one of ``FILL_VALUES``, in single precision or double."""
    return np.isin(values, np.r_[FILL_VALUES, FILL_VALUES.astype(np.float32)])
