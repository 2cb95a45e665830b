"""Cheap simulators on which to try ways of spending runs. Each maps a design to a snapshot set."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import erfc

import nirb_core as nirb
from nirb_cases import geothermal, infiltration
from nirb_core import Parameter
from nirb_tools import load_manifest

X, Y = np.meshgrid(np.linspace(0.02, 1, 40), np.linspace(-0.5, 0.5, 21))


@dataclass(frozen=True)
class Problem:
    parameters: tuple[Parameter, ...]
    solve: Any
    validation_runs: int = 500

    def runs(self, design):
        fields = [self.solve(**row) for row in design.to_dict("records")]
        coords = {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in self.parameters}
        if isinstance(fields[0], xr.DataArray):
            return xr.concat(fields, "sample").assign_coords(coords)
        return xr.DataArray(np.reshape(fields, (len(design), -1)), coords, ("sample", "cell"))

    @cache  # noqa: B019 (The problems live as long as the script.)
    def validation(self):
        return self.runs(nirb.random_design(self.parameters, self.validation_runs, seed=1000))

    def errors(self, model):
        """The RMSE, and that of the worst run."""
        runs = self.validation()
        values = np.column_stack([runs[name] for name in model.parameters])
        squares = np.mean((model.evaluate(values) - runs.values.reshape(len(runs), -1)) ** 2, 1)
        return np.sqrt([squares.mean(), squares.max()])


def front(speed, dispersion, decay, retardation):
    """A solute that enters a column, at five times."""
    x, t = np.linspace(0, 1, 100), np.linspace(0.2, 1, 5)[:, None] / retardation
    return erfc((x - speed * t) / np.sqrt(4 * dispersion * t)) / 2 * np.exp(-decay * x / speed)


def magma(depth, east, north, volume):
    """The uplift above a small magma chamber that swells."""
    return volume * depth / ((X - east) ** 2 + (Y - north) ** 2 + depth**2) ** 1.5


def thermal_wave(diffusivity, period, flow, gradient):
    """A periodic surface temperature that enters ground through which water seeps."""
    z, phase = np.linspace(0, 1, 80), np.linspace(0, 2 * np.pi, 6, endpoint=False)[:, None]
    root = (flow - np.sqrt(flow**2 + 8j * np.pi * diffusivity / period)) / (2 * diffusivity)
    return np.exp(root * z + 1j * phase).real + gradient * z


def head(nx=24, nz=17, **parameters):
    return infiltration.simulate(nx=nx, nz=nz, **parameters).pressure_head


def convection(**parameters):
    settings = load_manifest("geothermal_convecting").settings | {"shape": (9, 8, 8)}
    return geothermal.simulate(**settings, **parameters).temperature


PROBLEMS = {
    "solute front": Problem(
        (
            Parameter("speed", 0.3, 1.5),
            Parameter("dispersion", 0.002, 0.05, "log"),
            Parameter("decay", 0, 1),
            Parameter("retardation", 1, 3),
        ),
        front,
    ),
    "magma chamber": Problem(
        (
            Parameter("depth", 0.15, 0.6),
            Parameter("east", 0.35, 0.65),
            Parameter("north", -0.15, 0.15),
            Parameter("volume", 0.5, 2),
        ),
        magma,
    ),
    "thermal wave": Problem(
        (
            Parameter("diffusivity", 0.01, 0.3, "log"),
            Parameter("period", 0.3, 3, "log"),
            Parameter("flow", -0.5, 1),
            Parameter("gradient", 0, 1),
        ),
        thermal_wave,
    ),
    "convection": Problem(load_manifest("geothermal_convecting").parameters, convection, 200),
    "infiltration": Problem(load_manifest("infiltration").parameters, head, 200),
}
