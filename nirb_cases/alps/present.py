"""The Alps as they can be observed: their height, and how ice and slabs move their surface."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from nirb_cases.alps import maps, region
from nirb_cases.alps.geometry import UNITS, volume_fractions
from nirb_cases.alps.ice import ICE_DENSITY, ice_thickness, rebound
from nirb_cases.alps.model import READING_TIME
from nirb_cases.alps.relaxation import positive, relax
from nirb_cases.alps.rocks import Rocks

#: Years after which the surface has settled over the slabs, and only follows their sinking.
SETTLED = 1e6


def today(
    *,
    sediment_deficit: float = 150.0,
    lower_crust_excess: float = 150.0,
    moho_contrast: float = 390.0,
    adria_excess: float = 80.0,
    lithosphere_excess: float = 40.0,
    slab_excess: float = 20.0,
    eta_lithosphere: float = 1e22,
    eta_asthenosphere: float = 2e20,
    ice_volume: float = 62_000.0,
    shape: Sequence[int] = (32, 28, 28),
    geometry: str = "built-in",
    slab_years: float | Sequence[float] = SETTLED,
    tolerance: float = 1e-3,
) -> xr.Dataset:
    """Topography and surface motion of the Alps, from density contrasts, viscosities and ice.

    The uplift of `simulate` is a leftover of its flat start, which the real Alps never had. Here
    the surface moves for two reasons only: it rebounds from the last ice, and it follows the
    sinking slabs. The defaults are the reference model.

    Parameters
    ----------
    sediment_deficit, lower_crust_excess
        kg/m3 by which sediments are lighter, and the lower crust denser, than the upper crust.
    moho_contrast
        kg/m3 by which the lithospheric mantle is denser than Europe's lower crust.
    adria_excess
        kg/m3 by which Adria's crust is denser than Europe's.
    lithosphere_excess, slab_excess
        kg/m3 by which each is denser than the asthenosphere.
    eta_lithosphere, eta_asthenosphere
        In Pa s.
    ice_volume
        km3 at the last glacial maximum.
    slab_years
        When to read the slabs' part. A list gives the velocities a dimension `time`.
    shape, geometry, tolerance
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        On (y, x): `topography` in m, as `simulate` gives it; and in mm/yr `rebound`, `slab_uplift`,
        their sum `uplift`, and the horizontal motion `east` and `north` from both causes.
    """
    lithosphere = Rocks.rho_asthenosphere + lithosphere_excess
    upper_crust = lithosphere - moho_contrast - lower_crust_excess
    rocks = Rocks(
        rho_sediments=upper_crust - sediment_deficit,
        rho_upper_crust=upper_crust,
        rho_lower_crust=upper_crust + lower_crust_excess,
        rho_lithosphere=lithosphere,
        rho_slab=Rocks.rho_asthenosphere + slab_excess,
        eta_lithosphere=eta_lithosphere,
        eta_asthenosphere=eta_asthenosphere,
        adria_excess=adria_excess,
    )
    fractions = volume_fractions(shape, geometry)
    density, viscosity = rocks.density(fractions), rocks.viscosity(fractions)
    relief = relax(density, viscosity, region.SIZE, READING_TIME, tolerance=tolerance)

    # A flat crust on a mantle of one density drives no flow, so the next two loads act alone.
    mantle = rocks.rho_asthenosphere
    neutral = replace(rocks, rho_lithosphere=mantle, rho_slab=mantle).density(fractions)
    layers = np.broadcast_to(neutral.mean(axis=(1, 2), keepdims=True), density.shape)
    with_slabs = layers + slab_excess * fractions[UNITS.index("slab")]
    slabs = relax(with_slabs, viscosity, region.SIZE, slab_years, tolerance=tolerance)
    thickness = ice_thickness(float(positive("ice_volume", ice_volume)), geometry)
    ice = ICE_DENSITY * maps.cell_means(thickness, *density.shape[1:])
    melted = rebound(layers, viscosity, region.SIZE, ice, tolerance=tolerance)

    top = (slabs + melted).isel(depth=0, drop=True)
    rates = {
        "rebound": melted.uplift,
        "slab_uplift": slabs.uplift,
        "uplift": top.uplift,
        "east": 10 * top.vx,
        "north": 10 * top.vy,
    }
    fields = {name: rate.assign_attrs(units="mm/yr") for name, rate in rates.items()}
    return region.cropped(xr.Dataset({"topography": relief.topography, **fields}))
