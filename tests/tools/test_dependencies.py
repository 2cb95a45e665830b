"""Runs do not share a folder, and the cache notices all that decides a run."""

import json
import os
import sys

import numpy as np
import pytest
import xarray as xr

from nirb_core.files.cache import cache_folder
from nirb_tools import load_manifest, run_once, simulate
from nirb_tools.runner import ensemble, workspace
from nirb_tools.runner.forward import forward_model
from nirb_tools.runner.function import mentioned_by_function
from nirb_tools.runner.provenance import fingerprint
from nirb_tools.runner.provenance.dependencies import Surroundings, Watch
from nirb_tools.runner.provenance.mentions import Mentions

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the solvers are shell scripts")

HEAD = "parameters: {a: {range: [1, 2]}}\ntraining_runs: 4\nvalidation_runs: 0\n"


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    """Write files, where TOP is the test's folder. TOP/bin is on the PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("TOP", str(tmp_path)))
            (tmp_path / name).chmod(0o755)
        return tmp_path / "study/s.yml"

    return write


@pytest.fixture
def is_cached(monkeypatch):
    def refuse(jobs, report):
        raise InterruptedError

    def look(study):
        with monkeypatch.context() as patch:
            patch.setattr(ensemble, "run_here", refuse)
            try:
                return bool(run_once(study, a=1.0))
            except InterruptedError:
                return False

    return look


def noticed(paths, study, is_cached):
    """For each file, whether an edit to it makes the run be made again."""
    answers = {}
    for name, path in paths.items():
        before = path.read_bytes()
        path.write_bytes(before + b"\nedited = 1\n")
        answers[name] = not is_cached(study)
        path.write_bytes(before)
    assert is_cached(study)
    return answers


WRAPPER = """
import subprocess
from pathlib import Path
import xarray as xr

Path("made_on_import").write_text("0")

def f(a):
    assert not Path("output.dat").exists() and not Path("work").exists()
    Path("work").mkdir()
    deck = Path(__file__).with_name("input.dat")
    deck.write_text(deck.read_text().replace("A", repr(a)))
    subprocess.run("sleep 0.2; cp input.dat output.dat; echo 7 > data/k; rm gone", shell=True)
    value = float(Path("output.dat").read_text()) + float(Path("made_on_import").read_text())
    return xr.Dataset({"T": ("x", [value])})
"""


def test_functions_write_in_folders_of_their_own_and_harm_nothing(lay_out, tmp_path):
    files = {"study/m.py": WRAPPER, "study/input.dat": "A", "study/data/k": "1", "study/gone": ""}
    study = lay_out(files | {"study/s.yml": HEAD + "forward: m:f"})
    before = {path: path.is_file() and path.read_text() for path in tmp_path.rglob("*")}
    train, _ = simulate(study, workers=2)
    np.testing.assert_array_equal(train["T"][:, 0], train.a)
    assert {path: path.is_file() and path.read_text() for path in tmp_path.rglob("*")} == before
    kept = [float(path.read_text()) for path in cache_folder().glob("folders/*/*/output.dat")]
    assert sorted(kept) == sorted(train.a.values)
    assert not list(cache_folder().glob("scratch/*"))


READER = """
import glob, importlib.metadata, os, shutil, subprocess
import netCDF4, xarray as xr

AT_IMPORT = float(open("at_import").read())

def f(a):
    total = AT_IMPORT + float(open("../above").read()) + float(open(os.environ["FAR"]).read())
    total += importlib.import_module("plug" + "in").K + len(glob.glob("*.well"))
    total += float(subprocess.check_output([shutil.which("my" + "solver")]))
    total += sum(name.endswith(".spring") for name in os.listdir())
    importlib.metadata.entry_points()
    for path in ("mesh.nc", "TOP/far.nc"):
        netCDF4.Dataset(path).close()
    open("trial.dat", "w").close()
    return xr.Dataset({"T": ("x", [total])})
