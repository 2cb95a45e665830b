"""The Alpine region's interfaces and slabs, from published models, on one fine map.

The model starts flat, so every depth is measured from the solid surface and not from sea level:
each column keeps its thickness of crust, and rises or sinks by its own buoyancy.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from nirb_cases.alps import maps, region, sketches
from nirb_cases.alps.maps import X, Y
from nirb_cases.outside import fetch

SLAB_DEPTHS = np.arange(0.0, region.DEPTH + 1, 20)  # km

# All of these are our choice.
LAB_SMOOTHING = 80.0  # km: LITHO1.0's lithosphere jumps by tens of km from node to node
MEDIAN_LAB = 100.0  # km: LITHO1.0's seismic lid ends near 66 km, well above the plate's base
THICKEST_SEDIMENTS = 8.0  # km: EuCRUST-07 counts soft Apennine crust as sediment
EDGE = 10.0  # km over which a sketched outline fades
# The built-in crust: as thick as this at sea level, and thicker by Airy's rule under higher land.
CRUST_AT_SEA_LEVEL = 30.0  # km
AIRY_THICKENING = 3300 / (3300 - 2850)  # km of crust for a km of height
ROOT_SMOOTHING = 25.0  # km: the plate carries narrower relief without a root


@dataclass(frozen=True)
class Structure:
    """Maps on (Y, X)."""

    # km to the base of the sediments, upper crust, lower crust and lithosphere: [4, y, x]
    interfaces: np.ndarray
    # From 0 to 1, how much of the crust is Adriatic: [y, x]
    adria: np.ndarray
    # From 0 to 1, how much of the mantle below the lithosphere is slab: [SLAB_DEPTHS, y, x]
    slabs: np.ndarray


@cache
def structure(geometry: str) -> Structure:
    """The "built-in" structure, or the "full" one, whose crust needs outside data."""
    if geometry == "built-in":
        layers, moho = _litho1_crust(), _airy_moho()
    elif geometry == "full":
        layers, moho = _eucrust(), _grad_moho()
    else:
        raise ValueError(f"geometry must be 'built-in' or 'full'; got {geometry!r}")
    # `layers` has a Moho of its own. We take only its sediments and its share of upper crust.
    upper_share = ((layers[1] - layers[0]) / (layers[2] - layers[0])).clip(0, 1)
    covered = 1 - maps.smooth(maps.inside(sketches.CRYSTALLINE_ALPS), EDGE)
    basement = np.minimum(covered * layers[0].clip(0, THICKEST_SEDIMENTS), moho)
    mid_crust = basement + upper_share * (moho - basement)
    lab = maps.smooth(_litho1("lab"), LAB_SMOOTHING)
    lab += MEDIAN_LAB - np.median(lab)
    adria = maps.smooth(maps.inside(sketches.ADRIA), EDGE)
    slabs = np.max([_slab(slab) for slab in sketches.SLABS.values()], axis=0)
    return Structure(np.stack([basement, mid_crust, moho, lab]), adria, slabs)


def _litho1(interface: str) -> np.ndarray:
    nodes = maps.extract("litho1")
    x, y = region.project(nodes["longitude"], nodes["latitude"])
    return maps.from_points(x, y, (nodes[interface] - nodes["surface"]) / 1e3)


def _litho1_crust() -> np.ndarray:
    return np.stack([_litho1("basement"), _litho1("lower_crust"), _litho1("moho")])


def _airy_moho() -> np.ndarray:
    """A crust made from the topography itself, since LITHO1.0's 1 degree nodes miss the root."""
    return CRUST_AT_SEA_LEVEL + AIRY_THICKENING * maps.smooth(maps.elevation(), ROOT_SMOOTHING)


def _eucrust() -> np.ndarray:
    lines = fetch("alps/eucrust07_ds01.txt").read_text("latin-1").split("Table1")[0].splitlines()
    table = np.loadtxt(lines, skiprows=1)
    table = table[(abs(table[:, 0] - 10) < 14) & (abs(table[:, 1] - 45.5) < 7.5)]
    longitude, latitude, _, _, _, height, *depths = table.T
    x, y = region.project(longitude, latitude)
    return np.stack([maps.from_points(x, y, depth + height) for depth in depths])


def _grad_moho() -> np.ndarray:
    """The Moho of Grad et al. (2009), which is given below sea level, below the solid surface."""
    longitude, latitude = region.degrees(*np.meshgrid(X, Y))
    depth = xr.load_dataarray(fetch("alps/Europe_moho_depth_2007.grd"), engine="netcdf4")
    on_map = depth.interp(x=xr.DataArray(longitude), y=xr.DataArray(latitude))
    return on_map.values + maps.elevation()


def _slab(slab: sketches.Slab) -> np.ndarray:
    """The share of one slab on (SLAB_DEPTHS, Y, X): its axis moves sideways as it goes down."""
    corners = np.column_stack(region.project(*np.transpose(slab.axis)))
    east, north = np.gradient(corners, axis=0).T
    to_the_right = np.column_stack([north, -east]) / np.hypot(east, north)[:, None]
    dip = np.radians(slab.dip)
    half_width = sketches.SLAB_THICKNESS / 2 / np.sin(dip)
    columns = np.stack(np.meshgrid(X, Y), axis=-1)
    shares = []
    for depth in SLAB_DEPTHS:
        axis = corners + to_the_right * (depth - sketches.AXIS_DEPTH) / np.tan(dip)
        points = np.linspace(axis[:-1], axis[1:], 40).reshape(-1, 2)
        distance, _ = KDTree(points).query(columns, distance_upper_bound=2 * half_width)
        within = np.minimum(half_width - distance, slab.tip - depth)
        shares.append((0.5 + within / (2 * EDGE)).clip(0, 1))
    return np.stack(shares)
