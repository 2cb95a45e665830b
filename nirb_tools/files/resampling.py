"""Carry a run's fields over to another mesh, with VTK, and measure what that loses.

The measure is a round trip: back on the run's own mesh, the fields are compared with what they
were. That counts the detail which the other mesh cannot hold, and interpolation's error twice.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyvista as pv
import xarray as xr

from .agreement import space_of
from .readers.meshes import vtk_mesh
from .resampling_errors import with_combined_errors, with_error

#: A place just outside the mesh, as where two polygons follow one curve, takes the value on the
#: boundary. That holds for up to this share of the nearest cell's diagonal.
REACH = 0.5


def resample(run: xr.Dataset, mesh: xr.Dataset) -> xr.Dataset:
    """The run on the mesh whose coordinates ``mesh`` has. Fields without space stay as they are."""
    if "time" in mesh.dims:
        mesh = mesh.isel(time=0, drop=True)
    if any("time" in run[axis].dims for axis in "xyz" if axis in run.coords):
        steps = [run.isel(time=step) for step in range(run.sizes["time"])]
        return _joined([resample(step, mesh) for step in steps], run)
    mesh = _with_centres(mesh.coords.to_dataset()) if "cell" in run.dims else mesh
    old = {dim for field in run.data_vars.values() for dim in space_of(field, run)}
    old |= {dim for dim in map(str, run.dims) if dim.startswith("mesh_") or dim.endswith("_edge")}
    moved = run.drop_dims(old | {*"xyz", "node", "cell"}, errors="ignore")
    moved = moved.assign_coords({k: c for k, c in mesh.coords.items() if c.dims and k not in moved})
    for name, field in run.data_vars.items():
        if own := space_of(field, run):
            moved[name] = _carried(field, run, own, mesh)
    return moved[[*run.data_vars, *moved.coords]]


def _joined(steps: list[xr.Dataset], run: xr.Dataset) -> xr.Dataset:
    timed = [name for name, field in run.data_vars.items() if "time" in field.dims]
    joined = xr.concat(steps, "time", data_vars=timed, coords="minimal", compat="override")
    return with_combined_errors(joined, steps)


def _carried(field: xr.DataArray, run: xr.Dataset, own: list[str], mesh: xr.Dataset) -> xr.Variable:
    new = _counterpart(own, mesh)
    others = [dim for dim in field.dims if dim not in own]
    values = field.variable.transpose(*own, *others).values.astype(float)
    shape = values.shape[len(own) :]
    values = values.reshape(-1, int(np.prod(shape)))
    there, outside = _probe(run, own, values, _places(mesh, new))
    if outside.any():
        where = ", ".join(f"{x:g}" for x in _places(mesh, new)[outside][0])
        raise ValueError(
            f"{outside.sum()} places of the common mesh lie outside its own, the first at "
            f"({where}). Name a mesh that lies within every run's, with 'mesh' in the manifest or "
            "'nirb collect --mesh'"
        )
    back, beyond = _probe(mesh, new, there, _places(_with_centres(run), own))
    there = there.reshape(*(mesh.sizes[dim] for dim in new), *shape)
    carried = xr.Variable((*new, *others), there.astype(np.result_type(field, "f4")), field.attrs)
    first = min(field.dims.index(dim) for dim in own)
    order = [*others[:first], *new, *others[first:]]
    return with_error(carried.transpose(*order), (back - values)[~beyond])


def _counterpart(own: list[str], mesh: xr.Dataset) -> list[str]:
    """The dimensions that a field along ``own`` has on the other mesh."""
    if "mesh_offsets" in mesh.coords:
        return ["cell"] if own == ["cell"] else ["node"]
    if set(own) <= set(mesh.indexes):
        return own
    if not (axes := [axis for axis in "zyx" if axis in mesh.indexes]):
        raise ValueError("the common mesh has neither VTK's cells nor the axes x, y or z")
    return axes


def _with_centres(mesh: xr.Dataset) -> xr.Dataset:
    if "mesh_offsets" not in mesh.coords or "x_cell" in mesh.coords:
        return mesh
    centres = zip("xyz", vtk_mesh(mesh).cell_centers().points.T, strict=True)
    return mesh.assign_coords({f"{axis}_cell": ("cell", np.array(x)) for axis, x in centres})


def _places(mesh: xr.Dataset, dims: list[str]) -> np.ndarray:
    """``[place, xyz]``, in C order through ``dims``."""
    sizes, columns = {dim: mesh.sizes[dim] for dim in dims}, []
    for axis in "xyz":
        named = [mesh.variables[k] for k in (axis, f"{axis}_cell") if k in mesh.coords]
        own = next((x for x in named if set(x.dims) <= set(dims)), xr.Variable((), 0.0))
        columns.append(own.set_dims(sizes).values.ravel())
    return np.column_stack(columns).astype(float)


def _probe(
    mesh: xr.Dataset, dims: list[str], values: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """``values[node or cell, column]`` at other places, and which of those lie outside the mesh."""
    if "mesh_offsets" in mesh.coords:
        source = vtk_mesh(mesh)
    else:  # The values of a grid stand at nodes, even if those are the centres of its cells.
        grid = pv.StructuredGrid()
        grid.points = _places(mesh, dims)
        grid.dimensions = [*(mesh.sizes[dim] for dim in dims[::-1]), 1, 1][:3]
        source = grid.cast_to_unstructured_grid()
    (source.cell_data if dims == ["cell"] else source.point_data)["values"] = values
    found, missed = _sample(source, places)
    if missed.any():
        cells, nearest = source.find_closest_cell(places[missed], return_closest_point=True)
        boxes = np.array([source.get_cell(int(cell)).bounds for cell in np.ravel(cells)])
        low, high = boxes[:, ::2], boxes[:, 1::2]
        gap = np.linalg.norm(nearest - places[missed], axis=-1)
        centres = source.cell_centers().points[np.ravel(cells)]
        found[missed], still = _sample(source, nearest + 1e-6 * (centres - nearest))
        missed[missed] = still | (gap > 1.001 * REACH * np.linalg.norm(high - low, axis=1))
    return found, missed


def _sample(source: Any, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # VTK's own tolerance lets a place fall to the cell beside its own, which then extrapolates.
    search = {"tolerance": 1e-10 * source.length, "locator": "static_cell"}
    probed = pv.PolyData(places).sample(source, mark_blank=False, **search)
    found = np.array(probed.point_data["values"]).reshape(len(places), -1)
    return found, np.array(probed["vtkValidPointMask"]) == 0
