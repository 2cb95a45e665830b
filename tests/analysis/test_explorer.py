import os

import numpy as np
import pytest
import xarray as xr
from scipy.spatial import KDTree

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


def drawn(browser, page=None, **positions):
    """Open a page from disk, move its sliders, and read the values on show."""
    if page:
        browser.get(page.path.as_uri())
    script = """
        const page = await window.explorer;
        for (const [name, position] of Object.entries(arguments[0])) {
            const slider = document.getElementsByName(name)[0];
            slider.value = position;
            slider.dispatchEvent(new Event("input", { bubbles: true }));
        }
        return page.drawn();"""
    return np.array(browser.execute_script(script, positions), dtype=float)


def assert_close(values, expected, share=1e-3):
    """Against the field's spread: its size would hide errors behind the large offset."""
    spread = np.nanmax(expected) - np.nanmin(expected)
    np.testing.assert_allclose(values, np.ravel(expected), rtol=0, atol=share * spread)


def check_page(browser, model, path):
    page = explore(model, path / "page.html")
    before, frame = drawn(browser, page), 27
    after, time = drawn(browser, time=frame, **MOVED), page.sketch.frames[frame]
    assert time not in TIMES and abs(after - before).max() > 0.01
    assert_close(after, page.sketch.evaluate(VALUES, time), 1e-6)
    assert_close(after, model.evaluate(VALUES, time))


@pytest.mark.parametrize("recipe", [None, "paper"])
@pytest.mark.parametrize("regressor", ["gp", "rbf", "polynomial"])
def test_sliders_draw_the_model(browser, transient, tmp_path, regressor, recipe):
    check_page(browser, nirb.fit(transient, regressor=regressor, recipe=recipe, modes=5), tmp_path)


def test_sliders_draw_a_model_with_coarse_runs(browser, transient, tmp_path):
    model = nirb.fit(1.5 * transient[:6] - 140, coarse=transient[..., ::2])
    assert "20 coarse runs" in repr(model)
    check_page(browser, model, tmp_path)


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
def test_every_kernel(browser, transient, tmp_path, regressor, settings):
    model = nirb.fit(transient, regressor=regressor, settings=settings, modes=3)
    check_page(browser, model, tmp_path)


@pytest.mark.parametrize("time_layout", ["trajectories", "maps", "input"])
def test_logarithmic_times(browser, runs, tmp_path, time_layout):
    def slowing(time, **others):
        return wave(time=np.log10(time) / 4, **others)

    field = runs(slowing, PARAMETERS, 20, time=np.logspace(0, 4, 5), y=Y, x=X)
    model = nirb.fit(field, regressor="rbf", time_layout=time_layout, modes=5)
    assert "logarithmic time" in repr(model)
    check_page(browser, model, tmp_path)


def test_sliders_keep_their_scales_whatever_the_regressors(browser, transient, tmp_path):
    model = nirb.fit(transient, scales={"speed": "log", "rate": "linear"}, modes=5)
    check_page(browser, model, tmp_path)


@pytest.mark.parametrize("transform", ["none", 0.25, "log"])
def test_a_transform_and_bounds_are_undone(browser, transient, tmp_path, transform):
    field = transient.clip(279.8, 280.5)
    bounds = (279, 280.5) if transform == "log" else (279.8, 280.5)
    model = nirb.fit(field, regressor="rbf", transform=transform, bounds=bounds, modes=5)
    check_page(browser, model, tmp_path)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("recipe", [None, "paper"])
def test_every_network(browser, transient, tmp_path, monkeypatch, activation, recipe):
    """Random weights test the evaluation as well as trained ones do, and need no Keras."""

    def untrained(cls, x, y, seed):
        rng, inputs = np.random.default_rng(seed), x.shape[1]
        hidden = rng.normal(size=(inputs + 1) * 6 + 7 * 4)
        head = rng.normal(size=(4 + inputs + 1, *y.shape[1:]))
        return cls(np.array([6, 4]), activation, hidden, head)

    monkeypatch.setattr(Network, "fit", classmethod(untrained))
    check_page(browser, nirb.fit(transient, regressor="nn", recipe=recipe, modes=4), tmp_path)


def test_the_picture_and_labels_follow_a_key_press(browser, transient, tmp_path):
    page = explore(nirb.fit(transient, regressor="rbf"), tmp_path / "p.html", start={"rate": 0.3})
    start = drawn(browser, page)
    assert_close(start, page.sketch.evaluate([[1.5, 0.3]], 1.0))
    picture = "return document.getElementById('plot').toDataURL()"
    before = browser.execute_script(picture)
    browser.find_element("name", "rate").send_keys("\ue010")  # End
    assert browser.execute_script(picture) != before
    assert "3 1/s" in browser.find_element("id", "sliders").text
    browser.find_element("id", "change").click()
    assert_close(drawn(browser), page.sketch.evaluate([[1.5, 3]], 1.0) - start)
    browser.find_element("id", "reset").click()
    assert not drawn(browser).any()


