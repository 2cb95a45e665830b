"""A quick Gaussian process for all modes at once, which tells how hard a study is, and where."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from .regression import ZScore
from .regressors import kriging

KERNEL = "cauchy"


@dataclass(frozen=True, eq=False)
class Pilot:
    """Its leave-one-out error says how many modes are worth keeping, and its posterior variance
    how far a query lies from the training runs, whichever regressor the model uses."""

    scores: ZScore
    x: np.ndarray
    theta: np.ndarray
    left_out_error: float

    @classmethod
    def fit(cls, unit: np.ndarray, coefficients: np.ndarray) -> Self:
        """Fit to weights ``[run, time or 1, mode]``. The error is a root sum of squares."""
        scores = ZScore.of(unit)
        x, y = scores(unit), (coefficients - coefficients.mean(axis=0)).reshape(len(unit), -1)
        y = np.linalg.qr(y.T).R.T  # The same inner products between runs, in few columns.
        theta = kriging.search(KERNEL, x, y[..., None], np.ones(1), mixed=False)[1]
        inverse = cho_solve((kriging.factor(KERNEL, theta, x), True), np.eye(len(x)))
        error = np.linalg.norm(inverse @ y / np.diag(inverse)[:, None])
        return cls(scores, x, theta, float(error))

    @cached_property
    def _lower(self) -> np.ndarray:
        return kriging.factor(KERNEL, self.theta, self.x)

    def variance(self, unit: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
        """The posterior variance, up to a factor, given the ``known`` training runs."""
        x, theta = self.scores(unit), self.theta
        runs = self.x if known is None else self.x[known]
        lower = self._lower if known is None else kriging.factor(KERNEL, theta, runs)
        between = kriging.covariance(KERNEL, theta, runs, x)
        shared = solve_triangular(lower, between, lower=True, check_finite=False)
        prior = 1 + np.exp(theta[-2]) * (1 + np.sum(x**2, axis=1))
        return np.maximum(prior - np.sum(shared**2, axis=0), 1e-14) + np.exp(theta[-1])
