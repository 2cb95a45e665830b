"""Values at points that are no sum of modes: under a transform, or on a mesh that moves.

Interpolating a root of the field is not interpolating the field. And where the mesh moves, each run
has the points in other cells. So the field is predicted in the cells around them, and read there.
To the rest of the library that is a regressor, whose outputs multiply one trivial mode each.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..fast.blocks import parts
from ..reduced_model import ReducedModel
from ..uncertainty.error_bars import ErrorBars
from .restriction import Restricted
from .stencil import Stencil


@dataclass(frozen=True, eq=False)
class Readout:
    """The field in the cells ``around`` the points, and the ``stencil`` that reads it."""

    around: Restricted
    stencil: Stencil

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The transformed values, for the inputs and as the outputs that the time layout has."""
        model = self.around.reduced
        if model.layout.name != "input":
            values = model.transform.forward(self.values(x, model.layout.times))
            return values.swapaxes(1, 2).reshape(len(x), -1)
        mu, times = x[:, :-1], model.layout.curve.unstretch(model.layout.times, x[:, -1])
        values = np.empty((len(x), len(self.stencil.places.names) * len(self.stencil.offsets)))
        for time in np.unique(times):
            values[times == time] = self.values(mu[times == time], time[None])[:, 0]
        return model.transform.forward(values)

    def values(self, mu: np.ndarray, times: np.ndarray) -> np.ndarray:
        """``[run, time, value]``, in the field's own units."""

        def read(some: np.ndarray) -> np.ndarray:
            blend = self.stencil.blend(some, times)
            self.stencil.refuse_unknown(blend)
            return np.nan_to_num(blend(self.around.reduced.predict(some, times)))

        return self._in_batches(read, mu, times)

    def deviation(self, mu: np.ndarray, times: np.ndarray) -> np.ndarray:
        """One standard deviation of those values."""

        def read(some: np.ndarray) -> np.ndarray:
            u, deviation = (
                self.around.reduced.predict(some, times),
                self.around.deviation(some, times),
            )
            return self.combine(u, deviation, some, times)

        return self._in_batches(read, mu, times)

    def combine(
        self, u: np.ndarray, deviation: np.ndarray, mu: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        """Neighbouring cells err together. To their error add that from misplacing the nodes."""
        blend = self.stencil.blend(mu, times)
        variance = blend(deviation) ** 2
        for name in self.stencil.predicted:
            variance = (
                variance + np.nan_to_num(self.stencil.blend(mu, times, name)(u) - blend(u)) ** 2
            )
        return np.sqrt(variance)

    def _in_batches(
        self, read: Callable[[np.ndarray], np.ndarray], mu: np.ndarray, times: np.ndarray
    ) -> np.ndarray:
        each = len(times) * (self.stencil.size + len(self.around.cells))
        return np.concatenate([read(mu[part]) for part in parts(len(mu), each)])

    def __str__(self) -> str:
        return f"{self.around.reduced.regression.regressor}, read at points"


class ReadoutBars(ErrorBars):
    """Each run's error bars are read at the points too. The inherited maps are typical ones."""

    def standard_deviation(
        self, model: ReducedModel, mu: np.ndarray, times: np.ndarray | None = None
    ) -> np.ndarray:
        readout = model.regression.regressor
        assert isinstance(readout, Readout)
        return readout.deviation(mu, model.layout.times if times is None else times)
