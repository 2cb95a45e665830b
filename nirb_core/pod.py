r"""Step 3, the proper orthogonal decomposition: the few patterns of which all snapshots are made.

With the snapshots as the rows of :math:`X`, and the cells' weights on the diagonal of :math:`W`,

.. math:: X W^{1/2} = U \Sigma V^T, \qquad A = U \Sigma, \qquad \Psi = \Sigma^{-2} A^T X .

The rows of :math:`\Psi` are the modes, those of :math:`A` are the snapshots' coefficients, and
with all modes :math:`X = A \Psi`. If all weights are one, :math:`\Psi = V^T`, as in chapter 1. The
longer formula also gives the modes where a weight is zero, and spares us :math:`V`, which is as
large as all the snapshots.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .fast import blocks, expansion, svd
from .snapshots import Snapshots


@dataclass(frozen=True, eq=False)
class Basis:
    r"""The static part :math:`u_0` and the kept modes :math:`\Psi`, orthonormal under ``weights``.

    They are the ``rows`` of one array, with the static part first.
    """

    rows: np.ndarray
    weights: np.ndarray
    singular_values: np.ndarray

    @property
    def static(self) -> np.ndarray:
        """``[column]``; NaN where the field is masked."""
        return self.rows[0]

    @property
    def modes(self) -> np.ndarray:
        """``[mode, column]``; zero where the field is masked."""
        return self.rows[1:]

    def project(self, u: np.ndarray) -> np.ndarray:
        r"""The coefficients :math:`\alpha = (u - u_0) W \Psi^T` of snapshots ``u[..., column]``."""
        return (np.nan_to_num(u - self.static) * self.weights) @ self.modes.T

    def expand(self, alpha: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        r"""The snapshots :math:`u = u_0 + \alpha \Psi` with coefficients ``alpha[..., mode]``."""
        return self.static[columns] + alpha @ self.modes[:, columns]

    @cached_property
    def expand_quickly(self) -> Callable[[np.ndarray], np.ndarray]:
        """The same as :meth:`expand` for all columns, with fewer passes through memory."""
        return expansion.Expansion(self.rows)

    def closest(self, u: np.ndarray) -> np.ndarray:
        """What the modes can make of ``u[..., column]`` at best, by least squares."""
        return self.expand_quickly(self.project(u) @ self._inverse_gram)

    @cached_property
    def unweighted_gram(self) -> np.ndarray:
        r""":math:`\Psi \Psi^T`, the modes' inner products with every cell counting the same."""
        return blocks.gram_matrix(self.modes, np.ones(self.static.size))

    @cached_property
    def _inverse_gram(self) -> np.ndarray:
        r""":math:`(\Psi W \Psi^T)^{-1}`: the identity, unless modes were interpolated in time."""
        return np.linalg.pinv(blocks.gram_matrix(self.modes, self.weights), hermitian=True)


def decompose(snapshots: Snapshots, at_most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, and the coefficients of all modes, or of enough to keep ``at_most``.

    The coefficients are ``[run, mode]``, or ``[run, time, mode]`` if each time is a snapshot.
    """
    if at_most is not None:  # The first two branches are fast paths to the third one's result.
        U, sigma = svd.leading(snapshots, 2 * at_most)
    elif snapshots.runs.field.size > blocks.PIECE:
        U, sigma = svd.by_blocks(snapshots)
    else:
        weighted = snapshots.matrix() * np.sqrt(snapshots.weights)
        U, sigma, _ = np.linalg.svd(weighted, full_matrices=False)
    count = rank(sigma, snapshots.runs.dtype)
    U, sigma = U[:, :count], sigma[:count]
    # The SVD leaves each mode's sign open. Make its largest coefficient positive.
    signs = np.sign(U[abs(U).argmax(axis=0), range(count)])
    return sigma, snapshots.layout.by_run(U * sigma * signs)


def find_modes(snapshots: Snapshots, sigma: np.ndarray, coefficients: np.ndarray) -> Basis:
    r"""The modes :math:`\Psi = \Sigma^{-2} A^T X` for the first :math:`r` columns of :math:`A`."""
    r = coefficients.shape[-1]
    A = coefficients.reshape(-1, r)
    rows = np.zeros((1 + r, snapshots.static.size), snapshots.runs.dtype)
    rows[0] = snapshots.static
    if sigma[0] > 0:  # Otherwise all runs equal the static part.
        for columns, X in snapshots.blocks():
            rows[1:, columns] = (A / sigma[:r] ** 2).T @ X
        # Neither of the next two lines changes the modes beyond round-off. The first mends what a
        # tiny sigma has magnified, and the second makes a single prediction faster.
        blocks.orthonormalise(rows[1:], snapshots.weights)
        expansion.round_if_harmless(rows, truncation_errors(sigma)[r] / np.linalg.norm(sigma))
    return Basis(rows, snapshots.weights, sigma)


def rank(sigma: np.ndarray, dtype: np.dtype | type = float) -> int:
    """How many singular values are more than the data's round-off; at least one."""
    round_off = 1e-7 if dtype == np.float32 else 1e-12
    return max(1, int(np.sum(sigma > round_off * sigma[0])))


def truncation_errors(singular_values: ArrayLike) -> np.ndarray:
    r"""For :math:`r = 0, 1, \dots`, the error :math:`\sqrt{\sum_{i>r} \sigma_i^2}` of r modes."""
    squares = np.asarray(singular_values, dtype=float) ** 2
    return np.sqrt(np.append(np.cumsum(squares[::-1])[::-1], 0.0))


def modes_needed(singular_values: ArrayLike, tolerance: float) -> int:
    r"""The fewest modes that reproduce the snapshots to a relative error of ``tolerance``.

    That is the least :math:`r` with
    :math:`\sqrt{\sum_{i>r} \sigma_i^2 / \sum_i \sigma_i^2} \le` ``tolerance``.
    """
    errors = truncation_errors(singular_values)
    return max(1, int(np.argmax(errors <= tolerance * errors[0])))
