"""Pages in a browser, opened from disk as a reader of `make book` opens them."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from nirb_tools.book.execution import run_chapter
from nirb_tools.book.pages import render

CHAPTER = """# %% [markdown]
# # Tiny
#
# One [mode](../book/glossary.md#mode).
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
from nirb_tools import chapter

rows = [chapter.Finding.number("Modes", 18, ours) for ours in (14, 40, 50)]
chapter.findings("2023", rows)
chapter.set_ups("2023", {"Runs": (100, 100)})
chapter.asset("page.html").write_text("<p id='inside'>A &amp; \\"B\\"</p>")
chapter.embed("page.html", "A page.", alt="A page")
chapter.end()
"""


@pytest.fixture(scope="module")
def folder(browser, tiny_book):
    folder = tiny_book(CHAPTER, ["glossary", "reproduction"])
    glossary = folder / "book/glossary.md"  # Its own links lead to chapters that are not here.
    glossary.write_text(
        re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", glossary.read_text("utf-8")), "utf-8"
    )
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
    assert not [entry for entry in browser.get_log("browser") if entry["source"] == "javascript"]

    # Alone in its folder, the notebook still has its results and the page that it shows.
    cells, stored = (nbformat.read(p, 4).cells for p in (saved, folder / "notebooks/01_tiny.ipynb"))
    assert [cell.source for cell in cells] == [cell.source for cell in stored]
    assert cells[1].outputs[0] == stored[1].outputs[0]
    (tmp_path / "output.html").write_text(cells[1].outputs[2].data["text/html"], "utf-8")
    browser.get((tmp_path / "output.html").as_uri())
    browser.switch_to.frame(0)
    assert browser.find_element("id", "inside").text == 'A & "B"'
    browser.switch_to.default_content()


def test_a_chapter_and_the_glossary_link_to_each_other(browser, folder):
    browser.get((folder / "_build/html/notebooks/01_tiny.html").as_uri())
    browser.get(browser.find_element("link text", "mode").get_attribute("href"))
    entry = browser.find_element("css selector", "dt:target + dd")
    assert entry.text.startswith("One of the fixed patterns")
    assert "01_tiny.html" in entry.find_element("link text", "1").get_attribute("href")


def test_the_reproduction_page_counts_only_findings_and_links_to_their_table(browser, folder):
    browser.get((folder / "_build/html/book/reproduction.html").as_uri())
    counts = browser.find_element("css selector", "article table")
    assert counts.text.split()[-2:] == ["3", "1"]
    assert "Runs" in browser.find_element("css selector", "#set-ups table").text
    browser.get(counts.find_element("link text", "Tiny").get_attribute("href"))
    assert "within a factor of 1.5" in browser.find_element("css selector", ":target").text


def test_the_live_gaussian_process_agrees_with_numpy(browser):
    def simulator(x):
        return 150e3 / 10**x * (np.exp(-18e3 / 10**x) - np.exp(-35e3 / 10**x))

    def kernel(a, b):
        return np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * 10**-0.39 * 10**-0.39))

    browser.get((Path(__file__).parents[2] / "notebooks/assets/gaussian_process.html").as_uri())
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
