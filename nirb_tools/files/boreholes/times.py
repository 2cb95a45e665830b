"""When each measurement was made: a number in the model's units, or a date."""

from __future__ import annotations

import numpy as np
import pandas as pd

from nirb_core.labels.checks import check_choice
from nirb_core.labels.grid import Grid
from nirb_core.times.dates import SECONDS

from ..tables.dates import ORDERS, read_dates
from ..tables.header import same_units
from .columns import Columns
from .values import is_gap

#: The lengths of the units of time in seconds. A year is the Julian one, of 365.25 days.
LENGTHS = SECONDS | dict.fromkeys(("a", "y", "yr", "year", "years"), 365.25 * 86400)
HINT = ', or say dates="day-first" or dates="month-first"'


def read_times(
    columns: Columns, numbers: pd.Series, grid: Grid, order: str | None, start: str | None
) -> pd.Series:
    """Each line's time: its entry of ``numbers`` if the column ``time`` has those, or its date."""
    if order is not None:
        check_choice("dates", order, ORDERS)
    if columns.numeric_time:
        for stated in columns.times["time"].units:
            if grid.time_units and not _same_time_units(stated, grid.time_units):
                raise ValueError(f"'time' is given in {stated}, but is needed in {grid.time_units}")
        if "since" in grid.time_units and "date" in columns.times:
            raise ValueError("it has both dates and numbers for the time: keep one column")
        return numbers
    # A column "time" beside a column "date" is the time of day.
    parts = [columns.times[name].cells for name in ("date", "time") if name in columns.times]
    cells = {
        line: " ".join(cell for cell in row if not is_gap(cell))
        for line, row in zip(columns.lines, zip(*parts, strict=True), strict=True)
    }
    lines = [line for line, cell in cells.items() if cell]
    found = read_dates({f"line {line}": cells[line] for line in lines}, order, HINT)
    dates = pd.Series(found, lines).reindex(numbers.index)
    if " since " in grid.time_units:
        if start is not None:
            raise ValueError(f"the model's times are {grid.time_units}, so they need no start")
        return dates
    if grid.time_units.lower() not in LENGTHS:
        has = f"are in {grid.time_units}" if grid.time_units else "have no units"
        raise ValueError(f"it has dates, but the model's times {has}. Give a column 'time' instead")
    if start is None:
        raise ValueError(
            f"it has dates, but the model counts {grid.time_units}. Give the date of its time 0 as "
            "start=, or a column 'time'"
        )
    elapsed = dates - read_dates({"the start": start}, order, HINT)[0]
    return elapsed / np.timedelta64(1, "s") / LENGTHS[grid.time_units.lower()]


def _same_time_units(one: str, other: str) -> bool:
    return same_units(one, other) or LENGTHS.get(one.lower(), 0) == LENGTHS.get(other.lower())
