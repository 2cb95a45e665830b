"""The search for a network's settings."""

import hashlib
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from ..files.cache import cached
from ..files.whole import written_whole
from ..fitting import choose_recipe
from ..labels.checks import check_choice, check_count
from ..labels.keywords import Keywords
from ..labels.runs import Runs
from ..networks.fronts import FrontRecipe
from ..networks.network import ACTIVATIONS, Examples, Network, Settings
from ..networks.plain import PlainRecipe
from ..recipe import FewSnapshotsWarning, Recipe
from ..regression import Trainer, ZScore
from ..regressors import Polynomial

METHODS = ("hyperband", "bohb", "random")
#: A list is a choice, and a tuple a range on a log scale.
SPACE: dict[str, Any] = {
    "depth": [1, 2, 3],
    "width": [16, 32, 64],
    "activation": list(ACTIVATIONS),
    "learning_rate": (1e-3, 1e-1),
    "weight_decay": (1e-11, 1e-4),
}
#: The share of the training runs on which trials are scored.
HELD_OUT = 0.2
#: The modules in ``networks`` that decide a trial's result.
TRAINING_CODE = ("network", "keras_training", "optimisers")


@dataclass(frozen=True, eq=False)
class Search:
    """The ``trials``, one row each, and the best ``settings``, for :func:`fit`.

    A trial's ``rmse`` is the regression's error on the held-out training runs, in the field's
    units. ``parent`` is the trial whose weights it went on from, after ``first_epoch`` epochs.
    Trials are single networks. Under the papers' recipe the settings ask for a single one too,
    with no ``input_decay``.
    """

    trials: pd.DataFrame
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"{len(self.trials)} trials. The best settings: {self.settings}"


def tune(
    field: xr.DataArray,
    method: str = "hyperband",
    *,
    epochs: int = 1080,
    rounds: int = 4,
    space: Mapping[str, Any] | None = None,
    optimiser: str = "lbfgs",
    seed: int = 0,
    **options: Any,
) -> Search:
    """Search for the ``settings`` of ``fit(field, regressor="nn")``.

    Each trial is cached, so an interrupted search resumes. Other data or settings start afresh.

    Parameters
    ----------
    field
        The training runs. A fifth of them, as whole runs, score the trials.
    method
        ``"hyperband"``, ``"bohb"`` or ``"random"``. All three train for about as many epochs.
    epochs, rounds
        The longest training, and the rounds of the boldest bracket. Each round is three times as
        long as the one before, so by default the first has 40 epochs.
    space
        Replaces some of ``depth``, ``width``, ``activation``, ``learning_rate`` and
        ``weight_decay``: with a list to choose from, a ``(low, high)`` tuple, or one fixed value.
        If the space is small, Hyperband and BOHB repeat settings to fill their brackets, and a
        random search ends when it finds no new ones.
    optimiser
        ``"lbfgs"``, ``"soap"`` or ``"adam"``, for every trial. With time as an input, try SOAP.
    seed
        Fixes the split, the proposals and the first weights.
    options
        ``recipe``, ``tolerance``, ``modes``, ``weights``, ``static``, ``time_layout`` and
        ``basis``, as in :func:`fit`.
    """
    check_choice("method", method, METHODS)
    check_count("rounds", rounds)
    check_count(f"With {rounds} rounds, epochs", epochs, least=3 ** (rounds - 1))
    space = _read_space({**SPACE, **(space or {})}, optimiser)
    examples, x, y, scale = _split(field, seed, **options)
    plan = method, epochs, rounds, space, optimiser, seed, options.get("recipe")
    folder = Path("searches", _fingerprint(examples, x, y, plan))

    from . import oracles  # Importing Keras takes many seconds.

    oracle, budget = oracles.create(method, space, rounds, seed)
    longest = oracles.FACTOR ** (rounds - 1)
    unit, rows, candidates = epochs // longest, [], []

    def score(number: int, values: dict[str, Any]) -> float:
        chosen = {name: values[name] for name in ("activation", "learning_rate", "weight_decay")}
        chosen |= {"epochs": unit * values.get("tuner/epochs", longest), "optimiser": optimiser}
        chosen |= {"input_decay": 0} if options.get("recipe") else {}
        candidates.append({"layers": [values["width"]] * values["depth"], **chosen})
        settings, done = Settings(**candidates[-1]), unit * values.get("tuner/initial_epoch", 0)
        parent = int(values.get("tuner/trial_id", -1))
        if not (path := cached(folder / f"{number}.npz")).exists():
            start = _network(cached(folder / f"{parent}.npz"), settings) if done else None
            clock = time.process_time()
            network = examples.train(settings, seed, start, done)
            seconds, error = time.process_time() - clock, np.linalg.norm(network(x) - y) * scale
            path.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(path) as draft:
                np.savez(draft, hidden=network.hidden, head=network.head, result=[error, seconds])
        with np.load(path) as trial:
            rmse, seconds = np.nan_to_num(trial["result"], nan=np.finfo(float).max)
        rows.append(
            {name: values[name] for name in SPACE}
            | {name: values.get(f"tuner/{name}", 0) for name in ("bracket", "round")}
            | {"parent": parent, "first_epoch": done, "epochs": settings.epochs}
            | {"rmse": rmse, "seconds": seconds}
        )
        bar.update(settings.epochs - done)
        return rmse

    with tqdm(desc=method, total=budget * unit, unit="epoch", leave=False) as bar:
        oracles.consult(oracle, score)
    trials = pd.DataFrame(rows).rename_axis("trial")
    best = candidates[int(trials.rmse.argmin())]
    return Search(trials, best | {"members": 1} if options.get("recipe") else best)


