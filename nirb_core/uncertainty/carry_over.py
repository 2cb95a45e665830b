r"""From the errors of left-out runs to the error on new runs.

Their plain mean would mislead. A left-out run lies further from the remaining runs than a new one
does from all of them, or much nearer if they come in clusters. And where runs were put in the
hardest places, it is harder too.

A Gaussian process expects a squared error in proportion to its posterior variance :math:`v`. So
each left-out run :math:`i` shows how hard the field is around it, and a new run at :math:`x` takes
that from the nearest one:

.. math:: e(x)^2 = e_i^2\, \frac{v_0 + v(x)}{v_0 + v_i} .

The floor :math:`v_0` stands for errors that no nearby run removes, such as truncation.
"""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from ..designs.space_filling import random_design
from ..gaussian_process import GaussianProcess, SharedProcess
from ..labels.parameters import as_array
from ..labels.runs import RunSummary
from .two_levels import two_levels

#: The draws from the parameters' distributions over which the error is averaged.
DRAWS = 2000


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The ``errors[run, time or 1, column]`` in the targets of the distinct runs ``rows``.

    ``variance[run]`` is the shared process's, given only the runs that were not left out with it.
    ``misfit[run]`` is the mean sum of squares of those other runs' own errors.
    """

    rows: np.ndarray
    errors: np.ndarray
    variance: np.ndarray
    misfit: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The errors of all the parts."""
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))


def draws(training: RunSummary) -> np.ndarray:
    """The values of runs from the parameters' distributions."""
    return as_array(training.parameters, random_design(training.distributions, DRAWS))


def new_runs(training: RunSummary) -> np.ndarray:
    """The ``mu`` of such runs, kept to the values at which the training runs can tell the error."""
    values = draws(training)
    for i, pair in two_levels(training).items():
        values[:, i] = np.resize(pair, DRAWS)
    return training.box.to_unit(values, extrapolate=True)


def fit_floor(left_out: LeftOut) -> float:
    """The floor with which the squared errors follow the variance most closely."""
    squares, variance = np.sum(left_out.errors**2, axis=(1, 2)), left_out.variance
    floors = np.geomspace(variance.min() / 10, variance.max(), 20)
    residuals = np.log(squares + 1e-300) - np.log(floors[:, None] + variance)
    return float(max(floors[np.argmin(residuals.var(axis=1))], least_floor(left_out)))


def least_floor(left_out: LeftOut) -> float:
    """The floor that stands for the misfit alone, if the rest of the errors is due to variance."""
    misfit, total = left_out.misfit.mean(), np.mean(np.sum(left_out.errors**2, axis=(1, 2)))
    share = min(misfit / (total or 1.0), 0.99)
    return float(left_out.variance.mean() * share / (1 - share))


def nearest(process: SharedProcess, left_out: LeftOut, new: np.ndarray) -> np.ndarray:
    """For each ``new`` run, the position of the nearest left-out one, measured in length scales."""
    points, runs = (process.kernel.stretch(x) for x in (process.standardise(new), process.x))
    return cdist(points, runs[left_out.rows]).argmin(axis=1)


def carry_over(
    process: SharedProcess, floor: float, left_out: LeftOut, new: np.ndarray
) -> np.ndarray:
    """A factor for each left-out run's squared error. Summed, those are the ``new`` runs' mean."""
    around = np.bincount(
        nearest(process, left_out, new), floor + process.variance(new), len(left_out.rows)
    )
    return around / len(new) / (floor + left_out.variance)


def carry_over_by_own_kernels(
    fitted: GaussianProcess,
    folds: list[np.ndarray],
    left_out: LeftOut,
    new: np.ndarray,
    near: np.ndarray,
) -> np.ndarray:
    """The same with a model's own variances, which know how its errors grow towards hard places.

    ``new`` is standardised as ``fitted.x`` is, and ``near`` is the result of :func:`nearest`.
    """
    of_new, of_left_out = np.zeros(len(new)), np.zeros(len(left_out.rows))
    for g, k in enumerate(fitted.kernels):
        inverse = k.inverse(fitted.x)
        # The group's variance in the field's units, as its leave-one-out errors show it.
        size = np.sum(fitted.dual[:, fitted.group == g] ** 2, axis=1) / np.diag(inverse)
        of_new += size.mean() * (k.unexplained(fitted.x, k.cholesky(fitted.x), new) + k.nugget)
        given_the_rest = [np.linalg.inv(inverse[np.ix_(held, held)]) for held in folds]
        of_left_out += size.mean() * np.concatenate([np.diag(c) for c in given_the_rest])
    floor = least_floor(replace(left_out, variance=of_left_out)) + 1e-300
    return np.bincount(near, floor + of_new, len(of_left_out)) / len(new) / (floor + of_left_out)
