"""Gaussian processes whose outputs are mixed, as a fit with a coarse simulator makes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..gaussian_process import GaussianProcess


@dataclass(frozen=True, eq=False)
class MixedProcess:
    """The coefficients are the ``process``'s outputs times ``mixing[output, mode]``."""

    process: GaussianProcess
    mixing: np.ndarray
    coarse_runs: int

    @classmethod
    def of(cls, coarse: GaussianProcess, fine: GaussianProcess, mixing: np.ndarray) -> Self:
        """Two processes side by side. Each has dual coefficients of zero for the other's runs."""
        both = GaussianProcess(
            np.vstack([coarse.x, fine.x]),
            coarse.kernels + fine.kernels,
            np.r_[coarse.group, len(coarse.kernels) + fine.group],
            np.r_[coarse.mean, fine.mean],
            block_diag(coarse.dual, fine.dual),
        )
        return cls(both, mixing, len(coarse.x))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.process(x) @ self.mixing

    def __str__(self) -> str:
        return f"{self.process}, with {self.coarse_runs} coarse runs"
