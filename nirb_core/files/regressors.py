"""Each kind of regressor as the variables of a model file's group ``regression``, and back."""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Any

import numpy as np
import xarray as xr

from ..gaussian_process import GaussianProcess
from ..networks.network import Network
from ..regression import Regression
from ..regressors.mixed import MixedProcess
from ..regressors.polynomial import Polynomial
from ..regressors.rbf import RadialBasis
from .groups import read_kernels, read_z_score, write_kernels, write_z_score


def write_regression(kind: str, regression: Regression) -> xr.Dataset:
    """The group for a regressor of this name."""
    if kind not in KINDS:
        raise ValueError(f"Regressor {kind!r} cannot be saved: it has no entry in {__name__}.")
    group = KINDS[kind][0](regression.regressor)
    return group.assign(write_z_score(regression.standardise)).assign_attrs(kind=kind)


def read_regression(group: xr.Dataset) -> Regression:
    return Regression(read_z_score(group), KINDS[group.attrs["kind"]][1](group))


def _write_process(process: GaussianProcess | MixedProcess) -> xr.Dataset:
    if isinstance(process, MixedProcess):
        group = _write_process(process.process).assign_attrs(coarse_runs=process.coarse_runs)
        return group.assign(mixing=(("output", "mode"), process.mixing))
    variables = {
        "x": (("row", "input"), process.x),
        "kernel_index": ("output", process.group),
        "mean": ("output", process.mean),
        "dual": (("row", "output"), process.dual),
    }
    return xr.Dataset(variables | write_kernels(process.kernels))


def _read_process(group: xr.Dataset) -> GaussianProcess | MixedProcess:
    x, index, mean, dual = (group[k].values for k in ("x", "kernel_index", "mean", "dual"))
    process = GaussianProcess(x, read_kernels(group), index, mean, dual)
    if "mixing" in group:
        return MixedProcess(process, group["mixing"].values, int(group.attrs["coarse_runs"]))
    return process


def _write_network(network: Network) -> xr.Dataset:
    variables: dict[str, Any] = {"head": (("feature", "output"), network.head)}
    before = "input"
    for n, layer in enumerate(network.dense(), 1):
        variables[f"matrix_{n}"] = ((before, f"neuron_{n}"), layer[:-1])
        variables[f"bias_{n}"] = (f"neuron_{n}", layer[-1])
        before = f"neuron_{n}"
    attrs = {"activation": network.activation, "input_scale": network.input_scale}
    return xr.Dataset(variables, attrs=attrs)


def _read_network(group: xr.Dataset) -> Network:
    numbers = list(takewhile(lambda n: f"matrix_{n}" in group, count(1)))
    widths = np.array([group.sizes[f"neuron_{n}"] for n in numbers])
    hidden = [group[f"{part}_{n}"].values.ravel() for n in numbers for part in ("matrix", "bias")]
    activation, scale = group.attrs["activation"], float(group.attrs["input_scale"])
    return Network(widths, activation, np.concatenate(hidden), group["head"].values, scale)


def _write_radial(radial: RadialBasis) -> xr.Dataset:
    variables = {
        "x": (("row", "input"), radial.x),
        "powers": (("monomial", "input"), radial.powers),
        "factors": (("term", "output"), radial.factors),
    }
    return xr.Dataset(variables, attrs={"function": radial.kernel})


def _read_radial(group: xr.Dataset) -> RadialBasis:
    x, powers, factors = (group[k].values for k in ("x", "powers", "factors"))
    return RadialBasis(x, group.attrs["function"], powers, factors)


def _write_polynomial(polynomial: Polynomial) -> xr.Dataset:
    powers = (("monomial", "input"), polynomial.powers)
    return xr.Dataset({"powers": powers, "factors": (("monomial", "output"), polynomial.factors)})


def _read_polynomial(group: xr.Dataset) -> Polynomial:
    return Polynomial(group["powers"].values, group["factors"].values)


#: For each name in ``REGRESSORS``, how it is written and how it is read.
KINDS: dict[str, tuple[Callable[[Any], xr.Dataset], Callable[[xr.Dataset], Any]]] = {
    "gp": (_write_process, _read_process),
    "nn": (_write_network, _read_network),
    "rbf": (_write_radial, _read_radial),
    "polynomial": (_write_polynomial, _read_polynomial),
}
