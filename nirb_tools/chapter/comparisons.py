"""The papers beside this book. The reproduction page collects these tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython.display import Markdown, display

from .tables import cell, markdown


@dataclass(frozen=True)
class Finding:
    """One of a paper's results beside ours, with the ``rule`` by which ``holds`` was computed.

    ``statement`` must make sense without the chapter. ``why`` is shown if the finding differs.
    """

    statement: str
    paper: Any
    ours: Any
    rule: str
    holds: Any
    why: str = ""

    @classmethod
    def number(
        cls, statement: str, paper: Any, ours: Any, factor: float = 1.5, why: str = ""
    ) -> Finding:
        """A positive number, which is reproduced if ours is within a factor of the paper's."""
        rule = f"within a factor of {factor:g}"
        return cls(statement, paper, ours, rule, near(ours, paper, factor), why)

    @property
    def verdict(self) -> str:
        if self.holds:
            return "reproduced"
        return f"differs: {self.why}" if self.why else "differs"


def findings(paper: str, rows: Sequence[Finding]) -> None:
    """Show a paper's findings beside ours."""
    columns = ["finding", f"paper ({paper})", "this book", "rule", "verdict"]
    cells = [[*map(cell, (r.statement, r.paper, r.ours, r.rule, r.verdict))] for r in rows]
    text = markdown(pd.DataFrame(cells, columns=columns))
    reproduced = sum(bool(row.holds) for row in rows)
    metadata = {"nirb": "findings", "paper": paper, "count": len(rows), "reproduced": reproduced}
    display(Markdown(text), metadata=metadata)


def set_ups(paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    """Show the paper's choices beside ours, such as grids and run counts. They get no verdict."""
    _side_by_side("set-up", paper, rows)


def timings(paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    """Show the paper's costs beside ours. Solvers and computers differ, so they get no verdict."""
    _side_by_side("cost", paper, rows)


def _side_by_side(role: str, paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    cells = [[name, *map(cell, row)] for name, row in rows.items()]
    text = markdown(pd.DataFrame(cells, columns=[role, f"paper ({paper})", "this book"]))
    display(Markdown(text), metadata={"nirb": role})


def near(ours: Any, theirs: Any, factor: float = 1.5) -> bool:
    """Whether two positive numbers are within a factor of each other."""
    return bool(1 / factor <= ours / theirs <= factor)
