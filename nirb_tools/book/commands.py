"""The commands that lay out, build and open the book."""

from __future__ import annotations

import importlib.util
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

_folder = click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that holds book/ and notebooks/. By default, this one.",
)


@contextmanager
def _book_tools() -> Iterator[None]:
    if not importlib.util.find_spec("jupyter_book"):
        raise click.ClickException("This needs the book's tools: install with the extra [book].")
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise click.ClickException(str(error)) from error


def _execute(sources: Sequence[Path]) -> None:
    from .execution import run_chapters

    start = time.perf_counter()
    for count, source in enumerate(run_chapters(sources), 1):
        click.echo(
            f"[{count}/{len(sources)}] {source.stem} after {time.perf_counter() - start:.0f} s"
        )


@click.command()
@_folder
def book(folder: Path) -> None:
    """Simulate, fit, run every chapter and render the book.

    The work is done in a copy under _build, so the sources stay as they are. NIRB_PROFILE chooses
    between the profiles quick (the default) and full.

    Example: nirb book
    """
    with _book_tools():
        from ..runner.ensemble import simulate
        from ..runner.manifest import built_in_studies, current_profile
        from .pages import render
        from .sources import chapters, copy_sources, missing_program

        chapters(folder)
        for study in built_in_studies():
            click.echo(f"Simulating {study} in the {current_profile()} profile")
            simulate(study)
        copy = folder / "_build" / "executed"
        copy_sources(folder, copy)
        click.echo("Running the chapters")
        for source in chapters(folder):
            if program := missing_program(source):
                click.echo(f"{source.stem} is not run, since {program} is not installed.")
                shutil.copy(source.with_suffix(".ipynb"), copy / "notebooks")
        # The later chapters take longer, so starting with them leaves no core idle at the end.
        _execute([source for source in reversed(chapters(copy)) if not missing_program(source)])
        click.echo("Rendering")
        click.echo(f"Open {render(copy, folder).resolve().as_uri()}")


@click.command()
@_folder
def read(folder: Path) -> None:
    """Render the results that the notebooks hold, computing nothing.

    Example: nirb read
    """
    with _book_tools():
        from .pages import render

        click.echo(f"Open {render(folder, folder).resolve().as_uri()}")


@click.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def rerun(sources: tuple[Path, ...]) -> None:
    """Run chapters from their .py sources, and replace the results in their .ipynb.

    Example: nirb rerun notebooks/04_infiltration.py
    """
    with _book_tools():
        _execute([source.with_suffix(".py") for source in sources])


@click.command(context_settings={"ignore_unknown_options": True})
@_folder
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def lab(folder: Path, options: tuple[str, ...]) -> None:
    """Open the notebooks in JupyterLab, which gets any further OPTIONS.

    Example: nirb lab --no-browser --port 8890
    """
    with _book_tools():
        from .sources import chapters

        if folder.resolve().name == "notebooks":
            folder = folder.resolve().parent
        first = chapters(folder)[0].with_suffix(".ipynb").relative_to(folder).as_posix()
        command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first}"]
        sys.exit(subprocess.run([*command, *options], cwd=folder).returncode)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--student", is_flag=True, help="Leave out the solutions of the exercises.")
def init(folder: Path, student: bool) -> None:
    """Lay out the notebooks and the book's sources in FOLDER.

    Example: nirb init course --student
    """
    with _book_tools():
        from .sources import lay_out

        lay_out(folder, student)
        click.echo(f"Laid out in {folder}. There, 'nirb lab' opens it and 'nirb book' builds it.")


COMMANDS = [book, read, rerun, lab, init]
