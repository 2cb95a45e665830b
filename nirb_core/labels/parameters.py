"""Parameters, with their ranges and distributions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from .checks import check_choice

#: A normal parameter's range is its mean plus and minus this many standard deviations.
SIGMAS = 3.0


@dataclass(frozen=True)
class Parameter:
    """One uncertain input of a simulator.

    Parameters
    ----------
    name
        The keyword under which the simulator takes it.
    low, high
        Its range. A surrogate refuses values outside it.
    scale
        ``"linear"`` or ``"log"``: the scale in which it is distributed. A regressor may see it in
        the other, if the field follows that better.
    distribution
        ``"uniform"`` in that scale, or ``"normal"`` in that scale, where the range is the mean
        ± 3 standard deviations and draws are truncated to it. Lognormal is ``"log"`` with
        ``"normal"``.
    units
        Free text, carried into files and figures.
    """

    name: str
    low: float
    high: float
    scale: str = "linear"
    distribution: str = "uniform"
    units: str = ""

    def __post_init__(self) -> None:
        who = f"Parameter {self.name!r}:"
        check_choice(f"{who} scale", self.scale, ("linear", "log"))
        check_choice(f"{who} distribution", self.distribution, ("uniform", "normal"))
        if not -np.inf < self.low <= self.high < np.inf:
            raise ValueError(f"{who} ({self.low:g}, {self.high:g}) must be finite, with low first.")
        if self.scale == "log" and self.low <= 0:
            raise ValueError(f"{who} a log scale needs positive values, not {self.low:g}.")

    @classmethod
    def from_coordinate(cls, coordinate: xr.DataArray) -> Parameter:
        """Read a snapshot set's coordinate, and choose whatever its attributes leave open.

        Without ``scale``, values that are positive, span a factor of four or more and lie more
        evenly in their logarithm get a log scale. Without ``parameter_range``, the range is the
        sampled one, widened by a tenth on each side in that scale, but only half-way to zero.
        """
        name, attrs = str(coordinate.name), coordinate.attrs
        values = coordinate.values.astype(float)
        ends = np.asarray(attrs.get("parameter_range", (values.min(), values.max())), dtype=float)
        if ends.shape != (2,):
            raise ValueError(f"Parameter {name!r}: parameter_range must be (low, high).")
        lowest = min(ends[0], values.min())
        scale = attrs.get("scale", "log" if lowest > 0 and _even_in_log(values) else "linear")
        described = (scale, attrs.get("distribution", "uniform"), str(attrs.get("units", "")))
        if scale == "log" and lowest <= 0:
            raise ValueError(f"Parameter {name!r} has a log scale, but reaches {lowest:g}.")
        if "parameter_range" not in attrs and ends[0] < ends[1]:
            ends = cls(name, ends[0], ends[1], *described).from_unit([-0.1, 1.1])
            if scale == "linear" and values.min() >= 0:
                ends[0] = max(ends[0], values.min() / 2)
            if values.max() <= 0:
                ends[1] = min(ends[1], values.max() / 2)
        return cls(name, float(ends[0]), float(ends[1]), *described)

    def narrowed_to(self, values: np.ndarray) -> Parameter:
        """The distribution that these values suggest, within the present range."""
        low, high = values.min(), values.max()
        if self.distribution == "normal":
            position = self.to_unit(values)
            ends = position.mean() + SIGMAS * position.std() * np.array([-1, 1])
            low, high = self.from_unit(ends).clip(self.low, self.high)
        return replace(self, low=float(low), high=float(high))

    @property
    def attrs(self) -> dict[str, Any]:
        """The attributes of this parameter's coordinate in a snapshot set."""
        return {
            "parameter_range": [self.low, self.high],
            "scale": self.scale,
            "distribution": self.distribution,
            "units": self.units,
        }

    def to_unit(self, values: ArrayLike) -> np.ndarray:
        """Position in the range, in the parameter's scale: 0 at ``low`` and 1 at ``high``."""
        values = np.asarray(values, dtype=float)
        if self.low == self.high:
            return np.full(values.shape, 0.5)
        if self.scale == "log":
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def from_unit(self, position: ArrayLike) -> np.ndarray:
        """The inverse of :meth:`to_unit`."""
        position = np.asarray(position, dtype=float)
        if self.scale == "log":
            return self.low * (self.high / self.low) ** position
        return self.low + (self.high - self.low) * position

    def quantile(self, probability: ArrayLike) -> np.ndarray:
        """The values below which the distribution holds these probabilities."""
        position = np.asarray(probability, dtype=float)
        if self.distribution == "normal":
            tail = ndtr(-SIGMAS)
            position = 0.5 + ndtri(tail + (1 - 2 * tail) * position) / (2 * SIGMAS)
        return np.clip(self.from_unit(position), self.low, self.high)

    def probability(self, values: ArrayLike) -> np.ndarray:
        """The inverse of :meth:`quantile`: 0 at ``low`` and below, and 1 at ``high`` and above."""
        position = self.to_unit(np.clip(values, self.low, self.high))
        if self.distribution == "uniform":
            return position
        tail = ndtr(-SIGMAS)
        return np.clip((ndtr(2 * SIGMAS * (position - 0.5)) - tail) / (1 - 2 * tail), 0, 1)


def _even_in_log(values: np.ndarray) -> bool:
    """Whether positive values span a factor of four and fill their range better in logarithm."""
    plain, log = (abs(x.mean() - (x.max() + x.min()) / 2) for x in (values, np.log(values)))
    spread = values.max() / values.min()
    return bool(spread >= 4 and log / np.log(spread) < plain / np.ptp(values))
