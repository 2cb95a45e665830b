"""An external program as a forward model: each run gets a folder, its input files and a log."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files.readers import read_with_times
from .cache import Record
from .comparison import Ending, check_values
from .job import Job, ProgramCall, Result
from .processes import cpu_seconds
from .provenance.dependencies import PROGRAM, Surroundings, Watch
from .provenance.mentions import HERE, SCRIPTS, Mentions

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
#: In a run's folder: what the program printed, and a record that it ended without an error.
LOG, RECORD = "nirb.log", "nirb.json"


def placeholders(texts: Iterable[str]) -> set[str]:
    """The names that stand between double braces."""
    return {name for text in texts for name in PLACEHOLDER.findall(text)}


def fill(text: str, values: Mapping[str, Any]) -> str:
    """Put values in place of their names. A number gets every digit needed to read it back."""

    def spelt(match: re.Match[str]) -> str:
        value = values[match[1]]
        return value if isinstance(value, str) else json.dumps(value)

    return PLACEHOLDER.sub(spelt, text)


def run_program(job: Job, call: ProgramCall) -> Result:
    """Run the program in a new folder, and read its output.

    If the manifest only asks for other fields or times than before, the program's earlier output
    is read again and the program does not run.
    """
    if job.earlier_folder:
        with suppress(ValueError, FileNotFoundError):
            return _read(Record.read(job.earlier_folder / RECORD), call)
    watch = Watch(job.model.surroundings)
    for name in _mentioned(job, call):
        watch.add(name)
    job.model.folders.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{job.key[:16]}-", dir=job.model.folders))
    values = job.keywords | {"manifest_folder": str(job.model.surroundings.folder)}
    _lay_out(folder, job.model.surroundings.folder, values, call)
    command = [_executable(call.command[0], job)]
    command += [fill(word, values) for word in call.command[1:]]
    seconds = _execute(command, folder, job.model.environment, call.time_limit)
    record = Record(folder / RECORD, job.keywords, watch.dependencies(), seconds)
    record.write()
    return _read(record, call)


def _executable(name: str, job: Job) -> str:
    return sys.executable if name == "python" else str(locate_program(name, job.model.surroundings))


def locate_program(name: str, surroundings: Surroundings) -> Path:
    """A bare name is looked up on the PATH, and any other from the manifest's folder."""
    bare = Path(name).name == name
    found = surroundings.which(name if bare else str(surroundings.folder / Path(name).expanduser()))
    if found is None:
        where = f"on the PATH. Install it or, for one beside the manifest, write ./{name}"
        raise ValueError(f"There is no program {name!r} {where if bare else 'that can be run'}.")
    return found


def _mentioned(job: Job, call: ProgramCall) -> set[str]:
    """What the program is told of, beyond the files in its own folder."""
    surroundings, values = job.model.surroundings, job.keywords | {"manifest_folder": HERE}
    program, *arguments = call.command
    if Path(program).name != program and not Path(program).expanduser().is_absolute():
        program = f"{HERE}/{program}"
    mentions = Mentions(surroundings)
    mentions.command([program, *(fill(word, values) for word in arguments)])
    for name, text in call.templates.items():
        if Path(name).suffix in (".py", *SCRIPTS):
            mentions.command([fill(text, values)], whole_folders=False)
        else:
            mentions.text(fill(text, values))
    for text in job.model.environment.values():
        mentions.text(text, whole_folders=False)
    for path in job.model.sources:
        mentions.script(path)
    for name in call.files:
        mentions.input_file(surroundings.folder / name)
    # What a trial left beside the manifest is no input, and copies are compared already.
    output = fill(call.output, job.keywords)
    return {
        name
        for name in mentions.gathered() - {*call.files, *call.templates}
        if Path(name.removeprefix(PROGRAM)).is_absolute() or not Path(name).match(output)
    }


def _lay_out(folder: Path, origin: Path, values: dict[str, Any], call: ProgramCall) -> None:
    for name in (*call.files, *call.templates):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in call.files:
        shutil.copy(origin / name, folder / name)
    for name, text in call.templates.items():
        (folder / name).write_bytes(fill(text, values).encode(errors="surrogateescape"))


def _execute(command: list[str], folder: Path, environment: dict[str, str], limit: float) -> float:
    """The program's CPU time. After a failure the runner stops this worker, and the program too."""
    start = cpu_seconds()
    with (folder / LOG).open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
    try:
        status = process.wait(limit)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"stopped at its time limit of {limit:g} s, in {folder}") from None
    if status:
        with (folder / LOG).open("rb") as log:
            log.seek(max(0, (folder / LOG).stat().st_size - 10_000))
            ending = log.read().decode(errors="replace").strip()
        print(f"The end of {folder / LOG}:\n{ending}")
        last = ending.rpartition("\n")[2][:200]
        raise ChildProcessError(f"exit status {status}" + (f", after {last!r}" if last else ""))
    return cpu_seconds() - start


def _read(record: Record, call: ProgramCall) -> Result:
    folder = record.path.parent
    output = folder / fill(call.output, record.keywords)
    run, stored = read_with_times(output, call.fields, call.times, call.mesh)
    try:
        check_values(run)
    except ValueError as error:
        raise ValueError(f"{error}, in {output}") from None
    # Where times are listed, reading has checked that the run reached them.
    ending = Ending.of(stored) if call.times in (None, "last") else None
    return Result(run, record.seconds, record.dependencies, ending, folder)
