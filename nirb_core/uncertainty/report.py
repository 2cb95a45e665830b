"""The cross-validation's errors as users see them."""

import numpy as np
import xarray as xr

from ..designs.space_filling import random_design
from ..labels.runs import RunSummary
from .error_bars import ErrorBars

#: The draws from the parameters' distributions over which the error is averaged.
DRAWS = 2000


def cross_validation_report(bars: ErrorBars, training: RunSummary) -> xr.Dataset:
    """See :attr:`Surrogate.cross_validation`.

    The plain mean of the left-out errors would mislead. A left-out run lies further from the
    remaining ones than a new run does from all of them, or much nearer if they come in clusters.
    The error bars have measured how errors grow with that distance, so we ask them.
    """
    if bars.run_rmse is None:
        raise ValueError(
            "This model comes from release 0.1.0, which kept no errors of its cross-validation. "
            "Fit it again, or validate it on new runs."
        )
    draws = random_design(training.distributions, DRAWS).to_numpy()
    variance = bars.typical_variance(training.box.to_unit(draws, extrapolate=False))
    units, count = {"units": training.grid.units}, len(training.values)
    # A run lies further from the mean of the other runs than from that of all, by this factor.
    baseline = training.spread * count / (count - 1)
    results = {
        "rmse": ((), np.sqrt(variance[~np.isnan(training.mean)].mean()), units),
        "baseline_rmse": ((), baseline, units),
        "run_rmse": ("sample", np.copy(bars.run_rmse), units),
    }
    columns = zip(training.parameters, training.values.T, strict=True)
    coords = {p.name: ("sample", column, p.attrs) for p, column in columns}
    return xr.Dataset(results, {"sample": training.names, **coords})
