"""Find the Python code behind a module or a script, without running any of it."""

from __future__ import annotations

import ast
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from .fingerprint import file_state

#: Libraries that nearly every script uses. An upgrade of these should not discard an ensemble.
COMMON_LIBRARIES = frozenset(
    """h5py lxml matplotlib meshio netCDF4 numba numpy pandas platformdirs pooch psutil pyproj
    pyvista scipy threadpoolctl tqdm vtk vtkmodules xarray yaml""".split()  # noqa: SIM905
)
_NEVER_TRUE = ("TYPE_CHECKING", "typing.TYPE_CHECKING")


def parse(path: Path) -> ast.Module:
    return _parse(path, file_state(path))


@lru_cache(maxsize=256)
def _parse(path: Path, state: object) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}.") from None


def shebang(path: Path) -> bytes:
    """The line ``#!...`` that names a script's interpreter. Other files give ``b""``."""
    with path.open("rb") as file:
        line = file.readline(500)
    return line if line.startswith(b"#!") else b""


def is_python(path: Path) -> bool:
    return path.suffix == ".py" or b"python" in shebang(path)


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def installed_libraries(script: Path) -> set[str]:
    """The installed packages that a file imports, other than the common ones."""
    imported = imported_files("__main__", script, script.parent)
    names = {name.partition(".")[0] for name, path in imported.items() if is_installed(path)}
    return names - COMMON_LIBRARIES


def unfound_imports(script: Path) -> set[str]:
    """What a file imports from no known place, and so perhaps by adding to ``sys.path``."""
    nodes = _executed(parse(script)) if is_python(script) else ()
    names = {name.partition(".")[0] for name in _named(nodes, "__main__", script)}
    names -= sys.stdlib_module_names
    return {name for name in names if not find_module(name, script.parent)}


def installed_version(package: str) -> str | None:
    """The version of what ``import package`` gives, or None if pip does not know it."""
    try:
        return " ".join(map(importlib.metadata.version, _distributions().get(package, [package])))
    except importlib.metadata.PackageNotFoundError:
        return None


_distributions = cache(importlib.metadata.packages_distributions)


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
    The packages above a module count, since Python runs them first. The standard library and
    other installed packages are left out.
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
        for imported, source in imported_files(module, file, folder).items():
            own = imported.partition(".")[0] == name.partition(".")[0]
            if imported not in found and (own or not is_installed(source)):
                pending[imported] = source
    return found


def imported_files(module: str, path: Path, folder: Path) -> dict[str, Path]:
    """The modules that one file imports, but for the standard library."""
    if not is_python(path):
        return {}
    nodes = list(_executed(parse(path)))
    names = {*_with_parents(_package(module, path)), *_named(nodes, module, path)}
    found = _located(names, folder)
    # A package that loads its names on first use, as nirb_tools does, lists them for type checkers.
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.name for node in nodes if isinstance(node, ast.alias)}
    for package, source in dict(found).items():
        if source.name == "__init__.py" and not is_installed(source):
            offers = [
                node
                for node in ast.walk(parse(source))
                if isinstance(node, ast.ImportFrom)
                and any((alias.asname or alias.name) in used for alias in node.names)
            ]
            found |= _located(_named(offers, package, source), folder)
    return found


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """All the nodes of a syntax tree, but for those under ``if TYPE_CHECKING``."""
    yield node
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_TRUE:
        children = node.orelse
    for child in children:
        yield from _executed(child)


def _named(nodes: Iterable[ast.AST], module: str, path: Path) -> Iterator[str]:
    """The full names in a module's import statements. Some are of functions, not of modules."""
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _with_parents(alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            package = _package(module, path)
            base = package[: len(package) - node.level + 1] if node.level else []
            base += node.module.split(".") if node.module else []
            for alias in node.names:
                yield from _with_parents([*base, alias.name])


def _package(module: str, path: Path) -> list[str]:
    return module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]


def _with_parents(parts: list[str]) -> list[str]:
    """Python runs ``a`` and ``a.b`` before ``a.b.c``."""
    return [".".join(parts[: i + 1]) for i in range(len(parts))]


def _located(names: Iterable[str], folder: Path) -> dict[str, Path]:
    found = {}
    for name in set(names):
        top = name.partition(".")[0]
        is_standard = top in sys.stdlib_module_names and not _module_file(folder / top)
        if not is_standard and (source := find_module(name, folder)):
            found[name] = source
    return found
