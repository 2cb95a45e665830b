"""From a text file or a workbook to rows of cells.

The names that we expect show which line is the header and what separates its columns.
"""

from __future__ import annotations

import csv
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from charset_normalizer import from_bytes

from .header import key, name_and_units
from .numbers import AMBIGUOUS

WORKBOOKS = (".xlsx", ".xlsm")
MAX_BYTES = 50_000_000
#: A workbook is compressed XML, which takes this much room once unpacked.
MAX_WORKBOOK_BYTES = 200_000_000
MAX_LINES = 500_000
MAX_COLUMNS = 2_000
#: The header is among this many first lines that are not blank.
HEADER_LINES = 100

#: A table of one column counts as separated by semicolons, so that 1,5 stays one number.
SEPARATORS = (";", "\t", ",", "|", " ")

#: A line's number in the file, and its cells.
Row = tuple[int, list[str]]


class NoHeader(ValueError):
    """No line has the expected names."""


@dataclass(frozen=True)
class Sheet:
    """A file's lines, the position of the header among them, and what separates their cells."""

    lines: list[str]
    start: int
    separator: str

    @property
    def header(self) -> list[str]:
        return next(_rows(self.lines, self.start, self.separator))[1]

    def rows(self) -> Iterator[Row]:
        """The rows under the header."""
        return islice(_rows(self.lines, self.start, self.separator), 1, None)


def read_sheet(path: Path, names: list[str]) -> Sheet:
    """The table whose header has these names."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    lines = _workbook(path, names) if path.suffix.lower() in WORKBOOKS else _text(path)
    return Sheet(lines, *_find_header(lines, names))


def _text(path: Path) -> list[str]:
    content = path.read_bytes()
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e3).best()
    if text is None or "\0" in str(text):
        raise ValueError("it is not a text file. From a spreadsheet, save it as CSV or .xlsx")
    whole = str(text).lstrip("\ufeff")
    if "\r" in whole:
        whole = whole.replace("\r\n", "\n").replace("\r", "\n")
    return _not_too_many(whole.removesuffix("\n").split("\n", MAX_LINES))


def _not_too_many(lines: Iterable[str]) -> list[str]:
    if len(first := list(islice(lines, MAX_LINES + 1))) > MAX_LINES:
        raise ValueError(f"it is longer than the limit of {MAX_LINES:,} lines")
    return first


def _workbook(path: Path, names: list[str]) -> list[str]:
    """The one sheet that has these columns, as lines with tabs between the cells."""
    found, complaints = {}, []
    for title, lines in _sheets(path).items():
        try:
            _find_header(lines, names)
            found[title] = lines
        except ValueError as error:
            complaints.append(str(error))
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have these columns: save one by itself")
    if not found:
        raise NoHeader(min(complaints, key=len, default="it has no visible sheet"))
    return found.popitem()[1]


def _sheets(path: Path) -> dict[str, list[str]]:
    """Each visible sheet's lines. A formula gives the value that was saved with it."""
    import openpyxl

    sheets: dict[str, list[str]] = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # About styles.
            if sum(part.file_size for part in zipfile.ZipFile(file).filelist) > MAX_WORKBOOK_BYTES:
                raise ValueError(f"it unpacks to over the limit of {MAX_WORKBOOK_BYTES:,} bytes")
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state them wrongly.
                    rows = sheet.iter_rows(values_only=True)
                    sheets[sheet.title] = _not_too_many(map(_line, rows))
    except (zipfile.BadZipFile, KeyError, SyntaxError, OSError):
        raise ValueError("it is not an .xlsx workbook, or is damaged or has a password") from None
    return sheets


def _line(row: tuple[object, ...]) -> str:
    line = "\t".join(map(_cell_text, row)).rstrip("\t")  # Empty cells may be there for their style.
    if line.count("\t") >= MAX_COLUMNS:
        raise ValueError(f"it is wider than the limit of {MAX_COLUMNS:,} columns")
    return line


def _cell_text(value: object) -> str:
    text = "" if value is None else " ".join(str(value).split())
    if isinstance(value, float) and AMBIGUOUS.fullmatch(text):
        return text + "0"  # A workbook's 1.234 is no thousand.
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _find_header(lines: list[str], names: list[str]) -> tuple[int, str]:
    """The first line that has all the names. A title may have them too, but between spaces."""
    filled = list(islice((at for at, line in enumerate(lines) if line.strip()), HEADER_LINES))
    nearest = names
    for separators in (SEPARATORS[:-1], SEPARATORS[-1:]):
        for at, separator in ((at, separator) for at in filled for separator in separators):
            keys = {
                key(name_and_units(cell)[0]) for cell in Sheet([lines[at]], 0, separator).header
            }
            missing = [name for name in names if key(name) not in keys]
            if not missing:
                return at, separator
            nearest = min(nearest, missing, key=len)
    raise NoHeader(f"no header has a column for {', '.join(map(repr, nearest))}")


def _rows(lines: list[str], start: int, separator: str) -> Iterator[Row]:
    """The cells of each line from ``start`` on, less stray spaces and empty cells at the end."""
    header = lines[start].lstrip("#% ")  # NumPy and gnuplot write it as a comment.
    body: Iterator[str] = chain([header], islice(lines, start + 1, None))
    if separator == " ":
        body = (" ".join(line.split()) for line in body)
    body = (line if line.isascii() else re.sub("[\ufeff\u200b]", "", line) for line in body)
    ended = (line + "\n" for line in body)  # A cell in quotation marks may span lines.
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    line = start
    for cells in reader:
        before, line = line, start + reader.line_num
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"it is wider than the limit of {MAX_COLUMNS:,} columns")
        if line > before + 1 and any(separator in cell.partition("\n")[2] for cell in cells):
            raise ValueError(f"a quotation mark after line {before} swallows other rows")
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells
