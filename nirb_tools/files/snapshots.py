"""Stack runs into a snapshot set, after checking that they can be stacked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb

from .agreement import difference


def stack(
    runs: Iterable[xr.Dataset], design: pd.DataFrame, parameters: Sequence[nirb.Parameter]
) -> xr.Dataset:
    """One Dataset with a dimension ``sample``, from a run for each row of ``design``."""
    labels = sample_coordinates(design, parameters)
    checked = list(agreeing(runs, design))
    if not checked:
        return labels
    first = checked[0]
    fields = {
        name: (
            ("sample", *field.dims),
            np.stack([run[name].values for run in checked]),
            field.attrs,
        )
        for name, field in first.data_vars.items()
    }
    return xr.Dataset(fields, {**first.coords, **labels.coords}, first.attrs)


def sample_coordinates(design: pd.DataFrame, parameters: Sequence[nirb.Parameter]) -> xr.Dataset:
    """The runs' names and the table's columns, as a snapshot set with no fields yet."""
    stated = {name: {"units": units} for name, units in design.attrs.get("units", {}).items()}
    attrs = stated | {p.name: p.attrs for p in parameters}
    columns = {
        name: ("sample", column.to_numpy(str if name == "set" else float), attrs.get(name))
        for name, column in design.items()
    }
    return xr.Dataset(coords={"sample": np.array(design.index.tolist()), **columns})


def agreeing(runs: Iterable[xr.Dataset], design: pd.DataFrame) -> Iterator[xr.Dataset]:
    """Pass runs on, one at a time, but stop at one whose layout is not the first one's."""
    first = None
    for name, run in zip(design.index, runs, strict=True):
        if first is None:
            first = run
            if taken := {"sample", *design.columns} & {*run.variables, *run.dims}:
                raise ValueError(
                    f"Run {name} has a variable {taken.pop()!r}, and so has the table of runs. "
                    "Rename one of them, or choose the fields to keep."
                )
        if cause := difference(run, first):
            raise ValueError(f"Run {name} cannot be stacked with run {design.index[0]}: {cause}.")
        yield run.assign({key: run[key].transpose(*first[key].dims) for key in first.data_vars})
