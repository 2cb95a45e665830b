import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.analysis.observations import Observations

BOX = [nirb.Parameter("a", -5, 5), nirb.Parameter("b", -5, 5)]
X, Y = np.linspace(0, 1, 6), np.linspace(2, 0, 5)


def plane(a, b, x, y):
    return a * x + b * y


@pytest.fixture(scope="module")
def model(runs):
    return nirb.fit(runs(plane, BOX, 20, y=Y, x=X), regressor="polynomial")


@pytest.fixture(scope="module")
def points():
    table = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["x", "y"])
    return table.assign(value=plane(1.0, -2.0, table.x, table.y))


def assert_normal(posterior, design, covariance):
    expected = np.linalg.inv(design.T @ np.linalg.solve(covariance, design))[:2, :2]
    draws, width = np.array([posterior.a, posterior.b]), np.sqrt(np.diag(expected))
    assert np.all(abs(draws.mean(axis=1) - [1, -2]) < 0.15 * width)
    np.testing.assert_allclose(draws.std(axis=1), width, rtol=0.08)


def test_a_linear_model_gives_the_exact_posterior(model, points):
    posterior = nirb.calibrate(model, points, 0.1)
    assert_normal(posterior, points[["x", "y"]].to_numpy(), 0.01 * np.eye(12))
    assert posterior.r_hat < 1.05 and posterior.steps > 50 * posterior.autocorrelation_time
    xr.testing.assert_identical(posterior, nirb.calibrate(model, points, 0.1))


def test_an_offset_and_a_correlated_model_error(model, points):
    shifted, places = points.assign(value=points.value + 40), points[["x", "y"]].to_numpy()
    posterior = nirb.calibrate(model, shifted, 0.1, offset=True, discrepancy=(0.3, 0.5))
    distance = np.linalg.norm(places[:, None] - places, axis=2)
    covariance = 0.01 * np.eye(12) + 0.09 * np.exp(-distance / 0.5)
    assert_normal(posterior, np.column_stack([places, np.ones(12)]), covariance)


def test_a_grid_with_gaps_and_a_second_model(model, points):
    observed = model.predict({"a": 1, "b": -2}).transpose("x", "y")
    observed = observed.where(observed.x > 0.3)
    posterior = nirb.calibrate([model, model], [observed, points], [0.2, 0.2])
    cells = observed.to_dataframe().dropna().reset_index()
    design = pd.concat([cells, points])[["x", "y"]].to_numpy()
    assert_normal(posterior, design, 0.04 * np.eye(len(design)))


def test_twins_cover_the_truth_when_the_surrogate_is_the_larger_error(runs):
    def curve(a, b, x):
        return np.sin(a * x) * np.exp(b * x) + np.sqrt(a + x)

    box, x = [nirb.Parameter("a", 1, 3), nirb.Parameter("b", -1, 1)], np.linspace(0, 1, 15)
    model = nirb.fit(runs(curve, box, 30, x=x), regressor="polynomial", settings={"degree": 2})
    truths, held = runs(curve, box, 10, nirb.random_design, 1, x=x), []
    for truth in truths:
        band = nirb.calibrate(model, truth, 1e-4).quantile([0.025, 0.975])
        held += [band[name][0] < truth[name] < band[name][1] for name in "ab"]
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize("recipe", [None, "paper"])
def test_observations_between_stored_times(runs, recipe):
    field = runs(lambda a, b, time, x: a * x + b * time, BOX, 20, time=[0, 1, 2, 3], x=X)
    table = pd.DataFrame({"x": [0.1, 0.9, 0.5], "time": [0.5, 0.0, 2.75]})
    posterior = nirb.calibrate(
        nirb.fit(field, recipe=recipe), table.assign(u=table.x - 2 * table.time), 0.05
    )
    assert_normal(posterior, table.to_numpy(), 0.0025 * np.eye(3))


