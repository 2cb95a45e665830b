"""Draws from the parameters' distributions: the ground of sensitivity and propagation."""

from collections.abc import Sequence

import numpy as np

from ..labels.checks import check_count
from ..labels.parameters import Parameter
from ..surrogate import Surrogate


def distributions(model: Surrogate, others: Sequence[Parameter]) -> list[Parameter]:
    """The model's parameters, with ``others`` in place of those of the same name."""
    chosen = {p.name: p for p in others}
    if unknown := sorted(chosen.keys() - set(model.parameters)):
        raise ValueError(f"Unknown parameters: {unknown}. The model's are {model.parameters}.")
    parameters = [chosen.get(p.name, p) for p in model.inputs]
    model.training.box.to_unit(np.array([(p.low, p.high) for p in parameters]).T, extrapolate=False)
    return parameters


def draw(parameters: Sequence[Parameter], count: int, seed: int, sets: int = 1) -> np.ndarray:
    """Independent ``[set, draw, parameter]``, evenly spread, rounded up to a power of two."""
    from scipy.stats import qmc  # A second of start-up that predicting does not need.

    check_count("samples", count)
    points = qmc.Sobol(sets * len(parameters), rng=seed).random_base2(int(count - 1).bit_length())
    chances = points.T.reshape(sets, len(parameters), -1)
    return np.stack([p.quantile(chances[:, i]) for i, p in enumerate(parameters)], axis=-1)
