"""Turn executed chapters into the book's pages."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from . import download, glossary, reproduction
from .sources import chapters, copy_sources, missing_program
from .typesetting import add_under_title, boxed, typeset


def render(folder: Path, output: Path) -> Path:
    """Render the stored results in ``folder`` to ``output/_build/html``. A warning is an error."""
    output = output.resolve()  # Sphinx takes relative paths from the sources' folder.
    pages, site = output / "_build" / "pages", output / "_build" / "html"
    stored = [source.with_suffix(".ipynb") for source in chapters(folder)]
    notebooks = {path.stem: _results(path) for path in stored}
    copy_sources(folder, pages)
    for name, complete in (("glossary", glossary.link), ("reproduction", reproduction.fill_in)):
        page = pages / "book" / f"{name}.md"
        page.write_text(complete(page.read_text("utf-8"), notebooks), "utf-8")
    for name, notebook in notebooks.items():
        typeset(notebook, pages / "notebooks" / name)
        nbformat.write(notebook, pages / "notebooks" / f"{name}.ipynb")
        (pages / "notebooks" / f"{name}.py").unlink()
    _run_sphinx(pages, output)
    for path in stored:
        download.offer(path, site / "_sources" / "notebooks")
    return site / "index.html"


def _results(path: Path) -> NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    if all(cell.get("execution_count", True) for cell in notebook.cells):
        return notebook
    if program := missing_program(path):
        note = f"**This page has no results**, since {program} is not installed."
        add_under_title(notebook, [boxed(note, "run-note")])
        return notebook
    raise ValueError(f"{path} holds no complete run. 'nirb book' computes one.")


def _run_sphinx(pages: Path, output: Path) -> None:
    for earlier in ("html", ".doctrees"):
        shutil.rmtree(output / "_build" / earlier, ignore_errors=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += ["--config", str(pages / "book/_config.yml"), "--toc", str(pages / "book/_toc.yml")]
    command += ["--path-output", str(output), "-W", "--keep-going", "-q", str(pages)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Rendering failed.\n{done.stderr}")
