"""Sampling a posterior: annealing finds its peaks, and emcee's walkers then explore them.

Both move in the logits of the parameters' positions, which have no bounds at which to stall.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from tqdm import tqdm

from .jumps import Jumps

#: The logarithm of a density, at ``logits[point, parameter]``.
Density = Callable[[np.ndarray], np.ndarray]

#: A chain has converged when it is this many autocorrelation times long...
LENGTH = 50
#: ...and all walkers together spread no more than this factor wider than half a walker's path.
R_HAT = 1.05
#: The points that search for the posterior's peaks, and their moves at each stage of that search.
PARTICLES, MOVES = 1024, 8


class NotConverged(RuntimeError):
    """The chain is no sample of the posterior yet."""


def _uniform(logits: np.ndarray) -> np.ndarray:
    """The log density of the logits of uniform positions."""
    return np.sum(log_expit(logits) + log_expit(-logits), axis=-1)


def anneal(log_posterior: Density, dimensions: int, seed: int, bar: tqdm) -> np.ndarray:
    """Carry uniform points to the posterior, by raising it to a power that grows from 0 to 1.

    Walkers that started at the best points would all climb the nearest peak, and agree there.
    """
    points = np.random.default_rng(seed).logistic(size=(PARTICLES, dimensions))
    height, power, count = log_posterior(points), 0.0, PARTICLES
    rng = np.random.default_rng(seed + 1)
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
            bar.update()
    return points


def sample(
    log_posterior: Density,
    candidates: np.ndarray,
    kinds: np.ndarray,
    max_steps: int,
    seed: int,
    bar: tqdm,
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Start walkers at annealed candidates, and walk until the chain has converged.

    ``kinds[candidate]`` numbers the combinations of discrete choices, such as rock types.
    """
    import emcee

    dimensions = candidates.shape[1]
    walkers = max(32, 4 * dimensions)
    # Differential evolution follows ridges, and its full-length jumps cross between peaks.
    moves = [
        (emcee.moves.DEMove(), 0.6),
        (emcee.moves.DEMove(gamma0=1.0), 0.1),
        (emcee.moves.StretchMove(), 0.3),
    ]
    if np.ptp(kinds):
        moves.append((emcee.moves.MHMove(Jumps.between(candidates, kinds)), 0.4))
    sampler = emcee.EnsembleSampler(
        walkers, dimensions, lambda z: log_posterior(z) + _uniform(z), moves=moves, vectorize=True
    )
    sampler.random_state = np.random.RandomState(seed).get_state()

    def walk(start: Any, steps: int) -> Any:
        bar.total = bar.n + steps
        for _ in sampler.sample(start, iterations=steps, skip_initial_state_check=True):
            bar.update()
        return sampler.get_last_sample()

    start = candidates[:walkers]
    for _ in range(2):  # Burn in. Walkers that are stuck far below the rest start again among them.
        state = walk(start, 150)
        stuck = state.log_prob < state.log_prob.max() - 12 - dimensions
        start = state.coords.copy()
        visited = sampler.get_chain()[-100:, ~stuck].reshape(-1, dimensions)
        start[stuck] = visited[::-3][: stuck.sum()]
    sampler.reset()
    steps = min(600, max_steps)
    while True:
        start = walk(start, steps - sampler.iteration)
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
