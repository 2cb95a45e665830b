"""The online stage on plain arrays: parameters in, coefficients between, fields out."""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from .pod import Basis
from .regression import Regression
from .time_layouts import TimeLayout
from .transforms.transform import Transform


@dataclass(frozen=True, eq=False)
class ReducedModel:
    r""":math:`u(\mu) = u_0 + \alpha(\mu)\, \Psi`. Without ``times``, at all stored times.

    ``mu`` is scaled to run from 0 to 1: for physical values, use :class:`Surrogate`.
    With a ``transform``, that sum is a root or the logarithm of the field, or yet to be bounded.
    """

    basis: Basis
    regression: Regression
    layout: TimeLayout
    transform: Transform = Transform()

    def predict(self, mu: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """The fields ``[run, time, cell]``."""
        if self.interpolates_fields(times):
            return self.transform.bounded(self.layout.interpolate(self.predict(mu), times))
        return self.transform.inverse(self.predict_transformed(mu, times))

    def interpolates_fields(self, times: np.ndarray | None) -> TypeGuard[np.ndarray]:
        """Whether to interpolate the fields themselves, since a root of them may start steeply."""
        if times is None or self.transform.is_linear or self.layout.name == "input":
            return False
        return not np.isin(times, self.layout.times).all()

    def predict_transformed(self, mu: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """The sums of the modes ``[run, time, cell]``."""
        alpha = self.coefficients(mu, times)
        u = self.basis_at(times).expand_quickly(alpha)
        return u.reshape(len(mu), -1, self.cells)

    def coefficients(self, mu: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        """``alpha[run, mode]``, or ``alpha[run, time, mode]`` if each time is a snapshot."""
        return self.layout.coefficients(self.regression, mu, times)

    def basis_at(self, times: np.ndarray | None) -> Basis:
        """The basis for these times. It differs from ours only if the modes are trajectories."""
        if times is None or np.array_equal(times, self.layout.times):
            return self.basis
        rows, weights = self.layout.modes_at(self.basis.rows, self.basis.weights, times)
        return Basis(rows, weights, self.basis.singular_values)

    @property
    def cells(self) -> int:
        """The number of cells at one time."""
        return self.basis.rows.shape[1] // self.layout.times_per_snapshot

    def transformed_in(self, cells: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        """Part of those sums ``[run, stored time, cell]``, for analyses of very many runs."""
        u = self.basis.expand(alpha, self.layout.columns(cells, self.cells))
        return u.reshape(len(alpha), -1, len(cells))

    def linear_form(self) -> np.ndarray:
        """The static part and then the modes, as ``[time or 1, row, cell]``.

        It is for shortcuts that work on coefficients alone, because the sum is linear in them.
        """
        return self.basis.rows.reshape(len(self.basis.rows), -1, self.cells).swapaxes(0, 1)
