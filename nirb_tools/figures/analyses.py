"""Figures of Sobol indices and of propagated uncertainty, for a field of any shape.

Each takes the result of the analysis, and the surrogate of the field to draw. A field on a grid or
a mesh gets maps. Profiles and time series get curves, and single numbers get dots.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nirb_core import Surrogate
from nirb_core.analysis.per_field import Model, field_name, fields_of

from . import COLOURS, WIDTH
from .fields import label
from .panels import Line, Map, is_map, lines, maps

SHARES = {"cmap": "cmc.lajolla_r", "vmin": 0, "vmax": 1}
STYLES = ("-", "--", ":", "-.")


def of_field(result: xr.Dataset, name: str) -> xr.Dataset:
    """One field's part of an analysis of several, under the plain names."""
    if "variance" in result or "spread" in result:
        return result
    found = {f"{name}_{plain}": plain for plain in _NAMES if f"{name}_{plain}" in result}
    if not found:
        raise ValueError(f"These results hold no field {name!r}, but {list(result.data_vars)}.")
    own = result[list(found)]
    found |= {
        str(key): str(key).removeprefix(f"{name}_")
        for key in own.coords
        if f"{name}_time" in own[key].dims
    }
    mesh = {key: coord.variable for key, coord in result.coords.items() if coord.dims == ("node",)}
    return own.rename(found).assign_coords(mesh)  # A field on cells is drawn between the nodes.


_NAMES = (
    *("mean", "spread", "surrogate_spread", "quantiles", "variance"),
    *("probability", "probability_always", "probability_ever"),
    *(
        f"{whole}{order}_order{confidence}"
        for whole in ("", "field_")
        for order in ("first", "total")
        for confidence in ("", "_confidence")
    ),
)


