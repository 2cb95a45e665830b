"""Finding points along one axis of a grid."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from .places import Places


@dataclass(frozen=True, eq=False)
class Found:
    """The ``cells[run, time, point, k]`` whose values make each point's, and their ``shares``.

    ``own[run, time, point]`` is the cell that a point lies in, if it is ``inside`` at all. The
    first two axes have one entry unless the mesh moves.
    """

    cells: np.ndarray
    shares: np.ndarray
    own: np.ndarray
    inside: np.ndarray

    def __mul__(self, other: "Found") -> "Found":
        """The same in this one's dimensions and in the other's together."""
        cells = self.cells[..., :, None] + other.cells[..., None, :]
        shares = self.shares[..., :, None] * other.shares[..., None, :]
        cells, shares = (array.reshape(*array.shape[:3], -1) for array in (cells, shares))
        return Found(cells, shares, self.own + other.own, self.inside & other.inside)


def on_axis(places: Places, name: str, axis: xr.Variable, edges: np.ndarray, stride: int) -> Found:
    """Linear between the two values around each point. An outermost cell keeps its own value."""
    wanted, values = places.coords[name], axis.values
    if pd.Index(values).has_duplicates:
        raise ValueError(f"{name} alone does not tell the field's places apart. Give the others.")
    if values.dtype.kind not in "iuf":
        own = pd.Index(values).get_indexer(wanted)
        places.refuse(own < 0, f"at none of the field's {name}: {values.tolist()[:20]}")
        cells, shares = own[:, None], np.ones((len(own), 1))
    else:
        wanted, order = places.numbers(name), np.argsort(values)
        centres = values[order].astype(float)
        if len(edges) != len(centres) + 1:
            edges = _halfway(centres)
        check_extent(places, name, edges)
        position = np.interp(wanted, centres, np.arange(len(centres)))
        cells = order[np.column_stack([np.floor(position), np.ceil(position)]).astype(int)]
        shares = np.column_stack([1 - position % 1, position % 1])
        own = order[np.searchsorted(np.sort(edges)[1:-1], wanted)]
    arrays = stride * cells, shares, stride * own, np.ones(len(own), bool)
    return Found(*(array[None, None] for array in arrays))


def _halfway(centres: np.ndarray) -> np.ndarray:
    """Edges between the centres, and as far beyond the outermost ones."""
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def edges_of(name: str, coord: xr.Variable, mesh: Mapping[str, xr.Variable]) -> np.ndarray:
    """The edges of the cells along a coordinate, or its two ends, if its reader has told them."""
    for other in (f"{name}_edge", name.removesuffix("_cell") if name.endswith("_cell") else ""):
        if other in mesh and mesh[other].dims == (other,):
            return mesh[other].values
    return np.ravel(coord.attrs.get("edges", []))


def check_extent(places: Places, name: str, edges: np.ndarray) -> None:
    """Refuse points beyond the outermost of these edges."""
    low, high, wanted = edges.min(), edges.max(), places.numbers(name)
    slack = 2e-7 * max(abs(low), abs(high))  # A trip through single precision.
    outside = (wanted < low - slack) | (wanted > high + slack)
    places.refuse(outside, f"outside the grid, whose {name} runs from {low:.10g} to {high:.10g}")
