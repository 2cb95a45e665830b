"""Whether two runs have the same fields, mesh and output times, and if not, how they differ."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

#: Coordinates agree if they differ by less than this share of their extent.
COORDINATE_TOLERANCE = 1e-6
AXES = ("z", "y", "x", "z_cell", "y_cell", "x_cell")


def difference(run: xr.Dataset, first: xr.Dataset) -> str | None:
    """The first way in which ``run`` is unlike ``first``, in words, or None."""
    if odd := set(run.variables) ^ set(first.variables):
        return f"only one of them has {', '.join(sorted(map(str, odd)))}"
    for name, expected in first.variables.items():
        found = run.variables[name]
        if set(found.dims) != set(expected.dims):
            return f"its {name} has the dimensions {found.dims}, not {expected.dims}"
        if (units := found.attrs.get("units")) != expected.attrs.get("units"):
            return f"its {name} is in {units}, not {expected.attrs.get('units')}"
    for dim in sorted(first.dims, key=lambda dim: (str(dim).startswith("mesh_"), str(dim))):
        if run.sizes[dim] != first.sizes[dim]:
            counts = f"{run.sizes[dim]}, not {first.sizes[dim]}"
            if dim == "time":
                return f"its number of output times is {counts}"
            return f"its mesh differs (the size of {dim!r} is {counts})"
    for name in sorted(first.coords, key=lambda name: (str(name).startswith("mesh_"), str(name))):
        wanted = first[name].values.ravel()
        values = run[name].transpose(*first[name].dims).values.ravel()
        if not (same := agree(values, wanted, name == "time")).all():
            at = int(np.argmin(same))
            if name == "time":
                return f"its output time number {at + 1} is {values[at]}, not {wanted[at]}"
            reordered = agree(np.sort(values), np.sort(wanted)).all()
            kind = "its mesh is in another order" if reordered else "its mesh differs"
            return f"{kind} ({name}[{at}] is {values[at]}, not {wanted[at]})"
    return None


def needs_resampling(run: xr.Dataset, first: xr.Dataset) -> bool:
    """Whether they have other cells, and of a kind that VTK can interpolate in."""
    if "mesh_offsets" in run.coords and "mesh_offsets" in first.coords:
        parts = ("mesh_connectivity", "mesh_offsets", "mesh_cell_types")
        same = all(np.array_equal(run[part], first[part]) for part in parts)
        return not same or run.sizes.get("node") != first.sizes.get("node")
    axes = [axis for axis in AXES if axis in run.indexes and axis in first.indexes]
    return any(run.sizes[axis] != first.sizes[axis] for axis in axes)


def difference_apart_from_space(run: xr.Dataset, first: xr.Dataset) -> str | None:
    """What resampling would not mend."""
    return difference(_without_space(run), _without_space(first))


def space_of(field: xr.DataArray, run: xr.Dataset) -> list[str]:
    """Those of a field's dimensions that resampling replaces."""
    if "mesh_offsets" in run.coords:
        return [dim for dim in ("node", "cell") if dim in field.dims]
    return [axis for axis in AXES if axis in field.dims and axis in run.indexes]


def _without_space(run: xr.Dataset) -> xr.Dataset:
    """One place of each field stands for all: it has their units, and their other dimensions."""
    space = {dim for dim in map(str, run.dims) if dim.startswith("mesh_") or dim.endswith("_edge")}
    space |= {*AXES, "node", "cell"} & set(run.dims)
    placed = [name for name, coord in run.coords.items() if space & set(coord.dims)]
    units = {f"coordinate {axis}": run[axis].attrs.get("units") for axis in "xyz" if axis in placed}
    run = run.drop_vars(placed).isel(dict.fromkeys(space, slice(1)), missing_dims="ignore")
    return run.assign_coords({axis: ((), 0, {"units": text}) for axis, text in units.items()})


def agree(values: np.ndarray, wanted: np.ndarray, times: bool = False) -> np.ndarray:
    """Whether each of a coordinate's values is the wanted one, but for rounding."""
    if wanted.dtype.kind != "f" or values.dtype.kind not in "iuf" or not np.isfinite(wanted).any():
        return (values == wanted) | (pd.isna(values) & pd.isna(wanted))
    extent = np.ptp(wanted[np.isfinite(wanted)])
    scale = np.fmin(extent, abs(wanted)) if times else extent  # Early times may be decades smaller.
    return np.isclose(values, wanted, 1e-12, COORDINATE_TOLERANCE * scale, equal_nan=True)
