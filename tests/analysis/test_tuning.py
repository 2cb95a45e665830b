import numpy as np
import pandas as pd
import pytest

import nirb_core as nirb
from nirb_core.networks.network import Examples

BOX = [nirb.Parameter("a", 1, 3), nirb.Parameter("b", -1, 1)]
SMALL = {"epochs": 90, "rounds": 3, "space": {"depth": 1, "width": [4, 8], "activation": "tanh"}}


def curve(a, b, x, time=1.0):
    return np.sin(a * x * time) * np.exp(b * x)


@pytest.fixture(scope="module")
def field(runs):
    return runs(curve, BOX, 30, x=np.linspace(0, 1, 15))


@pytest.fixture
def trainings(monkeypatch):
    """What each training started from, and after how many epochs."""
    calls, train = [], Examples.train

    def spy(self, settings, seed, start=None, done=0):
        calls.append((len(self.x), start, done, train(self, settings, seed, start, done)))
        return calls[-1][-1]

    monkeypatch.setattr(Examples, "train", spy)
    return calls


def results(search):
    return search.trials.drop(columns="seconds")


@pytest.mark.parametrize("method", ["hyperband", "bohb", "random"])
def test_a_seed_fixes_the_search_and_fit_takes_its_result(field, method, monkeypatch, tmp_path):
    search = nirb.tune(field, method, **SMALL)
    monkeypatch.setenv("NIRB_CACHE", str(tmp_path))
    pd.testing.assert_frame_equal(results(search), results(nirb.tune(field, method, **SMALL)))
    other = nirb.tune(field, method, seed=1, **SMALL)
    assert not set(other.trials.weight_decay) & set(search.trials.weight_decay)
    assert (search.trials.epochs - search.trials.first_epoch).sum() == pytest.approx(750, rel=0.05)
    errors = nirb.fit(field, regressor="nn", settings=search.settings).validate(
        field, allow_training=True
    )
    assert errors.rmse < errors.baseline_rmse / 10


def test_the_best_are_promoted_and_go_on_from_their_weights(field, trainings):
    trials = nirb.tune(field, **SMALL).trials
    first, second = (trials.query(f"bracket == 2 and round == {r}") for r in (0, 1))
    assert set(second.parent) == set(first.rmse.nsmallest(3).index)
    for number, parent in second.parent.items():
        rows, start, done, _ = trainings[number]
        assert (rows, done) == (24, 10)
        np.testing.assert_array_equal(start.hidden, trainings[parent][-1].hidden)


def test_an_interrupted_search_resumes_but_other_data_start_afresh(field, trainings, monkeypatch):
    train = Examples.train

    def interrupted(*arguments):
        if len(trainings) == 11:
            raise KeyboardInterrupt
        return train(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Examples, "train", interrupted)
        nirb.tune(field, **SMALL)
    count = len(nirb.tune(field, **SMALL).trials)
    assert len(trainings) == count
    nirb.tune(2 * field, **SMALL)
    assert len(trainings) == 2 * count


def test_bohb_proposes_where_trials_did_well():
    from nirb_core.tuning import oracles

    def later_misses(method):
        oracle, _ = oracles.create(method, {"rate": (1e-6, 1.0)}, rounds=4, seed=0)
        misses = []

        def score(_, values):
            miss = abs(np.log10(values["rate"]) + 2)
            misses.extend([miss] * (values["tuner/round"] == 0))
            return 1 + miss

        oracles.consult(oracle, score)
        return np.median(misses[10:])

    assert later_misses("bohb") < later_misses("hyperband") / 2


@pytest.mark.parametrize("recipe", [None, "paper"])
@pytest.mark.parametrize(("optimiser", "epochs"), [("lbfgs", 200), ("adam", 1000)])
def test_the_plain_network(runs, recipe, optimiser, epochs, tmp_path):
    grid = {"time": [0, 0.5, 1], "x": np.linspace(0, 1, 15)}
    fresh = runs(curve, BOX, 200, nirb.random_design, **grid)
    settings = {"layers": [8], "epochs": epochs, "optimiser": optimiser}
    # The coverage that one design of 30 runs gives scatters by some ten points, so we pool five.
    model, *others = (
        nirb.fit(t.where(t.x < 1), regressor="nn", basis=None, recipe=recipe, settings=settings)
        for t in (runs(curve, BOX, 30, seed=seed, **grid) for seed in range(5))
    )
    errors = model.validate(fresh)
    assert errors.rmse < errors.baseline_rmse / 3 and "no POD" in repr(model)
    model.save(tmp_path / "plain.nc")
    loaded = nirb.load(tmp_path / "plain.nc")
    np.testing.assert_array_equal(loaded.predict(fresh), model.predict(fresh))
    assert np.mean([m.coverage(fresh).coverage for m in (loaded, *others)]) > 0.85


@pytest.mark.parametrize("method", ["hyperband", "bohb", "random"])
@pytest.mark.parametrize("few", [{"width": [4, 8]}, {"width": (4, 8)}, {"weight_decay": [0, 1e-6]}])
def test_a_small_space_is_searched_to_full_length(field, method, few):
    fixed = {"depth": 1, "width": 4, "activation": "tanh", "learning_rate": 0.01}
    space = fixed | {"weight_decay": 1e-8} | few
    trials = nirb.tune(field, method, epochs=9, rounds=3, space=space).trials
    assert trials.epochs.max() == 9 and trials[next(iter(few))].nunique() > 1
    if method != "random":
        assert (trials.epochs - trials.first_epoch).sum() == 75


def test_refusals(field):
    for space in ({"width": (8, 4)}, {"weight_decay": (0, 1)}, {"activation": ("tanh", "relu")}):
        with pytest.raises(ValueError, match="A tuple is a range"):
            nirb.tune(field, space=space)
    with pytest.raises(ValueError, match="method must be"):
        nirb.tune(field, "grid")
    with pytest.raises(ValueError, match="dept"):
        nirb.tune(field, space={"dept": 2})
    with pytest.raises(ValueError, match="needs regressor='nn'"):
        nirb.fit(field, basis=None)
