# %% [markdown]
# # Topography and uplift of the Alps
#
# We do not know the densities under the Alps to better than a few per cent, nor the viscosities to better
# than a factor of ten. To learn what that means for the surface, we need the
# [Alpine model](07_alps_model.ipynb) for thousands of parameter sets. [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) ran LaMEM 450 times,
# and built surrogates of topography and uplift from those runs (their sections 4.1 and 4.3). So did we.
#
# They also left a puzzle. Their surrogates were much worse whenever the densities varied, although density enters
# Stokes' equations in the simplest possible way: the weight is proportional to it, and the flow to the weight. With two solvers at hand, we can find out why.
#
# ```{admonition} What you will learn
# - How to see where an ensemble varies, and what its modes mean.
# - How to measure a simulator's numerical noise, and how that noise limits a surrogate.
# - How to measure how many runs were needed, and when they pay back.
#
# You need [the first chapter](01_method.ipynb), the idea of [a network](03_networks.ipynb), and [the Alpine model](07_alps_model.ipynb) with its two solvers.
# ```

# %%
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy.stats import entropy

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import (
    chapter,
    load_manifest,
    network_settings,
    open_snapshots,
    simulate,
)
from nirb_tools.chapter import Finding, duration, near, say, sci, show, timed
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Three scenarios
#
# Recall the model. Six units of rock, each of one density, fill a box whose surface starts flat. Light rock rises and heavy rock sinks, by Stokes' equations, and after 270,000 years we read two maps:
# the *topography*, which is the height of the surface, and the *uplift*, which is its vertical velocity.

# %% tags=["hide-input"]
show(
    pictures.cross_section(
        load_manifest("alps_combined").profile().settings["geometry"]
    ),
    "The six units in a section near 11°E. The surface is free to move, and rock slides along the base and the distant walls. "
    "The plate's mantle and the slabs share one uncertain viscosity, and the asthenosphere has the other."
    + (
        ""
        if chapter.full()
        else " This profile draws a simpler crust than LaMEM's runs had."
    ),
    alt="Sediments, two layers of crust and the lithospheric mantle, above two slabs in the asthenosphere.",
)

# %% [markdown]
# The *density* scenario varies the six densities, which are the driving force. The *viscosity* scenario
# varies the two viscosities, which set how fast the rock gives way to it. The *combined* scenario varies all
# eight. In each, the training runs are a [Latin hypercube](../book/glossary.md#latin-hypercube) and the [validation runs](../book/glossary.md#validation-runs) are random draws.
#
# We drove LaMEM as you would drive your own simulator, with a [manifest](../book/glossary.md#manifest) and `nirb run`. Here is the combined scenario's. Under `forward` it names a command, and a
# template of LaMEM's input file. Wherever a name stands in double braces, each run's value is written in its place. The `settings` are the same for all runs: which set of markers to start from, the time step in
# millions of years, and how nearly LaMEM must meet its equations before it stops iterating. The three snapshot files come with the book, so this chapter has the same LaMEM runs in both profiles.

# %%
chapter.manifest("lamem/combined")

# %%
scenarios = ("density", "viscosity", "combined")
units = {"topography": "m", "uplift": "mm/yr"}

train, validation = {}, {}
for name in scenarios:
    train[name], validation[name] = open_snapshots(alps.LAMEM / f"{name}.nc")

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        name: {
            "training runs": len(train[name].sample),
            "validation runs": len(validation[name].sample),
        }
        | {
            f"span of all {field} ({unit})": np.ptp(train[name][field].values)
            for field, unit in units.items()
        }
        for name in scenarios
    }
)
for field, number in (("topography", 5), ("uplift", 6)):
    panels = []
    for name in scenarios:
        runs = train[name][field]
        anomalies = runs[:2] - runs.mean("sample")
        panels.append(Row({f"{name}: mean run": runs.mean("sample")}, units[field]))
        panels += [
            Row(
                {f"run {i} less the mean": anomaly},
                units[field],
                maps.centred(anomalies),
            )
            for i, anomaly in enumerate(anomalies)
        ]
    show(
        maps.separate(panels, 3),
        f"The mean {field} of each scenario, and how its first two runs depart from it (compare the paper's Fig. {number}).",
        alt=f"Three rows of maps: the mean {field}, and two patterns of departure from it.",
    )

# %% [markdown]
# Every run has a high Alpine arc, so the departures say more than the runs themselves. A change of density acts
# wherever that unit is unusually thick or thin, and so draws broad geological shapes. A change of viscosity leaves
# the loads alone. It changes only how far the surface has got towards balancing them, and that matters most for
# narrow loads, which a stiff plate holds back longest. Mind the scales: in topography the viscosity scenario departs far less from its mean. A nearly blank panel is a run that happens to lie close to the mean.
#
# ### Where the runs differ
#
# To show all runs in one map, the paper uses their *entropy*, without defining it. We sort the values of one place
# into bins of equal width, and count the share $p_b$ of the runs that falls into bin $b$. The entropy of [Shannon (1948)](https://doi.org/10.1002/j.1538-7305.1948.tb01338.x) is then
#
# $$
# H = -\sum_b p_b \log_2 p_b .
# $$ (entropy)
#
# It is zero if all runs fall into one bin, and grows by one *bit* each time that their spread doubles. The three
# scenarios must share their bins, or their entropies could not be compared.


