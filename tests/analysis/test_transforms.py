"""A field keeps its nature, and every result is in its own units."""

import numpy as np
import pytest
import xarray as xr
from scipy.special import exp1

import nirb_core as nirb

pytestmark = pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
BOX = [nirb.Parameter("v", 0.5, 1.2), nirb.Parameter("d", 0.01, 0.05), nirb.Parameter("k", 0, 2)]
AXES = {"time": np.linspace(0.2, 2, 10), "x": np.linspace(0, 3, 40)}
UNIT = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
X = np.array([0.0, 1, 2, 3])


def pulse(v, d, k, time, x):
    spread = 4 * d * time
    return np.exp(-((x - v * time) ** 2) / spread - k * time) / np.sqrt(np.pi * spread)


def growth(a, b, x, time=1.0):
    return np.exp(x * a + 2 * time * b)


@pytest.fixture(scope="module")
def plume(runs):
    train = runs(pulse, BOX, 40, **AXES)
    return train, runs(pulse, BOX, 100, nirb.random_design, 1, **AXES), nirb.fit(train)


def test_a_plume_is_never_negative_and_its_surroundings_stay_clean(plume):
    train, new, model = plume
    predicted = model.predict(new)
    assert predicted.min() >= 0 and ((predicted > 1e-4) & (new < 1e-5)).mean() < 1e-3
    assert model.predict({"v": 1, "d": 0.02, "k": 1, "time": 0.33}).min() >= 0
    assert "transform=0.25, bounds=(0.0, None)" in repr(model)
    found, plain = model.validate(new), nirb.fit(train, transform="none").validate(new)
    assert found.rmse < plain.rmse and found.relative_error < plain.relative_error / 3


def test_between_stored_times_a_root_is_no_worse_than_the_plain_field(runs):
    """The drawdown starts from zero, where its root rises too steeply for a spline."""

    def drawdown(a, b, time, x):
        return exp1(x**2 / ((1 + a) * time + 1e-300)) * (1 + b)

    x = np.linspace(0.2, 5, 20)
    train = runs(drawdown, UNIT, 20, time=np.arange(11.0), x=x)
    new = runs(drawdown, UNIT, 10, nirb.random_design, 1, time=np.arange(0.5, 10), x=x)
    rooted, plain = (nirb.fit(train, transform=t).validate(new).rmse for t in (0.25, "none"))
    assert rooted < 1.01 * plain


def test_errors_and_error_bars_are_in_the_fields_units(plume):
    train, new, model = plume
    report, error = model.validate(new), model.predict(new) - new
    np.testing.assert_allclose(report.rmse, np.sqrt((error**2).mean()))
    np.testing.assert_allclose(
        report.baseline_rmse, np.sqrt(((train.mean("sample") - new) ** 2).mean())
    )
    relative = abs(error / new.where(new > 1e-6 * train.mean("sample").max()))
    np.testing.assert_allclose(report.relative_error, relative.median(["time", "x"]).mean())
    band = model.coverage(new)
    assert band.coverage > 0.9 and band.deviation < 3 * band.rmse
    assert 0.5 < model.cross_validation.rmse / report.rmse < 2


def test_a_left_out_runs_error_is_in_the_fields_units(runs):
    field = runs(lambda a, b, x: np.exp(5 + np.sin(2 * a + b * x)), UNIT, 10, x=X)
    method = {"regressor": "rbf", "transform": "log", "tolerance": 1e-9}
    true = nirb.fit(field[1:], **method).validate(field[:1]).rmse
    np.testing.assert_allclose(nirb.fit(field, **method).cross_validation.run_rmse[0], true)


@pytest.mark.parametrize("options", [{}, {"regressor": "rbf"}, {"modes": 5}])
def test_a_saturation_stays_between_its_two_bounds(runs, options):
    def front(a, b, x):
        return (0.2 + (0.3 + 0.5 * a - x) * (3 + 3 * b)).clip(0.2, 0.9)

    x = np.linspace(0, 1, 40)
    model = nirb.fit(runs(front, UNIT, 30, x=x), **options)
    predicted = model.predict(nirb.random_design(UNIT, 50))
    quantiles = nirb.propagate(model, 64, quantiles=[0, 1]).quantiles
    assert predicted.min() == quantiles.min() == 0.2 and predicted.max() == quantiles.max() == 0.9


