"""What the best parameters leave unexplained, and whether a posterior can mean anything then."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..validation import rms
from .likelihood import Likelihood
from .transformed import TransformedLikelihood

Term = Likelihood | TransformedLikelihood

#: No parameters come near observations that they miss by this many standard deviations...
HOPELESS = 30.0
#: ...or by this many, if that is also more than their whole ranges can change the prediction.
POOR = 5.0


def check_near(term: Term, best: np.ndarray, draws: np.ndarray) -> None:
    """Refuse observations far from what the ``best`` parameters give. ``draws`` are the prior's."""
    misfit, residuals = term.misfit(best), term.residuals(best[None])[0]
    reach = rms(np.ptp(term.residuals(draws), axis=0))
    if misfit <= POOR or (misfit <= HOPELESS and rms(residuals) <= reach):
        return
    grid, observed = term.model.grid, term.data.values
    worst = np.argmax(abs(residuals) / term.data.sigma)
    raise ValueError(
        f"No parameters come near the observations of {grid.name or 'the field'}. The best miss "
        f"them by {misfit:.0f} standard deviations, or {rms(residuals):.3g} {grid.units}".rstrip()
        + f". At worst, {observed[worst]:.4g} is observed where they give "
        f"{observed[worst] - residuals[worst]:.4g}. Check the units and the parameters' ranges. "
        "For an unknown datum give offset=True, and for the simulator's own error a discrepancy."
    )


def misfit_report(terms: Sequence[Term], best: np.ndarray) -> xr.Dataset:
    """The ``residual`` of each observation, and the attribute ``misfit`` of them all."""
    residuals = [term.residuals(best[None])[0] for term in terms]
    counts = [len(part) for part in residuals]
    misfit = np.sqrt(np.average([term.misfit(best) ** 2 for term in terms], weights=counts))
    return xr.Dataset(
        {"residual": ("observation", np.concatenate(residuals))},
        {"model_index": ("observation", np.repeat(np.arange(len(terms)), counts))},
        {"misfit": float(misfit)},
    )
