r"""A Gaussian process's kernel: how alike it expects the outputs of two runs to be.

For runs with the inputs :math:`x` and :math:`x'`, a *plain* kernel's covariance is proportional to

.. math:: k(x, x') = \rho(r) + c\,(1 + x \cdot x') .

The term with :math:`c` allows for a linear *trend*. The correlation :math:`\rho` falls from 1 to 0
with the distance :math:`r`. That is measured in length scales, between the points :math:`z`, which
are the inputs after three changes:

- The *warp* :math:`a` turns each input into :math:`w = (e^{a x} - 1) / a`. That stretches the end
  of a range where the output changes faster. With :math:`a = 0` it leaves the input as it is.
- The *metric* :math:`M` multiplies them. It has one over each length scale on its diagonal. Its
  other entries mix the inputs, since physics often feels a difference or a ratio of parameters.
- A *second warp* does for each of those mixtures what the first did for each input.

In place of :math:`\rho(r)`, the *full* kernel has

.. math:: e^{g \cdot x}\, e^{g \cdot x'}\,
          \big[ (1 + w V \cdot w' V)\, \rho(r) + s\, \rho_\text{Matérn}(q r) \big] .

- The *growth* :math:`g` lets the output vary more at one end of a range.
- The *slopes* :math:`V` suit an output that is linear in some inputs, with slopes that depend on
  the others, as flow is linear in the loads but not in the viscosities.
- The *roughness* :math:`s`, at the *rate* :math:`q`, is for small wiggles on a smooth response.

The *nugget* :math:`\nu` is added to a run's own variance, and stands for noise. All these are the
*hyperparameters*.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import exprel

from .fast.blocks import PIECE, parts

#: This share of a covariance matrix's trace is added to the nugget.
ROUND_OFF = 1e-15


def cauchy(squared_distance: np.ndarray) -> np.ndarray:
    """The correlation for smooth outputs."""
    return 2 / (2 + squared_distance)


def matern32(squared_distance: np.ndarray) -> np.ndarray:
    """Matérn's correlation of order 3/2, for outputs with kinks."""
    s = np.sqrt(3 * squared_distance)
    return (1 + s) * np.exp(-s)


CORRELATIONS = {"cauchy": cauchy, "matern32": matern32}


@dataclass(frozen=True, eq=False)
class Kernel:
    """One of the ``CORRELATIONS`` by name, with its hyperparameters."""

    name: str
    warp: np.ndarray
    metric: np.ndarray
    trend: float
    nugget: float
    second_warp: np.ndarray
    growth: np.ndarray
    slopes: np.ndarray
    roughness: float
    rough_rate: float

    @classmethod
    def plain(
        cls, name: str, warp: np.ndarray, metric: np.ndarray, trend: float, nugget: float
    ) -> Self:
        """A kernel with no second warp, growth, slopes or roughness."""
        zeros = np.zeros(len(warp))
        return cls(name, warp, metric, trend, nugget, zeros, zeros, np.diag(zeros), 0.0, 1.0)

    def __call__(self, x: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The matrix of :math:`k` between each row of ``x`` and each row of ``others``."""
        squared_distance = cdist(self.stretch(x), self.stretch(others), "sqeuclidean")
        k = CORRELATIONS[self.name](squared_distance)
        if self.slopes.any():
            k *= 1 + self.sloped(x) @ self.sloped(others).T
        if self.roughness:
            k += self.roughness * matern32(self.rough_rate**2 * squared_distance)
        k *= np.outer(self.amplitude(x), self.amplitude(others))
        return k + self.trend * (1 + x @ others.T)

    def variance(self, x: np.ndarray) -> np.ndarray:
        """:math:`k(x, x)` for each row."""
        k = 1 + np.sum(self.sloped(x) ** 2, axis=1) + self.roughness
        return self.amplitude(x) ** 2 * k + self.trend * (1 + np.sum(x**2, axis=1))

    def amplitude(self, x: np.ndarray) -> np.ndarray:
        r""":math:`e^{g \cdot x}`, in a form that cannot overflow."""
        return np.exp(np.minimum(x @ self.growth, 20))

    def stretch(self, x: np.ndarray) -> np.ndarray:
        """The points :math:`z`."""
        return warped(warped(x, self.warp) @ self.metric, self.second_warp)

    def sloped(self, x: np.ndarray) -> np.ndarray:
        """The points :math:`w V`."""
        return warped(x, self.warp) @ self.slopes

    def cholesky(self, x: np.ndarray) -> np.ndarray:
        r"""The lower triangle :math:`L` for which :math:`L L^T = K = k(x, x) + \nu I`."""
        K = np.empty((len(x), len(x)))
        for rows in parts(len(x), len(x), PIECE):  # With thousands of runs, that spares memory.
            K[rows] = self(x[rows], x)
        return cholesky_with_nugget(K, self.nugget)

    def unexplained(self, x: np.ndarray, lower: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The variance left at ``new`` points by the runs ``x``, from their :meth:`cholesky`."""
        v = solve_triangular(lower, self(x, new), lower=True, check_finite=False)
        return np.maximum(self.variance(new) - np.sum(v**2, axis=0), 1e-14)

    def inverse(self, x: np.ndarray) -> np.ndarray:
        """:math:`K^{-1}`."""
        return self.solve(x, np.eye(len(x)))

    def inverse_diagonal(self, x: np.ndarray) -> np.ndarray:
        """The diagonal of that alone, which takes far less time and memory."""
        return _inverse_diagonal(self.cholesky(x))

    def solve(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """:math:`K^{-1} y`. On smooth outputs, a product with the inverse would lose digits."""
        return cho_solve((self.cholesky(x), True), y)

    def leave_one_out_errors(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The errors in ``y[row, output]``, when each row is predicted from all the others.

        That needs no further fits. For row :math:`i` they are :math:`(K^{-1} y)_i / (K^{-1})_{ii}`.
        """
        lower = self.cholesky(x)
        return cho_solve((lower, True), y) / _inverse_diagonal(lower)[:, None]


def warped(x: np.ndarray, a: np.ndarray) -> np.ndarray:
    """:math:`(e^{a x} - 1) / a`, in a form that holds at :math:`a = 0` and cannot overflow."""
    return x * exprel(np.minimum(a * x, 20))


def cholesky_with_nugget(K: np.ndarray, nugget: float) -> np.ndarray:
    """Add the nugget in place, with a little more so that round-off leaves K positive definite."""
    K[np.diag_indices_from(K)] += nugget + ROUND_OFF * np.trace(K)
    return np.linalg.cholesky(K)


def _inverse_diagonal(lower: np.ndarray) -> np.ndarray:
    """That of :math:`L L^T`. To spare memory, it overwrites :math:`L`."""
    root = lapack.dtrtri(lower.T, overwrite_c=True)[0]
    return np.einsum("ij,ij->i", root, root)
