"""A measurement as it stands in a cell: a number, a gap, a limit, or an error in per cent."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..tables.header import same_units

#: What people and programs write where nothing was measured.
GAPS = frozenset(
    ("", "-", "--", "–", "—", "?", "nan", "na", "n/a", "n.a.", "#n/a", "null", "none", "missing")
)
#: Numbers that loggers and databases write for the same.
GAP_CODES = (-999.0, -999.25, -9999.0, -99999.0)
#: Words for "under the detection limit", which do not say what that limit is.
NOT_DETECTED = re.compile(r"n\.? ?d\.?|b\.?d\.?l?\.?|not detected|<? ?(lod|loq|m?dl)", re.I)
SIGNS = {"<": "<", "≤": "<", "<=": "<", ">": ">", "≥": ">", ">=": ">"}
#: A difference of temperatures is the same in all of these.
DEGREES = ("K", "degC", "°C")


@dataclass(frozen=True)
class Column:
    """A column's header, its place among the others, the units stated for it, and its cells."""

    title: str
    position: int
    units: tuple[str, ...]
    cells: list[str]

    def only(self, rows: Sequence[bool]) -> Self:
        """With gaps in all other rows."""
        return replace(
            self, cells=[c if own else "" for c, own in zip(self.cells, rows, strict=True)]
        )

    def qualified(self, signs: Column) -> Self:
        """With the signs of another column in front of its numbers."""
        cells = []
        for sign, cell in zip(signs.cells, self.cells, strict=True):
            if is_gap(sign) or sign == "=" or is_gap(cell) or cell.startswith(sign):
                cells.append(cell)
            elif sign in SIGNS:
                cells.append(sign + cell)
            else:
                raise ValueError(f"the column {signs.title!r} may hold < or >, but not {sign!r}")
        return replace(self, cells=cells)


def is_gap(cell: str) -> bool:
    """Whether nothing was measured."""
    return cell.casefold() in GAPS


def split_values(column: Column, lines: Sequence[int]) -> tuple[list[str], list[str]]:
    """The numbers as text, and for each ``"<"``, ``">"`` or nothing."""
    numbers, qualifiers = [], []
    for cell, line in zip(column.cells, lines, strict=True):
        sign = max((sign for sign in SIGNS if cell.startswith(sign)), key=len, default="")
        number = cell.removeprefix(sign).strip()
        if NOT_DETECTED.fullmatch(cell) or (sign and is_gap(number)):
            raise ValueError(
                f"line {line}, {column.title}: {cell!r} does not say what the limit is. Write it "
                "as in <0.001, or leave the cell empty if nothing was measured"
            )
        numbers.append(number)
        qualifiers.append(SIGNS.get(sign, ""))
    return numbers, qualifiers


def split_errors(column: Column, units: str) -> tuple[list[str], list[bool]]:
    """The errors as text, and for each whether it is in per cent of a value in these ``units``."""
    for stated in column.units:
        degrees = all(any(same_units(one, d) for d in DEGREES) for one in (stated, units))
        if units and stated != "%" and not same_units(stated, units) and not degrees:
            raise ValueError(f"{column.title!r} is given in {stated}, but is needed in {units}")
    numbers = [re.sub(r"^(±|\+/?-)\s*|\s*%$", "", cell) for cell in column.cells]
    per_cent = ["%" in column.units or cell.endswith("%") for cell in column.cells]
    return numbers, [relative and units != "%" for relative in per_cent]


def without_gap_codes(numbers: np.ndarray, name: str, lines: Sequence[int]) -> np.ndarray:
    """NaN in place of -9999 and the like."""
    coded = np.isin(numbers, GAP_CODES)
    if coded.any():
        first = int(np.argmax(coded))
        warnings.warn(
            f"Taking {numbers[first]:g} for a gap in {name}, first in line {lines[first]}.",
            stacklevel=4,
        )
    return np.where(coded, np.nan, numbers)
