"""Three ways downhill, for a cost that returns its value and gradient at a vector of weights."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg.blas import dtrsv

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]

#: The most steps that L-BFGS remembers. When its memory is full, it forgets the older half.
MEMORY = 100
#: The steps of SOAP between two updates of its axes, and before it reaches its full rate.
REFRESH, RAMP = 10, 60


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


def soap(
    cost: Cost, weights: np.ndarray, shapes: Sequence[tuple[int, int]], rate: float, steps: int
) -> np.ndarray:
    """Adam along the principal axes of each matrix's recent gradients, at a falling rate.

    A layer's inputs are strongly correlated, and so are its outputs. Along those axes they are not,
    so a step size for each entry follows the cost's narrow valleys. The idea is SOAP's (Vyas et
    al., 2024, arXiv:2409.11321), of which we have read the abstract and others' descriptions.
    """
    weights, cuts = weights.copy(), np.cumsum([rows * columns for rows, columns in shapes])[:-1]
    layers = [_Rotated(*shape) for shape in shapes]
    least, best = np.inf, weights.copy()
    for step in range(steps):
        value, whole = cost(weights)
        if value < least:
            least, best = value, weights.copy()
        elif not np.isfinite(value):  # The steps were too bold for these data.
            weights, rate = best.copy(), rate / 2
            continue
        size = rate * min(1, (step + 1) / RAMP) * (1 - step / steps)
        size /= np.sqrt(1 - 0.95 ** (step + 1))
        gradients = np.split(whole, cuts)
        for layer, part, gradient in zip(layers, np.split(weights, cuts), gradients, strict=True):
            part -= size * layer.direction(gradient, step < REFRESH or step % REFRESH == 0)
    return best


class _Rotated:
    """One matrix's running means: of its gradient, and of the squares on its present axes."""

    def __init__(self, rows: int, columns: int) -> None:
        self.mean, self.square = np.zeros((2, rows, columns))
        self.by_row, self.by_column = np.zeros((rows, rows)), np.zeros((columns, columns))
        self.left, self.right = np.eye(rows), np.eye(columns)

    def direction(self, gradient: np.ndarray, refresh: bool) -> np.ndarray:
        gradient = gradient.reshape(self.mean.shape)
        self.by_row = 0.95 * self.by_row + gradient @ gradient.T
        self.by_column = 0.95 * self.by_column + gradient.T @ gradient
        if refresh:
            left, right = np.linalg.eigh(self.by_row)[1], np.linalg.eigh(self.by_column)[1]
            self.square = (left.T @ self.left) ** 2 @ self.square @ (self.right.T @ right) ** 2
            self.left, self.right = left, right
        self.mean += 0.05 * (gradient - self.mean)
        self.square += 0.05 * ((self.left.T @ gradient @ self.right) ** 2 - self.square)
        scaled = self.left.T @ self.mean @ self.right / (np.sqrt(self.square) + 1e-12)
        return (self.left @ scaled @ self.right.T).ravel()


def lbfgs(cost: Cost, weights: np.ndarray, evaluations: int, rounded: bool = False) -> np.ndarray:
    """Quasi-Newton descent, until the evaluations are spent or no step lowers the cost.

    A network's cost has long, narrow valleys, and a long memory follows them in far fewer steps.
    SciPy's L-BFGS-B, which also handles bounds, spends more on such a memory than on the network.
    A cost that is ``rounded`` to single precision can spoil that memory, which is then dropped.
    """
    steps, changes = np.empty((2, MEMORY, len(weights)))
    products, kept = np.zeros((MEMORY, MEMORY)), 0
    value, gradient = cost(weights)
    step = -gradient / max(1.0, float(np.linalg.norm(gradient)))
    for _ in range(evaluations - 1):
        slope = gradient @ step
        if not slope < -1e-14:
            if not (rounded and kept):
                break
            kept, step = 0, -gradient / max(1.0, float(np.linalg.norm(gradient)))
            continue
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
