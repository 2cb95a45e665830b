"""The page's script computes what the library does."""

import os

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.networks.network import ACTIVATIONS
from nirb_core.regressors import Network
from nirb_tools import explore
from nirb_tools.explorer import layout

PARAMETERS = [nirb.Parameter("speed", 1, 2), nirb.Parameter("rate", 0.1, 3, "log", units="1/s")]
X, Y, TIMES = np.linspace(0, 2, 21), np.linspace(0, 1, 12), np.array([0, 0.2, 0.5, 0.7, 1.0])
MOVED = {"speed": 0.83, "rate": 0.21}
VALUES = [[p.from_unit(MOVED[p.name]) for p in PARAMETERS]]


def wave(speed, rate, x, y=0.5, time=1.0, depth=0.0):
    return 280 + np.sin(speed * (x - time) + depth) * np.exp(-rate * y * time)


@pytest.fixture(scope="module")
def transient(runs):
    return runs(wave, PARAMETERS, 20, time=TIMES, y=Y, x=X)


def assert_close(values, expected, share=1e-3):
    """Against the field's spread: its size would hide errors behind the large offset."""
    spread = np.nanmax(expected) - np.nanmin(expected)
    np.testing.assert_allclose(values, np.ravel(expected), rtol=0, atol=share * spread)


def check_page(read, model):
    reader = read(model, error_bars=False)
    before, frame, sketch = reader.values(), 27, reader.page.sketch
    after, time = reader.set(time=frame, **MOVED).values(), sketch.frames[frame]
    assert time not in TIMES and abs(after - before).max() > 0.01
    assert_close(after, sketch.evaluate(VALUES, time), 1e-6)
    assert_close(after, model.evaluate(VALUES, time))


@pytest.mark.parametrize("recipe", [None, "paper"])
@pytest.mark.parametrize("regressor", ["gp", "rbf", "polynomial"])
def test_sliders_draw_the_model(read, transient, regressor, recipe):
    check_page(read, nirb.fit(transient, regressor=regressor, recipe=recipe, modes=5))


def test_sliders_draw_a_model_with_coarse_runs(read, transient):
    model = nirb.fit(1.5 * transient[:6] - 140, coarse=transient[..., ::2])
    assert "20 coarse runs" in repr(model)
    check_page(read, model)


@pytest.mark.parametrize(
    ("regressor", "settings"),
    [
        ("gp", {"kernel": "matern32"}),
        ("gp", {"kernel": "cauchy"}),
        ("rbf", {"kernel": "linear", "smoothing": 0.1}),
        ("rbf", {"kernel": "cubic"}),
        ("rbf", {"kernel": "quintic"}),
    ],
)
def test_every_kernel(read, transient, regressor, settings):
    model = nirb.fit(transient, regressor=regressor, settings=settings, modes=3)
    check_page(read, model)


@pytest.mark.parametrize("time_layout", ["trajectories", "maps", "input"])
def test_logarithmic_times(read, runs, time_layout):
    def slowing(time, **others):
        return wave(time=np.log10(time) / 4, **others)

    field = runs(slowing, PARAMETERS, 20, time=np.logspace(0, 4, 5), y=Y, x=X)
    model = nirb.fit(field, regressor="rbf", time_layout=time_layout, modes=5)
    assert "logarithmic time" in repr(model)
    check_page(read, model)


def test_sliders_keep_their_scales_whatever_the_regressors(read, transient):
    model = nirb.fit(transient, scales={"speed": "log", "rate": "linear"}, modes=5)
    check_page(read, model)


@pytest.mark.parametrize("transform", ["none", 0.25, "log"])
def test_a_transform_and_bounds_are_undone(read, transient, transform):
    field = transient.clip(279.8, 280.5)
    bounds = (279, 280.5) if transform == "log" else (279.8, 280.5)
    model = nirb.fit(field, regressor="rbf", transform=transform, bounds=bounds, modes=5)
    check_page(read, model)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("recipe", [None, "paper"])
def test_every_network(read, transient, monkeypatch, activation, recipe):
    """Random weights test the evaluation as well as trained ones do, and need no Keras."""

    def untrained(cls, x, y, seed):
        rng, inputs = np.random.default_rng(seed), x.shape[1]
        hidden = rng.normal(size=(inputs + 1) * 6 + 7 * 4)
        head = rng.normal(size=(4 + inputs + 1, *y.shape[1:]))
        return cls(np.array([6, 4]), activation, hidden, head)

    monkeypatch.setattr(Network, "fit", classmethod(untrained))
    check_page(read, nirb.fit(transient, regressor="nn", recipe=recipe, modes=4))


