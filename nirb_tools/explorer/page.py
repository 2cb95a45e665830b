"""Putting a sketch, its description and the scripts into one HTML file."""

from __future__ import annotations

import base64
import html
import json
import zlib
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from nirb_core.time_layouts import Maps, TimeAsInput

from .regressors import describe
from .sketch import Sketch


def pack_model(sketch: Sketch) -> str:
    """Everything that model.js needs, as JSON with compressed arrays."""
    model, training, frames = sketch.model.reduced, sketch.model.training, sketch.frames
    z_score, layout = model.regression.standardise, model.layout
    bounds = model.transform.low, model.transform.high
    output_times = layout.times if layout.name == Maps.name else layout.times[:1]
    return _json(
        {
            "rescaled": [
                None if scale == p.scale or p.low == p.high else [scale, p.high / p.low]
                for p, scale in zip(training.parameters, training.scales, strict=True)
            ],
            "varying": z_score.varying.tolist(),
            "mean": z_score.mean,
            "deviation": z_score.deviation,
            "timeIsInput": layout.name == TimeAsInput.name,
            "regressor": describe(model, sketch.n_modes),
            "frames": frames,
            "timeInputs": layout.curve.stretch(layout.times, frames),
            "outputBlend": layout.curve.matrix(output_times, frames),
            "knotBlend": layout.curve.matrix(sketch.knots[: len(sketch.mixtures)], frames),
            "fieldBlend": _field_blend(sketch),
            "offset": sketch.offset,
            "power": model.transform.power,
            "bounds": [end if np.isfinite(end) else None for end in bounds],
            "rowScale": sketch.row_scale,
            "mapScale": sketch.map_scale,
            "mixtures": sketch.mixtures.transpose(2, 1, 0).astype(int),
            "maps": sketch.maps.astype(int),
            "masked": sketch.masked.astype(int),
            "lookup": sketch.layout.lookup,
        }
    )


def _field_blend(sketch: Sketch) -> np.ndarray | None:
    """``[frame, frame]``: each as a mixture of those at the knots, if fields are interpolated."""
    model, frames = sketch.model.reduced, sketch.frames
    if not model.interpolates_fields(frames):
        return None
    blend = np.zeros((len(frames), len(frames)))
    blend[:, np.isin(frames, sketch.knots)] = model.layout.curve.matrix(sketch.knots, frames)
    return blend


def render(packed_model: str, view: dict[str, Any]) -> bytes:
    """The page. The user's words reach it only as JSON strings and as the escaped title."""

    def read(name: str) -> str:
        return (files(__package__) / name).read_text("utf-8")

    page = Template(read("page.html")).substitute(
        title=html.escape(view["title"]),
        style=read("page.css"),
        script="\n".join(map(read, ("model.js", "plot.js", "controls.js"))),
        model=packed_model,
        view=_json(view),
    )
    return page.encode("utf-8")


def _json(value: Any) -> str:
    """JSON that cannot end the script element around it."""
    text = json.dumps(value, default=_pack_array, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _pack_array(array: np.ndarray) -> dict[str, Any]:
    """Deflate an array, with like bytes of all its numbers together.

    Whole numbers are stored as second differences, which are small where a map is smooth, with the
    sign in the lowest bit.
    """
    flat, whole = array.ravel(), array.dtype.kind == "i"
    if whole:
        steps = np.diff(flat, n=2, prepend=[0, 0])
        flat = (2 * abs(steps) - (steps < 0)).astype("<u4")
    else:
        flat = flat.astype("<f8")
    planes = flat.view(np.uint8).reshape(len(flat), -1).T
    deflate = zlib.compressobj(strategy=zlib.Z_RLE if whole else zlib.Z_DEFAULT_STRATEGY)
    packed = deflate.compress(planes.tobytes()) + deflate.flush()
    return {"shape": array.shape, "whole": whole, "packed": base64.b64encode(packed).decode()}
