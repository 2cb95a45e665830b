"""Formats that hold plain arrays: NetCDF, NumPy's ``.npy`` and ParFlow's ``.pfb``."""

from __future__ import annotations

import math
import re
import struct
from pathlib import Path

import numpy as np
import xarray as xr

from . import Steps

#: Variables that place the cells, even where a file does not mark them as coordinates.
POSITIONS = ("x", "y", "z", "lon", "lat", "longitude", "latitude")


def netcdf(path: Path) -> Steps:
    """The file's numeric variables. Times stay the plain numbers that it holds."""
    run = xr.load_dataset(
        path, engine="netcdf4", decode_times=False, decode_timedelta=False, decode_coords="all"
    ).drop_encoding()
    run = run.set_coords([name for name in POSITIONS if name in run.data_vars])
    run = run.drop_vars([name for name in run.data_vars if run[name].dtype.kind not in "biuf"])
    clocks = [d for d in run.dims if str(d).lower() == "time" or run[d].attrs.get("axis") == "T"]
    if clocks and "time" not in run.dims:
        clock = clocks[0]
        run = run.swap_dims({clock: "time"}) if "time" in run else run.rename({clock: "time"})
    if "time" in run.indexes:
        run = run.sortby("time")
    return {None: run.copy}


def npy(path: Path) -> Steps:
    """One field, ``values``, with the dimensions ``axis_0``, ``axis_1`` and so on."""
    with path.open("rb") as file:
        values = np.lib.format.read_array(file, allow_pickle=False)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype}, not real numbers")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return {None: xr.Dataset({"values": ([f"axis_{i}" for i in range(values.ndim)], values)}).copy}


def parflow(path: Path) -> Steps:
    """One field at cell centres, named as in the file: ``run.out.press.00006.pfb`` has ``press``.

    The file is big-endian: the grid's origin, size and spacing, then one box of cells for each
    process that wrote it. (ParFlow's own reader, pftools, pins an old release of PyYAML.)
    """
    content = path.read_bytes()
    try:
        *header, boxes = struct.unpack_from(">3d3i3di", content)
        origin, size, spacing = header[:3], header[3:6], header[6:]
        if min(size) < 1 or len(content) != 64 + 36 * boxes + 8 * math.prod(size):
            raise ValueError("it is cut short, or is not a ParFlow binary file")
        values, at = np.full(size[::-1], np.nan), 64
        for _ in range(boxes):
            i, j, k, nx, ny, nz = struct.unpack_from(">6i", content, at)
            box = np.frombuffer(content, ">f8", nx * ny * nz, at + 36)
            values[k : k + nz, j : j + ny, i : i + nx] = box.reshape(nz, ny, nx)
            at += 36 + box.nbytes
    except struct.error:
        raise ValueError("it is cut short, or is not a ParFlow binary file") from None
    values[values < -1e38] = np.nan  # How ParFlow marks cells outside the domain.
    coords = {}
    for axis, start, count, step in zip("xyz", origin, size, spacing, strict=True):
        coords[axis] = start + step * (np.arange(count) + 0.5)
        coords[f"{axis}_edge"] = start + step * np.arange(count + 1)
    named = re.search(r"\.out\.([A-Za-z]\w*)", path.stem)
    field = {named[1] if named else "values": (("z", "y", "x"), values)}
    return {None: xr.Dataset(field, coords).copy}
