r"""Where to run next: wherever a run would remove most of the surrogate's error.

A Gaussian process knows how much a run at :math:`c` would lower its variance at any :math:`x`,
before that run is made. With :math:`C` for its posterior covariance and :math:`\nu` for its nugget,
the gain over the parameters' distributions is

.. math:: \sum_x w(x)\, \frac{C(x, c)^2}{C(c, c) + \nu} .

The process takes the field to be equally hard everywhere. So the weight :math:`w` is how large the
errors near :math:`x` really were when runs were left out, beside what the process expected.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from ..gaussian_process import GaussianProcess
from ..kernel import Kernel
from ..labels.checks import check_count
from ..labels.parameters import Parameter, as_array, as_table
from ..labels.runs import RunSummary
from ..regression import ZScore
from ..surrogate import Surrogate

#: The points over which the gain is summed. The runs are chosen from about as many.
POINTS = 1024
#: Half of the candidates are moved this much further from the middle, so that some lie on edges.
OUTWARDS = 1.25
#: Only so many groups of modes count: those with the largest errors.
GROUPS = 4
#: The weight is an average over the runs, each by its distance to the minus this power.
POWER = 4
#: The most runs in one batch. A surrogate knows too little to place more.
MOST_RUNS = 500


def suggest(
    model: Surrogate, runs: int, avoid: pd.DataFrame | None = None, seed: int = 0
) -> pd.DataFrame:
    """The next runs to simulate: one row a run, best first, and one column a parameter.

    They go where they should lower the RMSE under the parameters' distributions most. Each allows
    for those before it, so the batch can run side by side. Fit again before asking for more.

    Parameters
    ----------
    model
        A surrogate of all the runs so far.
    runs
        How many to propose. A batch of a fifth to a half of the runs so far works well.
    avoid
        The parameters of runs that failed. Nothing is proposed that lies nearer to one of those
        than to every training run.
    seed
        Fixes the candidates from which the runs are chosen.
    """
    if not isinstance(model, Surrogate):
        raise ValueError('Runs are suggested for the surrogate of one field: give model["name"].')
    check_count("runs", runs)
    if runs > MOST_RUNS:
        raise ValueError(f"Ask for at most {MOST_RUNS} runs and fit again, or use fill_gaps.")
    training = model.training
    points, candidates = _draw(training, seed)
    failed = _values_of(avoid, model.inputs)
    points, candidates = (_away_from(failed, some, training) for some in (points, candidates))
    if len(candidates) < runs and not len(failed):
        raise ValueError(f"Only {len(candidates)} combinations of the parameters are left to run.")
    if len(candidates) < runs or not len(points):
        raise ValueError(
            "Nearly all parameters lie nearer to a failed run than to a finished one. Mend the "
            "simulator, or narrow the ranges."
        )
    mu = [training.box.to_unit(some, extrapolate=True) for some in (points, candidates, failed)]
    posteriors = [Posterior.of(process, *mu) for process in _processes(model)]
    chosen: list[int] = []
    for _ in range(runs):
        gain = np.sum([posterior.gain() for posterior in posteriors], axis=0)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
        posteriors = [posterior.given(chosen[-1]) for posterior in posteriors]
    return as_table(model.inputs, candidates[chosen]).rename_axis("sample")


@dataclass(frozen=True, eq=False)
class Process:
    """A kernel, its training runs ``x``, and their squared errors when each was left out."""

    standardise: ZScore
    x: np.ndarray
    kernel: Kernel
    squared_errors: np.ndarray


@dataclass(frozen=True, eq=False)
class Posterior:
    """The covariances ``between[point, candidate]`` and ``among[candidate, candidate]``.

    The first is multiplied by the root of each point's weight, and the second has the nugget.
    """

    between: np.ndarray
    among: np.ndarray

    @classmethod
    def of(
        cls, process: Process, points: np.ndarray, candidates: np.ndarray, failed: np.ndarray
    ) -> Self:
        """Given the training runs. Failed runs count too, or their gaps would attract the next."""
        k, x = process.kernel, process.x
        points, candidates = process.standardise(points), process.standardise(candidates)
        tried = np.vstack([x, process.standardise(failed)])
        lower = k.cholesky(tried)
        p, c = (solve_triangular(lower, k(tried, s), lower=True) for s in (points, candidates))
        among = k(candidates, candidates) - c.T @ c
        among[np.diag_indices_from(among)] += k.nugget + 1e-13 * len(x) * (1 + k.trend)

        # The process expects a left-out run's squared error to be 1 over this diagonal.
        surprise = process.squared_errors * k.inverse_diagonal(x)
        nearness = (cdist(k.stretch(points), k.stretch(x)) + 1e-9) ** -POWER
        weights = nearness @ surprise / nearness.sum(axis=1)
        return cls(np.sqrt(weights)[:, None] * (k(points, candidates) - p.T @ c), among)

    def gain(self) -> np.ndarray:
        """The module's equation, for each candidate."""
        return np.sum(self.between**2, axis=0) / np.maximum(np.diag(self.among), 1e-14)

    def given(self, run: int) -> Self:
        """After a run at this candidate. Its result plays no part in a covariance."""
        share = self.among[run] / max(self.among[run, run], 1e-14)
        between = self.between - np.outer(self.between[:, run], share)
        return replace(self, between=between, among=self.among - np.outer(self.among[run], share))


