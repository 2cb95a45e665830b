"""Designs that fill the parameters' ranges, before anything is known of the field."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..labels.parameters import Parameter, as_table


def latin_hypercube(parameters: Sequence[Parameter], runs: int, seed: int = 0) -> pd.DataFrame:
    """A design for training: one row a run, one column a parameter.

    Each parameter's distribution is cut into ``runs`` slices of equal probability, and every slice
    is used once. Slices are then paired up so that the runs also spread evenly through the box.
    The choices of a categorical parameter thus get equal shares of the runs.

    A normal distribution's outermost slices are very wide, and a surrogate errs most where it must
    extrapolate into them. So from 30 runs on, their two runs go to the ends of the range.
    """
    from scipy.stats import qmc  # A second of start-up that predicting does not need.

    sampler = qmc.LatinHypercube(len(parameters), optimization="random-cd", rng=seed)
    probabilities = sampler.random(runs)
    for parameter, column in zip(parameters, probabilities.T, strict=True):
        if parameter.distribution == "normal" and runs >= 30:
            column[[column.argmin(), column.argmax()]] = 1e-6, 1 - 1e-6
    return design_at(parameters, probabilities)


def random_design(parameters: Sequence[Parameter], runs: int, seed: int = 1) -> pd.DataFrame:
    """A design for validation: independent draws. Asking for more runs keeps the first ones."""
    return design_at(parameters, np.random.default_rng(seed).random((runs, len(parameters))))


def design_at(parameters: Sequence[Parameter], probabilities: np.ndarray) -> pd.DataFrame:
    """The runs at these quantiles ``[run, parameter]`` of the distributions."""
    columns = [p.quantile(probabilities[:, i]) for i, p in enumerate(parameters)]
    return as_table(parameters, np.column_stack(columns))
