r"""How wide the error bars are, as a root mean square over new runs.

Many left-out runs show directly how wide a band must be to cover 95 % of their errors. Of two
dozen, the worst one would decide that alone. And on grids, sweeps and clusters, they are not like
new runs at all. There the width is

.. math:: \sqrt{(a\, e_\text{folds})^2 + (b\, e_\text{process})^2} .

The first error is the folds', carried over to new runs. The second is the one that a Gaussian
process expects of itself: usually too small, but often large where the folds were lucky.

The weights are our choice. They were tuned on made-up fields and on further runs of the book's
studies, so that few bands cover under 90 % or are over three times too wide. The benchmark
``error_bars`` tests them on other fields. With a few dozen even runs, see :func:`blend`.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..gaussian_process import GaussianProcess
from .error_bars import BAND

#: So many left-out runs show the width by themselves.
DECISIVE_RUNS = 60
#: For a regressor that expects no error of its own, we take that to be this share of the folds'.
USUAL_SHARE = 0.7


@dataclass(frozen=True)
class Weights:
    """:math:`a` and :math:`b`."""

    folds: float
    process: float

    def width(self, by_folds: float, by_process: float | None) -> float:
        """The module's equation."""
        if by_process is None:
            by_process = USUAL_SHARE * by_folds
        return math.hypot(self.folds * by_folds, self.process * by_process)


WEIGHTS = Weights(folds=1.1, process=1.8)
#: On a grid the process counts for less, since its length scales are held within bounds.
GRID_WEIGHTS = Weights(folds=1.6, process=0.8)


def blend(by_equation: float, by_coverage: float, runs: int) -> float:
    """Up to ``DECISIVE_RUNS``, the more runs were left out, the more their coverage counts."""
    share = runs / DECISIVE_RUNS
    return float(by_coverage**share * by_equation ** (1 - share))


def coverage_factor(errors: np.ndarray, shares: np.ndarray) -> float:
    """The factor that makes the band cover 95 %, judging each run by the other runs' map."""
    squares, shares = errors.reshape(len(errors), -1) ** 2, shares[:, None]
    others = (np.sum(shares * squares, axis=0) - shares * squares) / np.maximum(1 - shares, 1e-12)
    usable = (others > 0) & (shares > 0)
    if not usable.any():
        return 1.0
    ratios, weights = squares[usable] / others[usable], (shares * usable)[usable]
    return float(np.sqrt(np.quantile(ratios, 0.95, method="inverted_cdf", weights=weights)) / BAND)


def expected_squares(fitted: GaussianProcess, new: np.ndarray) -> float:
    """The mean sum of squared errors at ``new`` inputs, beyond that at the runs themselves.

    What remains at the runs is noise and round-off, which the folds see.
    """
    total = 0.0
    for g, kernel in enumerate(fitted.kernels):
        lower, dual = kernel.cholesky(fitted.x), fitted.dual[:, fitted.group == g]
        # An output's most probable variance is y K⁻¹ y over the number of runs.
        variance = np.sum((lower.T @ dual) ** 2) / len(dual)
        at_new, at_runs = (kernel.unexplained(fitted.x, lower, x).mean() for x in (new, fitted.x))
        total += variance * max(at_new - at_runs, 0.0)
    return float(total)
