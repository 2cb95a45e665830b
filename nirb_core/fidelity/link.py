r"""How the fine field follows from the coarse one, learnt from a few fine runs.

With :math:`a(\mu)` for the coarse surrogate's coefficients, and :math:`c(\mu)` for its field in
some cell of the fine grid, the fine field in that cell is taken to be

.. math:: u(\mu) = s\, c(\mu) + a(\mu) \cdot b + \delta(\mu) .

The *scale* :math:`s` differs a little from cell to cell. The *ridge* term :math:`a \cdot b` lets
the whole coarse field speak for this cell, which helps where the two simulators put a feature in
different places. The *discrepancy* :math:`\delta` is a Gaussian process, and holds the rest.

No one term is best for all fields. With normal priors on :math:`s` and :math:`b`, the sum is one
Gaussian process, whose leave-one-out errors have a closed form. So we try many sizes of the three
priors, and average the best.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

#: The variances that are tried for the scale's term and the ridge's, beside the discrepancy's 1.
SCALE_VARIANCES, RIDGE_VARIANCES = (0.0, 1.0, 10.0, 100.0, 1e3), (0.0, 1.0, 10.0, 100.0, 1e3)
#: The same for noise.
NUGGETS = (1e-4, 1e-2, 1.0)
#: The priors are compared in so many columns.
COLUMNS = 1000
#: So many of the best are averaged.
AVERAGED = 5


@dataclass(frozen=True, eq=False)
class Prior:
    """One choice of the terms' sizes.

    ``inverse`` is that of the runs' covariance matrix without the scale's term. Its rows sum to
    zero, which leaves each cell's mean free. ``common`` says whether the scales lie around one
    value that is fitted to all cells, or around zero.
    """

    inverse: np.ndarray
    ridge_variance: float
    scale_variance: float
    common: bool

    def scales(self, u: np.ndarray, c: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The most probable scale in each column. ``size`` is the coarse field's variance there."""
        whitened = self.inverse @ c
        cu, cc = np.sum(whitened * u, axis=0), np.sum(whitened * c, axis=0)
        centre = cu.sum() / (cc.sum() + 1e-300) if self.common else 0.0
        return centre + self.scale_variance * (cu - centre * cc) / (size + self.scale_variance * cc)

    def left_out_errors(self, u: np.ndarray, c: np.ndarray, size: np.ndarray) -> np.ndarray:
        """``[run, column]``. The scale's term changes each column's inverse by a rank of one."""
        whitened = self.inverse @ c
        cc = np.sum(whitened * c, axis=0)
        change = self.scale_variance * whitened**2 / (size + self.scale_variance * cc)
        dual = self.inverse @ (u - self.scales(u, c, size) * c)
        return dual / np.maximum(np.diag(self.inverse)[:, None] - change, 1e-300)


def fit_link(
    u: np.ndarray,
    a: np.ndarray,
    modes: np.ndarray,
    variances: np.ndarray,
    covariance: np.ndarray,
    importance: np.ndarray,
) -> np.ndarray:
    r"""The matrix :math:`M` for which :math:`a M` is the first two terms, in all columns.

    ``u[run, column]`` are the fine runs, and ``a[run, mode]`` the coarse coefficients for their
    parameters. ``modes[mode, column]`` are the coarse modes on the fine grid, and
    ``variances[mode]`` those of their coefficients. ``covariance[run, run]`` is the discrepancy's.
    ``importance[run, column]`` turns a small error in ``u`` into one that counts.
    """
    c, size = a @ modes, variances @ modes**2
    size += 1e-6 * size.mean() + 1e-300  # Where the coarse field never moves, it has no say.
    scaled = a / np.sqrt(variances.sum() + 1e-300)
    priors = []
    for ridge, nugget in product(RIDGE_VARIANCES, NUGGETS):
        K = covariance + ridge * scaled @ scaled.T + nugget * np.eye(len(u))
        inverse = _with_free_mean(np.linalg.inv(K))
        priors += [Prior(inverse, ridge, *rest) for rest in product(SCALE_VARIANCES, (True, False))]

    varying = np.flatnonzero(np.ptp(u, axis=0) * importance.max(axis=0))
    some = np.random.default_rng(0).permutation(varying)[:COLUMNS]
    sample = u[:, some], c[:, some], size[some]
    priors.sort(key=lambda p: np.linalg.norm(p.left_out_errors(*sample) * importance[:, some]))

    link = np.zeros(modes.shape)
    for prior in priors[:AVERAGED]:
        s = prior.scales(u, c, size)
        b = prior.ridge_variance * a.T @ prior.inverse @ (u - s * c) / (variances.sum() + 1e-300)
        link += (s * modes + b) / AVERAGED
    return link


def _with_free_mean(inverse: np.ndarray) -> np.ndarray:
    """What the inverse becomes if a constant of unlimited variance is added to the process."""
    sums = inverse.sum(axis=0)
    return inverse - np.outer(sums, sums) / sums.sum()
