"""What several steps share: options, the guard against overwriting, and a sign of life."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from nirb_core import MultiSurrogate, Surrogate

#: What files call a field that has no name.
UNNAMED = "values"
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

profile = click.option("--profile", help="One of the manifest's profiles.")
skip_failed = click.option("--skip-failed", is_flag=True, help="Go on without failed runs.")
without = click.option(
    "--without", metavar="RUN", multiple=True, help="Leave out this run. May be repeated."
)
keep = click.option(
    "--keep", metavar="RUN", multiple=True, help="Trust this run, if it looks bad. May be repeated."
)


def output(what: str, required: bool = True) -> Callable[[Any], Any]:
    """The options ``-o`` and ``--overwrite``."""
    target = click.Path(dir_okay=False, path_type=Path)
    path = click.option("-o", "--output", type=target, required=required, help=what)
    flag = click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
    return lambda command: path(flag(command))


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path | str | None] = ()) -> None:
    """Refuse, before any work is done, an output that could not or should not be written."""
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: its folder is read-only.")
    if path.exists() and any(i and os.path.exists(i) and path.samefile(i) for i in inputs):
        raise ValueError(f"{path} is also an input: choose another output.")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. Give --overwrite to replace it.")


def check_page(path: Path) -> None:
    """A web page under another suffix would open in no program."""
    if path.suffix.lower() not in (".html", ".htm"):
        way = "A browser can print it to PDF." if path.suffix.lower() == ".pdf" else ""
        raise ValueError(
            f"This is written as a web page: call it {path.with_suffix('.html')}. {way}"
        )


def one_field(model: Surrogate | MultiSurrogate, name: str | None) -> Surrogate:
    """The field that ``--field`` names. It may be left out if the model has only one."""
    fields = fields_of(model, [name] if name else [])
    if len(fields) > 1:
        raise ValueError(f"Choose one of the model's fields with --field: {', '.join(fields)}.")
    return fields.popitem()[1]


def fields_of(model: Surrogate | MultiSurrogate, names: Sequence[str] = ()) -> dict[str, Surrogate]:
    """A model of either kind by its fields' names: those that are named, or else all."""
    fields = dict(model) if isinstance(model, Mapping) else {model.grid.name or UNNAMED: model}
    if unknown := [name for name in names if name not in fields]:
        raise ValueError(f"The model has no field {unknown[0]!r}, only {', '.join(fields)}.")
    return {name: fields[name] for name in names or fields}


@contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show the time spent on work that has no steps to count."""
    from tqdm import tqdm

    done, hidden = threading.Event(), not sys.stderr.isatty()
    with tqdm(desc=task, bar_format="{desc} {elapsed}", leave=False, disable=hidden) as clock:

        def tick() -> None:
            while not done.wait(1):
                clock.refresh()

        threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            done.set()
