"""Where a mesh's nodes are: fixed, moving with time alone, or predicted from the parameters."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr

from nirb_core import Surrogate

from .layout import Layout
from .packing import to_json
from .prediction import describe_sketch
from .sketch import frames_of, knots_of, sketches

#: A position that is not predicted is rounded to one of this many steps across the mesh.
STEPS = 2**16


def typical_positions(model: Surrogate) -> dict[str, xr.Variable]:
    """The coordinates that move, averaged over the training runs and over time."""
    moving = _moving_in_time(model) | dict(model.mean_positions.variables)
    return {
        str(k): v.mean("time", keep_attrs=True) if "time" in v.dims else v
        for k, v in moving.items()
    }


def describe_positions(
    model: Surrogate, layout: Layout, examples: np.ndarray, room: float
) -> list[dict[str, Any]]:
    """Each position of the nodes that the page keeps. A predicted one gets ``room`` bytes."""
    described, in_time = [], _moving_in_time(model)
    for name, typical in layout.positions.items():
        source = name.removesuffix("_cell") if layout.views[0].get("onCells") else name
        if source in model.positions:
            position = model.positions[source]
            cells = _at_nodes(position.grid.label(np.arange(position.grid.cells)).variable, layout)
            entry = _predicted(position, cells, frames_of(model), examples, room)
        elif source in in_time:
            knots = np.flatnonzero(np.isin(model.grid.times, knots_of(model)))
            entry = _known(
                np.array([_at_nodes(in_time[source].isel(time=k), layout) for k in knots])
            )
        else:
            entry = _known(typical[None])
        described.append({"name": name, **entry})
    return described


def _moving_in_time(model: Surrogate) -> dict[Any, xr.Variable]:
    return {k: v for k, v in model.grid.coords.variables.items() if "time" in v.dims and v.ndim > 1}


def _at_nodes(values: xr.Variable, layout: Layout) -> np.ndarray:
    return values.squeeze().set_dims(layout.node_sizes).values.ravel()[layout.nodes]


def _known(values: np.ndarray) -> dict[str, Any]:
    """``values[knot or 1, node]``, as whole steps from the least."""
    low, high = float(values.min()), float(values.max())
    step = (high - low) / STEPS or 1.0
    return {
        "limits": [low, high],
        "step": step,
        "steps": np.round((values - low) / step).astype(int),
    }


def _predicted(
    position: Surrogate, cells: np.ndarray, frames: np.ndarray, examples: np.ndarray, room: float
) -> dict[str, Any]:
    """The finest sketch that fits, and limits that hold it for all the examples."""
    for sketch in sketches(position, cells, examples):
        if len(to_json(described := describe_sketch(sketch, frames))) <= room:
            drawn = np.array([sketch.evaluate(examples, knot) for knot in sketch.knots[[0, -1]]])
            return {"limits": [float(drawn.min()), float(drawn.max())], "model": described}
    raise ValueError(
        f"Even the coarsest page of the moving {position.grid.name} exceeds max_bytes."
    )
