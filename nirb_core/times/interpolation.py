"""The curve that a field follows between its stored times."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline


@dataclass(frozen=True)
class Interpolation:
    r"""A cubic spline, with two remedies for uneven steps, on which a plain one swings wildly.

    With a finite ``time_scale`` :math:`c`, the spline runs in the logarithmic time
    :math:`\ln(1 + (t - t_0) / c)`, in which steps that grow by a constant factor are even. And it
    starts afresh wherever one step is more than ``step_ratio`` times as long as its neighbour, so
    that a ratio of 0 gives straight lines.
    """

    time_scale: float = np.inf
    step_ratio: float = np.inf

    def stretch(self, stored: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The spline's own time. Before the first stored time it goes on in a straight line."""
        if self.time_scale == np.inf:
            return times
        elapsed = (times - stored[0]) / self.time_scale
        return np.log1p(elapsed.clip(min=0)) + elapsed.clip(max=0)

    def unstretch(self, stored: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The inverse of :meth:`stretch`."""
        if self.time_scale == np.inf:
            return own
        return stored[0] + self.time_scale * (np.expm1(own.clip(min=0)) + own.clip(max=0))

    def matrix(self, stored: np.ndarray, times: np.ndarray) -> np.ndarray:
        """A spline is linear in its values: this is its matrix ``[time, stored time]``."""
        if len(stored) == 1:
            return np.ones((len(times), 1))
        return self.through(self.stretch(stored, stored), self.stretch(stored, times))

    def through(self, knots: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The same for ``knots`` and ``points`` that are in the spline's own time already."""
        steps = np.diff(knots)
        ratios = np.maximum(steps[1:] / steps[:-1], steps[:-1] / steps[1:])
        breaks = 1 + np.flatnonzero(ratios > self.step_ratio)
        piece = np.searchsorted(knots[breaks], points)
        matrix = np.zeros((len(points), len(knots)))
        for number, (first, last) in enumerate(pairwise([0, *breaks, len(knots) - 1])):
            if (inside := piece == number).any():
                spline = CubicSpline(knots[first : last + 1], np.eye(last + 1 - first))
                matrix[inside, first : last + 1] = spline(points[inside])
        return matrix

    def __call__(self, values: np.ndarray, stored: np.ndarray, times: np.ndarray) -> np.ndarray:
        """``values[..., stored time, cell]`` at other times. Stored times come back untouched."""
        if np.isin(times, stored).all():
            return values[..., np.searchsorted(stored, times), :]
        return self.matrix(stored, times).astype(values.dtype) @ values

    def __str__(self) -> str:
        curves = {np.inf: "a cubic spline", 0: "straight lines"}
        curve = curves.get(self.step_ratio, "cubic splines, broken at uneven steps,")
        return f"{curve} in {'time' if self.time_scale == np.inf else 'logarithmic time'}"
