"""The offline stage: from a snapshot set to a surrogate."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from .error_bars import CrossValidation, Folds, probed
from .fronts import try_maps
from .plain import PlainFit
from .pod import Basis, build_basis, tiled
from .reduction import Reduced, reduce
from .regression import Method
from .surrogate import Surrogate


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
        Where trajectories hardly compress, as with a moving front, a network tries time as an
        input and maps for modes, unless ``tolerance``, ``modes`` or ``static`` is given.
    settings
        Keywords for that regressor's ``fit``.
    tolerance, modes
        Keep the fewest modes that reproduce the training runs to this relative error, or keep this
        many. With neither, modes are kept until the rest is small beside the regression's error,
        and large trajectories may lose as much again, so that one prediction is faster.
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
    chosen = {"tolerance": tolerance, "modes": modes, "static": static, "recipe": recipe}
    runs = reduce(field, weights=weights, basis=basis, **chosen)
    runs, regression = try_maps(runs, method, weights, **chosen)
    for doubt in runs.doubts:
        warnings.warn(doubt, stacklevel=2)
    snapshots, times, count = runs.snapshots, runs.snapshots.grid.times, runs.count
    errors: PlainFit | CrossValidation
    if runs.pilot is None:
        errors = PlainFit(method, runs.unit, runs.targets, times)
        patterns, regression = errors.train(snapshots)
    else:
        patterns, errors = _patterns(runs, method, **chosen)
        regression = regression or method.fit(runs.unit, errors.folds.targets[..., :count], times)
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


def _patterns(runs: Reduced, method: Method, **chosen: Any) -> tuple[Basis, CrossValidation]:
    """The basis, and the training runs as weights of it and of the modes that come next."""
    snapshots, count, static = runs.snapshots, runs.count, chosen["static"]
    known = max(len(runs.unit), 2 * count)  # Later modes are too small to matter in the folds.
    rows, targets = runs.rows[:, :known], runs.targets[..., :known].copy()
    patterns, left_out, sample = build_basis(
        snapshots, runs.singular_values, rows[:, :count], probed(snapshots)
    )
    squares = np.sum(rows**2, axis=0)
    probes = (rows / np.where(squares > 0, squares, 1)).T @ sample
    trajectories = snapshots.shape[1] > snapshots.grid.cells
    free = chosen["tolerance"] is chosen["modes"] is None
    if trajectories and free and (shorter := tiled(patterns, snapshots.constant)):
        patterns, change, lost = shorter
        targets[..., :count] @= change
        probes[:count] = np.linalg.solve(change, probes[:count])
        left_out += lost / len(rows)
    centred = static == "mean" if isinstance(static, str) else static is chosen["recipe"] is None
    assert runs.pilot is not None
    folds = Folds(method, runs.unit, targets, snapshots.grid.times)
    return patterns, CrossValidation(folds, runs.pilot, centred, probes, left_out)
