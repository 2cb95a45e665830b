"""Fields of one Dataset that have different times, such as yearly maps and a daily series.

xarray has two ways to hold them: a dimension of time for each, or one for all, with NaN where a
field has no output. Either way, a field's own surrogate sees just its own times, as ``time``.
"""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..files.whole import NETCDF_LOCK


def clock_of(field: xr.DataArray) -> str:
    """The field's dimension of time: ``time``, or else one such as ``well_time``, or of dates."""
    if "time" in field.dims:
        return "time"
    for dim in map(str, field.dims):
        named = re.fullmatch(r"time_\w+|\w+_time", dim) or field[dim].attrs.get("axis") == "T"
        if dim != "sample" and (named or field[dim].dtype.kind in "Mm"):
            return dim
    return "time"


def on_own_times(field: xr.DataArray, clock: str) -> xr.DataArray:
    """The field with its ``clock`` called ``time``, less the times at which no run has a value."""
    if clock != "time" and clock in field.dims:
        field = field.drop_vars("time", errors="ignore").rename({clock: "time"})
    if "time" not in field.dims or "sample" not in field.dims or field.dtype.kind != "f":
        return field
    with nullcontext() if field.chunks else NETCDF_LOCK:
        first = field.variable.isel(sample=0).notnull()  # One run spares reading a large file.
        empty = ~first.any([dim for dim in first.dims if dim != "time"]).values
        for step in np.flatnonzero(empty):
            empty[step] = field.variable.isel(time=step).isnull().all()
    return field.isel(time=~empty) if empty.any() and not empty.all() else field


def asks_for_time(query: Any) -> bool:
    """Whether a query names times."""
    if isinstance(query, xr.DataArray):
        return "time" in query.coords
    return isinstance(query, Mapping | pd.DataFrame | pd.Series) and "time" in query


def without_time(query: Any) -> Any:
    """The same query for a steady field."""
    if isinstance(query, xr.Dataset | xr.DataArray):
        return query.drop_vars("time")
    if isinstance(query, pd.DataFrame):
        return query.drop(columns="time")
    return {name: value for name, value in query.items() if name != "time"}
