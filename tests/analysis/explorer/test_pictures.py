"""Each kind of field gets the picture that suits it, in the sliders and in the report."""

import numpy as np
import pytest
import pyvista as pv
import xarray as xr
from matplotlib.figure import Figure

import nirb_core as nirb
from nirb_tools.explorer import panel
from nirb_tools.figures import fields, validation
from nirb_tools.files.readers.meshes import to_dataset

A = [nirb.Parameter("a", 1, 2)]
X, Y = np.linspace(0, 2, 21), np.linspace(0, 1, 11)
STATIONS = ["Basel", "Genf", "Chur", "Sion"]


def fit(field, **options):
    """The fields here are linear in the parameter, so that the surrogate is exact."""
    return nirb.fit(field, regressor="polynomial", transform="none", **options)


def on_mesh(runs, function, grid, on="node"):
    """A model of ``a * function(x, y, z)`` on a VTK mesh, as a reader would give it."""
    grid = grid.cast_to_unstructured_grid()
    data, places = grid.point_data, grid.points
    if on == "cell":
        data, places = grid.cell_data, grid.cell_centers().points
    data["u"] = function(*np.array(places, float).T)
    run = to_dataset(grid)
    field = (runs(lambda a: a, A, 6) * run.u).rename("u")
    return fit(field, attachments=run.coords.to_dataset()), field


def test_a_time_series_is_a_curve_against_time(read, runs):
    reader = read(fit(runs(lambda a, time: a * time**2, A, 6, time=np.arange(5.0))))
    np.testing.assert_allclose(reader.values(), 1.5 * np.linspace(0, 4, 81) ** 2, atol=1e-2)
    assert not reader.element("play").is_displayed()
    reader.point(3, 10)
    assert reader.readout()[0] == pytest.approx(13.5, 1e-3)
    assert reader.text("readout").endswith("at time 3")


def test_stations_are_curves_with_names_or_else_dots(read, runs):
    field = runs(lambda a, time, station: a * time + station, A, 6, time=[0, 1], station=range(4))
    field = field.assign_coords(station=STATIONS)
    reader = read(fit(field))
    assert reader.text("key").split() == STATIONS
    np.testing.assert_allclose(reader.values().reshape(4, -1)[:, -1], 1.5 + np.arange(4), atol=1e-3)
    reader.point(1 - 1e-2, 3.4)
    assert reader.readout()[0] == pytest.approx(3.5, 1e-3)
    assert "Chur, time 1" in reader.text("readout")
    reader = read(fit(field.isel(time=1, drop=True)))
    reader.point(3, 3)
    assert reader.readout()[0] == pytest.approx(4.5, 1e-3)
    assert reader.text("readout").endswith("at Sion")

    one, axes = field.isel(sample=0), Figure().subplots()
    fields.draw(axes, one.isel(fields.cut(one)), xr.Dataset(), "u")
    assert [text.get_text() for text in axes.get_legend().texts] == STATIONS
    assert axes.get_xlabel() == "time"


def test_a_single_number_is_written_out(read, runs):
    value, bar = read(fit(runs(lambda a: 2 * a, A, 6))).readout()
    assert abs(value - 3) < 2 * bar < 1e-3  # The surrogate is exact, but the page is rounded.


def test_the_scale_holds_a_short_pulse_and_marks_what_it_does_not(read, runs):
    def pulse(a, time, y, x):
        return a * (1 + 7 * (time == 3)) * (x + y) / 3

    model = fit(runs(pulse, A, 6, time=np.arange(26.0), y=Y, x=X))
    reader = read(model, start={"time": 3})
    assert reader.values("scale.limits")[1] > 12 and reader.text("key") == ""
    reader = read(model, start={"time": 3}, limits=(0, 2))
    assert reader.text("key") == "Beyond the scale: up to 12 m"


def test_small_variations_show_and_no_unit_is_one(read, runs):
    field = runs(
        lambda a, time, y, x: 25e6 + 1000 * a * (x + y + 0 * time), A, 6, time=[0, 0.8], y=Y, x=X
    )
    field["time"].attrs["units"] = "1"
    reader = read(fit(field), error_bars=False)
    reader.point(1.1, 0.3)
    assert reader.text("readout").startswith("25,002,100 ")
    assert reader.text("view").split() == ["time", "0.8"]


@pytest.mark.parametrize(
    "names", [("longitude", "latitude"), ("lon", "lat"), ("Easting", "Northing")]
)
@pytest.mark.parametrize("scattered", [False, True])
def test_east_is_to_the_right(read, runs, names, scattered):
    field = runs(lambda a, x, y: a * (x + 10 * y), A, 6, x=X, y=Y).rename(x=names[0], y=names[1])
    if scattered:
        field = field.stack(place=names).reset_index("place")
    reader = read(fit(field), error_bars=False)
    assert reader.run("return [shown.picture.across.name, shown.picture.up.name];") == [*names]
    x, y = reader.point(1.5, 0.2)
    assert reader.readout()[0] == pytest.approx(1.5 * (x + 10 * y), abs=0.04)
    fields.draw(axes := Figure().subplots(), field[0], xr.Dataset(), "u")
    assert (axes.get_xlabel(), axes.get_ylabel()) == names


def test_a_vector_opens_on_its_magnitude(read, runs):
    line = runs(lambda a, x: a * x, A, 6, x=X)
    vector = xr.concat([3 * line, 0 * line, -4 * line], xr.DataArray([*"xyz"], dims="component"))
    reader = read(fit(vector))
    np.testing.assert_allclose(reader.values(), 7.5 * X, atol=2e-3)
    np.testing.assert_allclose(reader.set(component="z").values(), -6 * X, atol=2e-3)
    assert reader.run("return shown.label;") == "u, z (m)"
    np.testing.assert_allclose(read(fit(vector), start={"component": "x"}).values()[-1], 9, 1e-3)


