r"""Two runs that hold each other's results.

Where a field is hard to predict, neither need be an outlier. But all the runs together become far
more probable when the two are put back, and each then fits where it did not before.

A Gaussian process's misfit is the trace of :math:`Y^T K^{-1} Y`. With :math:`d = y_i - y_j` and the
dual coefficients :math:`D = K^{-1} Y`, exchanging runs :math:`i` and :math:`j` changes it by

.. math:: \lVert d \rVert^2 (K^{-1}_{ii} + K^{-1}_{jj} - 2 K^{-1}_{ij}) - 2\, d \cdot (D_i - D_j) ,

so every pair can be tried without a fit.
"""

import numpy as np

from ..gaussian_process import SharedProcess
from .outliers import FACTOR, Screening, tamed

#: One of the two is among this many runs that surprise the process most.
CANDIDATES = 50
#: An exchange is followed up if it raises the log likelihood by this much with the present kernel,
WORTH_A_FIT = 4.0
#: and believed if by this much with a new one.
CONVINCING = 20.0
#: As given, each of the two must be this many times as surprising as any other run. Exchanging two
#: honest runs across a jump makes it smoother, but then other runs beside the jump surprise too.
STANDS_OUT = 5.0


def find_swap(found: Screening) -> list[int] | None:
    """The two runs, if exchanging them clearly mends the set."""
    y = tamed(found.u)
    y -= y.mean(axis=0)
    inverse = found.process_of_all.inverse_covariance()
    pair = _best_exchange(inverse, y)
    mended = y.copy()
    mended[pair] = y[pair[::-1]]
    before = _log_likelihood(inverse, y)
    if _log_likelihood(inverse, mended) - before < WORTH_A_FIT:
        return None

    inverse = SharedProcess.fit(found.mu, mended).inverse_covariance()
    if _log_likelihood(inverse, mended) - before < CONVINCING:
        return None
    # Leave both out. An honest extreme run is less of a surprise in a far corner, but is not
    # what the others predict there.
    missed = np.linalg.solve(inverse[np.ix_(pair, pair)], inverse[pair] @ mended)
    as_given = np.linalg.norm(y[pair] - (mended[pair] - missed), axis=1)
    if as_given.min() < FACTOR * np.linalg.norm(missed, axis=1).max():
        return None
    # A surprise is a left-out run's error over its standard deviation.
    deviation = np.diag(inverse) ** -0.5
    others = np.delete(np.linalg.norm(inverse @ mended, axis=1) * deviation, pair)
    return pair if np.min(as_given / deviation[pair]) > STANDS_OUT * others.max() else None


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
