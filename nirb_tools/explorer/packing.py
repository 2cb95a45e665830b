"""Arrays as compressed text, which scripts/arrays.js reads."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

import numpy as np


def to_json(value: Any) -> str:
    """JSON with packed arrays, which cannot end the script element around it."""
    text = json.dumps(value, default=_pack_array, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _pack_array(array: np.ndarray) -> dict[str, Any]:
    """Whole numbers are stored as differences, which are small where a map is smooth.

    Second differences suit a smooth map and first ones a rough one, so the shorter is taken.
    """
    flat = array.ravel()
    if array.dtype.kind != "i":
        return {"shape": array.shape, "order": 0, "packed": _deflate(flat.astype("<f8"))}
    packed = {}
    for order in (1, 2):
        steps = np.diff(flat, n=order, prepend=[0] * order)
        sign_last = (2 * abs(steps) - (steps < 0)).astype("<u4")
        packed[order] = _deflate(sign_last, zlib.Z_RLE)
    order = min(packed, key=lambda order: len(packed[order]))
    return {"shape": array.shape, "order": order, "packed": packed[order]}


def _deflate(flat: np.ndarray, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """With like bytes of all the numbers together."""
    planes = flat.view(np.uint8).reshape(len(flat), flat.itemsize).T
    deflate = zlib.compressobj(strategy=strategy)
    return base64.b64encode(deflate.compress(planes.tobytes()) + deflate.flush()).decode()
