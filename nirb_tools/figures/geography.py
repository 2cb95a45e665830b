"""What makes a map of the Alps readable: degrees, coasts, relief and a few names.

Maps are drawn in km of UTM zone 32N, so that distances are true, and labelled in degrees.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LightSource, ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from scipy.ndimage import distance_transform_edt

from nirb_cases.alps import maps, region

#: Longitude, latitude and the angle of the lettering.
REGIONS = {
    "A L P S": (10.6, 46.75, 10),
    "Po basin": (10.2, 45.15, 0),
    "Apennines": (11.3, 44.05, -30),
    "Dinarides": (15.7, 44.8, -45),
    "Jura": (6.4, 46.95, 45),
    "Ligurian Sea": (8.6, 43.6, 0),
    "Adriatic": (13.7, 44.3, -40),
}
TOWNS = {"Lyon": (4.83, 45.76), "Munich": (11.58, 48.14), "Vienna": (16.37, 48.21)}
HALO = [withStroke(linewidth=1.8, foreground="white", alpha=0.75)]


@cache
def outlines() -> dict[str, np.ndarray]:
    """Natural Earth's Alpine coasts and borders, as [point, easting or northing] in km."""
    lines = maps.extract("outlines")
    return {name: np.transpose(region.project(*points.T)) for name, points in lines.items()}


def draw_map(axes: Axes, field: xr.DataArray, **style: Any) -> AxesImage:
    """Draw a field on (y, x), interpolated between its points, with coasts and degrees.

    A thin line follows the real ground's 1,000 m contour, which outlines the mountains.
    Cells without a value are grey.
    """
    # The interpolation would blank four cells each way for one NaN, so we fill it and cover it.
    missing = np.isnan(field.values)
    nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
    image = _image(axes, field.values[tuple(nearest)], field.y.values, field.x.values, **style)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    if missing.any():
        cover = np.where(missing, 1.0, np.nan)
        axes.pcolormesh(field.x, field.y, cover, cmap=ListedColormap(["0.75"]))
    mountains = maps.smooth(maps.elevation(), 10.0)
    axes.contour(maps.X, maps.Y, mountains, [1.0], colors="0.25", linewidths=0.35)
    axes.plot(*outlines()["coasts"].T, color="0.1", linewidth=0.6, path_effects=HALO)
    meridians, parallels = np.array([6, 10, 14]), np.array([44, 46, 48])
    eastings, _ = region.project(meridians, np.full(3, 43.0))
    _, northings = region.project(np.full(3, 4.0), parallels)
    axes.set_xticks(eastings, [f"{degrees}°E" for degrees in meridians])
    axes.set_yticks(northings, [f"{degrees}°N" for degrees in parallels])
    return image


def add_relief(axes: Axes) -> None:
    """Shade a map with the real relief, lit from the north-west."""
    dx, dy = maps.X[1] - maps.X[0], maps.Y[1] - maps.Y[0]
    light = LightSource(315, 45).hillshade(maps.elevation(), 8, dx, -dy)
    shadow = np.zeros((*light.shape, 4))
    shadow[..., 3] = 0.55 * (np.median(light) - light).clip(min=0)
    _image(axes, shadow, maps.Y, maps.X)


def add_names(axes: Axes) -> None:
    """Write the names of a few regions and towns."""
    lettering: dict[str, Any] = {"fontsize": 8, "ha": "center", "path_effects": HALO}
    for name, (longitude, latitude, angle) in REGIONS.items():
        x, y = map(float, region.project(longitude, latitude))
        axes.text(x, y, name, rotation=angle, style="italic", va="center", **lettering)
    for name, place in TOWNS.items():
        x, y = map(float, region.project(*place))
        axes.plot(x, y, "ks", markersize=2.5)
        axes.text(x, y + 12, name, **lettering)


def _image(axes: Axes, values: np.ndarray, y: np.ndarray, x: np.ndarray, **style: Any) -> AxesImage:
    dx, dy = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    extent = (x[0] - dx, x[-1] + dx, y[0] - dy, y[-1] + dy)
    smoothly: dict[str, Any] = {"interpolation": "spline16", "interpolation_stage": "data"}
    return axes.imshow(values, origin="lower", extent=extent, **smoothly, **style)
