"""XDMF: an XML index of the arrays in an HDF5 file, on an unstructured mesh.

The index is followed here and h5py reads the arrays, because OpenGeoSys addresses them as slices
of larger ones. VTK's reader crashes on that form.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, parse

import h5py
import numpy as np
import xarray as xr

from . import Steps
from .meshes import to_dataset, unstructured_grid

#: Each kind of cell: its code in a mixed topology, its code in VTK, and its number of nodes.
CELLS = {
    "polyvertex": (1, 2, None),
    "polyline": (2, 4, None),
    "polygon": (3, 7, None),
    "triangle": (4, 5, 3),
    "quadrilateral": (5, 9, 4),
    "tetrahedron": (6, 10, 4),
    "pyramid": (7, 14, 5),
    "wedge": (8, 13, 6),
    "hexahedron": (9, 12, 8),
    "edge_3": (34, 21, 3),
    "quadrilateral_9": (35, 28, 9),
    "triangle_6": (36, 22, 6),
    "quadrilateral_8": (37, 23, 8),
    "tetrahedron_10": (38, 24, 10),
    "pyramid_13": (39, 27, 13),
    "wedge_15": (40, 26, 15),
    "hexahedron_20": (48, 25, 20),
}


def xdmf(path: Path) -> Steps:
    """A step that includes its mesh by reference has the mesh that was last given."""
    root = parse(path).getroot()
    mesh: dict[str, Element] = {}
    grids: dict[float | None, list[Element]] = defaultdict(list)
    meshes = {}
    if any(grid.get("CollectionType") == "Spatial" for grid in root.iter("Grid")):
        raise ValueError("spatial collections are not supported: write one grid, or VTK")
    for grid in root.iter("Grid"):
        mesh |= {part.tag: part for part in grid if part.tag in ("Geometry", "Topology")}
        if grid.find("Attribute") is not None:
            stamp = grid.find("Time[@Value]")
            time = None if stamp is None else float(stamp.attrib["Value"])
            grids[time].append(grid)
            meshes[time] = dict(mesh)
    if len(grids) > 1:  # Arrays that come with the mesh, outside the series.
        grids.pop(None, None)
    return {time: partial(_load, path.parent, meshes[time], grids[time]) for time in grids}


def _load(folder: Path, parts: dict[str, Element], grids: list[Element]) -> xr.Dataset:
    if len(parts) < 2:
        raise ValueError("it has no mesh")
    cells = _cells(parts["Topology"], folder)
    layout = parts["Geometry"].get("GeometryType") or parts["Geometry"].get("Type") or "XYZ"
    if layout not in ("XY", "XYZ"):
        raise ValueError(f"the geometry type {layout} is not supported")
    points = _array(parts["Geometry"], folder).reshape(-1, len(layout))
    mesh = unstructured_grid(np.pad(points, [(0, 0), (0, 3 - len(layout))]), *cells)
    places = {"Node": (mesh.point_data, mesh.n_points), "Cell": (mesh.cell_data, mesh.n_cells)}
    for attribute in (attribute for grid in grids for attribute in grid.findall("Attribute")):
        if place := places.get(attribute.get("Center", "Node")):
            (data, count), name = place, attribute.get("Name", "values")
            if name in data:
                raise ValueError(f"it has two fields {name!r} at one time")
            values = _array(attribute, folder).reshape(count, -1)
            data[name] = values[:, 0] if values.shape[1] == 1 else values
    return to_dataset(mesh)


def _cells(topology: Element, folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The connectivity, where each cell starts in it, and VTK's cell types."""
    kind = (topology.get("TopologyType") or topology.get("Type") or "").lower()
    if kind not in (*CELLS, "mixed"):
        raise ValueError(f"the topology type {kind!r} is not supported")
    entries = _array(topology, folder).astype(np.int64)
    if kind != "mixed":
        _, cell_type, nodes = CELLS[kind]
        nodes = nodes or int(topology.get("NodesPerElement") or entries.shape[-1])
        starts = np.arange(0, entries.size + 1, nodes)
        return entries.ravel(), starts, np.full(len(starts) - 1, cell_type)
    by_code = {code: rest for code, *rest in CELLS.values()}
    stream, at = entries.ravel().tolist(), 0
    connectivity, ends, types = [], [0], []
    while at < len(stream) - 1:
        if stream[at] not in by_code:
            raise ValueError(f"cells of XDMF type {stream[at]} are not supported")
        code, count = by_code[stream[at]]
        at, count = (at + 1, count) if count else (at + 2, max(0, stream[at + 1]))
        connectivity += stream[at : at + count]
        at += count
        ends.append(len(connectivity))
        types.append(code)
    return np.array(connectivity), np.array(ends), np.array(types)


def _array(owner: Element, folder: Path) -> np.ndarray:
    item = owner.find("DataItem")
    if item is None or item.get("ItemType", "Uniform") != "Uniform" or item.get("Reference"):
        raise ValueError(f"its {owner.tag} is not a plain data item")
    text, form = (item.text or "").strip(), item.get("Format", "XML")
    if form == "XML":
        return np.array(text.split(), float).reshape(_integers(item.get("Dimensions", "-1")))
    if form != "HDF":
        raise ValueError(f"data in the format {form} is not supported")
    address, _, slab = text.partition("|")  # file.h5:/array|start:stride:count:whole shape
    name, _, array = address.rpartition(":")
    ranges = zip(*map(_integers, slab.split(":")[:3]), strict=True)
    with h5py.File(folder / name, "r") as file:
        if array not in file:
            raise ValueError(f"{name} has no array {array}")
        values = file[array][tuple(slice(a, a + step * n, step) for a, step, n in ranges)]
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _integers(text: str) -> list[int]:
    return [int(word) for word in text.split()]
