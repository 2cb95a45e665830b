import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_tools import read_boreholes

CLEAN = """well,x,time,head,head_sigma,salt,salt_sigma
A,0.5,10,1.5,0.1,<0.001,
A,0.5,41,,,0.02,0.002
B,1.25,41,2.5,0.2,,
"""
EXPECTED = {
    "name": ["A", "A", "B"],
    "x": [0.5, 0.5, 1.25],
    "time": [10.0, 41.0, 41.0],
    "head": [1.5, np.nan, 2.5],
    "head_sigma": [0.1, np.nan, 0.2],
    "salt": [0.001, 0.02, np.nan],
    "salt_sigma": [np.nan, 0.002, np.nan],
    "salt_qualifier": ["<", "", ""],
}


@pytest.fixture(scope="module")
def model():
    a = xr.DataArray(np.linspace(1, 2, 6), dims="sample")
    x = xr.DataArray([0.0, 1.0, 2.0], dims="x", attrs={"units": "m"})
    time = xr.DataArray([0.0, 100.0], dims="time", attrs={"units": "days"})
    u = (a * (1 + x) * (1 + time / 100)).assign_coords(a=a, x=x, time=time)
    fields = {"head": u.assign_attrs(units="m"), "salt": (u / 99).assign_attrs(units="kg/m3")}
    return nirb.fit(xr.Dataset(fields), regressor="polynomial", transform="none")


@pytest.fixture
def read(model, tmp_path):
    def from_text(text, **options):
        (tmp_path / "wells.csv").write_text(text, "utf-8")
        return read_boreholes(tmp_path / "wells.csv", model, **options)

    return from_text


def assert_expected(table):
    found = table[list(EXPECTED)].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, pd.DataFrame(EXPECTED), check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Head\n\nWell;X [m];Time [d];Head [m];Error;Salt [kg m-3];Error\n"
        "A;0,5;10;1,5;±0,1;< 0,001;\nA;0,5;41;n/a;;0,02;10 %\n;;;;;;\nB;1,25;41;2,5;0,2;-;\n"
        "Measured by the survey\n",
        "well,x,time,head,sd head,salt,flag salt,salt error\n,m,days,m,m,kg/m3,,%\n"
        "A,0.5,10,1.5,0.1,0.001,<,\nA,0.5,41,NaN,,0.02,,10\nB,1.25,41,2.5,0.2,,,\n",
    ],
)
def test_the_same_table_as_people_save_it(read, text):
    assert_expected(read(text))


def test_a_code_for_a_gap_is_no_measurement(read):
    with pytest.warns(UserWarning, match="-9999 for a gap in head, first in line 3"):
        assert_expected(read(CLEAN.replace("41,,,", "41,-9999,,")))


def test_a_laboratorys_list_with_one_value_a_row(read):
    text = "x,time,analyte,result,error,unit\n1,10,Salt,<0.001,,kg/m3\n1,10,head,1.5,0.1,m\n"
    table = read(text)
    assert list(table.salt_qualifier) == ["<", ""] and table["head"].iloc[1] == 1.5
    assert table.head_sigma.iloc[1] == 0.1 and np.isnan(table["head"].iloc[0])
    with pytest.warns(UserWarning, match="Ignoring the table's rows of .'iron'"):
        assert len(read(text + "1,10,iron,5,,mg/l\n")) == 2
    with pytest.raises(ValueError, match="given in mg/l, but is needed in kg/m3"):
        read(text.replace("kg/m3", "mg/l"))


@pytest.mark.parametrize(
    "first, second, order",
    [
        ("2024-01-11", "2024-02-11", None),
        ("11.01.2024", "11.02.24", None),
        ("11 Jan 2024", '"Feb 11, 2024"', None),
        ("11/01/2024", "11/02/2024", "day-first"),
        ("01/11/2024", "02/11/2024", "month-first"),
        ("2024-01-11T01:00+01:00", "20240211", None),
    ],
)
def test_dates(read, first, second, order):
    text = (
        CLEAN.replace("time", "date").replace(",10,", f",{first},").replace(",41,", f",{second},")
    )
    assert_expected(read(text, dates=order, start="2024-01-01"))


def test_a_workbook_with_dates(model, tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "date", "salt"], [1.125, pd.Timestamp("2024-01-11 12:00"), "<0.001"]):
        book.active.append(row)
    book.save(tmp_path / "wells.xlsx")
    row = read_boreholes(tmp_path / "wells.xlsx", model, start="2024-01-01").iloc[0]
    assert (row.x, row.time, row.salt, row.salt_qualifier) == (1.125, 10.5, 0.001, "<")


@pytest.mark.parametrize(
    "text, cause",
    [
        (CLEAN.replace("<0.001", "n.d."), "line 2, salt: 'n.d.' does not say what the limit is"),
        (CLEAN.replace("B,1.25", "B,"), "line 4 has a value of head, but no x"),
        (CLEAN.replace("head,", "head [ft],"), "given in ft, but is needed in m"),
        (CLEAN.replace("x,", "x [km],"), "given in km, but is needed in m"),
        (CLEAN.replace("time", "time [h]"), "given in h, but is needed in days"),
        (CLEAN.replace("2.5,0.2", "2.5,0"), "line 4: the error of head must be positive"),
        (CLEAN.replace("1.5,", "1.5 m,"), "line 2, head: '1.5 m' is not a number"),
        ("x,time,head,salt,error\n1,1,1,1,1\n", "not clear to which field the column 'error'"),
        ("x,time,level\n1,1,1\n", "no header has a column for 'head' or 'salt'"),
        ("x,time,a,head\n1,1,2,3\n", "'a' is one of the model's parameters"),
        ("x,time,head\n1,1,\n", "no measurements"),
        ("x,date,head\n1,01/02/2024,1\n", "01/02/2024 can be read in two ways"),
        ("x,date,head\n1,13/02/2024,1\n1,02/13/2024,1\n", "another order than the rest"),
        ("x,date,head\n1,March 2024,1\n", "line 2: 'March 2024' is not a whole date"),
        ("x,date,head\n1,45300,1\n", "'45300' is not a whole date"),
        ("x,date,head\n1,2024-02-01,1\n", "Give the date of its time 0"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)
