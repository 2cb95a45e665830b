"""Predictions as CSV: a row for each case, place and time, and a column for each field."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import xarray as xr

from nirb_core.fields.clocks import clock_of
from nirb_core.files.whole import written_whole

from .tables.writing import write_csv


def write_results(path: Path, blocks: Iterable[xr.Dataset], labels: xr.Dataset) -> None:
    """``labels`` has the names and parameters of the runs, which the blocks hold in that order."""
    row = 0
    # The mark at the start tells a spreadsheet that units such as °C are in UTF-8.
    with written_whole(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        for block in blocks:
            own = labels.isel(sample=slice(row, row + block.sizes["sample"]))
            write_csv(_table(_on_one_clock(block).assign_coords(own.coords)), file, header=not row)
            row += block.sizes["sample"]


def _on_one_clock(block: xr.Dataset) -> xr.Dataset:
    """A field's cell stays empty at a time that only other fields have."""
    fields = [
        field.rename({clock_of(field): "time"}) if clock_of(field) != "time" else field
        for field in block.data_vars.values()
    ]
    units = {field["time"].attrs.get("units") for field in fields if "time" in field.dims}
    if len(units) > 1:
        raise ValueError("The fields count time differently. Choose those of one with --field.")
    return xr.merge(fields, compat="override", join="outer", combine_attrs="override")


def _table(block: xr.Dataset) -> pd.DataFrame:
    """A field is repeated along the dimensions that it lacks, as a number is at each time."""
    spaces = [set(field.dims) - {"time"} for field in block.data_vars.values()]
    if (widest := max(spaces, key=len)) != set().union(*spaces):
        raise ValueError(
            "The fields lie at different places, so they do not fit in one table. Choose some with "
            "--field, or give --at."
        )
    if "time" in block.coords and " since " in block["time"].attrs.get("units", ""):
        with suppress(ValueError):  # Years, for one, have no fixed length. They stay numbers.
            block = block.assign_coords(time=xr.decode_cf(block[["time"]])["time"].variable)
    order = ["sample", *(d for d in block.dims if d in widest - {"sample"})]
    order += ["time"] if "time" in block.dims else []
    columns = []
    for dim in order:
        columns += [dim, *(k for k, c in block.coords.items() if k != dim and c.dims == (dim,))]
    columns += [name for name in (*block.coords, *block.data_vars) if name not in columns]
    table = block.to_dataframe(order).reset_index()[columns]
    units = {name: block[name].attrs.get("units") for name in columns}
    headers = {name: f"{name} [{text}]" for name, text in units.items() if text}
    return table.rename(columns=headers | {"sample": "run"})
