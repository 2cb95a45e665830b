"""Limits, fixed values, several fields, discrete parameters and moving meshes, by known answers."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import nirb_core as nirb
from nirb_core.analysis.censoring import log_normal_cdf
from nirb_core.analysis.dependence import check_independent
from nirb_core.analysis.observations import Observations
from nirb_core.analysis.pointwise import PointwiseLikelihood
from nirb_core.labels.runs import Runs

UNIT = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
X = np.linspace(0, 1, 5)
LINEAR = {"regressor": "polynomial", "settings": {"degree": 1}, "transform": "none"}
QUADRATIC = LINEAR | {"settings": {"degree": 2}}


@pytest.fixture(scope="module")
def plane(runs):
    return nirb.fit(runs(lambda a, b, x: a + b * x, UNIT, 12, x=X), **LINEAR)


@pytest.fixture(scope="module")
def crude(runs):
    """A plane misses the curvature in b, so its error is large, and alike in all cells."""
    field = runs(lambda a, b, x: a + b * x + (1 + x) * (b - 0.5) ** 2, UNIT, 30, x=X)
    return nirb.fit(field, **LINEAR)


@pytest.fixture(scope="module")
def two_fields(runs):
    total = runs(lambda a, b, x: (a + b) * (1 + x), UNIT, 12, x=X)
    gap = runs(lambda a, b, time: (a - b) * time, UNIT, 12, time=[1.0, 2.0])
    return nirb.fit(xr.Dataset({"total": total, "gap": gap.assign_attrs(units="K")}), **LINEAR)


def test_the_probability_of_exceeding_a_limit(plane):
    chances = nirb.propagate(plane, exceeds=1.2).probability
    np.testing.assert_allclose(chances, (X - 0.2).clip(min=0) ** 2 / (2 * X + 1e-9), atol=0.01)
    assert chances.limit == 1.2
    held = nirb.propagate(plane, exceeds=1.2, fixed={"b": 0.6}).probability
    np.testing.assert_allclose(held, (0.6 * X - 0.2).clip(min=0), atol=0.003)


def test_the_probability_counts_the_surrogates_error(crude):
    query = {"a": 0.5, "b": 0.5}
    limit = float((crude.predict(query) + crude.uncertainty(query))[2])
    chances = nirb.propagate(crude, exceeds=limit, fixed=query).probability
    assert chances[2] == pytest.approx(stats.norm.sf(1), abs=0.003)


def test_always_and_ever_follow_each_draw_through_time(runs):
    field = runs(lambda a, b, time: a * (1 - time) + b * time, UNIT, 12, time=[0.0, 1.0])
    result = nirb.propagate(nirb.fit(field, **LINEAR), exceeds=0.4)
    np.testing.assert_allclose(result.probability, 0.6, atol=0.01)
    np.testing.assert_allclose(result.probability_always, [0.6, 0.36], atol=0.01)
    np.testing.assert_allclose(result.probability_ever, [0.6, 0.84], atol=0.01)


@pytest.mark.parametrize("sign, always", [(1, 0.5), (-1, 0.0)])
def test_errors_at_two_times_go_together_as_in_the_cross_validation(runs, sign, always):
    def curve(a, b, time):
        return 3 * a + sign**time * (b - 0.5) ** 2

    model = nirb.fit(runs(curve, UNIT, 30, time=[0, 1]), **LINEAR)
    query = {"a": 0.5, "b": 0.5}
    limit = model.predict(query).max().item()
    result = nirb.propagate(model, exceeds=limit, fixed=query)
    assert result.probability.max() == pytest.approx(0.5, abs=0.03)
    assert result.probability_always[-1] == pytest.approx(always, abs=0.03)


def test_fixed_values_replace_a_posteriors(plane):
    draws = xr.Dataset({"a": ("sample", [0.1, 0.3]), "b": ("sample", [0.9, 0.9])})
    for samples in (draws, draws[["a"]], draws.to_dataframe()):
        result = nirb.propagate(plane, samples, fixed={"b": 0.5}, exceeds=0.7).sel(x=1)
        assert [result["mean"], result.spread, result.probability] == pytest.approx([0.7, 0.1, 0.5])
    with pytest.raises(ValueError, match="Missing parameters: .'b'.*fix each"):
        nirb.propagate(plane, draws[["a"]])
    with pytest.raises(ValueError, match="b = 2 is outside its range"):
        nirb.propagate(plane, draws, fixed={"b": 2})


def test_each_of_several_fields_gets_its_own_results(two_fields):
    result = nirb.propagate(two_fields, exceeds={"gap": 0})
    np.testing.assert_allclose(result.total_mean, 1 + X, atol=1e-3)
    np.testing.assert_allclose(result.gap_probability, 0.5, atol=0.01)
    assert "total_probability" not in result
    with pytest.raises(ValueError, match="to which of the fields"):
        nirb.propagate(two_fields, exceeds=0)
    indices = nirb.sobol(two_fields, 512, fixed={"b": 0.2})
    assert list(indices.parameter) == ["a"]
    np.testing.assert_allclose(indices.gap_total_order, 1, atol=0.01)


@pytest.mark.parametrize("transform", ["none", "log"])
def test_indices_are_blank_where_the_field_hardly_varies(runs, transform):
    field = runs(lambda a, b, x: np.exp((a + b) * 10.0**-x), UNIT, 20, x=[0, 2, 4, 8])
    model = nirb.fit(field, transform=transform, bounds=(None, None))
    shares = nirb.sobol(model, 1024).total_order.sel(parameter="a")
    assert list(shares.isnull()) == [False, False, True, True]
    assert shares[1] == pytest.approx(0.5, abs=0.01)
    assert nirb.sobol(model, 1024, least_spread=0).total_order.notnull().all()
    assert nirb.sobol(model, 1024, least_spread=0.1).total_order.count() == 2


def test_two_fields_together_fix_what_neither_does_alone(two_fields):
    table = pd.DataFrame(
        {"x": [0, np.nan], "time": [np.nan, 1], "total": [1.0, np.nan], "gap": [np.nan, 0.2]}
    )
    posterior = nirb.calibrate(two_fields, table.assign(gap_sigma=0.04), {"total": 0.03})
    assert [posterior.a.mean(), posterior.b.mean()] == pytest.approx([0.6, 0.4], abs=0.003)
    expected = np.array([[25, -7], [-7, 25]]) * 1e-4 / 4
    np.testing.assert_allclose(np.cov(posterior.a, posterior.b), expected, atol=6e-5)
    assert list(posterior.observed_field) == ["total", "gap"]
    with pytest.raises(ValueError, match="observations of gap have none"):
        nirb.calibrate(two_fields, table, {"total": 0.03})


def test_a_detection_limit_is_not_a_measurement(plane):
    """Half of the limit in place of it, a common shortcut, would put a at 0.15."""
    table = pd.DataFrame({"x": [0, 0, 0], "u": ["<0.3", "< 0.3", None]})
    posterior = nirb.calibrate(plane, table, 0.02, fixed={"b": 0})
    a = np.linspace(0, 1, 2001)
    cumulative = np.cumsum(stats.norm.cdf(0.3, a, 0.02) ** 2)
    expected = np.interp([0.1, 0.5, 0.95], cumulative / cumulative[-1], a)
    np.testing.assert_allclose(posterior.a.quantile([0.1, 0.5, 0.95]), expected, atol=0.01)
    assert (posterior.residual == 0).all() and list(posterior.observed_qualifier) == ["<", "<"]


@pytest.mark.parametrize("offset, discrepancy", [(False, None), (True, (0.1, 0.7))])
def test_limits_and_values_have_their_joint_normal_likelihood(crude, offset, discrepancy):
    sides = np.array([0, -1, 0, 1, -1])
    observed = np.array([0.5, 0.62, 0.8, 0.85, 1.1])
    table = pd.DataFrame({"x": X, "u": observed, "u_qualifier": ["", "<", "", ">", "<"]})
    data = Observations.read(table, 0.03, crude, crude.training_values)[1]
    term = PointwiseLikelihood.of(crude, data, offset, discrepancy)
    errors = crude.error_bars.errors[:, 0] @ crude.modes.values
    m, c = sides == 0, sides != 0

    def exact(values):
        growth = crude.error_bars.growth_at(values[None])
        C = 0.03**2 * np.eye(5) + growth**2 * errors.T @ errors / len(errors) + 1e3 * offset
        if discrepancy:
            C += 0.01 * np.exp(-abs(X[:, None] - X) / 0.7)
        r = observed - crude.evaluate(values[None])[0]
        gain = np.linalg.solve(C[np.ix_(m, m)], C[np.ix_(m, c)]).T
        left = (C[np.ix_(c, c)] - gain @ C[np.ix_(m, c)]) * np.outer(sides[c], sides[c])
        kept = stats.multivariate_normal(cov=left, seed=0).cdf(-sides[c] * (r[c] - gain @ r[m]))
        return stats.multivariate_normal(cov=C[np.ix_(m, m)]).logpdf(r[m]) + np.log(kept)

    values = np.array([[0.4, 0.5], [0.45, 0.6], [0.3, 0.4], [0.5, 0.3], [0.4, 0.1]])
    expected = np.array([exact(one) for one in values])
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(term(values) - term(values[:1]), expected - expected[0], atol=0.02)


def test_limits_whose_errors_go_together_are_not_independent_witnesses():
    """With correlations of a half, n normal errors are all negative once in n + 1 times."""
    covariance = (1 + np.eye(20))[None] / 2
    assert np.exp(log_normal_cdf(np.zeros((1, 20)), covariance)) == pytest.approx(1 / 21, rel=0.1)


@pytest.fixture(scope="module")
def rocks():
    """The rock shifts the field, and sets how steeply it rises with a."""
    inputs = [nirb.Parameter.categorical("rock", ["sand", "clay", "salt"]), UNIT[0]]
    design = nirb.latin_hypercube(inputs, 30)
    kind = inputs[0].to_numbers(design.rock).astype(int)
    u = np.array([0, -3.0, 0.4])[kind] + np.array([1, 4.0, 2])[kind] * design.a.to_numpy()
    coords = {p.name: p.coordinate(p.to_numbers(design[p.name])) for p in inputs}
    return nirb.fit(xr.DataArray(u, coords, "sample", "u"), **QUADRATIC)


def test_each_rock_gets_its_probability_though_their_peaks_lie_apart(rocks):
    """A narrow measurement is explained in a share of each rock's range: one over its slope."""
    posterior = nirb.calibrate(rocks, xr.DataArray(0.6), 0.002)
    shares = [(posterior.rock == rock).mean() for rock in ("sand", "clay", "salt")]
    np.testing.assert_allclose(shares, np.array([4, 1, 2]) / 7, atol=0.03)
    assert posterior.a[posterior.rock == "clay"].mean() == pytest.approx(0.9, abs=1e-3)
    assert nirb.propagate(rocks, posterior)["mean"] == pytest.approx(0.6, abs=1e-3)


