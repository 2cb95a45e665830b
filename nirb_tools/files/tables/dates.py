"""Dates, as people and spreadsheets write them in different countries.

``dateutil`` reads them. Where it would guess, as at the order of day and month, they are refused.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from .numbers import is_number

ORDERS = ("day-first", "month-first")
#: A date whose first two numbers may be the day and the month in either order.
NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
#: Two dates that differ in year, month and day. The parser takes from one what a cell lacks.
FILLERS = (datetime(1904, 1, 1), datetime(1908, 3, 3))


def is_date(cell: str) -> bool:
    """Whether it has a year, a month and a day, in any order, and perhaps a time of day."""
    if is_number(cell):
        return False
    try:
        return bool(NUMERIC.search(cell) or _whole_date(cell, day_first=False, ignoretz=True))
    except (ValueError, OverflowError):
        return False


def read_dates(cells: Mapping[str, str], order: str | None = None, hint: str = "") -> np.ndarray:
    """The dates in ``cells``, whose keys say where each stands, such as ``"line 7"``.

    ``order`` is one of the ``ORDERS``, and ``hint`` tells the user how to state it.
    """
    day_first = _day_first(cells, order, hint)
    known: dict[str, np.datetime64] = {}
    for where, cell in cells.items():
        if cell not in known:
            known[cell] = _date(cell, day_first, where)
    return np.array([known[cell] for cell in cells.values()], dtype="datetime64[us]")


def _day_first(cells: Mapping[str, str], order: str | None, hint: str) -> bool:
    """The order that was stated, or that the dates prove. With points, the day comes first."""
    proven, doubts = {order} - {None}, []
    for where, cell in cells.items():
        if not (found := NUMERIC.search(cell)):
            continue
        first, separator, second, year = int(found[1]), found[2], int(found[3]), found[4]
        doubt = f"{where}: the date {cell} can be read in two ways. Write it as in 2024-12-31{hint}"
        if separator == "-" and len(year) == 2 and order is None:  # The year may come first.
            raise ValueError(doubt)
        if first > 12 or second > 12:
            proven.add(ORDERS[second > 12])
        elif separator == "." and order is None:
            proven.add(ORDERS[0])
        elif first != second:
            doubts.append(doubt)
        if len(proven) > 1:
            raise ValueError(f"{where}: {cell} has day and month in another order than the rest")
    if doubts and not proven:
        raise ValueError(doubts[0])
    return ORDERS[0] in proven


def _date(cell: str, day_first: bool, where: str) -> np.datetime64:
    """In UTC, if it has a zone."""
    plain = re.sub(r"(UTC|GMT) ?(?=[-+])", "", cell)  # The parser reads UTC+1 as an hour behind.
    try:
        if is_number(cell) and not re.fullmatch(r"(19|20)\d{6}", cell):
            raise ValueError(cell)
        date = _whole_date(plain, day_first and bool(NUMERIC.search(cell)), tzinfos=_zone)
    except LookupError:
        raise ValueError(
            f"{where}: write the time zone of {cell[:40]!r} as an offset, such as +01:00"
        ) from None
    except (ValueError, OverflowError):
        raise ValueError(
            f"{where}: {cell[:40]!r} is not a whole date. Write it as in 2024-12-31"
        ) from None
    return pd.Timestamp(date).to_datetime64()


def _whole_date(cell: str, day_first: bool, **zones: Any) -> datetime:
    """A date must be whole, so it must not depend on what the parser fills in."""
    one, other = (parser.parse(cell, default=d, dayfirst=day_first, **zones) for d in FILLERS)
    if one != other:
        raise ValueError(cell)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    """Seconds ahead of UTC. A name does not tell them: IST is in India, Ireland and Israel."""
    if name and offset is None:
        raise LookupError(name)
    return offset
