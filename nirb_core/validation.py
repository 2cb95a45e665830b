"""Holding a surrogate against simulated runs that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from .error_bars import BAND
from .grid import name_runs, parts
from .interpolation import interpolate, left_out_errors
from .query import Query

if TYPE_CHECKING:
    from .surrogate import Surrogate


def validate(model: Surrogate, field: xr.DataArray) -> xr.Dataset:
    """See :meth:`Surrogate.validate`."""
    field, grid = model.grid.conform(field), model.grid
    times = field["time"].values.astype(float) if grid.transient else grid.times
    basis, mean_run = model.basis_at(times), interpolate(model.mean_run, grid.times, times)
    unmix = np.linalg.pinv(basis.overlap(), hermitian=True)
    names = ("rmse", "truncation", "regression", "baseline")
    squares = dict(zip(names, np.zeros((4, len(times), grid.cells)), strict=True))
    run_rmse: list[float] = []
    worst_error, max_error = squares["rmse"], 0.0
    for _, truth, predicted in _compare(model, field):
        weights = basis.project(truth.reshape(-1, basis.static.size)) @ unmix
        best = basis.expand(weights).reshape(truth.shape)
        errors = predicted - truth
        squares["rmse"] += np.sum(errors**2, axis=0)
        squares["truncation"] += np.sum((best - truth) ** 2, axis=0)
        squares["regression"] += np.sum(np.square(predicted - best, dtype=float), axis=0)
        squares["baseline"] += np.sum((mean_run - truth) ** 2, axis=0)
        max_error = max(max_error, np.nanmax(abs(errors)))
        for error in errors:
            run_rmse.append(_rms(error))
            if run_rmse[-1] == max(run_rmse):
                worst_error = error

    maps = {name: np.sqrt(total / len(run_rmse)) for name, total in squares.items()}
    units = {"units": grid.units}
    values = Query.read(field, model.inputs, grid).values
    results: dict[str, Any] = {
        "rmse": ((), _rms(maps["rmse"]), units),
        "max_error": ((), max_error, units),
        "scaled_mse": (_rms(maps["rmse"]) / (model.span or 1)) ** 2,
        **{f"{name}_rmse": ((), _rms(maps[name]), units) for name in names[1:]},
        "run_rmse": ("sample", run_rmse, units),
        "outside_range": ("sample", ~model.box.holds(values).all(axis=1)),
        "worst_run": np.argmax(run_rmse),
        "worst_error": grid.label_map(worst_error, times),
        **{f"{name}_map": grid.label_map(maps[name], times) for name in names[:3]},
    }
    if len(grid.times) > 2:
        results |= _interpolation(model, field)
    return xr.Dataset(results, _run_coords(field))


def coverage(model: Surrogate, field: xr.DataArray) -> xr.Dataset:
    """See :meth:`Surrogate.coverage`."""
    field = model.grid.conform(field)
    covered, counted, variances, squares = [], [], [], []
    for runs, truth, predicted in _compare(model, field):
        deviation = model.grid.flatten(model.uncertainty(runs, extrapolate=True))
        error = abs(predicted - truth)
        round_off = 4 * np.finfo(predicted.dtype).eps * np.nanmax(abs(truth))
        inexact = np.maximum(error, deviation) > round_off
        covered += list(np.sum(inexact & (error <= BAND * deviation + round_off), axis=(1, 2)))
        counted += list(np.sum(inexact, axis=(1, 2)))
        variances += list(np.nanmean(deviation**2, axis=(1, 2)))
        squares += list(np.nanmean(error**2, axis=(1, 2)))
    units = {"units": model.grid.units}
    missed = np.subtract(counted, covered)
    results = {
        "coverage": 1 - missed.sum() / max(1, sum(counted)),
        "run_coverage": ("sample", 1 - missed / np.maximum(1, counted)),
        "deviation": ((), np.sqrt(np.mean(variances)), units),
        "rmse": ((), np.sqrt(np.mean(squares)), units),
    }
    return xr.Dataset(results, _run_coords(field))


def _batches(field: xr.DataArray) -> list[xr.DataArray]:
    runs = field["sample"].values
    field = field.assign_coords(sample=runs)
    return [field.isel(sample=part) for part in parts(len(runs), field.size // len(runs))]


def _compare(
    model: Surrogate, field: xr.DataArray
) -> Iterator[tuple[xr.DataArray, np.ndarray, np.ndarray]]:
    """A few runs at a time, with their simulated and predicted ``[run, time, cell]``."""
    for runs in _batches(field):
        truth = model.grid.flatten(runs)
        predicted = model.predict(runs, extrapolate=True).values.reshape(truth.shape)
        stray = (~np.isfinite(truth) & ~np.isnan(predicted)).any(axis=(1, 2))
        if stray.any():
            where = name_runs(runs, stray)
            raise ValueError(f"NaN or infinite values in {where}, unlike the training runs.")
        yield runs, truth, predicted


def _interpolation(model: Surrogate, field: xr.DataArray) -> dict[str, Any]:
    """Leave out one stored time: of the simulated runs if they have all, else of predictions."""
    stored, grid = model.grid.times, model.grid
    squares, largest = np.zeros(len(stored) - 2), 0.0
    for runs in _batches(field):
        if np.isin(stored, runs["time"]).all():
            runs = runs.isel(time=[np.flatnonzero(runs["time"].values == t)[0] for t in stored])
        else:
            runs = model.predict(runs.isel(time=0, drop=True), extrapolate=True)
        errors = left_out_errors(grid.flatten(runs), stored)
        squares += np.nanmean(errors**2, axis=2).sum(axis=0) / field.sizes["sample"]
        largest = max(largest, np.nanmax(abs(errors)))
    units = {"units": grid.units}
    by_time = xr.DataArray(np.sqrt(squares), {"left_out_time": stored[1:-1]}, attrs=units)
    return {
        "interpolation_rmse": ((), np.sqrt(squares.mean()), units),
        "interpolation_max": ((), largest, units),
        "interpolation_by_time": by_time,
    }


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(values**2)))


def _run_coords(field: xr.DataArray) -> dict[Any, xr.Variable]:
    return {name: c.variable for name, c in field.coords.items() if c.dims == ("sample",)}
