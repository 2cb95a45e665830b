"""Draw a field with Matplotlib, whatever its mesh: as a map, a section, curves or dots."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from . import COLOURS
from .placement import Placement, aspect, entry_names, place, points_down, shown_units
from .triangles import Mesh

#: Of more stations than this, one is drawn against time.
MAX_CURVES = len(COLOURS)
#: A mesh with fewer triangles than this is refined before it is drawn.
MANY_TRIANGLES = 4000


def label(name: object, units: object = "") -> str:
    """A name with its units. A dollar sign in either is text, not mathematics."""
    units = shown_units(units)
    return (f"{name} ({units})" if units else str(name)).replace("$", r"\$")


def cut(field: xr.DataArray) -> dict[Any, int]:
    """Positions that leave what :func:`draw` can show, and pass through the largest value."""
    placement = placement_of(field)
    if placement.points:
        shown = list(placement.points)
    elif placement.positions:
        along = [str(field[name].dims[0]) for name in placement.positions]
        shown = sorted(along, key=lambda dim: -field.sizes[dim])[:2]
    elif placement.stations and field.sizes.get("time", 1) == 1:
        shown = [placement.stations]
    elif placement.stations and field.sizes[placement.stations] <= MAX_CURVES:
        shown = ["time", placement.stations]
    else:
        shown = ["time"]
    peak = zip(field.dims, _peak(field.values), strict=True)
    return {dim: int(at) for dim, at in peak if dim not in shown}


def draw(
    axes: Axes,
    field: xr.DataArray,
    mesh: xr.Dataset,
    quantity: str,
    through: xr.DataArray | None = None,
    **style: Any,
) -> ScalarMappable | None:
    """Draw what :func:`cut` leaves of a field. ``mesh`` may be empty, and ``style`` is for maps.

    A solid mesh is cut across its thinnest direction, where ``through`` is largest. By default
    that is the field itself. A map's artist is returned, and gets a colour bar if ``quantity``
    is not empty.
    """
    placement = placement_of(field)
    if len(placement.positions) < 2:
        _draw_lines(axes, field, placement)
        axes.set_ylabel(quantity)
        return None
    if placement.points:
        peaked = field if through is None else through
        x, y, artist = _draw_mesh(axes, field, placement, mesh, peaked, style)
    else:
        x, y = (field[name] for name in placement.positions)
        rising = field.sortby([x, y]).transpose(*y.dims, *x.dims)
        artist = axes.pcolormesh(rising[x.name], rising[y.name], rising, shading="nearest", **style)
        axes.set_xlabel(_label(x))
    axes.set_ylabel(_label(y))
    axes.locator_params(axis="x", nbins=4)
    stretch = aspect(x, y)
    if stretch and 0.15 < stretch * np.ptp(y.values) / np.ptp(x.values) < 6:
        axes.set_aspect(stretch)
    axes.yaxis.set_inverted(points_down(y))
    if quantity:
        axes.figure.colorbar(artist, ax=axes, label=quantity)
    return artist


def placement_of(field: xr.DataArray) -> Placement:
    """The roles of a field's dimensions, other than time."""
    return place(field.isel(time=0, missing_dims="ignore"))


def _label(coordinate: xr.DataArray) -> str:
    return label(coordinate.name, coordinate.attrs.get("units"))


def _peak(values: np.ndarray) -> tuple[Any, ...]:
    return np.unravel_index(np.nan_to_num(abs(values), nan=-1).argmax(), values.shape)


def _draw_lines(axes: Axes, field: xr.DataArray, placement: Placement) -> None:
    """A curve in space, a curve against time for each station, or else a dot for each."""
    stations = placement.stations
    names = [label(name) for name in entry_names(field, stations)] if stations else [""]
    if placement.positions or field.sizes.get("time", 1) > 1:
        x = field[placement.positions[0] if placement.positions else "time"]
        order = np.argsort(x.values)
        curves = field.transpose(*x.dims, ...).values[order]
        lines = axes.plot(x.values[order], curves, "o-" if x.size < 30 else "-")
        axes.set_xlabel(_label(x))
        if x.dtype.kind == "M":
            axes.tick_params(axis="x", labelrotation=30)
        if stations:
            axes.legend(lines, names)
    else:
        axes.plot(field.values.ravel(), "o")
        every = -(-len(names) // 12)
        axes.set_xticks(range(0, len(names), every), names[::every])
        axes.tick_params(axis="x", labelrotation=45 if len(names) > 4 else 0)


def _draw_mesh(
    axes: Axes,
    field: xr.DataArray,
    placement: Placement,
    attached: xr.Dataset,
    through: xr.DataArray,
    style: dict[str, Any],
) -> tuple[xr.DataArray, xr.DataArray, Any]:
    mesh = Mesh.of(field, placement, attached)
    names, where = list(mesh.nodes), ""
    if mesh.is_solid:
        normal = min(reversed(names), key=lambda name: np.ptp(mesh.nodes[name]))
        peak = dict(zip(through.dims, _peak(through.values), strict=True))
        level = float(field.isel(peak)[normal])
        section = mesh.section(normal, level)
        names.remove(normal)
        where = f", at {normal} = {level:.4g} {shown_units(field[normal].attrs.get('units'))}"
    else:
        section = mesh.surface()
    values = field.transpose(*placement.points).values.ravel()
    x, y = (section.at_vertices(mesh.nodes[name]) for name in names[:2])
    if mesh.on_cells:
        colours = values[section.elements]
        artist: Any = axes.tripcolor(x, y, triangles=section.triangles, facecolors=colours, **style)
    else:
        corners = _refined(np.c_[x, y, section.at_vertices(values)][section.triangles])
        x, y, colours = corners.reshape(-1, 3).T
        triangles = np.arange(len(x)).reshape(-1, 3)
        artist = axes.tripcolor(x, y, colours, triangles=triangles, shading="gouraud", **style)
    axes.margins(0)
    axes.set_xlabel(_label(field[names[0]]) + label(where.rstrip()))
    return field[names[0]], field[names[1]], artist


def _refined(corners: np.ndarray) -> np.ndarray:
    """Split ``corners[triangle, corner, (x, y, value)]`` in four, until there are many.

    Matplotlib blends the corners' colours, not their values, which is right only in a small
    triangle. The quarters that touch a masked node are dropped, so a mask ends half-way.
    """
    while 0 < len(corners) < MANY_TRIANGLES or np.isnan(corners).any():
        following = np.roll(corners, -1, axis=1)
        middles = (np.fmin(corners, following) + np.fmax(corners, following)) / 2
        outer = np.stack([corners, middles, np.roll(middles, 1, axis=1)], axis=2)
        corners = np.vstack([outer.reshape(-1, 3, 3), middles])
        corners = corners[~np.isnan(corners).any(axis=(1, 2))]
    return corners
