"""Figures and text into an HTML page that needs no other file."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from . import use_style


@contextmanager
def own_style() -> Iterator[None]:
    """Draw in the book's style, and leave the user's settings of Matplotlib as they were."""
    with mpl.rc_context():
        use_style()
        yield


def as_png(figure: Figure) -> str:
    """In Base64."""
    figure.savefig(png := io.BytesIO(), format="png", bbox_inches="tight")
    return base64.b64encode(png.getvalue()).decode()


def filled(package: str, template: str, **content: Any) -> str:
    """A package's template with this content, which is escaped so that text stays text."""
    source = resources.files(package).joinpath(template).read_text("utf-8")
    return jinja2.Template(source, autoescape=True).render(content)
