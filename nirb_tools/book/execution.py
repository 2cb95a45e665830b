"""Run chapters, each in a kernel of its own."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import nbformat
from dask.system import CPU_COUNT
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from nirb_core.files.whole import written_whole

from ..chapter.text import STRICT
from ..runner.scheduling import THREAD_VARIABLES
from .sources import read_chapter

#: Chapters that run at once. Each can take 2 GB.
MOST_AT_ONCE = 4


class ChapterFailed(RuntimeError):
    """A cell raised an error, or warned."""


def run_chapter(source: Path) -> None:
    """Execute a chapter from top to bottom, and write its ``.ipynb`` beside it."""
    notebook = read_chapter(source)
    # With no folders to search, the kernel is this very Python and not one that the user installed.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        kernel,
        record_timing=False,
        coalesce_streams=True,
        startup_timeout=600,
        # What compiled libraries print on loading is no result. Nor is a history of these cells.
        extra_arguments=["--IPKernelApp.capture_fd_output=False", "--HistoryManager.enabled=False"],
    )
    threads = (*THREAD_VARIABLES, "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")
    environment = os.environ | dict.fromkeys(threads, "1") | {"TQDM_DISABLE": "1"}
    environment[STRICT] = "1"
    environment.pop("MPLBACKEND", None)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        client.execute(cwd=source.parent, env=environment, cleanup_kc=True, **quiet)
    except (CellExecutionError, DeadKernelError) as error:
        plain = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        raise ChapterFailed(f"{source.stem} failed. {plain}") from None
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                raise ChapterFailed(f"{source.stem} warned:\n{output.text}\nin\n{cell.source}")
    with written_whole(source.with_suffix(".ipynb")) as scratch:
        nbformat.write(notebook, scratch)


def run_chapters(sources: Sequence[Path]) -> Iterator[Path]:
    """Run chapters side by side, and give each as it finishes. Failures are raised at the end."""
    import matplotlib.font_manager  # noqa: F401  (builds the font cache, which a chapter would log)

    failures = []
    with ThreadPoolExecutor(min(CPU_COUNT, MOST_AT_ONCE)) as pool:
        running = {pool.submit(run_chapter, source): source for source in sources}
        try:
            for future in as_completed(running):
                try:
                    future.result()
                except ChapterFailed as failure:
                    failures.append(str(failure))
                else:
                    yield running[future]
        finally:
            pool.shutdown(cancel_futures=True)
    if failures:
        raise ChapterFailed("\n\n".join(failures))
