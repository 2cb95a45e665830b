"""Observed topography and motion of the Alps, where the model can be held against them."""

import numpy as np
import pandas as pd
import xarray as xr

from nirb_cases.alps import maps, region
from nirb_cases.outside import fetch

WATER, MANTLE = 1030.0, 3300.0  # kg/m3


def observed_topography(like: xr.DataArray | xr.Dataset, dry: bool = False) -> xr.DataArray:
    """ETOPO5 in m, averaged over a cell around each point of an Alpine run or prediction.

    The model's box keeps its mean height, so allow one free offset in any comparison. The built-in
    geometry was itself made with ETOPO5, so its fit to this map is no evidence.

    Parameters
    ----------
    like
        Anything with the `x` and `y` of the run.
    dry
        Let the sea floor rebound as if drained, since the model carries no water.
    """
    metres = 1e3 * maps.elevation()
    if dry:
        metres = np.where(metres < 0, metres * (1 - WATER / MANTLE), metres)
    means = maps.means_around(metres, like.y.values, like.x.values)
    topography = xr.DataArray(means, {"y": like.y, "x": like.x}, attrs={"units": "m"})
    return region.with_degrees(topography.to_dataset(name="topography")).topography


def skill(modelled: xr.DataArray, observed: xr.DataArray) -> dict[str, float]:
    """The correlation, and the misfit with one free offset: as it is, and over a constant's."""
    misfit = float((observed - modelled).std())
    return {
        "correlation": float(xr.corr(modelled, observed)),
        "misfit": misfit,
        "over a constant's": misfit / float(observed.std()),
    }


def gnss_stations(like: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """The GNSS stations of Sánchez et al. (2018) between the outermost cell centres of `like`.

    This needs outside data, so it belongs to the full profile.

    Returns
    -------
    xarray.Dataset
        `uplift`, its stated `error`, and the horizontal velocities `east` and `north`, all in mm/yr
        along `station`, with the model's `x` and `y`.
        ``field.interp(x=stations.x, y=stations.y)`` reads a field at the stations.
    """
    table = pd.read_csv(fetch("alps/alps-gps-velocity.csv.xz"))
    x, y = region.project(table.longitude, table.latitude)
    columns = {"uplift": "up", "error": "up_error", "east": "east", "north": "north"}
    stations = xr.Dataset(
        {
            name: ("station", table[f"velocity_{column}_mmyr"].to_numpy(), {"units": "mm/yr"})
            for name, column in columns.items()
        },
        {
            "station": table.station_id.to_numpy(str),
            "x": ("station", x, {"units": "km"}),
            "y": ("station", y, {"units": "km"}),
        },
    )
    east, north = like.x.values, like.y.values
    return stations.isel(
        station=(x >= east.min()) & (x <= east.max()) & (y >= north.min()) & (y <= north.max())
    )


def velocity_anomaly(depth: float) -> np.ndarray:
    """The tomography's shear velocity on the fine map, in per cent above its mean at `depth` km.

    It has slices every 50 km from 200 to 400 km, and is outside data.
    """
    x, y, depths, velocity = np.loadtxt(fetch("alps/kumar_V_mean.txt")).T
    level = maps.from_points(x[depths == depth], y[depths == depth], velocity[depths == depth])
    return 100 * (level / level.mean() - 1)
