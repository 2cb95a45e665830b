"""Whether a regressor should see a parameter or its logarithm.

That depends on how the field responds to the parameter, and not on how the runs were sampled.
"""

import numpy as np

from ..designs.structure import levels
from ..labels.runs import Runs
from ..regression import ZScore, average_repeats
from .hyperparameters import Optimum, search_for_all

#: The two scales hardly differ unless a parameter spans this factor.
SPAN = 2.0
#: The other scale must raise the log posterior of one process for all cells by this much.
GAIN = 3.0
#: It is tried for at most so many parameters.
TRIALS = 5
OTHER = {"linear": "log", "log": "linear"}


def choose_scales(runs: Runs, u: np.ndarray, given: dict[str, str]) -> dict[str, str]:
    """The ``given`` scales, and those that make the values ``u[run, column]`` more probable."""
    open_to_choice = [
        i
        for i, (p, values) in enumerate(
            zip(runs.summary.parameters, runs.summary.values.T, strict=True)
        )
        if p.name not in given
        and not p.choices
        and min(p.low, values.min()) > 0
        and values.max() >= SPAN * values.min()
        and len(levels(values)) > 3
    ]
    if not open_to_choice or not u.size:
        return given
    scales, best = given, _most_probable(runs.with_scales(given), u)
    # The kernel's warp bends an input a little. Try first where it bends most to the other scale.
    varying, bends = ZScore.fit(runs.mu).varying, np.zeros(runs.mu.shape[1])
    bends[varying] = best.theta[len(varying) : 2 * len(varying)]
    signs = [1 if p.scale == "log" else -1 for p in runs.summary.parameters]
    bends = bends[: len(signs)] * signs
    for i in sorted(open_to_choice, key=lambda i: -bends[i])[:TRIALS]:
        if bends[i] > 0:
            p = runs.summary.parameters[i]
            tried = scales | {p.name: OTHER[p.scale]}
            found = _most_probable(runs.with_scales(tried), u)
            if found.cost < best.cost - GAIN:
                scales, best = tried, found
    return scales


def _most_probable(runs: Runs, u: np.ndarray) -> Optimum:
    mu, y = average_repeats(runs.mu, u)
    return search_for_all(ZScore.fit(mu)(mu), y - y.mean(axis=0))
