"""The keywords of a fit that a model remembers."""

from dataclasses import dataclass, field
from typing import Any

from .checks import check_choice, check_count


@dataclass(frozen=True, eq=False)
class Keywords:
    """As :func:`nirb_core.fit` was given them, and checked against each other."""

    regressor: str = "gp"
    settings: dict[str, Any] = field(default_factory=dict)
    tolerance: float | None = None
    modes: int | None = None
    recipe: str | None = None
    basis: str | None = "pod"
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("recipe", self.recipe, (None, "paper"))
        check_choice("basis", self.basis, ("pod", None))
        if self.basis is None and self.regressor != "nn":
            raise ValueError("basis=None is the plain network: it needs regressor='nn'.")
        if self.basis is None and (self.tolerance is not None or self.modes is not None):
            raise ValueError("tolerance and modes belong to the POD, which basis=None skips.")
        if self.tolerance is not None and self.modes is not None:
            raise ValueError("Give tolerance or modes, not both.")
        if self.tolerance is not None and not 0 < self.tolerance < 1:
            raise ValueError(
                f"tolerance is a relative error between 0 and 1, not {self.tolerance!r}."
            )
        if self.modes is not None:
            check_count("modes", self.modes)