def test_a_rock_type_in_indices_and_probabilities(rocks):
    between, within = np.var([0.5, -1, 1.4]), np.mean(np.square([1, 4, 2])) / 12
    indices = nirb.sobol(rocks)
    assert indices.first_order[0] == pytest.approx(between / (between + within), abs=0.01)
    assert indices.total_order[1] == pytest.approx(within / (between + within), abs=0.01)
    chances = [
        nirb.propagate(rocks, exceeds=0.6, fixed=f).probability for f in ({}, {"rock": "salt"})
    ]
    assert chances == pytest.approx([(0.4 + 0.1 + 0.9) / 3, 0.9], abs=0.01)


def test_other_choices_and_rows_of_different_runs_are_refused(rocks):
    with pytest.raises(ValueError, match="cannot take the distribution clay or salt"):
        nirb.propagate(rocks, parameters=[nirb.Parameter.categorical("rock", ["clay", "salt"])])
    with pytest.raises(ValueError, match="'a' differs between the rows"):
        nirb.calibrate(rocks, pd.DataFrame({"a": [0.1, 0.2], "u": 1.0}), 0.1)


def test_a_parameter_that_follows_from_the_rock_type_is_refused():
    rock, kind = nirb.Parameter.categorical("rock", list("abcde")), np.arange(30) % 5
    porosity = np.array([0.1, 0.3, 0.05, 0.25, 0.15])[kind]
    coords = {"a": ("sample", np.random.default_rng(0).random(30))}
    coords |= {"rock": rock.coordinate(kind), "porosity": ("sample", porosity)}
    with pytest.raises(ValueError, match="'porosity'. depend on others"):
        check_independent(Runs.read(xr.DataArray(porosity, coords, "sample")).summary, ())


