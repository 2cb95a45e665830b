import os

import numpy as np
import pytest
import pyvista as pv
import xarray as xr
from vtkmodules import vtkIOParallelXML

from nirb_tools import read
from nirb_tools.files.paraview import write_vtk
from nirb_tools.files.snapshot_files import mesh_of


def bar(start=0, cells=4, value=0.0):
    """A row of squares. Its fields are x at the nodes and at the centres, plus ``value``."""
    mesh = pv.ImageData(dimensions=(cells + 1, 2, 1), origin=(start, 0, 0))
    mesh.point_data["u"] = mesh.points[:, 0] + value
    mesh.cell_data["p"] = mesh.cell_centers().points[:, 0] + value
    return mesh


def cells(*args, **keywords):
    return bar(*args, **keywords).cast_to_unstructured_grid()


@pytest.fixture
def series(tmp_path):
    """Write a .pvd from (time, part, mesh)."""

    def write(*entries):
        lines = []
        for number, (time, part, mesh) in enumerate(entries):
            name = f"{number}.vtm" if isinstance(mesh, pv.MultiBlock) else f"{number}.vtu"
            mesh.save(tmp_path / name)
            lines.append(f'<DataSet timestep="{time}" part="{part}" file="{name}"/>')
        text = f'<VTKFile type="Collection"><Collection>{"".join(lines)}</Collection></VTKFile>'
        (tmp_path / "run.pvd").write_text(text)
        return tmp_path / "run.pvd"

    return write


GRIDS = {
    "vti": ("ImageData", bar),
    "vtr": ("RectilinearGrid", lambda: bar().cast_to_rectilinear_grid()),
    "vts": ("StructuredGrid", lambda: bar().cast_to_structured_grid()),
    "vtu": ("UnstructuredGrid", cells),
}


@pytest.mark.parametrize("suffix", [*GRIDS, *(f"p{suffix}" for suffix in GRIDS), "vtk", "vtm"])
def test_every_kind_of_file(suffix, tmp_path):
    path = tmp_path / f"bar.{suffix}"
    kind, make = GRIDS.get(suffix.removeprefix("p"), GRIDS["vtu"])
    if suffix.startswith("p"):
        writer = getattr(vtkIOParallelXML, f"vtkXMLP{kind}Writer")()
        writer.SetFileName(str(path))
        writer.SetInputData(make())
        writer.Write()
    else:
        (pv.MultiBlock([make()]) if suffix == "vtm" else make()).save(path)
    run = read(path)
    assert (run.u.size, run.p.size) == (10, 4)
    assert (run.u == run.x).all() and (run.p == run.x_cell).all()


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("suffix", ["vtk", "vtu"])
def test_a_file_cut_short_is_refused(suffix, binary, tmp_path):
    path = tmp_path / f"bar.{suffix}"
    mesh = cells(cells=40)
    mesh.point_data["second"] = mesh["u"] + 0.125
    mesh.save(path, binary=binary)
    assert read(path).second.max() == 40.125
    size = path.stat().st_size
    for lost in (20, 300, size - path.read_bytes().upper().rindex(b"TYPES") + 5, size - 9):
        os.truncate(path, size - lost)
        with pytest.raises(ValueError, match="cut short"):
            read(path)


@pytest.mark.parametrize("parts", [("", ""), (0, 0), (0, 1)])
def test_pieces_make_one_mesh_whether_or_not_they_are_numbered(series, parts):
    halves = read(series((0, parts[0], cells(2, 2)), (0, parts[1], cells(0, 2))))
    uneven = read(series((0, parts[0], cells(0, 1)), (0, parts[1], cells(1, 3))))
    xr.testing.assert_identical(halves, uneven)
    assert halves.p.values.tolist() == [[0.5, 1.5, 2.5, 3.5]] and halves.sizes["node"] == 10


def test_ghost_cells_count_once(series):
    left = cells(0, 3)
    left.cell_data["vtkGhostType"] = np.array([0, 0, 1], np.uint8)
    assert read(series((0, 0, left), (0, 1, cells(2, 2)))).p.shape == (1, 4)


def test_files_on_one_mesh_pool_their_fields(series):
    other = cells()
    other.clear_data()
    other.point_data["v"] = np.ones(10)
    run = read(series((0, "", cells()), (0, "", other)))
    assert set(run.data_vars) == {"u", "p", "v"} and run.v.shape == (1, 10)