"""


def test_what_a_function_reads_or_starts_is_noticed(lay_out, is_cached, tmp_path, monkeypatch):
    monkeypatch.setenv("FAR", str(tmp_path / "far"))
    used = {"study/at_import": "1", "above": "1", "far": "1", "study/plugin.py": "K = 1"}
    used |= {"bin/mysolver": "#!/bin/sh\ncat deck*", "study/deck.1": "1"}
    idle = {"study/notes.txt": "", "study/trial.dat": ""}
    study = lay_out(used | idle | {"study/m.py": READER, "study/s.yml": HEAD + "forward: m:f"})
    for name in ("study/mesh.nc", "far.nc"):
        xr.Dataset().to_netcdf(tmp_path / name)
        used[name] = ""
    if not workspace._shows_reading(cache_folder()):
        del used["study/deck.1"]  # The manual asks for 'inputs' then.
    assert run_once(study, a=1.0)["T"] == 5
    answers = noticed({name: tmp_path / name for name in used | idle}, study, is_cached)
    assert answers == dict.fromkeys(used, True) | dict.fromkeys(idle, False)
    (record,) = cache_folder().glob("runs/*/*.json")
    assert None not in json.loads(record.read_text())["dependencies"].values()
    with pytest.MonkeyPatch.context() as patch:
        lay_out({"newer/mysolver": "#!/bin/sh\necho 2"})
        patch.setenv("PATH", str(tmp_path / "newer"), prepend=os.pathsep)
        assert not is_cached(study)
    lay_out({"study/new.spring": ""})
    assert not is_cached(study)
    (tmp_path / "study/new.spring").rename(tmp_path / "study/new.well")
    lay_out({"study/at_import": "11"})  # The worker that stands by has the old value in memory.
    assert run_once(study, a=1.0)["T"] == 16


def test_where_reading_leaves_no_trace_the_files_that_code_names_count(lay_out, tmp_path):
    code = "def f(a):\n    return open_in_c('mesh.nc'), open_in_c(f'maps/{a}.nc')"
    files = {"study/mesh.nc": "", "study/maps/1.nc": "", "study/notes": "", "study/m.py": code}
    model = forward_model(load_manifest(lay_out(files | {"study/s.yml": HEAD + "forward: m:f"})))
    assert mentioned_by_function(model, [], search_beside=True) == {"mesh.nc", "maps"}
    assert mentioned_by_function(model, [], search_beside=False) == set()


def test_a_large_file_is_copied_only_if_it_is_named(lay_out, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_BYTES", 100)
    lay_out({"study/small": "1", "study/mesh.msh": "1" * 200, "study/old/results": "1" * 200})
    (tmp_path / "scratch").mkdir()
    copy = workspace.Workspace(Surroundings(tmp_path / "study"), tmp_path / "scratch")
    copy.refresh({"mesh.msh"})
    assert {path.name for path in copy.folder.iterdir()} == {"small", "mesh.msh"}
    assert copy.left_out == ["old"]


PROGRAMS = {
    "bin/launch": '#!/bin/sh\necho ran >> TOP/progress.log\n"$1" && "$2" && shift 2 && "$@"',
    "opt/solver": "#!/bin/sh\ninner_solver",
    "bin/inner_solver": "#!/bin/sh\ntrue",
    "study/prepare.py": f"#!{sys.executable}\nimport helper\nhelper.read('table.csv')",
    "study/helper.py": "def read(name): pass",
    "study/table.csv": "",
    "lib/pack/__init__.py": "",
    "lib/pack/rocks.py": "",
    "lib/pack/main.py": "import subprocess, sys, numpy\nfrom . import rocks\n"
    "subprocess.run(['LaMEM'])\nnumpy.save('out.npy', [float(sys.argv[1])])",
    "bin/LaMEM": "#!/bin/sh\ntrue",
    "study/in.txt": "data = {{manifest_folder}}/data\nmesh = 'TOP/my meshes/a.msh'\n{{extra}}",
    "study/data/k": "",
    "my meshes/a.msh": "",
    "by_setting": "",
}
PROGRAM = f"""{HEAD}
settings: {{extra: TOP/by_setting}}
forward:
  command: >-
    nice launch TOP/opt/solver {{{{manifest_folder}}}}/prepare.py
    {sys.executable} -m pack.main {{{{a}}}}
  templates: in.txt
  environment: {{PYTHONPATH: TOP/lib}}
  output: out.npy
