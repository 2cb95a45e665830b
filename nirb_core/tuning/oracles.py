"""Keras-Tuner's oracles, which say what to train next and for how long."""

import tempfile
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..networks import keras_training  # noqa: F401  (It sets Keras up, before the tuner does.)

# isort: split
import keras_tuner

FACTOR = 3


class Hyperband(keras_tuner.oracles.HyperbandOracle):
    """Brackets of successive halving, from the boldest to the most cautious."""

    def _random_values(self) -> dict[str, Any]:
        """Keras-Tuner would end the search once it finds no untried settings. We repeat some."""
        if (values := super()._random_values()) is None:
            self._tried_so_far.clear()
            values = super()._random_values()
        return values

    def budget(self) -> int:
        """The units of training in all brackets, if promoted trials go on where they stopped."""
        return sum(
            self._get_size(b, r) * (self._get_epochs(b, r) - (r and self._get_epochs(b, r - 1)))
            for b in range(self._get_num_brackets())
            for r in range(b + 1)
        )


class Bohb(Hyperband):
    """Hyperband whose new trials are drawn where good ones were common and bad ones rare.

    The shares and counts are the defaults of HpBandSter, the package of BOHB's authors.
    """

    def _random_values(self) -> dict[str, Any]:
        space, drawn = self.hyperparameters.space, super()._random_values()
        rng, least = np.random.default_rng(self._seed_state), len(space) + 1
        by_length: dict[int, list[Any]] = {}
        for trial in sorted((t for t in self.trials.values() if t.score), key=lambda t: t.score):
            values = trial.hyperparameters.values
            point = [hp.value_to_prob(values[hp.name]) for hp in space]
            by_length.setdefault(values["tuner/epochs"], []).append(point)
        known = [length for length, points in by_length.items() if len(points) >= least + 2]
        if not known or rng.random() < 1 / 3:
            return drawn
        ranked = np.array(by_length[max(known)])
        good = ranked[: max(least, round(0.15 * len(ranked)))]
        bad = ranked[-max(least, round(0.85 * len(ranked))) :]
        tries = rng.normal(rng.choice(good, 64), 3 * _bandwidth(good))
        tries = abs((tries + 1) % 2 - 1).clip(max=1 - 1e-9)  # Reflected at the ends of the range.
        unordered = np.array([isinstance(drawn[hp.name], str) for hp in space])
        tries = np.array(
            [
                [hp.value_to_prob(hp.prob_to_value(p)) for hp, p in zip(space, t, strict=True)]
                for t in tries
            ]
        )
        ratio = _density(tries, good, unordered) / _density(tries, bad, unordered)
        best = tries[np.argmax(ratio)].clip(0, 1 - 1e-9)
        return {hp.name: hp.prob_to_value(float(p)) for hp, p in zip(space, best, strict=True)}


def _bandwidth(points: np.ndarray) -> np.ndarray:
    """Scott's rule, with a floor of our choice: with less, proposals all but repeat one trial."""
    return np.maximum(1.06 * points.std(axis=0) * len(points) ** (-1 / (4 + points.shape[1])), 0.1)


def _density(at: np.ndarray, points: np.ndarray, unordered: np.ndarray) -> np.ndarray:
    """A kernel density, up to a factor. Names are only ever the same or different."""
    gap, width = at[:, None] - points, _bandwidth(points)
    kernel = np.where(unordered, np.where(gap == 0, 1, width), np.exp(-0.5 * (gap / width) ** 2))
    return kernel.prod(axis=2).mean(axis=1) + 1e-300


def create(method: str, space: Mapping[str, Any], rounds: int, seed: int) -> tuple[Any, int]:
    """An oracle, and its budget. A list in ``space`` is a choice, and a tuple a log range."""
    hyperparameters = keras_tuner.HyperParameters()
    for name, values in space.items():
        if isinstance(values, tuple):
            kind = hyperparameters.Int if isinstance(values[0], int) else hyperparameters.Float
            kind(name, *values, sampling="log")
        else:
            hyperparameters.Choice(name, values)
    # Keras-Tuner takes 0 for no seed, and counts up from the seed, so neighbours would overlap.
    shared = {"hyperparameters": hyperparameters, "seed": 1 + 1_000_003 * seed}
    shared["objective"] = keras_tuner.Objective("rmse", "min")
    longest = FACTOR ** (rounds - 1)
    oracle = (Bohb if method == "bohb" else Hyperband)(max_epochs=longest, factor=FACTOR, **shared)
    budget = oracle.budget()
    if method == "random":
        trials = round(budget / longest)
        return keras_tuner.oracles.RandomSearchOracle(max_trials=trials, **shared), trials * longest
    return oracle, budget


def consult(oracle: Any, score: Callable[[int, dict[str, Any]], float]) -> None:
    """Score the oracle's trials until it has none left."""
    # In a used folder, Keras-Tuner would resume whatever search it found there.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="keras_tuner")
        keras_tuner.Tuner(oracle, lambda _: None, directory=folder)  # It tells the oracle where.
        oracle.verbose = 0
        while (trial := oracle.create_trial("nirb")).status == "RUNNING":
            rmse = score(int(trial.trial_id), trial.hyperparameters.values)
            oracle.update_trial(trial.trial_id, {"rmse": rmse})
            trial.status = "COMPLETED"
            oracle.end_trial(trial)
