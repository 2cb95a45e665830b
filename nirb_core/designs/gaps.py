"""More runs for a design that exists, in the gaps between its runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..labels.checks import check_count
from ..labels.parameters import Parameter
from .space_filling import design_at

#: Swaps that are tried for each value of the new runs, and in all.
SWAPS, MOST_SWAPS = 30, 20_000


def fill_gaps(
    parameters: Sequence[Parameter], existing: pd.DataFrame, runs: int, seed: int = 0
) -> pd.DataFrame:
    """New runs that make, with the ``existing`` ones, nearly a Latin hypercube.

    Each parameter's distribution is cut into as many slices as there will be runs, and the new
    runs take slices that are empty. Their values are then swapped among them, for as long as that
    moves the runs apart. Both tables have a row for each run and a column for each parameter.
    """
    check_count("runs", runs)
    if missing := [p.name for p in parameters if p.name not in existing]:
        raise ValueError(f"The existing runs have no column {missing[0]!r}.")
    random = np.random.default_rng([seed, len(existing)])
    old = np.column_stack([_probabilities(p, existing[p.name]) for p in parameters])
    if np.isnan(old).any():
        raise ValueError("The existing runs have parameters that are NaN. Drop those rows.")
    new = np.column_stack([_in_empty_slices(column, runs, random) for column in old.T])
    design = np.vstack([new, old])
    for _ in range(min(SWAPS * new.size, MOST_SWAPS)):
        pair, column = random.integers(runs, size=2), random.integers(len(parameters))
        before = _crowding(design, pair)
        design[pair, column] = design[pair[::-1], column]
        if _crowding(design, pair) > before:  # Swap them back.
            design[pair, column] = design[pair[::-1], column]
    return design_at(parameters, design[:runs])


def _probabilities(parameter: Parameter, labels: pd.Series) -> np.ndarray:
    """Runs that share a discrete value are spread over its slices, since they use up as many."""
    values = parameter.to_numbers(labels)
    if not parameter.discrete:
        return parameter.probability(values)
    alike = pd.Series(values).groupby(values)
    offset = ((alike.cumcount() + 0.5) / alike.transform("size")).to_numpy() - 0.5
    return parameter.probability(values + offset)


def _in_empty_slices(old: np.ndarray, runs: int, random: np.random.Generator) -> np.ndarray:
    """One parameter's probabilities for the new runs. More slices may be empty than they need."""
    slices = len(old) + runs
    empty = np.setdiff1d(np.arange(slices), np.minimum(old * slices, slices - 1).astype(int))
    return (random.choice(empty, runs, replace=False) + random.random(runs)) / slices


def _crowding(design: np.ndarray, rows: np.ndarray) -> float:
    """A sum over the other runs, to which those that are near these rows add most."""
    squared_distance = cdist(design[rows], design, "sqeuclidean")
    squared_distance[range(len(rows)), rows] = np.inf
    return float(np.sum((squared_distance + 1e-12) ** -2))
