"""Panels of maps and sections, at true aspect, with a colour bar for each scale."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import WIDTH
from .geography import draw_map

Overlay = Callable[[Axes], Any] | None


def draw(axes: Axes, field: xr.DataArray, **style: Any) -> ScalarMappable:
    """Draw a field whose first dimension is the vertical one, or a map of the Alps."""
    axes.tick_params(labelsize=8)
    axes.spines[:].set_visible(True)
    if _is_map(field):
        return draw_map(axes, field, **style)
    up, across = field.dims
    mesh = axes.pcolormesh(field[across], field[up], field, **style)
    low, high = sorted(axes.get_ylim())
    axes.set(xlim=axes.get_xlim(), ylim=(high, low) if up == "depth" else (low, high), aspect=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 3, 4, 5, 10]))
    return mesh


def centred(*fields: xr.DataArray) -> dict[str, Any]:
    """One diverging scale, centred on zero, that holds all these fields."""
    limit = max(float(abs(field).max()) for field in fields) or 1.0
    return {"cmap": "cmc.vik", "vmin": -limit, "vmax": limit}


def from_zero(*fields: xr.DataArray) -> dict[str, Any]:
    """One scale from zero to the largest value of these fields."""
    return spanning(*fields, cmap="cmc.lajolla_r") | {"vmin": 0}


def spanning(*fields: xr.DataArray, cmap: str = "cmc.batlow") -> dict[str, Any]:
    """One scale from the least to the largest value of these fields."""
    low, high = min(float(f.min()) for f in fields), max(float(f.max()) for f in fields)
    return {"cmap": cmap, "vmin": low, "vmax": high}


@dataclass(frozen=True)
class Row:
    """Fields by title, with one colour bar. ``scale`` is a style, or a function that makes one."""

    fields: Mapping[str, xr.DataArray]
    label: str
    scale: Mapping[str, Any] | Callable[..., Mapping[str, Any]] = centred

    @property
    def style(self) -> Mapping[str, Any]:
        return self.scale(*self.fields.values()) if callable(self.scale) else self.scale


def rows(*rows: Row, overlay: Overlay = None) -> Figure:
    """A row of panels on one scale for each :class:`Row`."""
    figure, grid = _layout(len(rows), max(len(row.fields) for row in rows), rows[0], bars=1)
    for row, line in zip(rows, grid, strict=True):
        _colour_bar(line[len(row.fields) - 1], _fill(line, row, overlay), row.label)
    return figure


def separate(panels: Iterable[Row], columns: int, overlay: Overlay = None) -> Figure:
    """Panels that each have a scale of their own. Each :class:`Row` holds one field."""
    panels = list(panels)
    figure, grid = _layout(-(-len(panels) // columns), columns, panels[0], bars=columns)
    for axes, panel in zip(grid.flat, panels, strict=True):
        _colour_bar(axes, _fill([axes], panel, overlay), panel.label)
    return figure


def gallery(row: Row, columns: int, overlay: Overlay = None) -> Figure:
    """Several lines of panels on one scale."""
    figure, grid = _layout(-(-len(row.fields) // columns), columns, row, bars=1)
    bar = figure.colorbar(_fill(grid.ravel(), row, overlay), ax=grid, shrink=0.7, aspect=25)
    bar.set_label(row.label, fontsize=9)
    return figure


def modes(maps: xr.DataArray, columns: int, overlay: Overlay = None) -> Figure:
    """A gallery of modes, each over its largest value."""
    fields = {f"mode {int(mode['mode'])}": mode / abs(mode).max() for mode in maps}
    return gallery(Row(fields, "over its largest value"), columns, overlay)


def _is_map(field: xr.DataArray) -> bool:
    return "longitude" in field.coords and field.dims == ("y", "x")


def _fill(line: Any, row: Row, overlay: Overlay) -> ScalarMappable:
    for axes, (title, field) in zip(line, row.fields.items(), strict=False):
        mesh = draw(axes, field, **row.style)
        axes.set_title(title, fontsize=9)
        if overlay:
            overlay(axes)
    for axes in line[len(row.fields) :]:
        axes.set_visible(False)
    return mesh


def _layout(rows: int, columns: int, row: Row, bars: int) -> tuple[Figure, np.ndarray]:
    like = next(iter(row.fields.values()))
    up, across = (like[dim] for dim in like.dims)
    width = (WIDTH - 0.7 - 0.75 * bars - 0.1 * columns) / columns
    height = width * float(np.ptp(up.values) / np.ptp(across.values))
    size = (WIDTH, rows * (height + 0.33) + (0.3 if _is_map(like) else 0.5))
    figure, grid = plt.subplots(
        rows, columns, figsize=size, sharex=True, sharey=True, squeeze=False
    )
    if not _is_map(like):  # A map's ticks are degrees, and speak for themselves.
        for axis, put in ((across, figure.supxlabel), (up, figure.supylabel)):
            units = axis.attrs.get("units", "1")
            put(f"{axis.name}" if units == "1" else f"{axis.name} ({units})", fontsize=9)
    return figure, grid


def _colour_bar(axes: Axes, mesh: ScalarMappable, label: str) -> None:
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.04, 0, 0.05, 1)))
    bar.set_label(label, fontsize=8)
    bar.ax.tick_params(labelsize=8)
    bar.ax.yaxis.get_offset_text().set(fontsize=8, ha="left")
