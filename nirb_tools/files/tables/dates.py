"""Dates, as spreadsheets write them in different countries."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_DATE = re.compile(r"(\d{1,4})([-./])(\d\d?)\2(\d{1,4})(?:[ T]+(\d.*))?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def is_date(cell: str) -> bool:
    """Whether it has a year, a month and a day, in any order, and perhaps a time of day."""
    return bool(_DATE.fullmatch(_in_numbers(cell)))


def _in_numbers(cell: str) -> str:
    """``31 Jan 2024`` and ``January 31, 2024`` as ``2024-1-31``. Anything else stays as it is."""
    month, day = r"(?P<month>[a-z]{3})[a-z]*\.?", r"(?P<day>\d\d?)[.,]?"
    for order in (f"{day}[ -]{month}", f"{month}[ -]{day}"):
        parts = re.fullmatch(order + r"[ -](?P<year>\d{4})(?P<clock> .*)?", cell.lower())
        if parts and parts["month"] in _MONTHS:
            number = 1 + _MONTHS.index(parts["month"])
            return f"{parts['year']}-{number}-{parts['day']}{parts['clock'] or ''}"
    return cell


def read_dates(cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    """Year first, or day first between points. Between slashes, some date must prove the order."""
    found = []
    for cell, line in zip(cells, lines, strict=True):
        if not (parts := _DATE.fullmatch(_in_numbers(cell))) or 4 not in (
            len(parts[1]),
            len(parts[4]),
        ):
            raise ValueError(f"line {line}: {cell[:40]!r} is not a date such as 2024-03-31")
        found.append(parts)
    year_last = [parts for parts in found if len(parts[4]) == 4]
    day_first = any(parts[2] == "." or int(parts[1]) > 12 for parts in year_last)
    month_first = any(int(parts[3]) > 12 for parts in year_last)
    dates = []
    for parts, line in zip(found, lines, strict=True):
        first, _, second, last, clock = parts.groups("")
        if len(first) == 4:
            year, month, day = first, second, last
        elif day_first or month_first or int(first) == int(second):
            year, month, day = (last, second, first) if day_first else (last, first, second)
        else:
            raise ValueError(
                f"line {line}: in {parts[0]} the day or the month may come first. Write dates with "
                "the year first, as 2024-03-31"
            )
        try:
            dates.append(pd.Timestamp(f"{year}-{month:0>2}-{day:0>2} {clock}").to_datetime64())
        except ValueError:
            raise ValueError(f"line {line}: there is no date {parts[0]}") from None
    return np.array(dates)
