"""XDMF: an XML index of the arrays in an HDF5 file, on an unstructured mesh.

The index is followed here and h5py reads the arrays, because OpenGeoSys addresses them as slices
of larger ones. VTK's reader crashes on that form.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from lxml import etree

from . import Steps
from .meshes import to_dataset, unstructured_grid
from .parts import join_parts

#: A node of the XML tree.
Element = Any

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
    """The grids that hold fields, by time. Grids outside a series, such as mesh tags, stay out."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, huge_tree=True)
    grids: dict[float | None, list[Element]] = defaultdict(list)
    for grid in etree.fromstring(path.read_bytes(), parser).iter("Grid"):
        if any(part.tag == "Attribute" for part in _contents(grid)):
            stamps = grid.xpath("ancestor-or-self::Grid/Time/@Value")
            grids[float(stamps[-1]) if stamps else None].append(grid)
    if len(grids) > 1:
        grids.pop(None, None)
    return {time: partial(_load, path.parent, grids[time]) for time in grids}


def _contents(grid: Element) -> list[Element]:
    """A grid's children, with each include replaced by what it points to."""
    contents = []
    for child in grid.iterchildren("*"):
        if etree.QName(child).localname != "include":
            contents.append(_referred(child))
            continue
        pointer = re.fullmatch(r"(element|xpointer)\((.+)\)", child.get("xpointer", ""))
        if child.get("href") or not pointer:
            raise ValueError("it includes another file, which is not supported")
        scheme, address = pointer.groups()
        if scheme == "element":  # /1/2 is the second child of the first element.
            address = re.sub(r"\d+", r"*[\g<0>]", address)
        contents += _find(grid, address)
    return contents


def _referred(element: Element) -> Element:
    """The element itself, or the one that its attribute ``Reference`` names."""
    if (reference := element.get("Reference")) is None:
        return element
    return _find(element, (element.text or "").strip() if reference == "XML" else reference)[0]


def _find(element: Element, address: str) -> list[Element]:
    try:
        found = element.xpath(address)
    except etree.XPathError:
        found = []
    if not found:
        raise ValueError(f"it refers to {address}, which it does not have")
    return found


def _load(folder: Path, grids: list[Element]) -> xr.Dataset:
    meshes: dict[tuple[Element, Element], Any] = {}
    for grid in grids:
        contents = _contents(grid)
        parts = {part.tag: part for part in contents}
        if not {"Topology", "Geometry"} <= parts.keys():
            raise ValueError(f"its grid {grid.get('Name')!r} has no mesh")
        key = parts["Topology"], parts["Geometry"]
        if key not in meshes:
            meshes[key] = _mesh(*key, folder)
        for attribute in contents:
            if attribute.tag == "Attribute":
                _add_field(meshes[key], attribute, folder)
    return to_dataset(join_parts(list(meshes.values())))


def _mesh(topology: Element, geometry: Element, folder: Path) -> Any:
    cells = _cells(topology, folder)
    layout = geometry.get("GeometryType") or geometry.get("Type") or "XYZ"
    if layout not in ("XY", "XYZ"):
        raise ValueError(f"the geometry type {layout} is not supported")
    points = _array(geometry, folder).reshape(-1, len(layout))
    return unstructured_grid(np.pad(points, [(0, 0), (0, 3 - len(layout))]), *cells)


def _add_field(mesh: Any, attribute: Element, folder: Path) -> None:
    name, centre = attribute.get("Name", "values"), attribute.get("Center", "Node")
    if attribute.get("ItemType") == "FiniteElementFunction":
        centre, values = _finite_element_function(mesh, attribute, folder)
    elif centre in ("Node", "Cell"):
        count = mesh.n_points if centre == "Node" else mesh.n_cells
        values = _array(attribute, folder).reshape(count, -1)
    else:
        return
    data = mesh.point_data if centre == "Node" else mesh.cell_data
    if name in data:
        raise ValueError(f"it has two fields {name!r} at one time")
    data[name] = values[:, 0] if values.shape[1] == 1 else values


def _finite_element_function(mesh: Any, attribute: Element, folder: Path) -> tuple[str, np.ndarray]:
    """What FEniCS's ``write_checkpoint`` saves: each cell's degrees of freedom, and their values.

    A cell lists one component after another, and in each the values at its corners come first.
    """
    family, degree, cell = (attribute.get(f"Element{key}") for key in ("Family", "Degree", "Cell"))
    corners = {"interval": 2, "triangle": 3, "tetrahedron": 4}.get(cell)
    if not corners or not (family == "CG" or (family, degree) == ("DG", "0")):
        raise ValueError(
            f"{attribute.get('Name')!r} is {family}{degree} on a {cell}, but of checkpoints only "
            "CG and DG0 on simplices are supported: save it with XDMFFile.write"
        )
    indices, vector = (_array(attribute, folder, position).ravel() for position in (0, 1))
    per_component = math.comb(int(degree) + corners - 1, corners - 1)
    by_cell = vector[indices.astype(np.int64)].reshape(mesh.n_cells, -1, per_component)
    if family == "DG":
        return "Cell", by_cell[:, :, 0]
    values = np.full((mesh.n_points, by_cell.shape[1]), np.nan)
    values[mesh.cell_connectivity.reshape(-1, corners)] = by_cell[:, :, :corners].swapaxes(1, 2)
    return "Node", values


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


def _array(owner: Element, folder: Path, position: int = 0) -> np.ndarray:
    items = owner.findall("DataItem")
    item = _referred(items[position]) if position < len(items) else None
    if item is None or item.get("ItemType", "Uniform") != "Uniform":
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
    if not values.size:
        raise ValueError(f"a step of {array} was never written to {name}")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _integers(text: str) -> list[int]:
    return [int(word) for word in text.split()]
