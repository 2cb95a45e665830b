"""Stack runs into a snapshot set, after checking that they can be stacked."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb

from .stacking import Runs, stacked


def stack(runs: Runs, design: pd.DataFrame, parameters: Sequence[nirb.Parameter]) -> xr.Dataset:
    """One Dataset with a dimension ``sample``, from a run for each row of ``design``."""
    labels = sample_coordinates(design, parameters)
    blocks: list[xr.Dataset] = stacked(runs, design, list)
    if not blocks:
        return labels
    first, last = blocks[0], blocks[-1]

    def joined(name: Hashable) -> xr.Variable:
        values = np.concatenate([block[name].values for block in blocks])
        return xr.Variable(first[name].dims, values, last[name].attrs)

    coords = {k: joined(k) if "sample" in c.dims else c.variable for k, c in first.coords.items()}
    fields = {name: joined(name) for name in first.data_vars}
    return xr.Dataset(fields, {**coords, **labels.coords}, first.attrs)


def sample_coordinates(design: pd.DataFrame, parameters: Sequence[nirb.Parameter]) -> xr.Dataset:
    """The runs' names and the table's columns, as a snapshot set with no fields yet."""
    stated = {name: {"units": units} for name, units in design.attrs.get("units", {}).items()}
    for name, choices in design.attrs.get("choices", {}).items():
        stated[name] = stated.get(name, {}) | {"choices": choices}
    attrs = stated | {p.name: p.attrs for p in parameters}
    columns = {name: ("sample", _plain(column), attrs.get(name)) for name, column in design.items()}
    return xr.Dataset(coords={"sample": np.array(design.index.tolist()), **columns})


def _plain(column: pd.Series) -> np.ndarray:
    return column.to_numpy(str) if column.dtype.kind == "O" else column.to_numpy()
