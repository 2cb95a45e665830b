"""The ``U`` and ``sigma`` of ``np.linalg.svd(X * np.sqrt(weights))``, without holding X."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dgeqrt

from ..snapshots import Snapshots

#: Beyond this many snapshots and columns, the QR factorisation and its SVD would take minutes.
QR_SNAPSHOTS, QR_COLUMNS = 4000, 2000


def by_blocks(snapshots: Snapshots) -> tuple[np.ndarray, np.ndarray]:
    """All singular values, in one pass.

    The Gram matrix is the quicker way, but loses those below 1e-7 of the largest. Data in single
    precision has none to lose.
    """
    huge = snapshots.count > QR_SNAPSHOTS and snapshots.static.size > QR_COLUMNS
    route = _by_gram_matrix if huge or snapshots.runs.dtype == np.float32 else _by_qr
    return route(_weighted(snapshots), snapshots.count)


def leading(snapshots: Snapshots, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first ``count`` singular values, by subspace iteration: quick for many snapshots."""
    image = np.random.default_rng(0).normal(size=(snapshots.count, count))
    for _ in range(3):
        span = np.linalg.qr(image).Q
        image = np.asarray(sum(X @ (X.T @ span) for X in _weighted(snapshots)))
    vectors, squares, _ = np.linalg.svd(span.T @ image, hermitian=True)
    return span @ vectors, np.sqrt(squares * (squares > 1e-12 * squares[0]))


def _weighted(snapshots: Snapshots) -> Iterator[np.ndarray]:
    equal = np.all(snapshots.weights == 1)
    for columns, X in snapshots.blocks():
        yield X if equal else X * np.sqrt(snapshots.weights[columns])


def _by_gram_matrix(blocks: Iterable[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The method of snapshots: U holds the eigenvectors of ``X @ X.T``."""
    gram = np.zeros((rows, rows), order="F")
    for X in blocks:
        gram = dsyrk(1.0, X.T, 1.0, gram, trans=1, lower=1, overwrite_c=1)  # gram += X @ X.T
    squares, vectors = eigh(gram, overwrite_a=True, driver="evd")
    squares = np.where(squares > 1e-14 * squares[-1], squares, 0)
    return vectors[:, ::-1], np.sqrt(squares[::-1])


def _by_qr(blocks: Iterable[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A running QR factorisation squeezes all columns into a triangle with the same U and sigma."""
    triangle = np.empty((0, rows))
    for X in blocks:
        stacked = np.hstack([triangle.T, X]).T
        # For a narrow matrix, this routine is three times as fast as the one behind ``qr``.
        factored = dgeqrt(min(16, *stacked.shape), stacked, overwrite_a=True)[0]
        triangle = np.triu(factored[:rows])
    _, sigma, vectors = np.linalg.svd(triangle, full_matrices=False)
    return vectors.T, sigma