@pytest.mark.parametrize(
    ("times", "method"),
    [
        (TIMES, {"transform": "none"}),
        (TIMES, {"transform": 0.25, "bounds": (279, None), "regressor": "rbf"}),
        (TIMES[[0, -1]], {"time_layout": "maps", "regressor": "rbf"}),
    ],
)
def test_error_bars_are_those_of_the_model(read, transient, times, method):
    model = nirb.fit(transient.sel(time=times), modes=3, **method)
    reader = read(model)
    errors = model.cross_validation
    assert f"RMS error of {errors.rmse:.2g} m, against {errors.baseline_rmse:.2g} m" in (
        reader.text("note")
    )
    reader.element("error").click()
    for frame in (7, 20):  # Between the stored times, and at one.
        query = dict(zip(model.parameters, VALUES[0], strict=True))
        query["time"] = reader.page.sketch.frames[frame]
        expected = 1.96 * model.uncertainty(query).values.ravel()
        shown = reader.set(time=frame, **MOVED).values()
        np.testing.assert_allclose(shown, expected, rtol=0.01, atol=0.02 * expected.mean())
    reader.element("error").click()
    reader.point(X[15], Y[4])
    value, bar = reader.readout()
    assert bar == pytest.approx(expected.reshape(12, 21)[4, 15], rel=0.06)
    assert value == pytest.approx(model.predict(query)[4, 15].item(), abs=0.003)


def test_error_bars_beyond_the_runs_are_those_of_the_model(read, transient):
    field = transient.isel(time=-1, drop=True)
    model = nirb.fit(field.assign_coords(speed=field.speed.drop_attrs()), modes=3)
    reader, query = read(model), {"speed": model.inputs[0].high, "rate": VALUES[0][1]}
    reader.element("error").click()
    expected = 1.96 * model.uncertainty(query).values.ravel()
    shown = reader.set(speed=1, rate=MOVED["rate"]).values()
    np.testing.assert_allclose(shown, expected, rtol=0.01, atol=0.02 * expected.mean())


def test_a_model_that_cannot_know_its_error_shows_none(read, runs):
    def two_speeds(parameters, count, seed):
        table = nirb.latin_hypercube(parameters, count, seed)
        return table.assign(speed=np.resize([1.0, 2.0], count))

    reader = read(nirb.fit(runs(wave, PARAMETERS, 12, two_speeds, x=X), regressor="rbf"))
    assert "only two values of 'speed'" in reader.text("note")
    assert not reader.element("error").is_displayed()


def test_a_users_words_stay_text(read, browser, transient):
    words = "</script><b id='bold'>$title & \"é\"</b><!--"
    field = transient.rename({"speed": words, "x": f"{words}x"}).rename(words)
    model = nirb.fit(field.assign_attrs(units=words), regressor="rbf")
    reader = read(model, labels={"rate": f"{words}r"}, places={words: (1, 1)}, error_bars=False)
    assert np.isfinite(reader.values()).all()
    assert browser.find_elements("id", "bold") == []
    assert browser.title == browser.find_element("tag name", "h1").text == words
    assert words in reader.text("note")
    names = browser.find_elements("css selector", "#parameters span")
    assert [name.text for name in names] == [words, f"{words}r"]


def test_a_cut_page_fits_and_states_its_error(read, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_CELLS", 3000)
    field = runs(wave, PARAMETERS, 30, time=TIMES, y=np.linspace(0, 1, 50), x=np.linspace(0, 2, 90))
    model = nirb.fit(field, regressor="rbf", modes=20)
    whole = explore(model, tmp_path / "whole.html", error_bars=False)
    reader = read(model, max_bytes=whole.size * 2 // 3)
    page, note = reader.page, reader.text("note")
    assert page.path.stat().st_size == page.size <= whole.size * 2 // 3
    assert page.sketch.n_modes < whole.sketch.n_modes
    assert_close(reader.set(**MOVED).values(), page.sketch.evaluate(VALUES, 1.0), 1e-6)
    assert f"{page.rmse:.2g} m" in note and "of 4,500 cells" in note
    others = nirb.random_design(PARAMETERS, 40, seed=7)
    cut = np.stack([page.sketch.evaluate(others, time) for time in TIMES], axis=1)
    error = cut[..., page.fields["u"].layout.nearest].reshape(40, -1) - model.evaluate(others)
    assert page.rmse == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"sped": 1}}, "'sped'"),
        ({"start": {"speed": 5}}, "speed at 5"),
        ({"start": {"speed": "fast"}}, "not a number"),
        ({"labels": {"sped": "Speed"}}, "'sped'"),
        ({"places": {"Po": (1, 2, 3)}}, "'Po'"),
        ({"axes": ("x", "q")}, "axes"),
        ({"outlines": [[1, 2, 3]]}, "outlines"),
        ({"cmap": "sunset"}, "'sunset'"),
        ({"limits": (2, 1)}, "limits"),
        ({"max_bytes": 1000}, "max_bytes"),
    ],
)
def test_a_refusal_leaves_the_old_page(transient, tmp_path, options, message):
    (path := tmp_path / "p.html").write_text("old")
    with pytest.raises(ValueError, match=message):
        explore(nirb.fit(transient, regressor="rbf"), path, error_bars=False, **options)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["p.html"]


def test_a_field_that_never_changes(read, transient):
    model = nirb.fit(xr.full_like(transient, 3.0), regressor="rbf")
    np.testing.assert_allclose(read(model).set(**MOVED).values(), 3)
