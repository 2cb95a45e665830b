"""One field's share of a page: cut down until it fits, with an account of what that cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nirb_core import Surrogate
from nirb_core.uncertainty.two_levels import check_error_known

from ..figures.placement import shown_units
from .controls import describe_clock
from .error_bars import describe_error_bars
from .layout import Layout, lay_out
from .packing import to_json
from .positions import describe_positions, typical_positions
from .prediction import describe_sketch
from .scales import check_style, colours, scales
from .sketch import Sketch, sketches
from .stand_in import field_stand_in, needs_stand_in

#: Room for the scales and the note, which are made last.
RESERVE = 2000
#: A triangle takes about ten bytes, so with one for so many a mesh takes a quarter of the room.
BYTES_FOR_A_TRIANGLE = 40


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
        bars, own_error = None, ""
        if error_bars:
            bars, own_error = _own_error(model, layout, examples, room / 4)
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
        sentences = (
            own_error,
            _rounding(model, sketch, layout, rmse, max_error),
            _reading(model, layout, bars),
        )
        rest["note"] = " ".join(filter(None, sentences))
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


def _own_error(
    model: Surrogate, layout: Layout, examples: np.ndarray, room: float
) -> tuple[dict[str, Any] | None, str]:
    """The error bars if there can be any, and the sentences on the surrogate's error."""
    try:
        check_error_known(model.training, model.training.box.to_unit(examples, extrapolate=False))
        bars = describe_error_bars(model, layout.cells, room)
    except ValueError as cause:
        return None, f"The surrogate's error is unknown. {cause}"
    if model.error_bars.run_rmse is None:
        said = "This model's file holds no cross-validated error."
    else:
        errors, runs = model.cross_validation, len(model.training_values)
        said = (
            f"Cross-validated on its {runs} runs, the surrogate has an RMS error of "
            f"{_amount(model, errors.rmse)}, against {_amount(model, errors.baseline_rmse)} for "
            "always giving the mean run."
        )
    if bars is None:
        return None, f"{said} Its error bars do not fit in a page of this size."
    return bars, said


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


def _rounding(
    model: Surrogate, sketch: Sketch, layout: Layout, rmse: float, max_error: float
) -> str:
    cells = len(layout.cells)
    kept = f"{sketch.n_modes} of {model.n_modes} modes"
    if sketch.model is not model:
        kept = "a simpler copy of the surrogate"
    if cells < model.grid.cells:
        kept += f" and {cells:,} of {model.grid.cells:,} cells"
    return (
        f"This page holds {kept}, rounded, which adds an RMS error of {_amount(model, rmse)} (at "
        f"most {_amount(model, max_error)} in random trials)."
    )


def _reading(model: Surrogate, layout: Layout, bars: dict[str, Any] | None) -> str:
    said = []
    if bars:
        precision = 100 * (np.sqrt(bars["ratio"]) - 1)
        rough = f", to within {precision:.0f} % of their width" if precision > 2 else ""
        if "factor" in bars:
            rough = ", roughly"
        said.append(f"Error bars (±) are 95 % bands that count both errors{rough}.")
    if layout.views[0]["kind"] == "mesh" and not layout.views[0]["onCells"]:
        said.append("Between points, values are interpolated linearly.")
    if model.positions and layout.positions:
        said.append("The mesh is drawn where it is predicted to be.")
    return " ".join(said)


def _amount(model: Surrogate, value: Any) -> str:
    return f"{float(f'{float(value):.2g}'):g} {shown_units(model.grid.units)}".rstrip()
