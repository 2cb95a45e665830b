"""A model cut down to the size of a page.

A mode that is a whole trajectory holds one map a stored time, and these maps have much in common. A
second singular value decomposition writes them all as mixtures of a few shared maps. Mixtures and
maps are rounded to whole multiples of one step, which compress well. A larger step makes a smaller
page: it also drops the modes and maps that are too weak to be worth their bytes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from nirb_core import Surrogate

#: The time slider has at most this many positions.
FRAMES = 121
#: The finest rounding, as a share of how much the field changes with the parameters.
FINEST = 1e-4
#: The second decomposition takes at most this many maps.
MAX_ROWS = 2500


@dataclass(frozen=True, eq=False)
class Sketch:
    """The model that a page holds, in some of its ``cells``.

    The static part (row 0) and each mode at one of the ``knots`` in time are ``row_scale[row] *
    (mixtures[knot, row] * map_scale) @ maps``. The transformed field is ``offset`` plus their
    weighted sum.
    """

    model: Surrogate
    cells: np.ndarray
    knots: np.ndarray
    offset: float
    row_scale: np.ndarray
    map_scale: np.ndarray
    mixtures: np.ndarray
    maps: np.ndarray

    @property
    def n_modes(self) -> int:
        """The number of modes kept."""
        return len(self.row_scale) - 1

    @cached_property
    def masked(self) -> np.ndarray:
        """Where the field is NaN, ``[knot or 1, kept cell]``."""
        return np.isnan(_rows(self.model, self.cells, self.knots, 0)[:, 0])

    @property
    def frames(self) -> np.ndarray:
        """The time slider's positions."""
        return frames_of(self.model)

    def evaluate(self, array: ArrayLike, time: float = 0.0) -> np.ndarray:
        """What the page computes: ``[run, parameter]`` in, ``[run, kept cell]`` out."""
        model, times = self.model, np.array([time])
        if model.reduced.interpolates_fields(times):
            fields = np.stack([self.evaluate(array, knot) for knot in self.knots], axis=1)
            blend = model.reduced.layout.curve.matrix(self.knots, times)[0]
            between = model.reduced.transform.bounded(blend @ np.nan_to_num(fields))
            return np.where(np.isnan(fields[:, blend.argmax()]), np.nan, between)
        mu = model.training.box.to_unit(array, extrapolate=False)
        alpha = model.reduced.coefficients(mu, times).reshape(len(mu), -1)
        alpha = np.insert(alpha[:, : self.n_modes], 0, 1.0, axis=1) * self.row_scale
        blend = model.reduced.layout.curve.matrix(self.knots[: len(self.mixtures)], times)[0]
        fields = (alpha @ np.tensordot(blend, self.mixtures, 1) * self.map_scale) @ self.maps
        fields = model.reduced.transform.inverse(self.offset + fields)
        return np.where(self.masked[blend.argmax()], np.nan, fields)


def knots_of(model: Surrogate) -> np.ndarray:
    """The stored times that a page keeps: all, unless they are very many."""
    stored = model.grid.times
    return stored[np.linspace(0, len(stored) - 1, min(len(stored), FRAMES)).round().astype(int)]


def frames_of(model: Surrogate) -> np.ndarray:
    """The knots, and even steps between them if they are all the stored times."""
    knots = knots_of(model)
    gaps = len(knots) - 1
    if len(knots) < len(model.grid.times) or not gaps:
        return knots
    steps = max(n for n in (1, 2, 4, 5, 10, 20) if n * gaps < FRAMES)
    return np.interp(np.arange(steps * gaps + 1) / steps, np.arange(gaps + 1), knots)


def sketches(model: Surrogate, cells: np.ndarray, examples: np.ndarray) -> Iterator[Sketch]:
    """Ever coarser sketches, judged by the fields for the parameters ``examples[run]``."""
    knots = knots_of(model)
    alpha = model.coefficients(examples).reshape(len(examples), -1, model.n_modes)
    maps_per_mode = min(model.reduced.layout.times_per_snapshot, len(knots))
    rows = _rows(model, cells, knots, MAX_ROWS // maps_per_mode)
    offset = float(np.nanmean(rows[:, 0]))
    rows[:, 0] -= offset
    rows = np.nan_to_num(rows)
    alpha = alpha[..., : rows.shape[1] - 1]
    row_scale = np.insert(np.sqrt(np.mean(alpha**2, axis=(0, 1))), 0, 1.0)
    change = np.sqrt(alpha.var(axis=0).mean(axis=0) @ np.mean(rows[:, 1:] ** 2, axis=(0, 2)))
    rows *= row_scale[:, None]
    row_scale = 1 / np.where(row_scale > 0, row_scale, np.inf)
    strength = np.linalg.norm(rows, axis=(0, 2))

    matrix = rows.reshape(-1, rows.shape[2])
    squares, left = np.linalg.eigh(matrix @ matrix.T)
    sigma, left = np.sqrt(squares[::-1].clip(1e-300)), left[:, ::-1]
    step = max(FINEST * change, 1e-8 * sigma[0])
    # A map or mode stays if it outweighs the rounding noise of as many numbers as it costs.
    map_cost = sum(matrix.shape) / 4
    mode_cost = 4 * len(model.training.values) * alpha.shape[1]
    maps = left[:, : max(1, np.sum(sigma > step * np.sqrt(map_cost)))].T @ matrix
    while step < 4 * sigma[0]:
        count = max(1, np.sum(sigma > step * np.sqrt(map_cost)))
        kept = 1 + np.flatnonzero(strength > step * np.sqrt(mode_cost)).max(initial=1)
        mixtures = (left[:, :count] * sigma[:count]).reshape(len(rows), -1, count)[:, :kept]
        whole = [np.round(part / step) for part in (mixtures, maps[:count])]
        yield Sketch(model, cells, knots, offset, row_scale[:kept], step**2 / sigma[:count], *whole)
        step *= 1.6


def _rows(model: Surrogate, cells: np.ndarray, knots: np.ndarray, modes: int) -> np.ndarray:
    """The static part and the first modes as ``[knot or 1, row, kept cell]``."""
    rows = model.reduced.linear_form()[:, : 1 + modes, cells]
    return (rows[np.isin(model.grid.times, knots)] if len(rows) > 1 else rows).astype(float)
