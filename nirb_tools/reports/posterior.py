"""The report of a calibration: the parameters, the misfit, and the chain."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtri

from nirb_core import Parameter

from ..figures import posteriors
from .page import Picture, Report, Section, Table, described, numbers

#: The table of observations lists at most this many, the worst first.
LISTED = 500


def calibration_report(posterior: xr.Dataset, priors: Sequence[Parameter]) -> Report:
    """``priors`` are all the model's parameters as they were assumed, fixed ones too."""
    fields = dict.fromkeys(posterior["observed_field"].values)
    introduction = (
        f"Which parameters explain the {posterior.sizes['observation']:,} observations? The "
        "posterior is the prior, weighted by how well each combination fits them. It counts the "
        "measurements' errors and the surrogate's. The simulator's own error counts only if it was "
        "given as a discrepancy."
    )
    chain = (
        f"The chain converged in {posterior.steps:,} steps, which gave "
        f"{posterior.sizes['sample']:,} samples. Its autocorrelation time is "
        f"{posterior.autocorrelation_time:.0f} steps, R-hat is {posterior.r_hat:.3f}, and "
        f"{100 * posterior.acceptance:.0f} % of its moves were accepted."
    )
    sections = [_parameters(posterior, priors), _misfit(posterior), Section("The chain", chain)]
    cautions = _poor_fits(posterior) + _at_the_ends(posterior, priors)
    return Report(f"Calibration on {', '.join(fields)}", introduction, sections, cautions)


def _parameters(posterior: xr.Dataset, priors: Sequence[Parameter]) -> Section:
    rows = [[p.name, *_estimate(posterior, p), described(p)] for p in priors]
    pictures = [
        Picture(
            partial(posteriors.marginals, posterior),
            "A histogram of each parameter, in front of its prior",
            "Each parameter over its whole range: the prior in grey, and the posterior in blue. "
            "Where the two are alike, the data say little.",
        )
    ]
    if sum(p.low < p.high for p in priors) > 1:
        caption = (
            "The corner plot, close up. The contours hold 68 % and 95 % of the samples. A slanted "
            "cloud means that the data fix a combination of two parameters better than either."
        )
        alt = "The joint distribution of each pair of parameters"
        pictures.append(Picture(partial(posteriors.corner, posterior), alt, caption))
    table = Table(["parameter", "median", "90 % interval", "prior"], rows)
    findings = [_choices(posterior, p) for p in priors if p.choices and p.low < p.high]
    return Section("Parameters", "", findings, [table], pictures)


def _estimate(posterior: xr.Dataset, p: Parameter) -> list[str]:
    if p.choices or p.low == p.high:
        return ["", ""]
    levels = np.quantile(posterior[p.name], [0.5, 0.05, 0.95], method="inverted_cdf")
    median, low, high = numbers(list(levels), (levels[2] - levels[1]) / 3)
    return [median, f"{low} to {high}"]


def _choices(posterior: xr.Dataset, p: Parameter) -> str:
    counts = np.bincount(p.to_numbers(posterior[p.name].values).astype(int), None, len(p.choices))
    shares = zip(p.choices, 100 * counts / counts.sum(), strict=True)
    listed = ", ".join(f"{choice} {_rounded(share)} %" for choice, share in shares)
    return f"The probabilities of {p.name}: {listed}."


def _rounded(per_cent: float) -> str:
    """The chain cannot tell a small probability from none."""
    if 1 <= per_cent <= 99:
        return f"{per_cent:.0f}"
    return "< 1" if per_cent < 1 else "> 99"


def _observations(posterior: xr.Dataset) -> pd.DataFrame:
    return posterior["residual"].to_dataframe()


def _misfit(posterior: xr.Dataset) -> Section:
    data = _observations(posterior)
    rows = [
        [
            str(field),
            f"{len(own):,}",
            f"{(own.observed_qualifier != '').sum():,}",
            f"{np.sqrt((own.residual**2).mean()):.3g} {own.observed_units.iloc[0]}".rstrip(),
            f"{own.model_misfit.iloc[0]:.2f}",
        ]
        for field, own in data.groupby("observed_field", sort=False)
    ]
    explanation = (
        "A residual is an observation less the best fit, and is 0 where a limit is kept. The "
        "misfit is their root mean square in standard deviations, with all stated errors counted. "
        "It should be near 1, or lower if there are few observations or many limits."
    )
    picture = Picture(
        partial(posteriors.residuals, posterior),
        "The observations against the best fit, and their residuals",
        "About 19 residuals in 20 should lie in the grey band. A trend, or a place that lies all "
        "on one side, shows something that the simulator lacks. Open circles are limits.",
    )
    summary = Table(["field", "observations", "of which limits", "RMS residual", "misfit"], rows)
    return Section("Misfit", explanation, (), [summary, _listing(data)], [picture])


def _listing(data: pd.DataFrame) -> Table:
    scores = data.residual / data.residual_sigma
    own = ("observed_field", "observed_units", "observed_qualifier", "observed_sigma")
    places = [key for key in data if key.startswith("observed_") and key not in own]
    rows = []
    for at in scores.abs().sort_values(ascending=False).index[:LISTED]:
        row = data.loc[at]
        observed, predicted = numbers([row.observed, row.predicted], row.residual_sigma)
        labels = [
            "" if pd.isna(v) else f"{v:.8g}" if isinstance(v, float) else str(v)
            for v in row[places]
        ]
        values = [row.observed_qualifier + observed, predicted, f"{scores[at]:.1f}"]
        rows.append([row.observed_field, *labels, *values])
    header = [key.removeprefix("observed_") for key in places]
    header = ["field", *header, "observed", "best fit", "residual in deviations"]
    return Table(header, rows, folded="The observations, worst first")


def _poor_fits(posterior: xr.Dataset) -> list[str]:
    """Fields whose misfit the stated errors would reach once in a thousand times at most."""
    return [
        f"The misfit of {field} is {own.model_misfit.iloc[0]:.1f}, more than its errors explain, "
        "so the posterior is too narrow and may be wrong. Look for a bad row, raise the errors, or "
        "allow for the simulator's own with --discrepancy or --offset."
        for field, own in _observations(posterior).groupby("observed_field", sort=False)
        if len(own) * own.model_misfit.iloc[0] ** 2 > chdtri(len(own), 1e-3)
    ]


def _at_the_ends(posterior: xr.Dataset, priors: Sequence[Parameter]) -> list[str]:
    """Parameters whose samples crowd against an end of their range."""
    cautions = []
    for p in (p for p in priors if p.low < p.high and not p.discrete):
        first, middle, last = np.quantile(p.to_unit(posterior[p.name].values), [0.05, 0.5, 0.95])
        for end, gap, half in ((p.low, first, middle), (p.high, 1 - last, 1 - middle)):
            if half < 0.1 and gap < half / 5:
                cautions.append(
                    f"The posterior of {p.name} presses against the end of its range, {end:.6g}. "
                    "The best value may lie beyond it."
                )
    return cautions
