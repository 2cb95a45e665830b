"""The offline stage: the steps of chapter 1, and the choices that they leave open."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .gaussian_process import GaussianProcess, SharedProcess
from .labels.runs import Runs
from .pod import decompose, find_modes, modes_needed, truncation_errors
from .reduced_model import ReducedModel
from .regression import Regression, Trainer, average_repeats
from .snapshots import Snapshots
from .time_layouts import TimeLayout
from .uncertainty.cross_validation import CrossValidation
from .uncertainty.pod_folds import PodCrossValidation

#: By default, modes are kept until the truncation error is this share of the regression's error...
TRUNCATION_SHARE = 0.03
#: ...or until they take this many bytes.
BASIS_BYTES = 2**30


class FewSnapshotsWarning(UserWarning):
    """There are barely more snapshots than modes, so new runs may hold patterns not yet seen."""


@dataclass(frozen=True)
class Truncation:
    """How many modes to keep: ``modes`` of them, or enough for a relative error of ``tolerance``.

    With neither, keep them until more would gain nothing beside the regression's error, but none
    that is only rounding, and no more than ``at_most``.
    """

    modes: int | None = None
    tolerance: float | None = None
    at_most: int | None = None

    @property
    def is_automatic(self) -> bool:
        """Whether the regression's error decides."""
        return self.modes is None and self.tolerance is None

    def count(self, snapshots: Snapshots, sigma: np.ndarray, negligible: float) -> int:
        """The number :math:`r`, from the singular values and the error that would not matter."""
        if self.modes is not None:
            if self.modes > len(sigma):
                held = f"the {snapshots.count} snapshots hold only {len(sigma)} modes"
                raise ValueError(f"modes={self.modes}, but {held}.")
            return self.modes
        if self.tolerance is not None:
            return modes_needed(sigma, self.tolerance)
        small_enough = truncation_errors(sigma) <= negligible
        r = int(np.argmax(small_enough))  # The first r for which that is true.
        r = max(1, min(r, int(np.sum(sigma > snapshots.round_off))))
        if self.at_most is not None:
            r = min(r, self.at_most)
        return _within_memory(snapshots, r)


@dataclass(frozen=True, eq=False)
class Recipe:
    """One choice for each step. :func:`nirb_core.fit` makes it from its keywords.

    ``static`` and ``min_max`` say what is removed from the runs: see :meth:`Snapshots.collect`.
    """

    layout: TimeLayout
    static: Any
    min_max: bool
    truncation: Truncation
    trainer: Trainer

    def fit(self, runs: Runs) -> tuple[ReducedModel, CrossValidation]:
        """The model, and the means to measure its error bars. Step 1 was to simulate the runs."""
        # Step 2: collect the snapshots, less their static part.
        snapshots = Snapshots.collect(runs, self.layout, self.static, self.min_max)

        # Step 3: find the modes. The SVD gives every run's coefficients for all of them.
        sigma, coefficients = decompose(snapshots, self.truncation.at_most)
        mu, alpha = average_repeats(runs.mu, coefficients)  # One row for each distinct run.
        # Keep r modes. How many are worth keeping depends on how well their coefficients can be
        # predicted, which one quick Gaussian process tells.
        process = SharedProcess.fit(mu, alpha)
        negligible = TRUNCATION_SHARE * process.leave_one_out_error(alpha)
        r = self.truncation.count(snapshots, sigma, negligible)
        # Of the modes that we chose ourselves, the later ones only refine the last per cent.
        essential = modes_needed(sigma, 0.01) if self.truncation.is_automatic else r
        _warn_if_few_snapshots(snapshots.count, essential)

        # Step 4: learn the coefficients as functions of the parameters.
        regression = self.trainer.fit(*self.layout.training_data(mu, alpha[..., :r]))
        # If that went far better than the quick process promised, more modes are worth learning.
        error = self._typical_error(regression) if self.truncation.is_automatic else np.inf
        if error < negligible and (more := self.truncation.count(snapshots, sigma, error)) > r:
            r = more
            regression = self.trainer.fit(*self.layout.training_data(mu, alpha[..., :r]))
        basis = find_modes(snapshots, sigma, coefficients[..., :r])
        model = ReducedModel(basis, regression, self.layout, runs.transform)

        # Step 5, validation, takes new runs. Error bars come from these ones, by repeating steps 3
        # and 4 with some left out. That is ten more fits, so it waits until it is needed.
        folds = PodCrossValidation.prepare(self.trainer, snapshots, coefficients, model, process)
        return model, folds

    def _typical_error(self, regression: Regression) -> float:
        """The fitted process's left-out error, if all runs had the median's. Others cannot tell."""
        process = regression.regressor
        if not isinstance(process, GaussianProcess) or self.layout.name == "input":
            return np.inf
        by_run = np.linalg.norm(process.leave_one_out_errors(), axis=1)
        return float(np.median(by_run) * np.sqrt(len(by_run)))


def _warn_if_few_snapshots(snapshots: int, modes: int) -> None:
    """If nearly every snapshot brought a mode of its own, the next one probably would too."""
    if modes >= 0.8 * snapshots or modes >= snapshots - 1:
        message = (
            f"{snapshots} snapshots are barely more than the {modes} modes that they need. "
            "New runs may hold other patterns: validate the model, and consider more runs."
        )
        warnings.warn(message, FewSnapshotsWarning, stacklevel=4)


def _within_memory(snapshots: Snapshots, wanted: int) -> int:
    room = max(1, BASIS_BYTES // (snapshots.static.size * snapshots.runs.dtype.itemsize))
    if wanted > room:
        full = f"Keeping {room} modes, which fill {BASIS_BYTES / 2**30:g} GiB."
        warnings.warn(f"{full} With more memory, modes={wanted} is more accurate.", stacklevel=5)
    return min(wanted, room)