def _read_space(space: Mapping[str, Any], optimiser: str) -> dict[str, Any]:
    """Check every choice and both ends of every range, before any time is spent on training."""
    if unknown := sorted(set(space) - set(SPACE)):
        raise ValueError(f"The space has {list(SPACE)}, not {unknown}.")
    space = {k: v if isinstance(v, list | tuple) else [v] for k, v in space.items()}
    usable = Settings([1], "tanh", 1.0, 0.0, 1, optimiser)
    for name, values in space.items():
        for value in values:
            if name in ("depth", "width"):
                check_count(name, value)
            else:
                replace(usable, **{name: value})
        kind = {"depth": int, "width": int, "activation": str}.get(name, float)
        space[name] = values = type(values)(map(kind, values))
        if isinstance(values, list) and not values:
            raise ValueError(f"The space has no {name} to choose from.")
        if isinstance(values, tuple) and (
            kind is str or len(values) != 2 or not 0 < values[0] < values[1]
        ):
            raise ValueError(
                f"A tuple is a range on a log scale, with 0 < low < high, but {name} is {values}. "
                "For a choice, give a list."
            )
    return space


def _split(
    field: xr.DataArray,
    seed: int,
    weights: Any = None,
    static: Any = None,
    time_layout: str | None = None,
    **options: Any,
) -> tuple[Examples, np.ndarray, np.ndarray, float]:
    """What to train on, what to score on, and the factor from an error's norm to its RMSE."""
    brief = {"epochs": 300, "members": 1}  # This network only has to choose the time layout.
    keywords, runs = Keywords("nn", brief, seed=seed, **options), Runs.read(field, weights)
    with warnings.catch_warnings(action="ignore", category=FewSnapshotsWarning):  # fit will warn.
        recipe = choose_recipe(runs, keywords, static, time_layout)
        if isinstance(recipe, FrontRecipe):
            recipe = recipe.choose(runs)[0]
        mu, targets = _targets(recipe, runs)
    if len(mu) < 1 / HELD_OUT:
        raise ValueError(f"A search needs at least {1 / HELD_OUT:g} runs, not {len(mu)}.")
    held = np.random.default_rng(seed).permutation(len(mu)) < round(HELD_OUT * len(mu))
    x, y = recipe.layout.training_data(mu[~held], targets[~held])
    held_x, held_y = recipe.layout.training_data(mu[held], targets[held])
    standardise, scale = ZScore.fit(x), 1 / np.sqrt(held.sum() * runs.weights.sum())
    return Examples(standardise(x), y), standardise(held_x), held_y, scale


def _targets(recipe: Recipe, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """The distinct runs' parameters, and what the recipe would have its network learn for them."""
    if isinstance(recipe, PlainRecipe):
        return recipe.cells(runs)[1:]
    costless = Trainer(Polynomial, {"degree": 0}, seed=0)  # Only the POD is of interest.
    model, folds = replace(recipe, trainer=costless).fit(runs)
    return folds.mu, folds.targets[..., : len(model.basis.modes)]


def _fingerprint(examples: Examples, x: np.ndarray, y: np.ndarray, settings: tuple) -> str:
    """A name for all that decides a search, the code of its training included."""
    digest = hashlib.sha256(repr((settings, examples.y.shape)).encode())
    for array in (examples.x, examples.y, x, y):
        digest.update(np.ascontiguousarray(array).data)
    here = Path(__file__)
    training = (here.parents[1] / "networks" / f"{name}.py" for name in TRAINING_CODE)
    for path in (here, here.with_name("oracles.py"), *training):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:32]


def _network(path: Path, settings: Settings) -> Network:
    with np.load(path) as saved:
        hidden, head = saved["hidden"], saved["head"]
    return Network(np.array(settings.layers), settings.activation, hidden, head)
