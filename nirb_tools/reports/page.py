"""A report as words, tables and figures, which becomes one HTML page or a few lines of text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure

from nirb_core import Parameter

from ..figures.embedding import as_png, filled, own_style


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. A ``folded`` table is only on the page, under that title."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: str = ""

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(f"  {'  '.join(map(str.ljust, line, widths))}".rstrip() for line in lines)


@dataclass(frozen=True)
class Picture:
    """How to draw a figure, what it shows, and how to read it."""

    draw: Callable[[], Figure]
    alt: str
    caption: str

    def png(self) -> str:
        """In Base64."""
        with own_style():
            return as_png(self.draw())


@dataclass(frozen=True)
class Section:
    """The ``findings`` are printed too, and the ``explanation`` is only on the page."""

    title: str
    explanation: str = ""
    findings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()


@dataclass(frozen=True)
class Report:
    """Everything in it is plain text, which the page escapes."""

    title: str
    introduction: str
    sections: Sequence[Section]
    cautions: Sequence[str] = field(default_factory=list)

    def html(self) -> str:
        """One page that needs no other file."""
        return filled(__package__, "page.html", report=self)

    def __str__(self) -> str:
        lines = []
        for section in self.sections:
            tables = [str(table) for table in section.tables if not table.folded]
            if said := [*tables, *(f"  {finding}" for finding in section.findings)]:
                lines += [section.title, *said]
        return "\n".join([*lines, *self.cautions])


def numbers(values: Sequence[float], spread: float) -> list[str]:
    """With enough digits to show differences of a tenth of the ``spread``, and at least three."""
    size = max(map(abs, values))
    digits = 2 + np.ceil(np.log10(size / spread)) if size > 0 and spread > 0 else 4
    return [f"{float(f'{value:.{int(np.clip(digits, 3, 10))}g}'):.10g}" for value in values]


def described(p: Parameter) -> str:
    """Its distribution in words."""
    ends = p.to_labels(np.array([p.low, p.high]))
    if p.low == p.high:
        return f"fixed at {ends[0] if p.choices else format(ends[0], '.10g')} {p.units}".rstrip()
    if p.choices:
        return f"one of {', '.join(map(str, p.to_labels(np.arange(p.low, p.high + 1))))}"
    shape = (
        "whole numbers" if p.discrete else f"{'log-' if p.scale == 'log' else ''}{p.distribution}"
    )
    return f"{shape}, {p.low:.6g} to {p.high:.6g} {p.units}".rstrip()
