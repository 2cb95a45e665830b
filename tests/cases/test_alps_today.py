"""The rebound from the last ice, and the model of today's Alps."""

import numpy as np
import pytest

from nirb_cases import alps
from nirb_cases.alps import maps, region
from nirb_cases.alps.ice import ice_thickness
from nirb_cases.verification import alps as exact
from nirb_tools import load_manifest

SHAPE = (12, 16, 20)


@pytest.fixture(scope="module")
def today():
    return alps.today(shape=SHAPE)


@pytest.mark.parametrize("layers", [exact.UNIFORM, exact.STIFF_LID])
def test_the_rebound_is_that_of_the_layered_solution(layers):
    found = exact.numerical_rebound(layers, ice=1e6, nz=56, nx=32)
    assert found == pytest.approx(exact.analytic_rebound(layers, ice=1e6), rel=0.01)


def test_a_lasting_load_ends_up_floating():
    load = 1e5 * np.cos(np.pi * (np.arange(8) + 0.5) / 8) * np.ones((4, 1))
    density, viscosity = np.full((8, 4, 8), 3300.0), np.full((8, 4, 8), 1e20)
    run = alps.relax(density, viscosity, (800e3, 400e3, 400e3), 1e6, surface_load=load)
    assert run.topography.values == pytest.approx(-load / 3300, rel=0.01)


@pytest.mark.parametrize("geometry", ["built-in", "full"])
def test_the_ice_has_its_volume_and_lies_on_the_alps(geometry, outside, monkeypatch):
    if geometry == "full":
        monkeypatch.setenv("NIRB_DATA", str(outside("alps/lgm_alpen_holefilled.shp").parents[1]))
    metres = ice_thickness(62_000, geometry)
    assert metres.mean() * region.SIZE[0] * region.SIZE[1] == pytest.approx(62_000e9)
    assert np.average(maps.elevation(), weights=metres) > 1.2  # km


def test_the_defaults_are_the_reference_model(today):
    reference = alps.simulate(shape=SHAPE).topography
    assert (today.topography - reference).std() < 0.005 * reference.std()
    for parameter in load_manifest("alps_today").parameters:
        assert parameter.low < alps.today.__kwdefaults__[parameter.name] < parameter.high


def test_each_cause_of_uplift_acts_alone(today):
    assert (today.rebound + today.slab_uplift).values == pytest.approx(today.uplift.values)
    other = alps.today(shape=SHAPE, ice_volume=124_000, slab_excess=0)
    assert other.rebound.values == pytest.approx(2 * today.rebound.values, abs=1e-3)
    assert abs(other.slab_uplift).max() < 1e-6 < 0.01 < abs(today.slab_uplift).max()
    peak = today.isel(today.rebound.argmax(...))
    assert 8 < peak.longitude < 12 and 46 < peak.latitude < 47.5
