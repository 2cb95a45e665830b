"""Samples of a posterior, and what they leave unexplained. No figure needs a known truth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from scipy.ndimage import gaussian_filter

from nirb_core import Parameter

from . import COLOURS, WIDTH
from .fields import label

BINS = 40
#: The corner plot's contours hold these shares of the samples.
CONTOURS = (0.95, 0.68)
#: More parameters than this would be too small to read in a corner plot.
MAX_CORNER = 8


def free_parameters(posterior: xr.Dataset) -> list[Parameter]:
    """The priors of the parameters that were calibrated, from the posterior's own attributes."""
    free = [one for one in posterior.values() if "units" in one.attrs and "fixed" not in one.attrs]
    return [Parameter.from_coordinate(one) for one in free]


def marginals(
    posterior: xr.Dataset, parameters: Sequence[Parameter] | None = None, truth: Any = None
) -> Figure:
    """A histogram for each parameter over its whole range, in front of its prior in grey."""
    parameters = free_parameters(posterior) if parameters is None else parameters
    columns = min(len(parameters), 2 if len(parameters) == 4 else 3)
    lines = -(-len(parameters) // columns)
    figure = Figure((WIDTH, 1.5 * lines), layout="constrained")
    panels = figure.subplots(lines, columns, squeeze=False)
    for axes, p in zip(panels.flat, parameters, strict=False):
        _histogram(axes, posterior, p, _edges(p, 0, 1), truth)
        axes.set_xlabel(label(p.name, p.units), fontsize=8)
    for axes in panels.flat[len(parameters) :]:
        axes.set_visible(False)
    return figure


def corner(
    posterior: xr.Dataset, parameters: Sequence[Parameter] | None = None, truth: Any = None
) -> Figure:
    """Each parameter's histogram, and each pair's joint distribution, close up.

    The contours hold 68 % and 95 % of the samples. A discrete parameter has a bar for each of its
    choices, and beside another parameter a cloud of samples for each. Of more than eight
    parameters, those are shown whose spread the data have narrowed most.
    """
    if parameters is None:
        free = free_parameters(posterior)
        narrowest = sorted(free, key=lambda p: _narrowing(posterior, p))[:MAX_CORNER]
        parameters = [p for p in free if p in narrowest]
    count, side = len(parameters), min(WIDTH, 1.6 + 1.6 * len(parameters))
    figure = Figure((side, 0.92 * side), layout="constrained")
    grid = figure.subplots(count, count, sharex="col", squeeze=False)
    edges = [_close_up(posterior, p) for p in parameters]
    for (row, column), axes in np.ndenumerate(grid):
        across, up = parameters[column], parameters[row]
        if column > row:
            axes.set_visible(False)
        elif column == row:
            _histogram(axes, posterior, across, edges[column], truth)
        else:
            _pair(axes, posterior, (across, up), (edges[column], edges[row]), truth)
            axes.tick_params(labelleft=column == 0)
            axes.set_ylabel("" if column else _stacked(up), fontsize=8)
        if row == count - 1:
            axes.set_xlabel(_stacked(across), fontsize=8)
            axes.tick_params(axis="x", labelrotation=45 if count > 1 else 0)
    return figure


def residuals(posterior: xr.Dataset) -> Figure:
    """For each field, the observations against the best fit, and their residuals."""
    numbers = np.unique(posterior["model_index"])
    figure = Figure((WIDTH, 0.3 + 2.7 * len(numbers)), layout="constrained")
    grid = figure.subplots(len(numbers), 2, squeeze=False, width_ratios=[2, 3])
    for (left, right), number in zip(grid, numbers, strict=True):
        own = posterior["residual"].isel(observation=posterior["model_index"] == number)
        _against_fit(left, own)
        _in_deviations(right, own)
    return figure


def _numbers(source: Any, p: Parameter) -> np.ndarray:
    return p.to_numbers(np.asarray(source[p.name]))


def _narrowing(posterior: xr.Dataset, p: Parameter) -> float:
    prior = p.quantile((np.arange(1000) + 0.5) / 1000)
    return float(p.to_unit(_numbers(posterior, p)).std() / p.to_unit(prior).std())


def _edges(p: Parameter, first: float, last: float) -> np.ndarray:
    """Bins between two positions in the range. A discrete parameter has one for each value."""
    if p.discrete:
        return np.arange(p.low - 0.5, p.high + 1)
    return p.from_unit(np.linspace(first, last, BINS + 1))


def _close_up(posterior: xr.Dataset, p: Parameter) -> np.ndarray:
    first, last = np.quantile(p.to_unit(_numbers(posterior, p)), [0.001, 0.999])
    margin = 0.15 * (last - first)
    return _edges(p, max(0, first - margin), min(1, last + margin))


def _stacked(p: Parameter) -> str:
    return label(p.name, p.units).replace(" (", "\n(", 1)


def _histogram(axes: Axes, posterior: xr.Dataset, p: Parameter, edges: Any, truth: Any) -> None:
    values, prior = _numbers(posterior, p), p.quantile((np.arange(200_000) + 0.5) / 200_000)
    before, after = (np.histogram(one, edges)[0] / len(one) for one in (prior, values))
    if p.discrete:
        middles = edges[:-1] + 0.5
        axes.bar(middles, before, 0.9, color="0.8")
        bars = axes.bar(middles, after, 0.6, color=COLOURS[0], alpha=0.8)
        if len(after) <= 6:
            axes.bar_label(bars, [f"{100 * share:.0f} %" for share in after], fontsize=8)
            axes.margins(y=0.2)
    else:
        axes.stairs(before, edges, fill=True, color="0.8")
        axes.stairs(after, edges, fill=True, color=COLOURS[0], alpha=0.8)
    if truth is not None:
        axes.axvline(_numbers(truth, p).item(), color=COLOURS[1])
    axes.set(xscale=p.scale, xlim=edges[[0, -1]], yticks=[])
    _ticks(axes.xaxis, p, edges)
    axes.spines["left"].set_visible(False)


def _pair(
    axes: Axes, posterior: xr.Dataset, pair: Sequence[Parameter], edges: Sequence[Any], truth: Any
) -> None:
    x, y = (_numbers(posterior, p) for p in pair)
    if any(p.discrete for p in pair):
        rng = np.random.default_rng(0)
        shown = rng.permutation(len(x))[:1500]
        x, y = (
            v[shown] + rng.uniform(-0.3, 0.3, len(shown)) if p.discrete else v[shown]
            for v, p in zip((x, y), pair, strict=True)
        )
        axes.scatter(x, y, 4, COLOURS[0], alpha=0.25, linewidths=0)
    else:
        density = gaussian_filter(np.histogram2d(x, y, edges)[0], 1.1)
        falling = np.sort(density.ravel())[::-1]
        levels = falling[np.searchsorted(np.cumsum(falling) / falling.sum(), CONTOURS)]
        # The outermost bins' values hold up to the edge of the range.
        across, up = (np.r_[e[0], (e[1:] + e[:-1]) / 2, e[-1]] for e in edges)
        for level, opacity in zip(levels, (0.3, 0.7), strict=True):
            shade = [to_rgba(COLOURS[0], opacity)]
            axes.contourf(across, up, np.pad(density.T, 1, "edge"), [level, np.inf], colors=shade)
    if truth is not None:
        axes.plot(*(_numbers(truth, p) for p in pair), "o", color=COLOURS[1])
    axes.set(xscale=pair[0].scale, yscale=pair[1].scale, ylim=edges[1][[0, -1]])
    for axis, p, own in zip((axes.xaxis, axes.yaxis), pair, edges, strict=True):
        _ticks(axis, p, own)


def _ticks(axis: Axis, p: Parameter, edges: np.ndarray) -> None:
    """A few round values, even on a logarithmic axis that spans less than a decade."""
    axis.set_tick_params(labelsize=8)
    axis.set_minor_locator(NullLocator())
    if p.choices:
        numbers = np.arange(p.low, p.high + 1)
        axis.set_ticks(numbers, [label(choice) for choice in p.to_labels(numbers)])
        return
    low, high = edges[[0, -1]]
    ticks = np.asarray(MaxNLocator(4, integer=p.discrete).tick_values(low, high))
    if p.scale == "log" and high > 5 * low:
        decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        ticks = np.outer(decades, [1] if high > 100 * low else [1, 2, 5]).ravel()
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axis.set_major_locator(FixedLocator(ticks.tolist(), nbins=4))
    axis.set_major_formatter("{x:.6g}")


def _against_fit(axes: Axes, residual: xr.DataArray) -> None:
    observed, predicted = residual["observed"].values, residual["predicted"].values
    kinds = {"": ("o", "measured"), "<": ("v", "under this limit"), ">": ("^", "over this limit")}
    for (qualifier, (marker, meaning)), colour in zip(kinds.items(), COLOURS, strict=False):
        if (own := residual["observed_qualifier"].values == qualifier).any():
            error = None if qualifier else residual["observed_sigma"].values[own]
            style: dict[str, Any] = {"color": colour, "elinewidth": 0.8, "label": meaning}
            axes.errorbar(predicted[own], observed[own], error, fmt=marker, **style)
    if observed.min() > 0 and observed.max() > 100 * observed.min():
        for scale in (axes.set_xscale, axes.set_yscale):
            scale("symlog", linthresh=10 ** np.floor(np.log10(observed.min())), linscale=0.5)
    sigma = residual["observed_sigma"].values
    ends = [min(*(observed - sigma), *predicted), max(*(observed + sigma), *predicted)]
    axes.plot(ends, ends, color="0.6", linewidth=1, zorder=0)
    units = residual["observed_units"].values[0]
    axes.set(xlabel=label("Best fit", units), ylabel=label("Observed", units))
    axes.set_title(label(residual["observed_field"].values[0]))
    if (residual["observed_qualifier"] != "").any():
        axes.legend(fontsize=8)


def _in_deviations(axes: Axes, residual: xr.DataArray) -> None:
    """Against the places' names if there are a few, else against time, else in the given order."""
    scores = (residual / residual["residual_sigma"]).values
    names = residual.coords.get("observed_name", residual["observed_field"]).values.astype(str)
    times, known = residual.coords.get("observed_time"), list(dict.fromkeys(names))
    x, meaning = np.arange(1.0, len(scores) + 1), "Observation"
    if 1 < len(known) <= 20:
        for at, name in enumerate(known):
            x[names == name] = at + np.linspace(-0.4, 0.4, np.sum(names == name) + 2)[1:-1]
        axes.set_xticks(range(len(known)), [label(name) for name in known])
        meaning = "Each place's observations, in the order given"
    elif times is not None and times.notnull().all() and len(np.unique(times)) > 1:
        x, meaning = times.values, label("time", times.attrs.get("units"))
    else:
        axes.set_xlim(0.5, len(scores) + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.axhspan(-2, 2, color="0.92")
    axes.axhline(0, color="0.6", linewidth=1)
    limit = residual["observed_qualifier"].values != ""
    axes.plot(x[~limit], scores[~limit], "o", color=COLOURS[0])
    axes.plot(x[limit], scores[limit], "o", color=COLOURS[1], markerfacecolor="none")
    axes.tick_params(
        axis="x", labelrotation=45 if 6 < len(known) <= 20 or x.dtype.kind == "M" else 0
    )
    reach = max(3, 1.1 * abs(scores).max())
    axes.set(xlabel=meaning, ylabel="Residual (standard deviations)", ylim=(-reach, reach))
    axes.set_title(f"Misfit {residual['model_misfit'].values[0]:.2f}")
