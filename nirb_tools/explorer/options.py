"""The options of ``explore`` that name fields and coordinates, held against the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from nirb_core import Surrogate


def _names(model: Surrogate) -> set[Any]:
    return {*model.parameters, *model.grid.dims, *model.grid.coords.coords, *model.positions}


def checked_labels(labels: Mapping[str, str], fields: dict[str, Surrogate]) -> dict[str, str]:
    """The plain words, none of which may be for a name that the model lacks."""
    known = set(fields).union(*map(_names, fields.values()))
    if unknown := [name for name in labels if name not in known]:
        raise ValueError(f"labels names {unknown}, but the model has only {sorted(known)}.")
    return {name: str(words) for name, words in labels.items()}


def heading(fields: dict[str, Surrogate], words: dict[str, str]) -> str:
    """The fields' names, in the best words that there are for them."""
    return ", ".join(
        words.get(name) or str(model.grid.attrs.get("long_name") or name.replace("_", " "))
        for name, model in fields.items()
    )


def styles_by_field(
    fields: dict[str, Surrogate], axes: Sequence[str], cmap: Any, limits: Any
) -> dict[str, dict[str, Any]]:
    """Each field's options. ``axes`` are for the fields that have them."""
    if len(fields) > 1 and not isinstance(limits, Mapping | None):
        raise ValueError(f"Give limits by field, as {{{next(iter(fields))!r}: {limits}}}.")
    having = [name for name, model in fields.items() if set(axes) <= _names(model)] or fields
    styles: dict[str, dict[str, Any]] = {
        name: {"axes": axes if name in having else ()} for name in fields
    }
    for option, given in {"cmap": cmap, "limits": limits}.items():
        for name, value in (
            given if isinstance(given, Mapping) else dict.fromkeys(fields, given)
        ).items():
            if name not in fields:
                raise ValueError(f"{option} names {name!r}, but the fields are {list(fields)}.")
            styles[name][option] = value
    return styles
