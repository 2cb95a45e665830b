"""The Alpine model's structure, as a block, as maps and in section, and its large maps."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D
from scipy.interpolate import make_interp_spline

from nirb_cases.alps import region, sketches
from nirb_cases.alps.maps import X, Y, elevation
from nirb_cases.alps.structure import SLAB_DEPTHS, structure
from nirb_core import Surrogate

from . import WIDTH, geography, maps
from .geography import HALO

#: Heights in m: as an atlas shows them, and without a jump at a sea level that models do not know.
ATLAS: dict[str, Any] = {"cmap": "cmc.oleron", "vmin": -2800, "vmax": 2800}
HEIGHTS: dict[str, Any] = {"cmap": "cmc.navia", "vmin": -1400, "vmax": 2400}
LAYERS = {
    "sediments": "#f0e442",
    "upper crust": "#e6b98a",
    "lower crust": "#b5651d",
    "lithospheric mantle": "#4f9d84",
}
SLAB, ASTHENOSPHERE = "#2a5d8f", "#f6ece2"
EASTING = 650.0  # km: the section, near 11 E
NORTHINGS = {"Apennines": 4890, "Po basin": 5000, "Alps": 5180, "Molasse basin": 5340}  # km, on it
#: The parameters and axes in plain words, for the sliders.
LABELS = {
    "rho_sediments": "Density of the sediments",
    "rho_upper_crust": "Density of the upper crust",
    "rho_lower_crust": "Density of the lower crust",
    "rho_lithosphere": "Density of the plate",
    "rho_slab": "Density of the slabs",
    "rho_asthenosphere": "Density of the asthenosphere",
    "sediment_deficit": "Lighter sediments",
    "lower_crust_excess": "Denser lower crust",
    "moho_contrast": "Lighter crustal root",
    "adria_excess": "Denser Adria",
    "lithosphere_excess": "Denser plate",
    "slab_excess": "Denser slabs",
    "eta_lithosphere": "Viscosity of the plate",
    "eta_asthenosphere": "Viscosity of the asthenosphere",
    "x": "easting",
    "y": "northing",
}


def explorer_options(model: Surrogate) -> dict[str, Any]:
    """Plain labels, coasts and a few names, for the sliders of an Alpine surrogate."""
    named = {"Alps": "A L P S", "Po basin": "Po basin", "Apennines": "Apennines"}
    return {
        "axes": ("x", "y"),
        "labels": {name: LABELS[name] for name in (*model.parameters, "x", "y")},
        "outlines": geography.outlines().values(),
        "places": {
            name: tuple(map(float, region.project(*geography.REGIONS[key][:2])))
            for name, key in named.items()
        },
    }


def on_fine_map(values: np.ndarray) -> xr.DataArray:
    """An array on the structure's own map, labelled so that it is drawn as a map."""
    whole = xr.Dataset({"field": (("y", "x"), values)}, {"y": Y, "x": X})
    return region.with_degrees(whole).field


def large_map(field: xr.DataArray, label: str, **style: Any) -> tuple[Figure, Axes]:
    """One map across the page, shaded with the real relief and with names."""
    figure, axes = plt.subplots(figsize=(7.2, 4.2))
    figure.colorbar(maps.draw(axes, field, **style), label=label, shrink=0.85)
    geography.add_relief(axes)
    geography.add_names(axes)
    return figure, axes


def add_stations(axes: Axes, values: xr.DataArray, size: float = 20, **style: Any) -> None:
    """Draw values at points as dots."""
    axes.scatter(values.x, values.y, size, values, edgecolors="k", lw=0.3, zorder=3, **style)


def structure_maps(geometry: str) -> Figure:
    """Three interfaces and the slabs in the whole box, with the crop and the section's line."""
    model = structure(geometry)
    fields = {
        "base of the sediments": (model.interfaces[0], "depth (km)"),
        "base of the crust (Moho), and Adria": (model.interfaces[2], "depth (km)"),
        "base of the lithosphere": (model.interfaces[3], "depth (km)"),
        "slabs at 200 km": (model.slabs[SLAB_DEPTHS == 200][0], "share of slab"),
    }

    def frame(axes: Axes) -> None:
        x, y = region.CROP["x"], region.CROP["y"]
        corners = [x.start, x.stop, x.stop, x.start], [y.start, y.start, y.stop, y.stop]
        axes.fill(*corners, fill=False, color="w", linewidth=1)
        axes.plot([EASTING] * 2, [y.start, y.stop], "w--", linewidth=1)

    panels = [
        maps.Row({title: on_fine_map(values)}, label, maps.spanning)
        for title, (values, label) in fields.items()
    ]
    figure = maps.separate(panels, 2, frame)
    figure.axes[1].contour(X, Y, model.adria, [0.5], colors="r", linewidths=0.9)
    return figure


