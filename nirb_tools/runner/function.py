"""A Python function as a forward model: it runs in a copy of the manifest's folder."""

from __future__ import annotations

import importlib
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from .comparison import Ending, check_values
from .job import ForwardModel, FunctionCall, Job, Result
from .processes import cpu_seconds
from .provenance.dependencies import Dependencies, Watch, changed_meanwhile
from .provenance.mentions import HERE, Mentions, script_words
from .tracing import Tracer
from .workspace import Workspace


class FunctionRunner:
    """Runs one forward model, again and again, in this process.

    A module may keep in memory what it has once read. So each run depends on all that the runs
    before it in this process have used.
    """

    def __init__(self, model: ForwardModel, call: FunctionCall, scratch: Path) -> None:
        self._model, self._call = model, call
        self._workspace = Workspace(model.surroundings, scratch)
        self._watch = Watch(model.surroundings)
        self._tracer = Tracer(model.surroundings, self._workspace, self._watch)
        self._used: set[Path] = set()
        first = [str(self._workspace.folder)] if call.beside else []
        sys.path[:] = dict.fromkeys([*first, *call.import_path, *sys.path])
        xr.Dataset({"x": [0.0], "y": 0.0})  # The first Dataset imports much: not solver time.

    def run(self, job: Job) -> Result:
        texts = list(_texts(job.keywords))
        self._workspace.refresh(_words(self._model, texts))
        for name in mentioned_by_function(self._model, texts, not self._workspace.shows_reading):
            self._watch.add(name)
        os.chdir(self._workspace.folder)
        folder = self._model.folders / f"{job.key[:16]}-{uuid.uuid4().hex[:8]}"
        try:
            run, seconds = self._called(job.keywords)
            check_values(run)
            dependencies = self._dependencies()
        except Exception as error:
            if self._workspace.move_written(folder):
                error.add_note(f"The files that it wrote are in {folder}")
            if left_out := self._workspace.left_out:
                error.add_note(
                    f"Its folder lacked {', '.join(left_out[-5:])}: what is so large is copied "
                    "only if the code names it, or the manifest does under 'inputs'"
                )
            raise
        wrote = self._workspace.move_written(folder)
        ending = Ending.of(run["time"].values) if "time" in run.dims else None
        return Result(run, seconds, dependencies, ending, folder if wrote else None)

    def _called(self, keywords: dict[str, Any]) -> tuple[xr.Dataset, float]:
        if self._call.module not in sys.modules:
            with self._tracer.tracing():
                importlib.import_module(self._call.module)
            self._workspace.adopt()
        forward = getattr(sys.modules[self._call.module], self._call.function)
        start = cpu_seconds()
        with self._tracer.tracing():
            run = forward(**keywords)
            if not isinstance(run, xr.Dataset):
                kind = type(run).__name__
                raise TypeError(f"{self._call.function} must return an xarray.Dataset, not {kind}")
            run.load().close()  # It may be backed by a file that is about to be moved.
        return run, cpu_seconds() - start

    def _dependencies(self) -> Dependencies:
        surroundings = self._model.surroundings
        self._used |= (self._workspace.used() | self._tracer.read) - self._tracer.overwritten
        for name in self._used:
            if self._workspace.is_outdated(name):
                raise RuntimeError(changed_meanwhile(surroundings.folder / name))
        inside = {name.as_posix(): surroundings.digest(name.as_posix()) for name in self._used}
        return self._watch.dependencies() | inside


def mentioned_by_function(model: ForwardModel, texts: list[str], search_beside: bool) -> set[str]:
    """What the code and the keywords' ``texts`` name, in case a compiled library opens it."""
    mentions = Mentions(model.surroundings)
    for path in _code(model):
        mentions.script(path, programs=False)
    for text in texts:
        mentions.text(text)
    for word in _words(model, texts):
        if word.startswith(".."):
            mentions.text(f"{HERE}/{word}", whole_folders=word in texts)
    if search_beside:
        mentions.search(Path())
    return mentions.gathered()


def _code(model: ForwardModel) -> list[Path]:
    return [path for path in model.sources if path.suffix == ".py"]


def _words(model: ForwardModel, texts: list[str]) -> set[str]:
    """All that might name a file beside the manifest."""
    folder = model.surroundings.folder
    sources = [path.relative_to(folder) for path in model.sources if path.is_relative_to(folder)]
    return {*texts, *map(str, sources)}.union(*map(script_words, _code(model)))


def _texts(value: Any) -> Iterator[str]:
    """The strings among keywords, however deep they lie."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
