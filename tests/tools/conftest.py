import os
import shlex

import pytest
from click.testing import CliRunner

from nirb_tools.cli import main

#: It logs each call. Files in the test's folder make it fail, crash or wait.
SOLVER = """
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import xarray as xr

TEST = Path(os.environ["TEST_FOLDER"])


def solve(a, b, cells=5):
    with open(TEST / "calls", "a") as log:
        print(os.getpid(), os.environ["OMP_NUM_THREADS"], file=log)
    if a > 1.8 and (TEST / "raise").exists():
        raise ArithmeticError("no convergence")
    if a > 1.8 and (TEST / "crash").exists():
        os._exit(3)
    if a > 1.8 and (TEST / "nan").exists():
        a = np.nan
    if a > 1.8 and (TEST / "wait").exists():
        solver = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        (TEST / "waiting").write_text(f"{os.getpid()} {solver.pid}")
        solver.wait()
    x = np.linspace(0, 1, cells)
    return xr.Dataset({"u": ("x", a * x + np.log10(b), {"units": "m"})}, {"x": x})
"""
MANIFEST = """
forward: solver:solve
parameters:
  a: {range: [1, 2]}
  b: {range: [1e19, 1e21], scale: log, units: Pa s}
training_runs: 5
validation_runs: 0
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A manifest in the current folder. One of its five runs has a > 1.8."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEST_FOLDER", str(tmp_path))
    (tmp_path / "solver.py").write_text(SOLVER)
    (tmp_path / "study.yml").write_text(MANIFEST)
    return tmp_path / "study.yml"


@pytest.fixture
def command(tmp_path):
    """Run a line of the command in the test's folder, and return what it printed."""

    def run(line, status=0):
        before = os.getcwd()
        os.chdir(tmp_path)
        try:
            result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        finally:
            os.chdir(before)
        assert result.exit_code == status, result.output
        return result.output

    return run
