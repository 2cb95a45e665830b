"""Compute the book's LaMEM runs again, and store them beside this script. See README.md."""

import argparse
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import checks
import markers
import xarray as xr

from nirb_cases.alps import region

HERE = Path(__file__).resolve().parent
SCENARIOS = ("density", "viscosity", "combined")
MARKERS = (("full", 0), ("full", 1), ("built-in", 0))  # geometry and seed
#: Fields are stored as whole multiples of these, in their own units. All are far below the noise.
STEPS = {"topography": 1e-2, "uplift": 1e-4, "vx": 8e-5, "vy": 8e-5, "vz": 8e-5}


def lay_out(work: Path) -> None:
    """Copy the manifests and their files to `work`, and write the markers there."""
    (work / "markers").mkdir(parents=True, exist_ok=True)
    for name in ("alps.dat", "run.py", *(f"{scenario}.yml" for scenario in SCENARIOS)):
        shutil.copy(HERE / name, work)
    for geometry, seed in MARKERS:
        markers.write(work / "markers", geometry, seed)


def store(runs: xr.Dataset, name: str, work: Path) -> None:
    """Write runs compactly, with the checksums of the inputs that made them."""
    inputs = [work / "alps.dat", work / "run.py", *sorted((work / "markers").iterdir())]
    checksums = [f"{hashlib.sha256(path.read_bytes()).hexdigest()} {path.name}" for path in inputs]
    packing = {"dtype": "int32", "_FillValue": -(2**31), "zlib": True, "complevel": 9}
    # The offset keeps the whole numbers from changing sign, so their high bytes compress well.
    encoding = {
        field: packing | {"scale_factor": step, "add_offset": -(2**15) * step}
        for field, step in STEPS.items()
        if field in runs
    }
    labelled = region.with_degrees(runs.drop_encoding())
    labelled.attrs["input_checksums"] = "\n".join(checksums)
    labelled.to_netcdf(HERE / f"{name}.nc", encoding=encoding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder to work in")
    work = parser.parse_args().work.resolve()
    if not shutil.which("LaMEM"):
        sys.exit("LaMEM is not on the PATH. See https://github.com/UniMainzGeo/LaMEM.")
    lay_out(work)
    for scenario in SCENARIOS:
        command = ["run", f"{scenario}.yml", "-o", f"{scenario}.nc", "--overwrite"]
        subprocess.run([sys.executable, "-m", "nirb_tools", *command], cwd=work, check=True)
        store(xr.load_dataset(work / f"{scenario}.nc"), scenario, work)
    store(checks.run(work, checks.single_runs()), "checks", work)
    store(checks.run(work, checks.lines(work))[["topography", "uplift"]], "lines", work)


if __name__ == "__main__":
    main()
