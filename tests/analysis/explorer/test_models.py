"""Several fields, meshes that move, wells and discrete parameters: in sliders and in the report."""

import numpy as np
import pytest
import pyvista as pv
import xarray as xr
from scipy.interpolate import griddata
from selenium.webdriver import Keys

import nirb_core as nirb
from nirb_tools import explore
from nirb_tools.explorer import stand_in
from nirb_tools.figures import validation
from nirb_tools.figures.report import Assessment, Validation, write_report
from nirb_tools.files.readers.meshes import to_dataset

LENGTH = [nirb.Parameter("length", 1, 2, units="m"), nirb.Parameter("heat", 1, 3)]
DISCRETE = [
    nirb.Parameter.categorical("rock", ["granite", "<b>shale</b>", "salt"]),
    nirb.Parameter("wells", 1, 6, integer=True),
    nirb.Parameter.switch("fault"),
    nirb.Parameter("rate", 1, 2),
]


def snapshots(parameters, design):
    coords = {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in parameters}
    return xr.Dataset(coords={"sample": design.index.to_numpy(), **coords})


def stretched(design):
    """A plate whose mesh stretches with its length."""
    plate = pv.ImageData(dimensions=(11, 5, 1), spacing=(0.1, 0.25, 1)).cast_to_unstructured_grid()
    plate.cell_data["unused"] = np.zeros(plate.n_cells)
    runs = snapshots(LENGTH, design).assign_coords(to_dataset(plate).coords)
    runs = runs.assign_coords(
        time=[0.0, 1, 2], x=runs.length * runs.x, x_cell=runs.length * runs.x_cell
    )
    runs["T"] = (runs.heat**1.5 * runs.time * (runs.x + runs.y)).assign_attrs(units="K")
    runs["flux"] = (runs.heat * runs.x_cell).assign_attrs(units="W")
    runs["power"] = (runs.heat * runs.length).assign_attrs(units="MW")
    return runs


@pytest.fixture(scope="module")
def plate():
    runs = stretched(nirb.latin_hypercube(LENGTH, 12))
    mesh = runs.coords.to_dataset().drop_vars(["time", "length", "heat"])
    return nirb.fit(runs, attachments=mesh, regressor="rbf", transform="none")


def rocks(design):
    runs = snapshots(DISCRETE, design).assign_coords(x=np.linspace(0, 1, 5))
    kind = runs.rock.copy(
        data=np.array([3.0, 1, 2])[DISCRETE[0].to_numbers(runs.rock.values).astype(int)]
    )
    return (
        (kind + runs.x * np.sqrt(runs.wells) * runs.rate + 2 * runs.fault)
        .drop_attrs(deep=False)
        .rename("u")
    )


@pytest.fixture(scope="module")
def discrete():
    return nirb.fit(rocks(nirb.latin_hypercube(DISCRETE, 30)), transform="none")


def test_several_fields_on_a_mesh_that_moves(read, plate):
    reader = read(plate, start={"heat": 1, "field": "power"}, error_bars=False)
    assert reader.readout()[0] == pytest.approx(1.5, abs=0.02) and "MW" in reader.text("readout")
    x, y = reader.set(field="T", length=0.9).point(1.7, 0.4)
    assert reader.values("picture.x").max() == pytest.approx(1.9, abs=1e-3)
    nodes = plate["T"].predict({"length": 1.9, "heat": 1, "time": 2})
    expected = griddata((nodes.x, nodes.y), nodes, (x, y))
    assert reader.readout()[0] == pytest.approx(expected, abs=0.02)
    assert reader.set(length=0.1).text("readout").startswith("No value")  # The plate has shrunk.
    reader.set(field="flux", length=1).point(1.7, 0.4)
    expected = plate["flux"].predict({"length": 2, "heat": 1})[18].item()
    assert reader.readout()[0] == pytest.approx(expected, abs=0.01)


def test_limits_of_several_fields_are_given_by_name(plate, tmp_path):
    with pytest.raises(ValueError, match="by field"):
        explore(plate, tmp_path / "p.html", limits=(0, 1))
    page = explore(
        plate, tmp_path / "p.html", limits={"flux": (0, 1)}, axes=("y", "x"), error_bars=False
    )
    assert page.fields["flux"].content["scales"][0]["field"]["limits"] == [0, 1]
    assert page.fields["T"].layout.views[0]["across"]["name"] == "y"


