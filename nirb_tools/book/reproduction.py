"""The reproduction page: the chapters' comparisons with the papers, gathered by kind."""

from collections.abc import Iterator, Mapping

from nbformat import NotebookNode

from .sources import title
from .typesetting import COMPARISONS, boxed, label, role


def fill_in(page: str, notebooks: Mapping[str, NotebookNode]) -> str:
    """Replace the page's comments, such as ``% findings``, by the chapters' tables."""
    page = page.replace("% count\n", _count(notebooks))
    for kind in COMPARISONS:
        page = page.replace(f"% {kind}\n", "".join(_sections(kind, notebooks)))
    return page


def _outputs(notebook: NotebookNode, kind: str) -> list[NotebookNode]:
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [output for output in outputs if role(output) == kind]


def _count(notebooks: Mapping[str, NotebookNode]) -> str:
    lines = ["| chapter | paper | findings | reproduced | profile |", "|---|---|--:|--:|---|"]
    total = reproduced = 0
    for name, notebook in notebooks.items():
        for table in _outputs(notebook, "findings"):
            about = table.metadata
            profile = _outputs(notebook, "run")[0].data["text/markdown"].split()[0].strip("*")
            link = f"{{ref}}`{title(notebook)} <{label(name, 'findings')}>`"
            cells = [link, about["paper"], about["count"], about["reproduced"], profile.lower()]
            lines.append(f"| {' | '.join(map(str, cells))} |")
            total, reproduced = total + about["count"], reproduced + about["reproduced"]
    return "\n".join([*lines, f"| **all** | | **{total}** | **{reproduced}** | |\n"])


def _sections(kind: str, notebooks: Mapping[str, NotebookNode]) -> Iterator[str]:
    for name, notebook in notebooks.items():
        if tables := _outputs(notebook, kind):
            yield f"### {title(notebook)}\n\n"
            yield from (boxed(table.data["text/markdown"], kind) + "\n\n" for table in tables)
            yield f"{{ref}}`This table in its chapter <{label(name, kind)}>`.\n\n"
