"""A model's error bars as the plain arrays that scripts/error_bars.js evaluates."""

from __future__ import annotations

from typing import Any

import numpy as np

from nirb_core import Surrogate
from nirb_core.times.left_out import left_out_errors
from nirb_core.uncertainty.error_bars import BAND, DOUBLING

from .packing import to_json
from .prediction import describe_inputs, describe_sketch
from .regressors import describe_kernel, describe_z_score
from .sketch import knots_of, sketches
from .stand_in import error_stand_in, needs_stand_in

#: The map of deviations is rounded to powers of one of these: the first that fits in the page.
RATIOS = (1.01, 1.02, 1.05, 1.1, 1.2, 1.5)
#: A deviation below this share of the map's root mean square is rounded up to that.
SMALLEST = 0.01


def describe_error_bars(model: Surrogate, cells: np.ndarray, room: float) -> dict[str, Any] | None:
    """The error bars of these cells, or None if they need more bytes than there is ``room``."""
    bars, knots = model.error_bars, knots_of(model)
    process, growth = bars.process, bars.growth
    described = {
        "band": BAND,
        "inputs": describe_inputs(model.training.box),
        "zScore": describe_z_score(process.standardise),
        "x": process.x,
        "kernel": describe_kernel(process.kernel),
        "floor": float(growth.floor),
        "power": float(growth.power),
        "region": growth.region,
        "doubling": DOUBLING,
        "gapFactor": float(bars.gap_factor),
        "leftOut": _left_out(model, knots),
    }
    if needs_stand_in(model):
        factor = error_stand_in(model)
        sketch = next(sketches(factor, cells, factor.training_values))
        described["factor"] = describe_sketch(sketch, sketch.frames)
    deviation = np.nan_to_num(bars.deviation[np.isin(model.grid.times, knots)][:, cells])
    smallest = SMALLEST * float(np.sqrt(np.mean(deviation.astype(float) ** 2))) or 1.0
    logarithm = np.log(np.maximum(deviation / smallest, 1))
    for ratio in RATIOS:
        # Level 0 stands for no error at all, and level 1 for the smallest.
        levels = np.where(deviation > 0, 1 + np.round(logarithm / np.log(ratio)), 0).astype(int)
        described |= {"smallest": smallest, "ratio": ratio, "levels": levels}
        if len(to_json(described)) <= room:
            return described
    return None


def _left_out(model: Surrogate, knots: np.ndarray) -> np.ndarray:
    """``[inner knot, knot]``: the matrix that gives a spline's error where a knot is left out."""
    if len(knots) < 3:
        return np.diff(np.eye(len(knots)), axis=0)
    return left_out_errors(np.eye(len(knots))[None], knots, model.reduced.layout.curve)[0]
