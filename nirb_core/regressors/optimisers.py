"""Two ways downhill, for a cost that returns its value and its gradient at a vector of weights."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsv

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]

#: The most steps that L-BFGS remembers. When its memory is full, it forgets the older half.
MEMORY = 100


def adam(cost: Cost, weights: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """One step for each of ``rates``, along the running mean gradient over its running size."""
    mean, square = np.zeros((2, len(weights)), weights.dtype)
    for step, rate in enumerate(rates, start=1):
        gradient = cost(weights)[1]
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        unbiased = float(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
        weights = weights - unbiased * mean / (np.sqrt(square) + 1e-12)
    return weights


def lbfgs(cost: Cost, weights: np.ndarray, evaluations: int) -> np.ndarray:
    """Quasi-Newton descent, until the evaluations are spent or no step lowers the cost.

    A network's cost has long, narrow valleys, and a long memory follows them in far fewer steps.
    SciPy's L-BFGS-B, which also handles bounds, spends more on such a memory than on the network.
    """
    steps, changes = np.empty((2, MEMORY, len(weights)))
    products, kept = np.zeros((MEMORY, MEMORY)), 0
    value, gradient = cost(weights)
    step = -gradient / max(1.0, float(np.linalg.norm(gradient)))
    for _ in range(evaluations - 1):
        slope = gradient @ step
        if not slope < -1e-14:
            break
        new_value, new_gradient = cost(weights + step)
        if not new_value <= value + 1e-4 * slope:  # Also if it is NaN.
            step /= 3
            continue
        change = new_gradient - gradient
        weights, value, gradient = weights + step, new_value, new_gradient
        if step @ change > 0:
            if kept == MEMORY:
                kept = MEMORY // 2
                steps[:kept], changes[:kept] = steps[-kept:], changes[-kept:]
                products[:kept, :kept] = products[-kept:, -kept:]
            steps[kept], changes[kept] = step, change
            kept += 1
            products[:kept, kept - 1] = steps[:kept] @ change
            step = -_newton(gradient, steps[:kept], changes[:kept], products[:kept, :kept])
        else:  # The cost curves downward, so go further.
            step = 2 * step if gradient @ step < 0 else -1e-3 * gradient
    return weights


def _newton(
    gradient: np.ndarray, steps: np.ndarray, changes: np.ndarray, products: np.ndarray
) -> np.ndarray:
    """The inverse Hessian times the gradient: L-BFGS's two loops, as two triangular solves."""
    alpha = dtrsv(products, steps @ gradient)
    guess = (gradient - alpha @ changes) * (products[-1, -1] / (changes[-1] @ changes[-1]))
    return guess + dtrsv(products, np.diag(products) * alpha - changes @ guess, trans=1) @ steps
