"""Each fast path must give what its twin in plain NumPy gives."""

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.fast import svd
from nirb_core.gaussian_process import GaussianProcess
from nirb_core.kernel import CORRELATIONS
from nirb_core.labels.ranges import Box
from nirb_core.labels.runs import Runs
from nirb_core.snapshots import Snapshots
from nirb_core.time_layouts import Steady
from nirb_core.times.interpolation import Interpolation
from nirb_core.times.left_out import left_out_errors

BOX = [nirb.Parameter("a", 1, 3, "log"), nirb.Parameter("b", -1, 1)]
ASKED = np.array([[1.7, 0.2], [2.5, -0.6]])


@pytest.fixture(scope="module")
def field():
    """Two blocks of cells, a large offset, which single precision would round, and a mask."""
    design = nirb.latin_hypercube(BOX, 30)
    a, b, x = design[["a"]].values, design[["b"]].values, np.linspace(0, 3, 9001)
    values = 1e6 + np.sin(a * x) * np.exp(b * x / 3)
    values[:, 5] = np.nan
    coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in BOX}
    return xr.DataArray(values, coords, ("sample", "x"))


@pytest.mark.parametrize("route", ["qr", "gram matrix", "single precision", "leading"])
def test_the_svd_in_blocks(field, route, monkeypatch):
    weights = np.linspace(0, 2, field.sizes["x"])
    if route == "gram matrix":
        monkeypatch.setattr(svd, "QR_SNAPSHOTS", 10)
    if route == "single precision":
        field = (field - 1e6).astype("float32")
    snapshots = Snapshots.collect(Runs.read(field, weights), Steady(np.zeros(1)), "mean", False)
    assert len(list(snapshots.blocks())) == 2
    U, sigma = svd.leading(snapshots, 12) if route == "leading" else svd.by_blocks(snapshots)
    plain = np.linalg.svd(snapshots.matrix() * np.sqrt(weights), full_matrices=False)
    count = 14 if route == "qr" else 6
    np.testing.assert_allclose(sigma[:count], plain.S[:count], rtol=1e-6)
    np.testing.assert_allclose(abs(U[:, :6].T @ plain.U[:, :6]), np.eye(6), atol=1e-6)


@pytest.mark.parametrize("modes", [5, 8, 9])
def test_the_expansion_of_one_run_and_of_a_batch(field, modes):
    model = nirb.fit(field, modes=modes)
    basis, alpha = model.reduced.basis, model.coefficients(ASKED)
    assert basis.expand_quickly.single_run is not None
    for some in (alpha[:1], alpha):
        quick = basis.expand_quickly(some)
        assert quick.dtype == np.float64 and np.isnan(quick[0, 5])
        np.testing.assert_allclose(quick, basis.expand(some), rtol=0, atol=1e-9)
    np.testing.assert_allclose(basis.modes @ basis.modes.T, np.eye(modes), atol=1e-8)


@pytest.mark.parametrize("kernel", CORRELATIONS)
def test_the_compiled_posterior_mean(kernel):
    rng = np.random.default_rng(0)
    x, asked = rng.normal(size=(25, 3)), np.vstack([rng.normal(size=(4, 3)), np.zeros(3)])
    y = np.sin(x @ rng.normal(size=(3, 16)))
    process = GaussianProcess.fit(x, y, 0, kernel=kernel, outputs_per_mode=2)
    np.testing.assert_allclose(process(asked), process.posterior_mean(asked), atol=1e-9)


def test_the_compiled_positions():
    plain = np.column_stack([p.to_unit(column) for p, column in zip(BOX, ASKED.T, strict=True)])
    np.testing.assert_allclose(Box.of(BOX).to_unit(ASKED, extrapolate=False), plain, rtol=1e-14)


def test_splines_through_nearby_times_leave_the_errors_of_whole_ones():
    rng = np.random.default_rng(0)
    stored, values = np.cumsum(rng.uniform(0.1, 3, 100)), rng.normal(size=(2, 100, 3))
    found = left_out_errors(values, stored, Interpolation())
    for i in (1, 40, 98):
        others = np.arange(100) != i
        whole = Interpolation().matrix(stored[others], stored[[i]]) @ values[:, others]
        np.testing.assert_allclose(found[:, i - 1], whole[:, 0] - values[:, i], atol=1e-12)


def test_finite_differences_give_the_slope(field):
    model, step = nirb.fit(field - 1e6, regressor="polynomial", modes=9), np.array([1e-8, 0])
    alone = (model.evaluate([ASKED[0] + step]) - model.evaluate(ASKED[:1]))[0] / 1e-8
    wide = np.diff(model.evaluate([ASKED[0] - 1e3 * step, ASKED[0] + 1e3 * step]), axis=0) / 2e-5
    np.testing.assert_allclose(alone, wide[0], atol=1e-5)


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_a_model_that_is_more_exact_than_single_precision_stays_so(field):
    model = nirb.fit(field, regressor="rbf", tolerance=1e-10)
    assert np.nanmax(abs(model.evaluate(model.training.values[:1]) - field.values[:1])) < 5e-9


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_cells_that_are_fixed_for_a_while_stay_exact(dtype):
    design = nirb.latin_hypercube(BOX, 40)
    a, b = (design[name].values[:, None, None] for name in "ab")
    time, x = np.linspace(0, 1, 20), np.linspace(0, 4, 500)
    values = np.arctan(8 * (x - (a + 0.3 * b * x) * time[:, None])).astype(dtype)
    values[:, :10, 200:] = 1
    coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in BOX}
    runs = xr.DataArray(values, coords | {"time": time}, ("sample", "time", "x"))
    answer = nirb.fit(runs, regressor="rbf").predict({"a": 1.7, "b": 0.2})
    assert answer.dtype == dtype and np.all(answer[:10, 200:] == 1)
    np.testing.assert_array_equal(answer[0], values[0, 0])
