"""Radial basis functions, by SciPy: an interpolant with nothing to train."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import RBFInterpolator

from ..checks import check_choice

#: The kernels that have no length scale to choose.
KERNELS = ("linear", "thin_plate_spline", "cubic", "quintic")


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """One radial function around each training run, plus a low polynomial."""

    x: np.ndarray
    y: np.ndarray
    kernel: str
    smoothing: float

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        seed: int,
        kernel: str = "thin_plate_spline",
        smoothing: float = 0.0,
    ) -> Self:
        """Interpolate the runs or, with ``smoothing`` above zero, pass near them."""
        check_choice("kernel", kernel, KERNELS)
        fitted = cls(x, y, kernel, float(smoothing))
        try:
            fitted(x[:1])
        except ValueError as error:
            raise ValueError(
                f"The {kernel} kernel needs more runs, or parameters that vary independently: "
                f"{error}"
            ) from error
        return fitted

    @cached_property
    def _interpolant(self) -> RBFInterpolator:
        return RBFInterpolator(self.x, self.y, kernel=self.kernel, smoothing=self.smoothing)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._interpolant(x)

    def __str__(self) -> str:
        return f"radial basis functions ({self.kernel.replace('_', ' ')})"
