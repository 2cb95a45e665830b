"""The cross-validation of a POD and a regressor, which works on coefficients and not on cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.blas import dgemm

from ..fast.blocks import parts
from ..gaussian_process import GaussianProcess, SharedProcess
from ..pod import rank
from ..reduced_model import ReducedModel
from ..regression import Regression, Trainer, average_repeats
from ..snapshots import Snapshots
from .carry_over import LeftOut, carry_over_by_own_kernels, nearest, new_runs
from .cross_validation import CrossValidation, of_runs, with_other_patterns
from .error_bars import ErrorBars
from .folds import ENOUGH_RUNS, random_folds
from .measurement import Measurement
from .width import expected_squares

#: The most columns in which the coverage is measured.
SAMPLED_COLUMNS = 2000
#: A field is smooth if its inner runs, when left out, err by less than this share of the spread.
SMOOTH = 0.01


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

    def refit(self, x: np.ndarray, y: np.ndarray) -> Regression:
        """On a smooth field of one parameter, a process keeps its kernels.

        There each run can cut the error tenfold, so kernels that were searched without one are far
        worse than the model's. Anywhere else, kept kernels would flatter the folds.
        """
        fitted = self._smooth_in_one_parameter
        if fitted is None:
            return super().refit(x, y)
        standardise, group = self.regression.standardise, fitted.group[: y.shape[1]]
        fold = GaussianProcess.with_kernels(standardise(x), y, fitted.kernels, group)
        return Regression(standardise, fold.posterior_mean)

    @cached_property
    def _smooth_in_one_parameter(self) -> GaussianProcess | None:
        """The :attr:`fitted` process, if it is of such a field."""
        fitted = self.fitted
        if fitted is None or fitted.x.shape[1] > 1:
            return None
        spread = np.linalg.norm(self.targets - self.targets.mean(axis=0))
        inner = fitted.leave_one_out_errors()[1:-1]  # The runs are sorted.
        return fitted if np.linalg.norm(inner) < SMOOTH * spread else None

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
        return float(np.sqrt(expected_squares(self.fitted, new)))

    def weighted_squares(self, left_out: LeftOut) -> np.ndarray:
        """The modes are orthonormal under those weights."""
        return np.sum(left_out.errors**2, axis=(1, 2))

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
            errors = with_other_patterns(errors, self.basis)
        for part in parts(len(errors), variance.size):
            squares = np.square(errors[part].astype(modes.dtype) @ modes, dtype=float)
            variance += squares.sum(axis=0).reshape(variance.shape) / len(errors)
        return self.scaled(found, variance, errors, sample)

    def sums_of_squares(self, left_out: LeftOut) -> np.ndarray:
        kept = len(self.basis.modes)
        inside, beyond = left_out.errors[..., :kept], left_out.errors[..., kept:]
        # A fold's modes are not quite ours, so it misses a little more or less than ours do.
        missed = np.sum(self.targets[left_out.rows][..., kept:] ** 2)
        factor = np.sum(beyond**2) / missed if missed else 1.0
        truncation = factor * self.truncated_by_run[left_out.rows]
        return np.sum(inside @ self.basis.unweighted_gram * inside, axis=(1, 2)) + truncation


def _sampled_columns(snapshots: Snapshots) -> np.ndarray:
    """Whether each column is in the sample on which coverage is measured."""
    constant = snapshots.runs.summary.constant.reshape(-1, snapshots.static.size).all(axis=0)
    varying = np.flatnonzero(~constant)
    count, chosen = min(SAMPLED_COLUMNS, len(varying)), np.zeros(constant.size, dtype=bool)
    chosen[np.random.default_rng(0).choice(varying, count, replace=False)] = True
    return chosen
