"""The time axis: finding it, joining steps along it, and choosing times from it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..agreement import difference, difference_apart_from_space, needs_resampling
from ..resampling_errors import with_combined_errors

#: The coordinates that change when the nodes of a mesh move.
POSITIONS = ("x", "y", "z", "x_cell", "y_cell", "z_cell")


def is_clock(variable: xr.DataArray) -> bool:
    """Whether it is time: by its name, or by any of the marks in the CF conventions."""
    return (
        str(variable.name).lower() == "time"
        or variable.attrs.get("axis") == "T"
        or variable.attrs.get("standard_name") == "time"
        or bool(re.fullmatch(r"\w+ since .+", str(variable.attrs.get("units"))))
    )


def with_time_axis(run: xr.Dataset) -> xr.Dataset:
    """Give the fields' time axis the name ``time``, and put it in order."""
    clocks = {}  # For each dimension that is time, the coordinate that holds the times.
    for dim in run.dims:
        labels = [name for name, c in run.coords.items() if c.dims == (dim,) and is_clock(c)]
        if dim == "t" or is_clock(run[dim]) or (labels and dim not in run.coords):
            own = dim in run.coords or not labels
            clocks[dim] = "time" if "time" in labels else dim if own else labels[0]
    used = [dim for dim in clocks if any(dim in field.dims for field in run.data_vars.values())]
    if len(used) > 1:
        raise ValueError(f"its fields have different time axes, {used}: choose those of one")
    if not used:
        return run
    dim, name = used[0], clocks[used[0]]
    run = run.drop_dims([other for other in clocks if other != dim])
    if not run.sizes[dim]:
        raise ValueError("it lists no output")
    run = run.swap_dims({dim: name})
    if name != "time":
        run = run.drop_vars("time", errors="ignore").rename({name: "time"})
    if run["time"].isnull().any():
        raise ValueError(f"only {run['time'].count().item()} of its steps were written")
    return run.sortby("time") if "time" in run.indexes else run


def join_times(steps: dict[float, xr.Dataset], mesh: xr.Dataset | None = None) -> xr.Dataset:
    """One run from its steps. Nodes may move. If cells change, all go onto the first mesh."""
    clocks = [step["time"].attrs if "time" in step.coords else {} for step in steps.values()]
    if len(units := {str(clock.get("units")) for clock in clocks}) > 1:
        raise ValueError(f"its times have different units, {sorted(units)}")
    parts = [_timeless(step) for step in steps.values()]
    adapts = any(needs_resampling(part, parts[0]) for part in parts)
    if mesh is None and adapts and not any(difference_apart_from_space(p, parts[0]) for p in parts):
        mesh = parts[0]
    first, *later = parts = [on_mesh(part, mesh) for part in parts]
    mobile = [name for name in POSITIONS if name in first.coords and "mesh_offsets" in first]
    start, *times = steps
    for time, step in zip(times, later, strict=True):
        if cause := difference(step.drop_vars(mobile, errors="ignore"), first.drop_vars(mobile)):
            raise ValueError(f"its output at time {time:g} is unlike that at {start:g}: {cause}")
    moves = mobile and any(difference(step[mobile], first[mobile]) for step in later)
    run = xr.concat(
        parts,
        "time",
        data_vars="all",
        coords=mobile if moves else "minimal",
        compat="override",
        join="override",
    )
    return with_combined_errors(run, parts).assign_coords(time=("time", list(steps), clocks[0]))


def on_mesh(run: xr.Dataset, mesh: xr.Dataset | None) -> xr.Dataset:
    """The run resampled, if there is a mesh to do so on."""
    if mesh is None:
        return run
    from ..resampling import resample  # VTK is slow to import.

    return resample(run, mesh)


def _timeless(step: xr.Dataset) -> xr.Dataset:
    """A step without the stamp that its file gave it."""
    step.attrs.pop("time", None)
    return step.drop_vars("time", errors="ignore")


def at_times(run: xr.Dataset, times: str | Sequence[float] | None) -> xr.Dataset:
    """The run at all its times (None), at the last, or interpolated linearly to a list of them."""
    if times is None:
        return run
    if isinstance(times, str):
        return run.isel(time=-1, drop=True) if "time" in run.dims else run
    if "time" not in run.dims:
        raise ValueError("it is not a series, so no times can be chosen")
    wanted, stored = np.unique(np.asarray(times, float)), run["time"].values
    slack = 1e-6 * np.ptp(stored)  # Files round their times.
    if not (wanted.size and stored[0] - slack <= wanted[0] and wanted[-1] <= stored[-1] + slack):
        raise ValueError(f"its times, {stored[0]:g} to {stored[-1]:g}, do not cover {list(times)}")
    position = np.interp(wanted, stored, np.arange(len(stored)))
    chosen = run.drop_dims("time").assign_coords(time=("time", wanted, run["time"].attrs))
    share = xr.Variable("time", position % 1)
    moving = [name for name in POSITIONS if name in run.coords]
    for name in [*run.data_vars, *moving]:
        field = run.variables[name]
        if "time" in field.dims:
            before = field.isel(time=np.floor(position).astype(int))
            after = field.isel(time=np.ceil(position).astype(int))
            values = (before * (1 - share) + after * share).astype(np.result_type(field, "f4"))
            chosen[name] = values.dims, values.data, field.attrs
    return chosen.set_coords(moving)
