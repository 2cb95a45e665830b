"""From a snapshot set to what a regressor learns from: positions in, mode weights out."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from .checks import check_choice, check_count
from .grid import check_field, name_runs, parameter_names
from .parameters import Parameter
from .pilot import Pilot
from .pod import decompose, decompose_leading, discarded, modes_needed
from .query import Box
from .regression import merge_repeats
from .snapshots import Snapshots

#: By default, modes are kept until what they leave out is this share of the pilot's error.
TRUNCATION_SHARE = 0.03
#: ...or until they take this many bytes.
BASIS_BYTES = 2**30
PAPER_TOLERANCE = 1e-4
#: A network gets up to this many maps if half as many trajectories as runs leave out this share.
MAPS, SLOW_DECAY = 100, 1e-3


class FewSnapshotsWarning(UserWarning):
    """There are barely more snapshots than modes, so new runs may hold patterns not yet seen."""


@dataclass(frozen=True, eq=False)
class Reduced:
    """The training runs after the POD.

    ``rows[snapshot, mode]`` are the weights of all modes, of which ``count`` are kept. ``unit`` and
    ``targets[run, time or 1, mode]`` are the distinct runs' positions and weights. Without a POD
    there is no pilot, and every column stands for a mode.
    """

    parameters: tuple[Parameter, ...]
    values: np.ndarray
    snapshots: Snapshots
    singular_values: np.ndarray
    rows: np.ndarray
    unit: np.ndarray
    targets: np.ndarray
    pilot: Pilot | None
    count: int


def reduce(
    field: xr.DataArray,
    tolerance: float | None = None,
    modes: int | None = None,
    weights: Any = None,
    static: Any = None,
    recipe: str | None = None,
    basis: str | None = "pod",
    regressor: str = "nn",
) -> Reduced:
    """The arguments are those of :func:`nirb_core.fit`."""
    check_choice("recipe", recipe, (None, "paper"))
    check_choice("basis", basis, ("pod", None))
    if basis is None and not (tolerance is modes is weights is None):
        raise ValueError("tolerance, modes and weights belong to the POD, which basis=None skips.")
    _check_truncation(tolerance, modes)
    parameters, values = _read_parameters(field)
    snapshots = Snapshots.of(field, static, weights, paper=bool(recipe), per_time=bool(recipe))
    sigma, rows = decompose(snapshots) if basis else (np.empty(0), snapshots.matrix())
    left_open = basis and tolerance is modes is static is recipe is None
    if maps := regressor == "nn" and left_open and _suits_maps(snapshots, sigma):
        snapshots = Snapshots.of(field, static, weights, paper=False, per_time=True)
        sigma, rows = decompose_leading(snapshots, 2 * MAPS)
    positions = Box.of(parameters).to_unit(values, extrapolate=True)
    unit, targets = merge_repeats(positions, rows.reshape(len(values), -1, rows.shape[1]))
    pilot, count = None, rows.shape[1]
    if basis:
        if recipe and not modes:
            tolerance = tolerance or PAPER_TOLERANCE
        pilot = Pilot.fit(unit, targets)
        count = _count_modes(snapshots, sigma, pilot, tolerance, modes)
        count = min(count, MAPS) if maps else count
    return Reduced(parameters, values, snapshots, sigma, rows, unit, targets, pilot, count)


def _suits_maps(snapshots: Snapshots, sigma: np.ndarray) -> bool:
    """Whether a network does better with time as an input, and maps for modes.

    A front that passes early in one run and late in another makes every trajectory new, but the
    maps recur. It takes many evenly spread times, with one mask and one set of weights.
    """
    gaps, left_out = np.diff(snapshots.grid.times), discarded(sigma)
    weights = snapshots.weights.reshape(-1, snapshots.grid.cells)
    regular = len(gaps) >= 9 and gaps.max() <= 3 * gaps.min() and np.all(weights == weights[0])
    half = min(len(sigma), snapshots.shape[0] // 2)
    return bool(regular and left_out[half] > SLOW_DECAY * left_out[0])


def _check_truncation(tolerance: float | None, modes: int | None) -> None:
    if tolerance is not None and modes is not None:
        raise ValueError("Give tolerance or modes, not both.")
    if tolerance is not None and not 0 < tolerance < 1:
        raise ValueError(f"tolerance is a relative error between 0 and 1, not {tolerance!r}.")
    if modes is not None:
        check_count("modes", modes)


def _read_parameters(field: xr.DataArray) -> tuple[tuple[Parameter, ...], np.ndarray]:
    """The parameters, and their values ``[run, parameter]``."""
    check_field(field)
    names = parameter_names(field)
    if not names:
        raise ValueError("The field has no parameters: give it numeric coordinates on 'sample'.")
    values = np.column_stack([field[name].values for name in names]).astype(float)
    parameters = []
    for name, column in zip(names, values.T, strict=True):
        if not np.isfinite(column).all():
            where = name_runs(field, ~np.isfinite(column))
            raise ValueError(f"Parameter {name!r} is NaN or infinite in {where}.")
        parameter = Parameter.from_coordinate(field[name])
        if not np.ptp(column):  # The runs say nothing about any other value.
            parameter = replace(parameter, low=float(column[0]), high=float(column[0]))
        elif parameter.low == parameter.high:
            raise ValueError(f"Parameter {name!r} varies, but its parameter_range is one value.")
        parameters.append(parameter)
    if not np.ptp(values, axis=0).any():
        raise ValueError("A fit needs at least two runs with different parameters.")
    return tuple(parameters), values


def _count_modes(
    snapshots: Snapshots,
    sigma: np.ndarray,
    pilot: Pilot,
    tolerance: float | None,
    modes: int | None,
) -> int:
    """How many modes to keep. Warns if the snapshots barely outnumber the modes that matter."""
    rows, columns = snapshots.shape
    if modes and modes > len(sigma):
        raise ValueError(f"modes={modes}, but the {rows} snapshots hold only {len(sigma)} modes.")
    if modes or tolerance:
        count = essential = modes or modes_needed(sigma, tolerance or 0)
    else:
        count = max(1, int(np.argmax(discarded(sigma) <= TRUNCATION_SHARE * pilot.left_out_error)))
        essential = modes_needed(sigma, 1e-2)
        room = max(1, BASIS_BYTES // (columns * (4 if snapshots.field.dtype == np.float32 else 8)))
        if count > room:
            warnings.warn(
                f"Keeping {room} modes, which fill {BASIS_BYTES / 2**30:g} GiB. With the memory "
                f"for it, modes={count} would be more accurate.",
                stacklevel=4,
            )
            count = room
    if essential >= min(0.8 * rows, rows - 1):
        warnings.warn(
            f"{rows} snapshots are barely more than the {essential} modes that they need. New runs "
            "may hold patterns that the modes lack: validate the model, and consider more runs.",
            FewSnapshotsWarning,
            stacklevel=4,
        )
    return int(count)