def test_an_unstructured_mesh_is_interpolated(runs, points):
    nodes = runs(plane, BOX, 20, y=Y, x=X).stack(node=("y", "x")).reset_index("node")
    model = nirb.fit(nodes, regressor="polynomial")
    field = plane(1, -2, nodes.x, nodes.y).values[None, None]
    seen = Observations.read(points, 1, model, model.training_values)[1].see(
        field, model.reduced.layout
    )[0]
    np.testing.assert_allclose(seen, points.value)


@pytest.mark.parametrize("seed", range(3))
def test_the_highest_of_many_peaks_is_found(runs, seed):
    """The squares allow either sign of eight parameters. Weak linear terms rule out all but one."""

    def squares(x, **values):
        return sum((x == i) * v**2 + (x == i + 8) * v / 10 for i, v in enumerate(values.values()))

    box = [nirb.Parameter(name, -1, 1) for name in "abcdefgh"]
    field = runs(squares, box, 80, x=np.arange(16.0))
    model = nirb.fit(field, regressor="polynomial", settings={"degree": 2}, modes=16)
    truth = dict.fromkeys("abcdefgh", 0.9)
    posterior = nirb.calibrate(model, model.predict(truth), 0.02, seed=seed)
    np.testing.assert_allclose(posterior[list(truth)].mean().to_dataarray(), 0.9, atol=0.01)


def test_an_unconverged_chain_is_no_result(model, points):
    with pytest.raises(nirb.NotConverged, match="After 60 steps"):
        nirb.calibrate(model, points, 0.1, max_steps=60)


@pytest.mark.parametrize(
    "change, sigma, cause",
    [
        ({"x": 1.5}, 1, "x = 1.5.* lies outside the grid"),
        ({"y": np.nan}, 1, "its y is not a number"),
        ({}, 0, "sigma must be positive"),
        ({}, [1] * 11 + [-1], "sigma must be positive"),
        ({}, [1, 2], "sigma must be a number"),
        ({"value": np.nan}, 1, "observed must hold finite"),
    ],
)
def test_refusals(model, points, change, sigma, cause):
    with pytest.raises(ValueError, match=cause):
        nirb.calibrate(model, points.assign(**change), sigma)


def test_missing_coordinates_other_units_and_masked_cells_are_refused(runs, model, points):
    with pytest.raises(ValueError, match="need a coordinate 'y'"):
        nirb.calibrate(model, points.drop(columns="y"), 1)
    with pytest.raises(ValueError, match="observed is in km"):
        nirb.calibrate(model, model.predict({"a": 0, "b": 0}).assign_attrs(units="km"), 1)
    field = runs(plane, BOX, 20, y=Y, x=X)
    with pytest.raises(ValueError, match="masked"):
        nirb.calibrate(nirb.fit(field.where(field.x > 0.5)), points, 1)


@pytest.mark.parametrize("options", [{}, {"offset": True, "discrepancy": (0.3, 0.5)}])
def test_residuals_and_misfit_are_those_of_least_squares(model, points, options):
    """The data miss by several times their stated noise. That is reported, and not refused."""
    noisy = points.assign(value=points.value + np.random.default_rng(0).normal(0, 1, 12))
    design, covariance = points[["x", "y"]].to_numpy(), 0.01 * np.eye(12)
    if options:
        covariance += 0.09 * np.exp(-np.linalg.norm(design[:, None] - design, axis=2) / 0.5)
        design = np.column_stack([design, np.ones(12)])
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    expected = noisy.value - design @ np.linalg.lstsq(whiten @ design, whiten @ noisy.value)[0]
    posterior = nirb.calibrate(model, noisy, 0.1, **options)
    np.testing.assert_allclose(posterior.residual, expected, atol=0.02)
    assert posterior.misfit == pytest.approx(np.sqrt(np.mean((whiten @ expected) ** 2)), 1e-3)


@pytest.mark.parametrize("sigma", [0.3, 10])
def test_celsius_against_kelvin_is_refused(runs, points, sigma):
    kelvin = nirb.fit(290 + runs(plane, BOX, 20, y=Y, x=X), regressor="polynomial")
    with pytest.raises(ValueError, match=r"No parameters come near.* by \d+ standard deviations"):
        nirb.calibrate(kelvin, points.assign(value=points.value + 290 - 273.15), sigma)
