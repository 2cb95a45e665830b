"""Two ways down a negative log posterior. Both expect it to curve alike in all directions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]

#: A bounded descent ends where no unit step changes the cost by this much.
FLAT = 1.0
#: A free one ends when so many steps together have gained less than this.
STEPS, GAIN = 8, 0.5
#: It shortens a step at most so many times.
RETREATS = 15


@dataclass(frozen=True, eq=False)
class Minimum:
    """Where a descent ended, and what a free one had learnt of the cost's inverse Hessian."""

    cost: float
    place: np.ndarray
    inverse_hessian: np.ndarray | None = None


def descend_within(cost: Cost, place: np.ndarray, bounds: np.ndarray, evaluations: int) -> Minimum:
    """SciPy's L-BFGS-B, for a few variables that have bounds."""
    left = evaluations
    while True:  # After one poor step, it may stop on a slope. So start it again from there.
        options = {"ftol": 1e-6, "gtol": FLAT, "maxfun": left, "maxls": 8, "maxcor": 20}
        found = minimize(cost, place, (), "L-BFGS-B", True, bounds=bounds, options=options)
        place, left = found.x, left - found.nfev
        free = (place > bounds[:, 0]) & (place < bounds[:, 1])
        if left <= 0 or not found.nit or abs(found.jac * free).max() < 2 * FLAT:
            return Minimum(found.fun, place)


def descend(
    cost: Cost, place: np.ndarray, inverse_hessian: np.ndarray | None, evaluations: int
) -> Minimum:
    """BFGS, for a hundred variables in narrow valleys, where L-BFGS-B's short memory stalls.

    Neighbouring groups of modes have much the same valleys, so one hands its ``inverse_hessian`` to
    the next. SciPy's BFGS takes twice as long, since its updates are dearer than the cost.
    """
    value, gradient = cost(place)
    if inverse_hessian is None:
        inverse_hessian = np.eye(len(place)) / max(float(np.linalg.norm(gradient)), 1)
    values, left = [value], evaluations - 1
    while left > 0 and (len(values) <= STEPS or values[-1 - STEPS] - value > GAIN):
        step = -inverse_hessian @ gradient
        step /= abs(step).max(initial=1)
        for _ in range(RETREATS):
            (new_value, new_gradient), slope, left = cost(place + step), gradient @ step, left - 1
            if new_value <= value + 1e-4 * slope:
                break
            # Go back to the lowest point of the parabola through what is known.
            step *= np.clip(-slope / (2 * (new_value - value - slope)), 0.1, 0.5)
        else:
            break
        inverse_hessian = _updated(inverse_hessian, step, new_gradient - gradient)
        place, value, gradient = place + step, new_value, new_gradient
        values.append(value)
    return Minimum(value, place, inverse_hessian)


def _updated(inverse_hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS formula, after widening all steps if the cost curved less than expected."""
    curvature, guess = step @ change, inverse_hessian @ change
    if curvature <= 1e-10:
        return 2 * inverse_hessian
    widening = np.clip(curvature / (change @ guess), 1, 2)
    guess *= widening
    other = ((curvature + change @ guess) / (2 * curvature) * step - guess) / curvature
    return widening * inverse_hessian + np.array([step, other]).T @ np.array([other, step])
