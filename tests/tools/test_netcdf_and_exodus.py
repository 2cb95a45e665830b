import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

from nirb_tools import read

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
SINCE = {"units": "days since 2000-01-01"}


def write(path, times=(0, 10, 20), dim="time", clock="time", attrs=SINCE, written=None, **file):
    """A field T that is 280 plus the time."""
    with netCDF4.Dataset(path, "w", **file) as out:
        out.title = "odd"
        out.createDimension(dim, None)
        out.createDimension("x", 5)
        out.createVariable(clock, "f8", dim).setncatts(attrs)
        out[clock][:] = times
        values = 280 + np.outer(times[:written], np.ones(5))
        out.createVariable("T", "f4", (dim, "x"))[: len(values)] = values
    return path


@pytest.mark.parametrize(
    "dim, clock, attrs",
    [
        ("ocean_time", "ocean_time", SINCE),
        ("step", "step", {"standard_name": "time"}),
        ("step", "step", {"axis": "T"}),
        ("t", "t", {}),
        ("Time", "Time", {}),
        ("Time", "time", {}),
        ("Time", "XTIME", SINCE),
        ("time", "XTIME", SINCE),
        ("nt", "time", {}),
    ],
)
def test_a_time_axis_is_known_by_any_of_its_marks(dim, clock, attrs, tmp_path):
    path = write(tmp_path / "run.nc", (10, 0, 20), dim, clock, attrs)
    run = read(path)
    assert list(run.data_vars) == ["T"] and run.time.attrs == attrs
    assert run["T"].sel(time=[0, 10])[:, 0].values.tolist() == [280, 290]
    assert read(path, times="last")["T"].values.tolist() == [300] * 5


def test_fields_on_two_time_axes_are_read_one_axis_at_a_time(tmp_path):
    fields = {"u": ("time", [1.0, 2, 3]), "mean": ("month", [5.0, 6])}
    xr.Dataset(fields, {"time": [0, 1, 2], "month": ("month", [0, 2], SINCE)}).to_netcdf(
        tmp_path / "run.nc"
    )
    with pytest.raises(ValueError, match="different time axes"):
        read(tmp_path / "run.nc")
    assert read(tmp_path / "run.nc", "mean", [1])["mean"].item() == 5.5


