"""An unfinished run is a failed run, whether it is collected or run."""

import sys

import numpy as np
import pytest
import xarray as xr

from nirb_core.files.cache import cache_folder
from nirb_tools.runner.comparison import Ending, check_values

COLLECT = "collect runs.csv {run}.nc -o all.nc"


def warming(rate, times=range(11)):
    times = np.array(times, float)
    return xr.Dataset({"T": (("time", "x"), np.outer(300 + rate * times, [1, 1]))}, {"time": times})


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "runs.csv").write_text("run,a\nr1,1\nr2,2\nr3,3\n")
    for rate in (1, 2, 3):
        warming(rate).to_netcdf(tmp_path / f"r{rate}.nc")
    return tmp_path


@pytest.mark.parametrize("option", ["", "--last"])
@pytest.mark.parametrize("short", [1, 2, 3])
def test_collect_names_a_run_that_stopped_early(command, outputs, short, option):
    warming(short, [0, 1, 2, 2.5]).to_netcdf(outputs / f"r{short}.nc")
    said = command(f"{COLLECT} {option}", status=1)
    assert f"r{short}: it stopped early, at time 2.5" in said and f"r{short}.nc" in said
    assert not (outputs / "all.nc").exists()
    command(f"{COLLECT} {option} --skip-failed")
    runs = xr.load_dataset(outputs / "all.nc")
    assert runs.runs_left_out == f"r{short}" and runs.sizes["sample"] == 2
    np.testing.assert_array_equal(runs["T"].values.reshape(2, -1)[:, -1], 300 + 10 * runs.a)


def test_runs_to_a_steady_state_may_end_at_different_times(command, outputs):
    warming(2, range(4)).to_netcdf(outputs / "r2.nc")
    command(f"{COLLECT} --last --uneven-ends")
    assert xr.load_dataset(outputs / "all.nc")["T"][:, 0].values.tolist() == [310, 306, 330]


def test_collect_names_every_empty_or_unreadable_run(command, outputs):
    warming(np.nan).to_netcdf(outputs / "r1.nc")
    (outputs / "r3.nc").write_bytes(b"")
    said = command(COLLECT, status=1)
    assert "r1.nc: its field T is all NaN" in said and "r3: Cannot read" in said
    command(f"{COLLECT} --skip-failed")
    assert xr.load_dataset(outputs / "all.nc").a.values.tolist() == [2]


def test_a_mismatch_says_where_the_outputs_are(command, outputs):
    warming(2).isel(x=[0]).to_netcdf(outputs / "r2.nc")
    assert "Their outputs are r2.nc and r1.nc" in command(COLLECT, status=1)


@pytest.mark.parametrize(
    "times, longest, short",
    [
        (range(1000), range(1001), True),
        ([0, 3], [0, 10], True),
        ([3], [10], True),
        ([0, 0.24, 0.271], [0, 0.25, 0.279], False),  # Both overshoot an end time of 0.27.
        ([0, 9.9999999], [0, 9.9999999, 10], False),
        ([0], [0], False),
    ],
)
def test_a_missing_step_is_early_and_an_overshoot_is_not(times, longest, short):
    assert Ending.of(times).falls_short_of(Ending.of(longest)) == short


def test_a_field_may_be_masked_or_undefined_at_first_but_not_later():
    run = warming(1)
    run["T"][:, 0] = run["T"][0] = np.nan
    check_values(run)
    run["T"][7:] = np.nan
    with pytest.raises(ValueError, match="T is all NaN or infinite at time 7"):
        check_values(run)


@pytest.fixture
def copying(outputs, monkeypatch):
    """A manifest whose program only copies an output, from a place that the cache cannot know."""
    if sys.platform == "win32":
        pytest.skip("the program is a shell script")
    monkeypatch.setenv("OUTPUTS", str(outputs))
    (outputs / "solve.sh").write_text(
        'out=$PWD; cd "$(printenv OUTPUTS)"; echo $1 >> calls; cp "r${1%.0}.nc" "$out/out.nc"'
    )
    (outputs / "s.yml").write_text(
        "parameters: {a: {range: [1, 3]}}\n"
        "forward:\n  command: sh solve.sh {{a}}\n  output: out.nc\n  times: last\n"
    )
    return outputs


RUN = "run s.yml runs.csv -o all.nc --overwrite --workers 1"


def test_run_names_and_retries_a_run_that_stopped_early(command, copying):
    warming(1, range(4)).to_netcdf(copying / "r1.nc")
    said = command(RUN, status=1)
    assert "r1 (a=1.0): it stopped early, at time 3" in said and str(cache_folder()) in said
    warming(1).to_netcdf(copying / "r1.nc")
    command(RUN)
    assert xr.load_dataset(copying / "all.nc")["T"][:, 0].values.tolist() == [310, 320, 330]
    manifest = copying / "s.yml"
    manifest.write_text(manifest.read_text().replace("last", "[5]"))
    command(RUN)  # The folders are read again.
    assert xr.load_dataset(copying / "all.nc")["T"][:, 0, 0].values.tolist() == [305, 310, 315]
    assert (copying / "calls").read_text().split() == ["1.0", "2.0", "3.0", "1.0"]


def test_runs_that_all_end_differently_stop_the_ensemble_and_are_not_lost(command, copying):
    for rate in (1, 2):
        warming(rate, range(2 + rate)).to_netcdf(copying / f"r{rate}.nc")
    manifest = copying / "s.yml"
    manifest.write_text(manifest.read_text() + "keep_folders: false\n")
    assert "uneven_ends: true" in command(RUN, status=1)
    assert "uneven_ends: true" in command(RUN, status=1)  # The two short ones are tried again.
    manifest.write_text(manifest.read_text().replace("last", "last\n  uneven_ends: true"))
    command(RUN)
    assert xr.load_dataset(copying / "all.nc")["T"][:, 0].values.tolist() == [302, 306, 330]
    assert len((copying / "calls").read_text().split()) == 5
    assert not list(cache_folder().glob("folders/*/*"))
