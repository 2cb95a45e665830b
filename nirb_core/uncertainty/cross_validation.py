"""Measuring error bars, by cross-validation over whole training runs.

Each tenth of the runs is left out in turn, the basis and the regressor are fitted again without it,
and it is predicted. Those errors, each over its growth factor, give the error bars' map, in which
a run counts by the share of new runs that lie nearest to it. The map is then scaled to the
:mod:`.width` that new runs need. For grids, sweeps and clusters, see :mod:`.measurement`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.blas import dgemm

from ..fast.blocks import gram_matrix, parts
from ..gaussian_process import GaussianProcess, SharedProcess
from ..labels.runs import Runs, RunSummary
from ..pod import Basis, rank
from ..reduced_model import ReducedModel
from ..regression import Regression, Trainer, average_repeats
from ..snapshots import Snapshots
from ..time_layouts import TimeLayout
from ..transforms.transform import Transform
from .carry_over import LeftOut, carry_over_by_own_kernels, nearest, new_runs
from .error_bars import ErrorBars
from .folds import ENOUGH_RUNS, random_folds
from .measurement import Measurement, measure
from .width import blend, coverage_factor, expected_squares

#: The most columns in which the coverage is measured.
SAMPLED_COLUMNS = 2000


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
    training: RunSummary

    @abstractmethod
    def error_bars(self) -> ErrorBars:
        """Run the folds."""

    @abstractmethod
    def expand(self, targets: np.ndarray) -> np.ndarray:
        """The transformed snapshots that these targets stand for."""

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """All runs' targets, from a regressor that has seen only ``known``, and no held run."""
        regression = self.trainer.fit(*self.layout.training_data(self.mu[~held], known))
        return self.layout.coefficients(regression, self.mu, None)

    def left_out(self, process: SharedProcess, folds: list[np.ndarray]) -> LeftOut:
        """Leave out the runs of each fold in turn."""
        found = []
        for held in folds:
            known = self.targets[~held]
            try:
                predicted = self.predict(held, known) if len(known) > 1 else known
            except ValueError:  # What is left is too little for this regressor.
                predicted = known.mean(axis=0)
            errors = (predicted - self.targets).reshape(len(held), -1, known.shape[-1])
            variance = replace(process, x=process.x[~held]).variance(self.mu[held])
            misfit = np.full(held.sum(), np.sum(errors[~held] ** 2) / len(known))
            found.append(LeftOut(np.flatnonzero(held), errors[held], variance, misfit))
        return LeftOut.joined(found)

    def measure(self, process: SharedProcess) -> Measurement:
        """Run the folds that suit the design."""
        return measure(self.left_out, self.mu, process, self.training, self.trainer.seed)

    def bars_of_columns(self) -> ErrorBars:
        """The error bars where the targets are the columns themselves, and so are their errors."""
        found = self.measure(SharedProcess.fit(self.mu, self.targets))
        errors = found.weighted_errors()
        variance = np.mean(errors**2, axis=0).reshape(len(self.layout.times), -1)
        return self.scaled(found, variance, errors, found.errors_without_growth())

    def scaled(
        self, found: Measurement, variance: np.ndarray, errors: np.ndarray, sample: np.ndarray
    ) -> ErrorBars:
        """Bars with the pattern ``variance[time, cell]``. ``sample`` has errors in some columns."""
        growth = np.mean(found.growth(found.process.variance(new_runs(self.training))) ** 2)
        size = np.sqrt(growth * variance[~np.isnan(self.training.mean)].mean()) or 1.0
        by_folds = np.sqrt(found.factors @ self.mean_squares(found.left_out))
        scale = found.weights.width(by_folds, self.own_estimate()) / size
        if found.direct:
            scale = blend(scale, coverage_factor(sample, found.shares), len(sample))

        run_rmse = np.full(len(self.mu), np.nan)
        run_rmse[found.tenths.rows] = own = self.own_rmse(found.tenths)
        if not found.direct:
            own = self.own_rmse(found.left_out)
        slope = float(np.sqrt(found.factors @ own**2) / (scale * size or 1.0))
        deviation, errors = scale * np.sqrt(variance), scale * errors
        return ErrorBars(found.process, found.growth, deviation, errors, run_rmse[self.row], slope)

    def own_estimate(self) -> float | None:
        """The RMSE that the regressor itself expects on new runs, if it can tell."""
        return None

    def sums_of_squares(self, left_out: LeftOut) -> np.ndarray:
        """Of each left-out run's errors in the transformed field, with every cell the same."""
        return np.sum(left_out.errors**2, axis=(1, 2))

    def mean_squares(self, left_out: LeftOut) -> np.ndarray:
        """The same over the number of values in a run."""
        return self.sums_of_squares(left_out) / np.sum(~np.isnan(self.training.mean))

    def own_rmse(self, left_out: LeftOut) -> np.ndarray:
        """Each left-out run's error in the field's own units."""
        return self.slopes(left_out) * np.sqrt(self.mean_squares(left_out))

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


