import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.analysis.dependence import check_independent
from nirb_core.labels.runs import Runs

UNIT = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
X = [0.0, 0.5, 1.0, 2.0]


@pytest.fixture(scope="module")
def additive(runs):
    """Constant at x = 0. Elsewhere the shares of a and b are as 1 to x²."""
    return runs(lambda a, b, x: 5 + x * (a + x * b), UNIT, 20, x=X)


def test_ishigami(runs):
    box = [nirb.Parameter(name, -np.pi, np.pi) for name in "abc"]
    field = runs(lambda a, b, c: np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2, box, 250)
    indices = nirb.sobol(nirb.fit(field))
    alone = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    together = 0.01 * np.pi**8 * 8 / 225
    variance = alone.sum() + together
    np.testing.assert_allclose(indices.first_order, alone / variance, atol=0.02)
    total = (alone + together * np.array([1, 0, 1])) / variance
    np.testing.assert_allclose(indices.field_total_order, total, atol=0.02)


@pytest.mark.parametrize("recipe", [None, "paper"])
def test_an_additive_model_and_a_constant_cell(additive, recipe):
    indices = nirb.sobol(nirb.fit(additive, recipe=recipe))
    for name in ("first_order", "total_order"):
        assert indices[name].isel(x=0).isnull().all()
        share = indices[name].sel(parameter="a")[1:]
        np.testing.assert_allclose(share, 1 / (1 + share.x**2), atol=2e-3)
    x = np.array(X)
    assert float(indices.field_first_order[0]) == pytest.approx(sum(x**2) / sum(x**2 + x**4), 0.01)


def test_the_intervals_hold_the_truth_and_shrink(additive):
    model = nirb.fit(additive, regressor="polynomial")
    found = [nirb.sobol(model, 128, seed=seed).sel(x=1.0) for seed in range(40)]
    held = [abs(f.first_order - 0.5) < f.first_order_confidence for f in found]
    assert 0.85 <= np.mean(held) < 1
    finer = nirb.sobol(model).sel(x=1.0).first_order_confidence
    assert (finer < found[0].first_order_confidence / 8).all()


@pytest.mark.parametrize("recipe", [None, "paper"])
def test_indices_and_quantiles_change_with_time(runs, recipe):
    field = runs(lambda a, b, time, x: x * (a + time * b), UNIT, 20, time=[0, 1, 2], x=X[1:])
    model = nirb.fit(field, recipe=recipe)
    share = nirb.sobol(model).total_order.sel(parameter="b", x=1.0)
    np.testing.assert_allclose(share, [0, 0.5, 0.8], atol=5e-3)
    maps = nirb.propagate(model).sel(x=1.0)
    np.testing.assert_allclose(maps["mean"], [0.5, 1, 1.5], atol=2e-3)
    np.testing.assert_allclose(maps.spread, np.sqrt(np.array([1, 2, 5]) / 12), atol=2e-3)
    np.testing.assert_allclose(maps.quantiles.sel(time=0), [0.05, 0.5, 0.95], atol=5e-3)


def test_distributions_count(runs):
    box = [nirb.Parameter("a", np.exp(-3), np.exp(3), "log", "normal"), UNIT[1]]
    model = nirb.fit(runs(lambda a, b: np.log(a) + np.sqrt(12) * b, box, 20))
    variance = 0.97334  # of a standard normal that is cut at three
    assert float(nirb.sobol(model).first_order[0]) == pytest.approx(variance / (1 + variance), 0.01)
    narrow = nirb.propagate(model, parameters=[nirb.Parameter("b", 0.5, 0.5)])
    assert float(narrow.spread) ** 2 == pytest.approx(variance, 0.01)
    with pytest.raises(ValueError, match="b = 2 is outside"):
        nirb.sobol(model, parameters=[nirb.Parameter("b", 0, 2)])


def test_given_draws_are_propagated_and_a_mask_is_kept(additive):
    model = nirb.fit(additive.where(additive.x < 2))
    maps = nirb.propagate(model, pd.DataFrame({"a": [0.2, 0.4], "b": 0.0}))
    np.testing.assert_allclose(maps["mean"], [5, 5.15, 5.3, np.nan], atol=1e-3)
    np.testing.assert_allclose(maps.spread, [0, 0.05, 0.1, np.nan], atol=1e-3)
    assert maps.spread.units == "m"


