"""Whether two runs can be joined although their meshes differ, and which positions have moved."""

import numpy as np
import xarray as xr

from nirb_core.fields.clocks import clock_of

from .agreement import agree, difference, difference_apart_from_space, needs_resampling


def mismatch(run: xr.Dataset, first: xr.Dataset) -> str | None:
    """As :func:`difference`, but a mesh may have moved, or be one that can be resampled."""
    if needs_resampling(run, first):
        return difference_apart_from_space(run, first)
    names = moved(run, first)
    in_place = {
        k: run[k].variable.copy(data=first[k].transpose(*run[k].dims).values) for k in names
    }
    return difference(run.assign_coords(in_place), first)


def moved(run: xr.Dataset, first: xr.Dataset) -> list[str]:
    """The positions that differ. If they are only in another order, nothing has moved."""
    names, shuffled = [], True
    for name, coord in first.coords.items():
        is_time = coord.ndim == 1 and clock_of(coord) in coord.dims
        if is_time or not coord.ndim or name not in run.coords or run[name].sizes != coord.sizes:
            continue
        wanted, values = coord.values.ravel(), run[name].transpose(*coord.dims).values.ravel()
        kinds = {wanted.dtype.kind, values.dtype.kind}
        if "f" in kinds and kinds <= {*"iuf"} and not agree(values, wanted).all():
            names.append(str(name))
            shuffled &= bool(agree(np.sort(values), np.sort(wanted)).all())
    return [] if shuffled else names
