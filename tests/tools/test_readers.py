import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import pyvista as pv
import xarray as xr

from nirb_tools import read
from nirb_tools.files.agreement import difference
from nirb_tools.files.paraview import write_vtk
from nirb_tools.files.snapshot_files import mesh_of

OUTPUTS = Path(__file__).parent / "outputs"
FILES = {
    "aspect/parallel_output_group_0/solution.pvd": (
        "velocity",
        {"time": 2, "node": 46, "component": 3},
    ),
    "lamem/FB_multigrid.pvd": ("pressure", {"time": 2, "z": 33, "y": 33, "x": 33}),
    "moose/FEThermalTransient_out.e": ("temperature", {"time": 21, "node": 1658}),
    "ogs/2D_PETSC/square_1e1_neumann.pvd": ("pressure", {"time": 2, "node": 16}),
    "ogs/serial/square_1e2_pcs_0.pvd": ("MaterialIDs", {"time": 2, "cell": 100}),
    "ogs/elder.xdmf": ("Si", {"time": 13, "node": 8385}),
    "parflow/forsyth5.out.press.00006.pfb": ("press", {"z": 21, "y": 46, "x": 46}),
}


@pytest.mark.parametrize("name", FILES)
def test_real_output_is_read_and_goes_back_onto_its_mesh(outside, name, tmp_path):
    field, sizes = FILES[name]
    assert read(outside(f"readers/{name}"), field)[field].sizes == sizes
    last = read(outside(f"readers/{name}"), field, "last")
    suffix = ".vtr" if "z" in sizes else ".vtu"
    write_vtk(tmp_path / f"out{suffix}", last.expand_dims(sample=["a"]), mesh_of(last))
    np.testing.assert_array_equal(read(tmp_path / f"out{suffix}")[field], last[field])


def test_shared_nodes_count_once_however_the_mesh_was_split(outside):
    three, two = (
        read(outside(f"readers/aspect/parallel_output_group_{n}/solution.pvd")) for n in (0, 2)
    )
    xr.testing.assert_allclose(three, two)
    assert len(set(zip(three.x.values, three.y.values, strict=True))) == three.sizes["node"]


def test_lamems_pieces_land_in_their_places(outside):
    run = read(outside("readers/lamem/FB_multigrid.pvd"), "pressure", "last")
    piece = pv.read(next(outside("readers/lamem").glob("*01_*/FB_multigrid_p00000003.vtr")))
    label = next(name for name in piece.point_data if name.startswith("pressure"))
    part = run.pressure.sel(x=piece.x, y=piece.y, z=piece.z)
    np.testing.assert_array_equal(part.values.ravel(), piece[label])


def test_lamems_free_surface_is_a_map_whatever_its_height():
    run = read(OUTPUTS / "lamem/tiny_surf.pvd")
    assert run.topography.dims == ("time", "y", "x") and run.topography.units == "km"
    assert run.velocity.dims == ("time", "y", "x", "component")
    np.testing.assert_array_equal(run.x, np.linspace(0, 200, 9))
    highest = run.topography[-1].argmax(...)  # Above the light sphere, at (70, 50).
    assert (run.x[highest["x"]], run.y[highest["y"]]) == (75, 60)
    flat, risen = (run.isel(time=step, drop=True) for step in (0, -1))
    assert flat.topography.max() == 0 and difference(risen, flat) is None


def test_moose_gives_the_exact_linear_solution(outside):
    path = outside("readers/moose/simple_diffusion_out.e")
    run = read(path, times="last")
    np.testing.assert_allclose(run.u, run.x, atol=1e-4)
    with netCDF4.Dataset(path) as file:
        np.testing.assert_array_equal(run.u, file["vals_nod_var1"][-1])


def test_parflow_agrees_with_its_converted_copy(outside):
    run = read(outside("forsyth/pfb_example_96x65/forsyth2.out.press.00003.pfb"))
    converted = read(outside("forsyth/forsyth2_parflow_day3.nc"))
    assert any(
        np.allclose(f.squeeze(), run.press.squeeze())
        for f in converted.values()
        if f.size == run.press.size
    )


def test_a_numbered_series_is_in_the_order_of_its_numbers(tmp_path):
    for step in (2, 10, 1):
        np.save(tmp_path / f"u_{step}.npy", np.full((2, 3), step))
    np.testing.assert_array_equal(read(tmp_path / "u_*.npy")["values"][:, 0, 0], [1, 2, 10])
    assert read(tmp_path / "u_*.npy", times=[6])["values"].max() == 6


def test_missing_and_damaged_parts_are_named(outside, tmp_path):
    folder = shutil.copytree(
        outside("readers/ogs/2D_PETSC"), tmp_path / "run", copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    piece = folder / "square_1e1_neumann_ts_1_t_1_000000_1.vtu"
    piece.write_bytes(piece.read_bytes()[:600])
    with pytest.raises(ValueError, match="damaged"):
        read(folder / "square_1e1_neumann.pvd")
    piece.unlink()
    with pytest.raises(ValueError, match=f"{piece.name} is missing"):
        read(folder / "square_1e1_neumann.pvd")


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
