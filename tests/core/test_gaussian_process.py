"""The default regressor: its kernel, the search for it, and what it learns."""

import numpy as np
import pytest
import xarray as xr
from scipy.optimize import approx_fprime, rosen, rosen_der

import nirb_core as nirb
from nirb_core.gaussian_process import GaussianProcess
from nirb_core.kernel import CORRELATIONS
from nirb_core.tuning import likelihood
from nirb_core.tuning.descent import descend


@pytest.mark.parametrize("kernel", CORRELATIONS)
@pytest.mark.parametrize("form", ["plain", "mixed", "full"])
def test_the_likelihoods_gradient(kernel, form, monkeypatch):
    for module in ("kernel", "tuning.likelihood"):  # Make it large enough for differences to see.
        monkeypatch.setattr(f"nirb_core.{module}.ROUND_OFF", 1e-3)
    rng = np.random.default_rng(0)
    data = rng.normal(size=(20, 3)), rng.normal(size=(20, 2, 3)), np.array([1, 0.5, 0.3])
    free = np.ones(sum(likelihood.sizes(form, 3)))
    parts = likelihood.split(free, form, 3)
    parts.mixing[::4] = parts.slope_mixing[::4] = 0  # They have no diagonal.
    theta = free * np.r_[rng.normal(0, 0.3, len(free) - 2), -2, -3]
    expected = free * approx_fprime(theta, lambda t: likelihood.cost(t, kernel, form, *data)[0])
    np.testing.assert_allclose(likelihood.cost(theta, kernel, form, *data)[1], expected, atol=1e-4)


def test_the_process_finds_an_input_that_multiplies_the_output():
    x = np.random.default_rng(0).uniform(-1.7, 1.7, (60, 2))
    y = np.exp(0.8 * x[:, :1]) * np.sin(np.outer(x[:, 1], [1, 2, 3]))
    growth = GaussianProcess.fit(x, y - y.mean(axis=0), 0).kernels[-1].growth
    assert growth[0] > 0.4 > abs(growth[1])


def test_a_field_that_feels_only_a_ratio_is_predicted_into_the_corners():
    def f(x):
        return np.tanh(np.outer(x[:, 0] - 1.2 * x[:, 1], [0.3, 0.5, 0.7]) - 1)

    x, asked = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 60, 4))
    assert abs(GaussianProcess.fit(x, f(x), 0)(asked) - f(asked)).max() < 1e-3


def test_a_step_does_not_spoil_the_straight_line_beside_it():
    def f(x):
        return np.tanh(15 * (x - 0.3)) + 0.3 * x

    x, asked = np.linspace(-2, 2, 60)[:, None], np.linspace(1, 2, 200)[:, None]
    assert (
        abs(GaussianProcess.fit(x, f(x), 0)(asked) - f(asked)).max() < 0.05
    )  # The step is 2 high.


@pytest.mark.parametrize("seed", [6, 9, 12])
def test_hundreds_of_smooth_runs_get_no_rough_kernel(seed):
    """On a part of these runs, one in a corner is enough to favour Matérn's correlation."""
    parameters = [
        nirb.Parameter("place", 0.3, 0.7),
        nirb.Parameter("width", 0.1, 0.3, "log"),
        nirb.Parameter("speed", 0, 0.3),
        nirb.Parameter("tilt", -1, 1),
    ]
    design = nirb.random_design(parameters, 500, seed)
    given = {name: xr.DataArray(design[name].values, dims="sample") for name in design}
    place, width, speed, tilt = given.values()
    x = xr.DataArray(np.linspace(0, 1, 500), dims="x")
    pulses = np.exp(-(((x - place - speed) / width) ** 2)) + tilt * x**2
    process = nirb.fit(pulses.assign_coords(given)).reduced.regression.regressor
    assert {kernel.name for kernel in process.kernels} == {"cauchy"}


