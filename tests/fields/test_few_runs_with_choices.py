"""Rock types and switches in the tools that save runs."""

import numpy as np
import xarray as xr

import nirb_core as nirb


def waves(count, seed, bias=0.0):
    rng = np.random.default_rng(seed)
    a = xr.DataArray(rng.uniform(1, 2, count), dims="sample")
    rock = xr.DataArray(np.resize(["sand", "clay"], count), dims="sample")
    tilted = xr.DataArray(rng.random(count) > 0.5, dims="sample")
    x = xr.DataArray(axis := np.linspace(0, 1, 30), {"x": axis})
    field = np.sin(a * (3 + (rock == "sand")) * x) + tilted * x
    return ((1 + bias) * field + bias * x).assign_coords(a=a, rock=rock, tilted=tilted)


def test_a_cheap_simulator_helps_and_is_saved(tmp_path):
    fine, new = waves(12, seed=0), waves(200, seed=1)
    nirb.fit(fine, coarse=waves(100, seed=2, bias=0.2)).save(tmp_path / "model.nc")
    helped = nirb.load(tmp_path / "model.nc").validate(new).rmse
    assert helped < 0.1 * nirb.fit(fine).validate(new).rmse


def test_the_learning_curve_falls():
    curve = nirb.learning_curve(waves(60, seed=0))
    assert curve.more_runs_help
    assert curve.rmse[-1] < 0.1 * curve.rmse[0]
