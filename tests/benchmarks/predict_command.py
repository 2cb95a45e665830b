"""``nirb predict`` beside Python on one table: CPU time, and the peak of memory.

Each is a process of its own, from the CSV file to the NetCDF file. The time is taken after the
imports and one first prediction, which both need, and is the least of three.

    python tests/benchmarks/predict_command.py
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_tools.cli import main

ROWS = 100_000
NAMES = list("abcd")


def python(table):
    nirb.load("model.nc").predict(pd.read_csv(table)).to_netcdf("out.nc")


def command(table):
    main(["predict", "model.nc", table, "-o", "out.nc", "--overwrite"], standalone_mode=False)


def measure(way):
    way("one.csv")
    seconds = min(timeit.repeat(lambda: way("cases.csv"), "gc.enable()", time.process_time, 3, 1))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB.
    print(f"{way.__name__} {seconds:.2f} s, {megabytes:.0f} MB")


def compare(cells):
    random = np.random.default_rng(0)
    runs = random.random((60, len(NAMES)))
    values = np.sin(runs @ random.random((len(NAMES), cells)))
    coords = {name: ("sample", column) for name, column in zip(NAMES, runs.T, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        nirb.fit(xr.DataArray(values, coords, ("sample", "x"), "T")).save(f"{folder}/model.nc")
        cases = pd.DataFrame(random.uniform(0.1, 0.9, (ROWS, len(NAMES))), columns=NAMES)
        cases.to_csv(f"{folder}/cases.csv", index=False)
        cases[:1].to_csv(f"{folder}/one.csv", index=False)
        for way in ("python", "command"):
            line = [sys.executable, os.path.abspath(__file__), way]
            said = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
            print(f"{ROWS:,} rows, {cells} cells:", said.stdout.splitlines()[-1])


if __name__ == "__main__":
    if sys.argv[1:]:
        measure({"python": python, "command": command}[sys.argv[1]])
    else:
        for cells in (10, 1000):
            compare(cells)
