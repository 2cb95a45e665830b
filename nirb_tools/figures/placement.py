"""What a field's dimensions and coordinates mean for a picture of it.

The sliders and the reports both ask this module, so they draw a field the same way up.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

#: The names of positions, by the direction in which they run. Earlier names are preferred.
DIRECTIONS = {
    "east": ("x", "easting", "east", "lon", "long", "longitude", "column"),
    "north": ("y", "northing", "north", "lat", "latitude", "row"),
    "up": ("z", "depth", "elevation", "altitude", "height", "layer"),
}
#: The same by the attribute ``axis`` of the CF conventions.
CF_AXES = {"X": "east", "Y": "north", "Z": "up"}
#: Dimensions that list separate places, which no line should join.
STATION_WORDS = ("station", "well", "borehole", "site", "sensor", "point")
#: More stations than this are drawn as a map, if they have positions.
MAX_STATIONS = 100


@dataclass(frozen=True)
class Placement:
    """A field's dimensions by their roles, and its positions from horizontal to vertical.

    On a grid, each of the ``positions`` runs along one dimension, and ``points`` is empty.
    Otherwise all of them run along the dimensions ``points``, as on a mesh. ``others`` are the
    remaining dimensions, of which a picture shows one entry at a time.
    """

    components: str | None
    stations: str | None
    positions: tuple[str, ...]
    points: tuple[str, ...]
    others: tuple[str, ...]


def place(field: xr.DataArray, axes: Sequence[str] = (), moving: Collection[str] = ()) -> Placement:
    """Find the roles, for a field without time. Coordinates in ``axes`` come first.

    ``moving`` names the coordinates that change with the parameters.
    """
    dims = [str(dim) for dim in field.dims if field.sizes[dim] > 1]
    components = next((dim for dim in dims if dim.startswith("component")), None)
    rest = [dim for dim in dims if dim != components]
    stations = next((dim for dim in rest if _lists_stations(field, dim)), None)
    space = [dim for dim in rest if dim != stations and not _is_text(field[dim])]

    # A dimension whose own coordinate is a position needs no other, unless the user names one.
    named = [name for name in axes if name in field.coords and name not in field.dims]
    loose = [d for d in space if moving or named or not _is_position(field[d])]
    found = _positions(field, loose, [*axes, *moving])
    along = [field[name].dims for name in found]
    if not moving and len(set(along)) == len(along) and all(len(dims) == 1 for dims in along):
        found += [dim for dim in space if (dim,) not in along]
        found = _in_order(field, found, axes)
        points: list[str] = []
    elif len(found) == 1 and not moving:
        found, points = _in_order(field, space, axes), []
    else:
        found = _in_order(field, found, axes)
        spanning = found if moving else found[:2]
        points = [dim for dim in space if any(dim in field[name].dims for name in spanning)]
        found = _independent(field, [name for name in found if {*field[name].dims} <= {*points}])
    used = {components, stations, *points, *(field[name].dims[0] for name in found)}
    others = [dim for dim in dims if dim not in used]
    return Placement(components, stations, tuple(found), tuple(points), tuple(others))


def direction(coordinate: xr.DataArray) -> str | None:
    """One of the ``DIRECTIONS``, or None if neither its name nor its attributes tell."""
    by_name = (way for way, names in DIRECTIONS.items() if _word(coordinate.name) in names)
    return next(by_name, CF_AXES.get(str(coordinate.attrs.get("axis"))))


def points_down(coordinate: xr.DataArray) -> bool:
    """Whether larger values belong lower in a picture."""
    usual = "down" if _word(coordinate.name) in ("depth", "layer") else "up"
    return str(coordinate.attrs.get("positive", usual)).lower() == "down"


def aspect(across: xr.DataArray, up: xr.DataArray) -> float | None:
    """The length of one unit of ``up`` over that of one of ``across``, if they can be compared."""
    if _word(across.name).startswith("lon") and _word(up.name).startswith("lat"):
        return float(1 / np.cos(np.radians(min(80, abs(up.values.mean())))))
    return 1.0 if across.attrs.get("units") == up.attrs.get("units") else None


def shown_units(units: object) -> str:
    """Units as they are written beside a number, which is not at all if it has no dimension."""
    text = str(units or "").strip()
    return "" if text.lower() in ("1", "-", "dimensionless", "none") else text


def entry_names(field: xr.DataArray, dim: str) -> list[str]:
    """What to call each station, or each entry of any other dimension."""
    texts = [c for c in field.coords.values() if c.dims == (dim,) and _is_text(c)]
    if texts:
        return list((field[dim] if _is_text(field[dim]) else texts[0]).values.astype(str).tolist())
    return [f"{dim} {value}" for value in field[dim].values]


def _word(name: object) -> str:
    return str(name).lower().removesuffix("_cell")


def _is_text(coordinate: xr.DataArray) -> bool:
    return coordinate.dtype.kind not in "iuf"


def _is_position(index: xr.DataArray) -> bool:
    """Whether a dimension's own coordinate measures something, and does not merely count."""
    counts = _word(index.name) in ("layer", "row", "column")
    return index.dtype.kind == "f" or (direction(index) is not None and not counts)


