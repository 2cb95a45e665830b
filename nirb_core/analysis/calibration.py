"""From observations back to parameters: Bayes' rule, sampled with emcee."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, log_expit, softmax

from ..labels.parameters import SIGMAS, Parameter
from ..surrogate import Surrogate
from .likelihood import Likelihood
from .misfit import check_near, misfit_report
from .observations import Observations
from .sampling import distributions, draw
from .transformed import TransformedLikelihood

#: A chain has converged when it is this many autocorrelation times long...
LENGTH = 50
#: ...and all walkers together spread no more than this factor wider than half a walker's path.
R_HAT = 1.05
#: The points that search for the posterior's peaks, and their moves at each stage of that search.
PARTICLES, MOVES = 1024, 8


class NotConverged(RuntimeError):
    """The chain is no sample of the posterior yet."""


def calibrate(
    model: Surrogate | Sequence[Surrogate],
    observed: Any,
    sigma: Any,
    *,
    offset: Any = False,
    discrepancy: Any = None,
    parameters: Sequence[Parameter] = (),
    max_steps: int = 30_000,
    seed: int = 0,
) -> xr.Dataset:
    """Sample the parameters' posterior. The surrogate's own error counts in the likelihood.

    Parameters
    ----------
    model
        The surrogate. With a list of surrogates of the same parameters, ``observed``, ``sigma``,
        and ``offset`` and ``discrepancy`` if given, are lists too.
    observed
        A DataArray, with NaN for gaps, whose coordinates say where and when each value was
        measured: on the grid, or at scattered points along one dimension. Or a DataFrame of such
        coordinates, with a column ``value`` or one named as the field.
    sigma
        The measurements' standard deviation: a number, or one for each.
    offset
        Whether all observations may be shifted by one unknown constant, such as a datum.
    discrepancy
        ``(size, length)`` of the simulator's own error: its standard deviation, and the distance
        over which its correlation falls by a factor of e. It is the same at all times.
    parameters
        Other priors for some parameters. By default the priors are the model's distributions.
    max_steps
        The chain grows until it has converged, but no further than this.
    seed
        Fixes the chain.

    Returns
    -------
    xarray.Dataset
        - Each parameter and ``log_posterior`` along ``sample``, thinned to be nearly independent.
        - ``residual`` along ``observation``: observed less predicted, for the most probable sample
          and without any offset. They come in the order given, gaps left out, and ``model_index``
          says to which model each belongs.
        - The attribute ``misfit``: their root mean square in standard deviations, with all the
          stated errors counted. Well above 1, some error is missing and the posterior too narrow.
        - The attributes ``steps``, ``autocorrelation_time``, ``r_hat`` and ``acceptance``.

    Raises
    ------
    ValueError
        If no parameters come near the observations, as when those are in other units.
    NotConverged
        If ``max_steps`` were not enough. No samples are returned then.
    """
    given = (model, observed, sigma, offset, discrepancy)
    models = [model] if isinstance(model, Surrogate) else list(model)
    lists: Any = [[part] for part in given] if isinstance(model, Surrogate) else given
    lists = [[part] * len(models) if part is None or np.isscalar(part) else part for part in lists]
    if any(len(part) != len(models) for part in lists) or len({m.parameters for m in models}) != 1:
        raise ValueError("Several models need the same parameters, and one of each argument each.")
    terms = [
        _kind(m).of(m, Observations.read(values, s, m.grid), shift, wrong)
        for m, values, s, shift, wrong in zip(*lists, strict=True)
    ]
    priors = distributions(models[0], models[0].inputs, parameters)
    free = np.flatnonzero([p.low < p.high for p in priors])
    normal = np.array([p.distribution == "normal" for p in priors])[free]

    def values_at(positions: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(priors), len(positions)))
        whole[free] = positions.T
        return np.column_stack([p.from_unit(u) for p, u in zip(priors, whole, strict=True)])

    def log_posterior(positions: np.ndarray) -> np.ndarray:
        prior = -0.5 * (2 * SIGMAS * (positions - 0.5)) ** 2 @ normal
        values = values_at(positions)
        return prior + sum(term(values) for term in terms)

    def of_logits(logits: np.ndarray) -> np.ndarray:
        return log_posterior(expit(logits))

    # The chain walks in the logits of the positions. They have no bounds at which it could stall.
    candidates = np.random.default_rng(seed).logistic(size=(PARTICLES, len(free)))
    candidates = _anneal(of_logits, candidates, np.random.default_rng(seed + 1))
    best = values_at(expit(candidates))[np.argmax(of_logits(candidates))]
    for term in terms:
        check_near(term, best, draw(priors, 64, seed)[0])
    logits, height, report = _sample(of_logits, candidates, max_steps, seed)
    values = values_at(expit(logits))
    samples = {p.name: ("sample", v, p.attrs) for p, v in zip(priors, values.T, strict=True)}
    posterior = xr.Dataset({**samples, "log_posterior": ("sample", height)})
    left_over = misfit_report(terms, values[np.argmax(height)])
    return posterior.merge(left_over).assign_attrs(report | left_over.attrs)


def _kind(model: Surrogate) -> type[Likelihood] | type[TransformedLikelihood]:
    return Likelihood if model.reduced.transform.is_linear else TransformedLikelihood


def _uniform(logits: np.ndarray) -> np.ndarray:
    """The log density of the logits of uniform positions."""
    return np.sum(log_expit(logits) + log_expit(-logits), axis=-1)


def _anneal(
    log_posterior: Callable[[np.ndarray], np.ndarray], points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Carry uniform points to the posterior, by raising it to a power that grows from 0 to 1.

    Walkers that started at the best points would all climb the nearest peak, and agree there.
    """
    height, power, (count, dimensions) = log_posterior(points), 0.0, points.shape
    while power < 1:
        rise = 1 - power
        while np.sum(softmax(rise * height) ** 2) > 2 / count:  # Keep half of the points alive.
            rise *= 0.8
        kept = rng.choice(count, count, p=softmax(rise * height))
        points, height, power = points[kept], height[kept], power + rise
        for _ in range(MOVES):
            scale = rng.choice([0.3, 1, 3], (count, 1)) / np.sqrt(2 * dimensions)
            tried = points + scale * (rng.permutation(points) - rng.permutation(points))
            tried_height = log_posterior(tried)
            gain = power * (tried_height - height) + _uniform(tried) - _uniform(points)
            better = gain > -rng.exponential(size=count)
            points[better], height[better] = tried[better], tried_height[better]
    return points


