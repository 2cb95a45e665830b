"""VTK's own files: serial, parallel, in blocks, and in series."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyvista as pv
import xarray as xr
from vtkmodules.vtkCommonCore import vtkLogger
from vtkmodules.vtkIOXML import vtkXMLPStructuredGridReader

from . import Steps
from .meshes import to_dataset
from .parts import join_parts, replaces

#: COMSOL saves a series in one file, as arrays named ``Temperature_@_t=5E11``. The values of a
#: parameter sweep may follow the time, after a comma.
TIME_IN_NAME = re.compile(r"(.+)_@_t=(-?[\d.]+(?:[eE][-+]?\d+)?)(,.+)?")


def single_file(path: Path) -> Steps:
    """One VTK file, with the files that it lists."""
    run = _load({"": [path]})
    names: dict[float, dict[str, str]] = defaultdict(dict)
    for label in map(str, run.data_vars):
        if found := TIME_IN_NAME.fullmatch(label):
            names[float(found[2])][label] = found[1] + (found[3] or "")
    if not names:
        return {None: run.copy}
    steady = run.drop_vars([label for now in names.values() for label in now])
    return {
        time: steady.assign({name: run[label] for label, name in now.items()}).copy
        for time, now in names.items()
    }


def collection(path: Path) -> Steps:
    """A ``.pvd`` series. Several files with one time are the parts of one mesh."""
    files: dict[float, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for entry in ElementTree.parse(path).iter("DataSet"):
        label = f"{entry.get('group', '')} {entry.get('part') or 0}"
        files[float(entry.get("timestep", 0))][label].append(path.parent / entry.get("file", ""))
    return {time: partial(_load, labelled) for time, labelled in files.items()}


def _load(files: dict[str, list[Path]]) -> xr.Dataset:
    """One time, from its files by label.

    Files with one label may be different parts, since not all solvers number them. Or a restarted
    run has written that time again, and the later file counts.
    """
    parts: list[Any] = []
    indexes: list[Any] = []
    for paths in files.values():
        kept: list[Any] = []
        for path in dict.fromkeys(paths):
            blocks = _blocks(path, indexes)
            kept = [old for old in kept if not any(replaces(new, old) for new in blocks)] + blocks
        parts += kept
    if not parts:
        raise ValueError(f"{path.name} holds no mesh")
    run = to_dataset(join_parts(parts, in_pieces=bool(indexes)))
    for array in (array for index in indexes for array in index.iter("PDataArray")):
        if array.get("units") and array.get("Name") in run.data_vars:
            run[array.get("Name")].attrs["units"] = array.get("units")
    for stamp in {"TIME", "TimeValue"} & set(parts[0].field_data):
        run.attrs["time"] = float(parts[0].field_data[stamp][0])
    return run


def _blocks(path: Path, indexes: list[Any]) -> list[Any]:
    """The meshes in a file that are not empty. A parallel file's XML is added to ``indexes``."""
    _check_whole(path)
    if path.suffix.lower() == ".vtm":
        names = [entry.get("file") for entry in ElementTree.parse(path).iter("DataSet")]
        return [mesh for name in names if name for mesh in _blocks(path.parent / name, indexes)]
    if path.suffix.lower().startswith(".pvt"):
        indexes.append(ElementTree.parse(path))
        for piece in indexes[-1].iter("Piece"):
            _check_whole(path.parent / piece.get("Source", ""))
    with errors_raised(path):
        mesh = _mesh(path)
    if not isinstance(mesh, pv.DataSet):
        raise ValueError(f"{path.name} holds a {type(mesh).__name__}, which is not supported")
    if path.suffix.lower() == ".vtk" and not (mesh.point_data or mesh.cell_data):
        raise ValueError(f"{path.name} holds no fields: it may be cut short")
    return [mesh] if mesh.n_points else []


def _check_whole(path: Path) -> None:
    """An XML file must reach its closing tag. A piece that does not can crash VTK."""
    if not path.is_file():
        raise ValueError(f"its part {path} is missing")
    if path.suffix.lower() != ".vtk":
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1024))
            if b"</VTKFile>" not in file.read():
                raise ValueError(f"{path.name} is cut short, or is not a VTK file")


def _mesh(path: Path) -> Any:
    if path.suffix.lower() == ".pvts":
        reader = vtkXMLPStructuredGridReader()  # PyVista does not offer this one.
        reader.SetFileName(str(path))
        reader.Update()
        return pv.wrap(reader.GetOutput())
    source = pv.get_reader(path)
    if path.suffix.lower() == ".vtk":
        content = path.read_bytes()
        if re.match(rb"(.*\n){2}\s*ASCII", content, re.IGNORECASE):
            # Where a text file ends within an array, VTK silently leaves the rest unset. So we add
            # an empty section. If VTK meets that word while it expects numbers, it complains.
            source.reader.ReadFromInputStringOn()
            source.reader.SetInputString(content + b"\nFIELD end 0\n")
    return source.read()


@contextmanager
def errors_raised(path: Path) -> Iterator[None]:
    """VTK only logs a damaged file, and goes on with whatever it has.

    For a legacy file that ends too soon, it logs no more than a warning.
    """
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        with pv.VtkErrorCatcher(send_to_logging=False, emit_warnings=False) as log:
            yield
    except RuntimeError as error:
        raise ValueError(f"{path.name} is damaged or cut short ({str(error)[:200]})") from error
    finally:
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_INFO)
    events = [*log.error_events, *(e for e in log.warning_events if "Error reading" in e.alert)]
    if events:
        raise ValueError(f"{path.name} is damaged or cut short ({events[0].alert[:200]})")
