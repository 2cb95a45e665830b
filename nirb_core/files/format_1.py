"""Model files of format 1, turned into today's objects.

Their root attribute ``model`` is JSON that mirrors the classes of release 0.1.0, whose names appear
below. Where a class held an array or a dataset, the JSON names a variable or a group of the file.
"""

import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import xarray as xr

from ..gaussian_process import GaussianProcess, SharedProcess
from ..kernel import Kernel
from ..labels.grid import Grid
from ..labels.keywords import Keywords
from ..labels.parameters import Parameter
from ..labels.runs import RunSummary
from ..networks.network import Network
from ..pod import Basis
from ..reduced_model import ReducedModel
from ..regression import Regression, Regressor, ZScore
from ..regressors.polynomial import Polynomial
from ..regressors.rbf import RadialBasis
from ..surrogate import Surrogate
from ..time_layouts import Maps, Steady, TimeAsInput, TimeLayout, Trajectories
from ..uncertainty.error_bars import ErrorBars, Growth
from .groups import with_attributes

#: What that release held in constants, and not in its files.
INPUT_SCALE, GAP_FACTOR, KERNELS = 0.3, 3.0, ("cauchy", "matern32")


def read_format_1(groups: Mapping[str, xr.Dataset]) -> Surrogate:
    """Tiles are not read: a file that has them holds the same modes in full."""
    old = _unpack(json.loads(groups["/"].attrs["model"]), groups)
    g, method, bars = old.grid, old.method, old.errors
    grid = Grid(g.name, g.attrs, g.dims, g.shape, g.coords, g.transient)
    parameters = tuple(Parameter(**vars(p)) for p in old.inputs)
    basis = Basis(old.basis.rows, old.basis.weights, old.basis.singular_values)
    regressor = _regressor(method.regressor, old.regression.regressor)
    regression = Regression(_z_score(old.regression.scores), regressor)
    kernel = _kernel("cauchy", bars.pilot.theta, bars.pilot.x.shape[1])
    process = SharedProcess(_z_score(bars.pilot.scores), bars.pilot.x, kernel)
    values = old.training_values
    scales = tuple(p.scale for p in parameters)
    design = parameters, scales, _widened(parameters, values), np.arange(len(values)), values
    kind = None if old.plain else "pod"
    return Surrogate(
        ReducedModel(basis, regression, _layout(old)(grid.times)),
        ErrorBars(process, Growth(*bars.law), bars.deviation, bars.errors, None, 1.0, GAP_FACTOR),
        RunSummary(grid, *design, old.mean_run, old.constant, old.span, np.nan),
        Keywords(method.regressor, method.settings, None, None, old.recipe, kind, method.seed),
        old.attachments,
    )


def _unpack(packed: Mapping[str, Any], groups: Mapping[str, xr.Dataset]) -> Any:
    if "class" in packed:
        return SimpleNamespace(**{k: _unpack(v, groups) for k, v in packed["fields"].items()})
    if "tuple" in packed:
        return tuple(_unpack(item, groups) for item in packed["tuple"])
    if "array" in packed:
        return groups["/"][packed["array"]].values
    if "group" in packed:
        group = groups[f"/{packed['group']}"]
        return with_attributes(group, packed["attrs"], packed["variable_attrs"])
    return packed["value"]


def _widened(parameters: tuple[Parameter, ...], values: np.ndarray) -> np.ndarray:
    """The file does not say. But a range that was not stated is a tenth wider on each side."""
    positions = np.array([p.to_unit(v) for p, v in zip(parameters, values.T, strict=True)])
    return np.isclose(positions.min(axis=1), 1 / 12) & np.isclose(positions.max(axis=1), 11 / 12)


def _layout(old: SimpleNamespace) -> type[TimeLayout]:
    if not old.grid.transient:
        return Steady
    if old.regression.clocked:
        return TimeAsInput
    return Maps if old.recipe == "paper" else Trajectories


def _z_score(old: SimpleNamespace) -> ZScore:
    return ZScore(old.varying, old.mean, old.deviation)


def _regressor(kind: str, old: SimpleNamespace) -> Regressor:
    if kind == "nn":
        return Network(old.layers, old.activation, old.hidden, _outputs(old.head), INPUT_SCALE)
    if kind == "polynomial":
        return Polynomial(old.powers, _outputs(old.factors))
    if kind == "rbf":  # The file holds the runs, and not the interpolant.
        return RadialBasis.fit(old.x, _outputs(old.y), 0, old.kernel, old.smoothing)
    pairs = zip(old.kernels, old.theta, strict=True)
    kernels = tuple(_kernel(KERNELS[index], theta, old.x.shape[1]) for index, theta in pairs)
    dual, group = _outputs(old.alpha.transpose(1, 2, 0)), old.group.repeat(len(old.mean))
    return GaussianProcess(old.x, kernels, group, old.mean.T.ravel(), dual)


def _outputs(array: np.ndarray) -> np.ndarray:
    """``[row, time or 1, mode]`` as ``[row, output]``."""
    return array.swapaxes(1, 2).reshape(len(array), -1)


def _kernel(name: str, theta: np.ndarray, d: int) -> Kernel:
    """``theta`` held the logs of the inverse length scales, the warps, any mixing, and two logs."""
    mixing = theta[2 * d : -2].reshape(d, d) if len(theta) > 2 * d + 2 else 0
    metric = (np.eye(d) + mixing) * np.exp(theta[:d])
    trend, nugget = np.exp(theta[-2:])
    return Kernel.plain(name, theta[d : 2 * d], metric, trend, nugget)
