"""Snapshot files: written a run at a time and opened lazily, so they may exceed memory."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from weakref import WeakValueDictionary

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_core.files.whole import NETCDF_LOCK, written_whole
from nirb_core.labels.mesh import is_moving

from .snapshots import sample_coordinates
from .stacking import Runs, stacked

FORMAT = 1


class _Store(xr.backends.NetCDF4DataStore):
    """xarray's access to an open file. Unlike its parent, it can be referred to weakly."""


#: All who read a file share one store. If a file with text is open twice, and one is closed, HDF5
#: may crash on the next opening (https://github.com/HDFGroup/hdf5/issues/5359).
_STORES: WeakValueDictionary[tuple[Path, int, int], _Store] = WeakValueDictionary()


def write_snapshots(
    path: str | os.PathLike[str],
    runs: Runs,
    design: pd.DataFrame,
    parameters: Sequence[nirb.Parameter],
    left_out: Sequence[str] = (),
    failed: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    """Write a run for each row of ``design``.

    ``left_out`` names runs that gave no result, and ``failed`` has the parameters of any of those.
    """
    if design.empty:
        raise ValueError(f"No run is left to write to {path}.")
    attrs = {"failed_parameters": json.dumps(failed)} if failed else {}

    def write(blocks: Iterator[xr.Dataset]) -> None:
        write_blocks(path, (b.assign_attrs(attrs) for b in blocks), design, parameters, left_out)

    stacked(runs, design, write)


def write_blocks(
    path: str | os.PathLike[str],
    blocks: Iterator[xr.Dataset],
    design: pd.DataFrame,
    parameters: Sequence[nirb.Parameter],
    left_out: Sequence[str] = (),
) -> None:
    """Write runs that are known to agree, and that come some at a time along ``sample``."""
    blocks = chain([block := next(blocks)], blocks)
    moving = [str(name) for name, coord in block.coords.items() if is_moving(coord)]
    first = block.isel(sample=0).reset_coords(moving)  # They are written as the fields are.
    labels = sample_coordinates(design, parameters)
    frame = xr.Dataset(coords={**first.coords, **labels.coords}, attrs=first.attrs)
    frame.attrs["nirb_snapshot_format"] = FORMAT
    if left_out:
        frame.attrs["runs_left_out"] = ", ".join(left_out)
    with written_whole(path) as draft:
        try:
            with NETCDF_LOCK:
                frame.drop_encoding().to_netcdf(draft, engine="netcdf4")
                file = netCDF4.Dataset(draft, "a")
                file.coordinates = " ".join([*getattr(file, "coordinates", "").split(), *moving])
            try:
                _write_fields(file, first, blocks)
            finally:
                _close(file)
        except RuntimeError as error:  # How netCDF4 reports a full disk.
            raise OSError(f"Cannot write {path}: {error}.") from error


def _write_fields(file: netCDF4.Dataset, first: xr.Dataset, blocks: Iterator[xr.Dataset]) -> None:
    """The lock is free between blocks: other threads may have to read files to make the next."""
    with NETCDF_LOCK:
        _add_fields(file, first)
    row = 0
    for block in blocks:
        with NETCDF_LOCK:
            for name in first.data_vars:
                file[str(name)][row : row + block.sizes["sample"]] = block[name].values
        row += block.sizes["sample"]
    with NETCDF_LOCK:
        for name in first.data_vars:  # The last block knows the resampling's error in all.
            file[str(name)].setncatts(block[name].attrs)


def _close(file: netCDF4.Dataset | xr.Dataset) -> None:
    with NETCDF_LOCK:
        file.close()


def _add_fields(file: netCDF4.Dataset, first: xr.Dataset) -> None:
    for dim, size in first.sizes.items():
        if dim not in file.dimensions:
            file.createDimension(str(dim), size)
    for name, field in first.data_vars.items():
        dims = ("sample", *map(str, field.dims))
        dtype = np.result_type(field.dtype, np.float32)  # A later run may not hold whole numbers.
        file.createVariable(str(name), dtype, dims, fill_value=False, contiguous=True)


def open_snapshots(path: str | os.PathLike[str]) -> tuple[xr.Dataset, xr.Dataset]:
    """The training runs and the validation runs of a snapshot file.

    Values stay on disk until they are used. In a file with no coordinate ``set``, all runs are
    training runs.
    """
    with NETCDF_LOCK:
        runs = _open(path)
        sets = _split(runs, path)
    for one in sets:
        one.set_close(partial(_close, runs))
    return sets


def _open(path: str | os.PathLike[str]) -> xr.Dataset:
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no snapshot file {path}.")
    try:
        store = _store(Path(path).resolve())
        runs = xr.open_dataset(store, decode_times=False, decode_timedelta=False, cache=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is not a snapshot file: it cannot be read as NetCDF.") from error
    if "sample" not in runs.dims:
        runs.close()
        raise ValueError(f"{path} is not a snapshot file: it has no dimension 'sample'.")
    if (version := runs.attrs.get("nirb_snapshot_format", FORMAT)) > FORMAT:
        runs.close()
        raise ValueError(
            f"{path} has snapshot format {version}, newer than this release's {FORMAT}: upgrade."
        )
    return runs


def _store(path: Path) -> _Store:
    status = path.stat()  # A file that was written anew needs a new store.
    key = path, status.st_ino, status.st_mtime_ns
    _STORES[key] = store = _STORES.get(key) or _Store.open(str(path))
    return store


def _split(runs: xr.Dataset, path: str | os.PathLike[str]) -> tuple[xr.Dataset, xr.Dataset]:
    for coord in runs.coords.values():  # Now, under the lock. Only the fields are read later.
        coord.variable.load()
    runs = runs.assign_coords(sample=runs["sample"].values)
    kinds = runs["set"].values if "set" in runs else np.full(runs.sizes["sample"], "training")
    if odd := set(kinds.tolist()) - {"training", "validation"}:
        raise ValueError(f"{path}: the set must be training or validation, not {odd.pop()!r}.")
    runs = runs.set_coords("set") if "set" in runs else runs
    return select(runs, kinds == "training"), select(runs, kinds == "validation")


def select(runs: xr.Dataset, chosen: np.ndarray) -> xr.Dataset:
    """The runs where ``chosen`` is true; by a slice where possible, which is faster to read."""
    rows = np.flatnonzero(chosen)
    if not len(rows):
        return runs.isel(sample=slice(0))
    together = rows[-1] - rows[0] == len(rows) - 1
    return runs.isel(sample=slice(rows[0], rows[-1] + 1) if together else rows)


def mesh_of(runs: xr.Dataset) -> xr.Dataset:
    """The coordinates that place a snapshot set in space, for a model's ``attachments``."""
    spatial = {k: c.variable for k, c in runs.coords.items() if not {"sample", "time"} & {*c.dims}}
    return xr.Dataset(coords=spatial)
