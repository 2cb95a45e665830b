"""What the best parameters leave unexplained, and whether a posterior can mean anything then."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ..validation import rms
from .likelihood import Likelihood
from .pointwise import PointwiseLikelihood

Term = Likelihood | PointwiseLikelihood

#: No parameters come near observations that they miss by this many standard deviations...
HOPELESS = 30.0
#: ...or by this many, if that is also more than their whole ranges can change the prediction.
POOR = 5.0


def check_near(term: Term, best: np.ndarray, draws: np.ndarray) -> None:
    """Refuse observations far from what the ``best`` parameters give. ``draws`` are the prior's."""
    misfit, residuals = term.misfit(best), _unexplained(term, best)
    reach = rms(np.ptp(term.residuals(draws), axis=0))
    if misfit <= POOR or (misfit <= HOPELESS and rms(residuals) <= reach):
        return
    grid, observed = term.model.grid, term.data.values
    worst = np.argmax(abs(residuals) / term.data.sigma)
    typical = f"{rms(residuals):.3g} {grid.units}".rstrip()
    raise ValueError(
        f"No parameters come near the observations of {grid.name or 'the field'}. The best miss "
        f"them by {misfit:.0f} standard deviations, and their RMS residual is {typical}. "
        f"At worst, {observed[worst]:.4g} is observed where they give "
        f"{observed[worst] - residuals[worst]:.4g}. Check the units and the parameters' ranges. "
        "For an unknown datum give offset=True, and for the simulator's own error a discrepancy."
    )


def misfit_report(terms: Sequence[Term], best: np.ndarray) -> xr.Dataset:
    """The ``residual`` of each observation with what was observed, and the ``misfit`` of all."""
    tables = [_described(term, best).assign(model_index=i) for i, term in enumerate(terms)]
    counts, misfits = [len(table) for table in tables], [term.misfit(best) for term in terms]
    whole = pd.concat(tables)
    columns = {
        name: (
            "observation",
            c.to_numpy() if c.dtype.kind in "iufMm" else c.fillna("").to_numpy(str),
        )
        for name, c in whole.items()
    }
    misfit = np.sqrt(np.average(np.square(misfits), weights=counts))
    return xr.Dataset({"residual": columns.pop("residual")}, columns, {"misfit": float(misfit)})


def _unexplained(term: Term, best: np.ndarray) -> np.ndarray:
    """The residuals, and zero where the prediction is on the right side of a limit."""
    residuals = term.residuals(best[None])[0]
    return np.where(term.data.side * residuals < 0, 0, residuals)


def _described(term: Term, best: np.ndarray) -> pd.DataFrame:
    model, data = term.model, term.data
    growth = model.error_bars.growth_at(model.training.box.to_unit(best[None], extrapolate=False))
    fixed, growing = term.variance_parts
    columns = {
        "residual": _unexplained(term, best),
        "predicted": data.values - term.residuals(best[None])[0],
        "observed": data.values,
        "observed_field": model.grid.name or "values",
        "observed_units": model.grid.units,
        "observed_qualifier": np.array(["<", "", ">"])[data.side + 1],
        "observed_sigma": data.sigma,
        "residual_sigma": np.sqrt(fixed + growth**2 * growing),
        "model_misfit": term.misfit(best),
    }
    return pd.DataFrame(columns | {f"observed_{name}": v for name, v in data.labels.items()})
