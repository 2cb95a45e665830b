"""From uncertain parameters to an uncertain field."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..fast.blocks import parts
from ..labels.parameters import Parameter
from ..surrogate import Surrogate
from ..uncertainty.two_levels import check_error_known
from .exceedance import Exceedance, normal_scores
from .per_field import Model, by_field, each_field, field_name, placed
from .sampling import (
    LEAST_DRAWS,
    check_learnt,
    draw,
    given_draws,
    independent_distributions,
    progress_bar,
    with_fixed,
)


def propagate(
    model: Model,
    samples: int | pd.DataFrame | xr.Dataset = 1024,
    *,
    quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    exceeds: float | Mapping[str, float] | None = None,
    fixed: Mapping[str, Any] | None = None,
    parameters: Sequence[Parameter] = (),
    seed: int = 0,
    progress: bool = False,
) -> xr.Dataset:
    """The field's distribution in every cell, as the parameters vary.

    The spread, the quantiles and the probabilities count the surrogate's own error too. A parameter
    with no stated range is drawn from that of the training runs. Parameters that depend on each
    other in those runs are refused, unless the draws are given. So is a surrogate that has learnt
    nothing. On a mesh that moves, each result follows its node and is placed at the node's mean
    position: for places that are fixed in space, propagate ``model.at(...)``.

    Parameters
    ----------
    model
        The surrogate of one field, or of several.
    samples
        How many draws to take from the parameters' distributions, rounded up to a power of two.
        Or the draws themselves, such as those of :func:`calibrate`.
    quantiles
        Probabilities between 0 and 1.
    exceeds
        A limit in the field's units. For several fields, a dict of limits by field.
    fixed
        Values at which to hold some parameters, such as those of a design. They replace any draws.
    parameters
        Other distributions for some parameters, within the model's ranges. So do they.
    seed
        Fixes the draws.
    progress
        Whether to show a bar.

    Returns
    -------
    xarray.Dataset
        - ``mean``, ``spread`` (the standard deviation) and ``quantiles``.
        - ``surrogate_spread``: the spread that the surrogate's error would cause alone.
        - ``probability``, with ``exceeds``: the share of the draws in which the field is above it.
        - ``probability_always`` and ``probability_ever``, for a transient field: the share in which
          it has been above the limit at every stored time so far, and at any.

        For several fields each name begins with the field's, as in ``temperature_mean``.
    """
    levels = np.ravel(quantiles).astype(float)
    if not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
    limits = by_field(model, "the limit", exceeds)

    def of_field(name: str, one: Surrogate) -> xr.Dataset:
        others = with_fixed(one, parameters, fixed)
        if isinstance(samples, pd.DataFrame | xr.Dataset):
            values = given_draws(one, samples, others, seed)
        else:
            values = draw(independent_distributions(one, others), samples, seed)[0]
        values = np.tile(values, (-(-LEAST_DRAWS // len(values)), 1))
        maps = _maps(one, values, levels, limits.get(name), seed, progress)
        return placed(maps, one, values)

    return each_field(model, of_field)


def _maps(
    model: Surrogate,
    values: np.ndarray,
    levels: np.ndarray,
    limit: float | None,
    seed: int,
    progress: bool,
) -> xr.Dataset:
    """One field's results, for the draws ``values[draw, parameter]``."""
    alpha, grid, bars = model.coefficients(values), model.grid, model.error_bars
    mu = model.training.box.to_unit(values, extrapolate=False)
    check_error_known(model.training, mu)
    check_learnt(model)
    # Each draw gets an error of its own: a normal score times its error bar.
    growth, varies = bars.growth_at(mu), ~model.training.constant
    factors = normal_scores(len(mu), np.random.default_rng(seed)) * growth
    deviation, inverse = bars.deviation * varies, model.reduced.transform.inverse
    error_variance = bars.typical_variance(model.reduced, mu) * varies
    above = None if limit is None else Exceedance.of(model, limit, growth, seed)
    maps = np.empty((3 + len(levels), len(grid.times), grid.cells))
    chances = np.empty((3, len(grid.times), grid.cells))
    numbers = np.arange(grid.cells)
    with progress_bar(progress, f"Propagating to {field_name(model)}", grid.cells, "cell") as bar:
        for part in parts(grid.cells, len(values) * len(grid.times)):
            sums = model.reduced.transformed_in(numbers[part], alpha)
            sums = np.ascontiguousarray(sums.transpose(1, 2, 0))  # [time, cell, draw]
            fields = inverse(sums)
            mean = fields.mean(axis=-1)
            variance = (fields - fields[..., :1]).var(axis=-1)  # Exactly 0 where all draws agree.
            own = np.where(np.isnan(mean), np.nan, error_variance[:, part])
            fields = np.sort(inverse(sums + deviation[:, part, None] * factors))
            spreads = np.sqrt([variance + own, own])
            maps[..., part] = mean, *spreads, *np.quantile(fields, levels, -1)
            if above is not None:
                chances[..., part] = above.shares(numbers[part], sums, deviation[:, part])
            bar.update(len(numbers[part]))
    mean_map, spread, surrogate_spread, *bands = (grid.label_map(one) for one in maps)
    results = {"mean": mean_map, "spread": spread, "surrogate_spread": surrogate_spread}
    if bands:
        results["quantiles"] = xr.concat(bands, pd.Index(levels, name="quantile"))
    if above is not None:
        results |= above.label(chances)
    return xr.Dataset(results, attrs={"draws": len(values)})
