"""The build, on a book of one tiny chapter."""

from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner

from nirb_tools import load_manifest
from nirb_tools.book import commands, sources
from nirb_tools.book.execution import ChapterFailed, run_chapter
from nirb_tools.book.pages import render
from nirb_tools.book.sources import chapters, lay_out
from nirb_tools.chapter import duration, sci, text

CHAPTER = """# %% [markdown]
# # Tiny
#
# Words.

# %%
import matplotlib.pyplot as plt
from nirb_tools import chapter

chapter.begin()
chapter.say(f"The answer is {6 * 7}.")
chapter.show(plt.figure(), "A caption.", alt='Nothing: "blank"')
chapter.end()
"""


def test_a_chapter_runs_and_renders_and_a_dead_link_fails_the_build(tiny_book, monkeypatch):
    folder = tiny_book(CHAPTER.replace("Words.", "[Words](nowhere.md)."))
    source = folder / "notebooks/01_tiny.py"
    run_chapter(source)
    monkeypatch.chdir(folder)
    with pytest.raises(RuntimeError, match="nowhere.md"):
        render(Path(), Path())
    page = (folder / "_build/html/notebooks/01_tiny.html").read_text("utf-8")
    assert page.index("<strong>Quick profile</strong>") < page.index("<p>The answer is 42.</p>")
    assert '<img alt="Nothing: &quot;blank&quot;"' in page and "<figcaption>" in page


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import warnings; warnings.warn('careful')", "careful"),
        ("from nirb_tools.chapter import expect; expect(1 > 2, 'one is more')", "says that one is"),
    ],
)
def test_an_error_or_a_warning_fails_a_chapter_and_keeps_its_results(tmp_path, code, cause):
    (tmp_path / "01_bad.py").write_text(f"# %%\n{code}\n")
    (tmp_path / "01_bad.ipynb").write_text("earlier")
    with pytest.raises(ChapterFailed, match=cause):
        run_chapter(tmp_path / "01_bad.py")
    assert (tmp_path / "01_bad.ipynb").read_text() == "earlier"


def test_a_claim_that_a_student_has_made_false_leaves_a_note(monkeypatch):
    monkeypatch.setattr(text, "say", (said := []).append)
    text.expect(True, "all is well")
    text.expect(False, "few modes suffice")
    assert len(said) == 1 and "With the book's values, few modes suffice." in said[0]


def test_a_chapter_whose_program_is_missing_is_rendered_without_results(tiny_book, monkeypatch):
    folder = tiny_book(CHAPTER)
    source = folder / "notebooks/01_tiny.py"
    nbformat.write(sources.read_chapter(source), source.with_suffix(".ipynb"))
    monkeypatch.setitem(sources.OPTIONAL, "01_tiny", ("no_such_package", "Solver"))
    page = (render(folder, folder).parent / "notebooks/01_tiny.html").read_text("utf-8")
    assert "since Solver is not installed" in page


def test_the_student_edition_keeps_the_exercises_and_drops_the_solutions(tmp_path):
    assert CliRunner().invoke(commands.init, [str(tmp_path), "--student"]).exit_code == 0
    assert len(chapters(tmp_path)) == len(chapters(Path(__file__).parents[2]))
    for source in chapters(tmp_path):
        notebook = nbformat.read(source.with_suffix(".ipynb"), as_version=4)
        for kept in (source.read_text("utf-8"), nbformat.writes(notebook)):
            assert "{exercise" in kept and "{solution" not in kept and '"solution"' not in kept
    copy = load_manifest(tmp_path / "data_manifests/infiltration.yml")
    assert copy.parameters == load_manifest("infiltration").parameters


def test_init_overwrites_nothing_and_read_needs_results(tmp_path):
    lay_out(tmp_path)
    again = CliRunner().invoke(commands.init, [str(tmp_path)])
    assert again.exit_code == 1 and "exists already" in again.output
    unrun = CliRunner().invoke(commands.read, ["--folder", str(tmp_path)])
    assert unrun.exit_code == 1 and "no complete run" in unrun.output


def test_numbers_for_sentences_break_no_line():
    def tied(*texts):
        return [text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts]

    values = (0, 0.0996, -1234.5, 2.89e-5, 9.99e20)
    assert [sci(v) for v in values] == tied("0", "0.10", "−1,200", "2.9 × 10⁻⁵", "1.0 × 10²¹")
    times = [duration(s) for s in (4e-5, 0.25, 300, 28800)]
    assert times == tied("40 µs", "250 ms", "5.0 min", "8.0 h")
