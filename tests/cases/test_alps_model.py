"""The Alpine geometry, the forward model, its manifests and the observations."""

import numpy as np
import pytest
import xarray as xr

from nirb_cases import alps
from nirb_cases.alps import region
from nirb_cases.alps.geometry import UNITS, volume_fractions
from nirb_cases.alps.structure import SLAB_DEPTHS, X, Y, structure
from nirb_cases.outside import OutsideDataError, sources
from nirb_cases.verification.alps_observed import gnss_stations, observed_topography, skill
from nirb_tools import load_manifest

SHAPE = (16, 20, 24)
STUDIES = {"alps_density": 6, "alps_viscosity": 2, "alps_combined": 8}


@pytest.fixture(scope="module")
def run():
    return alps.simulate(shape=SHAPE)


@pytest.fixture(params=["built-in", "full"])
def geometry(request, outside, monkeypatch):
    if request.param == "full":
        outside("alps/Europe_moho_depth_2007.grd")
        monkeypatch.setenv("NIRB_DATA", str(outside("alps/eucrust07_ds01.txt").parents[1]))
    return request.param


def at(field, longitude, latitude):
    if isinstance(field, np.ndarray):
        field = xr.DataArray(field, {"y": Y, "x": X})
    x, y = region.project(longitude, latitude)
    return float(field.sel(x=x, y=y, method="nearest"))


def test_the_structure_is_ordered_and_in_the_right_place(geometry):
    model = structure(geometry)
    *_, moho, lab = model.interfaces
    assert (np.diff(model.interfaces, axis=0, prepend=0) >= 0).all()
    assert 90 < np.median(lab) < 110
    assert at(moho, 11.0, 46.8) > 42 > 25 > at(moho, 7.5, 42.8)  # Tyrol; the Ligurian Sea
    sediments = model.interfaces[0]
    assert at(sediments, 7.5, 46.0) < 0.3 < 2 < at(sediments, 11.0, 45.0)  # Valais; the Po basin
    assert at(model.adria, 11.0, 45.0) > 0.99 > 0.01 > at(model.adria, 11.6, 48.1)  # Munich
    slabs = model.slabs[list(SLAB_DEPTHS).index(200)]
    assert at(slabs, 10.5, 44.2) > 0.5  # the Apennines
    assert at(slabs, 1.0, 48.5) == 0  # north-west France


def test_a_slab_dips_south_under_the_alps():
    column, north_of_the_po = np.argmin(abs(X - 650)), Y > 5050
    shares = structure("built-in").slabs[:, north_of_the_po, column]
    shallow, deep = (
        np.average(Y[north_of_the_po], weights=shares[list(SLAB_DEPTHS).index(depth)])
        for depth in (140, 240)
    )
    assert 55 < np.degrees(np.arctan2(100, shallow - deep)) < 80


def test_the_reference_model_has_skill(geometry):
    run = alps.simulate(shape=(20, 32, 32), geometry=geometry, tolerance=1e-3)
    found = skill(run.topography, observed_topography(run, dry=True))
    assert found["correlation"] > 0.75
    assert found["over a constant's"] < 0.9


def test_skill_forgives_an_offset_and_nothing_else():
    observed = xr.DataArray([0.0, 1.0, 5.0])
    assert skill(observed + 7, observed)["misfit"] == pytest.approx(0)
    assert skill(3 * observed, observed)["over a constant's"] == pytest.approx(2)


def test_cut_cells_keep_the_volume_of_each_layer_on_any_grid(geometry):
    thickness = np.diff(structure(geometry).interfaces, axis=0, prepend=0).mean(axis=(1, 2))
    for shape in [(5, 7, 9), SHAPE]:
        fractions = volume_fractions(shape, geometry)
        assert fractions.min() > -1e-12
        assert fractions.sum(axis=0) == pytest.approx(np.ones(shape))
        volume = dict(zip(UNITS, region.DEPTH * fractions.mean(axis=(1, 2, 3)), strict=True))
        crust = [volume[unit] + volume[f"adriatic_{unit}"] for unit in UNITS[1:3]]
        assert [volume["sediments"], *crust, volume["lithosphere"]] == pytest.approx(thickness)


