"""The default regressor: Gaussian processes, each shared by a few neighbouring modes.

Neighbouring modes vary with the parameters in much the same way. Together they tell a process far
more about its hyperparameters than one mode could.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import cho_solve

from ..checks import check_choice
from . import kriging

#: The first groups have one, two and three modes, and all others this many.
GROUP = 5
#: This many modes on either side of a group also vote on its hyperparameters, with this weight.
NEIGHBOURS, NEIGHBOUR_VOTE = 4, 0.3
#: The rough kernel is slower to evaluate, and must win by this much log posterior for each vote.
DOUBT = 2.0
#: After a group that beats pure noise by less than this for each vote, the rest are one group.
NOISE = 5.0


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Posterior means. ``group[mode]`` says which process a mode has, at all its stored times.

    ``kernels[group]`` indexes :data:`kriging.KERNELS`, and ``alpha[mode, run, time]`` is the
    inverse covariance times the training outputs.
    """

    x: np.ndarray
    group: np.ndarray
    kernels: np.ndarray
    theta: np.ndarray
    alpha: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, seed: int, kernel: str | None = None) -> Self:
        """Find the most probable hyperparameters and, unless one is named, kernel.

        The kernels are ``"cauchy"``, for smooth outputs, and ``"matern32"``, for those with kinks.
        """
        check_choice("kernel", kernel, (None, *kriging.KERNELS))
        mean, modes = y.mean(axis=0), np.arange(y.shape[2])
        y = y - mean
        size = np.linalg.norm(y, axis=(0, 1)) + 1e-300
        group = np.searchsorted(np.r_[1, 3, 6 : len(modes) : GROUP], modes, side="right")
        found: dict[str, tuple] = dict.fromkeys([kernel] if kernel else kriging.KERNELS, (0, None))
        kernels, thetas = list[int](), list[np.ndarray]()
        alpha = np.empty((len(modes), *y.shape[:2]))
        while len(own := modes[group == len(thetas)]):
            near = modes[max(0, own[0] - NEIGHBOURS) : own[-1] + 1 + NEIGHBOURS]
            votes = np.where(np.isin(near, own), 1, NEIGHBOUR_VOTE)
            votes = votes * np.sqrt(size[near].clip(max=size[own[0]]) / size[own[0]])
            found = {k: kriging.search(k, x, y[..., near], votes, found[k][1]) for k in found}
            best = min(found, key=lambda k: found[k][0] + (k != "cauchy") * DOUBT * votes.sum())
            kernels.append(kriging.KERNELS.index(best))
            thetas.append(found[best][1])
            if found[best][0] > -NOISE * votes.sum() and len(own) == GROUP:
                group[own[-1] + 1 :] = len(thetas)
            lower = kriging.factor(best, thetas[-1], x)
            alpha[own] = [cho_solve((lower, True), y[..., mode]) for mode in own]
        return cls(x, group, np.array(kernels), np.array(thetas), alpha, mean)

    @cached_property
    def _posterior_mean(self) -> Callable[[np.ndarray], np.ndarray]:
        from ..compiled import posterior_mean

        z = [kriging.stretch(self.x, theta).T for theta in self.theta]
        metrics = [kriging.metric(theta, self.x.shape[1]) for theta in self.theta]
        starts = np.searchsorted(self.group, range(len(z) + 1))
        parts = self.x.T, z, self.theta, metrics, self.kernels, starts, self.alpha.mT, self.mean
        return partial(posterior_mean, *(np.array(part, order="C") for part in parts))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._posterior_mean(x)

    def __str__(self) -> str:
        counts = Counter(kriging.KERNELS[index] for index in np.sort(self.kernels))
        return f"Gaussian processes ({', '.join(f'{n} {k}' for k, n in counts.items())})"
