"""Run the ``nirb`` command from a chapter, as a reader would in a terminal."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

from . import say


class Terminal:
    """An empty folder, for as long as the notebook runs. Call it with a command line."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="nirb-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def __call__(self, line: str, fails: bool = False) -> None:
        """Print what a command prints. It is an error if it fails, unless it is meant to."""
        program, *words = shlex.split(line)
        if program != "nirb":
            raise ValueError(f"Only the nirb command runs here, not {program!r}.")
        command = [sys.executable, "-m", "nirb_tools", *words]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if bool(done.returncode) != fails:
            raise RuntimeError(f"{line!r} ended with status {done.returncode}.\n{done.stderr}")
        print(done.stdout + done.stderr * fails, end="")

    def show(self, name: str, language: str, lines: int | None = None) -> None:
        """Show a file, or its first lines."""
        text = "\n".join((self.folder / name).read_text("utf-8").splitlines()[:lines])
        say(f"```{language}\n{text}\n```")
