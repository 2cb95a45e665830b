"""Several fields in one model, on a mesh that moves."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb

CASE = {"spacing": 420.0, "rate": 1.3}
QUICK = {"regressor": "polynomial"}


def test_each_field_comes_with_its_own_dimensions_times_and_units(model, unseen):
    assert list(model) == ["T", "p", "produced", "power"]
    predicted = model.predict(unseen[["power"]])
    for name, tolerance in {"T": 0.05, "p": 500, "produced": 0.01, "power": 0.01}.items():
        assert predicted[name].dims == unseen[name].dims
        assert predicted[name].units == unseen[name].units
        np.testing.assert_allclose(predicted[name], unseen[name], atol=tolerance)
    np.testing.assert_allclose(predicted.x, unseen.x, atol=0.02)
    assert predicted.x.units == "m"


def test_a_time_holds_for_the_fields_that_have_times(model):
    at_once = model.predict(CASE | {"time": [2.0, 2.5]})
    assert at_once["produced"].dims == ("time",) and at_once["p"].dims == ("node",)
    by_row = model.predict(pd.DataFrame([CASE, CASE]).assign(time=[2.0, 2.5]))
    np.testing.assert_allclose(by_row["T"], at_once["T"])
    with pytest.raises(ValueError, match="Field 'T': time = 0.5 is outside"):
        model.predict(CASE | {"time": 0.5})


def test_times_at_which_a_field_has_no_output_are_not_its_own(doublet):
    series = doublet["produced"].rename(well_time="time")
    padded = xr.merge([doublet["T"].drop_vars("x"), series], join="outer", compat="equals")
    model = nirb.fit(padded, **QUICK)
    assert model["T"].grid.times.tolist() == [1, 2, 3, 4]
    assert np.isfinite(model.predict(CASE | {"time": 1.2})["T"]).all()
    assert model.predict(CASE)["T"].count("time").max() == 4
    assert model.validate(padded, allow_training=True)["T"].rmse < 0.05


def test_validation_counts_the_positions_too(model, unseen):
    errors = model.validate(unseen)
    assert errors["T"].rmse < 0.01 and errors["T"].position_max < 0.02
    assert errors["T"].rmse_map.x.dims == ("node",)
    assert "position_rmse" not in errors["power"]
    displaced = unseen.assign_coords(x=unseen.x + 3)
    assert model.validate(displaced)["T"].position_rmse == pytest.approx(3, abs=0.02)


def test_one_file_holds_all(model, tmp_path):
    model.save(tmp_path / "model.nc")
    loaded = nirb.load(tmp_path / "model.nc")
    assert isinstance(loaded, nirb.MultiSurrogate) and repr(loaded) == repr(model)
    xr.testing.assert_allclose(loaded.predict(CASE), model.predict(CASE))
    xr.testing.assert_allclose(loaded.uncertainty(CASE), model.uncertainty(CASE))
    assert "mesh_connectivity" in loaded["T"].attachments
    assert loaded.cross_validation["p"].rmse.units == "Pa"


def test_keywords_go_to_the_fields_that_they_name_or_suit(doublet):
    runs = doublet[["T", "power"]].drop_vars("x")
    weights = xr.DataArray(np.linspace(1, 2, 246), dims="node")
    model = nirb.fit(runs, transform={"power": "log"}, time_layout="maps", weights=weights, **QUICK)
    assert [m.reduced.transform.power for m in model.values()] == [1, 0]
    assert [m.reduced.layout.name for m in model.values()] == ["maps", "steady"]
    with pytest.raises(ValueError, match="transform names 'powr'"):
        nirb.fit(runs, transform={"powr": "log"})


def test_a_warning_names_its_field_and_the_line_that_asked(doublet):
    with pytest.warns(nirb.FewSnapshotsWarning, match="Field 'T': 3 snapshots") as caught:
        nirb.fit(doublet[["T", "power"]].isel(sample=slice(3)).drop_vars("x"), modes={"T": 2})
    assert caught[0].filename == __file__


def test_a_series_that_differs_between_runs_is_named_and_not_predicted(doublet):
    runs = doublet["T"].drop_vars("x").assign_coords(pumped=(doublet.rate * doublet.time).variable)
    with pytest.warns(nirb.UnusedCoordinateWarning, match=r"'pumped' \(it is a series"):
        assert not nirb.fit(runs, **QUICK).positions


def test_models_of_other_parameters_cannot_be_joined(model, steady_line):
    with pytest.raises(ValueError, match="differ in their parameters"):
        nirb.MultiSurrogate({"T": model["T"], "other": steady_line})


@pytest.fixture
def steady_line(scaled):
    return scaled(xr.DataArray([1.0, 2], dims="x"))


def test_positions_that_are_the_same_in_every_run_stand_still(doublet):
    runs = doublet["p"].assign_coords(y=doublet.y.variable.set_dims(doublet.x.sizes))
    model = nirb.fit(runs, **QUICK)
    assert list(model.positions) == ["x"] and model.predict(CASE).y.dims == ("node",)
    with pytest.raises(ValueError, match="differ in coordinate 'y'"):
        model.validate(runs.assign_coords(y=runs.y * runs.rate), allow_training=True)
