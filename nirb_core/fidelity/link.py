r"""How the fine field follows from the coarse one, learnt from a few fine runs.

With :math:`a(\mu)` for the coarse surrogate's coefficients, and :math:`c(\mu)` for its field in
some cell of the fine grid, the fine field in that cell is taken to be

.. math:: u(\mu) = s\, c(\mu) + a(\mu) \cdot b + \delta(\mu) .

The *scale* :math:`s` differs a little from cell to cell. The *ridge* term :math:`a \cdot b` lets
other cells of the coarse field speak for this one, which helps where the two simulators put a
feature in different places. Those are all cells, or the cells of its *region*, which rise and fall
with it. The *discrepancy* :math:`\delta` is a Gaussian process, and holds the rest.

No one term is best for all fields. With normal priors on :math:`s` and :math:`b`, the sum is one
Gaussian process, whose leave-one-out errors have a closed form. So we try many sizes of the three
priors, and average the best.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

#: The variances that are tried for the scale's term and the ridge's, beside the discrepancy's 1.
SCALE_VARIANCES, RIDGE_VARIANCES = (0.0, 1.0, 10.0, 100.0, 1e3), (0.0, 1.0, 10.0, 100.0, 1e3)
#: The same for noise.
NUGGETS = (1e-4, 1e-2, 1.0)
#: The priors are compared in so many columns.
COLUMNS = 1000
#: So many of the best are averaged.
AVERAGED = 5
#: The number of regions. A cell speaks for one by its correlation with the centre, to this power.
REGIONS, LIKENESS = 16, 4


@dataclass(frozen=True, eq=False)
class Whitened:
    """The fine runs ``u[run, column]`` and the coarse field ``c``, times the inverse covariance.

    That covariance lacks the scale's term. ``diagonal`` is the inverse's, and ``cu[column]`` and
    ``cc`` are the products with ``c``. ``size[column]`` is the coarse field's variance.
    """

    u: np.ndarray
    c: np.ndarray
    diagonal: np.ndarray
    cu: np.ndarray
    cc: np.ndarray
    size: np.ndarray

    @classmethod
    def of(
        cls, K: np.ndarray, region: np.ndarray, u: np.ndarray, c: np.ndarray, size: np.ndarray
    ) -> Self:
        """``K[region, run, run]`` are the covariances, and ``region[column]`` says which holds."""
        white_u, white_c, diagonal = np.empty((3, *u.shape))
        for r, inverse in enumerate(_with_free_mean(np.linalg.inv(K))):
            inside = region == r
            white_u[:, inside], white_c[:, inside] = inverse @ u[:, inside], inverse @ c[:, inside]
            diagonal[:, inside] = np.diag(inverse)[:, None]
        cu, cc = np.sum(white_c * u, axis=0), np.sum(white_c * c, axis=0)
        return cls(white_u, white_c, diagonal, cu, cc, size)

    def scales(self, variance: float, common: bool) -> np.ndarray:
        """The most probable in each column, around one value that is common to all, or zero."""
        centre = self.cu.sum() / (self.cc.sum() + 1e-300) if common else 0.0
        return centre + variance * (self.cu - centre * self.cc) / (self.size + variance * self.cc)

    def left_out_errors(self, variance: float, common: bool) -> np.ndarray:
        """``[run, column]``. The scale's term changes each column's inverse by a rank of one."""
        change = variance * self.c**2 / (self.size + variance * self.cc)
        dual = self.u - self.scales(variance, common) * self.c
        return dual / np.maximum(self.diagonal - change, 1e-300)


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
    some, weights = _sample(u, importance)
    all_cells = np.zeros(len(size), int), np.eye(len(modes))[None] / (variances.sum() + 1e-300)
    ridges = all_cells, _regions(modes / np.sqrt(size), variances, some)

    trials = []
    for (region, of_b), ridge, nugget in product(ridges, RIDGE_VARIANCES, NUGGETS):
        if ridge == 0 and len(of_b) > 1:  # Without the term, both kinds are the same.
            continue
        with_runs = ridge * of_b @ a.T  # The covariance of b with the runs.
        K = covariance + a @ with_runs + nugget * np.eye(len(u))
        sample = Whitened.of(K, region[some], u[:, some], c[:, some], size[some])
        for scale in product(SCALE_VARIANCES, (True, False)):
            error = np.linalg.norm(sample.left_out_errors(*scale) * weights)
            trials.append((error, K, region, with_runs, scale))

    link = np.zeros(modes.shape)
    for _, K, region, with_runs, scale in sorted(trials, key=lambda trial: trial[0])[:AVERAGED]:
        whitened = Whitened.of(K, region, u, c, size)
        s = whitened.scales(*scale)
        dual = whitened.u - s * whitened.c
        link += s * modes
        for r in range(len(K)):
            link[:, region == r] += with_runs[r] @ dual[:, region == r]
    return link / AVERAGED


def _sample(u: np.ndarray, importance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns, drawn by how much they vary, and the weights of their errors that make up for it."""
    spread = u.std(axis=0) * importance.mean(axis=0) + 1e-300
    some = np.random.default_rng(0).choice(len(spread), COLUMNS, p=spread / spread.sum())
    return some, importance[:, some] * np.sqrt(spread.mean() / spread[some])


def _regions(
    shapes: np.ndarray, variances: np.ndarray, some: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's region, and the covariance ``[region, mode, mode]`` of :math:`b` there.

    ``shapes[mode, column]`` are the modes, scaled so that each column has a variance of one.
    """
    correlation = abs((variances * shapes[:, some[:REGIONS]].T) @ shapes)
    say = correlation[:, some] ** LIKENESS
    say /= say.sum(axis=1, keepdims=True) + 1e-300
    return correlation.argmax(axis=0), (say[:, None] * shapes[:, some]) @ shapes[:, some].T


def _with_free_mean(inverses: np.ndarray) -> np.ndarray:
    """What each inverse becomes if a constant of unlimited variance is added to the process."""
    sums = inverses.sum(axis=1)
    return inverses - sums[:, :, None] * sums[:, None] / sums.sum(axis=1)[:, None, None]