# %%
def entropy_maps(field, bins=64):
    everything = np.concatenate([train[name][field] for name in scenarios])
    edges = np.linspace(everything.min(), everything.max(), bins + 1)

    def bits(values):  # SciPy's entropy turns the bins' counts into shares.
        return entropy(np.histogram(values, edges)[0], base=2)

    def at_each_place(runs):
        return runs.mean("sample").copy(data=np.apply_along_axis(bits, 0, runs.values))

    return {name: at_each_place(train[name][field]) for name in scenarios}


entropies = {field: entropy_maps(field) for field in units}

# %% tags=["hide-input"]
show(
    maps.rows(
        *(
            Row(
                {f"{field}, {name}": bits for name, bits in by_name.items()},
                "entropy (bits)",
                maps.from_zero,
            )
            for field, by_name in entropies.items()
        )
    ),
    "Where the training runs differ from one another. Each row has one scale.",
    alt="Six maps of entropy. Those of the viscosity scenario are paler, with lines of very low values.",
)

# %% [markdown]
# The pale lines of the viscosity scenario are *nodes*. They run between ground that still has to rise and ground
# that still has to sink, and there the pace of the adjustment makes no difference. When densities vary, those lines
# move from run to run, and the map is smeared out.
#
# ## The paper's recipe
#
# We begin with the paper's own choices, its [*recipe*](../book/glossary.md#recipe). It scales each field to lie between 0 and 1, removes no mean, and keeps [modes](../book/glossary.md#mode) to a [tolerance](../book/glossary.md#tolerance) of 10⁻⁴ for
# topography and 10⁻² for uplift. [A network](03_networks.ipynb) with *sigmoid* layers, whose activation is a tanh scaled to run from 0 to 1, predicts the modes' coefficients. Its table of
# networks was not available to us, so we found one for each scenario by a search on the training runs' topography. The manifest's last block holds the result, and
# [chapter 10](10_tuning.ipynb) shows how such a search works.
#
# Before all that, the paper sets uplift "smaller than 10⁻²" to zero, to remove rounding noise. We read that as
# magnitudes under 0.01 cm/yr. We train on the field with this threshold, and validate on what LaMEM gave.

# %%
tolerance = {"topography": 1e-4, "uplift": 1e-2}
threshold = 0.1  # mm/yr


def prepared(field):
    return field.where(abs(field) >= threshold, 0) if field.name == "uplift" else field


def by_the_paper(runs, scenario):
    settings = network_settings(alps.LAMEM / f"{scenario}.yml", "topography")
    if not chapter.full():  # The quick profile cuts the longest training short.
        settings["epochs"] = min(settings["epochs"], 360)
    recipe = {"recipe": "paper", "regressor": "nn", "settings": settings}
    return nirb.fit(prepared(runs), tolerance=tolerance[runs.name], **recipe)


cases = [(field, name) for field in units for name in scenarios]
papers = {(f, n): by_the_paper(train[n][f], n) for f, n in cases}
paper_errors = {(f, n): papers[f, n].validate(validation[n][f]) for f, n in cases}

# %% tags=["hide-input"]
misses = {
    (f, n): papers[f, n].predict(validation[n][f]) - validation[n][f] for f, n in cases
}
largest = {
    case: abs(miss).max(("y", "x")).median().item() for case, miss in misses.items()
}
on_training = {
    (f, n): np.sqrt(
        ((papers[f, n].predict(train[n][f]) - train[n][f]) ** 2).mean()
    ).item()
    for f, n in cases
}
chapter.table_of_rows(
    {
        f"{f} ({units[f]}), {n}": {
            "modes": papers[f, n].n_modes,
            "RMSE, training": on_training[f, n],
            "RMSE, validation": r.rmse,
            "of which truncation": r.truncation_rmse,
            "largest error of a typical run": largest[f, n],
        }
        for (f, n), r in paper_errors.items()
    }
)
show(
    maps.separate(
        [
            Row({f"{f}, {n}": r.worst_error}, units[f])
            for (f, n), r in paper_errors.items()
        ],
        3,
    ),
    "Surrogate less LaMEM in the worst validation run, under the paper's recipe (compare its Fig. 2). Each map has its own scale.",
    alt="Six error maps. Those of the viscosity scenario have the smallest scales.",
)
rmse = {case: report.rmse.item() for case, report in paper_errors.items()}
say(
    f"In topography, the density scenario's error is "
    f"**{sci(rmse['topography', 'density'] / rmse['topography', 'viscosity'])} times** the viscosity scenario's."
)
chapter.expect(
    rmse["topography", "density"] > 2 * rmse["topography", "viscosity"],
    "the density scenario fits much worse",
)

