r"""The most probable kernels of a Gaussian process, given the training runs.

The posterior of the hyperparameters is the marginal likelihood times a normal prior. It is
maximised over the vector ``theta`` = :math:`(-\log \ell, a, B, b, g, \log c, \log \nu)`. The metric
of :mod:`nirb_core.kernel` is :math:`M_{ij} = (\delta_{ij} + B_{ij}) / \ell_j`, where the mixing
:math:`B` has a zero diagonal, and the second warp is :math:`b_j \ell_j`. Each output's variance
has a closed form. There are three forms of kernel: a *plain* one has only length scales and a warp,
a *mixed* one has :math:`B` too, and a *full* one has all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from ..designs.structure import has_levels, levels
from ..kernel import CORRELATIONS, Kernel, cholesky_with_nugget, warped
from ..labels.checks import check_choice

#: The correlations and forms from which each group of modes gets the best.
CANDIDATES = (("cauchy", "mixed"), ("cauchy", "full"), ("matern32", "plain"))
#: The first groups have one, two and three modes, and all others this many.
GROUP = 8
#: The likelihood of a group also counts this many modes on either side, each by this much.
NEIGHBOURS, NEIGHBOUR_WEIGHT = 10, 0.5
#: Once a group's log posterior is within this much a mode of pure noise's, the rest are one group.
NOISE_MARGIN = 5.0
#: Hyperparameters are searched on at most this many runs; the process then uses them all.
SEARCH_RUNS = 300
#: The candidates are compared on more, since a smooth kernel gains most from further runs.
COMPARED_RUNS = 1000
#: The most evaluations of the cost in one search. A full kernel starts from a mixed one.
EVALUATIONS = {"plain": 80, "mixed": 80, "full": 50}
#: It ends sooner where no step changes the log posterior by this much: the runs cannot tell more.
FLAT = 1.0
#: A search that ends with a nugget above this may have taken quick variation for noise...
NOISY = 1e-2
#: ...so it is repeated from these length scales, if they are more probable from the start.
SHORT_LENGTHS = (1.0, 0.4, 0.15)
#: More inputs than this get a plain kernel: a hundred runs could not tell how they mix.
MOST_MIXED = 16
#: On a grid, the likelihood favours kernels that treat each level apart and know nothing between.
#: So kernels are plain, with levels at most this many length scales apart and this much warp.
LEVEL_GAP, LEVEL_WARP = 0.4, 0.5
#: Nor may a length scale exceed this, or one input's curvature would be magnified by another's.
LEVEL_LENGTH = 10.0
#: For each part of ``theta``: its prior's mean and deviation, its start, its bounds, and its step.
_PARTS = np.array(
    [
        (-1.5, 1.2, -1.0, -9.0, 3.0, 1.0),
        (0.0, 0.3, 0.0, -1.5, 1.5, 0.15),
        (0.0, 0.3, 0.0, -5.0, 5.0, 0.1),
        (0.0, 0.3, 0.0, -1.5, 1.5, 0.1),
        (0.0, 0.3, 0.0, -2.0, 2.0, 0.15),
        (-3.0, 4.0, -3.0, -14.0, 5.0, 3.0),
        (-12.0, 10.0, -7.0, -32.0, 3.0, 3.0),
    ]
)


@dataclass(frozen=True, eq=False)
class Optimum:
    """The end of a search. ``cost`` is the negative log posterior; pure noise has about zero."""

    cost: float
    theta: np.ndarray


def kernel_for_all(x: np.ndarray, y: np.ndarray) -> Kernel:
    """One smooth, plain kernel for all of ``y[run, output]`` with one variance."""
    return kernel_of("cauchy", search_for_all(x, y).theta, x.shape[1])


def search_for_all(x: np.ndarray, y: np.ndarray) -> Optimum:
    """The search behind :func:`kernel_for_all`."""
    if y.shape[1] > len(y):
        y = np.linalg.qr(y.T).R.T  # The same inner products between runs, in few columns.
    return search("cauchy", "plain", x, y[..., None], np.ones(1))


def kernels_for_groups(
    x: np.ndarray, y: np.ndarray, name: str | None, outputs_per_mode: int
) -> tuple[tuple[Kernel, ...], np.ndarray]:
    """A kernel for each group of neighbouring modes, and the group of each of ``y[run, output]``.

    Each group's searches start where those of the one before ended. Leave-one-out errors decide
    between the candidates, and not their posteriors: if an output is flat below a threshold, the
    posterior favours a kernel that is exact there, however poor it is above.
    """
    check_choice("kernel", name, (None, *CORRELATIONS))
    y = y.reshape(len(y), -1, outputs_per_mode).swapaxes(1, 2)
    modes, size = np.arange(y.shape[2]), np.linalg.norm(y, axis=(0, 1)) + 1e-300
    group = np.searchsorted(np.r_[1, 3, 6 : len(modes) : GROUP], modes, side="right")
    candidates = [(n, form) for n, form in CANDIDATES if name in (None, n)]
    if x.shape[1] > MOST_MIXED or has_levels(x).any():
        candidates = [(n, "plain") for n in CORRELATIONS if name in (None, n)]
    kernels: list[Kernel] = []
    found: dict[tuple[str, str], Optimum] = {}
    while len(members := modes[group == len(kernels)]):
        counted, weights = _with_neighbours(members, size)
        for n, form in candidates:
            near = found.get((n, form)) or found.get((n, "mixed"))
            found[n, form] = search(n, form, x, y[..., counted], weights, near)
        best = min(found, key=lambda c: _left_out_error(c[0], found[c], x, y[..., members]))
        kernels.append(kernel_of(best[0], found[best].theta, x.shape[1]))
        if found[best].cost > -NOISE_MARGIN * weights.sum() and len(members) == GROUP:
            group[members[-1] + 1 :] = len(kernels)
    return tuple(kernels), group.repeat(outputs_per_mode)


def _left_out_error(name: str, found: Optimum, x: np.ndarray, y: np.ndarray) -> float:
    some = _some_runs(len(x), COMPARED_RUNS)
    inverse = kernel_of(name, found.theta, x.shape[1]).inverse(x[some])
    errors = inverse @ y[some].reshape(len(some), -1) / np.diag(inverse)[:, None]
    return float(np.linalg.norm(errors))


def _some_runs(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _with_neighbours(members: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The modes in a group's likelihood, and their weights. Smaller modes count for less."""
    first, last = members[0], members[-1]
    counted = np.arange(max(0, first - NEIGHBOURS), min(len(size), last + 1 + NEIGHBOURS))
    weights = np.where(np.isin(counted, members), 1, NEIGHBOUR_WEIGHT)
    return counted, weights * np.sqrt(size[counted].clip(max=size[first]) / size[first])


