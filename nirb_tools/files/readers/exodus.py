"""Exodus II, as MOOSE writes it.

VTK reads the mesh, because it knows the order of the nodes in each kind of element. The values
come straight from the NetCDF variables, because VTK renames, reorders and pads them: ``disp_x``
and ``disp_y`` would become three components of ``disp_``.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pyvista as pv
import xarray as xr
from vtkmodules.vtkIOExodus import vtkExodusIIReader

from nirb_core.files.whole import NETCDF_LOCK

from . import Steps
from .meshes import offsets, to_dataset, unstructured_grid
from .netcdf import check_whole
from .vtk import errors_raised


def exodus(path: Path) -> Steps:
    """All element blocks as one undeformed mesh, with the nodes in the file's order."""
    steps: Steps = {}
    reached = -np.inf
    for part in _continued(path):
        times = _times(part)
        if times[0] < reached:
            raise ValueError(
                f"{part.name} starts at time {times[0]:g}, before the file that it continues ends. "
                "If an earlier run left it there, remove it"
            )
        reached = times[-1]
        mesh = cache(partial(_mesh, part))
        steps |= {time: partial(_step, part, mesh, step) for step, time in enumerate(times)}
    return steps


def _continued(path: Path) -> list[Path]:
    """Whenever its mesh changes, MOOSE goes on in ``out.e-s002``, ``out.e-s003`` and so on."""
    files = {1: path}
    for other in path.parent.glob(f"{glob.escape(path.name)}-s*"):
        if number := re.fullmatch(r"-s(\d+)", other.name.removeprefix(path.name)):
            files[int(number[1])] = other
    if lost := set(range(1, max(files))) - files.keys():
        raise ValueError(f"it goes on in {files[max(files)].name}, but file {min(lost)} is missing")
    return [files[number] for number in sorted(files)]


def _times(path: Path) -> list[float]:
    check_whole(path)
    with NETCDF_LOCK, netCDF4.Dataset(path) as file:
        if "time_whole" not in file.variables:
            raise ValueError(f"{path.name} is not an Exodus file")
        times = file["time_whole"][:]
    if not len(times):
        raise ValueError(f"{path.name} lists no output")
    if np.ma.is_masked(times):
        raise ValueError(f"only {times.count()} of the steps in {path.name} were written")
    return times.tolist()


def _mesh(path: Path) -> tuple[Any, dict[int, int]]:
    """The mesh, and for each block in turn, its ID and its number of elements."""
    reader = vtkExodusIIReader()
    with errors_raised(path):
        reader.SetFileName(str(path))
        reader.SetSqueezePoints(False)
        reader.SetApplyDisplacements(False)
        reader.Update()
    output: Any = pv.wrap(reader.GetOutput())
    blocks = {
        reader.GetObjectId(reader.ELEM_BLOCK, position): block
        for position, block in enumerate(output[0])
        if block is not None and block.n_cells
    }
    if not (parts := list(blocks.values())):
        raise ValueError("it holds no elements")
    mesh = unstructured_grid(
        parts[0].points,  # Every block has all the nodes.
        np.concatenate([block.cell_connectivity for block in parts]),
        np.append(0, np.cumsum(np.concatenate([np.diff(offsets(block)) for block in parts]))),
        np.concatenate([block.celltypes for block in parts]),
    )
    return mesh, {key: block.n_cells for key, block in blocks.items()}


def _step(path: Path, load_mesh: Callable[[], tuple[Any, dict[int, int]]], step: int) -> xr.Dataset:
    bare, blocks = load_mesh()
    mesh = bare.copy()
    with NETCDF_LOCK, netCDF4.Dataset(path) as file:
        for number, name in _names(file, "name_nod_var"):
            if "vals_nod_var" in file.variables:  # The older layout has all of them in one array.
                values = file["vals_nod_var"][step, number - 1]
            else:
                values = _values(file, f"vals_nod_var{number}", step, mesh.n_points)
            mesh.point_data[name] = np.ma.filled(values.astype(float), np.nan)
        numbers = {key: number for number, key in enumerate(file["eb_prop1"][:].tolist(), 1)}
        for number, name in _names(file, "name_elem_var"):
            labels = {f"vals_elem_var{number}eb{numbers[key]}": n for key, n in blocks.items()}
            if labels.keys() & file.variables.keys():
                values = np.ma.concatenate([_values(file, v, step, n) for v, n in labels.items()])
                mesh.cell_data[name] = np.ma.filled(values.astype(float), np.nan)
    return to_dataset(mesh)


def _values(file: netCDF4.Dataset, label: str, step: int, count: int) -> np.ndarray:
    """A variable need not be defined on every block."""
    return file[label][step] if label in file.variables else np.full(count, np.nan)


def _names(file: netCDF4.Dataset, table: str) -> list[tuple[int, str]]:
    """The variables' numbers, from 1, and names."""
    rows: Any = np.ma.getdata(file[table][:]) if table in file.variables else []
    names = [row.tobytes().partition(b"\0")[0].decode().strip() for row in rows]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ValueError(f"two variables are named {twice!r}: the solver cut their names short")
    return list(enumerate(names, 1))
