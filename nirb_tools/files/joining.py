"""The runs of several snapshot files, as one snapshot set."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from nirb_core.labels.checks import check_units
from nirb_core.labels.grid import parameter_names
from nirb_core.labels.mesh import is_moving

from .agreement import difference
from .resampling_errors import combined


def with_distinct_names(sets: Mapping[Path, xr.Dataset]) -> dict[Path, xr.Dataset]:
    """If two files use the same name for a run, every name begins with its file's."""
    names = [set(runs["sample"].values.astype(str)) for runs in sets.values()]
    if len(set().union(*names)) == sum(map(len, names)):
        return dict(sets)
    return {
        path: runs.assign_coords(sample=[f"{path}:{name}" for name in runs["sample"].values])
        for path, runs in sets.items()
    }


def join_runs(sets: Mapping[Path, xr.Dataset]) -> xr.Dataset:
    """Check that the files agree in mesh, times and parameters. Several are read into memory."""
    (first_path, first), *others = sets.items()
    if not others:
        return first
    names = parameter_names(first)
    for path, runs in others:
        if set(parameter_names(runs)) != set(names):
            raise ValueError(
                f"{path} has the parameters {', '.join(parameter_names(runs))}, and {first_path} "
                f"has {', '.join(names)}. Files that are fitted together need the same."
            )
        for name in names:
            units = runs[name].attrs.get("units"), first[name].attrs.get("units", "")
            check_units(f"{name} in {path}", *units)
        if odd := _texts(runs) ^ _texts(first):
            raise ValueError(
                f"Only one of {path} and {first_path} tells its runs apart by {odd.pop()!r}, which "
                "may be a parameter. Files that are fitted together need the same."
            )
        if cause := difference(_one_run(runs), _one_run(first)):
            raise ValueError(f"{path} cannot be fitted together with {first_path}: {cause}.")

    def joined(name: Hashable) -> xr.Variable:
        parts = [runs[name] for runs in sets.values()]
        if name in names:
            return _joined_parameter(parts)
        whole = xr.Variable.concat([part.variable for part in parts], "sample")
        whole.attrs = whole.attrs | combined([part.attrs for part in parts])
        return whole

    coords = {k: c.variable for k, c in first.coords.items() if "sample" not in c.dims}
    moving = [name for name, coord in first.coords.items() if is_moving(coord)]
    coords |= {name: joined(name) for name in (*names, *_texts(first), *moving)}
    labels = np.concatenate([runs["sample"].values.astype(str) for runs in sets.values()])
    return xr.Dataset(
        {name: joined(name) for name in first.data_vars}, {**coords, "sample": labels}
    )


def _texts(runs: xr.Dataset) -> set[Hashable]:
    """Labels of the runs, which the fit may yet find to be parameters."""
    labels = {k for k, c in runs.coords.items() if c.dims == ("sample",) and c.dtype.kind in "OU"}
    return labels - {"sample", "set", *parameter_names(runs)}


def _one_run(runs: xr.Dataset) -> xr.Dataset:
    """Positions that move count as fields here, whose values may differ."""
    moving = [name for name, coord in runs.coords.items() if is_moving(coord)]
    return runs.reset_coords(moving).isel(sample=0, drop=True)


def _joined_parameter(columns: list[xr.DataArray]) -> xr.Variable:
    """Its range holds every file's range, or its runs where it states none."""
    attrs = {key: value for column in columns[::-1] for key, value in column.attrs.items()}
    if "parameter_range" in attrs:
        ends = np.concatenate([c.attrs.get("parameter_range", c.values) for c in columns])
        attrs["parameter_range"] = [ends.min(), ends.max()]
    if "choices" in attrs:
        listed = (np.ravel(c.attrs.get("choices", c.values)).tolist() for c in columns)
        attrs["choices"] = list(dict.fromkeys(choice for some in listed for choice in some))
    return xr.Variable("sample", np.concatenate(columns), attrs)