"""


def test_what_a_program_is_told_of_is_noticed(lay_out, is_cached, tmp_path):
    idle = {"study/notes": "", "study/out.npy": "", "progress.log": "", "lib/pack/other.py": ""}
    study = lay_out(PROGRAMS | idle | {"study/s.yml": PROGRAM})
    assert run_once(study, a=1.0)["values"] == 1
    answers = noticed({name: tmp_path / name for name in PROGRAMS | idle}, study, is_cached)
    assert answers == dict.fromkeys(PROGRAMS, True) | dict.fromkeys(idle, False)

    lay_out({"newer/LaMEM": "#!/bin/sh\necho newer"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "newer"), prepend=os.pathsep)
        assert not is_cached(study)
        lay_out({"study/s.yml": PROGRAM + "ignore: LaMEM"})
        assert is_cached(study)


def test_only_the_part_of_the_workbench_that_a_script_uses_counts(lay_out):
    forward = "forward: {command: 'python run.py {{a}}', output: u.npy}"
    study = lay_out({"study/run.py": "from nirb_tools import read", "study/s.yml": HEAD + forward})
    folders = {path.parent.name for path in forward_model(load_manifest(study)).sources}
    assert "readers" in folders and not folders & {"figures", "explorer", "runner", "nirb_core"}


def test_a_solver_that_is_a_library_or_is_started_by_one_is_noticed(lay_out, tmp_path, monkeypatch):
    site, script = "site-packages", "import numpy, wrapper\nwrapper.run('mf6', 'cmp')"
    metadata = f"{site}/wrapper-1.dist-info/METADATA"
    lay_out({f"{site}/wrapper.py": "", metadata: "Name: wrapper\nVersion: 1"})
    lay_out({"bin/mf6": "", "study/run.py": script})
    monkeypatch.syspath_prepend(tmp_path / site)
    surroundings = Surroundings(tmp_path / "study")
    mentions = Mentions(surroundings)
    mentions.script(tmp_path / "study/run.py")
    before = {name: surroundings.digest(name) for name in mentions.gathered()}
    assert set(before) == {"library:wrapper", f"program:{tmp_path}/bin/mf6"}
    assert surroundings.changed(before, {}) is None
    lay_out({metadata: "Name: wrapper\nVersion: 2"})
    assert surroundings.changed(before, {}) == "wrapper"


def test_what_a_script_imports_by_adding_to_its_path_is_noticed(lay_out, tmp_path):
    script = "import sys\nsys.path += ['TOP/lib', above(__file__)]\nimport rocks, wells.deep"
    used = {"code/tools/run.py": script, "code/wells/deep.py": "", "lib/rocks.py": "import salt"}
    lay_out(used | {"lib/salt.py": "", "lib/other.py": ""})
    surroundings = Surroundings(tmp_path / "study")
    mentions = Mentions(surroundings)
    mentions.command(["python", str(tmp_path / "code/tools/run.py")])
    files = {path.resolve() for name in mentions.gathered() for path in surroundings.files_of(name)}
    assert files == {tmp_path / name for name in (*used, "lib/salt.py")}


def test_a_run_that_ignored_a_file_is_not_trusted_once_the_file_counts(tmp_path):
    ignoring = Surroundings(tmp_path, ignore=("*.dat",))
    dependencies = Watch(ignoring).dependencies()
    assert not ignoring.changed(dependencies, {})
    assert Surroundings(tmp_path).changed(dependencies, {})


def test_a_program_that_is_not_installed_is_an_error_only_when_it_is_run(lay_out):
    study = lay_out({"study/s.yml": HEAD + "forward: {command: 'absent {{a}}', output: u.npy}"})
    assert len(load_manifest(study).table()) == 4
    with pytest.raises(ValueError, match="no program 'absent' on the PATH"):
        simulate(study)


def test_a_file_that_is_rewritten_during_a_run_fails_it(lay_out, tmp_path):
    lay_out({"study/k": "1"})
    watch = Watch(Surroundings(tmp_path / "study"))
    watch.add("k")
    lay_out({"study/k": "22"})
    with pytest.raises(RuntimeError, match="k was changed while"):
        watch.dependencies()


def test_a_large_file_is_hashed_once_for_all_processes(tmp_path, monkeypatch):
    hashed, sha256 = [], fingerprint._sha256
    monkeypatch.setattr(fingerprint, "_sha256", lambda path: hashed.append(path) or sha256(path))
    monkeypatch.setattr(fingerprint, "LARGE_BYTES", 3)
    (tmp_path / "solver").write_text("binary")
    first = fingerprint.file_digest(tmp_path / "solver")
    fingerprint._file_digest.cache_clear()  # As in another process.
    assert (fingerprint.file_digest(tmp_path / "solver"), len(hashed)) == (first, 1)
    (tmp_path / "solver").write_text("rebuilt")
    assert fingerprint.file_digest(tmp_path / "solver") != first
