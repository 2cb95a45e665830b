"""CSV in which text stays text: a spreadsheet would take a well called ``=A1`` for a formula."""

from __future__ import annotations

import re
from typing import IO, Any

import pandas as pd

_FORMULA = r"\s*[-=+@]|[\t\r]"


def write_csv(table: pd.DataFrame, file: IO[str], header: bool = True) -> None:
    """Without the index. Text that begins as a formula does gets an apostrophe before it."""
    table = table.copy()
    for name, column in table.items():
        if column.dtype.kind == "O":
            table[name] = column.map(_as_text)
    table.rename(columns=_as_text).to_csv(file, index=False, header=header)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def as_written(cell: str) -> str:
    """A cell's text without that apostrophe."""
    return cell[1:] if re.match(f"'(?:{_FORMULA})", cell) else cell
