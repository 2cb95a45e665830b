import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from nirb_core.files.cache import cache_folder
from nirb_tools import open_snapshots, read
from nirb_tools.cli import main

PROGRAM = """
import json, sys, time
import numpy as np
json.dump(sys.argv[1:], open("arguments.json", "w"))
time.sleep(float(sys.argv[3]))
np.save("u.npy", [float(sys.argv[1]), float(open("input.txt").read())])
"""
EXTERNAL = """
parameters: {a: {range: [1, 2]}, b: {range: [1e-15, 1e-13], scale: log}}
settings: {note: "two words; $(not run)", pause: 0}
forward:
  command: python program.py {{a}} {{note}} {{pause}}
  templates: input.txt
  output: u.npy
  time_limit: 60
training_runs: 2
validation_runs: 0
"""


@pytest.fixture
def external(tmp_path):
    for name, text in {"program.py": PROGRAM, "input.txt": "{{b}}", "study.yml": EXTERNAL}.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "study.yml"


@pytest.fixture
def done(tmp_path):
    """Runs that exist already, whose names sort in another order than the table's rows."""
    table = pd.DataFrame(
        {"a": np.linspace(1, 2, 12), "set": "training"}, pd.Index(range(12, 0, -1), name="run")
    )
    table.loc[[4, 9], "set"] = "validation"
    table.to_csv(tmp_path / "runs.csv")
    x = np.linspace(0, 1, 4)
    for name, a in table.a.items():
        u = np.multiply.outer([0, 1, 2], a * x)
        run = xr.Dataset(
            {"u": (("time", "x"), u, {"units": "<b>m</b>"})}, {"time": [0, 1, 2], "x": x}
        )
        run.to_netcdf(tmp_path / f"run{name}.nc")
    return table


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(command, name):
    assert f"Example: nirb {name}" in command(f"{name} --help")


def test_a_program_gets_its_values_whole_and_with_no_shell(command, external, tmp_path):
    command("sample study.yml -o runs.csv")
    command("run study.yml runs.csv -o u.nc")
    train, _ = open_snapshots(tmp_path / "u.nc")
    np.testing.assert_array_equal(train["values"], np.column_stack([train.a, train.b]))
    folders = [path.parent for path in cache_folder().rglob("arguments.json")]
    assert len(folders) == 2 and (folders[0] / "nirb.log").exists()
    assert json.loads((folders[0] / "arguments.json").read_text())[1] == "two words; $(not run)"
    assert "without" not in command("run study.yml -o again.nc")
    assert len(list(cache_folder().rglob("arguments.json"))) == 2


def test_a_programs_thread_count_holds_for_every_library(command, external, tmp_path):
    names = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
    report = f"import os\nnp.save('u.npy', [int(os.environ[name]) for name in {names}])"
    (tmp_path / "program.py").write_text(PROGRAM + report)
    threads = "environment: {OMP_NUM_THREADS: 3, MKL_NUM_THREADS: 2}"
    external.write_text(EXTERNAL.replace("time_limit: 60", threads))
    command("run study.yml -o u.nc")
    assert xr.load_dataset(tmp_path / "u.nc")["values"][0].values.tolist() == [3, 3, 2]


def test_a_program_is_stopped_at_its_time_limit(command, external, tmp_path):
    external.write_text(
        EXTERNAL.replace("pause: 0", "pause: 600").replace("limit: 60", "limit: 0.2")
    )
    output = command("run study.yml -o u.nc", status=1)
    assert "time limit of 0.2 s" in output and "2 of 2 runs failed" in output
    assert not (tmp_path / "u.nc").exists()


def test_a_model_knows_its_error_without_validation_runs(command, done, tmp_path):
    done.drop(columns="set").to_csv(tmp_path / "runs.csv")
    command("collect runs.csv run{run}.nc -o u.nc")
    fitted, report = command("fit u.nc -o model.nc"), command("validate model.nc")
    assert "on its 12 training runs" in report and report in fitted
    spread = np.std(done.a) * np.sqrt(5 / 3 * 14 / 36)
    assert f"Baseline       {spread * 12 / 11:.3g}" in report
    assert report in command("validate model.nc u.nc -o report.html")
    assert (tmp_path / "report.html").read_text().count("<img") == 3  # With the learning curve.


