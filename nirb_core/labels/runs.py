"""Simulated runs, checked and ready to be read as plain arrays: for training, or for validation."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from ..fast.blocks import BLOCK, PIECE, parts
from ..transforms.transform import Transform
from .categories import with_categories
from .checks import check_choice
from .choices import is_switch
from .grid import Grid, name_runs, parameter_names
from .parameters import Parameter, as_array
from .query import Query, read_times
from .ranges import Box

#: Values are the same but for rounding if they differ by less than these shares of range and size.
SAME_POSITION, SAME_VALUE = 1e-6, 1e-5


@dataclass(frozen=True, eq=False)
class RunSummary:
    """What a model remembers of its training runs.

    ``scales`` are those in which positions in the ranges are measured, and regressed.
    ``widened[parameter]`` is true where no range was stated, so that we made one around the runs.
    ``values[run, parameter]`` are in the parameters' own units. ``mean[time, cell]`` is the mean
    run, NaN where the field is masked, and ``constant[time, cell]`` is true where all runs agree.
    ``span`` is the range by which the papers scale the field less its initial condition, and
    ``spread`` the runs' root mean square distance from their mean.
    """

    grid: Grid
    parameters: tuple[Parameter, ...]
    scales: tuple[str, ...]
    widened: np.ndarray
    names: np.ndarray
    values: np.ndarray
    mean: np.ndarray
    constant: np.ndarray
    span: float
    spread: float

    @cached_property
    def box(self) -> Box:
        """The parameters' ranges."""
        return Box.of(self.parameters, self.scales)

    @property
    def distributions(self) -> list[Parameter]:
        """The parameters as stated, or else as the runs have them. Widening is only for queries."""
        columns = zip(self.parameters, self.widened, self.values.T, strict=True)
        return [p.narrowed_to(values) if widened else p for p, widened, values in columns]

    @property
    def coords(self) -> dict[str, xr.Variable]:
        """The runs' parameters, as a snapshot set has them."""
        return {p.name: p.coordinate(self.values[:, i]) for i, p in enumerate(self.parameters)}

    @property
    def baseline_rmse(self) -> float:
        """The runs' root mean square distance from the mean of the other runs."""
        return self.spread * len(self.values) / (len(self.values) - 1)

    def includes(self, values: np.ndarray) -> np.ndarray:
        """Whether each of ``values[run, parameter]`` is a training run's."""
        return self.first_alike(values) < len(self.values)

    def first_alike(self, values: np.ndarray) -> np.ndarray:
        """For each run, the first training run with the same parameters, or else their count."""
        theirs, ours = (self.box.to_unit(v, extrapolate=True) for v in (values, self.values))
        first = np.full(len(values), len(ours))
        for run, near in enumerate(KDTree(ours).query_ball_point(theirs, SAME_POSITION, np.inf)):
            same = np.all(abs(self.values[near] - values[run]) <= SAME_VALUE * abs(values[run]), 1)
            first[run] = min(compress(near, same), default=len(ours))
        return first


