"""Least-squares polynomials: the simplest regressor, and the one to beat."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy.linalg import qr

MAX_DEGREE = 10


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A sum of the monomials up to a total degree, as far as the runs determine them."""

    powers: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, seed: int, degree: int | None = None) -> Self:
        """Fit by least squares. Without ``degree``, the least leave-one-out error chooses it."""
        runs, inputs = x.shape
        possible = [d for d in range(MAX_DEGREE + 1) if math.comb(inputs + d, d) <= runs]
        if degree is not None and degree not in possible:
            raise ValueError(
                f"degree must be from 0 to {possible[-1]} with {runs} runs and {inputs} "
                f"parameters, not {degree!r}."
            )
        powers = _determined(x, possible[-1] if degree is None else degree)
        if degree is None:
            by_degree = [powers[powers.sum(axis=1) <= d] for d in possible]
            powers = min(by_degree, key=lambda some: _left_out_error(x, y, some))
        return cls(powers, np.linalg.lstsq(monomials(x, powers), y)[0])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return monomials(x, self.powers) @ self.factors

    def __str__(self) -> str:
        return f"polynomial of degree {self.powers.sum(axis=1).max()}"


def powers_up_to(degree: int, inputs: int) -> np.ndarray:
    """``[monomial, input]`` exponents. The extra symbol stands for a factor of one."""
    products = combinations_with_replacement(range(inputs + 1), degree)
    return np.array([[product.count(i) for i in range(inputs)] for product in products])


def monomials(x: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """``[row, monomial]``."""
    return np.prod(x[:, None, :] ** powers, axis=2)


def _determined(x: np.ndarray, degree: int) -> np.ndarray:
    """The exponents of those monomials that the runs can tell from lower ones.

    On three levels, a cube is the same as some parabola. Least squares would give each a share,
    and be right at the levels but far off between them.
    """
    powers, kept, known = powers_up_to(degree, x.shape[1]), [], np.empty((len(x), 0))
    for total in range(powers.sum(axis=1).max() + 1):
        new = powers[powers.sum(axis=1) == total]
        columns = monomials(x, new)
        Q, R, order = qr(columns - known @ (known.T @ columns), mode="economic", pivoting=True)
        count = np.sum(abs(np.diag(R)) > 1e-9 * np.linalg.norm(columns))
        kept.append(new[order[:count]])
        known = np.linalg.qr(np.hstack([known, Q[:, :count]])).Q
    return np.vstack(kept)


def _left_out_error(x: np.ndarray, y: np.ndarray, powers: np.ndarray) -> float:
    """Leaving a run out divides its residual by one less its leverage."""
    design = monomials(x, powers)
    hat = design @ np.linalg.pinv(design)
    freedom = 1 - np.diag(hat)
    return np.inf if freedom.min() < 1e-8 else float(np.sum(((y - hat @ y).T / freedom) ** 2))