# %% [markdown]
# Here is the paper's puzzle again, and we come back to it below. In the table, the [RMSE](../book/glossary.md#rmse) averages over all places and runs, and [truncation](../book/glossary.md#truncation-error) is the part of it that is due to missing modes.
# The last column takes each validation run's worst place, and gives the median of those. The maps show why it is needed: errors gather in a few patches, where they are several times the RMSE.
#
# The library's warning is a first clue. If doubling a load doubles its effect, topography is a sum of one fixed map for each unit, times that unit's density. That is nearly so, and topography should therefore not need nearly as many modes as there are runs.
#
# ### The modes
#
# A surrogate can only make sums of its modes, so they are worth a look.

# %% tags=["hide-input"]
shapes = papers["topography", "combined"].modes
chosen = sorted({i for i in (*range(6), 8, 14) if i < len(shapes)} | {len(shapes) - 1})
show(
    maps.modes(shapes[chosen], 3),
    "Modes of topography in the combined scenario, from the first to the last that is kept.",
    alt="Nine maps, from the Alpine arc through geological patterns to speckle.",
)
counts = [papers["topography", name].n_modes for name in scenarios]
energy = [
    nirb.modes_needed(
        papers["topography", name].singular_values, np.sqrt(tolerance["topography"])
    )
    for name in scenarios
]
say(
    "The paper's Eq. 6 for the tolerance cannot be meant as printed, since its inequality points the wrong way. We read "
    "it as a relative error, as in the first chapter. The density, viscosity and combined scenarios then need {}, {} and {} modes. "
    "Read as the share of the *squared* singular values that is left out, it would give {}, {} and {}. The paper has 20, 12 and 24.".format(
        *counts, *energy
    )
)
chapter.expect(
    counts[-1] > len(train["combined"].sample) / 2,
    "there are nearly as many modes as runs, and the late ones are speckle",
)

# %% [markdown]
# With no mean removed, the first mode is close to the mean height above the lowest point. The next few are the
# shapes of the slabs, the plate and the crust. The late ones are speckle, and no geology looks like that.
#
# ## The library's defaults
#
# The defaults remove the mean, apply no threshold, and predict the coefficients with [Gaussian processes](02_gaussian_processes.ipynb). To judge
# them we add the simplest rival, the [*baseline*](../book/glossary.md#baseline), which always answers with the mean of the training runs.

# %%
models, fit_seconds = {}, {}
for f, n in cases:
    models[f, n], fit_seconds[f, n] = timed(partial(nirb.fit, train[n][f]))
errors = {(f, n): models[f, n].validate(validation[n][f]) for f, n in cases}
model = models["topography", "combined"]

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        f"{f} ({units[f]}), {n}": {
            "modes": models[f, n].n_modes,
            "RMSE": r.rmse,
            "largest error": r.max_error,
            "RMSE of the paper's recipe": rmse[f, n],
            "RMSE of the baseline": r.baseline_rmse,
        }
        for (f, n), r in errors.items()
    }
)
height, uplift = errors["topography", "combined"], errors["uplift", "combined"]
gains = [rmse[case] / errors[case].rmse.item() for case in cases]
say(
    f"In the combined scenario, the defaults are off by **{sci(height.rmse)} m** in topography and **{sci(uplift.rmse)} mm/yr** "
    f"in uplift, which is {sci(100 * height.rmse / height.baseline_rmse)} % and {sci(100 * uplift.rmse / uplift.baseline_rmse)} % "
    f"of the baseline's error. The paper's recipe has {sci(min(gains))} to {sci(max(gains))} times the defaults' errors."
)
chapter.expect(max(gains) < 5, "the two recipes have errors of the same order")

# %% [markdown]
# Two quite different regressors end with errors of the same order. That is a second clue: what limits them is probably in the runs, and not in the method.
#
# Here is the combined surrogate of topography. Make the slabs denser, and watch the Po basin sink. Then make the asthenosphere denser by as much, and watch it come back: a slab's load is only its difference
# from the rock around it.

# %% tags=["hide-input"]
chapter.explorer(
    model,
    "alps_lamem",
    title="Topography of the Alps in LaMEM",
    error_bars=chapter.full(),  # They cost ten more fits.
    **pictures.explorer_options(model),
)

