"""A book's folder, which holds ``book/`` and ``notebooks/``."""

from __future__ import annotations

import importlib.util
import shutil
from importlib import resources
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from ..runner.manifest import built_in_studies

PARTS = {"book": "nirb_book", "notebooks": "nirb_notebooks"}
#: The tags of cells whose code a page does not show at first.
FOLDED = {"hide-input", "remove-input", "remove-cell"}
#: Chapters that need a package which has no wheel for some systems, and the program in it.
OPTIONAL = {"18_doublet": ("ogs", "OpenGeoSys")}
_NOT_SOURCES = shutil.ignore_patterns("__init__.py", "__pycache__", ".*", "*.ipynb")


def chapters(folder: Path) -> list[Path]:
    """The chapters' sources, in order."""
    if not (folder / "book" / "_toc.yml").is_file():
        raise ValueError(f"{folder.resolve()} holds no book. 'nirb init DIR' lays one out.")
    return sorted((folder / "notebooks").glob("[0-9][0-9]_*.py"))


def missing_program(chapter: Path) -> str | None:
    """The program without which a chapter cannot run here, if there is one."""
    if chapter.stem not in OPTIONAL:
        return None
    package, program = OPTIONAL[chapter.stem]
    return None if importlib.util.find_spec(package) else program


def title(notebook: NotebookNode) -> str:
    """A chapter's heading."""
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ")


def copy_sources(folder: Path, target: Path) -> None:
    """Make ``target`` a copy of a book's sources, without stored results."""
    shutil.rmtree(target, ignore_errors=True)
    for part in PARTS:
        shutil.copytree(folder / part, target / part, ignore=_NOT_SOURCES)


def read_chapter(source: Path) -> NotebookNode:
    """A chapter as a notebook with no outputs, with its hidden cells folded in JupyterLab too."""
    notebook = jupytext.read(source)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        if FOLDED & set(cell.metadata.get("tags", [])):
            cell.metadata["jupyter"] = {"source_hidden": True}
    notebook.metadata = {
        # JupyterLab writes this name on opening a notebook, so any other would change the file.
        "kernelspec": {
            "display_name": "Python 3 (ipykernel)",
            "language": "python",
            "name": "python3",
        },
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        # Jupytext keeps the folds through a sync only if the notebook itself has these filters.
        "jupytext": {"cell_metadata_filter": "tags,-all", "notebook_metadata_filter": "-all"},
    }
    return notebook


def lay_out(target: Path, student: bool = False) -> None:
    """Copy the installed book's sources into a new folder; for students, without solutions."""
    if taken := [
        str(target / part) for part in (*PARTS, "data_manifests") if (target / part).exists()
    ]:
        raise ValueError(f"{taken[0]} exists already. Choose another folder.")
    for part, package in PARTS.items():
        shutil.copytree(str(resources.files(package)), target / part, ignore=_NOT_SOURCES)
    (target / "data_manifests").mkdir()
    for study in built_in_studies():
        manifest = resources.files("nirb_data") / f"{study}.yml"
        (target / "data_manifests" / manifest.name).write_bytes(manifest.read_bytes())
    for source in chapters(target):
        notebook = read_chapter(source)
        if student:
            notebook.cells = [
                cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", [])
            ]
            jupytext.write(notebook, source, fmt="py:percent")
        nbformat.write(notebook, source.with_suffix(".ipynb"))
