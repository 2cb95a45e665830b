r"""One Gaussian process: its covariance, and the search for its hyperparameters.

Two runs have the covariance

.. math:: k(\lVert z - z' \rVert) + c\,(1 + x \cdot x') + \nu\,\delta, \qquad
          z_j = \frac{1}{\ell_j} \sum_i M_{ij}\, \frac{e^{a_i x_i} - 1}{a_i},

times a variance that has a closed form. A warp :math:`a_i` stretches the end of a range where the
output changes faster. :math:`M` has ones on its diagonal and mixes the inputs, since physics often
feels a difference or a ratio of parameters. Each direction has a length scale :math:`\ell_j`.
:math:`c` weighs a linear trend, and the nugget :math:`\nu` stands for what cannot be predicted.
The vector ``theta`` holds :math:`(-\log \ell, a, M - I, \log c, \log \nu)`, or the same without M.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import exprel

#: For smooth outputs, and for outputs with kinks.
KERNELS = ("cauchy", "matern32")
#: Hyperparameters are searched on at most this many runs; the process then uses them all.
SEARCH_RUNS = 300
#: The most evaluations of the cost in one search.
EVALUATIONS = 80
#: It ends sooner where no step changes the log posterior by this much: the runs cannot tell more.
FLAT = 1.0
#: More inputs than this are not mixed: a hundred runs could not tell how.
MOST_MIXED = 16
#: For each part of ``theta``: its prior's mean and deviation, its start, its bounds, and its step.
_PARTS = np.array(
    [
        (-1.5, 1.2, -1.0, -9.0, 3.0, 1.0),
        (0.0, 0.3, 0.0, -1.5, 1.5, 0.15),
        (0.0, 0.3, 0.0, -5.0, 5.0, 0.1),
        (-3.0, 4.0, -3.0, -14.0, 5.0, 3.0),
        (-12.0, 10.0, -7.0, -32.0, 3.0, 3.0),
    ]
)


def correlation(kernel: str, squared: np.ndarray) -> np.ndarray:
    """The kernel at these squared distances."""
    if kernel == "cauchy":
        return 2 / (2 + squared)
    r = np.sqrt(3 * abs(squared))
    return (1 + r) * np.exp(-r)


def _slope(kernel: str, squared: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The kernel's derivative by the squared distance, from its value."""
    return -0.5 * value**2 if kernel == "cauchy" else -1.5 * value / (1 + np.sqrt(3 * squared))


def warp(x: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Inputs with one end of their range stretched."""
    return x * exprel(np.minimum(strength * x, 20))


def metric(theta: np.ndarray, d: int) -> np.ndarray:
    """The matrix that takes ``d`` warped inputs to distances in length scales."""
    mixing = theta[2 * d : -2].reshape(d, d) if len(theta) > 2 * d + 2 else 0
    return (np.eye(d) + mixing) * np.exp(theta[:d])


def stretch(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Inputs warped, mixed, and measured in length scales."""
    d = x.shape[1]
    return warp(x, theta[d : 2 * d]) @ metric(theta, d)


def covariance(kernel: str, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The covariance between two sets of runs, without the nugget."""
    squared = cdist(stretch(a, theta), stretch(b, theta), "sqeuclidean")
    return correlation(kernel, squared) + np.exp(theta[-2]) * (1 + a @ b.T)


def factor(kernel: str, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor of the training runs' covariance."""
    return _cholesky(covariance(kernel, theta, x, x), theta)


def _cholesky(matrix: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Add the nugget, and enough beside it that round-off leaves the matrix positive."""
    matrix.flat[:: len(matrix) + 1] += np.exp(theta[-1]) + 1e-15 * np.trace(matrix)
    return np.linalg.cholesky(matrix)


def cost(
    theta: np.ndarray, kernel: str, x: np.ndarray, y: np.ndarray, votes: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log likelihood of the hyperparameters, and its gradient.

    Each output ``y[run, :, output]`` has a variance of its own, and counts as ``votes[output]``
    observations of the process.
    """
    n, d = x.shape
    strength, matrix = theta[d : 2 * d], metric(theta, d)
    warped = warp(x, strength)
    z = warped @ matrix
    squared = cdist(z, z, "sqeuclidean")
    value, trend = correlation(kernel, squared), np.exp(theta[-2]) * (1 + x @ x.T)
    lower = _cholesky(value + trend, theta)
    root = lapack.dtrtri(lower, lower=True)[0]
    white = (root @ y.reshape(n, -1)).reshape(y.shape)
    misfit = np.sum(white**2, axis=(0, 1))
    alpha = root.T @ (white * np.sqrt(n * votes / misfit)).reshape(n, -1)
    by_entry = 0.5 * (votes.sum() * (root.T @ root) - alpha @ alpha.T)

    pull = by_entry * _slope(kernel, squared, value)
    by_z = 4 * (pull.sum(axis=1)[:, None] * z - pull @ z)
    by_strength = (warp(x, strength + 1e-5) - warp(x, strength - 1e-5)) / 2e-5
    by_mixing = warped.T @ by_z * np.exp(theta[:d]) * (1 - np.eye(d))
    gradient = [
        np.sum(by_z * z, axis=0),
        np.sum(by_z @ matrix.T * by_strength, axis=0),
        by_mixing.ravel()[: len(theta) - 2 * d - 2],
        [np.sum(by_entry * trend), np.trace(by_entry) * np.exp(theta[-1])],
    ]
    total = 0.5 * n * votes @ np.log(misfit) + votes.sum() * np.log(np.diag(lower)).sum()
    return float(total), np.concatenate(gradient)


def search(
    kernel: str,
    x: np.ndarray,
    y: np.ndarray,
    votes: np.ndarray,
    near: np.ndarray | None = None,
    mixed: bool = True,
) -> tuple[float, np.ndarray]:
    """The least negative log posterior, and its hyperparameters. The search may start ``near``."""
    d = x.shape[1]
    counts = (d, d, d * d * (mixed and d <= MOST_MIXED), 1, 1)
    mean, deviation, start, low, high, step = np.repeat(_PARTS, counts, axis=0).T
    if near is not None:  # Where a length scale is huge or the nugget tiny, the cost is flat.
        start = np.r_[near[:d].clip(min=-3.5), near[d:-1], max(near[-1], -10)]
    some = np.linspace(0, len(x) - 1, min(len(x), SEARCH_RUNS)).astype(int)
    size = np.linalg.norm(y[some], axis=(0, 1))
    if not size.any():
        return 0.0, start
    data = x[some], y[some][..., size > 0] / size[size > 0], votes[size > 0]

    def posterior(steps: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = cost(steps * step, kernel, *data)
        surprise = (steps * step - mean) / deviation
        return value + 0.5 * surprise @ surprise, (gradient + surprise / deviation) * step

    steps, bounds, left = start / step, np.column_stack([low, high]) / step[:, None], EVALUATIONS
    while True:  # After one poor step, L-BFGS-B may stop on a slope. So start it again from there.
        options = {"ftol": 1e-6, "gtol": FLAT, "maxfun": left, "maxls": 8, "maxcor": 20}
        found = minimize(posterior, steps, (), "L-BFGS-B", True, bounds=bounds, options=options)
        steps, left = found.x, left - found.nfev
        free = (steps > bounds[:, 0]) & (steps < bounds[:, 1])
        if left <= 0 or not found.nit or abs(found.jac * free).max() < 2 * FLAT:
            return found.fun, steps * step