def kernel_of(name: str, theta: np.ndarray, d: int) -> Kernel:
    """The kernel that ``theta`` stands for, with ``d`` inputs."""
    rows = np.zeros((4 + d, d))  # What a form leaves out stays zero.
    rows.flat[: len(theta) - 2] = theta[:-2]
    lengths, warp, mixing, b, growth = np.exp(-rows[0]), rows[1], rows[2:-2], rows[-2], rows[-1]
    trend, nugget = np.exp(theta[-2:])
    return Kernel(name, warp, (np.eye(d) + mixing) / lengths, trend, nugget, b * lengths, growth)


def cost(
    theta: np.ndarray, name: str, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood, and its gradient.

    Each mode ``y[run, :, mode]`` has a variance of its own, and counts ``weights[mode]`` times.
    """
    n, d = x.shape
    kernel = kernel_of(name, theta, d)
    w = warped(x, kernel.warp)
    mixed = w @ kernel.metric
    z = warped(mixed, kernel.second_warp)
    amplitudes = np.outer(kernel.amplitude(x), kernel.amplitude(x))
    squared = cdist(z, z, "sqeuclidean")
    correlation, trend = CORRELATIONS[name](squared), kernel.trend * (1 + x @ x.T)
    lower = cholesky_with_nugget(amplitudes * correlation + trend, kernel.nugget)
    root = lapack.dtrtri(lower, lower=True)[0]
    whitened = (root @ y.reshape(n, -1)).reshape(y.shape)
    misfit = np.sum(whitened**2, axis=(0, 1))
    total = 0.5 * n * weights @ np.log(misfit) + weights.sum() * np.log(np.diag(lower)).sum()

    # The chain rule, from the entries of the covariance matrix back to theta.
    dual = root.T @ (whitened * np.sqrt(n * weights / misfit)).reshape(n, -1)
    by_entry = 0.5 * (weights.sum() * (root.T @ root) - dual @ dual.T)
    by_correlation = by_entry * amplitudes
    by_squared = by_correlation * _slope(name, squared, correlation)
    by_z = 4 * (by_squared.sum(axis=1)[:, None] * z - by_squared @ z)
    by_mixed = by_z * (1 + kernel.second_warp * z)
    by_rows = [
        np.sum(by_z * z, axis=0),
        np.sum(by_mixed @ kernel.metric.T * _by_warp(x, kernel.warp), axis=0),
        *(w.T @ by_mixed * np.exp(theta[:d]) * (1 - np.eye(d))),
        np.sum(by_z * _by_warp(mixed, kernel.second_warp), axis=0) * np.exp(-theta[:d]),
        2 * np.sum(by_correlation * correlation, axis=1) @ x,
    ]
    by_trend, by_nugget = np.sum(by_entry * trend), np.trace(by_entry) * kernel.nugget
    return float(total), np.append(np.ravel(by_rows)[: len(theta) - 2], [by_trend, by_nugget])


def _by_warp(x: np.ndarray, a: np.ndarray) -> np.ndarray:
    """The derivative of ``warped(x, a)`` by ``a``, from its series where ``a x`` is small."""
    s = np.minimum(a * x, 20)
    small = abs(s) < 1e-4
    s = np.where(small, 1.0, s)
    return x**2 * np.where(small, 0.5, (np.exp(s) - np.expm1(s) / s) / s)


def _slope(name: str, squared: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """The correlation's derivative by the squared distance."""
    if name == "cauchy":
        return -0.5 * correlation**2
    return -1.5 * correlation / (1 + np.sqrt(3 * squared))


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
    optional = {"plain": (0, 0, 0), "mixed": (d * d, 0, 0), "full": (d * d, d, d)}[form]
    mean, deviation, start, low, high, step = np.repeat(_PARTS, (d, d, *optional, 1, 1), axis=0).T
    for i in np.flatnonzero(has_levels(x)):
        high[i] = np.log(LEVEL_GAP / np.median(np.diff(levels(x[:, i]))))
        low[i] = -np.log(LEVEL_LENGTH)
        low[d + i], high[d + i] = -LEVEL_WARP, LEVEL_WARP
    if near is not None:  # Where a length scale is huge or the nugget tiny, the cost is flat.
        start[: len(near.theta) - 2] = near.theta[:-2]
        start[:d] = start[:d].clip(min=-3.5)
        start[-2:] = near.theta[-2], max(near.theta[-1], -10)
    some = _some_runs(len(x), SEARCH_RUNS)
    size = np.linalg.norm(y[some], axis=(0, 1))
    if not size.any():
        return Optimum(0.0, start)
    data = x[some], y[some][..., size > 0] / size[size > 0], weights[size > 0]

    def posterior(steps: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = cost(steps * step, name, *data)
        score = (steps * step - mean) / deviation
        return value + 0.5 * score @ score, (gradient + score / deviation) * step

    bounds = np.column_stack([low, high]) / step[:, None]
    found = _descend(posterior, start.clip(low, high) / step, bounds, EVALUATIONS[form])
    if found.theta[-1] * step[-1] > np.log(NOISY):
        starts = [np.r_[np.full(d, -np.log(length)), mean[d:-1], -10] for length in SHORT_LENGTHS]
        starts = [start.clip(low, high) / step for start in starts]
        costs = [posterior(start)[0] for start in starts]
        if min(costs) < found.cost:
            found = _descend(posterior, starts[np.argmin(costs)], bounds, EVALUATIONS[form])
    return Optimum(found.cost, found.theta * step)


def _descend(
    posterior: Callable[[np.ndarray], tuple[float, np.ndarray]],
    steps: np.ndarray,
    bounds: np.ndarray,
    evaluations: int,
) -> Optimum:
    """Go downhill from one start. Here ``theta`` is counted in steps."""
    left = evaluations
    while True:  # After one poor step, L-BFGS-B may stop on a slope. So start it again from there.
        options = {"ftol": 1e-6, "gtol": FLAT, "maxfun": left, "maxls": 8, "maxcor": 20}
        found = minimize(posterior, steps, (), "L-BFGS-B", True, bounds=bounds, options=options)
        steps, left = found.x, left - found.nfev
        free = (steps > bounds[:, 0]) & (steps < bounds[:, 1])
        if left <= 0 or not found.nit or abs(found.jac * free).max() < 2 * FLAT:
            return Optimum(found.fun, steps)
