"""The most probable kernels of a Gaussian process, given the training runs.

The posterior of the hyperparameters is the marginal likelihood of :mod:`.likelihood`, which also
has the three forms of kernel, times a normal prior.
"""

from dataclasses import dataclass

import numpy as np

from ..designs.structure import has_levels, levels
from ..kernel import CORRELATIONS, Kernel
from ..labels.checks import check_choice
from .descent import Minimum, descend, descend_within
from .likelihood import Parts, cost, kernel_of, sizes

#: The correlations and forms from which each group of modes gets the best.
CANDIDATES = (("cauchy", "mixed"), ("cauchy", "full"), ("matern32", "plain"))
#: After the first, groups begin at these modes. From the next on, they have this many.
FIRST_GROUPS, LATER_GROUPS, GROUP = (3, 10), 22, 16
#: Fewer last modes than this are too few to choose a kernel by, and join the group before.
SMALLEST_GROUP = 4
#: The likelihood of a group also counts this many modes on either side, each by this much.
NEIGHBOURS, NEIGHBOUR_WEIGHT = 10, 0.5
#: Once a group's log posterior is within this much a mode of pure noise's, the rest are one group.
NOISE_MARGIN = 5.0
#: Hyperparameters are searched on at most this many runs; the process then uses them all.
SEARCH_RUNS = 300
#: The candidates are compared on more, since a smooth kernel gains most from further runs.
COMPARED_RUNS = 1000
#: The most evaluations of the cost in one search, and in one that starts from the last group's.
EVALUATIONS, FURTHER_EVALUATIONS = {"plain": 80, "mixed": 100, "full": 200}, 60
#: A search that ends with a nugget above this may have taken quick variation for noise...
NOISY = 1e-2
#: ...so it is repeated from these length scales, if they are more probable from the start.
SHORT_LENGTHS = (1.0, 0.4, 0.15)
#: More inputs than this get a plain kernel: a hundred runs could not tell how they mix.
MOST_MIXED = 16
#: Fewer runs than this get no slopes, which would only fit their accidents.
FEWEST_FOR_SLOPES = 20
#: A plain kernel's bounds: of its log inverse length scales, its warp, log trend and log nugget.
BOUNDS = (-9.0, 3.0), (-1.5, 1.5), (-14.0, 5.0), (-32.0, 3.0)
#: On a grid, the likelihood favours kernels that treat each level apart and know nothing between.
#: So kernels are plain, with levels at most this many length scales apart and this much warp.
LEVEL_GAP, LEVEL_WARP = 0.4, 0.5
#: Nor may a length scale exceed this, or one input's curvature would be magnified by another's.
LEVEL_LENGTH = 10.0
#: For each part of ``theta``: its prior's mean and deviation, its start, and a step of the search.
PRIORS = Parts(
    log_inverse_lengths=[(-1.5, 1.2, -1.0, 1.0)],
    warp=[(0.0, 0.3, 0.0, 0.15)],
    mixing=[(0.0, 0.3, 0.0, 0.1)],
    second_warp=[(0.0, 0.3, 0.0, 0.1)],
    growth=[(0.0, 0.3, 0.0, 0.15)],
    log_rough=[(-8.0, 8.0, -5.0, 3.0), (0.0, 2.0, -0.5, 1.0)],
    log_slopes=[(-1.5, 2.0, -2.0, 1.0)],
    slope_mixing=[(0.0, 0.3, 0.0, 0.1)],
    log_trend=[(-3.0, 4.0, -3.0, 3.0)],
    log_nugget=[(-12.0, 10.0, -7.0, 3.0)],
)


@dataclass(frozen=True, eq=False)
class Optimum:
    """The end of a search. ``cost`` is the negative log posterior; pure noise has about zero."""

    cost: float
    theta: np.ndarray
    kernel: Kernel
    inverse_hessian: np.ndarray | None = None


def search_for_all(x: np.ndarray, y: np.ndarray) -> Optimum:
    """One smooth, plain kernel for all of ``y[run, output]`` with one variance."""
    if y.shape[1] > len(y):
        y = np.linalg.qr(y.T).R.T  # The same inner products between runs, in few columns.
    return search("cauchy", "plain", x, y[..., None], np.ones(1))


