"""Regressors: maps from standardised parameters to mode weights.

Each is a frozen dataclass of plain arrays and strings, which is all that a model file stores. Its
``fit`` takes inputs ``[run, parameter]`` and outputs ``[run, time or 1, mode]``, and its keywords
are the ``settings`` of :func:`nirb_core.fit`.
"""

from typing import Any, Protocol

import numpy as np

from .gaussian_process import GaussianProcess
from .network import Network
from .polynomial import Polynomial
from .rbf import RadialBasis


class Regressor(Protocol):
    """What a fitted regressor can do."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Outputs ``[run, time or 1, mode]`` for inputs ``[run, parameter]``."""

    def __str__(self) -> str:
        """One line for a model's summary."""


REGRESSORS: dict[str, Any] = {
    "gp": GaussianProcess,
    "nn": Network,
    "rbf": RadialBasis,
    "polynomial": Polynomial,
}
