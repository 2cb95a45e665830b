"""The forms in which observations can be given, sorted into one data set for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from ..surrogate import Surrogate
from .per_field import Model, by_field, fields_of


@dataclass(frozen=True, eq=False)
class DataSet:
    """One field's observations as they were given, and what is assumed of their errors."""

    model: Surrogate
    observed: Any
    sigma: Any
    offset: bool | None
    discrepancy: tuple[float, float] | None


def data_sets(
    model: Model | Sequence[Surrogate], observed: Any, sigma: Any, offset: Any, discrepancy: Any
) -> list[DataSet]:
    """See :func:`nirb_core.calibrate`."""
    if isinstance(model, Surrogate | Mapping):
        rows = _by_name(model, observed, sigma, offset, discrepancy)
    else:
        rows = _by_position(list(model), observed, sigma, offset, discrepancy)
    if len({one.parameters for one, *_ in rows}) != 1:
        raise ValueError("Several models need the same parameters, and one of each argument each.")
    return [DataSet(*row) for row in rows]


def _by_position(models: list[Surrogate], *arguments: Any) -> list[tuple[Any, ...]]:
    lists = [
        [part] * len(models) if part is None or pd.api.types.is_scalar(part) else part
        for part in arguments
    ]
    if any(len(part) != len(models) for part in lists):
        raise ValueError("Several models need the same parameters, and one of each argument each.")
    return list(zip(models, *lists, strict=True))


def _by_name(
    model: Model, observed: Any, sigma: Any, offset: Any, discrepancy: Any
) -> list[tuple[Any, ...]]:
    fields = fields_of(model)
    if isinstance(observed, xr.DataArray) and len(fields) > 1:
        observed = {observed.name: observed}
    if isinstance(observed, Mapping):
        values = by_field(model, "observed", observed)
    elif isinstance(observed, pd.DataFrame) and len(fields) > 1:
        measured = [name for name in fields if name in observed and observed[name].notna().any()]
        values = dict.fromkeys(measured, observed)
    else:
        values = dict.fromkeys(fields, observed)
    if not values:
        raise ValueError(f"observed has no values of any of the fields {list(fields)}.")
    used = {name: fields[name] for name in values}
    sigmas, discrepancies = (
        by_field(model if isinstance(given, Mapping) else used, what, given)
        for what, given in (("sigma", sigma), ("the discrepancy", discrepancy))
    )
    offsets = dict.fromkeys(used, offset)
    if isinstance(offset, Mapping):
        offsets = by_field(model, "offset", offset)
    return [
        (one, values[name], sigmas.get(name), offsets.get(name), discrepancies.get(name))
        for name, one in used.items()
    ]
