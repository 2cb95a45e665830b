"""A surrogate of named places, held to interpolation by xarray and by VTK."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
import xarray as xr
from flopy.mf6.utils import MfGrdFile

import nirb_core as nirb
from nirb_core.points.shapes import VTK_SHAPES
from nirb_tools import read
from nirb_tools.files.readers.meshes import to_dataset, unstructured_grid
from nirb_tools.files.snapshot_files import mesh_of

OUTPUTS = Path(__file__).parents[1] / "tools" / "outputs"
WELLS = pd.DataFrame({"Name": ["=a", "b"], "x": [433.0, 1000], "y": [17.0, 200], "owner": "us"})
X, Y = (xr.DataArray(v, {k: v}) for k, v in {"x": np.arange(5.0), "y": np.arange(4.0)}.items())


@pytest.mark.parametrize("transform", ["none", "log", 0.25])
@pytest.mark.parametrize("layout", ["trajectories", "maps", "input"])
def test_points_interpolate_the_field_and_not_its_transform(scaled, transform, layout, tmp_path):
    time = xr.DataArray([1.0, 2, 4], {"time": [1.0, 2, 4]})
    model = scaled(time * np.exp(-3 * X - Y), transform=transform, time_layout=layout)
    where = {"x": xr.DataArray([0.5, 3], dims="point"), "y": xr.DataArray([1.2, 2], dims="point")}
    model.at(**where, name=["near", "far"]).save(tmp_path / "wells.nc")
    wells = nirb.load(tmp_path / "wells.nc")
    assert wells.grid.coords["point"].values.tolist() == ["near", "far"]
    for query in ({"a": [1.1, 1.7]}, {"a": 1.5, "time": [2, 3.3]}):
        np.testing.assert_allclose(wells.predict(query), model.predict(query).interp(where))
    bars = model.uncertainty({"a": 1.5}).interp(where)
    np.testing.assert_allclose(wells.uncertainty({"a": 1.5}), bars, rtol=1e-6, atol=1e-14)
    assert np.isfinite(wells.cross_validation.rmse)
    with pytest.raises(ValueError, match="project the whole field"):
        wells.project(wells.predict({"a": [1.5]}))


def test_outermost_cells_and_those_beside_a_mask_are_inside(scaled):
    model = scaled((10 * X + Y).where((X != 2) | (Y != 1)))
    inside = model.at(x=[-0.4, 4.5, 1.4], y=[0, 3.5, 1])
    np.testing.assert_allclose(inside.predict({"a": 1}), [0, 43, 11], atol=1e-9)
    with pytest.raises(ValueError, match=r"'w' \(x = 1.6, y = 1\) lies in a masked cell"):
        model.at(x=1.6, y=1, name="w")
    with pytest.raises(ValueError, match="outside the grid, whose x runs from -0.5 to 4.5"):
        model.at(x=4.6, y=0)
    assert model.at(x=[1, 2]).predict({"a": 1}).dims == ("point", "y")


@pytest.mark.parametrize(
    "points, cause",
    [
        ({"x": 1, "depth": 1}, "no coordinate 'depth'"),
        ({"x": [1, 2], "y": [1, 2, 3]}, "one for each point"),
        ({"x": [1, np.nan], "y": 1}, "x is not a number"),
        ({"x": [1, 2], "name": ["a", "a"]}, "Two points are called 'a'"),
        ({}, "at least one point"),
    ],
)
def test_bad_points_are_refused(scaled, points, cause):
    with pytest.raises(ValueError, match=cause):
        scaled(X + Y).at(**points)


@pytest.mark.parametrize("kind", VTK_SHAPES)
def test_shares_within_a_cell_are_those_of_vtk(scaled, kind):
    cell, random = pv._vtk.vtkGenericCell(), np.random.default_rng(kind)
    cell.SetCellType(kind)
    count = cell.GetNumberOfPoints()
    reference = pv.CellType(kind)
    corners = _reference_nodes(reference, count)
    if kind not in (8, 11):  # Pixels and voxels have right angles.
        corners += 0.04 * random.normal(size=corners.shape) * (np.ptp(corners, axis=0) > 0)
    mesh = unstructured_grid(corners, np.arange(count), np.array([0, count]), [kind])
    mesh["u"] = random.normal(size=count)
    shares, place, centre = [0.0] * count, [0.0] * 3, [0.0] * 3
    mesh.GetCell(0).GetParametricCenter(centre)
    mesh.GetCell(0).EvaluateLocation(pv._vtk.reference(0), 0.8 * np.array(centre), place, shares)
    run = to_dataset(mesh)
    well = scaled(run["u"], attachments=mesh_of(run)).at(**dict(zip("xyz", place, strict=True)))
    assert well.predict({"a": 1}).item() == pytest.approx(mesh["u"] @ shares)


def _reference_nodes(kind, count):
    cell = pv._vtk.vtkGenericCell()
    cell.SetCellType(kind)
    return np.reshape(cell.GetRepresentativeCell().GetParametricCoords(), (count, 3)).copy()


def test_a_hole_in_a_mesh_is_outside_and_cells_keep_their_own_value(scaled):
    mesh = pv.ImageData(dimensions=(4, 4, 1)).cast_to_unstructured_grid().remove_cells([4])
    mesh.cell_data["k"] = np.arange(8.0)
    run = to_dataset(mesh)
    model = scaled(run["k"], attachments=mesh_of(run))
    np.testing.assert_allclose(model.at(x=[1.01, 3], y=[0.99, 3]).predict({"a": 1}), [1, 7])
    with pytest.raises(ValueError, match="outside the mesh"):
        model.at(x=1.5, y=1.5)
    with pytest.raises(ValueError, match="has 2 dimensions"):
        model.at(x=1.5)
    with pytest.raises(ValueError, match="z runs from 0 to 0"):
        model.at(x=0.5, y=0.5, z=-100)


@pytest.mark.parametrize("path", sorted(OUTPUTS.glob("modflow/**/*.hds")), ids=lambda p: p.stem)
def test_modflow_cells_are_found_at_their_centres(scaled, path):
    head = read(path, times="last")["head"]
    model = scaled(head)
    cells = head.to_dataframe().reset_index().dropna()
    for columns in (["x", "y", "z"], ["x", "y", "layer"]):
        if set(columns) <= set(cells):
            found = model.at(cells[columns]).predict({"a": 1})
            np.testing.assert_allclose(found, cells["head"], rtol=1e-6)


@pytest.mark.parametrize("grid", ["plain", "rotated", "vertices"])
def test_the_corners_of_a_modflow_grid_are_inside_and_no_more(scaled, grid):
    folder = OUTPUTS / "modflow" / grid
    head = read(folder / "flow.hds", times="last")["head"].fillna(0)
    cells = MfGrdFile(next(folder.glob("*.grb"))).modelgrid
    corners = np.concatenate([cells.get_cell_vertices(cell) for cell in range(cells.ncpl)])
    x, y = corners.T
    model, z = scaled(head), cells.top.min()
    assert np.isfinite(model.at(x=x, y=y, z=z).predict({"a": 1})).all()
    for place in ({"x": x.max() + 0.1, "z": z}, {"x": x.mean(), "z": cells.top.max() + 0.1}):
        with pytest.raises(ValueError, match="outside the grid"):
            model.at(y=y.mean(), **place)


def test_positions_that_move_only_in_time_are_carried_and_searched(scaled):
    time = xr.DataArray([0.0, 1, 2], {"time": [0.0, 1, 2]})
    node = xr.DataArray(np.arange(5.0), dims="node")
    model = scaled((node + 0 * time).assign_coords(x=node * (1 + time)))
    np.testing.assert_allclose(model.predict({"a": 1, "time": 0.5}).x, 1.5 * node)
    np.testing.assert_allclose(model.at(x=3).predict({"a": 1}).squeeze(), [3, 1.5, 1])


def test_a_point_stays_where_it_is_while_the_mesh_moves(model, unseen, tmp_path):
    model.at(WELLS).save(tmp_path / "wells.nc")
    wells = nirb.load(tmp_path / "wells.nc")
    found = wells.predict(unseen[["power"]])
    assert found["T"].dims == ("sample", "time", "point") and found["power"].dims == ("sample",)
    np.testing.assert_allclose(found["p"], unseen.rate * found.x * 1000, rtol=1e-3)
    for run in range(5):
        one = unseen.isel(sample=run, time=-1)
        grid = {"y": np.unique(one.y), "x": one.x.values[:41]}
        simulated = xr.DataArray(one["T"].values.reshape(6, 41), grid).interp(x=433, y=17)
        assert found["T"].sel(point="=a")[run, -1] == pytest.approx(float(simulated), abs=0.02)
    assert 0 < wells["T"].uncertainty(unseen["T"]).max() < 0.1
    assert len(wells["T"].reduced.regression.regressor.around.cells) < 246 / 3


def test_a_point_that_a_moving_boundary_passes_is_refused(doublet):
    runs = doublet["p"].assign_coords(x=doublet.x * doublet.rate)
    with pytest.raises(ValueError, match="outside the mesh, which moves"):
        nirb.fit(runs, attachments=mesh_of(doublet.drop_vars("x"))).at(x=1500, y=10)


def test_errors_of_the_positions_count_in_the_error_bars(doublet):
    noise = np.random.default_rng(0).normal(0, 5, 20)
    line = doublet.isel(node=slice(41))
    runs = (0 * line["p"] + np.arange(41) + 1e-6 * line.rate).drop_vars(["x", "y", "z"])
    runs = runs.assign_coords(x=(("sample", "node"), 25 * np.arange(41) + noise[:, None]))
    with pytest.warns(nirb.UnusedCoordinateWarning, match="'x' .* does not follow"):
        model = nirb.fit(runs)
    bars = model.at(x=500).uncertainty({"spacing": 500, "rate": 1.5})
    assert 0.1 < bars.item() < 0.5  # The field rises by 1 in 25 m, and nodes stray by 5 m.
