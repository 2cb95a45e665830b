"""An analysis of several fields is one for each, with the field's name in front of each result."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..fields.several import naming
from ..surrogate import Surrogate

#: One field's surrogate, or several by name.
Model = Surrogate | Mapping[str, Surrogate]


def each_field(model: Model, analyse: Callable[[str, Surrogate], xr.Dataset]) -> xr.Dataset:
    """The results of ``analyse(name, surrogate)``, in one Dataset.

    A field whose stored times differ from the first one's has its own dimension, ``<field>_time``.
    """
    if isinstance(model, Surrogate):
        return analyse(field_name(model), model)
    results: list[xr.Dataset] = []
    for name, one in model.items():
        with naming(name):
            result = analyse(name, one)
        clocks = [other.indexes["time"] for other in results if "time" in other.dims]
        if "time" in result.dims and clocks and not clocks[0].equals(result.indexes["time"]):
            with_time = [key for key, coord in result.coords.items() if "time" in coord.dims]
            result = result.rename({key: f"{name}_{key}" for key in with_time})
        result = result.rename_vars({key: f"{name}_{key}" for key in result.data_vars})
        if taken := [key for key in result.data_vars if any(key in other for other in results)]:
            raise ValueError(f"Two results would be called {taken[0]!r}: take one field at a time.")
        results.append(result)
    try:
        return xr.merge(results, compat="equals", join="exact")
    except ValueError as error:
        raise ValueError("The fields differ in their coordinates: take one at a time.") from error


def placed(result: xr.Dataset, model: Surrogate, values: np.ndarray) -> xr.Dataset:
    """Add the positions of whatever moves, averaged over the draws ``values[draw, parameter]``.

    Their attribute ``spread`` is about the largest standard deviation of any node's position.
    """
    for name, position in model.positions.items():
        alpha, cells = position.coefficients(values), np.arange(position.grid.cells)
        mean = position.reduced.transformed_in(cells, alpha.mean(axis=0, keepdims=True))[0]
        some = position.reduced.transformed_in(cells, alpha[:: max(1, len(alpha) // 15)])
        moved = position.grid.label_map(mean).assign_attrs(spread=np.nanmax(some.std(axis=0)))
        if "time" in moved.dims:  # The field may have fewer stored times.
            moved = moved.sel(time=result["time"])
        result = result.assign_coords({name: moved.variable})
    return result


def by_field(model: Model, what: str, given: Any) -> dict[str, Any]:
    """An argument that is a dict by field, or one value for all fields if their units agree."""
    fields = fields_of(model)
    if given is None:
        return {}
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in fields]:
            raise ValueError(f"{what} names {unknown}, but the fields are {list(fields)}.")
        return dict(given)
    units = {one.grid.units or name for name, one in fields.items()}
    if len(units) > 1:
        raise ValueError(f"Say to which of the fields {list(fields)} {what} belongs.")
    return dict.fromkeys(fields, given)


def fields_of(model: Model) -> dict[str, Surrogate]:
    """The surrogates by the names of their fields."""
    return {field_name(model): model} if isinstance(model, Surrogate) else dict(model)


def field_name(model: Surrogate) -> str:
    """Its name, or what files call a field without one."""
    return model.grid.name or "values"
