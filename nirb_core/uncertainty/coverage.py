"""Testing error bars on simulated runs that took no part in the fit."""

import numpy as np
import xarray as xr

from ..labels.runs import ValidationRuns
from ..reduced_model import ReducedModel
from .error_bars import BAND, ErrorBars
from .two_levels import check_error_known


def measure_coverage(model: ReducedModel, bars: ErrorBars, runs: ValidationRuns) -> xr.Dataset:
    """See :meth:`Surrogate.coverage`."""
    check_error_known(runs.training, runs.mu)
    covered, counted, variances, squares = [], [], [], []
    for mu, u in runs.batches():
        predicted = model.predict(mu, runs.times)
        error, deviation = abs(predicted - u), bars.standard_deviation(model, mu, runs.times)
        round_off = 4 * np.finfo(predicted.dtype).eps * np.nanmax(abs(u))
        inexact = np.maximum(error, deviation) > round_off
        covered += list(np.sum(inexact & (error <= BAND * deviation + round_off), axis=(1, 2)))
        counted += list(np.sum(inexact, axis=(1, 2)))
        variances += list(np.nanmean(deviation**2, axis=(1, 2)))
        squares += list(np.nanmean(error**2, axis=(1, 2)))
    units = {"units": runs.training.grid.units}
    missed = np.subtract(counted, covered)
    results = {
        "coverage": 1 - missed.sum() / max(1, sum(counted)),
        "run_coverage": ("sample", 1 - missed / np.maximum(1, counted)),
        "deviation": ((), np.sqrt(np.mean(variances)), units),
        "rmse": ((), np.sqrt(np.mean(squares)), units),
    }
    return xr.Dataset(results, runs.coords)
