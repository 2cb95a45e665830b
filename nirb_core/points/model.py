"""From a surrogate of a field to a surrogate of some of its places."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ..designs.space_filling import random_design
from ..labels.fitted import Fitted
from ..labels.grid import Grid
from ..labels.parameters import as_array
from ..labels.runs import RunSummary
from ..pod import Basis
from ..reduced_model import ReducedModel
from ..regression import Regression, ZScore
from ..time_layouts import Maps
from ..uncertainty.error_bars import ErrorBars
from .coordinates import coordinates
from .layout import place_names
from .places import Places
from .readout import Readout, ReadoutBars
from .restriction import Restricted
from .stencil import Stencil

#: A readout has a mode for each value, so its memory grows with the square of their number.
MOST_VALUES = 5000
#: The runs over which typical errors are averaged.
DRAWS = 64

Model = TypeVar("Model", bound=Fitted)


def at(model: Model, points: Any, keywords: Mapping[str, Any]) -> Model:
    """See :meth:`Surrogate.at`."""
    stencil = Stencil.of(model, Places.read(points, keywords, place_names(model)))
    readout = Readout(Restricted(model, stencil.support), stencil)
    mu = model.training.box.to_unit(model.training_values, extrapolate=True)
    reduced = _interpolated(readout, mu) if _stays_a_sum(readout, mu) else _read_out(readout, mu)
    training = _summary(readout, reduced.predict(mu), mu)
    errors = PointErrors(readout, reduced, training)
    return type(model)(reduced, errors, training, model.keywords, xr.Dataset())


def _stays_a_sum(readout: Readout, mu: np.ndarray) -> bool:
    """Whether interpolating the modes interpolates the field. On a node there is none to do."""
    model = readout.around.reduced
    if readout.stencil.moves:
        return False
    shares = readout.stencil.blend(mu, model.layout.times).shares
    return model.transform.is_linear or bool(np.isin(shares, (0, 1)).all())


def _interpolated(readout: Readout, mu: np.ndarray) -> ReducedModel:
    model = readout.around.reduced
    blend, rows = readout.stencil.blend(mu, model.layout.times), model.basis.rows
    rows = blend(rows.reshape(len(rows), -1, model.cells)).reshape(len(rows), -1)
    rows[1:] = np.nan_to_num(rows[1:])
    weights = np.isfinite(rows[0]).astype(float)
    return replace(model, basis=Basis(rows, weights, model.basis.singular_values))


def _read_out(readout: Readout, mu: np.ndarray) -> ReducedModel:
    model, stencil = readout.around.reduced, readout.stencil
    if (count := len(stencil.places.names) * len(stencil.offsets)) > MOST_VALUES:
        raise ValueError(
            f"These points have {count} values, but under a transform or on a moving mesh the "
            f"limit is {MOST_VALUES}. Take them some at a time."
        )
    layout = model.layout
    if layout.name == "trajectories":
        layout = Maps(layout.times, layout.curve)
    inputs = mu.shape[1] + (layout.name == "input")
    unscaled = ZScore(np.arange(inputs), np.zeros(inputs), np.ones(inputs))
    v = model.transform.forward(readout.values(mu, layout.times))
    sigma = np.linalg.svd((v - v.mean(axis=0)).reshape(-1, count), compute_uv=False)
    known = stencil.blend(mu[:1], layout.times).known[0, 0]
    rows = np.vstack([np.where(known, 0.0, np.nan), np.diag(known)])
    basis = Basis(rows, known.astype(float), np.pad(sigma, (0, count - len(sigma))))
    return ReducedModel(basis, Regression(unscaled, readout), layout, model.transform)


def _summary(readout: Readout, u: np.ndarray, mu: np.ndarray) -> RunSummary:
    """The training runs at the points, as the model reproduces them: ``u[run, time, value]``."""
    whole, stencil = readout.around.whole, readout.stencil
    training, mean, constant = whole.training, u.mean(axis=0), np.zeros(u.shape[1:], bool)
    if not stencil.moves:
        blend = stencil.blend(mu, whole.grid.times)
        mean = blend(training.mean[None, :, stencil.support])[0]
        constant = np.nan_to_num(blend(1.0 * ~training.constant[None, :, stencil.support])[0]) == 0
    spread = float(np.sqrt(np.nanmean((u - mean) ** 2)))
    return replace(
        training, grid=_grid(whole, stencil), mean=mean, constant=constant, spread=spread
    )


def _grid(whole: Fitted, stencil: Stencil) -> Grid:
    grid, places, known, names = whole.grid, stencil.places, coordinates(whole), place_names(whole)
    coords = {
        k: c for k, c in grid.coords.variables.items() if set(c.dims) <= {"time", *stencil.kept}
    }
    for name, values in places.coords.items():
        stored = known[names[name]].stored
        units = {key: text for key, text in stored.attrs.items() if key == "units"}
        plain = places.numbers(name) if stored.dtype.kind in "iuf" else values.astype(str)
        coords[name] = xr.Variable("point", plain, units)
    coords["point"] = xr.Variable("point", places.names)
    shape = (len(places.names), *(grid.shape[grid.dims.index(dim)] for dim in stencil.kept))
    return replace(
        grid,
        dims=("point", *stencil.kept),
        shape=shape,
        coords=xr.Dataset(coords=coords, attrs={"interpolated": True}),
    )


@dataclass(frozen=True, eq=False)
class PointErrors:
    """The whole field's error bars at the points, once they are needed."""

    readout: Readout
    reduced: ReducedModel
    training: RunSummary

    def error_bars(self) -> ErrorBars:
        """The whole field's errors by run say nothing of these points, so ``run_rmse`` is NaN."""
        around, training, times = self.readout.around, self.training, self.reduced.layout.times
        draws = as_array(training.parameters, random_design(training.distributions, DRAWS))
        mu, bars = training.box.to_unit(draws, extrapolate=True), around.bars
        growth = bars.growth_at(mu)[:, None, None]
        v = around.reduced.predict_transformed(mu)
        deviations = self.readout.combine(v, growth * bars.deviation, mu, times) / growth
        deviation = np.sqrt(np.mean(np.nan_to_num(deviations) ** 2, axis=0))
        unknown = None if bars.run_rmse is None else np.full(len(bars.run_rmse), np.nan)
        bars = replace(bars, deviation=deviation, run_rmse=unknown)
        if self.reduced.regression.regressor is self.readout:
            in_cells = bars.errors @ around.reduced.basis.modes
            blend = self.readout.stencil.blend(np.resize(mu, (len(in_cells), mu.shape[1])), times)
            errors = np.nan_to_num(blend(in_cells.reshape(len(in_cells), len(times), -1)))
            parts = {field.name: getattr(bars, field.name) for field in fields(bars)}
            bars = ReadoutBars(**parts | {"errors": errors})
        if self.reduced.transform.is_linear:
            return bars
        # A transform magnifies errors more in some places than in others.
        here = _magnification(bars, self.reduced, mu)
        everywhere = _magnification(around.whole.error_bars, around.whole.reduced, mu)
        return replace(bars, slope=bars.slope * here / (everywhere or 1))


def _magnification(bars: ErrorBars, model: ReducedModel, mu: np.ndarray) -> float:
    """The size of the error bars in the field's own units, over that in the transformed field."""
    transformed = np.mean(bars.growth_at(mu) ** 2) * np.sum(bars.deviation**2)
    return float(np.sqrt(np.sum(bars.typical_variance(model, mu)) / (transformed or 1)))
