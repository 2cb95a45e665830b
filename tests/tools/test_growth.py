"""A snapshot file grows, and loses nothing."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import cdist, pdist

import nirb_core as nirb
from nirb_core.files.cache import cache_folder
from nirb_tools import load_manifest
from nirb_tools.runner import ensemble
from nirb_tools.runner.growth import StoredStudy
from nirb_tools.runner.progress import Failure
from nirb_tools.runner.scheduling import run_here

RUN = "run study.yml -o u.nc --workers 1"
pytestmark = pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Starting a worker for every batch would take most of these tests' time."""
    monkeypatch.setattr(ensemble, "run_locally", lambda jobs, tell, workers: run_here(jobs, tell))


def calls():
    return len(Path("calls").read_text().splitlines())


def test_new_runs_complete_a_hypercube_and_keep_apart():
    parameters = [nirb.Parameter("k", 1, 100, "log", "normal"), nirb.Parameter("b", 0, 1)]
    old = nirb.latin_hypercube(parameters, 20)
    both = pd.concat([old, nirb.fill_gaps(parameters, old, 20)])
    probabilities = np.column_stack([p.probability(both[p.name]) for p in parameters])
    for column in probabilities.T:
        assert sorted((40 * column).astype(int)) == list(range(40))
    assert pdist(probabilities).min() > 0.06  # Two hypercubes side by side have about 0.03.


def test_a_file_grows_without_its_cache_and_only_by_the_same_simulator(study, command):
    command(RUN)
    before = xr.load_dataset("u.nc")
    assert "--add" in command(RUN, 1)
    shutil.rmtree(cache_folder() / "runs")
    command(f"{RUN} --add 3")
    assert calls() == 5 + 1 + 3  # One old run is repeated, to check the simulator.
    study.write_text(study.read_text().replace("runs: 5", "runs: 10").replace("runs: 0", "runs: 2"))
    assert "10 training and 2 validation runs, of which 4 are new" in command(RUN)
    after = xr.load_dataset("u.nc")
    assert calls() == 13 and after.sample.values[9] == "training_009"
    xr.testing.assert_identical(after.sel(sample=before.sample), before)
    np.testing.assert_allclose(after.u, after.a * after.x + np.log10(after.b))

    Path("solver.py").write_text(Path("solver.py").read_text().replace("a * x", "a * x**2"))
    assert "its u has other values" in command(f"{RUN} --add 1", 1)
    study.write_text(study.read_text().replace("  a:", "  c:"))
    assert "cannot grow" in command(f"{RUN} --add 1", 1)
    xr.testing.assert_identical(xr.load_dataset("u.nc"), after)


def test_fit_joins_several_files(command, tmp_path):
    for name, low, cells in (("one", 1, 4), ("two", 2, 4), ("other", 2, 5)):
        a = xr.DataArray(np.linspace(low, low + 0.9, 6), dims="sample")
        x = xr.DataArray(np.arange(cells), {"x": np.arange(cells)})
        a = a.assign_attrs(parameter_range=[low, low + 1])
        (a**2 * x).drop_attrs().assign_coords(a=a).rename("u").to_netcdf(tmp_path / f"{name}.nc")
    command("fit one.nc two.nc -o m.nc --without two.nc:3")
    model = nirb.load(tmp_path / "m.nc")
    assert len(model.training_values) == 11 and model.inputs[0].high == 3
    np.testing.assert_allclose(model.predict({"a": 2.5}), 6.25 * np.arange(4), atol=1e-2)
    assert "mesh differs" in command("fit one.nc other.nc -o n.nc", 1)


@pytest.fixture
def made(monkeypatch):
    """In place of the runner: a simulator that fails beyond a = 1.8, a cache, and their log."""
    log = []

    def run_design(manifest, design, *_):
        finished, failures = {}, []
        for name, (a, b) in design[["a", "b"]].iterrows():
            path = Path(f"{a!r}_{b!r}.nc")
            log.extend([] if path.exists() else [name])
            if a > 1.8:
                failures.append(Failure(name, {"a": a, "b": b}, "no convergence", ""))
                continue
            xr.Dataset({"u": ("x", np.sin(a**2 * np.arange(3.0)) + np.log10(b))}).to_netcdf(path)
            finished[name] = path
        return finished, failures

    monkeypatch.setattr(ensemble, "run_design", run_design)
    return log


def test_until_resumes_avoids_failures_and_stops(study, command, made, monkeypatch):
    study.write_text(study.read_text().replace("runs: 5", "runs: 15"))
    assert "over the budget" in command(f"{RUN} --until 0 --budget 12", 1)
    assert "needs --budget" in command(f"{RUN} --until 0", 1)

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:  # After the first batch has run, before it is written.
        patch.setattr(StoredStudy, "extended", killed)
        command(f"{RUN} --until 0 --budget 19", 1)
    assert len(made) == 19
    assert "budget is spent" in command(f"{RUN} --until 0 --budget 19")
    stored = StoredStudy.read(Path("u.nc"), load_manifest(study))
    assert stored.spent == 19 and len(stored.failed) >= 3
    assert set(made[19:]) <= set(stored.failed.index)  # No finished run was made twice.
    assert "is reached" in command(f"{RUN} --until 10 --budget 50") and len(set(made)) == 19

    command("fit u.nc -o model.nc")
    stored.failed.rename_axis("run").to_csv("failed.csv")
    command("sample model.nc --next 3 --avoid failed.csv -o next.csv")
    proposed = pd.read_csv("next.csv")
    assert proposed.run.tolist() == ["training_019", "training_020", "training_021"]
    model = nirb.load("model.nc")
    tables = [table[list(model.parameters)].to_numpy() for table in (proposed, stored.failed)]
    new, failed, finished = (
        model.training.box.to_unit(values, True) for values in (*tables, model.training_values)
    )
    assert (cdist(new, finished).min(axis=1) < cdist(new, failed).min(axis=1)).all()

    # A proposal far from every failed run may still fail, since nothing there warns of it.
    command("run study.yml next.csv -o more.nc --skip-failed")
    assert made[-3:] == proposed.run.tolist()
    kept = xr.load_dataset("more.nc").sample.values
    assert kept.tolist() == proposed.run[proposed.a <= 1.8].tolist()
