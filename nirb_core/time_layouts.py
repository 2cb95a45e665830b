r"""What one snapshot is, and how an answer at any time is made. Time can go in either factor:

=====================  ==========================================  ==========================
layout                 the field less its static part              between the stored times
=====================  ==========================================  ==========================
:class:`Steady`        :math:`\sum \alpha_i(\mu)\, \psi_i(x)`
:class:`Trajectories`  :math:`\sum \alpha_i(\mu)\, \psi_i(x, t)`   a spline of the modes
:class:`Maps`          :math:`\sum \alpha_i(\mu, t)\, \psi_i(x)`   a spline of the coefficients
:class:`TimeAsInput`   the same                                    the regressor is asked
=====================  ==========================================  ==========================
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .regression import Regression
from .times.interpolation import Interpolation


@dataclass(frozen=True, eq=False)
class TimeLayout:
    """The simplest case, from which the layouts depart: one run is one snapshot."""

    times: np.ndarray  # The stored times.
    curve: Interpolation = Interpolation()  # The spline between them.

    name: ClassVar[str]
    #: Which of the two factors has an axis of time.
    mode_dims: ClassVar[tuple[str, ...]] = ("mode",)
    coefficient_dims: ClassVar[tuple[str, ...]] = ("sample", "mode")

    @property
    def times_per_snapshot(self) -> int:
        """A snapshot's columns are all cells at the first of these times, then at the next..."""
        return len(self.times)

    def interpolate(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """``values[..., stored time, cell]`` at other times."""
        return self.curve(values, self.times, times)

    def columns(self, cells: np.ndarray, cell_count: int) -> np.ndarray:
        """The columns that belong to some of the cells."""
        return (cell_count * np.arange(self.times_per_snapshot)[:, None] + cells).ravel()

    def mean_row(self, values: np.ndarray) -> np.ndarray:
        """``values[time or 1, cell]`` as one snapshot, averaged over time if it must be."""
        return np.broadcast_to(values, (len(self.times), values.shape[1])).ravel()

    def fixed_row(self, values: np.ndarray) -> np.ndarray:
        """``values[time, cell]`` as one snapshot, for masks and weights, which have no average."""
        return values.ravel()

    def by_run(self, rows: np.ndarray) -> np.ndarray:
        """``rows[snapshot, ...]``, with runs as the first axis."""
        return rows

    def training_data(self, mu: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and outputs that the regressor learns from."""
        return mu, alpha

    def coefficients(self, f: Regression, mu: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        """Ask the regression ``f``, and undo :meth:`training_data` on its answer."""
        return f(mu)

    def modes_at(
        self, rows: np.ndarray, weights: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A basis's rows and weights at other times than the stored ones."""
        return rows, weights


class Steady(TimeLayout):
    """The field has no time. Arrays keep an axis for it, with the single time 0."""

    name = "steady"


class Trajectories(TimeLayout):
    """A snapshot is a run's whole history, and so is a mode. This is the default."""

    name = "trajectories"
    mode_dims = ("mode", "time")

    def modes_at(
        self, rows: np.ndarray, weights: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.interpolate(rows.reshape(len(rows), len(self.times), -1), times)
        nearest = abs(times[:, None] - self.times).argmin(axis=1)
        return rows.reshape(len(rows), -1), weights.reshape(len(self.times), -1)[nearest].ravel()


class Maps(TimeLayout):
    """A snapshot is a run at one time. The regressor has an output for each mode at each time."""

    name = "maps"
    coefficient_dims = ("sample", "time", "mode")

    @property
    def times_per_snapshot(self) -> int:
        return 1

    def mean_row(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=0)

    def fixed_row(self, values: np.ndarray) -> np.ndarray:
        if (values != values[0]).any():
            raise ValueError(
                "Modes that are maps, as with recipe='paper', need a mask and weights that are "
                "fixed in time. Use time_layout='trajectories'."
            )
        return values[0]

    def by_run(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(-1, len(self.times), rows.shape[1])

    def training_data(self, mu: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, alpha.swapaxes(1, 2).reshape(len(mu), -1)  # The first mode's times come first.

    def coefficients(self, f: Regression, mu: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        alpha = f(mu).reshape(len(mu), -1, len(self.times)).swapaxes(1, 2)
        return alpha if times is None else self.interpolate(alpha, times)


class TimeAsInput(Maps):
    """The modes are maps, and the regressor takes time as one more input, after the parameters."""

    name = "input"

    def training_data(self, mu: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._with_times(mu, self.times), alpha.reshape(-1, alpha.shape[-1])

    def coefficients(self, f: Regression, mu: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        times = self.times if times is None else times
        return f(self._with_times(mu, times)).reshape(len(mu), len(times), -1)

    def _with_times(self, mu: np.ndarray, times: np.ndarray) -> np.ndarray:
        """One row for each run at each time, which is logarithmic if the spline's would be."""
        times = self.curve.stretch(self.times, times)
        return np.column_stack([np.repeat(mu, len(times), axis=0), np.tile(times, len(mu))])


LAYOUTS = {layout.name: layout for layout in (Steady, Trajectories, Maps, TimeAsInput)}
