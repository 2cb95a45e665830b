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

from ..fast.blocks import gram_matrix, parts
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
class LeftOut:
    """The ``errors[run, time or 1, column]`` in the targets of the distinct runs ``rows``.

    ``variance[run]`` is the shared process's, given only the runs that were not left out with it.
    """

    rows: np.ndarray
    errors: np.ndarray
    variance: np.ndarray

    def without_growth(self) -> tuple[np.ndarray, Growth]:
        """The errors at a growth factor of one, and that growth."""
        growth = _fit_growth(np.sum(self.errors**2, axis=(1, 2)), self.variance)
        return self.errors / growth(self.variance)[:, None, None], growth


@dataclass(frozen=True, eq=False)
class CrossValidation(ABC):
    """What a fit keeps, so that its error bars can be measured when they are first needed.

    ``targets[run, ..., column]`` are what is to be predicted for the distinct runs ``mu``.
    ``row[training run]`` says which of those each training run is.
    """

    trainer: Trainer
    layout: TimeLayout
    basis: Basis
    mu: np.ndarray
    targets: np.ndarray
    row: np.ndarray

    @abstractmethod
    def error_bars(self) -> ErrorBars:
        """Run the folds."""

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The held runs' targets, from a regressor that has seen only the others', ``known``."""
        regression = self.trainer.fit(*self.layout.training_data(self.mu[~held], known))
        return self.layout.coefficients(regression, self.mu[held], None)

    def left_out(self, process: SharedProcess) -> LeftOut:
        """Leave out each tenth of the runs in turn."""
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
        errors = errors[done].reshape(done.sum(), -1, truth.shape[-1])
        return LeftOut(np.flatnonzero(done), errors, variance[done])

    def run_rmse(self, left_out: LeftOut, squares: np.ndarray) -> np.ndarray:
        """For each training run, from the left-out runs' sums of squares over all their values."""
        values = np.sum(~np.isnan(self.basis.static)) * left_out.errors.shape[1]
        mean_squares = np.full(len(self.mu), np.nan)
        mean_squares[left_out.rows] = squares / values
        return np.sqrt(mean_squares[self.row])


@dataclass(frozen=True, eq=False)
class PodCrossValidation(CrossValidation):
    """Every training run is a sum of the full set of modes, so the folds work on coefficients.

    The ``targets`` are those of the kept modes and of the next ones. ``sampled[mode, column]`` are
    all these modes in a sample of the columns. What the kept modes miss has the mean square
    ``truncated[time, cell]``, and in each distinct run the sum of squares ``truncated_by_run``.
    """

    process: SharedProcess
    centred: bool
    sampled: np.ndarray
    truncated: np.ndarray
    truncated_by_run: np.ndarray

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
        by_run = np.zeros(runs)
        for columns, X in snapshots.blocks():
            sample.append(X[:, chosen[columns]])
            modes = basis.modes.take(columns, axis=1)
            rest = dgemm(-1, modes.T, A[:, :kept].T, 1, X.T, overwrite_c=True).T  # X -= A @ modes
            rest = rest.reshape(runs, -1, len(columns))
            truncated[:, columns] = np.einsum("rtc,rtc->tc", rest, rest) / runs
            by_run += np.einsum("rtc,rtc->r", rest, rest)
        squares = np.sum(A**2, axis=0)
        sampled = (A / np.where(squares > 0, squares, 1)).T @ np.hstack(sample)
        truncated = truncated.reshape(-1, snapshots.runs.summary.grid.cells)
        mu, targets = average_repeats(snapshots.runs.mu, coefficients)
        by_run = average_repeats(snapshots.runs.mu, by_run)[1]
        shared = trainer, snapshots.layout, basis, mu, targets, distinct_rows(snapshots.runs.mu)
        return cls(*shared, process, snapshots.centred, sampled, truncated, by_run)

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The fold has a POD of its own, so that it knows nothing of the held runs' patterns."""
        rows = known.reshape(-1, known.shape[-1])
        static = rows.mean(axis=0) if self.centred else 0.0
        _, sigma, modes = np.linalg.svd(rows - static, full_matrices=False)
        modes = modes[: min(rank(sigma), len(self.basis.modes))]
        return static + super().predict(held, (known - static) @ modes.T) @ modes

    def error_bars(self) -> ErrorBars:
        modes, kept = self.basis.modes, len(self.basis.modes)
        left_out = self.left_out(self.process)
        run_rmse = self.run_rmse(left_out, self._sums_of_squares(left_out))
        errors, growth = left_out.without_growth()
        errors *= coverage_factor(errors @ self.sampled)
        # Beyond the kept modes, errors have the pattern of the training runs' truncation.
        missed = np.sum(self.targets[left_out.rows][..., kept:] ** 2)
        variance = self.truncated * (np.sum(errors[..., kept:] ** 2) / missed if missed else 1.0)
        errors = errors[..., :kept]
        for part in parts(len(errors), variance.size):
            squares = np.square(errors[part].astype(modes.dtype) @ modes, dtype=float)
            variance += squares.sum(axis=0).reshape(variance.shape) / len(errors)
        return ErrorBars(self.process, growth, np.sqrt(variance), errors, run_rmse)

    def _sums_of_squares(self, left_out: LeftOut) -> np.ndarray:
        """Of each left-out run's errors in the field, with every cell counting the same."""
        kept = len(self.basis.modes)
        inside, beyond = left_out.errors[..., :kept], left_out.errors[..., kept:]
        gram = gram_matrix(self.basis.modes, np.ones(self.basis.static.size))
        # A fold's modes are not quite ours, so it misses a little more or less than ours do.
        missed = np.sum(self.targets[left_out.rows][..., kept:] ** 2)
        factor = np.sum(beyond**2) / missed if missed else 1.0
        truncation = factor * self.truncated_by_run[left_out.rows]
        return np.sum(inside @ gram * inside, axis=(1, 2)) + truncation


def distinct_rows(mu: np.ndarray) -> np.ndarray:
    """For each training run, its row in what :func:`average_repeats` returns."""
    return np.unique(mu, axis=0, return_inverse=True)[1]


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
