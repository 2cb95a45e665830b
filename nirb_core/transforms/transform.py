r"""What is done to a field before the POD, and undone after a prediction.

Sums of modes ripple around zero. Where a plume is tiny, the ripples are far larger than it, and
half of them are negative. A root :math:`v = (u - u_\text{low})^p` makes small values count, and
raising :math:`v` back to :math:`1 / p` all but removes the ripples.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Transform:
    """A ``power`` of the field, where 0 stands for the logarithm, and the field's bounds."""

    power: float = 1.0
    low: float = -np.inf
    high: float = np.inf

    @property
    def is_linear(self) -> bool:
        """Whether it does nothing, so that the field is linear in the coefficients."""
        return self == Transform()

    @property
    def origin(self) -> float:
        """The value from which a root or a logarithm measures the field."""
        return self.low if np.isfinite(self.low) else 0.0

    def forward(self, u: np.ndarray) -> np.ndarray:
        """The transformed values. Any below the origin count as at it."""
        if self.power == 1:
            return u
        excess = np.maximum(np.subtract(u, self.origin, dtype=float), 0)
        return excess**self.power if self.power else np.log(np.maximum(excess, 1e-300))

    def inverse(self, v: np.ndarray) -> np.ndarray:
        """The field in its own units, and within its bounds."""
        if self.power == 1:
            return v if self.is_linear else self.bounded(v)
        if self.power == 0:
            excess = np.exp(np.minimum(v, 88 if v.dtype == np.float32 else 300))  # No overflow.
        elif self.power == 0.25:  # The same as below, and several times as fast.
            excess = np.square(np.square(np.maximum(v, 0)))
        else:
            excess = np.maximum(v, 0) ** (1 / self.power)
        return np.minimum(self.origin + excess, self.high)

    def bounded(self, u: np.ndarray) -> np.ndarray:
        """The field, brought back into the range that :meth:`inverse` keeps to."""
        return np.clip(u, self.low if self.power == 1 else self.origin, self.high)

    def half_width(self, v: np.ndarray, half_width: np.ndarray) -> np.ndarray:
        """That of the narrowest band around ``inverse(v)`` that holds ``v ± half_width``."""
        if self.is_linear:
            return half_width
        u = self.inverse(v)
        return np.maximum(self.inverse(v + half_width) - u, u - self.inverse(v - half_width))

    def __str__(self) -> str:
        """The keywords that give it."""
        name = {1.0: '"none"', 0.0: '"log"'}.get(self.power, f"{self.power:g}")
        ends = (repr(end) if np.isfinite(end) else "None" for end in (self.low, self.high))
        return f"transform={name}, bounds=({', '.join(ends)})"
