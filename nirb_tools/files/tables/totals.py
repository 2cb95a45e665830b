"""Rows that sum up the runs, and are no runs themselves."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from .cells import Row

#: What a row that adds up the others is called.
TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|somme|totale):?", re.IGNORECASE)
#: Rows with these names may sum up the others too, but they are also good names for cases.
STATISTICS: dict[str, Callable[..., np.ndarray]] = {
    "mean": np.mean,
    "average": np.mean,
    "median": np.median,
}


def may_hold_a_total(column: Sequence[str]) -> bool:
    """A quick look, which spares a long column the search cell by cell."""
    text = "".join(column).lower()
    return any(stem in text for stem in ("total", "sum", "gesamt", "somme"))


def without_totals(rows: list[Row], columns: Mapping[str, int]) -> list[Row]:
    """Leave out rows called "Total", in place of a run's name or a number.

    In a column of notes, the word counts only in the last row, if that has no name and no other
    row has the word there.
    """
    if not rows:
        return rows
    totals = set()
    for at in range(len(rows[0][1])):
        column = [cells[at] for _, cells in rows]
        if not may_hold_a_total(column):
            continue
        found = [row for row, cell in enumerate(column) if TOTAL.fullmatch(cell)]
        unnamed = "run" not in columns or not rows[-1][1][columns["run"]]
        if at in columns.values() or (found == [len(rows) - 1] and unnamed):
            totals.update(found)
    for row in sorted(totals):
        warnings.warn(f"Line {rows[row][0]} of the table is a total, not a run.", stacklevel=4)
    return [row for at, row in enumerate(rows) if at not in totals] if totals else rows


def check_statistics(table: pd.DataFrame, lines: Sequence[int]) -> None:
    """Refuse a row near the end that is called "Mean", and is the mean of the runs above it."""
    names = [str(name).casefold().rstrip(":") for name in table.index[-8:]]
    summary = [name in (*STATISTICS, "min", "max", "minimum", "maximum") for name in names]
    if not any(summary) or not table.shape[1]:
        return
    first = len(table) - len(names)
    runs = table.to_numpy()[: first + summary.index(True)]
    for row, name in enumerate(names, first):
        if name not in STATISTICS or len(runs) < 3:
            continue
        if np.allclose(table.iloc[row], STATISTICS[name](runs, axis=0), rtol=0.01, atol=0):
            raise ValueError(
                f"line {lines[row]} holds the {name} of the rows above it. Remove it, or if it is "
                "a run, rename it"
            )
