# %% [markdown]
# # Topography and uplift of the Alps
#
# We do not know the densities under the Alps to better than a few per cent, nor the viscosities to better
# than a factor of ten. To learn what that means for the surface, we need the
# [Alpine model](07_alps_model.ipynb) for thousands of parameter sets. [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) ran LaMEM 450 times,
# and built surrogates of topography and uplift from those runs (their sections 4.1 and 4.3). So did we.
#
# They also left a puzzle. Their surrogates were much worse whenever the densities varied, although the
# equations depend on density in the simplest possible way. With two solvers at hand, we can find out why.
#
# ```{admonition} What you will learn
# - How to see where an ensemble varies, and what its modes mean.
# - How to measure a simulator's numerical noise, and how that noise limits a surrogate.
# - How to measure how many runs were needed, and when they pay back.
#
# You need [the first chapter](01_method.ipynb), and a look at the pictures of the previous one.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy.stats import entropy

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import chapter, network_settings, open_snapshots, simulate
from nirb_tools.chapter import duration, near, say, sci, show, timed, verdict
from nirb_tools.figures import geography, maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Three scenarios
#
# The *density* scenario varies the six densities, which are the driving force. The *viscosity* scenario
# varies the two viscosities, which set how fast the rock gives way to it. The *combined* scenario varies all
# eight. In each, the training runs are a Latin hypercube and the validation runs are random draws.
#
# We drove LaMEM as you would drive your own simulator, with a manifest and `nirb run`. The three snapshot files
# come with the book, so this chapter has the same runs in both profiles.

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
# narrow loads, which a stiff plate holds back longest.
#
# ### Where the runs differ
#
# To show all runs in one map, the paper uses their *entropy*, without defining it. We sort the values of one place
# into bins of equal width, and count the share $p_b$ of the runs that falls into bin $b$. Shannon's entropy is then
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

    def bits(values):
        return entropy(np.histogram(values, edges)[0], base=2)

    along_runs = {"input_core_dims": [["sample"]], "vectorize": True}
    return {
        name: xr.apply_ufunc(bits, train[name][field], **along_runs)
        for name in scenarios
    }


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
# The paper scales each field to lie between 0 and 1, removes no mean, and keeps modes to a tolerance of 10⁻⁴ for
# topography and 10⁻² for uplift. [A network](03_networks.ipynb) with *sigmoid* layers, whose activation is a tanh scaled to run from 0 to 1, predicts the modes' coefficients. Its table of
# networks was not available to us, so we found one for each scenario by [a search](10_tuning.ipynb) on the training
# runs' topography.
#
# Before all that, the paper sets uplift "smaller than 10⁻²" to zero, to remove rounding noise. We read that as
# magnitudes under 0.01 cm/yr. We train on the field with this threshold, and validate on what LaMEM gave.

# %%
tolerance = {"topography": 1e-4, "uplift": 1e-2}


def prepared(field):
    return field.where(abs(field) >= 0.1, 0) if field.name == "uplift" else field


def by_the_paper(runs, scenario):
    settings = network_settings(alps.LAMEM / f"{scenario}.yml", "topography")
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
    f"Here is the paper's puzzle again. In topography, the density scenario's error is "
    f"**{sci(rmse['topography', 'density'] / rmse['topography', 'viscosity'])} times** the viscosity scenario's. "
    "We come back to it below."
)

# %% [markdown]
# ### The modes
#
# A surrogate can only make sums of its modes, so they are worth a look.

# %% tags=["hide-input"]
show(
    maps.modes(
        papers["topography", "combined"].modes[[0, 1, 2, 3, 4, 5, 8, 14, -1]], 3
    ),
    "The first six modes of topography in the combined scenario, and three later ones.",
    alt="Nine maps, from the Alpine arc through geological patterns to speckle.",
)
counts = [papers["topography", name].n_modes for name in scenarios]
energy = [
    nirb.modes_needed(papers["topography", name].singular_values, 1e-2)
    for name in scenarios
]
say(
    "The paper's Eq. 6 for the tolerance cannot be meant as printed, since its inequality points the wrong way. We read "
    "it as a relative error, as in the first chapter. The density, viscosity and combined scenarios then need {}, {} and {} modes. "
    "Read as a share of the *squared* singular values, it would give {}, {} and {}. The paper has 20, 12 and 24.".format(
        *counts, *energy
    )
)

