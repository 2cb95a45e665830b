"""The standard deviation of a prediction: a map times a growth factor.

The map says where the field is hard to predict. The factor says how far the query lies from the
training runs. :mod:`.cross_validation` measures both.
"""

from dataclasses import dataclass

import numpy as np

from ..fast.blocks import parts
from ..gaussian_process import SharedProcess
from ..reduced_model import ReducedModel
from .between_times import GAP_FACTOR, interpolation_variance

#: Half the width of a normal distribution's central 95 %, in standard deviations.
BAND = 1.959964
#: Beyond the region in which errors were measured, the bars double within this share of its width.
DOUBLING = 0.05


@dataclass(frozen=True, eq=False)
class Growth:
    """How errors grow with the posterior variance of the shared process.

    That was measured for the process's inputs within ``region[low or high, input]``. Beyond it,
    errors grow faster than the process expects. Files of format 1 have no region.
    """

    floor: float
    power: float
    region: np.ndarray | None = None

    def __call__(self, variance: np.ndarray) -> np.ndarray:
        return (1 + variance / self.floor) ** (self.power / 2)

    def margin(self, x: np.ndarray) -> np.ndarray:
        """A further factor for each row of ``x``, which is one within the region."""
        if self.region is None:
            return np.ones(len(x))
        low, high = self.region
        beyond = (x - x.clip(low, high)) / (high - low)
        return 1 + np.linalg.norm(beyond, axis=1) / DOUBLING


@dataclass(frozen=True, eq=False)
class ErrorBars:
    """``deviation[time, cell]`` holds for a query whose growth factor is one.

    ``errors[run, time or 1, mode]`` are the left-out runs' errors in the coefficients, on the same
    scale: their mean outer product tells how errors in different cells go together.
    ``run_rmse[run]`` is each training run's error when it was left out, and NaN if it never was.

    The others are of the transformed field, and allow for caution. Without that, and in the field's
    own units, the error to expect on new runs is ``slope`` times as large.
    """

    process: SharedProcess
    growth: Growth
    deviation: np.ndarray
    errors: np.ndarray
    run_rmse: np.ndarray | None  # Files of format 1 have none.
    slope: float = 1.0
    gap_factor: float = GAP_FACTOR

    def growth_at(self, mu: np.ndarray) -> np.ndarray:
        """The factor on the map for each run."""
        margin = self.growth.margin(self.process.standardise(mu))
        return self.growth(self.process.variance(mu)) * margin

    def typical_variance(self, model: ReducedModel, mu: np.ndarray) -> np.ndarray:
        """The variance ``[time, cell]``, averaged over the runs ``mu``."""
        if model.transform.is_linear:
            return np.mean(self.growth_at(mu) ** 2) * self.deviation**2
        batches = (mu[part] for part in parts(len(mu), self.deviation.size))
        squares = (np.sum(self.standard_deviation(model, some) ** 2, axis=0) for some in batches)
        return np.nan_to_num(sum(squares)) / len(mu)

    def standard_deviation(
        self, model: ReducedModel, mu: np.ndarray, times: np.ndarray | None = None
    ) -> np.ndarray:
        """That of ``model.predict(mu, times)``, as ``[run, time, cell]``."""
        layout = model.layout
        if times is None or np.isin(times, layout.times).all():
            return self._at_stored_times(model, mu, times)
        knots, points = (layout.curve.stretch(layout.times, t) for t in (layout.times, times))
        linear = np.array([np.interp(points, knots, row) for row in np.eye(len(knots))]).T
        between = interpolation_variance(model.predict(mu), layout, times, self.gap_factor)
        return np.sqrt(linear @ self._at_stored_times(model, mu, None) ** 2 + between)

    def _at_stored_times(
        self, model: ReducedModel, mu: np.ndarray, times: np.ndarray | None
    ) -> np.ndarray:
        masked = np.isnan(model.basis.static).reshape(-1, model.cells)
        deviation = np.where(masked, np.nan, self.deviation)
        if times is not None:
            deviation = model.layout.interpolate(deviation, times)
        deviation = self.growth_at(mu)[:, None, None] * deviation
        if model.transform.is_linear:
            return deviation
        predicted = model.predict_transformed(mu, times).astype(float)
        return model.transform.half_width(predicted, BAND * deviation) / BAND
