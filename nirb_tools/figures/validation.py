"""Figures for validating any surrogate, whatever its mesh. None of them needs a display."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

import nirb_core as nirb

from . import COLOURS, WIDTH

#: VTK's triangles and quadrilaterals, of any order, and how many of their nodes are corners.
CORNERS = {5: 3, 22: 3, 9: 4, 23: 4, 28: 4}


def label(name: object, units: object = "") -> str:
    """A name with its units. A dollar sign in either is text, not mathematics."""
    return (f"{name} ({units})" if units else str(name)).replace("$", r"\$")


def spectrum(model: nirb.Surrogate) -> Figure:
    """The singular values, relative to the first."""
    figure = Figure((WIDTH, 2.8), layout="constrained")
    axes, sigma = figure.subplots(), model.singular_values
    modes, sigma = 1 + np.arange(len(sigma)), sigma / sigma[0] if sigma[0] else sigma + 1
    axes.semilogy(modes[: model.n_modes], sigma[: model.n_modes], "o", label="kept")
    axes.semilogy(modes[model.n_modes :], sigma[model.n_modes :], "o", c="0.7", label="left out")
    axes.set(xlabel="Mode", ylabel="Singular value / first")
    axes.legend()
    return figure


def learning_curve(curve: xr.Dataset, runs: int) -> Figure:
    """The measured errors, and what their law expects of these runs and of twice as many."""
    figure = Figure((WIDTH, 2.8), layout="constrained")
    axes, sizes = figure.subplots(), [*curve.runs.values, runs, 2 * runs]
    axes.loglog(curve.runs, curve.rmse, "o", label="measured on parts of the training runs")
    expected = [*curve.law.values, curve.rmse_now.item(), curve.rmse_doubled.item()]
    axes.loglog(sizes[-6:], expected[-6:], "--", label="fitted law")
    axes.set(xlabel="Training runs", ylabel=label("RMSE", curve.rmse.units))
    axes.set_xticks(sizes, map(str, sizes))
    axes.xaxis.minorticks_off()
    axes.legend()
    return figure


def error_by_parameter(model: nirb.Surrogate, errors: xr.Dataset) -> Figure:
    """Each run's RMSE against each of the first 24 parameters that vary."""
    varying = [p for p in model.inputs if p.low < p.high][:24]
    columns = min(len(varying), 4 if len(varying) == 4 else 3)
    rows = -(-len(varying) // columns)
    figure = Figure((WIDTH, 0.4 + 2.1 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, p in zip(panels.flat, varying, strict=False):
        axes.plot(errors[p.name], errors.run_rmse, "o")
        axes.set(xlabel=label(p.name, p.units), xscale=p.scale)
        axes.update_datalim([(p.low, 0), (p.high, 0)])
        axes.autoscale()
        axes.tick_params(which="minor", labelbottom=p.high < 10 * p.low)
    for axes in panels.flat[len(varying) :]:
        axes.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel(label("RMSE", model.grid.units))
    panels[0, 0].set_ylim(bottom=0)
    return figure


def worst_run(model: nirb.Surrogate, run: xr.DataArray, errors: xr.Dataset) -> Figure:
    """One run as simulated and as predicted, its error, and the RMSE of all runs."""
    error = errors.worst_error
    cut = _cut(error)
    simulated = run.isel(cut).transpose(*error.isel(cut).dims).load()
    error, rmse = error.isel(cut), errors.rmse_map.isel(cut)
    predicted = simulated.copy(data=simulated.values + error.values)
    shared = {"cmap": "cmc.batlow", "vmin": float(simulated.min()), "vmax": float(simulated.max())}
    largest = float(abs(error).max()) or 1.0
    panels = {
        "Simulated": (simulated, shared),
        "Predicted": (predicted, shared),
        "Error": (error, {"cmap": "cmc.vik", "vmin": -largest, "vmax": largest}),
        "RMSE of all runs": (rmse, {"cmap": "cmc.lajolla_r", "vmin": 0}),
    }
    figure = Figure((WIDTH, 5.2), layout="compressed")
    for axes, (title, (field, style)) in zip(
        figure.subplots(2, 2).flat, panels.items(), strict=True
    ):
        draw(axes, field, model.attachments, label(model.grid.name, model.grid.units), **style)
        axes.set_title(title)
    places = [(dim, errors.worst_error[dim].values[at]) for dim, at in cut.items()]
    words = [f"{d} = {v:.4g}" if isinstance(v, np.floating) else f"{d} = {v}" for d, v in places]
    figure.suptitle(label(", ".join([f"Run {run['sample'].item()}", *words])), fontsize=11)
    return figure


def _cut(error: xr.DataArray) -> dict[Any, int]:
    """Positions that leave at most two dimensions of space, and pass through the largest error."""
    peak = np.unravel_index(np.nanargmax(abs(error.values)), error.shape)
    space = [d for d in error.dims if d != "time" and not str(d).startswith("component")]
    space = sorted((d for d in space if error.sizes[d] > 1), key=lambda d: error.sizes[d])[-2:]
    space = [d for d in space if d in ("node", "cell")] or space or ["time"]
    return {d: int(at) for d, at in zip(error.dims, peak, strict=True) if d not in space}


def draw(axes: Axes, field: xr.DataArray, mesh: xr.Dataset, quantity: str, **style: Any) -> None:
    """Draw a field of up to two dimensions as a map or a line. ``mesh`` may be empty."""
    positions = [
        field[name]
        for name in ("x", "y", "z", "x_cell", "y_cell", "z_cell")
        if name in field.coords and field[name].dims == field.dims and np.ptp(field[name].values)
    ]
    if field.ndim == 2:
        up, across = sorted(
            field.dims, key=lambda d: (str(d)[0] == "x" or d == "lon", str(d)[0] == "y")
        )
        x, y = _axis(field, across), _axis(field, up)
        artist = axes.pcolormesh(x, y, field.transpose(up, across), shading="nearest", **style)
    elif field.ndim == 1 and len(positions) > 1:
        x, y, artist = _scattered(axes, field, positions, mesh, style)
    else:
        field = field if field.ndim else field.expand_dims("cell")
        x = positions[0] if positions else _axis(field, field.dims[0])
        order = np.argsort(x.values)
        axes.plot(x[order], field[order], "o-" if field.size < 30 else "-", color=COLOURS[0])
        axes.set(xlabel=label(x.name, x.attrs.get("units")), ylabel=quantity)
        return
    axes.set(xlabel=label(x.name, x.attrs.get("units")), ylabel=label(y.name, y.attrs.get("units")))
    shape = float(np.ptp(y.values) / (np.ptp(x.values) or 1))
    if x.attrs.get("units") == y.attrs.get("units") and 0.15 < shape < 6:
        axes.set_aspect("equal")
    if str(y.name).startswith("depth"):
        axes.yaxis.set_inverted(True)
    axes.figure.colorbar(artist, ax=axes, label=quantity)


def _axis(field: xr.DataArray, dim: Any) -> xr.DataArray:
    numeric = field[dim].dtype.kind in "iuf"
    return field[dim] if numeric else xr.DataArray(np.arange(field.sizes[dim]), dims=dim, name=dim)


def _scattered(
    axes: Axes,
    field: xr.DataArray,
    positions: list[xr.DataArray],
    mesh: xr.Dataset,
    style: dict[str, Any],
) -> tuple[xr.DataArray, xr.DataArray, Any]:
    """A flat mesh is drawn cell by cell. In 3-D, the points of a slab through the middle are."""
    x, y, *depth = positions
    kinds = mesh["mesh_cell_types"].values if "mesh_cell_types" in mesh else np.zeros(1)
    if not depth and np.isin(kinds, list(CORNERS)).all():
        starts, nodes = mesh["mesh_offsets"].values[:-1], mesh["mesh_connectivity"].values
        quads = np.flatnonzero(np.isin(kinds, [k for k, n in CORNERS.items() if n == 4]))
        triangles = nodes[np.vstack([starts[:, None] + [0, 1, 2], starts[quads, None] + [0, 2, 3]])]
        cells = Triangulation(mesh[str(x.name)[0]], mesh[str(y.name)[0]], triangles)
        if field.dims == ("node",):
            style = style | {"shading": "gouraud"}
            return x, y, axes.tripcolor(cells, field.values, **style)
        values = np.append(field.values, field.values[quads])
        return x, y, axes.tripcolor(cells, facecolors=values, **style)
    shown = np.arange(field.size)
    if depth:
        y, across = depth[0], y
        middle = float(across.median())
        shown = np.argsort(abs(across.values - middle))[: int(2 * field.size ** (2 / 3))][::-1]
        x = x.rename(f"{x.name}, near {across.name} = {middle:.3g}")
    size = np.clip(20_000 / len(shown), 1, 60)
    return x, y, axes.scatter(x[shown], y[shown], size, field.values[shown], lw=0, **style)
