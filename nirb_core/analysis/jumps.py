"""A move that takes a walker from one rock type to another.

Each choice of a discrete parameter has a peak of its own in the other parameters, and small steps
do not cross from one to the next. The share of walkers on each would then stay what it was at the
start. So some proposals ignore where the walker is, and come from a rough copy of all the peaks.
The Metropolis-Hastings rule corrects for whatever that copy gets wrong.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

#: The degrees of freedom of Student's t: tails heavy enough to hold any peak's.
FREEDOM = 5


@dataclass(frozen=True, eq=False)
class Jumps:
    """A mixture of t distributions: ``means[peak]``, Cholesky ``roots[peak]`` and ``shares``."""

    means: np.ndarray
    roots: np.ndarray
    shares: np.ndarray

    @classmethod
    def between(cls, points: np.ndarray, kinds: np.ndarray) -> Self:
        """One peak for each kind among ``points[point, parameter]``."""
        groups = [points[kinds == kind] for kind in np.unique(kinds)]
        counts, dimensions = np.array([len(group) for group in groups]), points.shape[1]
        means = np.array([group.mean(axis=0) for group in groups])
        scatter = np.array([(g - m).T @ (g - m) for g, m in zip(groups, means, strict=True)])
        # A kind with few points borrows its shape from the others.
        pooled = scatter.sum(axis=0) / len(points) + 1e-18 * np.eye(dimensions)
        covariances = (scatter + dimensions * pooled) / (counts + dimensions)[:, None, None]
        shares = np.sqrt(counts)  # Rare kinds are tried more often than they occur.
        return cls(means, np.linalg.cholesky(covariances), shares / shares.sum())

    def __call__(
        self, walkers: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Proposals, and the logarithm of Hastings' ratio for each."""
        peak = random.choice(len(self.shares), len(walkers), p=self.shares)
        normal = np.einsum("wij,wj->wi", self.roots[peak], random.normal(size=walkers.shape))
        stretch = np.sqrt(FREEDOM / random.chisquare(FREEDOM, (len(walkers), 1)))
        proposals = self.means[peak] + stretch * normal
        return proposals, self._log_density(walkers) - self._log_density(proposals)

    def _log_density(self, points: np.ndarray) -> np.ndarray:
        whitened = np.linalg.solve(self.roots, points.T - self.means[:, :, None])
        heights = np.log(self.shares) - np.log(self.roots.diagonal(0, 1, 2)).sum(axis=1)
        falls = (FREEDOM + points.shape[1]) / 2 * np.log1p(np.sum(whitened**2, axis=1) / FREEDOM)
        return np.asarray(logsumexp(heights[:, None] - falls, axis=0))
