"""Predictions for the rows of a table, one at a time, so that they need not fit in memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import pandas as pd
import xarray as xr

import nirb_core as nirb

from ..files.tables import read_table


def read_cases(path: str | os.PathLike[str], model: nirb.Surrogate) -> pd.DataFrame:
    """A table of the model's parameters. For a transient field it may have a column ``time``."""
    grid = model.grid
    time = {"time": str(grid.coords["time"].attrs.get("units", ""))} if grid.transient else {}
    cases = read_table(path, {p.name: p.units for p in model.inputs}, time)
    return cases.drop(columns="set", errors="ignore")


def predictions(
    model: nirb.Surrogate,
    cases: pd.DataFrame,
    times: Sequence[float] = (),
    uncertainty: bool = False,
    extrapolate: bool = False,
) -> Iterator[xr.Dataset]:
    """Each row's field and, if asked for, its standard deviation as ``<field>_uncertainty``."""
    if times and not model.grid.transient:
        raise ValueError("The field is steady: it takes no time.")
    if times and "time" in cases:
        raise ValueError("The table has a column 'time', so it needs no other times.")
    name = model.grid.name or "values"
    for run, query in cases.to_dict("index").items():
        query |= {"time": sorted(set(times))} if times else {}
        try:
            fields = {name: model.predict(query, extrapolate)}
            if uncertainty:
                fields[f"{name}_uncertainty"] = model.uncertainty(query, extrapolate)
        except ValueError as error:
            raise ValueError(f"Row {run}: {error}") from error
        yield xr.Dataset(fields).drop_vars(list(cases.columns))
