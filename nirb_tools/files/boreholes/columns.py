"""What each column of a table of measurements is: a place, a time, a field, or a field's errors."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from nirb_core import Surrogate
from nirb_core.analysis.observations import NAMES
from nirb_core.points.coordinates import coordinates
from nirb_core.points.layout import place_names

from ..tables.cells import Row
from ..tables.header import UNITLESS, key, name_and_units
from ..tables.numbers import is_number
from .values import Column, is_gap

#: What people call a standard deviation, by itself or beside the field's name.
ERRORS = ("sigma", "σ", "error", "err", "sd", "std", "stdev", "uncertainty", "±", "+/")
#: Columns that hold the "<" of a limit, apart from its number.
QUALIFIERS = ("qualifier", "flag")
#: In a table with one column of values, these say which field each row is of.
QUANTITIES = ("field", "quantity", "variable", "parameter", "analyte")
VALUES = ("value", "result")


def places_of(model: Surrogate) -> dict[str, str]:
    """The numeric coordinates that can say where a value of this field is, with their units."""
    known, places = coordinates(model), {}
    for name, own in place_names(model).items():
        values = known[own].stored
        if values.dtype.kind in "iuf" and not name.endswith("_cell"):
            places[name] = str(values.attrs.get("units", ""))
    return dict(sorted(places.items(), key=lambda item: item[0] not in ("x", "y", "z")))


@dataclass
class Columns:
    """A table's columns by their meaning, for the ``lines`` that hold a measurement."""

    lines: list[int]
    labels: dict[str, Column] = field(default_factory=dict)  # Coordinates that are text.
    places: dict[str, Column] = field(default_factory=dict)
    times: dict[str, Column] = field(default_factory=dict)  # "time", "date" or both.
    values: dict[str, Column] = field(default_factory=dict)  # By field, as are the errors.
    errors: dict[str, Column] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, header: list[str], units: list[str], rows: list[Row], fields: Mapping[str, Surrogate]
    ) -> Self:
        """Sort the columns. ``units`` is the row under the header, or empty cells."""
        left = _Unclaimed(header, units, rows)
        values, errors = _wide(left, fields) or _long(left, fields)
        used = {name: fields[name] for name in values}
        found = cls([line for line, _ in rows], values=values, errors=errors)
        for model in used.values():
            found.places |= left.take_each(places_of(model))
            texts = [str(k) for k, c in model.grid.coords.coords.items() if c.dtype.kind in "OU"]
            found.labels |= left.take_each(texts)
        if name := next(filter(None, (left.take([name]) for name in NAMES)), None):
            found.labels["name"] = name
        if any(model.grid.transient for model in used.values()):
            found.times = left.take_each(["time", "date"])
        for parameter, column in left.take_each(next(iter(used.values())).parameters).items():
            raise ValueError(
                f"the column {column.title!r} is one of the model's parameters, which a table "
                f"cannot set. Remove it, and if {parameter} is known, hold it at that value"
            )
        found.ignored = [column.title for column in left.columns.values()]
        return found._with_measurements_only()

    @property
    def numeric_time(self) -> dict[str, Column]:
        """The column ``time``, if it holds plain numbers."""
        cells = self.times["time"].cells if "time" in self.times else []
        numeric = 2 * sum(map(is_number, cells)) > sum(not is_gap(cell) for cell in cells)
        return {"time": self.times["time"]} if numeric else {}

    def _with_measurements_only(self) -> Self:
        """Other rows may hold anything, such as a footnote."""
        by_row = zip(*(column.cells for column in self.values.values()), strict=True)
        kept = [row for row, cells in enumerate(by_row) if not all(map(is_gap, cells))]
        if not kept:
            raise ValueError("it has no measurements")
        for group in (self.labels, self.places, self.times, self.values, self.errors):
            for name, column in group.items():
                group[name] = replace(column, cells=[column.cells[row] for row in kept])
        return replace(self, lines=[self.lines[row] for row in kept])


