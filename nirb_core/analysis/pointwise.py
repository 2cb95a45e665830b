"""The likelihood where no shortcut holds, so that each point is predicted.

That is so for a field with a transform, and for data with values beyond a detection limit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..surrogate import Surrogate
from ..uncertainty.error_bars import BAND
from .censoring import Limits
from .likelihood import (
    Whitening,
    correlated,
    linear_form_at,
    variance_between_times,
    variance_outside_modes,
)
from .observations import Observations


@dataclass(frozen=True, eq=False)
class PointwiseLikelihood:
    """A point is interpolated from a few cells and times, and ``shares[point, entry]`` says how.

    Those entries are linear in the coefficients until the transform is undone. The surrogate's
    error is a sum of fixed patterns, whose amplitudes are independent and have the growth factor
    as their standard deviation. At the measured points and whitened, the ``patterns[point,
    pattern]`` are orthogonal.
    """

    model: Surrogate
    data: Observations
    whitening: Whitening
    shares: sparse.csr_array
    static: np.ndarray
    design: np.ndarray
    patterns: np.ndarray
    limits: Limits | None
    variance_parts: np.ndarray  # [what is fixed, what grows with the growth factor][point]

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
        errors = model.error_bars.errors.reshape(len(model.error_bars.errors), -1)
        variance, errors = _in_own_units(model, data, (shares @ (errors @ design).T).T)

        measured = data.side == 0
        if offset and not measured.any():
            raise ValueError("An offset needs measured values, but these are all limits.")
        whitening = Whitening.of(data.select(measured), variance[measured], offset, discrepancy)
        axes, sizes, _ = np.linalg.svd(errors.T / np.sqrt(len(errors)), full_matrices=False)
        patterns = axes * sizes
        # Rows of zeros change nothing, but make the SVD give a whole rotation for any few points.
        padded = np.vstack([whitening(patterns[measured]), np.zeros((len(sizes), len(sizes)))])
        patterns = patterns @ np.linalg.svd(padded, full_matrices=False).Vh.T

        limits = None
        if not measured.all():
            between = correlated(data, discrepancy) if discrepancy else None
            limits = Limits.of(data.side, variance, between, whitening, patterns)
        fixed = variance + (discrepancy[0] ** 2 if discrepancy else 0)
        parts = np.array([fixed, np.mean(errors**2, axis=0)])
        seen = whitening(patterns[measured])
        return cls(model, data, whitening, shares, static, design, seen, limits, parts)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The log likelihood of each ``[run, parameter]``, up to a constant."""
        residuals, growth = self._differences(values), self._growth(values)
        squares, amplitudes, variances = self._explain(residuals, growth)
        of_measured = -0.5 * (squares + np.log(growth**2 / variances).sum(axis=1))
        if self.limits is None:
            return of_measured
        return of_measured + self.limits.log_probability(residuals, amplitudes, variances)

    def misfit(self, values: np.ndarray) -> float:
        """For one run's parameters, the residuals' root mean square in standard deviations."""
        residuals = self._differences(values[None])
        squares, amplitudes, variances = self._explain(residuals, self._growth(values[None]))
        if self.limits is not None:
            scores = self.limits.scores(residuals, amplitudes, variances)
            squares = squares + np.sum(scores.clip(max=0) ** 2)
        return float(np.sqrt(squares[0] / len(self.data.values)))

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Observed (or the limit) less predicted ``[run, point]``, without the best offset."""
        residuals = self._differences(values)
        offsets = residuals[:, self.data.side == 0] @ self.whitening.offset_shares
        return residuals - offsets[:, None]

    def _differences(self, values: np.ndarray) -> np.ndarray:
        alpha = self.model.coefficients(values).reshape(len(values), -1)
        transform = self.model.reduced.transform
        entries = transform.inverse(self.static + alpha @ self.design)
        return self.data.values - transform.bounded(self.shares @ entries.T).T

    def _growth(self, values: np.ndarray) -> np.ndarray:
        mu = self.model.training.box.to_unit(values, extrapolate=False)
        return self.model.error_bars.growth_at(mu)[:, None]

    def _explain(self, residuals: np.ndarray, growth: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each run's sum of squares, and the amplitudes' means and variances given the data."""
        whitened = self.whitening(residuals[:, self.data.side == 0].T).T
        variances = 1 / (1 / growth**2 + np.sum(self.patterns**2, axis=0))
        amplitudes = variances * (whitened @ self.patterns)
        left = whitened - amplitudes @ self.patterns.T
        squares = np.sum(left**2, axis=1) + np.sum((amplitudes / growth) ** 2, axis=1)
        return squares, amplitudes, variances


def _in_own_units(
    model: Surrogate, data: Observations, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The variance of all independent errors, and the surrogate's ``errors[run, point]``.

    Those are of the transformed field. To bring them into the field's units, take the inverse's
    slope where it will matter: near the observed values.
    """
    outside = variance_outside_modes(model, data, errors)
    width = BAND * np.sqrt(outside + np.mean(errors**2, axis=0)) + 1e-300
    transform = model.reduced.transform
    near = transform.forward(transform.bounded(data.values))
    slope = transform.half_width(near, width) / width
    return data.sigma**2 + slope**2 * outside + variance_between_times(model, data), slope * errors


def _entries(model: Surrogate, data: Observations) -> tuple[sparse.csr_array, Observations]:
    """The points' ``shares``, and the entries as observations of one cell at one stored time."""
    layout, space = model.reduced.layout, data.space.tocoo()
    weights = space.data[:, None] * layout.curve.matrix(layout.times, data.times)[space.row]
    pair, stored = np.nonzero(abs(weights) > 1e-9)
    point, numbers = space.row[pair], np.arange(len(pair))
    cells = sparse.csr_array(
        (np.ones(len(pair)), (numbers, space.col[pair])), (len(pair), space.shape[1])
    )
    entries = replace(data.select(point), times=layout.times[stored], space=cells)
    return sparse.csr_array((weights[pair, stored], (point, numbers))), entries
