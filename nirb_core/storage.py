"""Model files: one NetCDF file of plain arrays, with a format version and no pickle.

The root attribute ``model`` is JSON that mirrors the surrogate's dataclasses. Where one holds an
array, the JSON names a variable of the file instead. The groups ``grid.coords`` and ``attachments``
hold the coordinates and the attachments as ordinary datasets. The format is therefore the field
names of those dataclasses: changing them takes a new ``FORMAT`` and a migration in :func:`load`.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .error_bars import ErrorBars
from .grid import Grid
from .parameters import Parameter
from .pilot import Pilot
from .pod import Basis
from .regression import Method, Regression, ZScore
from .regressors import REGRESSORS
from .surrogate import Surrogate
from .tiles import Tiles

FORMAT = 1
#: The only classes that a file can ask for.
CLASSES = Surrogate, Parameter, Grid, Basis, Tiles, Regression, ZScore, Method, ErrorBars, Pilot
PARTS = {part.__name__: part for part in (*CLASSES, *REGRESSORS.values())}


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` only if the block ends without an error."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        yield Path(folder, path.name)
        with Path(folder, path.name).open("rb+") as file:
            os.fsync(file.fileno())
        os.replace(Path(folder, path.name), path)


def save(model: Surrogate, path: str | os.PathLike[str]) -> None:
    """See :meth:`Surrogate.save`."""
    with written_whole(path) as scratch:
        groups = {"/": xr.Dataset()}
        description = _pack(replace(model, errors=model.error_bars), "", groups)
        text = json.dumps(description, default=_plain)
        groups["/"].attrs = {"nirb_model_format": FORMAT, "model": text}
        xr.DataTree.from_dict(groups).to_netcdf(scratch, engine="netcdf4")


def load(path: str | os.PathLike[str]) -> Surrogate:
    """Read a model that :meth:`Surrogate.save` wrote. It needs no Keras, whatever trained it."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no model file {path}.")
    try:
        tree = xr.open_datatree(path, engine="netcdf4", decode_times=False, decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is not a model file: it cannot be read as NetCDF.") from error
    with tree:
        version = tree.attrs.get("nirb_model_format")
        if not isinstance(version, int | np.integer):
            raise ValueError(f"{path} is a NetCDF file, but not a model file.")
        if version > FORMAT:
            raise ValueError(f"{path} has model format {version}, newer than {FORMAT}: upgrade.")
        try:
            return _unpack(json.loads(tree.attrs["model"]), tree)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"{path} is a damaged model file: {error!r}") from error


def _pack(value: Any, name: str, groups: dict[str, xr.Dataset]) -> dict[str, Any]:
    """Describe a value for JSON, and move its arrays into ``groups``."""
    if type(value) in PARTS.values():
        parts = {
            f.name: _pack(getattr(value, f.name), f"{name}.{f.name}".lstrip("."), groups)
            for f in fields(value)
        }
        return {"class": type(value).__name__, "fields": parts}
    if isinstance(value, tuple):
        return {"tuple": [_pack(item, f"{name}.{i}", groups) for i, item in enumerate(value)]}
    if isinstance(value, np.ndarray):
        groups["/"][name] = [f"{name}.{axis}" for axis in range(value.ndim)], value
        return {"array": name}
    if isinstance(value, xr.Dataset):  # Attributes go into the JSON, which takes any of them.
        stacked = [k for k, index in value.indexes.items() if k in value.dims and index.nlevels > 1]
        value = value.reset_index(stacked)
        groups[name] = value.drop_attrs().drop_encoding()
        attrs = {key: variable.attrs for key, variable in value.variables.items()}
        return {"group": name, "attrs": value.attrs, "variable_attrs": attrs}
    return {"value": value}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _unpack(packed: Mapping[str, Any], tree: xr.DataTree) -> Any:
    if "class" in packed:
        return PARTS[packed["class"]](**{k: _unpack(v, tree) for k, v in packed["fields"].items()})
    if "tuple" in packed:
        return tuple(_unpack(item, tree) for item in packed["tuple"])
    if "array" in packed:
        return tree[packed["array"]].values
    if "group" in packed:
        group = tree.children[packed["group"]].to_dataset(inherit=False).load().drop_encoding()
        for key, attrs in packed["variable_attrs"].items():
            group[key].attrs = attrs
        return group.assign_attrs(packed["attrs"])
    return packed["value"]
