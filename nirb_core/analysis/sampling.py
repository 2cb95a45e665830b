"""Draws from the parameters' distributions: the ground of sensitivity and propagation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from ..labels.checks import check_count
from ..labels.parameters import Parameter
from ..labels.query import Query
from ..surrogate import Surrogate
from ..uncertainty.report import expected_rmse
from ..uncertainty.two_levels import check_error_known
from .dependence import check_independent

#: With this share of the mean run's error left, a surrogate explains only a third of the variance.
NOTHING_LEARNT = 0.8
#: A short table of draws is repeated up to this length, so that each row meets many errors.
LEAST_DRAWS = 1024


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


def with_fixed(
    model: Surrogate, others: Sequence[Parameter], fixed: Mapping[str, Any] | None
) -> list[Parameter]:
    """The ``others``, and for each ``fixed`` value a distribution that has only that value."""
    known, held = {p.name: p for p in model.inputs}, []
    for name, value in (fixed or {}).items():
        if name not in known:
            raise ValueError(f"Unknown parameter {name!r}. The model's are {model.parameters}.")
        if any(p.name == name for p in others):
            raise ValueError(f"{name!r} is given both a fixed value and a distribution.")
        values = Query.read({name: value}, [known[name]], model.grid).values
        if values.size > 1:
            raise ValueError(f"{name!r} can be fixed at one value, not at {values.size}.")
        held.append(replace(known[name], low=values.item(), high=values.item()))
    return [*others, *held]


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
    _check_within(model, parameters)
    ends_and_middle = np.array([(p.low, p.high, p.from_unit(0.5)) for p in parameters]).T
    mu = model.training.box.to_unit(ends_and_middle, extrapolate=False)
    check_error_known(model.training, mu)
    return parameters


def _check_within(model: Surrogate, parameters: Sequence[Parameter]) -> None:
    for p, own in zip(parameters, model.inputs, strict=True):
        if p.choices != own.choices:  # Their indices would mean other things.
            raise ValueError(
                f"The model's {own.name!r} is {own}, and cannot take the distribution {p}. Fix it "
                "at one value, or give propagate a table of draws."
            )
    ends = np.array([(p.low, p.high) for p in parameters], dtype=float).T
    for end, column in np.argwhere(~model.training.box.holds(ends)):
        own = model.inputs[column]
        raise ValueError(
            f"{own.name} = {ends[end, column]:g} is outside its range, {own.low:g} to "
            f"{own.high:g}. The analyses do not extrapolate: add runs there."
        )


def given_draws(
    model: Surrogate, samples: pd.DataFrame | xr.Dataset, others: Sequence[Parameter], seed: int
) -> np.ndarray:
    """``[draw, parameter]`` from a table or a posterior, but the ``others`` drawn on their own."""
    own = {p.name for p in others}
    taken = [p for p in model.inputs if p.name not in own]
    if missing := [p.name for p in taken if p.name not in samples]:
        raise ValueError(
            f"Missing parameters: {missing}. The samples lack them, so fix each at a value, or "
            "give it a distribution."
        )
    if not own:
        return Query.read(samples, taken, model.grid).values
    if isinstance(samples, xr.Dataset):
        samples, count = samples.drop_vars(own, errors="ignore"), samples.sizes.get("sample", 1)
    else:
        samples, count = samples.drop(columns=list(own), errors="ignore"), len(samples)
    # The other distributions are checked beside a training run's values, whose error is known.
    at_a_run = zip(model.inputs, model.training_values[0], strict=True)
    chosen = distributions(model, [replace(p, low=v, high=v) for p, v in at_a_run], others)
    count *= -(-LEAST_DRAWS // count)
    values = np.random.default_rng(seed).permutation(draw(chosen, count, seed)[0][:count])
    if taken:
        table = Query.read(samples, taken, model.grid).values
        values[:, [p in taken for p in model.inputs]] = np.resize(table, (count, len(taken)))
    return values


def progress_bar(shown: bool, task: str, total: int | None, unit: str) -> tqdm:
    """A bar that leaves nothing behind."""
    return tqdm(desc=task, total=total, unit=unit, leave=False, disable=not shown)


def draw(parameters: Sequence[Parameter], count: int, seed: int, sets: int = 1) -> np.ndarray:
    """Independent ``[set, draw, parameter]``, evenly spread, rounded up to a power of two."""
    from scipy.stats import qmc  # A second of start-up that predicting does not need.

    check_count("samples", count)
    points = qmc.Sobol(sets * len(parameters), rng=seed).random_base2(int(count - 1).bit_length())
    chances = points.T.reshape(sets, len(parameters), -1)
    return np.stack([p.quantile(chances[:, i]) for i, p in enumerate(parameters)], axis=-1)
