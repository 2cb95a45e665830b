"""Bring runs into one layout: on one mesh, or with their own positions if that mesh only moves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

from .agreement import needs_resampling
from .moving import mismatch, moved
from .resampling_errors import combined

#: Gives the runs afresh each time, since it may only show late how they have to be stacked.
Runs = Callable[[], Iterable[xr.Dataset]]
T = TypeVar("T")


class _StartAgain(Exception):
    """A run has shown that those before it need another layout."""


def stacked(runs: Runs, design: pd.DataFrame, use: Callable[[Iterator[xr.Dataset]], T]) -> T:
    """``use`` the runs as blocks of one run along ``sample``, all in the same layout."""
    layout = _Layout()
    while True:
        try:
            return use(layout.blocks(runs(), design))
        except _StartAgain:
            continue


@dataclass
class _Layout:
    """The coordinates that are known to move, or else that runs go onto the first one's mesh."""

    moving: set[str] = field(default_factory=set)
    resampled: bool = False

    def blocks(self, runs: Iterable[xr.Dataset], design: pd.DataFrame) -> Iterator[xr.Dataset]:
        """Each block's fields have the resampling errors of all runs so far."""
        first = None
        errors: dict[Hashable, list[dict]] = defaultdict(list)
        for name, run in zip(design.index, runs, strict=True):
            if first is None:
                first = run
                _check_names(name, run, design)
            try:
                run = self._like(run, first)
            except ValueError as cause:
                raise ValueError(
                    f"Run {name} cannot be stacked with run {design.index[0]}: {cause}."
                ) from None
            run = run.assign({key: run[key].transpose(*first[key].dims) for key in first.data_vars})
            for key in first.data_vars:
                errors[key] += [run[key].attrs] if combined([run[key].attrs]) else []
                run[key] = run[key].assign_attrs(combined(errors[key]))
            yield self._block(run, first)

    def _like(self, run: xr.Dataset, first: xr.Dataset) -> xr.Dataset:
        if cause := mismatch(run, first):
            raise ValueError(cause)
        remeshed = needs_resampling(run, first)
        names = set() if remeshed else set(moved(run, first))
        if self.resampled and (remeshed or names):
            from .resampling import resample  # VTK is slow to import.

            return resample(run, first)
        if remeshed or names - self.moving:
            self.resampled, self.moving = remeshed, set() if remeshed else self.moving | names
            raise _StartAgain
        return run

    def _block(self, run: xr.Dataset, first: xr.Dataset) -> xr.Dataset:
        """An axis that moves can no longer label its dimension, which becomes ``x_index``."""
        positions = {name: run.variables[name].transpose(*first[name].dims) for name in self.moving}
        dims = {name: f"{name}_index" for name in positions if name in run.dims}
        block = run.drop_vars(positions).rename_dims(dims).expand_dims("sample")
        for name in sorted(positions):
            x = positions[name]
            attrs = {key: value for key, value in x.attrs.items() if key != "edges"}
            block.coords[name] = (
                ("sample", *(dims.get(str(d), d) for d in x.dims)),
                x.values[None],
                attrs,
            )
        return block


def as_simulated(run: xr.Dataset) -> xr.Dataset:
    """One run of a snapshot set, with any axes that move as its dimensions again."""
    axes = {f"{name}_index": name for name in run.coords if run[name].dims == (f"{name}_index",)}
    return run.swap_dims(axes)


def _check_names(name: Any, run: xr.Dataset, design: pd.DataFrame) -> None:
    if taken := {"sample", *design.columns} & {*run.variables, *run.dims}:
        raise ValueError(
            f"Run {name} has a variable {taken.pop()!r}, and so has the table of runs. "
            "Rename one of them, or choose the fields to keep."
        )
