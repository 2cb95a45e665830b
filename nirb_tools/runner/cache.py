"""The cache of finished runs: for each, its fields as NetCDF and a record of how it was made."""

from __future__ import annotations

import errno
import json
import math
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from nirb_core.files.cache import cache_folder
from nirb_core.files.whole import NETCDF_LOCK, written_whole

from .comparison import Ending
from .provenance.dependencies import Dependencies, Surroundings

#: A spreadsheet keeps 15 digits, rounded or cut. Numbers this close are the same number.
SAME = 1.1e-14


@dataclass(frozen=True)
class Record:
    """How a run was made. It is written last, so a run that has one is whole."""

    #: The record's own file.
    path: Path
    keywords: dict[str, Any]
    dependencies: Dependencies
    seconds: float
    #: Where the simulator's own files are, or the fields if it left none.
    output: str = ""
    #: Runs with the same digest of their mesh and times need not be compared.
    layout: str = ""
    ending: Ending | None = None
    #: Whether it was found to end sooner than the other runs of an ensemble.
    stopped_early: bool = False

    @property
    def fields(self) -> Path:
        return self.path.with_suffix(".nc")

    def write(self) -> None:
        content = asdict(self)
        del content["path"]
        with written_whole(self.path) as draft:
            draft.write_text(json.dumps(content, indent=1))

    @classmethod
    def read(cls, path: Path) -> Record:
        content = json.loads(path.read_text())
        if content["ending"]:
            content["ending"] = Ending(**content["ending"])
        return cls(path, **content)


class Index:
    """Finds records by their keywords, among those whose dependencies are unchanged."""

    def __init__(self, paths: Iterable[Path], surroundings: Surroundings) -> None:
        newest_first = sorted(paths, key=lambda path: -path.stat().st_mtime_ns)
        self._records = sorted(map(Record.read, newest_first), key=_place)
        self._places = [_place(record) for record in self._records]
        self._surroundings = surroundings
        self._seen: Dependencies = {}

    def find(self, keywords: Mapping[str, Any]) -> Iterator[Record]:
        place = _magnitude(keywords)
        start, stop = (
            bisect_left(self._places, place - 1e-9),
            bisect_right(self._places, place + 1e-9),
        )
        for record in self._records[start:stop]:
            if _same(record.keywords, keywords) and not self._surroundings.changed(
                record.dependencies, self._seen
            ):
                yield record


def _place(record: Record) -> float:
    return _magnitude(record.keywords)


def _magnitude(keywords: Mapping[str, Any]) -> float:
    """One number to sort by, which rounding any keyword hardly moves."""
    numbers = [value for value in keywords.values() if isinstance(value, float)]
    return math.fsum(math.log(abs(number)) for number in numbers if 0 < abs(number) < math.inf)


def _same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    def same(a: Any, b: Any) -> bool:
        if isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=SAME):
            return True
        return json.dumps(a, sort_keys=True) == json.dumps(b, sort_keys=True)

    return one.keys() == other.keys() and all(same(one[name], other[name]) for name in one)


def store_run(run: xr.Dataset, record: Record) -> None:
    """Write a finished run, and then its record."""
    run = run.drop_encoding()
    attrs = {"units": "s", "long_name": "CPU time of the solver"}
    run["run_seconds"] = ((), record.seconds, attrs)
    try:
        with written_whole(record.fields) as draft, NETCDF_LOCK:
            run.to_netcdf(draft, engine="netcdf4")
    except (RuntimeError, PermissionError) as error:
        if isinstance(error, RuntimeError) and "HDF error" not in str(error):
            raise
        # That is how netCDF4 reports a full disk.
        raise OSError(errno.ENOSPC, f"{record.fields} could not be written ({error})") from error
    record.write()


def load_run(path: Path) -> xr.Dataset:
    """Read a run back. Times stay the plain numbers that the solver gave."""
    with NETCDF_LOCK:
        run = xr.load_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False)
    return run.drop_encoding()


def check_writable(folder: Path) -> None:
    """Refuse a folder of the cache that is read-only, or whose disk is full."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(100_000))
    except OSError as error:
        raise cannot_write(error.strerror) from error


def cannot_write(cause: str | None) -> OSError:
    return OSError(
        f"Cannot write to the cache, {cache_folder()}: {cause}. Make room, or set NIRB_CACHE to "
        "another folder. Finished runs are kept."
    )