def unstated(field):
    return field.assign_coords({k: ("sample", field[k].values) for k in field.coords if k != "x"})


def test_without_stated_ranges_the_draws_are_from_the_runs_own(runs, tmp_path):
    field = unstated(runs(lambda a, b: a**4 + b, UNIT, 100))
    nirb.fit(field).save(tmp_path / "model.nc")
    model, variances = nirb.load(tmp_path / "model.nc"), np.array([1 / 9 - 1 / 25, 1 / 12])
    np.testing.assert_allclose(nirb.sobol(model).first_order, variances / sum(variances), atol=0.02)
    maps = nirb.propagate(model, quantiles=[0.01])
    assert maps.spread == pytest.approx(np.sqrt(sum(variances)), 0.03) and maps.quantiles > 0


def test_the_intervals_count_the_surrogates_error(runs):
    """A plane misses the curvature in b, and so gives a too large a share."""
    field = runs(lambda a, b: a + b + 3 * (b - 0.5) ** 2, UNIT, 60)
    model = nirb.fit(field, regressor="polynomial", settings={"degree": 1})
    variances = np.array([1 / 12, 1 / 12 + 9 / 180])
    indices = nirb.sobol(model)
    for name in ("first_order", "field_total_order"):
        miss = abs(indices[name] - variances / sum(variances))
        assert (miss > 0.05).all() and (miss < indices[f"{name}_confidence"]).all()
    maps = nirb.propagate(model, quantiles=[0.1587, 0.8413])
    assert maps.spread == pytest.approx(np.sqrt(sum(variances)), 0.1)
    assert 0.5 < maps.surrogate_spread / np.sqrt(9 / 180) < 2
    assert np.ptp(maps.quantiles.values) / 2 == pytest.approx(maps.spread.item(), 0.07)


def scalar(values, **parameters):
    return xr.DataArray(values, {k: ("sample", v) for k, v in parameters.items()}, "sample")


@pytest.mark.parametrize("analysis", [nirb.sobol, nirb.propagate])
@pytest.mark.parametrize("tie", [lambda a, b: 5 - a - b, np.multiply, lambda a, b: (a - 1.5) ** 2])
def test_tied_parameters_are_refused(analysis, tie):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 40))
    model = nirb.fit(scalar(a, a=a, b=b, c=tie(a, b)), regressor="polynomial")
    with pytest.raises(ValueError, match="'c'. depend on others.*Drop the coordinate"):
        analysis(model, parameters=model.inputs)


def test_correlated_parameters_need_their_draws_or_a_word_from_the_user():
    a, noise = np.random.default_rng(0).random((2, 60))
    table = pd.DataFrame({"a": a, "b": 0.6 * a + 0.4 * noise})
    model = nirb.fit(scalar(table.a + table.b, **table), regressor="polynomial")
    with pytest.raises(ValueError, match="depend on others.*independent in nature"):
        nirb.sobol(model)
    assert nirb.propagate(model, table).spread == pytest.approx(np.std(table.a + table.b), 1e-3)
    box = [nirb.Parameter(name, 0.2, 0.8) for name in "ab"]
    np.testing.assert_allclose(nirb.sobol(model, parameters=box).first_order, 0.5, atol=0.01)


@pytest.mark.parametrize("count", [5, 8, 20, 200])
def test_independent_draws_are_not_taken_for_dependent(count):
    for seed in range(20):
        values = np.random.default_rng(seed).lognormal(size=(4, count))
        field = scalar(values[0], **dict(zip("abcd", values, strict=True)))
        check_independent(Runs.read(field).summary, ())


@pytest.mark.parametrize("analysis", [nirb.sobol, nirb.propagate])
@pytest.mark.parametrize("seed", range(3))
def test_a_surrogate_of_noise_is_refused(analysis, seed):
    a, b, c, noise = np.random.default_rng(seed).random((4, 40))
    with pytest.raises(ValueError, match="learnt next to nothing"):
        analysis(nirb.fit(scalar(noise, a=a, b=b, c=c)))
