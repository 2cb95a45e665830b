"""Write fields as VTK files, for ParaView, on the mesh that the solver used."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyvista as pv
import xarray as xr

from nirb_core.files.whole import written_whole

from .readers.meshes import unstructured_grid


def vtk_files(path: Path, fields: xr.Dataset, mesh: xr.Dataset) -> dict[Path, float | None]:
    """The data files that :func:`write_vtk` makes, each with its time. A series has several."""
    times = fields["time"].values.tolist() if "time" in fields.dims else [None]
    grid = _geometry(fields.isel(time=0, missing_dims="ignore"), mesh)[0]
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

    ``mesh`` holds the coordinates that :func:`nirb_tools.read` gave, or is empty.
    """
    files = vtk_files(path, fields, mesh)
    for step, (file, _) in enumerate(files.items()):
        now = fields.isel(time=step, missing_dims="ignore")
        grid, data, dims = _geometry(now, mesh)
        for name, field in now.data_vars.items():
            for run in field.transpose("sample", *dims, ...):
                label = f"{name}_{run['sample'].item()}" if len(field) > 1 else str(name)
                vector = run.shape[len(dims) :]
                data[label] = run.values.reshape(-1, *vector)
        with written_whole(file) as draft:
            (grid.cast_to_unstructured_grid() if file.suffix == ".vtu" else grid).save(draft)
    if path.suffix == ".pvd":
        root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
        series = ElementTree.SubElement(root, "Collection")
        for file, time in files.items():
            ElementTree.SubElement(series, "DataSet", timestep=repr(time or 0.0), file=file.name)
        with written_whole(path) as draft:
            ElementTree.ElementTree(root).write(draft, "utf-8", xml_declaration=True)


def _geometry(fields: xr.Dataset, mesh: xr.Dataset) -> tuple[Any, Any, list[str]]:
    """The VTK mesh, its point data or cell data, and the dimensions of space in VTK's order."""
    dims = map(str, next(iter(fields.values())).dims)
    space = [d for d in dims if d not in ("sample", "time") and not d.startswith("component")]
    if "mesh_connectivity" in mesh and space in (["node"], ["cell"]):
        parts = (mesh[f"mesh_{name}"].values for name in ("connectivity", "offsets", "cell_types"))
        nodes = mesh if "x" in mesh else fields  # Nodes that move come with the fields.
        if "x" not in nodes:
            raise ValueError("The mesh moves, and its positions are not known here: write a .nc.")
        grid = unstructured_grid(np.column_stack([nodes.x, nodes.y, nodes.z]), *parts)
        return grid, grid.point_data if space == ["node"] else grid.cell_data, space
    if len(space) == 1 and all(a in fields and fields[a].dims == (*space,) for a in "xy"):
        height = fields.coords.get("z", 0 * fields.x).broadcast_like(fields.x)
        points = np.column_stack([fields.x, fields.y, height]).astype(float)
        grid = pv.PolyData(points).cast_to_unstructured_grid()
        return grid, grid.point_data, space
    if "layer" in space and all(axis in fields.coords for axis in "xyz"):  # Layers may dip.
        centres = xr.broadcast(*(fields[axis] for axis in "xyz"))
        points = np.column_stack([c.transpose(*space).values.ravel() for c in centres])
        grid = pv.PolyData(points).cast_to_unstructured_grid()
        if len(space) == 3:
            grid = pv.StructuredGrid()
            grid.points, grid.dimensions = points, [fields.sizes[dim] for dim in space[::-1]]
        return grid, grid.point_data, space
    if not 1 <= len(space) <= 3:
        raise ValueError(f"VTK needs one to three dimensions of space, not {space}: write a .nc.")
    for middles, edges in (("{}_cell", "{}"), ("{}", "{}_edge")):
        cells, bounds = ([form.format(axis) for axis in "zyx"] for form in (middles, edges))
        if set(cells) == set(space) and all(name in mesh for name in bounds):
            grid = pv.RectilinearGrid(*(mesh[name].values for name in bounds[::-1]))
            return grid, grid.cell_data, cells
    others = [dim for dim in space if dim not in ("x", "y", "z")]
    axes = [axis if axis in space else others.pop() if others else "" for axis in "xyz"]
    grid = pv.RectilinearGrid(*(_positions(fields, dim) for dim in axes))
    return grid, grid.point_data, [dim for dim in axes[::-1] if dim]


def _positions(fields: xr.Dataset, dim: str) -> np.ndarray:
    if not dim:
        return np.zeros(1)
    values = fields[dim].values
    return values.astype(float) if values.dtype.kind in "iuf" else np.arange(float(len(values)))
