"""The regressors, by name. :class:`nirb_core.regression.Regressor` says what one must do."""

import inspect
from collections.abc import Iterable

from ..gaussian_process import GaussianProcess
from ..labels.checks import check_choice
from ..networks.network import Network
from ..regression import Regressor
from .polynomial import Polynomial
from .rbf import RadialBasis

REGRESSORS: dict[str, type[Regressor]] = {
    "gp": GaussianProcess,
    "nn": Network,
    "rbf": RadialBasis,
    "polynomial": Polynomial,
}


def regressor_named(name: str, settings: Iterable[str]) -> type[Regressor]:
    """Look a regressor up, and refuse settings that its ``fit`` does not take."""
    check_choice("regressor", name, REGRESSORS)
    known = list(inspect.signature(REGRESSORS[name].fit).parameters)[3:]  # After x, y and seed.
    if unknown := sorted(set(settings) - set(known)):
        raise ValueError(f"Regressor {name!r} has settings {known}, not {unknown}.")
    return REGRESSORS[name]
