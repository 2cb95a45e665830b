"""From uncertain parameters to an uncertain field."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ..fast.blocks import parts
from ..labels.parameters import Parameter
from ..labels.query import Query
from ..surrogate import Surrogate
from .sampling import distributions, draw


def propagate(
    model: Surrogate,
    samples: int | pd.DataFrame | xr.Dataset = 1024,
    *,
    quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    parameters: Sequence[Parameter] = (),
    seed: int = 0,
) -> xr.Dataset:
    """The field's distribution in every cell, as the parameters vary.

    The surrogate's own error is not part of it: see :meth:`Surrogate.uncertainty`.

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
        Maps ``"mean"``, ``"spread"`` (the standard deviation) and ``"quantiles"``.
    """
    levels = np.ravel(quantiles).astype(float)
    if not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
    if isinstance(samples, pd.DataFrame | xr.Dataset):
        values = Query.read(samples, model.inputs, model.grid).values
    else:
        values = draw(distributions(model, parameters), samples, seed)[0]
    alpha, grid = model.coefficients(values), model.grid
    maps = np.empty((2 + len(levels), len(grid.times), grid.cells))
    numbers = np.arange(grid.cells)
    for part in parts(grid.cells, len(values) * len(grid.times)):
        fields = model.reduced.fields_in(numbers[part], alpha)
        fields = np.sort(np.ascontiguousarray(fields.transpose(1, 2, 0)))  # [time, cell, draw]
        spread = (fields - fields[..., :1]).std(axis=-1)  # Exactly zero where all draws agree.
        maps[..., part] = fields.mean(axis=-1), spread, *np.quantile(fields, levels, -1)
    labelled = [grid.label_map(one) for one in maps]
    results, bands = {"mean": labelled[0], "spread": labelled[1]}, labelled[2:]
    if bands:
        results["quantiles"] = xr.concat(bands, pd.Index(levels, name="quantile"))
    return xr.Dataset(results)
