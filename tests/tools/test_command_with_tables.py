"""What ``collect`` takes from a table, and what ``predict`` gives for its rows."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_tools import read
from nirb_tools.cli import predictions

CASES = pd.DataFrame({"a": np.linspace(1.9, 1.1, 7)}, pd.Index(list("gfedcba"), name="run"))


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "run,job_id,depth,duration,runtime\n,,km,d,s\nx,71,1,5,33.1\ny,72,2,9,35.2\nTotal,,,,68.3\n"
    )
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.arange(3.0))


def test_collect_says_which_columns_are_parameters(command, outputs, tmp_path):
    line = "collect runs.csv {run}.npy -o u.nc --overwrite"
    assert "'duration' may be a parameter" in command(line, status=1)
    assert "Parameters: depth, duration\n" in command(
        f"{line} --parameter depth --parameter duration"
    )
    table = tmp_path / "runs.csv"
    table.write_text(table.read_text().replace("duration", "pumping"))
    assert "Parameters: depth, pumping\n" in command(line)
    runs = xr.load_dataset(tmp_path / "u.nc", decode_timedelta=False)
    assert set(runs.coords) == {"sample", "depth", "pumping"}
    assert runs["depth"].values.tolist() == [1, 2] and runs["depth"].units == "km"


@pytest.mark.parametrize(
    "line, option",
    [
        ("tune runs.csv --field T --field p -o m.yml", "--field"),
        ("fit runs.csv --modes=2 -o m.nc --modes 3", "--modes"),
        ("collect runs.csv {run}.npy -o m.nc --output n.nc", "--output"),
    ],
)
def test_an_option_given_twice_is_refused(command, outputs, line, option):
    assert f"{option} is given more than once" in command(line, status=1)


def test_sample_does_not_pass_text_off_as_a_workbook(command, study):
    assert "call it runs.csv" in command("sample study.yml -o runs.xlsx", status=1)


@pytest.fixture(scope="module")
def fitted():
    a, time, x = np.linspace(1, 2, 8), np.arange(3.0), np.linspace(0, 1, 4)
    values = a[:, None, None] * np.outer(1 + time, 1 + x)
    coords = {"a": ("sample", a), "time": time, "x": x}
    return nirb.fit(xr.DataArray(values, coords, ("sample", "time", "x"), "u"))


@pytest.fixture
def model(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(predictions, "BLOCK_ROWS", 3)
    fitted.save(tmp_path / "model.nc")
    CASES.to_csv(tmp_path / "cases.csv")
    return fitted


@pytest.mark.parametrize("timed", [False, True])
def test_predict_gives_in_blocks_what_python_gives_at_once(command, model, tmp_path, timed):
    cases = CASES.assign(time=np.linspace(0, 2, 7)) if timed else CASES
    cases.to_excel(tmp_path / "cases.xlsx")
    command("predict model.nc cases.xlsx -o out.nc --uncertainty")
    out = xr.load_dataset(tmp_path / "out.nc")
    xr.testing.assert_allclose(out["u"], model.predict(cases))
    xr.testing.assert_allclose(out["u_uncertainty"], model.uncertainty(cases))


def test_predict_at_chosen_times_for_paraview(command, model, tmp_path):
    command("predict model.nc cases.csv -o out.pvd --time 1.5 --time 0.5")
    out = read(tmp_path / "out.pvd")
    for name, a in CASES["a"].items():
        np.testing.assert_allclose(out[f"u_{name}"].max("x").squeeze(), [3 * a, 5 * a], rtol=1e-3)


def test_a_bad_row_in_a_late_block_is_named_and_nothing_is_written(command, model, tmp_path):
    CASES.assign(a=CASES["a"].where(CASES.index != "b", 7)).to_csv(tmp_path / "cases.csv")
    assert "Row b: " in command("predict model.nc cases.csv -o out.nc", status=1)
    assert not (tmp_path / "out.nc").exists()


def test_a_block_is_as_large_as_its_bytes_allow(fitted, monkeypatch):
    monkeypatch.setattr(predictions, "BLOCK_BYTES", 2 * fitted.predict({"a": 1.5}).nbytes)
    blocks = predictions.predictions(nirb.MultiSurrogate({"u": fitted}), CASES)
    assert [block.sizes["sample"] for block in blocks] == [2, 2, 2, 1]
