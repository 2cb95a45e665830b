"""Formats that hold plain arrays: NumPy's ``.npy`` and ParFlow's ``.pfb``."""

from __future__ import annotations

import math
import re
import struct
from pathlib import Path

import numpy as np
import xarray as xr

from . import Steps


def npy(path: Path) -> Steps:
    """One field, ``values``, with the dimensions ``axis_0``, ``axis_1`` and so on."""
    with path.open("rb") as file:
        values = np.lib.format.read_array(file, allow_pickle=False)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype}, not real numbers")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return {None: xr.Dataset({"values": ([f"axis_{i}" for i in range(values.ndim)], values)}).copy}


def parflow(path: Path) -> Steps:
    """One field, named as in the file: ``run.out.press.00006.pfb`` has ``press``.

    The file is big-endian: the grid's origin, size and spacing, then one box of cells for each
    process that wrote it. (ParFlow's own reader, pftools, pins an old release of PyYAML.)

    Velocities are on the cells' faces. So each box of ``velx`` has one more value along x than it
    has cells, and shares it with the next box.
    """
    content = path.read_bytes()
    try:
        *header, count = struct.unpack_from(">3d3i3di", content)
        values = _join_boxes(content, header[3:6], count)
    except (struct.error, ValueError):
        raise ValueError("it is cut short, or is not a ParFlow binary file") from None
    values[values < -1e38] = np.nan  # How ParFlow marks cells outside the domain.
    named = re.search(r"\.out\.([A-Za-z]\w*)", path.stem)
    name = named[1] if named else "values"
    coords = {}
    for axis, start, size, step in zip("xyz", header[:3], values.T.shape, header[6:], strict=True):
        start -= step / 2 if name == f"vel{axis}" else 0
        coords[axis] = start + step * (np.arange(size) + 0.5)
        coords[f"{axis}_edge"] = start + step * np.arange(size + 1)
    return {None: xr.Dataset({name: (("z", "y", "x"), values)}, coords).copy}


def _join_boxes(content: bytes, size: list[int], count: int) -> np.ndarray:
    """The values ``[z, y, x]``. The boxes must fill both the grid and the file."""
    boxes, at = [], 64
    for _ in range(count):
        i, j, k, nx, ny, nz = struct.unpack_from(">6i", content, at)
        if min(i, j, k, nx, ny, nz) < 0 or 8 * nx * ny * nz > len(content):
            raise ValueError("a box is impossible")
        box = np.frombuffer(content, ">f8", nx * ny * nz, at + 36).reshape(nz, ny, nx)
        boxes.append((np.s_[k : k + nz, j : j + ny, i : i + nx], box))
        size = [max(pair) for pair in zip(size, (i + nx, j + ny, k + nz), strict=True)]
        at += 36 + box.nbytes
    if at != len(content) or not 0 < 8 * math.prod(size) < at:
        raise ValueError("the boxes do not fill the file")
    values, filled = np.empty(size[::-1]), np.zeros(size[::-1], bool)
    for place, box in boxes:
        values[place], filled[place] = box, True
    if not filled.all():
        raise ValueError("the boxes do not fill the grid")
    return values
