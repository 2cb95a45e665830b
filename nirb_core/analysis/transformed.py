"""The likelihood for a field that is not linear in its coefficients: each point is predicted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..surrogate import Surrogate
from ..uncertainty.error_bars import BAND
from .likelihood import Whitening, linear_form_at, variance_between_times, variance_outside_modes
from .observations import Observations


@dataclass(frozen=True, eq=False)
class TransformedLikelihood:
    """A point is interpolated from a few cells and times, and ``shares[point, entry]`` says how.

    Those entries are linear in the coefficients until the transform is undone. Along ``axes[point,
    direction]`` the whitened residuals have the variances ``1 + growth² * variances``, and else 1.
    """

    model: Surrogate
    data: Observations
    whitening: Whitening
    shares: sparse.csr_array
    static: np.ndarray
    design: np.ndarray
    axes: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(
        cls,
        model: Surrogate,
        data: Observations,
        offset: bool,
        discrepancy: tuple[float, float] | None,
    ) -> Self:
        """See :func:`nirb_core.calibrate`."""
        shares, entries = _entries(model, data)
        static, design = linear_form_at(model, entries)

        # The surrogate's errors are those of the transformed field. To bring them into the field's
        # units, take the inverse's slope where it will matter: near the observed values.
        errors = model.error_bars.errors.reshape(len(model.error_bars.errors), -1)
        errors = (shares @ (errors @ design).T).T
        outside = variance_outside_modes(model, data, errors)
        width = BAND * np.sqrt(outside + np.mean(errors**2, axis=0)) + 1e-300
        transform = model.reduced.transform
        near = transform.forward(transform.bounded(data.values))
        slope = transform.half_width(near, width) / width

        variance = data.sigma**2 + slope**2 * outside + variance_between_times(model, data)
        whitening = Whitening.of(data, variance, offset, discrepancy)
        axes, sizes, _ = np.linalg.svd(whitening((slope * errors).T), full_matrices=False)
        return cls(model, data, whitening, shares, static, design, axes, sizes**2 / len(errors))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The log likelihood of each ``[run, parameter]``, up to a constant."""
        squares, variance = self._squares(values)
        return -0.5 * (squares + np.log(variance).sum(axis=1))

    def misfit(self, values: np.ndarray) -> float:
        """For one run's parameters, the residuals' root mean square in standard deviations."""
        return float(np.sqrt(self._squares(values[None])[0][0] / len(self.data.values)))

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Observed less predicted ``[run, point]``, without the best offset if there is one."""
        alpha = self.model.coefficients(values).reshape(len(values), -1)
        transform = self.model.reduced.transform
        entries = transform.inverse(self.static + alpha @ self.design)
        predicted = transform.bounded(self.shares @ entries.T).T
        return self.whitening.without_offset(self.data.values - predicted)

    def _squares(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each run's sum of squares in standard deviations, and the variances along the axes."""
        mu = self.model.training.box.to_unit(values, extrapolate=False)
        variance = 1 + np.outer(self.model.error_bars.growth_at(mu) ** 2, self.variances)
        whitened = self.whitening(self.residuals(values).T).T
        along = whitened @ self.axes
        across = whitened - along @ self.axes.T
        return np.sum(across**2, axis=1) + np.sum(along**2 / variance, axis=1), variance


def _entries(model: Surrogate, data: Observations) -> tuple[sparse.csr_array, Observations]:
    """The points' ``shares``, and the entries as observations of one cell at one stored time."""
    layout, space = model.reduced.layout, data.space.tocoo()
    weights = space.data[:, None] * layout.curve.matrix(layout.times, data.times)[space.row]
    pair, stored = np.nonzero(abs(weights) > 1e-9)
    point, numbers = space.row[pair], np.arange(len(pair))
    cells = sparse.csr_array(
        (np.ones(len(pair)), (numbers, space.col[pair])), (len(pair), space.shape[1])
    )
    entries = Observations(
        data.values[point], data.sigma[point], data.places[point], layout.times[stored], cells
    )
    return sparse.csr_array((weights[pair, stored], (point, numbers))), entries
