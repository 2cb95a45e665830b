"""Sentences that are built from a chapter's run, and the numbers in them."""

import math
import os
from typing import Any

from IPython.display import Markdown, display

#: This environment variable is set while the book is built. See :func:`expect`.
STRICT = "NIRB_STRICT_CLAIMS"
#: A space at which no line breaks.
TIE = "\N{NO-BREAK SPACE}"


def say(text: str) -> None:
    """Show a paragraph of Markdown that was built from the run."""
    display(Markdown(text))


def expect(holds: Any, claim: str) -> None:
    """Test a claim that the fixed text makes about the run.

    If it is false, the book's build fails. A student who changed a value gets a note instead.
    """
    if holds:
        return
    if os.environ.get(STRICT):
        raise AssertionError(f"The text says that {claim}, but this run does not show it.")
    say(
        f"> **Your run differs from the text.** With the book's values, {claim}. Here it is not so."
    )


def sci(value: Any, digits: int = 2) -> str:
    """A number to some significant digits, with a power of ten if it is very small or large."""
    value = float(f"{float(value):.{digits - 1}e}")
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    exponent = math.floor(math.log10(abs(value)))
    if -3 <= exponent < 6:
        return f"{value:,.{max(0, digits - 1 - exponent)}f}".replace("-", "−")
    power = str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value / 10.0**exponent:.{digits - 1}f}{TIE}×{TIE}10{power}".replace("-", "−")


def duration(seconds: Any) -> str:
    """A span of time, in the unit that suits it."""
    units = ((2 * 86400, 86400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s"))
    for least, size, name in (*units, (1e-3, 1e-3, "ms")):
        if seconds >= least:
            return f"{sci(seconds / size)}{TIE}{name}"
    return f"{sci(seconds / 1e-6)}{TIE}µs"
