"""Digests of what files say.

Python is compared as parsed code, so comments, docstrings and formatting do not count.
"""

from __future__ import annotations

import ast
import hashlib
import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from nirb_core.files.cache import cache_folder
from nirb_core.files.whole import written_whole

#: The digest of a larger file is kept in the cache, so that no other process reads it again.
LARGE_BYTES = 10_000_000


def digest(value: Any) -> str:
    """The SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_state(path: Path) -> tuple[int, int, int]:
    """A file's size and its times of change, which differ once it has been written to."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digest(path: Path) -> str:
    """The digest of a file's content. A Python file with no code in it gives ``""``."""
    return _file_digest(path, *file_state(path))


@lru_cache(maxsize=100_000)
def _file_digest(path: Path, size: int, *times: int) -> str:
    if size > LARGE_BYTES:
        return _remembered_digest(path, size, *times)
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):  # A template need not be valid Python.
            tree = ast.parse(path.read_bytes())
            return digest(_code(tree)) if _code(tree.body) else ""
    return _sha256(path)


def _remembered_digest(path: Path, *state: int) -> str:
    note = cache_folder() / "digests" / digest([os.path.realpath(path), *state])
    if note.exists():
        return note.read_text()
    value = _sha256(path)
    with suppress(OSError):  # A cache that is read-only may still hold every run.
        note.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(note) as draft:
            draft.write_text(value)
    return value


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _code(node: Any) -> Any:
    """A syntax tree as plain data. Unlike ``ast.dump``, it omits the empty fields in which
    versions of Python differ."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", [part for part in map(_code, node.values) if part != "''"]]
    if isinstance(node, ast.AST):
        fields = {name: _code(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]
    if isinstance(node, list):
        return [_code(item) for item in node if not is_docstring(item)]
    return node


def is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def input_files(patterns: list[str], folder: Path) -> dict[str, Path]:
    """The files that a manifest's ``inputs`` name. A folder stands for everything in it."""
    files: dict[str, Path] = {}
    for pattern in patterns:
        anchor = Path(pattern).anchor
        root = Path(anchor) if anchor else folder
        matches = list(root.glob(Path(pattern).as_posix()[len(anchor) :]))
        matches += [inner for match in matches if match.is_dir() for inner in match.rglob("*")]
        matches = [path for path in matches if path.is_file() and "__pycache__" not in path.parts]
        if not matches:
            raise ValueError(f"The input {pattern!r} matches no file in {root}.")
        files |= {path.relative_to(root).as_posix(): path for path in matches}
    return files
