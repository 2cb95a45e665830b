"""What a spline misses between the stored times, estimated by leaving each of them out."""

from typing import Any

import numpy as np
import xarray as xr

from ..labels.runs import ValidationRuns
from ..reduced_model import ReducedModel
from ..time_layouts import TimeLayout
from ..times.dates import to_labels
from ..times.left_out import left_out_errors

#: A spline's error with one stored time left out, over its error half-way between stored times.
#: Doubling a gap costs a factor of 2 at a kink and 16 on a smooth curve, so this is cautious.
GAP_FACTOR = 3.0


def interpolation_variance(
    values: np.ndarray, layout: TimeLayout, times: np.ndarray, gap_factor: float
) -> np.ndarray:
    """The variance ``[run, time, cell]`` of the spline's error: zero at the stored times.

    It peaks half-way through an interval, at a share of the errors from leaving out either end.
    """
    if len(layout.times) > 2:
        errors = left_out_errors(values, layout.times, layout.curve)
    else:
        errors = values[:, -1:] - values[:, :1]
    stored, times = (layout.curve.stretch(layout.times, t) for t in (layout.times, times))
    interval = np.clip(np.searchsorted(stored, times) - 1, 0, max(0, len(stored) - 2))
    ends = np.clip([interval - 1, interval], 0, errors.shape[1] - 1)
    position = (times - stored[interval]) / np.diff(stored, append=np.inf)[interval]
    bump = 4 * position * (1 - position) / gap_factor
    return bump[:, None] ** 2 * (errors[:, ends[0]] ** 2 + errors[:, ends[1]] ** 2) / 2


def interpolation_report(model: ReducedModel, runs: ValidationRuns) -> dict[str, Any]:
    """Leave out one stored time: of the simulated runs if they have all, else of predictions."""
    stored = model.layout.times
    if len(stored) < 3:
        return {}
    position = {time: i for i, time in enumerate(runs.times)}
    simulated = np.isin(stored, runs.times).all()
    squares, largest = np.zeros(len(stored) - 2), 0.0
    for mu, u in runs.batches():
        values = u[:, [position[time] for time in stored]] if simulated else model.predict(mu)
        errors = left_out_errors(values, stored, model.layout.curve)
        squares += np.nanmean(errors**2, axis=2).sum(axis=0) / len(runs.mu)
        largest = max(largest, np.nanmax(abs(errors)))
    units = {"units": runs.training.grid.units}
    left_out = to_labels(stored[1:-1], runs.training.grid.coords["time"])
    by_time = xr.DataArray(np.sqrt(squares), {"left_out_time": left_out}, attrs=units)
    return {
        "interpolation_rmse": ((), np.sqrt(squares.mean()), units),
        "interpolation_max": ((), largest, units),
        "interpolation_by_time": by_time,
    }
