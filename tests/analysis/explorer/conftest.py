import re
from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from nirb_tools import explore


@dataclass
class Reader:
    """Someone who has a page of sliders open."""

    browser: object
    page: object

    def run(self, script, *arguments):
        prelude = "const page = await window.explorer; const shown = page.shown();"
        wrapped = f"return (async (given) => {{ {prelude} {script} }})([...arguments]);"
        return self.browser.execute_script(wrapped, *arguments)

    def set(self, **positions):
        """Put sliders at these positions, and menus at these entries, by script."""
        script = """
            for (const [name, position] of given[0]) {
                const input = [...document.getElementsByName(name)].find((i) => i.offsetParent);
                const entries = Array.from(input.options ?? [], (option) => option.text);
                input.value = input.options ? entries.indexOf(position) : position;
                input.dispatchEvent(new Event("input", { bubbles: true }));
            }"""
        self.run(script, list(positions.items()))
        return self

    def values(self, which="values"):
        return np.array(self.run(f"return Array.from(shown.{which});"), dtype=float)

    def element(self, name):
        return self.browser.find_element("css selector", f"#{name}, [name={name}]")

    def text(self, name):
        return self.element(name).text

    def point(self, x, y, kind="mouse", press=True):
        """Click or tap the plot at these coordinates, and give those of the pixel that was hit."""
        script = """
            const { left, top } = page.plot.canvas.getBoundingClientRect();
            const [x, y] = page.plot.toCanvas(given);
            const pixel = [Math.round(left + x), Math.round(top + y)];
            return [pixel, page.plot.fromCanvas(pixel[0] - left, pixel[1] - top)];"""
        pixel, hit = self.run(script, x, y)
        self.stroke(kind, pixel, press=press)
        return hit

    def stroke(self, kind, first, *others, press=True):
        """Draw a finger or the mouse through these pixels."""
        actions = ActionBuilder(self.browser, PointerInput(kind, kind), duration=20)
        actions.pointer_action.move_to_location(*first)
        if press:
            actions.pointer_action.pointer_down()
            for pixel in others:
                actions.pointer_action.move_to_location(*pixel)
            actions.pointer_action.pointer_up()
        actions.perform()

    def readout(self):
        """The value under the pointer, and its error bar if it has one."""
        said = self.text("readout").partition(" at ")[0].replace("−", "-").replace(",", "")
        return [float(number) for number in re.findall(r"(?<!\w)-?[\d.]+(?:e-?\d+)?", said)]


@pytest.fixture
def driver(browser):
    """The browser that the pages open in."""
    return browser


@pytest.fixture
def read(driver, tmp_path):
    """Write a model's page, and open it from disk."""
    numbers = count()

    def open_page(model, **options):
        page = explore(model, tmp_path / f"{next(numbers)}.html", **options)
        driver.get(page.path.as_uri())
        reader = Reader(driver, page)
        reader.run("")
        return reader

    return open_page
