"""A manifest's forward model, made ready to run."""

from __future__ import annotations

import importlib
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nirb_core.cache import cache_folder

from .cache import run_path
from .fingerprint import digest, file_digest, find_module, input_files, source_files
from .manifest import Manifest, Program
from .program import placeholders
from .worker import Job


@dataclass(frozen=True)
class ForwardModel:
    """What to call, and a fingerprint of its code and input files as they are now."""

    label: str
    fingerprint: str
    call: dict[str, Any]
    sources: dict[str, str]

    @classmethod
    def of(cls, manifest: Manifest) -> ForwardModel:
        importlib.invalidate_caches()
        if manifest.forward is None:
            raise ValueError(f"{manifest.name} has no key 'forward', so there is nothing to run.")
        inputs = input_files(manifest.inputs, manifest.folder)
        identity: dict[str, Any] = {"version": manifest.version, "inputs": _digests(inputs)}
        if isinstance(manifest.forward, str):
            label, call, files = _function(manifest.forward, manifest.folder)
            code = {name: value for name, value in _digests(files).items() if value}
            identity |= {"forward": manifest.forward, "code": code}
        else:
            label, call, files = _program(manifest.forward, manifest)
            identity |= manifest.forward.model_dump(include={"command", "environment"})
            identity |= {"templates": call["templates"], "files": _digests(files)}
            # How the output is read decides the cached fields, but not the program's own files.
            call["store"] = str(cache_folder() / "folders" / f"{label}-{digest(identity)[:16]}")
            identity |= manifest.forward.model_dump(include={"output", "fields", "times"})
        sources = {str(path): file_digest(path) for path in (*files.values(), *inputs.values())}
        return cls(label, digest(identity), call, sources)

    def job(self, keywords: Mapping[str, Any]) -> Job:
        """One run. The model gets exactly the plain data that the cache key is made of."""
        plain = json.loads(json.dumps(dict(keywords), default=_plain))
        if "command" in self.call:
            texts = [*self.call["command"], *self.call["templates"].values(), self.call["output"]]
            if unknown := sorted(placeholders(texts) - {*plain, "manifest_folder"}):
                raise ValueError(
                    f"{{{{{unknown[0]}}}}} is none of the parameters and settings, which are "
                    f"{', '.join(plain)}."
                )
        path = run_path(self.label, self.fingerprint, plain)
        return Job(self.call, plain, self.sources, str(path))


def _digests(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: file_digest(path) for name, path in files.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise ValueError(f"A keyword must be a number, text, or a list of those, not {value!r}.")


def _function(forward: str, folder: Path) -> tuple[str, dict[str, Any], dict[str, Path]]:
    module, _, function = forward.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise ValueError(f"The forward model {forward!r} should read 'module:function'.")
    path = find_module(module, folder)
    if path is None:
        raise ValueError(f"The module {module!r} is neither in {folder} nor installed.")
    beside = path.is_relative_to(folder / module.partition(".")[0]) or path.parent == folder
    call = {
        "module": module,
        "function": function,
        "folder": str(folder) if beside else None,
        "search_path": [str(Path(entry).absolute()) for entry in sys.path],
    }
    return module, call, source_files(module, path, folder)


def _program(program: Program, manifest: Manifest) -> tuple[str, dict[str, Any], dict[str, Path]]:
    """A label, all that a worker needs to run the program, and the files that it depends on."""
    folder = manifest.folder
    for name in (*program.templates, *program.files, program.output):
        if not _stays_inside(name):
            raise ValueError(f"{name!r} must be a relative path that stays inside its folder.")
    templates = {
        name: path.read_bytes().decode(errors="surrogateescape")
        for name, path in input_files(program.templates, folder).items()
    }
    texts = [*program.command[1:], *templates.values()]
    if unused := [name for name in manifest.ranges if name not in placeholders(texts)]:
        raise ValueError(f"Neither the command nor a template has {{{{{unused[0]}}}}}.")
    copied = _named_files(program, folder, templates) | input_files(program.files, folder)
    copied = {
        name: path
        for name, path in copied.items()  # The output of a trial must not pass for a run's.
        if name not in templates and not path.match(program.output)
    }
    executable = _executable(program.command[0], folder)
    in_place = re.findall(r"\{\{\s*manifest_folder\s*\}\}/([\w./-]+)", "\n".join(texts))
    in_place += [program.command[0]] if Path(program.command[0]).name != program.command[0] else []
    used = {name: folder / name for name in in_place if (folder / name).is_file()}
    call = program.model_dump() | {
        "command": [executable, *program.command[1:]],
        "folder": str(folder),
        "templates": templates,
        "files": list(copied),
    }
    return re.sub(r"\W", "_", manifest.name)[:50], call, copied | used


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _named_files(program: Program, folder: Path, templates: Mapping[str, str]) -> dict[str, Path]:
    """The files beside the manifest that the command names, and the modules that they import."""
    words = [word.rpartition("=")[2] for word in program.command[1:]]
    paths = [folder / word for word in words if _stays_inside(word)]
    paths = [path for path in paths if os.path.isfile(path)]
    for script in [path for path in paths if path.suffix == ".py"]:
        if script.relative_to(folder).as_posix() not in templates:
            modules = source_files(script.stem, script, script.parent).values()
            paths += [path for path in modules if path.is_relative_to(folder)]
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _executable(name: str, folder: Path) -> str:
    """A bare name is looked up on the PATH, except ``python``, which is the worker's own."""
    if name == "python":
        return name
    bare = Path(name).name == name
    found = shutil.which(name if bare else folder / Path(name).expanduser())
    if found is None:
        where = f"on the PATH. For one beside the manifest, write ./{name}"
        raise ValueError(f"There is no program {name!r} {where if bare else 'that can be run'}.")
    return str(Path(found).absolute())
