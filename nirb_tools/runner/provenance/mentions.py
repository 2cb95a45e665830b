"""The files and programs that a command, its templates and its scripts name.

What another process opens cannot be observed, so every word that names something is taken for a
dependency. A word too many costs at worst a needless rerun.
"""

from __future__ import annotations

import ast
import glob
import os
import re
import tempfile
from collections.abc import Container, Iterable
from functools import lru_cache
from pathlib import Path

from nirb_core.files.cache import cache_folder

from .dependencies import LIBRARY, PROGRAM, Surroundings
from .fingerprint import file_state, is_docstring
from .imports import installed_libraries, is_python, parse, shebang, source_files, unfound_imports

#: Stands for the manifest's folder in a text, so that paths from there are known as relative.
HERE = "\ue000"
#: Launchers and the system's own tools. An update of these should not discard an ensemble.
TOOLS = frozenset(
    """mpirun mpiexec srun sbatch salloc aprun jsrun ibrun nice env time timeout taskset numactl
    nohup stdbuf sh bash dash zsh python python3 awk basename cat chmod cp cut date dirname echo
    false file find grep gzip head hostname ln ls mkdir mv printf pwd readlink rm sed sleep sort
    tail tar tee test touch tr true uname wc which xargs nirb [""".split()  # noqa: SIM905
)
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/share")
_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
SCRIPTS = (".sh", ".bash", ".bat", ".cmd", ".ps1", ".jl", ".m", ".r", ".pl", ".tcl")
_MAX_SCRIPT_BYTES = 1_000_000
#: One line that is not too long, and not a mere number.
_MIGHT_BE_PATH = re.compile(r"(?![-+]?\d[\d.]*([eEdD][-+]?\d+)?$)[^\n\0]{1,1000}")
_STARTS_PROCESSES = re.compile(r"\bsubprocess\b|\bos\.(system|popen|exec|spawn)|\bwhich\(")


def words(text: str) -> set[str]:
    """All that might be a path: the text itself, its quoted parts and its bare words."""
    found = {text, *re.findall(r"""[^\s"'`=,;()<>\[\]{}|&]+""", text)}
    found |= {*re.findall(r'"([^"\n]*)"', text), *re.findall(r"'([^'\n]*)'", text)}
    found |= {rest.strip() for rest in re.findall(rf"{HERE}.*", text)}
    return {word for word in found if _MIGHT_BE_PATH.fullmatch(word)}


def script_words(path: Path) -> frozenset[str]:
    """The words in a script. In Python, only strings count."""
    return _script_words(path, file_state(path))


@lru_cache(maxsize=4096)
def _script_words(path: Path, state: object) -> frozenset[str]:
    if not is_python(path):
        text = path.read_text("utf-8", errors="replace")
        return frozenset(words(re.sub(r"(?m)^\s*#.*", "", text)))
    found: set[str] = set()
    pending: list[ast.AST] = [parse(path)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found |= words(node.value)
        pending += [child for child in ast.iter_child_nodes(node) if not is_docstring(child)]
    return frozenset(found)


def is_script(path: Path) -> bool:
    if path.stat().st_size > _MAX_SCRIPT_BYTES:
        return False
    return path.suffix.lower() in (".py", *SCRIPTS) or bool(shebang(path))


def belongs_to_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (*_SYSTEM, cache_folder()))


