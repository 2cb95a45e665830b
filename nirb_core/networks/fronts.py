"""When a network does better with time as an input, and maps for modes.

A front that passes early in one run and late in another makes every trajectory new, but the maps
recur. A network can learn that one run goes through the states of another, only later.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..gaussian_process import SharedProcess
from ..labels.runs import Runs
from ..pod import decompose, truncation_errors
from ..recipe import Recipe, Truncation
from ..reduced_model import ReducedModel
from ..regression import average_repeats
from ..snapshots import Snapshots
from ..time_layouts import TimeAsInput
from ..uncertainty.cross_validation import CrossValidation

#: Trajectories hardly compress if half as many of them as there are runs leave out this share.
SLOW_DECAY = 1e-3


@dataclass(frozen=True, eq=False)
class FrontRecipe(Recipe):
    """A recipe of trajectories that first tries time as an input, with up to so many ``maps``."""

    maps: int

    def fit(self, runs: Runs) -> tuple[ReducedModel, CrossValidation]:
        recipe, fitted = self.choose(runs)
        return fitted or recipe.fit(runs)

    def choose(self, runs: Runs) -> tuple[Recipe, tuple[ReducedModel, CrossValidation] | None]:
        """The better recipe, and its fit if it had to be made to tell."""
        trajectories = Recipe(self.layout, self.static, self.min_max, self.truncation, self.trainer)
        to_beat = self._error_of_trajectories(runs)
        if to_beat is None:
            return trajectories, None
        layout = TimeAsInput(self.layout.times, self.layout.curve)
        truncation = Truncation(at_most=self.maps)
        with_time = replace(trajectories, layout=layout, truncation=truncation)
        model, folds = with_time.fit(runs)
        r = len(model.basis.modes)
        misfit = np.linalg.norm(model.coefficients(folds.mu) - folds.targets[..., :r])
        # Trajectories hold any forcing, however erratic. A network may fail on its training runs.
        if misfit + truncation_errors(model.basis.singular_values)[r] < to_beat / 2:
            return with_time, (model, folds)
        return trajectories, None

    def _error_of_trajectories(self, runs: Runs) -> float | None:
        """Their leave-one-out error, or None if time as an input is not worth trying.

        It takes many evenly spread times, one mask and set of weights, and slow compression.
        """
        gaps, masked = np.diff(self.layout.times), np.isnan(runs.summary.mean)
        if len(gaps) < 9 or gaps.max() > 3 * gaps.min():
            return None
        if np.any(runs.weights != runs.weights[0]) or np.any(masked != masked[0]):
            return None
        snapshots = Snapshots.collect(runs, self.layout, self.static, self.min_max)
        sigma, coefficients = decompose(snapshots)
        mu, alpha = average_repeats(runs.mu, coefficients)
        errors = truncation_errors(sigma)
        if errors[min(len(sigma), len(mu) // 2)] <= SLOW_DECAY * errors[0]:
            return None
        return SharedProcess.fit(mu, alpha).leave_one_out_error(alpha)
