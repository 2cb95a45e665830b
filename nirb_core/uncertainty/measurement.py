"""Which left-out errors stand for new runs, on each kind of design.

On a grid, a run that is left out has neighbours along every line through it, and a new run has
none. So there whole levels are left out, and of one-at-a-time sweeps whole sweeps. Those are harder
to predict than new runs, and the runs of a cluster are easier. On all three designs the error on
new runs therefore rests on the law of :mod:`.carry_over`, and the error bars must allow for that.

Runs that were added to a grid or to sweeps are like new runs, and then only they count. But if they
crowd into one place, they say little of the others, and are left out with each level or sweep.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..designs.structure import added_runs, has_levels, snapped, sweeps
from ..gaussian_process import SharedProcess
from ..kernel import Kernel
from ..labels.runs import RunSummary
from .carry_over import LeftOut, carry_over, fit_floor, least_floor, nearest, new_runs
from .error_bars import Growth
from .folds import folds_of, level_folds, random_folds, with_added
from .two_levels import has_gaps
from .width import GRID_WEIGHTS, WEIGHTS, Weights

#: Sweeps cannot show how parameters interact. We assume what a kernel does whose length scales are
#: this many times as long as the sweeps.
SWEEP_LENGTH = 2.0
#: The process knows only roughly where errors are largest, so the bars follow its variance less
#: than in proportion. They follow it still less where the law must reach far.
POWER, FLAT_POWER = 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Measurement:
    """The errors of random ``tenths``, and those behind the error bars, which may be the same.

    Each of the latter stands for ``shares[run]`` of new runs, and ``factors[run]`` carry their
    squares over to those. ``direct`` says that they are about as hard to predict as new runs are.
    The ``weights`` are those of :mod:`.width`.
    """

    tenths: LeftOut
    left_out: LeftOut
    shares: np.ndarray
    factors: np.ndarray
    process: SharedProcess
    growth: Growth
    weights: Weights
    direct: bool

    def errors_without_growth(self) -> np.ndarray:
        """The left-out errors at a growth factor of one."""
        return self.left_out.errors / self.growth(self.left_out.variance)[:, None, None]

    def weighted_errors(self) -> np.ndarray:
        """The same, scaled so that in a plain mean square each counts by its share."""
        return self.errors_without_growth() * np.sqrt(self.shares * len(self.shares))[:, None, None]


def measure(
    leave_out: Callable[[SharedProcess, list[np.ndarray]], LeftOut],
    mu: np.ndarray,
    process: SharedProcess,
    training: RunSummary,
    seed: int,
) -> Measurement:
    """Leave out folds of the distinct runs ``mu``, in the way that suits their design."""
    new = new_runs(training)
    gapped = mu * has_gaps(training)[training.box.owner]  # Choices are not a coarse grid.
    added = added_runs(gapped)
    only_added = added.any() and _like_new_runs(process, added, new)
    by_hand = gapped[~added]
    grid = snapped(by_hand)
    arms = [] if only_added else sweeps(by_hand)
    if arms:
        process = _with_interactions(process)
    tenths = leave_out(process, random_folds(len(mu), seed))

    # Each part of the left-out runs speaks for new values of some parameters.
    weights = WEIGHTS
    if only_added:
        parts = [(leave_out(process, folds_of(added, seed)), new)]
    elif arms:
        parts = [(leave_out(process, with_added(arms, added)), new)]
    elif folds := level_folds(grid):
        parts = [
            (leave_out(process, with_added(some, added)), _moved(mu, new, i))
            for i, some in folds.items()
        ]
        if (others := ~has_levels(grid) & (np.ptp(mu, axis=0) > 0)).any():
            parts.append((tenths, _moved(mu, new, others)))
        weights = GRID_WEIGHTS
    elif process.variance(new).mean() > tenths.variance.max():
        parts = [(tenths, new)]
    else:
        return _directly(tenths, process, new)

    whole = LeftOut.joined([part for part, _ in parts])
    floor = fit_floor(LeftOut.joined([tenths, whole]))
    shares = np.full(len(whole.rows), 1 / len(whole.rows))
    if arms:  # No run of a sweep is near a new one, so all count the same.
        factors = shares.copy()
    else:
        factors = np.concatenate([carry_over(process, floor, *part) for part in parts])
    # The parts share the variance of runs that are new in all parameters.
    factors *= np.mean(floor + process.variance(new)) / (factors @ (floor + whole.variance))
    growth = Growth(floor, FLAT_POWER, _region(process, new))
    return Measurement(tenths, whole, shares, factors, process, growth, weights, direct=False)


def _like_new_runs(process: SharedProcess, runs: np.ndarray, new: np.ndarray) -> bool:
    """Whether one of these runs lies as far from all the others as a new one usually does."""
    return bool(process.leave_one_out_variance()[runs].max() > process.variance(new).mean())


def _with_interactions(process: SharedProcess) -> SharedProcess:
    lengths = SWEEP_LENGTH * np.ptp(process.x, axis=0)
    kernel = Kernel.plain("cauchy", np.zeros(len(lengths)), np.diag(1 / lengths), 0.0, 1e-12)
    return replace(process, kernel=kernel)


def _directly(tenths: LeftOut, process: SharedProcess, new: np.ndarray) -> Measurement:
    shares = np.bincount(nearest(process, tenths, new), minlength=len(tenths.rows)) / len(new)
    # Runs that crowd into the hardest places have large errors at small variances, which looks like
    # a floor. That makes the error bars a little more even, but would inflate the estimate.
    factors = carry_over(process, least_floor(tenths), tenths, new)
    growth = Growth(fit_floor(tenths), POWER, _region(process, new))
    return Measurement(tenths, tenths, shares, factors, process, growth, WEIGHTS, direct=True)


def _region(process: SharedProcess, new: np.ndarray) -> np.ndarray:
    """The box around the training runs, and the new ones to which errors were carried over."""
    x = np.vstack([process.x, process.standardise(new)])
    return np.array([x.min(axis=0), x.max(axis=0)])


def _moved(mu: np.ndarray, new: np.ndarray, parameters: int | np.ndarray) -> np.ndarray:
    """Training runs, with the new runs' values for some parameters."""
    moved = mu[np.random.default_rng(0).integers(len(mu), size=len(new))]
    moved[:, parameters] = new[:, parameters]
    return moved
