"""Adding runs to a snapshot file, which keeps every run that it has."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_core.files.whole import NETCDF_LOCK
from nirb_core.labels.checks import check_units

from ..files.agreement import difference
from ..files.snapshot_files import open_snapshots, write_snapshots
from ..files.stacking import as_simulated
from .cache import load_run
from .manifest import MAX_RUNS, Manifest
from .progress import Failure

#: Makes a design's runs, and returns the finished ones' files by name, and the failures.
Runner = Callable[[pd.DataFrame], tuple[dict[str, Path], list[Failure]]]
#: A repeated run may differ from the stored one by this share of the difference between two runs.
REPEATABLE = 1e-3


@dataclass(frozen=True, eq=False)
class StoredStudy:
    """A snapshot file, and the manifest by which it is to grow.

    ``table`` has its runs' sets and parameters. ``left_out`` names the runs that failed, and
    ``failed`` has their parameters, as far as the file recorded them.
    """

    path: Path
    manifest: Manifest
    table: pd.DataFrame
    left_out: list[str]
    failed: pd.DataFrame
    written: int  # The file's time of change.

    @classmethod
    def read(cls, path: Path, manifest: Manifest) -> StoredStudy:
        """Refuse a file whose runs have other parameters than the manifest's."""
        train, validation = open_snapshots(path)
        with train:
            labels = {k for k, c in train.coords.items() if c.dims == ("sample",)} - {
                "sample",
                "set",
            }
            if labels != set(manifest.ranges):
                raise ValueError(
                    f"{path} cannot grow: its runs have {', '.join(sorted(map(str, labels)))}, and "
                    f"the manifest has {', '.join(manifest.ranges)}. Choose another output."
                )
            for p in manifest.parameters:
                check_units(f"{p.name} in {path}", train[p.name].attrs.get("units"), p.units)
            sets = {"training": train, "validation": validation}
            table = pd.concat([_rows(runs, kind, manifest) for kind, runs in sets.items()])
            left_out = [name for name in train.attrs.get("runs_left_out", "").split(", ") if name]
            values = json.loads(train.attrs.get("failed_parameters", "{}"))
        if table.empty or not table.index.is_unique:
            raise ValueError(f"{path} cannot grow: it needs runs, each with a name of its own.")
        failed = pd.DataFrame(list(values.values()), list(values), list(manifest.ranges))
        return cls(path, manifest, table, left_out, failed, path.stat().st_mtime_ns)

    @property
    def spent(self) -> int:
        """The number of training runs, with those that failed."""
        failed = sum(not name.startswith("validation") for name in self.left_out)
        return int(np.sum(self.table["set"] == "training")) + failed

    def named(self, values: pd.DataFrame) -> pd.DataFrame:
        """These parameters as a table of new training runs."""
        return as_training_runs(values, [*self.table.index, *self.left_out])

    def in_gaps(self, runs: int) -> pd.DataFrame:
        """So many new training runs. Where the validation runs lie plays no part."""
        if self.spent + runs > MAX_RUNS:
            raise ValueError(f"A study has at most {MAX_RUNS:,} training runs.")
        tried = pd.concat([self.table[self.table["set"] == "training"], self.failed])
        seed = self.manifest.seeds.training
        return self.named(nirb.fill_gaps(self.manifest.parameters, tried, runs, seed))

    def missing(self, profile: str | None) -> pd.DataFrame:
        """The runs that the file needs to reach the manifest's counts."""
        table = self.manifest.table(profile, training_runs=1)
        validation = table[table["set"] == "validation"]
        had = len(self.table) + len(self.left_out) - self.spent
        validation = validation.iloc[had:].drop(self.table.index, errors="ignore")
        short = (self.manifest.profile(profile).training_runs or 0) - self.spent
        return pd.concat([self.in_gaps(short), validation]) if short > 0 else validation

    def check_simulator(self, run: Runner) -> None:
        """Refuse to mix two simulators' runs, by repeating one. Usually the cache still has it."""
        name = self.table.index[0]
        finished, failures = run(self.table.iloc[:1])
        if failures:
            raise ValueError(f"{self.path} cannot grow: repeating its run failed. {failures[0]}")
        stored = list(self._stored(self.table.index[:2]))
        if cause := _disagreement(load_run(finished[name]), stored[0], stored[-1]):
            raise ValueError(
                f"{self.path} was made with another simulator, profile or settings: when run "
                f"{name} is repeated, {cause}. Go back to those, or choose another output. If the "
                "runs do belong together, 'nirb fit' takes several files."
            )

    def extended(
        self, design: pd.DataFrame, finished: dict[str, Path], failures: list[Failure]
    ) -> StoredStudy:
        """Write the file again, whole or not at all, with the finished runs of ``design`` too."""
        if self.path.stat().st_mtime_ns != self.written:
            raise ValueError(f"{self.path} has changed meanwhile. The new runs are in the cache.")
        table = pd.concat([self.table, design.loc[list(finished)]])
        table = table.sort_values("set", kind="stable")  # Each set in one piece is read faster.
        (first,) = self._stored(self.table.index[:1])

        def runs() -> Iterator[xr.Dataset]:
            stored = self._stored(self.table.index)
            for name in table.index:
                yield _like(load_run(finished[name]), first) if name in finished else next(stored)
            stored.close()  # Windows cannot replace a file that is open.

        left_out = [*self.left_out, *(failure.run for failure in failures)]
        failed = self.failed.to_dict("index") | {f.run: f.parameters for f in failures}
        write_snapshots(self.path, runs, table, self.manifest.parameters, left_out, failed)
        return self.read(self.path, self.manifest)

    def _stored(self, names: Iterable[str]) -> Generator[xr.Dataset, None, None]:
        """These runs of the file, one at a time, as a simulator would give them."""
        train, validation = open_snapshots(self.path)
        places = [(runs, i) for runs in (train, validation) for i in range(runs.sizes["sample"])]
        place = dict(zip(self.table.index, places, strict=True))
        labels = ["sample", "set", *self.manifest.ranges]
        with train:
            for runs, i in map(place.__getitem__, names):
                with NETCDF_LOCK:
                    run = runs.isel(sample=i).drop_vars(labels, errors="ignore").compute()
                yield as_simulated(run.drop_encoding())


