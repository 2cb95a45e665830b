r"""How many runs are needed: the error against the number of runs, from training runs alone.

The error of a surrogate from :math:`n` runs often follows

.. math:: e(n)^2 = (a\, n^{-p})^2 + \text{noise}^2 ,

a power law that levels off where the simulator's own noise takes over.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from ..fast.blocks import BLOCK
from ..fitting import fit
from ..labels.parameters import as_array
from ..labels.runs import Runs
from ..recipe import FewSnapshotsWarning
from ..screening.columns import sample_columns
from ..screening.refusal import refuse_bad_runs
from ..surrogate import Surrogate
from ..uncertainty.report import expected_rmse

#: The shares of the runs to which surrogates are fitted, and how many are fitted to each.
SHARES, REPEATS = (0.2, 0.28, 0.4, 0.57, 0.8), 5
#: Fewer distinct runs than this give no curve, and no surrogate gets fewer than ``SMALLEST``.
FEWEST_RUNS, SMALLEST = 12, 4
#: Of a large field, only about this many values of each run are used.
VALUES = 4000
#: More runs help if twice as many would leave at most this share of the error.
HELPS = 0.85
#: The law has a noise only if that leaves at most this share of its squared misfit.
NOISE_EVIDENCE = 0.3
#: With fewer runs than this for each parameter, a flat curve may only be slow to start falling.
RUNS_FOR_NOISE = 10
#: No estimate goes beyond this multiple of the runs at hand.
REACH = 10
#: An error above this share of the runs' spread means that little has been learnt.
UNLEARNT = 0.5


def learning_curve(field: xr.DataArray, target: float | None = None, **keywords: Any) -> xr.Dataset:
    """The error against the number of runs, and what more runs would gain.

    Surrogates are fitted to parts of the training runs, and tested on the rest. That shows how fast
    the error falls. But a part of a design is less even than the whole, and its error higher. So
    the law is moved to pass through the cross-validated error of all the runs. It takes 36 fits, on
    a sample of the cells. The estimates are rough, and cannot foresee a noise that the runs have
    not yet reached.

    Parameters
    ----------
    field
        At least 12 training runs, as for :func:`fit`.
    target
        A wanted RMSE, in the field's units.
    keywords
        For :func:`fit`, except maps such as ``weights``.

    Returns
    -------
    xarray.Dataset
        - ``rmse(runs)``: the errors of the parts. ``law(runs)``: the power law with their slope.
        - ``exponent``, ``noise``: its power, and the floor where it levels off, or 0 if none shows.
        - ``rmse_now``, ``rmse_doubled``: what it gives for all the runs, and for twice as many.
        - ``more_runs_help``: whether doubling them would remove 15 % of the error or more.
        - ``runs_needed``: with a ``target``, the runs in all that reach it. It is infinite if ten
          times the present runs would not.
        - the attribute ``verdict``: all that in words.
    """
    if target is not None and not 0 < target < np.inf:
        raise ValueError(f"target is an RMSE in the field's units, above zero, not {target!r}.")
    given = {name for name, value in keywords.items() if not isinstance(value, str | None)}
    if maps := sorted(given & {"weights", "static", "coarse"}):
        raise ValueError(f"A learning curve uses a sample of the cells, so leave out {maps[0]}.")
    runs = Runs.read(field)
    refuse_bad_runs(runs, sample_columns(runs), keywords.pop("keep", ()))
    distinct = np.unique(runs.mu, axis=0, return_index=True)[1]
    count = len(distinct)
    if count < FEWEST_RUNS:
        raise ValueError(f"A learning curve needs {FEWEST_RUNS} distinct runs, and has {count}.")

    random = np.random.default_rng(keywords.get("seed", 0))
    shuffled = _some_cells(runs, random).isel(sample=random.permutation(distinct))
    sizes = np.unique(np.maximum(np.round(count * np.array(SHARES)), SMALLEST)).astype(int)
    errors = np.array([_error_of_parts(shuffled, size, keywords) for size in sizes])
    shows_noise = count >= RUNS_FOR_NOISE * int(np.count_nonzero(np.ptp(runs.mu, axis=0)))
    # The smallest parts say least of larger designs.
    law = PowerLaw.fit(sizes[-4:], errors[-4:], shows_noise)
    whole = _fit(shuffled, keywords)
    law = law.through(count, expected_rmse(whole.error_bars, whole.training))

    units = {"units": runs.summary.grid.units}
    results: dict[str, Any] = {
        "rmse": ("runs", errors, units),
        "law": ("runs", law(sizes), units),
        "exponent": law.exponent,
        "noise": ((), law.noise, units),
        "rmse_now": ((), law(count), units),
        "rmse_doubled": ((), law(2 * count), units),
        "more_runs_help": law(2 * count) <= HELPS * law(count),
    }
    if target is not None:
        results["runs_needed"] = law.runs_for(target, REACH * count)
    curve = xr.Dataset(results, {"runs": sizes})
    early = not shows_noise or law(count) > UNLEARNT * runs.summary.spread
    return curve.assign_attrs(verdict=_verdict(curve, count, early, target))


@dataclass(frozen=True)
class PowerLaw:
    """The module's equation, with :math:`a` as the ``factor`` and :math:`p` as the ``exponent``."""

    factor: float
    exponent: float
    noise: float

    @classmethod
    def fit(cls, runs: np.ndarray, errors: np.ndarray, with_noise: bool = True) -> Self:
        """For each trial noise, the rest of the error is a straight line on logarithmic axes."""
        errors = np.maximum(errors, 1e-150)
        laws = []
        for noise in np.linspace(0, 0.98, 50 if with_noise else 1) * errors.min():
            rest = 0.5 * np.log(errors**2 - noise**2)
            slope = min(np.polyfit(np.log(runs), rest, 1)[0], 0.0)
            laws.append(cls(np.exp(np.mean(rest - slope * np.log(runs))), -slope, noise))
        misfits = np.array([np.sum(np.log(law(runs) / errors) ** 2) for law in laws])
        return laws[misfits.argmin()] if misfits.min() < NOISE_EVIDENCE * misfits[0] else laws[0]

    def through(self, runs: int, error: float) -> Self:
        """The law of this shape that has this error at so many runs."""
        ratio = error / self(runs)
        return replace(self, factor=ratio * self.factor, noise=ratio * self.noise)

    def __call__(self, runs: Any) -> Any:
        return np.hypot(self.factor * np.asarray(runs, float) ** -self.exponent, self.noise)

    def runs_for(self, error: float, most: int) -> float:
        """The fewest runs that reach the error, or infinity if ``most`` do not."""
        runs = np.arange(SMALLEST, most + 1)
        return float(min(runs[self(runs) <= error], default=np.inf))


