"""What a surrogate is made of. Files and points work on these parts, and need no more of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import xarray as xr

from ..reduced_model import ReducedModel
from ..uncertainty.error_bars import ErrorBars
from .grid import Grid
from .keywords import Keywords
from .parameters import Parameter
from .runs import RunSummary


class MeasuresErrors(Protocol):
    """The means to measure error bars when they are first needed, such as a cross-validation."""

    def error_bars(self) -> ErrorBars: ...


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The parts of a :class:`nirb_core.Surrogate`.

    If the mesh moves with the parameters, ``positions`` has a surrogate of each coordinate that
    does, by its name.
    """

    reduced: ReducedModel
    errors: ErrorBars | MeasuresErrors
    training: RunSummary
    keywords: Keywords
    attachments: xr.Dataset
    positions: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def error_bars(self) -> ErrorBars:
        """They are measured on first use, at the cost of ten fits, and on a grid some more."""
        if isinstance(self.errors, ErrorBars):
            return self.errors
        return self.errors.error_bars()

    @property
    def grid(self) -> Grid:
        """The field's name, units, dimensions and coordinates, less any that move."""
        return self.training.grid

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        """The parameters, with their ranges and distributions."""
        return self.training.parameters

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters' names, in the order of ``evaluate``'s columns. Time is not one."""
        return tuple(p.name for p in self.inputs)

    @property
    def training_values(self) -> np.ndarray:
        """The training runs' parameters ``[run, parameter]``, as ``evaluate`` takes them."""
        return self.training.values

    @property
    def mean_positions(self) -> xr.Dataset:
        """The coordinates that move, averaged over the training runs: a mesh to draw maps on."""
        means = {k: m.grid.label_map(m.training.mean) for k, m in self.positions.items()}
        return xr.Dataset(coords={name: mean.variable for name, mean in means.items()})
