"""Predictions for the rows of a table, a block at a time, so that they need not fit in memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import xarray as xr
from tqdm import tqdm

import nirb_core as nirb
from nirb_core.labels.query import read_times

from ..files.tables import read_table

#: A block has at most this many rows, and this many bytes in a field.
BLOCK_ROWS = 25_000
BLOCK_BYTES = 16_000_000


def read_cases(path: str | os.PathLike[str], model: nirb.Surrogate) -> pd.DataFrame:
    """A table of the model's parameters. For a transient field it may have a column ``time``."""
    grid = model.grid
    time = {"time": grid.time_units} if grid.transient else {}
    cases = read_table(path, {p.name: p.units for p in model.inputs}, time)
    return cases.drop(columns="set", errors="ignore")


def predictions(
    model: nirb.Surrogate,
    cases: pd.DataFrame,
    times: Sequence[float] = (),
    uncertainty: bool = False,
    extrapolate: bool = False,
) -> Iterator[xr.Dataset]:
    """The field, in blocks along ``sample``, and if asked for ``<field>_uncertainty``."""
    if times and not model.grid.transient:
        raise ValueError("The field is steady: it takes no time.")
    if times and "time" in cases:
        raise ValueError("The table has a column 'time', so it needs no other times.")

    def answer(rows: pd.DataFrame) -> xr.Dataset:
        query: Any = rows  # In a table, a time belongs to its row. In a dict, times hold for all.
        if times:
            query = {key: rows[key].to_numpy() for key in rows} | {"time": sorted(set(times))}
        try:
            field = model.predict(query, extrapolate)
            name = field.name or "values"
            fields = {name: field}
            if uncertainty:
                fields[f"{name}_uncertainty"] = model.uncertainty(query, extrapolate)
        except ValueError as error:
            if len(rows) == 1:
                raise ValueError(f"Row {rows.index[0]}: {error}") from error
            answer(rows.iloc[: len(rows) // 2])  # Find the row by halving.
            answer(rows.iloc[len(rows) // 2 :])
            raise
        block = xr.Dataset(fields).drop_vars([*rows.columns, "sample"])
        if "time" in block.dims and block["time"].dtype.kind in "Mm":  # Files hold plain numbers.
            numbers = read_times(block["time"].values, model.grid, extrapolate=True)
            block.coords["time"] = ("time", numbers, {"units": model.grid.time_units})
        return block

    # Whatever times are asked for, the model may work through all those that it has stored.
    asked = max(field.nbytes for field in answer(cases.iloc[:1]).values())
    stored = model.predict(cases.iloc[:1][list(model.parameters)], extrapolate).nbytes
    compared = 8 * len(model.training_values)  # A regressor may compare a row with every run.
    size = min(BLOCK_ROWS, max(1, BLOCK_BYTES // max(asked, stored, compared)))
    for start in range(0, len(cases), size):
        yield answer(cases.iloc[start : start + size])


def counted(blocks: Iterator[xr.Dataset], rows: int) -> Iterator[xr.Dataset]:
    """Pass the blocks on, and show the progress."""
    with tqdm(desc="Predicting", total=rows, unit="row", leave=False, delay=1) as progress:
        for block in blocks:
            yield block
            progress.update(block.sizes["sample"])
