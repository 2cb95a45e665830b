"""Reading what a user asks for: a mapping, a DataFrame or an xarray object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from .checks import check_units
from .grid import Grid, parameter_names
from .parameters import Parameter


@dataclass(frozen=True, eq=False)
class Query:
    """Parameter ``values[run, parameter]``, and the times asked for, if any.

    ``labels`` names the runs, and is None for a single run given as plain numbers. ``time`` is a
    single time, a list for all runs, or (along ``sample``) one time a run.
    """

    values: np.ndarray
    labels: np.ndarray | None
    time: xr.Variable | None

    @classmethod
    def read(cls, query: Any, parameters: Sequence[Parameter], grid: Grid) -> Self:
        """Take a query apart, and refuse missing or unknown names."""
        names = [p.name for p in parameters]
        if isinstance(query, xr.Dataset | xr.DataArray):
            given, labels, time_dim = _from_xarray(query, parameters, grid)
        elif isinstance(query, pd.DataFrame):
            if query.columns.has_duplicates:
                raise ValueError(f"The table repeats a column: {list(query.columns)}.")
            table = query.set_index("sample") if "sample" in query else query
            given, labels, time_dim = dict(table.items()), table.index.to_numpy(), "sample"
        elif isinstance(query, Mapping | pd.Series):
            given, labels, time_dim = dict(query), None, "time"
        else:
            raise ValueError(
                f"A query is a dict, a DataFrame or an xarray object that names {names}, not a "
                f"{type(query).__name__}. For a plain array, use evaluate."
            )
        time = None
        if grid.transient and "time" in given:
            times = _numbers("time", given.pop("time"))
            time = xr.Variable((time_dim,) * times.ndim, times)
        faults = {
            "Missing": [name for name in names if name not in given],
            "Unknown": [name for name in given if name not in names],
        }
        if found := [f"{fault} parameters: {wrong}." for fault, wrong in faults.items() if wrong]:
            raise ValueError(f"{' '.join(found)} The model's parameters are {names}.")
        columns = [_numbers(name, given[name]) for name in names]
        lengths = {name: len(c) for name, c in zip(names, columns, strict=True) if c.ndim}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"Lists in a query are paired, but their lengths differ: {lengths}.")
        runs = max(lengths.values(), default=1 if labels is None else len(labels))
        if labels is None and lengths:
            labels = np.arange(runs)
        return cls(np.column_stack([np.broadcast_to(c, runs) for c in columns]), labels, time)


def _from_xarray(
    runs: xr.Dataset | xr.DataArray, parameters: Sequence[Parameter], grid: Grid
) -> tuple[dict[Any, Any], np.ndarray | None, str]:
    present = runs.variables if isinstance(runs, xr.Dataset) else runs.coords
    units = {p.name: p.units for p in parameters}
    if grid.transient:
        units["time"] = grid.coords["time"].attrs.get("units", "")
    given = {name: runs[name] for name in [*parameter_names(runs), *units] if name in present}
    for name, values in given.items():
        check_units(repr(name), values.attrs.get("units"), units.get(name))
    labels = runs["sample"].values if "sample" in runs.dims else None
    paired = "time" in given and given["time"].dims == ("sample",)
    return given, labels, "sample" if paired else "time"


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name!r} must be numbers: {error}") from error
    if numbers.ndim > 1 or not numbers.size:
        raise ValueError(f"{name!r} must be a number or a list of them, not shape {numbers.shape}.")
    return numbers


@dataclass(frozen=True, eq=False)
class Box:
    """The ranges of several parameters, to check and scale many runs at once.

    A row of ``ranges`` has the low and high walls, 1 for a log scale, and the origin and width.
    """

    parameters: tuple[Parameter, ...]
    ranges: np.ndarray

    @classmethod
    def of(cls, parameters: Sequence[Parameter]) -> Self:
        """The box of these parameters. Its walls give a little, for values rounded in a file."""
        ends = np.array([(p.low, p.high) for p in parameters], dtype=float).T
        low, high = ends + 1e-7 * abs(ends) * [[-1], [1]]
        log = np.array([p.scale == "log" for p in parameters])
        ends[:, log] = np.log(ends[:, log])
        width = np.where(ends[1] > ends[0], ends[1] - ends[0], np.inf)
        return cls(tuple(parameters), np.column_stack([low, high, log, ends[0], width]))

    @cached_property
    def _to_unit(self) -> Callable[[np.ndarray], tuple[np.ndarray, bool]]:
        from .compiled import to_unit

        return partial(to_unit, self.ranges)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Whether each entry of ``[run, parameter]`` is within its range."""
        return (values >= self.ranges[:, 0]) & (values <= self.ranges[:, 1])

    def to_unit(self, values: np.ndarray, extrapolate: bool) -> np.ndarray:
        """Positions in the ranges, 0 to 1 in each parameter's scale. Refuses what is outside."""
        if values.ndim != 2 or values.shape[1] != len(self.parameters):
            names = [p.name for p in self.parameters]
            raise ValueError(f"{names} need the shape (runs, {len(names)}), not {values.shape}.")
        unit, inside = self._to_unit(values)
        if not inside:
            for column, run in np.argwhere(~self.holds(values).T):
                _check(self.parameters[column], values[run, column], extrapolate)
        return unit


def _check(parameter: Parameter, value: float, extrapolate: bool) -> None:
    said = f"{parameter.name} = {value:g}"
    if not np.isfinite(value):
        raise ValueError(f"{said} is not a finite number.")
    if not extrapolate:
        raise ValueError(
            f"{said} is outside its range, {parameter.low:g} to {parameter.high:g}. "
            "Pass extrapolate=True to predict there anyway."
        )
    if parameter.scale == "log" and value <= 0:
        raise ValueError(f"{said} must be positive: it is on a log scale.")
