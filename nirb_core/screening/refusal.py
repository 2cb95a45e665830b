"""Naming the bad runs, and the way on."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..labels.runs import Runs
from .causes import CAUSES, are_swapped
from .columns import is_fill_value
from .outliers import Screening
from .swaps import find_swap

#: Fewer distinct runs than this cannot judge each other.
FEWEST_RUNS = 10
#: Twins disagree if they differ by this many times the usual error, and than other twins do.
TWIN_FACTOR = 5.0
#: A single run's mark counts only if its error is this share of the runs' spread.
SHARE = 0.1
SWAPPED = "seem swapped: each fits the other's parameters"

#: The positions of one or two runs, and what is wrong with them.
Fault = tuple[list[int], str]


def refuse_bad_runs(runs: Runs, u: np.ndarray, keep: Iterable[Any]) -> None:
    """Judge the runs by their values ``u[run, column]``. Those named in ``keep`` are trusted."""
    names = runs.summary.names
    kept = {str(name) for name in np.ravel(keep if np.isscalar(keep) else list(keep))}
    if unknown := sorted(kept - set(names.astype(str))):
        raise ValueError(f"There is no training run {unknown[0]!r} to keep.")
    found = _faults(runs.mu, u)
    faults = [(rows, words) for rows, words in found if not set(names[rows].astype(str)) <= kept]
    if not faults:
        return
    told = [
        f"{'Runs' if len(rows) > 1 else 'Run'} {' and '.join(names[rows].astype(str))} {words}."
        for rows, words in faults[:5]
    ]
    bad = names[np.unique(np.concatenate([rows for rows, _ in faults]))].tolist()
    raise ValueError(
        f"{' '.join(told)} Mend what failed, or leave it out with field.drop_sel(sample={bad}). "
        f"If nothing is wrong, fit with keep={bad}. The command's options are --without and --keep."
    )


def _faults(mu: np.ndarray, u: np.ndarray) -> Iterator[Fault]:
    """A gross fault can hide a lesser one, so the search goes on without the runs that it named."""
    left = np.arange(len(u))
    while len(left) and (found := [*_fill_values(u[left])] or [*_disagreements(mu[left], u[left])]):
        yield from ((left[rows].tolist(), words) for rows, words in found)
        left = np.delete(left, np.concatenate([rows for rows, _ in found]))


def _fill_values(u: np.ndarray) -> Iterator[Fault]:
    """A fill value counts if it lies well outside the other runs' values in its cell."""
    filled = is_fill_value(u)
    if abs(u[~filled]).max(initial=0) > 1e15:  # In a viscosity, 1e20 is a value like any other.
        filled &= abs(u) > 1e25
    low = np.where(filled, np.inf, u).min(axis=0)
    high = np.where(filled, -np.inf, u).max(axis=0)
    lone = filled & ~filled.all(axis=0) & (np.maximum(low - u, u - high) > (high - low) / 2)
    for run in np.flatnonzero(lone.any(axis=1)):
        yield [int(run)], f"holds {u[run, lone[run]][0]:g}, which stands for a missing value"


def _disagreements(mu: np.ndarray, u: np.ndarray) -> Iterator[Fault]:
    """Runs that contradict the others, and bear the mark of a fault."""
    distinct, first, row = np.unique(mu, axis=0, return_index=True, return_inverse=True)
    if len(distinct) < FEWEST_RUNS or not (found := Screening.of(distinct, u[first])):
        return
    twins = np.flatnonzero(first[row] != np.arange(len(u)))
    gaps = np.linalg.norm(u[twins] - u[first[row[twins]]], axis=1)
    usual = max(found.usual_error, found.spread / 1000)
    named = set()
    for i, twin in enumerate(twins):
        noise = np.quantile(np.delete(gaps, i), 0.75) if len(twins) > 1 else 0.0
        if gaps[i] > TWIN_FACTOR * max(usual, noise):
            named.add(row[twin])
            yield [first[row[twin]], int(twin)], "have the same parameters, but disagree"
    outliers = [run for run in found.outliers() if run not in named]
    unbacked = [run for run in outliers if not found.is_backed(run)]
    for pair in combinations(outliers, 2):
        if set(pair) & set(unbacked) and are_swapped(found, *pair):
            named.update(pair)
            yield sorted(first[list(pair)]), SWAPPED
    if not named and (swap := find_swap(found)):
        named.update(swap)
        yield sorted(first[swap]), SWAPPED
    for run in unbacked:
        words = next(filter(None, (cause(found, run) for cause in CAUSES)), None)
        if words and run not in named and found.error(run) > SHARE * found.spread:
            named.add(run)
            yield [first[run]], words
