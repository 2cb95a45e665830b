"""One field's runs from several snapshot files, as one snapshot set."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from nirb_core.labels.checks import check_units
from nirb_core.labels.grid import parameter_names

from .agreement import difference


def with_distinct_names(sets: Mapping[Path, xr.Dataset]) -> dict[Path, xr.Dataset]:
    """If two files use the same name for a run, every name begins with its file's."""
    names = [set(runs["sample"].values.astype(str)) for runs in sets.values()]
    if len(set().union(*names)) == sum(map(len, names)):
        return dict(sets)
    return {
        path: runs.assign_coords(sample=[f"{path}:{name}" for name in runs["sample"].values])
        for path, runs in sets.items()
    }


def join_runs(fields: Mapping[Path, xr.DataArray]) -> xr.DataArray:
    """Check that the files agree in mesh, times and parameters. Several are read into memory."""
    (first_path, first), *others = fields.items()
    if not others:
        return first
    names = parameter_names(first)
    for path, field in others:
        if set(parameter_names(field)) != set(names):
            raise ValueError(
                f"{path} has the parameters {', '.join(parameter_names(field))}, and {first_path} "
                f"has {', '.join(names)}. Files that are fitted together need the same."
            )
        for name in names:
            units = field[name].attrs.get("units"), first[name].attrs.get("units", "")
            check_units(f"{name} in {path}", *units)
        if cause := difference(_one_run(field), _one_run(first)):
            raise ValueError(f"{path} cannot be fitted together with {first_path}: {cause}.")

    first = first.transpose("sample", ...)
    values = np.concatenate([field.transpose(*first.dims).values for field in fields.values()])
    coords = {k: c.variable for k, c in first.coords.items() if "sample" not in c.dims}
    labels = np.concatenate([field["sample"].values.astype(str) for field in fields.values()])
    for name in names:
        coords[name] = _joined_parameter([field[name] for field in fields.values()])
    return xr.DataArray(values, {**coords, "sample": labels}, first.dims, first.name, first.attrs)


def _one_run(field: xr.DataArray) -> xr.Dataset:
    return field.isel(sample=0, drop=True).to_dataset()


def _joined_parameter(columns: list[xr.DataArray]) -> xr.Variable:
    """Its range holds every file's range, or its runs where it states none."""
    attrs = {key: value for column in columns[::-1] for key, value in column.attrs.items()}
    if "parameter_range" in attrs:
        ends = np.concatenate([c.attrs.get("parameter_range", c.values) for c in columns])
        attrs["parameter_range"] = [ends.min(), ends.max()]
    return xr.Variable("sample", np.concatenate(columns), attrs)
