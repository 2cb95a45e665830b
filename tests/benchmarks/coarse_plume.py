"""The race's MODFLOW 6 plume, on cells of 25 m in place of 10."""

import runpy
import tempfile
from contextlib import chdir
from pathlib import Path

from nirb_tools import read

PLUME = Path(__file__).parent / "race" / "plume"


def concentration(cell=25.0, **parameters):
    main = runpy.run_path(str(PLUME / "plume.py"))["main"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(**parameters, cell=cell)
        return read("transport.ucn").concentration.load()
