import re

import openpyxl
import pandas as pd
import pytest

from nirb_tools.files import tables
from nirb_tools.files.tables import cells

UNITS = {"k": "m2", "heat_flow": ""}
CLEAN = "run,k,heat_flow\nr1,1e-15,0.5\nr2,2.5e-14,12.25\n"
SAME = {
    "order and case": b"Heat_Flow,RUN,K\n0.5,r1,1e-15\n12.25,r2,2.5E-14\n",
    "spaces": b" run , k , heat flow \n r1 , 1e-15 , 0.5\nr2, 2.5e-14,12.25 \n",
    "decimal commas": b"run;k;heat_flow\r\nr1;1E-15;0,5\r\nr2;2,5E-14;12,25\r\n",
    "tabs": CLEAN.replace(",", "\t").encode(),
    "columns of spaces": b"# run k heat_flow\nr1   1e-15  0.5\nr2 2.5d-14 12.25\n",
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "title": ("Runs for Zürich; k, in m2\n\n" + CLEAN).encode("cp1252"),
    "units": CLEAN.replace(",k,", ",k [m2],").encode(),
    "units as pint writes them": CLEAN.replace("\nr1", "\nunit,m ** 2,dimensionless\nr1").encode(),
    "units in brackets": CLEAN.replace("\nr1", "\n,[m²],[-]\nr1").encode(),
    "quoted": CLEAN.replace("r1", '"r1"').replace("0.5", '"0.5"').encode(),
}


@pytest.fixture
def read(tmp_path):
    def from_bytes(content):
        (tmp_path / "runs.csv").write_bytes(content)
        return tables.read_table(tmp_path / "runs.csv", UNITS)

    return from_bytes


@pytest.mark.parametrize("variant", SAME)
def test_a_table_as_people_save_it(read, variant):
    expected = pd.DataFrame(
        {"k": [1e-15, 2.5e-14], "heat_flow": [0.5, 12.25]}, pd.Index(["r1", "r2"], name="run")
    )
    pd.testing.assert_frame_equal(read(SAME[variant]), expected, check_exact=True)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("0.5", "0,5", "line 2 has 4 cells"),
        ("0.5", '"1,234"', "1,234 is ambiguous"),
        ("0.5", "", "line 2, heat_flow: the cell is empty"),
        ("0.5", "n/a", "'n/a' is not a number"),
        ("r1", '"r1', "a quotation mark after line 1 swallows other rows"),
        ("r2", "r1", "both name the run 'r1'"),
        ("heat_flow", "heat", "column for 'heat_flow'"),
        (",k,", ",k [mD],", "'k' is given in mD"),
        ("\nr1", "\n,mD,\nr1", "'k' is given in mD"),
        ("1e-15,0.5", "tbd,tbd", "line 2, k: 'tbd' is not a number"),
        ("0.5", "nan", "'nan' is not a number"),
        ("12.25\n", "12.25\nr3,1e-15,2.25\nMean,9e-15,5\n", "line 5 holds the mean"),
        ("heat_flow", "heat_flow,K", "two columns"),
        ("\nr2", "\n" * cells.MAX_LINES, "longer than the limit"),
        ("heat_flow", "heat_flow" + ",x" * cells.MAX_COLUMNS, "wider than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_ambiguous_or_wrong_is_named(read, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read(CLEAN.replace(old, new).encode())


def test_units_need_no_column_of_names(read):
    table = read(b"k,heat_flow\nm ** 2,W/m2\n2e-15,410.5\n7e-17,455.0\n")
    assert table.to_numpy().tolist() == [[2e-15, 410.5], [7e-17, 455.0]]
    assert table.attrs["units"] == {"k": "m ** 2", "heat_flow": "W/m2"}


@pytest.mark.filterwarnings("ignore:Ignoring")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,2.6e-14,12.75\n",
        CLEAN + "\nSUM:,,12.75\n",
        CLEAN.replace("r2", "Subtotal,1e-15,0.5\nr2"),
        "note,k,heat_flow\nfirst,1e-15,0.5\n,2.5e-14,12.25\nTotal,2.6e-14,12.75\n",
        "k,heat_flow\n1e-15,0.5\n2.5e-14,12.25\nTotal,12.75\n",
    ],
)
def test_a_total_is_not_a_run(read, text):
    with pytest.warns(UserWarning, match="is a total"):
        assert read(text.encode()).heat_flow.tolist() == [0.5, 12.25]


