"""One field's share of a page: cut down until it fits, with an account of what that cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nirb_core import Surrogate

from ..figures.placement import shown_units
from .controls import describe_clock
from .error_bars import describe_error_bars
from .layout import Layout, lay_out
from .note import how_to_read, own_error, page_error, why_unknown
from .packing import to_json
from .positions import describe_positions, typical_positions
from .prediction import describe_sketch
from .scales import check_style, colours, scales
from .sketch import Sketch, sketches
from .stand_in import field_stand_in, needs_stand_in

#: Room for the scales and the note, which are made last.
RESERVE = 3000
#: A triangle takes about seven bytes, so with one for so many a mesh takes a third of the room.
BYTES_FOR_A_TRIANGLE = 20


@dataclass(frozen=True, eq=False)
class Panel:
    """``rmse`` and ``max_error`` compare the page with the whole model, in the field's units."""

    sketch: Sketch
    layout: Layout
    rmse: float
    max_error: float
    content: dict[str, Any]  # What the page's script reads.

    @classmethod
    def of(
        cls,
        name: str,
        model: Surrogate,
        examples: np.ndarray,
        room: int,
        error_bars: bool,
        axes: Sequence[str] = (),
        cmap: str | None = None,
        limits: tuple[float, float] | None = None,
    ) -> Panel:
        """Fit a field into ``room`` bytes, judged on the parameters ``examples[run]``."""
        check_style(cmap, limits)
        grid, moving = model.grid, typical_positions(model)
        layout = lay_out(grid, model.attachments, axes, moving, room // BYTES_FOR_A_TRIANGLE)
        unknown = why_unknown(model, examples) if error_bars else ""
        bars = None
        if error_bars and not unknown:
            bars = describe_error_bars(model, layout.cells, room / 4)
        components, parts = _components(layout)
        content = {
            "name": name,
            "units": shown_units(grid.units),
            "colours": colours(cmap),
            "views": layout.views,
            "components": components,
            "parts": parts,
            "positions": describe_positions(model, layout, examples, room / 8),
            "errorBars": bars,
        }
        room -= len(to_json(content)) + RESERVE
        drawn = field_stand_in(model) if needs_stand_in(model) else model
        for sketch in sketches(drawn, layout.cells, examples):
            rest: dict[str, Any] = {
                "model": describe_sketch(sketch, sketch.frames),
                "clock": describe_clock(grid, sketch.frames),
            }
            if len(to_json(rest)) <= room:
                break
        else:
            raise ValueError(f"Even the coarsest page of {name} exceeds max_bytes.")
        rmse, max_error, rest["rounding"] = _compare(model, sketch, layout, examples)
        is_map = "up" in layout.views[0]
        rest["scales"] = scales(sketch, examples, parts, is_map, cmap, limits)
        sentences = [
            (unknown or own_error(model, bars)) if error_bars else "",
            page_error(model, sketch, layout, rmse, max_error),
            *how_to_read(model, layout, bars),
        ]
        rest["note"] = " ".join(sentences).strip()
        return cls(sketch, layout, rmse, max_error, content | rest)

    def axes(self) -> list[dict[str, Any]]:
        """All that may get a slider or a menu."""
        found = [self.content["components"]]
        if self.sketch.model.grid.transient:
            found.append(self.content["clock"])
        for view in self.layout.views:
            found += [*view["selectors"], view.get("levels")]
        return [axis for axis in found if axis]


def _components(layout: Layout) -> tuple[dict[str, Any] | None, list[list[int]]]:
    """The menu of components, and those that each entry draws. A vector's magnitude is first."""
    if layout.components is None:
        return None, [[0]]
    labels = layout.components["labels"]
    parts = [[i] for i in range(len(labels))]
    if len(labels) <= 3:  # More would be a tensor's.
        labels, parts = ["magnitude", *labels], [list(range(len(labels))), *parts]
    return layout.components | {"labels": labels, "values": list(range(len(labels)))}, parts


def _compare(
    model: Surrogate, sketch: Sketch, layout: Layout, examples: np.ndarray
) -> tuple[float, float, float]:
    """The page's RMS and largest error, and the RMS error of the transformed field in its cells.

    Each example is tried at about six times, and the next one at others.
    """
    every = max(1, len(sketch.knots) // 6)
    forward = model.reduced.transform.forward
    squares, largest, rounding = [], 0.0, []
    for i, example in enumerate(examples):
        times = sketch.knots[i % every :: every]
        drawn = np.array([sketch.evaluate([example], time)[0] for time in times])
        whole = model.evaluate([example], times if model.grid.transient else None)
        whole = whole.reshape(len(times), -1)
        rounding.append(np.nanmean((forward(drawn) - forward(whole[:, layout.cells])) ** 2))
        error = drawn[:, layout.nearest] - whole[:, layout.covered]
        squares.append(np.nanmean(error**2))
        largest = max(largest, float(np.nanmax(abs(error))))
    return float(np.sqrt(np.mean(squares))), largest, float(np.sqrt(np.mean(rounding)))
