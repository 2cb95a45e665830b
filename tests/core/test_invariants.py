"""What must hold for any snapshots at all."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import nirb_core as nirb

pytestmark = pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
seeded = settings(derandomize=True, deadline=None, max_examples=20, database=None)
recipes = st.sampled_from([None, "paper"])


@st.composite
def fields(draw):
    """Runs of any small shape, whose singular values fall over up to eight decades."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    runs = draw(st.integers(6, 12))
    sizes = {"y": draw(st.integers(2, 5)), "x": draw(st.integers(2, 5))}
    coords = {name: ("sample", rng.uniform(1, 2, runs)) for name in "ab"}
    if draw(st.booleans()):
        sizes, coords["time"] = {"time": 3, **sizes}, [0.0, 1.0, 3.0]
    decay = np.logspace(0, -draw(st.integers(1, 8)), runs)
    weights = rng.normal(size=(runs, runs)) * decay
    values = np.tensordot(weights, rng.normal(size=(runs, *sizes.values())), 1)
    return xr.DataArray(values, coords, ("sample", *sizes))


def cell_weights(field):
    return 1.0 + xr.DataArray(np.arange(field.sizes["x"]), dims="x") ** 2


@seeded
@given(fields(), recipes)
def test_modes_are_orthonormal_under_the_weights(field, recipe):
    weights = cell_weights(field)
    modes = nirb.fit(field, regressor="rbf", tolerance=1e-9, weights=weights, recipe=recipe).modes
    rows = (modes * np.sqrt(weights)).values.reshape(len(modes), -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(len(rows)), atol=1e-10)


@seeded
@given(fields(), recipes, st.integers(1, 3))
def test_truncation_error_is_the_discarded_singular_values(field, recipe, count):
    weights = cell_weights(field)
    model = nirb.fit(field, regressor="rbf", modes=count, weights=weights, recipe=recipe)
    rebuilt = model.static + xr.dot(model.project(field), model.modes, dim="mode")
    error = np.sqrt(((rebuilt - field) ** 2 * weights).sum())
    assert float(error) == pytest.approx(np.linalg.norm(model.singular_values[count:]), rel=1e-6)


@seeded
@given(fields(), recipes)
def test_single_precision_has_the_same_singular_values(field, recipe):
    single = field.astype("float32")
    quick, exact = (
        nirb.fit(runs, regressor="rbf", modes=1, weights=cell_weights(field), recipe=recipe)
        for runs in (single, single.astype(float))
    )
    sigma = exact.singular_values[exact.singular_values > 1e-6 * exact.singular_values[0]]
    np.testing.assert_allclose(quick.singular_values[: len(sigma)], sigma, rtol=1e-3)


@seeded
@given(fields(), st.floats(1e-6, 0.5))
def test_a_tolerance_keeps_the_fewest_modes_that_meet_it(field, tolerance):
    centred = (field - field.mean("sample")).values.reshape(len(field), -1)
    sigma = np.linalg.svd(centred, compute_uv=False)
    count = nirb.fit(field, regressor="rbf", tolerance=tolerance).n_modes
    limit = tolerance * np.linalg.norm(sigma)
    assert np.linalg.norm(sigma[count:]) <= limit < np.linalg.norm(sigma[count - 1 :])


@seeded
@given(fields(), recipes, st.integers(-15, 21), st.integers(-15, 21), st.floats(-300, 300))
def test_a_change_of_units_changes_nothing(field, recipe, power, parameter_power, offset):
    def convert(values):
        return (values + offset) * 10.0**power

    query = {"a": float(field.a.mean()), "b": float(field.b.mean())}
    converted = convert(field).assign_coords(a=field.a * 10.0**parameter_power)
    options = {"regressor": "rbf", "modes": 3, "recipe": recipe}
    found = nirb.fit(converted, **options).predict(query | {"a": float(converted.a.mean())})
    expected = convert(nirb.fit(field, **options).predict(query))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7 * 10.0**power)


@seeded
@given(fields(), recipes, st.randoms(use_true_random=False))
def test_the_order_of_dimensions_and_runs_changes_nothing(field, recipe, random):
    shuffled = field.isel(sample=random.sample(range(len(field)), len(field)))
    shuffled = shuffled.transpose(*random.sample(field.dims, field.ndim))
    query = {"a": float(field.a.mean()), "b": float(field.b.mean())}
    options = {"regressor": "rbf", "modes": 3, "recipe": recipe}
    expected = nirb.fit(field, **options).predict(query)
    found = nirb.fit(shuffled, **options).predict(query)
    xr.testing.assert_allclose(found.transpose(*expected.dims), expected, atol=1e-9)


def test_the_default_fit_is_as_indifferent_to_units_and_order(plume, steady):
    def convert(runs):
        decay = runs.decay.values * 1e-15
        attrs = runs.decay.attrs | {"parameter_range": (0.5e-15, 5e-15)}
        return (runs.T * 1e21).assign_coords(decay=("sample", decay, attrs))

    validation = plume("validation")
    found = nirb.fit(convert(plume())).predict(convert(validation)) / 1e21
    # The search for hyperparameters amplifies round-off, but not beyond the model's own error.
    difference = abs(found.transpose(*validation.dims).values - steady.predict(validation).values)
    assert np.nanmax(difference) < steady.validate(validation).max_error < 1e-2


def test_reading_in_blocks_changes_nothing(plume, monkeypatch):
    field, validation = plume(times=[0, 0.5, 1]), plume("validation", [0, 0.5, 1])
    whole = nirb.fit(field, regressor="rbf", modes=5).predict(validation)
    monkeypatch.setattr("nirb_core.labels.grid.BLOCK", 1000)
    xr.testing.assert_allclose(nirb.fit(field, regressor="rbf", modes=5).predict(validation), whole)
