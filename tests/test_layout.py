"""Data flows one way, and so do imports."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from pkgutil import resolve_name as look_up

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "package, forbidden",
    [
        ("nirb_core", {"nirb_cases", "nirb_tools", "nirb_data", "matplotlib", "click"}),
        ("nirb_cases", {"nirb_core", "nirb_tools", "matplotlib"}),
    ],
)
def test_a_package_imports_nothing_from_above(package, forbidden):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert "numpy" in imported
    assert not forbidden & {name.partition(".")[0] for name in imported}


def test_the_runner_knows_no_solver_and_the_library_no_framework():
    code = "import sys, nirb_core, nirb_tools.runner.ensemble; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nirb_cases", "keras", "tensorflow", "sklearn", "numba"} & set(loaded)


def _core_imports():
    """For each module of the core, the others that it imports, wherever in the file it does so."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "nirb_core").rglob("*.py")
    }
    graph = {}
    for module, path in paths.items():
        package, named = ".".join(path.parent.relative_to(ROOT).parts), set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                inner = {f"{source}.{alias.name}" for alias in node.names}
                named |= inner if inner <= paths.keys() else {source}
        folders = {name.rpartition(".")[0] for name in named} - {"nirb_core", package}
        graph[module] = (named | folders) & paths.keys()  # A folder's __init__ runs first.
    return graph


def test_the_core_has_no_import_cycle():
    graph = _core_imports()
    assert {"nirb_core.pod", "nirb_core.uncertainty"} <= graph["nirb_core.recipe"]
    TopologicalSorter(graph).prepare()


def test_every_name_in_the_reference_exists():
    page = (ROOT / "book" / "api.md").read_text("utf-8")
    entries = re.findall(r"\.\. auto\w+:: (nirb_core[\w.]+).*(?:\n +:members: (.*))?", page)
    assert len(entries) > 15
    for name, members in entries:
        found = look_up(name)
        assert all(hasattr(found, member) for member in re.findall(r"\w+", members)), name
