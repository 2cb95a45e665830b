"""make refuses a system on which the pinned packages do not install, before it creates anything."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRETENCE = """
import platform
platform.python_version = lambda: {0!r}
platform.system = lambda: {1!r}
platform.machine = lambda: {2!r}
platform.mac_ver = lambda: ({3!r},)
platform.libc_ver = lambda: ("glibc", {3!r})
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    "system, answer",
    [
        (("3.14.0", "Linux", "x86_64", "2.36"), "3.11, 3.12 or 3.13"),
        (("3.9.18", "Linux", "x86_64", "2.36"), "3.11, 3.12 or 3.13"),
        (("3.12.1", "Darwin", "x86_64", "15.1"), "Apple silicon"),
        (("3.12.1", "Darwin", "arm64", "14.7.1"), "macOS 15"),
        (("3.11.7", "Linux", "x86_64", "2.17"), "glibc 2.28"),
        (("3.11.7", "Linux", "aarch64", "2.28"), "creating"),
        (("3.13.0", "Darwin", "arm64", "26.0"), "creating"),
    ],
)
def test_make_goes_on_only_where_the_pins_install(tmp_path, system, answer):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(PRETENCE.format(*system))
    (tmp_path / "venv.py").write_text("raise SystemExit('creating')")
    made = subprocess.run(
        ["make", "book", f"PYTHON='{sys.executable}'"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert made.returncode and answer in made.stderr
