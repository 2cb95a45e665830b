"""On a moving front, a network takes time as an input and maps for modes."""

import warnings

import numpy as np
import pytest

import nirb_core as nirb
from nirb_core.tuning import search

BOX = [nirb.Parameter("a", 0.3, 1), nirb.Parameter("b", 0, 0.4)]
GRID = {"time": np.linspace(0, 1, 12), "x": np.linspace(0, 1.5, 120)}
QUICK = {"regressor": "nn", "settings": {"epochs": 400, "members": 1}}


def front(a, b, x, time):
    return np.tanh(20 * (x - b - a * time))


@pytest.fixture(scope="module")
def train(runs):
    field = runs(front, BOX, 20, **GRID)
    return field.where(field.x > 0)


@pytest.fixture(scope="module")
def model(train):
    with warnings.catch_warnings(action="error", category=nirb.FewSnapshotsWarning):
        return nirb.fit(train, **QUICK)


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_maps_beat_trajectories_at_stored_times_and_between_them(runs, train, model):
    trajectories = nirb.fit(train, time_layout="trajectories", **QUICK)
    assert model.modes.dims == ("mode", "x") and "time" in trajectories.modes.dims
    for times in (GRID["time"], [0.14, 0.5, 0.86]):
        fresh = runs(front, BOX, 20, nirb.random_design, **GRID | {"time": times})
        assert model.validate(fresh).rmse < trajectories.validate(fresh).rmse / 1.5


def test_such_a_model_has_error_bars_a_file_and_indices(runs, model, tmp_path):
    fresh = runs(front, BOX, 100, nirb.random_design, **GRID)
    model.save(tmp_path / "front.nc")
    loaded = nirb.load(tmp_path / "front.nc")
    np.testing.assert_array_equal(loaded.predict(fresh), model.predict(fresh))
    assert loaded.coverage(fresh).coverage > 0.85
    start = nirb.sobol(loaded, 512).total_order.isel(time=0).sel(x=0.2, method="nearest")
    np.testing.assert_allclose(start, [0, 1], atol=0.03)  # At first, the speed does not matter.


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_other_fields_keep_their_trajectories(runs, train):
    others = {
        "smooth": runs(lambda a, b, x, time: np.exp(-a * time * x) + b * x, BOX, 20, **GRID),
        "few times": train.isel(time=slice(0, None, 3)),
        "uneven times": train.assign_coords(time=np.logspace(-3, 0, 12)),
        "a moving mask": train.where(train.x > train.time / 10),
    }
    for name, field in others.items():
        assert "time" in nirb.fit(field, **QUICK).modes.dims, name
    assert "time" in nirb.fit(train).modes.dims


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_a_forcing_that_the_network_cannot_learn_keeps_the_trajectories(runs):
    def forced(a, b, x, time):
        return front(a, b, x, time) + 10 * np.sin(1e4 * time**2 + 9 * x * time)

    field = runs(forced, BOX, 20, **GRID | {"time": np.linspace(0, 1, 60)})
    assert "time" in nirb.fit(field, **QUICK).modes.dims


def test_a_search_tunes_the_network_that_the_fit_will_use(train):
    examples, *_ = search._split(train, 0)
    assert examples.x.shape == (16 * len(train.time), len(BOX) + 1)


def test_the_choice_is_shown_can_be_given_back_and_ignores_a_spelt_out_default(train, model):
    assert 'time_layout="input"' in repr(model)
    for options in ({"static": "mean"}, {"time_layout": "input"}):
        again = nirb.fit(train, **options, **QUICK)
        np.testing.assert_array_equal(again.predict(train), model.predict(train))
