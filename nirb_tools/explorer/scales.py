"""Scales that stay fixed while the sliders move, so that a change in the field shows."""

from __future__ import annotations

from typing import Any

import cmcrameri  # noqa: F401  (It registers its colour maps with Matplotlib.)
import matplotlib
import numpy as np

from .sketch import Sketch

#: The share of a map's values that may lie beyond each end of its scale. The page marks those.
CLIPPED = 0.001
#: Fewer examples are looked at if they hold more values than this in all.
MAX_VALUES = 10_000_000


def check_style(cmap: str | None, limits: tuple[float, float] | None) -> None:
    """Refuse a colour map or limits that cannot be used."""
    if limits is not None and not (len(limits) == 2 and -np.inf < limits[0] < limits[1] < np.inf):
        raise ValueError(f"limits must be two finite numbers, the lower first, not {limits!r}.")
    if cmap is not None and cmap not in matplotlib.colormaps:
        raise ValueError(f"cmap {cmap!r} is not the name of a Matplotlib colour map.")


def colours(cmap: str | None) -> dict[str, list[list[int]]]:
    """The colour maps, by what they are used for."""
    names = {"field": cmap or "cmc.batlow", "centred": "cmc.vik", "error": "cmc.lajolla_r"}
    steps = np.linspace(0, 1, 65)
    return {
        use: matplotlib.colormaps[name](steps, bytes=True)[:, :3].tolist()
        for use, name in names.items()
    }


def scales(
    sketch: Sketch,
    examples: np.ndarray,
    parts: list[list[int]],
    is_map: bool,
    cmap: str | None,
    limits: tuple[float, float] | None,
) -> list[dict[str, Any]]:
    """The scales of the field and of its change, which hold it at every time that the page keeps.

    Each of the ``parts`` gets its own. It is one component, or the magnitude of several.
    """
    examples = examples[: max(6, MAX_VALUES // (len(sketch.knots) * len(sketch.cells)))]
    clipped, components = CLIPPED if is_map else 0, 1 + max(map(max, parts))
    ends: list[list[list[float]]] = [[] for _ in parts]
    for knot in sketch.knots:
        fields = sketch.evaluate(examples, knot).reshape(len(examples), components, -1)
        for part, found in zip(parts, ends, strict=True):
            u = fields[:, part[0]] if len(part) == 1 else np.linalg.norm(fields[:, part], axis=1)
            if (u := u[:, ~np.isnan(u[0])]).size:
                change = np.quantile(abs(u - u.mean(axis=0)), 1 - 5 * clipped)
                found.append([*np.quantile(u, [clipped, 1 - clipped]), change])
    return [_scale(np.array(found or [[0, 1, 1]]), cmap, limits) for found in ends]


def _scale(
    ends: np.ndarray, cmap: str | None, limits: tuple[float, float] | None
) -> dict[str, Any]:
    low, high = map(float, limits or (ends[:, 0].min(), ends[:, 1].max()))
    reach, change = max(-low, high), float(ends[:, 2].max())
    field = {"colours": "field", "limits": [low, high]}
    if cmap is None and limits is None and min(-low, high) > 0.2 * reach:
        field = {"colours": "centred", "limits": [-reach, reach]}
    return {"field": field, "change": {"colours": "centred", "limits": [-change, change]}}
