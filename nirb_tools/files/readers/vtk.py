"""Formats that VTK reads: its own files, their parallel forms and series, and Exodus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyvista as pv
import xarray as xr
from vtkmodules.vtkCommonCore import vtkLogger
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOExodus import vtkExodusIIReader
from vtkmodules.vtkIOXML import vtkXMLPStructuredGridReader

from . import Steps
from .meshes import join_pieces, offsets, to_dataset, unstructured_grid


def single_file(path: Path) -> Steps:
    """One VTK file, serial or parallel."""
    return {None: partial(_load, [path])}


def collection(path: Path) -> Steps:
    """A ``.pvd`` series. Several files with one time are the parts of one mesh."""
    parts: dict[float, dict[str, Path]] = defaultdict(dict)
    for entry in ElementTree.parse(path).iter("DataSet"):  # After a restart, the later one counts.
        time = float(entry.get("timestep", 0))
        parts[time][entry.get("part", "0")] = path.parent / entry.get("file", "")
    return {time: partial(_load, list(files.values())) for time, files in parts.items()}


def _load(paths: list[Path]) -> xr.Dataset:
    meshes = []
    units: dict[Any, Any] = {}
    parallel = [path for path in paths if path.suffix.lower().startswith(".pvt")]
    needed = list(paths)
    for path in filter(Path.is_file, parallel):
        index = ElementTree.parse(path)
        needed += [path.parent / piece.get("Source", "") for piece in index.iter("Piece")]
        units |= {a.get("Name"): a.get("units") for a in index.iter("PDataArray") if a.get("units")}
    if missing := [path for path in needed if not path.is_file()]:
        raise ValueError(f"its part {missing[0]} is missing")
    for path in paths:
        with _errors_raised(path):
            meshes.append(_mesh(path))
        if not meshes[-1].n_points:
            raise ValueError(f"{path.name} holds no mesh")
    mesh = pv.merge(meshes, merge_points=False) if len(meshes) > 1 else meshes[0]
    if isinstance(mesh, pv.UnstructuredGrid) and (parallel or len(meshes) > 1):
        mesh = join_pieces(mesh)
    run = to_dataset(mesh)
    for name in units.keys() & run.data_vars.keys():
        run[name].attrs["units"] = units[name]
    for stamp in {"TIME", "TimeValue"} & set(meshes[0].field_data):
        run.attrs["time"] = float(meshes[0].field_data[stamp][0])
    return run


def _mesh(path: Path) -> Any:
    if path.suffix.lower() != ".pvts":
        return pv.get_reader(path).read()
    reader = vtkXMLPStructuredGridReader()  # PyVista does not offer this one.
    reader.SetFileName(str(path))
    reader.Update()
    return pv.wrap(reader.GetOutput())


@contextmanager
def _errors_raised(path: Path) -> Iterator[None]:
    """VTK only logs a damaged file, and goes on with whatever it has."""
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        with pv.VtkErrorCatcher(send_to_logging=False, emit_warnings=False) as log:
            yield
    finally:
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_INFO)
    if log.error_events:
        raise ValueError(f"{path.name} is damaged ({log.error_events[0].alert[:200]})")


def exodus(path: Path) -> Steps:
    """All element blocks as one undeformed mesh, with the nodes in the file's order."""
    reader = vtkExodusIIReader()
    with _errors_raised(path):
        if not reader.CanReadFile(str(path)):
            raise ValueError("it is not an Exodus file")
        reader.SetFileName(str(path))
        reader.SetSqueezePoints(False)
        reader.SetApplyDisplacements(False)
        reader.SetGenerateObjectIdCellArray(False)
        reader.UpdateInformation()
    for kind in (reader.NODAL, reader.ELEM_BLOCK):
        reader.SetAllArrayStatus(kind, 1)
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or ()
    return {time: partial(_exodus_step, reader, path, step) for step, time in enumerate(times)}


def _exodus_step(reader: Any, path: Path, step: int) -> xr.Dataset:
    with _errors_raised(path):
        reader.SetTimeStep(step)
        reader.Update()
    blocks = [b for b in pv.wrap(reader.GetOutput())[0] if b is not None and b.n_cells]
    if not blocks:
        raise ValueError("it holds no elements")
    mesh = unstructured_grid(
        blocks[0].points,  # Every block has all the nodes, and their values.
        np.concatenate([block.cell_connectivity for block in blocks]),
        np.append(0, np.cumsum(np.concatenate([np.diff(offsets(block)) for block in blocks]))),
        np.concatenate([block.celltypes for block in blocks]),
    )
    mesh.point_data.update(blocks[0].point_data)
    shapes = {name: b.cell_data[name].shape[1:] for b in blocks for name in b.cell_data}
    for name, shape in shapes.items():  # A variable need not be defined on every block.
        mesh.cell_data[name] = np.concatenate(
            [b.cell_data.get(name, np.full((b.n_cells, *shape), np.nan)) for b in blocks]
        )
    return to_dataset(mesh)
