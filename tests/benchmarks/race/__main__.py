"""Race the library against SMT, EZyRB and pyMOR, and write data_manifests/measured/race.json.

    pip install ".[race,nn]" && python tests/benchmarks/race

MODFLOW 6 must be on the PATH as ``mf6``. It is ``modflow6`` on conda-forge.

Every fit has a process of its own and one thread, they run one after another, and all times are
CPU times. Each set's result is cached, and so is each peer's fitted model. An interrupted race
resumes, and after a change to the library a peer is fitted again only if its inputs have changed.
"""

import gc
import hashlib
import importlib
import inspect
import json
import logging
import platform
import shutil
import subprocess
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
import sets
from threadpoolctl import threadpool_limits

import nirb_core as nirb
from nirb_core.files.cache import cache_folder

RESULTS = Path(__file__).parents[3] / "data_manifests" / "measured" / "race.json"
#: The size of a timed batch of predictions.
BATCH = 100
OURS = {"nirb process": "gp", "nirb network": "nn"}
PACKAGES = "nirb-book smt ezyrb pymor scikit-learn torch tensorflow numpy ogs flopy"


def median_seconds(calls, rounds=9):
    """The calls take turns, since a machine's speed drifts. In its turn, each is repeated."""
    medians = np.empty((rounds, len(calls)))
    for turn, i in np.ndindex(medians.shape):
        times, end = [], time.process_time() + 0.15
        while not times or time.process_time() < end:
            start = time.process_time()
            calls[i]()
            times.append(time.process_time() - start)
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


def cached(recipe, *arrays):
    """The file for a result that depends on these things alone."""
    key = hashlib.sha256(repr(recipe).encode())
    for array in arrays:
        key.update(array.tobytes())
    folder = cache_folder() / "race"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{key.hexdigest()[:32]}.parts"


def store(result, path):
    """The file gets its name last, so that an interruption leaves no half of one."""
    buffers = []
    rest = cloudpickle.dumps(result, 5, buffers.append)
    draft = path.with_suffix(".draft")
    draft.write_bytes(cloudpickle.dumps((rest, [buffer.raw().tobytes() for buffer in buffers])))
    draft.replace(path)


def restore(path):
    """Arrays go into memory of NumPy's own, as after a fit. In a pickle's they are read slower."""
    rest, buffers = cloudpickle.loads(path.read_bytes())
    return cloudpickle.loads(rest, buffers=[np.frombuffer(b, np.uint8).copy() for b in buffers])


def inputs(entrant, runs, box):
    values = np.column_stack([runs[p.name] for p in box.parameters])
    return values if entrant in OURS else 2 * box.to_unit(values, False) - 1


def train_one(entrant, train, box, modes):
    """Fit, and say where the predictor and the cost of its fit are kept."""
    if entrant in OURS:
        if OURS[entrant] == "nn":
            importlib.import_module("nirb_core.networks.keras_training")
        threadpool_limits(1)
        model, cost = timed_fit(lambda: nirb.fit(train, regressor=OURS[entrant]))
        store((model.evaluate, cost), path := cached(entrant))
        return path
    fit, module = entrants.PEERS[entrant]
    importlib.import_module(module)
    threadpool_limits(1)
    x, u = inputs(entrant, train, box), train.values.reshape(len(train), -1).astype(float)
    recipe = entrant, inspect.getsource(entrants), modes, version(module.partition(".")[0])
    if not (path := cached(recipe, x, u)).exists():
        store(timed_fit(lambda: fit(x, u, modes, train.sizes.get("time", 1))), path)
    return path


def judge(paths, fresh, box):
    """Each entrant's errors and costs."""
    from pymor.core.logger import set_log_levels

    set_log_levels({"pymor": "ERROR"})
    rows, ones, batches = [], [], []
    truth = fresh.values.reshape(len(fresh), -1).astype(float)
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


def race(name, train, fresh, names):
    """What our default chose for one set, and a row of results for each entrant."""
    default = nirb.fit(train)
    # The peers get the logarithms that our default chose. It may fit a root of the field, which
    # they do not, so they get no fewer modes than we would keep of the plain field.
    plain = nirb.fit(train, transform="none")
    transform = default.reduced.transform
    box, modes = default.training.box, max(default.n_modes, plain.n_modes)
    paths = {entrant: apart(train_one, entrant, train, box, modes) for entrant in names}
    rows = [
        {"set": name, "entrant": entrant} | {key: rounded(value) for key, value in row.items()}
        for entrant, row in zip(names, apart(judge, paths, fresh, box), strict=True)
    ]
    scales = zip(box.parameters, default.training.scales, strict=True)
    about = {
        "set": name,
        "outside": name in sets.OUTSIDE,
        "units": train.units,
        "parameters": len(box.parameters),
        "training_runs": len(train),
        "validation_runs": len(fresh),
        "modes": modes,
        "power": transform.power,
        "bounded": bool(np.isfinite([transform.low, transform.high]).any()),
        "changed_scales": {p.name: scale for p, scale in scales if scale != p.scale},
        "rmse_without_transform": rounded(plain.validate(fresh).rmse),
    }
    return about, rows


def rounded(value):
    return float(f"{float(value):.4g}")


def race_or_resume(name, names):
    """A set is raced again only if its runs, the library, the race or a package has changed."""
    train, fresh = sets.load(name)
    library = Path(nirb.__file__).parent.rglob("*.py")
    code = [path.read_text() for path in sorted([*library, *sets.HERE.glob("*.py")])]
    recipe = name, names, code, [version(package) for package in PACKAGES.split()]
    path = cached(recipe, train.values, fresh.values)
    if not path.exists():
        store(race(name, train, fresh, names), path)
    return restore(path)


def versions():
    modflow = subprocess.run(["mf6", "--version"], capture_output=True, text=True, check=True)
    packages = {package: version(package) for package in PACKAGES.split()}
    return {"python": platform.python_version(), **packages, "mf6": modflow.stdout.split()[1]}


def main(only):
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)  # pyMOR logs every solve, which would count as its time.
    if not (shutil.which("mf6") and shutil.which("ogs")):
        sys.exit("The race needs MODFLOW 6 (mf6) and OpenGeoSys (ogs) on the PATH.")
    names = [e for e in (*OURS, *entrants.PEERS) if not only or e.split()[0] in only]
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].split("\n")[0]
    report = {
        "hardware": f"{processor.partition(': ')[2] or platform.machine()}, one thread",
        "versions": versions(),
        "batch": BATCH,
        "sets": [],
        "results": [],
    }
    for name in (*sets.BOOK, *sets.OUTSIDE):
        about, rows = race_or_resume(name, names)
        report["sets"].append(about)
        report["results"] += rows
        for row in rows:
            print(*row.values(), sep=" | ", flush=True)
    if not only:
        RESULTS.write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
