"""From a VTK mesh in memory to a Dataset, whose coordinates are the mesh."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyvista as pv
import xarray as xr

#: Arrays that say how a mesh was split among processes, and nothing about the physics.
BOOKKEEPING = re.compile(r"vtk[A-Z]\w*")
#: VTK's flags in the array ``vtkGhostType``.
DUPLICATE_CELL, HIDDEN_CELL, HIDDEN_NODE = 1, 32, 2


def to_dataset(mesh: Any) -> xr.Dataset:
    """The point data and cell data of any VTK mesh."""
    mesh = mask_hidden(mesh)
    if isinstance(mesh, pv.ImageData) and np.array_equal(mesh.direction_matrix, np.eye(3)):
        mesh = mesh.cast_to_rectilinear_grid()
    if isinstance(mesh, pv.RectilinearGrid):
        coords, places = _rectilinear(mesh, {a: np.array(getattr(mesh, a)) for a in "zyx"})
    elif axes := _map_axes(mesh):
        coords, places = _rectilinear(mesh, axes)
    else:
        mesh = mesh.cast_to_unstructured_grid()
        coords, places = _unstructured(mesh)
    run = xr.Dataset(coords=coords)
    arrays = {"node": mesh.point_data, "cell": mesh.cell_data}
    for (place, data), sizes in zip(arrays.items(), places, strict=True):
        for label, values in fields_in(data).items():
            name, attrs = _name_and_units(label)
            while name in {*run.variables, *run.dims, "time", "component"}:
                name += f"_{place}"
            field = np.array(values).reshape(*sizes.values(), *values.shape[1:])
            components = _components(values.shape[1]) if values.ndim > 1 else {}
            run[name] = xr.DataArray(field, components, [*sizes, *components], attrs=attrs)
    return run


def mask_hidden(mesh: Any) -> Any:
    """The whole mesh, with NaN in the cells that it hides and at the nodes that only they use."""
    hidden_nodes = flagged(mesh.point_data, mesh.n_points, HIDDEN_NODE)
    hidden_cells = flagged(mesh.cell_data, mesh.n_cells, HIDDEN_CELL)
    if not (hidden_nodes.any() or hidden_cells.any()):
        return mesh
    mesh = mesh.copy()
    ghosts = flagged(mesh.cell_data, mesh.n_cells, DUPLICATE_CELL)
    mesh.point_data.pop("vtkGhostType", None)
    mesh.cell_data["vtkGhostType"] = ghosts.astype(np.uint8)
    cells = mesh.cast_to_unstructured_grid()
    nodes, starts = cells.cell_connectivity, offsets(cells)
    hidden_cells |= np.logical_or.reduceat(hidden_nodes[nodes], starts[:-1])
    unused = np.ones(mesh.n_points, bool)
    unused[nodes[np.repeat(~hidden_cells, np.diff(starts))]] = False
    for data, hidden in ((mesh.point_data, unused), (mesh.cell_data, hidden_cells)):
        for label, values in fields_in(data).items():
            masked = values.astype(np.result_type(values, np.float32))
            masked[hidden] = np.nan
            data[label] = masked
    return mesh


def flagged(data: Any, count: int, flag: int) -> np.ndarray:
    """Which of the nodes or cells carry one of VTK's flags."""
    return np.asarray(data.get("vtkGhostType", np.zeros(count)), np.uint8) & flag != 0


def fields_in(data: Any) -> dict[str, np.ndarray]:
    """The arrays of point data or cell data that hold results."""
    arrays = {label: np.asarray(data[label]) for label in data if not BOOKKEEPING.fullmatch(label)}
    return {label: values for label, values in arrays.items() if values.dtype.kind in "biuf"}


def _map_axes(mesh: Any) -> dict[str, np.ndarray] | None:
    """The axes y and x, if the mesh is a map whose nodes stand as high as its field topography.

    That is how LaMEM writes its free surface. The heights are a result, and no part of the mesh.
    """
    if not isinstance(mesh, pv.StructuredGrid) or mesh.dimensions[2] != 1:
        return None
    heights = [mesh[label] for label in mesh.point_data if label.startswith("topography")]
    if not any(np.array_equal(height, mesh.points[:, 2]) for height in heights):
        return None
    x, y, _ = np.array(mesh.points).T.reshape(3, mesh.dimensions[1], mesh.dimensions[0])
    return {"y": y[:, 0], "x": x[0]} if (x == x[0]).all() and (y == y[:, :1]).all() else None


def _rectilinear(
    mesh: Any, nodes: dict[str, np.ndarray]
) -> tuple[dict[str, Any], list[dict[str, int]]]:
    cells = {f"{a}_cell": (x[1:] + x[:-1]) / 2 if len(x) > 1 else x for a, x in nodes.items()}
    sizes = [{name: len(x) for name, x in axes.items()} for axes in (nodes, cells)]
    return nodes | (cells if mesh.cell_data else {}), sizes


def _unstructured(mesh: Any) -> tuple[dict[str, Any], list[dict[str, int]]]:
    coords = {a: ("node", np.array(x)) for a, x in zip("xyz", mesh.points.T, strict=True)}
    coords["mesh_connectivity"] = "mesh_entry", np.array(mesh.cell_connectivity, np.int64)
    coords["mesh_offsets"] = "mesh_offset", offsets(mesh)
    coords["mesh_cell_types"] = "mesh_cell", np.array(mesh.celltypes)
    if mesh.cell_data:
        centres = zip("xyz", mesh.cell_centers().points.T, strict=True)
        coords |= {f"{a}_cell": ("cell", np.array(x)) for a, x in centres}
    return coords, [{"node": mesh.n_points}, {"cell": mesh.n_cells}]


def offsets(mesh: Any) -> np.ndarray:
    """Where each cell starts in the connectivity, and where the last one ends."""
    return np.array(pv.convert_array(mesh.GetCells().GetOffsetsArray()), np.int64)


def _name_and_units(label: str) -> tuple[str, dict[str, str]]:
    """LaMEM writes ``velocity [cm/yr]``. NetCDF allows no slash in a name."""
    parts = re.fullmatch(r"(.+?)\s*\[(.*)\]\s*", label)
    name, units = (parts[1], parts[2].strip()) if parts else (label, "")
    return re.sub(r"^\W+|[/\s]+", "_", name.strip()), {"units": units} if units else {}


def _components(count: int) -> dict[str, Any]:
    labels = np.array(list("xyz")[:count]) if count <= 3 else np.arange(count)
    return {"component" if count == 3 else f"component_{count}": labels}


def unstructured_grid(points: Any, connectivity: Any, starts: Any, cell_types: Any) -> Any:
    """A VTK mesh from plain arrays."""
    if len(connectivity) and not 0 <= np.min(connectivity) <= np.max(connectivity) < len(points):
        raise ValueError("its cells name nodes that it does not have")
    if (np.asarray(cell_types) == pv.CellType.POLYHEDRON).any():
        raise ValueError("general polyhedra are not supported")
    cells = np.insert(np.asarray(connectivity, np.int64), starts[:-1], np.diff(starts))
    return pv.UnstructuredGrid(cells, np.asarray(cell_types, np.uint8), np.asarray(points))


def vtk_mesh(mesh: xr.Dataset) -> Any:
    """The VTK mesh that these coordinates describe. One that they lack, such as z, is zero."""
    axes = [mesh[a].values if a in mesh.coords else np.zeros(mesh["x"].size) for a in "xyz"]
    parts = (mesh[f"mesh_{name}"].values for name in ("connectivity", "offsets", "cell_types"))
    return unstructured_grid(np.column_stack(axes).astype(float), *parts)
