r"""Values that are only known to lie under a limit, or over one: *censored* values.

A measured value enters the likelihood by the density of its residual. A value under the detection
limit :math:`L` enters by the probability that a measurement would fall there,

.. math:: P = \Phi\big((L - u) / \sigma\big) .

If errors go together, as the surrogate's and the simulator's do, those probabilities cannot just
be multiplied: ten samples from one borehole would count as ten independent witnesses. So we ask how
probable all the limits are together, given the measured values.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import erfcx, log_ndtr

from ..fast.blocks import parts
from .likelihood import Whitening

#: The work grows with the cube of their number.
MAX_LIMITS = 2000
#: A limit that is kept by this many standard deviations is kept for certain.
CERTAIN = 6.0


@dataclass(frozen=True, eq=False)
class Limits:
    """The errors at the censored points, given the residuals at the measured ones.

    They are ``gain @ residuals + patterns @ amplitudes``, plus a part with this ``covariance``.
    The amplitudes are those of the surrogate's error. ``side[point]`` is -1 for a value under its
    limit, 1 for one over it, and 0 for a measured one. Each error's sign is such that a positive
    one works against its limit.
    """

    side: np.ndarray
    gain: np.ndarray
    patterns: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(
        cls,
        side: np.ndarray,
        variance: np.ndarray,
        between: np.ndarray | None,
        whitening: Whitening,
        patterns: np.ndarray,
    ) -> Self:
        """For independent errors of this ``variance``, plus any with the covariance ``between``."""
        measured, censored = side == 0, side != 0
        if censored.sum() > MAX_LIMITS:
            raise ValueError(
                f"{censored.sum():,} values are limits, and at most {MAX_LIMITS:,} can be used. "
                "Leave out those that no parameters come near."
            )
        covariance, gain = np.diag(variance[censored]), np.zeros((censored.sum(), measured.sum()))
        if between is not None:  # The usual conditioning of a normal distribution.
            across = between[np.ix_(censored, measured)]
            gain = whitening.solve(across.T).T
            covariance += between[np.ix_(censored, censored)] - gain @ across.T
        if whitening.offset_shares.any():  # The offset is estimated too, with an error.
            exposed = 1 - gain.sum(axis=1)
            covariance += np.outer(exposed, exposed) / whitening.solve(np.ones(len(gain.T))).sum()
            gain = gain + np.outer(exposed, whitening.offset_shares)
        unexplained = patterns[censored] - gain @ patterns[measured]
        sign = -side[censored, None]
        return cls(side, sign * gain, sign * unexplained, sign * covariance * sign.T)

    def scores(
        self, residuals: np.ndarray, amplitudes: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """By how many standard deviations each limit is kept: ``[run, limit]``."""
        total = self.covariance.diagonal() + variances @ self.patterns.T**2
        return self._margins(residuals, amplitudes) / np.sqrt(total)

    def log_probability(
        self, residuals: np.ndarray, amplitudes: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """For each run, that all limits are kept. The amplitudes have these ``variances``."""
        doubtful = self.scores(residuals, amplitudes, variances).min(axis=0) < CERTAIN
        margins = self._margins(residuals, amplitudes)[:, doubtful]
        patterns, fixed = self.patterns[doubtful], self.covariance[np.ix_(doubtful, doubtful)]
        results = []
        for runs in parts(len(margins), 1 + fixed.size + patterns.size):
            covariances = fixed + (patterns * variances[runs, None]) @ patterns.T
            results.append(log_normal_cdf(margins[runs], covariances))
        return np.concatenate(results)

    def _margins(self, residuals: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        censored = self.side != 0
        expected = residuals[:, ~censored] @ self.gain.T + amplitudes @ self.patterns.T
        return -self.side[censored] * residuals[:, censored] - expected


def log_normal_cdf(upper: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The log probability that normal errors all stay under ``upper[run, error]``.

    The limits are taken one by one. Knowing that one error is under its limit shifts and narrows
    the others, which are then taken to be normal again. That is exact for independent errors. The
    method is that of Mendell and Elston (1974, Biometrics 30, 41-57).
    """
    upper, total = upper.copy(), np.zeros(len(upper))
    narrowing = np.zeros_like(covariances)  # [run, earlier limit, error]
    for i in range(upper.shape[1]):
        row = covariances[:, i, i:] - (narrowing[:, None, :i, i] @ narrowing[:, :i, i:])[:, 0]
        deviation = np.sqrt(np.maximum(row[:, :1], 1e-14 * covariances[:, i, i : i + 1]))
        score = upper[:, i : i + 1] / deviation
        total += log_ndtr(score[:, 0])
        # A standard normal that is cut off at the score has the mean -shift, and loses variance.
        shift = np.sqrt(2 / np.pi) / erfcx(-score / np.sqrt(2))
        lost = np.clip(shift * (shift + score), 0, 1)
        upper[:, i:] += shift * row / deviation
        narrowing[:, i, i:] = np.sqrt(lost) * row / deviation
    return total
