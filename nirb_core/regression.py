r"""Step 4: the coefficients :math:`\alpha` as functions of the parameters, by any regressor.

Regressors use the usual letters of machine learning: ``x`` is not a position but the standardised
parameters, and ``y`` is the coefficients.

To add a regressor, write a class like that of ``regressors/polynomial.py``, and give it a name in
``regressors.REGRESSORS``. ``fit(field, regressor=name)`` then uses it, with error bars, validation
and every analysis. To be saved, it needs a writer and a reader in ``files/regressors.py``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np


class Regressor(Protocol):
    """A function that is learnt from examples. It sees plain matrices, and knows nothing else."""

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, seed: int) -> Self:
        """Learn the outputs ``y[row, output]`` from the inputs ``x[row, input]``.

        A row is usually a run, an input a parameter, and an output a mode's coefficient. Inputs
        have a mean of 0 and a standard deviation of 1, and no row repeats. Outputs are not scaled:
        the first are the largest. Any keywords after ``seed`` are the user's ``settings``.
        """

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The outputs ``[row, output]`` for new inputs ``x[row, input]``."""

    def __str__(self) -> str:
        """One line for a model's summary."""


@dataclass(frozen=True, eq=False)
class ZScore:
    """Standardises inputs by the training runs' statistics, and drops those that never vary."""

    varying: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        """The statistics of ``x[row, input]``."""
        varying = np.flatnonzero(np.ptp(x, axis=0))
        return cls(varying, x[:, varying].mean(axis=0), x[:, varying].std(axis=0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x.take(self.varying, axis=1) - self.mean) / self.deviation


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regressor, with the scaling of its inputs."""

    standardise: ZScore
    regressor: Callable[[np.ndarray], np.ndarray]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.regressor(self.standardise(x))


@dataclass(frozen=True, eq=False)
class Trainer:
    """A kind of regressor and its settings: all that is needed to fit it, as often as we like."""

    kind: type[Regressor]
    settings: dict[str, Any]
    seed: int

    def fit(self, x: np.ndarray, y: np.ndarray) -> Regression:
        """Standardise the inputs, and fit the regressor."""
        standardise = ZScore.fit(x)
        return Regression(standardise, self.kind.fit(standardise(x), y, self.seed, **self.settings))


def average_repeats(mu: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average runs that have the same parameters, and sort all, so that order cannot matter."""
    distinct, which, repeats = np.unique(mu, axis=0, return_inverse=True, return_counts=True)
    means = np.zeros((len(distinct), *alpha.shape[1:]))
    for row, run in zip(which, alpha, strict=True):
        means[row] += run / repeats[row]
    return distinct, means