def _some_cells(runs: Runs, random: np.random.Generator) -> xr.DataArray:
    """The runs in memory, at all times but only in some cells, and with their ranges stated."""
    grid, summary = runs.summary.grid, runs.summary
    unmasked = np.flatnonzero(~np.isnan(summary.mean).all(axis=0))
    chosen = random.permutation(unmasked)[: max(VALUES // len(grid.times), 200)]
    blocks = grid.blocks(runs.field, BLOCK)
    values = np.concatenate([u[..., np.isin(cells, chosen)] for cells, u in blocks], axis=2)
    columns = zip(summary.distributions, summary.values.T, strict=True)
    coords = {p.name: p.coordinate(column) for p, column in columns}
    field = xr.DataArray(values, coords, ("sample", "time", "cell"))
    field = field.assign_coords(sample=np.arange(len(field)), time=grid.times)
    return field if grid.transient else field.isel(time=0, drop=True)


def _fit(field: xr.DataArray, keywords: dict[str, Any]) -> Surrogate:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FewSnapshotsWarning)
        return fit(field, keep=field["sample"].values, **keywords)  # They have been screened.


def _error_of_parts(field: xr.DataArray, size: int, keywords: dict[str, Any]) -> float:
    """The RMSE on the other runs, of surrogates that are fitted to ``size`` runs each."""
    squares = []
    for start in np.arange(REPEATS) * len(field) // REPEATS:
        order = np.roll(np.arange(len(field)), -start)
        part, rest = field[order[:size]], field[order[size:]]
        model = _fit(part, keywords)
        values = as_array(model.inputs, {name: rest[name].values for name in model.parameters})
        predicted = model.evaluate(values, extrapolate=True).reshape(rest.shape)
        squares.append(np.nanmean((predicted - rest.values) ** 2))
    return float(np.sqrt(np.mean(squares)))


def _verdict(curve: xr.Dataset, count: int, early: bool, target: float | None) -> str:
    def size(value: Any) -> str:
        return f"{float(value):.2g} {curve.rmse.units}".rstrip()

    change = f"from about {size(curve.rmse_now)} to {size(curve.rmse_doubled)}"
    change = f"{2 * count} runs in place of {count} would take the error {change}."
    if curve.more_runs_help:
        words = f"More runs would help: {change}"
    elif early:
        words = f"The runs may be too few to tell, or a parameter missing. So far, {change}"
    else:
        words = f"The curve has levelled off, as it does at a simulator's noise: {change}"
    if target is None:
        return words
    if np.isfinite(curve.runs_needed):
        return f"{words} An error of {size(target)} needs about {int(curve.runs_needed)} runs."
    return f"{words} At this rate, even {REACH * count} runs would not reach {size(target)}."
