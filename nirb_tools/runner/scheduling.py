"""Hand jobs to worker processes, through Dask's local scheduler or a Dask cluster.

Dask decides which job goes where. Its own processes do not run the solver, since they would not
import edited code afresh, and one crash would end the runs of every thread beside it.
"""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import psutil

from .cache import Record
from .job import Failed, ForwardModel, Job
from .processes import is_alive, stop_family

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)

#: Called as each job ends. If it raises, all other jobs are stopped.
Report = Callable[[Job, Record | Failed], None]


def threads(model: ForwardModel) -> int:
    """The numerical threads of one run. OpenMP allows a list, of which the first counts."""
    return int(model.environment.get("OMP_NUM_THREADS", "1").partition(",")[0])


def _environment(model: ForwardModel) -> dict[str, str]:
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads(model)))
    # Runs start in other folders, where a relative path would mean something else.
    for name in ("NIRB_CACHE", "NIRB_SHARED_CACHE", "NIRB_DATA", "PATH", "PYTHONPATH"):
        if environment.get(name):
            folders = map(os.path.expanduser, environment[name].split(os.pathsep))
            environment[name] = os.pathsep.join(map(os.path.abspath, folders))
    # Numba does not notice edits to a function that a cached one calls from another file.
    environment["NUMBA_CACHE_DIR"] = str(model.results / "compiled")
    return environment


class Worker:
    """A process that runs one forward model, and a guard that stops it if this one dies."""

    def __init__(self, model: ForwardModel) -> None:
        self._model, self._environment = model, _environment(model)
        self._latest: Record | None = None
        self._stopping = threading.Lock()
        model.scratch.mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.mkdtemp(dir=model.scratch)
        self._process = self._start("worker", self._scratch)
        self._handle = psutil.Process(self._process.pid)
        self._guard = self._start("processes", str(self._process.pid), self._scratch)

    def _start(self, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", f"nirb_tools.runner.{module}", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            start_new_session=True,
        )

    def suits(self, model: ForwardModel) -> bool:
        """Whether it is for this model, and holds in memory nothing that has changed since."""
        if (self._model, self._environment) != (model, _environment(model)):
            return False
        if not is_alive(self._handle):
            return False
        return not (self._latest and model.surroundings.changed(self._latest.dependencies, {}))

    def ask(self, job: Job) -> Record | Failed:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            return Failed(f"the process died (status {self._process.returncode})")
        if isinstance(answer, Record):
            self._latest = answer
        return answer

    def stop(self) -> None:
        """Stop it and all that it started. Any thread may call this, and more than once."""
        with self._stopping:
            if self._process.returncode is not None:
                return
            stop_family(self._process.pid)
            self._guard.kill()
            for process in (self._guard, self._process):
                with suppress(OSError), process:  # Closes the pipes.
                    process.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)


class Workers:
    """Workers, one for each thread that asks, kept for as long as they suit the jobs."""

    def __init__(self) -> None:
        self._workers: dict[int, Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    def execute(self, job: Job) -> Record | Failed:
        """Run a job, and cache its result."""
        thread, answer = threading.get_ident(), None
        try:
            answer = self._worker(thread, job.model).ask(job)
        except OSError as error:
            answer = Failed.of(error)
        finally:
            if not isinstance(answer, Record):  # A failure may have left the solver in any state.
                self.stop(thread)
        return answer

    def _worker(self, thread: int, model: ForwardModel) -> Worker:
        if (worker := self._workers.get(thread)) and worker.suits(model):
            return worker
        self.stop(thread)
        with self._lock:
            if self._closed:
                raise InterruptedError("the ensemble was stopped")
            worker = self._workers[thread] = Worker(model)
        return worker

    def stop(self, thread: int) -> None:
        if worker := self._workers.get(thread):
            worker.stop()
            self._workers.pop(thread, None)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for thread in list(self._workers):
            self.stop(thread)


_standing = Workers()
atexit.register(_standing.close)


def run_here(jobs: Sequence[Job], report: Report) -> None:
    """Run jobs one by one, in a process that stays so that the solver is imported only once."""
    for job in jobs:
        report(job, _standing.execute(job))


def run_locally(jobs: Sequence[Job], report: Report, workers: int | None) -> None:
    """Run jobs on this machine, ``workers`` at a time; by default, as many as fill its cores."""
    import dask.threaded
    from dask.system import CPU_COUNT

    workers = workers or max(1, CPU_COUNT // threads(jobs[0].model))
    pool = Workers()
    # Dask starts with the keys that sort last as text, and the first runs should come first.
    by_key = {f"run-{len(jobs) - position:07d}": job for position, job in enumerate(jobs)}
    graph = {key: (partial(pool.execute, job),) for key, job in by_key.items()}
    # Dask's five callbacks, given here so that they see no other computation of this process.
    callbacks = [(None, None, None, lambda key, answer, *_: report(by_key[key], answer), None)]
    try:
        dask.threaded.get(graph, list(graph), num_workers=workers, callbacks=callbacks)
    finally:
        pool.close()


def run_on_cluster(jobs: Sequence[Job], report: Report, address: str) -> None:
    """Run jobs on the Dask cluster whose scheduler is at ``address``.

    Its workers must see the manifest's folder and the cache under the same paths as we do. Dask
    gives the runs of a worker that dies to the others.
    """
    from distributed import Client, as_completed

    with Client(address, set_as_default=False) as client:
        futures = {
            client.submit(partial(_execute_while_wanted, job), pure=False): job for job in jobs
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                answer = future.result()
            except Exception as error:
                answer = Failed.of(error)
            report(futures[future], answer)


def _execute_while_wanted(job: Job) -> Record | Failed:
    """Dask cancels the tasks of a runner that has gone, but lets those under way go on."""
    from distributed import get_worker

    dask_worker = get_worker()
    task = dask_worker.state.tasks[dask_worker.get_current_task()]
    thread, done = threading.get_ident(), threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            if task.state == "cancelled":
                _standing.stop(thread)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return _standing.execute(job)
    finally:
        done.set()
        watcher.join()
