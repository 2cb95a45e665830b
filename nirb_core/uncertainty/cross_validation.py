"""Measuring error bars, by cross-validation over whole training runs.

Each tenth of the runs is left out in turn, the basis and the regressor are fitted again without it,
and it is predicted. The root mean square of those errors is the error bars' map, and their relation
to the distance from the other runs is the growth factor. Both are then scaled so that 1.96
deviations cover 95 % of the errors.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg.blas import dgemm

from ..fast.blocks import parts
from ..gaussian_process import SharedProcess
from ..pod import Basis, rank
from ..regression import Trainer, average_repeats
from ..snapshots import Snapshots
from ..time_layouts import TimeLayout
from .error_bars import BAND, ErrorBars, Growth

FOLDS = 10
#: No further fold is run once this many runs have been left out: their errors tell enough.
ENOUGH_RUNS = 400
#: The most columns in which the coverage is measured.
SAMPLED_COLUMNS = 2000


@dataclass(frozen=True, eq=False)
class CrossValidation(ABC):
    """What a fit keeps, so that its error bars can be measured when they are first needed.

    ``targets[run, ..., column]`` are what is to be predicted for the distinct runs ``mu``.
    """

    trainer: Trainer
    layout: TimeLayout
    basis: Basis
    mu: np.ndarray
    targets: np.ndarray

    @abstractmethod
    def error_bars(self) -> ErrorBars:
        """Run the folds."""

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The held runs' targets, from a regressor that has seen only the others', ``known``."""
        regression = self.trainer.fit(*self.layout.training_data(self.mu[~held], known))
        return self.layout.coefficients(regression, self.mu[held], None)

    def left_out_errors(self, process: SharedProcess) -> tuple[np.ndarray, np.ndarray, Growth]:
        """Which runs were left out, their errors at a growth factor of one, and that growth."""
        mu, truth = self.mu, self.targets
        errors, variance = np.empty_like(truth), np.empty(len(mu))
        folds = np.random.default_rng(self.trainer.seed).permutation(len(mu)) % FOLDS
        done = np.zeros(len(mu), dtype=bool)
        for fold in np.unique(folds):
            held = folds == fold
            if np.ptp(mu[~held], axis=0).any():
                errors[held] = self.predict(held, truth[~held]) - truth[held]
            else:  # A single run is left to learn from.
                errors[held] = truth[~held].mean(axis=0) - truth[held]
            variance[held] = replace(process, x=process.x[~held]).variance(mu[held])
            done |= held
            if done.sum() >= ENOUGH_RUNS:
                break
        errors, variance = errors[done].reshape(done.sum(), -1, truth.shape[-1]), variance[done]
        growth = _fit_growth(np.sum(errors**2, axis=(1, 2)), variance)
        return done, errors / growth(variance)[:, None, None], growth


@dataclass(frozen=True, eq=False)
class PodCrossValidation(CrossValidation):
    """Every training run is a sum of the full set of modes, so the folds work on coefficients.

    The ``targets`` are those of the kept modes and of the next ones. ``sampled[mode, column]`` are
    all these modes in a sample of the columns, and ``truncated[time, cell]`` is the mean square
    that the kept modes miss.
    """

    process: SharedProcess
    centred: bool
    sampled: np.ndarray
    truncated: np.ndarray

    @classmethod
    def prepare(
        cls,
        trainer: Trainer,
        snapshots: Snapshots,
        coefficients: np.ndarray,
        basis: Basis,
        process: SharedProcess,
    ) -> Self:
        """Take all that the folds need from the snapshots, which the model will not keep."""
        runs, kept = len(coefficients), len(basis.modes)
        # Later modes are too small to matter in the folds.
        coefficients = coefficients[..., : max(min(len(process.x), ENOUGH_RUNS), 2 * kept)]
        A = coefficients.reshape(snapshots.count, -1)
        chosen, sample = _sampled_columns(snapshots), []
        truncated = np.empty((snapshots.count // runs, basis.static.size))
        for columns, X in snapshots.blocks():
            sample.append(X[:, chosen[columns]])
            modes = basis.modes.take(columns, axis=1)
            rest = dgemm(-1, modes.T, A[:, :kept].T, 1, X.T, overwrite_c=True).T  # X -= A @ modes
            rest = rest.reshape(runs, -1, len(columns))
            truncated[:, columns] = np.einsum("rtc,rtc->tc", rest, rest) / runs
        squares = np.sum(A**2, axis=0)
        sampled = (A / np.where(squares > 0, squares, 1)).T @ np.hstack(sample)
        truncated = truncated.reshape(-1, snapshots.runs.summary.grid.cells)
        mu, targets = average_repeats(snapshots.runs.mu, coefficients)
        shared = trainer, snapshots.layout, basis, mu, targets
        return cls(*shared, process, snapshots.centred, sampled, truncated)

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The fold has a POD of its own, so that it knows nothing of the held runs' patterns."""
        rows = known.reshape(-1, known.shape[-1])
        static = rows.mean(axis=0) if self.centred else 0.0
        _, sigma, modes = np.linalg.svd(rows - static, full_matrices=False)
        modes = modes[: min(rank(sigma), len(self.basis.modes))]
        return static + super().predict(held, (known - static) @ modes.T) @ modes

    def error_bars(self) -> ErrorBars:
        modes, kept = self.basis.modes, len(self.basis.modes)
        done, errors, growth = self.left_out_errors(self.process)
        errors *= coverage_factor(errors @ self.sampled)
        # Beyond the kept modes, errors have the pattern of the training runs' truncation.
        missed = np.sum(self.targets[done][..., kept:] ** 2)
        variance = self.truncated * (np.sum(errors[..., kept:] ** 2) / missed if missed else 1.0)
        errors = errors[..., :kept]
        for part in parts(len(errors), variance.size):
            squares = np.square(errors[part].astype(modes.dtype) @ modes, dtype=float)
            variance += squares.sum(axis=0).reshape(variance.shape) / len(errors)
        return ErrorBars(self.process, growth, np.sqrt(variance), errors)


def coverage_factor(errors: np.ndarray) -> float:
    """The factor that makes the band cover 95 %, judging each run by the other runs' map."""
    squares = errors.reshape(len(errors), -1) ** 2
    others = (squares.sum(axis=0) - squares) / (len(errors) - 1)
    usable = others > 0
    if not usable.any():
        return 1.0
    return float(np.sqrt(np.quantile(squares[usable] / others[usable], 0.95)) / BAND)


def _fit_growth(squared_errors: np.ndarray, variance: np.ndarray) -> Growth:
    """The floor and the power that make ``(floor + variance) ** power`` follow the errors."""
    floors, powers = np.median(variance) * np.logspace(-2, 1, 7), np.linspace(0.75, 2, 6)
    pairs = np.array(list(product(floors, powers)))
    misfit = np.log(squared_errors + 1e-300) - pairs[:, 1:] * np.log(pairs[:, :1] + variance)
    return Growth(*pairs[np.argmin(misfit.var(axis=1))])


def _sampled_columns(snapshots: Snapshots) -> np.ndarray:
    """Whether each column is in the sample on which coverage is measured."""
    constant = snapshots.runs.summary.constant.reshape(-1, snapshots.static.size).all(axis=0)
    varying = np.flatnonzero(~constant)
    count, chosen = min(SAMPLED_COLUMNS, len(varying)), np.zeros(constant.size, dtype=bool)
    chosen[np.random.default_rng(0).choice(varying, count, replace=False)] = True
    return chosen
