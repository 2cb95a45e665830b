"""Make the doublet's synthetic boreholes: python tests/cases/doublet_boreholes.py

They come from a finer mesh and shorter steps than either profile has, so that a calibration meets
the solver's own error too. The table is written as a German spreadsheet would save it.
"""

import numpy as np
import pandas as pd
from matplotlib.tri import LinearTriInterpolator, Triangulation

from nirb_cases.doublet import MANIFEST, OLD_DOUBLET, TRUE_ROCK
from nirb_tools import run_once

BOREHOLES = {"Mill": (-150, 120), "Quarry": (-620, 90), "Church": (230, 110)}  # x and y in m
YEARS = (4, 8, 12)
FIELDS = {"temperature": ("degC", 1.0, 1), "pressure": ("MPa", 0.03, 2)}  # Units, noise, digits.
GAPS = {("Quarry", 4, "pressure"), ("Church", 4, "temperature"), ("Mill", 12, "pressure")}

run = run_once(MANIFEST, **OLD_DOUBLET, **TRUE_ROCK, cells=40, steps=120)
triangles = Triangulation(run.x, run.y, run.mesh_connectivity.values.reshape(-1, 3))
random = np.random.default_rng(0)
rows = []
for well, (x, y) in BOREHOLES.items():
    for year in YEARS:
        row = {"well": well, "x [m]": x, "y [m]": y, "time [years]": year}
        for field, (units, noise, digits) in FIELDS.items():
            exact = LinearTriInterpolator(triangles, run[field].sel(time=year))(x, y)
            if (well, year, field) not in GAPS:
                row[f"{field} [{units}]"] = round(float(exact) + random.normal(0, noise), digits)
                row[f"{field}_sigma [{units}]"] = noise
        rows.append(row)

table = pd.DataFrame(rows).to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
title = "Observation boreholes of the old doublet (synthetic data)\n"
MANIFEST.with_name("boreholes.csv").write_text(title + table, "utf-8")
