"""The forward model of the paper's scenarios: six densities and two viscosities in, fields out."""

from collections.abc import Sequence

import xarray as xr

from nirb_cases.alps import region
from nirb_cases.alps.geometry import volume_fractions
from nirb_cases.alps.relaxation import relax
from nirb_cases.alps.rocks import Rocks

READING_TIME = 0.27e6  # years: the paper's


def simulate(
    *,
    shape: Sequence[int] = (32, 28, 28),
    geometry: str = "built-in",
    years: float | Sequence[float] = READING_TIME,
    viscosity_mean: str = "geometric",
    tolerance: float = 1e-5,
    **properties: float,
) -> xr.Dataset:
    """Relax the Alpine region from a flat surface, and return the fields of `relax` on the Alps.

    Fields are cropped to about 4-17 E and 43-49 N, with x and y in km of UTM zone 32N. The largest
    displacements are those of the whole box.

    Parameters
    ----------
    shape
        The number of cells, (nz, ny, nx).
    geometry
        "built-in", or "full", which needs outside data.
    years, tolerance
        As for `relax`.
    viscosity_mean
        How a cell of several rocks gets one viscosity: "geometric", "harmonic", or "arithmetic"
        as in LaMEM.
    properties
        Any of the densities and viscosities of `Rocks`. The rest keep their reference values.
    """
    rocks, fractions = Rocks(**properties), volume_fractions(shape, geometry)
    density, viscosity = rocks.density(fractions), rocks.viscosity(fractions, viscosity_mean)
    run = region.cropped(relax(density, viscosity, region.SIZE, years, tolerance=tolerance))
    # Single precision halves an ensemble's size, and is finer than the solver's tolerance.
    return run.assign({name: run[name].astype("f4") for name in ("vx", "vy", "vz")})
