"""The offline stage: from a snapshot set to a surrogate."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr

from .error_bars import CrossValidation
from .plain import PlainFit
from .pod import Basis, build_basis
from .reduction import reduce
from .regression import Method
from .snapshots import Snapshots
from .surrogate import Surrogate

#: The most columns in which the error bars' coverage is measured.
PROBES = 2000


def fit(
    field: xr.DataArray,
    *,
    regressor: str = "gp",
    settings: dict[str, Any] | None = None,
    tolerance: float | None = None,
    modes: int | None = None,
    weights: Any = None,
    static: Any = None,
    recipe: str | None = None,
    basis: str | None = "pod",
    seed: int = 0,
    attachments: xr.Dataset | None = None,
) -> Surrogate:
    """Build a surrogate of one field of a snapshot set.

    Parameters
    ----------
    field
        The training runs, along the dimension ``sample``. Every numeric coordinate on ``sample``
        is a parameter, a dimension ``time`` is time, and all others are space. NaN masks cells, and
        must be the same in every run. A field opened lazily from a file is read in blocks.
    regressor
        ``"gp"`` (Gaussian process), ``"nn"`` (Keras network), ``"rbf"`` or ``"polynomial"``.
    settings
        Keywords for that regressor's ``fit``.
    tolerance, modes
        Keep the fewest modes that reproduce the training runs to this relative error, or keep this
        many. With neither, modes are kept until the rest is small beside the regression's error.
    weights
        How much each cell counts in the POD, such as its volume: a DataArray over some of the
        field's dimensions, or an array of the shape of space.
    static
        What to remove first: ``"mean"`` (the default), ``"initial"``, ``"none"``, or a map.
    recipe
        ``"paper"`` follows Degen et al.: remove the initial condition (nothing from a steady
        field), scale by min-max, and take one spatial POD over all runs and times, by default to a
        tolerance of 1e-4. Otherwise a run's whole trajectory is one snapshot.
    basis
        ``None`` skips the POD: a plain network then maps the parameters straight to every cell.
    seed
        Fixes a network's first weights, and the folds behind the error bars.
    attachments
        Arrays to keep with the model and in its file, such as a mesh's connectivity.
    """
    method = Method(regressor, dict(settings or {}), seed)
    if basis is None and regressor != "nn":
        raise ValueError("basis=None is the plain network: it needs regressor='nn'.")
    runs = reduce(field, tolerance, modes, weights, static, recipe, basis, regressor)
    snapshots, times, count = runs.snapshots, runs.snapshots.grid.times, runs.count
    errors: PlainFit | CrossValidation
    if runs.pilot is None:
        errors = PlainFit(method, runs.unit, runs.targets, times)
        patterns, regression = errors.train(snapshots)
    else:
        patterns, left_out = build_basis(snapshots, runs.singular_values, runs.rows[:, :count])
        regression = method.fit(runs.unit, runs.targets[..., :count], times)
        known = max(len(runs.unit), 2 * count)  # Later modes are too small to matter in the folds.
        errors = CrossValidation(
            method=method,
            pilot=runs.pilot,
            unit=runs.unit,
            coefficients=runs.targets[..., :known],
            times=times,
            centred=static == "mean" if isinstance(static, str) else static is recipe is None,
            probes=_probes(snapshots, patterns, runs.rows[:, :known], left_out),
            left_out=left_out,
        )
    return Surrogate(
        inputs=runs.parameters,
        grid=snapshots.grid,
        basis=patterns,
        regression=regression,
        method=method,
        recipe=recipe,
        plain=basis is None,
        training_values=runs.values,
        mean_run=snapshots.mean,
        span=snapshots.span,
        constant=snapshots.constant,
        attachments=xr.Dataset() if attachments is None else attachments.compute(),
        errors=errors,
    )


def _probes(
    snapshots: Snapshots, basis: Basis, rows: np.ndarray, left_out: np.ndarray
) -> np.ndarray:
    """All modes in a sample of the columns, spread evenly from the quietest to the liveliest."""
    activity = left_out.reshape(-1, snapshots.shape[1]).mean(axis=0)
    sizes = basis.singular_values[: len(basis.modes)] ** 2 / len(rows)
    activity += np.einsum("m,mc,mc->c", sizes, basis.modes, basis.modes)
    ranked = np.argsort(activity)[np.count_nonzero(activity <= 1e-20 * activity.max()) :]
    chosen = np.zeros(len(activity), dtype=bool)
    chosen[ranked[:: 1 + len(ranked) // PROBES]] = True
    values = np.hstack([block[:, chosen[columns]] for columns, block in snapshots.blocks()])
    squares = np.sum(rows**2, axis=0)
    return (rows / np.where(squares > 0, squares, 1)).T @ values