@dataclass(frozen=True, eq=False)
class Runs:
    """The training runs. Their ``field`` may still be on disk.

    ``weights[time, cell]`` are zero where the field is masked. ``lowest[time, cell]`` and
    ``highest`` are the extremes of all runs, before any ``transform``.
    """

    field: xr.DataArray
    summary: RunSummary
    weights: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    transform: Transform = Transform()

    @classmethod
    def read(cls, field: xr.DataArray, weights: Any = None) -> Self:
        """Check the runs, in one pass over their values."""
        grid = Grid.of(field)
        field = with_categories(field, [field])
        parameters, values = _read_parameters(field)
        given = grid.spread(1.0 if weights is None else weights, "weights")
        mean, lowest, highest, spread = _survey(field, grid)
        weights = np.where(np.isnan(mean), 0.0, given)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError("weights must be finite, not negative, and not all zero.")
        initial = np.nan_to_num(mean[:1]) if grid.transient else 0.0
        span = float(np.nanmax(highest - initial) - np.nanmin(lowest - initial))
        precision = np.finfo(np.result_type(field.dtype, np.float32)).eps
        varies = highest - lowest > 4 * precision * abs(mean) + 1e-14 * span
        widened = np.array(["parameter_range" not in field[p.name].attrs for p in parameters])
        widened &= [not p.discrete for p in parameters]
        design = parameters, tuple(p.scale for p in parameters), widened, _names(field), values
        summary = RunSummary(grid, *design, mean, ~varies, span, spread)
        return cls(field, summary, weights, lowest, highest)

    @cached_property
    def mu(self) -> np.ndarray:
        """The positions in the ranges, ``[run, parameter]``."""
        # Twins that differ only by rounding get the very same position, and count as repeats.
        values = self.summary.values[self.summary.first_alike(self.summary.values)]
        return self.summary.box.to_unit(values, extrapolate=True)

    def with_scales(self, scales: Mapping[str, str]) -> Self:
        """The same runs, with the positions of the named parameters on these scales."""
        summary = self.summary
        own = {p.name: p for p in summary.parameters}
        for name, scale in scales.items():
            check_choice("A name in scales", name, own)
            replace(own[name], scale=scale)  # It refuses a scale that the range does not allow.
        chosen = tuple(scales.get(name, p.scale) for name, p in own.items())
        return replace(self, summary=replace(summary, scales=chosen))

    @property
    def dtype(self) -> np.dtype:
        """The precision of the modes: single if the field's is, and otherwise double."""
        return np.dtype(np.float32 if self.field.dtype == np.float32 else np.float64)

    def blocks(self, snapshots: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """``cells, u[run, time, cells]``, transformed, in blocks that suit so many snapshots."""
        for cells, u in self.summary.grid.blocks(self.field, max(PIECE, 4 * snapshots**2)):
            yield cells, self.transform.forward(u)

    @cached_property
    def transformed_mean(self) -> np.ndarray:
        """The mean of the transformed runs, ``[time, cell]``."""
        if self.transform.power == 1:
            return self.summary.mean
        mean = np.empty(self.summary.mean.shape)
        for cells, v in self.blocks(1):
            mean[:, cells] = v[0] + (v - v[0]).mean(axis=0)  # Constant cells stay exact.
        return mean


@dataclass(frozen=True, eq=False)
class ValidationRuns:
    """Other runs of the same field on the same grid. Their ``times`` may differ."""

    field: xr.DataArray
    training: RunSummary
    values: np.ndarray
    mu: np.ndarray
    times: np.ndarray
    outside_range: np.ndarray

    @classmethod
    def read(cls, field: xr.DataArray, training: RunSummary, allow_training: bool = False) -> Self:
        """Check them against the training runs. One of those among them would flatter."""
        grid, box = training.grid, training.box
        field = grid.conform(field)
        values = Query.read(field, training.parameters, grid).values
        times = read_times(field["time"], grid, extrapolate=True) if grid.transient else grid.times
        mu = box.to_unit(values, extrapolate=True)
        seen = training.includes(values)
        if seen.any() and not allow_training:
            raise ValueError(
                f"The model was trained on the parameters of {name_runs(field, seen)}. Validate "
                "only on runs that it has not seen, or go by its cross-validation."
            )
        return cls(field, training, values, mu, times, np.any(~box.holds(values), axis=1))

    @property
    def coords(self) -> dict[Any, xr.Variable]:
        """The runs' names and parameters."""
        return {k: c.variable for k, c in self.field.coords.items() if c.dims == ("sample",)}

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """``mu[run, parameter]`` and ``u[run, time, cell]``, a few runs at a time."""
        masked = self._masked()
        for part in parts(len(self.mu), self.field.size // len(self.mu)):
            u = self.training.grid.flatten(self.field.isel(sample=part))
            stray = np.zeros(len(self.mu), dtype=bool)
            stray[part] = (~np.isfinite(u) & ~masked).any(axis=(1, 2))
            if stray.any():
                where = name_runs(self.field, stray)
                raise ValueError(f"NaN or infinite values in {where}, unlike the training runs.")
            yield self.mu[part], u

    def _masked(self) -> np.ndarray:
        """Where predictions are NaN. A spline in time needs a cell at all the stored times."""
        masked, stored = np.isnan(self.training.mean), self.training.grid.times
        if np.isin(self.times, stored).all():
            return masked[np.searchsorted(stored, self.times)]
        return masked.any(axis=0)


def _read_parameters(field: xr.DataArray) -> tuple[tuple[Parameter, ...], np.ndarray]:
    """The parameters, and their values ``[run, parameter]``."""
    names = parameter_names(field)
    if not names:
        raise ValueError("The field has no parameters: give it numeric coordinates on 'sample'.")
    parameters = []
    for name in names:
        numbers = field[name].dtype.kind == "f"
        if (
            gaps := ~np.isfinite(field[name].values) if numbers else field[name].isnull().values
        ).any():
            raise ValueError(f"Parameter {name!r} is NaN or infinite in {name_runs(field, gaps)}.")
        parameter = _with_choices_taken(Parameter.from_coordinate(field[name]), field[name].values)
        column = parameter.to_numbers(field[name].values)
        if not np.ptp(column):  # The runs say nothing about any other value.
            parameter = replace(parameter, low=float(column[0]), high=float(column[0]))
        elif parameter.low == parameter.high:
            raise ValueError(f"Parameter {name!r} varies, but its parameter_range is one value.")
        parameters.append(parameter)
    values = as_array(parameters, {name: field[name].values for name in names})
    if not np.ptp(values, axis=0).any():
        raise ValueError("A fit needs at least two runs with different parameters.")
    return tuple(parameters), values


def _with_choices_taken(parameter: Parameter, labels: np.ndarray) -> Parameter:
    """Nothing can be learnt of a choice that no run takes, so the model does not offer it."""
    if not parameter.choices or is_switch(parameter.choices):
        return parameter
    taken = [parameter.choices[int(i)] for i in np.unique(parameter.to_numbers(labels))]
    if missed := [choice for choice in parameter.choices if choice not in taken]:
        message = (
            f"No training run has {parameter.name} in {missed}, so the model will refuse that."
        )
        warnings.warn(message, stacklevel=5)
    return Parameter.categorical(parameter.name, taken, parameter.units)


def _names(field: xr.DataArray) -> np.ndarray:
    """The runs' names, as numbers or as text: a model file can hold those."""
    names = field["sample"].values
    return names.copy() if names.dtype.kind in "iuf" else np.array([str(name) for name in names])


def _survey(field: xr.DataArray, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The runs' mean, least and greatest value, each ``[time, cell]``, and their spread."""
    mean, lowest, highest, variance = np.zeros((4, len(grid.times), grid.cells))
    stray = np.zeros(field.sizes["sample"], dtype=bool)
    for cells, values in grid.blocks(field, BLOCK):
        low, high = values.min(axis=0), values.max(axis=0)
        if not np.isfinite([low, high]).all():
            gaps = np.isnan(values)
            odd = (gaps != (gaps.mean(axis=0) > 0.5)) | np.isinf(values)
            stray |= odd.any(axis=(1, 2))
            values = np.where(np.isinf(values), np.nan, values)
        lowest[:, cells], highest[:, cells] = low, high
        mean[:, cells] = centre = values.mean(axis=0, dtype=float)
        variance[:, cells] = sum((run - centre) ** 2 for run in values) / len(values)
    if stray.any():
        raise ValueError(
            f"NaN or infinite values in {name_runs(field, stray)} differ from the other runs'. "
            "A NaN mask must be the same in every run: mend or drop what failed."
        )
    if np.isnan(mean).all():
        raise ValueError("The field is NaN everywhere.")
    mean = np.where(lowest == highest, lowest, mean)  # Constant cells stay exact.
    return mean, lowest, highest, float(np.sqrt(np.nanmean(variance)))
