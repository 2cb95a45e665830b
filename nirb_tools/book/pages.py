"""Turn executed chapters into the book's pages."""

from __future__ import annotations

import base64
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from PIL import Image

from ..chapter import ASSETS
from .sources import chapters, copy_sources

#: The line of the reproduction page that stands for the chapters' tables.
COMPARISONS = "% The chapters' tables go here."


def render(folder: Path, output: Path) -> Path:
    """Render the stored results in ``folder`` to ``output/_build/html``. A warning is an error."""
    output = output.resolve()  # Sphinx takes relative paths from the sources' folder.
    build = output / "_build"
    pages, site = build / "pages", build / "html"
    stored = [source.with_suffix(".ipynb") for source in chapters(folder)]
    copy_sources(folder, pages)
    comparisons = []
    for path in stored:
        notebook = nbformat.read(path, as_version=4)
        if not all(cell.get("execution_count", True) for cell in notebook.cells):
            raise ValueError(f"{path} holds no complete run. 'nirb book' computes one.")
        comparisons += _comparisons(notebook, path.name)
        _typeset(notebook, pages / "notebooks" / path.stem)
        nbformat.write(notebook, pages / "notebooks" / path.name)
        (pages / "notebooks" / path.name).with_suffix(".py").unlink()
    if (page := pages / "book" / "reproduction.md").exists():
        text = page.read_text("utf-8").replace(COMPARISONS, "\n\n".join(comparisons))
        page.write_text(text, "utf-8")
    for earlier in (site, build / ".doctrees"):
        shutil.rmtree(earlier, ignore_errors=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += ["--config", str(pages / "book/_config.yml"), "--toc", str(pages / "book/_toc.yml")]
    command += ["--path-output", str(output), "-W", "--keep-going", "-q", str(pages)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Rendering failed.\n{done.stderr}")
    for path in stored:
        _offer_for_download(path, site / "_sources" / "notebooks")
    return site / "index.html"


def _offer_for_download(notebook: Path, folder: Path) -> None:
    """The download button gives the notebook as it ran, by way of ``_static/download.js``."""
    shutil.copy(notebook, folder)
    arguments = json.dumps([notebook.name, notebook.read_text("utf-8")])
    (folder / f"{notebook.name}.js").write_text(f"saveNotebook(...{arguments});", "utf-8")


def _comparisons(notebook: NotebookNode, name: str) -> list[str]:
    """A chapter's tables of paper beside book, under its title, with the profile that made them."""
    by_role = defaultdict(list)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if role := output.get("metadata", {}).get("nirb"):
            by_role[role].append(output.data.get("text/markdown", ""))
    if not by_role["comparison"]:
        return []
    title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
    profile = by_role["run"][0].partition(" (")[0]
    return [
        f"## {title}",
        f"From [the chapter](../notebooks/{name}). {profile}.",
        *by_role["comparison"],
    ]


def _typeset(notebook: NotebookNode, images: Path) -> None:
    """Make outputs into numbered figures, and move the profile and run time under the title."""
    run_notes = []
    for number, cell in enumerate(notebook.cells):
        kept: list[NotebookNode] = []
        for output in cell.get("outputs", []):
            role, data = output.get("metadata", {}).get("nirb"), output.get("data", {})
            if "text/html" in data:
                data["text/html"] = data["text/html"].replace(f'src="{ASSETS}/', 'src="../_static/')
            if role == "run":
                run_notes.append(f":::{{container}} run-note\n{data['text/markdown']}\n:::")
            elif role == "caption" and kept[-1].metadata.get("nirb") == "figure":
                image = images / f"{images.name}-{number}-{len(kept)}.png"
                kept[-1].data = _figure(kept[-1], data["text/markdown"], image)
            else:
                if role == "caption":
                    data["text/markdown"] = (
                        f":::{{container}} caption\n{data['text/markdown']}\n:::"
                    )
                kept.append(output)
        if cell.cell_type == "code":
            cell.outputs = kept
    first = next(cell for cell in notebook.cells if cell.cell_type == "markdown")
    title, _, rest = first.source.partition("\n\n")
    position = notebook.cells.index(first)
    notebook.cells[position : position + 1] = map(new_markdown_cell, [title, *run_notes, rest])


def _figure(output: NotebookNode, caption: str, image: Path) -> dict[str, str]:
    image.parent.mkdir(exist_ok=True)
    image.write_bytes(base64.b64decode(output.data["image/png"]))
    alt = json.dumps(output.metadata["alt"], ensure_ascii=False)
    target = f"{image.parent.name}/{image.name}"
    # Sphinx links an image that has a width to its file, so a tap on a phone enlarges it.
    with Image.open(image) as opened:
        options = f":alt: {alt}\n:width: {opened.width}px"
    return {"text/markdown": f"::::{{figure}} {target}\n{options}\n\n{caption}\n::::"}
