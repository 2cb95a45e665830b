import pandas as pd
import pytest

from nirb_tools.files import tables

UNITS = {"k": "m2", "heat_flow": ""}
CLEAN = "run,k,heat_flow\nr1,1e-15,0.5\nr2,2.5e-14,12.25\n"
SAME = {
    "order and case": b"Heat_Flow,RUN,K\n0.5,r1,1e-15\n12.25,r2,2.5E-14\n",
    "spaces": b" run , k , heat flow \n r1 , 1e-15 , 0.5\nr2, 2.5e-14,12.25 \n",
    "decimal commas": b"run;k;heat_flow\r\nr1;1E-15;0,5\r\nr2;2,5E-14;12,25\r\n",
    "tabs": CLEAN.replace(",", "\t").encode(),
    "columns of spaces": b"# run k heat_flow\nr1   1e-15  0.5\nr2 2.5d-14 12.25\n",
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "title": ("Runs for Zürich; k, in m2\n\n" + CLEAN).encode("cp1252"),
    "units": CLEAN.replace(",k,", ",k [m2],").encode(),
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
        ("r2", "r1", "both name the run 'r1'"),
        ("heat_flow", "heat", "column for 'heat_flow'"),
        (",k,", ",k [mD],", "'k' is given in mD"),
        ("heat_flow", "heat_flow,K", "two columns"),
        ("\nr2", "\n" * tables.MAX_LINES, "longer than the limit"),
        ("heat_flow", "heat_flow" + ",x" * tables.MAX_COLUMNS, "wider than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_ambiguous_or_wrong_is_named(read, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read(CLEAN.replace(old, new).encode())
