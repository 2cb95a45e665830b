"""The process in which a forward model runs.

It takes pickled jobs of one model from standard input, caches each run, and answers on standard
output. A solver that crashes takes nothing else with it, and an edited one is imported afresh.
"""

from __future__ import annotations

import os
import pickle
import shutil
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from .cache import Record, store_run
from .comparison import layout_digest
from .function import FunctionRunner
from .job import Failed, ForwardModel, FunctionCall, Job, Result
from .program import run_program
from .provenance.fingerprint import digest, file_digest


def perform(job: Job, run: Callable[[Job], Result]) -> Record:
    """Run the forward model and cache what it gives."""
    _check_unchanged(job)
    made = run(job)
    _check_unchanged(job)
    # Runs that differ only in what they read lie side by side.
    path = job.model.results / f"{job.key}-{digest(made.dependencies)[:16]}.json"
    kept = made.folder if job.model.keep_folders else None
    output = str(kept or path.with_suffix(".nc"))
    layout = layout_digest(made.fields)
    record = Record(
        path, job.keywords, made.dependencies, made.seconds, output, layout, made.ending
    )
    store_run(made.fields, record)
    if made.folder and not kept:
        shutil.rmtree(made.folder, ignore_errors=True)
    return record


def _prepared(model: ForwardModel, scratch: Path) -> Callable[[Job], Result]:
    if isinstance(model.call, FunctionCall):
        return FunctionRunner(model, model.call, scratch).run
    return partial(run_program, call=model.call)


def _check_unchanged(job: Job) -> None:
    for path, expected in job.model.sources.items():
        if file_digest(path) != expected:
            raise RuntimeError(f"{path} was changed while the ensemble was running")


def serve(scratch: Path) -> None:
    """Work until standard input closes. Whatever a solver prints goes to its run's log."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+") as nothing:
        os.dup2(nothing.fileno(), 0)
    if sys.platform != "win32":
        # If a function's forked helpers held the pipe open, our death would go unnoticed.
        os.register_at_fork(after_in_child=lambda: os.dup2(0, answers.fileno(), inheritable=False))
    run = None
    while requests.peek():
        job = pickle.load(requests)
        answer: Record | Failed
        try:
            with job.log.open("w") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            run = run or _prepared(job.model, scratch)
            answer = perform(job, run)
        except Exception as error:
            with suppress(OSError):  # The disk may be full.
                traceback.print_exc()
            answer = Failed.of(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
