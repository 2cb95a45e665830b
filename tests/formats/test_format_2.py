"""Today's model files: usable by their page alone, refused when damaged, and safe in threads."""

import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import netCDF4
import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.networks import network

HERE = Path(__file__).parent
page = SimpleNamespace(**runpy.run_path(str(HERE / "by_the_page.py")))
#: The released models are of every kind, and need no training. All but two have a fixed mask.
KINDS = sorted({path.stem for path in HERE.glob("format_1/*.nc")} - {"masked", "tiles"})


def saved(kind, folder):
    model = nirb.load(HERE / "format_1" / f"{kind}.nc")
    model.save(folder / "model.nc")
    return model, folder / "model.nc"


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_is_enough_for_a_prediction_and_its_error_bars(kind, tmp_path):
    model, path = saved(kind, tmp_path)
    values = [0.45, 0.33, 7][: len(model.parameters)]
    for time in (0.1, 0.37, 1.0) if model.grid.transient else (0.0,):
        query = dict(zip(model.parameters, values, strict=True))
        query |= {"time": time} if model.grid.transient else {}
        found = page.predict(page.read(path), values, time)
        np.testing.assert_allclose(found, model.predict(query), rtol=0, atol=1e-7)
        found = page.deviation(page.read(path), values, time)
        np.testing.assert_allclose(found, model.uncertainty(query), rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(
    "times, layout",
    [
        (np.geomspace(0.01, 100, 7), "maps"),
        (np.geomspace(0.01, 100, 7), "input"),
        ([0, 0.001, 1, 2, 3, 4, 4.001, 5], "trajectories"),
    ],
)
def test_the_page_is_enough_between_uneven_times(times, layout, tmp_path):
    a = xr.DataArray(np.linspace(1, 2, 12), dims="sample")
    time = xr.DataArray(times, {"time": times})
    field = (np.log(0.01 + a * time) + (time > 4) + abs(a - 1.4)).assign_coords(a=a)
    model = nirb.fit(field, regressor="rbf", time_layout=layout)
    model.save(tmp_path / "model.nc")
    file, again = page.read(tmp_path / "model.nc"), nirb.load(tmp_path / "model.nc")
    assert np.isfinite([file["basis"]["time_scale"], file["basis"]["step_ratio"]]).any()
    for query in ({"a": 1.5, "time": t} for t in (0.3, 2.5, 4.5)):
        assert again.predict(query) == model.predict(query)
        np.testing.assert_allclose(page.predict(file, [1.5], query["time"]), model.predict(query))
        found = page.deviation(file, [1.5], query["time"])
        np.testing.assert_allclose(found, model.uncertainty(query), rtol=1e-3)


@pytest.mark.parametrize(
    "transform, bounds", [("none", (1, 2)), (0.25, (1, None)), (0.3, None), ("log", (0.5, 2))]
)
def test_the_page_is_enough_for_a_transform_and_other_scales(transform, bounds, tmp_path):
    a = xr.DataArray(np.linspace(1, 2, 12), dims="sample")
    time, x = (xr.DataArray(v, {k: v}) for k, v in {"time": [0, 1, 2, 3], "x": range(6)}.items())
    field = (1 + (a * time - x).clip(0, 1)).assign_coords(a=a)
    model = nirb.fit(field, transform=transform, bounds=bounds, scales={"a": "log"})
    model.save(tmp_path / "model.nc")
    file, again = page.read(tmp_path / "model.nc"), nirb.load(tmp_path / "model.nc")
    for query in ({"a": 1.5, "time": t} for t in (1.0, 1.7)):
        xr.testing.assert_identical(again.predict(query), model.predict(query))
        np.testing.assert_allclose(page.predict(file, [1.5], query["time"]), model.predict(query))
        found = page.deviation(file, [1.5], query["time"])
        np.testing.assert_allclose(found, model.uncertainty(query), rtol=1e-3, atol=1e-9)
    xr.testing.assert_identical(again.cross_validation, model.cross_validation)


def test_the_page_is_enough_beyond_the_runs(tmp_path):
    a = xr.DataArray(np.linspace(1, 2, 12), dims="sample")
    model = nirb.fit(abs(a - 1.4).assign_coords(a=a), regressor="rbf")
    model.save(tmp_path / "model.nc")
    expected = model.uncertainty({"a": 2.08})
    assert nirb.load(tmp_path / "model.nc").uncertainty({"a": 2.08}) == expected
    found = page.deviation(page.read(tmp_path / "model.nc"), [2.08], 0.0)
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_the_page_is_enough_for_choices(tmp_path):
    parameters = nirb.Parameter.categorical("rock", ["a", "b", "c"]), nirb.Parameter("q", -1, 1)
    design = nirb.latin_hypercube(parameters, 12)
    coords = {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in parameters}
    values = design.rock.map({"a": 2, "b": 5, "c": 1}) * np.exp(design.q)
    model = nirb.fit(xr.DataArray(values.to_numpy(), coords, "sample"), regressor="rbf")
    model.save(tmp_path / "model.nc")
    for index, rock in enumerate("abc"):
        found = page.predict(page.read(tmp_path / "model.nc"), [index, 0.3], 0.0)
        np.testing.assert_allclose(found, model.predict({"rock": rock, "q": 0.3}))


@pytest.mark.parametrize("kind", ["gp", "nn", "rbf", "polynomial"])
def test_the_page_names_all_that_a_file_holds(kind, tmp_path):
    text = (HERE.parents[1] / "book" / "formats.md").read_text("utf-8")
    file = page.read(saved(kind, tmp_path)[1])
    names = {name for group in file.keys() - {"grid", "attachments"} for name in file[group]}
    assert not [n for n in names | file.keys() if f"`{n}`" not in text and f"`{n}(" not in text]


def test_a_saved_network_owes_nothing_to_a_constant(tmp_path, monkeypatch):
    model, path = saved("nn", tmp_path)
    expected = model.evaluate([[0.5, 0.2]])
    monkeypatch.setattr(network, "INPUT_SCALE", 1.0)
    np.testing.assert_array_equal(nirb.load(path).evaluate([[0.5, 0.2]]), expected)


def test_damage_anywhere_is_refused(tmp_path):
    whole = saved("gp", tmp_path)[1].read_bytes()
    copies = [whole[:size] for size in (0, 100, len(whole) // 2, len(whole) - 1)]
    for start in range(0, len(whole), 4096):
        zeros = bytes(len(whole[start : start + 4096]))
        copies.append(whole[:start] + zeros + whole[start + 4096 :])
        copies.append(whole[:start] + bytes([whole[start] ^ 1]) + whole[start + 1 :])
    for number, copy in enumerate(c for c in copies if c != whole):
        (path := tmp_path / f"{number}.nc").write_bytes(copy)
        with pytest.raises(ValueError, match=f"{number}.nc is damaged"):
            nirb.load(path)


def test_a_value_that_another_program_changed_is_refused(tmp_path):
    path = saved("gp", tmp_path)[1]
    with netCDF4.Dataset(path, "a") as file:
        file["basis/static"][0] = 0
    with pytest.raises(ValueError, match="damaged.*checksum"):
        nirb.load(path)


THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import nirb_core as nirb
from nirb_tools import open_snapshots

model = nirb.load(sys.argv[1] + "/model.nc")

def work(i):
    model.save(f"{i % 3}.nc")
    with open_snapshots(sys.argv[1] + "/snapshots.nc")[1] as runs:
        return float(nirb.load(f"{i % 3}.nc").validate(runs.u).rmse)

print(len(set(ThreadPoolExecutor(4).map(work, range(16)))))
"""


def test_threads_may_save_load_and_read_snapshots_at_once(tmp_path):
    """In a process of its own, since the failure is a crash."""
    command = [sys.executable, "-c", THREADS, str(HERE)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True, timeout=200).strip() == "1"


OVERLAPPING = """
import random, sys
from nirb_tools import open_snapshots

random.seed(1)
held, sums = [], set()
for _ in range(300):
    if not held or (len(held) < 3 and random.random() < 0.5):
        held.append(open_snapshots(sys.argv[1] + "/snapshots.nc")[1])
    else:
        with held.pop(random.randrange(len(held))) as runs:
            sums.add(float(runs.u.sum()))
print(len(sums))
"""


def test_a_snapshot_file_may_be_open_several_times_and_closed_in_any_order():
    """In a process of its own, since the failure is a crash."""
    command = [sys.executable, "-c", OVERLAPPING, str(HERE)]
    assert subprocess.check_output(command, text=True, timeout=200).strip() == "1"
