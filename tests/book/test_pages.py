"""Pages in a browser, opened from disk as a reader of `make book` opens them."""

import re
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from nirb_tools.book.execution import run_chapter
from nirb_tools.book.pages import render
from nirb_tools.book.sources import lay_out

CHAPTER = """# %% [markdown]
# # Tiny
#
# ```{exercise} A sum
# :label: sum
#
# What is 6 × 7?
# ```
#
# ```{solution} sum
# :class: dropdown
#
# 42.
# ```

# %%
print(6 * 7)
"""


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("book"))
    for path in folder.glob("notebooks/[0-9]*"):
        path.unlink()
    (folder / "notebooks/01_tiny.py").write_text(CHAPTER, "utf-8")
    (folder / "book/_toc.yml").write_text("format: jb-book\nroot: notebooks/01_tiny\n")
    run_chapter(folder / "notebooks/01_tiny.py")
    render(folder, folder)
    return folder


def test_a_chapter_opens_its_solutions_and_gives_its_notebook(browser, folder, tmp_path):
    browser.get_log("browser")  # Forget earlier pages' messages.
    browser.get((folder / "_build/html/notebooks/01_tiny.html").as_uri())
    solution = browser.find_element("css selector", ".solution")
    assert "toggle-hidden" in solution.get_attribute("class")
    ActionChains(browser).click(solution.find_element("css selector", "a")).perform()
    assert "toggle-hidden" not in solution.get_attribute("class")

    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    browser.execute_script("document.querySelector('a.btn-download-source-button').click()")
    saved = tmp_path / "01_tiny.ipynb"
    WebDriverWait(browser, 30).until(lambda _: saved.exists())
    assert saved.read_text("utf-8") == (folder / "notebooks/01_tiny.ipynb").read_text("utf-8")
    assert not [entry for entry in browser.get_log("browser") if entry["source"] == "javascript"]


def test_the_live_gaussian_process_agrees_with_numpy(browser):
    def simulator(x):
        return 150e3 / 10**x * (np.exp(-18e3 / 10**x) - np.exp(-35e3 / 10**x))

    def kernel(a, b):
        return np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * 10**-0.39 * 10**-0.39))

    browser.get((Path(__file__).parents[2] / "book/_static/gaussian_process.html").as_uri())
    browser.find_element("id", "length").send_keys(Keys.ARROW_RIGHT)
    browser.find_element("id", "add").send_keys(Keys.ENTER)  # It is least sure at the far end.
    runs, shown = re.match(
        r"(\d+) runs. The error is ([\d.]+)", browser.find_element("id", "score").text
    ).groups()

    x, grid = np.array([3.45, 4.55, 5.5]), np.linspace(3, 5.5, 201)
    y = simulator(x)
    mean = y.mean() + kernel(grid, x) @ np.linalg.solve(kernel(x, x), y - y.mean())
    assert int(runs) == 3
    assert float(shown) == pytest.approx(np.sqrt(np.mean((mean - simulator(grid)) ** 2)), abs=5e-4)
