"""Parameter tables, as people and spreadsheets save them.

The names that we expect show which line is the header and what separates its columns.
"""

from __future__ import annotations

import csv
import math
import os
import re
import warnings
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

MAX_BYTES = 50_000_000
MAX_LINES = 500_000
MAX_COLUMNS = 2_000
#: The header is among this many first lines that are not blank.
HEADER_LINES = 100

#: A table of one column counts as separated by semicolons, so that 1,5 stays one number.
SEPARATORS = (";", "\t", ",", "|", " ")
SETS = {
    **dict.fromkeys(("training", "train"), "training"),
    **dict.fromkeys(("validation", "valid", "val", "test"), "validation"),
}

#: A line's number in the file, and its cells.
Row = tuple[int, list[str]]


def read_table(
    path: str | os.PathLike[str],
    units: Mapping[str, str] | None = None,
    optional: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """A table with one row a run.

    Parameters
    ----------
    path
        A text file. Its columns may come in any order and letter case.
    units
        The numeric columns that it must have, each with its units or ``""``. If None, the table
        must have a column ``run``, and all its columns of numbers are taken.
    optional
        Numeric columns that it may have.

    Returns
    -------
    pandas.DataFrame
        Indexed by the column ``run`` (or ``sample``), else by row number from 1. A column ``set``
        comes back as ``"training"`` or ``"validation"``.
    """
    path = Path(path)
    try:
        return _table(_lines(path), units, optional or {})
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}.") from None


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    content = path.read_bytes()
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise ValueError(f"it is longer than the limit of {MAX_LINES:,} lines")
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e3).best()
    if text is None or "\0" in str(text):
        raise ValueError("it is not a text file. From a spreadsheet, save it as CSV")
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", str(text).lstrip("\ufeff"))


def _table(
    lines: list[str], units: Mapping[str, str] | None, optional: Mapping[str, str]
) -> pd.DataFrame:
    start, separator = _find_header(lines, list(units or ()))
    (_, header), *rows = _rows(lines, start, separator)
    rows = [row for row in rows if any(row[1]) and row[1] != header and not _is_comment(row[1])]
    if not rows:
        raise ValueError(f"there are no rows under the header in line {start + 1}")
    for line, cells in rows:
        if len(cells) > len(header):
            hint = ". Between commas, write decimals with a point" * (separator == ",")
            raise ValueError(f"line {line} has {len(cells)} cells, the header {len(header)}{hint}")
        cells += [""] * (len(header) - len(cells))
    wanted = dict(_numeric_columns(header, rows) if units is None else units) | dict(optional)
    columns = _columns(header, wanted)
    numeric = {name: columns[name] for name in wanted if name in columns}
    marks = {_decimal_mark(cells[at]) for _, cells in rows for at in numeric.values()} - {None}
    usual = marks.pop() if len(marks) == 1 else None if marks else ".,"[separator == ";"]
    table = pd.DataFrame(
        {
            name: [_number(cells[at], usual, f"line {line}, {name}") for line, cells in rows]
            for name, at in numeric.items()
        },
        index=pd.Index(_run_names(rows, columns.get("run")), name="run"),
    )
    if "set" in columns:
        table["set"] = [_set(cells[columns["set"]], line) for line, cells in rows]
    if others := [cell for at, cell in enumerate(header) if cell and at not in columns.values()]:
        warnings.warn(f"Ignoring the table's columns {others}.", stacklevel=3)
    return table


