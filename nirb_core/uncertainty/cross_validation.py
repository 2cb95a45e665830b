"""Measuring error bars, by cross-validation over whole training runs.

Each tenth of the runs is left out in turn, the basis and the regressor are fitted again without it,
and it is predicted. Those errors, each over its growth factor, give the error bars' map, in which
a run counts by the share of new runs that lie nearest to it. The map is then scaled to the
:mod:`.width` that new runs need. For grids, sweeps and clusters, see :mod:`.measurement`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ..gaussian_process import SharedProcess
from ..labels.runs import Runs, RunSummary
from ..pod import Basis
from ..regression import Regression, Trainer
from ..time_layouts import TimeLayout
from ..transforms.transform import Transform
from .carry_over import LeftOut, new_runs
from .error_bars import ErrorBars
from .measurement import Measurement, measure
from .width import DECISIVE_RUNS, blend, coverage_factor

#: A fold ignores a parameter of whose range it sees less than this share. Without its sweep, the
#: scatter of a base value would be all that is left to learn from.
NARROWEST = 0.05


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
        mu = self.mu * (np.ptp(self.mu[~held], axis=0) > NARROWEST * np.ptp(self.mu, axis=0))
        regression = self.refit(*self.layout.training_data(mu[~held], known))
        return self.layout.coefficients(regression, mu, None)

    def refit(self, x: np.ndarray, y: np.ndarray) -> Regression:
        """A fold's regressor."""
        return self.trainer.fit(x, y)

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
        # Cells count by their weights, or the large errors of those that hardly count would decide.
        cell_weights = self.basis.weights.reshape(-1, variance.shape[-1])
        size = np.sqrt(growth * np.sum(cell_weights * variance)) or 1.0
        scale = self.scale(found, size, sample)

        run_rmse = np.full(len(self.mu), np.nan)
        run_rmse[found.tenths.rows] = own = self.own_rmse(found.tenths)
        if not found.direct:
            own = self.own_rmse(found.left_out)
        typical = scale * np.sqrt(growth * variance[~np.isnan(self.training.mean)].mean())
        slope = float(np.sqrt(found.factors @ own**2) / (typical or 1.0))
        deviation, errors = scale * np.sqrt(variance), scale * errors
        return ErrorBars(found.process, found.growth, deviation, errors, run_rmse[self.row], slope)

    def scale(self, found: Measurement, size: float, sample: np.ndarray) -> float:
        """The factor that takes a map of this ``size`` to the :mod:`.width` that new runs need."""
        if found.direct and len(sample) >= DECISIVE_RUNS:
            return coverage_factor(sample, found.shares)
        by_folds = np.sqrt(found.factors @ self.weighted_squares(found.left_out))
        by_equation = found.weights.width(by_folds, self.own_estimate()) / size
        if found.direct:
            return blend(by_equation, coverage_factor(sample, found.shares), len(sample))
        return by_equation

    def own_estimate(self) -> float | None:
        """The weighted size of a new run's errors, as the regressor expects it, if it can tell."""
        return None

    def weighted_squares(self, left_out: LeftOut) -> np.ndarray:
        """The sum of each left-out run's squared errors, under the cells' weights."""
        return np.sum(left_out.errors**2 @ self.basis.weights, axis=1)

    def sums_of_squares(self, left_out: LeftOut) -> np.ndarray:
        """Of each left-out run's errors in the transformed field, with every cell the same."""
        return np.sum(left_out.errors**2, axis=(1, 2))

    def own_rmse(self, left_out: LeftOut) -> np.ndarray:
        """Each left-out run's error in the field's own units."""
        values = np.sum(~np.isnan(self.training.mean))
        return self.slopes(left_out) * np.sqrt(self.sums_of_squares(left_out) / values)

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


def of_runs(runs: Runs) -> tuple[np.ndarray, Transform, RunSummary]:
    """A cross-validation's ``row``, ``transform`` and ``training``."""
    return np.unique(runs.mu, axis=0, return_inverse=True)[1], runs.transform, runs.summary


def with_other_patterns(errors: np.ndarray, basis: Basis) -> np.ndarray:
    """Add as much error again, shared evenly between the modes.

    The few levels or sweeps that can be left out show how large errors are, but only a few of
    their patterns. A calibration would take every other pattern for certain.
    """
    runs, _, modes = errors.shape
    size = np.sqrt(np.sum(errors**2, axis=(0, 2)) / modes)  # For each time.
    # A late mode can be huge in cells of little weight. There, too, it gets no more than its share.
    gram = basis.unweighted_gram
    unweighted = np.sum(errors @ gram * errors) / (np.sum(errors**2) or 1.0)
    shares = np.sqrt(np.minimum(unweighted / np.diag(gram), 1))
    even = np.diag(shares)[:, None, :] * size[:, None]
    return np.concatenate([errors, even]) * np.sqrt((runs + modes) / runs)
