"""Between the stored times: a cubic spline, and an estimate of what it misses."""

import numpy as np
from scipy.interpolate import CubicSpline

#: A spline's error with one stored time left out, over its error half-way between stored times.
#: Doubling a gap costs a factor of 2 at a kink and 16 on a smooth curve, so this is cautious.
GAP_FACTOR = 3.0


def spline_matrix(stored: np.ndarray, times: np.ndarray) -> np.ndarray:
    """``[time, stored time]`` weights of the not-a-knot cubic spline."""
    if len(stored) == 1:
        return np.ones((len(times), 1))
    return CubicSpline(stored, np.eye(len(stored)))(times)


def interpolate(values: np.ndarray, stored: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Values ``[..., stored time, cell]`` at other times. Stored times come back untouched."""
    if np.isin(times, stored).all():
        return values[..., np.searchsorted(stored, times), :]
    return spline_matrix(stored, times).astype(values.dtype) @ values


def left_out_errors(values: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """The error at each inner stored time of a spline through all the others."""
    matrix = -np.eye(len(stored))[1:-1]
    for row, inner in zip(matrix, range(1, len(stored) - 1), strict=True):
        others = np.arange(len(stored)) != inner
        row[others] = spline_matrix(stored[others], stored[[inner]])[0]
    return matrix @ values


def interpolation_variance(values: np.ndarray, stored: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The variance ``[run, time, cell]`` of the spline's error: zero at the stored times.

    It peaks half-way through an interval, at a share of the errors from leaving out either end.
    """
    if np.isin(times, stored).all():
        return np.zeros((1, len(times), 1))
    errors = left_out_errors(values, stored) if len(stored) > 2 else values[:, -1:] - values[:, :1]
    interval = np.clip(np.searchsorted(stored, times) - 1, 0, max(0, len(stored) - 2))
    ends = np.clip([interval - 1, interval], 0, errors.shape[1] - 1)
    position = (times - stored[interval]) / np.diff(stored, append=np.inf)[interval]
    bump = 4 * position * (1 - position) / GAP_FACTOR
    return bump[:, None] ** 2 * (errors[:, ends[0]] ** 2 + errors[:, ends[1]] ** 2) / 2
