"""Read a solver's output into one layout, whatever the format.

Each format's reader lists a file's steps without loading them, so that asking for the last of a
thousand output times reads only that one.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
import xarray as xr

from ..agreement import difference

#: For each output time, a function that loads it. A file that lists no times has the key None.
Steps = dict[float | None, Callable[[], xr.Dataset]]
Times = str | Sequence[float] | None

_VTK = (".vtu", ".vtr", ".vti", ".vts", ".vtk", ".pvtu", ".pvtr", ".pvti", ".pvts")
#: By suffix, the module and function that list a file's steps. VTK is slow to import.
FORMATS = {
    **dict.fromkeys(_VTK, ("vtk", "single_file")),
    ".pvd": ("vtk", "collection"),
    **dict.fromkeys((".e", ".exo", ".ex2"), ("vtk", "exodus")),
    **dict.fromkeys((".xdmf", ".xmf"), ("xdmf", "xdmf")),
    ".pfb": ("arrays", "parflow"),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), ("arrays", "netcdf")),
    ".npy": ("arrays", "npy"),
}


def read(
    path: str | os.PathLike[str], fields: Sequence[str] | None = None, times: Times = None
) -> xr.Dataset:
    """One run of a solver, from its output file.

    Parameters
    ----------
    path
        A VTK, Exodus, XDMF, ParFlow, NetCDF or ``.npy`` file. One ``*`` in the file's name stands
        for the step numbers of a series.
    fields
        The variables to keep; by default all of them.
    times
        ``"last"`` gives the last output alone, with no dimension ``time``. A list gives those
        times, interpolated linearly between outputs. By default, every output time.

    Returns
    -------
    xarray.Dataset
        The fields, with the mesh as coordinates. Rectilinear grids have the dimensions ``z``,
        ``y``, ``x``; other meshes ``node`` and ``cell``. Vectors end in ``component``.
    """
    return read_with_times(path, fields, times)[0]


def read_with_times(
    path: str | os.PathLike[str], fields: Sequence[str] | None = None, times: Times = None
) -> tuple[xr.Dataset, list[float]]:
    """What :func:`read` gives, and all the output times in the file, which say how far it got."""
    path = Path(path)
    if isinstance(times, str) and times != "last":
        raise ValueError(f"times must be 'last' or a list of numbers, not {times!r}.")
    fields = [fields] if isinstance(fields, str) else fields
    try:
        steps = _numbered(path) if "*" in path.name else _steps(path)
        if None in steps:
            run = steps[None]()
            stored = np.ravel(run.get("time", run.attrs.get("time", []))).tolist()
            run = _only(run, fields)
        else:
            stored = sorted(time for time in steps if time is not None)
            if not stored:
                raise ValueError("it lists no output")
            needed = stored[-1:] if isinstance(times, str) else stored
            run = _series({time: _only(steps[time](), fields) for time in needed})
        return _at(run, times), stored
    except (ValueError, OSError, SyntaxError, EOFError) as error:  # Bad XML is a SyntaxError.
        cause = " ".join(str(error).split()).rstrip(".")
        raise ValueError(f"Cannot read {path}: {cause}.") from error


def _steps(path: Path) -> Steps:
    if not path.is_file():
        raise ValueError("it is a folder" if path.is_dir() else "there is no such file")
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"its suffix is none of {', '.join(FORMATS)}")
    module, function = FORMATS[path.suffix.lower()]
    return getattr(import_module(f".{module}", __name__), function)(path)


def _numbered(pattern: Path) -> Steps:
    """Files that differ in a step number, which serves as the time unless they state one."""
    before, _, after = pattern.name.partition("*")
    steps: Steps = {}
    for path in pattern.parent.glob(f"{glob.escape(before)}*{glob.escape(after)}"):
        number = path.name.removeprefix(before).removesuffix(after)
        if not re.fullmatch(r"\d+(\.\d+)?", number):
            continue
        load = _steps(path).get(None)
        step = load() if load else None
        if step is None or "time" in step.dims:
            raise ValueError(f"{path.name} is a series by itself, so name it without '*'")
        time = float(step.attrs.pop("time", number))
        if time in steps:
            raise ValueError(f"two of its files have the time {time:g}")
        steps[time] = step.copy
    if not steps:
        raise ValueError("no file has that name, with a number in place of the '*'")
    return steps


def _only(run: xr.Dataset, fields: Sequence[str] | None) -> xr.Dataset:
    if missing := [name for name in fields or () if name not in run.data_vars]:
        known = ", ".join(map(str, run.data_vars))
        raise ValueError(f"it has no field {missing[0]!r}, only {known}")
    if not run.data_vars:
        raise ValueError("it holds no fields")
    run.attrs.pop("time", None)
    return run.drop_vars([name for name in run.data_vars if fields and name not in fields])


def _series(steps: dict[float, xr.Dataset]) -> xr.Dataset:
    (start, first), *later = steps.items()
    for time, step in later:
        if cause := difference(step, first):
            raise ValueError(f"its output at time {time:g} is unlike that at {start:g}: {cause}")
    series = xr.concat(
        steps.values(),
        "time",
        data_vars="all",
        coords="minimal",
        compat="override",
        join="override",
    )
    return series.assign_coords(time=list(steps))


def _at(run: xr.Dataset, times: Times) -> xr.Dataset:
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
    for name, field in run.data_vars.items():
        if "time" in field.dims:
            before = field.variable.isel(time=np.floor(position).astype(int))
            after = field.variable.isel(time=np.ceil(position).astype(int))
            values = (before * (1 - share) + after * share).astype(np.result_type(field, "f4"))
            chosen[name] = values.dims, values.data, field.attrs
    return chosen