def test_whole_numbers_and_a_switch_get_their_probabilities():
    inputs = [nirb.Parameter("wells", 1, 4, integer=True), nirb.Parameter.switch("sealed")]
    wells, sealed = (one.ravel() for one in np.meshgrid([1, 2, 3, 4], [0, 1]))
    coords = {p.name: p.coordinate(v) for p, v in zip(inputs, (wells, sealed), strict=True)}
    u = wells + 1.5 * sealed
    model = nirb.fit(xr.DataArray(u, coords, "sample"), **LINEAR)
    posterior, weights = nirb.calibrate(model, xr.DataArray(3.8), 0.5), stats.norm.pdf(u, 3.8, 0.5)
    found = [
        ((posterior.wells == w) & (posterior.sealed == s)).mean()
        for w, s in zip(wells, sealed, strict=True)
    ]
    np.testing.assert_allclose(found, weights / weights.sum(), atol=0.03)


@pytest.fixture(scope="module")
def bar(runs):
    """The field runs from 0 to b along a bar of length 1 + a, so at a fixed x it is bx/(1 + a)."""
    field = runs(lambda a, b, node: b * node / 4 + 0 * a, UNIT, 16, node=np.arange(5))
    x = ((1 + field.a) * field.node / 4).variable
    return nirb.fit(field.assign_coords(x=x).drop_vars("node"), **LINEAR)


