"""``nirb predict`` beside Python on one table: CPU time, and the peak of memory.

Both go from the CSV file to the NetCDF file. They take turns in one process, so that a busy machine
slows both alike, and the least time of each counts. Imports and compilation do not count.

    python tests/benchmarks/predict_command.py
"""

import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_tools.cli import main

ROWS = 100_000
TURNS = 4
NAMES = list("abcd")


def python():
    nirb.load("model.nc").predict(pd.read_csv("cases.csv")).to_netcdf("out.nc")


def command():
    main(["predict", "model.nc", "cases.csv", "-o", "out.nc", "--overwrite"], standalone_mode=False)


def measure():
    seconds = {command: [], python: []}
    megabytes = {}  # The process's peak so far, so the one that needs less goes first.
    for _ in range(TURNS):
        for way, taken in seconds.items():
            start = time.process_time()
            way()
            taken.append(time.process_time() - start)
            kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # As Linux counts.
            megabytes.setdefault(way, kilobytes / 1024)
    said = [f"{w.__name__} {min(seconds[w]):.2f} s, {megabytes[w]:.0f} MB" for w in seconds]
    print(*said, f"ratio {min(seconds[command]) / min(seconds[python]):.2f}", sep="; ")


def compare(cells):
    random = np.random.default_rng(0)
    runs = random.random((60, len(NAMES)))
    values = np.sin(runs @ random.random((len(NAMES), cells)))
    coords = {name: ("sample", column) for name, column in zip(NAMES, runs.T, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        nirb.fit(xr.DataArray(values, coords, ("sample", "x"), "T")).save(f"{folder}/model.nc")
        cases = pd.DataFrame(random.uniform(0.1, 0.9, (ROWS, len(NAMES))), columns=NAMES)
        cases.to_csv(f"{folder}/cases.csv", index=False)
        line = [sys.executable, os.path.abspath(__file__), "measure"]
        said = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
        print(f"{ROWS:,} rows, {cells} cells:", said.stdout.splitlines()[-1])


if __name__ == "__main__":
    if sys.argv[1:]:
        measure()
    else:
        for cells in (10, 1000):
            compare(cells)