# %% [markdown]
# ## Why do the density scenarios fit worse?
#
# We can think of three reasons.
#
# 1. **The physics is harder.** The paper suspects this: densities change the driving forces, and the deep flow has
#    not settled when the model is read.
# 2. **The runs are sparser.** Two hundred runs of two parameters are like a grid of 14 by 14. A hundred runs of six
#    are like a grid with hardly more than two points along each axis.
# 3. **The simulator is noisy.** LaMEM finds a cell's density from the few markers in it. When a marker crosses into
#    the next cell, or the surface passes one, the result changes a little, for no geological reason.
#
# ### Measuring the noise
#
# LaMEM gives the same answer whenever it gets the same input, so repeating a run shows nothing. But the markers'
# starting places are random, and mean nothing physically. Two runs that differ only in those have the same physics,
# so their difference is numerical error and nothing else.
#
# Not all of that error troubles a surrogate. Our ensembles start every run from the same markers, and an error that
# is the same in all runs, or changes steadily with the parameters, is learnt as if it were geology. What hurts is
# *roughness*: wiggles in the result as the parameters change smoothly. To see them, we made nine runs in equal steps
# along a line through each scenario's parameters, and the same nine with other markers. Reading a program's noise from
# runs along a line is an idea of [Moré and Wild (2011)](https://doi.org/10.1137/100786125).
#
# At each place we take the difference of the two sets, and subtract the straight line that fits it best. That leaves
# residuals $r_i$ in $n$ runs. The line has used up two of the $n$ values, and a difference holds the noise of two runs.
# The variances of independent noises add, so the variance of one run's noise is
#
# $$
# \sigma^2 = \frac{1}{2\,(n - 2)} \sum_{i=1}^{n} r_i^2 .
# $$ (noise)
#
# We average that over the map, and take the root.

# %%
lines = xr.load_dataset(alps.LAMEM / "lines.nc").set_xindex("check")
checks = xr.load_dataset(alps.LAMEM / "checks.nc").set_xindex("check")  # single runs


def wiggles(field, scenario):
    """The residuals, on [run, place]."""
    ours = lines[field].sel(check=f"{scenario} line").values
    other = lines[field].sel(check=f"{scenario} line, other markers").values
    difference = (ours - other).reshape(len(ours), -1)
    steps = np.arange(len(ours))
    slope, offset = np.polyfit(steps, difference, 1)  # one line for each place
    return difference - (np.outer(steps, slope) + offset)


def noise_of(residuals):
    return np.sqrt(np.mean(np.sum(residuals**2, axis=0)) / (2 * (len(residuals) - 2)))


noise = {
    (field, name): noise_of(wiggles(field, name))
    for field in units
    for name in ("density", "viscosity")
}

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
for axes, name in zip(panels, ("density", "viscosity"), strict=True):
    residuals = wiggles("topography", name)
    axes.plot(residuals[:, :: residuals.shape[1] // 18], color="C1", lw=0.8, alpha=0.7)
    axes.set(title=f"{name} scenario", xlabel="run along the line")
panels[0].set_ylabel("wiggle in topography (m)")
show(
    figure,
    "The wiggles of the difference between two sets of markers, at about twenty places on the map.",
    alt="Two bundles of zigzag lines around zero. The density scenario's is the wider.",
)


def change_by(check, field="topography"):
    change = checks[field].sel(check=check) - checks[field].sel(check="reference")
    return np.sqrt((change**2).mean())


say(
    f"LaMEM's topography has a noise of **{sci(noise['topography', 'density'])} m** on the density line, and "
    f"**{sci(noise['topography', 'viscosity'])} m** on the viscosity line. The markers' whole effect, with its smooth part, is larger: other markers change the "
    f"reference run by {sci(change_by('other markers'))} m. Part of the noise is not the markers' doing, but comes from stopping "
    f"LaMEM's iteration early. A hundredth of the manifest's `solver_tolerance` changes that run's topography by {sci(change_by('tighter solver'))} m, "
    f"and its uplift by {sci(change_by('tighter solver', 'uplift'))} mm/yr."
)

# %% [markdown]
# A solver without noise would draw flat lines at zero in both panels. LaMEM's zigzag from one run to the next, and more widely when the densities change. No smooth function of the parameters can follow that.
#
# ### The same study without noise
#
# Now we repeat both scenarios with our own solver, `relax`, for the very same parameters. We call these runs *twins* of LaMEM's. They have the same driving forces,
# the same unsettled deep flow and the same sparse runs, but no markers. If the first two reasons were enough, their surrogates would
# be as bad as LaMEM's. Their manifests differ from LaMEM's mainly in the line `forward`.

# %%
chapter.manifest("alps_density")
chapter.manifest("alps_viscosity")

# %% [markdown]
# We also vary the number of runs. Error against the number of training runs is called a [*learning curve*](../book/glossary.md#learning-curve). We fit to
# random subsets of each size, and the full profile takes the median of several. A subset is a little less even than a hypercube of its own would be, so the curve
# errs on the safe side. ([`nirb.learning_curve`](16_spending_runs.ipynb) draws such a curve with no validation runs.)
# Beside the curves we draw the truncation error of the training runs against the number of modes, which needs no regressor at all.

# %%
studies = {}  # training and validation runs
reached = {}  # the RMSE of the defaults, from all training runs
for name in ("density", "viscosity"):
    twins, unseen = simulate(f"alps_{name}")
    studies["LaMEM", name] = train[name], validation[name]
    studies["relax", name] = twins, unseen
    for f in units:
        reached[f, "LaMEM", name] = errors[f, name].rmse.item()
        if f == "topography" or chapter.full():
            fitted = nirb.fit(twins[f])
            reached[f, "relax", name] = fitted.validate(unseen[f]).rmse.item()


def error_from(size, runs, unseen, repeats, fit=nirb.fit):
    """The median validation RMSE of models that are fitted to `size` of the runs."""
    random = np.random.default_rng(0)
    subsets = [runs[random.permutation(len(runs))[:size]] for _ in range(repeats)]
    return np.median([fit(subset).validate(unseen).rmse for subset in subsets])


sizes, repeats = ((12, 25, 50, 100), 3) if chapter.full() else ((12, 50), 1)

curves = {}
for (solver, name), (runs, unseen) in studies.items():
    count = len(runs.sample)
    curves[solver, name] = {
        size: error_from(size, runs.topography, unseen.topography, repeats)
        for size in sizes
        if size < count
    } | {count: reached["topography", solver, name]}

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5))
for (solver, name), curve in curves.items():
    style = {
        "color": "C1" if solver == "LaMEM" else "C0",
        "linestyle": "-" if name == "density" else "--",
    }
    left.loglog(
        curve.keys(), curve.values(), marker="o", label=f"{solver}, {name}", **style
    )
    heights = studies[solver, name][0].topography.values
    anomalies = (heights - heights.mean(axis=0)).reshape(len(heights), -1)
    squares = np.linalg.svd(anomalies, compute_uv=False) ** 2
    right.semilogy(
        np.sqrt(np.cumsum(squares[::-1])[::-1] / anomalies.size)[:41], **style
    )
