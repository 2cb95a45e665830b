import os
import shutil
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

# The tests run side by side, so TensorFlow's threads would only get in the way.
os.environ.update(TF_NUM_INTEROP_THREADS="1", TF_NUM_INTRAOP_THREADS="1")

OUTSIDE = Path(os.environ.get("NIRB_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def outside():
    """Look up a file of other people's data by its relative path, or skip the test."""

    def find(name):
        if not (OUTSIDE / name).exists():
            pytest.skip(f"needs the outside file {name}; set NIRB_DATA to a folder that has it")
        return OUTSIDE / name

    return find


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's cache, or inherits their profile."""
    monkeypatch.setenv("NIRB_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("NIRB_PROFILE", raising=False)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The tests run side by side, so more threads for linear algebra would only get in the way."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium, driver = (
        next(filter(None, map(shutil.which, names)), ""),
        shutil.which("chromedriver"),
    )
    if not (chromium and driver):
        pytest.skip("needs Chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    for flag in f"{flags} disable-component-update disable-sync window-size=800,700".split():
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('chromium')}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture(scope="session")
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("needs Firefox and geckodriver on PATH")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    # The driver turns off updates and telemetry. Offline, nothing else can call out either.
    options.add_argument("--offline")
    for name in ("network.captive-portal-service.enabled", "network.connectivity-service.enabled"):
        options.set_preference(name, False)
    options.set_preference("network.dns.disabled", True)
    options.set_preference("dom.w3c_touch_events.enabled", 1)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as session:
        session.set_window_size(800, 700)
        yield session
