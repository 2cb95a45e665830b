"""Two values of a parameter show a slope, but nothing of how far the field strays from it."""

import numpy as np

from ..designs.structure import levels
from ..labels.runs import RunSummary


def has_gaps(training: RunSummary) -> np.ndarray:
    """Whether each parameter can take values that no run has, as a switch cannot."""
    columns = zip(training.parameters, training.values.T, strict=True)
    return np.array([not p.discrete or len(set(values)) <= p.high - p.low for p, values in columns])


def two_levels(training: RunSummary) -> dict[int, np.ndarray]:
    """The two values of each parameter that has only two but could have more, by its position."""
    found = {i: levels(training.values[:, i]) for i in np.flatnonzero(has_gaps(training)).tolist()}
    return {i: values for i, values in found.items() if len(values) == 2}


def check_error_known(training: RunSummary, mu: np.ndarray) -> None:
    """Refuse to judge the error of runs ``mu`` that give such a parameter a third value."""
    for i, values in two_levels(training).items():
        known = training.box.to_unit(training.values, extrapolate=True)[:, i]
        if np.minimum(abs(mu[:, i] - known.min()), abs(mu[:, i] - known.max())).max() > 1e-6:
            raise ValueError(
                f"The training runs have only two values of {training.parameters[i].name!r}, "
                f"{values[0]:g} and {values[1]:g}, so they cannot tell the error at any other. Add "
                "runs between them, or hold it at one of the two."
            )