def _processes(model: Surrogate) -> list[Process]:
    """The model's own Gaussian processes, or else the one behind its error bars."""
    regression = model.reduced.regression
    fitted = regression.regressor
    if not isinstance(fitted, GaussianProcess) or model.reduced.layout.name == "input":
        return [_shared_process(model)]
    errors = fitted.leave_one_out_errors()
    errors *= _slopes(model, fitted(fitted.x), errors)[:, None]
    processes = [
        Process(regression.standardise, fitted.x, k, np.sum(errors[:, fitted.group == g] ** 2, 1))
        for g, k in enumerate(fitted.kernels)
    ]
    return sorted(processes, key=lambda process: -process.squared_errors.sum())[:GROUPS]


def _slopes(model: Surrogate, outputs: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each run, its error in the field's own units over that in the transformed field."""
    basis, transform = model.reduced.basis, model.reduced.transform
    if transform.power == 1:
        return np.ones(len(outputs))
    unmasked = np.flatnonzero(~np.isnan(basis.static))
    columns = np.random.default_rng(0).permutation(unmasked)[: 4 * POINTS]
    true, wrong = (
        basis.expand(y.reshape(len(y), model.n_modes, -1).swapaxes(1, 2), columns)
        for y in (outputs, outputs - errors)
    )
    own = np.sum((transform.inverse(wrong) - transform.inverse(true)) ** 2, axis=(1, 2))
    return np.sqrt(own / (np.sum((wrong - true) ** 2, axis=(1, 2)) + 1e-300))


def _shared_process(model: Surrogate) -> Process:
    bars, training = model.error_bars, model.training
    if bars.run_rmse is None:
        raise ValueError("This model comes from release 0.1.0, and lacks its errors. Fit it again.")
    shared, squares = bars.process, bars.run_rmse**2
    known = squares[~np.isnan(squares)]  # Some were never left out, and a model of points has none.
    squares = np.nan_to_num(squares, nan=known.mean() if len(known) else 1.0)
    x = shared.standardise(training.box.to_unit(training.values, extrapolate=True))
    nearest = cdist(shared.x, x).argmin(axis=1)  # The process has the distinct runs, sorted.
    return Process(shared.standardise, shared.x, shared.kernel, squares[nearest])


def _draw(training: RunSummary, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The values of the points, which follow the distributions, and of the candidates."""
    from scipy.stats import qmc  # A second of start-up that predicting does not need.

    parameters = training.distributions
    random = np.random.default_rng([seed, len(training.values)])
    probabilities = qmc.Sobol(len(parameters), rng=random).random(2 * POINTS)
    values = np.column_stack([p.quantile(probabilities[:, i]) for i, p in enumerate(parameters)])
    for p, column in zip(parameters, values[-POINTS // 2 :].T, strict=True):
        position = 0.5 + OUTWARDS * (p.to_unit(column) - 0.5)
        column[:] = p.from_unit(position).clip(p.low, p.high)
    candidates = np.unique(values[POINTS:], axis=0)
    return values[:POINTS], candidates[~training.includes(candidates)]


def _values_of(avoid: pd.DataFrame | None, parameters: tuple[Parameter, ...]) -> np.ndarray:
    if avoid is None:
        return np.empty((0, len(parameters)))
    if missing := [p.name for p in parameters if p.name not in avoid]:
        raise ValueError(f"The runs to avoid have no column {missing[0]!r}.")
    return as_array(parameters, pd.DataFrame(avoid))


def _away_from(failed: np.ndarray, values: np.ndarray, training: RunSummary) -> np.ndarray:
    """Those of ``values[run, parameter]`` whose nearest run is one that finished."""
    mu, good, bad = (
        training.box.to_unit(some, extrapolate=True) for some in (values, training.values, failed)
    )
    return values[cdist(mu, good).min(axis=1) < cdist(mu, bad).min(axis=1, initial=np.inf)]
