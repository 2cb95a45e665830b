"""The refusals that many arguments share."""

from collections.abc import Collection
from typing import Any

import numpy as np


def check_choice(name: str, value: Any, known: Collection[Any]) -> None:
    """Refuse a value that is not one of those known."""
    if value not in list(known):
        raise ValueError(f"{name} must be one of {list(known)}, not {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse what is not a whole number, or too small."""
    if not (isinstance(value, int | np.integer) and value >= least):
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_units(name: str, theirs: Any, ours: Any) -> None:
    """Refuse units that are both stated, and differ."""
    if theirs and ours and theirs != ours:
        raise ValueError(f"{name} is in {theirs}, but the model has it in {ours}.")
