"""The next runs: where they go, and what they gain."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import gmean

import nirb_core as nirb
from nirb_core.designs.adaptive import Posterior, Process
from nirb_core.kernel import Kernel
from nirb_core.regression import ZScore

PARAMETERS = [nirb.Parameter("depth", 0.1, 1), nirb.Parameter("east", -0.3, 0.3)]
X = xr.DataArray(np.linspace(-1, 1, 40), dims="x")


def uplift(design):
    """Above a buried source. The shallow ones give narrow peaks, which are hard to predict."""
    depth, east = (xr.DataArray(design[p.name].values, dims="sample") for p in PARAMETERS)
    coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in PARAMETERS}
    return (depth / ((X - east) ** 2 + depth**2)).assign_coords(coords)


def test_the_gain_is_the_variance_that_a_run_removes():
    x, points, candidates = np.split(np.random.default_rng(0).random((30, 1)) * 8, [5, 25])
    k = Kernel.plain("cauchy", np.zeros(1), np.eye(1), 0.1, 1e-3)

    def inverse(runs):
        return np.linalg.inv(k(runs, runs) + k.nugget * np.eye(len(runs)))

    def explained(*runs):
        runs = np.vstack(runs)
        return np.trace(k(points, runs) @ inverse(runs) @ k(runs, points))

    as_expected = Process(ZScore(np.arange(1), 0, 1), x, k, 1 / np.diag(inverse(x)))
    posterior = Posterior.of(as_expected, points, candidates, x[:0]).given(0)
    gains = [explained(x, candidates[0], c) - explained(x, candidates[0]) for c in candidates[1:]]
    np.testing.assert_allclose(posterior.gain()[1:], gains, rtol=1e-6)


@pytest.mark.parametrize("regressor", ["gp", "rbf"])
def test_runs_go_where_the_field_is_hard_and_beat_a_hypercube(regressor):
    def fit(design):
        return nirb.fit(uplift(design), regressor=regressor)

    unseen, ratios = uplift(nirb.random_design(PARAMETERS, 300)), []
    for seed in range(5):  # One hypercube may be lucky.
        design = nirb.latin_hypercube(PARAMETERS, 16, seed)
        batch = nirb.suggest(fit(design), 8)
        assert batch.depth.between(0.1, 1).all() and batch.depth.median() < 0.4
        steered = fit(pd.concat([design, batch]))
        plain = fit(nirb.latin_hypercube(PARAMETERS, 24, seed))
        ratios.append(steered.validate(unseen).rmse / plain.validate(unseen).rmse)
    assert gmean(ratios) < 0.75


def test_the_error_stays_honest_where_runs_crowd_into_the_hard_places():
    unseen, widths = uplift(nirb.random_design(PARAMETERS, 1000)), []
    for seed in range(5):
        design = nirb.latin_hypercube(PARAMETERS, 12, seed)
        for _ in range(3):
            design = pd.concat([design, nirb.suggest(nirb.fit(uplift(design)), 6)])
        model = nirb.fit(uplift(design))
        band = model.coverage(unseen)
        assert 0.5 < model.cross_validation.rmse / band.rmse < 2 and band.coverage > 0.9
        widths.append(band.deviation / band.rmse)
    assert gmean(widths) < 3


def test_no_run_is_proposed_beside_one_that_failed():
    model = nirb.fit(uplift(nirb.latin_hypercube(PARAMETERS, 16)))
    failed = nirb.suggest(model, 2)
    again = nirb.suggest(model, 4, avoid=failed)
    assert np.linalg.norm(again.values[:, None] - failed.values, axis=2).min() > 0.03
    with pytest.raises(ValueError, match="no column 'east'"):
        nirb.suggest(model, 4, avoid=failed[["depth"]])
