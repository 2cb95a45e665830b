"""Peak memory and CPU time of `nirb fit`, on 200 runs of half a million and of 5 million cells.

It writes 4.4 GB to the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import nirb_core as nirb
from nirb_tools.files.snapshot_files import write_snapshots

PARAMETERS = [nirb.Parameter("a", 1, 3), nirb.Parameter("b", 0, 1), nirb.Parameter("c", 0.2, 0.5)]


def runs(design, cells):
    x = np.linspace(0, 1, cells, dtype="f4")
    for a, b, c in design.to_numpy().tolist():
        yield xr.Dataset({"u": ("cell", np.sin(a * x) + np.exp(-(((x - b) / c) ** 2)))})


if __name__ == "__main__":
    design, seconds = nirb.latin_hypercube(PARAMETERS, 200), []
    for cells in (500_000, 5_000_000):
        with tempfile.TemporaryDirectory() as folder:
            snapshots = Path(folder, "runs.nc")
            write_snapshots(snapshots, partial(runs, design, cells), design, PARAMETERS)
            command = [
                sys.executable,
                "-m",
                "nirb_tools",
                "fit",
                snapshots,
                "-o",
                Path(folder, "model.nc"),
            ]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            process = subprocess.Popen(command, env=one_thread, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds.append(usage.ru_utime + usage.ru_stime)
            print(f"{cells:,} cells: {seconds[-1]:.0f} s, peak {usage.ru_maxrss / 1e6:.2f} GB")
    print(f"Ten times the cells take {seconds[1] / seconds[0]:.1f} times as long.")