def test_an_ordinary_field_and_the_papers_recipe_are_left_alone(runs, plume):
    wave = runs(lambda a, b, x: np.sin(a * x + b), UNIT, 20, x=X)
    for model in (
        nirb.fit(wave),
        nirb.fit(300 + wave),
        nirb.fit(plume[0], recipe="paper", modes=3),
    ):
        assert "transform" not in repr(model)


def test_a_viscosity_in_single_precision_keeps_its_size_and_mask(runs):
    field = (1e21 * runs(growth, UNIT, 20, x=X)).astype("float32").where(lambda u: u.x > 0)
    predicted = nirb.fit(field).predict({"a": 0.5, "b": 0.25})
    assert predicted.dtype == np.float32
    np.testing.assert_allclose(predicted, [np.nan, *1e21 * growth(0.5, 0.25, X[1:])], rtol=1e-4)


@pytest.mark.parametrize("time_layout", ["trajectories", "maps"])
def test_sobol_indices_and_propagation_are_the_fields_own(runs, time_layout):
    """In the logarithm the parameters would add up. In the field they interact."""
    field = runs(growth, UNIT, 20, time=[0.5, 1], x=X[1:])
    model = nirb.fit(field, time_layout=time_layout)
    assert 'transform="log"' in repr(model)
    rates = np.array([3.0, 2.0])
    means, squares = np.expm1(rates) / rates, np.expm1(2 * rates) / (2 * rates)
    variance = squares.prod() - means.prod() ** 2
    first = (squares - means**2) * means[::-1] ** 2 / variance
    indices, maps = (f(model).sel(x=3, time=1) for f in (nirb.sobol, nirb.propagate))
    np.testing.assert_allclose(indices.first_order, first, atol=0.01)
    np.testing.assert_allclose(indices.total_order, 1 - first[::-1], atol=0.01)
    np.testing.assert_allclose([maps["mean"], maps.spread], [means.prod(), variance**0.5], 0.01)
    np.testing.assert_allclose(maps.quantiles.sel(quantile=0.5), np.exp(2.5), rtol=0.02)


@pytest.mark.parametrize("options", [{}, {"offset": True, "discrepancy": (0.5, 1.0)}])
def test_calibration_gives_the_posterior_of_the_fields_own_values(runs, options):
    x, time = np.array([0, 0.5, 2, 2.25, 3]), np.array([1, 0.4, 1, 0, 0.7])

    def seen(a, b):
        left, share = np.floor(x), x % 1
        return (1 - share) * growth(a, b, left, time) + share * growth(a, b, left + 1, time)

    observed = xr.DataArray(seen(0.6, 0.4), {"x": ("p", x), "time": ("p", time)}, "p")
    covariance = 0.25 * np.eye(5)
    if options:
        covariance += 0.25 * np.exp(-abs(x[:, None] - x)) + 1e6
    a, b = np.meshgrid(*2 * [np.linspace(0, 1, 300)])
    residuals = observed.values - seen(a[..., None], b[..., None])
    density = np.exp(-0.5 * np.sum(residuals @ np.linalg.inv(covariance) * residuals, axis=-1))
    model = nirb.fit(runs(growth, UNIT, 20, time=np.linspace(0, 1, 9), x=X))
    posterior = nirb.calibrate(model, observed, 0.5, **options)
    for name, values in {"a": a, "b": b}.items():
        mean = np.average(values, weights=density)
        width = np.sqrt(np.average((values - mean) ** 2, weights=density))
        assert abs(posterior[name].mean() - mean) < 0.15 * width
        np.testing.assert_allclose(posterior[name].std(), width, rtol=0.1)


def test_calibration_of_a_plume_counts_the_surrogates_error(plume):
    _, new, model = plume
    held = []
    for truth in new[:4]:
        band = nirb.calibrate(model, truth[2::3, ::3], 1e-3).quantile([0.025, 0.975])
        held += [band[name][0] < truth[name] < band[name][1] for name in "vdk"]
    assert np.mean(held) > 0.8


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"transform": "log"}, "needs values above 0"),
        ({"transform": 0.5}, "needs values above 0"),
        ({"transform": "sqrt"}, "transform must be"),
        ({"transform": -1}, "transform must be"),
        ({"bounds": (0, None)}, "beyond bounds"),
        ({"bounds": 0}, r"bounds must be \(low, high\)"),
    ],
)
def test_what_does_not_suit_the_field_is_refused(runs, options, cause):
    with pytest.raises(ValueError, match=cause):
        nirb.fit(runs(lambda a, b, x: a * x - b, UNIT, 8, x=X), **options)
