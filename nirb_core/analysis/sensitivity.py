r"""Sobol indices: which parameters cause the variance, cell by cell.

With two independent sets of draws :math:`A` and :math:`B`, and :math:`A_i` for :math:`A` with
parameter :math:`i` taken from :math:`B`, the estimators of Saltelli and of Jansen are

.. math:: V S_i = \langle (u_B - \bar u)(u_{A_i} - u_A) \rangle, \qquad
          V T_i = \tfrac12 \langle (u_{A_i} - u_A)^2 \rangle .

A cell's value is linear in the coefficients, so each average is a small matrix between modes, seen
through that cell's entries of the modes. No field is ever computed.

An index is also the squared cosine of an angle: that between the field, as a function of the
parameters, and the functions that the index counts. An error with the variance :math:`E` turns the
field by at most :math:`\arcsin \sqrt{E / V}`, which bounds what it can do to any index.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from ..fast.blocks import parts
from ..labels.checks import check_count
from ..labels.parameters import Parameter
from ..surrogate import Surrogate
from .sampling import check_learnt, draw, independent_distributions

#: The samples are split into this many independent parts, whose scatter gives the intervals.
REPLICATES = 8


def sobol(
    model: Surrogate, samples: int = 8192, *, parameters: Sequence[Parameter] = (), seed: int = 0
) -> xr.Dataset:
    """Each parameter's share of the field's variance, under the parameters' distributions.

    A parameter with no stated range is drawn from that of the training runs. Parameters that depend
    on each other in those runs are refused, and so is a surrogate that has learnt nothing.

    Parameters
    ----------
    model
        The surrogate. It is evaluated ``samples`` times (the number of parameters + 2).
    samples
        Rounded up to a power of two, and at least 64.
    parameters
        Other distributions for some parameters, within the model's ranges.
    seed
        Fixes the draws.

    Returns
    -------
    xarray.Dataset
        - ``first_order``: the share that a parameter causes alone, by ``parameter`` and cell.
        - ``total_order``: the share in which it takes part, interactions included.
        - ``field_first_order``, ``field_total_order``: the same for the variance summed over all
          cells and times, with the cell weights of the fit.
        - Each of those four with ``_confidence``: half the width of its 95 % interval. That is
          the error of sampling, plus the most that an error of the surrogate's size could change.
        - ``variance``: the field's variance. Where no training run differed, indices are NaN.
    """
    check_count("samples", samples, least=8 * REPLICATES)
    chosen, size = independent_distributions(model, parameters), -(-samples // REPLICATES)
    check_learnt(model)
    typical = model.training.box.to_unit(draw(chosen, 1024, seed)[0], extrapolate=False)
    error = model.error_bars.typical_variance(typical) * ~model.training.constant
    seeds = range(REPLICATES * seed, REPLICATES * (seed + 1))
    moments = np.array([_moments(model, *draw(chosen, size, own, sets=2)) for own in seeds])
    grid, count, constant = model.grid, len(chosen), model.training.constant
    rows, weights = model.reduced.linear_form(), model.reduced.basis.weights.reshape(-1, grid.cells)
    shares = np.empty((2, moments.shape[1], *constant.shape))
    variance, whole = np.empty(constant.shape), np.zeros(moments.shape[:2])
    for cells in parts(grid.cells, whole.size * len(grid.times) * model.n_modes):
        part = np.s_[..., cells]
        psi = rows[:, 1:, cells].astype(float)
        seen = np.einsum("...mc,...mc->...c", moments @ psi, psi) * ~constant[part]
        shares[part], variance[part] = _shares(seen, error[part]), seen[:, 0].mean(axis=0)
        whole += np.sum(seen * weights[part], axis=(2, 3))
    of_field = _shares(whole, np.sum(error * weights))

    leading = ("parameter", "time") if grid.transient else ("parameter",)
    shape = (count, len(grid.times), -1) if grid.transient else (count, -1)
    results: dict[str, Any] = {}
    for name, which in (("first_order", slice(1, -count)), ("total_order", slice(-count, None))):
        for suffix, maps, field in zip(("", "_confidence"), shares, of_field, strict=True):
            labelled = grid.label(maps[which].reshape(shape), leading)
            results[name + suffix] = labelled.drop_attrs(deep=False)
            results[f"field_{name}{suffix}"] = ("parameter", field[which])
    variance = np.where(np.isnan(rows[:, 0]), np.nan, variance)
    results["variance"] = grid.label_map(variance).drop_attrs(deep=False)
    return xr.Dataset(results, {"parameter": list(model.parameters)})


def _moments(model: Surrogate, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """``[V, each V S_i, each V T_i][time or 1, mode, mode]`` from one replicate."""

    def mean_outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left.swapaxes(1, 2) @ right / len(a)

    def coefficients(values: np.ndarray) -> np.ndarray:
        """``[time or 1, draw, mode]``."""
        return model.coefficients(values).reshape(len(values), -1, model.n_modes).swapaxes(0, 1)

    at_a, at_b = coefficients(a), coefficients(b)
    mean = (at_a + at_b).mean(axis=1, keepdims=True) / 2
    first, total = [], []
    for swapped in np.eye(a.shape[1], dtype=bool):
        change = coefficients(np.where(swapped, b, a)) - at_a
        first.append(mean_outer(at_b - mean, change))
        total.append(mean_outer(change, change) / 2)
    variance = sum(mean_outer(w - mean, w - mean) for w in (at_a, at_b)) / 2
    return np.array([variance, *first, *total])


def _shares(moments: np.ndarray, error: np.ndarray) -> np.ndarray:
    """``[estimate or confidence, moment, ...]`` from ``[replicate, moment, ...]``, over V.

    ``error[...]`` is the variance of the surrogate's error.
    """
    mean = moments.mean(axis=0)
    variance = np.where(mean[0] > 0, mean[0], np.nan)
    share = mean / variance
    scatter = np.std(moments - share * moments[:, :1], axis=0, ddof=1) / variance
    sampling = stdtrit(REPLICATES - 1, 0.975) * scatter / np.sqrt(REPLICATES)
    return np.array([share, sampling + _largest_change(share.clip(0, 1), error / variance)])


def _largest_change(share: np.ndarray, relative_error: np.ndarray) -> np.ndarray:
    """How far an index can move, if the error has this variance relative to the field's."""
    angle, turn = np.arccos(np.sqrt(share)), np.arcsin(np.sqrt(relative_error.clip(max=1)))
    highest = np.cos((angle - turn).clip(min=0)) ** 2
    lowest = np.cos((angle + turn).clip(max=np.pi / 2)) ** 2
    return np.maximum(highest - share, share - lowest)