class Mentions:
    """Gathers the names of dependencies, following each script into those that it names."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.names: set[str] = set()
        self._surroundings = surroundings
        self._words: set[str] = set()
        self._followed: set[Path] = set()
        #: Folders to which some script might join some word.
        self._bases: set[Path] = set()

    def command(self, command: Iterable[str], whole_folders: bool = True) -> None:
        """A command names programs, files and folders."""
        found = {word for text in command for word in words(text)}
        self._programs(found)
        self._paths(found, whole_folders)

    def text(self, text: str, whole_folders: bool = True) -> None:
        """A template or a setting names files and folders."""
        self._paths(words(text), whole_folders)

    def script(self, path: Path, programs: bool = True) -> None:
        """A script names files, libraries and programs. It is not itself noted."""
        if not is_script(path):
            return
        try:
            found = script_words(path)
        except ValueError:  # It is for another Python than ours, and counts byte by byte.
            return
        self._paths(found, whole_folders=False)
        self.names |= {LIBRARY + name for name in installed_libraries(path)}
        for name in unfound_imports(path):
            self._words |= {name, f"{name}.py", f"../{name}", f"../{name}.py"}
        if not programs:
            return
        if not is_python(path) or _STARTS_PROCESSES.search(path.read_text("utf-8", "replace")):
            self._programs(found)
        else:
            # A library may start one for it, as flopy does "mf6". But "size" is only a word.
            self._programs(found, except_in=_SYSTEM_PROGRAMS)

    def input_file(self, path: Path) -> None:
        """An input file may name others, as a template does. A large one is taken for data."""
        if path.stat().st_size <= _MAX_SCRIPT_BYTES and not is_script(path):
            self.text(path.read_text("utf-8", "replace"), whole_folders=False)

    def search(self, base: Path) -> None:
        """Also take each word for a path that starts in this folder."""
        self._bases.add(base)

    def gathered(self) -> set[str]:
        tried: set[tuple[Path, str]] = set()
        while untried := {(base, word) for base in self._bases for word in self._words} - tried:
            tried |= untried
            for base, word in untried:
                # "$HERE/solver" in a shell script, or f"{here}/solver" in Python.
                relative = re.sub(r"^(\$\w+)?[/\\]", "", word)
                if relative.strip("./\\"):
                    self._path(base / relative, whole_folder=True)
        return self.names

    def _programs(self, found: Iterable[str], except_in: Container[str] = ()) -> None:
        for word in found:
            if re.fullmatch(r"[\w.+-]+", word) and not self._is_tool(word):
                program = self._surroundings.which(word)
                if not program or str(program.parent) in except_in:
                    continue
                if not self._surroundings.ignores(program):
                    self.names.add(f"{PROGRAM}{program}")
                    self._follow(program)

    @staticmethod
    def _is_tool(name: str) -> bool:
        return name.partition(".")[0] in TOOLS  # As in mpirun.mpich, or python3.12.

    def _paths(self, found: Iterable[str], whole_folders: bool) -> None:
        for word in found:
            if word.startswith(HERE):
                path = Path(word.removeprefix(HERE).lstrip("/\\"))
                self._path(path, whole_folders)
                if not os.path.exists(self._surroundings.folder / path):
                    # The stem of several files, such as mesh.node and mesh.ele.
                    pattern = glob.escape(str(path)) + ".*"
                    for match in glob.glob(pattern, root_dir=self._surroundings.folder):
                        self._path(Path(match), whole_folders)
                continue
            self._words.add(word)
            path = Path(os.path.expanduser(os.path.expandvars(word)))
            if path.is_absolute() and len(path.parts) > 2:
                self._path(path, whole_folders)

    def _path(self, path: Path, whole_folder: bool) -> None:
        folder = self._surroundings.folder
        place = Path(os.path.normpath(folder / path))
        if belongs_to_system(place) or self._surroundings.ignores(place):
            return
        if os.path.isfile(place) and os.access(place, os.R_OK):
            if not (place.parent.name == "bin" and self._is_tool(place.name)):
                self.names.add(path.as_posix())
                self._follow(path)
        elif os.path.isdir(place):
            # These hold the ensemble's own output, and much else.
            busy = (folder, cache_folder(), Path.home(), Path(tempfile.gettempdir()))
            if whole_folder and not any(inner.is_relative_to(place) for inner in busy):
                self.names.add(path.as_posix())
            else:
                self.search(Path(os.path.normpath(path)))

    def _follow(self, path: Path) -> None:
        """Look into a script that runs where it lies, and so finds what lies beside it."""
        place = self._surroundings.folder / path
        if path in self._followed or not os.access(place, os.R_OK) or not is_script(place):
            return
        self._followed.add(path)
        self.script(place)
        real = place.resolve()
        home = path.parent if not place.is_symlink() else real.parent
        if home.name != "bin":
            self.search(home)
        try:
            modules = source_files("__main__", real, real.parent).values()
        except ValueError:
            return
        for module in set(modules) - {real}:
            beside = module.is_relative_to(real.parent)
            self.names.add(
                (home / module.relative_to(real.parent) if beside else module).as_posix()
            )
            self.script(module)
