"""Choosing the curve between unevenly stored times, from the training runs."""

import numpy as np
from scipy.optimize import minimize_scalar

from ..labels.runs import Runs
from .interpolation import Interpolation
from .left_out import left_out_errors

#: Steps are even if none is longer than another by this factor, as with months.
EVEN = 1.2
#: The ratios of neighbouring steps at which a spline may break: never, beyond 2.5, or always.
STEP_RATIOS = (np.inf, 2.5, 0.0)
#: A curve is ruled out if it leaves the range of a cell's values by this share of the widest range.
OVERSHOOT = 0.1
#: The plain spline stays unless another curve has less than this share of its left-out error.
CLEARLY_BETTER = 0.5
#: The curves are tried on this many runs, in about this many cells.
RUNS, CELLS = 5, 500


def choose_interpolation(runs: Runs) -> Interpolation:
    """Of the curves that do not overshoot, the one that best predicts a left-out time."""
    stored, plain = runs.summary.grid.times, Interpolation()
    steps = np.diff(stored)
    if len(steps) < 2 or steps.max() < EVEN * steps.min():
        return plain
    series, errors = _some_series(runs), {}
    for time_scale in (np.inf, *_most_even_scale(stored)):
        for step_ratio in STEP_RATIOS:
            curve = Interpolation(time_scale, step_ratio)
            if not _overshoots(curve, stored, series):  # Straight lines never do.
                errors[curve] = np.linalg.norm(left_out_errors(series[None], stored, curve))
    best = min(errors, key=lambda curve: errors[curve])
    round_off = 1e-9 * np.linalg.norm(series)
    if plain in errors and errors[best] + round_off >= CLEARLY_BETTER * errors[plain]:
        return plain
    return best


def _some_series(runs: Runs) -> np.ndarray:
    """``[time, series]``: the changes of some cells, in runs from all through the design."""
    grid, order = runs.summary.grid, np.lexsort(runs.mu.T)
    cells = np.flatnonzero(~np.isnan(runs.summary.mean).any(axis=0))
    changes = np.ptp(runs.summary.mean[:, cells], axis=0)
    at_random = np.random.default_rng(0).permutation(cells)[:CELLS]
    cells = np.union1d(at_random, cells[np.argsort(changes)[-10:]])  # Such as those of a well.
    chosen = order[np.unique(np.linspace(0, len(order) - 1, RUNS).astype(int))]
    series = np.hstack([grid.flatten(runs.field.isel(sample=[i]))[0][:, cells] for i in chosen])
    return series - series[0]


def _most_even_scale(stored: np.ndarray) -> list[float]:
    """The scale of the logarithmic time with the most even steps; none if plain time beats it."""

    def unevenness(log_scale: float) -> float:
        knots = Interpolation(np.exp(log_scale)).stretch(stored, stored)
        return float(np.log(np.diff(knots)).var())

    bounds = np.log([(stored[1] - stored[0]) / 100, 10 * (stored[-1] - stored[0])])
    found = minimize_scalar(unevenness, bounds=bounds, method="bounded")
    return [float(np.exp(found.x))] if found.fun < unevenness(np.inf) else []


def _overshoots(curve: Interpolation, stored: np.ndarray, series: np.ndarray) -> bool:
    """Whether the curve leaves the stored values' range, at the quarters of any step."""
    times = (stored[:-1] + np.outer([0.25, 0.5, 0.75], np.diff(stored))).ravel()
    between, low, high = curve(series, stored, times), series.min(axis=0), series.max(axis=0)
    beyond = np.maximum(between - high, low - between).max(initial=0)
    return bool(beyond > OVERSHOOT * (high - low).max(initial=0))
