"""A model as one HTML page, with a slider for each parameter."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from nirb_core import MultiSurrogate, Surrogate, random_design
from nirb_core.files.whole import written_whole
from nirb_core.labels.parameters import as_array

from .controls import ZOOM, describe_outline, describe_parameter, describe_place, starting_values
from .options import checked_labels, heading, styles_by_field
from .packing import to_json
from .page import render
from .panel import Panel
from .sketch import Sketch

#: Random parameter sets on which the colour scale is set and the added error measured.
EXAMPLES = 32


@dataclass(frozen=True, eq=False)
class Page:
    """What :func:`explore` wrote.

    ``rmse`` and ``max_error`` compare the page with the whole model, in the field's units, and
    ``sketch.evaluate`` computes in Python what the page draws. They are the first field's, and
    ``fields`` has them for each by name.
    """

    path: Path
    size: int
    rmse: float
    max_error: float
    note: str
    sketch: Sketch
    fields: dict[str, Panel]

    def __repr__(self) -> str:
        return f"{self.path.name}: {self.size / 1e6:.2f} MB. {self.note}"


def explore(
    model: Surrogate | MultiSurrogate,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    start: Mapping[str, Any] | None = None,
    axes: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    outlines: Iterable[ArrayLike] = (),
    places: Mapping[str, ArrayLike] | None = None,
    cmap: str | Mapping[str, str] | None = None,
    limits: tuple[float, float] | Mapping[str, tuple[float, float]] | None = None,
    error_bars: bool = True,
    max_bytes: int = 1_400_000,
) -> Page:
    """Write a model as one HTML page that needs no kernel, server or network.

    A field of one dimension is drawn as a curve, one of two as a map, and one of three as sections.
    A time series, or one for each of some stations, is drawn against time. A mesh is drawn cell by
    cell, and scattered points are joined by triangles. A tap or the arrow keys read off the value
    at a place, with its error bar. A mesh that moves is drawn where it is predicted to be, and
    several fields get a menu.

    Parameters
    ----------
    model, path
        The surrogate, and the file to write.
    title
        The heading; by default the field's name.
    start
        Where the controls start, by name: parameters, ``time``, a sliced dimension, a component,
        the ``field`` or a map's ``zoom``. By default time starts at its end, menus at their
        first entry, and other sliders in the middle.
    axes
        The horizontal and the vertical axis, such as ``("x", "depth")``. By default a field of
        three dimensions has a menu of sections.
    labels
        Plain words to show for the names of parameters, axes and fields.
    outlines, places
        Lines to draw over the map, such as coasts: arrays ``[point, 2]`` of horizontal and vertical
        coordinates, in which NaN breaks a line. And names to write on it, each with such a point.
    cmap, limits
        A Matplotlib colour map's name, and the values at its ends. By default the scale holds the
        field over the parameters' distributions, centred on zero if it has both signs. For several
        fields, give them by the field's name.
    error_bars
        Whether to show the error bars and the cross-validated error. A model that was neither
        saved nor asked for them before must measure them first, at the cost of ten fits.
    max_bytes
        The model is rounded and cut until the page is this small. The page states the added error.
    """
    fields = dict(model) if isinstance(model, Mapping) else {model.grid.name or "field": model}
    words = checked_labels(labels or {}, fields)
    content: dict[str, Any] = {
        "title": str(title or heading(fields, words)),
        "parameters": [describe_parameter(p) for p in model.inputs],
        "zoom": ZOOM,
        "labels": list(words.items()),
        "outlines": [describe_outline(line) for line in outlines],
        "places": [describe_place(*place) for place in (places or {}).items()],
    }
    styles = styles_by_field(fields, axes or (), cmap, limits)
    examples = as_array(model.inputs, random_design(model.inputs, EXAMPLES))

    # The smallest field goes first, and leaves what it does not need to the larger ones.
    room = max_bytes - len(render(content)) - len(str(start))
    panels: dict[str, Panel] = {}
    for name in sorted(fields, key=lambda name: fields[name].grid.cells):
        share = room // (len(fields) - len(panels))
        panels[name] = Panel.of(name, fields[name], examples, share, error_bars, **styles[name])
        room -= len(to_json(panels[name].content))
    panels = {name: panels[name] for name in fields}
    controls = [ZOOM, *(axis for panel in panels.values() for axis in panel.axes())]
    if len(fields) > 1:
        controls.append({"name": "field", "labels": list(fields), "menu": True})
    content["start"] = starting_values(start or {}, model.inputs, controls)
    content["fields"] = [panel.content for panel in panels.values()]
    page, first = render(content), next(iter(panels.values()))
    with written_whole(path) as draft:
        draft.write_bytes(page)
    note = first.content["note"]
    return Page(Path(path), len(page), first.rmse, first.max_error, note, first.sketch, panels)
