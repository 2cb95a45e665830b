"""The runs that lie far from what the other runs predict for them.

Being far off is no proof of a fault: a run may be the only one beyond a threshold. So this module
also says whether the other runs back an outlier, and :mod:`.causes` looks for the marks of a fault.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from ..gaussian_process import SharedProcess

#: One run in this many is set aside as a suspect, but at least two and at most so many.
RUNS_PER_SUSPECT, MOST_SUSPECTS = 8, 25
#: An outlier's error is this many times any sound run's.
FACTOR = 3.0
#: A run is backed if it resembles one of this many nearest runs.
NEIGHBOURS = 4
#: Beyond so many times the usual error, a sound neighbour no longer backs a run, nor does a trend.
NEIGHBOUR_LIMIT, TREND_LIMIT = 10, 100


@dataclass(frozen=True, eq=False)
class Screening:
    """The distinct runs ``u[run, column]`` at ``mu``, and what the ``sound`` ones predict for each.

    The sound runs are all but a few suspects. Their own ``predicted`` values leave themselves out.
    ``process`` is fitted to them, and ``process_of_all`` to all the runs, :func:`tamed`.
    """

    mu: np.ndarray
    u: np.ndarray
    sound: np.ndarray
    process: SharedProcess
    predicted: np.ndarray
    process_of_all: SharedProcess

    @classmethod
    def of(cls, mu: np.ndarray, u: np.ndarray) -> Self | None:
        """Set the suspects aside, and learn from the rest. None if those are all alike."""
        process_of_all = SharedProcess.fit(mu, tamed(u))
        sound = ~_suspects(process_of_all, tamed(u))
        if not np.ptp(u[sound], axis=0).any():
            return None
        process, mean = SharedProcess.fit(mu[sound], u[sound]), u[sound].mean(axis=0)
        dual = process.kernel.solve(process.x, u[sound] - mean)
        predicted = mean + process.kernel(process.standardise(mu), process.x) @ dual
        predicted[sound] = u[sound] - process.leave_one_out_errors(u[sound])
        return cls(mu, u, sound, process, predicted, process_of_all)

    def error(self, run: int) -> float:
        """How far a run is from its prediction."""
        return float(np.linalg.norm(self.u[run] - self.predicted[run]))

    @cached_property
    def usual_error(self) -> float:
        """The largest error of a sound run. It includes the simulator's noise."""
        errors = np.linalg.norm((self.u - self.predicted)[self.sound], axis=1)
        return max(float(errors.max()), 1e-12 * self.spread)

    @cached_property
    def spread(self) -> float:
        """The sound runs' root mean square distance from their mean."""
        return float(np.sqrt(self.u[self.sound].var(axis=0).sum()))

    def outliers(self) -> list[int]:
        """The suspects that are far off."""
        limit = FACTOR * self.usual_error
        return [run for run in np.flatnonzero(~self.sound).tolist() if self.error(run) > limit]

    def is_backed(self, run: int) -> bool:
        """Whether the other runs lead up to this one, as to an honest extreme or a bifurcation."""
        unlike = np.linalg.norm(self.u - self.u[run], axis=1)
        times = self.error(run) / self.usual_error
        alike = unlike < self.error(run) / 2
        if times > NEIGHBOUR_LIMIT:
            alike &= ~self.sound
        z = self.process.kernel.stretch(self.process.standardise(self.mu))
        for places in (self.mu, z):  # Near in the ranges, or in the parameters that matter.
            nearest = np.argsort(cdist(places[[run]], places)[0])[1 : 1 + NEIGHBOURS]
            if alike[nearest].any():
                return True
        if times > TREND_LIMIT:
            return False
        # An extreme run is missed, but its prediction is extreme in the same way.
        if self.error(run) < np.sort(unlike[self.sound])[1]:
            return True
        # A run beyond a threshold lies at the end of a range, towards which runs grow like it.
        mu, unlike = self.mu[self.sound], unlike[self.sound]
        side = (self.mu[run] > mu.max(axis=0)).astype(int) - (self.mu[run] < mu.min(axis=0))
        covariance = side * ((unlike - unlike.mean()) @ mu) / len(mu)
        return bool(np.any(covariance < -0.5 * unlike.std() * mu.std(axis=0)))


def tamed(u: np.ndarray) -> np.ndarray:
    """The runs less their median, with the largest scaled down so that none drowns the others."""
    y = u - np.median(u, axis=0)
    size = np.linalg.norm(y, axis=1)
    limit = 3 * np.quantile(size, 0.75)
    y[size > limit] *= (limit / size[size > limit])[:, None]
    return y


def _suspects(process: SharedProcess, y: np.ndarray) -> np.ndarray:
    """Whether each run is among the few that fit worst with the others."""
    inverse = process.inverse_covariance()
    dual, suspect = inverse @ y, np.zeros(len(y), dtype=bool)
    for _ in range(np.clip(len(y) // RUNS_PER_SUSPECT, 2, MOST_SUSPECTS)):
        # Each run's left-out error squared, over its variance.
        left = np.flatnonzero(~suspect)
        worst = left[np.argmax(np.sum(dual[left] ** 2, axis=1) / np.diag(inverse)[left])]
        suspect[worst] = True
        # Take it out of the process, so that its neighbours are not blamed for it.
        pull = inverse[:, worst] / inverse[worst, worst]
        dual, inverse = dual - np.outer(pull, dual[worst]), inverse - np.outer(pull, inverse[worst])
    return suspect
