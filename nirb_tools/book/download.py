"""The notebook behind a page's download button."""

import base64
import html
import json
import re
from pathlib import Path

import nbformat

from ..chapter.media import ASSETS

SOURCE = re.compile(rf'src="({ASSETS}/[^"]+)"')


def offer(path: Path, folder: Path) -> None:
    """Put a notebook as it ran into ``folder``, with its animations and sliders inside it.

    Beside it goes a script with the same text, which ``_static/download.js`` needs.
    """

    def inline(match: re.Match[str]) -> str:
        asset = path.parent / match[1]
        if asset.suffix == ".html":
            return f'srcdoc="{html.escape(asset.read_text("utf-8"))}"'
        data = base64.b64encode(asset.read_bytes()).decode()
        return f'src="data:image/{asset.suffix[1:]};base64,{data}"'

    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output.data["text/html"] = SOURCE.sub(inline, output.data["text/html"])
    text = nbformat.writes(notebook) + "\n"
    (folder / path.name).write_text(text, "utf-8")
    arguments = json.dumps([path.name, text])
    (folder / f"{path.name}.js").write_text(f"saveNotebook(...{arguments});", "utf-8")