left.set(xlabel="training runs", ylabel="validation RMSE (m)")
counted = sorted(set().union(*curves.values()))
left.set_xticks(counted, map(str, counted))
left.xaxis.minorticks_off()
right.set(xlabel="modes kept", ylabel="RMS of what they leave (m)")
figure.legend(loc="outside lower center", ncols=4)
show(
    figure,
    "Topography with and without markers. Left: learning curves of the defaults. Right: how fast the modes fade.",
    alt="The curves of relax keep falling. LaMEM's fall only slowly, at a few metres.",
)
chapter.table_of_rows(
    {
        f"{f} ({units[f]}), {name}": {
            "surrogate of LaMEM": sci(reached[f, "LaMEM", name]),
            "LaMEM's noise on the line": sci(noise[f, name]),
            "surrogate of relax": sci(reached[f, "relax", name])
            if (f, "relax", name) in reached
            else "full profile only",
        }
        for f in units
        for name in ("density", "viscosity")
    }
)
with_markers, without = (
    reached["topography", solver, "density"] for solver in ("LaMEM", "relax")
)
alike = len(train["density"].sample)
viscous = curves["LaMEM", "viscosity"]
nearest = min(viscous, key=lambda size: abs(size - alike))
say(
    f"Without markers, the density scenario's error falls from {sci(with_markers)} to **{sci(without)} m**, so the physics and the "
    "sparse runs are not the cause, as far as `relax` shares them. Nor does LaMEM's viscosity scenario owe its lead to having more runs: "
    f"from {nearest} of them, its error is only {sci(viscous[nearest])} m."
)
chapter.expect(without < with_markers / 30, "the twins' errors are far smaller")
chapter.expect(
    all(
        near(reached["topography", "LaMEM", n], noise["topography", n], 3)
        for n in ("density", "viscosity")
    ),
    "the surrogates' errors are about the measured noise",
)
chapter.expect(
    reached["uplift", "LaMEM", "viscosity"] < noise["uplift", "viscosity"],
    "the viscosity scenario's uplift gets below its noise",
)
dense_report, viscous_report = (
    errors["topography", name] for name in ("density", "viscosity")
)
say(
    f"An error should also be seen beside what there is to predict. The density runs differ from each other {sci(dense_report.baseline_rmse / viscous_report.baseline_rmse)} times as much as the "
    f"viscosity runs do. As a share of that spread, the two errors are {sci(100 * dense_report.rmse / dense_report.baseline_rmse)} % and "
    f"{sci(100 * viscous_report.rmse / viscous_report.baseline_rmse)} %."
)
chapter.expect(
    near(*(r.rmse / r.baseline_rmse for r in (dense_report, viscous_report)), 2),
    "both scenarios are equally hard in proportion to their spread",
)

