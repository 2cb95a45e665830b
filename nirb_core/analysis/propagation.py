"""From uncertain parameters to an uncertain field."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from ..fast.blocks import parts
from ..labels.parameters import Parameter
from ..labels.query import Query
from ..surrogate import Surrogate
from ..uncertainty.two_levels import check_error_known
from .sampling import check_learnt, draw, independent_distributions


def propagate(
    model: Surrogate,
    samples: int | pd.DataFrame | xr.Dataset = 1024,
    *,
    quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    parameters: Sequence[Parameter] = (),
    seed: int = 0,
) -> xr.Dataset:
    """The field's distribution in every cell, as the parameters vary.

    The spread and the quantiles count the surrogate's own error too. A parameter with no stated
    range is drawn from that of the training runs. Parameters that depend on each other in those
    runs are refused, unless the draws are given. So is a surrogate that has learnt nothing.

    Parameters
    ----------
    model
        The surrogate.
    samples
        How many draws to take from the parameters' distributions, rounded up to a power of two.
        Or the draws themselves, such as those of :func:`calibrate`.
    quantiles
        Probabilities between 0 and 1.
    parameters
        Other distributions for some parameters, within the model's ranges.
    seed
        Fixes the draws.

    Returns
    -------
    xarray.Dataset
        Maps ``"mean"``, ``"spread"`` (the standard deviation) and ``"quantiles"``, and
        ``"surrogate_spread"``, the spread that the surrogate's error would cause alone.
    """
    levels = np.ravel(quantiles).astype(float)
    if not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
    if isinstance(samples, pd.DataFrame | xr.Dataset):
        values = Query.read(samples, model.inputs, model.grid).values
    else:
        values = draw(independent_distributions(model, parameters), samples, seed)[0]
    alpha, grid, bars = model.coefficients(values), model.grid, model.error_bars
    mu = model.training.box.to_unit(values, extrapolate=False)
    check_error_known(model.training, mu)
    check_learnt(model)
    # Each draw gets an error of its own: a normal score times its error bar.
    scores = np.random.default_rng(seed).permutation(ndtri((np.arange(len(mu)) + 0.5) / len(mu)))
    factors, varies = scores * bars.growth_at(mu), ~model.training.constant
    deviation, inverse = bars.deviation * varies, model.reduced.transform.inverse
    error_variance = bars.typical_variance(model.reduced, mu) * varies
    maps = np.empty((3 + len(levels), len(grid.times), grid.cells))
    numbers = np.arange(grid.cells)
    for part in parts(grid.cells, len(values) * len(grid.times)):
        sums = model.reduced.transformed_in(numbers[part], alpha)
        sums = np.ascontiguousarray(sums.transpose(1, 2, 0))  # [time, cell, draw]
        fields = inverse(sums)
        mean = fields.mean(axis=-1)
        variance = (fields - fields[..., :1]).var(axis=-1)  # Exactly zero where all draws agree.
        own = np.where(np.isnan(mean), np.nan, error_variance[:, part])
        fields = np.sort(inverse(sums + deviation[:, part, None] * factors))
        spreads = np.sqrt([variance + own, own])
        maps[..., part] = mean, *spreads, *np.quantile(fields, levels, -1)
    mean_map, spread, surrogate_spread, *bands = (grid.label_map(one) for one in maps)
    results = {"mean": mean_map, "spread": spread, "surrogate_spread": surrogate_spread}
    if bands:
        results["quantiles"] = xr.concat(bands, pd.Index(levels, name="quantile"))
    return xr.Dataset(results)
