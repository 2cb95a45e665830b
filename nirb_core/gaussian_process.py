r"""The default regressor: Gaussian process regression, which geoscientists know as kriging.

It takes the outputs :math:`y` of the training runs :math:`x`, and that at a new point :math:`x_*`,
to be jointly normal, with the covariance that a :class:`Kernel` gives. With :math:`K` for the
training runs' covariance matrix, the output at :math:`x_*` then has the mean and the variance

.. math:: \bar y + k(x_*, x)\, K^{-1} (y - \bar y), \qquad
          k(x_*, x_*) + \nu - k(x_*, x)\, K^{-1} k(x, x_*) .

The mean is the prediction. The variance, here up to a constant factor, is small near the training
runs and grows away from them. Fitting is to find the kernel that is most probable given the runs.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .fast.posterior import compile_posterior_mean
from .kernel import Kernel
from .regression import ZScore
from .tuning.hyperparameters import kernels_for_groups, search_for_all


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    r"""One process for each output. A few neighbouring outputs form a group, and share a kernel.

    Neighbouring modes vary with the parameters in much the same way, so together they tell far more
    about the hyperparameters than one could. ``group[output]`` is an index into ``kernels``, and
    ``dual[row, output]`` holds the dual coefficients :math:`K^{-1} (y - \bar y)`.
    """

    x: np.ndarray
    kernels: tuple[Kernel, ...]
    group: np.ndarray
    mean: np.ndarray
    dual: np.ndarray

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        seed: int,
        kernel: str | None = None,
        outputs_per_mode: int = 1,
    ) -> Self:
        """Find each group's most probable kernel, and solve for the dual coefficients.

        Parameters
        ----------
        kernel
            ``"cauchy"`` for smooth outputs, or ``"matern32"`` for those with kinks. By default
            each group takes the one that predicts left-out runs better.
        outputs_per_mode
            Set by :func:`nirb_core.fit` where a mode has a coefficient at each stored time, so that
            those stay in one group.
        """
        kernels, group = kernels_for_groups(x, y - y.mean(axis=0), kernel, outputs_per_mode)
        return cls.with_kernels(x, y, kernels, group)

    @classmethod
    def with_kernels(
        cls, x: np.ndarray, y: np.ndarray, kernels: tuple[Kernel, ...], group: np.ndarray
    ) -> Self:
        """Solve for the dual coefficients."""
        mean = y.mean(axis=0)
        anomaly = y - mean
        dual = np.empty(y.shape)
        for g, k in enumerate(kernels):
            dual[:, group == g] = k.solve(x, anomaly[:, group == g])
        return cls(x, kernels, group, mean, dual)

    def posterior_mean(self, x: np.ndarray) -> np.ndarray:
        """The prediction ``[row, output]``."""
        groups = [k(x, self.x) @ self.dual[:, self.group == g] for g, k in enumerate(self.kernels)]
        return self.mean + np.hstack(groups)

    def leave_one_out_errors(self) -> np.ndarray:
        """Those of :meth:`Kernel.leave_one_out_errors`, from the dual coefficients."""
        diagonals = np.array([kernel.inverse_diagonal(self.x) for kernel in self.kernels])
        return self.dual / diagonals[self.group].T

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The same as :meth:`posterior_mean`, compiled: for one run it is many times as fast."""
        return self._compiled(x)

    @cached_property
    def _compiled(self) -> Callable[[np.ndarray], np.ndarray]:
        return compile_posterior_mean(self.x, self.kernels, self.group, self.mean, self.dual)

    def __str__(self) -> str:
        counts = Counter(sorted(kernel.name for kernel in self.kernels))
        return f"Gaussian processes ({', '.join(f'{n} {name}' for name, n in counts.items())})"


@dataclass(frozen=True, eq=False)
class SharedProcess:
    """A process with one kernel for all modes. It is rough, but quick to fit.

    It never predicts a field. Whatever the regressor, it answers two questions: how well the
    coefficients can be predicted at all, and how far a new run lies from the training runs.
    """

    standardise: ZScore
    x: np.ndarray
    kernel: Kernel

    @classmethod
    def fit(cls, mu: np.ndarray, alpha: np.ndarray) -> Self:
        """Find the most probable kernel for the coefficients ``alpha[run, ...]``."""
        standardise = ZScore.fit(mu)
        x = standardise(mu)
        return cls(standardise, x, search_for_all(x, _anomaly(alpha)).kernel)

    def leave_one_out_errors(self, alpha: np.ndarray) -> np.ndarray:
        """Each run's errors ``[run, output]``, when it is predicted from all the others."""
        return self.kernel.leave_one_out_errors(self.x, _anomaly(alpha))

    def leave_one_out_error(self, alpha: np.ndarray) -> float:
        """The root sum of their squares."""
        return float(np.linalg.norm(self.leave_one_out_errors(alpha)))

    def leave_one_out_variance(self) -> np.ndarray:
        """Each run's :meth:`variance`, given all the others."""
        return 1 / self.kernel.inverse_diagonal(self.x)

    def inverse_covariance(self) -> np.ndarray:
        """:math:`K^{-1}`."""
        return self.kernel.inverse(self.x)

    def variance(self, mu: np.ndarray) -> np.ndarray:
        """The posterior variance for each run, up to a constant factor."""
        unexplained = self.kernel.unexplained(self.x, self._cholesky, self.standardise(mu))
        return unexplained + self.kernel.nugget

    @cached_property
    def _cholesky(self) -> np.ndarray:
        return self.kernel.cholesky(self.x)


def _anomaly(alpha: np.ndarray) -> np.ndarray:
    """The coefficients less their mean, one row a run."""
    return (alpha - alpha.mean(axis=0)).reshape(len(alpha), -1)
