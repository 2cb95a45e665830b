"""The marks that a fault leaves on a run. Each function tells of one in words, or returns None."""

import numpy as np
from scipy.optimize import nnls

from ..designs.structure import has_levels
from .outliers import FACTOR, NEIGHBOUR_LIMIT, Screening

#: Factors between common units: powers of ten, minutes to years, and metres of water.
UNIT_FACTORS = np.r_[10.0 ** np.arange(1, 16), 24, 60, 365.25, 3600, 86400, 3.156e7, 9810]
KELVIN = 273.15


def flat(found: Screening, run: int) -> str | None:
    """A solver that failed may leave its arrays as it made them."""
    is_flat = np.ptp(found.u, axis=1) == 0
    if not is_flat[run] or is_flat[found.sound].any():
        return None
    # Several that lie together at an edge of the design are beyond a threshold.
    along = found.mu @ (found.mu[is_flat].mean(axis=0) - found.mu.mean(axis=0))
    if is_flat.sum() > 1 and np.sum(along[~is_flat] > along[is_flat].min()) < is_flat.sum():
        return None
    return f"is {found.u[run, 0]:g} wherever the other runs differ"


def spike(found: Screening, run: int) -> str | None:
    """Nearly all of the error is in one or two cells, whose values are unlike any in the field."""
    squares = (found.u[run] - found.predicted[run]) ** 2
    value, sound = found.u[run, squares.argmax()], found.u[found.sound]
    beyond = max(value - sound.max(), sound.min() - value) > np.ptp(sound)
    if len(squares) >= 10 and beyond and np.sort(squares)[-2:].sum() > 0.9 * squares.sum():
        return f"has a cell of {value:g}, where {found.predicted[run, squares.argmax()]:.4g} is due"
    return None


def other_units(found: Screening, run: int) -> str | None:
    """A change of units would put the run right."""
    u, error = found.u[run], found.error(run)
    # Where sound runs differ much in size, an honest one may well be larger still by some factor.
    sizes = np.linalg.norm(found.u[found.sound], axis=1)
    factors = UNIT_FACTORS[UNIT_FACTORS * np.median(sizes) ** 3 > sizes.max() ** 3]
    converted = {f"{factor:g} times too large": u / factor for factor in factors}
    converted |= {f"{factor:g} times too small": u * factor for factor in factors}
    converted |= {f"{KELVIN} too high": u - KELVIN, f"{KELVIN} too low": u + KELVIN}
    left = {words: np.linalg.norm(v - found.predicted[run]) for words, v in converted.items()}
    best = min(left, key=lambda words: left[words])
    near_enough = max(FACTOR * found.usual_error, found.spread / 50)
    if left[best] < min(near_enough, error / FACTOR, np.linalg.norm(found.predicted[run]) / 4):
        return f"is about {best}, as if in other units"
    return None


def misplaced(found: Screening, run: int) -> str | None:
    """The run holds exactly the values of another, as when a solver left an old file in place.

    On levels, a symmetry of the simulator does that too. There the run must be very far off, and
    no two other runs may be the same.
    """
    same = np.all(found.u == found.u[run], axis=1)
    others = found.u[found.sound]
    if has_levels(found.mu).any():
        if found.error(run) < NEIGHBOUR_LIMIT * found.usual_error:
            return None
        others = found.u[~same]
    if same.sum() == 2 and np.ptp(found.u[run]) and len(np.unique(others, axis=0)) == len(others):
        return "has just the values of a run with other parameters"
    return None


def stray(found: Screening, run: int) -> str | None:
    """With no other mark, a run must be unlike all others, and have them on all sides."""
    mu, times = found.mu[found.sound], found.error(run) / found.usual_error
    unlike = np.linalg.norm(found.u[found.sound] - found.u[run], axis=1).min()
    if times < 10 or unlike < max(found.spread, found.error(run)) / 2:
        return None
    few_levels = any(1 < len(np.unique(column)) < 5 for column in mu.T)
    variance = found.process.variance(found.mu[[run]])[0]
    isolated = variance > found.process.leave_one_out_variance().max()
    # It is surrounded if, even a little further out, it is a weighted mean of the sound runs.
    outwards = found.mu[run] + 0.2 * (found.mu[run] - mu.mean(axis=0))
    surrounded = nnls(np.vstack([mu.T, np.ones(len(mu))]), np.r_[outwards, 1])[1] < 1e-9
    if surrounded and not few_levels and not isolated:
        return f"differs from the runs around it by {times:.2g} times their largest error"
    return None


def are_swapped(found: Screening, one: int, other: int) -> bool:
    """Whether each of two gross outliers is what was predicted for the other.

    Lesser ones, and those that only resemble it, may lie across a jump. They are left to
    :mod:`.swaps`.
    """
    left = np.linalg.norm(found.u[[one, other]] - found.predicted[[other, one]], axis=1).max()
    error = min(found.error(one), found.error(other))
    return bool(left < FACTOR * found.usual_error and error > NEIGHBOUR_LIMIT * found.usual_error)


CAUSES = (flat, spike, other_units, misplaced, stray)
