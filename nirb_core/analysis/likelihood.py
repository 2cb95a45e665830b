r"""How well parameters explain one set of observations.

The misfit between observations and surrogate is normal, with the covariance

.. math:: C = C_\text{data} + C_\text{model} + g(\mu)^2\, C_\text{surrogate} .

The last term is that of the error bars, and lies in the span of the modes. So the observations are
whitened by the other terms and projected onto that span once, and their number then costs nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, orth, solve_triangular
from scipy.spatial.distance import cdist

from ..surrogate import Surrogate
from ..uncertainty.between_times import interpolation_variance
from .observations import Observations
from .sampling import draw

#: Correlated model error needs a full matrix between the observations.
MAX_CORRELATED = 5000


@dataclass(frozen=True, eq=False)
class Whitening:
    """Turns residuals into independent ones with a variance of 1, and takes any offset out.

    ``root`` is the covariance's Cholesky factor, or just the deviations if those are independent.
    ``offset_shares[point]`` give the best offset from the residuals, and are 0 if there is none.
    """

    root: np.ndarray
    offset_shares: np.ndarray

    @classmethod
    def of(
        cls,
        data: Observations,
        variance: np.ndarray,
        offset: bool,
        discrepancy: tuple[float, float] | None,
    ) -> Self:
        """For independent errors of this ``variance``, plus the discrepancy's correlated ones."""
        if discrepancy is None or not len(variance):
            root, precision = np.sqrt(variance), 1 / variance
        else:
            root = np.linalg.cholesky(np.diag(variance) + correlated(data, discrepancy))
            precision = cho_solve((root, True), np.ones(len(root)))
        # A flat prior on the offset: whatever a constant explains says nothing.
        return cls(root, precision / precision.sum() if offset else np.zeros(len(root)))

    def solve(self, columns: np.ndarray) -> np.ndarray:
        """The covariance's inverse times ``columns[point, ...]``."""
        if self.root.ndim == 1:
            return (columns.T / self.root**2).T
        return cho_solve((self.root, True), columns)

    def without_offset(self, residuals: np.ndarray) -> np.ndarray:
        """``residuals[run, point]``, less each run's best offset."""
        return residuals - (residuals @ self.offset_shares)[:, None]

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Whiten each of ``columns[point, column]``."""
        columns = self.without_offset(columns.T).T
        if self.root.ndim == 1:
            return columns / self.root[:, None]
        return solve_triangular(self.root, columns, lower=True, check_finite=False)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The misfit is ``alpha @ design - target``, with variances ``1 + growth² * variances``.

    ``unreachable`` is the whitened sum of squares outside the modes' span, which no parameters can
    change.
    """

    model: Surrogate
    data: Observations
    design: np.ndarray
    target: np.ndarray
    variances: np.ndarray
    unreachable: float
    whitening: Whitening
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
        static, design = linear_form_at(model, data)
        errors = model.error_bars.errors.reshape(len(model.error_bars.errors), -1)
        variance = data.sigma**2 + variance_outside_modes(model, data, errors @ design)
        variance += variance_between_times(model, data)
        whitening = Whitening.of(data, variance, offset, discrepancy)
        fixed = variance + (discrepancy[0] ** 2 if discrepancy else 0)
        parts = np.array([fixed, np.mean((errors @ design) ** 2, axis=0)])
        columns = whitening(np.vstack([data.values - static, design]).T)
        span = orth(columns[:, 1:], rcond=1e-13)
        unreachable = float(np.sum((columns[:, 0] - span @ (span.T @ columns[:, 0])) ** 2))
        columns = span.T @ columns
        seen = errors @ columns[:, 1:].T
        variances, axes = np.linalg.eigh(seen.T @ seen / len(seen))
        design, target = columns[:, 1:].T @ axes, columns[:, 0] @ axes
        variances = variances.clip(min=0)
        return cls(model, data, design, target, variances, unreachable, whitening, parts)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The log likelihood of each ``[run, parameter]``, up to a constant."""
        misfit, variance = self._within_modes(values)
        return -0.5 * np.sum(misfit**2 / variance + np.log(variance), axis=1)

    def misfit(self, values: np.ndarray) -> float:
        """For one run's parameters, the residuals' root mean square in standard deviations."""
        misfit, variance = self._within_modes(values[None])
        squares = np.sum(misfit**2 / variance) + self.unreachable
        return float(np.sqrt(squares / len(self.data.values)))

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Observed less predicted ``[run, point]``, without the best offset if there is one."""
        static, design = linear_form_at(self.model, self.data)
        predicted = static + self.model.coefficients(values).reshape(len(values), -1) @ design
        return self.whitening.without_offset(self.data.values - predicted)

    def _within_modes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The misfit and its variances, each ``[run, direction]``."""
        model = self.model
        misfit = model.coefficients(values).reshape(len(values), -1) @ self.design - self.target
        growth = model.error_bars.growth_at(model.training.box.to_unit(values, extrapolate=False))
        return misfit, 1 + np.outer(growth**2, self.variances)


def linear_form_at(model: Surrogate, data: Observations) -> tuple[np.ndarray, np.ndarray]:
    """The static part at the points, and ``[coefficient, point]``: what each one adds there."""
    rows, layout = model.reduced.linear_form(), model.reduced.layout
    if len(rows) > 1:  # Time is in the modes. Otherwise each stored time has its own coefficients.
        seen = data.see(rows.swapaxes(0, 1), layout)
        design = seen[1:]
    else:
        seen, blend = (data.space @ rows[0].T).T, layout.curve.matrix(layout.times, data.times)
        design = (blend.T[:, None] * seen[1:]).reshape(-1, len(data.values))
    if np.isnan(seen[0]).any():
        place = data.places[np.isnan(seen[0])][0]
        raise ValueError(f"An observation at {place} is outside the grid: the field is masked.")
    return seen[0], design


def variance_outside_modes(model: Surrogate, data: Observations, errors: np.ndarray) -> np.ndarray:
    """The variance of truncation, for typical parameters. ``errors`` are those within the modes."""
    growth = np.mean(model.error_bars.growth_at(_typical(model)) ** 2)
    deviation = data.see(model.error_bars.deviation[None], model.reduced.layout)[0]
    return growth * (deviation**2 - np.mean(errors**2, axis=0)).clip(min=0)


def variance_between_times(model: Surrogate, data: Observations) -> np.ndarray:
    """The variance of interpolation in time, for typical parameters."""
    layout, variance = model.reduced.layout, np.zeros(len(data.times))
    unstored = np.setdiff1d(data.times, layout.times)
    if not len(unstored):
        return variance
    typical, gap_factor = _typical(model), model.error_bars.gap_factor
    fields = model.reduced.predict(typical).reshape(-1, model.grid.cells)
    for time in unstored:
        now = data.times == time
        series = (data.space[now] @ fields.T).T.reshape(len(typical), len(layout.times), -1)
        between = interpolation_variance(series, layout, np.array([time]), gap_factor)
        variance[now] = between.mean(axis=0)[0]
    return variance


def _typical(model: Surrogate) -> np.ndarray:
    return model.training.box.to_unit(draw(model.inputs, 16, seed=0)[0], extrapolate=False)


def correlated(data: Observations, discrepancy: tuple[float, float]) -> np.ndarray:
    """The covariance of the simulator's own errors at the points."""
    if np.shape(discrepancy) != (2,) or not all(0 < value < np.inf for value in discrepancy):
        raise ValueError(f"discrepancy must be a positive size and length, not {discrepancy!r}.")
    if len(data.values) > MAX_CORRELATED:
        raise ValueError(
            f"A discrepancy allows {MAX_CORRELATED:,} observations, not {len(data.values):,}."
        )
    size, length = discrepancy
    return size**2 * np.exp(-cdist(data.places, data.places) / length)
