import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

from nirb_core.cache import cache_folder
from nirb_tools import RunsFailed, simulate
from nirb_tools.runner.cache import store_run


def calls():
    return [line.split() for line in Path("calls").read_text().splitlines()]


def finished():
    return list(cache_folder().glob("runs/*/*.nc"))


def assert_right(train, runs=5):
    assert train.sizes["sample"] == runs
    np.testing.assert_allclose(train.u, train.a * train.x + np.log10(train.b))


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_runs_are_labelled_single_threaded_and_cached_until_their_code_changes(study):
    train, validation = simulate(study, validation_runs=2, workers=2)
    assert_right(train)
    assert (validation.sizes["sample"], train.u.units, train.b.scale) == (2, "m", "log")
    assert {threads for _, threads in calls()} == {"1"}
    solver = Path("solver.py")
    solver.write_text(solver.read_text() + "# A comment changes nothing.\n")
    xr.testing.assert_identical(simulate(study)[0], train)
    assert len(calls()) == 7
    solver.write_text(solver.read_text().replace("a * x", "2 * a * x"))
    assert (simulate(study, workers=1)[0].u[:, -1] > train.u[:, -1]).all()
    assert simulate(study, settings={"cells": 3}, workers=1)[0].sizes["x"] == 3


@pytest.mark.parametrize("fault, cause", [("raise", "no convergence"), ("crash", "status 3")])
def test_a_failed_run_is_reported_costs_no_other_and_is_retried(study, fault, cause):
    Path(fault).touch()
    with pytest.raises(RunsFailed, match=rf"a=1\.[89].*{cause}"):
        simulate(study, workers=1)
    with pytest.warns(UserWarning, match="1 run failed"):
        assert_right(simulate(study, skip_failed=True)[0], runs=4)
    Path(fault).unlink()
    assert_right(simulate(study)[0])
    assert len(calls()) == 7


def test_a_killed_runner_loses_no_finished_run(study):
    Path("wait").touch()
    runner = subprocess.Popen(
        [sys.executable, "-m", "nirb_tools", "run", "study.yml", "-o", "u.nc", "--workers", "2"]
    )
    until(lambda: len(finished()) == 4 and Path("waiting").exists())
    for process in [psutil.Process(runner.pid), *psutil.Process(runner.pid).children(True)]:
        process.kill()
    runner.wait()
    Path("wait").unlink()
    assert not Path("u.nc").exists()
    assert_right(simulate(study)[0])
    assert len(calls()) == 6


def test_two_runners_share_one_cache(study):
    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(lambda _: simulate(study, workers=1)[0], range(2))
    assert_right(one)
    xr.testing.assert_identical(one.u, two.u)
    assert len(finished()) == 5


def test_a_failing_write_leaves_nothing_that_counts_as_finished(tmp_path, monkeypatch):
    def full_disk(self, path, **_):
        Path(path).write_text("half a file")
        raise OSError("No space left on device")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", full_disk)
    with pytest.raises(OSError, match="No space"):
        store_run(xr.Dataset({"u": 1.0}), tmp_path / "run.nc", {}, 0.0)
    assert not list(tmp_path.iterdir())


def test_a_shared_cache_is_read_and_never_written(study, monkeypatch, tmp_path):
    simulate(study, workers=1)
    shared, before = cache_folder(), set(cache_folder().rglob("*"))
    monkeypatch.setenv("NIRB_SHARED_CACHE", str(shared))
    monkeypatch.setenv("NIRB_CACHE", str(tmp_path / "own"))
    assert_right(simulate(study, validation_runs=1)[0])
    assert (len(calls()), len(finished())) == (6, 1)
    assert set(shared.rglob("*")) == before


def test_a_cluster_survives_the_loss_of_a_worker(study):
    from distributed import LocalCluster

    Path("wait").touch()
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    loopback |= {"worker_dashboard_address": "127.0.0.1:0"}
    loopback |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        result = pool.submit(simulate, study, scheduler=cluster.scheduler_address)
        until(lambda: Path("waiting").exists() and Path("waiting").read_text())
        held = psutil.Process(int(Path("waiting").read_text()))
        worker = held.parent()
        assert worker.pid != os.getpid()
        worker.kill()
        held.kill()
        Path("wait").unlink()
        assert_right(result.result(120)[0])
    assert len(calls()) >= 6
