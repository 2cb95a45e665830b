"""A model in just some of its cells, where a prediction costs the same however large the mesh."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..labels.fitted import Fitted
from ..pod import Basis
from ..reduced_model import ReducedModel
from ..uncertainty.error_bars import ErrorBars


@dataclass(frozen=True, eq=False)
class Restricted:
    """The ``whole`` model's own values and error bars, in these ``cells``."""

    whole: Fitted
    cells: np.ndarray

    @cached_property
    def reduced(self) -> ReducedModel:
        model, basis = self.whole.reduced, self.whole.reduced.basis
        columns = model.layout.columns(self.cells, model.cells)
        rows = np.ascontiguousarray(basis.rows[:, columns], float)
        return replace(model, basis=Basis(rows, basis.weights[columns], basis.singular_values))

    @cached_property
    def bars(self) -> ErrorBars:
        bars = self.whole.error_bars
        return replace(bars, deviation=bars.deviation[:, self.cells])

    def deviation(self, mu: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        """One standard deviation, ``[run, time, cell]``."""
        return self.bars.standard_deviation(self.reduced, mu, times)
