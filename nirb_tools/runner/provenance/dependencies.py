"""The files and programs that a run turns out to depend on, and whether they have changed since.

A dependency has a name of one of these kinds:

- a path, of a file or of a folder with all that is in it. A relative one starts at the manifest;
- ``program:`` and the path at which a program was found on the PATH;
- ``list:`` and a pattern, for the names of the files that match it;
- ``library:`` and an installed package, for its version;
- ``ignore:`` and a pattern that the manifest had, since what matches it went unrecorded.
"""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from nirb_core.files.cache import cache_folder

from .fingerprint import digest, file_digest
from .imports import installed_version

PROGRAM, LIST, LIBRARY, IGNORE = "program:", "list:", "library:", "ignore:"
#: The most files that a folder may hold, if it is to be compared as a whole.
MAX_FILES = 20_000

#: Digests by name. None stands for a file that was looked for, and was not there.
Dependencies = dict[str, str | None]


@dataclass(frozen=True)
class Surroundings:
    """Where a forward model looks for things."""

    #: The manifest's.
    folder: Path
    #: The PATH, if the manifest sets its own.
    search_path: str | None = None
    #: The manifest's patterns for what decides nothing.
    ignore: tuple[str, ...] = ()

    def which(self, program: str) -> Path | None:
        found = shutil.which(program, path=self.search_path)
        return Path(found).absolute() if found else None

    def ignores(self, path: Path) -> bool:
        """Whether a pattern matches the path or a folder above it, in full or by its name."""
        if not self.ignore:
            return False
        path = self.folder / path
        spellings = [path]
        if path.is_relative_to(self.folder):
            spellings = [path.relative_to(self.folder)]
        spellings += spellings[0].parents[:-1]
        return any(
            fnmatch(spelling, os.path.normpath(pattern))
            for part in spellings
            for spelling in (str(part), part.name, str(self.folder / part))
            for pattern in self.ignore
        )

    def walk(self, path: Path) -> Iterator[Path]:
        """A file, or a folder and all that is under it, but for the cache and what is ignored."""
        if path.name == "__pycache__" or path == cache_folder() or self.ignores(path):
            return
        if os.path.isfile(path) and os.access(path, os.R_OK):
            yield path
        elif os.path.isdir(path) and os.access(path, os.R_OK) and not _leads_back(path):
            yield path
            for inner in sorted(path.iterdir()):
                yield from self.walk(inner)

    def files_of(self, name: str) -> list[Path]:
        """The files whose content a dependency stands for."""
        if name.startswith((LIST, LIBRARY, IGNORE)):
            return []
        path = self.folder / name.removeprefix(PROGRAM)
        if name.startswith(PROGRAM):
            path = self.which(path.name) or path
        files = list(islice(filter(Path.is_file, self.walk(path)), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise ValueError(
                f"The simulator is given {path}, which holds more than {MAX_FILES:,} files. List "
                "it under 'ignore' in the manifest, and what matters in it under 'inputs'."
            )
        return files

    def digest(self, name: str) -> str | None:
        """The digest of a dependency as it is now, or None if it does not exist."""
        if name.startswith(LIBRARY):
            return installed_version(name.removeprefix(LIBRARY))
        if name.startswith(IGNORE):
            return "" if name.removeprefix(IGNORE) in self.ignore else None
        if name.startswith(LIST):
            matches = glob.glob(name.removeprefix(LIST), root_dir=self.folder, recursive=True)
            return digest(sorted(match for match in matches if not self.ignores(Path(match))))
        files, path = self.files_of(name), self.folder / name
        if os.path.isdir(path):
            return digest({file.relative_to(path).as_posix(): file_digest(file) for file in files})
        return file_digest(files[0]) if files else None

    def changed(self, dependencies: Mapping[str, str | None], seen: Dependencies) -> str | None:
        """The first dependency that is not as it was. ``seen`` remembers digests between calls."""
        for name, expected in dependencies.items():
            path = name.removeprefix(PROGRAM).removeprefix(LIST).removeprefix(LIBRARY)
            if self.ignores(Path(path)):
                continue
            if name not in seen:
                seen[name] = self.digest(name)
            if name.startswith((PROGRAM, LIBRARY)) and seen[name] is None:
                continue  # It may be installed on a cluster's nodes alone.
            if seen[name] != expected:
                return path
        return None


def _leads_back(folder: Path) -> bool:
    """Whether a folder is a link to one that it lies in."""
    return folder.is_symlink() and folder.resolve() in {part.resolve() for part in folder.parents}


def changed_meanwhile(name: str | Path) -> str:
    return (
        f"{name} was changed while the ensemble was running. If the simulator itself writes "
        "there, let it use a relative path, or list this one under 'ignore' in the manifest"
    )


class Watch:
    """Notes dependencies as they are before a run uses them, and checks them when it is over."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._digests: Dependencies = {IGNORE + pattern: "" for pattern in surroundings.ignore}
        self._outputs: set[str] = set()
        #: For each dependency, the size and the last bytes of each of its files.
        self._ends: dict[str, dict[Path, tuple[int, bytes]]] = {}

    def add(self, name: str) -> None:
        if name in self._digests or name in self._outputs:
            return
        sizes = {file: file.stat().st_size for file in self._surroundings.files_of(name)}
        self._ends[name] = {file: (size, _tail(file, size)) for file, size in sizes.items()}
        self._digests[name] = self._surroundings.digest(name)

    def discard(self, name: str) -> None:
        """Forget a file that the simulator is seen to write."""
        self._digests.pop(name, None)
        self._outputs.add(name)

    def dependencies(self) -> Dependencies:
        """All that was noted, but for what has shown itself to be the simulator's output."""
        for name, before in list(self._digests.items()):
            if self._surroundings.digest(name) == before:
                continue
            if not (name.startswith(LIST) or self._is_output(name)):
                raise RuntimeError(changed_meanwhile(name))
            self.discard(name)
        return dict(self._digests)

    def _is_output(self, name: str) -> bool:
        """Whether files have come or gone there, or have grown at their end as a log does."""
        ends = self._ends[name]
        if set(self._surroundings.files_of(name)) != set(ends):
            return True
        return any(
            file.stat().st_size > size and _tail(file, size) == tail
            for file, (size, tail) in ends.items()
        )


def _tail(path: Path, size: int) -> bytes:
    """The last bytes among a file's first ``size``."""
    with path.open("rb") as file:
        file.seek(max(0, size - 1000))
        return file.read(min(size, 1000))