def as_training_runs(values: pd.DataFrame, taken: Iterable[object]) -> pd.DataFrame:
    """A table of training runs, whose numbers follow those of the names that are ``taken``."""
    names = [str(name) for name in taken]
    numbers = [int(found[1]) for name in names if (found := re.search(r"training_(\d+)$", name))]
    first = max(numbers) + 1 if numbers else len(names)
    index = pd.Index([f"training_{first + i:03d}" for i in range(len(values))], name="run")
    return values.set_axis(index).assign(set="training")[["set", *values.columns]]


def _rows(runs: xr.Dataset, kind: str, manifest: Manifest) -> pd.DataFrame:
    columns = {"set": kind} | {name: runs[name].values for name in manifest.ranges}
    return pd.DataFrame(columns, pd.Index(runs["sample"].values.astype(str), name="run"))


def _like(run: xr.Dataset, stored: xr.Dataset) -> xr.Dataset:
    """A new run without the fields that the file lacks, as a collected one does run times."""
    return run.drop_vars(set(run.data_vars) - set(stored.data_vars)).assign_attrs(stored.attrs)


def _disagreement(again: xr.Dataset, stored: xr.Dataset, other: xr.Dataset) -> str | None:
    """How a repeated run differs from the stored one. Another stored run sets the scale."""
    if cause := difference(_like(again, stored), stored):
        return cause
    for name, field in stored.drop_vars("run_seconds", errors="ignore").data_vars.items():
        new, old, others = (
            np.nan_to_num(run[name].transpose(*field.dims).values.astype(float))
            for run in (again, stored, other)
        )
        allowed = REPEATABLE * np.linalg.norm(others - old) + 1e-6 * np.linalg.norm(old)
        if np.linalg.norm(new - old) > allowed:
            return f"its {name} has other values"
    return None
