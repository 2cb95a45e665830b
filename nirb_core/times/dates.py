"""Dates and durations, as numbers on a field's axis of time and back."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

#: The units that have one length, in seconds. A month or a year has several.
SECONDS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
CALENDARS = ("standard", "gregorian", "proleptic_gregorian")


def time_units(axis: xr.DataArray) -> str:
    """What a plain number means on this axis. Dates are counted in days from the first."""
    if axis.dtype.kind == "M":
        return f"days since {pd.Timestamp(axis.values[0])}"
    return "days" if axis.dtype.kind == "m" else str(axis.attrs.get("units", ""))


def to_numbers(times: Any, axis: xr.DataArray) -> np.ndarray:
    """Numbers, dates or durations in the :func:`time_units` of the stored times ``axis``."""
    values = as_times(times)
    if values.dtype.kind not in "Mm":
        return values
    unit, _, origin = time_units(axis).partition(" since ")
    known_calendar = axis.attrs.get("calendar", "standard") in CALENDARS
    if values.dtype.kind == "M" and origin and known_calendar:
        values = values - pd.Timestamp(origin).tz_localize(None).to_datetime64()
    if values.dtype.kind == "M" or unit.lower() not in SECONDS:
        has = f"are in {time_units(axis)!r}" if unit else "have no units"
        kind = "date" if values.dtype.kind == "M" else "duration"
        raise ValueError(
            f"The model's times {has}, to which a {kind} cannot be converted. Give time as a "
            "plain number, like those of the training runs."
        )
    return np.asarray(values / np.timedelta64(1, "s") / SECONDS[unit.lower()])


def to_labels(numbers: np.ndarray, axis: xr.DataArray) -> np.ndarray:
    """The inverse of :func:`to_numbers`: dates or durations, if the stored times are such."""
    if axis.dtype.kind not in "Mm":
        return numbers
    elapsed = np.round(numbers * SECONDS["day"] * 1e6).astype("timedelta64[us]")
    labels = axis.values[0] + elapsed if axis.dtype.kind == "M" else elapsed
    stored = to_numbers(axis.values, axis)
    position = np.searchsorted(stored, numbers).clip(max=len(stored) - 1)
    return np.where(stored[position] == numbers, axis.values[position], labels)  # Unrounded.


def as_times(times: Any) -> np.ndarray:
    """An array of floats, of NumPy's dates or of its durations, from objects and text too."""
    values = np.asarray(times)
    if values.dtype.kind in "Mm":
        return values
    try:
        if values.dtype.kind in "OU" and values.size:
            each = [_one(value) for value in values.ravel().tolist()]
            if len({type(value) for value in each}) > 1:
                raise ValueError("these are of more than one kind")
            return np.reshape(each, values.shape)
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"'time' must be numbers, dates or durations: {error}") from error


def _one(time: Any) -> Any:
    if isinstance(time, date | np.datetime64) or (
        isinstance(time, str) and time[1:].count("-") > 1
    ):
        return pd.Timestamp(time).to_datetime64()  # In UTC, if it has a zone.
    if isinstance(time, timedelta | np.timedelta64):
        return pd.Timedelta(time).to_timedelta64()
    try:
        return float(time)
    except ValueError:
        return pd.Timedelta(time).to_timedelta64()  # Such as "12 hours".
