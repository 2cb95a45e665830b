"""From positions in the parameters' ranges to mode weights, with any regressor."""

import inspect
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .checks import check_choice
from .regressors import REGRESSORS, Regressor


@dataclass(frozen=True, eq=False)
class ZScore:
    """Standardises inputs by the training runs' statistics, and drops those that never vary."""

    varying: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, unit: np.ndarray) -> Self:
        """The statistics of these runs."""
        varying = np.flatnonzero(np.ptp(unit, axis=0))
        return cls(varying, unit[:, varying].mean(axis=0), unit[:, varying].std(axis=0))

    def __call__(self, unit: np.ndarray) -> np.ndarray:
        return (unit.take(self.varying, axis=1) - self.mean[None]) / self.deviation[None]


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regressor and the scaling of its inputs. If ``clocked``, time is the last input."""

    scores: ZScore
    regressor: Regressor
    clocked: bool

    def __call__(self, unit: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Weights ``[run, time or 1, mode]``. Only a clocked regression looks at ``times``."""
        if not self.clocked:
            return self.regressor(self.scores(unit))
        weights = self.regressor(self.scores(with_times(unit, times)))
        return weights.reshape(len(unit), len(times), -1)


@dataclass(frozen=True, eq=False)
class Method:
    """A regressor by name, with its settings: all that is needed to fit it again."""

    regressor: str
    settings: dict[str, Any]
    seed: int

    def __post_init__(self) -> None:
        check_choice("regressor", self.regressor, REGRESSORS)
        known = list(inspect.signature(REGRESSORS[self.regressor].fit).parameters)[3:]
        if unknown := sorted(set(self.settings) - set(known)):
            raise ValueError(f"Regressor {self.regressor!r} has settings {known}, not {unknown}.")

    def fit(self, unit: np.ndarray, coefficients: np.ndarray, times: np.ndarray) -> Regression:
        """Regress weights ``[run, time or 1, mode]``. A network takes time as one more input."""
        clocked = self.regressor == "nn" and coefficients.shape[1] > 1
        if clocked:
            unit = with_times(unit, times)
            coefficients = coefficients.reshape(len(unit), 1, -1)
        scores = ZScore.of(unit)
        fitted = REGRESSORS[self.regressor].fit(
            scores(unit), coefficients, self.seed, **self.settings
        )
        return Regression(scores, fitted, clocked)


def with_times(unit: np.ndarray, times: np.ndarray) -> np.ndarray:
    """One row for each run at each time, with the time as its last input."""
    return np.column_stack([np.repeat(unit, len(times), axis=0), np.tile(times, len(unit))])


def merge_repeats(unit: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average runs that have the same parameters, and sort all, so that order cannot matter."""
    distinct, group = np.unique(unit, axis=0, return_inverse=True)
    return distinct, np.array([coefficients[group == i].mean(axis=0) for i in range(len(distinct))])
