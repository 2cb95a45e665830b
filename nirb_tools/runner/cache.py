"""The cache of finished runs: one NetCDF file a run, named by all that decides its result."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from nirb_core.cache import cached
from nirb_core.storage import written_whole

from .fingerprint import digest

#: The NetCDF library crashes if two threads are in it, and xarray does not guard every call.
_READING = threading.Lock()


def run_path(label: str, fingerprint: str, keywords: Mapping[str, Any]) -> Path:
    """Where a run is kept. The study is no part of it, so studies share their equal runs."""
    return cached(f"runs/{label}-{fingerprint[:16]}/{digest(keywords)[:32]}.nc")


def store_run(run: xr.Dataset, path: Path, keywords: Mapping[str, Any], seconds: float) -> None:
    """Write a finished run. If the file exists, it is complete."""
    run = run.drop_encoding().assign_attrs(keywords=json.dumps(keywords))
    run["run_seconds"] = ((), seconds, {"units": "s", "long_name": "CPU time of the solver"})
    with written_whole(path) as draft:
        run.to_netcdf(draft, engine="netcdf4")


def load_run(path: Path) -> xr.Dataset:
    """Read a run back. Times stay the plain numbers that the solver gave."""
    with _READING:
        run = xr.load_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False)
    run.attrs.pop("keywords", None)
    return run.drop_encoding()
