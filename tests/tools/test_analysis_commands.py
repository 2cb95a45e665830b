import re

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_tools.figures import analyses, posteriors

INPUTS = [
    nirb.Parameter.categorical("rock", ["sand", "<b>$clay$"]),
    nirb.Parameter("rate", 1, 2, units="m3/s"),
    nirb.Parameter("k", 0, 1),
]
WELLS = "well;x;y;time;head;error\n<i>A;1;0;2;3,2;0,01\nB;0;1;1;>0;\n"


@pytest.fixture(scope="module")
def model():
    """A map in time on scattered nodes, a time series, and a single number."""
    design = nirb.latin_hypercube(INPUTS, 24)
    coords = {p.name: p.coordinate(p.to_numbers(design[p.name])) for p in INPUTS}
    rock, rate, k = (xr.DataArray(p.to_numbers(design[p.name]), dims="sample") for p in INPUTS)
    x, y = (xr.DataArray(a.ravel(), dims="node") for a in np.mgrid[0:1:4j, 0:1:4j])
    time = xr.DataArray([1.0, 2.0], {"time": [1.0, 2.0]})
    fields = {
        "head": (x * time * (rate + k) + y * rock).assign_attrs(units="m"),
        "flow": rate + k - time,
        "power": 2 * rate + k,
    }
    runs = xr.Dataset(fields).assign_coords(coords | {"x": x, "y": y})
    return nirb.fit(runs, regressor="polynomial", settings={"degree": 1}, transform="none")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.nc")
    (tmp_path / "wells.csv").write_text(WELLS)
    return tmp_path


def pictures(page):
    text = page.read_text("utf-8")
    assert (
        "<b>" not in text and "<i>" not in text and "http" not in re.sub('base64,[^"]*', "", text)
    )
    return text.count("data:image/png")


def test_from_boreholes_to_the_chance_of_staying_above_a_limit(saved, command):
    said = command("calibrate model.nc wells.csv --set rate=1.2 --sigma 0.1 -o posterior.nc")
    posterior = xr.load_dataset(saved / "posterior.nc")
    assert posterior.k.mean() == pytest.approx(0.4, abs=0.002)
    assert posterior.k.std() == pytest.approx(0.005, rel=0.1)
    assert (posterior.rock == "sand").mean() == pytest.approx(1 / 3, abs=0.04)
    assert "fixed at 1.2 m3/s" in said and pictures(saved / "posterior.html") == 3
    assert [p.name for p in posteriors.free_parameters(posterior)] == ["rock", "k"]

    line = "propagate model.nc --posterior posterior.nc --set rate=1.6 --field flow --exceeds 0"
    said = command(f"{line} -o forecast.nc")
    forecast = xr.load_dataset(saved / "forecast.nc")
    np.testing.assert_allclose(forecast.probability_always, [1, 0.5], atol=0.04)
    assert "from posterior.nc" in said and pictures(saved / "forecast.html") == 2


def test_indices_of_several_fields_at_named_places(saved, command):
    (saved / "places.csv").write_text("name,x,y\n<i>A,1,0\nB,0,1\n")
    command("sobol model.nc --at places.csv --field head --field power --range k=0:0.5 -o s.nc")
    indices = xr.load_dataset(saved / "s.nc")
    expected = [[0, 1], [0.8, 0], [0.2, 0]]
    np.testing.assert_allclose(indices.head_total_order.isel(time=0), expected, atol=0.01)
    np.testing.assert_allclose(indices.power_first_order, [0, 16 / 17, 1 / 17], atol=0.01)
    assert pictures(saved / "s.html") == 3


def test_maps_on_a_mesh_show_the_indices_and_leave_out_what_does_not_vary(model):
    indices = nirb.sobol(model, 256, fixed={"rock": "sand"})
    figure = analyses.sobol_maps(indices, model["head"], time=1.1)
    drawn = figure.axes[0].collections[0]
    assert figure.get_suptitle() == "time = 1"
    assert np.nanmean(drawn.get_array()) == pytest.approx(0.5, abs=0.05)
    # The nodes at x = 0 are blank, and so is the mesh as far as half-way to the next ones.
    assert min(path.vertices[:, 0].min() for path in drawn.get_paths()) == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("sobol model.nc --set rate=3", "rate = 3 is outside its range"),
        ("sobol model.nc --set rate=1,5", "needs a number with a decimal point"),
        ("sobol model.nc --set rock=salt", "none of its choices"),
        ("sobol model.nc --set depth=1", "parameters are rock, rate, k"),
        ("sobol model.nc --set k=1 --set k=0", "given twice"),
        ("sobol model.nc --set k=1 --range k=0:1", "both a fixed value and a distribution"),
        ("sobol model.nc --field salt", "no field 'salt'"),
        ("propagate model.nc --exceeds 1", "as in --exceeds head=1"),
        ("propagate model.nc --posterior model.nc", "is no posterior"),
        ("calibrate model.nc wells.csv", "have none. Give their standard deviation with --sigma"),
        ("calibrate model.nc wells.csv --sigma 1 --offset heat", "offset names ['heat']"),
    ],
)
def test_refusals_write_nothing(saved, command, line, cause):
    assert cause in command(f"{line} -o out.nc", status=1)
    assert not list(saved.glob("out.*"))


def test_a_page_is_not_replaced_unasked(saved, command):
    (saved / "out.html").write_text("mine")
    assert "out.html exists" in command("sobol model.nc -o out.nc", status=1)
    assert (saved / "out.html").read_text() == "mine"
