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

import xarray as xr

from nirb_core.storage import written_whole

from ..files.readers import read
from .fingerprint import digest
from .processes import cpu_seconds, kill_tree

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


def call_program(keywords: dict[str, Any], call: dict[str, Any]) -> tuple[xr.Dataset, float]:
    """One run's fields and CPU time.

    Folders are kept. If the manifest only asks for other fields or times than before, the
    program's earlier output is read again and the program does not run.
    """
    store, prefix = Path(call["store"]), f"{digest(keywords)[:16]}-"
    for record in store.glob(f"{prefix}*/{RECORD}"):
        with suppress(ValueError):
            return _results(record.parent, keywords, call)
    store.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=store))
    values = keywords | {"manifest_folder": call["folder"]}
    _lay_out(folder, values, call)
    program, *words = call["command"]
    command = [sys.executable if program == "python" else program]
    command += [fill(word, values) for word in words]
    seconds = _execute(command, folder, call["environment"], call["time_limit"])
    with written_whole(folder / RECORD) as draft:
        draft.write_text(json.dumps({"values": keywords, "command": command, "seconds": seconds}))
    return _results(folder, keywords, call)


def _lay_out(folder: Path, values: dict[str, Any], call: dict[str, Any]) -> None:
    for name in (*call["files"], *call["templates"]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in call["files"]:
        shutil.copy(Path(call["folder"], name), folder / name)
    for name, text in call["templates"].items():
        (folder / name).write_bytes(fill(text, values).encode(errors="surrogateescape"))


def _execute(command: list[str], folder: Path, environment: dict[str, str], limit: float) -> float:
    start = cpu_seconds()
    with (folder / LOG).open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
    try:
        status = process.wait(limit)
    except subprocess.TimeoutExpired:
        kill_tree(process)
        raise TimeoutError(f"stopped at its time limit of {limit:g} s, in {folder}") from None
    if status:
        with (folder / LOG).open("rb") as log:
            log.seek(max(0, (folder / LOG).stat().st_size - 10_000))
            ending = log.read().decode(errors="replace").strip()
        print(f"The end of {folder / LOG}:\n{ending}")
        last = ending.rpartition("\n")[2][:200]
        raise ChildProcessError(f"exit status {status}" + f", after {last!r}" * bool(last))
    return cpu_seconds() - start


def _results(
    folder: Path, keywords: dict[str, Any], call: dict[str, Any]
) -> tuple[xr.Dataset, float]:
    run = read(folder / fill(call["output"], keywords), call["fields"], call["times"])
    return run, json.loads((folder / RECORD).read_text())["seconds"]
