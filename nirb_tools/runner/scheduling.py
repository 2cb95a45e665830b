"""Hand jobs to worker processes, through Dask's local scheduler or a Dask cluster."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from .processes import kill_tree
from .worker import Job

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)

#: Called as each job ends, with the cause of its failure or None.
Report = Callable[[Job, str | None], None]


class Workers:
    """Worker processes, one for each thread that asks, kept for as long as they suit the jobs."""

    def __init__(self) -> None:
        self._processes: dict[int, tuple[Any, subprocess.Popen[str]]] = {}

    def execute(self, job: Job) -> str | None:
        """Make sure that the job's run is cached. If that fails, return the cause."""
        if job.path.exists():  # Another runner got there first.
            return None
        try:
            job.path.parent.mkdir(parents=True, exist_ok=True)
            process = self._process_for(job)
            assert process.stdin and process.stdout
            print(json.dumps(asdict(job)), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            cause = json.loads(answer) if answer else f"the process died (status {process.wait()})"
        except OSError as error:
            cause = str(error)
        if cause:  # A failure may have left the solver in any state.
            self._stop(threading.get_ident())
        return cause

    def _process_for(self, job: Job) -> subprocess.Popen[str]:
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
        # Numba does not notice edits to a function that a cached one calls from another file.
        environment["NUMBA_CACHE_DIR"] = str(job.path.parent / "compiled")
        thread, setting = threading.get_ident(), (job.call, environment, os.getcwd())
        kept = self._processes.get(thread)
        if kept and kept[0] == setting and kept[1].poll() is None:
            return kept[1]
        self._stop(thread)
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "nirb_tools.runner.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )
        self._processes[thread] = setting, process
        return process

    def _stop(self, thread: int) -> None:
        _, process = self._processes.pop(thread, (None, None))
        if process:
            with suppress(OSError), process:
                kill_tree(process)

    def close(self) -> None:
        for thread in list(self._processes):
            self._stop(thread)


_standing = Workers()
atexit.register(_standing.close)


def execute(job: Job) -> str | None:
    """Run one job, in a process that stays for the next so that the solver is imported once."""
    return _standing.execute(job)


def run_locally(jobs: Sequence[Job], report: Report, workers: int | None) -> None:
    """Run jobs on this machine, ``workers`` at a time; by default one for each core."""
    import dask.threaded
    from dask.callbacks import Callback

    pool = Workers()
    # Dask starts with the highest keys, and the first runs should come first.
    by_key = {("run", -position): job for position, job in enumerate(jobs)}
    graph = {key: (partial(pool.execute, job),) for key, job in by_key.items()}
    try:
        with Callback(posttask=lambda key, cause, *_: report(by_key[key], cause)):
            dask.threaded.get(graph, list(graph), num_workers=workers)
    finally:
        pool.close()


def run_on_cluster(jobs: Sequence[Job], report: Report, address: str) -> None:
    """Run jobs on the Dask cluster whose scheduler is at ``address``.

    Its workers must see the manifest's folder and the cache under the same paths as we do. Dask
    gives the runs of a worker that dies to the others.
    """
    from distributed import Client, as_completed

    with Client(address, set_as_default=False) as client:
        futures = {client.submit(partial(execute, job), pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            try:
                cause = future.result()
            except Exception as error:
                cause = " ".join(f"{type(error).__name__}: {error}".split())
            report(futures[future], cause)
