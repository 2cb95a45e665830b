"""Which files decide a forward model's results, and digests of what they say.

Python is compared as parsed code, so comments, docstrings and formatting do not count.
"""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any


def digest(value: Any) -> str:
    """The SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file's content. A Python file with no code in it gives ``""``."""
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _file_digest(path: Path, *state: int) -> str:
    if path.suffix == ".py":
        tree = _parse(path)
        return digest(_code(tree)) if _code(tree.body) else ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}.") from None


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
        return [_code(item) for item in node if not _is_docstring(item)]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def find_module(name: str, folder: Path) -> Path | None:
    """A module's file, without importing it. One in ``folder`` comes before an installed one."""
    top, *rest = name.split(".")
    if local := _module_file(folder.joinpath(top, *rest)):
        return local
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        return Path(spec.origin) if spec.has_location and spec.origin and not rest else None
    files = (_module_file(Path(root, *rest)) for root in spec.submodule_search_locations)
    return next(filter(None, files), None)


def _module_file(stem: Path) -> Path | None:
    candidates = [stem / "__init__.py"]
    candidates += [stem.with_name(stem.name + end) for end in (*EXTENSION_SUFFIXES, ".py")]
    return next((path for path in candidates if path.is_file()), None)


def source_files(name: str, path: Path, folder: Path) -> dict[str, Path]:
    """The code behind the module ``name`` at ``path``, by module name.

    That is the module, or the whole package if it is one, and whatever those import in turn from
    the same top-level package, from ``folder``, or from anywhere else that is edited in place.
    The standard library and other installed packages are left out.
    """
    pending = {name: path}
    if path.name == "__init__.py":
        for file in path.parent.rglob("*.py"):
            parts = file.relative_to(path.parent).with_suffix("").parts
            if all(part.isidentifier() for part in parts):
                pending[".".join((name, *parts)).removesuffix(".__init__")] = file
    found: dict[str, Path] = {}
    while pending:
        module, file = pending.popitem()
        found[module] = file
        for imported, source in _imports(module, file, folder):
            own = imported.partition(".")[0] == name.partition(".")[0]
            installed = not {"site-packages", "dist-packages"}.isdisjoint(source.parts)
            if imported not in found and (own or not installed):
                pending[imported] = source
    return found


def _imports(module: str, path: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    if path.suffix != ".py":
        return
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    names: set[str] = set()
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                parts = alias.name.split(".")
                names.update(".".join(parts[: i + 1]) for i in range(len(parts)))
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            for alias in node.names if base else ():
                member = f"{base}.{alias.name}"
                names.add(member if find_module(member, folder) else base)
    for name in names:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names and not _module_file(folder / top):
            continue
        if source := find_module(name, folder):
            yield name, source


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
