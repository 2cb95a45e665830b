"""One run of a large field takes a path of its own, which must give what a batch gives."""

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb

BOX = [nirb.Parameter("a", 1, 3), nirb.Parameter("b", -1, 1)]
ASKED = np.array([[1.7, 0.2], [2.5, -0.6]])


@pytest.fixture(scope="module")
def field():
    """A large offset, which single precision would round, and a masked cell."""
    design = nirb.latin_hypercube(BOX, 30)
    a, b, x = design[["a"]].values, design[["b"]].values, np.linspace(0, 3, 8001)
    values = 1e6 + np.sin(a * x) * np.exp(b * x / 3)
    values[:, 5] = np.nan
    coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in BOX}
    return xr.DataArray(values, coords, ("sample", "x"))


@pytest.mark.parametrize("modes", [5, 8, 9])
def test_it_agrees_with_a_batch(field, modes):
    model = nirb.fit(field, modes=modes)
    alone, together = model.evaluate(ASKED[:1]), model.evaluate(ASKED)[:1]
    assert alone.dtype == np.float64 and np.isnan(alone[0, 5])
    assert np.nanmax(abs(alone - together)) < 1e-9 and model.basis._combine
    np.testing.assert_allclose(model.basis.overlap(), np.eye(modes), atol=1e-8)


def test_finite_differences_give_the_slope(field):
    model, step = nirb.fit(field - 1e6, regressor="polynomial", modes=9), np.array([1e-8, 0])
    alone = (model.evaluate([ASKED[0] + step]) - model.evaluate(ASKED[:1]))[0] / 1e-8
    wide = np.diff(model.evaluate([ASKED[0] - 1e3 * step, ASKED[0] + 1e3 * step]), axis=0) / 2e-5
    np.testing.assert_allclose(alone, wide[0], atol=1e-5)


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_a_model_that_is_more_exact_than_single_precision_stays_so(field):
    model = nirb.fit(field, regressor="rbf", tolerance=1e-10)
    assert np.nanmax(abs(model.evaluate(model.training_values[:1]) - field.values[:1])) < 5e-9


@pytest.fixture(scope="module")
def moving():
    """A front from a fixed start, with a masked cell, a fixed cell, and a last tile of three."""
    design = nirb.latin_hypercube(BOX, 40)
    a, b = (design[name].values[:, None, None] for name in "ab")
    time, x = np.linspace(0, 1, 20), np.linspace(0, 4, 2051)
    values = np.arctan(8 * (x - (a + 0.3 * b * x) * time[:, None]))
    values[..., 5], values[..., 600] = np.nan, 0.3
    coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in BOX}
    return xr.DataArray(values, coords | {"time": time}, ("sample", "time", "x"))


@pytest.mark.parametrize(("dtype", "rounding"), [("float64", 1e-12), ("float32", 1e-5)])
def test_tiles_agree_with_a_batch_and_with_their_file(moving, dtype, rounding, tmp_path):
    model = nirb.fit(moving.astype(dtype), regressor="rbf")
    model.save(tmp_path / "model.nc")
    loaded, alone = nirb.load(tmp_path / "model.nc"), model.evaluate(ASKED[:1])
    assert model.basis.tiles and loaded.basis.tiles and alone.dtype == dtype
    np.testing.assert_allclose(alone, model.evaluate(ASKED)[:1], atol=rounding, rtol=0)
    np.testing.assert_array_equal(alone, loaded.evaluate(ASKED[:1]))
    np.testing.assert_allclose(model.basis.overlap(), np.eye(model.n_modes), atol=1e2 * rounding)
    answer, known = alone.reshape(moving.shape[1:]), moving.values[0].astype(dtype)
    np.testing.assert_array_equal(answer[0], known[0])
    np.testing.assert_array_equal(answer[:, [5, 600]], known[:, [5, 600]])


def test_tiles_lose_no_more_than_the_truncation(moving):
    tiled = nirb.fit(moving, regressor="rbf")
    whole = nirb.fit(moving, regressor="rbf", modes=tiled.n_modes)
    assert tiled.basis.tiles and not whole.basis.tiles
    assert tiled.validate(moving).rmse <= np.sqrt(2) * whole.validate(moving).rmse


def test_cells_that_are_fixed_for_a_while_stay_exact(moving):
    waiting = moving.where((moving.time > 0.5) | (moving.x < 700), 1.0)
    answer = nirb.fit(waiting, regressor="rbf").predict({"a": 1.7, "b": 0.2})
    assert np.all(answer[:10, 700:] == 1)
