"""Putting the fields, their description and the scripts into one HTML file."""

from __future__ import annotations

import html
from importlib.resources import files
from string import Template
from typing import Any

from .packing import to_json

#: In the order in which to read them: each uses only those before it.
SCRIPTS = (
    *("arrays", "regressors", "prediction", "error_bars"),
    *("numbers", "maps", "curves", "plot", "probe", "controls", "zoom", "scene", "theme", "main"),
)


def render(content: dict[str, Any]) -> bytes:
    """The page. The user's words reach it only as JSON strings and as the escaped title."""

    def read(name: str) -> str:
        return (files(__package__) / name).read_text("utf-8")

    page = Template(read("page.html")).substitute(
        title=html.escape(content["title"]),
        style=read("page.css"),
        script="\n".join(read(f"scripts/{name}.js") for name in SCRIPTS),
        content=to_json(content),
    )
    return page.encode("utf-8")
