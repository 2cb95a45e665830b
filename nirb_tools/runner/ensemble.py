"""Run a study's forward model over its designs, computing only what is not cached."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ..files.snapshots import stack
from .cache import load_run
from .forward import forward_model, job_for
from .manifest import Manifest, Program, Study, load_manifest
from .progress import Failure, Progress
from .scheduling import run_here, run_locally, run_on_cluster

#: Failures spelt out in one message.
LISTED = 10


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
    chosen = manifest.profile(profile).settings | dict(settings or {})
    finished, failures = run_design(manifest, design, chosen, workers, scheduler, skip_failed)
    if failures and not skip_failed:
        raise RunsFailed(failures)
    if failures:
        warnings.warn(f"Going on although {RunsFailed(failures)}", stacklevel=2)

    def snapshots(kind: str, rows: pd.DataFrame) -> xr.Dataset:
        rows = rows.loc[[number for number in rows.index if f"{kind} run {number}" in finished]]
        paths = [finished[f"{kind} run {number}"] for number in rows.index]
        return stack(lambda: map(load_run, paths), rows, manifest.parameters)

    return snapshots("training", training), snapshots("validation", validation)


def run_once(study: Study, /, *, profile: str | None = None, **keywords: Any) -> xr.Dataset:
    """One cached run of a study's forward model, with its CPU time as ``run_seconds``.

    The model gets the profile's settings, overridden by ``keywords``. With none, the book's
    studies give their reference run.
    """
    manifest = load_manifest(study)
    job = job_for(forward_model(manifest), manifest.profile(profile).settings | keywords)
    progress = Progress({manifest.name: job}, list(job.keywords), _uneven_ends(manifest))
    finished, failures = progress.complete(run_here)
    if failures:
        raise RunsFailed(failures)
    return load_run(finished[manifest.name])


def run_design(
    manifest: Manifest,
    design: pd.DataFrame,
    settings: Mapping[str, Any],
    workers: int | None = None,
    scheduler: str | None = None,
    skip_failed: bool = False,
) -> tuple[dict[str, Path], list[Failure]]:
    """Make the runs of a design that are not cached yet.

    Returns the file of each finished run by its row's name, in the design's order, and the
    failures. A run is found by its values, so a design that has grown runs only its new rows.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}.")
    if both := set(settings) & set(manifest.ranges):
        raise ValueError(f"{both.pop()!r} is a parameter of {manifest.name}, not a setting.")
    model = forward_model(manifest)
    rows = design[list(manifest.ranges)].to_dict("index")
    for p in (p for p in manifest.parameters if p.choices):
        as_written = {choice: choice for choice in p.choices}  # A column makes 1.0 of 1 beside 2.5.
        for values in rows.values():
            values[p.name] = as_written.get(values[p.name], values[p.name])
    jobs = {str(name): job_for(model, {**settings, **values}) for name, values in rows.items()}
    progress = Progress(jobs, list(manifest.ranges), _uneven_ends(manifest), skip_failed)
    if scheduler:
        return progress.complete(partial(run_on_cluster, address=scheduler), manifest.name)
    return progress.complete(partial(run_locally, workers=workers), manifest.name)


def _uneven_ends(manifest: Manifest) -> bool:
    return isinstance(manifest.forward, Program) and manifest.forward.uneven_ends
