"""The readers on other projects' own example output, which is not part of this one."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

from nirb_tools import read
from nirb_tools.files.paraview import write_vtk
from nirb_tools.files.snapshot_files import mesh_of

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
