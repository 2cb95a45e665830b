"""The model's box on the map: UTM zone 32N, in km."""

from functools import cache

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pyproj import Transformer

# The extent of the tomography.
WEST, EAST, SOUTH, NORTH, DEPTH = -268.6, 1439.7, 4422.5, 5702.3, 400.0
SIZE = (1e3 * (EAST - WEST), 1e3 * (NORTH - SOUTH), 1e3 * DEPTH)  # m
# About 4-17 E and 43-49 N: the Alps, away from the walls.
CROP = {"x": slice(100.0, 1135.0), "y": slice(4770.0, 5450.0)}


def project(longitude: ArrayLike, latitude: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Easting and northing in km, from degrees."""
    x, y = _to_utm().transform(np.asarray(longitude, float), np.asarray(latitude, float))
    return np.asarray(x) / 1e3, np.asarray(y) / 1e3


def degrees(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude, from easting and northing in km."""
    east, north = 1e3 * np.asarray(x, float), 1e3 * np.asarray(y, float)
    longitude, latitude = _to_utm().transform(east, north, direction="INVERSE")
    return np.asarray(longitude), np.asarray(latitude)


@cache
def _to_utm() -> Transformer:
    return Transformer.from_crs("EPSG:4326", "EPSG:32632", always_xy=True)


def centres(ny: int, nx: int) -> tuple[np.ndarray, np.ndarray]:
    """Northings and eastings of the centres of ny by nx equal columns that fill the box."""
    return (
        SOUTH + (np.arange(ny) + 0.5) * (NORTH - SOUTH) / ny,
        WEST + (np.arange(nx) + 0.5) * (EAST - WEST) / nx,
    )


def cropped(run: xr.Dataset) -> xr.Dataset:
    """Fields that fill the box, put in their place on the map and cut to the Alps."""
    y, x = centres(run.sizes["y"], run.sizes["x"])
    placed = run.assign_coords(x=("x", x, {"units": "km"}), y=("y", y, {"units": "km"}))
    return with_degrees(placed.sel(CROP))


def with_degrees(fields: xr.Dataset) -> xr.Dataset:
    """Fields on eastings `x` and northings `y`, with the longitude and latitude of each point."""
    longitude, latitude = degrees(*np.meshgrid(fields.x, fields.y))
    return fields.assign_coords(
        longitude=(("y", "x"), longitude, {"units": "degrees_east"}),
        latitude=(("y", "x"), latitude, {"units": "degrees_north"}),
    )
