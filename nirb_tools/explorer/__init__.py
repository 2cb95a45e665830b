"""A model as one HTML page, with a slider for each parameter."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cmcrameri  # noqa: F401  (It registers its colour maps with Matplotlib.)
import matplotlib
import numpy as np
from numpy.typing import ArrayLike

from nirb_core import Surrogate, random_design
from nirb_core.files.whole import written_whole

from .layout import lay_out
from .page import pack_model, render
from .sketch import Sketch, sketches

#: Random parameter sets on which the colour scale is set and the added error measured.
EXAMPLES = 32


@dataclass(frozen=True, eq=False)
class Page:
    """What :func:`explore` wrote.

    ``rmse`` and ``max_error`` compare the page with the whole model, in the field's units, and
    ``sketch.evaluate`` computes in Python what the page draws.
    """

    path: Path
    size: int
    rmse: float
    max_error: float
    note: str
    sketch: Sketch

    def __repr__(self) -> str:
        return f"{self.path.name}: {self.size / 1e6:.2f} MB. {self.note}"


def explore(
    model: Surrogate,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    start: Mapping[str, float] | None = None,
    axes: Sequence[str] | None = None,
    outlines: Iterable[ArrayLike] = (),
    cmap: str | None = None,
    limits: tuple[float, float] | None = None,
    max_bytes: int = 1_400_000,
) -> Page:
    """Write a model as one HTML page that needs no kernel, server or network.

    A field of one dimension is drawn as a curve, and one of two as a map. Time and any further
    dimensions get sliders. Points with coordinates such as ``x``, ``y`` and ``z`` are drawn by
    giving each pixel its nearest point.

    Parameters
    ----------
    model, path
        The surrogate, and the file to write.
    title
        The heading; by default the field's name.
    start
        Where sliders start, by name: parameters, ``time`` or a sliced dimension. By default time
        starts at its end and all else in the middle.
    axes
        The horizontal and the vertical dimension, such as ``("x", "depth")``.
    outlines
        Lines to draw over the map, such as coasts: arrays ``[point, 2]`` of horizontal and vertical
        coordinates. NaN breaks a line.
    cmap, limits
        A Matplotlib colour map's name, and the values at its ends. By default the scale holds the
        field over the parameters' distributions, centred on zero if it has both signs.
    max_bytes
        The model is rounded and cut until the page is this small. The page states the added error.
    """
    layout = lay_out(model.grid, model.attachments, axes)
    examples = random_design(model.inputs, EXAMPLES).to_numpy()
    name = (model.grid.name or "field").replace("_", " ")
    view: dict[str, Any] = {
        "title": str(title or model.grid.attrs.get("long_name") or name),
        "name": name,
        "units": model.grid.units,
        "axes": layout.axes,
        "outlines": [_outline(line) for line in outlines],
        **_sliders(model, layout.axes[:-2], dict(start or {})),
    }
    if limits is not None and not (len(limits) == 2 and -np.inf < limits[0] < limits[1] < np.inf):
        raise ValueError(f"limits must be two finite numbers, the lower first, not {limits!r}.")
    if cmap is not None and cmap not in matplotlib.colormaps:
        raise ValueError(f"cmap {cmap!r} is not the name of a Matplotlib colour map.")

    room = max_bytes - len(render("", view)) - 4000  # The colour scales and the note come later.
    for sketch in sketches(model, layout, examples):
        if len(packed := pack_model(sketch)) <= room:
            break
    else:
        raise ValueError(f"Even the coarsest page of this model exceeds max_bytes={max_bytes}.")
    rmse, max_error, fields = _compare(sketch, examples)
    view["scales"] = _scales(fields, cmap, limits)
    view["note"] = _note(sketch, rmse, max_error)
    content = render(packed, view)
    with written_whole(path) as draft:
        draft.write_bytes(content)
    return Page(Path(path), len(content), rmse, max_error, view["note"], sketch)


def _outline(line: ArrayLike) -> list[list[float] | None]:
    points = np.asarray(line, dtype=float)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"Each of the outlines must have shape (points, 2), not {points.shape}.")
    return [[float(f"{v:.6g}") for v in p] if np.isfinite(p).all() else None for p in points]


def _sliders(
    model: Surrogate, sliced: list[dict[str, Any]], start: dict[str, float]
) -> dict[str, Any]:
    """The parameters and time, and the value at which every slider starts."""
    grid = model.grid
    ranges = {p.name: (p.low, p.high) for p in model.inputs}
    ranges |= {axis["name"]: (axis["values"][0], axis["values"][-1]) for axis in sliced}
    if grid.transient:
        ranges["time"] = grid.times[0], grid.times[-1]
    for name, value in start.items():
        if name not in ranges:
            raise ValueError(f"start names {name!r}, but the sliders are {list(ranges)}.")
        low, high = ranges[name]
        if not low <= value <= high:
            raise ValueError(f"start puts {name} at {value:g}, outside {low:g} to {high:g}.")
    parameters = [
        {"name": p.name, "units": p.units, "low": p.low, "high": p.high, "log": p.scale == "log"}
        for p in model.inputs
    ]
    return {
        "parameters": parameters,
        "timeUnits": grid.time_units if grid.transient else None,
        "start": [[name, float(value)] for name, value in start.items()],
    }


def _compare(sketch: Sketch, examples: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The page's error in all the model's cells, and its ``[time, run, kept cell]`` fields."""
    model, knots = sketch.model, sketch.knots
    times = knots[np.linspace(0, len(knots) - 1, min(len(knots), 6)).round().astype(int)]
    fields = np.array([sketch.evaluate(examples, time) for time in times])
    squares, largest = [], 0.0
    for example, drawn in zip(examples, fields.swapaxes(0, 1), strict=True):
        whole = model.evaluate([example], times if model.grid.transient else None)
        error = drawn[:, sketch.layout.nearest].ravel() - whole[0]
        squares.append(np.nanmean(error**2))
        largest = max(largest, float(np.nanmax(abs(error))))
    return float(np.sqrt(np.mean(squares))), largest, fields


def _scales(
    fields: np.ndarray, cmap: str | None, limits: tuple[float, float] | None
) -> dict[str, Any]:
    """Fixed colour scales for the field and for its change, so that moving a slider shows."""

    def scale(name: str, low: float, high: float, centred: bool) -> dict[str, Any]:
        colours = matplotlib.colormaps[name](np.linspace(0, 1, 65), bytes=True)[:, :3]
        return {"colours": colours.tolist(), "limits": [low, high], "centred": centred}

    low, high = map(float, limits or np.nanquantile(fields, [0.001, 0.999]))
    centred = cmap is None and limits is None and min(-low, high) > 0.2 * max(-low, high)
    if centred:
        low, high = -max(-low, high), max(-low, high)
    change = float(np.nanquantile(abs(fields - fields.mean(axis=1, keepdims=True)), 0.995))
    return {
        "field": scale(cmap or ("cmc.vik" if centred else "cmc.batlow"), low, high, centred),
        "change": scale("cmc.vik", -change, change, True),
    }


def _note(sketch: Sketch, rmse: float, max_error: float) -> str:
    model, cells = sketch.model, len(sketch.layout.cells)
    kept = f"{sketch.n_modes} of {model.n_modes} modes"
    if cells < model.grid.cells:
        kept += f" and {cells:,} of {model.grid.cells:,} cells"
    units = f" {model.grid.units}".rstrip()
    return (
        f"This page holds {kept}, rounded. That adds an RMS error of {rmse:.2g}{units} (at most "
        f"{max_error:.3g}{units} in {EXAMPLES} random trials) to the surrogate's own."
    )