def kernels_for_groups(
    x: np.ndarray, y: np.ndarray, name: str | None, outputs_per_mode: int
) -> tuple[tuple[Kernel, ...], np.ndarray]:
    """A kernel for each group of neighbouring modes, and the group of each of ``y[run, output]``.

    Each group's searches start where those of the one before ended. Leave-one-out errors decide
    between the candidates, and not their posteriors: if an output is flat below a threshold, the
    posterior favours a kernel that is exact there, however poor it is above. The last group's
    kernel competes too, since the posterior may take late modes for noise that it still predicts.
    """
    check_choice("kernel", name, (None, *CORRELATIONS))
    y = y.reshape(len(y), -1, outputs_per_mode).swapaxes(1, 2)
    modes, size = np.arange(y.shape[2]), np.linalg.norm(y, axis=(0, 1)) + 1e-300
    starts = np.r_[FIRST_GROUPS, LATER_GROUPS : len(modes) - SMALLEST_GROUP + 1 : GROUP]
    group = np.searchsorted(starts, modes, side="right")
    candidates = [(n, form) for n, form in CANDIDATES if name in (None, n)]
    if len(x) < FEWEST_FOR_SLOPES:
        candidates = [(n, form) for n, form in candidates if form != "full"]
    if x.shape[1] > MOST_MIXED or has_levels(x).any():
        candidates = [(n, "plain") for n in CORRELATIONS if name in (None, n)]
    kernels: list[Kernel] = []
    found: dict[tuple[str, str], Optimum] = {}
    while len(members := modes[group == len(kernels)]):
        counted, weights = _with_neighbours(members, size)
        for n, form in candidates:
            near = found.get((n, form)) or found.get((n, "mixed"))
            found[n, form] = search(n, form, x, y[..., counted], weights, near)
        choices = [optimum.kernel for optimum in found.values()] + kernels[-1:]
        kernels.append(min(choices, key=lambda k: _left_out_error(k, x, y[..., members])))
        least = min(optimum.cost for optimum in found.values())
        if least > -NOISE_MARGIN * weights.sum() and len(members) == GROUP:
            group[members[-1] + 1 :] = len(kernels)
    return tuple(kernels), group.repeat(outputs_per_mode)


def _left_out_error(kernel: Kernel, x: np.ndarray, y: np.ndarray) -> float:
    """The runs' errors are summed without squaring, or one in a corner would decide alone."""
    some = _some_runs(len(x), COMPARED_RUNS)
    errors = kernel.leave_one_out_errors(x[some], y[some].reshape(len(some), -1))
    return float(np.linalg.norm(errors, axis=1).sum())


def _some_runs(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _with_neighbours(members: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The modes in a group's likelihood, and their weights. Smaller modes count for less."""
    first, last = members[0], members[-1]
    counted = np.arange(max(0, first - NEIGHBOURS), min(len(size), last + 1 + NEIGHBOURS))
    weights = np.where(np.isin(counted, members), 1, NEIGHBOUR_WEIGHT)
    return counted, weights * np.sqrt(size[counted].clip(max=size[first]) / size[first])


def search(
    name: str,
    form: str,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    near: Optimum | None = None,
) -> Optimum:
    """Minimise the negative log posterior, starting ``near`` an earlier optimum if there is one."""
    d = x.shape[1]
    rows = [np.resize(prior, (n, 4)) for prior, n in zip(PRIORS, sizes(form, d), strict=True)]
    mean, deviation, start, step = np.vstack(rows).T
    evaluations, inverse_hessian = EVALUATIONS[form], None
    if near is not None:
        start[: len(near.theta) - 2], start[-2:] = near.theta[:-2], near.theta[-2:]
        if form == "plain":  # Where a length scale is huge or the nugget tiny, the cost is flat.
            start[:d], start[-1] = start[:d].clip(min=-3.5), max(start[-1], -10)
        elif len(near.theta) == len(start):
            evaluations, inverse_hessian = FURTHER_EVALUATIONS, near.inverse_hessian
    some = _some_runs(len(x), SEARCH_RUNS)
    size = np.linalg.norm(y[some], axis=(0, 1))
    if not size.any():
        return Optimum(0.0, start, kernel_of(name, form, start, d))
    data = x[some], y[some][..., size > 0] / size[size > 0], weights[size > 0]

    def posterior(steps: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = cost(steps * step, name, form, *data)
        score = (steps * step - mean) / deviation
        return value + 0.5 * score @ score, (gradient + score / deviation) * step

    def descend_from(theta: np.ndarray, inverse_hessian: np.ndarray | None) -> Minimum:
        if form == "plain":
            return descend_within(posterior, theta / step, bounds / step[:, None], evaluations)
        return descend(posterior, theta / step, inverse_hessian, evaluations)

    bounds = _bounds(x) if form == "plain" else np.array([-np.inf, np.inf])
    found = descend_from(start.clip(*bounds.T), inverse_hessian)
    if found.place[-1] * step[-1] > np.log(NOISY):
        starts = [np.r_[np.full(d, -np.log(length)), mean[d:-1], -10] for length in SHORT_LENGTHS]
        starts = [start.clip(*bounds.T) for start in starts]
        costs = [posterior(start / step)[0] for start in starts]
        if min(costs) < found.cost:
            found = descend_from(starts[np.argmin(costs)], None)
    theta = found.place * step
    return Optimum(found.cost, theta, kernel_of(name, form, theta, d), found.inverse_hessian)


def _bounds(x: np.ndarray) -> np.ndarray:
    """Those of a plain kernel's ``theta``, as ``[entry, low or high]``."""
    d = x.shape[1]
    bounds = np.repeat(BOUNDS, (d, d, 1, 1), axis=0)
    for i in np.flatnonzero(has_levels(x)):
        gap = np.median(np.diff(levels(x[:, i])))
        bounds[i] = -np.log(LEVEL_LENGTH), np.log(LEVEL_GAP / gap)
        bounds[d + i] = -LEVEL_WARP, LEVEL_WARP
    return bounds