@dataclass(frozen=True, eq=False)
class PodCrossValidation(CrossValidation):
    """Every training run is a sum of the full set of modes, so the folds work on coefficients.

    The ``targets`` are those of the kept modes and of the next ones. ``sampled[mode, column]`` are
    all these modes in a sample of the columns. What the kept modes miss has the mean square
    ``truncated[time, cell]``, and in each distinct run the sum of squares ``truncated_by_run``.
    """

    regression: Regression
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
        model: ReducedModel,
        process: SharedProcess,
    ) -> Self:
        """Take all that the folds need from the snapshots, which the model will not keep."""
        basis = model.basis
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
        shared = trainer, snapshots.layout, basis, mu, targets, *of_runs(snapshots.runs)
        own = model.regression, process, snapshots.centred, sampled, truncated, by_run
        return cls(*shared, *own)

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The fold has a POD of its own, so that it knows nothing of the held runs' patterns."""
        rows = known.reshape(-1, known.shape[-1])
        static = rows.mean(axis=0) if self.centred else 0.0
        _, sigma, modes = np.linalg.svd(rows - static, full_matrices=False)
        modes = modes[: min(rank(sigma), len(self.basis.modes))]
        return static + super().predict(held, (known - static) @ modes.T) @ modes

    @property
    def fitted(self) -> GaussianProcess | None:
        """The regressor, if it is a process of the parameters whose variances are quick to find."""
        regressor = self.regression.regressor
        if not isinstance(regressor, GaussianProcess) or self.layout.name == "input":
            return None
        return regressor if len(self.mu) <= ENOUGH_RUNS else None

    def own_estimate(self) -> float | None:
        if self.fitted is None:
            return None
        new = self.regression.standardise(new_runs(self.training))
        modes = self.basis.modes
        by_mode = expected_squares(self.fitted, new).reshape(len(modes), -1).sum(axis=1)
        # The modes are of unit length under the cells' weights, but here every cell is the same.
        squares = by_mode @ np.einsum("mc,mc->m", modes, modes)
        return float(np.sqrt(squares / np.sum(~np.isnan(self.training.mean))))

    def measure(self, process: SharedProcess) -> Measurement:
        """A Gaussian process can carry its errors over to new runs better than the shared one."""
        found, fitted = super().measure(process), self.fitted
        if fitted is None or not found.direct:
            return found
        folds, new = random_folds(len(self.mu), self.trainer.seed), new_runs(self.training)
        near, x = nearest(process, found.tenths, new), self.regression.standardise(new)
        factors = carry_over_by_own_kernels(fitted, folds, found.tenths, x, near)
        return replace(found, factors=factors)

    def expand(self, targets: np.ndarray) -> np.ndarray:
        return self.basis.expand(targets[..., : len(self.basis.modes)])

    def error_bars(self) -> ErrorBars:
        modes, kept = self.basis.modes, len(self.basis.modes)
        found = self.measure(self.process)
        errors, sample = found.weighted_errors(), found.errors_without_growth() @ self.sampled
        # Beyond the kept modes, errors have the pattern of the training runs' truncation.
        missed = np.sum(self.targets[found.left_out.rows][..., kept:] ** 2)
        variance = self.truncated * (np.sum(errors[..., kept:] ** 2) / missed if missed else 1.0)
        errors = errors[..., :kept]
        if not found.direct:
            errors = with_other_patterns(errors)
        for part in parts(len(errors), variance.size):
            squares = np.square(errors[part].astype(modes.dtype) @ modes, dtype=float)
            variance += squares.sum(axis=0).reshape(variance.shape) / len(errors)
        return self.scaled(found, variance, errors, sample)

    def sums_of_squares(self, left_out: LeftOut) -> np.ndarray:
        kept = len(self.basis.modes)
        inside, beyond = left_out.errors[..., :kept], left_out.errors[..., kept:]
        gram = gram_matrix(self.basis.modes, np.ones(self.basis.static.size))
        # A fold's modes are not quite ours, so it misses a little more or less than ours do.
        missed = np.sum(self.targets[left_out.rows][..., kept:] ** 2)
        factor = np.sum(beyond**2) / missed if missed else 1.0
        truncation = factor * self.truncated_by_run[left_out.rows]
        return np.sum(inside @ gram * inside, axis=(1, 2)) + truncation


def of_runs(runs: Runs) -> tuple[np.ndarray, Transform, RunSummary]:
    """A cross-validation's ``row``, ``transform`` and ``training``."""
    return np.unique(runs.mu, axis=0, return_inverse=True)[1], runs.transform, runs.summary


def with_other_patterns(errors: np.ndarray) -> np.ndarray:
    """Add as much error again, shared evenly between the modes.

    The few levels or sweeps that can be left out show how large errors are, but only a few of
    their patterns. A calibration would take every other pattern for certain.
    """
    runs, _, modes = errors.shape
    size = np.sqrt(np.sum(errors**2, axis=(0, 2)) / modes)  # For each time.
    even = np.eye(modes)[:, None, :] * size[:, None]
    return np.concatenate([errors, even]) * np.sqrt((runs + modes) / runs)


def _sampled_columns(snapshots: Snapshots) -> np.ndarray:
    """Whether each column is in the sample on which coverage is measured."""
    constant = snapshots.runs.summary.constant.reshape(-1, snapshots.static.size).all(axis=0)
    varying = np.flatnonzero(~constant)
    count, chosen = min(SAMPLED_COLUMNS, len(varying)), np.zeros(constant.size, dtype=bool)
    chosen[np.random.default_rng(0).choice(varying, count, replace=False)] = True
    return chosen
