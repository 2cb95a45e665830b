"""From observations back to parameters: Bayes' rule, sampled with emcee."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from ..labels.parameters import SIGMAS, Parameter
from ..surrogate import Surrogate
from .chain import anneal, sample
from .data_sets import DataSet, data_sets
from .likelihood import Likelihood
from .misfit import Term, check_near, misfit_report
from .observations import Observations
from .per_field import Model
from .pointwise import PointwiseLikelihood
from .sampling import distributions, draw, progress_bar, with_fixed

#: Each of so few whole numbers may have a peak of its own. More lie close, like real numbers.
FEW_VALUES = 20


def calibrate(
    model: Model | Sequence[Surrogate],
    observed: Any,
    sigma: Any = None,
    *,
    offset: Any = False,
    discrepancy: Any = None,
    fixed: Mapping[str, Any] | None = None,
    parameters: Sequence[Parameter] = (),
    max_steps: int = 30_000,
    seed: int = 0,
    progress: bool = False,
) -> xr.Dataset:
    """Sample the parameters' posterior. The surrogate's own error counts in the likelihood.

    Parameters
    ----------
    model
        The surrogate of one field or of several, whose errors count as independent. For several,
        ``sigma``, ``offset`` and ``discrepancy`` are dicts by field. With a list of surrogates of
        the same parameters they are lists, and so is ``observed``.
    observed
        A DataFrame such as :func:`nirb_tools.read_boreholes` gives. Its columns are the coordinates
        that say where and when each row was measured, and the observed fields by name (for one
        field, ``value`` will do), with NaN for gaps. It may have ``<field>_sigma``, and
        ``<field>_qualifier`` with ``"<"`` or ``">"`` where the value is only a limit. Text such as
        ``"<0.001"`` in place of a value says the same.

        Or a DataArray with such coordinates, on the grid or along one dimension of scattered
        points; for several fields, a Dataset or a dict of those.
    sigma
        The measurements' standard deviation where the table gives none: a number, or one for each.
        For a value under a detection limit it is by default a third of that limit.
    offset
        Whether all observations may be shifted by one unknown constant, such as a datum.
    discrepancy
        ``(size, length)`` of the simulator's own error: its standard deviation, and the distance
        over which its correlation falls by a factor of e. It is the same at all times.
    fixed
        The values of parameters that are known, such as those of the design that was observed.
    parameters
        Other priors for some parameters. By default the priors are the model's distributions.
    max_steps
        The chain grows until it has converged, but no further than this.
    seed
        Fixes the chain.
    progress
        Whether to show a bar.

    Returns
    -------
    xarray.Dataset
        - Each parameter and ``log_posterior`` along ``sample``, thinned to be nearly independent.
          The share of the samples that have a choice, such as a rock type, is its probability.
        - ``residual`` along ``observation``: observed less predicted, for the most probable sample
          and without any offset. They come in the order given, gaps left out, and ``model_index``
          says to which model each belongs. Where a limit is kept, the residual is 0. Its
          coordinates include ``observed``, ``predicted``, ``residual_sigma`` (all errors
          together), and the field, place and time as ``observed_field``, ``observed_x`` and so on.
        - The attribute ``misfit``: their root mean square in standard deviations, with all the
          stated errors counted. Well above 1, some error is missing and the posterior too narrow.
        - The attributes ``steps``, ``autocorrelation_time``, ``r_hat`` and ``acceptance``.

    Raises
    ------
    ValueError
        If no parameters come near the observations, as when those are in other units.
    NotConverged
        If ``max_steps`` were not enough. No samples are returned then.
    """
    sets = data_sets(model, observed, sigma, offset, discrepancy)
    first = sets[0].model
    priors = distributions(first, first.inputs, with_fixed(first, parameters, fixed))
    free = np.flatnonzero([p.low < p.high for p in priors])
    if not len(free):
        raise ValueError("Every parameter is fixed, so there is nothing to calibrate.")
    draws = draw(priors, 64, seed)[0]
    terms = [_likelihood(one, draws) for one in sets]
    normal = np.array([p.distribution == "normal" for p in priors])[free]

    def values_at(logits: np.ndarray) -> np.ndarray:
        positions = np.zeros((len(priors), len(logits)))
        positions[free] = expit(logits).T
        return np.column_stack([p.from_unit(u) for p, u in zip(priors, positions, strict=True)])

    def log_posterior(logits: np.ndarray) -> np.ndarray:
        prior = -0.5 * (2 * SIGMAS * (expit(logits) - 0.5)) ** 2 @ normal
        values = values_at(logits)
        return prior + sum(term(values) for term in terms)

    with progress_bar(progress, "Looking for the peaks", None, "move") as bar:
        candidates = anneal(log_posterior, len(free), seed, bar)
    best = values_at(candidates)[np.argmax(log_posterior(candidates))]
    for term in terms:
        check_near(term, best, draws)
    kinds = _kinds(priors, values_at(candidates))
    with progress_bar(progress, "Walking", None, "step") as bar:
        logits, height, report = sample(log_posterior, candidates, kinds, max_steps, seed, bar)
    values = values_at(logits)
    samples = {p.name: p.coordinate(v) for p, v in zip(priors, values.T, strict=True)}
    for p in priors:
        samples[p.name].attrs |= {"fixed": 1} if p.low == p.high else {}
    posterior = xr.Dataset({**samples, "log_posterior": ("sample", height)})
    left_over = misfit_report(terms, values[np.argmax(height)])
    return posterior.merge(left_over).assign_attrs(report | left_over.attrs)


def _likelihood(one: DataSet, draws: np.ndarray) -> Term:
    model, data = Observations.read(one.observed, one.sigma, one.model, draws)
    has_shortcut = model.reduced.transform.is_linear and not data.side.any()
    kind = Likelihood if has_shortcut else PointwiseLikelihood
    return kind.of(model, data, bool(one.offset), one.discrepancy)


def _kinds(priors: Sequence[Parameter], values: np.ndarray) -> np.ndarray:
    """A number for each combination of discrete choices among ``values[run, parameter]``."""
    few = [bool(p.choices) or (p.integer and p.high - p.low < FEW_VALUES) for p in priors]
    return np.unique(values * few, axis=0, return_inverse=True)[1]
