"""Reading what a user asks for, in a mapping, a DataFrame or an xarray object, and answering."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..times.dates import to_numbers
from .checks import check_units
from .grid import Grid, parameter_names
from .parameters import Parameter
from .ranges import Box

#: From ``mu[run, input]`` and the times, or None for the stored ones, to ``[run, time, cell]``.
Compute = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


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
            times = _numbers("time", _times(given.pop("time"), grid))
            time = xr.Variable((time_dim,) * times.ndim, times)
        faults = {
            "Missing": [name for name in names if name not in given],
            "Unknown": [name for name in given if name not in names],
        }
        if found := [f"{fault} parameters: {wrong}." for fault, wrong in faults.items() if wrong]:
            raise ValueError(f"{' '.join(found)} The model's parameters are {names}.")
        columns = [
            _numbers(p.name, p.to_numbers(given[p.name]) if p.choices else given[p.name])
            for p in parameters
        ]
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
        units["time"] = grid.time_units
    given = {name: runs[name] for name in [*parameter_names(runs), *units] if name in present}
    for name, values in given.items():
        check_units(repr(name), values.attrs.get("units"), units.get(name))
    labels = runs["sample"].values if "sample" in runs.dims else None
    paired = "time" in given and given["time"].dims == ("sample",)
    return given, labels, "sample" if paired else "time"


def _times(times: Any, grid: Grid) -> np.ndarray:
    """Numbers, dates or durations, as numbers like the grid's times."""
    check_units("'time'", str(getattr(times, "units", "")), grid.time_units)
    return to_numbers(times, grid.coords["time"])


def _numbers(name: str, values: Any) -> np.ndarray:
    if getattr(getattr(values, "dtype", None), "kind", None) in ("M", "m"):
        raise ValueError(f"{name!r} must be numbers, not dates or durations.")
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name!r} must be numbers: {error}") from error
    if numbers.ndim > 1 or not numbers.size:
        raise ValueError(f"{name!r} must be a number or a list of them, not shape {numbers.shape}.")
    return numbers


def read_times(time: ArrayLike, grid: Grid, extrapolate: bool) -> np.ndarray:
    """One or more times as an array. Those outside the stored ones are refused."""
    if not grid.transient:
        raise ValueError("The field is steady: it takes no time.")
    times = _times(time, grid).reshape(-1, 1)
    Box.of([Parameter("time", grid.times[0], grid.times[-1])]).to_unit(times, extrapolate)
    return times[:, 0]


def answer(asked: Query, compute: Compute, box: Box, grid: Grid, extrapolate: bool) -> xr.DataArray:
    """``compute(mu, times)[run, time, cell]`` for a query, labelled as the query was."""
    mu = box.to_unit(asked.values, extrapolate)
    if asked.time is None or not grid.transient:
        leading = ("sample", "time") if grid.transient else ("sample",)
        result = grid.label(compute(mu, None), leading)
    elif asked.time.dims == ("sample",):
        times = read_times(asked.time.values, grid, extrapolate)
        rows = [compute(mu[[i]], times[[i]])[0, 0] for i in range(len(mu))]
        result = grid.label(np.array(rows), ("sample",))
        result.coords["time"] = grid.label_times("sample", times)
    else:
        times = read_times(asked.time.values, grid, extrapolate)
        result = grid.label(compute(mu, times), ("sample", "time"), times)
        if not asked.time.dims:
            result = result.isel(time=0)
    for p, column in zip(box.parameters, asked.values.T, strict=True):
        result.coords[p.name] = p.coordinate(column)
    if asked.labels is None:
        return result.isel(sample=0)
    return result.assign_coords(sample=asked.labels)
