"""The cross-validation's errors as users see them."""

import numpy as np
import xarray as xr

from ..designs.space_filling import random_design
from ..labels.runs import RunSummary
from .error_bars import ErrorBars
from .two_levels import check_error_known, two_levels

#: The draws from the parameters' distributions over which the error is averaged.
DRAWS = 2000


def cross_validation_report(bars: ErrorBars, training: RunSummary) -> xr.Dataset:
    """See :attr:`Surrogate.cross_validation`."""
    if bars.run_rmse is None:
        raise ValueError(
            "This model comes from release 0.1.0, which kept no errors of its cross-validation. "
            "Fit it again, or validate it on new runs."
        )
    check_error_known(training, training.box.to_unit(_draws(training), extrapolate=True))
    units = {"units": training.grid.units}
    results = {
        "rmse": ((), expected_rmse(bars, training), units),
        "baseline_rmse": ((), training.baseline_rmse, units),
        "run_rmse": ("sample", np.copy(bars.run_rmse), units),
    }
    columns = zip(training.parameters, training.values.T, strict=True)
    coords = {p.name: ("sample", column, p.attrs) for p, column in columns}
    return xr.Dataset(results, {"sample": training.names, **coords})


def expected_rmse(bars: ErrorBars, training: RunSummary) -> float:
    """The error on new runs, as far as the training runs can tell.

    The plain mean of the left-out errors would mislead. A left-out run lies further from the
    remaining ones than a new run does from all of them, or much nearer if they come in clusters.
    The error bars have measured how errors grow with that distance, so we ask them, but leave
    out their margin for caution.
    """
    draws = _draws(training)
    for i, values in two_levels(training).items():  # They cannot tell it at any other value.
        draws[:, i] = np.resize(values, DRAWS)
    mu = training.box.to_unit(draws, extrapolate=True)
    variance = np.mean(bars.growth(bars.process.variance(mu)) ** 2) * bars.deviation**2
    return bars.slope * float(np.sqrt(variance[~np.isnan(training.mean)].mean()))


def _draws(training: RunSummary) -> np.ndarray:
    return random_design(training.distributions, DRAWS).to_numpy(copy=True)
