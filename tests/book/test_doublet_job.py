"""The doublet's chapter does its whole job with commands, as far as the optimisation.

This runs exactly those commands, from nothing, with the ``nirb`` that NIRB_COMMAND names.
``.ci/run`` names that of an installed wheel. Nothing of its installation is put on the PATH.
"""

import ast
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from nirb_cases.doublet import TRUE_ROCK

CHAPTER = Path(__file__).parents[2] / "notebooks" / "18_doublet.py"


def printed_commands():
    """The words of each ``shell("...")`` in the chapter, in order."""
    statements = ast.parse(CHAPTER.read_bytes()).body
    calls = [s.value for s in statements if isinstance(s, ast.Expr)]
    calls = [c for c in calls if isinstance(c, ast.Call) and ast.unparse(c.func) == "shell"]
    return [shlex.split(ast.literal_eval(call.args[0])) for call in calls]


def test_the_chapter_prints_every_step():
    steps = ["example", "run", "fit", "validate", "sobol", "calibrate", "propagate"]
    assert [words[:2] for words in printed_commands()] == [["nirb", step] for step in steps]


@pytest.mark.skipif(
    "NIRB_COMMAND" not in os.environ, reason="takes a minute; set NIRB_COMMAND to a nirb to run it"
)
def test_the_commands_alone_lead_from_an_empty_folder_to_a_forecast(tmp_path):
    pytest.importorskip("ogs", reason="OpenGeoSys is not installed")
    for _, *words in printed_commands():
        subprocess.run([os.environ["NIRB_COMMAND"], *words], cwd=tmp_path, check=True)

    for page in ("sobol", "posterior", "forecast"):
        assert "<img" in (tmp_path / f"{page}.html").read_text("utf-8")
    sobol, posterior, forecast = (
        xr.load_dataset(tmp_path / f"{name}.nc") for name in ("sobol", "posterior", "forecast")
    )
    assert sobol.injection_pressure_total_order.sel(parameter="permeability") > 0.99
    for name, truth in TRUE_ROCK.items():
        low, high = posterior[name].quantile([0.005, 0.995])
        assert low < truth < high
    assert np.log(posterior.permeability).std() < 0.5 * np.log(4) / np.sqrt(12)  # Half the prior's.
    stays_warm = forecast.production_temperature_probability_always
    assert stays_warm[0] == 1 and stays_warm[-1] < 0.95
    assert 0 < forecast.injection_pressure_probability < 1
