"""When a network does better with time as an input, and maps for modes.

A front that passes early in one run and late in another makes every trajectory new, but the maps
recur. A network can learn that one run goes through the states of another, only later.
"""

from typing import Any

import numpy as np

from .pod import discarded
from .reduction import Reduced, reduce
from .regression import Method, Regression

#: Trajectories hardly compress if half as many of them as there are runs leave out this share.
SLOW_DECAY = 1e-3


def try_maps(
    runs: Reduced, method: Method, weights: Any = None, **chosen: Any
) -> tuple[Reduced, Regression | None]:
    """The runs as maps, and their trained network. Or, if that is no gain, the runs as they were.

    ``chosen`` are :func:`nirb_core.fit`'s other choices about the basis, which must all be open.
    """
    given = any(value is not None for name, value in chosen.items() if name != "basis")
    if method.regressor != "nn" or given or runs.pilot is None or not _worth_trying(runs):
        return runs, None
    maps = reduce(runs.snapshots.field, weights=weights, maps=True)
    times, targets = maps.snapshots.grid.times, maps.targets[..., : maps.count]
    regression = method.fit(maps.unit, targets, times)
    misfit = np.linalg.norm(regression(maps.unit, times) - targets)
    # Trajectories hold any forcing, however erratic. A network may fail even on its training runs.
    learnt = misfit + discarded(maps.singular_values)[maps.count] < runs.pilot.left_out_error / 2
    return (maps, regression) if learnt else (runs, None)


def _worth_trying(runs: Reduced) -> bool:
    """It takes many evenly spread times, with one mask and one set of weights."""
    grid, left_out = runs.snapshots.grid, discarded(runs.singular_values)
    gaps, weights = np.diff(grid.times), runs.snapshots.weights.reshape(-1, grid.cells)
    regular = len(gaps) >= 9 and gaps.max() <= 3 * gaps.min() and np.all(weights == weights[0])
    half = min(len(runs.singular_values), len(runs.unit) // 2)
    return bool(regular and left_out[half] > SLOW_DECAY * left_out[0])
