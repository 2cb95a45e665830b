"""The learning curve, against what more runs then give."""

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.designs.learning import PowerLaw

PARAMETERS = [nirb.Parameter("a", 0, 1), nirb.Parameter("b", 0, 1)]
X = xr.DataArray(np.linspace(0, 1, 30), dims="x")


def kinked(design):
    a, b = (xr.DataArray(design[p.name].values, dims="sample", attrs=p.attrs) for p in PARAMETERS)
    return (abs(X - a) * (1 + b)).assign_coords(a=a, b=b).assign_attrs(units="m")


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_the_law_is_recovered_and_inverted(noise):
    true, runs = PowerLaw(100.0, 1.5, noise), np.array([20, 30, 50, 80])
    law = PowerLaw.fit(runs, true(runs))
    assert (law.exponent, law.noise) == pytest.approx((1.5, noise), rel=0.05)
    assert true.runs_for(true(199.5), 1000) == 200
    assert true.runs_for(true(2000), 1000) == np.inf


def test_the_estimated_runs_give_the_wanted_error():
    curve = nirb.learning_curve(kinked(nirb.latin_hypercube(PARAMETERS, 24)), target=0.003)
    assert curve.more_runs_help and curve.runs_needed > 30 and "needs about" in curve.verdict
    model = nirb.fit(kinked(nirb.latin_hypercube(PARAMETERS, int(curve.runs_needed))))
    assert 0.001 < model.validate(kinked(nirb.random_design(PARAMETERS, 200))).rmse < 0.0045


def test_noise_is_found_and_no_count_of_runs_gets_below_it():
    field = kinked(nirb.latin_hypercube(PARAMETERS, 70))
    field += np.random.default_rng(0).normal(0, 0.08, field.shape)
    curve = nirb.learning_curve(field, target=0.04)
    assert not curve.more_runs_help and curve.runs_needed == np.inf and "noise" in curve.verdict
    assert curve.rmse_doubled == pytest.approx(0.08, rel=0.2)


def test_refusals():
    field = kinked(nirb.latin_hypercube(PARAMETERS, 11))
    for keywords, cause in (({}, "12"), ({"target": 0}, "above"), ({"weights": X}, "weights")):
        with pytest.raises(ValueError, match=cause):
            nirb.learning_curve(field, **keywords)