class _Unclaimed:
    """The columns whose meaning is not yet known, by their positions."""

    def __init__(self, header: list[str], units: list[str], rows: list[Row]) -> None:
        self.columns: dict[int, Column] = {}
        for at, title in enumerate(header):
            stated = (name_and_units(title)[1], _without_brackets(units[at]))
            known = tuple(text for text in stated if text and text.casefold() not in UNITLESS)
            if title:
                self.columns[at] = Column(title, at, known, [cells[at] for _, cells in rows])

    def named(self, names: Collection[str]) -> list[int]:
        """Letter case counts only if it tells columns apart, as with T and t."""
        labels = {at: name_and_units(column.title)[0] for at, column in self.columns.items()}
        exact = [at for at, label in labels.items() if label in names]
        loose = [at for at, label in labels.items() if key(label) in set(map(key, names))]
        return exact if exact and len(names) == 1 else loose

    def take(self, names: Collection[str]) -> Column | None:
        found = [self.columns.pop(at) for at in self.named(names)]
        if len(found) > 1:
            raise ValueError(f"the columns {found[0].title!r} and {found[1].title!r} mean the same")
        return found[0] if found else None

    def take_each(self, names: Collection[str]) -> dict[str, Column]:
        return {name: column for name in names if (column := self.take([name]))}


Found = tuple[dict[str, Column], dict[str, Column]]


def _wide(left: _Unclaimed, fields: Collection[str]) -> Found | None:
    """The values and errors of a table with a column for each field."""
    values = left.take_each(fields)
    if not values:
        return None
    for name, signs in _companions(left, values, QUALIFIERS).items():
        values[name] = values[name].qualified(signs)
    return values, _companions(left, values, ERRORS)


def _companions(
    left: _Unclaimed, values: Mapping[str, Column], words: Sequence[str]
) -> dict[str, Column]:
    """Each field's column with one of these words: beside the field's name, or just the word."""
    found = {}
    for name in values:
        titles = [f"{a}_{b}" for word in words for a, b in ((name, word), (word, name))]
        if column := left.take(titles):
            found[name] = column
    bare = [left.columns.pop(at) for at in left.named(words)]
    for column in bare:
        before = [name for name in values if values[name].position == column.position - 1]
        owners = list(values) if len(values) == 1 else before if len(bare) > 1 else []
        if not owners or owners[0] in found:
            example = f"{next(iter(values))}_{words[0]}"
            raise ValueError(
                f"it is not clear to which field the column {column.title!r} belongs. Give each "
                f"field one such column, named as in {example!r}"
            )
        found[owners[0]] = column
    return found


def _long(left: _Unclaimed, fields: Collection[str]) -> Found:
    """The same for a table with one column of values, and perhaps one that names their fields."""
    value, quantity = left.take(VALUES), left.take(QUANTITIES)
    if value is None or (quantity is None and len(fields) > 1):
        raise ValueError(f"name each column of values after its field: {', '.join(fields)}")
    error, signs, units = left.take(ERRORS), left.take(QUALIFIERS), left.take(["unit", "units"])
    value = value.qualified(signs) if signs else value
    owners = [*fields][:1] * len(value.cells) if quantity is None else quantity.cells
    values, errors = {}, {}
    for name in fields:
        rows = [key(name_and_units(owner)[0]) == key(name) for owner in owners]
        if not any(rows):
            continue
        stated = {*(units.only(rows).cells if units else ())}
        stated |= {name_and_units(owner)[1] for owner, own in zip(owners, rows, strict=True) if own}
        values[name] = replace(value.only(rows), title=name, units=(*value.units, *stated - {""}))
        if error:
            errors[name] = error.only(rows)
    known = set(map(key, fields))
    if others := {o for o in owners if o and key(name_and_units(o)[0]) not in known}:
        if not values:
            raise ValueError(f"it lists {sorted(others)}, but the fields are {list(fields)}")
        warnings.warn(f"Ignoring the table's rows of {sorted(others)}.", stacklevel=5)
    if any(not owner and not is_gap(cell) for owner, cell in zip(owners, value.cells, strict=True)):
        raise ValueError(f"a row has a {value.title!r}, but does not say of which field")
    return values, errors


def _without_brackets(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell
