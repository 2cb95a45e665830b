"""Several results for one field, side by side: as maps if it has two dimensions, else as lines.

A ``guide`` is a positive field, such as the spread. Where there are more layers, times or
stations than a figure can show, it shows those in which the guide is largest.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from . import WIDTH
from .fields import cut, draw, label, placement_of
from .placement import aspect, entry_names, shown_units

#: The most stations that get a panel each, and the most that share one.
MAX_PANELS, MAX_DOTS = 9, 30
#: A close-up may leave out where the guide is under this share of its largest value.
FAINT = 0.01
#: The colour behind a map, which shows where it is blank.
BLANK = ListedColormap(["0.8"])


@dataclass(frozen=True)
class Map:
    """One panel. Neighbours with the same ``quantity`` share one scale and one colour bar."""

    title: str
    field: xr.DataArray
    quantity: str
    style: Mapping[str, Any]


def is_map(field: xr.DataArray) -> bool:
    """Whether it extends in two directions or more."""
    return len(placement_of(field).positions) > 1


def peak(guide: xr.DataArray) -> dict[Any, int]:
    """The position of the cell in which the guide is largest, at any time."""
    steady = guide.fillna(0).max("time") if "time" in guide.dims else guide.fillna(0)
    at = np.unravel_index(steady.values.argmax(), steady.shape)
    return dict(zip(steady.dims, map(int, at), strict=True))


def maps(panels: Sequence[Map], guide: xr.DataArray, mesh: xr.Dataset, time: Any) -> Figure:
    """The panels, all cut in the same way. If the guide is small almost everywhere, close up."""
    chosen = _moment(guide, time)
    chosen |= cut(guide.isel(chosen))
    through = guide.isel(chosen)
    shape, limits = window(through)
    columns = min(len(panels), 2 if shape < 0.35 or len(panels) == 4 else 3)
    groups = [
        [p for p in panels if p.quantity == q] for q in dict.fromkeys(p.quantity for p in panels)
    ]
    rows = [-(-len(group) // columns) for group in groups]
    height = min(3.6, shape * (WIDTH - 1.7) / columns) + 0.55
    figure = Figure((WIDTH, 0.55 + height * sum(rows)), layout="compressed")
    grid = figure.subplots(sum(rows), columns, sharex=True, sharey=True, squeeze=False)
    for group, block in zip(groups, np.split(grid, np.cumsum(rows)[:-1]), strict=True):
        fields = [panel.field.isel(chosen) for panel in group]
        low, high = min(float(f.min()) for f in fields), max(float(f.max()) for f in fields)
        style = {"vmin": low, "vmax": high, **group[0].style}
        for axes, panel, field in zip(block.flat, group, fields, strict=False):
            artist = draw(axes, field, mesh, "", through, **style)
            if field.isnull().any():  # The field's outline, in grey.
                draw(axes, through, mesh, "", through, cmap=BLANK, zorder=0)
            axes.set_title(label(panel.title))
        for axes in block.flat[len(group) :]:
            axes.set_visible(False)
        assert artist is not None  # Only lines have none.
        figure.colorbar(artist, ax=block, label=group[0].quantity, aspect=8 * height * len(block))
    _label_outer(grid)
    if limits:
        upside_down = grid[0, 0].yaxis_inverted()
        grid[0, 0].set(xlim=limits[0], ylim=limits[1][::-1] if upside_down else limits[1])
    grid[0, 0].locator_params(nbins=4)
    words = [where(guide, chosen), "close up on where it varies" if limits else ""]
    figure.suptitle(label(", ".join(filter(None, words))), fontsize=10)
    return figure


@dataclass(frozen=True)
class Line:
    """The part of a field that one panel shows: a curve along ``x``, or dots with ``names``."""

    chosen: Mapping[Any, Any]
    x: xr.DataArray | None
    names: Sequence[str] = ()

    def plot(
        self,
        axes: Axes,
        field: xr.DataArray,
        name: str,
        slot: tuple[int, int] = (0, 1),
        **style: Any,
    ) -> None:
        """Draw one result. ``slot`` is its number and how many there are, to keep dots apart."""
        x, y = self._points(field)
        if self.x is None:
            x = x + 0.6 * ((slot[0] + 0.5) / slot[1] - 0.5)
            style |= {"linestyle": "", "marker": "o", "markersize": 6}
        axes.plot(x, y, label=label(name), **style)

    def band(
        self, axes: Axes, low: xr.DataArray, high: xr.DataArray, name: str, color: str
    ) -> None:
        """Shade what lies between two results."""
        (x, bottom), (_, top) = self._points(low), self._points(high)
        if self.x is None:
            axes.vlines(x, bottom, top, color, linewidth=10, alpha=0.3, label=name)
        else:
            axes.fill_between(x, bottom, top, color=color, linewidth=0, alpha=0.25, label=name)

    def _points(self, field: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
        y = field.isel(self.chosen).values.ravel()
        x = np.arange(len(y)) if self.x is None else self.x.values
        order = np.argsort(x)
        return x[order], y[order]


def lines(fill: Callable[[Axes, Line], None], guide: xr.DataArray, time: Any) -> Figure:
    """Panels for profiles, time series or single numbers. ``fill`` draws into each."""
    shown, note = _lines(guide, time)
    columns = min(len(shown), 2 if len(shown) == 4 else 3)
    rows = -(-len(shown) // columns)
    width = WIDTH / 2 if shown[0][1].names == [""] else WIDTH
    figure = Figure((width, 1.1 + 2.1 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for axes, (title, line) in zip(grid.flat, shown, strict=False):
        fill(axes, line)
        axes.set_title(title)
        if line.x is None:
            axes.set_xticks(range(len(line.names)), [label(name) for name in line.names])
            axes.set_xlim(-0.5, len(line.names) - 0.5)
        else:
            axes.set_xlim(line.x.values.min(), line.x.values.max())
            axes.set_xlabel(label(line.x.name, line.x.attrs.get("units")))
        if len(line.names) > 6 or (line.x is not None and line.x.dtype.kind == "M"):
            axes.tick_params(axis="x", labelrotation=45)
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    _label_outer(grid)
    first = grid[0, 0]
    handles = [
        h for h in (*first.collections, *first.lines) if h.get_label()[:6] not in ("", "_child")
    ]
    if handles:  # Given by hand, since Matplotlib would skip a name that begins with "_".
        names = [f" {handle.get_label()}" for handle in handles]
        figure.legend(handles, names, loc="outside lower center", ncols=5)
    figure.suptitle(label(note), fontsize=10)
    return figure


def where(field: xr.DataArray, chosen: Mapping[Any, int]) -> str:
    """Words for the place and time that these positions select."""
    one, words = field.isel(chosen), []
    for dim, at in chosen.items():
        along = [c for c in field.coords.values() if c.dims == (dim,)]
        if field.sizes[dim] == 1 and dim != "time":
            continue
        if not along or any(c.dtype.kind in "OU" for c in along):
            words.append(entry_names(field, dim)[at])
        elif field[dim].dtype.kind in "Mm":
            words.append(f"{dim} = {str(field.indexes[dim][at]).removesuffix(' 00:00:00')}")
        else:
            varying = [c for c in along if dim == "time" or np.ptp(c.values)]
            words += [
                f"{c.name} = {one[c.name].item():.5g} {shown_units(c.attrs.get('units'))}".rstrip()
                for c in varying
            ]
    return ", ".join(words)


def _lines(guide: xr.DataArray, time: Any) -> tuple[list[tuple[str, Line]], str]:
    """Each panel's title and line, and what the figure's title should say."""
    placement = placement_of(guide)
    along = placement.positions[0] if placement.positions else "time"
    is_curve = along in guide.coords and guide[along].size > 1
    chosen = {} if is_curve and along == "time" else _moment(guide, time)
    apart = placement.stations or placement.components
    kept = (apart, *(guide[along].dims if is_curve else ()))
    chosen |= {dim: at for dim, at in peak(guide.isel(chosen)).items() if dim not in kept}
    x, note = guide.isel(chosen)[along] if is_curve else None, where(guide, chosen)
    if apart is None:
        return [("", Line(chosen, x, [] if is_curve else [""]))], note
    sizes = (
        guide.isel(chosen).fillna(0).transpose(apart, ...).values.reshape(guide.sizes[apart], -1)
    )
    largest = np.sort(np.argsort(-sizes.max(axis=1))[: MAX_PANELS if is_curve else MAX_DOTS])
    if len(largest) < len(sizes):
        note = f"{note}  ({len(largest)} of {len(sizes)})".strip()
    names = np.array(entry_names(guide, apart))
    if not is_curve:
        return [("", Line(chosen | {apart: largest}, None, list(names[largest])))], note
    return [(label(names[at]), Line(chosen | {apart: at}, x)) for at in largest], note


def _moment(guide: xr.DataArray, time: Any) -> dict[Any, int]:
    """The position of the stored time nearest to this, or of the one with the largest guide."""
    if "time" not in guide.dims:
        return {}
    if time is None:
        return {"time": int(guide.sum([d for d in guide.dims if d != "time"]).values.argmax())}
    return {"time": int(guide.indexes["time"].get_indexer([time], method="nearest")[0])}


def window(guide: xr.DataArray) -> tuple[float, list[tuple[float, float]]]:
    """A map's height over its width, and for a close-up the limits of its two axes."""
    positions = [guide[name] for name in placement_of(guide).positions]
    if len(positions) > 2:  # A solid is cut across its thinnest direction.
        positions.pop(min(range(3), key=lambda i: (np.ptp(positions[i].values), -i)))
    whole = np.array([(one.min(), one.max()) for one in positions[:2]], dtype=float)
    near = whole.copy()
    if guide.max() > 0:
        matters = guide.values >= FAINT * float(guide.max())
        for ends, one in zip(near, positions, strict=False):
            inside = one.broadcast_like(guide).transpose(*guide.dims).values[matters]
            ends[:] = inside.min(), inside.max()
        margins = np.maximum(0.25 * np.diff(near), 0.02 * np.diff(whole)) * [-1, 1]
        near = np.clip(near + margins, whole[:, :1], whole[:, 1:])
    is_close = np.prod(np.diff(near) / np.diff(whole)) < 0.2
    width, height = np.diff(near if is_close else whole)[:, 0]
    shape = (aspect(*positions[:2]) or 0) * height / width
    return shape if 0.15 < shape < 6 else 0.7, [tuple(ends) for ends in near if is_close]


def _label_outer(grid: np.ndarray) -> None:
    """Label only the left edge, and the lowest panel of each column."""
    for number, column in enumerate(grid.T):
        visible = [axes for axes in column if axes.get_visible()]
        for axes in visible:
            lowest = axes is visible[-1]
            axes.tick_params(labelbottom=lowest)
            axes.set(xlabel=axes.get_xlabel() if lowest else "")
            axes.set(ylabel="" if number else axes.get_ylabel())