# %% [markdown]
# With no mean removed, the first mode is close to the mean height above the lowest point. The next few are the
# shapes of the slabs, the plate and the crust. The late ones are speckle, and no geology looks like that.
#
# ## The library's defaults
#
# The defaults remove the mean, apply no threshold, and predict the coefficients with Gaussian processes. To judge
# them we add the simplest rival, the *baseline*, which always answers with the mean of the training runs.

# %%
models = {(f, n): nirb.fit(train[n][f]) for f, n in cases}
errors = {(f, n): models[f, n].validate(validation[n][f]) for f, n in cases}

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
model = models["topography", "combined"]
chapter.explorer(
    model,
    "alps_lamem",
    title="Topography of the Alps in LaMEM",
    outlines=geography.outlines().values(),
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
# along a line through each scenario's parameters, and the same nine with other markers.
#
# At each place we take the difference of the two sets, and subtract the straight line that fits it best. That leaves
# residuals $r_i$ in $n$ runs. The line has used up two of the $n$ values, and a difference holds the noise of two runs.
# So the variance of one run's noise is
#
# $$
# \sigma^2 = \frac{1}{2\,(n - 2)} \sum_{i=1}^{n} r_i^2 .
# $$ (noise)

# %%
lines = xr.load_dataset(alps.LAMEM / "lines.nc").set_xindex("check")


def wiggles(field, scenario):
    """The residuals, on [run, place]."""
    ours = lines[field].sel(check=f"{scenario} line").values
    other = lines[field].sel(check=f"{scenario} line, other markers").values
    difference = (ours - other).reshape(len(ours), -1)
    straight = np.vander(np.arange(len(ours)), 2)
    return difference - straight @ np.linalg.lstsq(straight, difference)[0]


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


checks = xr.load_dataset(alps.LAMEM / "checks.nc").set_xindex("check")


def change_by(check, field="topography"):
    change = checks[field].sel(check=check) - checks[field].sel(check="reference")
    return np.sqrt((change**2).mean())


say(
    f"LaMEM's topography has a noise of **{sci(noise['topography', 'density'])} m** on the density line, and "
    f"**{sci(noise['topography', 'viscosity'])} m** on the viscosity line. The whole error is larger: other markers change the "
    f"reference run by {sci(change_by('other markers'))} m. Part of the noise is not the markers' doing, but comes from stopping "
    f"the linear solver early. A hundredth of our tolerance changes that run's topography by {sci(change_by('tighter solver'))} m, "
    f"and its uplift by {sci(change_by('tighter solver', 'uplift'))} mm/yr."
)

# %% [markdown]
# ### The same study without noise
#
# Now we repeat both scenarios with `relax`, for the very same parameters. These *twins* have the same driving forces,
# the same unsettled deep flow and the same sparse runs. If the first two reasons were enough, their surrogates would
# be as bad as LaMEM's.
#
# We also vary the number of runs. Error against the number of training runs is called a *learning curve*. We fit to
# random subsets, three of each size. A subset is a little less even than a hypercube of its own would be, so the curve
# errs on the safe side. ([`nirb.learning_curve`](16_spending_runs.ipynb) draws such a curve with no validation runs.)

# %%
studies = {}
for name in ("density", "viscosity"):
    studies["LaMEM", name] = train[name], validation[name]
    studies["relax", name] = simulate(f"alps_{name}")


def learning_curve(runs, unseen, fit=nirb.fit, sizes=(12, 25, 50, 100)):
    """The median validation error for each number of runs, and for all of them."""
    random, curve = np.random.default_rng(0), {}
    for size in (n for n in sizes if n < len(runs)):
        subsets = [runs[random.permutation(len(runs))[:size]] for _ in range(3)]
        curve[size] = np.median(
            [fit(subset).validate(unseen).rmse for subset in subsets]
        )
    return curve | {len(runs): fit(runs).validate(unseen).rmse.item()}


curves = {
    key: learning_curve(runs.topography, unseen.topography)
    for key, (runs, unseen) in studies.items()
}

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
    runs = studies[solver, name][0].topography.values
    anomalies = (runs - runs.mean(axis=0)).reshape(len(runs), -1)
    squares = np.linalg.svd(anomalies, compute_uv=False) ** 2
    right.semilogy(
        np.sqrt(np.cumsum(squares[::-1])[::-1] / anomalies.size)[:41], **style
    )
left.set(xlabel="training runs", ylabel="validation RMSE (m)")
left.set_xticks(list(curve), map(str, curve))
left.xaxis.minorticks_off()
right.set(xlabel="modes kept", ylabel="RMS of what they leave (m)")
figure.legend(loc="outside lower center", ncols=4)
show(
    figure,
    "Topography with and without markers. Left: learning curves of the defaults. Right: how fast the modes fade.",
    alt="The curves of relax keep falling. LaMEM's level off at a few metres.",
)
reached = {
    (f, *key): nirb.fit(runs[f]).validate(unseen[f]).rmse.item()
    for key, (runs, unseen) in studies.items()
    for f in units
}
chapter.table_of_rows(
    {
        f"{f} ({units[f]}), {name}": {
            "surrogate of LaMEM": sci(reached[f, "LaMEM", name]),
            "LaMEM's noise on the line": sci(noise[f, name]),
            "surrogate of relax": sci(reached[f, "relax", name]),
        }
        for f in units
        for name in ("density", "viscosity")
    }
)
with_markers, without = (
    reached["topography", solver, "density"] for solver in ("LaMEM", "relax")
)
viscous = curves["LaMEM", "viscosity"]
say(
    f"Without markers, the density scenario's error falls from {sci(with_markers)} to **{sci(without)} m**, so the physics and the "
    "sparse runs are not the cause, as far as `relax` has them. "
    f"Nor is it the count of runs: from 100 of them, the viscosity scenario has {sci(viscous[100])} m, and from 25 it has {sci(viscous[25])} m."
)
dense_report, viscous_report = (
    errors["topography", name] for name in ("density", "viscosity")
)
say(
    f"One more number is needed. The density runs differ from each other {sci(dense_report.baseline_rmse / viscous_report.baseline_rmse)} times as much as the "
    f"viscosity runs do. As a share of that spread, the two errors are {sci(100 * dense_report.rmse / dense_report.baseline_rmse)} % and "
    f"{sci(100 * viscous_report.rmse / viscous_report.baseline_rmse)} %."
)

# %% [markdown]
# So the answer has two parts. **Noise sets the size of both errors.** The two solvers agree on the first few modes. Then those of `relax` go on
# fading, while LaMEM's stop at a floor, and so does its error. That floor is about the noise that we measured. And **the density scenario
# is worse because more happens in it.** Its noise grows with its spread, so that in proportion it is no harder at all. The noiseless
# twins keep the same order, at a thousandth of the size.
#
# Why should densities make more noise? They move the surface and the rock by kilometres from run to run, and viscosities by a few
# hundred metres. So in the density scenario, different markers cross different cell walls in every run. The sparse runs then make it
# worse. Roughness is not random, and runs that lie close enough together can learn some of it, as the 200 runs of two parameters do
# for uplift. A hundred runs of six parameters cannot.
#
# This holds for our runs. The paper's cells are smaller, and `relax` lacks some of LaMEM's real physics too. But the remedy is
# cheap to test: look at the markers and the solver's tolerance before you blame the network, or buy more runs.
#
# ### Were 200 runs needed?
#
# The paper guessed that about a hundred runs would have done for the viscosity scenario. We can try its recipe on half
# of ours.

# %%
halved = learning_curve(
    train["viscosity"].topography,
    validation["viscosity"].topography,
    fit=lambda runs: by_the_paper(runs, "viscosity"),
    sizes=[100],
)
say(
    f"The error is {sci(halved[100])} m from 100 runs, and {sci(halved[200])} m from 200."
)

# %% [markdown]
# ## Speed, and when it pays
#
# A surrogate costs $N$ runs of $t_\text{run}$ each, and one fit. Each question that it answers saves one run, and
# costs a prediction. So it has paid for itself after
#
# $$
# n = \frac{N\, t_\text{run} + t_\text{fit}}{t_\text{run} - t_\text{prediction}}
# $$ (payback)
#
# questions. For any simulator that is worth replacing, that is barely more than $N$.

# %%
row = model.training_values[:1]
_, prediction = timed(lambda: model.evaluate(row), repeats=2000)
_, fitting = timed(lambda: nirb.fit(train["combined"].topography))

one_run = train["combined"].run_seconds.mean().item()
count = len(train["combined"].sample) + len(validation["combined"].sample)
pays_back = (count * one_run + fitting) / (one_run - prediction)

# %% tags=["hide-input"]
say(
    f"A run of LaMEM took {duration(one_run)}, and a prediction takes {duration(prediction)}: a speed-up of {sci(one_run / prediction)}. "
    f"The {count} runs and the fit of {duration(fitting)} have paid for themselves after {np.ceil(pays_back):.0f} questions. "
    "The paper's finer runs took eight hours and its predictions 2 to 3 ms, which is its speed-up of 10⁷."
)

# %% [markdown]
# ## Paper beside this book
#
# All our values here are for the paper's recipe. Where there are three, they belong to the density, the viscosity and the
# combined scenario. We chose our ranges to match the paper's magnitudes, so those are not listed.


# %% tags=["hide-input"]
def three(values, field, unit=""):
    named = (
        f"{name} {sci(values[field, name]) if unit else values[field, name]}"
        for name in scenarios
    )
    return ", ".join(named) + (f" {unit}" if unit else "")


def least_for_viscosity(values, field):
    return min(scenarios, key=lambda name: values[field, name]) == "viscosity"


paper = chapter.published("alps")["paper"]
modes = {case: papers[case].n_modes for case in cases}
bits = {(f, n): entropies[f][n].mean().item() for f, n in cases}
gap = (rmse["topography", "density"] / on_training["topography", "density"]) ** 2
miss = misses["topography", "density"]
smoothness = xr.corr(miss, miss.shift(x=1)).item()
sizes = [largest["topography", name] for name in scenarios]
chapter.compare(
    "2025",
    {
        "Modes of topography (Fig. 2)": (
            "density 20, viscosity 12, combined 24",
            three(modes, "topography"),
            verdict(
                all(map(near, counts, paper["topography_modes"])),
                "by over a factor of 1.5",
            ),
        ),
        "Topography needs the fewest modes for viscosity": (
            "yes",
            three(modes, "topography"),
            verdict(least_for_viscosity(modes, "topography"), "another needs fewer"),
        ),
        "Largest error in a run's topography (Fig. 2)": (
            "tens of m; for viscosity, m",
            three(largest, "topography", "m"),
            verdict(
                100 > max(sizes) > min(sizes[::2]) > 10 > sizes[1] > 1,
                "another order of magnitude",
            ),
        ),
        "Largest error in a run's uplift (Fig. 2)": (
            "under 1 mm/yr",
            three(largest, "uplift", "mm/yr"),
            verdict(all(largest["uplift", n] < 1 for n in scenarios), "it is larger"),
        ),
        **{
            f"The error in {f} is least for viscosity": (
                "yes",
                three(rmse, f, unit),
                verdict(least_for_viscosity(rmse, f), "another's is less"),
            )
            for f, unit in units.items()
        },
        "Topography, density scenario: validation MSE over training MSE": (
            "about 100",
            sci(gap),
            verdict(near(gap, 100, 10), "by over a factor of 10"),
        ),
        "The error has a pattern, and is not random noise": (
            "yes",
            f"neighbours' errors correlate at {sci(smoothness)}",
            verdict(smoothness > 0.5, "under 0.5"),
        ),
        "Uplift needs more modes for viscosity than for density": (
            "yes",
            three(modes, "uplift"),
            verdict(
                modes["uplift", "viscosity"] > modes["uplift", "density"],
                "it needs no more",
            ),
        ),
        "Uplift needs as many modes for density as combined": (
            "yes",
            three(modes, "uplift"),
            verdict(
                near(modes["uplift", "density"], modes["uplift", "combined"]),
                "by over a factor of 1.5",
            ),
        ),
        **{
            f"The entropy of {f} is least for viscosity (Fig. {number})": (
                "yes",
                three(bits, f, "bits"),
                verdict(least_for_viscosity(bits, f), "another's is less"),
            )
            for f, number in (("topography", 5), ("uplift", 6))
        },
        "About 100 viscosity runs would do": (
            "a guess",
            f"{sci(halved[100])} m from 100 runs, {sci(halved[200])} m from 200",
            verdict(halved[100] < 2 * halved[200], "the error more than doubles"),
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
#    do. The figure of fading modes has a bend about there. The later modes of `relax` come from the restoring force, which depends on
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

# %% [markdown] tags=["solution"]
# It does not. Marker noise sits on large values as much as on small ones. And the threshold adds a jump of 0.1 mm/yr along a
# line that moves from run to run, which is more noise.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Do the scenarios add up? · a small project
# :label: surface-superpose
#
# Could the two smaller ensembles replace the combined one? Predict the combined validation runs as the density
# surrogate, plus the viscosity surrogate, less the reference run. How wrong is that, for topography and for uplift?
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

# %% tags=["remove-input"]
chapter.end()
