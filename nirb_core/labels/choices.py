"""The choices of a categorical parameter or a switch, and the ways in which people spell them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

Choice = str | float | bool
SWITCH = (False, True)
#: What may stand for a switch's two positions, in any letter case.
SPELLINGS = {
    **dict.fromkeys(("false", "no", "off", "0", "0.0"), 0),
    **dict.fromkeys(("true", "yes", "on", "1", "1.0"), 1),
}


def checked_choices(name: str, given: Iterable[Any]) -> tuple[Choice, ...]:
    """Plain Python values, which are all text, all numbers, or the two positions of a switch."""
    listed = [given] if isinstance(given, str) else list(given)
    choices = tuple(c.item() if isinstance(c, np.generic) else c for c in listed)
    if choices and is_switch(choices) and len(set(choices)) == 2:
        return SWITCH
    texts = all(isinstance(c, str) and c.strip() for c in choices)
    numbers = all(type(c) in (int, float) and np.isfinite(c) for c in choices)
    if not (texts or numbers) or len(set(choices)) < len(choices):
        raise ValueError(
            f"Parameter {name!r}: choices must all differ, and be all text, all numbers, or False "
            f"and True, not {list(choices)}."
        )
    return choices


def is_switch(choices: tuple[Choice, ...]) -> bool:
    """``(0, 1) == (False, True)`` in Python, so this goes by their type."""
    return bool(choices) and all(isinstance(choice, bool) for choice in choices)


def plain_text(label: Any) -> str:
    """What is left when letter case, spacing and the ways to encode an accent do not count."""
    return " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())


def index_of(label: Any, choices: tuple[Choice, ...]) -> int | None:
    """Which choice a label means, if any. Letter case counts only if two differ in no more."""
    text = plain_text(label)
    if is_switch(choices):
        return SPELLINGS.get(text)
    if not isinstance(choices[0], str):
        return _index_of_number(text, choices)
    if label in choices:
        return choices.index(label)
    alike = [i for i, choice in enumerate(choices) if plain_text(choice) == text]
    if not alike and text in SPELLINGS:  # True may stand for a choice "yes".
        position = SPELLINGS[text]
        words = [SPELLINGS.get(plain_text(choice)) for choice in choices]
        alike = [words.index(position)] if sorted(map(str, words)) == ["0", "1"] else []
    return alike[0] if len(alike) == 1 else None


def _index_of_number(text: str, choices: tuple[Choice, ...]) -> int | None:
    """A comma is a decimal one, unless it could as well separate the thousands of a choice."""
    try:
        near = np.isclose(float(text.replace(",", ".")), choices, rtol=1e-7, atol=0)
    except ValueError:
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) and float(text.replace(",", "")) in choices:
        return None
    return int(near.argmax()) if near.any() else None
