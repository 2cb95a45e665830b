"""Tell finished runs from unfinished ones: each by itself, and against the others."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..files.moving import mismatch

#: A solver may overshoot its end time with its last step, by up to this share of the whole run.
OVERSHOOT = 0.1


def check_values(run: xr.Dataset) -> None:
    """Refuse a field that has no numbers, or that has none from some output time on."""
    if "time" in run.indexes and (times := run.indexes["time"]).has_duplicates:
        raise ValueError(f"it has the output time {times[times.duplicated()][0]} twice")
    for name, field in run.data_vars.items():
        if field.dtype.kind != "f" or not field.size:
            continue
        finite = np.isfinite(field.values)
        if not finite.any():
            raise ValueError(f"its field {name} is all NaN or infinite")
        if "time" in field.dims:
            written = finite.any(tuple(i for i, dim in enumerate(field.dims) if dim != "time"))
            # A rate, say, may be undefined at the start. A gap after that is a fault.
            gaps = np.flatnonzero(~written & np.logical_or.accumulate(written))
            if len(gaps):
                time = run["time"].values[gaps[0]]
                raise ValueError(f"its field {name} is all NaN or infinite at time {time}")


def layout_digest(run: xr.Dataset) -> str:
    """The same for runs whose variables, units and coordinates are exactly the same."""
    hashed = hashlib.sha256()
    for name, variable in run.variables.items():
        hashed.update(repr((name, dict(variable.sizes), variable.attrs.get("units"))).encode())
        if name in run.coords:
            hashed.update(pickle.dumps(variable.values))
    return hashed.hexdigest()


@dataclass(frozen=True)
class Ending:
    """The first, the last but one and the last of a run's output times."""

    start: float
    previous: float
    end: float

    @classmethod
    def of(cls, times: Sequence[float] | np.ndarray) -> Ending | None:
        """None if there are no times, or if they are not numbers."""
        values = np.asarray(times)
        if not values.size or values.dtype.kind not in "iuf":
            return None
        if values.size == 1:
            start = min(0.0, float(values[0]))
            return cls(start, start, float(values[0]))
        return cls(float(values[0]), float(values[-2]), float(values[-1]))

    def falls_short_of(self, other: Ending) -> bool:
        """Whether the other run went on for a whole step more, or overshot by too much."""
        span = other.end - other.start
        if self.end >= other.end - 1e-6 * span:  # Files round their times.
            return False
        return self.end <= other.previous + 1e-6 * span or other.end - self.end > OVERSHOOT * span


class Comparison:
    """Takes runs as they come, and keeps only the longest to compare the next with."""

    def __init__(self) -> None:
        self._reference: tuple[str, xr.Dataset, str] | None = None
        self._endings: dict[str, Ending] = {}

    def add(self, name: str, run: xr.Dataset, place: str) -> None:
        """Raise if the run, whose output is at ``place``, cannot be stacked with the others.

        One that merely ends sooner is no mismatch: see :meth:`stopped_early`.
        """
        if self._reference is None:
            self._reference = name, run, place
        other_name, other, other_place = self._reference
        own_times, other_times = run.sizes.get("time", 0), other.sizes.get("time", 0)
        shorter, longer = (run, other) if own_times < other_times else (other, run)
        if own_times != other_times and _ends_sooner(shorter, longer):
            # A solver that gives up may write once more, between two of its output times.
            common = slice(shorter.sizes["time"] - 1)
            cause = mismatch(run.isel(time=common), other.isel(time=common))
        else:
            cause = mismatch(run, other)
        if cause:
            raise ValueError(
                f"Run {name} cannot be stacked with run {other_name}: {cause}. "
                f"Their outputs are {place} and {other_place}."
            )
        if own_times > other_times:
            self._reference = name, run, place

    def add_ending(self, name: str, ending: Ending | None) -> None:
        if ending:
            self._endings[name] = ending

    def forget_ending(self, name: str) -> None:
        del self._endings[name]

    def stopped_early(self) -> dict[str, str]:
        """The runs that ended sooner than the longest, each with that cause in words."""
        if not self._endings:
            return {}
        longest = max(self._endings, key=lambda name: self._endings[name].end)
        full = self._endings[longest]
        return {
            name: f"it stopped early, at time {ending.end:g}, and run {longest} at {full.end:g}"
            for name, ending in self._endings.items()
            if ending.falls_short_of(full)
        }


def _ends_sooner(run: xr.Dataset, other: xr.Dataset) -> bool:
    if "time" not in run.dims or "time" not in other.dims:
        return False
    ending, full = Ending.of(run["time"].values), Ending.of(other["time"].values)
    return bool(ending and full and ending.falls_short_of(full))
