"""CPU time and peak memory at the usual size of a study, and at ten times that or more.

Each job has a process of its own, and one thread.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import nirb_core as nirb

PARAMETERS = [
    nirb.Parameter("place", 0.3, 0.7),
    nirb.Parameter("width", 0.1, 0.3, "log"),
    nirb.Parameter("speed", 0, 0.3),
    nirb.Parameter("tilt", -1, 1),
]


def pulses(runs, cells, times=None, seed=0):
    design = nirb.random_design(PARAMETERS, runs, seed)
    given = {p.name: xr.DataArray(design[p.name].values, dims="sample") for p in PARAMETERS}
    place, width, speed, tilt = given.values()
    x = xr.DataArray(np.linspace(0, 1, cells), dims="x")
    t = 1.0 if times is None else xr.DataArray(t := np.linspace(0, 1, times), {"time": t})
    field = np.exp(-(((x - place - speed * t) / width) ** 2)) + tilt * x**2
    return field.transpose("sample", ..., "x").assign_coords(given)


def validate(times):
    model, fresh = nirb.fit(pulses(50, 100, times)), pulses(20, 100, times, seed=1)
    model.predict(fresh[:1], extrapolate=True)  # Compiled code is loaded on first use.
    start = time.process_time()
    model.validate(fresh)
    return time.process_time() - start, ""


def fit_and_save(runs, cells):
    train, start = pulses(runs, cells), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        (model := nirb.fit(train)).save(Path(folder, "model.nc"))
    seconds, band = time.process_time() - start, model.coverage(pulses(500, cells, seed=1))
    return seconds, f"{model.n_modes} modes, RMSE {band.rmse:.1e}, coverage {band.coverage:.0%}"


def measure(job, *size):
    with threadpool_limits(1):
        seconds, note = job(*size)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, note


JOBS = {
    "validate, 100 stored times": (validate, 100),
    "validate, 1,000 stored times": (validate, 1000),
    "fit with error bars, 500 runs of 2,000 cells": (fit_and_save, 500, 2000),
    "fit with error bars, 5,000 runs of 2,000 cells": (fit_and_save, 5000, 2000),
    "fit with error bars, 5,000 runs of 10,000 cells": (fit_and_save, 5000, 10_000),
}

if __name__ == "__main__":
    for name, job in JOBS.items():
        with ProcessPoolExecutor(1) as pool:
            seconds, peak, note = pool.submit(measure, *job).result()
        print(f"{name}: {seconds:.2f} s, peak {peak:.2f} GB. {note}", flush=True)
