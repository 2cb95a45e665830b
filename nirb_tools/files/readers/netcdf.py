"""NetCDF files, and a check that a classic one is whole."""

from __future__ import annotations

import math
from pathlib import Path
from typing import BinaryIO

import netCDF4
import numpy as np
import xarray as xr

from nirb_core.files.whole import NETCDF_LOCK

from . import Steps
from .series import is_clock

#: Variables that place the cells, even where a file does not mark them as coordinates.
POSITIONS = ("x", "y", "z", "lon", "lat", "longitude", "latitude")
#: The bytes in one value of each of the classic format's types, by the type's code.
TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))


def netcdf(path: Path) -> Steps:
    """The file's numeric variables. Times stay the plain numbers that it holds."""
    check_whole(path)
    try:
        with NETCDF_LOCK:
            raw = xr.load_dataset(path, engine="netcdf4", decode_cf=False)
    except RuntimeError as error:  # How netCDF4 reports values that it cannot read.
        raise ValueError(f"it is damaged ({error})") from error
    for variable in raw.variables.values():
        _declare_default_fill(variable)
    run = xr.decode_cf(raw, decode_times=False, decode_timedelta=False, decode_coords="all")
    run = run.load().drop_encoding()
    run = run.drop_vars([name for name in run.data_vars if run[name].dtype.kind not in "biuf"])
    run = run.set_coords([name for name in POSITIONS if name in run.data_vars])
    clocks = [name for name, field in run.data_vars.items() if _is_axis_of_time(field, run)]
    return {None: run.set_coords(clocks).copy}


def _is_axis_of_time(field: xr.DataArray, run: xr.Dataset) -> bool:
    """Whether it holds the times of the steps, as ``time(nt)`` does. A map of dates does not."""
    if field.ndim != 1 or not is_clock(field):
        return False
    dim = field.dims[0]
    if str(field.name).lower() == "time":
        return dim not in run.coords or is_clock(run[dim])
    return dim not in run.coords and (dim == "t" or is_clock(run[dim]))


def _declare_default_fill(variable: xr.Variable) -> None:
    """Where nothing was written NetCDF has a default value, which xarray takes for data."""
    if variable.dtype.kind not in "iuf" or variable.dtype.itemsize == 1:  # Bytes have no default.
        return
    fill = np.array(netCDF4.default_fillvals[variable.dtype.str[1:]], variable.dtype)
    if "_FillValue" not in variable.attrs and (unwritten := variable.values == fill).any():
        missing = np.ravel(variable.attrs.setdefault("missing_value", fill[()]))[0]
        if missing != fill:
            variable.values = np.where(unwritten, missing, variable.values)


def check_whole(path: Path) -> None:
    """Refuse a classic file that is cut short. The library would give zeros for the rest.

    NetCDF-4 needs no such check, because HDF5 makes its own.
    """
    with path.open("rb") as file:
        magic = file.read(4)
        if magic not in (b"CDF\1", b"CDF\2", b"CDF\5"):
            return
        try:
            needed = _Header(file, version=magic[3]).end_of_data()
        except (EOFError, LookupError, OverflowError):
            raise ValueError(f"{path.name} is cut short or damaged in its header") from None
    if (size := path.stat().st_size) < needed:
        raise ValueError(f"{path.name} is cut short: it has {size:,} of its {needed:,} bytes")


class _Header:
    """Walks through a classic file's header, as the NetCDF format specification lays it out."""

    def __init__(self, file: BinaryIO, version: int) -> None:
        self.file = file
        self.count_bytes = 8 if version == 5 else 4
        self.offset_bytes = 4 if version == 1 else 8

    def end_of_data(self) -> int:
        """Where the last value ends. Variables on the unlimited dimension take turns, by record."""
        records = self.number(self.count_bytes)
        lengths = []
        for _ in self.items():
            self.skip_name()
            lengths.append(self.number(self.count_bytes))  # 0 for the unlimited dimension.
        self.skip_attributes()
        ends, in_record = [0], []
        for _ in self.items():
            self.skip_name()
            rank = self.number(self.count_bytes)
            shape = [lengths[self.number(self.count_bytes)] for _ in range(rank)]
            self.skip_attributes()
            size = TYPE_BYTES[self.number(4)] * math.prod(length or 1 for length in shape)
            self.number(self.count_bytes)  # The size again, but capped for large variables.
            begin = self.number(self.offset_bytes)
            if 0 in shape:
                in_record.append((begin, size))
            else:
                ends.append(begin + size)
        sizes = [size for _, size in in_record]
        stride = sizes[0] if len(sizes) == 1 else sum(map(_padded, sizes))
        if 0 < records < 256**self.count_bytes - 1:  # The largest number means "not counted".
            ends += [begin + (records - 1) * stride + size for begin, size in in_record]
        return max(ends)

    def number(self, size: int) -> int:
        if len(content := self.file.read(size)) < size:
            raise EOFError
        return int.from_bytes(content, "big")

    def items(self) -> range:
        self.number(4)  # A tag that says what the list holds.
        return range(self.number(self.count_bytes))

    def skip_name(self) -> None:
        self.file.seek(_padded(self.number(self.count_bytes)), 1)

    def skip_attributes(self) -> None:
        for _ in self.items():
            self.skip_name()
            value_bytes = TYPE_BYTES[self.number(4)]
            self.file.seek(_padded(value_bytes * self.number(self.count_bytes)), 1)


def _padded(size: int) -> int:
    return 4 * math.ceil(size / 4)
