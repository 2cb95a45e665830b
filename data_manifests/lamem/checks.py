"""The single runs with which the book tests LaMEM itself: its noise, its steps, and our solver."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nirb_cases.alps.rocks import Rocks
from nirb_tools import load_manifest, run_once

REFERENCE = {name: value for name, value in asdict(Rocks()).items() if name != "adria_excess"}
RUNS_ON_A_LINE = 9
#: Which check a run belongs to, and how it differs from the reference.
Row = dict[str, Any]


def single_runs() -> list[Row]:
    """The reference model, and what happens when one thing about it changes."""
    rows: list[Row] = [
        {"check": "reference"},
        {"check": "built-in", "markers": "built-in-0"},
        {"check": "other markers", "markers": "full-1"},
        {"check": "half the step", "time_step": 0.0225},
        {"check": "tighter solver", "solver_tolerance": 1e-4},
    ]
    # Ever heavier slabs move ever further, until a linearised solver cannot follow them.
    for density in (3350.0, 3420.0, 3550.0, 3800.0, 4050.0):
        weak = {"eta_lithosphere": 3e21, "eta_asthenosphere": 1e20, "markers": "built-in-0"}
        rows.append({"check": "heavy slabs", "rho_slab": density, **weak})
    return rows


def lines(folder: Path) -> list[Row]:
    """Runs along a line, twice. They differ only in their markers, so their difference is noise."""
    rows = []
    for scenario in ("density", "viscosity"):
        training, _ = load_manifest(folder / f"{scenario}.yml").designs()
        first, second = training.iloc[0], training.iloc[1]
        line = [first * (second / first) ** share for share in np.linspace(0, 1, RUNS_ON_A_LINE)]
        for check, markers in (("line", "full-0"), ("line, other markers", "full-1")):
            rows += [{"check": f"{scenario} {check}", "markers": markers, **row} for row in line]
    return rows


def run(folder: Path, rows: list[Row]) -> xr.Dataset:
    """Those runs along the dimension `run`, with their parameters and settings as coordinates."""
    usual = REFERENCE | load_manifest(folder / "combined.yml").profile().settings
    table = pd.DataFrame([usual | row for row in rows])
    keywords = table.drop(columns="check").to_dict("records")
    runs = [run_once(folder / "combined.yml", **values) for values in keywords]
    labels = {name: ("run", column.tolist()) for name, column in table.items()}
    return xr.concat(runs, "run").assign_coords(labels)
