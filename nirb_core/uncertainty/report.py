"""The cross-validation's errors as users see them."""

import numpy as np
import xarray as xr

from ..labels.runs import RunSummary
from .carry_over import draws, new_runs
from .error_bars import ErrorBars
from .two_levels import check_error_known


def cross_validation_report(bars: ErrorBars, training: RunSummary) -> xr.Dataset:
    """See :attr:`Surrogate.cross_validation`."""
    if bars.run_rmse is None:
        raise ValueError(
            "This model comes from release 0.1.0, which kept no errors of its cross-validation. "
            "Fit it again, or validate it on new runs."
        )
    check_error_known(training, training.box.to_unit(draws(training), extrapolate=True))
    units = {"units": training.grid.units}
    results = {
        "rmse": ((), expected_rmse(bars, training), units),
        "baseline_rmse": ((), training.baseline_rmse, units),
        "run_rmse": ("sample", np.copy(bars.run_rmse), units),
    }
    return xr.Dataset(results, {"sample": training.names, **training.coords})


def expected_rmse(bars: ErrorBars, training: RunSummary) -> float:
    """The error on new runs, as :mod:`.carry_over` found it, over the cells that the bars have."""
    growth = bars.growth(bars.process.variance(new_runs(training)))
    variance = np.mean(growth**2) * bars.deviation**2
    return bars.slope * float(np.sqrt(variance[~np.isnan(training.mean)].mean()))
