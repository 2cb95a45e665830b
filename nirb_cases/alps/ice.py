"""The ice of the last glaciation, and the rebound that has followed its melting."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import shapefile
import xarray as xr
from scipy.ndimage import distance_transform_edt

from nirb_cases.alps import maps, sketches
from nirb_cases.alps.relaxation import relax
from nirb_cases.outside import fetch

ICE_DENSITY = 917.0  # kg/m3
#: How many years ago the ice came, and went. Both happen at once here, which is our choice.
ICE_AGE = (35e3, 18e3)


def ice_thickness(volume: float, geometry: str) -> np.ndarray:
    """The thickness in m on the fine map, for `volume` km3 of ice inside its last outline.

    Ice that spreads under its own weight is about as thick as the square root of the distance from
    its edge.
    """
    dy, dx = maps.Y[1] - maps.Y[0], maps.X[1] - maps.X[0]
    profile = np.sqrt(distance_transform_edt(_covered(geometry), sampling=(dy, dx)))
    return 1e3 * volume * profile / (profile.sum() * dx * dy)


@cache
def _covered(geometry: str) -> np.ndarray:
    if geometry == "built-in":
        return maps.inside(sketches.LAST_ICE)
    with fetch("alps/lgm_alpen_holefilled.shp").open("rb") as file:
        (ice,) = shapefile.Reader(shp=file).shapes()
    rings = np.split(np.array(ice.points), ice.parts[1:])
    return maps.inside(max(rings, key=len))


def rebound(
    density: np.ndarray,
    viscosity: np.ndarray,
    size: Sequence[float],
    ice: np.ndarray,
    **options: Any,
) -> xr.Dataset:
    """Today's velocities, after `ice` kg/m2 lay on the surface during `ICE_AGE`.

    The equations are linear, so a load that came and went is a lasting load less the same load
    put on later. The arguments are those of `relax`. Give a density that varies only with depth,
    or the result also has the flow that its own weight drives.
    """
    loaded = relax(density, viscosity, size, ICE_AGE, surface_load=ice, **options)
    velocities = loaded[["uplift", "vx", "vy", "vz"]]
    with xr.set_options(keep_attrs=True):
        return velocities.isel(time=0, drop=True) - velocities.isel(time=1, drop=True)