@pytest.mark.parametrize("moves", ["with the parameter", "with time"])
def test_a_grid_and_a_line_that_move(read, runs, moves):
    coords = {"time": [1.0, 2], "level": range(4), "x": np.linspace(0, 1, 5)}
    field = runs(
        lambda length, time, level, x: length * level + 0 * time * x, LENGTH[:1], 6, **coords
    )
    stretch = field.time if moves == "with time" else field.length
    field = field.assign_coords(z=(stretch * field.level * (1 + field.x)).variable)
    options = {"start": {"length": 2}, "error_bars": False}
    reader = read(nirb.fit(field, regressor="polynomial", transform="none"), **options)
    x, z = reader.point(0.5, 4)
    assert reader.readout()[0] == pytest.approx(z / (1 + x), abs=0.03)
    line = field.isel(x=0, drop=True)
    reader = read(nirb.fit(line, regressor="polynomial", transform="none"), **options)
    np.testing.assert_allclose(reader.values("picture.across.values"), [0, 2, 4, 6], atol=1e-3)


def test_wells_in_a_mesh_that_moves(read, plate, monkeypatch):
    monkeypatch.setattr(stand_in, "RUNS", 60)
    wells = plate["T"].at(x=[0.3, 0.8], y=[0.5, 0.1], name=["North", "South"])
    query = {"length": 1.8, "heat": 2.6}
    reader = read(wells, start=query)
    assert reader.text("key").split() == ["North", "South"]
    values, bars = (reader.values(name).reshape(2, -1)[:, -1] for name in ("values", "halves"))
    np.testing.assert_allclose(values, wells.predict(query)[-1], atol=reader.page.max_error)
    np.testing.assert_allclose(bars, 1.96 * wells.uncertainty(query)[-1], rtol=0.15)


def test_a_menu_steps_and_a_checkbox(read, discrete):
    reader = read(discrete, start={"rock": "salt", "wells": 2, "rate": 1.2})
    query = {"rock": "salt", "wells": 2, "fault": False, "rate": 1.2}
    np.testing.assert_allclose(reader.values(), discrete.predict(query), atol=1e-3)
    for name, key in {"rock": Keys.UP, "wells": Keys.RIGHT, "fault": Keys.SPACE}.items():
        reader.element(name).send_keys(key)
    query |= {"rock": "<b>shale</b>", "wells": 3, "fault": True}
    np.testing.assert_allclose(reader.values(), discrete.predict(query), atol=1e-3)
    expected = 1.96 * discrete.uncertainty(query)
    np.testing.assert_allclose(reader.values("halves"), expected, rtol=0.02, atol=1e-3)
    assert "<b>shale</b>" in reader.text("rock")


@pytest.mark.parametrize(
    ("start", "cause"), [({"rock": "chalk"}, "chalk"), ({"wells": 2.5}, "whole")]
)
def test_a_start_that_is_no_choice_is_refused(discrete, tmp_path, start, cause):
    with pytest.raises(ValueError, match=cause):
        explore(discrete, tmp_path / "p.html", start=start)


def test_the_report_draws_the_predicted_mesh(plate):
    unseen = stretched(nirb.random_design(LENGTH, 1))
    for name in ("T", "flux"):
        report = Validation.of(plate[name], unseen[name])
        figure = validation.worst_run(plate[name], report.worst, report.errors)
        widths = {axes.get_title(): axes.get_xlim()[1] for axes in figure.axes}
        assert widths["Predicted"] == pytest.approx(unseen.length.item(), rel=1e-2)
        assert widths["RMSE of all runs"] == pytest.approx(plate.training_values[:, 0].mean())
        assert "Positions" in str(report)


def test_one_report_of_several_kinds(plate, discrete, tmp_path):
    well = plate["T"].at(x=0.3, y=0.5)
    reports = [
        Validation.of(plate["power"], stretched(nirb.random_design(LENGTH, 3)).power),
        Validation.of(discrete, rocks(nirb.random_design(DISCRETE, 4))),
        Assessment(well, well.cross_validation),
    ]
    write_report(tmp_path / "r.html", [(report, "No curve.") for report in reports])
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(report.title in page and report.numbers()[0][1] in page for report in reports)
    assert "&lt;b&gt;shale" in page and "<b>" not in page and ">nan" not in page
    rock = validation.error_by_parameter(discrete, reports[1].errors).axes[0]
    assert [tick.get_text() for tick in rock.get_xticklabels()] == list(DISCRETE[0].choices)
