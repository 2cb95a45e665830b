"""Race the library against SMT, EZyRB and pyMOR, and write data_manifests/measured/race.json.

    pip install ".[race,nn]" && python tests/benchmarks/race

Every fit has a process of its own and one thread, and they run one after another. The peers'
fitted models are cached, so a second race only times their predictions again.
"""

import gc
import hashlib
import importlib
import inspect
import json
import logging
import platform
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import cloudpickle
import entrants
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import nirb_core as nirb
from nirb_core.files.cache import cache_folder
from nirb_tools import load_manifest, simulate

RESULTS = Path(__file__).parents[3] / "data_manifests" / "measured" / "race.json"
#: The race's own validation runs and their seed, which no chapter uses, and a timed batch's size.
FRESH, SEED, BATCH = 30, 15, 100
SETS = {
    "Alps, topography": ("alps_combined", lambda runs: runs.topography),
    "Alps, uplift": ("alps_combined", lambda runs: runs.uplift),
    "Alps, vx at 200 km": ("alps_combined", lambda runs: runs.vx.sel(depth=200, method="nearest")),
    "infiltration": ("infiltration", lambda runs: runs.pressure_head),
    "convecting geothermal": ("geothermal_convecting", lambda runs: runs.temperature),
    "salt dome": ("salt_dome", lambda runs: runs.temperature),
}
OURS = {"nirb process": "gp", "nirb network": "nn"}
PACKAGES = ("nirb-book", "smt", "ezyrb", "pymor", "scikit-learn", "torch", "tensorflow", "numpy")


def load(name):
    study, select = SETS[name]
    manifest = load_manifest(study)
    manifest = manifest.model_copy(
        update={"seeds": manifest.seeds.model_copy(update={"validation": SEED})}
    )
    train, validation = simulate(manifest, profile="full", validation_runs=FRESH)
    return select(train).copy(), select(validation).copy()


def median_seconds(calls, rounds=9):
    """The calls take turns, since a machine's speed drifts. In its turn, each is repeated."""
    medians = np.empty((rounds, len(calls)))
    for turn, i in np.ndindex(medians.shape):
        times, end = [], time.perf_counter() + 0.15
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            calls[i]()
            times.append(time.perf_counter() - start)
        medians[turn, i] = np.median(times)
    return np.median(medians, axis=0)


def timed_fit(fit):
    """The result, its CPU time, and how far the process's peak memory rose above its start."""
    gc.collect()
    before, start = psutil.Process().memory_info().rss, time.process_time()
    Path("/proc/self/clear_refs").write_text("5")  # Linux forgets the peak so far.
    result = fit()
    seconds = time.process_time() - start
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return result, {"fit_seconds": seconds, "peak_bytes": max(0, peak - before)}


def store(result, path):
    buffers = []
    rest = cloudpickle.dumps(result, 5, buffers.append)
    path.write_bytes(cloudpickle.dumps((rest, [buffer.raw().tobytes() for buffer in buffers])))


def restore(path):
    """Arrays go into memory of NumPy's own, as after a fit. In a pickle's they are read slower."""
    rest, buffers = cloudpickle.loads(path.read_bytes())
    return cloudpickle.loads(rest, buffers=[np.frombuffer(b, np.uint8).copy() for b in buffers])


def inputs(entrant, runs, box):
    values = np.column_stack([runs[p.name] for p in box.parameters])
    return values if entrant in OURS else 2 * box.to_unit(values, False) - 1


def train_one(entrant, train, box, modes):
    """Fit, and say where the predictor and the cost of its fit are kept."""
    folder = cache_folder() / "race"
    folder.mkdir(exist_ok=True)
    if entrant in OURS:
        if OURS[entrant] == "nn":
            importlib.import_module("nirb_core.networks.keras_training")
        threadpool_limits(1)
        model, cost = timed_fit(lambda: nirb.fit(train, regressor=OURS[entrant]))
        store((model.evaluate, cost), path := folder / f"{OURS[entrant]}.parts")
        return path
    fit, module = entrants.PEERS[entrant]
    importlib.import_module(module)
    threadpool_limits(1)
    x, u = inputs(entrant, train, box), train.values.reshape(len(train), -1).astype(float)
    recipe = entrant, inspect.getsource(entrants), modes, version(module.partition(".")[0])
    key = hashlib.sha256(repr(recipe).encode() + x.tobytes() + u.tobytes()).hexdigest()
    if not (path := folder / f"{key[:32]}.parts").exists():
        store(timed_fit(lambda: fit(x, u, modes, train.sizes.get("time", 1))), path)
    return path


def judge(paths, fresh, box):
    """Each entrant's errors and costs."""
    from pymor.core.logger import set_log_levels

    set_log_levels({"pymor": "ERROR"})
    rows, ones, batches = [], [], []
    truth = fresh.values.reshape(FRESH, -1).astype(float)
    for entrant, path in paths.items():
        (predict, cost), asked = restore(path), inputs(entrant, fresh, box)
        threadpool_limits(1)
        errors = np.mean((predict(asked) - truth) ** 2, axis=1)
        rows.append({"rmse": np.sqrt(errors.mean()), "worst_run": np.sqrt(errors.max()), **cost})
        ones.append(partial(predict, asked[:1]))
        batches.append(partial(predict, np.resize(asked, (BATCH, asked.shape[1]))))
    for row, one, batch in zip(rows, median_seconds(ones), median_seconds(batches, 3), strict=True):
        row |= {"one_seconds": one, "batch_seconds": batch}
    return rows


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def main(only):
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)  # pyMOR logs every solve, which would count as its time.
    rows, names = [], [e for e in (*OURS, *entrants.PEERS) if not only or e.split()[0] in only]
    for name in SETS:
        train, fresh = load(name)
        ours = nirb.fit(train, regressor="polynomial")
        paths = {e: apart(train_one, e, train, ours.training.box, ours.n_modes) for e in names}
        for entrant, row in zip(names, apart(judge, paths, fresh, ours.training.box), strict=True):
            about = {"set": name, "units": train.units, "modes": ours.n_modes, "entrant": entrant}
            rows.append(about | {key: float(f"{value:.4g}") for key, value in row.items()})
            print(*rows[-1].values(), sep=" | ", flush=True)
    if not only:
        processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0]
        report = {
            "hardware": f"{processor.partition(': ')[2] or platform.machine()}, one thread",
            "versions": {"python": platform.python_version(), **{p: version(p) for p in PACKAGES}},
            "validation_runs": FRESH,
            "batch": BATCH,
            "results": rows,
        }
        RESULTS.write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
