"""Measuring error bars, by cross-validation over whole training runs.

Each tenth of the runs is left out in turn, the basis and the regressor are fitted again without it,
and it is predicted. The root mean square of those errors is the error bars' map, and their relation
to the distance from the other runs is the growth factor. Both are then scaled so that 1.96
deviations cover 95 % of the errors.

On a grid, a run that is left out has neighbours along every line through it, and a new run has
none. So there whole levels are left out, and of one-at-a-time sweeps whole sweeps.
"""

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg.blas import dgemm

from ..designs.structure import has_levels, sweeps
from ..fast.blocks import gram_matrix, parts
from ..gaussian_process import SharedProcess
from ..kernel import Kernel
from ..pod import Basis, rank
from ..regression import Trainer, average_repeats
from ..snapshots import Snapshots
from ..time_layouts import TimeLayout
from ..transforms.transform import Transform
from .error_bars import BAND, ErrorBars, Growth
from .folds import ENOUGH_RUNS, level_folds, random_folds

#: Sweeps cannot show how parameters interact. We assume what a kernel with this length scale does.
SWEEP_LENGTH = 5.0
#: A few levels cannot show how fast errors fall with the gap, so we assume this low power.
LEVEL_POWER = 0.7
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

    def joined(self, other: Self) -> Self:
        """These errors and the other's."""
        return type(self)(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def without(self, growth: Growth) -> np.ndarray:
        """The errors at a growth factor of one."""
        return self.errors / growth(self.variance)[:, None, None]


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
    transform: Transform

    @abstractmethod
    def error_bars(self) -> ErrorBars:
        """Run the folds."""

    @abstractmethod
    def expand(self, targets: np.ndarray) -> np.ndarray:
        """The transformed snapshots that these targets stand for."""

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The held runs' targets, from a regressor that has seen only the others', ``known``."""
        regression = self.trainer.fit(*self.layout.training_data(self.mu[~held], known))
        return self.layout.coefficients(regression, self.mu[held], None)

    def left_out(self, process: SharedProcess, folds: list[np.ndarray]) -> LeftOut:
        """Leave out the runs of each fold in turn."""
        rows, errors, variance = [], [], []
        for held in folds:
            known, truth = self.targets[~held], self.targets[held]
            try:
                predicted = self.predict(held, known) if len(known) > 1 else known
            except ValueError:  # What is left is too little for this regressor.
                predicted = known.mean(axis=0)
            rows.append(np.flatnonzero(held))
            errors.append((predicted - truth).reshape(len(truth), -1, truth.shape[-1]))
            variance.append(replace(process, x=process.x[~held]).variance(self.mu[held]))
        return LeftOut(*map(np.concatenate, (rows, errors, variance)))

    def measure(self, process: SharedProcess) -> tuple[LeftOut, LeftOut, SharedProcess, Growth]:
        """The errors of random folds, those behind the error bars, and how the latter grow."""
        tenths = self.left_out(process, random_folds(len(self.mu), self.trainer.seed))
        if arms := sweeps(self.mu):
            d = process.x.shape[1]
            kernel = Kernel("cauchy", np.zeros(d), np.eye(d) / SWEEP_LENGTH, 0.0, 1e-12)
            process = replace(process, kernel=kernel)
            whole, power = self.left_out(process, arms), 1.0
        elif folds := level_folds(self.mu):
            whole, power = self.left_out(process, folds), LEVEL_POWER
            if not has_levels(self.mu)[process.standardise.varying].all():
                whole = whole.joined(tenths)
        else:
            squares = np.sum(tenths.errors**2, axis=(1, 2))
            return tenths, tenths, process, _fit_growth(squares, tenths.variance)
        return tenths, whole, process, Growth(1e-4 * np.median(whole.variance), power)

    def bars_of_columns(self) -> ErrorBars:
        """The error bars where the targets are the columns themselves, and so are their errors."""
        tenths, left_out, process, growth = self.measure(SharedProcess.fit(self.mu, self.targets))
        run_rmse = self.run_rmse(tenths, np.sum(tenths.errors**2, axis=(1, 2)))
        slope, errors = self.typical_slope(left_out, growth), left_out.without(growth)
        errors *= coverage_factor(errors)
        deviation = np.sqrt(np.mean(errors**2, axis=0)).reshape(len(self.layout.times), -1)
        return ErrorBars(process, growth, deviation, errors, run_rmse, slope)

    def run_rmse(self, left_out: LeftOut, squares: np.ndarray) -> np.ndarray:
        """For each training run, from the left-out runs' sums of squares over all their values."""
        values = np.sum(~np.isnan(self.basis.static)) * left_out.errors.shape[1]
        mean_squares = np.full(len(self.mu), np.nan)
        mean_squares[left_out.rows] = self.slopes(left_out) ** 2 * squares / values
        return np.sqrt(mean_squares[self.row])

    def slopes(self, left_out: LeftOut) -> np.ndarray:
        """For each run, its error in the field's own units over that in the transformed field."""
        slopes = np.ones(len(left_out.rows))
        if self.transform.is_linear:
            return slopes
        for i, (row, error) in enumerate(zip(left_out.rows, left_out.errors, strict=True)):
            true, predicted = self.expand(self.targets[row]), self.expand(self.targets[row] + error)
            own = self.transform.inverse(predicted) - self.transform.inverse(true)
            slopes[i] = np.sqrt(np.nansum(own**2) / (np.nansum((predicted - true) ** 2) or 1))
        return slopes

    def typical_slope(self, left_out: LeftOut, growth: Growth) -> float:
        """The same for all runs together, at a growth factor of one."""
        squares = np.sum(left_out.without(growth) ** 2, axis=(1, 2)) + 1e-300
        return float(np.sqrt(np.average(self.slopes(left_out) ** 2, weights=squares)))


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
        return cls(
            *shared,
            snapshots.runs.transform,
            process,
            snapshots.centred,
            sampled,
            truncated,
            by_run,
        )

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The fold has a POD of its own, so that it knows nothing of the held runs' patterns."""
        rows = known.reshape(-1, known.shape[-1])
        static = rows.mean(axis=0) if self.centred else 0.0
        _, sigma, modes = np.linalg.svd(rows - static, full_matrices=False)
        modes = modes[: min(rank(sigma), len(self.basis.modes))]
        return static + super().predict(held, (known - static) @ modes.T) @ modes

    def expand(self, targets: np.ndarray) -> np.ndarray:
        return self.basis.expand(targets[..., : len(self.basis.modes)])

    def error_bars(self) -> ErrorBars:
        modes, kept = self.basis.modes, len(self.basis.modes)
        tenths, left_out, process, growth = self.measure(self.process)
        run_rmse = self.run_rmse(tenths, self._sums_of_squares(tenths))
        slope, errors = self.typical_slope(left_out, growth), left_out.without(growth)
        errors *= coverage_factor(errors @ self.sampled)
        # Beyond the kept modes, errors have the pattern of the training runs' truncation.
        missed = np.sum(self.targets[left_out.rows][..., kept:] ** 2)
        variance = self.truncated * (np.sum(errors[..., kept:] ** 2) / missed if missed else 1.0)
        errors = errors[..., :kept]
        if left_out is not tenths:
            errors = with_other_patterns(errors)
        for part in parts(len(errors), variance.size):
            squares = np.square(errors[part].astype(modes.dtype) @ modes, dtype=float)
            variance += squares.sum(axis=0).reshape(variance.shape) / len(errors)
        return ErrorBars(process, growth, np.sqrt(variance), errors, run_rmse, slope)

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


def with_other_patterns(errors: np.ndarray) -> np.ndarray:
    """Add as much error again, shared evenly between the modes.

    The few levels or sweeps that can be left out show how large errors are, but only a few of
    their patterns. A calibration would take every other pattern for certain.
    """
    runs, _, modes = errors.shape
    size = np.sqrt(np.sum(errors**2, axis=(0, 2)) / modes)  # For each time.
    even = np.eye(modes)[:, None, :] * size[:, None]
    return np.concatenate([errors, even]) * np.sqrt((runs + modes) / runs)


def _fit_growth(squared_errors: np.ndarray, variance: np.ndarray) -> Growth:
    """The floor and the power that make ``(floor + variance) ** power`` follow the errors."""
    floors, powers = np.median(variance) * np.logspace(-2, 1, 7), np.linspace(0.75, 2, 6)
    pairs = np.array(list(product(floors, powers)))
    misfit = np.log(squared_errors + 1e-300) - pairs[:, 1:] * np.log(pairs[:, :1] + variance)
    floor, power = pairs[np.argmin(misfit.var(axis=1))]
    return Growth(floor, power, reach=float(variance.max()))


def _sampled_columns(snapshots: Snapshots) -> np.ndarray:
    """Whether each column is in the sample on which coverage is measured."""
    constant = snapshots.runs.summary.constant.reshape(-1, snapshots.static.size).all(axis=0)
    varying = np.flatnonzero(~constant)
    count, chosen = min(SAMPLED_COLUMNS, len(varying)), np.zeros(constant.size, dtype=bool)
    chosen[np.random.default_rng(0).choice(varying, count, replace=False)] = True
    return chosen
