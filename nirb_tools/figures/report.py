"""How good a surrogate is, as a few numbers and as one HTML page with figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

import nirb_core as nirb
from nirb_core.files.whole import written_whole
from nirb_core.labels.grid import name_runs

from .placement import shown_units

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Assessment:
    """A surrogate, and its errors in the cross-validation on its training runs."""

    model: nirb.Surrogate
    errors: xr.Dataset

    introduction = (
        "Each training run was left out in turn, and predicted from the others. The RMSE carries "
        "those errors over to new runs."
    )

    @property
    def title(self) -> str:
        count = self.errors.sizes["sample"]
        return f"Cross-validation of {self.model.grid.name} on its {count} training runs"

    def numbers(self) -> list[tuple[str, str, str]]:
        """Each measure's name, its value and what it means."""
        errors = self.errors
        rows = [
            ("RMSE", self._size(errors.rmse), "to be expected on new runs"),
            ("Baseline", self._size(errors.baseline_rmse), "RMSE of always giving the mean run"),
        ]
        if errors.run_rmse.notnull().any():  # A surrogate of points does not know them.
            worst = errors["sample"].values[np.nanargmax(errors.run_rmse.values)]
            meaning = f"RMSE of run {worst}, when left out"
            rows.append(("Worst run", self._size(errors.run_rmse.max()), meaning))
        return rows + self._resampling()

    def cautions(self) -> list[str]:
        """What a reader of the numbers should not miss."""
        if self.errors.rmse > self.errors.baseline_rmse / 2:
            return ["The surrogate is little or no better than the mean training run."]
        return []

    def figures(self) -> dict[str, Figure]:
        """The report's figures, by their names in its template."""
        from . import validation

        figures = {}
        if self.errors.run_rmse.notnull().any():
            figures["parameters"] = validation.error_by_parameter(self.model, self.errors)
        if self.model.training.mean.size > 1:  # A single number has nothing to decompose.
            figures["spectrum"] = validation.spectrum(self.model)
        return figures

    def __str__(self) -> str:
        numbers = self.numbers()
        width = max(len(value) for _, value, _ in numbers)
        lines = [f"  {name:13}  {value:{width}}  {meaning}" for name, value, meaning in numbers]
        return "\n".join([self.title, *lines, *self.cautions()])

    def runs_table(self) -> list[list[str]]:
        """For each run that has an error: its name, its parameters and that error."""
        runs = self.errors.run_rmse.dropna("sample")
        columns = [runs[name].values for name in self.model.parameters]
        return [
            [
                str(name),
                *(f"{v:.4g}" if isinstance(v, float) else str(v) for v in values),
                f"{rmse:.3g}",
            ]
            for name, rmse, *values in zip(
                runs["sample"].values, runs.values, *columns, strict=True
            )
        ]

    def write_report(self, path: Path, curve: xr.Dataset | str) -> None:
        """Write one HTML page that needs no other file, with a learning curve or why not."""
        write_report(path, [(self, curve)])

    def _resampling(self) -> list[tuple[str, str, str]]:
        attrs = self.model.grid.attrs
        if "resampling_rmse" not in attrs:
            return []
        meaning = (
            f"RMSE from moving the runs to one mesh, at most {self._size(attrs['resampling_max'])}"
        )
        return [
            ("Resampling", self._size(attrs["resampling_rmse"]), f"{meaning}; not counted above")
        ]

    def _size(self, value: Any, units: str | None = None) -> str:
        units = self.model.grid.units if units is None else units
        return f"{float(value):.3g} {shown_units(units)}".rstrip()


@dataclass(frozen=True, eq=False)
class Validation(Assessment):
    """A surrogate, runs that it has not seen, and its errors on them."""

    runs: xr.DataArray
    coverage: float | None  # A model may have no error bars for these runs.

    introduction = "These runs took no part in the fit."

    @classmethod
    def of(cls, model: nirb.Surrogate, runs: xr.DataArray) -> Validation:
        """Compare with ``runs``. A training run among them would flatter, and is refused."""
        runs = model.grid.conform(runs)
        runs = runs.assign_coords(sample=runs["sample"].values)  # Unnamed runs are numbered.
        errors = model.validate(runs)
        try:
            return cls(model, errors, runs, float(model.coverage(runs)["coverage"]))
        except ValueError:
            return cls(model, errors, runs, None)

    @property
    def title(self) -> str:
        count = self.runs.sizes["sample"]
        return f"Validation of {self.model.grid.name} on {count} run{'s' * (count > 1)}"

    @property
    def worst(self) -> xr.DataArray:
        """The simulated run with the largest error."""
        return self.runs.isel(sample=int(self.errors["worst_run"]))

    def numbers(self) -> list[tuple[str, str, str]]:
        errors, size = self.errors, self._size
        rows = [
            ("RMSE", size(errors.rmse), "over all runs and cells"),
            ("Truncation", size(errors.truncation_rmse), "the part that more modes would remove"),
            ("Regression", size(errors.regression_rmse), "the part due to wrong coefficients"),
            ("Baseline", size(errors.baseline_rmse), "RMSE of always giving the mean run"),
            (
                "Worst run",
                size(errors.run_rmse.max()),
                f"RMSE of run {self.worst['sample'].item()}",
            ),
            ("Largest error", size(errors.max_error), "in any one cell"),
            ("Scaled MSE", f"{float(errors.scaled_mse):.3g}", "the measure of Degen et al."),
        ]
        if self.coverage is None:
            rows.append(("Coverage", "none", "a parameter has only two training values"))
        else:
            rows.append(
                ("Coverage", f"{self.coverage:.1%}", "of values are within the 95% error bars")
            )
        if "relative_error" in errors:
            relative = f"{100 * float(errors.relative_error):.3g}%"
            rows.append(("Relative", relative, "the median error over the value, however small"))
        if "interpolation_rmse" in errors:
            between = size(errors.interpolation_rmse)
            rows.append(("Between times", between, "RMSE with one stored time left out"))
        if "position_rmse" in errors:
            units = errors.position_rmse.attrs["units"]
            meaning = f"RMSE of the moving mesh's nodes, at most {size(errors.position_max, units)}"
            rows.append(("Positions", size(errors.position_rmse, units), meaning))
        return rows + self._resampling()

    def cautions(self) -> list[str]:
        cautions = super().cautions()
        if (outside := self.errors.outside_range.values).any():
            cautions.append(f"Outside the model's ranges: {name_runs(self.runs, outside)}.")
        return cautions

    def figures(self) -> dict[str, Figure]:
        from .validation import single_numbers, worst_run

        if self.worst.size == 1:
            return {"numbers": single_numbers(self.model, self.runs), **super().figures()}
        return {"worst": worst_run(self.model, self.worst, self.errors), **super().figures()}


def write_report(path: Path, fields: Sequence[tuple[Assessment, xr.Dataset | str]]) -> None:
    """One HTML page for one field or several, each with its learning curve or why it has none."""
    from . import validation
    from .embedding import as_png, filled, own_style

    parts = []
    for report, curve in fields:
        with own_style():
            drawn = report.figures()
            if not isinstance(curve, str):
                drawn["curve"] = validation.learning_curve(curve, len(report.model.training_values))
            figures = {name: as_png(figure) for name, figure in drawn.items()}
        verdict = curve if isinstance(curve, str) else curve.verdict
        parts.append({"report": report, "figures": figures, "verdict": verdict})
    page = filled(__package__, "report.html", parts=parts)
    with written_whole(path) as draft:
        draft.write_text(page, "utf-8")
