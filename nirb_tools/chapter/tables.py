"""A chapter's tables, as Markdown."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import pandas as pd
import xarray as xr

from .text import say, sci


def table(columns: pd.DataFrame | Mapping[str, Any]) -> None:
    """Show a table. An index that does more than count the rows becomes its first column."""
    say(markdown(pd.DataFrame(columns)))


def table_of_rows(rows: Mapping[Any, Mapping[str, Any]]) -> None:
    """Show a table from its rows, by name."""
    table(pd.DataFrame([{k: cell(v) for k, v in r.items()} for r in rows.values()], list(rows)))


def errors(reports: Mapping[Any, xr.Dataset]) -> None:
    """Show the results of ``validate``, one row a surrogate."""
    units = next(iter(reports.values())).rmse.units
    units = "" if units in ("", "1") else f" ({units})"
    names = {
        "rmse": f"RMSE{units}",
        "truncation_rmse": "of which truncation",
        "regression_rmse": "of which regression",
        "max_error": f"largest error{units}",
        "scaled_mse": "scaled MSE",
    }
    table_of_rows({k: {name: r[key] for key, name in names.items()} for k, r in reports.items()})


def markdown(frame: pd.DataFrame) -> str:
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=frame.index.name or "")
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def cell(value: Any) -> str:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "" if math.isnan(value) else sci(value, 3)
    return "" if value is None else str(value).replace("|", "&#124;")
