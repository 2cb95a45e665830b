"""The coarse simulator's surrogate, as the fine runs see it."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ..gaussian_process import GaussianProcess
from ..labels.checks import check_units
from ..labels.ranges import Box
from ..labels.runs import Runs, RunSummary
from ..regression import ZScore
from ..surrogate import Surrogate
from .regridding import regrid

#: A fine run may lie beyond the coarse surrogate's range by this share of it.
BEYOND = 0.1


@dataclass(frozen=True, eq=False)
class Coarse:
    """Its ``process``, which takes the fine runs' ``mu`` once they are standardised.

    ``modes[mode, column]`` are on the fine grid, and ``variances[mode]`` are their coefficients'.
    """

    process: GaussianProcess
    standardise: ZScore
    modes: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, model: Surrogate, runs: Runs) -> Self:
        """The ``runs`` must have the coarse model's scales."""
        process, own = model.reduced.regression.regressor, model.reduced.regression.standardise
        assert isinstance(process, GaussianProcess)
        standardise = _for_fine_runs(own, model.training.box, runs.summary.box)

        by_time = model.reduced.basis.modes.reshape(model.n_modes, -1, model.grid.cells)
        modes = regrid(by_time.astype(float), model.grid, runs.summary.grid)
        if modes is None:
            warnings.warn(
                "The coarse and the fine field share no coordinates, so they cannot be compared "
                "cell by cell. With the same names and units for space and time, the fit may gain.",
                stacklevel=4,
            )
            modes = np.zeros((model.n_modes, *runs.summary.mean.shape))
        modes = np.where(np.isnan(runs.summary.mean), 0.0, modes).reshape(model.n_modes, -1)
        variances = model.singular_values[: model.n_modes] ** 2 / len(model.training_values)
        return cls(process, standardise, modes, variances)

    def coefficients(self, mu: np.ndarray) -> np.ndarray:
        """``a[run, mode]``."""
        return self.process(self.standardise(mu))

    def unseen_coefficients(self, mu: np.ndarray) -> np.ndarray:
        """The same without any coarse run at those very parameters, as a new run has none."""
        a, process = self.coefficients(mu), self.process
        distance, row = KDTree(process.x).query(self.standardise(mu))
        twins = np.flatnonzero(distance < 1e-4)
        for g, kernel in enumerate(process.kernels if len(twins) else ()):
            dual = process.dual[np.ix_(row[twins], process.group == g)]
            shift = kernel.nugget - 1 / kernel.inverse_diagonal(process.x)[row[twins]]
            a[np.ix_(twins, process.group == g)] += shift[:, None] * dual
        return a


def _for_fine_runs(own: ZScore, coarse: Box, fine: Box) -> ZScore:
    """The parameters may come in another order, and their positions be in other ranges."""
    index, names = np.empty(len(coarse.owner), int), [p.name for p in fine.parameters]
    shift, stretch = np.zeros(len(index)), np.ones(len(index))
    for i in np.unique(coarse.owner[own.varying]):
        j = names.index(coarse.parameters[i].name)
        index[coarse.owner == i] = np.flatnonzero(fine.owner == j)
        if not coarse.parameters[i].choices:
            (origin, width), (fine_origin, fine_width) = coarse.ranges[i, 3:], fine.ranges[j, 3:]
            shift[i], stretch[i] = (origin - fine_origin) / fine_width, width / fine_width
    index, shift, stretch = index[own.varying], shift[own.varying], stretch[own.varying]
    return ZScore(index, shift + stretch * own.mean, stretch * own.deviation)


def check_coarse(model: Surrogate, fine: RunSummary) -> None:
    """Refuse a coarse surrogate of another kind, of other parameters, or of other ranges."""
    plain = isinstance(model.reduced.regression.regressor, GaussianProcess)
    if not plain or model.reduced.layout.name not in ("steady", "trajectories"):
        raise ValueError("Give coarse as a field, or as a model that fit made by its defaults.")
    theirs, ours = (
        {p.name: p for p in summary.parameters if p.low < p.high}
        for summary in (model.training, fine)
    )
    if theirs.keys() != ours.keys():
        raise ValueError(
            f"The coarse runs vary {sorted(theirs)}, and the fine runs {sorted(ours)}. Both "
            "simulators must vary the same parameters, under the same names."
        )
    for p, values in zip(fine.parameters, fine.values.T, strict=True):
        if p.name in theirs and p.choices != theirs[p.name].choices:
            raise ValueError(
                f"The fine runs have {p.name} in {list(p.choices)}, and the coarse runs in "
                f"{list(theirs[p.name].choices)}. Both must take the same choices, listed in the "
                "same order."
            )
        if p.name in theirs and not p.choices:
            check_units(f"The fine runs' {p.name}", p.units, theirs[p.name].units)
            low, high = theirs[p.name].from_unit([-BEYOND, 1 + BEYOND])
            if values.min() < low or values.max() > high:
                raise ValueError(
                    f"The fine runs have {p.name} from {values.min():g} to {values.max():g}, but "
                    f"the coarse range is {theirs[p.name].low:g} to {theirs[p.name].high:g}. Add "
                    "coarse runs that cover them."
                )
