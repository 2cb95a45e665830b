"""Whether the training runs' parameters were varied independently, as the analyses' draws are."""

from collections.abc import Collection
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..labels.runs import RunSummary

#: A parameter depends on the others if they explain this share of its variance...
CORRELATED = 0.2
#: ...and independent draws would do so with no more than this probability.
CHANCE = 1e-6
#: From this share on it is tied to them, and the runs say nothing of any other combination.
TIED = 0.99


def check_independent(training: RunSummary, declared: Collection[str]) -> None:
    """Refuse parameters that go together. The user may have ``declared`` some to be independent."""
    varying = np.ptp(training.values, axis=0) > 0
    names = [p.name for p, varies in zip(training.parameters, varying, strict=True) if varies]
    unordered = np.array([bool(p.choices) for p in training.parameters])[varying]
    values = np.unique(training.values[:, varying], axis=0)
    logarithms = np.column_stack([np.log(v) if v.min() > 0 else v for v in values.T])
    ranks = pd.DataFrame(values).rank().to_numpy()
    way_on = "To propagate dependent parameters, give a table of draws."
    # A sum of parameters is linear in their values, and a product in their logarithms.
    shares = (_explained_shares(table, unordered) for table in (values, logarithms))
    is_tied = np.maximum(*shares) > TIED
    if tied := list(compress(names, is_tied)):
        raise ValueError(
            f"The parameters {tied} depend on others in the training runs, and cannot be drawn "
            f"independently. Drop the coordinate of one that follows from the rest, and fit again. "
            f"{way_on}"
        )
    if len(values) < 10:  # So few ranks may agree by chance.
        return
    # A looser bond is judged by ranks, which one extreme run cannot sway.
    correlated = list(compress(names, _explained_shares(ranks, unordered) > CORRELATED))
    if not set(correlated) <= set(declared):
        raise ValueError(
            f"The parameters {correlated} depend on others in the training runs. If they are "
            f"independent in nature, give their distributions as parameters=[...]. {way_on}"
        )


def _explained_shares(table: np.ndarray, unordered: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that the others and their squares explain.

    An ``unordered`` column, such as a rock type, may give each of its values a mean of its own.
    """
    x, shares = (table - table.mean(axis=0)) / table.std(axis=0), []
    for i, column in enumerate(x.T):
        kinds = [x[:, [j]] == np.unique(x[:, j]) for j in np.flatnonzero(unordered) if j != i]
        others = np.hstack([np.delete(x, i, axis=1), *kinds])
        shares.append(max(_r_squared(column, p) for p in (others, np.hstack([others, others**2]))))
    return np.array(shares)


def _r_squared(y: np.ndarray, predictors: np.ndarray) -> float:
    """The R² of a linear regression of standardised ``y``, or 0 if an F-test allows for chance."""
    design = np.column_stack([np.ones(len(y)), predictors])
    factors, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-10)
    used, spare = rank - 1, len(y) - rank
    if not used or not spare:
        return 0.0
    left = max(float(np.mean((y - design @ factors) ** 2)), 1e-30)
    significant = fdtrc(used, spare, (1 - left) / used / (left / spare)) < CHANCE
    return 1 - left if significant else 0.0