def _lists_stations(field: xr.DataArray, dim: str) -> bool:
    positions = _independent(field, _positions(field, [dim], []))
    if len(positions) > 1 and field.sizes[dim] > MAX_STATIONS:
        return False
    if _is_text(field[dim]):
        return True
    along_a_line = len(positions) == 1 and field.sizes[dim] > 8
    return _word(dim).removesuffix("s") in STATION_WORDS and not along_a_line


def _positions(field: xr.DataArray, dims: list[str], wanted: list[str]) -> list[str]:
    """The coordinates that place the entries of these dimensions: one for each direction."""
    known = [word for names in DIRECTIONS.values() for word in names]

    def preference(name: str) -> tuple[bool, bool, int]:
        rank = known.index(_word(name)) if _word(name) in known else len(known)
        return name not in wanted, name in field.dims, rank

    found: dict[str, str] = {}
    for name in sorted(map(str, field.coords), key=preference):
        coordinate = field[name]
        if not coordinate.dims or not {*coordinate.dims} <= {*dims} or _is_text(coordinate):
            continue
        measures = _is_position(coordinate) if name in field.dims else direction(coordinate)
        if (measures or name in wanted) and np.ptp(coordinate.values) != 0:
            way = direction(coordinate)
            found.setdefault(
                name if way is None or (way in found and name in wanted) else way, name
            )
    return list(found.values())


def _in_order(field: xr.DataArray, names: list[str], axes: Sequence[str]) -> list[str]:
    """East before north before up. Among unknown names the last dimension comes first."""
    if axes and (len({*axes} & {*names}) != len(axes) or len(axes) != min(2, len(names))):
        raise ValueError(
            f"axes must name the horizontal, then the vertical one of {names}: {tuple(axes)}."
        )
    ranks = {"east": 0, "north": 1, None: 2, "up": 3}
    rest = [name for name in reversed(names) if name not in axes]
    return [*axes, *sorted(rest, key=lambda name: ranks[direction(field[name])])]


def _independent(field: xr.DataArray, names: list[str]) -> list[str]:
    """Without those that follow from earlier ones, as along a straight borehole or section."""
    kept: list[str] = []
    for name in names:
        if not np.isfinite(field[name].values).all():
            raise ValueError(f"The coordinate {name!r} holds NaN or infinite values.")
        spread = xr.broadcast(*(field[other].reset_coords(drop=True) for other in [*kept, name]))
        columns = np.column_stack([c.values.ravel() for c in spread]).astype(float)
        columns = (columns - columns.mean(axis=0)) / np.ptp(columns, axis=0)
        if np.linalg.matrix_rank(columns, rtol=1e-5) > len(kept):
            kept.append(name)
    return kept
