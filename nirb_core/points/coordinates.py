"""One coordinate of a mesh's nodes, whether it stands still or moves with time or parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from ..labels.fitted import Fitted
from .restriction import Restricted

#: Coefficients may lie this share of their range beyond those at the corners of the ranges.
ALLOWANCE = 0.1
CORNERS = 256


@dataclass(frozen=True, eq=False)
class Coordinate:
    """``stored`` has its values and, if it has a ``model`` that predicts them, their mean.

    ``index[node]`` says which of those values each node that matters has.
    """

    stored: xr.Variable
    field: Fitted
    model: Fitted | None = None
    index: np.ndarray | None = None

    @property
    def dims(self) -> tuple[str, ...]:
        """Its dimensions of space."""
        return tuple(str(dim) for dim in self.stored.dims if dim != "time")

    @property
    def moves(self) -> bool:
        return self.model is not None or "time" in self.stored.dims

    @property
    def typical(self) -> xr.Variable:
        """Its values, averaged over runs and times."""
        return self.stored.mean("time") if "time" in self.stored.dims else self.stored

    def over(self, sizes: Mapping[str, int]) -> Self:
        """For nodes that are counted in C order through these dimensions."""
        shape = [sizes[dim] for dim in self.dims]
        own = xr.Variable(self.dims, np.arange(np.prod(shape)).reshape(shape))
        return replace(self, index=own.set_dims(sizes).values.ravel())

    def only(self, nodes: np.ndarray) -> Self:
        """For some of its nodes."""
        return replace(self, index=np.asarray(self.index)[nodes])

    def reach(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value that each node takes, at any time and in any run."""
        if self.model is None:
            return self._by_time.min(axis=0), self._by_time.max(axis=0)
        training, reduced = self.model.training, self.model.reduced
        ends = np.random.default_rng(0).integers(2, size=(len(training.parameters), CORNERS))
        corners = [p.from_unit(end) for p, end in zip(training.parameters, ends, strict=True)]
        values = np.vstack([training.values, np.column_stack(corners)])
        alpha = reduced.coefficients(training.box.to_unit(values, extrapolate=True))
        middle = reduced.basis.expand((alpha.min(axis=0) + alpha.max(axis=0)) / 2)
        swing = (0.5 + ALLOWANCE) * np.ptp(alpha, axis=0) @ abs(reduced.basis.modes)
        low, high = ((middle + side * swing).reshape(-1, reduced.cells) for side in (-1, 1))
        return low.min(axis=0)[self.index], high.max(axis=0)[self.index]

    def at(self, mu: np.ndarray, times: np.ndarray, shifted: bool = False) -> np.ndarray:
        """``[run or 1, time or 1, node]``. If ``shifted``, one standard deviation further."""
        own_times = times if "time" in self.stored.dims else None
        if self.model is None and own_times is None:
            return self._by_time[None]
        if self.model is None:
            return self.field.reduced.layout.interpolate(self._by_time, times)[None]
        # The coordinate's regressor may see a parameter on another scale than the field's does.
        mu = self.model.training.box.rescaled(mu, self.field.training.box)
        values = self._restricted.reduced.predict(mu, own_times)
        return values + self._restricted.deviation(mu, own_times) if shifted else values

    @cached_property
    def _by_time(self) -> np.ndarray:
        values = self.stored.transpose(..., *self.dims).values.astype(float)
        return values.reshape(self.stored.sizes.get("time", 1), -1)[:, self.index]

    @cached_property
    def _restricted(self) -> Restricted:
        assert self.model is not None and self.index is not None
        return Restricted(self.model, self.index)


def coordinates(model: Fitted) -> dict[str, Coordinate]:
    """All that a model knows of space, by name. A dimension without a coordinate has its index."""
    grid = model.grid
    indices = {
        dim: xr.Variable(dim, np.arange(n)) for dim, n in zip(grid.dims, grid.shape, strict=True)
    }
    stored = indices | dict(model.attachments.coords.variables) | dict(grid.coords.variables)
    known = {str(name): Coordinate(values, model) for name, values in stored.items()}
    for name, mean in model.mean_positions.variables.items():
        if "time" in mean.dims:  # The field may have fewer stored times.
            mean = mean.isel(time=np.isin(model.positions[str(name)].grid.times, grid.times))
        known[str(name)] = Coordinate(mean, model, model.positions[str(name)])
    return known
