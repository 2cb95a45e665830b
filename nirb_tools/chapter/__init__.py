"""What every chapter uses to put the results of its run on the page."""

from .clock import begin, end, full, timed
from .comparisons import Finding, findings, near, set_ups, timings
from .media import asset, embed, explorer, png, show
from .stored import manifest, measured, published
from .tables import errors, table, table_of_rows
from .text import duration, expect, say, sci

__all__ = [
    "Finding",
    "asset",
    "begin",
    "duration",
    "embed",
    "end",
    "errors",
    "expect",
    "explorer",
    "findings",
    "full",
    "manifest",
    "measured",
    "near",
    "png",
    "published",
    "say",
    "sci",
    "set_ups",
    "show",
    "table",
    "table_of_rows",
    "timed",
    "timings",
]
