"""Least-squares polynomials: the simplest regressor, and the one to beat."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

MAX_DEGREE = 10


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A sum of all monomials up to a total degree."""

    powers: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, seed: int, degree: int | None = None) -> Self:
        """Fit by least squares. Without ``degree``, the least leave-one-out error chooses it."""
        runs, inputs = x.shape
        possible = [d for d in range(MAX_DEGREE + 1) if math.comb(inputs + d, d) <= runs]
        if degree is None:
            degree = min(possible, key=lambda d: _left_out_error(x, y, powers_up_to(d, inputs)))
        elif degree not in possible:
            raise ValueError(
                f"degree must be from 0 to {possible[-1]} with {runs} runs and {inputs} "
                f"parameters, not {degree!r}."
            )
        powers = powers_up_to(degree, inputs)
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


def _left_out_error(x: np.ndarray, y: np.ndarray, powers: np.ndarray) -> float:
    """Leaving a run out divides its residual by one less its leverage."""
    design = monomials(x, powers)
    hat = design @ np.linalg.pinv(design)
    freedom = 1 - np.diag(hat)
    return np.inf if freedom.min() < 1e-8 else float(np.sum(((y - hat @ y).T / freedom) ** 2))