@pytest.mark.parametrize("suffix", ["nc", "nc4", "cdf"])
@pytest.mark.parametrize(
    "kind, attrs", [("f4", {}), ("f8", {"missing_value": -9.0}), ("i2", {"scale_factor": 0.5})]
)
def test_what_was_never_written_is_masked(suffix, kind, attrs, tmp_path):
    with netCDF4.Dataset(tmp_path / f"run.{suffix}", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("head", kind, "x").setncatts(attrs)
        file["head"][:2] = [1.5, 2]
    np.testing.assert_array_equal(read(tmp_path / f"run.{suffix}")["head"], [1.5, 2, np.nan])


@pytest.mark.parametrize("times", [None, "last", [5]])
def test_steps_that_were_never_written_are_refused(times, tmp_path):
    with pytest.raises(ValueError, match="T is all NaN at its last time, 20"):
        read(write(tmp_path / "run.nc", written=2), times=times)
    with pytest.raises(ValueError, match="only 2 of its steps were written"):
        read(write(tmp_path / "run.nc", np.ma.masked_equal([0, 10, 20], 20)), times=times)


@pytest.mark.parametrize("form", CLASSIC)
def test_a_classic_file_that_lacks_any_bytes_is_refused(form, tmp_path):
    path = write(tmp_path / "run.nc", format=form)
    assert read(path)["T"][-1, -1] == 300
    for size in range(path.stat().st_size - 1, 4, -7):
        os.truncate(path, size)
        with pytest.raises(ValueError, match="cut short"):
            read(path)


@pytest.mark.parametrize("length", [3, None])
def test_a_lone_variable_of_odd_size_is_whole_up_to_its_last_value(length, tmp_path):
    with netCDF4.Dataset(path := tmp_path / "run.nc", "w", format=CLASSIC[0]) as file:
        file.createDimension("x", length)
        file.createVariable("u", "i2", "x")[:] = [1, 2, 3]
    assert read(path).u.values.tolist() == [1, 2, 3]
    os.truncate(path, path.stat().st_size - 3)
    with pytest.raises(ValueError, match="cut short"):
        read(path)


def test_numbered_files_bring_their_own_times(tmp_path):
    for number, times in enumerate([(0,), (7, 8), (30,)]):
        write(tmp_path / f"run.{number:05d}.nc", times, "t", "t")
    run = read(tmp_path / "run.*.nc")
    assert run.time.values.tolist() == [0, 7, 8, 30] and run.time.attrs == SINCE
    assert (run["T"] == 280 + run.time).all()
    write(tmp_path / "run.00003.nc", (40,), attrs={"units": "days since 2001-01-01"})
    with pytest.raises(ValueError, match="times have different units"):
        read(tmp_path / "run.*.nc")


@pytest.mark.parametrize("stamp, times", [({"time": 1}, [0, 5]), ({}, [0, 1])])
def test_a_step_may_state_its_time_as_one_number(stamp, times, tmp_path):
    for number in (0, 1):
        scalars = {name: 5.0 * number for name in stamp}
        xr.Dataset({"u": ("x", [1.0, 2]), **scalars}).to_netcdf(tmp_path / f"{number}.nc")
    assert read(tmp_path / "*.nc", "u").time.values.tolist() == times


def exodus(path, times=(1.0,), nodal=("heat",), form="NETCDF3_64BIT_OFFSET", width=1.0):
    """A square in block 20, then a triangle in block 10. Only the square has a ``porosity``.

    Nodal variable number n is 100 n plus the time.
    """
    sizes = {"time_step": None, "len_name": 81, "num_dim": 2, "num_nodes": 5, "num_elem": 2}
    sizes |= {"num_el_blk": 2, "num_nod_var": len(nodal), "num_elem_var": 2}
    sizes |= {"num_el_in_blk1": 1, "num_nod_per_el1": 4, "num_el_in_blk2": 1, "num_nod_per_el2": 3}
    with netCDF4.Dataset(path, "w", format=form) as file:

        def put(label, kind, dims, values, attrs=()):
            file.createVariable(label, kind, dims.split()).setncatts(dict(attrs))
            file[label][:] = values

        file.setncatts({"api_version": np.float32(8.1), "version": np.float32(8.1), "title": ""})
        file.setncatts({"floating_point_word_size": np.int32(8), "file_size": np.int32(1)})
        for dim, size in sizes.items():
            file.createDimension(dim, size)
        put("time_whole", "f8", "time_step", times)
        put("eb_status", "i4", "num_el_blk", [1, 1])
        put("eb_prop1", "i4", "num_el_blk", [20, 10], {"name": "ID"})
        put("coordx", "f8", "num_nodes", width * np.array([0, 1, 1, 0, 4]))
        put("coordy", "f8", "num_nodes", [0, 0, 1, 1, 0])
        for block, (kind, nodes) in enumerate(
            {"QUAD4": [1, 2, 3, 4], "TRI3": [2, 5, 3]}.items(), 1
        ):
            dims = f"num_el_in_blk{block} num_nod_per_el{block}"
            put(f"connect{block}", "i4", dims, [nodes], {"elem_type": kind})
        for place, names in {"nod": nodal, "elem": ("block", "porosity")}.items():
            letters = np.array(names, "S81").view("S1").reshape(-1, 81)
            put(f"name_{place}_var", "S1", f"num_{place}_var len_name", letters)
        for number in range(1, len(nodal) + 1):
            values = 100 * number + np.outer(times, np.ones(5))
            put(f"vals_nod_var{number}", "f8", "time_step num_nodes", values)
        for label, value in {"1eb1": 20, "1eb2": 10, "2eb1": 0.3}.items():
            dims = f"time_step num_el_in_blk{label[-1]}"
            put(f"vals_elem_var{label}", "f8", dims, np.full((len(times), 1), value))
    return path


@pytest.mark.parametrize(
    "name, form", [("a.e", CLASSIC[1]), ("a.exo", "NETCDF4"), ("a.ex2", CLASSIC[0])]
)
def test_exodus_variables_keep_their_names_and_places(name, form, tmp_path):
    names = [
        "disp_x",
        "disp_y",
        "stress_xx",
        "stress_xy",
        "stress_yy",
        *(40 * "n" + c for c in "ab"),
    ]
    run = read(exodus(tmp_path / name, nodal=names, form=form), times="last")
    assert [run[name].values[0] for name in names] == [101 + 100 * n for n in range(7)]
    assert set(run.data_vars) == {*names, "block", "porosity"}
    in_square = run.x_cell < 1
    np.testing.assert_array_equal(run.block, np.where(in_square, 20, 10))
    np.testing.assert_array_equal(run.porosity, np.where(in_square, 0.3, np.nan))


def test_moose_goes_on_in_further_files(tmp_path):
    path = exodus(tmp_path / "out.e", (0, 1))
    exodus(tmp_path / "out.e-s002", (2,))
    exodus(tmp_path / "out.e-s003", (3, 4), width=2)
    run = read(path)
    assert run.heat[:, 0].values.tolist() == [100, 101, 102, 103, 104]
    assert run.x.max("node").values.tolist() == [4, 4, 4, 8, 8]
    assert read(path, times="last").heat[0] == 104
    exodus(path, (0, 9))
    with pytest.raises(ValueError, match="out.e-s002 starts at time 2"):
        read(path)
    (tmp_path / "out.e-s002").unlink()
    with pytest.raises(ValueError, match="file 2 is missing"):
        read(path)


def test_unfinished_exodus_files_are_refused(tmp_path):
    path = exodus(tmp_path / "cut.e", (0, 1))
    os.truncate(path, path.stat().st_size - 8)
    with pytest.raises(ValueError, match="cut short"):
        read(path)
    with netCDF4.Dataset(exodus(path, (0, 1), form="NETCDF4"), "a") as file:
        file["time_whole"][2] = 2
    with pytest.raises(ValueError, match="never written"):
        read(path, times="last")
