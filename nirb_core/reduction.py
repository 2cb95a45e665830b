"""From a snapshot set to what a regressor learns from: positions in, mode weights out."""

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
#: The most maps that a network gets for modes, outside the papers' recipe.
MAPS = 100


class FewSnapshotsWarning(UserWarning):
    """There are barely more snapshots than modes, so new runs may hold patterns not yet seen."""


@dataclass(frozen=True, eq=False)
class Reduced:
    """The training runs after the POD.

    ``rows[snapshot, mode]`` are the weights of all modes, of which ``count`` are kept. ``unit`` and
    ``targets[run, time or 1, mode]`` are the distinct runs' positions and weights. Without a POD
    there is no pilot, and every column stands for a mode. ``doubts`` are for the user to hear.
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
    doubts: list[UserWarning]


def reduce(
    field: xr.DataArray,
    tolerance: float | None = None,
    modes: int | None = None,
    weights: Any = None,
    static: Any = None,
    recipe: str | None = None,
    basis: str | None = "pod",
    maps: bool = False,
) -> Reduced:
    """The arguments are those of :func:`nirb_core.fit`. For ``maps``, see :mod:`.fronts`."""
    check_choice("recipe", recipe, (None, "paper"))
    check_choice("basis", basis, ("pod", None))
    if basis is None and not (tolerance is modes is weights is None):
        raise ValueError("tolerance, modes and weights belong to the POD, which basis=None skips.")
    _check_truncation(tolerance, modes)
    parameters, values = _read_parameters(field)
    snapshots = Snapshots.of(field, static, weights, bool(recipe), per_time=bool(recipe or maps))
    if maps:
        sigma, rows = decompose_leading(snapshots, 2 * MAPS)
    else:
        sigma, rows = decompose(snapshots) if basis else (np.empty(0), snapshots.matrix())
    positions = Box.of(parameters).to_unit(values, extrapolate=True)
    unit, targets = merge_repeats(positions, rows.reshape(len(values), -1, rows.shape[1]))
    pilot, count, doubts = None, rows.shape[1], list[UserWarning]()
    if basis:
        if recipe and not modes:
            tolerance = tolerance or PAPER_TOLERANCE
        pilot = Pilot.fit(unit, targets)
        count, doubts = _count_modes(snapshots, sigma, pilot, tolerance, modes)
        count = min(count, MAPS) if maps else count
    return Reduced(parameters, values, snapshots, sigma, rows, unit, targets, pilot, count, doubts)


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
) -> tuple[int, list[UserWarning]]:
    """How many modes to keep, and warnings if memory or snapshots are short."""
    (rows, columns), doubts = snapshots.shape, []
    if modes and modes > len(sigma):
        raise ValueError(f"modes={modes}, but the {rows} snapshots hold only {len(sigma)} modes.")
    if modes or tolerance:
        count = essential = modes or modes_needed(sigma, tolerance or 0)
    else:
        count = max(1, int(np.argmax(discarded(sigma) <= TRUNCATION_SHARE * pilot.left_out_error)))
        essential = modes_needed(sigma, 1e-2)
        room = max(1, BASIS_BYTES // (columns * (4 if snapshots.field.dtype == np.float32 else 8)))
        if count > room:
            full = f"Keeping {room} modes, which fill {BASIS_BYTES / 2**30:g} GiB."
            doubts.append(UserWarning(f"{full} With more memory, modes={count} is more accurate."))
            count = room
    if essential >= min(0.8 * rows, rows - 1):
        few = f"{rows} snapshots are barely more than the {essential} modes that they need."
        advice = "validate the model, and consider more runs"
        doubts.append(FewSnapshotsWarning(f"{few} New runs may hold other patterns: {advice}."))
    return int(count), doubts