def sobol_bars(indices: xr.Dataset, field: str = "") -> Figure:
    """Each parameter's share of the whole field's variance, with its 95 % interval."""
    indices = of_field(indices, field).sortby(of_field(indices, field)["field_total_order"])
    rows = np.arange(indices.sizes["parameter"])
    figure = Figure((WIDTH, 1.1 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    kinds = (("total", "total: with its interactions", 0.2), ("first", "first order: alone", -0.2))
    for (order, meaning, shift), colour in zip(kinds, COLOURS, strict=False):
        share = indices[f"field_{order}_order"].values
        error = indices[f"field_{order}_order_confidence"].values
        axes.barh(rows + shift, share, 0.38, xerr=error, color=colour, label=meaning)
    axes.set_yticks(rows, [label(name) for name in indices["parameter"].values])
    axes.set(xlim=(0, 1.02), xlabel="Share of the variance")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def sobol_maps(
    indices: xr.Dataset, model: Model, time: Any = None, order: str = "total_order"
) -> Figure:
    """Where each parameter matters. Grey is where the field hardly varies.

    Maps and profiles are those of the stored ``time`` nearest to this, by default the one at which
    the field varies most. Of more than twelve parameters, the twelve strongest are drawn.
    """
    indices, model = _one_field(indices, model)
    strongest = np.sort(np.argsort(-indices["field_total_order"].values)[:12])
    shares = {str(one["parameter"].item()): one for one in indices[order].isel(parameter=strongest)}
    shares = {name: one.drop_vars("parameter") for name, one in shares.items()}
    quantity = f"{order.split('_')[0].capitalize()} index".replace("First", "First-order")
    guide = indices["variance"] ** 0.5
    if is_map(guide):
        panels = [Map(name, one, quantity, SHARES) for name, one in shares.items()]
        return maps(panels, guide, _mesh(indices, model), time)

    def curves(axes: Axes, line: Line) -> None:
        for i, (name, one) in enumerate(shares.items()):
            colour, style = COLOURS[i % len(COLOURS)], STYLES[i // len(COLOURS)]
            line.plot(axes, one, name, (i, len(shares)), color=colour, linestyle=style)
        axes.set(ylim=(-0.04, 1.04), ylabel=quantity)

    return lines(curves, guide, time)


def spread(result: xr.Dataset, model: Model, time: Any = None) -> Figure:
    """The mean, the spread and the outermost quantiles. ``time`` is as for :func:`sobol_maps`."""
    result, model = _one_field(result, model)
    quantity = label(field_name(model), model.grid.units)
    bands = list(result["quantiles"].sortby("quantile")) if "quantiles" in result else []
    ends = {f"{100 * one['quantile'].item():g} %": one for one in bands[:1] + bands[-1:]}
    ends = {name: one.drop_vars("quantile") for name, one in ends.items()}
    if is_map(result["spread"]):
        values, sizes = {"cmap": "cmc.batlow"}, {"cmap": "cmc.lajolla_r", "vmin": 0}
        deviation = label("Standard deviation", model.grid.units)
        panels = [Map(f"{name} quantile", one, quantity, values) for name, one in ends.items()]
        panels.insert(len(panels) // 2, Map("Mean", result["mean"], quantity, values))
        panels.append(Map("Spread", result["spread"], deviation, sizes))
        panels.append(Map("The surrogate's error", result["surrogate_spread"], deviation, sizes))
        return maps(panels, result["spread"], _mesh(result, model), time)

    def curves(axes: Axes, line: Line) -> None:
        if len(ends) == 2:
            low, high = ends.values()
            line.band(axes, low, high, " to ".join(ends), COLOURS[0])
        line.plot(axes, result["mean"], "mean", color=COLOURS[0])
        if "probability" in result:
            axes.axhline(result["probability"].limit, color=COLOURS[1], ls="--", label="limit")
        axes.set_ylabel(quantity)

    return lines(curves, result["spread"], time)


def probability(result: xr.Dataset, model: Model, time: Any = None) -> Figure:
    """The probability of being above the limit. Maps are by default those of the last time."""
    result, model = _one_field(result, model)
    if "probability" not in result:
        raise ValueError("These results have no probability: give propagate a limit, as exceeds.")
    limit = f"{result['probability'].limit:g} {model.grid.units}".rstrip()
    quantity = label(f"Probability of\nmore than {limit}")
    meanings = {"_ever": "At any time so far", "": "At this time", "_always": "At all times so far"}
    shares = {
        meaning if len(model.grid.times) > 1 else "": result[f"probability{ending}"]
        for ending, meaning in meanings.items()
        if f"probability{ending}" in result
    }
    if time is None and "time" in result["spread"].dims:
        time = result["time"].values[-1]
    # Show the places where the answer is most in doubt, and then those that vary most.
    variation = result["spread"] / (float(result["spread"].max()) or 1)
    doubt = 4 * result["probability"] * (1 - result["probability"]) + variation
    if is_map(doubt):
        panels = [Map(meaning, one, quantity, SHARES) for meaning, one in shares.items()]
        return maps(panels, doubt, _mesh(result, model), time)

    def curves(axes: Axes, line: Line) -> None:
        for i, (meaning, one) in enumerate(shares.items()):
            style = {"color": COLOURS[i], "linestyle": STYLES[i]}
            line.plot(axes, one, meaning.lower(), (i, len(shares)), **style)
        axes.set(ylim=(-0.04, 1.04), ylabel=quantity)
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    return lines(curves, doubt, time)


def _one_field(result: xr.Dataset, model: Model) -> tuple[xr.Dataset, Surrogate]:
    fields = fields_of(model)
    if len(fields) > 1:
        first = next(iter(fields))
        raise ValueError(f"A figure shows one field: give its surrogate, such as model[{first!r}].")
    name, one = fields.popitem()
    return of_field(result, name), one


def _mesh(result: xr.Dataset, model: Surrogate) -> xr.Dataset:
    """The solver's mesh, with any nodes that move where the analysis has put them."""
    moved = {name: result[name].variable for name in model.positions if name in result.coords}
    return model.attachments.assign_coords(moved)