def _sample(
    log_posterior: Callable[[np.ndarray], np.ndarray],
    candidates: np.ndarray,
    max_steps: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Start walkers at annealed candidates, and walk until the chain has converged."""
    import emcee

    dimensions = candidates.shape[1]
    walkers = max(32, 4 * dimensions)
    # Differential evolution follows ridges, and its full-length jumps cross between peaks.
    moves = [
        (emcee.moves.DEMove(), 0.6),
        (emcee.moves.DEMove(gamma0=1.0), 0.1),
        (emcee.moves.StretchMove(), 0.3),
    ]
    sampler = emcee.EnsembleSampler(
        walkers, dimensions, lambda z: log_posterior(z) + _uniform(z), moves=moves, vectorize=True
    )
    sampler.random_state = np.random.RandomState(seed).get_state()
    start = candidates[:walkers]
    for _ in range(2):  # Burn in. Walkers that are stuck far below the rest start again among them.
        state = sampler.run_mcmc(start, 150, skip_initial_state_check=True)
        stuck = state.log_prob < state.log_prob.max() - 12 - dimensions
        start = state.coords.copy()
        visited = sampler.get_chain()[-100:, ~stuck].reshape(-1, dimensions)
        start[stuck] = visited[::-3][: stuck.sum()]
    sampler.reset()
    steps = min(600, max_steps)
    while True:
        start = sampler.run_mcmc(start, steps - sampler.iteration, skip_initial_state_check=True)
        chain = sampler.get_chain(discard=steps // 10)
        with np.errstate(invalid="ignore", divide="ignore"):  # A walker that never moved gives NaN.
            memory = float(emcee.autocorr.integrated_time(chain, tol=0).max())
            halves = np.concatenate(np.split(chain[len(chain) % 2 :], 2), axis=1)
            r_hat = float(np.sqrt(halves.var(axis=(0, 1)) / halves.var(axis=0).mean(axis=0)).max())
        if len(chain) >= LENGTH * memory and r_hat <= R_HAT:
            break
        if steps >= max_steps:
            raise NotConverged(
                f"After {steps:,} steps the autocorrelation time is {memory:.0f} steps and R-hat "
                f"is {r_hat:.2f}. A chain must last {LENGTH} such times, with R-hat at most "
                f"{R_HAT}. Raise max_steps, and check that sigma is not too small."
            )
        steps = min(max_steps, int(1.4 * steps))
    kept = {"discard": steps // 10, "thin": max(1, int(memory / 2)), "flat": True}
    report = {"steps": steps, "autocorrelation_time": memory, "r_hat": r_hat}
    report["acceptance"] = float(sampler.acceptance_fraction.mean())
    logits = sampler.get_chain(**kept)
    return logits, sampler.get_log_prob(**kept) - _uniform(logits), report
