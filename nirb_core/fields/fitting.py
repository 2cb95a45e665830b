"""Fitting every field of a snapshot set, each with the keywords that are meant for it."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import xarray as xr

from ..labels.categories import with_categories
from ..labels.mesh import at_rest, is_moving, to_keep
from ..surrogate import Surrogate
from .clocks import clock_of, on_own_times
from .moving import fit_positions, places
from .several import MultiSurrogate, naming


def field_names(runs: xr.Dataset) -> list[str]:
    """The variables that differ from run to run, but for the runner's record of its CPU time."""
    return [str(k) for k, v in runs.data_vars.items() if "sample" in v.dims and k != "run_seconds"]


def fit_fields(fit: Callable[..., Surrogate], field: xr.Dataset, **keywords: Any) -> MultiSurrogate:
    """See :func:`nirb_core.fit`. The mesh, and variables without ``sample``, become attachments."""
    runs = field.set_coords("set") if "set" in field.data_vars else field
    if not (names := field_names(runs)):
        raise ValueError(f"No variable has a dimension 'sample' of runs: {list(runs.data_vars)}.")
    for key, value in keywords.items():
        _check_names(key, value, names)
    runs = at_rest(with_categories(runs, (runs[name] for name in names)))
    given = keywords.pop("attachments")
    clocks = {name: clock_of(runs[name]) for name in names}
    mesh = to_keep(runs.drop_dims(["sample", *clocks.values()], errors="ignore"))
    mesh = mesh.merge(to_keep(given), compat="override").drop_attrs(deep=False)
    moving = {str(name): coord for name, coord in runs.coords.items() if is_moving(coord)}
    idle = [k for k, x in moving.items() if not any(places(x.dims, runs[f], mesh) for f in names)]
    positions = fit_positions(fit, runs.drop_vars(idle), given)

    models = {}
    for name in names:
        one = on_own_times(runs[name].drop_vars(moving, errors="ignore"), clocks[name])
        attachments = mesh if set(one.dims) - {"sample", "time"} else to_keep(given)
        with naming(name) if len(names) > 1 else nullcontext(), _warning_of(name):
            model = fit(one, attachments=attachments, **_keywords_of(one, names, keywords))
        own = {k: p for k, p in positions.items() if places(p.static.dims, runs[name], mesh)}
        models[name] = replace(model, positions=own)
    return MultiSurrogate(models, {name: dim for name, dim in clocks.items() if dim != "time"})


@contextmanager
def _warning_of(field: str) -> Iterator[None]:
    """Say which field a warning is about, and point it at the user's call."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for warning in caught:
        warnings.warn(f"Field {field!r}: {warning.message}", warning.category, stacklevel=5)


def _is_by_field(key: str, value: Any, names: list[str]) -> bool:
    """``settings`` and ``scales`` are mappings in any case, so there the names decide."""
    if not isinstance(value, Mapping):
        return False
    return key not in ("settings", "scales") or bool(set(value) & set(names))


def _check_names(key: str, value: Any, names: list[str]) -> None:
    if key == "attachments" or value is None:
        return
    if key == "coarse":
        if not (isinstance(value, Mapping) and set(value) & set(names)):
            raise ValueError(
                f"coarse must be a Dataset or a model with some of the fields {names}."
            )
    elif _is_by_field(key, value, names) and (unknown := set(value) - set(names)):
        raise ValueError(f"{key} names {unknown.pop()!r}, but the fields are {names}.")


def _keywords_of(field: xr.DataArray, names: list[str], keywords: dict[str, Any]) -> dict[str, Any]:
    """A keyword that is given by field, or that suits only some fields, is left out for others."""
    own = {}
    for key, value in keywords.items():
        if _is_by_field(key, value, names):
            if field.name in value:
                own[key] = value[field.name]
        elif _suits(field, key, value):
            own[key] = value
    if isinstance(coarse := own.get("coarse"), xr.DataArray):
        own["coarse"] = on_own_times(coarse, clock_of(coarse))
    return own


def _suits(field: xr.DataArray, key: str, value: Any) -> bool:
    if key == "weights" and isinstance(value, xr.DataArray):
        return bool(set(value.dims) & set(field.dims))
    about_time = key == "time_layout" or (key == "static" and str(value) == "initial")
    return "time" in field.dims or not about_time
