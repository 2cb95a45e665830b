"""A model's error, from its training runs alone."""

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb

BOX = [nirb.Parameter("a", 1, 3), nirb.Parameter("b", 2, 5), nirb.Parameter("c", 1, 2)]
X = np.linspace(0, 1, 20)


def wave(a, b, c, x, time=0.0):
    return c * np.exp(-a * x) * np.cos(b * x - time)


@pytest.mark.parametrize(
    "method",
    [{}, {"modes": 2}, {"regressor": "rbf"}, {"regressor": "polynomial", "recipe": "paper"}],
    ids=str,
)
def test_it_is_within_a_factor_of_two_of_the_error_on_new_runs(runs, method):
    axes = {"time": [0, 1, 2], "x": X}
    model = nirb.fit(runs(wave, BOX, 40, **axes).where(lambda u: u.x > 0), **method)
    found = model.cross_validation
    true = model.validate(runs(wave, BOX, 300, nirb.random_design, 1, **axes))
    assert 0.5 < found.rmse / true.rmse < 2 and found.rmse.units == "m"
    assert found.baseline_rmse == pytest.approx(true.baseline_rmse.item(), 0.15)


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_a_runs_error_is_that_of_a_fit_without_it(runs, tmp_path):
    """With ten runs, each is a fold of its own. Weights must not change the error's units."""
    field = runs(wave, BOX, 10, x=X).assign_coords(sample=list("abcdefghij"))
    method = {"regressor": "rbf", "tolerance": 1e-9, "weights": 1 + 9 * X}
    nirb.fit(field, **method).save(tmp_path / "model.nc")
    found = nirb.load(tmp_path / "model.nc").cross_validation
    for name in "aej":
        true = nirb.fit(field.drop_sel(sample=name), **method).validate(field.sel(sample=[name]))
        assert found.run_rmse.sel(sample=name) == pytest.approx(true.rmse.item(), 1e-6)
    xr.testing.assert_equal(found.a.variable, field.a.variable)


def test_training_runs_are_not_validated_unless_that_is_meant(runs):
    field = runs(wave, BOX, 20, x=X)
    model = nirb.fit(field, regressor="rbf")
    rounded = field[3:5].assign_coords(a=field.a[3:5].astype("float32"))
    for measure in (model.validate, model.coverage):
        with pytest.raises(ValueError, match="trained on the parameters of runs"):
            measure(rounded)
    assert model.validate(field, allow_training=True).rmse < model.cross_validation.rmse / 10
