"""The page in a reader's hands: by touch, by keyboard and by mouse, in two browsers."""

from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import nirb_core as nirb

PARAMETERS = [nirb.Parameter("speed", 1, 2), nirb.Parameter("rate", 0.1, 3, "log", units="1/s")]
X, Y = np.linspace(0, 2, 21), np.linspace(0, 1, 11)


@pytest.fixture(params=["browser", "firefox"])
def driver(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def model(runs):
    def wave(speed, rate, x, y, time):
        return np.sin(speed * (x - time)) * np.exp(-rate * y * time)

    field = runs(wave, PARAMETERS, 20, time=[0.0, 0.5, 1.0], y=Y, x=X)
    return nirb.fit(field, regressor="rbf", modes=5)


def check_readout(reader, model, query, x, y):
    value, bar = reader.readout()
    place = {"x": x, "y": y, "method": "nearest"}
    assert value == pytest.approx(model.predict(query).sel(**place).item(), abs=2e-3)
    assert bar == pytest.approx(1.96 * model.uncertainty(query).sel(**place).item(), rel=0.06)
    assert reader.text("readout").endswith(f" m at x {x:g}, y {y:g}")


def test_by_touch(read, model):
    reader = read(model, start={"rate": 0.3})
    reader.point(1.5, 0.3, "touch")
    check_readout(reader, model, {"speed": 1.5, "rate": 0.3, "time": 1}, 1.5, 0.3)
    assert reader.element("marker").is_displayed()
    box = reader.element("speed").rect
    left, width, y = int(box["x"]), int(box["width"]), int(box["y"] + box["height"] / 2)
    reader.stroke("touch", *[(left + width * eighths // 8, y) for eighths in (4, 5, 6, 8)])
    check_readout(reader, model, {"speed": 2, "rate": 0.3, "time": 1}, 1.5, 0.3)


def test_by_keyboard_alone(read, driver, model):
    def press(*keys):
        ActionChains(driver).send_keys(*keys).perform()

    reader = read(model, start={"rate": 0.3})
    press(Keys.TAB, Keys.RIGHT)  # The picture is the first stop, and an arrow pins its middle.
    press(Keys.RIGHT, Keys.RIGHT, Keys.DOWN)
    check_readout(reader, model, {"speed": 1.5, "rate": 0.3, "time": 1}, 1.2, 0.4)
    press(Keys.TAB, Keys.LEFT, Keys.TAB, Keys.HOME, Keys.TAB, Keys.END)
    assert "3 1/s" in reader.text("sliders")
    check_readout(reader, model, {"speed": 1, "rate": 3, "time": 0.975}, 1.2, 0.4)
    press(Keys.TAB, Keys.RIGHT * 4)  # The zoom closes in on the pinned point.
    np.testing.assert_allclose(reader.run("return shown.window[0];"), [0.9375, 1.4625])
    press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)  # Past Play and Random, to Reset.
    assert "0.3 1/s" in reader.text("sliders") and not reader.element("marker").is_displayed()


def test_a_pinned_value_outlasts_the_mouse_and_reset_restores_all(read, model):
    picture = "return page.plot.canvas.toDataURL();"
    reader = read(model)
    opening, start = reader.run(picture), reader.values()
    reader.point(0.5, 0.5)
    reader.point(1.0, 0.8, press=False)
    assert reader.text("readout").endswith("x 1, y 0.8")
    reader.element("change").click()
    assert reader.text("readout").endswith("x 0.5, y 0.5")
    reader.element("rescale").click()
    expected = model.evaluate([[2, 0.3**0.5]], 1.0)[0] - start
    np.testing.assert_allclose(reader.set(speed=1).values(), expected, atol=2e-3)
    assert reader.run(picture) != opening
    reader.element("reset").click()
    assert reader.run(picture) == opening


def test_the_theme_follows_the_book(read, driver, model, tmp_path):
    """This book has no style sheet, so only its script can tell the frame."""
    script = (Path(__file__).parents[3] / "book/_static/theme.js").as_uri()
    frame = f'<iframe class="explorer" src="{read(model).page.path.name}"></iframe>'
    book = tmp_path / "book.html"
    book.write_text(f'<html data-theme="dark"><script src="{script}"></script>{frame}')
    driver.get(book.as_uri())
    paper = "return getComputedStyle(document.body).backgroundColor"
    for colour in ("rgb(20, 24, 30)", "rgb(255, 255, 255)"):
        driver.switch_to.frame(0)
        WebDriverWait(driver, 30).until(
            lambda _, wanted=colour: driver.execute_script(paper) == wanted
        )
        driver.switch_to.default_content()
        driver.execute_script("document.documentElement.dataset.theme = 'light'")
