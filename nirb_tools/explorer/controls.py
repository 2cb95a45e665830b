"""The page's sliders and menus, where they start, and what is written over the map."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nirb_core import Parameter
from nirb_core.labels.choices import is_switch
from nirb_core.labels.grid import Grid

from ..figures.placement import shown_units

#: The magnifications that a map offers.
ZOOM = {"name": "zoom", "units": "×", "values": [1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32]}


def describe_parameter(p: Parameter) -> dict[str, Any]:
    """A parameter, as the page's script reads it."""
    described = {"name": p.name, "units": shown_units(p.units), "low": p.low, "high": p.high}
    described |= {"log": p.scale == "log", "integer": p.integer, "isSwitch": is_switch(p.choices)}
    choices = [f"{choice} {described['units']}".rstrip() for choice in p.choices]
    return described | {"choices": choices or None}


def describe_clock(grid: Grid, frames: np.ndarray) -> dict[str, Any]:
    """The axis of time. Dates are named as dates, and to the minute if the steps are short."""
    clock = {"name": "time", "units": shown_units(grid.time_units), "values": frames.tolist()}
    if grid.transient and grid.coords["time"].dtype.kind == "M":
        dates = grid.label_times("time", frames).values
        precision: Any = "D" if np.all(np.diff(frames) >= 1) else "m"
        clock["dates"] = np.char.replace(np.datetime_as_string(dates, precision), "T", " ").tolist()
    return clock


def starting_values(
    start: Mapping[str, Any], parameters: Sequence[Parameter], axes: Iterable[dict[str, Any]]
) -> list[tuple[str, float | str]]:
    """Check where the controls start. A slider takes a number, and a menu one of its entries."""
    ranges = {p.name: (p.low, p.high) for p in parameters}
    discrete = {p.name: p for p in parameters if p.discrete}
    menus: dict[str, list[str]] = {}
    for axis in axes:
        if axis.get("menu"):
            menus.setdefault(axis["name"], []).extend(axis["labels"])
        else:
            ends = *ranges.get(axis["name"], ()), *axis["values"]
            ranges[axis["name"]] = min(ends), max(ends)
    checked: list[tuple[str, float | str]] = []
    for name, value in start.items():
        if name in discrete:
            index = discrete[name].to_numbers(value) if discrete[name].choices else value
            if (number := _number_within(name, index, *ranges[name])) % 1:
                raise ValueError(f"start puts {name} at {number:g}, which is not a whole number.")
            checked.append((name, number))
        elif name in menus:
            checked.append((name, _entry(name, value, menus[name])))
        elif name in ranges:
            checked.append((name, _number_within(name, value, *ranges[name])))
        else:
            raise ValueError(f"start names {name!r}, but the controls are {[*ranges, *menus]}.")
    return checked


def _entry(name: str, value: Any, labels: list[str]) -> str:
    """A menu's entry by its words, or else by its number among the field's own, from 0."""
    own = [label for label in labels if label != "magnitude"]
    spellings = {str(i): label for i, label in enumerate(own)}
    spellings |= {label.removeprefix(f"{name} "): label for label in labels}
    if (entry := spellings.get(str(value).removeprefix(f"{name} "))) is None:
        raise ValueError(f"start puts {name} at {value!r}, not at one of {labels}.")
    return entry


def _number_within(name: str, value: Any, low: float, high: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"start puts {name} at {value!r}, which is not a number.") from None
    if not low <= number <= high:
        raise ValueError(f"start puts {name} at {number:g}, outside {low:g} to {high:g}.")
    return number


def describe_outline(line: ArrayLike) -> list[list[float] | None]:
    """A line over the map, with None where it breaks."""
    points = np.asarray(line, dtype=float)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"Each of the outlines must have shape (points, 2), not {points.shape}.")
    return [[float(f"{v:.7g}") for v in p] if np.isfinite(p).all() else None for p in points]


def describe_place(name: str, position: ArrayLike) -> dict[str, Any]:
    """A name on the map."""
    point = np.asarray(position, dtype=float)
    if point.shape != (2,) or not np.isfinite(point).all():
        raise ValueError(
            f"Each of the places needs two coordinates, but {name!r} has {position!r}."
        )
    return {"name": str(name), "point": point.tolist()}
