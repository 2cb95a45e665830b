r"""Radial basis functions: an interpolant with nothing to train.

.. math:: y(x) = \sum_n b_n\, \phi(\lVert x - x_n \rVert) + p(x)

There is one function :math:`\phi` around each training run, and a low polynomial :math:`p`. The
factors make it pass through the runs, with :math:`b` perpendicular to all such polynomials.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import qr
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from ..labels.checks import check_choice
from .polynomial import monomials, powers_up_to

#: The functions that have no length scale to choose, and the degree of polynomial that each needs.
KERNELS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], int]] = {
    "linear": (lambda r: -r, 0),
    "thin_plate_spline": (lambda r: xlogy(r**2, r), 1),
    "cubic": (lambda r: r**3, 1),
    "quintic": (lambda r: -(r**5), 2),
}


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """``factors[term, output]`` multiply the function around each of ``x``, then each monomial."""

    x: np.ndarray
    kernel: str
    powers: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        seed: int,
        kernel: str = "thin_plate_spline",
        smoothing: float = 0.0,
    ) -> Self:
        """Interpolate the runs or, with ``smoothing`` above zero, pass near them.

        The kernels are ``"linear"``, ``"thin_plate_spline"``, ``"cubic"`` and ``"quintic"``.
        """
        check_choice("kernel", kernel, KERNELS)
        phi, degree = KERNELS[kernel]
        powers = _independent(powers_up_to(degree, x.shape[1]), x)
        P, terms = monomials(x, powers), len(powers)
        if np.linalg.matrix_rank(P) < terms:
            raise ValueError(
                f"The {kernel} kernel needs more runs, or parameters that vary independently: "
                f"these {len(x)} runs do not fix a polynomial of degree {degree}."
            )
        radial = phi(cdist(x, x)) + float(smoothing) * np.eye(len(x))
        system = np.block([[radial, P], [P.T, np.zeros((terms, terms))]])
        return cls(x, kernel, powers, np.linalg.solve(system, np.pad(y, ((0, terms), (0, 0)))))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        phi = KERNELS[self.kernel][0]
        return np.hstack([phi(cdist(x, self.x)), monomials(x, self.powers)]) @ self.factors

    def __str__(self) -> str:
        return f"radial basis functions ({self.kernel.replace('_', ' ')})"


def _independent(powers: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Without monomials that repeat others however many runs there are, as a switch's square does.

    The inputs of a categorical parameter's choices add up to a constant, too.
    """
    two_valued = np.array([len(np.unique(column)) == 2 for column in x.T])
    if not two_valued.any():
        return powers
    many = np.resize(x, (len(x) + 4 * len(powers), x.shape[1]))
    many = np.where(two_valued, many, np.random.default_rng(0).normal(size=many.shape))
    _, R, order = qr(monomials(many, powers), mode="economic", pivoting=True)
    return powers[np.sort(order[abs(np.diag(R)) > 1e-9 * abs(R[0, 0])])]
