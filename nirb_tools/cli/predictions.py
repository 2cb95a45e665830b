"""Predictions for the rows of a table, a block at a time, so that they need not fit in memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

import nirb_core as nirb
from nirb_core.fields.clocks import without_time
from nirb_core.times.dates import as_times, time_units, to_numbers

from ..files.tables.dates import is_date, read_dates
from ..files.tables.kinds import read_parameters

#: A block has at most this many rows, and this many bytes in a field.
BLOCK_ROWS = 25_000
BLOCK_BYTES = 16_000_000


def read_cases(path: str | os.PathLike[str], model: nirb.MultiSurrogate) -> pd.DataFrame:
    """A table of the model's parameters. For transient fields it may have times or dates."""
    grids = [field.grid for field in model.values() if field.grid.transient]
    clocks = {"time": grids[0].time_units} if grids else {}
    if " since " in clocks.get("time", "") and "date" not in model.parameters:
        clocks["date"] = ""
    cases = read_parameters(path, model.inputs, clocks)
    if "date" in clocks and "date" in cases:
        if "time" in cases:
            raise ValueError(f"{path} has both a column 'date' and a column 'time'. Keep one.")
        cases = cases.rename(columns={"date": "time"})
    return cases.drop(columns="set", errors="ignore")


def predictions(
    model: nirb.MultiSurrogate,
    cases: pd.DataFrame,
    times: Sequence[str] = (),
    uncertainty: bool = False,
    extrapolate: bool = False,
) -> Iterator[xr.Dataset]:
    """The fields, in blocks along ``sample``, and if asked for each ``<field>_uncertainty``."""
    if times and not any(field.grid.transient for field in model.values()):
        raise ValueError("The field is steady: it takes no time.")
    if times and "time" in cases:
        raise ValueError("The table has a column 'time', so it needs no other times.")
    if uncertainty and (taken := [name for name in model if f"{name}_uncertainty" in model]):
        raise ValueError(
            f"The uncertainty of {taken[0]} would replace the field {taken[0]}_uncertainty. "
            "Predict one at a time, with --field."
        )
    moments = _moments(times)

    def answer(rows: pd.DataFrame) -> xr.Dataset:
        query: Any = rows  # In a table, a time belongs to its row. In a dict, times hold for all.
        if times:
            query = {key: rows[key].to_numpy() for key in rows} | {"time": moments}
        try:
            block = _with_nodes(model.predict(query, extrapolate), model, query, extrapolate)
            if uncertainty:
                for name, deviation in model.uncertainty(query, extrapolate).items():
                    block[f"{name}_uncertainty"] = deviation.variable
        except ValueError as error:
            if len(rows) == 1:
                raise ValueError(f"Row {rows.index[0]}: {error}") from error
            answer(rows.iloc[: len(rows) // 2])  # Find the row by halving.
            answer(rows.iloc[len(rows) // 2 :])
            raise
        return _with_plain_times(block.drop_vars([*rows.columns, "sample"]), model)

    # Whatever times are asked for, the model may work through all those that it has stored.
    asked = sum(field.nbytes for field in answer(cases.iloc[:1]).values())
    stored = max(field.training.mean.nbytes for field in model.values())
    compared = 8 * len(model.training_values)  # A regressor may compare a row with every run.
    size = min(BLOCK_ROWS, max(1, BLOCK_BYTES // max(asked, stored, compared)))
    for start in range(0, len(cases), size):
        yield answer(cases.iloc[start : start + size])


def _moments(times: Sequence[str]) -> np.ndarray:
    """The values of ``--time`` in order: numbers, dates, or durations such as "12 hours"."""
    if any(map(is_date, times)):
        return np.unique(read_dates({f"--time {time}": time for time in times}))
    return np.unique(as_times(times))


def _with_nodes(
    block: xr.Dataset, model: nirb.MultiSurrogate, query: Any, extrapolate: bool
) -> xr.Dataset:
    """A field on cells does not carry the positions of their nodes, which a file needs."""
    for field in model.values():
        for name, position in field.positions.items():
            if name not in block.coords:
                own = (
                    query if position.grid.transient or "time" not in query else without_time(query)
                )
                block.coords[name] = position.predict(own, extrapolate).variable
    return block


def _with_plain_times(block: xr.Dataset, model: nirb.MultiSurrogate) -> xr.Dataset:
    """Files hold times as numbers, with units such as "days since 2024-01-01"."""
    for dim in {"time", *model.clocks.values()} & set(block.dims):
        if (axis := block[dim]).dtype.kind in "Mm":
            grids = (field.grid for name, field in model.items() if field.grid.transient)
            stored = next(g.coords["time"] for g in grids if g.coords["time"].dtype.kind in "Mm")
            block.coords[dim] = dim, to_numbers(axis.values, stored), {"units": time_units(stored)}
    return block


def counted(blocks: Iterator[xr.Dataset], rows: int) -> Iterator[xr.Dataset]:
    """Pass the blocks on, and show the progress."""
    with tqdm(desc="Predicting", total=rows, unit="row", leave=False, delay=1) as progress:
        for block in blocks:
            yield block
            progress.update(block.sizes["sample"])