def test_a_run_may_have_a_name_like_a_summary(read):
    assert len(read((CLEAN + "summer,1e-15,3\nmean,1e-15,4\n").encode())) == 4


@pytest.mark.filterwarnings("ignore:Ignoring")
@pytest.mark.parametrize(
    "rows, plain",
    [
        ("a,0.30000000000000004,1.234,train,\nb,1e-15,-.5,Test,x y\n\n", True),
        ('"a, b", 1. ,+2,train,"say so"\r\n 007 ,1E3,"3",val,\r\n', True),
        ("a,1,2,train,\n\nb,3,4,train,\n", False),
        ("a,1,2,train,\n#,3,4,train,\n", False),
        ('a,1,2,train,\n "b",3,4,train,\n', False),
    ],
)
def test_the_quick_way_through_a_plain_table_changes_nothing(read, monkeypatch, rows, plain):
    content = f"run,k,heat_flow,set,note\n{rows}".encode()
    with monkeypatch.context() as patch:
        if plain:
            patch.delattr(tables, "read_body")
        quick = read(content)
    monkeypatch.setattr(tables, "read_plain_body", lambda *_: None)
    pd.testing.assert_frame_equal(quick, read(content), check_exact=True)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


RUNS = [["Run", "k", "Heat flow"], [None, "m2", "W/m2"], [1, 1e-15, 1.234], ["b", "2e-15", 1234]]


def test_a_workbook_gives_the_sheet_that_has_the_columns(tmp_path):
    path = workbook(tmp_path / "runs.xlsx", notes=[["Read me"]], runs=[["My runs"], [], *RUNS])
    table = tables.read_table(path, UNITS)
    assert table.to_dict("index") == {
        "1": {"k": 1e-15, "heat_flow": 1.234},
        "b": {"k": 2e-15, "heat_flow": 1234},
    }


@pytest.mark.parametrize(
    "sheets, cause",
    [
        ({"old": RUNS, "new": RUNS}, "the sheets ['old', 'new'] all have"),
        ({"runs": [["run", "k"], ["a", 1]]}, "no header has a column for 'heat_flow'"),
        ({"runs": [*RUNS, ["c", "#DIV/0!", 1]]}, "line 5, k: '#DIV/0!' is not a number"),
        ({"runs": [*RUNS, ["c", "=B3*2", 1]]}, "line 5, k: the cell is empty"),
        ({"runs": [*RUNS, {cells.MAX_COLUMNS + 1: 1}]}, "wider than the limit"),
    ],
)
def test_what_is_wrong_in_a_workbook_is_named(tmp_path, sheets, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        tables.read_table(workbook(tmp_path / "runs.xlsx", **sheets), UNITS)


def test_text_is_no_workbook(tmp_path):
    (tmp_path / "runs.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match="not an .xlsx workbook"):
        tables.read_table(tmp_path / "runs.xlsx", UNITS)


def with_column(folder, name, values):
    table = pd.DataFrame({"run": ["a", "b", "c"], "k": [1, 3, 2], name: values})
    table.to_csv(folder / "runs.csv", index=False)
    return folder / "runs.csv"


@pytest.mark.parametrize("name", ["job_id", "SLURM_JOB_ID", "Run time (s)", "wall_time", "cores"])
def test_records_of_the_computing_are_no_parameters(tmp_path, name):
    with pytest.warns(UserWarning, match=re.escape(name)):
        assert list(tables.read_table(with_column(tmp_path, name, [12, 48, 31]))) == ["k"]


@pytest.mark.parametrize(
    "name, values", [("duration", [1, 5, 2]), ("batch", [4812093, 4812094, 4812101])]
)
def test_a_column_that_may_be_either_is_not_guessed(tmp_path, name, values):
    with pytest.raises(ValueError, match=f"'{name}' may be a parameter.*--parameter"):
        tables.read_table(with_column(tmp_path, name, values))


@pytest.mark.parametrize("name", ["injection_time", "wall_thickness", "pressure"])
def test_physical_columns_are_parameters(tmp_path, name):
    assert list(tables.read_table(with_column(tmp_path, name, [10000, 20000, 15000]))) == [
        "k",
        name,
    ]
