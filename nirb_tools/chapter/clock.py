"""The start and the end of a chapter, and the times between."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import pooch
from IPython.display import Markdown, display

import nirb_core as nirb

from ..figures import use_style
from ..runner.manifest import current_profile
from .text import duration, say

_started = time.perf_counter()
_warned: list[Warning | str] = []
_show_warning = warnings.showwarning


def begin() -> None:
    """Start a chapter: set the figures' style and start the clock."""
    global _started
    _started = time.perf_counter()
    use_style()
    pooch.get_logger().setLevel("WARNING")  # A download is no result.
    warnings.showwarning = _quote_warning


def end() -> None:
    """State the profile and the run time. The book shows this under the chapter's title."""
    size = "each study at full size" if full() else "each study on a coarse grid, with few runs"
    text = (
        f"**{current_profile().capitalize()} profile** ({size}). "
        f"This page ran in {duration(time.perf_counter() - _started)}, "
        "not counting simulations that were already cached."
    )
    display(Markdown(text), metadata={"nirb": "run"})


def full() -> bool:
    """Whether this is the full profile."""
    return current_profile() == "full"


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """What a call returns, and the CPU time in seconds that it takes."""
    start = time.process_time()
    for _ in range(repeats):
        result = call()
    return result, (time.process_time() - start) / repeats


def _quote_warning(
    message: Warning | str, category: type[Warning], *where: Any, **more: Any
) -> None:
    """The library's advice is part of the lesson. Any other warning fails the build."""
    if issubclass(category, nirb.FewSnapshotsWarning):
        if not _warned:  # Once a chapter makes the point.
            say(f"> *The library warns:* {message}")
        _warned.append(message)
    else:
        _show_warning(message, category, *where, **more)
