r"""Proper orthogonal decomposition: the few patterns of which all snapshots are made.

With the snapshots as the rows of :math:`X` and the cell weights on the diagonal of :math:`W`,

.. math:: X W^{1/2} = U \Sigma V^T, \qquad \Psi = \Sigma^{-1} U^T X, \qquad A = U \Sigma.

The rows of :math:`\Psi` are the modes, orthonormal under :math:`W`, and :math:`X = A \Psi`.
Both steps take a few columns of :math:`X` at a time, so it never has to fit in memory.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from .grid import PIECE, parts
from .snapshots import Snapshots

#: A basis of this many bytes may keep a second copy of its modes, in single precision.
HALVED = range(2**18, 2**28)


def rank(singular_values: np.ndarray) -> int:
    """How many singular values are more than round-off; at least one."""
    return max(1, int(np.sum(singular_values > 1e-12 * singular_values[0])))


def discarded(singular_values: ArrayLike) -> np.ndarray:
    r"""For :math:`r = 0, 1, \dots`, the error :math:`\sqrt{\sum_{i>r} \sigma_i^2}` of r modes."""
    squares = np.asarray(singular_values, dtype=float) ** 2
    return np.sqrt(np.append(np.cumsum(squares[::-1])[::-1], 0.0))


def modes_needed(singular_values: ArrayLike, tolerance: float) -> int:
    r"""The fewest modes that reproduce the snapshots to a relative error of ``tolerance``.

    That is the least :math:`r` with
    :math:`\sqrt{\sum_{i>r} \sigma_i^2 / \sum_i \sigma_i^2} \le` ``tolerance``.
    """
    errors = discarded(singular_values)
    return max(1, int(np.argmax(errors <= tolerance * errors[0])))


def decompose(snapshots: Snapshots) -> tuple[np.ndarray, np.ndarray]:
    r"""The singular values :math:`\Sigma`, and every snapshot's mode weights :math:`A`.

    A running QR factorisation squeezes the columns into one small triangle with the same singular
    values. Unlike the shortcut through :math:`X X^T`, it keeps the small ones accurate.
    """
    triangle = np.empty((0, snapshots.shape[0]))
    for columns, block in snapshots.blocks():
        block *= np.sqrt(snapshots.weights[columns])
        stacked = np.hstack([triangle.T, block]).T
        triangle = scipy.linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    _, sigma, vectors = np.linalg.svd(triangle, full_matrices=False)
    return _signed(sigma, vectors.T)


def decompose_leading(snapshots: Snapshots, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for the first ``count`` modes, by subspace iteration: quick for many snapshots."""
    image = np.random.default_rng(0).normal(size=(snapshots.shape[0], count))
    for _ in range(3):
        span, blocks = np.linalg.qr(image).Q, snapshots.blocks()
        image = np.asarray(sum(b @ (b.T @ span * snapshots.weights[c, None]) for c, b in blocks))
    vectors, squares, _ = np.linalg.svd(span.T @ image, hermitian=True)
    return _signed(np.sqrt(squares[: rank(squares)]), span @ vectors)


def _signed(sigma: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop round-off, and fix the signs, which the SVD leaves open."""
    sigma, left = sigma[: rank(sigma)], left[:, : rank(sigma)]
    return sigma, left * sigma * np.sign(left[abs(left).argmax(axis=0), range(len(sigma))])


@dataclass(frozen=True, eq=False)
class Basis:
    """The static part and the kept modes.

    They are the rows of one array, the static part first, so that a field is one matrix product.
    """

    rows: np.ndarray
    weights: np.ndarray
    singular_values: np.ndarray

    @property
    def static(self) -> np.ndarray:
        """What is the same in every run; NaN where the field is masked."""
        return self.rows[0]

    @property
    def modes(self) -> np.ndarray:
        """``[mode, column]``; zero where the field is masked."""
        return self.rows[1:]

    @cached_property
    def _combine(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """One field costs as much as reading the modes, which single precision halves."""
        exact = (np.array_equal(mode, mode.astype(np.float32)) for mode in self.modes)
        if not (self.rows.dtype == float and self.rows.nbytes in HALVED and all(exact)):
            return None
        from .compiled import combine

        single = np.zeros((-(-len(self.modes) // 8) * 8, self.static.size), np.float32)
        single[: len(self.modes)] = self.modes
        return partial(combine, self.static, single.reshape(-1, 8, self.static.size))

    def expand(self, coefficients: np.ndarray) -> np.ndarray:
        """The fields ``[snapshot, column]`` that have these mode weights ``[..., mode]``."""
        modes = coefficients.shape[-1]
        if coefficients.size == modes and self._combine:
            return self._combine(coefficients.ravel())[None]
        flat = np.empty((coefficients.size // modes, modes + 1), self.rows.dtype)
        flat[:, 0], flat[:, 1:] = 1, coefficients.reshape(-1, modes)
        return flat.dot(self.rows)

    def overlap(self) -> np.ndarray:
        """The modes' inner products: the identity, unless they were moved to other times."""
        pieces = parts(len(self.weights), len(self.modes), PIECE)
        return np.sum([self.modes[:, p] * self.weights[p] @ self.modes[:, p].T for p in pieces], 0)

    def project(self, fields: np.ndarray) -> np.ndarray:
        """The mode weights that come closest to these fields ``[..., column]``."""
        return (np.nan_to_num(fields - self.static) * self.weights) @ self.modes.T


def build_basis(
    snapshots: Snapshots, singular_values: np.ndarray, coefficients: np.ndarray
) -> tuple[Basis, np.ndarray]:
    """The modes that belong to these weights, and the mean square ``[time, cell]`` they leave."""
    count, runs = coefficients.shape[1], snapshots.field.sizes["sample"]
    dtype = np.float32 if snapshots.field.dtype == np.float32 else np.float64
    rows: np.ndarray = np.empty((1 + count, snapshots.shape[1]), dtype)
    rows[0] = snapshots.static
    left_out = np.empty((snapshots.shape[0] // runs, snapshots.shape[1]))
    sigma = np.where(singular_values > 0, singular_values, 1.0)[:count]
    for columns, block in snapshots.blocks():
        rows[1:, columns] = modes = (coefficients / sigma**2).T @ block
        rest = np.subtract(block, coefficients @ modes, out=block).reshape(runs, -1, len(columns))
        left_out[:, columns] = np.einsum("rtc,rtc->tc", rest, rest) / runs
    basis = Basis(rows, snapshots.weights, singular_values)
    if dtype is np.float64 and singular_values[0] > 0:  # Dividing by a tiny singular value costs
        repair = np.linalg.inv(np.linalg.cholesky(basis.overlap()))  # orthogonality: restore it.
        for part in parts(rows.shape[1], count, PIECE):
            rows[1:, part] = repair @ rows[1:, part]
    total, truncation = discarded(singular_values)[[0, count]]
    if rows.nbytes in HALVED and truncation > 1e-6 * total:  # Rounding is lost beside truncation.
        rows[1:] = rows[1:].astype(np.float32)
    return basis, left_out.reshape(-1, snapshots.grid.cells)
