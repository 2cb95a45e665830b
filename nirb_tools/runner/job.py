"""What a worker is asked to do, and what it answers. All of it can be pickled."""

from __future__ import annotations

from dataclasses import dataclass
from errno import EDQUOT, ENOSPC
from pathlib import Path
from typing import Any

import xarray as xr

from ..files.readers import Times
from .comparison import Ending
from .provenance.dependencies import Dependencies, Surroundings


@dataclass(frozen=True)
class FunctionCall:
    """A Python function that returns a run's fields."""

    module: str
    function: str
    #: Whether the module lies beside the manifest, and is not an installed one.
    beside: bool
    #: The runner's ``sys.path``.
    import_path: tuple[str, ...]


@dataclass(frozen=True)
class ProgramCall:
    """An external program, and how to read what it writes. See the manifest's page."""

    command: tuple[str, ...]
    #: The text of each, by its name.
    templates: dict[str, str]
    files: tuple[str, ...]
    time_limit: float
    output: str
    fields: list[str] | None
    times: Times
    #: The file of a mesh to resample on.
    mesh: Path | None = None


@dataclass(frozen=True)
class ForwardModel:
    """A simulator as it is now, and the folders in which its results belong."""

    call: FunctionCall | ProgramCall
    surroundings: Surroundings
    #: Variables to add to a worker's environment.
    environment: dict[str, str]
    #: The code and the inputs that the folders' names were made from, with their digests.
    sources: dict[Path, str]
    #: Holds the fields of each run.
    results: Path
    #: Holds a folder for each run, with the files that the simulator wrote.
    folders: Path
    keep_folders: bool
    #: Holds the workers' copies of the manifest's folder, for as long as they work.
    scratch: Path


@dataclass(frozen=True)
class Job:
    """One run of a forward model."""

    model: ForwardModel
    keywords: dict[str, Any]
    #: A digest of the keywords, which begins the names of the run's files.
    key: str
    #: The folder in which a program has made this run before, if there is one to read again.
    earlier_folder: Path | None = None

    @property
    def log(self) -> Path:
        return self.model.results / f"{self.key}.log"


@dataclass(frozen=True)
class Result:
    """What a forward model gave, before it is cached."""

    fields: xr.Dataset
    seconds: float
    dependencies: Dependencies
    #: None if the run is not to be measured against the others.
    ending: Ending | None
    #: The files that it wrote, if any.
    folder: Path | None


@dataclass(frozen=True)
class Failed:
    """The answer for a job that gave no result."""

    cause: str
    #: Whether all other runs would fail too, because nothing more can be written.
    no_room: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Failed:
        said = ". ".join([str(error).rstrip("."), *getattr(error, "__notes__", [])])
        cause = " ".join(f"{type(error).__name__}: {said}".split())
        return cls(cause, isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT))