@pytest.mark.parametrize("count", [4, 5])
def test_after_a_restart_the_later_file_counts_even_on_a_new_mesh(series, count):
    path = series((0, 0, cells()), (1, 0, cells(value=1)), (1, 0, cells(0, count, value=7)))
    assert read(path, times="last").p.values.tolist() == [7.5 + i for i in range(count)]


@pytest.mark.parametrize("as_blocks", [False, True])
def test_a_fracture_keeps_its_own_values_beside_the_rock(series, as_blocks):
    fracture = pv.Line((1, 0, 0), (1, 1, 0)).cast_to_unstructured_grid()
    fracture.clear_data()
    fracture.point_data["u"] = [50.0, 50.0]
    fracture.cell_data.update({"p": [9.0], "aperture": [0.1]})
    if as_blocks:
        rock = pv.MultiBlock({"rank 0": cells(0, 2), "rank 1": cells(2, 2), "rank 2": None})
        path = series((0, "", pv.MultiBlock({"fracture": fracture, "rock": rock})))
    else:
        path = series((0, "", cells()), (0, "", fracture))
    run = read(path, times="last")
    assert run.p.values.tolist() == [0.5, 1.5, 2.5, 3.5, 9]
    np.testing.assert_array_equal(run.aperture, [np.nan] * 4 + [0.1])
    np.testing.assert_array_equal(run.u, [*run.x[:10], 50, 50])


@pytest.mark.parametrize("suffix", ["vts", "vti", "vtu"])
@pytest.mark.parametrize("by_node", [False, True])
def test_hidden_cells_are_masked_and_stay_in_the_mesh(suffix, by_node, tmp_path):
    mesh = GRIDS[suffix][1]()
    if by_node:
        mesh.point_data["vtkGhostType"] = np.array([2] + [0] * 9, np.uint8)
    else:
        mesh.cell_data["vtkGhostType"] = np.array([32, 0, 0, 0], np.uint8)
    mesh.save(tmp_path / f"bar.{suffix}")
    run = read(tmp_path / f"bar.{suffix}")
    np.testing.assert_array_equal(run.p.values.ravel(), [np.nan, 1.5, 2.5, 3.5])
    np.testing.assert_array_equal(run.u.values.ravel(), [np.nan, 1, 2, 3, 4] * 2)


def test_comsols_times_come_out_of_the_names(tmp_path):
    mesh = cells()
    for time in ("1E12", "0", "2.5E-3"):
        mesh.point_data[f"Temperature_@_t={time}"] = np.full(10, float(time))
        mesh.point_data[f"Pressure_@_t={time},_k=15"] = np.full(10, -float(time))
    mesh.save(tmp_path / "run.vtu")
    run = read(tmp_path / "run.vtu")
    assert run.time.values.tolist() == [0, 2.5e-3, 1e12] and run.sizes["mesh_cell"] == 4
    assert (run.Temperature == run.time).all() and (run["Pressure,_k=15"] == -run.time).all()
    assert read(tmp_path / "run.vtu", "Temperature", "last").Temperature.dims == ("node",)


def test_numbered_files_keep_the_times_that_they_state(tmp_path):
    for number, time in enumerate([0.5, 30]):
        mesh = cells(value=time)
        mesh.field_data["TimeValue"] = [time]
        mesh.save(tmp_path / f"out_{number}.vtu")
    run = read(tmp_path / "out_*.vtu")
    assert run.time.values.tolist() == [0.5, 30] and not run.attrs


def test_nodes_that_move_have_positions_at_each_time(series, tmp_path):
    path = series((0, 0, cells()), (2, 0, cells(start=1)))
    run = read(path, "u", times=[0, 1])
    assert run.x.dims == ("time", "node") and run.x[:, 0].values.tolist() == [0, 0.5]
    assert read(path, times="last").x.dims == ("node",)
    write_vtk(tmp_path / "back.pvd", run.expand_dims(sample=["a"]), mesh_of(run))
    np.testing.assert_array_equal(read(tmp_path / "back.pvd").x, run.x)


def test_a_mesh_that_shrinks_in_time_is_refused_with_the_way_on(series):
    with pytest.raises(ValueError, match="outside its own.*Name a mesh"):
        read(series((0, 0, cells(0, 5)), (1, 0, cells(0, 2))))
