"""The same from the command: tables, manifests, meshes that move or differ, and result files."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
import xarray as xr

import nirb_core as nirb
from nirb_tools import open_snapshots, read, run_once
from nirb_tools.files.tables import read_table
from nirb_tools.runner.manifest import load_manifest

command = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "conftest.py"))["command"]

SOLVER = """
import numpy as np
import xarray as xr

def solve(rock, heated, layers, depth):
    assert (type(rock), type(heated), type(layers)) == (str, bool, int)
    z = np.linspace(0, depth, 5)
    T = z / {"granite": 3, "=shale": 1, "salt": 6}[rock] + 10 * heated + layers
    return xr.Dataset({"T": ("z", T, {"units": "°C"}), "bottom": T[-1]}, {"z": z})
"""
MANIFEST = """
forward: solver:solve
parameters:
  rock: {choices: [granite, =shale, salt]}
  heated: switch
  layers: {range: [1, 3], integer: true}
  depth: {mean: 100, deviation: 5, units: m}
training_runs: 18
validation_runs: 2
"""


def test_a_study_with_every_kind_of_parameter_on_an_axis_that_stretches(command, tmp_path):
    (tmp_path / "solver.py").write_text(SOLVER, "utf-8")
    (tmp_path / "study.yml").write_text(MANIFEST)
    command("sample study.yml -o runs.csv")
    assert ",'=shale," in (tmp_path / "runs.csv").read_text()
    assert "each one's z" in command("run study.yml runs.csv -o runs.nc --workers 1")
    command("run study.yml -o runs.nc --add 3 --workers 1")
    command("fit runs.nc -o model.nc --units bottom=K")
    assert command("validate model.nc runs.nc").count("Validation of") == 2
    (tmp_path / "cases.csv").write_text("Rock;heated;layers;depth [m]\nGranite;WAHR;2;102,5\n")
    assert "row 1: heated = 'WAHR' is none of" in command("predict model.nc cases.csv -o o.nc", 1)
    (tmp_path / "cases.csv").write_text("Rock;heated;layers;depth [m]\nGranite;yes;2;102,5\n")
    (tmp_path / "wells.csv").write_text("Well,Z,note\n=1+1,60,\n007,30,dry\n")
    command("predict model.nc cases.csv --at wells.csv --uncertainty -o out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert out["point"].tolist() == ["'=1+1", "007"] and set(out["rock"]) == {"granite"}
    np.testing.assert_allclose(out["T [°C]"], [32, 22], atol=0.2)
    np.testing.assert_allclose(out["bottom [K]"], 12 + 102.5 / 3, atol=0.3)
    assert (out["T_uncertainty [°C]"] > 0).all()
    command("predict model.nc cases.csv -o out.vtu")
    mesh = pv.read(tmp_path / "out.vtu")
    assert mesh.bounds[5] == pytest.approx(102.5, abs=0.05) and "bottom" in mesh.field_data


@pytest.mark.parametrize(
    "entry, cause",
    [
        ("{mean: 1}", "give 'range', or 'mean' and 'deviation'"),
        ("{range: [0, 1], mean: 1, deviation: 1}", "does not go with 'range'"),
        ("{mean: 1, deviation: 1, distribution: uniform}", "'distribution' does not go with"),
        ("{mean: -13, deviation: 1, scale: log}", "not of their logarithms"),
        ("{mean: 1, deviation: 0}", "deviation must be positive"),
        ("{range: [0.5, 3], integer: true}", "must be whole numbers"),
        ("{choices: [a, a]}", "choices must all differ"),
        ("{choices: [a, 1]}", "all text, all numbers"),
        ("{choices: []}", "at least one choice"),
        ("{choices: [a, b], scale: log}", "'scale' does not go with 'choices'"),
    ],
)
def test_a_parameter_that_makes_no_sense_is_refused(tmp_path, entry, cause):
    (tmp_path / "study.yml").write_text(f"parameters:\n  k: {entry}")
    with pytest.raises(ValueError, match=cause):
        load_manifest(tmp_path / "study.yml")


def square(cells, a, width=1.0):
    """Triangles, with a field that is linear on its nodes, and one that is curved."""
    spacing = (width / cells, 1 / cells, 1)
    mesh = pv.ImageData(dimensions=(cells + 1, cells + 1, 1), spacing=spacing).triangulate()
    x, y, _ = mesh.points.T
    mesh["linear"], mesh["curved"] = a * x + y, a * np.sin(3 * x)
    mesh.cell_data["k"] = np.full(mesh.n_cells, a)
    return mesh


def write_runs(folder, meshes):
    table = pd.DataFrame({"run": list("abcdef"), "a": np.linspace(1, 2, 6)})
    table.to_csv(folder / "runs.csv", index=False)
    for (name, a), mesh in zip(table.itertuples(index=False), meshes, strict=True):
        mesh(a).save(folder / f"{name}.vtu")


def test_a_mesh_that_moves_reaches_paraview_even_for_a_field_on_cells(command, tmp_path):
    write_runs(tmp_path, [lambda a: square(3, a, width=a)] * 6)
    command("collect runs.csv {run}.vtu -o runs.nc")
    assert "mesh's x moves by" in command("fit runs.nc --field k -o model.nc")
    (tmp_path / "cases.csv").write_text("run,a\nnarrow,1.1\n../wide,1.9\n")
    command("predict model.nc cases.csv -o out.vtu")
    for name, a in {"narrow": 1.1, "___wide": 1.9}.items():
        mesh = pv.read(tmp_path / f"out_{name}.vtu")
        np.testing.assert_allclose([mesh.bounds[1], *mesh.cell_data["k"]], a, rtol=1e-3)
    command("predict model.nc cases.csv -o out.nc")
    assert xr.load_dataset(tmp_path / "out.nc").coords["x"].dims == ("sample", "node")


def test_meshes_that_differ_go_onto_the_first_or_a_named_one(command, tmp_path):
    # The second only moves, and only the last shows that all must be resampled.
    shapes = [(4, 1), (4, 1.02), (4, 1), (4, 1), (4, 1), (9, 0.99)]
    write_runs(tmp_path, [lambda a, n=n, w=w: square(n, a, w) for n, w in shapes])
    assert "resampled, with an RMSE of" in command("collect runs.csv {run}.vtu -o first.nc")
    first = xr.load_dataset(tmp_path / "first.nc")
    assert first.x.dims == ("node",) and first.sizes["node"] == 25
    np.testing.assert_allclose(first.linear, first.a * first.x + first.y, atol=0.021)
    np.testing.assert_allclose(first.k.T, np.tile(first.a, (32, 1)))
    # Lines through a sin(3 x), at steps of h = 1/4, miss it by up to a (3 h)^2 / 8.
    assert first.curved.resampling_max == pytest.approx(2 * 0.75**2 / 8, rel=0.15)

    pv.ImageData(dimensions=(31, 31, 1), spacing=(1 / 30, 1 / 30, 1)).save(tmp_path / "fine.vti")
    command("collect runs.csv {run}.vtu --mesh fine.vti -o named.nc")
    named = xr.load_dataset(tmp_path / "named.nc")
    assert named.curved.dims == ("sample", "z", "y", "x")
    assert named.curved.resampling_rmse < first.curved.resampling_rmse / 3

    square(3, 1, width=2).save(tmp_path / "wide.vtu")
    assert "lie outside" in command("collect runs.csv {run}.vtu --mesh wide.vtu -o no.nc", 1)


def test_a_manifest_names_the_mesh_and_a_change_in_it_is_noticed(tmp_path):
    square(5, 1.0).save(tmp_path / "own.vtu")
    (tmp_path / "solver.py").write_text("import shutil; shutil.copy('own.vtu', 'out.vtu')")
    (tmp_path / "study.yml").write_text(
        "parameters: {a: {range: [1, 2]}}\n"
        "forward: {command: 'python solver.py {{a}}', files: own.vtu, output: out.vtu, mesh: m.vtu}"
    )
    with pytest.raises(ValueError, match="Cannot read the mesh .*m.vtu"):
        run_once(tmp_path / "study.yml", a=1.0)
    for cells in (2, 3):
        square(cells, 1.0).save(tmp_path / "m.vtu")
        assert run_once(tmp_path / "study.yml", a=1.0).sizes["node"] == (cells + 1) ** 2


def test_a_mesh_that_adapts_in_time_goes_onto_its_first(tmp_path):
    for step, cells in enumerate((4, 8, 6)):
        square(cells, step + 1.0).save(tmp_path / f"u_{step}.vtu")
    run = read(tmp_path / "u_*.vtu")
    np.testing.assert_allclose(run.linear, (run.time + 1) * run.x + run.y, atol=1e-6)
    assert run.linear.resampling_max < 1e-6 < 0.1 < run.curved.resampling_max


def test_grids_of_other_sizes_are_resampled_and_text_is_collected(command, tmp_path):
    rocks = ["Clay", "sand", "clay", "sand"]
    table = pd.DataFrame({"run": list("abcd"), "rock": rocks, "q": [1, 2, 3, 4]})
    table.to_csv(tmp_path / "runs.csv", index=False)
    for name, q in zip(table.run, table.q, strict=True):
        x, y = np.linspace(0, 1, 3 + q), np.array([2.0, 1, 0])
        u = xr.DataArray(q * x + y[:, None], {"y": y, "x": x})
        u.rename("u").to_netcdf(tmp_path / f"{name}.nc")
    assert "Parameters: rock, q" in command("collect runs.csv {run}.nc -o runs.nc")
    with open_snapshots(tmp_path / "runs.nc")[0] as runs:
        np.testing.assert_allclose(runs.u, runs.q * runs.y**0 * runs.x + runs.y, atol=1e-6)
        assert runs.rock.values.tolist() == ["Clay", "sand"] * 2
    command("collect runs.csv {run}.nc -o named.nc --parameter rock --parameter q")
    assert xr.load_dataset(tmp_path / "named.nc").rock.choices == ["Clay", "sand"]


def test_a_run_that_has_a_time_twice_is_refused_before_any_fit(command, tmp_path):
    (tmp_path / "runs.csv").write_text("run,q\na,1\n")
    xr.DataArray([1.0, 2, 3], {"time": [0, 30, 30]}, name="u").to_netcdf(tmp_path / "a.nc")
    assert "output time 30 twice" in command("collect runs.csv {run}.nc -o runs.nc", 1)


@pytest.fixture
def dated(tmp_path):
    """A head that rises by ``a`` each day from 1 March."""
    a = xr.DataArray(np.linspace(1, 2, 6), dims="sample")
    days = xr.DataArray(
        np.arange(0, 40, 10.0), {"time": pd.date_range("2024-03-01", None, 4, "10D")}
    )
    model = nirb.fit((a * days).assign_coords(a=a).rename("head"), regressor="polynomial")
    model.save(tmp_path / "model.nc")


@pytest.mark.parametrize("date", ["2024-03-14", "14.03.2024", "3/14/2024", "14 Mar 2024 00:00"])
def test_tables_and_options_take_dates_as_times(command, dated, tmp_path, date):
    (tmp_path / "timed.csv").write_text(f"a,{'Date' if '.' in date else 'time'}\n2,{date}\n")
    (tmp_path / "plain.csv").write_text("a\n2\n")
    for name, line in {"one": "timed.csv", "two": f"plain.csv --time '{date}'"}.items():
        command(f"predict model.nc {line} -o {name}.csv")
        out = pd.read_csv(tmp_path / f"{name}.csv")
        assert out["time"].item() == "2024-03-14" and out["head"].item() == pytest.approx(26)
        command(f"predict model.nc {line} -o {name}.nc")
        assert xr.load_dataset(tmp_path / f"{name}.nc").time == np.datetime64("2024-03-14")


def test_a_date_that_could_be_read_in_two_ways_is_refused(tmp_path):
    (tmp_path / "cases.csv").write_text("a,time\n2,3/4/2024\n")
    with pytest.raises(ValueError, match="line 2: the date 3/4/2024 can be read in two ways"):
        read_table(tmp_path / "cases.csv", {"a": ""}, {"time": ""})


def test_a_report_is_not_passed_off_as_a_pdf(command, dated):
    assert "call it report.html" in command("validate model.nc -o report.pdf", 1)
