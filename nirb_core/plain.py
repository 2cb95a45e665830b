"""The plain network: parameters straight to every cell, with no POD."""

from dataclasses import replace

import numpy as np

from .error_bars import ErrorBars, Folds
from .pilot import Pilot
from .pod import Basis, rank
from .regression import Regression
from .regressors import Network
from .snapshots import Snapshots


class PlainFit(Folds):
    """The training runs, whose ``targets`` are the cells themselves."""

    def train(self, snapshots: Snapshots) -> tuple[Basis, Regression]:
        """Train on all cells, and write the result in the form that every surrogate has.

        A network's linear last layer holds one map for each value that feeds it, so it is a basis
        too: one that was learnt by descent. Making those maps orthonormal changes no prediction.
        """
        regression = self.method.fit(self.unit, self.targets, self.times)
        network = regression.regressor
        assert isinstance(network, Network)
        maps = network.head[:, 0] * ~np.isnan(snapshots.static)
        left, sigma, _ = np.linalg.svd(maps * np.sqrt(snapshots.weights), full_matrices=False)
        left, sigma = left[:, : rank(sigma)], np.where(sigma > 0, sigma, 1.0)[: rank(sigma)]
        rows = np.vstack([snapshots.static, (left / sigma).T @ maps])
        network = replace(network, head=(left * sigma)[:, None])
        return Basis(rows, snapshots.weights, sigma), replace(regression, regressor=network)

    def error_bars(self, basis: Basis) -> ErrorBars:
        """Cross-validate, training the network again for each fold."""
        pilot = Pilot.fit(self.unit, self.targets)
        errors, law = self.errors(self.predict, pilot)
        deviation = np.sqrt(np.mean(errors**2, axis=0)).reshape(len(self.times), -1)
        return ErrorBars(pilot, law, deviation, (errors * basis.weights) @ basis.modes.T)