# %% [markdown]
# So the answer has two parts. **Noise sets the size of both errors.** The two solvers agree on the first few modes. Then those of `relax` go on
# fading, while LaMEM's flatten out, because noise is spread over very many patterns. Its learning curves are nearly flat too: doubling the runs gains little. We call that level a *floor*, and it is within a small factor of the noise that we measured. And **the density scenario
# is worse because more happens in it.** Its noise grows with its spread, so that in proportion it is no harder at all. Among the noiseless
# twins, too, the density scenario has the larger error, though both are tiny.
#
# Why should densities make more noise? Our reading is this. They move the surface and the rock by kilometres from run to run, and viscosities by a few
# hundred metres. So in the density scenario, different markers cross different cell walls in every run. The sparse runs then make it
# worse. The wiggles are not truly random, since the same input always gives the same one. So from runs that lie close enough together, a regressor can learn some of them. That is how the viscosity scenario's
# uplift, with 200 runs of two parameters, can get below its noise in the table. A hundred runs of six parameters lie too far apart for that.
#
# This holds for our runs. The paper's cells are smaller, and `relax` lacks some of LaMEM's real physics too. But the remedy is
# cheap to test: look at the markers and the solver's tolerance before you blame the network, or buy more runs.
#
# ### Were 200 runs needed?
#
# The paper guessed that slightly more than a hundred runs would have done for the viscosity scenario. We can try its recipe on half
# of ours. One half can be lucky or unlucky, so we take the median of three.

# %%
runs, unseen = train["viscosity"].topography, validation["viscosity"].topography
recipe = partial(by_the_paper, scenario="viscosity")
halved = {
    100: error_from(100, runs, unseen, repeats=3, fit=recipe),
    len(runs): paper_errors["topography", "viscosity"].rmse.item(),
}
halving = ", and ".join(
    f"{sci(error)} m from {size} runs" for size, error in halved.items()
)
fewer, more = halved[min(halved)], halved[max(halved)]
say(
    f"The error in topography is {halving}. So the further runs bought {sci(fewer - more, 1)} m, in a model that misses the real ground by hundreds of metres."
)

# %% [markdown]
# ## Speed, and when it pays
#
# As in the first chapter, a surrogate costs $N$ runs of $t_\text{run}$ each, validation included, and one fit. Each question that it answers saves one run, and
# costs a prediction, $t_\text{online}$. So it has paid for itself after
#
# $$
# n = \frac{N\, t_\text{run} + t_\text{fit}}{t_\text{run} - t_\text{online}}
# $$ (payback)
#
# questions. For any simulator that is worth replacing, that is barely more than $N$.

# %%
row = model.training_values[:1]
_, prediction = timed(lambda: model.evaluate(row), repeats=2000)
fitting = fit_seconds["topography", "combined"]

one_run = train["combined"].run_seconds.mean().item()
count = len(train["combined"].sample) + len(validation["combined"].sample)
pays_back = (count * one_run + fitting) / (one_run - prediction)

# %% tags=["hide-input"]
say(
    f"A run of LaMEM took {duration(one_run)}, and a prediction takes {duration(prediction)}: a speed-up of {sci(one_run / prediction)}. "
    f"The {count} runs and the fit of {duration(fitting)} have paid for themselves after {np.ceil(pays_back):.0f} questions. "
    "The paper's finer runs took eight hours and its predictions 2 to 3 ms, which is its speed-up of 10⁷. The slower the simulator, the larger the speed-up, so it says little about the surrogate."
)

# %% [markdown]
# ## Paper beside this book
#
# All our values here are for the paper's recipe. We chose our ranges to match the paper's magnitudes, so those are not listed as findings.


# %% tags=["hide-input"]
def three(values, field, unit=""):
    return ", ".join(
        f"{name} scenario "
        + (f"{sci(values[field, name])} {unit}" if unit else str(values[field, name]))
        for name in scenarios
    )


def least_for_viscosity(statement, values, field, unit=""):
    least = min(scenarios, key=lambda name: values[field, name])
    rule = "the viscosity scenario has the least"
    return Finding(
        statement, "yes", three(values, field, unit), rule, least == "viscosity"
    )