def test_a_run_that_looks_bad_can_be_dropped_or_kept(command, done, tmp_path):
    run = xr.load_dataset(tmp_path / "run7.nc")
    run.u[1, 2] = -9999
    run.to_netcdf(tmp_path / "run7.nc")
    command("collect runs.csv run{run}.nc -o u.nc")
    assert "Run 7 holds -9999" in command("fit u.nc -o model.nc", status=1)
    assert "9 runs" in command("fit u.nc -o dropped.nc --without 7")
    assert "10 runs" in command("fit u.nc -o kept.nc --keep 7")


def test_two_values_give_a_model_whose_error_takes_new_runs(command, done, tmp_path):
    done.loc[[12, 9, 1]].to_csv(tmp_path / "runs.csv")
    command("collect runs.csv run{run}.nc -o u.nc")
    assert "error is unknown" in command("fit u.nc -o model.nc")
    assert "only two training values" in command("validate model.nc u.nc")


def test_a_transform_and_bounds_can_be_given(command, done):
    command("collect runs.csv run{run}.nc -o u.nc")
    said = command("fit u.nc -o model.nc --transform 0.5 --bounds 0 inf")
    assert "transform=0.5, bounds=(0.0, None)" in said
    assert "needs values above 0" in command("fit u.nc -o log.nc --transform log", status=1)


def test_from_runs_that_exist_to_predictions(command, done, tmp_path):
    command("collect runs.csv run{run}.nc -o u.nc")
    command("fit u.nc -o model.nc")
    assert "on 2 runs" in command("validate model.nc u.nc -o report.html")
    assert "<b>m</b>" not in (tmp_path / "report.html").read_text()
    (tmp_path / "cases.csv").write_text("Run;A\nlow;1,25\nhigh;1,75\n")
    command("predict model.nc cases.csv -o out.nc --uncertainty")
    out = xr.load_dataset(tmp_path / "out.nc")
    np.testing.assert_allclose(out.u.sel(sample="high", time=2, x=1), 3.5, rtol=1e-4)
    assert out.u_uncertainty.shape == out.u.shape
    command("predict model.nc cases.csv -o out.pvd --time 0.5")
    np.testing.assert_allclose(read(tmp_path / "out.pvd").u_low.max(), 0.625, rtol=1e-4)
    command("explore model.nc -o page.html")
    command("tune u.nc --epochs 27 --method random --activation tanh -o network.yml")
    assert "tanh" in command("fit u.nc --regressor nn --settings network.yml -o network.nc")

    (tmp_path / "cases.csv").write_text("a\n7\n")
    assert "a = 7 is outside" in command("predict model.nc cases.csv -o far.nc", status=1)
    assert not (tmp_path / "far.nc").exists()


def test_nothing_is_overwritten_unasked(command, study, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    assert command("sample study.yml -o runs.csv", status=1).count("\n") == 1
    assert (tmp_path / "runs.csv").read_text() == "mine"
    assert "also an input" in command("sample study.yml -o study.yml --overwrite", status=1)
    command("sample study.yml -o runs.csv --overwrite")
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 5


def test_missing_and_unlike_runs_are_named(command, done, tmp_path):
    (tmp_path / "run7.nc").unlink()
    assert "no output run{run}.nc: 7" in command("collect runs.csv run{run}.nc -o u.nc", status=1)
    command("collect runs.csv run{run}.nc -o u.nc --skip-failed")
    assert "without the runs 7" in command("fit u.nc -o model.nc")
    xr.load_dataset(tmp_path / "run8.nc").assign_coords(time=[0, 1, 3]).to_netcdf(
        tmp_path / "run7.nc"
    )
    output = command("collect runs.csv run{run}.nc -o all.nc", status=1)
    assert "Run 7" in output and "output time number 3" in output
    assert not (tmp_path / "all.nc").exists()
