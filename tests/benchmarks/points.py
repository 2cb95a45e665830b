"""What five wells cost as the mesh grows: ``python tests/benchmarks/points.py``.

The field is a cold spot around a well, on squares that stand still or stretch with its position.
"""

import time

import numpy as np
import xarray as xr

import nirb_core as nirb

PARAMETERS = (nirb.Parameter("spacing", 0.4, 0.6), nirb.Parameter("rate", 1, 2))
WELLS = {"x": [0.313, 0.431, 0.527, 0.583, 0.771], "y": [0.111, 0.233, 0.057, 0.471, 0.293]}


def runs(side, moving):
    design = nirb.latin_hypercube(PARAMETERS, 16)
    coords = {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in PARAMETERS}
    axis = np.linspace(0, 1, side)
    stretched = [np.interp(axis, [0, 0.5, 1], [0, spacing, 1]) for spacing in design["spacing"]]
    x = (("sample", "column"), stretched) if moving else ("column", axis)
    mesh = xr.Dataset(coords={**coords, "x": x, "y": axis})
    spot = np.exp(-((mesh.x - mesh.spacing) ** 2 + mesh.y**2) / 0.1)
    return (1 + mesh.rate * spot).transpose("sample", "y", "column")


def microseconds(model, count):
    values = nirb.random_design(PARAMETERS, count).to_numpy()
    model.evaluate(values)  # The first call compiles.
    start = time.process_time()
    model.evaluate(values)
    return 1e6 * (time.process_time() - start) / count


if __name__ == "__main__":
    print("CPU time of a run in a batch, in microseconds")
    print(f"{'mesh':24}{'cells':>9}{'whole':>9}{'wells':>9}")
    kinds = {"fixed": (False, "none"), "fixed, root": (False, 0.25), "moving": (True, "none")}
    for name, (moving, transform) in kinds.items():
        for side in (51, 501):
            model = nirb.fit(runs(side, moving), transform=transform)
            whole, wells = microseconds(model, 100), microseconds(model.at(**WELLS), 5000)
            print(f"{name:24}{side**2:9}{whole:9.1f}{wells:9.1f}")