paper = chapter.published("alps")["paper"]
modes = {case: papers[case].n_modes for case in cases}
mean_bits = {(f, n): entropies[f][n].mean().item() for f, n in cases}
gap = (rmse["topography", "density"] / on_training["topography", "density"]) ** 2
miss = misses["topography", "density"]
smoothness = xr.corr(miss, miss.shift(x=1)).item()
typical = [largest["topography", name] for name in scenarios]
main = [
    Finding(
        "Largest error in a typical run's Alpine topography (Fig. 2)",
        "tens of metres; metres in the viscosity scenario",
        three(largest, "topography", "m"),
        "10 to 100 m; 1 to 10 m in the viscosity scenario",
        max(typical) < 100 and min(typical[::2]) > 10 > typical[1] > 1,
    ),
    Finding(
        "Largest error in a typical run's Alpine uplift (Fig. 2)",
        "under 1 mm/yr",
        three(largest, "uplift", "mm/yr"),
        "all under 1 mm/yr",
        all(largest["uplift", n] < 1 for n in scenarios),
    ),
    *(
        least_for_viscosity(
            f"The RMSE of Alpine {f} is least when only viscosities vary", rmse, f, unit
        )
        for f, unit in units.items()
    ),
]
chapter.findings(
    "2025",
    [
        *main,
        *(
            Finding.number(
                f"Modes of Alpine topography, {name} scenario (Fig. 2)",
                theirs,
                count,
                why="the paper's tolerance lies below our runs' noise",
            )
            for name, theirs, count in zip(
                scenarios, paper["topography_modes"], counts, strict=True
            )
        ),
        least_for_viscosity(
            "Alpine topography needs the fewest modes when only viscosities vary",
            modes,
            "topography",
        ),
        Finding(
            "Alpine uplift needs more modes when viscosities vary than when densities do",
            "yes",
            three(modes, "uplift"),
            "more for viscosity than for density",
            modes["uplift", "viscosity"] > modes["uplift", "density"],
        ),
        Finding(
            "Alpine uplift needs as many modes when densities vary as when all parameters do",
            "identical",
            three(modes, "uplift"),
            "density and combined within a factor of 1.5",
            near(modes["uplift", "density"], modes["uplift", "combined"]),
        ),
        Finding.number(
            "Validation over training mean squared error of Alpine topography, density scenario",
            100,
            gap,
            factor=10,
        ),
        Finding(
            "The error in Alpine topography has a pattern, unlike random noise",
            "yes",
            f"errors at neighbouring points correlate at {sci(smoothness)}",
            "correlation over 0.5",
            smoothness > 0.5,
        ),
        *(
            least_for_viscosity(
                f"The runs' mean entropy of Alpine {f} is least when only viscosities vary (Fig. {number})",
                mean_bits,
                f,
                "bits",
            )
            for f, number in (("topography", 5), ("uplift", 6))
        ),
        Finding(
            "About 100 runs would do for the Alpine viscosity scenario",
            "likely, but not tested",
            f"RMSE of topography {halving}",
            "the fewer runs have under twice the error",
            fewer < 2 * more,
        ),
    ],
)
chapter.expect(all(row.holds for row in main), "the paper's main findings hold")
chapter.set_ups(
    "2025",
    {
        f"Training and validation runs, Alpine {name} scenario": (
            "{} and {}".format(*paper["runs"][name]),
            f"{len(train[name].sample)} and {len(validation[name].sample)}",
        )
        for name in scenarios
    }
    | {
        "Networks for the Alps": (
            "in its Fig. 2, which we could not see",
            "from a search on the training runs",
        )
    },
)
chapter.timings(
    "2025",
    {
        "One prediction of Alpine topography": ("2 to 3 ms", duration(prediction)),
        "Its speed-up over a run of LaMEM": ("10⁷", sci(one_run / prediction)),
        "Questions after which the Alpine surrogate has paid for itself": (
            "a couple of hundred",
            f"{np.ceil(pays_back):.0f}",
        ),
    },
)

# %% [markdown]
# The paper's main findings hold: the sizes of the errors, and which scenario is easiest. The counts of modes do not. A tolerance of
# 10⁻⁴ lies below our runs' noise, so most of our modes describe that noise, and a finer grid would have less of it. Our network also has
# a weight decay, which keeps it from learning the noise of its training runs. That may be why our training and validation errors
# are so much closer than the paper's. Last, an error with a pattern need not be physics: one marker's jump bends the plate for hundreds
# of kilometres around it, so LaMEM's noise is smooth on the map too.
#
# ## Summary
#
# - About a hundred runs give surrogates of the Alps whose errors are far below the model's own misfit of hundreds of metres.
# - A deterministic simulator can still be noisy. A few runs along a line measure that, and they are worth making
#   *before* the ensemble.
# - Noise fills the late modes and puts a floor under the error. More parameters make that floor harder to get below.
# - A learning curve tells whether more runs are worth their cost.
#
# [The next chapter](09_alps_depth.ipynb) follows the same runs down into the mantle.
#
# ## Further reading
#
# - Sections 4.1, 4.3 and 5 of [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) have the study that we repeated, and the authors' own discussion of the puzzle.
# - [Moré and Wild (2011)](https://doi.org/10.1137/100786125) estimate a program's noise from the differences of a few runs along a line. They need no second set of markers, so their way suits any simulator.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Counting modes and bits · pencil and paper, 10 minutes
# :label: surface-count
#
# 1. Suppose that topography were exactly linear in the six densities. Adding the same amount to all of them makes no
#    load. How many modes would hold every run of the density scenario, if the mean is removed?
# 2. At some place the runs spread evenly over 16 bins. What is their entropy {eq}`entropy`? And if the bins are made half as wide?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} surface-count
# :class: dropdown
# ```
#
# 1. Each independent load has one map, and only the five differences between the densities are loads. So five modes would
#    do. The figure of fading modes has a bend about there. The later modes of `relax` come from the restoring force, $G u$ in the previous chapter, which depends on
#    the densities too.
# 2. With $p_b = 1/16$, $H = \log_2 16 = 4$ bits. Halving the bins makes it 5. An entropy means nothing without its bins, and only
#    differences between entropies can be compared with the paper's.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} The cost of a threshold · 15 minutes
# :label: surface-threshold
#
# Fit the defaults to the combined scenario's uplift with the paper's threshold. Compare the modes needed for a
# tolerance of 10⁻², and the error, with those of the untouched field. Does the threshold remove LaMEM's noise?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} surface-threshold
# :class: dropdown
# ```

