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

from .series import at_times, is_clock, join_times, on_mesh, with_time_axis

#: For each output time, a function that loads it. A file that lists no times has the key None.
Steps = dict[float | None, Callable[[], xr.Dataset]]
Times = str | Sequence[float] | None

_VTK = (".vtu", ".vtr", ".vti", ".vts", ".vtk", ".pvtu", ".pvtr", ".pvti", ".pvts", ".vtm")
#: By suffix, the module and function that list a file's steps. VTK is slow to import.
FORMATS = {
    **dict.fromkeys(_VTK, ("vtk", "single_file")),
    ".pvd": ("vtk", "collection"),
    **dict.fromkeys((".e", ".exo", ".ex2"), ("exodus", "exodus")),
    **dict.fromkeys((".xdmf", ".xmf"), ("xdmf", "xdmf")),
    ".pfb": ("arrays", "parflow"),
    **dict.fromkeys((".hds", ".hed", ".ucn"), ("modflow", "modflow")),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), ("netcdf", "netcdf")),
    ".npy": ("arrays", "npy"),
}


def read(
    path: str | os.PathLike[str],
    fields: Sequence[str] | None = None,
    times: Times = None,
    mesh: str | os.PathLike[str] | None = None,
) -> xr.Dataset:
    """One run of a solver, from its output file.

    Parameters
    ----------
    path
        A VTK, Exodus, XDMF, ParFlow, MODFLOW 6, NetCDF or ``.npy`` file. One ``*`` in the file's
        name stands for the step numbers of a series.
    fields
        The variables to keep; by default all of them.
    times
        ``"last"`` gives the last output alone, with no dimension ``time``. A list gives those
        times, interpolated linearly between outputs. By default, every output time.
    mesh
        A file whose mesh the fields are resampled on. A mesh that adapts in time is otherwise
        resampled on its first. The attributes ``resampling_rmse`` and ``resampling_max`` then
        hold each field's error.

    Returns
    -------
    xarray.Dataset
        The fields, with the mesh as coordinates. Rectilinear grids have the dimensions ``z``,
        ``y``, ``x``; other meshes ``node`` and ``cell``. Vectors end in ``component``.
        Where nodes move during the run, their positions have the dimension ``time`` too.
    """
    return read_with_times(path, fields, times, mesh)[0]


def read_with_times(
    path: str | os.PathLike[str],
    fields: Sequence[str] | None = None,
    times: Times = None,
    mesh: str | os.PathLike[str] | None = None,
) -> tuple[xr.Dataset, list[float]]:
    """What :func:`read` gives, and all the output times in the file, which say how far it got."""
    path = Path(path)
    if isinstance(times, str) and times != "last":
        raise ValueError(f"times must be 'last' or a list of numbers, not {times!r}.")
    fields = [fields] if isinstance(fields, str) else fields
    target = None if mesh is None else read_mesh(Path(mesh))
    try:
        steps = _numbered(path, fields) if "*" in path.name else _steps(path)
        if None in steps:
            run = on_mesh(with_time_axis(_only(steps[None](), fields)), target)
            stored = np.ravel(run.get("time", run.attrs.pop("time", []))).tolist()
        else:
            stored = sorted(time for time in steps if time is not None)
            if not stored:
                raise ValueError("it lists no output")
            needed = stored[-1:] if isinstance(times, str) else stored
            run = join_times({time: _only(steps[time](), fields) for time in needed}, target)
        _check_last_step(run)
        return at_times(run, times), stored
    except (ValueError, OSError, SyntaxError, EOFError) as error:  # Bad XML is a SyntaxError.
        cause = " ".join(str(error).split()).rstrip(".")
        raise ValueError(f"Cannot read {path}: {cause}.") from error


def read_mesh(path: Path) -> xr.Dataset:
    """The coordinates of the mesh in a file, which need hold no fields. Of a series, the first."""
    try:
        first = next(iter(_steps(path).values()))()
    except (ValueError, OSError, SyntaxError, EOFError, StopIteration) as error:
        raise ValueError(f"Cannot read the mesh {path}: {str(error).rstrip('.')}.") from error
    if "mesh_offsets" not in first.coords and not {*"xyz"} & set(first.indexes):
        raise ValueError(
            f"{path} is no mesh to resample on: it has no cells, and no axis x, y or z."
        )
    return first.coords.to_dataset().isel(time=0, drop=True, missing_dims="ignore")


def _steps(path: Path) -> Steps:
    if not path.is_file():
        raise ValueError("it is a folder" if path.is_dir() else "there is no such file")
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"its suffix is none of {', '.join(FORMATS)}")
    module, function = FORMATS[path.suffix.lower()]
    return getattr(import_module(f".{module}", __name__), function)(path)


def _numbered(pattern: Path, fields: Sequence[str] | None) -> Steps:
    """Files that differ in a step number, which serves as the time unless they state one."""
    before, _, after = pattern.name.partition("*")
    steps: Steps = {}
    for path in sorted(pattern.parent.glob(f"{glob.escape(before)}*{glob.escape(after)}")):
        number = path.name.removeprefix(before).removesuffix(after)
        if not re.fullmatch(r"\d+(\.\d+)?", number):
            continue
        try:
            own = _steps(path)
            if None in own:
                own = _split(own[None](), fields, float(number))
        except ValueError as error:
            raise ValueError(f"in {path.name}, {error}") from error
        if twice := own.keys() & steps.keys():
            raise ValueError(f"{path.name} and another of its files have the time {twice.pop():g}")
        steps |= own
    if not steps:
        raise ValueError("no file has that name, with a number in place of the '*'")
    return steps


def _split(part: xr.Dataset, fields: Sequence[str] | None, number: float) -> Steps:
    """The steps in one file of a numbered series."""
    stamps = [name for name in part.variables if not part[name].ndim and is_clock(part[name])]
    if len(stamps) == 1 and "time" not in part.dims:
        part = part.set_coords(stamps).rename({stamps[0]: "time"})
    part = with_time_axis(_only(part, fields))
    if "time" not in part.coords:
        if part.sizes.get("time", 1) > 1:
            raise ValueError("there are several steps, and no times for them")
        stamp = float(part.attrs.get("time", number))
        part = part.assign_coords(time=[stamp] if "time" in part.dims else stamp)
    if "time" not in part.dims:
        part = part.expand_dims("time")
    part = part.drop_vars([n for n, c in part.coords.items() if n != "time" and "time" in c.dims])
    return {float(time): part.isel(time=at).copy for at, time in enumerate(part["time"].values)}


def _only(run: xr.Dataset, fields: Sequence[str] | None) -> xr.Dataset:
    if missing := [name for name in fields or () if name not in run.data_vars]:
        known = ", ".join(map(str, run.data_vars))
        raise ValueError(f"it has no field {missing[0]!r}, only {known}")
    if not run.data_vars:
        raise ValueError("it holds no fields")
    return run.drop_vars([name for name in run.data_vars if fields and name not in fields])


def _check_last_step(run: xr.Dataset) -> None:
    """A solver may lay out all its steps at the start, and then stop before it has filled them."""
    for name, field in run.data_vars.items():
        if "time" in field.dims and field.isel(time=-1).isnull().all():
            raise ValueError(
                f"its field {name} is all NaN at its last time, {run['time'].values[-1]}, as when "
                "a step was never written. If that is as it should be, keep only other fields"
            )
