"""Topography and mantle flow of the Alps: 3-D Stokes flow under a free surface.

`simulate` is the forward model of the paper's scenarios, and `today` the one that is held against
observations. `relax` is the solver alone, for any region.
"""

from importlib.resources import files
from pathlib import Path

from nirb_cases.alps.model import simulate
from nirb_cases.alps.present import today
from nirb_cases.alps.relaxation import relax
from nirb_cases.alps.rocks import Rocks
from nirb_cases.alps.stokes import ConvergenceError

#: The folder of the same scenarios as LaMEM computed them, and of the files that drove it.
LAMEM = Path(str(files("nirb_data") / "lamem"))

__all__ = ["LAMEM", "ConvergenceError", "Rocks", "relax", "simulate", "today"]
