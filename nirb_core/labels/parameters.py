"""Parameters, with their ranges and distributions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from .checks import check_choice
from .choices import SWITCH, Choice, checked_choices, index_of, is_switch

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
    integer
        Whether it takes only whole numbers, from ``low`` to ``high``.
    choices
        Those of a parameter that :meth:`categorical` or :meth:`switch` made. In plain arrays, and
        in ``low`` and ``high``, a choice is its index among these.
    """

    name: str
    low: float
    high: float
    scale: str = "linear"
    distribution: str = "uniform"
    units: str = ""
    integer: bool = False
    choices: tuple[Choice, ...] = ()

    def __post_init__(self) -> None:
        who = f"Parameter {self.name!r}:"
        check_choice(f"{who} scale", self.scale, ("linear", "log"))
        check_choice(f"{who} distribution", self.distribution, ("uniform", "normal"))
        if not -np.inf < self.low <= self.high < np.inf:
            raise ValueError(f"{who} ({self.low:g}, {self.high:g}) must be finite, with low first.")
        if self.scale == "log" and self.low <= 0:
            raise ValueError(f"{who} a log scale needs positive values, not {self.low:g}.")
        object.__setattr__(self, "choices", checked_choices(self.name, self.choices))
        if self.discrete and (self.low % 1 or self.high % 1):
            raise ValueError(f"{who} ({self.low:g}, {self.high:g}) must be whole numbers.")
        if self.choices and not 0 <= self.low <= self.high < len(self.choices):
            raise ValueError(f"{who} low and high are indices into {list(self.choices)}.")

    @classmethod
    def categorical(cls, name: str, choices: Iterable[Choice], units: str = "") -> Parameter:
        """One of several equally likely ``choices`` that have no order, such as rock types."""
        if not (listed := checked_choices(name, choices)):
            raise ValueError(f"Parameter {name!r} needs at least one choice.")
        return cls(name, 0, len(listed) - 1, units=units, choices=listed)

    @classmethod
    def switch(cls, name: str) -> Parameter:
        """False or True, with equal probability."""
        return cls.categorical(name, SWITCH)

    @classmethod
    def normal(
        cls, name: str, mean: float, deviation: float, scale: str = "linear", units: str = ""
    ) -> Parameter:
        """A normal parameter by its mean and standard deviation, cut off at three deviations.

        With ``scale="log"`` it is lognormal. The two numbers are still those of the values, in
        their own units, and not of their logarithms.
        """
        if not deviation > 0:
            raise ValueError(
                f"Parameter {name!r}: the deviation must be positive, not {deviation}."
            )
        sides = np.array([-SIGMAS, SIGMAS])
        low, high = mean + sides * deviation
        if scale == "log":
            if mean <= 0:
                raise ValueError(
                    f"Parameter {name!r}: on a log scale the mean must be positive, not {mean:g}. "
                    "Give that of the values, and not of their logarithms."
                )
            variance = np.log1p((deviation / mean) ** 2)  # That of the logarithms.
            low, high = mean * np.exp(sides * np.sqrt(variance) - variance / 2)
        return cls(name, float(low), float(high), scale, "normal", units)

    @classmethod
    def from_coordinate(cls, coordinate: xr.DataArray) -> Parameter:
        """Read a snapshot set's coordinate, and choose whatever its attributes leave open.

        Without ``scale``, values that are positive, span a factor of four or more and lie more
        evenly in their logarithm get a log scale. Without ``parameter_range``, the range is the
        sampled one, widened by a tenth on each side in that scale, but only half-way to zero.
        """
        name, attrs = str(coordinate.name), coordinate.attrs
        if coordinate.dtype.kind == "b":
            return cls.switch(name)
        if "choices" in attrs:
            return cls.categorical(name, np.ravel(attrs["choices"]), str(attrs.get("units", "")))
        values, integer = coordinate.values.astype(float), bool(attrs.get("integer", False))
        ends = np.asarray(attrs.get("parameter_range", (values.min(), values.max())), dtype=float)
        if ends.shape != (2,):
            raise ValueError(f"Parameter {name!r}: parameter_range must be (low, high).")
        lowest = min(ends[0], values.min())
        scale = attrs.get("scale", "log" if lowest > 0 and _even_in_log(values) else "linear")
        described = (scale, attrs.get("distribution", "uniform"), str(attrs.get("units", "")))
        if scale == "log" and lowest <= 0:
            raise ValueError(f"Parameter {name!r} has a log scale, but reaches {lowest:g}.")
        if "parameter_range" not in attrs and ends[0] < ends[1] and not integer:
            ends = cls(name, ends[0], ends[1], *described).from_unit([-0.1, 1.1])
            if scale == "linear" and values.min() >= 0:
                ends[0] = max(ends[0], values.min() / 2)
            if values.max() <= 0:
                ends[1] = min(ends[1], values.max() / 2)
        return cls(name, float(ends[0]), float(ends[1]), *described, integer)

    def narrowed_to(self, values: np.ndarray) -> Parameter:
        """The distribution that these values suggest, within the present range."""
        if self.discrete:  # Its range was never widened.
            return self
        low, high = values.min(), values.max()
        if self.distribution == "normal":
            position = self.to_unit(values)
            ends = position.mean() + SIGMAS * position.std() * np.array([-1, 1])
            low, high = self.from_unit(ends).clip(self.low, self.high)
        return replace(self, low=float(low), high=float(high))

    @property
    def discrete(self) -> bool:
        """Whether plain arrays hold it as whole numbers: an integer, or a choice's index."""
        return self.integer or bool(self.choices)

    def to_numbers(self, labels: Any) -> np.ndarray:
        """Values as people write them, as the numbers that plain arrays hold."""
        if not self.choices:
            return np.asarray(labels, dtype=float)
        codes, distinct = pd.factorize(np.ravel(np.asarray(labels, object)), use_na_sentinel=False)
        indices = [index_of(label, self.choices) for label in distinct]
        if None in indices:
            raise ValueError(
                f"{self.name} = {distinct[indices.index(None)]!r} is none of its choices, "
                f"{list(self.choices)}."
            )
        return np.array(indices, dtype=float)[codes].reshape(np.shape(labels))

    def to_labels(self, numbers: ArrayLike) -> np.ndarray:
        """The inverse of :meth:`to_numbers`: choices, whole numbers, or the numbers as they are."""
        numbers = np.asarray(numbers, dtype=float)
        if self.choices:
            return np.array(self.choices)[np.rint(numbers).astype(int)]
        return numbers.astype(int) if self.integer and not (numbers % 1).any() else numbers

    def coordinate(self, numbers: ArrayLike) -> xr.Variable:
        """A column of a plain array, as this parameter's coordinate in a snapshot set."""
        return xr.Variable("sample", self.to_labels(numbers), self.attrs)

    @property
    def attrs(self) -> dict[str, Any]:
        """The attributes of this parameter's coordinate in a snapshot set."""
        if is_switch(self.choices):  # Its type says it all.
            return {"units": self.units}
        if self.choices:
            return {"choices": list(self.choices), "units": self.units}
        return {
            **({"integer": 1} if self.integer else {}),
            "parameter_range": [self.low, self.high],
            "scale": self.scale,
            "distribution": self.distribution,
            "units": self.units,
        }

    @property
    def _ends(self) -> tuple[float, float]:
        """A whole number stands for all that round to it: so each has a slice of the range."""
        return (self.low - 0.5, self.high + 0.5) if self.discrete else (self.low, self.high)

    def to_unit(self, values: ArrayLike) -> np.ndarray:
        """Position in the range, in the parameter's scale: 0 at its low end and 1 at its high."""
        values, (low, high) = np.asarray(values, dtype=float), self._ends
        if self.low == self.high:
            return np.full(values.shape, 0.5)
        if self.scale == "log":
            return np.log(values / low) / np.log(high / low)
        return (values - low) / (high - low)

    def from_unit(self, position: ArrayLike) -> np.ndarray:
        """The inverse of :meth:`to_unit`. A discrete parameter gets the nearest of its values."""
        position, (low, high) = np.asarray(position, dtype=float), self._ends
        if self.scale == "log":
            values = low * (high / low) ** position
        else:
            values = low + (high - low) * position
        return np.floor(values + 0.5).clip(self.low, self.high) if self.discrete else values

    def quantile(self, probability: ArrayLike) -> np.ndarray:
        """The values below which the distribution holds these probabilities."""
        position = np.asarray(probability, dtype=float)
        if self.distribution == "normal":
            tail = ndtr(-SIGMAS)
            position = 0.5 + ndtri(tail + (1 - 2 * tail) * position) / (2 * SIGMAS)
        return np.clip(self.from_unit(position), self.low, self.high)

    def probability(self, values: ArrayLike) -> np.ndarray:
        """The inverse of :meth:`quantile`. Values beyond the range count as at its ends."""
        position = self.to_unit(np.clip(values, *self._ends))
        if self.distribution == "uniform":
            return position
        tail = ndtr(-SIGMAS)
        return np.clip((ndtr(2 * SIGMAS * (position - 0.5)) - tail) / (1 - 2 * tail), 0, 1)

    def __str__(self) -> str:
        """Its range and distribution, in words."""
        if self.choices:
            allowed = self.choices[int(self.low) : int(self.high) + 1]
            span = f"{' or '.join(map(str, allowed))} {self.units}".rstrip()
        else:
            span = f"{self.low:.4g} to {self.high:.4g} {self.units}".rstrip()
        if self.low == self.high:
            return f"{span}, constant"
        if self.choices:
            return span
        whole = "whole numbers, " if self.integer else ""
        return f"{span}, {whole}{self.distribution} on a {self.scale} scale"


def as_table(parameters: Sequence[Parameter], values: np.ndarray) -> pd.DataFrame:
    """``values[run, parameter]`` as a design: a row for each run, with choices by their names."""
    columns = {p.name: p.to_labels(values[:, i]) for i, p in enumerate(parameters)}
    if len(columns) != len(parameters):
        raise ValueError(f"Parameter names repeat: {[p.name for p in parameters]}.")
    return pd.DataFrame(columns).rename_axis("sample")


def as_array(parameters: Sequence[Parameter], table: pd.DataFrame | Mapping) -> np.ndarray:
    """The inverse of :func:`as_table`. Other columns play no part."""
    return np.column_stack([p.to_numbers(table[p.name]) for p in parameters])


def _even_in_log(values: np.ndarray) -> bool:
    """Whether positive values span a factor of four and fill their range better in logarithm."""
    plain, log = (abs(x.mean() - (x.max() + x.min()) / 2) for x in (values, np.log(values)))
    spread = values.max() / values.min()
    return bool(spread >= 4 and log / np.log(spread) < plain / np.ptp(values))
