"""Where a field lives: the passage between labelled arrays and plain matrices."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from ..fast.blocks import BLOCK, parts
from ..files.whole import NETCDF_LOCK
from ..times.dates import time_units, to_labels, to_numbers
from .checks import check_units
from .mesh import at_rest


@dataclass(frozen=True, eq=False)
class Grid:
    """Everything about a field but its values and its runs.

    Plain arrays are indexed ``[run, time, cell]``. A steady field has one time, and cells are
    counted in C order through ``dims``.
    """

    name: str | None
    attrs: dict[str, Any]
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coords: xr.Dataset
    transient: bool

    @classmethod
    def of(cls, field: xr.DataArray) -> Self:
        """The grid of a snapshot set's field."""
        check_field(field)
        transient = "time" in field.dims
        kept = {k: c.variable for k, c in at_rest(field).coords.items() if "sample" not in c.dims}
        coords = xr.Dataset(coords=kept).compute().copy(deep=True)
        if transient:
            times = field["time"].values
            if times.dtype.kind not in "iufMm" or not np.all(times[1:] > times[:-1]):
                kinds = "numbers, or NumPy's dates or durations"
                raise ValueError(f"Stored times must be increasing {kinds}, not {times}.")
            coords = coords.assign_coords(time=("time", times, field["time"].attrs))
        dims = tuple(str(d) for d in field.dims if d not in ("sample", "time"))
        name = None if field.name is None else str(field.name)
        shape = tuple(field.sizes[d] for d in dims)
        return cls(name, dict(field.attrs), dims, shape, coords, transient)

    @cached_property
    def cells(self) -> int:
        """The number of cells at one time."""
        return math.prod(self.shape)

    @cached_property
    def times(self) -> np.ndarray:
        """The stored times as numbers; a single zero for a steady field."""
        if not self.transient:
            return np.zeros(1)
        return to_numbers(self.coords["time"].values, self.coords["time"])

    @cached_property
    def time_units(self) -> str:
        """The units of those numbers, or an empty string."""
        return time_units(self.coords["time"]) if self.transient else ""

    def label_times(self, dim: str, times: np.ndarray) -> xr.Variable:
        """Such numbers as a coordinate along ``dim``: as dates, if the stored times are dates."""
        return xr.Variable(dim, to_labels(times, self.coords["time"]), self.coords["time"].attrs)

    @property
    def units(self) -> str:
        """The field's units, or an empty string."""
        return str(self.attrs.get("units", ""))

    def flatten(self, field: xr.DataArray | xr.Variable, dtype: Any = float) -> np.ndarray:
        """Read a field on this grid as ``[run, time, cell]``. It may share the field's memory."""
        order = [d for d in ("sample", "time", *self.dims) if d in field.dims]
        # It may come from a file only now. Dask reads in threads of its own, which we cannot guard.
        with nullcontext() if field.chunks else NETCDF_LOCK:
            values = field.values.transpose([field.dims.index(d) for d in order])
        leading = (field.sizes.get("sample", 1), field.sizes.get("time", 1))
        return np.asarray(values, dtype).reshape(*leading, -1)

    def blocks(self, field: xr.DataArray, room: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Walk through space, giving the numbers of some cells and a view of all their values."""
        numbers = xr.Variable(self.dims, np.arange(self.cells).reshape(self.shape))
        slabs: list[dict[str, slice]] = [{}]
        if self.dims:  # Slices of an early axis are read fastest, if one of them fits in a block.
            axis = int(np.argmax(np.minimum(self.shape, field.size / BLOCK)))
            size = self.shape[axis]
            slabs = [{self.dims[axis]: part} for part in parts(size, field.size // size, BLOCK)]
        for slab in slabs:
            cells, values = numbers[slab].values.ravel(), self.flatten(field.variable[slab], None)
            for part in parts(len(cells), field.size // self.cells, room):
                yield cells[part], values[..., part]

    def label(
        self, values: np.ndarray, leading: tuple[str, ...] = (), times: np.ndarray | None = None
    ) -> xr.DataArray:
        """Give ``[*leading, cell]`` values their dimensions, coordinates, name and units.

        ``times`` replaces the stored times along a leading dimension ``time``.
        """
        coords = self.coords
        if self.transient and (times is not None or "time" not in leading):
            coords = coords.drop_dims("time")
            if times is not None:
                coords = coords.assign_coords(time=self.label_times("time", times))
        data = values.reshape(values.shape[: len(leading)] + self.shape)
        return xr.DataArray(data, coords.coords, leading + self.dims, self.name, dict(self.attrs))

    def label_map(self, values: np.ndarray, times: np.ndarray | None = None) -> xr.DataArray:
        """Label one ``[time, cell]`` map; a steady field's has no time dimension."""
        return self.label(values, ("time",), times) if self.transient else self.label(values[0])

    def spread(self, values: Any, what: str) -> np.ndarray:
        """A number or a map over some of the dimensions, as ``[time or 1, cell]``."""
        if not isinstance(values, xr.DataArray):
            if np.shape(values) not in ((), self.shape):
                raise ValueError(
                    f"{what} has shape {np.shape(values)}, but the cells {self.dims} have shape "
                    f"{self.shape}. Give a DataArray to have dimensions matched by name."
                )
            values = xr.DataArray(np.broadcast_to(values, self.shape), dims=self.dims)
        sizes = dict(zip(self.dims, self.shape, strict=True))
        if self.transient and "time" in values.dims:
            sizes["time"] = len(self.times)
        return self.flatten(self._matched(values, sizes, what).variable.set_dims(sizes))[0]

    def conform(self, field: xr.DataArray) -> xr.DataArray:
        """Check that other runs are of this field on this grid. Their times may differ."""
        if isinstance(field, xr.DataArray) and "sample" not in field.dims:
            field = field.expand_dims("sample")
        check_field(field)
        needed = {"sample", *self.dims, *(["time"] if self.transient else [])}
        if set(field.dims) != needed:
            raise ValueError(f"The runs have dimensions {field.dims}, not {sorted(needed)}.")
        check_units("The field", field.attrs.get("units"), self.units)
        sizes = dict(field.sizes) | dict(zip(self.dims, self.shape, strict=True))
        return self._matched(field, sizes, "The field", own_times=True)

    def _matched(
        self, other: xr.DataArray, sizes: dict[Any, int], what: str, own_times: bool = False
    ) -> xr.DataArray:
        """Put another array's cells in this grid's order, or say how the grids differ."""
        for dim, size in other.sizes.items():
            if sizes.get(dim) != size:
                raise ValueError(f"{what} has {size} along {dim!r}, but the grid is {sizes}.")
            if dim in other.indexes and dim in self.coords.indexes and dim != "time":
                ours, index = self.coords.indexes[dim], other.indexes[dim]
                if not ours.equals(index) and ours.is_unique and ours.isin(index).all():
                    other = other.sel({dim: ours})
        for name, coord in self.coords.coords.items():
            if name not in other.coords or (own_times and "time" in coord.dims):
                continue
            theirs = other[name]
            if set(theirs.dims) - {"sample"} == set(coord.dims) and not _same(coord, theirs):
                raise ValueError(f"{what} and the training runs differ in coordinate {name!r}.")
        return other


def _same(ours: xr.DataArray, theirs: xr.DataArray) -> bool:
    """Whether two coordinates agree, allowing for a trip through single precision."""
    a, b = np.broadcast_arrays(ours.values, theirs.transpose(..., *ours.dims).values)
    if a.dtype.kind != "f" or b.dtype.kind not in "iuf":
        return np.array_equal(a, b)
    return np.allclose(a, b, rtol=0, atol=2e-7 * np.nanmax(abs(a)), equal_nan=True)


def check_field(field: xr.DataArray) -> None:
    """Refuse what is not one numeric field with a dimension of runs."""
    if isinstance(field, xr.Dataset):
        raise ValueError(f"Give one field of the snapshot set: one of {list(field.data_vars)}.")
    if not isinstance(field, xr.DataArray):
        raise ValueError(f"A field must be an xarray.DataArray, not a {type(field).__name__}.")
    if "sample" not in field.dims:
        raise ValueError(f"A field needs a dimension 'sample' of runs; it has {field.dims}.")
    if field.dtype.kind not in "biuf" or not field.size:
        raise ValueError(f"A field must hold real numbers; this is {field.dtype} {field.shape}.")


def parameter_names(runs: xr.DataArray | xr.Dataset) -> list[str]:
    """The coordinates on ``sample`` that are numbers or have ``choices``, but for ``sample``."""
    return [
        str(name)
        for name, coord in runs.coords.items()
        if name != "sample"
        and coord.dims == ("sample",)
        and (coord.dtype.kind in "biuf" or "choices" in coord.attrs)
    ]


def name_runs(runs: xr.DataArray, chosen: np.ndarray) -> str:
    """Words such as "run 3" or "runs a, b" for the runs where ``chosen`` is true."""
    labels = [str(label) for label in runs["sample"].values[chosen]]
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    return f"{'runs' if len(labels) > 1 else 'run'} {', '.join(labels[:5])}{more}"
