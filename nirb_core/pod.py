r"""Proper orthogonal decomposition: the few patterns of which all snapshots are made.

With the snapshots as the rows of :math:`X` and the cell weights on the diagonal of :math:`W`,

.. math:: X W^{1/2} = U \Sigma V^T, \qquad \Psi = \Sigma^{-1} U^T X, \qquad A = U \Sigma.

The rows of :math:`\Psi` are the modes, orthonormal under :math:`W`, and :math:`X = A \Psi`.
Both steps take a few columns of :math:`X` at a time, so it never has to fit in memory.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgeqrt

from .grid import PIECE, parts
from .snapshots import Snapshots
from .tiles import Tiles

#: A basis of this many bytes may keep a second copy of its modes, in single precision.
HALVED = range(2**18, 2**28)
#: ...and trajectories of this many bytes may be tiled.
TILED = range(2**22, 2**28)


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
    values. It keeps the small ones accurate, where the shortcut through :math:`X X^T` loses those
    below 1e-7 of the largest. Data in single precision has none to lose, and takes the shortcut.
    """
    root = None if np.all(snapshots.weights == 1) else np.sqrt(snapshots.weights)
    blocks = (b if root is None else b * root[columns] for columns, b in snapshots.blocks())
    if snapshots.field.dtype == np.float32:
        vectors, squares, _ = np.linalg.svd(sum(b @ b.T for b in blocks), hermitian=True)
        return _signed(np.sqrt(squares * (squares > 1e-14 * squares[0])), vectors)
    triangle = np.empty((0, snapshots.shape[0]))
    for block in blocks:
        stacked = np.hstack([triangle.T, block]).T
        # For a narrow matrix, this routine is three times as fast as the one behind ``qr``.
        factored = dgeqrt(min(16, *stacked.shape), stacked, overwrite_a=True)[0]
        triangle = np.triu(factored[: len(block)])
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
    ``tiles`` hold the same modes in a shorter form.
    """

    rows: np.ndarray
    weights: np.ndarray
    singular_values: np.ndarray
    tiles: Tiles | None = None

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
        """One field costs as much as reading the modes, so read a shorter form of them."""
        if self.tiles:
            return partial(self.tiles.expand, static=self.static)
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
        return flat @ self.rows

    def overlap(self) -> np.ndarray:
        """The modes' inner products: the identity, unless they were moved to other times."""
        pieces = parts(len(self.weights), len(self.modes), PIECE)
        return np.sum([self.modes[:, p] * self.weights[p] @ self.modes[:, p].T for p in pieces], 0)

    def project(self, fields: np.ndarray) -> np.ndarray:
        """The mode weights that come closest to these fields ``[..., column]``."""
        return (np.nan_to_num(fields - self.static) * self.weights) @ self.modes.T


def build_basis(
    snapshots: Snapshots, singular_values: np.ndarray, coefficients: np.ndarray, probed: np.ndarray
) -> tuple[Basis, np.ndarray, np.ndarray]:
    """The modes that belong to these weights, in one pass over the snapshots.

    It also gives the mean square ``[time, cell]`` that they leave, and the ``probed`` columns.
    """
    count, runs = coefficients.shape[1], snapshots.field.sizes["sample"]
    dtype = np.float32 if snapshots.field.dtype == np.float32 else np.float64
    rows: np.ndarray = np.empty((1 + count, snapshots.shape[1]), dtype)
    rows[0] = snapshots.static
    left_out, sample = np.empty((snapshots.shape[0] // runs, snapshots.shape[1])), []
    dual = (coefficients / np.where(singular_values > 0, singular_values, 1.0)[:count] ** 2).T
    for columns, block in snapshots.blocks():
        sample.append(block[:, probed[columns]])
        rows[1:, columns] = modes = dual @ block
        rest = dgemm(-1, modes.T, coefficients.T, 1, block.T, overwrite_c=True).T  # In place.
        rest = rest.reshape(runs, -1, len(columns))
        left_out[:, columns] = np.einsum("rtc,rtc->tc", rest, rest) / runs
    basis = Basis(rows, snapshots.weights, singular_values)
    if dtype is np.float64 and singular_values[0] > 0:
        _orthonormalise(basis)  # Dividing by a tiny singular value costs orthogonality.
    total, truncation = discarded(singular_values)[[0, count]]
    if rows.nbytes in HALVED and truncation > 1e-6 * total:  # Rounding is lost beside truncation.
        rows[1:] = rows[1:].astype(np.float32)
    return basis, left_out.reshape(-1, snapshots.grid.cells), np.hstack(sample)


def tiled(basis: Basis, constant: np.ndarray) -> tuple[Basis, np.ndarray, np.ndarray] | None:
    """Trajectories moved into :mod:`.tiles`, if that pays and loses no more than truncation did.

    It also gives the matrix from the old weights to the new, and the sum of squares ``[time,
    cell]`` that the snapshots lose. What is ``constant[time, cell]`` must stay exact.
    """
    count = len(basis.modes)
    total, truncation = discarded(basis.singular_values)[[0, count]]
    whole = constant.all(axis=0) | constant.all(axis=1, keepdims=True)
    if basis.rows.nbytes not in TILED or truncation <= 1e-4 * total or np.any(constant != whole):
        return None
    modes, sizes = basis.modes.reshape(count, *constant.shape), basis.singular_values[:count]
    if not (tiles := Tiles.of(modes, sizes, truncation / np.sqrt(basis.weights.max()))):
        return None
    shorter, lost = replace(basis, rows=basis.rows.copy()), np.zeros(constant.size)
    for mode, weights, size in zip(shorter.modes, np.eye(count), sizes, strict=True):
        new = tiles.expand(weights, np.zeros(constant.size))
        lost += (size * (new - mode)) ** 2
        mode[:] = new
    lower = _orthonormalise(shorter)
    tiles = replace(tiles, core=np.tensordot(np.linalg.inv(lower), tiles.core, 1))
    return replace(shorter, tiles=tiles), lower, lost.reshape(constant.shape)


def _orthonormalise(basis: Basis) -> np.ndarray:
    """Mend the modes in place. The old ones are the returned matrix times the new."""
    lower = np.linalg.cholesky(basis.overlap())
    repair = np.linalg.inv(lower)
    for part in parts(basis.static.size, len(lower), PIECE):
        basis.modes[:, part] = repair @ basis.modes[:, part]
    return lower
