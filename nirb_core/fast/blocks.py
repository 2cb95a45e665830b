"""Work on large arrays a block at a time, so that no step needs a second copy of them."""

import numpy as np

#: Values read at a time, so that snapshots larger than memory can stay on disk.
BLOCK = 2**22
#: Values worked on at a time, so that they stay in the processor's cache.
PIECE = 2**18


def parts(length: int, each: int, room: int = BLOCK) -> list[slice]:
    """Slices of ``length`` items that take ``each`` values, so that a slice fits in ``room``."""
    step = max(1, room // each)
    return [slice(start, start + step) for start in range(0, length, step)]


def gram_matrix(modes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The modes' inner products: ``modes * weights @ modes.T``."""
    pieces = parts(len(weights), len(modes), PIECE)
    return np.sum([modes[:, p] * weights[p] @ modes[:, p].T for p in pieces], axis=0)


def orthonormalise(modes: np.ndarray, weights: np.ndarray) -> None:
    """Mend nearly orthonormal modes in place, as Gram and Schmidt would.

    Modes in single precision are left alone: their own rounding is larger than the fault.
    """
    if modes.dtype == np.float32:
        return
    repair = np.linalg.inv(np.linalg.cholesky(gram_matrix(modes, weights)))
    for piece in parts(len(weights), len(modes), PIECE):
        modes[:, piece] = repair @ modes[:, piece]
