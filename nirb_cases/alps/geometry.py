"""How much of each grid cell is each rock unit."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.interpolate import make_interp_spline

from nirb_cases.alps import maps, region
from nirb_cases.alps.structure import SLAB_DEPTHS, structure

UNITS = (
    "sediments",
    "upper_crust",
    "lower_crust",
    "adriatic_upper_crust",
    "adriatic_lower_crust",
    "lithosphere",
    "slab",
    "asthenosphere",
)


def volume_fractions(shape: Sequence[int], geometry: str) -> np.ndarray:
    """Fractions [unit, z, y, x], z upward, that sum to one in each cell.

    They are exact in each column of the fine map, and averaged over the columns in a cell. An
    interface therefore moves mass smoothly, where a staircase would move it a cell at a time.
    """
    if np.shape(shape) != (3,) or np.asarray(shape).dtype.kind != "i" or min(shape) < 4:
        raise ValueError(
            f"shape must be three whole numbers (nz, ny, nx) of 4 or more; got {shape}"
        )
    return _fractions(*shape, geometry)


@lru_cache(maxsize=2)
def _fractions(nz: int, ny: int, nx: int, geometry: str) -> np.ndarray:
    model = structure(geometry)
    slabs = make_interp_spline(SLAB_DEPTHS, model.slabs, k=1)
    dz = region.DEPTH / nz
    fractions = np.empty((len(UNITS), nz, ny, nx))
    for z, top in enumerate(dz * np.arange(nz)[::-1]):
        above = ((model.interfaces - top) / dz).clip(0, 1)
        sediments, upper, lower, lithosphere, mantle = np.diff(above, axis=0, prepend=0, append=1)
        europe, adria, slab = 1 - model.adria, model.adria, slabs(top + dz / 2)
        crust = [sediments, europe * upper, europe * lower, adria * upper, adria * lower]
        fine = np.stack([*crust, lithosphere, slab * mantle, (1 - slab) * mantle])
        fractions[:, z] = maps.cell_means(fine, ny, nx)
    fractions.flags.writeable = False
    return fractions
