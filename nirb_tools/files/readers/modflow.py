"""MODFLOW 6's binary heads, concentrations and temperatures, through its makers' FloPy."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from flopy.mf6.utils import MfGrdFile
from flopy.utils import HeadFile

from . import Steps

#: MODFLOW writes 1e30 in inactive cells, and -1e30 in dry ones.
NO_VALUE = 1e30
#: The bytes before each layer's values: the step, the times, the field's name and the shape.
HEADER_BYTES = 52


def modflow(path: Path) -> Steps:
    """One field, named as in the file. The grid file beside it, ``*.grb``, places the cells."""
    try:
        with HeadFile(path, text="", precision="double") as file:
            records, layers = file.headers, int(file.nlay)
    except (ValueError, EOFError, IndexError):
        raise ValueError("it is cut short, or is not MODFLOW 6's binary output") from None
    rows, columns = int(records["nrow"].iloc[0]), int(records["ncol"].iloc[0])
    whole = path.stat().st_size == len(records) * (HEADER_BYTES + 8 * rows * columns)
    if not whole or len(records) != layers * records["totim"].nunique():
        raise ValueError("it is cut short, or is not MODFLOW 6's binary output")
    name = records["text"].iloc[0].lower().replace(" ", "_")
    layout = _layout(_grid(path, layers * rows * columns), (layers, rows, columns))
    return {  # The records' index is where their values begin.
        float(time): partial(_step, path, step.index.tolist(), name, layout)
        for time, step in records.groupby("totim")
    }


def _step(path: Path, starts: list[int], name: str, layout: xr.DataArray) -> xr.Dataset:
    count = layout.size // len(starts)
    values = np.concatenate([np.fromfile(path, "<f8", count, offset=start) for start in starts])
    values[abs(values) >= NO_VALUE] = np.nan
    return layout.copy(data=values.reshape(layout.shape)).to_dataset(name=name)


def _grid(path: Path, cells: int) -> Any:
    """The grid file of this model, else the only one: transport may use the flow model's grid."""
    files = sorted(path.parent.glob("*.grb"))
    files = [file for file in files if file.name.startswith(f"{path.stem}.")] or files
    if len(files) != 1:
        return None
    try:
        grid = MfGrdFile(files[0])
    except (ValueError, EOFError, LookupError):
        raise ValueError(f"its grid file {files[0].name} is damaged or cut short") from None
    if grid.nodes != cells:
        raise ValueError(f"it has {cells} cells, but its grid {files[0].name} has {grid.nodes}")
    return grid


def _layout(grid: Any, shape: tuple[int, int, int]) -> xr.DataArray:
    """An empty field with its dimensions, in MODFLOW's order, and the centres of its cells."""
    layers = {"layer": np.arange(1, shape[0] + 1)}
    if grid is None or (grid.grid_type == "DISU" and grid.cellcenters is None):
        return xr.DataArray(np.empty(shape), layers, ("layer", "row", "column"))
    depths = {"edges": [grid.bot.min(), grid.top.max()]}
    if grid.grid_type != "DIS":
        corners = _turned(grid, *np.transpose(grid.verts)[-2:])  # DISU numbers them first.
        x, y = (
            ("cell", centres, {"edges": [ends.min(), ends.max()]})
            for centres, ends in zip(_turned(grid, *grid.cellcenters.T), corners, strict=True)
        )
    if grid.grid_type == "DISU":
        centres = {"x": x, "y": y, "z": ("cell", (grid.top + grid.bot) / 2, depths)}
        return xr.DataArray(np.empty(grid.nodes), centres, "cell")
    surfaces = np.append(grid.top, grid.bot).reshape(-1, *shape[1:])
    z = (surfaces[:-1] + surfaces[1:]) / 2
    if grid.grid_type == "DISV":
        coords = {"x": x, "y": y, "z": (("layer", "cell"), z[:, 0], depths)}
        return xr.DataArray(np.empty_like(z[:, 0]), layers | coords, ("layer", "cell"))
    dims = ("layer", "row", "column") if grid.angrot else ("layer", "y", "x")
    return xr.DataArray(np.empty(shape), layers | _plan(grid) | {"z": (dims, z, depths)}, dims)


def _plan(grid: Any) -> dict[str, Any]:
    """A structured grid's x and y. The attribute ``edges`` says how far its cells reach."""
    along = np.append(0, np.cumsum(grid.delr))
    across = np.sum(grid.delc) - np.append(0, np.cumsum(grid.delc))  # Row 1 is the northernmost.
    x, y = _turned(grid, *np.meshgrid(along[1:] - grid.delr / 2, across[1:] + grid.delc / 2))
    east, north = _turned(grid, *np.meshgrid(along, across))
    if not grid.angrot:
        return {"x": ("x", x[0], {"edges": east[0]}), "y": ("y", y[:, 0], {"edges": north[:, 0]})}
    return {
        name: (("row", "column"), centres, {"edges": [ends.min(), ends.max()]})
        for name, centres, ends in (("x", x, east), ("y", y, north))
    }


def _turned(grid: Any, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the model's own axes to the map's."""
    cos, sin = np.cos(np.radians(grid.angrot)), np.sin(np.radians(grid.angrot))
    return grid.xorigin + cos * x - sin * y, grid.yorigin + sin * x + cos * y
