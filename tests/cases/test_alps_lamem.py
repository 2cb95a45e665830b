"""The stored LaMEM runs, the files that made them, and our solver beside them."""

import hashlib
import importlib
import shutil

import numpy as np
import pytest
import xarray as xr

from nirb_cases import alps
from nirb_cases.alps.geometry import volume_fractions
from nirb_tools import load_manifest, open_snapshots, run_once

RUNS = {"density": (100, 15), "viscosity": (200, 20), "combined": (100, 15)}


@pytest.fixture
def markers(monkeypatch):
    monkeypatch.syspath_prepend(alps.LAMEM)
    return importlib.import_module("markers")


@pytest.fixture(scope="module")
def stored():
    """LaMEM's reference run on the built-in structure."""
    return xr.load_dataset(alps.LAMEM / "checks.nc").set_xindex("check").sel(check="built-in")


def apart(field, other):
    field = field.interp(x=other.x, y=other.y)
    return float(np.sqrt(((field - other) ** 2).mean() / (other**2).mean()))


@pytest.mark.parametrize("scenario", RUNS)
def test_a_scenario_holds_the_runs_of_its_manifest_and_of_its_twin(scenario):
    sets = open_snapshots(alps.LAMEM / f"{scenario}.nc")
    assert tuple(len(runs.sample) for runs in sets) == RUNS[scenario]
    for study, profile in ((alps.LAMEM / f"{scenario}.yml", None), (f"alps_{scenario}", "full")):
        for runs, design in zip(sets, load_manifest(study).designs(profile), strict=True):
            for name, values in design.items():
                assert runs[name].values == pytest.approx(values.to_numpy(), rel=1e-12)
    for runs in sets:
        assert all(np.isfinite(runs[f]).all() for f in ("topography", "uplift", "vx", "vy", "vz"))


@pytest.mark.parametrize("name", [*RUNS, "checks", "lines"])
def test_stored_runs_were_made_by_these_inputs(name):
    with xr.open_dataset(alps.LAMEM / f"{name}.nc") as runs:
        assert runs.lamem_version.startswith("3.1")
        for file in ("alps.dat", "run.py"):
            checksum = hashlib.sha256((alps.LAMEM / file).read_bytes()).hexdigest()
            assert f"{checksum} {file}" in runs.input_checksums.splitlines()


def test_the_stored_runs_stay_small():
    assert sum(path.stat().st_size for path in alps.LAMEM.glob("*.nc")) <= 15e6


def test_markers_hold_the_rocks_that_our_solver_has(markers):
    box = [(-400, 0), markers.Y_EDGES[[0, -1]], markers.X_EDGES[[0, -1]]]
    random = np.random.default_rng(0)
    phases = markers.phases(*(random.uniform(*ends, 200_000) for ends in box), "built-in")
    shares = np.bincount(phases)[1:] / len(phases)
    expected = volume_fractions((8, 8, 8), "built-in").mean(axis=(1, 2, 3))
    assert shares == pytest.approx(expected, rel=0.1)


def test_our_solver_agrees_with_lamem(stored):
    run = alps.simulate(shape=(40, 32, 32), viscosity_mean="arithmetic")
    assert apart(run.topography, stored.topography) < 0.10
    for depth in (60, 200):
        assert apart(run.vx.interp(depth=depth), stored.vx.sel(depth=depth)) < 0.25


@pytest.mark.skipif(not shutil.which("LaMEM"), reason="needs LaMEM on the PATH")
def test_lamem_gives_the_stored_run_again(stored, markers, tmp_path):
    for name in ("alps.dat", "run.py", "combined.yml"):
        shutil.copy(alps.LAMEM / name, tmp_path)
    (tmp_path / "markers").mkdir()
    markers.write(tmp_path / "markers", "built-in", seed=0)
    names = load_manifest(tmp_path / "combined.yml").ranges
    values = {name: stored[name].item() for name in names}
    run = run_once(tmp_path / "combined.yml", markers="built-in-0", **values)
    assert apart(run.topography, stored.topography) < 0.005
