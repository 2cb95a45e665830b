"""What stands under a table's header: perhaps a row of units, and then the runs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .cells import Row, Sheet
from .header import UNITLESS, same_units
from .numbers import is_number, read_numbers
from .totals import may_hold_a_total, without_totals


@dataclass(frozen=True)
class Body:
    """The runs, column by column."""

    lines: Sequence[int]  # Each run's line in the file.
    numbers: dict[str, np.ndarray]
    texts: dict[str, list[str]]  # The other known columns, such as the runs' names.
    units: dict[str, str]  # From a second header row.


def read_body(sheet: Sheet, columns: Mapping[str, int], numeric: Mapping[str, str]) -> Body:
    """``columns`` has each known name's position, and ``numeric`` the units of those of numbers."""
    rows, units = filled_rows(sheet), {}
    if rows and _holds_units(first := rows[0][1], columns, numeric):
        units = {name: _unbracketed(first[columns[name]]) for name in numeric}
        rows = [row for row in rows if row[1] != first]
    rows = without_totals(rows, columns)
    if not rows:
        raise ValueError(f"there are no rows under the header in line {sheet.start + 1}")
    lines = [line for line, _ in rows]
    texts = {name: [cells[at] for _, cells in rows] for name, at in columns.items()}
    mark = "," if sheet.separator == ";" else "."
    numbers = read_numbers({name: texts.pop(name) for name in numeric}, lines, mark)
    return Body(lines, numbers, texts, units)


def read_plain_body(
    sheet: Sheet, columns: Mapping[str, int], numeric: Mapping[str, str]
) -> Body | None:
    """What :func:`read_body` gives, several times faster; or None if any line needs more care.

    Long tables are written by programs, so they are plain: a run on every line, and decimal points.
    """
    lines = sheet.lines[sheet.start + 1 :]
    while lines and not lines[-1].strip():
        lines.pop()
    if not lines or sheet.separator not in (",", "\t"):
        return None
    of_numbers = {columns[name] for name in numeric}
    kinds = [(str(at), float if at in of_numbers else object) for at in range(len(sheet.header))]
    try:
        rows = np.loadtxt(lines, kinds, None, sheet.separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(rows) != len(lines):
        return None
    cells = [rows[field] for field, _ in kinds]
    for at, column in enumerate(cells):
        if not (np.isfinite(column).all() if at in of_numbers else _is_plain_text(column.tolist())):
            return None
    return Body(
        range(sheet.start + 2, sheet.start + 2 + len(lines)),
        {name: cells[columns[name]] for name in numeric},
        {
            name: [c.strip() for c in cells[at]]
            for name, at in columns.items()
            if name not in numeric
        },
        units={},
    )


def _is_plain_text(column: list[str]) -> bool:
    """Whether it has no sign of a comment, a stray quotation mark or a total."""
    text = "".join(column)
    return not re.search('[#"\ufeff\u200b]', text) and not may_hold_a_total(column)


def filled_rows(sheet: Sheet) -> list[Row]:
    """The rows that are not blank, comments or the header again, each as wide as the header."""
    header = sheet.header
    rows = [row for row in sheet.rows() if row[1] and row[1] != header and not _is_comment(row[1])]
    for line, cells in rows:
        if len(cells) > len(header):
            hint = ". Between commas, write decimals with a point" if sheet.separator == "," else ""
            raise ValueError(f"line {line} has {len(cells)} cells, the header {len(header)}{hint}")
        if len(cells) < len(header):
            cells += [""] * (len(header) - len(cells))
    return rows


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "#" or (len(cells) == 1 and cells[0].startswith("#"))


def _holds_units(cells: list[str], columns: Mapping[str, int], wanted: Mapping[str, str]) -> bool:
    """Whether the row under the header gives units, and is not a run with mistakes in it."""
    texts = {name: cells[at] for name, at in columns.items() if name in wanted and cells[at]}
    if any(is_number(text) and text != "1" for text in texts.values()):
        return False
    if not set(texts.values()) - {"1"}:
        return False
    if "run" in columns:
        name = _unbracketed(cells[columns["run"]]).casefold()
        return name in ("", "unit", "units", *UNITLESS)
    return any(  # With no run's name to go by, a dash or a word could be a value left out.
        text != _unbracketed(text) or (wanted[name] and same_units(text, wanted[name]))
        for name, text in texts.items()
    )


def _unbracketed(cell: str) -> str:
    return cell[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*\)", cell) else cell
