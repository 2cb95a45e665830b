"""Run a study's forward model over its designs, computing only what is not cached."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr
from tqdm import tqdm

from ..files.snapshots import stack
from .cache import load_run
from .forward import ForwardModel
from .manifest import Manifest, Study, load_manifest
from .scheduling import execute, run_locally, run_on_cluster
from .worker import Job

#: Failures spelt out in one message.
LISTED = 10


@dataclass(frozen=True)
class Failure:
    """A run that gave no result."""

    run: str
    parameters: dict[str, Any]
    cause: str
    log: str

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.run} ({values}): {self.cause}. Log: {self.log}"


class RunsFailed(RuntimeError):
    """Some runs failed; ``failures`` lists them. All others are cached, so a retry is cheap."""

    def __init__(self, failures: list[Failure]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        count = len(self.failures)
        lines = [f"{count} run{'s' * (count != 1)} failed:", *map(str, self.failures[:LISTED])]
        return "\n  ".join(lines + [f"and {count - LISTED} more"] * (count > LISTED))


def simulate(
    study: Study,
    *,
    training_runs: int | None = None,
    validation_runs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    profile: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    skip_failed: bool = False,
) -> tuple[xr.Dataset, xr.Dataset]:
    """Run a study, and return its training and its validation snapshots.

    Each run is cached as it finishes, so an interrupted ensemble resumes, and a second call only
    reads files. Editing the solver's code or its input files starts afresh.

    Parameters
    ----------
    study
        The name of one of the book's studies, or the path of a manifest.
    training_runs, validation_runs
        Run counts, in place of the profile's.
    settings
        Fixed keywords of the forward model, on top of the profile's.
    profile
        One of the manifest's profiles. By default ``NIRB_PROFILE`` chooses.
    workers
        How many runs go at once, with one numerical thread each. By default, one a core.
    scheduler
        The address of a Dask cluster's scheduler, to run there and not on this machine.
    skip_failed
        Leave failed runs out, with a warning, and do not raise :class:`RunsFailed`.

    Returns
    -------
    train, validation
        The forward model's variables along a new dimension ``sample``, with the parameters as
        coordinates, and ``run_seconds``, the CPU time of each run when it was computed.
    """
    manifest = load_manifest(study)
    training, validation = manifest.designs(profile, training_runs, validation_runs)
    design = pd.concat({"training": training, "validation": validation})
    design.index = pd.Index([f"{kind} run {number}" for kind, number in design.index])
    jobs = plan(manifest, design, manifest.profile(profile).settings | dict(settings or {}))
    failures = complete(manifest, jobs, workers, scheduler)
    if failures and not skip_failed:
        raise RunsFailed(failures)
    if failures:
        warnings.warn(f"Going on although {RunsFailed(failures)}", stacklevel=2)
    failed = {failure.run for failure in failures}

    def snapshots(kind: str, rows: pd.DataFrame) -> xr.Dataset:
        rows = rows.loc[[number for number in rows.index if f"{kind} run {number}" not in failed]]
        runs = (load_run(jobs[f"{kind} run {number}"].path) for number in rows.index)
        return stack(runs, rows, manifest.parameters)

    return snapshots("training", training), snapshots("validation", validation)


def run_once(study: Study, /, *, profile: str | None = None, **keywords: Any) -> xr.Dataset:
    """One cached run of a study's forward model, with its CPU time as ``run_seconds``.

    The model gets the profile's settings, overridden by ``keywords``. With none, the book's
    studies give their reference run.
    """
    manifest = load_manifest(study)
    job = ForwardModel.of(manifest).job(manifest.profile(profile).settings | keywords)
    if cause := execute(job):
        raise RunsFailed([Failure(manifest.name, job.keywords, cause, str(job.log))])
    return load_run(job.path)


def plan(manifest: Manifest, design: pd.DataFrame, settings: Mapping[str, Any]) -> dict[str, Job]:
    """A job for each row of a design, by the row's name."""
    if both := set(settings) & set(manifest.ranges):
        raise ValueError(f"{both.pop()!r} is a parameter of {manifest.name}, not a setting.")
    model = ForwardModel.of(manifest)
    rows = design[list(manifest.ranges)].to_dict("index")
    return {str(name): model.job({**settings, **values}) for name, values in rows.items()}


def complete(
    manifest: Manifest, jobs: Mapping[str, Job], workers: int | None, scheduler: str | None
) -> list[Failure]:
    """Run the jobs that are not cached yet, and return the failures."""
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}.")
    missing = list({job.path: job for job in jobs.values() if not job.path.exists()}.values())
    if not missing:
        return []
    causes: dict[str, str | None] = {}
    cached = len(jobs) - len(missing)
    with tqdm(desc=manifest.name, total=len(jobs), initial=cached, unit="run", leave=False) as bar:

        def report(job: Job, cause: str | None) -> None:
            causes[job.target] = cause
            if cause:
                bar.set_postfix(failed=sum(map(bool, causes.values())))
            bar.update()

        if scheduler:
            run_on_cluster(missing, report, scheduler)
        else:
            run_locally(missing, report, workers)
    unseen = f"its result is not in {missing[0].path.parent}, which all workers must share"
    return [
        Failure(
            name,
            {key: job.keywords[key] for key in manifest.ranges},
            causes.get(job.target) or unseen,
            str(job.log),
        )
        for name, job in jobs.items()
        if not job.path.exists()
    ]
