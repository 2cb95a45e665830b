"""The tables that the commands take: runs or cases by their parameters, and named points."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from nirb_core import MultiSurrogate, Parameter, Surrogate
from nirb_core.labels.choices import plain_text
from nirb_core.points.coordinates import coordinates as space_of
from nirb_core.points.layout import place_names
from nirb_core.points.places import NAMES

from . import read_table
from .cells import NoHeader, read_sheet


def read_parameters(
    path: str | os.PathLike[str],
    parameters: Sequence[Parameter],
    optional: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """As :func:`read_table`, with choices spelt as the parameters do, and integers as such."""
    texts = [p.name for p in parameters if p.choices]
    table = read_table(path, {p.name: p.units for p in parameters}, optional, texts)
    for p in (p for p in parameters if p.discrete):
        for row, label in table[p.name].drop_duplicates().items():
            try:
                if p.to_numbers(label) % 1:
                    raise ValueError(f"{p.name} = {label:g} is not a whole number.")
            except ValueError as cause:
                raise ValueError(f"{path}, row {row}: {cause}") from None
        table[p.name] = p.to_labels(p.to_numbers(table[p.name]))
    return table


def read_undescribed(path: Path, names: Sequence[str]) -> pd.DataFrame:
    """Runs without a manifest: the named columns, or else all that could be parameters.

    Named text is categorical, with its choices in ``attrs["choices"]``. Of other text, the fit
    finds out. Spellings that differ only in letter case count as one.
    """
    table = read_table(path, dict.fromkeys(names, "") or None, texts=None)
    for name, column in table.drop(columns="set", errors="ignore").items():
        if column.dtype.kind != "O":
            continue
        if len(blank := column.index[column == ""]):
            raise ValueError(f"{path}, row {blank[0]}: {name} is empty.")
        table[name] = column.groupby(column.map(plain_text)).transform("first")
        if name in names:
            table.attrs.setdefault("choices", {})[name] = sorted(set(table[name]))
    return table


def read_points(path: Path, model: Surrogate | MultiSurrogate) -> pd.DataFrame:
    """Named points for ``model.at``, by some of the model's coordinates, in their units."""
    coordinates: dict[str, str | None] = {}  # None stands for text.
    for field in model.values() if isinstance(model, MultiSurrogate) else [model]:
        known = space_of(field)
        for name, own in place_names(field).items():
            stored = known[own].stored
            coordinates[name] = (
                stored.attrs.get("units", "") if stored.dtype.kind in "iuf" else None
            )
    if not coordinates:
        raise ValueError("The model has no space in which points could lie.")
    present = _present(path, [name for name in coordinates if not name.endswith("_cell")])
    units = {name: coordinates[name] or "" for name in present}
    labels = [name for name in (*NAMES, "station", "site") if name not in present]
    texts = [*labels, *(name for name in present if coordinates[name] is None)]
    table = read_table(path, units, dict.fromkeys(labels, ""), texts)
    names = next((table[name] for name in labels if name in table), table.index)
    if len(blank := np.flatnonzero(names == "")):
        raise ValueError(f"{path}: point number {blank[0] + 1} has no name.")
    return table[present].set_axis(pd.Index(names))


def _present(path: Path, names: list[str]) -> list[str]:
    """The most of these names that any one line has."""
    for count in range(min(len(names), 4), 0, -1):
        for some in combinations(names, count):
            try:
                read_sheet(path, list(some))
            except NoHeader:
                continue
            except ValueError as error:
                raise ValueError(f"{path}: {error}.") from None
            return list(some)
    raise ValueError(f"{path}: no header has a column for any of {', '.join(names)}.")
