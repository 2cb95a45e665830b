"""From uncertain parameters to an uncertain field."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from .grid import parts
from .parameters import Parameter
from .query import Query
from .sampling import distributions, draw, weights_of
from .surrogate import Surrogate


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
    weights, basis, grid = weights_of(model, values), model.basis, model.grid
    maps = np.empty((2 + len(levels), len(weights), basis.static.size))
    for columns in parts(basis.static.size, weights[..., 0].size):
        part = np.s_[..., columns]
        fields = np.sort(basis.modes[part].T @ weights.swapaxes(1, 2))  # [time or 1, column, draw]
        maps[part] = fields.mean(axis=-1), fields.std(axis=-1), *np.quantile(fields, levels, -1)
    maps += basis.static * (np.arange(len(maps)) != 1)[:, None, None]
    mean, spread, *bands = (grid.label_map(m.reshape(len(grid.times), -1)) for m in maps)
    results = {"mean": mean, "spread": spread}
    if bands:
        results["quantiles"] = xr.concat(bands, pd.Index(levels, name="quantile"))
    return xr.Dataset(results)
