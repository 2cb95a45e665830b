"""The doublet's set-up of OpenGeoSys, through its manifest, against exact solutions."""

from functools import cache

import numpy as np
import pytest

from nirb_cases.doublet import MANIFEST
from nirb_cases.verification import doublet as exact
from nirb_tools import run_once

pytest.importorskip("ogs", reason="OpenGeoSys is not installed")

YEAR = 365.25 * 86400
WATER, GRAINS, THICKNESS, VISCOSITY = 1000 * 4200, 2650 * 800, 100, 4e-4
SPACING, RATE, PERMEABILITY = 700, 0.075, 3e-13
TRANSMISSIVITY = PERMEABILITY * THICKNESS / VISCOSITY


@cache
def run(**changes):
    values = {"spacing": SPACING, "rate": RATE, "permeability": PERMEABILITY, "porosity": 0.2}
    return run_once(MANIFEST, profile="quick", **values | changes)


def capacity(porosity):
    return porosity * WATER + (1 - porosity) * GRAINS


@pytest.fixture(scope="module")
def ever_sharper():
    """The exact solutions' case, with cells, steps and dispersivities halved twice."""
    return [
        run(
            regional_gradient=0,
            viscosity_slope=0,
            cells=10 * finer,
            steps=15 * finer,
            dispersivity_along=20 / finer,
            dispersivity_across=7 / finer,
        )
        for finer in (1, 2, 4)
    ]


def test_the_pressure_is_that_of_two_wells(ever_sharper):
    field = ever_sharper[1].pressure[-1]
    from_wells = np.hypot(abs(field.x) - SPACING / 2, field.y)
    field = field[(from_wells > 100) & (from_wells < SPACING)]
    wanted = exact.pressure_rise(field.x, field.y, SPACING, RATE, TRANSMISSIVITY) / 1e6
    # The mesh ends, and the formula's aquifer does not. By the method of images, a fixed pressure
    # at the distance R takes away a uniform gradient, of spacing / R² in the wells' own scale.
    gradient = RATE / (2 * np.pi * TRANSMISSIVITY) * SPACING / (5 * SPACING) ** 2 / 1e6
    assert abs(field - wanted).max() < gradient * abs(field.x).max() < 0.03 * abs(wanted).max()


def test_the_pressure_in_the_well_does_not_depend_on_the_cells(ever_sharper):
    wanted = exact.pressure_rise(-SPACING / 2, 0.1, SPACING, RATE, TRANSMISSIVITY) / 1e6
    errors = [abs(one.injection_pressure.item() / wanted - 1) for one in ever_sharper]
    assert errors[2] < errors[1] < min(errors[0], 0.01)


def test_the_produced_temperature_tends_to_that_of_a_sharp_front(ever_sharper):
    arrival = exact.breakthrough_time(SPACING, RATE, THICKNESS, capacity(0.2) / WATER)
    wanted = 75 - 40 * exact.cold_share(ever_sharper[0].time * YEAR / arrival)
    errors = np.array([abs(one.production_temperature - wanted).mean() for one in ever_sharper])
    # The exact curve starts as a square root, so no smoothed one converges at first order.
    assert np.all(np.log2(errors[:-1] / errors[1:]) > 0.5)
    assert abs(ever_sharper[-1].production_temperature[-1] - wanted[-1]) < 0.05 * (75 - wanted[-1])


@pytest.mark.parametrize("porosity", [0.1, 0.3])
def test_the_heat_that_the_plant_took_is_missing_from_the_aquifer(porosity):
    result = run(porosity=porosity)
    corners = result.mesh_connectivity.values.reshape(-1, 3)
    x, y = result.x.values[corners], result.y.values[corners]
    areas = abs(np.linalg.det(np.stack([x, y, np.ones_like(x)], axis=-1))) / 2
    cooling = (75 - result.temperature[-1].values)[corners].mean(axis=1)
    missing = 2 * capacity(porosity) * THICKNESS * areas @ cooling
    assert missing == pytest.approx(result.power.item() * 1e6 * 30 * YEAR, rel=0.03)


def test_the_regional_flow_carries_the_cold_away_from_the_producer():
    slow, fast = run(porosity=0.1), run(porosity=0.1, permeability=2 * PERMEABILITY)
    assert fast.production_temperature[-1] > slow.production_temperature[-1] + 1


def test_the_mesh_stretches_and_keeps_its_triangles():
    near, far = run(porosity=0.1), run(spacing=1.5 * SPACING)
    np.testing.assert_array_equal(near.mesh_connectivity, far.mesh_connectivity)
    np.testing.assert_allclose([far.x, far.y], [1.5 * near.x, 1.5 * near.y], atol=1e-9)


def test_there_is_one_output_every_second_year():
    np.testing.assert_allclose(run(porosity=0.1).time, np.arange(2, 31, 2))
