"""``static + alpha @ modes``, for which the time goes into reading and writing memory.

A batch is one matrix product, with the static part as a mode whose coefficient is 1. A single run
costs as much as reading the modes, so it reads a copy in single precision if that is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

#: A basis of this many bytes may keep that second copy.
COPIED = range(2**18, 2**28)


def round_if_harmless(rows: np.ndarray, relative_truncation: float) -> None:
    """Round the modes to single precision, in place, if that is lost beside the truncation."""
    if rows.nbytes in COPIED and relative_truncation > 1e-6:
        rows[1:] = rows[1:].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The twin of ``Basis.expand``, for that basis's ``rows``."""

    rows: np.ndarray

    def __call__(self, alpha: np.ndarray) -> np.ndarray:
        modes, shape = alpha.shape[-1], (*alpha.shape[:-1], -1)
        if alpha.size == modes and self.single_run is not None:
            return self.single_run(alpha.ravel()).reshape(shape)
        padded = np.empty((alpha.size // modes, 1 + modes), self.rows.dtype)
        padded[:, 0], padded[:, 1:] = 1, alpha.reshape(-1, modes)
        return (padded @ self.rows).reshape(shape)

    @cached_property
    def single_run(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """The compiled sum over the copy, if there can be one."""
        static, modes = self.rows[0], self.rows[1:]
        exact = (np.array_equal(mode, mode.astype(np.float32)) for mode in modes)
        if not (self.rows.dtype == float and self.rows.nbytes in COPIED and all(exact)):
            return None
        from .compiled import combine

        single = np.zeros((-(-len(modes) // 8) * 8, static.size), np.float32)
        single[: len(modes)] = modes
        return partial(combine, static, single.reshape(-1, 8, static.size))
