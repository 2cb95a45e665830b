r"""Two runs that hold each other's results.

Where a field is hard to predict, neither need be an outlier. But all the runs together become far
more probable when the two are put back, and each then fits where it did not before.

A Gaussian process's misfit is the trace of :math:`Y^T K^{-1} Y`. With :math:`d = y_i - y_j` and the
dual coefficients :math:`D = K^{-1} Y`, exchanging runs :math:`i` and :math:`j` changes it by

.. math:: \lVert d \rVert^2 (K^{-1}_{ii} + K^{-1}_{jj} - 2 K^{-1}_{ij}) - 2\, d \cdot (D_i - D_j) ,

so every pair can be tried without a fit.
"""

from typing import NamedTuple

import numpy as np

from ..gaussian_process import SharedProcess
from ..pod import rank
from ..tuning.hyperparameters import search
from .outliers import Screening, tamed

#: One of the two is among this many runs that surprise the process most.
CANDIDATES = 50
#: An exchange is followed up if it raises the log likelihood by this much with the present kernel.
WORTH_A_FIT = 0.5
#: The witnesses are at most so many modes, none of them smaller than this share of the first.
WITNESSES, SMALLEST = 6, 0.003


class Evidence(NamedTuple):
    """What speaks for an exchange.

    It raises the modes' log posterior by ``gain``, and the two runs then fit ``closer`` times
    better. As given, each ``stands_out`` by being so many times as surprising as any other run.
    Exchanging two honest runs across a jump smooths it, but other runs beside it surprise too.
    """

    gain: float
    closer: float
    stands_out: float

    def convinces(self, runs: int) -> bool:
        """In a hard field no run stands out far, so a large gain makes up for that.

        We chose the limits so that only two of 20,000 honest sets, many with jumps, passed them.
        """
        clear_misfits = self.gain > 9 and self.closer > 6 and self.stands_out > 5
        large_gain = self.gain > 1.2 * runs and self.closer > 4 and self.stands_out > 1.5
        return clear_misfits or large_gain


def find_swap(found: Screening) -> list[int] | None:
    """The two runs, if exchanging them clearly mends the set."""
    y = tamed(found.u)
    U, sigma, _ = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
    y = (U * sigma)[:, : rank(sigma)]
    inverse = found.process_of_all.inverse_covariance()
    pair = _best_exchange(inverse, y)
    mended = y.copy()
    mended[pair] = y[pair[::-1]]
    if _log_likelihood(inverse, mended) - _log_likelihood(inverse, y) < WORTH_A_FIT:
        return None

    process = SharedProcess.fit(found.mu, mended)
    witnesses = min(WITNESSES, np.sum(sigma > SMALLEST * sigma[0]))
    gain = _cost(process.x, y[:, :witnesses]) - _cost(process.x, mended[:, :witnesses])
    evidence = Evidence(gain, *_left_out(process, y, mended, pair))
    return pair if evidence.convinces(len(y)) else None


def _cost(x: np.ndarray, coefficients: np.ndarray) -> float:
    """The negative log posterior, under a rough kernel: that gains little by smoothing a jump.

    An exchange leaves the modes as they are, so each is an equal witness, however small it is.
    """
    equally = np.ones(coefficients.shape[1])
    return search("matern32", "plain", x, coefficients[:, None], equally).cost


def _left_out(
    process: SharedProcess, y: np.ndarray, mended: np.ndarray, pair: list[int]
) -> tuple[float, float]:
    """``closer`` and ``stands_out``, with both runs predicted from all the others."""
    inverse = process.inverse_covariance()
    missed = np.linalg.solve(inverse[np.ix_(pair, pair)], inverse[pair] @ mended)
    as_given = np.linalg.norm(y[pair] - (mended[pair] - missed), axis=1)
    closer = as_given.min() / np.linalg.norm(missed, axis=1).max()
    # A surprise is a left-out run's error over its standard deviation.
    deviation = np.diag(inverse) ** -0.5
    others = np.delete(np.linalg.norm(inverse @ mended, axis=1) * deviation, pair)
    return closer, np.min(as_given / deviation[pair]) / others.max()


def _best_exchange(inverse: np.ndarray, y: np.ndarray) -> list[int]:
    """The pair for which the module's formula is least."""
    dual, diagonal = inverse @ y, np.diag(inverse)
    best = []
    for i in np.argsort(-np.sum(dual**2, axis=1) / diagonal)[:CANDIDATES].tolist():
        d = y[i] - y
        change = np.sum(d**2, axis=1) * (diagonal[i] + diagonal - 2 * inverse[i])
        change -= 2 * np.sum(d * (dual[i] - dual), axis=1)
        best.append((change.min(), i, int(change.argmin())))
    return sorted(min(best)[1:])


def _log_likelihood(inverse: np.ndarray, y: np.ndarray) -> float:
    """Of the runs, at the most probable variance and up to a constant."""
    misfit = np.sum(y * (inverse @ y)) + 1e-300
    return float(np.linalg.slogdet(inverse)[1] - len(y) * np.log(misfit)) / 2
