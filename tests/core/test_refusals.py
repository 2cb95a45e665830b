"""Snapshots that cannot be fitted, and files that cannot be loaded."""

import warnings

import netCDF4
import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.files.checksum import seal


@pytest.mark.parametrize("stray", [np.nan, np.inf])
def test_a_stray_value_names_its_run(plume, stray):
    field = plume().assign_coords(sample=[f"case_{i}" for i in range(30)])
    field[17, 3, 3] = stray
    with pytest.raises(ValueError, match="in run case_17 "):
        nirb.fit(field)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda f: f.isel(sample=0), {}, "dimension 'sample'"),
        (lambda f: f.drop_vars(["decay", "shift"]), {}, "no parameters"),
        (lambda f: f.isel(sample=[0]), {}, "at least two runs"),
        (lambda f: f, {"tolerance": 1e-3, "modes": 3}, "not both"),
        (lambda f: f, {"tolerance": 99.9}, "between 0 and 1"),
        (lambda f: f, {"modes": 31}, "modes=31"),
        (lambda f: f, {"regressor": "forest"}, "'forest'"),
        (lambda f: f, {"weights": np.ones((9, 6))}, r"shape \(9, 6\)"),
        (lambda f: f, {"weights": -np.ones((6, 9))}, "not negative"),
        (lambda f: f, {"static": "initial"}, "static must be"),
        (lambda f: f, {"time_layout": "input"}, "steady field"),
        (lambda f: f.expand_dims(time=[0, 1]), {"time_layout": "frames"}, "time_layout must be"),
        (lambda f: f.assign_coords(twin=f["shift"]), {"regressor": "rbf"}, "independently"),
    ],
)
def test_a_bad_fit_is_refused_with_its_cause(plume, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        nirb.fit(change(plume()), **options)


def test_barely_more_snapshots_than_modes_is_a_warning(plume):
    field = plume()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        nirb.fit(field, regressor="rbf")
    with pytest.warns(nirb.FewSnapshotsWarning, match="30 snapshots"):
        nirb.fit(field + np.random.default_rng(0).normal(size=field.shape), regressor="rbf")


def test_files_that_are_not_models(plume, steady, tmp_path):
    (tmp_path / "text.nc").write_text("k1,k2\n1,2\n")
    plume().to_netcdf(tmp_path / "runs.nc")
    steady.save(tmp_path / "cut.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "cut.nc").read_bytes()[:5000])
    for name in ("text.nc", "runs.nc", "cut.nc"):
        with pytest.raises(ValueError, match=f"{name} is.* not a model file"):
            nirb.load(tmp_path / name)


def test_a_newer_format_asks_for_an_upgrade(steady, tmp_path):
    steady.save(tmp_path / "model.nc")
    with netCDF4.Dataset(tmp_path / "model.nc", "a") as file:
        file.nirb_model_format = 99
    seal(tmp_path / "model.nc")
    with pytest.raises(ValueError, match="format 99, newer"):
        nirb.load(tmp_path / "model.nc")


def test_a_failed_save_leaves_the_earlier_file_whole(steady, tmp_path, monkeypatch):
    def full_disk(self, path, **options):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    (tmp_path / "model.nc").write_bytes(b"earlier")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", full_disk)
    with pytest.raises(OSError, match="No space"):
        steady.save(tmp_path / "model.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
