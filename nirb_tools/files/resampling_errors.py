"""A resampled field keeps the error of that in two attributes, which follow it into a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

RMSE, LARGEST = "resampling_rmse", "resampling_max"


def with_error(field: xr.Variable, errors: np.ndarray) -> xr.Variable:
    """Add these errors to any from an earlier resampling."""
    errors = errors[np.isfinite(errors)]
    rmse = np.sqrt(np.mean(errors**2)) if errors.size else 0.0
    field.attrs = field.attrs | {
        RMSE: float(np.hypot(rmse, field.attrs.get(RMSE, 0))),
        LARGEST: float(abs(errors).max(initial=0) + field.attrs.get(LARGEST, 0)),
    }
    return field


def combined(parts: Sequence[Mapping[Any, Any]]) -> dict[str, float]:
    """The two attributes of a whole, from the attributes of its steps or its runs."""
    if not any(RMSE in attrs for attrs in parts):
        return {}
    rmse = np.sqrt(np.mean([attrs.get(RMSE, 0) ** 2 for attrs in parts]))
    return {RMSE: float(rmse), LARGEST: float(max(attrs.get(LARGEST, 0) for attrs in parts))}


def with_combined_errors(run: xr.Dataset, steps: Sequence[xr.Dataset]) -> xr.Dataset:
    """A run that was joined from these steps."""
    for name, field in run.data_vars.items():
        field.attrs = field.attrs | combined([step[name].attrs for step in steps])
    return run


def in_words(field: xr.DataArray) -> str:
    """The error as part of a sentence, or nothing if the field was never resampled."""
    if RMSE not in field.attrs:
        return ""
    units = f" {field.attrs['units']}" if field.attrs.get("units") else ""
    rmse, largest = (f"{field.attrs[key]:.3g}{units}" for key in (RMSE, LARGEST))
    return f"resampled, with an RMSE of {rmse} and a largest error of {largest}"
