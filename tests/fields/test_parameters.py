"""Categorical, integer and normal parameters, and switches."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb

CONDUCTIVITY = {"granite": 3.0, "shale": 1.0, "salt": 6.0}
ROCK = nirb.Parameter.categorical("rock", CONDUCTIVITY)
PARAMETERS = (
    ROCK,
    nirb.Parameter.normal("flux", 60, 5, units="mW/m2"),
    nirb.Parameter.switch("heated"),
    nirb.Parameter("layers", 1, 4, integer=True),
)


def geotherm(design, parameters=PARAMETERS):
    z = np.linspace(0, 1, 8)
    k, q, heated, n = (
        np.array(column, float)[:, None]
        for column in (design.rock.map(CONDUCTIVITY), design.flux, design.heated, design.layers)
    )
    coords = {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in parameters}
    return xr.DataArray(q * z / k + 3 * heated * z**2 + n * z**3, coords, ("sample", "z"), "T")


@pytest.fixture(scope="module")
def runs():
    return geotherm(nirb.latin_hypercube(PARAMETERS, 36))


@pytest.fixture(scope="module")
def fitted(runs):
    return nirb.fit(runs)


def test_designs_give_each_value_an_equal_share():
    design = nirb.latin_hypercube(PARAMETERS, 24)
    grown = pd.concat([design, nirb.fill_gaps(PARAMETERS, design, 12)])
    for table in (design, grown):
        for name, count in {"rock": 3, "heated": 2, "layers": 4}.items():
            assert table[name].value_counts().tolist() == [len(table) / count] * count
    assert (design.heated.dtype.kind, design.layers.dtype.kind) == ("b", "i")


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_normal_parameter_has_the_mean_and_deviation_of_its_values(scale):
    values = nirb.Parameter.normal("k", 10, 2, scale).quantile(np.arange(0.5, 10_000) / 10_000)
    assert values.mean() == pytest.approx(10, rel=2e-3)
    assert values.std() == pytest.approx(2, rel=0.025)  # Its tails are cut off.


def test_a_saved_model_predicts_by_the_names_of_choices(fitted, tmp_path):
    fitted.save(tmp_path / "model.nc")
    model = nirb.load(tmp_path / "model.nc")
    assert model.inputs == PARAMETERS and "granite or shale or salt" in repr(model)
    design = nirb.random_design(PARAMETERS, 20)
    predicted = model.predict(design)
    np.testing.assert_allclose(predicted, geotherm(design), rtol=0.02, atol=1e-9)
    assert predicted.rock.values.tolist() == design.rock.tolist()
    one = model.predict({"rock": "Salt", "flux": 61, "heated": "yes", "layers": 2})
    np.testing.assert_allclose(model.evaluate([[2, 61, 1, 2]])[0], one)
    errors = model.validate(geotherm(design))
    assert errors.rmse < 0.01 * errors.baseline_rmse


def test_the_order_of_the_choices_plays_no_part(runs, fitted):
    reordered = runs.assign_coords(rock=runs.rock.assign_attrs(choices=sorted(CONDUCTIVITY)))
    other = nirb.fit(reordered)
    mu = fitted.training.box.to_unit([[i, 60, 0, 1] for i in range(3)], extrapolate=False)
    assert len({np.linalg.norm(mu[i] - mu[i - 1]) for i in range(3)}) == 1
    design = nirb.random_design(PARAMETERS, 20)
    np.testing.assert_allclose(other.predict(design), fitted.predict(design), atol=0.02)


@pytest.mark.parametrize("regressor", ["rbf", "polynomial"])
def test_other_regressors_take_choices_too(runs, regressor):
    errors = nirb.fit(runs, regressor=regressor).validate(
        geotherm(nirb.random_design(PARAMETERS, 9))
    )
    assert errors.rmse < 0.1 * errors.baseline_rmse


def test_what_is_no_choice_or_no_whole_number_is_refused(fitted):
    case = {"rock": "salt", "flux": 61, "heated": True, "layers": 2}
    with pytest.raises(ValueError, match="rock = 'basalt' is none of its choices"):
        fitted.predict(case | {"rock": "basalt"}, extrapolate=True)
    with pytest.raises(ValueError, match="layers = 2.5 is not a whole number"):
        fitted.predict(case | {"layers": 2.5})
    for index in (0.5, 3):
        with pytest.raises(ValueError, match="no index into"):
            fitted.evaluate([[index, 61, 1, 2]], extrapolate=True)


def test_a_choice_that_no_run_has_is_not_offered(runs):
    with pytest.warns(UserWarning, match=r"No training run has rock in \['shale'\]"):
        model = nirb.fit(runs[runs.rock != "shale"], regressor="polynomial")
    assert model.inputs[0].choices == ("granite", "salt")


def test_text_is_a_parameter_if_the_field_depends_on_it_and_else_is_named(runs):
    plain = runs.assign_coords(
        rock=("sample", runs.rock.values),
        operator=("sample", np.resize(["Ada", "Bo"], 36)),
        started=("sample", pd.date_range("2024-01-01", periods=36)),
        set=("sample", ["training"] * 36),
    )
    with pytest.warns(nirb.UnusedCoordinateWarning, match="'started' .*'operator' ") as caught:
        model = nirb.fit(plain, regressor="polynomial")
    assert set(model.parameters) == {"rock", "flux", "heated", "layers"}
    assert "'set'" not in str(caught[0].message)


def test_suggestions_and_errors_name_the_choices(fitted, runs):
    proposed = nirb.suggest(fitted, 4, avoid=nirb.random_design(PARAMETERS, 1))
    assert set(proposed.rock) <= set(CONDUCTIVITY) and proposed.layers.dtype.kind == "i"
    assert fitted.cross_validation.rock.values.tolist() == runs.rock.values.tolist()


def test_a_cheap_simulator_helps_and_is_saved(tmp_path):
    fine = geotherm(nirb.latin_hypercube(PARAMETERS, 12))
    cheap = geotherm(nirb.latin_hypercube(PARAMETERS, 96, seed=2))
    new = geotherm(nirb.random_design(PARAMETERS, 200))
    nirb.fit(fine, coarse=1.2 * cheap + 5).save(tmp_path / "model.nc")
    helped = nirb.load(tmp_path / "model.nc").validate(new).rmse
    assert helped < 0.1 * nirb.fit(fine).validate(new).rmse


def test_the_learning_curve_falls(runs):
    curve = nirb.learning_curve(runs)
    assert curve.more_runs_help
    assert curve.rmse[-1] < 0.1 * curve.rmse[0]
