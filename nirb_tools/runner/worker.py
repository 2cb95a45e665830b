"""The process in which a forward model runs.

It reads one job a line from standard input, caches the run, and answers with one line. A solver
that crashes therefore takes nothing else with it, and one that was edited is imported afresh.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from .cache import store_run
from .fingerprint import file_digest
from .processes import cpu_seconds
from .program import call_program


@dataclass(frozen=True)
class Job:
    """One run, as plain data that can be sent to another process or machine."""

    call: dict[str, Any]
    keywords: dict[str, Any]
    #: The digests, by path, that the cache key was made from.
    sources: dict[str, str]
    target: str

    @property
    def path(self) -> Path:
        return Path(self.target)

    @property
    def log(self) -> Path:
        return self.path.with_suffix(".log")


def perform(job: Job) -> None:
    """Run the forward model and cache what it returns."""
    _check_unchanged(job)
    if "command" in job.call:
        run, seconds = call_program(job.keywords, job.call)
    else:
        run, seconds = _call_function(job.keywords, **job.call)
    _check_unchanged(job)
    store_run(run, job.path, job.keywords, seconds)


def _call_function(
    keywords: dict[str, Any], module: str, function: str, folder: str | None, search_path: list[str]
) -> tuple[xr.Dataset, float]:
    sys.path[:] = dict.fromkeys(filter(None, [folder, *search_path, *sys.path]))
    if folder:
        os.chdir(folder)
    forward = getattr(importlib.import_module(module), function)
    xr.Dataset({"x": [0.0], "y": 0.0})  # The first Dataset imports much; that is not solver time.
    start = cpu_seconds()
    run = forward(**keywords)
    seconds = cpu_seconds() - start
    if not isinstance(run, xr.Dataset):
        raise TypeError(f"{function} must return an xarray.Dataset, not {type(run).__name__}")
    return run, seconds


def _check_unchanged(job: Job) -> None:
    for path, expected in job.sources.items():
        if file_digest(Path(path)) != expected:
            raise RuntimeError(f"{path} was changed while the ensemble was running")


def serve() -> None:
    """Work until standard input closes. Whatever a solver prints goes to its run's log."""
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for line in requests:
        job, cause = Job(**json.loads(line)), None
        try:
            with job.log.open("w") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            perform(job)
        except Exception as error:
            traceback.print_exc()
            cause = " ".join(f"{type(error).__name__}: {error}".split())
        print(json.dumps(cause), file=answers)


if __name__ == "__main__":
    serve()
