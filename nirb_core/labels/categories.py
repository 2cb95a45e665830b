"""Which coordinates of the runs are parameters, where they do not say so themselves.

Text may be a rock type, or only the name of whoever started the run. The fields decide: it is a
parameter if runs that are left out are predicted clearly better with it than without.
"""

import warnings
from collections.abc import Iterable

import numpy as np
import xarray as xr

from ..fast.blocks import BLOCK
from ..gaussian_process import SharedProcess
from .grid import Grid, parameter_names
from .mesh import Labelled
from .parameters import Parameter

#: Text is a parameter if it leaves at most this share of the left-out runs' error.
HELPS = 0.8
#: About so many of a field's values in each run decide that.
COLUMNS = 400
#: Fewer runs than this cannot show what a coordinate follows.
FEWEST_RUNS = 8


class UnusedCoordinateWarning(UserWarning):
    """A coordinate differs between the runs, but the fit does not take it as a parameter."""


def with_categories(runs: Labelled, fields: Iterable[xr.DataArray]) -> Labelled:
    """Give the attribute ``choices`` to text on which a field depends. Name and drop the rest."""
    known = {"sample", "set", "run_seconds", *parameter_names(runs)}
    others = {
        str(name): coord.values
        for name, coord in runs.coords.items()
        if coord.dims == ("sample",) and name not in known and len(set(map(str, coord.values))) > 1
    }
    series = [str(k) for k, coord in runs.coords.items() if set(coord.dims) == {"sample", "time"}]
    if not others and not series:
        return runs
    unused = dict.fromkeys(series, "it is a series in time: give the numbers that decide it")
    texts = {}
    for name, values in others.items():
        if values.dtype.kind in "Mm":
            unused[name] = "it holds dates or durations: as numbers they would be a parameter"
        elif not all(isinstance(value, str) and value.strip() for value in values):
            unused[name] = "it has gaps, or is neither all numbers nor all text"
        elif 2 * len(set(values)) > len(values):
            unused[name] = "too few runs share each of its values"
        else:
            texts[name] = values
    needed = _needed(runs, texts, fields) if texts else set()
    for name, values in texts.items():
        if name in needed:
            attrs = runs[name].attrs | {"choices": sorted(set(map(str, values)))}
            runs = runs.assign_coords({name: ("sample", values, attrs)})
        else:
            unused[name] = "the runs do not clearly depend on it"
    if unused:
        named = "; ".join(f"{name!r} ({why})" for name, why in unused.items())
        message = f"Not taken as parameters: {named}."
        if any(runs[name].dtype.kind in "OU" for name in unused):
            message += (
                " To make text a parameter all the same, give its coordinate the attribute "
                "'choices', or list it in the manifest."
            )
        warnings.warn(message, UnusedCoordinateWarning, stacklevel=4)
    return runs.drop_vars(list(unused))


def _needed(
    runs: xr.DataArray | xr.Dataset, texts: dict[str, np.ndarray], fields: Iterable[xr.DataArray]
) -> set[str]:
    """For each field, take up the text that helps most, for as long as one helps."""
    known = [np.zeros((runs.sizes["sample"], 1))]
    for name in parameter_names(runs):
        if runs[name].isnull().any():
            return set(texts)  # The fit is about to refuse that gap.
        p = Parameter.from_coordinate(runs[name])
        values = p.to_numbers(runs[name].values)
        known.append(_indicators(values) if p.choices else p.to_unit(values)[:, None])
    if not np.ptp(np.hstack(known), axis=0).any():
        return set(texts)  # Nothing else tells the runs apart.
    needed = set()
    for u in map(_some_columns, fields):
        x, left = np.hstack(known), dict(texts)
        error = _left_out_error(x, u) if u.size else 0.0
        while left and error > 1e-6 * np.linalg.norm(u - u.mean(axis=0)):
            tried = {name: np.hstack([x, _indicators(values)]) for name, values in left.items()}
            errors = {name: _left_out_error(inputs, u) for name, inputs in tried.items()}
            best = min(errors, key=errors.__getitem__)
            if errors[best] > HELPS * error:
                break
            x, error = tried[best], errors[best]
            needed.add(best)
            del left[best]
    return needed


def check_follows(position: xr.DataArray, mu: np.ndarray) -> None:
    """Warn of a coordinate that seems an input of its own, such as a random permeability."""
    u = _some_columns(position)
    if len(u) >= FEWEST_RUNS and _left_out_error(mu, u) > HELPS * np.linalg.norm(
        u - u.mean(axis=0)
    ):
        message = (
            f"Coordinate {position.name!r} differs between the runs, but does not follow their "
            "parameters. It is predicted badly, and is no input of the model. If it is a position, "
            "resample the runs on one mesh. If it is an input, give the numbers that decide it."
        )
        warnings.warn(message, UnusedCoordinateWarning, stacklevel=4)


def _indicators(values: np.ndarray) -> np.ndarray:
    return (values[:, None] == np.unique(values)).astype(float)


def _left_out_error(x: np.ndarray, u: np.ndarray) -> float:
    return SharedProcess.fit(x, u).leave_one_out_error(u)


def _some_columns(field: xr.DataArray) -> np.ndarray:
    """``u[run, column]``, for columns that vary between the runs."""
    random, taken = np.random.default_rng(0), []
    for _, u in Grid.of(field).blocks(field, BLOCK):
        u = u.reshape(len(u), -1)
        varying = np.flatnonzero(np.isfinite(u).all(axis=0) & (u != u[0]).any(axis=0))
        count = max(1, COLUMNS * u.size // field.size)
        taken.append(u[:, random.permutation(varying)[:count]])
    return np.hstack(taken).astype(float)
