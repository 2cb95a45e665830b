"""From a VTK mesh in memory to a Dataset, whose coordinates are the mesh."""

from __future__ import annotations

import re
import warnings
from typing import Any

import numpy as np
import pyvista as pv
import xarray as xr

#: Arrays that say how a mesh was split among processes, and nothing about the physics.
BOOKKEEPING = re.compile(r"vtk[A-Z]\w*")


def to_dataset(mesh: Any) -> xr.Dataset:
    """The point data and cell data of any VTK mesh."""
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
        for label in data:
            values = np.array(data[label])
            if BOOKKEEPING.fullmatch(label) or values.dtype.kind not in "biuf":
                continue
            name, attrs = _name_and_units(label)
            while name in {*run.variables, *run.dims, "time", "component"}:
                name += f"_{place}"
            field = values.reshape(*sizes.values(), *values.shape[1:])
            components = _components(values.shape[1]) if values.ndim > 1 else {}
            run[name] = xr.DataArray(field, components, [*sizes, *components], attrs=attrs)
    return run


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


def join_pieces(mesh: Any) -> Any:
    """One mesh from the pieces that several processes wrote.

    Ghost cells go, and nodes at the same place become one. Nodes and cells are then sorted by
    position, so the result does not depend on how many processes there were.
    """
    if "vtkGhostType" in mesh.cell_data:
        owned = np.flatnonzero(mesh.cell_data["vtkGhostType"] & 1 == 0)
        mesh = mesh.extract_cells(owned)
    points, first, merged = np.unique(mesh.points, axis=0, return_index=True, return_inverse=True)
    connectivity, old = merged[mesh.cell_connectivity], offsets(mesh)
    centres = np.add.reduceat(points[connectivity], old[:-1], dtype=float) / np.diff(old)[:, None]
    order = np.lexsort(centres.T[::-1])
    counts = np.diff(old)[order]
    starts = np.append(0, np.cumsum(counts))
    entries = np.arange(starts[-1]) + np.repeat(old[order] - starts[:-1], counts)
    whole = unstructured_grid(points, connectivity[entries], starts, mesh.celltypes[order])
    for name in mesh.cell_data:
        if not BOOKKEEPING.fullmatch(name):
            whole.cell_data[name] = mesh.cell_data[name][order]
    for name in mesh.point_data:
        if not BOOKKEEPING.fullmatch(name):
            whole.point_data[name] = _one_a_node(name, mesh.point_data[name], first, merged)
    return whole


def _one_a_node(name: str, values: np.ndarray, first: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """The value at each merged node; the mean, where the cells around it disagree."""
    kept = np.array(values[first])
    if values.dtype.kind != "f":
        return kept
    jumps, total = np.nan_to_num(values - kept[merged]), np.zeros(kept.shape)
    if abs(jumps).max() > 1e-5 * abs(np.nan_to_num(values)).max():
        warnings.warn(f"{name!r} jumps between cells: shared nodes get the mean.", stacklevel=2)
    np.add.at(total, merged, jumps)
    return (kept + (total.T / np.bincount(merged)).T).astype(values.dtype)
