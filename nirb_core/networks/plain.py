"""The plain network: parameters straight to every cell, with no POD."""

from dataclasses import replace

import numpy as np

from ..labels.runs import Runs
from ..pod import Basis, rank
from ..recipe import Recipe
from ..reduced_model import ReducedModel
from ..regression import average_repeats
from ..snapshots import Snapshots
from ..uncertainty.cross_validation import CrossValidation, of_runs
from ..uncertainty.error_bars import ErrorBars
from .network import Network


class PlainRecipe(Recipe):
    """The network's outputs are the snapshots' columns themselves."""

    def cells(self, runs: Runs) -> tuple[Snapshots, np.ndarray, np.ndarray]:
        """The snapshots, and the distinct runs' parameters and values."""
        if self.layout.name == "maps":
            raise ValueError("With basis=None, time_layout must be 'trajectories' or 'input'.")
        if np.any(runs.weights != ~np.isnan(runs.summary.mean)):
            raise ValueError("weights belong to the POD, which basis=None skips.")
        snapshots = Snapshots.collect(runs, self.layout, self.static, self.min_max)
        return snapshots, *average_repeats(runs.mu, self.layout.by_run(snapshots.matrix()))

    def fit(self, runs: Runs) -> tuple[ReducedModel, CrossValidation]:
        """Train on all cells, and write the result in the form that every surrogate has.

        A network's linear last layer holds one map for each value that feeds it, so it is a basis
        too: one that was learnt by descent. Making those maps orthonormal changes no prediction.
        """
        snapshots, mu, u = self.cells(runs)
        regression = self.trainer.fit(*self.layout.training_data(mu, u))
        network = regression.regressor
        assert isinstance(network, Network)
        maps = np.where(np.isnan(snapshots.static), 0.0, network.head)
        U, sigma, _ = np.linalg.svd(maps, full_matrices=False)
        U, sigma = U[:, : rank(sigma)], np.where(sigma > 0, sigma, 1.0)[: rank(sigma)]
        basis = Basis(np.vstack([snapshots.static, (U / sigma).T @ maps]), snapshots.weights, sigma)
        regression = replace(regression, regressor=replace(network, head=U * sigma))
        folds = PlainCrossValidation(self.trainer, self.layout, basis, mu, u, *of_runs(runs))
        return ReducedModel(basis, regression, self.layout, runs.transform), folds


class PlainCrossValidation(CrossValidation):
    """Each fold trains a network on all cells again."""

    def error_bars(self) -> ErrorBars:
        bars = self.bars_of_columns()
        return replace(bars, errors=bars.errors @ self.basis.modes.T)

    def expand(self, targets: np.ndarray) -> np.ndarray:
        return self.basis.static + targets
