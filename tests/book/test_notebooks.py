"""The committed notebooks, against their sources."""

import re
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest
import yaml

from nirb_tools.book.sources import chapters, read_chapter

ROOT = Path(__file__).parents[2]
each_chapter = pytest.mark.parametrize("source", chapters(ROOT), ids=lambda path: path.stem)


def stored(source):
    return nbformat.read(source.with_suffix(".ipynb"), as_version=4)


def test_every_notebook_has_a_source_and_a_place_in_the_book():
    parts = yaml.safe_load((ROOT / "book/_toc.yml").read_text("utf-8"))["parts"]
    listed = [entry["file"] for part in parts for entry in part["chapters"]]
    names = [f"notebooks/{path.stem}" for path in chapters(ROOT)]
    assert [name for name in listed if name.startswith("notebooks/")] == names
    assert [f"notebooks/{p.stem}" for p in sorted(ROOT.glob("notebooks/*.ipynb"))] == names


@each_chapter
def test_the_pair_is_in_step(source):
    def cells(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells]

    assert cells(stored(source)) == cells(read_chapter(source))


@each_chapter
def test_the_results_are_one_clean_run_of_the_full_profile(source):
    code = [cell for cell in stored(source).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert outputs[-1].data["text/markdown"].startswith("**Full profile**")
    assert all(o.metadata.get("alt") for o in outputs if "image/png" in o.get("data", {}))
    assert source.with_suffix(".ipynb").stat().st_size <= 1_500_000


@each_chapter
def test_every_exercise_has_a_solution_that_can_be_left_out(source):
    exercises, solutions, inside = 0, 0, False
    for cell in read_chapter(source).cells:
        exercises += cell.source.count("{exercise}") + cell.source.count("{exercise-start}")
        if "{solution-start}" in cell.source:
            solutions, inside = solutions + 1, True
        assert ("solution" in cell.metadata.get("tags", [])) == inside, cell.source
        inside = inside and "{solution-end}" not in cell.source
    assert exercises == solutions >= 3


@each_chapter
def test_every_work_that_is_cited_by_its_doi_is_in_the_bibliography(source):
    entries = (ROOT / "book/references.bib").read_text("utf-8").lower()
    cited = re.findall(r"https://doi\.org/((?:[^()\s]|\([^()\s]*\))+)\)", source.read_text("utf-8"))
    assert not [doi for doi in cited if unquote(doi).lower() not in entries]
