"""The race's MODFLOW 6 plume, on cells of 25 m in place of 10."""

import runpy
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from nirb_tools import read

PLUME = Path(__file__).parent / "race" / "plume"
FACTOR = 2.5


def concentration(**parameters):
    model = runpy.run_path(str(PLUME / "plume.py"))["main"].__globals__
    fine_flow = model["add_flow"]

    def add_flow(simulation, conductivity, pumping):
        fine_flow(simulation, conductivity, pumping)
        # The model places its lens by counting fine cells.
        row, column = (np.indices((model["ROWS"], model["COLUMNS"])) + 0.5) * FACTOR - 0.5
        in_lens = ((column - 35) / 9) ** 2 + ((row - 29) / 4) ** 2 < 1
        simulation.get_model("flow").npf.k.set_data(
            np.where(in_lens, 1 / 20, 1)[None] * conductivity
        )

    model.update({name: round(model[name] / FACTOR) for name in ("ROWS", "COLUMNS")})
    for name in ("SOURCE", "WELL"):
        model[name] = tuple(int((index + 0.5) / FACTOR) for index in model[name])
    model.update(CELL=model["CELL"] * FACTOR, add_flow=add_flow)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        model["main"](**parameters)
        return read("transport.ucn").concentration.load()
