"""Tables of measurements, as people and laboratories save them."""

from __future__ import annotations

import csv
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from nirb_core import Surrogate
from nirb_core.analysis.per_field import Model, fields_of
from nirb_core.labels.grid import Grid

from ..tables.body import filled_rows
from ..tables.cells import NoHeader, Sheet, read_sheet
from ..tables.header import same_units
from ..tables.numbers import is_number, read_numbers
from ..tables.totals import check_statistics, without_totals
from .columns import Columns, places_of
from .times import read_times
from .values import Column, is_gap, split_errors, split_values, without_gap_codes


def read_boreholes(
    path: str | os.PathLike[str],
    model: Model,
    *,
    dates: str | None = None,
    start: str | None = None,
) -> pd.DataFrame:
    """Measurements of a surrogate's fields, ready for :func:`nirb_core.calibrate`.

    Parameters
    ----------
    path
        A text file or an ``.xlsx`` workbook, with a row for each place and time. Its columns are
        the fields' coordinates, ``time`` or ``date``, and one for each observed field, in which a
        cell may be empty or a limit such as ``<0.001``. A field's errors may stand beside it.
    model
        The surrogate, whose names and units the table must have. Nothing is converted.
    dates
        ``"day-first"`` or ``"month-first"``, if dates such as 01/02/2024 leave that open.
    start
        The date of the model's time 0, if the table has dates and the model has none.

    Returns
    -------
    pandas.DataFrame
        Indexed by the line in the file. It has the coordinates, ``name`` if the table names its
        places, and for each field ``<field>``, ``<field>_sigma`` and ``<field>_qualifier``, which
        is ``"<"`` or ``">"`` for a limit. Gaps are NaN.
    """
    path, fields = Path(path), fields_of(model)
    try:
        sheet = _find_sheet(path, fields)
        columns = _read_columns(sheet, fields)
        table = _table(columns, fields, "," if sheet.separator == ";" else ".")
        if columns.times:
            grid = _common_clock([fields[name].grid for name in columns.values])
            table["time"] = read_times(columns, table.pop("time"), grid, dates, start)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).rstrip('.')}.") from None
    if columns.ignored:
        warnings.warn(f"Ignoring the table's columns {columns.ignored}.", stacklevel=2)
    return table


def _common_clock(grids: Sequence[Grid]) -> Grid:
    """One column of times can serve only fields that count time alike."""
    clocks = {grid.time_units: grid for grid in grids if grid.transient}
    if len(clocks) > 1:
        raise ValueError(f"its fields count time differently, in {sorted(clocks)}")
    return clocks.popitem()[1]


def _find_sheet(path: Path, fields: Mapping[str, Surrogate]) -> Sheet:
    """A title may name a field too, so look first for a line that also names a coordinate."""
    pairs, alone = [], []
    for name, model in fields.items():
        beside = [*places_of(model)][:3] + (["time", "date"] if model.grid.transient else [])
        pairs += [[name, other] for other in beside]
        alone.append([name])
    for names in (*pairs, ["value"], ["result"], *alone):
        with suppress(NoHeader):
            return read_sheet(path, names)
    raise ValueError(f"no header has a column for {' or '.join(map(repr, fields))}")


def _read_columns(sheet: Sheet, fields: Mapping[str, Surrogate]) -> Columns:
    """The columns that matter, without any row of units or of totals."""
    rows, units = filled_rows(sheet), [""] * len(sheet.header)
    if rows and _holds_units(first := rows[0][1], fields):
        units, rows = first, [row for row in rows if row[1] != first]
    rows = without_totals(rows, {str(at): at for at in range(len(sheet.header))})
    return Columns.of(sheet.header, units, rows, fields)


def _holds_units(cells: Sequence[str], fields: Mapping[str, Surrogate]) -> bool:
    """Any row of data has a number or a limit in it. Among other units, a 1 is a unit too."""
    known = [u for m in fields.values() for u in (m.grid.units, *places_of(m).values()) if u]
    filled = [cell for cell in cells if not is_gap(cell)]
    words = [cell for cell in filled if not is_number(cell.lstrip("<>≤≥= "))]
    if any(word[0] in "[(" or any(same_units(word, u) for u in known) for word in words):
        filled = [cell for cell in filled if cell != "1"]
    return bool(words) and words == filled


def _table(columns: Columns, fields: Mapping[str, Surrogate], mark: str) -> pd.DataFrame:
    """All numbers are read at once, since any of them may show what the decimal mark is."""
    lines = columns.lines
    values = {name: split_values(one, lines) for name, one in columns.values.items()}
    errors = {
        name: split_errors(one, fields[name].grid.units) for name, one in columns.errors.items()
    }
    texts = {name: cells for name, (cells, _) in values.items()}
    texts |= {f"{name}_sigma": cells for name, (cells, _) in errors.items()}
    texts |= {name: one.cells for name, one in (columns.places | columns.numeric_time).items()}
    numbers = _numbers_and_gaps(texts, lines, mark)

    table = pd.DataFrame(index=pd.Index(lines, name="line"))
    for name, column in columns.labels.items():
        table[name] = column.cells
    for name in columns.places:
        table[name] = numbers[name]
    if columns.times:
        table["time"] = numbers.get("time", np.nan)
    for name, (_, qualifiers) in values.items():
        grid = fields[name].grid
        _check_units(columns.values[name], grid.units)
        table[name] = without_gap_codes(numbers[name], name, lines)
        sigma = numbers.get(f"{name}_sigma", np.full(len(lines), np.nan))
        if name in errors:
            sigma = np.where(errors[name][1], sigma * abs(table[name]) / 100, sigma)
        table[f"{name}_sigma"] = np.where(table[name].notna(), sigma, np.nan)
        table[f"{name}_qualifier"] = qualifiers
        _check_rows(table, name, fields[name], columns)
    if "name" in table:
        check_statistics(table.set_index("name")[[*columns.places, *values]], lines)
    table = table.dropna(subset=list(values), how="all")
    if table.empty:
        raise ValueError("it has no measurements")
    return table


def _numbers_and_gaps(
    texts: Mapping[str, Sequence[str]], lines: Sequence[int], mark: str
) -> dict[str, np.ndarray]:
    gaps = {name: np.array([is_gap(cell) for cell in cells]) for name, cells in texts.items()}
    filled = {name: np.where(gaps[name], "0", cells).tolist() for name, cells in texts.items()}
    numbers = read_numbers(filled, lines, mark)
    return {name: np.where(gaps[name], np.nan, numbers[name]) for name in texts}


def _check_units(column: Column, wanted: str) -> None:
    for stated in column.units:
        if wanted and not same_units(stated, wanted):
            raise ValueError(f"{column.title!r} is given in {stated}, but is needed in {wanted}")


def _check_rows(table: pd.DataFrame, name: str, model: Surrogate, columns: Columns) -> None:
    """Each of a field's values needs its place, and an error that is positive if it is given."""
    rows = table[table[name].notna()]
    for place, units in places_of(model).items():
        if place not in columns.places:
            continue
        _check_units(columns.places[place], units)
        for line in rows.index[rows[place].isna()]:
            raise ValueError(f"line {line} has a value of {name}, but no {place}")
    for line in rows.index[rows[f"{name}_sigma"] <= 0]:
        sigma = rows.loc[line, f"{name}_sigma"]
        raise ValueError(f"line {line}: the error of {name} must be positive, not {sigma:g}")
