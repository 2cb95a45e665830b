"""How probable it is that a field is above a limit: at one time, at all times, or at any.

The last two depend on how the surrogate's errors at different times go together. The errors of the
runs that were left out in the cross-validation show that, so each draw gets a random mixture of
those, scaled to the size of its error bar.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import ndtri

from ..surrogate import Surrogate

NAMES = ("probability", "probability_always", "probability_ever")


def normal_scores(count: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spread draws of a standard normal, in a random order."""
    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))


@dataclass(frozen=True, eq=False)
class Exceedance:
    """``factors[pattern, draw]`` mix the error ``patterns[pattern, time or 1, mode]``."""

    model: Surrogate
    limit: float
    patterns: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, model: Surrogate, limit: Any, growth: np.ndarray, seed: int) -> Self:
        """For draws whose error bars have the factors ``growth[draw]``."""
        limit = limit.item() if getattr(limit, "shape", None) == () else limit
        if isinstance(limit, bool) or not isinstance(limit, Real) or not np.isfinite(float(limit)):
            raise ValueError(f"The limit must be a finite number, not {limit!r}.")
        errors = model.error_bars.errors
        _, sizes, axes = np.linalg.svd(errors.reshape(len(errors), -1), full_matrices=False)
        patterns = (sizes[:, None] * axes).reshape(-1, *errors.shape[1:])
        rng, count = np.random.default_rng(seed), len(patterns) if model.grid.transient else 1
        factors = np.array([normal_scores(len(growth), rng) * growth for _ in range(count)])
        return cls(model, float(limit), patterns, factors)

    def shares(self, cells: np.ndarray, sums: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        """``[each of NAMES, time, cell]``, from the modes' ``sums[time, cell, draw]``."""
        errors = (deviation[..., None] * self._directions(cells)) @ self.factors
        above = self.model.reduced.transform.inverse(sums + errors) > self.limit
        always, ever = (rule.accumulate(above) for rule in (np.logical_and, np.logical_or))
        shares = np.array([one.mean(axis=-1) for one in (above, always, ever)])
        masked = np.isnan(sums[..., 0])
        shares[0, masked] = np.nan
        shares[1:, np.logical_or.accumulate(masked)] = np.nan  # A history with a gap is unknown.
        return shares

    def label(self, shares: np.ndarray) -> dict[str, xr.DataArray]:
        """The maps by name, each with the attributes ``limit`` and ``limit_units``."""
        grid = self.model.grid
        attrs = {"limit": self.limit, "limit_units": grid.units}
        return {
            name: grid.label_map(one).drop_attrs(deep=False).assign_attrs(attrs)
            for name, one in zip(NAMES if grid.transient else NAMES[:1], shares, strict=False)
        }

    def _directions(self, cells: np.ndarray) -> np.ndarray:
        """Each pattern's part in the error, as unit vectors ``[time, cell, pattern]``."""
        if not self.model.grid.transient:
            return np.ones(1)
        modes = self.model.reduced.linear_form()[:, 1:, cells].astype(float)
        seen = (self.patterns.swapaxes(0, 1) @ modes).swapaxes(1, 2)
        seen[..., 0] += ~seen.any(axis=-1)  # Where the modes are silent, one pattern does it all.
        return seen / np.linalg.norm(seen, axis=-1, keepdims=True)
