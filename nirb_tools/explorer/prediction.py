"""A sketch as the plain arrays that scripts/prediction.js evaluates."""

from __future__ import annotations

from typing import Any

import numpy as np

from nirb_core.labels.ranges import Box
from nirb_core.time_layouts import Maps, TimeAsInput

from .regressors import describe, describe_z_score
from .sketch import Sketch


def describe_sketch(sketch: Sketch, frames: np.ndarray) -> dict[str, Any]:
    """A "blend" ``[frame, ...]`` gives each position of the time slider as a weighted sum."""
    model = sketch.model.reduced
    layout, bounds = model.layout, (model.transform.low, model.transform.high)
    output_times = layout.times if layout.name == Maps.name else layout.times[:1]
    return {
        "inputs": describe_inputs(sketch.model.training.box),
        "zScore": describe_z_score(model.regression.standardise),
        "timeIsInput": layout.name == TimeAsInput.name,
        "regressor": describe(model, sketch.n_modes),
        "frameTimes": layout.curve.stretch(layout.times, frames),
        "knotFrames": np.searchsorted(frames, sketch.knots).tolist(),
        "outputBlend": layout.curve.matrix(output_times, frames),
        "knotBlend": layout.curve.matrix(sketch.knots, frames),
        "interpolatesFields": bool(model.interpolates_fields(frames)),
        "offset": sketch.offset,
        "power": model.transform.power,
        "bounds": [end if np.isfinite(end) else None for end in bounds],
        "rowScale": sketch.row_scale,
        "mapScale": sketch.map_scale,
        "mixtures": sketch.mixtures.transpose(2, 1, 0).astype(int),
        "maps": sketch.maps.astype(int),
        "masked": sketch.masked.astype(int),
    }


def describe_inputs(box: Box) -> list[dict[str, Any]]:
    """How each of the regressor's inputs follows from a parameter: see :meth:`Box.to_unit`."""
    inputs = []
    for column, i in enumerate(box.owner.tolist()):
        if len(box.parameters[i].choices) > 2:
            inputs.append({"parameter": i, "choice": int(np.sum(box.owner[:column] == i))})
        else:
            _, _, log, origin, width = box.ranges[i]
            inputs.append({"parameter": i, "log": bool(log), "origin": origin, "factor": 1 / width})
    return inputs
