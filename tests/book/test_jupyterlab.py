"""A chapter in a JupyterLab that has no settings and trusts nothing, as in a fresh clone."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).parents[2]
CHAPTER = "notebooks/02_gaussian_processes.ipynb"
#: Nothing asks the internet for news, and all cells are drawn at once, as if scrolled through.
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


@pytest.fixture
def lab(browser, tmp_path):
    """The address of ``nirb lab``, started in a copy of the book's folder of notebooks."""
    for part in ("book", "notebooks"):
        shutil.copytree(ROOT / part, tmp_path / part)
    for name, settings in SETTINGS.items():
        path = tmp_path / f".config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    private = {
        f"JUPYTER_{kind.upper()}_DIR": str(tmp_path / f".{kind}")
        for kind in ("config", "data", "runtime")
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options.append("--LabApp.extension_manager=readonly")
    command = [sys.executable, "-m", "nirb_tools", "lab", *options]
    server = psutil.Popen(
        command, cwd=tmp_path / "notebooks", env=os.environ | private, stderr=subprocess.DEVNULL
    )
    try:
        opening = WebDriverWait(tmp_path / ".runtime", 120)
        opening.until(lambda folder: list(folder.glob("jpserver-*.html")))  # It is written last.
        about = json.loads(next(tmp_path.glob(".runtime/jpserver-*.json")).read_text())
        yield f"{about['url']}lab/tree/{CHAPTER}?token={about['token']}"
    finally:
        browser.get("about:blank")
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def test_a_chapter_shows_no_markup_and_is_not_changed_by_opening_it(browser, lab, tmp_path):
    def text(selector):
        return browser.find_element("css selector", selector).get_attribute("textContent")

    wait = WebDriverWait(browser, 180)
    browser.get(lab)
    wait.until(lambda _: "| Idle" in text("body") and "Further reading" in text(".jp-Notebook"))
    shown = browser.execute_script(
        "return [...document.querySelectorAll('.myst')].map(cell => cell.textContent).join(' ')"
    )
    assert "What you will learn" in shown and "minutes" in shown  # A box, and an exercise's time.
    assert not [markup for markup in ("```", "{exercise", "{cite", "$$") if markup in shown]
    assert "choose Trust Notebook" in text(".jp-Notebook")

    path = tmp_path / CHAPTER
    before = path.stat().st_mtime_ns
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("s").key_up(Keys.CONTROL).perform()
    wait.until(lambda _: path.stat().st_mtime_ns > before and "Saving completed" in text("body"))
    for name in (CHAPTER, CHAPTER.replace(".ipynb", ".py")):
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
