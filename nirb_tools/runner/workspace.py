"""A worker's copy of the manifest's folder, in which a Python function runs.

Links would be cheaper than copies, but a solver would write through them. So each worker copies the
folder once, and puts it back in order before every run.
"""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from nirb_core.files.cache import cache_folder

from .provenance.dependencies import Surroundings
from .provenance.fingerprint import file_state

#: Beyond these, a file or folder is copied only if the forward model names it.
MAX_BYTES, MAX_FILES = 100_000_000, 2_000
#: How many levels of ``..`` lead to the same files as they do from the manifest.
LEVELS = 3
#: Each copy is dated as last read a day into 1970, so that reading it shows.
_UNREAD_NS = 86_400 * 10**9


class Workspace:
    """The copy is ``folder``. Names of files are relative to it, as they are to the manifest."""

    def __init__(self, surroundings: Surroundings, scratch: Path) -> None:
        self._surroundings, self._origin = surroundings, surroundings.folder
        #: Holds the copy, below the links that stand for its neighbours.
        self.root = scratch.resolve() / "root"
        self.folder = _mirror_parents(self._origin, self.root)
        self.shows_reading = _shows_reading(scratch)
        #: What is too large to copy unasked.
        self.left_out: list[str] = []
        #: For each copy, the state of the original and its own state when it was made.
        self._copies: dict[Path, tuple[object, object]] = {}
        self._too_large: set[Path] = set()
        self._adopted: set[Path] = set()
        self._adopted_folders: set[str] = set()

    def refresh(self, words: Collection[str]) -> None:
        """Make the copy like the original. ``words`` are those that the forward model uses."""
        wanted = set()
        for entry in self._chosen(words):
            for path in self._surroundings.walk(entry):
                name = path.relative_to(self._origin)
                if path.is_dir():  # Even an empty one, which a run may write to.
                    (self.folder / name).mkdir(exist_ok=True)
                    for ignored in filter(self._surroundings.ignores, path.iterdir()):
                        _link(self.folder / name / ignored.name, ignored)
                else:
                    wanted.add(name)
        for name in set(self._copies) - wanted:
            (self.folder / name).unlink(missing_ok=True)
            del self._copies[name]
        for name in wanted - self._adopted:
            with suppress(FileNotFoundError):  # An editor's draft, say, may be gone already.
                self._copy(name)

    def _copy(self, name: Path) -> None:
        original, copy = self._origin / name, self.folder / name
        state = file_state(original)
        if self._copies.get(name) == (state, _state(copy)):
            return
        copy.unlink(missing_ok=True)
        shutil.copy(original, copy)
        os.utime(copy, ns=(_UNREAD_NS, state[1]))
        self._copies[name] = state, _state(copy)

    def _chosen(self, words: Collection[str]) -> Iterator[Path]:
        """The entries to copy: those that are named, and the smallest of the others."""
        heads = {Path(word).parts[0] for word in words if Path(word).parts}
        sizes = {}
        for entry in self._origin.iterdir():
            if os.path.exists(entry / "pyvenv.cfg") or self._surroundings.ignores(entry):
                _link(self.folder / entry.name, entry)
            elif entry.stem in heads or any(fnmatch(entry.name, head) for head in heads - {"*"}):
                yield entry
            elif entry.name not in (".git", "__pycache__") and entry != cache_folder():
                sizes[entry] = self._size(entry)
        self.left_out, total = [], 0.0
        for entry in sorted(sizes, key=sizes.__getitem__):
            total += sizes[entry]
            if total <= 1:
                yield entry
            else:
                self.left_out.append(entry.name)

    def _size(self, entry: Path) -> float:
        """As a share of the limits. What is past them is not measured again."""
        if entry in self._too_large:
            return math.inf
        share = 0.0
        for file in self._surroundings.walk(entry):
            with suppress(FileNotFoundError):
                share += max(file.stat().st_size / MAX_BYTES, 1 / MAX_FILES)
            if share > 1:
                self._too_large.add(entry)
                return math.inf
        return share

    def used(self) -> set[Path]:
        """The copies that were read, and those that were changed, perhaps after being read."""
        return {
            name
            for name, (_, state) in self._copies.items()
            if _state(self.folder / name) != state or self.was_read(name)
        }

    def was_read(self, name: Path) -> bool:
        if not (self.shows_reading and name in self._copies and (self.folder / name).exists()):
            return False
        return (self.folder / name).stat().st_atime_ns != _UNREAD_NS

    def is_outdated(self, name: Path) -> bool:
        """Whether the original has changed since it was copied."""
        return name in self._copies and _state(self._origin / name) != self._copies[name][0]

    def adopt(self) -> None:
        """Keep for all runs what has been written so far, as a module may do on import."""
        self._adopted = set(self._written())
        self._adopted_folders = {folder for folder, _, _ in os.walk(self.folder)}

    def move_written(self, target: Path) -> bool:
        """Move what a run wrote to ``target``, and say whether there was anything."""
        written = [name for name in self._written() if name not in self._adopted]
        for name in written:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, target / name)
        for folder, _, _ in os.walk(self.folder, topdown=False):
            if folder != str(self.folder) and folder not in self._adopted_folders:
                with suppress(OSError):  # Only empty ones go.
                    os.rmdir(folder)
        return bool(written)

    def _written(self) -> Iterator[Path]:
        for folder, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for path in (Path(folder, name) for name in (*files, *folders)):
                name = path.relative_to(self.folder)
                if path.is_symlink():
                    if path.readlink() != self._origin / name:
                        yield name
                elif path.is_file() and self._copies.get(name, (None, None))[1] != _state(path):
                    yield name


def _state(path: Path) -> tuple[int, int, int] | None:
    try:
        return file_state(path)
    except OSError:
        return None


def _link(link: Path, target: Path) -> None:
    with suppress(OSError):  # It is there already, or Windows does not allow links.
        link.symlink_to(target, target.is_dir())


def _mirror_parents(origin: Path, folder: Path) -> Path:
    """An empty folder for the copy, below folders of links to the original's neighbours."""
    folder.mkdir()
    for own in reversed([origin, *origin.parents][:-1][:LEVELS]):
        with suppress(PermissionError):
            for neighbour in set(own.parent.iterdir()) - {own}:
                _link(folder / neighbour.name, neighbour)
        folder = folder / own.name
        folder.mkdir()
    return folder


def _shows_reading(scratch: Path) -> bool:
    """Whether this file system notes when a file is read. Many on clusters do not."""
    probe = scratch / "probe"
    probe.write_text("probe")
    os.utime(probe, ns=(_UNREAD_NS, probe.stat().st_mtime_ns))
    probe.read_text()
    return probe.stat().st_atime_ns != _UNREAD_NS
