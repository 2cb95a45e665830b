"""Error bars, measured by cross-validation over whole training runs.

The standard deviation of a prediction is a map times a growth factor. The map says where the field
is hard to predict: it is the root mean square error on runs that were left out while the basis and
the regressor were fitted again. The factor says how far the query lies from the training runs. Both
are then scaled so that 1.96 deviations cover 95 % of the left-out errors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from .grid import parts
from .pilot import Pilot
from .pod import Basis, rank
from .regression import Method
from .snapshots import Snapshots

FOLDS = 10
#: The most columns in which the coverage is measured.
PROBES = 2000
#: Half the width of a normal distribution's central 95 %, in standard deviations.
BAND = 1.959964


@dataclass(frozen=True, eq=False)
class ErrorBars:
    """``deviation[time, cell]`` for a query whose growth factor is one.

    ``errors[run, time or 1, mode]`` are the left-out runs' errors in the mode weights, on the same
    scale: their mean outer product tells how errors in different cells go together.
    """

    pilot: Pilot
    law: np.ndarray
    deviation: np.ndarray
    errors: np.ndarray

    def growth(self, unit: np.ndarray) -> np.ndarray:
        """The factor on the map for each run."""
        return _growth(self.law, self.pilot.variance(unit))


@dataclass(frozen=True, eq=False)
class Folds:
    """What a fit keeps so that its error bars can be measured when they are first needed.

    ``targets[run, time or 1, column]`` are what the regressor learns at the positions ``unit``.
    """

    method: Method
    unit: np.ndarray
    targets: np.ndarray
    times: np.ndarray

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The held runs' outputs, from a regressor that has seen only the others' ``known``."""
        return self.method.fit(self.unit[~held], known, self.times)(self.unit[held], self.times)

    def errors(
        self, predict: Callable[..., np.ndarray], pilot: Pilot, probes: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each run's error when left out, scaled to a growth factor of one, and the growth law."""
        unit, truth = self.unit, self.targets
        errors, distance = np.empty_like(truth), np.empty(len(unit))
        folds = np.random.default_rng(self.method.seed).permutation(len(unit)) % FOLDS
        for fold in np.unique(folds):
            held = folds == fold
            known, varied = truth[~held], np.ptp(unit[~held], axis=0).any()
            errors[held] = (predict(held, known) if varied else known.mean(axis=0)) - truth[held]
            distance[held] = pilot.variance(unit[held], ~held)
        law = _growth_law(np.sum(errors**2, axis=(1, 2)), distance)
        errors /= _growth(law, distance)[:, None, None]
        return errors * _coverage_factor(errors if probes is None else errors @ probes), law


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Every training run is a sum of the full set of modes, so the folds work on their weights.

    ``probes[mode, column]`` are those modes in a sample of the columns, and ``left_out[time,
    cell]`` is the mean square that the kept modes miss.
    """

    folds: Folds
    pilot: Pilot
    centred: bool
    probes: np.ndarray
    left_out: np.ndarray

    def error_bars(self, basis: Basis) -> ErrorBars:
        """Run the folds, each with a basis of its own, and make a map of their errors."""
        runs, kept = len(self.folds.unit), len(basis.modes)

        def predict(held: np.ndarray, known: np.ndarray) -> np.ndarray:
            static = known.mean(axis=(0, 1)) * self.centred
            rows = (known - static).reshape(-1, known.shape[2])
            _, sigma, vectors = np.linalg.svd(rows, full_matrices=False)
            vectors = vectors[: min(rank(sigma), kept)]
            return static + self.folds.predict(held, (known - static) @ vectors.T) @ vectors

        errors, law = self.folds.errors(predict, self.pilot, self.probes)
        missed = np.sum(self.folds.targets[..., kept:] ** 2)
        variance = self.left_out * (np.sum(errors[..., kept:] ** 2) / missed if missed else 1.0)
        errors = errors[..., :kept]
        for part in parts(runs, variance.size):
            fields = errors[part].astype(basis.modes.dtype) @ basis.modes
            variance += np.square(fields, dtype=float).sum(axis=0).reshape(variance.shape) / runs
        return ErrorBars(self.pilot, law, np.sqrt(variance), errors)


def probed(snapshots: Snapshots) -> np.ndarray:
    """Whether each column is in the sample on which coverage is measured."""
    varying = np.flatnonzero(~snapshots.constant.reshape(-1, snapshots.shape[1]).all(axis=0))
    chosen = np.zeros(snapshots.shape[1], dtype=bool)
    chosen[np.random.default_rng(0).choice(varying, min(PROBES, len(varying)), False)] = True
    return chosen


def _growth(law: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return (1 + distance / law[0]) ** (law[1] / 2)


def _growth_law(squared_errors: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The floor and the power that make ``(floor + distance) ** power`` follow the errors."""
    floors, powers = np.median(distance) * np.logspace(-2, 1, 7), np.linspace(0.75, 2, 6)
    laws = np.array(list(product(floors, powers)))
    misfit = np.log(squared_errors + 1e-300) - laws[:, 1:] * np.log(laws[:, :1] + distance)
    return laws[np.argmin(misfit.var(axis=1))]


def _coverage_factor(errors: np.ndarray) -> float:
    """The factor that makes the band cover 95 %, judging each run by the other runs' map."""
    squares = errors.reshape(len(errors), -1) ** 2
    others = (squares.sum(axis=0) - squares) / (len(errors) - 1)
    usable = others > 0
    if not usable.any():
        return 1.0
    return float(np.sqrt(np.quantile(squares[usable] / others[usable], 0.95)) / BAND)
