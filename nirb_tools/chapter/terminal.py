"""Run the ``nirb`` command from a chapter, as a reader would in a terminal."""

from __future__ import annotations

import io
import shlex
import shutil
import tempfile
import weakref
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from ..cli import main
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
        # In this process, since starting Python takes longer than most of the commands.
        said, complaints, status = io.StringIO(), io.StringIO(), 0
        with chdir(self.folder), redirect_stdout(said), redirect_stderr(complaints):
            try:
                main(words, "nirb")
            except SystemExit as end:
                status = int(end.code or 0)
        if bool(status) != fails:
            raise RuntimeError(f"{line!r} ended with status {status}.\n{complaints.getvalue()}")
        print(said.getvalue() + (complaints.getvalue() if fails else ""), end="")

    def show(self, name: str, language: str, lines: int | None = None) -> None:
        """Show a file, or its first lines."""
        text = "\n".join((self.folder / name).read_text("utf-8").splitlines()[:lines])
        say(f"```{language}\n{text}\n```")
