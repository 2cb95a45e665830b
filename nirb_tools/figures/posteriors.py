"""Samples of a posterior."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nirb_core import Parameter

from . import WIDTH
from .validation import label

BINS = 40


def marginals(posterior: xr.Dataset, parameters: Sequence[Parameter], truth: Any = None) -> Figure:
    """A histogram for each parameter over its whole range, in front of its prior."""
    lines = -(-len(parameters) // 3)
    figure, panels = plt.subplots(lines, 3, figsize=(WIDTH, 1.5 * lines))
    for axes, p in zip(panels.flat, parameters, strict=False):
        _histogram(axes, posterior, p, truth)
        axes.set_xlabel(label(p.name, p.units), fontsize=8)
    return figure


def _histogram(axes: Axes, posterior: xr.Dataset, p: Parameter, truth: Any) -> None:
    edges = p.from_unit(np.linspace(0, 1, BINS + 1))
    prior = p.quantile((np.arange(4000) + 0.5) / 4000)
    for values, style in ((prior, {"color": "0.8"}), (posterior[p.name].values, {"alpha": 0.8})):
        axes.stairs(np.histogram(values, edges)[0] / len(values), edges, fill=True, **style)
    if truth is not None:
        axes.axvline(float(truth[p.name]), color="C1")
    axes.set(xscale=p.scale, xlim=(p.low, p.high), yticks=[])
    axes.tick_params(labelsize=8)
    axes.tick_params(which="minor", labelbottom=False)
    axes.spines["left"].set_visible(False)