def test_the_variance_is_the_kernels_diagonal():
    rng = np.random.default_rng(0)
    theta, x = rng.normal(0, 0.3, sum(likelihood.sizes("full", 3))), rng.normal(size=(5, 3))
    kernel = likelihood.kernel_of("cauchy", "full", theta, 3)
    np.testing.assert_allclose(kernel.variance(x), np.diag(kernel(x, x)))


def test_the_descent_follows_a_curved_valley():
    found = descend(lambda x: (1e4 * rosen(x), 1e4 * rosen_der(x)), np.zeros(5), None, 300)
    np.testing.assert_allclose(found.place, 1, atol=0.01)


def test_the_descent_starts_beside_a_steep_wall():
    found = descend(lambda x: (1e8 * x @ x, 2e8 * x), np.full(1, 1e-4), None, 50)
    assert found.cost < 1e-3


def linear_in_loads(x):
    """Five loads, whose effects depend on a sixth parameter."""
    loads, other, modes = x[:, :5], x[:, 5:], np.arange(1, 7)
    angles = np.outer(np.arange(5), modes)
    return loads @ np.cos(angles) * np.sin(0.8 * other + modes) + loads @ np.sin(angles) / (
        3 + other
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_field_that_is_linear_in_some_parameters(seed):
    """Without slopes in the kernel, the error is 3e-3 or more."""
    x, asked = np.random.default_rng(seed).uniform(-1.7, 1.7, (2, 60, 6))
    process, truth = GaussianProcess.fit(x, linear_in_loads(x), 0), linear_in_loads(asked)
    assert np.std(process(asked) - truth) < 1e-3 * truth.std()
    np.testing.assert_allclose(process(asked), process.posterior_mean(asked), atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_small_kinks_on_a_smooth_response(seed):
    """With one correlation or the other alone, the error is 3.8e-5 or more."""

    def f(x):
        smooth = np.exp(0.3 * x[:, :1] + np.array([0.1, 0.2, 0.3]) * x[:, 1:])
        return smooth + 1e-3 * abs(np.sin(1.5 * x[:, :1] + np.arange(3)))

    x, asked = np.random.default_rng(seed).uniform(-1.7, 1.7, (2, 60, 6))[..., :2]
    assert np.std(GaussianProcess.fit(x, f(x), 0)(asked) - f(asked)) < 3e-5


def test_leave_one_out_errors_are_those_of_leaving_a_row_out():
    x = np.random.default_rng(0).uniform(-1.7, 1.7, (30, 6))
    y = linear_in_loads(x)
    process = GaussianProcess.fit(x, y, 0)
    for output in (0, 5):
        k, anomaly = process.kernels[process.group[output]], y[:, output] - process.mean[output]
        dual = np.linalg.solve(k(x[1:], x[1:]) + k.nugget * np.eye(29), anomaly[1:])
        missed = anomaly[0] - k(x[:1], x[1:]) @ dual
        assert process.leave_one_out_errors()[0, output] == pytest.approx(missed[0], rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_all_the_modes_are_kept_that_the_process_can_learn(seed):
    """The quick process cannot see that only a sum of parameters counts, and asks for too few."""
    parameters = [nirb.Parameter(name, 0, 1) for name in "abc"]

    def runs(design):
        a, b, c = design.to_numpy().T[..., None]
        pulses = np.exp(-(((np.linspace(0, 1, 300) - (1 + a + b - c) / 3) / 0.15) ** 2))
        coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in parameters}
        return xr.DataArray(pulses, coords, ("sample", "x"))

    model = nirb.fit(runs(nirb.latin_hypercube(parameters, 80, seed)), transform="none")
    report = model.validate(runs(nirb.random_design(parameters, 200, 99)))
    assert report.truncation_rmse < report.regression_rmse


@pytest.mark.parametrize(("count", "sloped"), [(12, False), (40, True)])
def test_a_handful_of_runs_get_no_slopes(count, sloped):
    x = np.random.default_rng(0).uniform(-1.7, 1.7, (count, 6))
    kernels = GaussianProcess.fit(x, linear_in_loads(x), 0).kernels
    assert any(kernel.slopes.any() for kernel in kernels) == sloped
