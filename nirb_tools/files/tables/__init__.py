"""Parameter tables, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from .body import filled_rows, read_body, read_plain_body
from .cells import Sheet, read_sheet
from .dates import is_date, read_dates
from .header import is_text, name_and_units, parameter_columns, positions, same_units
from .totals import check_statistics
from .writing import as_written

#: The columns that may hold dates.
CLOCKS = ("time", "date")
SETS = {
    **dict.fromkeys(("training", "train"), "training"),
    **dict.fromkeys(("validation", "valid", "val", "test"), "validation"),
}


def read_table(
    path: str | os.PathLike[str],
    units: Mapping[str, str] | None = None,
    optional: Mapping[str, str] | None = None,
    texts: Collection[str] | None = (),
) -> pd.DataFrame:
    """A table with one row a run.

    Parameters
    ----------
    path
        A text file or an ``.xlsx`` workbook. Its columns may come in any order and letter case.
    units
        The numeric columns that it must have, each with its units or ``""``. If None, the table
        must have a column ``run``, and its columns of numbers are taken, except for job numbers,
        run times and the like.
    optional
        Numeric columns that it may have. One called ``time`` or ``date`` may hold dates instead.
    texts
        Those of these columns that hold text. If None, any whose cells are mostly words.

    Returns
    -------
    pandas.DataFrame
        Indexed by the column ``run`` (or ``sample``), else by row number from 1. A column ``set``
        comes back as ``"training"`` or ``"validation"``. ``attrs["units"]`` holds the units that
        the table states.
    """
    path = Path(path)
    try:
        return _table(read_sheet(path, list(units or ["run"])), units, optional or {}, texts)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}.") from None


def _table(
    sheet: Sheet,
    units: Mapping[str, str] | None,
    optional: Mapping[str, str],
    texts: Collection[str] | None,
) -> pd.DataFrame:
    header = sheet.header
    if units is None:
        rows = filled_rows(sheet)
        labels = [name_and_units(cell)[0] for cell in header]
        filled = {label: [cells[at] for _, cells in rows] for at, label in enumerate(labels)}
        units, texts = dict.fromkeys(parameter_columns(filled) if rows else (), ""), None
    columns = positions(header, [*units, *optional])
    wanted = {name: text for name, text in {**units, **optional}.items() if name in columns}
    if texts is None:
        rows = filled_rows(sheet)
        texts = [name for name in wanted if is_text([row[columns[name]] for _, row in rows])]
    first_rows = [row for _, row in islice(sheet.rows(), 10)]
    dated = [
        name
        for name in CLOCKS
        if name in wanted
        and any(is_date(c) for row in first_rows for c in row[columns[name] :][:1])
    ]
    numeric = {name: text for name, text in wanted.items() if name not in (*texts, *dated)}
    body = read_plain_body(sheet, columns, numeric) or read_body(sheet, columns, numeric)
    stated = {
        name: _units(
            name, [name_and_units(header[columns[name]])[1], body.units.get(name, "")], text
        )
        for name, text in numeric.items()
    }
    names = _run_names(body.texts.get("run"), body.lines)
    table = pd.DataFrame(body.numbers, pd.Index(names, name="run"))
    check_statistics(table, body.lines)
    for name in (name for name in wanted if name not in numeric):
        cells = body.texts[name]
        if name in dated:
            table[name] = read_dates(
                {f"line {n}": c for n, c in zip(body.lines, cells, strict=True)}
            )
        else:
            table[name] = [*map(as_written, cells)]
    table = table[list(wanted)]
    if "set" in body.texts:
        table["set"] = _sets(body.texts["set"], body.lines)
    if others := [cell for at, cell in enumerate(header) if cell and at not in columns.values()]:
        warnings.warn(f"Ignoring the table's columns {others}.", stacklevel=3)
    if any(stated.values()):
        table.attrs["units"] = {name: text for name, text in stated.items() if text}
    return table


def _units(name: str, texts: list[str], wanted: str) -> str:
    """The units that the table states for a column, which must be the wanted ones."""
    stated = [text for text in texts if text]
    for text in stated:
        if wanted and not same_units(text, wanted):
            raise ValueError(f"{name!r} is given in {text}, but is needed in {wanted}")
        if not same_units(text, stated[0]):
            raise ValueError(f"{name!r} is given both in {stated[0]} and in {text}")
    return stated[0] if stated and not same_units(stated[0], "1") else ""


def _run_names(cells: list[str] | None, lines: Sequence[int]) -> list[str] | range:
    if cells is None:
        return range(1, len(lines) + 1)
    seen: dict[str, int] = {}
    for name, line in zip(cells, lines, strict=True):
        if not name:
            raise ValueError(f"line {line} has no run name")
        if seen.setdefault(name, line) != line:
            raise ValueError(f"lines {seen[name]} and {line} both name the run {name!r}")
    return list(map(as_written, cells))


def _sets(cells: list[str], lines: Sequence[int]) -> list[str]:
    meanings = {}
    for cell in dict.fromkeys(cells):
        if cell.casefold() not in SETS:
            line = lines[cells.index(cell)]
            raise ValueError(f"line {line}: the set must be training or validation, not {cell!r}")
        meanings[cell] = SETS[cell.casefold()]
    return [meanings[cell] for cell in cells]
