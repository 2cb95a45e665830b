"""Make a manifest's forward model ready to run, and name its results by its code and inputs."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nirb_core.files.cache import cache_folder

from ..files.readers import read_mesh
from .job import ForwardModel, FunctionCall, Job, ProgramCall
from .manifest import Manifest, Program
from .program import locate_program, placeholders
from .provenance.dependencies import Surroundings
from .provenance.fingerprint import digest, file_digest, input_files
from .provenance.imports import find_module, is_installed, is_python, source_files

#: Part of every fingerprint. Raise it when runs that are cached already cannot be trusted.
CACHE_VERSION = 2


def forward_model(manifest: Manifest) -> ForwardModel:
    """The model, with all that is known to decide its runs before any is made.

    What a run turns out to use besides is in its own record: see :mod:`.dependencies`.
    """
    importlib.invalidate_caches()
    forward, folder = manifest.forward, manifest.folder
    if forward is None:
        raise ValueError(f"{manifest.name} has no key 'forward', so there is nothing to run.")
    environment = {} if isinstance(forward, str) else forward.environment
    surroundings = Surroundings(folder, environment.get("PATH"), tuple(manifest.ignore))
    inputs = input_files(manifest.inputs, folder)
    making: list[Any] = [CACHE_VERSION, manifest.version, _digests(inputs)]
    call: FunctionCall | ProgramCall
    if isinstance(forward, str):
        call, files = _function(forward, folder)
        label, reading = call.module, None
        making += [forward, {name: code for name, code in _digests(files).items() if code}]
    else:
        call, files = _program(forward, manifest, surroundings)
        label = re.sub(r"\W", "_", manifest.name)[:50]
        making += [call.command, environment, call.templates, _digests(files)]
        # How the output is read decides the cached fields, but not the program's own files.
        reading = [call.output, call.fields, call.times]
        if call.mesh:
            read_mesh(call.mesh)  # A fault in it should show before any run, not after each.
            reading.append(file_digest(call.mesh))
    return ForwardModel(
        call,
        surroundings,
        environment,
        sources={path: file_digest(path) for path in (*files.values(), *inputs.values())},
        results=cache_folder() / "runs" / f"{label}-{digest([making, reading])[:16]}",
        folders=cache_folder() / "folders" / f"{label}-{digest(making)[:16]}",
        keep_folders=manifest.keep_folders,
        scratch=cache_folder() / "scratch",
    )


def job_for(model: ForwardModel, keywords: Mapping[str, Any]) -> Job:
    """One run. The model gets exactly the plain data by which the run is found again."""
    plain = json.loads(json.dumps(dict(keywords), default=_plain))
    if isinstance(call := model.call, ProgramCall):
        texts = [*call.command, *call.templates.values(), call.output]
        if unknown := sorted(placeholders(texts) - {*plain, "manifest_folder"}):
            raise ValueError(
                f"{{{{{unknown[0]}}}}} is none of the parameters and settings, which are "
                f"{', '.join(plain)}."
            )
    return Job(model, plain, digest(plain)[:32])


def _digests(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: file_digest(path) for name, path in files.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise ValueError(f"A keyword must be a number, text, or a list of those, not {value!r}.")


def _function(forward: str, folder: Path) -> tuple[FunctionCall, dict[str, Path]]:
    module, _, function = forward.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise ValueError(f"The forward model {forward!r} should read 'module:function'.")
    path = find_module(module, folder)
    if path is None:
        raise ValueError(f"The module {module!r} is neither in {folder} nor installed.")
    import_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
    beside = path.is_relative_to(folder / module.partition(".")[0]) or path.parent == folder
    return FunctionCall(module, function, beside, import_path), source_files(module, path, folder)


def _program(
    program: Program, manifest: Manifest, surroundings: Surroundings
) -> tuple[ProgramCall, dict[str, Path]]:
    """All that a worker needs to run the program, and the files that it is known to depend on."""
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
    if program.command[0] != "python":
        locate_program(program.command[0], surroundings)
    copied = _named_files(program, folder) | input_files(program.files, folder)
    modules = _modules(program, list(copied.values()), folder)
    for path in modules.values():
        if path.is_relative_to(folder) and not is_installed(path):
            copied[path.relative_to(folder).as_posix()] = path
    copied = {
        name: path
        for name, path in copied.items()  # The output of a trial must not pass for a run's.
        if name not in templates and not path.match(program.output)
    }
    call = ProgramCall(
        tuple(program.command),
        templates,
        tuple(sorted(copied)),
        program.time_limit,
        program.output,
        program.fields,
        program.times,
        folder / program.mesh if program.mesh else None,
    )
    return call, copied | {f"import {module}": path for module, path in modules.items()}


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _named_files(program: Program, folder: Path) -> dict[str, Path]:
    """The files beside the manifest that the command names."""
    words = [word.rpartition("=")[2] for word in program.command[1:]]
    paths = [folder / word for word in words if _stays_inside(word)]
    return {path.relative_to(folder).as_posix(): path for path in paths if os.path.isfile(path)}


def _modules(program: Program, scripts: Iterable[Path], folder: Path) -> dict[str, Path]:
    """The code behind ``python -m``, and all that the scripts import, by module name."""
    extra = program.environment.get("PYTHONPATH", "").split(os.pathsep)
    roots = [folder / root for root in extra if root]
    found: dict[str, Path] = {}
    for option, module in pairwise(program.command):
        if option == "-m" and all(part.isidentifier() for part in module.split(".")):
            for root in (*roots, folder):
                if path := find_module(module, root):
                    found |= source_files(module, path, root)
    for script in filter(is_python, scripts):
        for root in (*roots, script.parent):
            with suppress(ValueError):  # A template, or a script for another Python than ours.
                name = script.relative_to(folder).as_posix()
                imported = source_files("__main__", script, root)
                found |= {f"{name} {module}": path for module, path in imported.items()}
    return found
