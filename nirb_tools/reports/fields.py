"""The reports of Sobol indices and of propagation, with a section for each field."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from nirb_core import Surrogate
from nirb_core.analysis.per_field import Model, fields_of

from ..figures import analyses
from ..figures.panels import peak, where
from ..figures.placement import place, shown_units
from .page import Picture, Report, Section, Table, numbers

#: A field of at most this many cells is listed in a table.
FEW = 30
#: The surrogate's error is worth a caution from this share of the spread on.
LARGE_ERROR = 1 / 3
MOVING = (
    "The mesh moves with the parameters. Each value follows its node, which is drawn at its mean "
    "position. For places that are fixed in space, give --at."
)


def sobol_report(indices: xr.Dataset, model: Model, inputs: Mapping[str, str]) -> Report:
    """``inputs`` says in words how each parameter was drawn."""
    fields, sections, cautions = fields_of(model), [], []
    for name, one in fields.items():
        own = analyses.of_field(indices, name)
        sections.append(_sobol_section(name, own, one))
        if (widest := float(own["field_total_order_confidence"].max())) > 0.2:
            cautions.append(
                f"The indices of {name} are uncertain by up to {widest:.2f}. More training runs "
                "narrow that, and so may more --samples."
            )
    introduction = (
        "Which parameters cause the variance? A parameter's first-order index is the share that it "
        "causes alone. Its total index adds the share that it causes together with others, so a "
        "parameter whose total index is near 0 can be held fixed. The indices depend on the ranges."
    )
    title = f"Sobol indices of {', '.join(fields)}"
    return Report(title, introduction, [*sections, _inputs(inputs)], cautions + _moving(indices))


def propagation_report(result: xr.Dataset, model: Model, inputs: Mapping[str, str]) -> Report:
    """``inputs`` says in words how each parameter was drawn."""
    fields, sections, cautions = fields_of(model), [], []
    for name, one in fields.items():
        own = analyses.of_field(result, name)
        sections.append(_propagation_section(name, own, one))
        error, total = (float((own[key] ** 2).sum()) for key in ("surrogate_spread", "spread"))
        if error > LARGE_ERROR**2 * total:
            cautions.append(
                f"The surrogate's own error is {100 * np.sqrt(error / total):.0f} % as large as "
                f"the whole spread of {name}. It is counted. More training runs would narrow it."
            )
    introduction = (
        f"What can happen, as the parameters vary? The surrogate answered {result.draws:,} draws, "
        "and each got a random error as large as its error bar. The spread is the standard "
        "deviation of those answers. The simulator's own error is not included."
    )
    title = f"Uncertainty of {', '.join(fields)}"
    return Report(title, introduction, [*sections, _inputs(inputs)], cautions + _moving(result))


def _sobol_section(name: str, indices: xr.Dataset, model: Surrogate) -> Section:
    if not indices["variance"].max() > 0:
        return Section(name, findings=["It does not vary."])

    def share(row: xr.Dataset, order: str) -> str:
        value, error = (float(row[f"field_{order}_order{end}"]) for end in ("", "_confidence"))
        return f"{max(0.0, value):.3f} ± {error:.3f}"

    ranked = np.argsort(-indices["field_total_order"].values)
    rows = [
        [row["parameter"].item(), share(row, "first"), share(row, "total")]
        for row in (indices.isel(parameter=at) for at in ranked)
    ]
    alt = f"Bars of each parameter's share of the variance of {name}"
    caption = "The black lines are 95 % intervals, for the sampling and the surrogate's error."
    pictures = [Picture(partial(analyses.sobol_bars, indices), alt, caption)]
    if indices["variance"].size > 1:
        caption = (
            "The total indices. They are left blank where the field hardly varies, or varies "
            "little more than the surrogate errs."
        )
        alt = f"Each parameter's total index for {name}"
        pictures += _in_space_and_time(analyses.sobol_maps, indices, model, alt, caption)
    table = Table(["parameter", "first order", "total"], rows)
    explanation = "The shares of the variance, summed over all its cells and times."
    return Section(name, explanation, tables=[table], pictures=pictures)


def _propagation_section(name: str, result: xr.Dataset, model: Surrogate) -> Section:
    caption = "The mean and the outermost quantiles. They include the surrogate's error."
    alt = f"The mean of {name} and its uncertainty"
    pictures = _in_space_and_time(analyses.spread, result, model, alt, caption)
    findings, now = [], result["spread"].isel(time=-1, missing_dims="ignore")
    if now.size > FEW:
        findings.append(f"The spread is largest at {where(now, peak(now))}.")
    if "probability" in result:
        limit = f"{result['probability'].limit:g} {model.grid.units}".rstrip()
        caption = f"The share of the draws in which {name} is above {limit}."
        if model.grid.transient:
            caption += " Only the stored times count."
        alt = f"The probability that {name} exceeds {limit}"
        if result["spread"].size > 1:
            pictures.append(Picture(partial(analyses.probability, result, model), alt, caption))
        findings += _chances(result, limit)
    return Section(name, "", findings, [_values(result, model)], pictures)


def _values(result: xr.Dataset, model: Surrogate) -> Table:
    """The numbers at the last time in each of a few cells, or else where the spread is largest."""
    spread = result["spread"]
    last = {"time": spread.sizes["time"] - 1} if "time" in spread.dims else {}
    now = spread.isel(last)
    cells = [dict(zip(now.dims, at, strict=True)) for at in np.ndindex(now.shape)][: FEW + 1]
    few = len(cells) <= FEW
    chances = {
        "probability": "above",
        "probability_always": "always above",
        "probability_ever": "ever above",
    }
    chances = {key: title for key, title in chances.items() if key in result}
    rows = []
    for cell in cells if few else [peak(now)]:
        own = result.isel(cell | last)
        values = [float(own["mean"]), *own["quantiles"].values]
        rows.append(
            [
                where(spread, cell) if few else "where the spread is largest",
                *numbers(values, float(own["spread"])),
                f"{float(own['spread']):.3g}",
                *(_per_cent(float(own[key]), result.draws) for key in chances),
            ]
        )
    levels = [f"{100 * level:g} %" for level in result["quantile"].values]
    corner = ", ".join(filter(None, [shown_units(model.grid.units), where(spread, last)]))
    return Table([corner, "mean", *levels, "spread", *chances.values()], rows)


def _chances(result: xr.Dataset, limit: str) -> list[str]:
    if "time" not in result["probability"].dims:
        now, when = result["probability"], ""
    else:
        now, when = result["probability"].isel(time=-1), "At the last time, "
    if now.size <= FEW:
        return [f"The last columns are probabilities of more than {limit}."]
    cells, likely, possible = int(now.count()), int((now >= 0.95).sum()), int((now > 0.05).sum())
    said = (
        f"{when}{likely:,} of the {cells:,} values are above {limit} with a probability of 95 % or "
        f"more, and {cells - possible:,} with 5 % or less."
    )
    return [said]


def _per_cent(share: float, draws: int) -> str:
    """No number of draws shows that something is impossible, or certain."""
    step = max(0.1, 300 / draws)  # What never happened in n draws may have the probability 3/n.
    if share in (0, 1):
        return f"> {100 - step:.1f} %" if share else f"< {step:.1f} %"
    return f"{np.clip(100 * share, 0.1, 99.9):.1f} %"


def _in_space_and_time(
    figure: Callable[..., Figure], result: xr.Dataset, model: Surrogate, alt: str, caption: str
) -> list[Picture]:
    """The figure, and if that can show only one time, also the history of one cell."""
    guide = result["spread" if "spread" in result else "variance"]
    pictures = [Picture(partial(figure, result, model), alt, caption)]
    if guide.sizes.get("time", 1) > 1 and place(guide.isel(time=0)).positions:
        cell = peak(guide)
        words = where(guide, cell)
        caption = f"The same through time, in the cell that varies most: {words}."
        pictures.append(
            Picture(partial(figure, result.isel(cell), model), f"{alt}, in time", caption)
        )
    return pictures


def _inputs(inputs: Mapping[str, str]) -> Section:
    return Section("Parameters", tables=[Table(["name", "drawn as"], list(inputs.items()))])


def _moving(result: xr.Dataset) -> list[str]:
    """With the geometry held fixed, only the error of the predicted positions is left."""
    moved = (c for c in result.coords.values() if "spread" in c.attrs)
    return [MOVING] if any(c.attrs["spread"] > 1e-4 * np.ptp(c.values) for c in moved) else []
