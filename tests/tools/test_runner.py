import decimal
import errno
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

from nirb_core.files.cache import cache_folder
from nirb_tools import RunsFailed, load_manifest, simulate
from nirb_tools.runner.cache import Record, store_run
from nirb_tools.runner.processes import is_alive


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


@pytest.mark.parametrize(
    "fault, cause", [("raise", "no convergence"), ("crash", "status 3"), ("nan", "u is all NaN")]
)
def test_a_failed_run_is_reported_costs_no_other_and_is_retried(study, fault, cause):
    Path(fault).touch()
    with pytest.raises(RunsFailed, match=rf"a=1\.[89].*{cause}"):
        simulate(study, workers=1)
    with pytest.warns(UserWarning, match="1 run failed"):
        assert_right(simulate(study, skip_failed=True)[0], runs=4)
    Path(fault).unlink()
    assert_right(simulate(study)[0])
    assert len(calls()) == 7


def waiting():
    """The worker of the run that waits, and the solver that it started."""
    until(lambda: Path("waiting").exists() and Path("waiting").read_text())
    processes = [psutil.Process(int(pid)) for pid in Path("waiting").read_text().split()]
    Path("waiting").unlink()
    return processes


def start_runner(*options):
    line = [sys.executable, "-m", "nirb_tools", "run", "study.yml", "-o", "u.nc", *options]
    return subprocess.Popen(line)


def test_a_killed_runner_leaves_no_process_and_loses_no_finished_run(study):
    Path("wait").touch()
    runner = start_runner("--workers", "2")
    until(lambda: len(list(cache_folder().glob("runs/*/*.json"))) == 4)
    assert all(map(is_alive, waiting()))
    family = psutil.Process(runner.pid).children(recursive=True)
    runner.kill()
    runner.wait()
    until(lambda: not any(map(is_alive, family)))
    Path("wait").unlink()
    assert not Path("u.nc").exists() and not list(cache_folder().glob("scratch/*"))
    assert_right(simulate(study)[0])
    assert len(calls()) == 6


def test_a_solver_does_not_outlive_its_worker(study):
    Path("wait").touch()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(simulate, study, workers=1)
        worker, solver = waiting()
        worker.kill()
        assert isinstance(result.exception(120), RunsFailed)
    assert not is_alive(solver)


def test_two_runners_share_one_cache(study):
    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(lambda _: simulate(study, workers=1)[0], range(2))
    assert_right(one)
    xr.testing.assert_identical(one.u, two.u)
    assert len(finished()) == 5


def test_a_failing_write_leaves_nothing_that_counts_as_finished(tmp_path, monkeypatch):
    def full_disk(self, path, **_):
        Path(path).write_text("half a file")
        raise RuntimeError("NetCDF: HDF error")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", full_disk)
    with pytest.raises(OSError, match="could not be written") as caught:
        store_run(xr.Dataset({"u": 1.0}), Record(tmp_path / "run.json", {}, {}, 0.0))
    assert caught.value.errno == errno.ENOSPC
    assert not list(tmp_path.iterdir())


def test_a_full_disk_stops_the_ensemble_at_once(study):
    solver = Path("solver.py")
    full = "raise OSError(28, 'No space left on device')\n    x = np"
    solver.write_text(solver.read_text().replace("x = np", full))
    with pytest.raises(OSError, match=f"Cannot write to the cache, {cache_folder()}.*No space"):
        simulate(study, workers=1)
    assert len(calls()) == 1


def test_a_cache_that_cannot_be_written_stops_it_before_any_run(study, monkeypatch):
    monkeypatch.setenv("NIRB_CACHE", str(study / "cache"))  # Permissions would not stop root.
    with pytest.raises(OSError, match="Cannot write to the cache, .*study.yml"):
        simulate(study)
    assert not Path("calls").exists()


def test_a_mismatch_shows_at_the_second_run_and_again_on_resuming(study):
    solver = Path("solver.py")
    solver.write_text(solver.read_text().replace('"units": "m"', '"units": str(a)'))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"run 1 .* its u is in .* are \S+nc and \S+nc"):
            simulate(study, workers=1)
        assert len(calls()) == 2


def test_a_table_with_fifteen_digits_finds_its_runs(study, command):
    command("run study.yml -o u.nc --workers 1")
    table = load_manifest(study).table()
    for rounding in (decimal.ROUND_HALF_UP, decimal.ROUND_DOWN):
        shortened = decimal.Context(15, rounding).create_decimal
        table.to_csv("runs.csv", float_format=lambda x, f=shortened: str(f(repr(float(x)))))
        command("run study.yml runs.csv -o again.nc --overwrite")
        assert (xr.load_dataset("again.nc").a.values != table.a.values).any()
        assert len(calls()) == 5
    table.iloc[0, table.columns.get_loc("a")] *= 1 + 1e-13
    table.to_csv("runs.csv")
    command("run study.yml runs.csv -o again.nc --overwrite")
    assert len(calls()) == 6


def test_a_shared_cache_is_read_and_never_written(study, monkeypatch, tmp_path):
    simulate(study, workers=1)
    shared, before = cache_folder(), set(cache_folder().rglob("*"))
    monkeypatch.setenv("NIRB_SHARED_CACHE", str(shared))
    monkeypatch.setenv("NIRB_CACHE", str(tmp_path / "own"))
    assert_right(simulate(study, validation_runs=1)[0])
    assert (len(calls()), len(finished())) == (6, 1)
    assert set(shared.rglob("*")) == before


def test_a_cluster_stops_the_solvers_of_a_lost_runner_and_survives_a_lost_worker(study):
    from distributed import LocalCluster

    Path("wait").touch()
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    loopback |= {"worker_dashboard_address": "127.0.0.1:0"}
    loopback |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        runner = start_runner("--scheduler", cluster.scheduler_address)
        held = waiting()
        runner.terminate()
        runner.wait()
        until(lambda: not any(map(is_alive, held)))

        result = pool.submit(simulate, study, scheduler=cluster.scheduler_address)
        held = waiting()
        dask_worker = held[0].parent()
        assert dask_worker.pid != os.getpid()
        Path("wait").unlink()
        dask_worker.kill()
        assert_right(result.result(120)[0])
        until(lambda: not any(map(is_alive, held)))
    assert len(calls()) >= 7
