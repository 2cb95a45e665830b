"""The sentences at the foot of a page, which say how far it can be trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from nirb_core import Surrogate
from nirb_core.uncertainty.two_levels import check_error_known

from ..figures.placement import shown_units
from .layout import Layout
from .sketch import Sketch


def why_unknown(model: Surrogate, examples: np.ndarray) -> str:
    """Why the model cannot tell its error at these parameters, or else an empty string."""
    try:
        check_error_known(model.training, model.training.box.to_unit(examples, extrapolate=False))
        _ = model.error_bars
    except ValueError as cause:
        return f"The surrogate's error is unknown. {cause}"
    return ""


def own_error(model: Surrogate, bars: dict[str, Any] | None) -> str:
    """The surrogate's cross-validated error, beside the baseline."""
    if model.error_bars.run_rmse is None:
        said = "This model's file holds no cross-validated error."
    else:
        errors, runs = model.cross_validation, len(model.training_values)
        said = (
            f"Cross-validated on its {runs} runs, the surrogate has an RMS error of "
            f"{_amount(model, errors.rmse)}, against {_amount(model, errors.baseline_rmse)} for "
            "always giving the mean run."
        )
    return said if bars else f"{said} Its error bars do not fit in a page of this size."


def page_error(
    model: Surrogate, sketch: Sketch, layout: Layout, rmse: float, max_error: float
) -> str:
    """What the page left out, and the error that this adds."""
    kept = f"{sketch.n_modes} of {model.n_modes} modes"
    if sketch.model is not model:
        kept = "a simpler copy of the surrogate"
    if len(layout.cells) < model.grid.cells:
        kept += f" and {len(layout.cells):,} of {model.grid.cells:,} cells"
    return (
        f"This page holds {kept}, rounded, which adds an RMS error of {_amount(model, rmse)} (at "
        f"most {_amount(model, max_error)} in random trials)."
    )


def how_to_read(model: Surrogate, layout: Layout, bars: dict[str, Any] | None) -> list[str]:
    """What the error bars count, and how a mesh is drawn."""
    said, on_mesh = [], layout.views[0]["kind"] == "mesh"
    if bars:
        precision = 100 * (np.sqrt(bars["ratio"]) - 1)
        rough = f", to within {precision:.0f} % of their width" if precision > 2 else ""
        if "factor" in bars:
            rough = ", roughly"
        said.append(f"Error bars (±) are 95 % bands for the surrogate and the rounding{rough}.")
        if on_mesh and len(layout.cells) < len(layout.covered):
            said.append("The mesh is thinned, and they do not count that.")
    if on_mesh and not layout.views[0]["onCells"]:
        said.append("Between points, values are interpolated linearly.")
    if model.positions and layout.positions:
        said.append("The mesh is drawn where it is predicted to be.")
    return said


def _amount(model: Surrogate, value: Any) -> str:
    rounded = float(f"{float(value):.2g}")  # So that 650 is not written with an exponent.
    return f"{rounded:g} {shown_units(model.grid.units)}".rstrip()