@pytest.mark.parametrize("fixed, free", [({"b": 0.9}, "a"), ({"a": 0.5}, "b")])
def test_a_borehole_stays_where_it_is_while_the_mesh_moves(bar, fixed, free):
    posterior = nirb.calibrate(bar, pd.DataFrame({"x": [0.9], "u": [0.54]}), 0.005, fixed=fixed)
    mean, slope = {"a": (0.5, 0.36), "b": (0.9, 0.6)}[free]
    assert posterior[free].mean() == pytest.approx(mean, abs=0.002)
    assert posterior[free].std() == pytest.approx(0.005 / slope, rel=0.1)


def test_maps_follow_the_nodes_and_points_stay(bar):
    result = nirb.propagate(bar, fixed={"a": 1.0})
    np.testing.assert_allclose(result.x, 2 * X, atol=1e-3)
    np.testing.assert_allclose(result["mean"], X / 2, atol=1e-3)
    assert nirb.sobol(bar, 512).total_order[0, -1] < 1e-6
    mean, square = np.log(2), 1 / 2  # Those of 1 / (1 + a).
    share = (square - mean**2) / 4 / (square / 3 - mean**2 / 4)
    assert nirb.sobol(bar.at(x=0.9), 2048).first_order[0] == pytest.approx(share, abs=0.01)
