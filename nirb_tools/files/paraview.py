"""Write fields as VTK files, for ParaView, on the mesh that the solver used."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyvista as pv
import xarray as xr

from nirb_core.fields.clocks import clock_of
from nirb_core.files.whole import written_whole
from nirb_core.labels.mesh import is_moving

from .readers.meshes import vtk_mesh


def by_mesh(path: Path, fields: xr.Dataset) -> dict[Path, xr.Dataset]:
    """The files to write, with their runs. Where the mesh moves, each run needs one of its own."""
    runs = fields.sizes["sample"]
    if runs == 1 or not any(map(is_moving, fields.coords.values())):
        return {path: fields}
    names = [re.sub(r"[^\w-]", "_", str(name))[:60] for name in fields["sample"].values]
    if len(set(map(str.casefold, names))) < runs:
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    paths = (path.with_stem(f"{path.stem}_{name}") for name in names)
    return {own: fields.isel(sample=[run]) for run, own in enumerate(paths)}


def vtk_files(path: Path, fields: xr.Dataset, mesh: xr.Dataset) -> dict[Path, float | None]:
    """The data files that :func:`write_vtk` makes, each with its time. A series has several."""
    times = fields["time"].values.tolist() if "time" in fields.dims else [None]
    grid = _filled(fields.isel(time=0, missing_dims="ignore"), mesh)
    suffix = ".vtr" if isinstance(grid, pv.RectilinearGrid) else ".vtu"
    if path.suffix == ".pvd":
        return {path.with_name(f"{path.stem}_{i:04d}{suffix}"): t for i, t in enumerate(times)}
    if len(times) > 1:
        raise ValueError(f"{path} holds one time, not {len(times)}: write a .pvd, or give --time.")
    if path.suffix not in (suffix, ".vtu"):
        raise ValueError(f"The mesh is unstructured, so write a .vtu, not {path}.")
    return {path: times[0]}


def write_vtk(path: Path, fields: xr.Dataset, mesh: xr.Dataset) -> None:
    """Write a ``.vtu``, a ``.vtr`` or a ``.pvd`` series. Each run and field becomes an array.

    ``mesh`` holds the coordinates that :func:`nirb_tools.read` gave, or is empty. If the mesh
    moves, ``fields`` must be a single run: see :func:`by_mesh`.
    """
    files = vtk_files(path, fields, mesh)
    for step, (file, _) in enumerate(files.items()):
        grid = _filled(fields.isel(time=step, missing_dims="ignore"), mesh)
        with written_whole(file) as draft:
            (grid.cast_to_unstructured_grid() if file.suffix == ".vtu" else grid).save(draft)
    if path.suffix == ".pvd":
        root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
        series = ElementTree.SubElement(root, "Collection")
        for file, time in files.items():
            ElementTree.SubElement(series, "DataSet", timestep=repr(time or 0.0), file=file.name)
        with written_whole(path) as draft:
            ElementTree.ElementTree(root).write(draft, "utf-8", xml_declaration=True)


def _filled(fields: xr.Dataset, mesh: xr.Dataset) -> Any:
    """One time as a VTK mesh. Fields without space, such as single numbers, are its field data."""
    moving = [name for name, coord in fields.coords.items() if is_moving(coord)]
    fields = fields.assign_coords({k: fields[k].variable.isel(sample=0) for k in moving})
    spaces = {name: _space(field) for name, field in fields.data_vars.items()}
    widest = max(spaces.values(), key=len)
    grid = _geometry(fields, mesh, widest)[0]
    for name, field in fields.data_vars.items():
        data, dims = grid.field_data, spaces[name]
        if spaces[name]:
            own, on_cells, dims = _geometry(fields, mesh, spaces[name])
            if not np.array_equal(own.points, grid.points):
                raise ValueError(f"{name} lies on another mesh: choose the fields with --field.")
            data = grid.cell_data if on_cells else grid.point_data
        for run in field.transpose("sample", *dims, ...):
            label = f"{name}_{run['sample'].item()}" if len(field) > 1 else str(name)
            data[label] = run.values.reshape(-1, *run.shape[len(dims) :] if dims else ())
    return grid


def _space(field: xr.DataArray) -> list[str]:
    others = ("sample", clock_of(field))
    return [d for d in map(str, field.dims) if d not in others and not d.startswith("component")]


def _geometry(
    fields: xr.Dataset, mesh: xr.Dataset, space: list[str]
) -> tuple[Any, bool, list[str]]:
    """The VTK mesh, whether values belong to its cells, and the dimensions in VTK's order."""
    if "mesh_connectivity" in mesh and space in (["node"], ["cell"]):
        nodes = {a: fields[a].variable for a in "xyz" if a in fields.coords}  # They may move.
        if "x" not in {*nodes, *mesh.coords}:
            raise ValueError("The mesh moves, and its positions are not known here: write a .nc.")
        return vtk_mesh(mesh.assign_coords(nodes)), space == ["cell"], space
    if len(space) == 1 and all(a in fields and fields[a].dims == (*space,) for a in "xy"):
        height = fields.coords.get("z", 0 * fields.x).broadcast_like(fields.x)
        points = np.column_stack([fields.x, fields.y, height]).astype(float)
        grid = pv.PolyData(points).cast_to_unstructured_grid()
        return grid, False, space
    placed = {
        a: x
        for a in "xyz"
        for x in (fields.variables.get(name) for name in (a, f"{a}_cell"))
        if x is not None and x.dims and set(x.dims) <= set(space)
    }
    covered = {dim for x in placed.values() for dim in x.dims} == set(space)
    if covered and any(x.dims not in ((a,), (f"{a}_cell",)) for a, x in placed.items()):
        # Layers may dip, and a grid may be turned or stretched.
        sizes = {dim: fields.sizes[dim] for dim in space}
        axes = (placed.get(a, xr.Variable((), 0.0)).set_dims(sizes) for a in "xyz")
        points = np.column_stack([x.values.ravel() for x in axes]).astype(float)
        grid = pv.PolyData(points).cast_to_unstructured_grid()
        if len(space) == len(placed):
            grid = pv.StructuredGrid()
            grid.points, grid.dimensions = points, [*reversed(sizes.values()), 1, 1][:3]
        return grid, False, space
    if not 1 <= len(space) <= 3:
        raise ValueError(f"VTK needs one to three dimensions of space, not {space}: write a .nc.")
    for middles, edges in (("{}_cell", "{}"), ("{}", "{}_edge")):
        cells, bounds = ([form.format(axis) for axis in "zyx"] for form in (middles, edges))
        if set(cells) == set(space) and all(name in mesh for name in bounds):
            grid = pv.RectilinearGrid(*(mesh[name].values for name in bounds[::-1]))
            return grid, True, cells
    others = [dim for dim in space if dim not in ("x", "y", "z")]
    named = [axis if axis in space else others.pop() if others else "" for axis in "xyz"]
    grid = pv.RectilinearGrid(*(_positions(fields, dim) for dim in named))
    return grid, False, [dim for dim in named[::-1] if dim]


def _positions(fields: xr.Dataset, dim: str) -> np.ndarray:
    if not dim:
        return np.zeros(1)
    values = fields[dim].values
    return values.astype(float) if values.dtype.kind in "iuf" else np.arange(float(len(values)))
