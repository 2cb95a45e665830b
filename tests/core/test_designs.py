import numpy as np
import pytest
import xarray as xr
from scipy import stats

import nirb_core as nirb

KINDS = {
    "uniform": (nirb.Parameter("p", 2, 10), stats.uniform(2, 8).cdf),
    "log-uniform": (nirb.Parameter("p", 1e19, 1e23, "log"), stats.loguniform(1e19, 1e23).cdf),
    "lognormal": (
        nirb.Parameter("p", 5 * np.exp(-3), 5 * np.exp(3), "log", "normal"),
        lambda values: stats.truncnorm(-3, 3).cdf(np.log(values / 5)),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_hypercube_uses_every_slice_of_probability_once(kind):
    parameter, cdf = KINDS[kind]
    design = nirb.latin_hypercube([parameter, nirb.Parameter("other", 0, 1)], 25, seed=3)
    assert sorted(np.floor(25 * cdf(design.p))) == list(range(25))


@pytest.mark.parametrize("kind", KINDS)
def test_random_draws_follow_the_distribution(kind):
    parameter, cdf = KINDS[kind]
    assert stats.kstest(nirb.random_design([parameter], 5000).p, cdf).statistic < 0.025


@pytest.mark.parametrize("design", [nirb.latin_hypercube, nirb.random_design])
def test_the_seed_fixes_a_design(design):
    parameters = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
    assert design(parameters, 8, 0).equals(design(parameters, 8, 0))
    assert not design(parameters, 8, 0).equals(design(parameters, 8, 1))


def test_more_validation_runs_keep_the_first_ones():
    parameters = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
    assert nirb.random_design(parameters, 30)[:10].equals(nirb.random_design(parameters, 10))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((2, 1), "low first"), ((0, 1, "log"), "positive"), ((0, 1, "sqrt"), "scale")],
)
def test_an_impossible_parameter_is_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=f"'porosity'.*{cause}"):
        nirb.Parameter("porosity", *arguments)


def test_a_bare_coordinate_gets_a_scale_and_a_widened_range():
    def read(values):
        parameter = nirb.Parameter.from_coordinate(xr.DataArray(values, dims="sample", name="p"))
        return parameter.scale, pytest.approx((parameter.low, parameter.high))

    assert read(np.linspace(3, 13, 9)) == ("linear", (2, 14))
    assert read(np.logspace(10, 20, 9)) == ("log", (1e9, 1e21))


def test_a_hypercube_reaches_the_ends_of_a_normal_range():
    design = nirb.latin_hypercube([nirb.Parameter("k", 1, 400, "log", "normal")], 100)
    np.testing.assert_allclose([design.k.min(), design.k.max()], [1, 400], rtol=1e-3)
