"""Figures for validating any surrogate, whatever its mesh. None of them needs a display."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

import nirb_core as nirb

from . import WIDTH
from .fields import cut, draw, label
from .panels import window
from .placement import shown_units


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
        axes.plot(p.to_numbers(errors[p.name].values), errors.run_rmse, "o")
        axes.set(xlabel=label(p.name, p.units), xscale=p.scale)
        axes.update_datalim([(p.low, 0), (p.high, 0)])
        axes.autoscale()
        if p.choices:
            axes.set_xticks(range(len(p.choices)), [label(choice) for choice in p.choices])
            axes.set_xlim(-0.5, len(p.choices) - 0.5)
            axes.tick_params(axis="x", labelrotation=45 if len(p.choices) > 3 else 0)
        elif p.scale == "log":
            steps = (1, 2, 5) if p.high < 30 * p.low else (1,)
            axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=5))
            axes.xaxis.set(major_formatter="{x:.3g}", minor_formatter=NullFormatter())
        else:
            axes.locator_params(axis="x", nbins=4, integer=p.integer)
    for axes in panels.flat[len(varying) :]:
        axes.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel(label("RMSE", model.grid.units))
    panels[0, 0].set_ylim(bottom=0)
    return figure


def worst_run(model: nirb.Surrogate, run: xr.DataArray, errors: xr.Dataset) -> Figure:
    """One run as simulated and as predicted, its error, and the RMSE of all runs.

    If the mesh moves, each of the first two is on its own, the error is on the predicted one, and
    the RMSE on the mean one.
    """
    at = cut(errors.worst_error)
    error, rmse = errors.worst_error.isel(at), errors.rmse_map.isel(at)
    simulated = run.isel(at).transpose(*error.dims).load()
    moved, mean = _meshes(model, run, at)
    error = error.assign_coords(
        {k: moved[k].variable for k in model.positions if k in error.coords}
    )
    predicted = error.copy(data=simulated.values + error.values)
    simulated = predicted.copy(data=simulated.values).assign_coords(simulated.coords)
    shared = {"cmap": "cmc.batlow", "vmin": float(simulated.min()), "vmax": float(simulated.max())}
    largest = float(abs(error).max()) or 1.0
    panels = {
        "Simulated": (simulated, moved, shared),
        "Predicted": (predicted, moved, shared),
        "Error": (error, moved, {"cmap": "cmc.vik", "vmin": -largest, "vmax": largest}),
        "RMSE of all runs": (rmse, mean, {"cmap": "cmc.lajolla_r", "vmin": 0}),
    }
    figure = Figure((WIDTH, 5.2), layout="compressed")
    quantity, grid = label(shown_units(model.grid.units) or model.grid.name), figure.subplots(2, 2)
    for axes, (title, (field, mesh, style)) in zip(grid.flat, panels.items(), strict=True):
        is_map = draw(axes, field, mesh, quantity, through=error, **style) is not None
        axes.set_title(title)
    if not is_map:
        grid[0, 1].sharey(grid[0, 0])
        grid[0, 0].autoscale()
    places = [_position(errors.worst_error[dim][i]) for dim, i in at.items()]
    words = [f"{model.grid.name or 'The field'} in run {run['sample'].item()}", *places]
    if is_map and (bounds := window(rmse)[1]):
        for axes in grid.flat:
            axes.set(xbound=bounds[0], ybound=bounds[1])
        words.append("where the errors are")
    figure.suptitle(label(", ".join(words)), fontsize=11)
    return figure


def single_numbers(model: nirb.Surrogate, runs: xr.DataArray) -> Figure:
    """For a field that is one number a run: each run's prediction against its simulation."""
    figure = Figure((WIDTH / 2, 3.4), layout="constrained")
    axes, simulated = figure.subplots(), runs.values.ravel()
    axes.axline((simulated[0], simulated[0]), slope=1, color="0.7")
    axes.plot(simulated, model.predict(runs, extrapolate=True).values.ravel(), "o")
    axes.set_xlabel(label(f"Simulated {model.grid.name}", model.grid.units))
    axes.set_ylabel(label("Predicted", model.grid.units))
    return figure


def _meshes(model: nirb.Surrogate, run: xr.DataArray, at: dict[Any, int]) -> list[xr.Dataset]:
    """The model's mesh as it is predicted for this run, and on average, cut as the field is."""
    query = {name: run[name].item() for name in model.parameters}
    moved, mean = model.attachments.copy(), model.attachments.copy()
    for name, position in model.positions.items():
        average, times = model.mean_positions[name], {}
        if position.grid.transient:
            times = {"time": run["time"].values}
            average = average.assign_coords(time=position.grid.coords["time"])
            average = average.sel(times, method="nearest")
        predicted = position.predict(query | times, extrapolate=True)
        moved.coords[name] = predicted.variable.isel(at, missing_dims="ignore")
        mean.coords[name] = average.variable.isel(at, missing_dims="ignore")
    return [moved, mean]


def _position(entry: xr.DataArray) -> str:
    if entry.dtype.kind == "M":
        return f"{entry.name} = {np.datetime_as_string(entry.values, 'm')}"
    value = f"{entry.item():.4g}" if entry.dtype.kind == "f" else entry.values
    return f"{entry.name} = {value} {shown_units(entry.attrs.get('units'))}".rstrip()
