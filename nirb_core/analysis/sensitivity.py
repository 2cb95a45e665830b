r"""Sobol indices: which parameters cause the variance, cell by cell.

With two independent sets of draws :math:`A` and :math:`B`, and :math:`A_i` for :math:`A` with
parameter :math:`i` taken from :math:`B`, the estimators of Saltelli and of Jansen are

.. math:: V S_i = \langle (u_B - \bar u)(u_{A_i} - u_A) \rangle, \qquad
          V T_i = \tfrac12 \langle (u_{A_i} - u_A)^2 \rangle .

A cell's value is linear in the coefficients, so each average is a small matrix between modes, seen
through that cell's entries of the modes. No field is ever computed, unless it has a transform or
bounds and so is not linear. That takes far longer.

An index is also the squared cosine of an angle: that between the field, as a function of the
parameters, and the functions that the index counts. An error with the variance :math:`E` turns the
field by at most :math:`\arcsin \sqrt{E / V}`, which bounds what it can do to any index.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from ..fast.blocks import PIECE, parts
from ..labels.checks import check_count
from ..labels.parameters import Parameter
from ..surrogate import Surrogate
from .per_field import Model, by_field, each_field, field_name, placed
from .sampling import (
    NOTHING_LEARNT,
    check_learnt,
    draw,
    independent_distributions,
    progress_bar,
    with_fixed,
)

#: The samples are split into this many independent parts, whose scatter gives the intervals.
REPLICATES = 8
#: A cell hardly varies if its standard deviation is under this share of the largest.
HARDLY = 1e-3
#: The draws of each replicate that find such cells, with a margin of ten in that deviation.
FIRST_LOOK = 64

#: Some cells, and their ``[replicate, moment, time, cell]``.
Blocks = Iterator[tuple[slice | np.ndarray, np.ndarray]]


def sobol(
    model: Model,
    samples: int = 8192,
    *,
    fixed: Mapping[str, Any] | None = None,
    parameters: Sequence[Parameter] = (),
    least_spread: float | Mapping[str, float] | None = None,
    seed: int = 0,
    progress: bool = False,
) -> xr.Dataset:
    """Each parameter's share of the field's variance, under the parameters' distributions.

    A parameter with no stated range is drawn from that of the training runs. Parameters that depend
    on each other in those runs are refused, and so is a surrogate that has learnt nothing. On a
    mesh that moves, each index follows its node and is placed at the node's mean position: for
    places that are fixed in space, analyse ``model.at(...)``.

    Parameters
    ----------
    model
        The surrogate of one field, or of several. It is evaluated ``samples`` times (the number of
        parameters + 2).
    samples
        Rounded up to a power of two, and at least 64.
    fixed
        Values at which to hold some parameters, such as those of a design. They get no indices.
    parameters
        Other distributions for some parameters, within the model's ranges.
    least_spread
        Indices are NaN where the field's standard deviation is under this, in the field's units.
        By default they are NaN where it is under a thousandth of its largest value, and where the
        surrogate's error is nearly as large as it. For several fields, a dict by field.
    seed
        Fixes the draws.
    progress
        Whether to show a bar.

    Returns
    -------
    xarray.Dataset
        - ``first_order``: the share that a parameter causes alone, by ``parameter`` and cell.
        - ``total_order``: the share in which it takes part, interactions included.
        - ``field_first_order``, ``field_total_order``: the same for the variance summed over all
          cells and times, with the cell weights of the fit.
        - Each of those four with ``_confidence``: half the width of its 95 % interval. That is
          the error of sampling, plus the most that an error of the surrogate's size could change.
        - ``variance``: the field's variance.

        For several fields each name begins with the field's, as in ``temperature_first_order``.
    """
    check_count("samples", samples, least=8 * REPLICATES)
    least = by_field(model, "least_spread", least_spread)

    def of_field(name: str, one: Surrogate) -> xr.Dataset:
        chosen = independent_distributions(one, with_fixed(one, parameters, fixed))
        if all(p.low == p.high for p in chosen):
            raise ValueError("Every parameter is fixed, so there is no variance to share out.")
        check_learnt(one)
        varied = np.array([p.name not in (fixed or ()) for p in chosen])
        indices = _indices(one, chosen, varied, samples, least.get(name), seed, progress)
        return placed(indices, one, draw(chosen, 256, 0)[0])

    return each_field(model, of_field)


def _indices(
    model: Surrogate,
    chosen: Sequence[Parameter],
    varied: np.ndarray,
    samples: int,
    least_spread: float | None,
    seed: int,
    progress: bool,
) -> xr.Dataset:
    """One field's indices, for the parameters where ``varied`` is true."""
    typical = model.training.box.to_unit(draw(chosen, 1024, seed)[0], extrapolate=False)
    error = model.error_bars.typical_variance(model.reduced, typical) * ~model.training.constant
    seeds, size = range(REPLICATES * seed, REPLICATES * (seed + 1)), -(-samples // REPLICATES)
    replicates = (_coefficients(model, varied, *draw(chosen, size, own, sets=2)) for own in seeds)
    if model.reduced.transform.is_linear:
        blocks = _by_modes(model, replicates)
    else:
        blocks = _by_fields(model, np.array(list(replicates)), least_spread)
    grid, count, constant = model.grid, int(varied.sum()), model.training.constant
    weights = model.reduced.basis.weights.reshape(-1, grid.cells)
    shares = np.empty((2, 1 + 2 * count, *constant.shape))
    variance, whole = np.empty(constant.shape), np.zeros((REPLICATES, 1 + 2 * count))
    with progress_bar(progress, f"Sobol indices of {field_name(model)}", grid.cells, "cell") as bar:
        for cells, moments in blocks:
            part = np.s_[..., cells]
            seen = np.where(constant[part], 0, moments)
            shares[part], variance[part] = _shares(seen, error[part]), seen[:, 0].mean(axis=0)
            whole += np.sum(seen * weights[part], axis=(2, 3))
            bar.update(moments.shape[-1])
    of_field = _shares(whole, np.sum(error * weights))
    variance = np.where(np.isnan(model.training.mean), np.nan, variance)
    blank = variance < _least_variance(variance, least_spread)
    if least_spread is None:
        blank |= error > NOTHING_LEARNT**2 * variance
    shares[..., blank] = np.nan

    leading = ("parameter", "time") if grid.transient else ("parameter",)
    shape = (count, len(grid.times), -1) if grid.transient else (count, -1)
    results: dict[str, Any] = {}
    for name, which in (("first_order", slice(1, -count)), ("total_order", slice(-count, None))):
        for suffix, maps, field in zip(("", "_confidence"), shares, of_field, strict=True):
            labelled = grid.label(maps[which].reshape(shape), leading)
            results[name + suffix] = labelled.drop_attrs(deep=False)
            results[f"field_{name}{suffix}"] = ("parameter", field[which])
    results["variance"] = grid.label_map(variance).drop_attrs(deep=False)
    return xr.Dataset(results, {"parameter": np.array(model.parameters)[varied]})


def _least_variance(variance: np.ndarray, least_spread: float | None) -> float:
    """The variance under which a cell hardly varies."""
    if least_spread is None:
        return HARDLY**2 * float(np.nanmax(variance))
    if not least_spread >= 0:
        raise ValueError(f"least_spread is a standard deviation, not {least_spread!r}.")
    return least_spread**2


def _coefficients(model: Surrogate, varied: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One replicate's coefficients, as ``[A, B, each A_i][draw, ...]``."""
    mixed = [np.where(swapped, b, a) for swapped in np.eye(a.shape[1], dtype=bool)[varied]]
    return np.array([model.coefficients(values) for values in (a, b, *mixed)])


def _moments(values: np.ndarray, mean_product: Callable[[Any, Any], np.ndarray]) -> np.ndarray:
    """``[V, each V S_i, each V T_i]`` from a replicate's ``values[A, B, each A_i][draw, ...]``."""
    at_a, at_b, *mixed = values
    mean = (at_a + at_b).mean(axis=0) / 2
    variance = sum(mean_product(w - mean, w - mean) for w in (at_a, at_b)) / 2
    changes, centred = [one - at_a for one in mixed], at_b - mean
    first = [mean_product(centred, change) for change in changes]
    total = [mean_product(change, change) / 2 for change in changes]
    return np.array([variance, *first, *total])


def _by_modes(model: Surrogate, replicates: Iterable[np.ndarray]) -> Blocks:
    """The moments as matrices between modes, seen through some cells at a time."""

    def mean_outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left.transpose(1, 2, 0) @ right.swapaxes(0, 1) / len(left)

    by_time = (alpha.reshape(*alpha.shape[:2], -1, model.n_modes) for alpha in replicates)
    moments = np.array([_moments(alpha, mean_outer) for alpha in by_time])
    rows, grid = model.reduced.linear_form(), model.grid
    for cells in parts(grid.cells, REPLICATES * moments.shape[1] * len(grid.times) * model.n_modes):
        psi = rows[:, 1:, cells].astype(float)
        yield cells, np.einsum("...mc,...mc->...c", moments @ psi, psi)


def _by_fields(model: Surrogate, alpha: np.ndarray, least_spread: float | None) -> Blocks:
    """The moments from the fields themselves, for ``alpha[replicate, set, draw, ...]``.

    A first look with few draws finds the cells that will be left blank. They need no more.
    """

    def mean_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("dtc,dtc->tc", left, right) / len(left)

    def blocks(numbers: np.ndarray, alpha: np.ndarray) -> Blocks:
        sets, draws = alpha.shape[1:3]
        flat = alpha.reshape(len(alpha), sets * draws, *alpha.shape[3:])
        for part in parts(len(numbers), sets * draws * len(model.grid.times), PIECE):
            sums = (model.reduced.transformed_in(numbers[part], one) for one in flat)
            fields = (inverse(one).reshape(sets, draws, *one.shape[1:]) for one in sums)
            yield numbers[part], np.array([_moments(one, mean_product) for one in fields])

    inverse, numbers = model.reduced.transform.inverse, np.arange(model.grid.cells)
    few = alpha[:, :, :FIRST_LOOK]
    variance = np.hstack([m[:, 0].mean(axis=0) for _, m in blocks(numbers, few[:, :2])])
    variance = np.where(model.training.constant, 0, variance)
    shown = (variance >= _least_variance(variance, least_spread) / 100).any(axis=0)
    yield from blocks(numbers[~shown], few)
    yield from blocks(numbers[shown], alpha)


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
