"""The contract that every regressor meets."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

import nirb_core as nirb
from nirb_core.networks.optimisers import lbfgs, soap
from nirb_core.regressors import REGRESSORS

TIMES = np.linspace(0, 1, 6)
CASES = {
    "steady": (None, None),
    "transient": (TIMES, None),
    "transient, the papers' recipe": (TIMES, "paper"),
}


@pytest.fixture(scope="module", params=[(r, c) for r in REGRESSORS for c in CASES], ids=str)
def fitted(request, plume):
    regressor, case = request.param
    times, recipe = CASES[case]

    def fit():
        return nirb.fit(plume(times=times), regressor=regressor, recipe=recipe)

    return fit(), plume("validation", times), fit


def test_it_learns_a_smooth_field(fitted):
    model, validation, _ = fitted
    report = model.validate(validation)
    assert report.rmse < 0.03 * report.baseline_rmse


def test_labels_units_and_the_mask_come_through(fitted):
    model, validation, _ = fitted
    predicted = model.predict(validation)
    xr.testing.assert_identical(predicted.isnull(), validation.isnull())
    assert predicted.attrs == {"units": "K"}


def test_the_fast_path_and_single_runs_agree_with_a_batch(fitted):
    model, validation, _ = fitted
    batch = model.predict(validation).values.reshape(10, -1)
    values = np.column_stack([validation[name] for name in model.parameters])
    np.testing.assert_array_equal(model.evaluate(values), batch)
    np.testing.assert_allclose(model.evaluate(values[3:4]), batch[3:4], atol=1e-6, rtol=0)


def test_the_same_seed_gives_the_same_model(fitted):
    model, validation, fit = fitted
    xr.testing.assert_identical(fit().predict(validation), model.predict(validation))


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_a_saved_model_is_the_same_and_needs_no_training_library(regressor, plume, tmp_path):
    settings = {"epochs": 100, "members": 2} if regressor == "nn" else {}
    model = nirb.fit(plume(times=TIMES), regressor=regressor, settings=settings)
    validation = plume("validation", TIMES)
    model.save(tmp_path / "model.nc")
    loaded = nirb.load(tmp_path / "model.nc")
    xr.testing.assert_identical(loaded.predict(validation), model.predict(validation))
    xr.testing.assert_identical(loaded.uncertainty(validation), model.uncertainty(validation))
    assert repr(loaded) == repr(model)
    if regressor == "nn":
        script = (
            "import sys, nirb_core; nirb_core.load('model.nc').predict({'decay': 1, 'shift': 0});"
            "print(*{'keras', 'tensorflow', 'sklearn'} & set(sys.modules))"
        )
        imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        assert imported.strip() == ""


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_an_unknown_setting_is_named(regressor, plume):
    with pytest.raises(ValueError, match="colour"):
        nirb.fit(plume(), regressor=regressor, settings={"colour": "red"})


@pytest.mark.parametrize("kernel", ["linear", "thin_plate_spline", "cubic", "quintic"])
def test_radial_basis_functions_are_scipys(kernel):
    x, y, asked = np.random.default_rng(0).normal(size=(3, 25, 3))
    ours = REGRESSORS["rbf"].fit(x, y, 0, kernel=kernel, smoothing=0.01)
    theirs = RBFInterpolator(x, y, kernel=kernel, smoothing=0.01)
    np.testing.assert_allclose(ours(asked), theirs(asked), atol=1e-8)


@dataclass(frozen=True)
class Nearest:
    """A regressor as a reader would add one."""

    x: np.ndarray
    y: np.ndarray

    @classmethod
    def fit(cls, x, y, seed):
        assert x.ndim == y.ndim == 2
        return cls(x, y)

    def __call__(self, x):
        return self.y[cdist(x, self.x).argmin(axis=1)]


@pytest.mark.parametrize("layout", ["trajectories", "maps", "input"])
def test_a_new_regressor_needs_only_plain_matrices(plume, layout, monkeypatch, tmp_path):
    monkeypatch.setitem(REGRESSORS, "nearest", Nearest)
    train, validation = plume(times=TIMES), plume("validation", TIMES)
    model = nirb.fit(train, regressor="nearest", time_layout=layout, tolerance=1e-9)
    np.testing.assert_allclose(model.predict(train), train, atol=1e-6)
    assert f'time_layout="{layout}"' in repr(model) and model.coverage(validation).coverage > 0.8
    with pytest.raises(ValueError, match="'nearest' cannot be saved"):
        model.save(tmp_path / "model.nc")


def test_input_decay_keeps_idle_inputs_out_of_a_network():
    x, asked = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 60, 8))

    def response(x):
        return (np.sin(x[:, 0]) * np.exp(x[:, 1] / 2) + x[:, 2:].sum(axis=1))[:, None]

    def error(**settings):
        network = REGRESSORS["nn"].fit(x, response(x), 0, members=1, weight_decay=1e-6, **settings)
        return np.std(network(asked) - response(asked))

    assert error() < error(input_decay=0) / 2


def test_on_many_rows_the_default_optimiser_beats_lbfgs():
    x, asked = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 600, 2))

    def front(x):
        return np.tanh(6 * (x[:, :1] * np.exp(x[:, 1:] / 3) - np.linspace(-2, 2, 40)))

    def error(seed=0, **settings):
        network = REGRESSORS["nn"].fit(x, front(x), seed, members=1, epochs=300, **settings)
        return np.median(abs(network(asked) - front(asked)))

    assert max(error(seed) for seed in range(3)) < error(optimiser="lbfgs") / 1.5


def test_lbfgs_drops_a_memory_that_rounding_has_spoilt():
    start = np.array([3.0, 4.0])

    def cost(w):  # One false slope suggests a huge curvature, and so tiny steps.
        size = 1e20 if np.array_equal(w, start) else 1
        return size * w @ w, size * 2 * w

    assert np.linalg.norm(lbfgs(cost, start, 50)) > 1
    assert np.linalg.norm(lbfgs(cost, start, 50, rounded=True)) < 1e-6


def test_soap_steps_back_from_where_the_cost_fails():
    def cost(w):
        return (np.sum((w - 1) ** 2), 2 * (w - 1)) if abs(w).max() < 1.5 else (np.nan, w * np.nan)

    np.testing.assert_allclose(soap(cost, np.zeros(6), [(2, 3)], 50.0, 500), 1, atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_nearly_linear_response_is_fitted_as_well_as_by_a_polynomial(seed):
    """Its likelihood has a long flat valley, in which a search can stop far too early."""
    x, asked = np.random.default_rng(seed).uniform(-1.7, 1.7, (2, 100, 6))

    def response(x):
        return (x @ np.arange(1, 7) / (1 + 0.003 * x[:, 5] + 0.001 * x[:, 0]))[:, None]

    error = REGRESSORS["gp"].fit(x, response(x), 0)(asked) - response(asked)
    assert error.std() < 3e-5 * response(asked).std()
