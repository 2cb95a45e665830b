"""From the parameters' own units to positions in their ranges, refusing what lies outside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .parameters import Parameter


@dataclass(frozen=True, eq=False)
class Box:
    """The ranges of several parameters, to check and scale many runs at once.

    A row of ``ranges`` has the low and high walls, 1 for a log scale, and the origin and width.
    """

    parameters: tuple[Parameter, ...]
    ranges: np.ndarray

    @classmethod
    def of(cls, parameters: Sequence[Parameter], scales: Sequence[str] = ()) -> Self:
        """The box of these parameters, on their own scales or on others.

        Its walls give a little, for values rounded in a file.
        """
        ends = np.array([(p.low, p.high) for p in parameters], dtype=float).T
        low, high = ends + 1e-7 * abs(ends) * [[-1], [1]]
        log = np.array(scales or [p.scale for p in parameters]) == "log"
        ends[:, log] = np.log(ends[:, log])
        width = np.where(ends[1] > ends[0], ends[1] - ends[0], np.inf)
        return cls(tuple(parameters), np.column_stack([low, high, log, ends[0], width]))

    @cached_property
    def _to_unit(self) -> Callable[[np.ndarray], tuple[np.ndarray, bool]]:
        from ..fast.compiled import to_unit

        return partial(to_unit, self.ranges)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Whether each entry of ``[run, parameter]`` is within its range."""
        return (values >= self.ranges[:, 0]) & (values <= self.ranges[:, 1])

    def to_unit(self, values: ArrayLike, extrapolate: bool) -> np.ndarray:
        """Positions in the ranges, 0 to 1 in the box's scales. Refuses what is outside.

        An index would put three or more choices in an order that they do not have. So each gets a
        column, which is 1 where it is taken. The first has the parameter's own, and the others
        follow after all parameters.
        """
        values = np.asarray(values, dtype=float)
        if values.ndim != 2 or values.shape[1] != len(self.parameters):
            names = [p.name for p in self.parameters]
            raise ValueError(f"{names} need the shape (runs, {len(names)}), not {values.shape}.")
        unit, inside = self._to_unit(values)
        if not inside:
            for column, run in np.argwhere(~self.holds(values).T):
                log = bool(self.ranges[column, 2])
                _check(self.parameters[column], log, values[run, column], extrapolate)
        return self._with_choices(unit, values, extrapolate) if self._discrete else unit

    def rescaled(self, mu: np.ndarray, other: Self) -> np.ndarray:
        """Positions in the ``other`` box, which has these parameters on other scales, in this."""
        mu = mu.copy()
        for i in np.flatnonzero(self.ranges[:, 2] != other.ranges[:, 2]):
            values = other.ranges[i, 3] + other.ranges[i, 4] * mu[:, i]
            values = np.log(values) if self.ranges[i, 2] else np.exp(values)
            mu[:, i] = (values - self.ranges[i, 3]) / self.ranges[i, 4]
        return mu

    @cached_property
    def _discrete(self) -> dict[int, Parameter]:
        return {i: p for i, p in enumerate(self.parameters) if p.discrete}

    @cached_property
    def owner(self) -> np.ndarray:
        """For each column that :meth:`to_unit` gives, the index of its parameter."""
        further = [len(p.choices) - 1 if len(p.choices) > 2 else 0 for p in self.parameters]
        own = np.arange(len(self.parameters))
        return np.r_[own, own.repeat(further)]

    def _with_choices(self, unit: np.ndarray, values: np.ndarray, extrapolate: bool) -> np.ndarray:
        unit = np.pad(unit, ((0, 0), (0, len(self.owner) - unit.shape[1])))
        for i, p in self._discrete.items():
            column = values[:, i]
            if p.choices and (odd := ~np.isin(column, range(len(p.choices)))).any():
                raise ValueError(
                    f"{p.name} = {column[odd][0]:g} is no index into {list(p.choices)}."
                )
            if (odd := column % 1 != 0).any() and not extrapolate:
                raise ValueError(f"{p.name} = {column[odd][0]:g} is not a whole number.")
            if len(p.choices) > 2:
                unit[:, self.owner == i] = column[:, None] == np.arange(len(p.choices))
        return unit


def _check(parameter: Parameter, log: bool, value: float, extrapolate: bool) -> None:
    said = f"{parameter.name} = {value:g}"
    if not np.isfinite(value):
        raise ValueError(f"{said} is not a finite number.")
    if parameter.choices:  # Between choices there is nothing to extrapolate along.
        if value in range(len(parameter.choices)):
            label = parameter.choices[int(value)]
            raise ValueError(f"{parameter.name} = {label} was in none of the training runs.")
        return
    if not extrapolate:
        raise ValueError(
            f"{said} is outside its range, {parameter.low:g} to {parameter.high:g}. "
            "Pass extrapolate=True to predict there anyway."
        )
    if log and value <= 0:
        raise ValueError(f"{said} must be positive: it is on a log scale.")
