r"""Step 5: hold the model against simulated runs that it has not seen.

With :math:`u` for a simulated run, :math:`\hat u` for its prediction, and :math:`u_r` for the best
that the :math:`r` modes could do with perfect coefficients, the error has two parts:

.. math:: \hat u - u = \underbrace{(u_r - u)}_\text{truncation}
                     + \underbrace{(\hat u - u_r)}_\text{regression} .

The first is perpendicular to the modes and the second lies along them, so their squares add up.
With a transform or unequal weights that holds only roughly, since errors are measured in the
field's own units, and with every cell counting the same.
"""

from typing import Any

import numpy as np
import xarray as xr

from .labels.runs import RunSummary, ValidationRuns
from .reduced_model import ReducedModel
from .transforms.relative_error import relative_report
from .uncertainty.between_times import interpolation_report


def validate(model: ReducedModel, training: RunSummary, runs: ValidationRuns) -> xr.Dataset:
    """See :meth:`Surrogate.validate` for what the result holds."""
    grid, times = training.grid, runs.times
    basis = model.basis_at(times)
    mean_run = model.layout.interpolate(training.mean, times)

    # Sums over the runs of the squared errors, [time, cell]. Runs are read a few at a time.
    total, truncation, regression, baseline = np.zeros((4, *mean_run.shape))
    run_rmse, worst_error, max_error = [], np.zeros(mean_run.shape), 0.0
    for mu, u in runs.batches():
        predicted = model.predict(mu, times)
        snapshots = model.transform.forward(u).reshape(-1, basis.static.size)
        best_possible = model.transform.inverse(basis.closest(snapshots)).reshape(u.shape)
        total += sum_of_squares(predicted - u)
        truncation += sum_of_squares(best_possible - u)
        regression += sum_of_squares(predicted - best_possible)
        baseline += sum_of_squares(mean_run - u)
        for error in predicted - u:
            run_rmse.append(rms(error))
            max_error = max(max_error, np.nanmax(abs(error)))
            if run_rmse[-1] == max(run_rmse):
                worst_error = error
    total, truncation, regression, baseline = (
        np.sqrt(squares / len(run_rmse)) for squares in (total, truncation, regression, baseline)
    )

    units = {"units": grid.units}
    span = training.span if training.span > 0 else 1.0  # A field may never change.
    report: dict[str, Any] = {
        "rmse": ((), rms(total), units),
        "max_error": ((), max_error, units),
        "scaled_mse": (rms(total) / span) ** 2,
        "truncation_rmse": ((), rms(truncation), units),
        "regression_rmse": ((), rms(regression), units),
        "baseline_rmse": ((), rms(baseline), units),
        "run_rmse": ("sample", run_rmse, units),
        "outside_range": ("sample", runs.outside_range),
        "worst_run": np.argmax(run_rmse),
        "worst_error": grid.label_map(worst_error, times),
        "rmse_map": grid.label_map(total, times),
        "truncation_map": grid.label_map(truncation, times),
        "regression_map": grid.label_map(regression, times),
    }
    report |= interpolation_report(model, runs) | relative_report(model, runs)
    return xr.Dataset(report, runs.coords)


def sum_of_squares(errors: np.ndarray) -> np.ndarray:
    """Over the runs, in double precision."""
    return np.square(errors, dtype=float).sum(axis=0)


def rms(values: np.ndarray) -> float:
    """The root mean square, leaving out masked cells."""
    return float(np.sqrt(np.nanmean(values**2)))