def test_a_run_has_the_fields_of_the_study_on_the_crop(run):
    assert {run[name].dims for name in ("topography", "uplift")} == {("y", "x")}
    assert {run[name].dims for name in ("vx", "vy", "vz")} == {("depth", "y", "x")}
    assert [run[name].units for name in ("topography", "uplift", "vz")] == ["m", "mm/yr", "cm/yr"]
    assert [run.longitude.min(), run.longitude.max()] == pytest.approx([4, 17], abs=1)
    assert [run.latitude.min(), run.latitude.max()] == pytest.approx([43, 49], abs=0.6)
    assert at(run.topography, 11.0, 46.8) > at(run.topography, 8.0, 43.4) + 2000


def test_viscosity_and_density_act_as_the_physics_says(run):
    slab = {"depth": 200, "x": 700, "y": 4860, "method": "nearest"}
    heavier = alps.simulate(shape=SHAPE, rho_slab=3380)
    stiffer = alps.simulate(shape=SHAPE, eta_asthenosphere=1e21)
    assert heavier.vz.sel(**slab) < run.vz.sel(**slab) < stiffer.vz.sel(**slab) < 0


def test_uplift_is_the_rate_of_change_of_topography():
    history = alps.simulate(shape=SHAPE, years=[0.265e6, 0.27e6, 0.275e6])
    rate = 1e3 * history.topography.differentiate("time")[1]
    assert abs(rate - history.uplift[1]).max() < 1e-3 * abs(rate).max()


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"rho_slab": -1}, "rho_slab must be positive"),
        ({"eta_asthenosphere": np.nan}, "eta_asthenosphere must be positive"),
        ({"shape": (8, 8)}, "shape must be three"),
        ({"geometry": "eucrust"}, "geometry must be"),
        ({"viscosity_mean": "median"}, "viscosity_mean must be"),
    ],
)
def test_bad_keywords_are_refused_by_name(keywords, message):
    with pytest.raises(ValueError, match=message):
        alps.simulate(**keywords)


def test_the_full_geometry_never_falls_back(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRB_DATA", str(tmp_path))
    structure.cache_clear()
    with pytest.raises(OutsideDataError, match=r"eucrust07_ds01.txt is missing.*https://"):
        alps.simulate(shape=(4, 4, 4), geometry="full")


@pytest.mark.parametrize("study", STUDIES)
def test_a_manifest_brackets_the_reference_and_pins_the_outside_data(study):
    manifest = load_manifest(study)
    assert len(manifest.parameters) == STUDIES[study]
    for parameter in manifest.parameters:
        assert parameter.low < getattr(alps.Rocks(), parameter.name) < parameter.high
        assert parameter in load_manifest("alps_combined").parameters
    for name in ("alps/eucrust07_ds01.txt", "alps/Europe_moho_depth_2007.grd"):
        assert sources()[name]["sha256"][:8] in manifest.version


def test_observed_topography_lies_on_the_run(run):
    wet, dry = observed_topography(run), observed_topography(run, dry=True)
    assert (wet - run.topography).shape == run.topography.shape
    assert at(wet, 10.0, 46.6) > 1800 and 0 < at(wet, 11.0, 45.1) < 200  # Engadine; Po plain
    assert at(wet, 8.0, 43.3) < -1500
    assert at(dry, 8.0, 43.3) / at(wet, 8.0, 43.3) == pytest.approx(1 - 1030 / 3300, abs=0.01)


def test_gnss_stations_lie_inside_the_run(run, outside, monkeypatch):
    monkeypatch.setenv("NIRB_DATA", str(outside("alps/alps-gps-velocity.csv.xz").parents[1]))
    stations = gnss_stations(run)
    assert np.isfinite(run.uplift.interp(x=stations.x, y=stations.y)).all()
    one = stations.sel(station="ACOM")
    assert [one.uplift, one.error] == [1.1, 0.1]
    assert float(run.longitude.interp(x=one.x, y=one.y)) == pytest.approx(13.515, abs=0.01)
