"""Make an executed chapter's outputs into the elements of a page."""

import base64
import json
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from PIL import Image

from ..chapter.media import ASSETS, TRUST_HINT

#: The outputs that the reproduction page collects.
COMPARISONS = ("findings", "set-up", "cost")


def role(output: NotebookNode) -> str | None:
    """What :mod:`nirb_tools.chapter` showed an output as."""
    return output.get("metadata", {}).get("nirb")


def label(chapter: str, kind: str) -> str:
    """The target of links to a chapter's first table of one of the ``COMPARISONS``."""
    return f"{chapter.partition('_')[2].replace('_', '-')}-{kind}-table"


def boxed(text: str, style: str, name: str = "") -> str:
    """Markdown in a box that ``book.css`` knows by its ``style``, and links by its ``name``."""
    target = f"({name})=\n" if name else ""
    return f"{target}:::{{container}} {style}\n{text}\n:::"


def typeset(notebook: NotebookNode, images: Path) -> None:
    """Number the figures, label the comparisons, and move the run time under the title."""
    run_notes, labelled = [], set()
    for number, cell in enumerate(notebook.cells):
        kept: list[NotebookNode] = []
        for output in cell.get("outputs", []):
            kind, data = role(output), output.get("data", {})
            if kind == "run":
                run_notes.append(boxed(data["text/markdown"], "run-note"))
                continue
            if kind == "caption" and role(kept[-1]) == "figure":
                image = images / f"{images.name}-{number}-{len(kept)}.png"
                kept[-1].data = _figure(kept[-1], data["text/markdown"], image)
                continue
            if kind == "caption":
                data["text/markdown"] = boxed(data["text/markdown"], "caption")
            elif kind in COMPARISONS:
                name = "" if kind in labelled else label(images.name, kind)
                data["text/markdown"] = boxed(data["text/markdown"], kind, name)
                labelled.add(kind)
            elif "text/html" in data:
                page = data["text/html"].replace(TRUST_HINT, "")
                data["text/html"] = page.replace(f'src="{ASSETS}/', 'src="../_static/')
            kept.append(output)
        if cell.cell_type == "code":
            cell.outputs = kept
    add_under_title(notebook, run_notes)


def add_under_title(notebook: NotebookNode, paragraphs: list[str]) -> None:
    """Insert Markdown between a chapter's title and its first paragraph."""
    title, _, rest = notebook.cells[0].source.partition("\n\n")
    notebook.cells[:1] = map(new_markdown_cell, [title, *paragraphs, rest])


def _figure(output: NotebookNode, caption: str, image: Path) -> dict[str, str]:
    image.parent.mkdir(exist_ok=True)
    image.write_bytes(base64.b64decode(output.data["image/png"]))
    alt = json.dumps(output.metadata["alt"], ensure_ascii=False)
    target = f"{image.parent.name}/{image.name}"
    # Sphinx links an image that has a width to its file, so a tap on a phone enlarges it.
    with Image.open(image) as opened:
        options = f":alt: {alt}\n:width: {opened.width}px"
    return {"text/markdown": f"::::{{figure}} {target}\n{options}\n\n{caption}\n::::"}
