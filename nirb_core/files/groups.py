"""The small parts that several groups of a model file share, each written and read back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..kernel import Kernel
from ..regression import ZScore


def to_json(value: Any) -> str:
    """JSON, with arrays as lists, and whatever else it cannot hold as text."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return json.dumps(value, default=plain)


def write_labelled(dataset: xr.Dataset) -> xr.Dataset:
    """A user's arrays. Their attributes go into JSON, which takes more kinds than NetCDF does."""
    indexes = dataset.indexes.items()
    dataset = dataset.reset_index([k for k, i in indexes if k in dataset.dims and i.nlevels > 1])
    attrs = {name: variable.attrs for name, variable in dataset.variables.items()}
    described = {"attributes": to_json(dataset.attrs), "variable_attributes": to_json(attrs)}
    dataset = dataset.drop_attrs().drop_encoding()
    for name, variable in list(dataset.variables.items()):
        if variable.dtype.kind in "Mm":  # Dates and durations are written as NumPy counts them.
            dataset[name] = (
                variable.dims,
                variable.values.view(np.int64),
                {"dtype": str(variable.dtype)},
            )
    return dataset.assign_attrs(described)


def read_labelled(group: xr.Dataset) -> xr.Dataset:
    attrs, by_variable = (json.loads(group.attrs[k]) for k in ("attributes", "variable_attributes"))
    for name, variable in list(group.variables.items()):
        if "dtype" in variable.attrs:
            group[name] = (variable.dims, variable.values.view(variable.attrs["dtype"]))
    return with_attributes(group, attrs, by_variable)


def with_attributes(group: xr.Dataset, attrs: Mapping, by_variable: Mapping) -> xr.Dataset:
    """The group with these attributes in place of the file's."""
    group = group.drop_encoding()
    group.attrs = dict(attrs)
    for name, own in by_variable.items():
        group[name].attrs = own
    return group


def write_z_score(z_score: ZScore) -> dict[str, Any]:
    return {
        "input_index": ("input", z_score.varying),
        "input_mean": ("input", z_score.mean),
        "input_deviation": ("input", z_score.deviation),
    }


def read_z_score(group: xr.Dataset) -> ZScore:
    return ZScore(*(group[f"input_{name}"].values for name in ("index", "mean", "deviation")))


def write_kernels(kernels: Sequence[Kernel]) -> dict[str, Any]:
    return {
        "correlation": ("kernel", [k.name for k in kernels]),
        "warp": (("kernel", "input"), [k.warp for k in kernels]),
        "metric": (("kernel", "input", "direction"), [k.metric for k in kernels]),
        "trend": ("kernel", [k.trend for k in kernels]),
        "nugget": ("kernel", [k.nugget for k in kernels]),
        "second_warp": (("kernel", "direction"), [k.second_warp for k in kernels]),
        "growth": (("kernel", "input"), [k.growth for k in kernels]),
        "slopes": (("kernel", "input", "direction"), [k.slopes for k in kernels]),
        "roughness": ("kernel", [k.roughness for k in kernels]),
        "rough_rate": ("kernel", [k.rough_rate for k in kernels]),
    }


def read_kernels(group: xr.Dataset) -> tuple[Kernel, ...]:
    names = ("correlation", "warp", "metric", "trend", "nugget", "second_warp", "growth")
    columns = (group[name].values for name in (*names, "slopes", "roughness", "rough_rate"))
    return tuple(Kernel(str(name), *numbers) for name, *numbers in zip(*columns, strict=True))
