"""One mesh from the parts that a solver wrote for one time.

Parts are of three sorts. They may be the same mesh with other fields; the pieces of a mesh that
processes shared out; or different things, such as rock, fractures and wells.
"""

from __future__ import annotations

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyvista as pv

from .meshes import DUPLICATE_CELL, fields_in, flagged, mask_hidden, offsets, unstructured_grid


def join_parts(parts: Sequence[Any], in_pieces: bool = False) -> Any:
    """``in_pieces`` says that a part may itself hold several processes' pieces."""
    meshes: dict[bytes, Any] = {}
    for part in parts:
        mesh = meshes.setdefault(_fingerprint(part) if len(parts) > 1 else b"", part)
        if mesh is not part:
            mesh.point_data.update(part.point_data)
            mesh.cell_data.update(part.cell_data)
    kinds = defaultdict(list)
    for mesh in meshes.values():
        kinds[_kind(mesh)].append(mask_hidden(mesh))
    blocks = []
    for _, pieces in sorted(kinds.items()):
        if len(pieces) > 1 or (in_pieces and isinstance(pieces[0], pv.UnstructuredGrid)):
            blocks.append(_join_pieces(_side_by_side([_owned(piece) for piece in pieces])))
        else:
            blocks.append(pieces[0])
    return blocks[0] if len(blocks) == 1 else _side_by_side(blocks)


def replaces(later: Any, earlier: Any) -> bool:
    """Whether a part has the same fields in the same space as another, as after a restart."""
    if _kind(later) != _kind(earlier):
        return False
    centres = _owned(later).cell_centers().points
    some = centres[:: 1 + len(centres) // 20]
    return bool(len(some) and np.mean(_owned(earlier).find_containing_cell(some) >= 0) > 0.5)


def _fingerprint(mesh: Any) -> bytes:
    cells = mesh.cast_to_unstructured_grid()
    return hashlib.sha256(cells.points.tobytes() + cells.cell_connectivity.tobytes()).digest()


def _kind(mesh: Any) -> tuple[Any, ...]:
    """What the pieces of one mesh have in common. Volumes sort before surfaces and lines."""
    names = (tuple(sorted(fields_in(data))) for data in (mesh.point_data, mesh.cell_data))
    return -mesh.GetMaxSpatialDimension(), *names


def _side_by_side(parts: Sequence[Any]) -> Any:
    """All the parts' nodes and cells, in order. A field is NaN in the parts that lack it."""
    parts = [part.cast_to_unstructured_grid() for part in parts]
    nodes, cells = [part.n_points for part in parts], [part.n_cells for part in parts]
    firsts = np.cumsum(nodes) - nodes
    whole = unstructured_grid(
        np.concatenate([part.points for part in parts]),
        np.concatenate(
            [p.cell_connectivity + first for p, first in zip(parts, firsts, strict=True)]
        ),
        np.append(0, np.cumsum(np.concatenate([np.diff(offsets(part)) for part in parts]))),
        np.concatenate([part.celltypes for part in parts]),
    )
    whole.point_data.update(_chained([fields_in(part.point_data) for part in parts], nodes))
    whole.cell_data.update(_chained([fields_in(part.cell_data) for part in parts], cells))
    return whole


def _chained(parts: list[dict[str, np.ndarray]], counts: list[int]) -> dict[str, np.ndarray]:
    shapes = {name: values.shape[1:] for part in parts for name, values in part.items()}
    return {
        name: np.concatenate(
            [
                part[name] if name in part else np.full((count, *shape), np.nan, np.float32)
                for part, count in zip(parts, counts, strict=True)
            ]
        )
        for name, shape in shapes.items()
    }


def _join_pieces(mesh: Any) -> Any:
    """One mesh from the pieces that several processes wrote.

    Nodes at the same place become one. Nodes and cells are then sorted by position, so the result
    does not depend on how many processes there were.
    """
    points, first, merged = np.unique(mesh.points, axis=0, return_index=True, return_inverse=True)
    connectivity, old = merged[mesh.cell_connectivity], offsets(mesh)
    centres = np.add.reduceat(points[connectivity], old[:-1], dtype=float) / np.diff(old)[:, None]
    order = np.lexsort(centres.T[::-1])
    counts = np.diff(old)[order]
    starts = np.append(0, np.cumsum(counts))
    entries = np.arange(starts[-1]) + np.repeat(old[order] - starts[:-1], counts)
    whole = unstructured_grid(points, connectivity[entries], starts, mesh.celltypes[order])
    for name, values in fields_in(mesh.cell_data).items():
        whole.cell_data[name] = values[order]
    for name, values in fields_in(mesh.point_data).items():
        whole.point_data[name] = _one_a_node(name, values, first, merged)
    return whole


def _owned(mesh: Any) -> Any:
    """A piece without its ghost cells, which are copies of its neighbours' cells."""
    ghosts = flagged(mesh.cell_data, mesh.n_cells, DUPLICATE_CELL)
    return mesh.extract_cells(np.flatnonzero(~ghosts)) if ghosts.any() else mesh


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
