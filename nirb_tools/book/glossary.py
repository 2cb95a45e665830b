"""Links between the chapters and the glossary.

A chapter writes ``[modes](../book/glossary.md#mode)``, which JupyterLab can follow too. The anchor
is the entry's name in lower case, with hyphens.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from nbformat import NotebookNode

LINK = re.compile(r"\[([^\[\]]+)\]\(\.\./book/glossary\.md#([^)]+)\)")
#: An entry's name, and its indented definition.
ENTRY = re.compile(r"^(\w.*)\n((?:  .*\n)+)", re.MULTILINE)


def link(glossary: str, notebooks: Mapping[str, NotebookNode]) -> str:
    """Point the notebooks' links at their entries, and return the glossary with links back."""
    entries = {_anchor(name): name for name, _ in ENTRY.findall(glossary)}
    used_in: dict[str, list[str]] = defaultdict(list)

    def as_term(chapter: str, link: re.Match[str]) -> str:
        words, anchor = link.groups()
        if anchor not in entries:
            raise ValueError(f"{chapter} links to {anchor!r}, which the glossary lacks.")
        if chapter not in used_in[anchor]:
            used_in[anchor].append(chapter)
        return f"{{term}}`{words} <{entries[anchor]}>`"

    for chapter, notebook in notebooks.items():
        for holder, key in _markdown(notebook):
            holder[key] = LINK.sub(partial(as_term, chapter), holder[key])

    def with_chapters(entry: re.Match[str]) -> str:
        links = [f"[{int(c[:2])}](../notebooks/{c}.ipynb)" for c in used_in[_anchor(entry[1])]]
        if not links:
            return entry[0]
        return f"{entry[0]}  See chapter{'s' if len(links) > 1 else ''} {', '.join(links)}.\n"

    return ENTRY.sub(with_chapters, glossary)


def _markdown(notebook: NotebookNode) -> Iterator[tuple[NotebookNode, str]]:
    """Where a notebook has Markdown: in its text cells, and in what its code says."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield cell, "source"
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                yield output.data, "text/markdown"


def _anchor(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))
