"""Telling the coordinates that move with the parameters from those that stay where they are."""

from typing import TypeVar

import xarray as xr

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


def is_moving(coord: xr.DataArray) -> bool:
    """Whether it has a value for each run and each place, as ``x(sample, node)`` has."""
    return "sample" in coord.dims and not set(coord.dims) <= {"sample", "time"}


def at_rest(runs: Labelled) -> Labelled:
    """Take the dimension ``sample`` from positions that have it, yet are the same in every run."""
    for name, coord in list(runs.coords.items()):
        if is_moving(coord):
            first = coord.variable.isel(sample=0)
            if coord.variable.broadcast_equals(first):
                runs = runs.assign_coords({name: first})
    return runs


def to_keep(attachments: xr.Dataset | None) -> xr.Dataset:
    """A model's attachments, in memory, and without the runs' positions, which it predicts."""
    if attachments is None:
        return xr.Dataset()
    if not any(map(is_moving, attachments.coords.values())):
        return attachments.compute()
    return at_rest(attachments).drop_dims("sample").compute()
