"""Reading a model file. ``book/formats.md`` describes every name here."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from ..fields.several import MultiSurrogate
from ..gaussian_process import SharedProcess
from ..labels.grid import Grid
from ..labels.keywords import Keywords
from ..labels.parameters import Parameter
from ..labels.runs import RunSummary
from ..pod import Basis
from ..reduced_model import ReducedModel
from ..surrogate import Surrogate
from ..time_layouts import LAYOUTS
from ..times.interpolation import Interpolation
from ..transforms.transform import Transform
from ..uncertainty.error_bars import ErrorBars, Growth
from .checksum import verify
from .format_1 import read_format_1
from .groups import read_kernels, read_labelled, read_z_score
from .regressors import read_regression
from .whole import NETCDF_LOCK
from .writing import FORMAT


def load(path: str | os.PathLike[str]) -> Surrogate | MultiSurrogate:
    """Read a model of one field or of several. It needs no Keras, whatever trained it."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no model file {path}.")
    sealed = verify(Path(path))
    with NETCDF_LOCK, _open(path) as tree:
        version = tree.attrs.get("nirb_model_format")
        if not isinstance(version, int | np.integer):
            raise ValueError(f"{path} is a NetCDF file, but not a model file.")
        if version > FORMAT:
            raise ValueError(f"{path} has model format {version}, newer than {FORMAT}: upgrade.")
        if version > 1 and not sealed:
            raise ValueError(
                f"{path} is damaged: its checksum is missing. It was cut short, or another "
                "program rewrote it. Copy or fit it again."
            )
        try:
            groups = {node.path: node.to_dataset(inherit=False).load() for node in tree.subtree}
            return read_format_1(groups) if version == 1 else _read_fields(groups)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"{path} is a damaged model file: {error!r}") from error


def _open(path: str | os.PathLike[str]) -> xr.DataTree:
    try:
        return xr.open_datatree(path, engine="netcdf4", decode_times=False, decode_timedelta=False)
    except (OSError, ValueError, RuntimeError) as error:
        message = f"{path} is damaged, or not a model file: it cannot be read as NetCDF."
        raise ValueError(message) from error


def _read_fields(groups: Mapping[str, xr.Dataset]) -> Surrogate | MultiSurrogate:
    root = groups["/"].attrs
    if "fields" not in root:
        return _read(groups)
    return MultiSurrogate(_members(groups, "field"), json.loads(root["clocks"]))


def _members(groups: Mapping[str, xr.Dataset], kind: str) -> dict[str, Surrogate]:
    """The models in the groups ``field_0``, ``field_1`` and so on, or likewise for positions."""
    names = json.loads(groups["/"].attrs.get(f"{kind}s", "[]"))
    return {name: _read(_under(f"/{kind}_{n}", groups)) for n, name in enumerate(names)}


def _under(root: str, groups: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    inner = {k.removeprefix(root): v for k, v in groups.items() if k.startswith(f"{root}/")}
    return inner | {"/": groups[root]}


def _read(groups: Mapping[str, xr.Dataset]) -> Surrogate:
    if "/points" in groups:
        return _read(_under("/whole", groups)).at(groups["/points"].to_dataframe())
    basis = groups["/basis"]
    curve = Interpolation(float(basis.attrs["time_scale"]), float(basis.attrs["step_ratio"]))
    layout = LAYOUTS[basis.attrs["time_layout"]](basis["times"].values, curve)
    grid = _grid(groups["/grid"], transient=layout.name != "steady")
    transform = Transform(*(float(groups["/transform"].attrs[k]) for k in ("power", "low", "high")))
    return Surrogate(
        ReducedModel(_basis(basis), read_regression(groups["/regression"]), layout, transform),
        _error_bars(groups["/error_bars"]),
        _training(groups["/training"], grid, _parameters(groups["/parameters"])),
        Keywords(**json.loads(groups["/"].attrs["keywords"])),
        read_labelled(groups["/attachments"]),
        _members(groups, "position"),
    )


def _parameters(group: xr.Dataset) -> tuple[Parameter, ...]:
    names = ("name", "low", "high", "scale", "distribution", "units")
    columns = [group[name].values.tolist() for name in names]
    if "choices" in group:
        columns.append((group["integer"].values == 1).tolist())
        columns.append([tuple(json.loads(text)) for text in group["choices"].values])
    return tuple(Parameter(*row) for row in zip(*columns, strict=True))


def _basis(group: xr.Dataset) -> Basis:
    rows = np.vstack([group["static"].values, group["modes"].values])
    return Basis(rows, group["weights"].values, group["singular_values"].values)


def _error_bars(group: xr.Dataset) -> ErrorBars:
    process = SharedProcess(read_z_score(group), group["x"].values, read_kernels(group)[0])
    region = group["region"].values if "region" in group else None
    growth = Growth(group.attrs["floor"], group.attrs["power"], region)
    deviation, errors = group["deviation"].values, group["errors"].values
    slope, gap_factor = group.attrs["slope"], group.attrs["gap_factor"]
    run_rmse = group["run_rmse"].values if "run_rmse" in group else None
    return ErrorBars(process, growth, deviation, errors, run_rmse, slope, gap_factor)


def _training(group: xr.Dataset, grid: Grid, parameters: tuple[Parameter, ...]) -> RunSummary:
    scales, widened = tuple(group["regression_scale"].values.tolist()), group["widened"].values == 1
    design = parameters, scales, widened, group["name"].values, group["values"].values
    mean, constant = group["mean"].values, group["constant"].values == 1
    span, spread = float(group.attrs["span"]), float(group.attrs["spread"])
    return RunSummary(grid, *design, mean, constant, span, spread)


def _grid(group: xr.Dataset, transient: bool) -> Grid:
    field = json.loads(group.attrs["field"])
    dims, shape = tuple(field["dims"]), tuple(field["shape"])
    return Grid(field["name"], field["attributes"], dims, shape, read_labelled(group), transient)
