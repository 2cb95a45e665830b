"""How well an interpolation does, judged by leaving out each stored time in turn."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from .interpolation import Interpolation

#: A stored time's pull on a spline fades nearly fourfold with each step. After so many it is nil.
REACH = 32


def left_out_errors(values: np.ndarray, stored: np.ndarray, curve: Interpolation) -> np.ndarray:
    """For ``values[run, time, cell]``, the error at each inner time of a spline without it."""
    matrix = _left_out_matrix(tuple(stored), curve)
    return np.stack([matrix @ run for run in values])


@lru_cache(maxsize=8)
def _left_out_matrix(times: tuple[float, ...], curve: Interpolation) -> sparse.csr_array:
    knots, entries, columns = curve.stretch(np.array(times), np.array(times)), [], []
    for inner in range(1, len(knots) - 1):
        near = np.arange(max(0, inner - REACH), min(len(knots), inner + REACH + 1))
        others = near[near != inner]
        entries.append(np.append(curve.through(knots[others], knots[[inner]]), -1))
        columns.append(np.append(others, inner))
    starts = np.cumsum([0, *map(len, columns)])
    return sparse.csr_array((np.concatenate(entries), np.concatenate(columns), starts))