def cross_section(geometry: str) -> Figure:
    """The units from south to north, at true aspect."""
    model, column = structure(geometry), np.argmin(abs(X - EASTING))
    figure, axes = plt.subplots(figsize=(7, 4.4))
    axes.set_facecolor(ASTHENOSPHERE)
    axes.contourf(Y, SLAB_DEPTHS, model.slabs[..., column], [0.5, 1.1], colors=SLAB)
    _layers(axes, Y, model.interfaces[..., column])
    label_section(axes)
    names = {
        "Apennine slab": (4868, 215, 66),
        "Alpine slab": (5153, 185, 70),
        "lithospheric mantle": (5320, 78, 0),
        "asthenosphere": (5320, 270, 0),
    }
    for name, (northing, depth, angle) in names.items():
        axes.text(
            northing, depth, name, rotation=angle, ha="center", va="center", path_effects=HALO
        )
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def outline_units(axes: Axes, geometry: str) -> None:
    """Draw the Moho, the lithosphere's base and the slabs on a section."""
    model, column = structure(geometry), np.argmin(abs(X - EASTING))
    moho, lab = model.interfaces[2:, :, column]
    slabs = model.slabs[..., column] * (SLAB_DEPTHS[:, None] > lab)
    axes.contour(Y, SLAB_DEPTHS, slabs, [0.5], colors="0.2", linewidths=0.8)
    axes.plot(Y, moho, Y, lab, color="0.2", linewidth=0.8)


def label_section(axes: Axes) -> None:
    """Give a section at `EASTING` its latitudes, its depths and the names of what lies above."""
    parallels = np.arange(44, 50)
    axes.set_xticks(region.project(np.full(6, 11.0), parallels)[1], [f"{p}°N" for p in parallels])
    crop = region.CROP["y"]
    axes.set(xlim=(crop.start, crop.stop), ylim=(region.DEPTH, 0), ylabel="depth (km)", aspect=1)
    for name, northing in NORTHINGS.items():
        axes.text(northing, -6, name, ha="center", style="italic")


def block(geometry: str) -> Figure:
    """The cropped model seen from the south-east, with the asthenosphere transparent."""
    model = structure(geometry)
    (west, east), (south, north) = ((s.start, s.stop) for s in region.CROP.values())
    columns, rows = (west <= X) & (east >= X), (south <= Y) & (north >= Y)
    (west, east), (south, north) = X[columns][[0, -1]], Y[rows][[0, -1]]
    slant, rise, stretch = 0.35, 0.42, 1.5  # of north on the page, and of depth

    def page(x: Any, y: Any, depth: Any) -> tuple[Any, Any]:
        return x + slant * (y - south), rise * (y - south) - stretch * depth

    figure, axes = plt.subplots(figsize=(WIDTH, 5))
    corners = np.array([[west, south], [east, south], [east, north], [west, north]]).T
    axes.fill(*page(corners[0], corners[1], region.DEPTH), color=ASTHENOSPHERE, ec="0.5", lw=0.6)
    for x, y in corners.T:
        axes.plot(*page(np.full(2, x), y, np.array([0, region.DEPTH])), "0.5", lw=0.6, zorder=1)
    inside = np.ix_(rows, columns)
    slabs = make_interp_spline(SLAB_DEPTHS, model.slabs, k=1)
    for depth in np.arange(region.DEPTH, sketches.AXIS_DEPTH, -3):  # in slices, from below
        if (share := slabs(depth)[inside]).max() > 0.5:
            level = (*page(X[columns], Y[rows, None], depth), share)
            shade = plt.get_cmap("Blues")(0.35 + 0.6 * depth / region.DEPTH)
            axes.contourf(*np.broadcast_arrays(*level), [0.5, 1.1], colors=[shade], zorder=2)
    for along, depths, wall in (
        (X[columns], model.interfaces[:, rows][:, 0, columns], (1, 0, 0, -stretch, 0, 0)),
        (
            Y[rows] - south,
            model.interfaces[:, rows][..., columns][..., -1],
            (slant, rise, 0, -stretch, east, 0),
        ),
    ):
        _layers(
            axes, along, depths, transform=Affine2D.from_values(*wall) + axes.transData, zorder=3
        )
    top = np.broadcast_arrays(*page(X[columns], Y[rows, None], 0))
    axes.pcolormesh(*top, 1e3 * elevation()[inside], shading="gouraud", zorder=4, **ATLAS)
    labels = {
        "Alps": (620, 5190, 0),
        "Po basin": (600, 4990, 0),
        "crust": (200, south, 14),
        "lithospheric mantle": (290, south, 65),
        "asthenosphere": (270, south, 290),
        "Alpine slab": (340, 5000, 265),
        "Apennine slab": (900, south, 230),
        "free surface": (250, 5370, 0),
        "free-slip base, 400 km deep": (930, 4850, 400),
    }
    for name, place in labels.items():
        axes.text(*page(*place), name, ha="center", va="center", path_effects=HALO, zorder=5)
    axes.set_aspect(1)
    axes.set_axis_off()
    return figure


def _layers(axes: Axes, along: np.ndarray, bases: np.ndarray, **style: Any) -> None:
    tops = np.insert(bases[:-1], 0, 0, axis=0)
    for (name, colour), top, base in zip(LAYERS.items(), tops, bases, strict=True):
        axes.fill_between(along, top, base, color=colour, linewidth=0, label=name, **style)
