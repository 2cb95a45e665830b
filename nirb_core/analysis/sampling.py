"""Draws from the parameters' distributions: the ground of sensitivity and propagation."""

from collections.abc import Sequence

import numpy as np

from ..labels.checks import check_count
from ..labels.parameters import Parameter
from ..surrogate import Surrogate
from ..uncertainty.report import expected_rmse
from ..uncertainty.two_levels import check_error_known
from .dependence import check_independent

#: With this share of the mean run's error left, a surrogate explains only a third of the variance.
NOTHING_LEARNT = 0.8


def check_learnt(model: Surrogate) -> None:
    """Refuse a surrogate whose variation is mostly its own error."""
    if model.error_bars.run_rmse is None:  # A file of format 1 cannot tell.
        return
    rmse, baseline = expected_rmse(model.error_bars, model.training), model.training.baseline_rmse
    if rmse > NOTHING_LEARNT * baseline > 0:
        raise ValueError(
            f"The surrogate has learnt next to nothing: its cross-validated error is "
            f"{rmse:.3g}, and that of the mean run {baseline:.3g}. Add runs, "
            "and check that the parameters belong to these runs and that none is missing."
        )


def independent_distributions(model: Surrogate, others: Sequence[Parameter]) -> list[Parameter]:
    """What to draw each parameter from, if drawing them one by one makes sense."""
    chosen = distributions(model, model.training.distributions, others)
    check_independent(model.training, {p.name for p in others})
    return chosen


def distributions(
    model: Surrogate, defaults: Sequence[Parameter], others: Sequence[Parameter]
) -> list[Parameter]:
    """The ``defaults``, with ``others`` in place of those of the same name."""
    chosen = {p.name: p for p in others}
    if unknown := sorted(chosen.keys() - set(model.parameters)):
        raise ValueError(f"Unknown parameters: {unknown}. The model's are {model.parameters}.")
    parameters = [chosen.get(p.name, p) for p in defaults]
    ends_and_middle = np.array([(p.low, p.high, p.from_unit(0.5)) for p in parameters]).T
    mu = model.training.box.to_unit(ends_and_middle, extrapolate=False)
    check_error_known(model.training, mu)
    return parameters


def draw(parameters: Sequence[Parameter], count: int, seed: int, sets: int = 1) -> np.ndarray:
    """Independent ``[set, draw, parameter]``, evenly spread, rounded up to a power of two."""
    from scipy.stats import qmc  # A second of start-up that predicting does not need.

    check_count("samples", count)
    points = qmc.Sobol(sets * len(parameters), rng=seed).random_base2(int(count - 1).bit_length())
    chances = points.T.reshape(sets, len(parameters), -1)
    return np.stack([p.quantile(chances[:, i]) for i, p in enumerate(parameters)], axis=-1)
