"""Reading the runs of snapshot files that a fit or a validation is to use."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr


def training_runs(
    paths: Sequence[Path], fields: Sequence[str], without: Sequence[str], files: ExitStack
) -> xr.Dataset:
    """The training runs of all the files, with the named fields, or else with all."""
    import numpy as np

    from ..files.agreement import difference
    from ..files.joining import join_runs, with_distinct_names
    from ..files.snapshot_files import mesh_of, open_snapshots, select

    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("A snapshot file is given twice.")
    sets, known = {}, set()
    for path in paths:
        train, validation = open_snapshots(path)
        sets[path] = files.enter_context(train)
        known |= set(validation["sample"].values.astype(str))
        if left_out := train.attrs.get("runs_left_out"):
            warnings.warn(f"{path} was written without the runs {left_out}.", stacklevel=1)
        if cause := difference(mesh_of(train), mesh_of(sets[paths[0]])):
            raise ValueError(f"{path} cannot be fitted together with {paths[0]}: {cause}.")
    chosen = {}
    for path, train in with_distinct_names(sets).items():
        names = train["sample"].values.astype(str)
        known |= set(names)
        chosen[path] = with_fields(
            select(train, ~np.isin(names, without)), fields, path, "training"
        )
    if unknown := set(without) - known:
        raise ValueError(f"There is no run {unknown.pop()!r} to leave out.")
    return join_runs(chosen)


def with_fields(runs: xr.Dataset, names: Sequence[str], path: Path, kind: str) -> xr.Dataset:
    """The runs with just these fields, or with all if none is named."""
    from nirb_core.fields.fitting import field_names

    if not runs.sizes["sample"]:
        raise ValueError(f"{path} has no {kind} runs.")
    fields = field_names(runs)
    if missing := [name for name in names if name not in runs.data_vars]:
        raise ValueError(f"{path} has no field {missing[0]!r}, only {', '.join(fields)}.")
    return runs[[*dict.fromkeys(names or fields), *runs.coords]]


def only_field(runs: xr.Dataset, path: Path) -> xr.DataArray:
    """For a step that works on a single field."""
    from nirb_core.fields.clocks import clock_of, on_own_times

    if len(runs.data_vars) != 1:
        raise ValueError(f"Choose a field of {path} with --field: {', '.join(map(str, runs))}.")
    (field,) = runs.data_vars.values()
    return on_own_times(field, clock_of(field))
