"""A surrogate of the fine field: the coarse surrogate through the link, and a discrepancy."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..gaussian_process import GaussianProcess
from ..labels.grid import check_field, parameter_names
from ..labels.keywords import Keywords
from ..labels.runs import Runs
from ..pod import Basis, decompose, find_modes, truncation_errors
from ..recipe import TRUNCATION_SHARE, FewSnapshotsWarning
from ..reduced_model import ReducedModel
from ..regression import Regression, Trainer, average_repeats
from ..regressors.mixed import MixedProcess
from ..snapshots import Snapshots
from ..surrogate import Surrogate
from ..transforms.transform import Transform
from ..uncertainty.cross_validation import CrossValidation, of_runs, with_other_patterns
from ..uncertainty.error_bars import ErrorBars
from ..validation import rms
from .coarse import Coarse, check_coarse
from .link import fit_link
from .patterns import Patterns

#: Fewer distinct fine runs than this cannot tell whether the coarse ones help.
FEWEST_RUNS = 4
#: The coarse runs are used only if they leave at most this share of the left-out runs' error.
HELPS = 0.8


class CoarseUnusedWarning(UserWarning):
    """The coarse runs did not help, so the model was fitted to the fine runs alone."""


def check_defaults(keywords: Keywords, static: Any, time_layout: str | None) -> None:
    """Refuse the keywords that a fit with coarse runs cannot follow."""
    given = {"static": static, "time_layout": time_layout}
    names = [name for name, value in given.items() if value is not None]
    defaults = asdict(Keywords(seed=keywords.seed))
    names += [name for name, value in asdict(keywords).items() if value != defaults[name]]
    if names:
        raise ValueError(
            f"A fit with coarse runs takes the default Gaussian process, and chooses its own "
            f"modes. Leave out {', '.join(names)}."
        )


def fit_with_coarse(
    fit: Callable[..., Surrogate],
    field: xr.DataArray,
    coarse: xr.DataArray | Surrogate,
    **keywords: Any,
) -> Surrogate:
    """Fit with the coarse runs and without, and let cross-validation on the fine runs choose."""
    shared = {name: keywords[name] for name in ("transform", "scales", "seed")}
    if not isinstance(coarse, Surrogate):
        try:
            coarse = fit(coarse, **shared)
        except ValueError as cause:
            way_on = "For keywords of their own, give coarse=nirb.fit(cheap, ...)."
            raise ValueError(f"The coarse runs cannot be fitted. {cause} {way_on}") from cause
    field = _with_ranges(field, coarse)
    runs = Runs.read(field, keywords["weights"])
    check_coarse(coarse, runs.summary)
    if len(np.unique(runs.mu, axis=0)) < FEWEST_RUNS:
        raise ValueError(f"A fit with coarse runs needs {FEWEST_RUNS} distinct fine runs or more.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FewSnapshotsWarning)
        alone = fit(field, **keywords)

    scales = zip(coarse.inputs, coarse.training.scales, strict=True)
    runs = runs.with_scales({p.name: scale for p, scale in scales if p.low < p.high})
    runs = replace(runs, transform=_transform(runs, coarse, alone, keywords["transform"]))
    model, bars = _join(runs, Coarse.of(coarse, runs), alone)

    with_coarse, without = (_left_out(errors) for errors in (bars, alone.error_bars))
    if _is_clear_gain(with_coarse, without):
        return replace(alone, reduced=model, errors=bars, training=runs.summary)
    message = (
        f"The coarse runs are not used: left-out fine runs have an error of {rms(with_coarse):.3g} "
        f"with them, and of {rms(without):.3g} without, which is no clear gain."
    )
    warnings.warn(message, CoarseUnusedWarning, stacklevel=3)
    return alone


@dataclass(frozen=True, eq=False)
class JoinedCrossValidation(CrossValidation):
    """The targets are whole fine runs. Each fold learns the link and the discrepancy again."""

    snapshots: Snapshots
    coarse: Coarse
    importance: np.ndarray

    def learn(self, rows: np.ndarray) -> tuple[MixedProcess, np.ndarray]:
        """From these runs: a process, and the patterns ``[output, column]`` that it multiplies."""
        coarse, mu, u = self.coarse, self.mu[rows], self.targets[rows]
        x, a = coarse.standardise(mu), coarse.coefficients(mu)
        kernel = coarse.process.kernels[0]  # The discrepancy is taken to be as smooth as the field.
        # Slopes multiply a kernel's variance, which the link's priors take to be about one.
        covariance = kernel(x, x) / (1 + np.mean(np.sum(kernel.sloped(x) ** 2, axis=1)))
        link = fit_link(u, a, coarse.modes, coarse.variances, covariance, self.importance[rows])

        # The discrepancy is a field like any other: it gets a POD and a Gaussian process.
        discrepancy = u - a @ link
        mean = discrepancy.mean(axis=0)
        centred = Patterns.like(self.snapshots, mean, discrepancy - mean)
        sigma, coefficients = decompose(centred)
        modes = find_modes(centred, sigma, coefficients).modes
        process = GaussianProcess.fit(x, coefficients, self.trainer.seed)
        outputs = len(link) + len(modes)
        both = MixedProcess.of(coarse.process, process, np.eye(outputs))
        return both, np.vstack([mean, link, modes])

    def predict(self, held: np.ndarray, known: np.ndarray) -> np.ndarray:
        both, patterns = self.learn(~held)
        outputs = both(self.coarse.standardise(self.mu))
        outputs[held, : len(self.coarse.modes)] = self.coarse.unseen_coefficients(self.mu[held])
        return patterns[0] + outputs @ patterns[1:]

    def expand(self, targets: np.ndarray) -> np.ndarray:
        return self.basis.static + targets

    def error_bars(self) -> ErrorBars:
        """Their ``errors`` are still those of all columns, since there are no modes yet."""
        return self.bars_of_columns()


def _join(runs: Runs, coarse: Coarse, alone: Surrogate) -> tuple[ReducedModel, ErrorBars]:
    layout, transform = alone.reduced.layout, runs.transform
    snapshots = Snapshots.collect(runs, layout, "mean", min_max=False)
    mu, u = average_repeats(runs.mu, snapshots.matrix())
    importance = np.sqrt(snapshots.weights) * _slope(transform, snapshots.static + u)
    trainer = Trainer(GaussianProcess, {}, alone.keywords.seed)
    no_modes = Basis(snapshots.static[None], snapshots.weights, np.zeros(0))
    shared = trainer, layout, no_modes, mu, u, *of_runs(runs)
    folds = JoinedCrossValidation(*shared, snapshots, coarse, importance)
    bars = folds.error_bars()

    both, patterns = folds.learn(np.ones(len(mu), dtype=bool))
    regression_error = np.sqrt(np.mean(bars.errors**2 @ snapshots.weights))
    basis, mixing = _modes_of(patterns, both, snapshots, regression_error)
    errors = (bars.errors * basis.weights) @ basis.modes.T
    if len(errors) < len(basis.modes):  # So few runs show the errors' size, but not every pattern.
        errors = with_other_patterns(errors, basis) / np.sqrt(2)
    regression = Regression(coarse.standardise, replace(both, mixing=mixing))
    return ReducedModel(basis, regression, layout, transform), replace(bars, errors=errors)


def _modes_of(
    patterns: np.ndarray, both: MixedProcess, snapshots: Snapshots, regression_error: float
) -> tuple[Basis, np.ndarray]:
    """The patterns overlap. A POD turns them into modes, and the outputs into coefficients."""
    sizes = np.sqrt(np.mean(both(both.process.x) ** 2, axis=0))[:, None] + 1e-150
    scaled = Patterns.like(snapshots, patterns[0], sizes * patterns[1:])
    sigma, coefficients = decompose(scaled)
    r = max(1, int(np.argmax(truncation_errors(sigma) <= TRUNCATION_SHARE * regression_error)))
    basis = find_modes(scaled, sigma, coefficients[:, :r])
    as_of_the_runs = sigma * np.sqrt(snapshots.count)
    return replace(basis, singular_values=as_of_the_runs), coefficients[:, :r] / sizes


def _slope(transform: Transform, v: np.ndarray) -> np.ndarray:
    """The derivative of the field by its transformed values ``v``."""
    if transform.power == 1:
        return np.ones(v.shape)
    excess = np.nan_to_num(transform.inverse(v) - transform.origin)
    return excess ** (1 - transform.power) / (transform.power or 1)


def _transform(runs: Runs, coarse: Surrogate, alone: Surrogate, given: Any) -> Transform:
    """The fine runs' bounds, with the power that the many coarse runs chose, if it suits them."""
    own, power = alone.reduced.transform, coarse.reduced.transform.power
    if given is not None:
        return own
    lowest = np.nanmin(runs.lowest)
    suits = lowest > own.origin or (power > 0 and np.isfinite(own.low)) or power == 1
    return replace(own, power=power) if suits else own


