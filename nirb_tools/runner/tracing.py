"""Observe which files a Python function opens and which programs it starts.

Python announces these as audit events (PEP 578). Compiled libraries and other processes announce
nothing: for those there are the workspace's reading times, and the paths that the code names.
"""

from __future__ import annotations

import glob
import importlib.util
import os
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .provenance.dependencies import LIST, Surroundings, Watch
from .provenance.imports import is_installed
from .provenance.mentions import HERE, Mentions, belongs_to_system
from .workspace import Workspace

#: Our own packages are compared by the names of their modules, wherever they lie.
_OWN = ("nirb_core", "nirb_cases", "nirb_tools", "nirb_data")
#: For each event that starts a process, the position of its command among the arguments.
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.exec": 1}
_EVENTS = {
    *_COMMANDS,
    *("open", "import", "ctypes.dlopen", "sqlite3.connect"),
    *("tempfile.mkdtemp", "tempfile.mkstemp"),
    *("os.listdir", "os.scandir", "glob.glob", "pathlib.Path.glob"),
}


class Tracer:
    """Tells a :class:`Watch` of what is used outside the workspace, and notes what is inside."""

    def __init__(self, surroundings: Surroundings, workspace: Workspace, watch: Watch) -> None:
        self._surroundings, self._watch = surroundings, watch
        self._workspace = workspace
        #: In the workspace: files that were read before being written, and the reverse.
        self.read: set[Path] = set()
        self.overwritten: set[Path] = set()
        self._made: set[Path] = set()
        self._active = False
        self._inside_hook = threading.local()
        self._libraries = [Path(sysconfig.get_path("stdlib"))]
        self._libraries += [Path.home() / name for name in (".cache", ".config", "Library")]
        for name in _OWN:
            if spec := importlib.util.find_spec(name):
                self._libraries += map(Path, spec.submodule_search_locations or ())
        sys.addaudithook(self._hook)

    @contextmanager
    def tracing(self) -> Iterator[None]:
        self._active = True
        try:
            yield
        finally:
            self._active = False

    def _hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self._active or getattr(self._inside_hook, "now", False):
            return
        self._inside_hook.now = True
        try:
            with suppress(OSError):  # The function is about to meet the same error.
                self._note(event, arguments)
        finally:
            self._inside_hook.now = False

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _COMMANDS:
            self._started(arguments[_COMMANDS[event]])
            return
        path = arguments[1] if event == "import" else arguments[0]
        if event in ("os.listdir", "os.scandir") and path is None:
            path = "."
        if not isinstance(path, str | bytes | os.PathLike):  # Such as a file descriptor.
            return
        path = Path(os.path.abspath(os.fsdecode(path)))
        if event == "open":
            self._opened(path, flags=arguments[2])
        elif event in ("import", "ctypes.dlopen", "sqlite3.connect"):
            if path.is_file():
                self._opened(path, os.O_RDONLY)
        elif event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            self._made.add(path)
        elif event == "glob.glob":
            self._listed(path)
        elif event == "pathlib.Path.glob":
            self._listed(path / arguments[1])
        elif not _is_importing():
            self._listed(Path(glob.escape(str(path)), "*"))

    def _opened(self, path: Path, flags: int) -> None:
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = path.parent.with_name(path.name.partition(".")[0] + ".py")
        name = self._name(path)
        if name is None or path.is_dir() or _is_looking_for_packages():
            return
        reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
        if not path.is_relative_to(self._workspace.folder):
            if reads:
                self._watch.add(name.as_posix())
            else:
                self._made.add(path)
                self._watch.discard(name.as_posix())
        elif reads and name not in self.overwritten:
            # A file that the run made is no input. One that it misses may be, next time.
            if (self._surroundings.folder / name).exists() or not path.exists():
                self.read.add(name)
        elif flags & os.O_TRUNC and name not in self.read and not self._workspace.was_read(name):
            self.overwritten.add(name)

    def _listed(self, pattern: Path) -> None:
        if (name := self._name(pattern)) and not _is_looking_for_packages():
            self._watch.add(LIST + name.as_posix())

    def _started(self, command: Any) -> None:
        words = [command] if isinstance(command, str | bytes | os.PathLike) else command
        texts = [os.fsdecode(word).replace(str(self._workspace.folder), ".") for word in words]
        if texts and self._surroundings.which(Path(texts[0]).name) == Path(texts[0]):
            texts.append(Path(texts[0]).name)  # The caller may have found it on the PATH.
        mentions = Mentions(self._surroundings)
        mentions.command(texts)
        for word in {word for text in texts for word in text.split()}:
            if word.startswith(".."):
                mentions.text(f"{HERE}/{word}")
            elif os.path.isfile(word) and not os.path.isabs(word):
                mentions.script(Path(word).absolute())
                mentions.input_file(Path(word).absolute())
        for name in mentions.gathered():
            if self._made.isdisjoint([Path(name), *Path(name).parents]):
                self._watch.add(name)

    def _name(self, path: Path) -> Path | None:
        """The name of a path as a dependency, or None if it is not the user's to change."""
        if "__pycache__" in path.parts or not self._made.isdisjoint([path, *path.parents]):
            return None
        if path.is_relative_to(self._workspace.root):
            name = Path(os.path.relpath(path, self._workspace.folder))
            return None if is_installed(name) else name
        if is_installed(path) or belongs_to_system(path):
            return None
        return None if any(map(path.is_relative_to, self._libraries)) else path


def _is_importing() -> bool:
    """Whether Python's own search for modules caused the event that is being noted."""
    return sys._getframe(3).f_code.co_filename.startswith("<frozen importlib")


def _is_looking_for_packages() -> bool:
    """Whether a library is going through the installed packages, as Numba does for plug-ins."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return any(name in ("importlib.metadata", "importlib_metadata") for name in callers)