def test_slices_of_a_masked_volume_in_any_order(browser, runs, tmp_path):
    field = runs(wave, PARAMETERS, 20, x=X[::-1], depth=[0.0, 1, 3], y=Y)
    model = nirb.fit(field.where((field.x > 0.5) | (field.y > 0.5)), regressor="rbf")
    expected = model.predict(dict(zip(model.parameters, VALUES[0], strict=True))).sortby("x")
    page = explore(model, tmp_path / "p.html")
    assert_close(drawn(browser, page, depth=2, **MOVED), expected.sel(depth=3).transpose("y", "x"))
    page = explore(model, tmp_path / "p.html", axes=("x", "depth"))
    assert_close(drawn(browser, page, y=1, **MOVED), expected.isel(y=1).transpose("depth", "x"))


def test_curves_components_and_single_values(browser, runs, tmp_path):
    line = runs(wave, PARAMETERS, 20, x=X, y=[0.5])
    vector = xr.concat([line, 2 * line], xr.DataArray(["x", "y"], dims="component"))
    for field, sliders, cells in [(vector, {"component": 1}, 21), (line[:, 3, 0], {}, 1)]:
        model = nirb.fit(field, regressor="rbf")
        values = drawn(browser, explore(model, tmp_path / "p.html"), **sliders, **MOVED)
        np.testing.assert_allclose(values, model.evaluate(VALUES)[0, -cells:], atol=2e-3)


@pytest.mark.parametrize("meshed", [False, True])
def test_scattered_points_keep_their_hole(browser, runs, tmp_path, meshed):
    radius, angle = np.meshgrid(np.linspace(0.5, 1, 9), np.arange(64) * np.pi / 32)
    x, y = (xr.DataArray((radius * f(angle)).ravel(), dims="node") for f in (np.cos, np.sin))
    field = runs(lambda speed, rate, node: wave(speed, rate, x, y), PARAMETERS, 20, node=range(576))
    field = field.assign_coords(x=x, y=y, z=0 * x)
    corner = np.arange(576).reshape(64, 9)[:, :-1].ravel()
    mesh = field.isel(sample=0, drop=True).coords.to_dataset()
    mesh = mesh.assign_coords(
        mesh_connectivity=("mesh_entry", (corner[:, None] + [0, 1, 10, 9]).ravel() % 576),
        mesh_offsets=("mesh_offset", 4 * np.arange(513)),
        mesh_cell_types=("mesh_cell", np.full(512, 9)),
    )
    model = nirb.fit(field, attachments=mesh if meshed else None, modes=6)
    values = drawn(browser, explore(model, tmp_path / "p.html"), **MOVED).reshape(240, 240)
    px, py = np.meshgrid(*2 * [np.linspace(-1, 1, 240)])
    distance = np.hypot(px, py)
    assert np.isnan(values[(distance < (0.49 if meshed else 0.4)) | (distance > 1.01)]).all()
    ring = (distance > 0.51) & (distance < 0.99)
    nearest = KDTree(np.c_[x, y]).query(np.c_[px[ring], py[ring]] * (1 - 2e-6))[1]
    assert_close(values[ring], model.evaluate(VALUES)[0, nearest])


def test_a_users_words_stay_text(browser, transient, tmp_path):
    words = "</script><b id='bold'>$title & \"é\"</b><!--"
    field = transient.rename({"speed": words, "x": f"{words}x"}).rename(words)
    model = nirb.fit(field.assign_attrs(units=words), regressor="rbf")
    assert np.isfinite(drawn(browser, explore(model, tmp_path / "p.html"))).all()
    assert browser.find_elements("id", "bold") == []
    assert browser.title == browser.find_element("tag name", "h1").text == words
    assert words in browser.find_element("id", "note").text
    assert browser.find_element("css selector", ".slider span").text == words


def test_a_cut_page_fits_and_states_its_error(browser, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_CELLS", 3000)
    field = runs(wave, PARAMETERS, 30, time=TIMES, y=np.linspace(0, 1, 50), x=np.linspace(0, 2, 90))
    model = nirb.fit(field, regressor="rbf", modes=20)
    whole = explore(model, tmp_path / "whole.html")
    page = explore(model, tmp_path / "cut.html", max_bytes=whole.size // 2)
    assert page.path.stat().st_size == page.size <= whole.size // 2
    assert page.sketch.n_modes < whole.sketch.n_modes
    assert_close(drawn(browser, page, **MOVED), page.sketch.evaluate(VALUES, 1.0), 1e-6)
    note = browser.find_element("id", "note").text
    assert f"{page.rmse:.2g} m" in note and "of 4,500 cells" in note
    others = nirb.random_design(PARAMETERS, 40, seed=7)
    cut = np.stack([page.sketch.evaluate(others, time) for time in TIMES], axis=1)
    error = cut[..., page.sketch.layout.nearest].reshape(40, -1) - model.evaluate(others)
    assert page.rmse == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"sped": 1}}, "'sped'"),
        ({"start": {"speed": 5}}, "speed at 5"),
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
        explore(nirb.fit(transient, regressor="rbf"), path, **options)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["p.html"]


def test_a_field_that_never_changes(browser, transient, tmp_path):
    model = nirb.fit(xr.full_like(transient, 3.0), regressor="rbf")
    np.testing.assert_allclose(drawn(browser, explore(model, tmp_path / "p.html"), **MOVED), 3)
