"""One Alpine run: start LaMEM on alps.dat, and cut the Alps out of its last output.

The manifests call this in each run's folder, once alps.dat has been filled in:

    python run.py MARKERS RHO_UPPER_CRUST RHO_LOWER_CRUST
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import xarray as xr

from nirb_tools import read

ADRIA_EXCESS = 80.0  # kg/m3, as in the reference model
END = 0.27  # Myr
CROP = {"x": slice(100.0, 1135.0), "y": slice(4770.0, 5450.0)}  # km
DEPTHS = np.arange(20.0, 400.0, 20.0)  # km


def run_lamem(markers: str, upper_crust: float, lower_crust: float) -> str:
    """Run LaMEM, and return its version. Options on its command line complete alps.dat."""
    command = ["LaMEM", "-ParamFile", "alps.dat", "-mark_load_file", markers]
    command += ["-rho[4]", repr(upper_crust + ADRIA_EXCESS)]
    command += ["-rho[5]", repr(lower_crust + ADRIA_EXCESS)]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(finished.stdout)
    finished.check_returncode()
    # LaMEM goes on after a linear solve that has not converged.
    if "did not converge" in finished.stdout:
        sys.exit("A linear solve did not converge.")
    return re.findall(r"Version : (\S+)", finished.stdout)[0]


def at_the_end(series: str) -> xr.Dataset:
    """The last output of a series, over the Alps."""
    last = read(series).isel(time=-1)
    if not np.isclose(last.time, END):
        sys.exit(f"LaMEM stopped at {float(last.time)} Myr, and not at {END}.")
    return last.drop_vars("time").sel(CROP)


def alpine_fields() -> xr.Dataset:
    """The five fields under the names and in the units of `nirb_cases.alps.simulate`."""
    surface = at_the_end("alps_surf.pvd")
    flow = at_the_end("alps.pvd").velocity.interp(z=-DEPTHS).transpose("z", "y", "x", ...)
    fields = {
        "topography": (("y", "x"), 1000 * surface.topography.values, {"units": "m"}),
        "uplift": (("y", "x"), 10 * surface.velocity.values[..., 2], {"units": "mm/yr"}),
    }
    for component, name in enumerate(["vx", "vy", "vz"]):
        fields[name] = (("depth", "y", "x"), flow.values[..., component], {"units": "cm/yr"})
    coords = {
        "x": ("x", flow.x.values, {"units": "km"}),
        "y": ("y", flow.y.values, {"units": "km"}),
        "depth": ("depth", DEPTHS, {"units": "km", "positive": "down"}),
    }
    return xr.Dataset(fields, coords)


if __name__ == "__main__":
    version = run_lamem(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))
    alpine_fields().assign_attrs(lamem_version=version).to_netcdf("alps.nc")
    for output in Path().glob("Timestep_*"):
        shutil.rmtree(output)
