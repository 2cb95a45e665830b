"""The readers on what real solvers wrote for us, and what holds for every format."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
import xarray as xr

from nirb_tools import read
from nirb_tools.files.agreement import difference
from nirb_tools.files.paraview import write_vtk
from nirb_tools.files.snapshot_files import mesh_of

OUTPUTS = Path(__file__).parent / "outputs"
SOLVERS = {
    "lamem/tiny.pvd": ("velocity", {"time": 2, "z": 5, "y": 5, "x": 9, "component": 3}),
    "lamem/tiny_surf.pvd": ("topography", {"time": 2, "y": 5, "x": 9}),
    "ogs/heat.pvd": ("temperature", {"time": 3, "node": 8}),
    "ogs/heat_bar.xdmf": ("MaterialIDs", {"time": 3, "cell": 3}),
    "dolfinx/plate.xdmf": ("k", {"time": 2, "cell": 4}),
    "fenics/checkpoint.xdmf": ("u", {"time": 2, "node": 12}),
    "modflow/plain/salt.ucn": ("concentration", {"time": 2, "layer": 2, "y": 3, "x": 4}),
    "modflow/rotated/flow.hds": ("head", {"time": 2, "layer": 2, "row": 3, "column": 4}),
    "modflow/vertices/flow.hds": ("head", {"time": 2, "layer": 2, "cell": 12}),
    "modflow/unstructured/flow.hds": ("head", {"time": 2, "cell": 24}),
}


@pytest.mark.parametrize("name", SOLVERS)
def test_real_output_is_read_and_goes_back_onto_its_mesh(name, tmp_path):
    field, sizes = SOLVERS[name]
    assert read(OUTPUTS / name, field)[field].sizes == sizes
    last = read(OUTPUTS / name, field, "last")
    write_vtk(tmp_path / "out.vtu", last.expand_dims(sample=["a"]), mesh_of(last))
    back = read(tmp_path / "out.vtu")
    np.testing.assert_array_equal(back[field].values.ravel(), last[field].values.ravel())
    for axis in {"x", "y", "z"} & set(last.coords):
        assert (back[axis].min(), back[axis].max()) == (last[axis].min(), last[axis].max())


def test_lamems_pieces_land_in_their_places():
    run = read(OUTPUTS / "lamem/tiny.pvd", "pressure", "last")
    piece = pv.read(next((OUTPUTS / "lamem").glob("*01_*/tiny_p00000001.vtr")))
    part = run.pressure.sel(x=piece.x, y=piece.y, z=piece.z)
    np.testing.assert_array_equal(part.values.ravel(), piece["pressure [MPa]"])


def test_opengeosys_says_the_same_in_both_its_formats():
    vtk, xdmf = (read(OUTPUTS / "ogs" / name) for name in ("heat.pvd", "heat_bar.xdmf"))
    xr.testing.assert_equal(vtk, xdmf[list(vtk.data_vars)].assign_coords(xdmf.coords))
    np.testing.assert_allclose(xdmf.temperature[-1], 280 + 10 * xdmf.x, atol=1e-6)


@pytest.mark.parametrize("name", ["dolfinx/plate.xdmf", "fenics/checkpoint.xdmf"])
def test_fenics_fields_are_the_functions_that_it_was_given(name):
    run = read(OUTPUTS / name)
    assert set(run.mesh_cell_types.values) == {pv.CellType.TRIANGLE}
    np.testing.assert_allclose(run.u, run.time + run.x + 10 * run.y, atol=1e-12)
    np.testing.assert_allclose(run.k, run.time + run.x_cell + 10 * run.y_cell, atol=1e-12)


def test_a_quadratic_vector_in_a_checkpoint_is_read_at_the_corners():
    run = read(OUTPUTS / "fenics/checkpoint.xdmf")
    np.testing.assert_allclose(run.v, np.stack([run.u, -run.u], axis=-1), atol=1e-12)


@pytest.mark.parametrize("grid", ["plain", "rotated", "vertices", "unstructured"])
def test_modflows_head_falls_linearly_between_the_fixed_ones(grid):
    head = read(OUTPUTS / "modflow" / grid / "flow.hds", times="last")["head"]
    east, north = head.x - 1000, head.y - 500
    along, across = (north, -east) if grid == "rotated" else (east, north)
    exact = (10 - 0.1 * (along - 5)).where(across < 10).broadcast_like(head)
    np.testing.assert_allclose(head, exact, atol=1e-6)
    assert set(head.z.values.ravel()) == {-5, -20}


def test_modflows_salt_moves_downstream():
    salt = read(OUTPUTS / "modflow/plain/salt.ucn").concentration.sel(layer=1, y=502.5)
    assert salt.time.values.tolist() == [10, 20]
    assert (salt.diff("time") > 0).all() and (salt.diff("x") < 0).all() and salt.max() < 1


def test_modflow_without_its_grid_file_has_rows_and_columns(tmp_path):
    path = shutil.copy(OUTPUTS / "modflow/plain/flow.hds", tmp_path)
    assert read(path)["head"].dims == ("time", "layer", "row", "column")


@pytest.mark.parametrize(
    "name, part, share",
    [
        ("modflow/plain/flow.hds", "flow.hds", 0.99),
        ("modflow/plain/flow.hds", "flow.hds", 0.75),  # It ends between two layers.
        ("modflow/plain/flow.hds", "flow.hds", 0.55),
        ("modflow/plain/flow.hds", "flow.dis.grb", 0.5),
        ("lamem/tiny.pvd", "*01_*/tiny_p00000001.vtr", 0.9),
        ("lamem/tiny_surf.pvd", "*01_*/tiny_surf_p00000001.vts", 0.9),
        ("ogs/heat.pvd", "heat_ts_2.vtu", 0.9),
        ("ogs/heat_bar.xdmf", "heat.h5", 0.9),
    ],
)
def test_real_output_that_is_cut_short_is_refused(name, part, share, tmp_path):
    folder = shutil.copytree((OUTPUTS / name).parent, tmp_path / "run")
    file = next(folder.glob(part))
    os.truncate(file, int(share * file.stat().st_size))
    with pytest.raises(ValueError, match="cut short|truncated"):
        read(folder / Path(name).name)


def test_a_missing_piece_is_named(tmp_path):
    folder = shutil.copytree(OUTPUTS / "lamem", tmp_path / "run")
    next(folder.glob("*01_*/tiny_p00000001.vtr")).unlink()
    with pytest.raises(ValueError, match="tiny_p00000001.vtr is missing"):
        read(folder / "tiny.pvd")


def test_lamems_free_surface_is_a_map_whatever_its_height():
    run = read(OUTPUTS / "lamem/tiny_surf.pvd")
    assert run.topography.dims == ("time", "y", "x") and run.topography.units == "km"
    assert run.velocity.dims == ("time", "y", "x", "component")
    np.testing.assert_array_equal(run.x, np.linspace(0, 200, 9))
    highest = run.topography[-1].argmax(...)  # Above the light sphere, at (70, 50).
    assert (run.x[highest["x"]], run.y[highest["y"]]) == (75, 60)
    flat, risen = (run.isel(time=step, drop=True) for step in (0, -1))
    assert flat.topography.max() == 0 and difference(risen, flat) is None


def test_a_numbered_series_is_in_the_order_of_its_numbers(tmp_path):
    for step in (2, 10, 1):
        np.save(tmp_path / f"u_{step}.npy", np.full((2, 3), step))
    np.testing.assert_array_equal(read(tmp_path / "u_*.npy")["values"][:, 0, 0], [1, 2, 10])
    assert read(tmp_path / "u_*.npy", times=[6])["values"].max() == 6


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda run: run.isel(node=[1, 0, 2]), "another order"),
        (lambda run: run.isel(node=[0, 1]), "mesh differs"),
        (lambda run: run.assign_coords(x=run.x * 1.01), "mesh differs"),
        (lambda run: run.assign_coords(time=[0, 1.1]), "output time number 2"),
        (lambda run: run.isel(time=[0]), "number of output times"),
        (lambda run: run.assign(u=run.u.assign_attrs(units="km")), "is in km"),
    ],
)
def test_runs_that_differ_are_told_apart(change, cause):
    run = xr.Dataset(
        {"u": (("time", "node"), np.ones((2, 3)))}, {"time": [0, 1.0], "x": ("node", [0, 1, 3.0])}
    )
    assert difference(run.transpose(), run) is None
    assert cause in difference(change(run), run)
