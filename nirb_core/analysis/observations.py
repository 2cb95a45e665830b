"""Measurements, and how to read a surrogate where they were made."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..labels.checks import check_units
from ..labels.grid import Grid
from ..points.layout import place_names
from ..surrogate import Surrogate
from ..time_layouts import TimeLayout
from ..times.dates import to_labels, to_numbers
from .locating import locate, positions

#: A detection limit is by convention this many standard deviations of the measurement.
DETECTION = 3.0
#: Columns that name a place.
NAMES = ("name", "well", "borehole", "station", "site")
#: The coordinates that carry a table's qualifiers and errors along with its values.
SIDE, SIGMA = "side of the limit", "stated error"


@dataclass(frozen=True, eq=False)
class Observations:
    """Measured ``values`` with their ``sigma``, at ``places[point, coordinate]`` and ``times``.

    ``space[point, cell]`` interpolates a map to the points. ``side[point]`` is -1 where the true
    value lies under the given one, 1 where it lies over it, and 0 where it was measured. ``labels``
    are the points' names, coordinates and times as they were given.
    """

    values: np.ndarray
    sigma: np.ndarray
    places: np.ndarray
    times: np.ndarray
    space: sparse.csr_array
    side: np.ndarray
    labels: dict[str, np.ndarray]

    @classmethod
    def read(
        cls, observed: Any, sigma: Any, model: Surrogate, draws: np.ndarray
    ) -> tuple[Surrogate, Self]:
        """Check measurements, and drop their gaps. For the surrogate, see :func:`locate`."""
        grid = model.grid
        if isinstance(observed, pd.DataFrame):
            _check_one_run(observed, model)
            observed = _from_table(observed, grid)
        if not isinstance(observed, xr.DataArray):
            raise ValueError(f"observed must be a DataArray or a DataFrame, not {type(observed)}.")
        check_units("observed", observed.attrs.get("units"), grid.units)
        for name in set(observed.coords) & set(grid.coords.coords):
            check_units(str(name), *(a[name].attrs.get("units") for a in (observed, grid.coords)))
        present = ~np.isnan(observed.values)
        if not present.any() or np.isinf(observed.values).any():
            raise ValueError("observed must hold finite values, with NaN for gaps.")

        def at_points(values: Any) -> np.ndarray:
            if isinstance(values, xr.DataArray):
                values = values.reindex_like(observed).variable.set_dims(observed.sizes)
            return np.broadcast_to(values, observed.shape)[present]

        try:
            sigma = at_points(np.nan if sigma is None else sigma).astype(float)
        except ValueError as error:
            raise ValueError(f"sigma must be a number, or match observed: {error}") from error
        for dim in set(grid.dims) & set(observed.dims) - set(observed.indexes):
            if observed.sizes[dim] != grid.shape[grid.dims.index(dim)]:
                raise ValueError(f"observed has no coordinate {dim!r}, nor the model's size in it.")
            if dim in grid.coords.indexes:
                observed = observed.assign_coords({dim: grid.coords[dim].values})
        where = {str(k): at_points(observed[k]) for k in {*observed.coords, *observed.dims}}
        measured, side = observed.values[present], where.pop(SIDE, np.zeros(len(sigma), int))
        sigma = _errors(grid, measured, side, where.pop(SIGMA, np.nan), sigma)
        times = _times(grid, where) if grid.transient else np.zeros(len(sigma))
        labels = _labels(model, where, times)
        places = positions(model, where, len(sigma))
        model, space = locate(model, where, labels.get("name"), sigma, draws)
        return model, cls(measured.astype(float), sigma, places, times, space, side, labels)

    def select(self, chosen: np.ndarray) -> Self:
        """Some of the points, by a mask or by their numbers."""
        rows = np.arange(len(self.values))[chosen]
        names = ("values", "sigma", "places", "times", "space", "side")
        labels = {name: values[rows] for name, values in self.labels.items()}
        return replace(self, labels=labels, **{name: getattr(self, name)[rows] for name in names})

    def see(self, fields: np.ndarray, layout: TimeLayout) -> np.ndarray:
        """Fields ``[row, stored time, cell]`` at the points: ``[row, point]``."""
        blend = layout.curve.matrix(layout.times, self.times)
        pairs = zip(fields.swapaxes(0, 1), blend.T, strict=True)
        return np.asarray(sum((self.space @ m.T).T * share for m, share in pairs if share.any()))


def _check_one_run(table: pd.DataFrame, model: Surrogate) -> None:
    for name in model.parameters:
        if name in table and table[name].nunique() > 1:
            raise ValueError(
                f"The parameter {name!r} differs between the rows, but all observations must be of "
                "one run. Calibrate on the rows of one value, and hold it at that."
            )


def _from_table(table: pd.DataFrame, grid: Grid) -> xr.DataArray:
    name = next((name for name in (grid.name, "value", "values") if name in table), None)
    if name is None:
        raise ValueError(f"The table of observations needs a column {grid.name!r} or 'value'.")
    values, qualifiers = table[name], table.get(f"{name}_qualifier", pd.Series("", table.index))
    if values.dtype.kind not in "biuf":  # Text, such as "<0.001".
        parts = values.astype(str).str.extract(r"^\s*([<>]?)\s*(.*)")
        qualifiers = parts[0].where(parts[0].isin(["<", ">"]), qualifiers)
        values = parts[1].where(values.notna() & (parts[1] != ""))
    side = qualifiers.astype(object).fillna("").map({"<": -1, "": 0, ">": 1})
    if side.isna().any():
        raise ValueError(f"A qualifier is '<', '>' or '', not {qualifiers[side.isna()].iloc[0]!r}.")
    columns = {str(key): column.to_numpy() for key, column in table.items() if key != name}
    columns[SIDE] = side.to_numpy(int)
    if f"{name}_sigma" in table:
        columns[SIGMA] = table[f"{name}_sigma"].to_numpy(float)
    coords = {key: ("observation", column) for key, column in columns.items()}
    try:
        return xr.DataArray(values.to_numpy(float), coords, "observation")
    except ValueError as error:
        raise ValueError(f"The column {name!r} must hold numbers or limits: {error}") from error


def _errors(
    grid: Grid, values: np.ndarray, side: np.ndarray, own: Any, common: np.ndarray
) -> np.ndarray:
    """Each point's ``own`` error, or else the ``common`` one, or else its detection limit's."""
    sigma = np.where(np.isnan(own), common, own)
    sigma = np.where(np.isnan(sigma) & (side < 0) & (values > 0), values / DETECTION, sigma)
    if missing := np.isnan(sigma).sum():
        raise ValueError(
            f"sigma must be positive and finite, but {missing} of the {len(sigma)} observations of "
            f"{grid.name or 'the field'} have none. Give their standard deviation as sigma."
        )
    if not np.all(good := np.isfinite(sigma) & (sigma > 0)):
        raise ValueError(f"sigma must be positive and finite, not {sigma[~good][0]:g}.")
    return sigma


def _labels(
    model: Surrogate, where: dict[str, np.ndarray], times: np.ndarray
) -> dict[str, np.ndarray]:
    """What says where and when each point is, for the report."""
    named = [where[name] for name in NAMES if name in where]
    labels = {"name": named[0]} if named else {}
    labels |= {name: where[name] for name in place_names(model) if name in where}
    if model.grid.transient:
        labels["time"] = to_labels(times, model.grid.coords["time"])
    return labels


def _times(grid: Grid, where: dict[str, np.ndarray]) -> np.ndarray:
    if "time" not in where:
        raise ValueError(
            f"The observations of {grid.name or 'the field'} need a coordinate 'time'."
        )
    low, high, times = *grid.times[[0, -1]], to_numbers(where["time"], grid.coords["time"])
    slack = 2e-7 * max(abs(low), abs(high))  # A trip through single precision.
    for time in times[~((times >= low - slack) & (times <= high + slack))]:
        raise ValueError(
            f"An observation at time = {time:g} is outside the stored times, {low:g} to "
            f"{f'{high:g} {grid.time_units}'.rstrip()}."
        )
    return times.clip(low, high)
