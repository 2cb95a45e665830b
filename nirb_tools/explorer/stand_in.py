"""Models that the page's script can evaluate, in the place of one that it cannot.

On a moving mesh or under a transform, a surrogate of points looks its points up in the mesh for
every run. The page holds no such search. It holds Gaussian processes that have learnt the answers
from many predictions, and counts the difference in the error that it states.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_core.labels.parameters import as_array
from nirb_core.points.readout import Readout
from nirb_core.recipe import FewSnapshotsWarning
from nirb_core.uncertainty.error_bars import ErrorBars

#: The predictions from which a stand-in learns.
RUNS = 200


def needs_stand_in(model: nirb.Surrogate) -> bool:
    """Whether the script cannot evaluate this model."""
    return isinstance(model.reduced.regression.regressor, Readout)


def field_stand_in(model: nirb.Surrogate) -> nirb.Surrogate:
    """A surrogate of the model's predictions, with the same transform."""
    transform = model.reduced.transform
    power = transform.power
    name = "none" if power == 1 else power or "log"
    return _fit(
        model.predict(_design(model)), transform=name, bounds=(transform.low, transform.high)
    )


def error_stand_in(model: nirb.Surrogate) -> nirb.Surrogate:
    """A surrogate of the factor by which a run's own error bars differ from the typical map's."""
    design = _design(model)
    mu = model.training.box.to_unit(as_array(model.inputs, design), extrapolate=False)
    typical = ErrorBars.standard_deviation(model.error_bars, model.reduced, mu)
    own = model.uncertainty(design)
    typical = typical.reshape(own.shape)
    factor = np.divide(own.values, typical, out=np.ones(own.shape), where=typical > 0)
    return _fit(own.copy(data=np.maximum(factor, 0.1)), transform="log", tolerance=0.1)


def _design(model: nirb.Surrogate) -> pd.DataFrame:
    everywhere = [replace(p, distribution="uniform") for p in model.inputs]
    return nirb.latin_hypercube(everywhere, RUNS, seed=1)


def _fit(answers: xr.DataArray, **keywords: Any) -> nirb.Surrogate:
    with warnings.catch_warnings(action="ignore", category=FewSnapshotsWarning):
        return nirb.fit(answers, keep=answers["sample"].values, **keywords)
