"""When each measurement was made: a number in the model's units, or a date."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime

import numpy as np
import pandas as pd
from dateutil import parser

from nirb_core.labels.checks import check_choice
from nirb_core.labels.grid import Grid
from nirb_core.times.dates import SECONDS

from ..tables.header import same_units
from ..tables.numbers import is_number
from .columns import Columns
from .values import is_gap

ORDERS = ("day-first", "month-first")
#: The lengths of the units of time in seconds. A year is the Julian one, of 365.25 days.
LENGTHS = SECONDS | dict.fromkeys(("a", "y", "yr", "year", "years"), 365.25 * 86400)
#: A date whose first two numbers may be the day and the month in either order.
NUMERIC = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?\d{2,4}\b")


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
    found = _dates({line: cell for line, cell in cells.items() if cell}, order)
    dates = pd.Series(found, dtype="datetime64[us]").reindex(numbers.index)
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
    elapsed = dates - _date(start, _day_first({0: start}, order), "the start")
    return elapsed / np.timedelta64(1, "s") / LENGTHS[grid.time_units.lower()]


def _same_time_units(one: str, other: str) -> bool:
    return same_units(one, other) or LENGTHS.get(one.lower(), 0) == LENGTHS.get(other.lower())


def _dates(cells: Mapping[int, str], order: str | None) -> dict[int, datetime]:
    day_first = _day_first(cells, order)
    return {line: _date(cell, day_first, f"line {line}") for line, cell in cells.items()}


def _day_first(cells: Mapping[int, str], order: str | None) -> bool:
    """The order that was stated, or that the dates prove. With points, the day comes first."""
    proven, doubtful = {order} - {None}, []
    for cell in cells.values():
        if not (found := NUMERIC.match(cell)):
            continue
        first, second = int(found[1]), int(found[3])
        if first > 12 or second > 12:
            proven.add(ORDERS[second > 12])
        elif found[2] == "." and order is None:
            proven.add(ORDERS[0])
        elif first != second:
            doubtful.append(cell)
        if len(proven) > 1:
            raise ValueError(f"the date {cell} has day and month in another order than the rest")
    if doubtful and not proven:
        raise ValueError(
            f"the date {doubtful[0]} can be read in two ways. Write dates as in 2024-12-31, or say "
            'dates="day-first" or dates="month-first"'
        )
    return ORDERS[0] in proven


def _date(cell: str, day_first: bool, where: str) -> datetime:
    """A date must be whole, so it must not depend on what the parser fills in."""
    refusal = ValueError(f"{where}: {cell[:40]!r} is not a whole date. Write it as in 2024-12-31")
    if is_number(cell) and not re.fullmatch(r"(19|20)\d{6}", cell):
        raise refusal
    first = day_first and bool(NUMERIC.match(cell))
    try:
        fillers = (datetime(1904, 1, 1), datetime(1908, 3, 3))
        one, other = (parser.parse(cell, default=filler, dayfirst=first) for filler in fillers)
    except (ValueError, OverflowError):
        raise refusal from None
    if one != other:
        raise refusal
    return pd.Timestamp(pd.Timestamp(one).to_datetime64())  # In UTC, if it has a zone.
