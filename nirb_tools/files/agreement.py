"""Whether two runs have the same fields, mesh and output times, and if not, how they differ."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

#: Coordinates agree if they differ by less than this share of their extent.
COORDINATE_TOLERANCE = 1e-6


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
        if not (same := _same(values, wanted, name == "time")).all():
            at = int(np.argmin(same))
            if name == "time":
                return f"its output time number {at + 1} is {values[at]}, not {wanted[at]}"
            reordered = _same(np.sort(values), np.sort(wanted)).all()
            kind = "its mesh is in another order" if reordered else "its mesh differs"
            return f"{kind} ({name}[{at}] is {values[at]}, not {wanted[at]})"
    return None


def _same(values: np.ndarray, wanted: np.ndarray, times: bool = False) -> np.ndarray:
    if wanted.dtype.kind != "f" or values.dtype.kind not in "iuf" or not np.isfinite(wanted).any():
        return (values == wanted) | (pd.isna(values) & pd.isna(wanted))
    extent = np.ptp(wanted[np.isfinite(wanted)])
    scale = np.fmin(extent, abs(wanted)) if times else extent  # Early times may be decades smaller.
    return np.isclose(values, wanted, 1e-12, COORDINATE_TOLERANCE * scale, equal_nan=True)
