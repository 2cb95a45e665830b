"""The training runs as a matrix: checked, with the static part removed, and read in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from .checks import check_choice
from .grid import BLOCK, PIECE, Grid, name_runs


@dataclass(frozen=True, eq=False)
class Snapshots:
    """The matrix that the POD decomposes, one row a snapshot.

    A snapshot is a run's whole trajectory or, with ``per_time``, a run at one time. ``static`` and
    ``weights`` have one entry a column; ``static`` is NaN where the field is masked. ``span`` is
    the range by which the papers scale the data: that of the field less its initial condition.
    ``mean[time, cell]`` is the mean run, and ``constant`` is true where all runs agree.
    """

    field: xr.DataArray
    grid: Grid
    static: np.ndarray
    weights: np.ndarray
    span: float
    mean: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(
        cls, field: xr.DataArray, static: Any, weights: Any, paper: bool, per_time: bool
    ) -> Self:
        """Check the runs, and find their static part."""
        grid = Grid.of(field)
        mean, span, lowest, highest = _survey(field, grid)
        if static is None:
            static = ("initial" if grid.transient else "none") if paper else "mean"
        named = {"mean": mean, "none": np.zeros((1, 1))}
        if grid.transient:
            named["initial"] = mean[:1]
        if isinstance(static, str):
            check_choice("static", static, named)
        part = named[static] if isinstance(static, str) else grid.spread(static, "static")
        weight = grid.spread(1.0 if weights is None else weights, "weights")
        masked = np.isnan(mean)
        if per_time and grid.transient:
            if (masked != masked[0]).any() or (weight != weight[0]).any():
                raise ValueError("recipe='paper' needs a mask and weights that are fixed in time.")
            part, masked, weight = part.mean(axis=0, keepdims=True), masked[:1], weight[:1]
        part, weight = np.where(masked, np.nan, part), np.where(masked, 0.0, weight)
        if not np.isfinite(part[~masked]).all():
            raise ValueError("static has NaN or infinite values where the field has none.")
        if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
            raise ValueError("weights must be finite, not negative, and not all zero.")
        if paper:  # Min-max scaling. Its shift changes the modes; its factor does not.
            part = part + np.nanmin(lowest - part)
        precision = np.finfo(np.result_type(field.dtype, np.float32)).eps
        constant = ~(highest - lowest > 4 * precision * abs(mean) + 1e-14 * span)
        return cls(field, grid, part.ravel(), weight.ravel(), span, mean, constant)

    @property
    def shape(self) -> tuple[int, int]:
        """Snapshots by columns."""
        return self.field.size // self.static.size, self.static.size

    def matrix(self) -> np.ndarray:
        """All of it at once."""
        whole = np.empty(self.shape)
        for columns, block in self.blocks():
            whole[:, columns] = block
        return whole

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of some columns, and those columns less the static part (0 where masked)."""
        starts = np.arange(0, self.static.size, self.grid.cells)
        for cells, values in self.grid.blocks(self.field, max(PIECE, 4 * self.shape[0] ** 2)):
            columns = np.add.outer(starts, cells).ravel()
            block = values.astype(float, order="C").reshape(-1, columns.size)
            block -= (static := self.static[columns])
            block[:, np.isnan(static)] = 0
            yield columns, block


def _survey(field: xr.DataArray, grid: Grid) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """The mean run, the papers' range of the data, and each cell's least and greatest value."""
    mean, lowest, highest = np.empty((3, len(grid.times), grid.cells))
    stray = np.zeros(field.sizes["sample"], dtype=bool)
    for cells, values in grid.blocks(field, BLOCK):
        low, high = values.min(axis=0), values.max(axis=0)
        if not np.isfinite([low, high]).all():
            gaps = np.isnan(values)
            odd = (gaps != (gaps.mean(axis=0) > 0.5)) | np.isinf(values)
            stray |= odd.any(axis=(1, 2))
            values = np.where(np.isinf(values), np.nan, values)
        lowest[:, cells], highest[:, cells] = low, high
        mean[:, cells] = values.mean(axis=0, dtype=float)
    if stray.any():
        raise ValueError(
            f"NaN or infinite values in {name_runs(field, stray)} differ from the other runs'. "
            "A NaN mask must be the same in every run: mend or drop what failed."
        )
    if np.isnan(mean).all():
        raise ValueError("The field is NaN everywhere.")
    mean = np.where(lowest == highest, lowest, mean)  # Constant cells stay exact.
    initial = np.nan_to_num(mean[:1]) if grid.transient else 0.0
    span = float(np.nanmax(highest - initial) - np.nanmin(lowest - initial))
    return mean, span, lowest, highest