def test_sections_of_a_masked_volume_in_any_order(read, runs):
    field = runs(
        lambda a, x, depth, y: a * (x + 3 * y) + depth, A, 6, x=X[::-1], depth=[0.0, 1, 3], y=Y
    )
    model = fit(field.where((field.x > 0.5) | (field.y > 0.5)))
    expected = model.predict({"a": 1.5}).sortby("x").transpose("depth", "y", "x")
    reader = read(model).set(depth=2)
    np.testing.assert_allclose(reader.values(), expected[2].values.ravel(), atol=2e-3)
    reader.set(section="y and depth", x=3)
    np.testing.assert_allclose(reader.values(), expected[..., 3].values.ravel(), atol=2e-3)
    reader = read(model, axes=("x", "depth")).set(y=1)
    np.testing.assert_allclose(reader.values(), expected[:, 1].values.ravel(), atol=2e-3)


@pytest.mark.parametrize("meshed", [False, True])
def test_a_mesh_keeps_its_hole_and_is_read_between_its_nodes(read, runs, meshed):
    ring = pv.Disc(inner=0.5, outer=1, r_res=4, c_res=32)
    model, field = on_mesh(runs, lambda x, y, z: 100 * x + 30 * y, ring)
    reader = read(model if meshed else fit(field))
    for asked in [(0.69, 0.07), (-0.4, -0.7)]:
        x, y = reader.point(*asked)
        assert reader.readout()[0] == pytest.approx(150 * x + 45 * y, abs=0.6)  # About a pixel.
    for outside in [(0.1, 0.2), (0.9, 0.9)]:
        reader.point(*outside)
        assert reader.text("readout").startswith("No value")
    pixels = "return Array.from(shown.picture.pixels(shown.values, [[-1, 1], [-1, 1]], 40, 40));"
    pixels = np.array(reader.run(pixels), float).reshape(40, 40)
    x, y = np.meshgrid(np.linspace(-0.975, 0.975, 40), np.linspace(0.975, -0.975, 40))
    inside = abs(np.hypot(x, y) - 0.75) < 0.24
    np.testing.assert_allclose(pixels[inside], (150 * x + 45 * y)[inside], atol=0.05)
    assert np.isnan(pixels[abs(np.hypot(x, y) - 0.75) > 0.33]).all()


@pytest.mark.parametrize("on", ["node", "cell"])
def test_sections_of_a_solid_mesh(read, runs, on):
    block = pv.ImageData(dimensions=(9, 7, 4))
    reader = read(on_mesh(runs, lambda x, y, z: x + 2 * y + 5 * z, block, on)[0])
    end = "_cell" * (on == "cell")

    def check(x, y, z):
        x, y, z = np.floor([x, y, z]) + 0.5 if on == "cell" else (x, y, z)
        assert reader.readout()[0] == pytest.approx(1.5 * (x + 2 * y + 5 * z), abs=0.06)

    check(*reader.set(**{f"z{end}": 3}).point(2.3, 4.6), 0.9)
    reader.set(section=f"x{end} and z{end}", **{f"y{end}": 4})
    x, z = reader.point(6.3, 1.2)
    check(x, 2.4, z)


def test_a_mask_on_a_mesh_ends_half_way_between_nodes(read, runs):
    strip = pv.ImageData(dimensions=(4, 3, 1))
    model, field = on_mesh(runs, lambda x, y, z: np.where(x > 1, np.nan, 2 + 0 * x), strip)
    reader = read(model, error_bars=False)
    reader.point(1.3, 1)
    assert reader.readout()[0] == 3
    reader.point(1.7, 1)
    assert reader.text("readout").startswith("No value")
    fields.draw(axes := Figure().subplots(), field[0], model.attachments, "u")
    assert axes.get_xlim() == (0, 1.5)


def test_a_fine_mesh_is_thinned_and_says_what_that_cost(read, runs, monkeypatch):
    monkeypatch.setattr(panel, "BYTES_FOR_A_TRIANGLE", 2000)
    model = on_mesh(runs, lambda x, y, z: x + y, pv.Plane(i_resolution=60, j_resolution=60))[0]
    reader = read(model)
    assert "of 3,721 cells" in reader.text("note") and 0.01 < reader.page.max_error < 0.3
    x, y = reader.point(0.2, 0.1)
    assert reader.readout()[0] == pytest.approx(1.5 * (x + y), abs=0.01)


@pytest.mark.parametrize("on", ["node", "cell"])
def test_the_report_cuts_a_solid_mesh_through_the_largest_error(runs, on):
    model, field = on_mesh(runs, lambda x, y, z: x + y + z, pv.ImageData(dimensions=(9, 7, 6)), on)
    x, y, z = (field[name + "_cell" * (on == "cell")] for name in "xyz")
    run = field[:1].assign_coords(sample=[0]) + 3 * (abs(x - 2.2) + abs(y - 4.2) + abs(z - 4.2) < 1)
    figure = validation.worst_run(model, run[0], model.validate(run, allow_training=True))
    error = next(axes for axes in figure.axes if axes.get_title() == "Error")
    assert error.get_xlabel().endswith("= 4" if on == "node" else "= 4.5")
    assert error.collections[0].get_array().min() == pytest.approx(-3)
