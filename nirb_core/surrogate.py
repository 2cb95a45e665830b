"""A fitted model as users meet it: with names, units and coordinates."""

import os
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .fields.moving import placed, with_positions
from .files.writing import write_model
from .labels.fitted import Fitted
from .labels.query import read_times
from .labels.runs import ValidationRuns
from .labels.summary import summarise
from .points.model import at
from .uncertainty.coverage import measure_coverage
from .uncertainty.report import cross_validation_report
from .uncertainty.two_levels import check_error_known
from .validation import validate


class Surrogate(Fitted):
    r"""A field as a function of its parameters, made by :func:`fit` or :func:`load`.

    .. math:: u(x; \mu) \approx u_0(x) + \sum_{i=1}^r \alpha_i(\mu)\, \psi_i(x)

    The static part :math:`u_0` and the modes :math:`\psi_i` come from the POD, and the
    coefficients :math:`\alpha_i` from the regressor. Results have the dimensions ``sample``,
    ``time`` and then those of space, in the order of the training field. If the summary shows a
    transform, the sum is that of the field, and so are the modes and their coefficients.
    """

    def predict(self, query: Any, extrapolate: bool = False) -> xr.DataArray:
        """The field for the parameters in a dict, a DataFrame or an xarray object.

        Lists are paired, one run a position. A ``time`` in the query sets the times of the answer:
        a number or a list holds for every run, and a table's column gives each row its own. Dates
        and durations are converted to the units of the stored times. A parameter or time outside
        its range is refused unless ``extrapolate`` is true. A mesh that moves is predicted too.
        """
        return placed(self, query, self.reduced.predict, extrapolate)

    def evaluate(
        self, array: ArrayLike, time: ArrayLike | None = None, extrapolate: bool = False
    ) -> np.ndarray:
        """The fast path: ``[run, parameter]`` in, ``[run, cell]`` out, with no labels.

        A row of the answer is :meth:`predict`'s, flattened: every stored time in turn, or the given
        ``time``. A categorical parameter's column holds the index of its choice.
        """
        mu = self.training.box.to_unit(array, extrapolate)
        times = None if time is None else read_times(time, self.grid, extrapolate)
        return self.reduced.predict(mu, times).reshape(len(mu), -1)

    def uncertainty(self, query: Any, extrapolate: bool = False) -> xr.DataArray:
        """One standard deviation of :meth:`predict`'s error, for every cell.

        It counts regression, truncation and interpolation between stored times, and is scaled so
        that 1.96 deviations covered 95 % of the errors in a cross-validation on the training runs.
        It knows nothing of the simulator's own error, and only guesses beyond the ranges. Where
        the training runs have only two values of a parameter, any third is refused.
        """

        def deviation(mu: np.ndarray, times: np.ndarray | None) -> np.ndarray:
            check_error_known(self.training, mu)
            return self.error_bars.standard_deviation(self.reduced, mu, times)

        return placed(self, query, deviation, extrapolate)

    def at(self, points: Any = None, /, **coordinates: Any) -> Self:
        """A surrogate of just some places, such as wells, along a dimension ``point``.

        Give ``x=610, y=190``, lists of those, or a table. A keyword or column ``name`` names them.
        They are fixed in space, even if the mesh moves. Their values are :meth:`predict`'s,
        interpolated within the cells, but at a cost that does not grow with the mesh. Dimensions
        for which no coordinate is given are kept.
        """
        return at(self, points, coordinates)

    @property
    def cross_validation(self) -> xr.Dataset:
        """The error to expect on new runs, from the training runs alone.

        Each tenth of them is left out in turn, and predicted by modes and a regressor that are
        fitted without it. That is done once, on first use, and serves the error bars too.

        Returns
        -------
        xarray.Dataset
            - ``run_rmse``: each training run's error when it was left out. Of very many runs only
              about 400 are, and the rest have NaN.
            - ``rmse``: those errors, carried over to new runs from the parameters' distributions,
              which lie nearer to the training runs than left-out ones do, or further from them.
            - ``baseline_rmse``: the error of answering with the mean of the other runs.
        """
        return cross_validation_report(self.error_bars, self.training)

    def validate(self, field: xr.DataArray, allow_training: bool = False) -> xr.Dataset:
        """Compare with simulated runs that took no part in the fit.

        Errors are prediction less simulation, in the field's units, with every cell counting the
        same. The runs may have other times than the stored ones. Training runs are refused unless
        ``allow_training`` is true: their error shows how closely the model fits, and no more.

        Returns
        -------
        xarray.Dataset
            - ``rmse``, ``max_error``: over all runs, times and cells.
            - ``relative_error``: for a positive field that spans decades, each run's median of the
              error over the value, averaged. Values under a millionth of the peak are left out.
            - ``scaled_mse``: the papers' measure, the mean square of the error over the training
              range of the field less its initial condition.
            - ``truncation_rmse``, ``regression_rmse``: what the modes cannot represent, and what
              wrong coefficients add.
            - ``baseline_rmse``: the error of always answering with the mean training run. A
              surrogate that does not beat it has learnt nothing.
            - ``rmse_map``, ``truncation_map``, ``regression_map``: root mean squares over the runs.
            - ``run_rmse``, ``outside_range``: one value a run.
            - ``worst_run``, ``worst_error``: the position of the worst run, and its error map.
            - ``interpolation_rmse``, ``interpolation_max``, ``interpolation_by_time``: with three
              or more stored times, the error of a spline that leaves one of them out. That doubles
              the gap, so it is a cautious estimate of the error between stored times.
            - ``position_rmse``, ``position_max``: the errors of a mesh that moves. Its maps are
              compared node by node, and lie on the training runs' mean mesh.
        """
        runs = ValidationRuns.read(field, self.training, allow_training)
        return with_positions(validate(self.reduced, self.training, runs), self, runs)

    def coverage(self, field: xr.DataArray) -> xr.Dataset:
        """Test the error bars on simulated runs that took no part in the fit.

        Returns
        -------
        xarray.Dataset
            ``coverage``, the share of values within 1.96 deviations; ``run_coverage``, the same for
            each run; ``deviation``, the root mean square deviation; and the ``rmse`` to hold it
            against. Values that are exact and claimed to be, as on fixed boundaries, do not count.
        """
        runs = ValidationRuns.read(field, self.training)
        return measure_coverage(self.reduced, self.error_bars, runs)

    def coefficients(self, array: ArrayLike, extrapolate: bool = False) -> np.ndarray:
        """The predicted ``[run, mode]``, or ``[run, time, mode]`` if each time is a snapshot."""
        return self.reduced.coefficients(self.training.box.to_unit(array, extrapolate))

    def project(self, field: xr.DataArray) -> xr.DataArray:
        """The true coefficients of simulated runs: those that a perfect regressor would predict."""
        if self.grid.coords.attrs.get("interpolated"):
            raise ValueError("A few points do not fix the coefficients: project the whole field.")
        field, layout, basis = self.grid.conform(field), self.reduced.layout, self.reduced.basis
        trajectories = "time" in layout.mode_dims
        if trajectories and not np.array_equal(field["time"], self.grid.coords["time"]):
            raise ValueError("The modes are trajectories: the runs must have the stored times.")
        dims = layout.coefficient_dims
        shape = [field.sizes[dim] for dim in dims[:-1]]
        snapshots = self.reduced.transform.forward(self.grid.flatten(field))
        alpha = basis.project(snapshots.reshape(*shape, -1))
        coords = {k: c.variable for k, c in field.coords.items() if set(c.dims) <= set(dims)}
        labelled = xr.DataArray(alpha, coords, dims, "coefficient")
        return labelled.assign_coords(mode=1 + np.arange(self.n_modes))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file of plain arrays, error bars included, whole or not at all."""
        write_model(path, self)

    @property
    def n_modes(self) -> int:
        """The number of modes kept."""
        return len(self.reduced.basis.modes)

    @property
    def singular_values(self) -> np.ndarray:
        """The snapshots' singular values, kept or not. For maps, by default only the first 200."""
        return self.reduced.basis.singular_values

    @property
    def modes(self) -> xr.DataArray:
        """The modes, numbered from 1, and orthonormal under the cell weights."""
        basis = self.reduced.basis
        modes = self._label(np.where(np.isnan(basis.static), np.nan, basis.modes))
        return modes.drop_attrs(deep=False).assign_coords(mode=1 + np.arange(self.n_modes))

    @property
    def static(self) -> xr.DataArray:
        """What the modes are added to. In the papers' recipe it includes min-max's shift."""
        return self._label(self.reduced.basis.rows[:1].copy()).isel(mode=0)

    def _label(self, rows: np.ndarray) -> xr.DataArray:
        by_time = rows.reshape(len(rows), -1, self.grid.cells)
        return self.grid.label(by_time, self.reduced.layout.mode_dims)

    def __repr__(self) -> str:
        return summarise(self)
