"""Which runs to leave out together, so that predicting them is like predicting a new run."""

import math

import numpy as np

from ..designs.structure import has_levels, levels

FOLDS = 10
#: No further fold is made once this many runs have been left out: their errors tell enough.
ENOUGH_RUNS = 400
#: The most levels of one parameter that are left out.
LEVELS = 4


def random_folds(runs: int, seed: int) -> list[np.ndarray]:
    """Tenths of the runs. Each fold says of every run whether it is left out."""
    fold = np.random.default_rng(seed).permutation(runs) % FOLDS
    return [fold == i for i in range(min(runs, FOLDS)) if np.sum(fold < i) < ENOUGH_RUNS]


def folds_of(chosen: np.ndarray, seed: int) -> list[np.ndarray]:
    """Tenths of the ``chosen`` runs alone."""
    rows, every = np.flatnonzero(chosen), np.arange(len(chosen))
    return [np.isin(every, rows[held]) for held in random_folds(len(rows), seed)]


def level_folds(mu: np.ndarray) -> dict[int, list[np.ndarray]]:
    """For each parameter that has only a few levels, all the runs at an inner one."""
    folds = {}
    for i in np.flatnonzero(has_levels(mu)).tolist():
        column, inner = mu[:, i], levels(mu[:, i])[1:-1]
        if len(inner):
            chosen = inner[:: math.ceil(len(inner) / LEVELS)]
            folds[i] = [abs(column - level) <= 1e-6 * np.ptp(column) for level in chosen]
    return folds


def with_added(folds: list[np.ndarray], added: np.ndarray) -> list[np.ndarray]:
    """From folds of the other runs, folds of all, each of which leaves out the ``added`` too."""
    of_all = np.tile(added, (len(folds), 1))
    of_all[:, ~added] = folds
    return list(of_all)
