"""Choosing a field's bounds and its power, from the training runs."""

from numbers import Real
from typing import Any

import numpy as np

from ..gaussian_process import SharedProcess
from ..labels.runs import Runs
from ..regression import average_repeats
from .transform import Transform

#: A value rests on an extreme of the field if it is within this share of the field's range.
NEAR = 1e-4
#: The extreme is a bound if this share of the values rest on it, and some in half of the runs.
RESTING = 0.05
#: A field that has no lower bound is worth a root or a logarithm only if it spans this factor.
SPAN = 10.0
POWERS = (0.5, 0.25, 0.0)
#: A power must leave at most this share of the plain field's left-out error. If the field rests on
#: its lower bound it may leave a little more, since it also keeps the smallest values clean.
BETTER, NO_WORSE = 0.8, 1.1
#: Fewer distinct runs than this cannot compare powers.
FEWEST_RUNS = 8


def choose_transform(
    runs: Runs, u: np.ndarray, transform: Any, bounds: Any, open_power: bool
) -> Transform:
    """Settle what the keywords leave open, by the values ``u[run, column]`` in cells that vary."""
    lowest, highest = float(np.nanmin(runs.lowest)), float(np.nanmax(runs.highest))
    if bounds is not None:
        low, high = _checked_bounds(bounds, lowest, highest)
    elif transform == "none":
        low, high = -np.inf, np.inf
    else:
        low, high = _bounds(u, lowest, highest)
    if transform is not None:
        return _checked(Transform(_power(transform), low, high), lowest, highest)

    plain, rests = Transform(1.0, low, high), _rests_on(u, low, highest - lowest)
    spans = plain.origin < lowest and highest - plain.origin > SPAN * (lowest - plain.origin)
    mu, u = average_repeats(runs.mu, u)
    if not (open_power and (rests or spans)) or len(mu) < FEWEST_RUNS or not u.size:
        return plain
    others = [Transform(p, low, high) for p in POWERS if p or lowest > plain.origin]
    errors = {other: _left_out_error(other, mu, u) for other in others}
    best = min(others, key=lambda other: errors[other])
    limit = (NO_WORSE if rests else BETTER) * _left_out_error(plain, mu, u)
    return best if errors[best] < limit else plain


def _bounds(u: np.ndarray, lowest: float, highest: float) -> tuple[float, float]:
    """The extremes on which the field rests. One that is next to zero stands for zero."""
    span = highest - lowest
    low = lowest if _rests_on(u, lowest, span) else -np.inf
    high = highest if _rests_on(u, highest, span) else np.inf
    return (0.0 if abs(low) < NEAR * span else low), (0.0 if abs(high) < NEAR * span else high)


def _rests_on(u: np.ndarray, bound: float, span: float) -> bool:
    resting = abs(u - bound) < NEAR * span
    return bool(u.size and resting.mean() >= RESTING and resting.any(axis=1).mean() >= 0.5)


def _left_out_error(transform: Transform, mu: np.ndarray, u: np.ndarray) -> float:
    """In the field's own units, with each run predicted from the others by one quick process."""
    v = transform.forward(u)
    predicted = v - SharedProcess.fit(mu, v).leave_one_out_errors(v)
    return float(np.linalg.norm(transform.inverse(predicted) - u))


def _power(transform: Any) -> float:
    if isinstance(transform, str) and transform in ("none", "log"):
        return 1.0 if transform == "none" else 0.0
    if isinstance(transform, Real) and 0 < float(transform) <= 1:
        return float(transform)
    raise ValueError(f'transform must be "none", "log" or a power up to 1, not {transform!r}.')


def _checked(transform: Transform, lowest: float, highest: float) -> Transform:
    """Refuse a root or a logarithm of a field that has none."""
    below = lowest < transform.origin - NEAR * (highest - lowest)
    if (transform.power != 1 and below) or (transform.power == 0 and lowest <= transform.origin):
        raise ValueError(
            f"This transform needs values above {transform.origin:g}, but the field reaches "
            f"{lowest:g}. Give lower bounds or, for a field that rests on them, a power like 0.25."
        )
    return transform


def _checked_bounds(bounds: Any, lowest: float, highest: float) -> tuple[float, float]:
    try:
        low, high = bounds
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError) as error:
        raise ValueError(f"bounds must be (low, high), each a number or None: {error}") from error
    slack = NEAR * (highest - lowest)  # A solver may undershoot a little.
    if not low - slack <= lowest <= highest <= high + slack:
        raise ValueError(
            f"The training runs reach from {lowest:g} to {highest:g}, beyond bounds={bounds}. "
            "Widen the bounds, or clip the runs first."
        )
    return low, high