def _rows(lines: list[str], start: int, separator: str) -> list[Row]:
    """The cells of each line from ``start`` on, less stray spaces and empty cells at the end."""
    body = lines[start:]
    if separator == " ":
        body = [" ".join(line.split()) for line in body]
    body[0] = body[0].lstrip("#% ")  # NumPy and gnuplot write the header as a comment.
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    for cells in reader:
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"it is wider than the limit of {MAX_COLUMNS:,} columns")
        if any("\n" in cell and separator in cell.partition("\n")[2] for cell in cells):
            raise ValueError(f"a quotation mark after line {start + len(rows)} swallows other rows")
        cells = [cell.strip().strip("\ufeff\u200b") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        rows.append((start + reader.line_num, cells))
    return rows


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "#" or (len(cells) == 1 and cells[0].startswith("#"))


def _label(cell: str) -> tuple[str, str]:
    """A header's name and units: ``Heat flow [W/m2]`` gives ``Heat_flow`` and ``W/m2``."""
    parts = re.fullmatch(r"([^\[(]+)[\[(](.*)[\])]", cell)
    name, units = parts.groups() if parts else (cell, "")
    return re.sub(r"[\s-]+", "_", name.strip()), units.strip()


def _key(name: str) -> str:
    key = name.replace("_", "").casefold()
    return "run" if key == "sample" else key


def _find_header(lines: list[str], names: list[str]) -> tuple[int, str]:
    """The first line that has all the names. A title may have them too, but between spaces."""
    names = names or ["run"]
    filled = list(islice((at for at, line in enumerate(lines) if line.strip()), HEADER_LINES))
    nearest = names
    for separators in (SEPARATORS[:-1], SEPARATORS[-1:]):
        for at, separator in ((at, separator) for at in filled for separator in separators):
            keys = {_key(_label(cell)[0]) for cell in _rows([lines[at]], 0, separator)[0][1]}
            missing = [name for name in names if _key(name) not in keys]
            if not missing:
                return at, separator
            nearest = min(nearest, missing, key=len)
    raise ValueError(f"no header has a column for {', '.join(map(repr, nearest))}")


def _numeric_columns(header: list[str], rows: list[Row]) -> dict[str, str]:
    """Where no names are given: the columns in which most cells look like numbers."""
    found = {}
    for at, (name, units) in enumerate(map(_label, header)):
        numbers = sum(bool(re.fullmatch(r"[-+−\d.,\s]+([eEdD].*\d)?", c[at])) for _, c in rows)
        if name and _key(name) not in ("run", "set") and 2 * numbers >= len(rows):
            found[name] = units
    if not found:
        raise ValueError("it has no column of numbers")
    return found


def _columns(header: list[str], units: Mapping[str, str]) -> dict[str, int]:
    """The position of each known name. Letter case counts only where names differ in no more."""
    names = [*units, "run", "set"]
    columns: dict[str, int] = {}
    for at, (label, stated) in enumerate(map(_label, header)):
        matches = [label] if label in names else [n for n in names if _key(n) == _key(label)]
        if len(matches) > 1:
            raise ValueError(f"the column {label!r} could be any of {matches}: spell it exactly")
        for name in matches:
            if name in columns:
                raise ValueError(
                    f"{name!r} has two columns, {header[columns[name]]!r} and {label!r}"
                )
            ours = units.get(name)
            if stated and ours and stated.replace(" ", "") != ours.replace(" ", ""):
                raise ValueError(f"{name!r} is given in {stated}, but is needed in {ours}")
            columns[name] = at
    for name in units:
        if name not in columns and any(_key(name) == _key(other) for other in columns):
            raise ValueError(f"no header has a column for {name!r}")
    return columns


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that a cell proves. In 1,234 and 1.234 the mark may group thousands."""
    marks = re.findall("[.,]", cell)
    if not marks or re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")


def _number(cell: str, usual: str | None, where: str) -> float:
    """A cell's value. ``usual`` is the table's decimal mark, or None if it mixes them."""
    mark = _decimal_mark(cell)
    if mark is None and re.search("[.,]", cell):
        if not usual or usual not in cell:
            whole, tail = re.split("[.,]", cell)
            raise ValueError(f"{where}: {cell} is ambiguous. Write {whole}{tail} or {cell}0")
        mark = usual
    mark = mark or "."
    group = f"[{'.,'.replace(mark, '')}'’\\s]"
    text = cell.replace("−", "-")
    form = rf"[-+]?([1-9]\d{{0,2}}({group}\d{{3}})+|\d*)([{mark}]\d*)?([eEdD][-+]?\d+)?"
    if not re.fullmatch(form, text) or not re.match(r"[-+.,]*\d", text):
        problem = f"{cell[:40]!r} is not a number" if cell else "the cell is empty"
        raise ValueError(f"{where}: {problem}")
    value = float(re.sub("[dD]", "e", re.sub(group, "", text).replace(",", ".")))
    if not math.isfinite(value):
        raise ValueError(f"{where}: {cell[:40]} is too large")
    return value


def _run_names(rows: list[Row], at: int | None) -> list[str] | range:
    if at is None:
        return range(1, len(rows) + 1)
    lines: dict[str, int] = {}
    for line, cells in rows:
        if not cells[at]:
            raise ValueError(f"line {line} has no run name")
        if lines.setdefault(cells[at], line) != line:
            raise ValueError(f"lines {lines[cells[at]]} and {line} both name the run {cells[at]!r}")
    return list(lines)


def _set(cell: str, line: int) -> str:
    if cell.casefold() not in SETS:
        raise ValueError(f"line {line}: the set must be training or validation, not {cell!r}")
    return SETS[cell.casefold()]
