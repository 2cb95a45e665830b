"""Names and numbers that could be taken for one another."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_tools import simulate
from nirb_tools.cli.predictions import predictions
from nirb_tools.figures.report import Assessment
from nirb_tools.files.tables.kinds import read_points

LINE = xr.DataArray([1.0, 2.0], dims="x")


def test_a_simulator_gets_a_choice_as_the_manifest_writes_it(tmp_path):
    (tmp_path / "kinds.py").write_text(
        "import xarray as xr\n"
        "def solve(size):\n"
        "    return xr.Dataset({'whole': float(type(size) is int)})\n"
    )
    (tmp_path / "study.yml").write_text(
        "forward: kinds:solve\nparameters: {size: {choices: [10, 2.5]}}\n"
        "training_runs: 2\nvalidation_runs: 0\n"
    )
    runs, _ = simulate(tmp_path / "study.yml", workers=1)
    assert dict(zip(runs["size"].values, runs["whole"].values, strict=True)) == {10: 1, 2.5: 0}


def test_a_thousand_is_not_taken_for_one():
    rate = nirb.Parameter.categorical("rate", [1, 2.5, 1000])
    assert rate.to_numbers(["1", "2,500", "1000"]).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="'1,000' is none of its choices"):
        rate.to_numbers("1,000")


def test_no_result_replaces_another_of_its_name(scaled):
    names = ("T", "T_uncertainty", "T_surrogate")
    model = nirb.MultiSurrogate({name: scaled(LINE) for name in names})
    with pytest.raises(ValueError, match="would replace the field T_uncertainty"):
        next(predictions(model, pd.DataFrame({"a": [1.5]}), uncertainty=True))
    with pytest.raises(ValueError, match="called 'T_surrogate_spread'"):
        nirb.propagate(model, 64)


def test_a_run_without_a_name_is_called_by_its_number(scaled):
    model = scaled(LINE)
    worst = np.argmax(model.cross_validation.run_rmse.values)
    assert f"RMSE of run {worst}, when" in str(Assessment(model, model.cross_validation))


@pytest.mark.parametrize("column", ["Well", "station", "site"])
def test_places_are_named_as_in_a_table_of_boreholes(scaled, tmp_path, column):
    (tmp_path / "places.csv").write_text(f"{column},x\nMill,0.5\n")
    model = scaled(LINE.assign_coords(x=[0.0, 1.0]))
    assert read_points(tmp_path / "places.csv", model).index.tolist() == ["Mill"]