# %% tags=["solution"]
fits = {
    "untouched": models["uplift", "combined"],
    "with the threshold": nirb.fit(prepared(train["combined"].uplift)),
}
chapter.table_of_rows(
    {
        name: {
            "modes for 10⁻²": nirb.modes_needed(fitted.singular_values, 1e-2),
            "RMSE (mm/yr)": fitted.validate(validation["combined"].uplift).rmse,
        }
        for name, fitted in fits.items()
    }
)
without_it, with_it = (
    m.validate(validation["combined"].uplift).rmse for m in fits.values()
)
chapter.expect(with_it > 0.8 * without_it, "the threshold does not lower the error")

# %% [markdown] tags=["solution"]
# It does not. Marker noise sits on large values as much as on small ones. And the threshold adds a jump along a
# line that moves from run to run, which is more noise.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Do the scenarios add up? · 30 minutes
# :label: surface-superpose
#
# Could the two smaller ensembles replace the combined one? Predict the combined validation runs as the density
# surrogate, plus the viscosity surrogate, less the reference run, which is `checks.sel(check="reference")`. That would be exact if the two groups' effects simply added. How wrong is that, for topography and for uplift?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} surface-superpose
# :class: dropdown
# ```

# %% tags=["solution"]
for field, unit in units.items():
    unseen = validation["combined"][field]
    parts = [models[field, name] for name in ("density", "viscosity")]
    total = sum(
        m.predict({p: unseen[p].values for p in m.parameters}).values for m in parts
    )
    misfit = total - checks[field].sel(check="reference").values - unseen.values
    say(
        f"In {field}, the sum is off by {sci(np.sqrt(np.mean(misfit**2)))} {unit}, "
        f"and the combined surrogate by {sci(errors[field, 'combined'].rmse)} {unit}."
    )

# %% [markdown] tags=["solution"]
# The viscosities decide how much of a load has been answered so far, so their effect *multiplies* that of the densities.
# Studies that vary one group at a time miss such interactions. [Sobol indices](14_sensitivity.ipynb) measure them.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} More runs, or better runs? · project, about 4 hours
# :label: surface-budget
#
# You have computer time for one more ensemble of the density scenario. Should it have more runs, or less noise in each? Write a page of advice, with figures.
#
# 1. For each mode of LaMEM's topography, compare the predicted coefficients of the validation runs with their true ones. How many modes can be predicted at all?
# 2. Add artificial noise to the twins' training runs, and validate against their clean validation runs. Try noise that is independent at each place, and noise that is smooth on the map. Which does the POD remove?
# 3. With smooth noise of LaMEM's size, map the error against the number of runs and the size of the noise.
# 4. Suppose that halving the noise makes a run four times as expensive. Where does a fixed budget give the least error? How sure are you, after several seeds?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} surface-budget
# :class: dropdown
# ```
#
# Here is the first step. For each mode we divide the error of its coefficient by the size of that coefficient. A ratio of one means that predicting zero would be as good.

# %% tags=["solution"]
unlearnt = {}
for solver in ("LaMEM", "relax"):
    runs, unseen = (found.topography for found in studies[solver, "density"])
    fitted = nirb.fit(runs, modes=30)
    true, predicted = (
        fitted.project(unseen).values,
        fitted.project(fitted.predict(unseen)).values,
    )
    unlearnt[solver] = np.linalg.norm(predicted - true, axis=0) / np.linalg.norm(
        true, axis=0
    )

# %% tags=["solution", "hide-input"]
figure, axes = plt.subplots(figsize=(6, 3))
for (code, ratios), colour in zip(unlearnt.items(), ("C1", "C0"), strict=False):
    axes.semilogy(np.arange(len(ratios)) + 1, ratios, "o-", color=colour, label=code)
axes.axhline(1, color="0.5", ls=":")
axes.set(xlabel="mode", ylabel="error over size of the coefficient")
axes.legend()
show(
    figure,
    "How well each mode's coefficient is predicted in the density scenario's validation runs.",
    alt="LaMEM's curve comes near one after about ten modes. That of relax stays well below it.",
)
chapter.expect(
    np.median(unlearnt["LaMEM"]) > 0.5 > np.median(unlearnt["relax"]),
    "most of LaMEM's modes cannot be predicted, and most of the twin's can",
)

# %% [markdown] tags=["solution"]
# LaMEM's first modes are the loads, and are learnt well. Most of the later ones are hardly learnt at all, while the twin's are, down to very faint ones. For the second step, expect independent noise to spread over
# all possible patterns, so that little of it lies in the few modes that matter. Smooth noise looks like geology, and stays.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
