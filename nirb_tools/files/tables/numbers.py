"""Numbers, with a decimal point or a decimal comma, and with or without grouped thousands."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

#: In 1,234 and 1.234 the mark may be a decimal one, or may group thousands.
AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in any convention. A date does not."""
    number = re.fullmatch(r"[-+−]?[.,]?\d[\d.,'’\s]*([eEdD][-+−]?\d+)?", cell)
    return bool(number) and not re.fullmatch(r"\d+\.\d\d?\.\d+", cell)


def read_numbers(
    columns: Mapping[str, Sequence[str]], lines: Sequence[int], default_mark: str
) -> dict[str, np.ndarray]:
    """Each column's values. The decimal mark is the one that the table's cells prove."""
    marks = set().union(*map(_proven_marks, columns.values()))
    usual = marks.pop() if len(marks) == 1 else None if marks else default_mark
    values = {}
    for name, cells in columns.items():
        if (numbers := _plain_numbers(cells, usual)) is None:
            placed = zip(cells, lines, strict=True)
            numbers = np.array([_number(c, usual, f"line {line}, {name}") for c, line in placed])
        values[name] = numbers
    return values


def _proven_marks(cells: Sequence[str]) -> set[str]:
    text = "\n".join(cells)
    present = [mark for mark in ".," if mark in text]
    if not present:
        return set()
    proven = filter(None, map(_decimal_mark, cells))
    # With one kind of mark, never twice in a cell, the first proof settles it.
    if len(present) == 1 and "{0}{0}".format(*present) not in text.translate(_NO_DIGITS):
        return set(islice(proven, 1))
    return set(proven)


def _plain_numbers(cells: Sequence[str], usual: str | None) -> np.ndarray | None:
    """What :func:`_number` gives, for a whole column at once; or None if a cell needs more care."""
    text = " ".join(cells)
    if text.translate(_NO_DIGITS).strip(f" eE+-{usual or ''}"):
        return None
    try:
        values = np.array([c.replace(",", ".") for c in cells] if usual == "," else cells, float)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that a cell proves."""
    marks = re.findall("[.,]", cell)
    if not marks or AMBIGUOUS.fullmatch(cell):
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
