"""What a chapter reads from the book's data folder."""

import json
from importlib import resources
from pathlib import Path
from typing import Any

from ..files.strict_yaml import load_yaml
from .text import say


def manifest(study: str) -> None:
    """Show the manifest of one of the book's studies."""
    text = (resources.files("nirb_data") / f"{study}.yml").read_text("utf-8")
    say(
        f"```yaml\n{text}```\n\n"
        f"To change this study, edit `data_manifests/{study}.yml`, and give `simulate` that "
        "file's path in place of the study's name."
    )


def published(study: str) -> dict[str, Any]:
    """Numbers typed from publications, with their sources."""
    return load_yaml(Path(str(resources.files("nirb_data") / "published" / f"{study}.yml")))


def measured(name: str) -> dict[str, Any]:
    """Results of a benchmark that is too slow to run with the book, with its hardware."""
    return json.loads((resources.files("nirb_data") / "measured" / f"{name}.json").read_bytes())
