"""The code that a page shows runs by itself, without the cells that are folded or left out."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nirb_tools.book.sources import FOLDED, chapters, missing_program, read_chapter

ROOT = Path(__file__).parents[2]
each_chapter = pytest.mark.parametrize("source", chapters(ROOT), ids=lambda path: path.stem)
#: A cache that ``nirb book`` has filled. Without one, the chapters would take too long to run here.
FILLED_CACHE = os.environ.get("NIRB_FILLED_CACHE")


def code(source, leave_out):
    cells = [cell for cell in read_chapter(source).cells if cell.cell_type == "code"]
    return "\n".join(c.source for c in cells if not leave_out & set(c.metadata.get("tags", [])))


@each_chapter
@pytest.mark.parametrize(
    "leave_out", [FOLDED, FOLDED | {"solution"}, {"solution"}], ids=["open", "text", "student"]
)
def test_no_cell_needs_a_name_from_a_cell_that_the_reader_may_not_have(source, leave_out):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    done = subprocess.run(
        command, input=code(source, leave_out), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout


@each_chapter
def test_no_folded_cell_asserts(source):
    """A student who changes a value would get an error from code that they cannot see."""
    for cell in read_chapter(source).cells:
        if FOLDED & set(cell.metadata.get("tags", [])):
            assert not [line for line in cell.source.splitlines() if line.split()[:1] == ["assert"]]


@each_chapter
def test_the_open_cells_run_in_an_empty_folder(source, tmp_path):
    if not FILLED_CACHE and source.stem != "01_method":
        pytest.skip("set NIRB_FILLED_CACHE to a cache that 'nirb book' has filled")
    if program := missing_program(source):
        pytest.skip(f"needs {program}")
    (folder := tmp_path / "empty").mkdir()
    (folder / "copied.ipy").write_text(code(source, FOLDED), "utf-8")
    environment = os.environ | {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"}
    environment["NIRB_SHARED_CACHE"] = FILLED_CACHE or str(tmp_path)
    command = [sys.executable, "-m", "IPython", "--quick", "--HistoryManager.enabled=False"]
    done = subprocess.run(
        [*command, "copied.ipy"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert list(tmp_path.iterdir()) == [folder]