def _with_ranges(field: xr.DataArray, coarse: Surrogate) -> xr.DataArray:
    """A few runs say little of a range. Where they state none, they take the coarse runs'."""
    check_field(field)
    for p in coarse.training.distributions:
        if p.choices or p.name not in parameter_names(field):
            continue
        if np.ptp(values := field[p.name].values) > 0:
            ends = [min(p.low, values.min()), max(p.high, values.max())]
            attrs = p.attrs | {"parameter_range": ends} | field[p.name].attrs
            field = field.assign_coords({p.name: ("sample", values, attrs)})
    return field


def _left_out(bars: ErrorBars) -> np.ndarray:
    """The RMSE of each run that the cross-validation left out."""
    assert bars.run_rmse is not None
    return bars.run_rmse[~np.isnan(bars.run_rmse)]


def _is_clear_gain(with_coarse: np.ndarray, without: np.ndarray) -> bool:
    """A few runs can favour a useless model by luck. So allow for two standard errors of that."""
    logs = np.log((with_coarse + 1e-300) / (without + 1e-300))
    typical_ratio = np.exp(logs.mean() + 2 * logs.std(ddof=1) / np.sqrt(len(logs)))
    return bool(typical_ratio <= HELPS and rms(with_coarse) <= HELPS * rms(without))
