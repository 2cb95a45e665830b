"""The online stage: a fitted surrogate."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from . import validation
from .error_bars import CrossValidation, ErrorBars
from .grid import Grid
from .interpolation import interpolate, interpolation_variance, spline_matrix
from .parameters import Parameter
from .plain import PlainFit
from .pod import Basis, discarded
from .query import Box, Query
from .regression import Method, Regression


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    r"""A field as a function of its parameters, made by :func:`fit` or :func:`load`.

    .. math:: u(x; \mu) \approx u_0(x) + \sum_{i=1}^r \alpha_i(\mu)\, \psi_i(x)

    The static part :math:`u_0` and the modes :math:`\psi_i` come from the POD, and the weights
    :math:`\alpha_i` from the regressor. Results have the dimensions ``sample``, ``time`` and then
    those of space, in the order of the training field.
    """

    inputs: tuple[Parameter, ...]
    grid: Grid
    basis: Basis
    regression: Regression
    method: Method
    recipe: str | None
    plain: bool
    training_values: np.ndarray
    mean_run: np.ndarray
    span: float
    constant: np.ndarray
    attachments: xr.Dataset
    errors: ErrorBars | CrossValidation | PlainFit

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters' names, in the order of :meth:`evaluate`'s columns. Time is not one."""
        return tuple(p.name for p in self.inputs)

    @property
    def n_modes(self) -> int:
        """The number of modes kept."""
        return len(self.basis.modes)

    @property
    def singular_values(self) -> np.ndarray:
        """The snapshots' singular values, kept or not: all, or 200 for a network's own maps."""
        return self.basis.singular_values

    @property
    def per_time(self) -> bool:
        """Whether the modes are maps whose weights change with time, and not trajectories."""
        return self.regression.clocked or (self.grid.transient and self.recipe == "paper")

    @property
    def modes(self) -> xr.DataArray:
        """The modes, numbered from 1, and orthonormal under the cell weights."""
        modes = self._label_rows(np.where(np.isnan(self.basis.static), np.nan, self.basis.modes))
        return modes.drop_attrs(deep=False).assign_coords(mode=1 + np.arange(self.n_modes))

    @property
    def static(self) -> xr.DataArray:
        """What the modes are added to. In the papers' recipe it includes min-max's shift."""
        return self._label_rows(self.basis.rows[:1].copy()).isel(mode=0)

    @cached_property
    def box(self) -> Box:
        """The parameters' ranges."""
        return Box.of(self.inputs)

    @cached_property
    def error_bars(self) -> ErrorBars:
        """The cross-validated error model, measured on first use at the cost of ten fits."""
        if isinstance(self.errors, ErrorBars):
            return self.errors
        return self.errors.error_bars(self.basis)

    def coefficients(self, array: ArrayLike, extrapolate: bool = False) -> np.ndarray:
        """The predicted weights ``[run, mode]``, or ``[run, time, mode]`` if :attr:`per_time`."""
        weights = self.regression(self._unit(array, extrapolate), self._stored)
        return weights if self.per_time else weights[:, 0]

    def project(self, field: xr.DataArray) -> xr.DataArray:
        """The true weights of simulated runs: those that a perfect regressor would predict."""
        field = self.grid.conform(field)
        values = self.grid.flatten(field)
        if not self.per_time:
            if self.grid.transient and not np.array_equal(field["time"], self._stored):
                raise ValueError("The modes are trajectories: the runs must have the stored times.")
            values = values.reshape(len(values), -1)
        dims = ("sample", "time", "mode") if self.per_time else ("sample", "mode")
        coords = {k: c.variable for k, c in field.coords.items() if set(c.dims) <= set(dims)}
        coords["mode"] = xr.Variable("mode", 1 + np.arange(self.n_modes))
        return xr.DataArray(self.basis.project(values), coords, dims, "coefficient")

    def evaluate(
        self, array: ArrayLike, time: ArrayLike | None = None, extrapolate: bool = False
    ) -> np.ndarray:
        """The fast path: ``[run, parameter]`` in, ``[run, cell]`` out, with no labels.

        A row of the answer is :meth:`predict`'s, flattened: every stored time in turn, or the given
        ``time``.
        """
        unit = self._unit(array, extrapolate)
        if time is None:
            return self.basis.expand(self.regression(unit, self._stored)).reshape(len(unit), -1)
        return self._fields(unit, self._times(time, extrapolate)).reshape(len(unit), -1)

    def predict(self, query: Any, extrapolate: bool = False) -> xr.DataArray:
        """The field for the parameters in a dict, a DataFrame or an xarray object.

        Lists are paired, one run a position. A ``time`` in the query sets the times of the answer:
        a number or a list holds for every run, and a table's column gives each row its own. A
        parameter or time outside its range is refused unless ``extrapolate`` is true.
        """
        return self._answer(self._fields, query, extrapolate)

    def uncertainty(self, query: Any, extrapolate: bool = False) -> xr.DataArray:
        """One standard deviation of :meth:`predict`'s error, for every cell.

        It counts regression, truncation and interpolation between stored times, and is scaled so
        that 1.96 deviations covered 95 % of the errors in a cross-validation on the training runs.
        It knows nothing of the simulator's own error, and only guesses beyond the ranges.
        """
        return self._answer(self._deviations, query, extrapolate)

    def validate(self, field: xr.DataArray) -> xr.Dataset:
        """Compare with simulated runs that took no part in the fit.

        Errors are prediction less simulation, in the field's units, with every cell counting the
        same. The runs may have other times than the stored ones.

        Returns
        -------
        xarray.Dataset
            - ``rmse``, ``max_error``: over all runs, times and cells.
            - ``scaled_mse``: the papers' measure, the mean square of the error over the training
              range of the field less its initial condition.
            - ``truncation_rmse``, ``regression_rmse``: what the modes cannot represent, and what
              wrong weights add.
            - ``baseline_rmse``: the error of always answering with the mean training run. A
              surrogate that does not beat it has learnt nothing.
            - ``rmse_map``, ``truncation_map``, ``regression_map``: root mean squares over the runs.
            - ``run_rmse``, ``outside_range``: one value a run.
            - ``worst_run``, ``worst_error``: the position of the worst run, and its error map.
            - ``interpolation_rmse``, ``interpolation_max``, ``interpolation_by_time``: with three
              or more stored times, the error of a spline that leaves one of them out. That doubles
              the gap, so it is a cautious estimate of the error between stored times.
        """
        return validation.validate(self, field)

    def coverage(self, field: xr.DataArray) -> xr.Dataset:
        """Test the error bars on simulated runs that took no part in the fit.

        Returns
        -------
        xarray.Dataset
            ``coverage``, the share of values within 1.96 deviations; ``run_coverage``, the same for
            each run; ``deviation``, the root mean square deviation; and the ``rmse`` to hold it
            against. Values that are exact and claimed to be, as on fixed boundaries, do not count.
        """
        return validation.coverage(self, field)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file of plain arrays, error bars included, whole or not at all."""
        from .storage import save  # It builds surrogates, so it imports this module.

        save(self, path)

    def __repr__(self) -> str:
        grid, errors = self.grid, discarded(self.singular_values)
        cells = f"{' × '.join(map(str, grid.shape))} ({', '.join(grid.dims)})" * bool(grid.dims)
        if grid.transient:
            cells += f", {len(grid.times)} times from {grid.times[0]:g} to {grid.times[-1]:g}"
        kind = "trajectories" if grid.transient and not self.per_time else "maps"
        modes = f"{self.n_modes} {kind}, leaving a relative error of "
        modes += f"{errors[self.n_modes] / (errors[0] or 1):.1e}"
        if self.plain:
            modes = f"no POD: the network's last layer holds {self.n_modes} {kind}"
        lines = [
            f"Surrogate of {grid.name or 'a field'}{f' ({grid.units})' * bool(grid.units)}",
            f"  grid       {cells.lstrip(', ') or 'one cell'}",
            f"  training   {len(self.training_values)} runs, {self.recipe or 'default'} recipe",
            f"  modes      {modes}",
            f"  regressor  {self.regression.regressor}",
            "  parameters",
        ]
        width = max(map(len, self.parameters))
        for p in self.inputs:
            span = f"{p.low:.4g} to {p.high:.4g} {p.units}".rstrip()
            law = "constant" if p.low == p.high else f"{p.distribution} on a {p.scale} scale"
            lines.append(f"    {p.name:{width}}  {span}, {law}")
        return "\n".join(lines)

    @cached_property
    def _stored(self) -> np.ndarray:
        return self.grid.times

    def _unit(self, array: ArrayLike, extrapolate: bool) -> np.ndarray:
        return self.box.to_unit(np.asarray(array, dtype=float), extrapolate)

    def _times(self, time: ArrayLike | None, extrapolate: bool) -> np.ndarray | None:
        if time is None:
            return None
        if not self.grid.transient:
            raise ValueError("The field is steady: it takes no time.")
        times = np.asarray(time, dtype=float).reshape(-1, 1)
        Box.of([Parameter("time", self._stored[0], self._stored[-1])]).to_unit(times, extrapolate)
        return times[:, 0]

    def _fields(self, unit: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        """``[run, time, cell]``, at the stored times if none are given."""
        stored, basis, clocked = self._stored, self.basis, self.regression.clocked
        weights = self.regression(unit, times if clocked and times is not None else stored)
        if times is not None and not clocked:
            basis = self.basis_at(times)
            weights = interpolate(weights, stored, times) if self.per_time else weights
        return basis.expand(weights).reshape(len(unit), -1, self.grid.cells)

    def basis_at(self, times: np.ndarray) -> Basis:
        """The basis with its trajectories taken at other times, where it is not orthonormal."""
        if self.per_time or np.array_equal(times, self._stored):
            return self.basis
        shape = (len(self._stored), self.grid.cells)
        rows = interpolate(self.basis.rows.reshape(-1, *shape), self._stored, times)
        nearest = spline_matrix(self._stored, times).argmax(axis=1)
        weights = self.basis.weights.reshape(shape)[nearest].ravel()
        return Basis(rows.reshape(len(rows), -1), weights, self.singular_values)

    def _deviations(self, unit: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        bars, stored = self.error_bars, self._stored
        deviation = bars.deviation + 0 * self.basis.static.reshape(-1, self.grid.cells)  # The mask.
        growth = bars.growth(unit)[:, None, None]
        if times is None or np.isin(times, stored).all():
            return growth * (deviation if times is None else interpolate(deviation, stored, times))
        linear = np.array([np.interp(times, stored, row) for row in np.eye(len(stored))]).T
        between = interpolation_variance(self._fields(unit, None), stored, times)
        return np.sqrt(growth**2 * (linear @ deviation**2) + between)

    def _answer(
        self, compute: Callable[..., np.ndarray], query: Any, extrapolate: bool
    ) -> xr.DataArray:
        """Compute ``[run, time, cell]`` for a query, and label it as the query was."""
        asked = Query.read(query, self.inputs, self.grid)
        unit = self._unit(asked.values, extrapolate)
        times = self._times(None if asked.time is None else asked.time.values, extrapolate)
        if times is not None and asked.time is not None and asked.time.dims == ("sample",):
            rows = [compute(unit[[i]], times[[i]])[0, 0] for i in range(len(unit))]
            answer = self.grid.label(np.array(rows), ("sample",))
            answer.coords["time"] = ("sample", times, self.grid.coords["time"].attrs)
        elif self.grid.transient:
            answer = self.grid.label(compute(unit, times), ("sample", "time"), times)
            if asked.time is not None and not asked.time.dims:
                answer = answer.isel(time=0)
        else:
            answer = self.grid.label(compute(unit, None), ("sample",))
        for p, column in zip(self.inputs, asked.values.T, strict=True):
            answer.coords[p.name] = ("sample", column, p.attrs)
        if asked.labels is None:
            return answer.isel(sample=0)
        return answer.assign_coords(sample=asked.labels)

    def _label_rows(self, rows: np.ndarray) -> xr.DataArray:
        if self.grid.transient and not self.per_time:
            return self.grid.label(rows.reshape(len(rows), -1, self.grid.cells), ("mode", "time"))
        return self.grid.label(rows, ("mode",))
