# %% [markdown]
# # How far to trust a surrogate
#
# A water supplier asks whether a spill will reach an intake above the legal limit. A surrogate answers in a millisecond. But how wrong may *this* answer be? A validation error
# is one number for all questions, and it costs runs that we would rather have trained on.
#
# This chapter gets error bars from the training runs alone, tests whether they are honest, and shows where they stop being so.
#
# ```{admonition} What you will learn
# - How cross-validation gives a surrogate's error, and a map of it, with no extra simulation.
# - How to test error bars, by their coverage and by their width.
# - Why the library refuses to extrapolate.
# - Six ways in which a surrogate can be confidently wrong, and what the library does about each.
#
# You need [Gaussian processes](02_gaussian_processes.ipynb). Two examples come from [infiltration](04_infiltration.ipynb) and [the geothermal reservoir](05_geothermal.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import cdist

import nirb_core as nirb
from nirb_tools import chapter, run_once, simulate
from nirb_tools.chapter import expect, say, sci, show, table
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## A spill in a river
#
# To test an error bar we must know the truth, so our first simulator is a formula. A solute is spilt into a slow river. Its concentration $c$ obeys
#
# $$
# \frac{\partial c}{\partial t} + v \frac{\partial c}{\partial x} = D \frac{\partial^2 c}{\partial x^2} - k c .
# $$
#
# The current carries it with the speed $v$, eddies spread it with the dispersion coefficient $D$, and microbes break it down at the rate $k$. At first it is all at $x = 0$, and far away $c$ stays zero.
# We choose the spilt mass so that the area under $c(x)$ starts as one. The solution is a bell that drifts, widens and fades:
#
# $$
# c(x, t) = \frac{1}{\sqrt{4 \pi D t}} \exp\left( -\frac{(x - v t)^2}{4 D t} - k t \right) .
# $$
#
# Lengths are in km, times in days and concentrations in mg/l. All ranges on this page are our choice. We make two sets of runs: a few `plumes` to train on, and many `new` ones.
# A real study could not afford the second set, and we use it only to check our error bars.


# %%
def pulse(v, D, k, time, x):
    spread = 4 * D * time
    return np.exp(-((x - v * time) ** 2) / spread - k * time) / np.sqrt(np.pi * spread)


def run_all(simulator, design, **axes):
    """A snapshot set from a formula, with a run for each row of a table.

    Each parameter lies along the dimension `sample`, and each axis along its own.
    Xarray then evaluates the formula for all combinations in one call.
    """
    values = {name: xr.DataArray(design[name].values, dims="sample") for name in design}
    grid = {name: xr.DataArray(axis, {name: axis}) for name, axis in axes.items()}
    return simulator(**values, **grid).assign_coords(values).transpose("sample", *axes)


spill = [
    nirb.Parameter("v", 0.5, 1.2),
    nirb.Parameter("D", 0.01, 0.05),
    nirb.Parameter("k", 0, 2),
]
river = {"time": np.linspace(0.2, 2, 10), "x": np.linspace(0, 3, 120)}
plumes = run_all(pulse, nirb.latin_hypercube(spill, 40), **river)
new = run_all(pulse, nirb.random_design(spill, 500), **river)  # only for checks

# %% tags=["hide-input"]
middle = {p.name: (p.low + p.high) / 2 for p in spill}
figure, axes = plt.subplots(figsize=(7, 3.2))
sketch = axes.inset_axes(
    (0, 1.04, 1, 0.16), xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[]
)
sketch.set_facecolor("#dbe9f5")
sketch.plot(0, 0.5, "C1*", ms=14, clip_on=False, zorder=5)
sketch.text(0.03, 0.5, "spill at t = 0", va="center")
sketch.text(0.5, 0.5, r"current v $\longrightarrow$", ha="center", va="center")
sketch.text(0.98, 0.5, "c = 0 far away", ha="right", va="center")
axes.set_xlim(river["x"][[0, -1]])
for time in river["time"][[0, len(river["time"]) // 3, -3]]:
    axes.plot(
        river["x"], pulse(**middle, time=time, x=river["x"]), label=f"day {time:.1f}"
    )
axes.set(xlabel="distance downstream (km)", ylabel="concentration (mg/l)")
axes.legend()
show(
    figure,
    "The river, and the spill at three times for the middle of the ranges.",
    alt="A sketch of a river with a spill at its left end, above three bells that grow lower and wider downstream.",
)

# %% [markdown]
# The speed decides where the bell is, so a small error in the surrogate's response to $v$ misplaces it. We expect errors to be largest on its flanks.
#
# ## Error bars by hand
#
# A Gaussian process comes with a variance. But that variance knows nothing of the modes that were dropped, and is only as right as the kernel. Other regressors, such as networks, have none at all. So we measure the size of the errors instead.
#
# ### Step 1: leave runs out
#
# Deal the training runs into ten groups, called *folds*. Leave one fold out, build the modes and the regression from the rest, and predict the missing runs. After ten rounds, every run has been predicted by a surrogate
# that never saw it. This is *ten-fold* [*cross-validation*](../book/glossary.md#cross-validation).
#
# Two keywords are new. `transform="none"` takes the modes of the field itself, where the library might take those of its root or logarithm, as we will see later. And a left-out run may lie just outside the span of the others, so we allow that with `extrapolate=True`.


# %%
def rms(field):
    """The root mean square of each run."""
    return np.sqrt((field**2).mean(field.dims[1:]))


fold = np.arange(len(plumes)) % 10
left_out = xr.zeros_like(plumes)
for i in range(10):
    held = plumes[fold == i]
    others = nirb.fit(plumes[fold != i], transform="none")
    left_out[fold == i] = (others.predict(held, extrapolate=True) - held).values

plain = nirb.fit(plumes, transform="none")
true_error = plain.predict(new, extrapolate=True) - new

# %% tags=["hide-input"]
naive, true_rmse = (np.sqrt(np.mean(e.values**2)) for e in (left_out, true_error))
say(
    f"The left-out runs have an RMSE of {sci(naive)} mg/l. The surrogate of all {len(plumes)} runs has {sci(true_rmse)} mg/l on the new ones."
)
expect(naive > true_rmse, "left-out runs have larger errors than new ones")

# %% [markdown]
# ### Step 2: allow for the distance
#
# The left-out [RMSE](../book/glossary.md#rmse) is too gloomy. Taking a run out opens a hole in the design, and we test in the very middle of that hole. A new question is usually closer to some run. We need a measure of
# how isolated a point $\mu$ of the parameters is, and a Gaussian process has one: its posterior variance $V(\mu)$, which depends only on where the runs are. It is zero at a run, and rises towards one far from all of them.
# We use the formula of [chapter 2](02_gaussian_processes.ipynb), $V = 1 - k_*^T K^{-1} k_*$, with Cauchy's kernel and an amplitude of one. We scale each range to run from 0 to 1, and give $v$ the shortest length scale,
# since it matters most. A new point gets its variance from all runs. A left-out run $i$ gets its variance $V_i$ from the runs outside its fold, just as it got its prediction.


# %%
def places(runs, lengths=(0.5, 1.5, 1.5)):
    """The runs' parameters, measured in length scales."""
    return np.column_stack([p.to_unit(runs[p.name]) for p in spill]) / lengths


def kernel(a, b):
    return 2 / (2 + cdist(a, b) ** 2)  # Cauchy's


def variance(known, asked):
    k_new = kernel(known, asked)
    return 1 - np.sum(k_new * np.linalg.solve(kernel(known, known), k_new), axis=0)


mu, mu_new = places(plumes), places(new)
V_new, V_left_out = variance(mu, mu_new), np.zeros(len(mu))
for i in range(10):
    V_left_out[fold == i] = variance(mu[fold != i], mu[fold == i])

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6, 3.2))
axes.loglog(V_new, rms(true_error), ".", color="0.7", ms=4, label="new runs")
axes.loglog(V_left_out, rms(left_out), "o", ms=5, label="left-out runs")
ends = np.array([V_new.min(), V_left_out.max()])
factor = np.median(rms(left_out) / np.sqrt(V_left_out))
axes.loglog(
    ends, factor * np.sqrt(ends), "k", lw=1, label="in proportion to $\\sqrt{V}$"
)
axes.set(xlabel="posterior variance V", ylabel="RMSE of a run (mg/l)")
axes.legend()
show(
    figure,
    "The more isolated a run, the larger its error. A real study would know only the left-out runs.",
    alt="A grey cloud rises to the right along a line. Larger dots lie along its upper right part.",
)
expect(
    np.corrcoef(np.log(V_new), np.log(rms(true_error)))[0, 1] > 0.4
    and np.median(V_left_out) > np.median(V_new),
    "errors grow with the variance, and left-out runs have the larger variances",
)

# %% [markdown]
# Both kinds of run follow the same trend, and the left-out ones lie further along it. The trend is what a Gaussian process expects: a squared error in proportion to $V$. The scatter around it is wide, partly because the field is
# harder in some places, such as where the bell is narrow. The ratio $e_i^2 / V_i$, where $e_i$ is the RMSE of the left-out run $i$, says how hard the field is around that run. So each new point takes that ratio from the *nearest* left-out run, and multiplies it by its own variance:
#
# $$
# e(\mu)^2 = e_i^2\; \frac{V(\mu)}{V_i} .
# $$ (trust-carry)
#
# The mean of that over many random points estimates the surrogate's squared error. It needs their parameters, but no simulation of them.

# %%
nearest = cdist(mu_new, mu).argmin(axis=1)
carried = rms(left_out).values[nearest] ** 2 * V_new / V_left_out[nearest]
estimate = np.sqrt(carried.mean())

# %% [markdown]
# ### Step 3: a map
#
# An error bar should also say *where* the field is uncertain. Divide each left-out run's field of errors by its $\sqrt{V_i}$, which puts isolated and crowded runs on an equal footing. Then take the root mean square over the runs, in each cell and at each time.
# That gives a map $m$ of the error to expect at a variance of one. The standard deviation of a prediction is that map, scaled to its own variance:
#
# $$
# s(x, t; \mu) = \sqrt{V(\mu)}\; m(x, t) .
# $$ (trust-bars)
#
# If errors were normally distributed, 95 % of them would lie within $\pm 1.96\, s$. The share that really does is the band's [*coverage*](../book/glossary.md#coverage).

# %%
m = np.sqrt(np.mean(left_out.values**2 / V_left_out[:, None, None], axis=0))
s = np.sqrt(V_new)[:, None, None] * m
covered = np.mean(abs(true_error.values) <= 1.96 * s)

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        "plain mean of the left-out errors": {
            "RMSE (mg/l)": naive,
            "coverage (%)": None,
        },
        "by hand": {"RMSE (mg/l)": estimate, "coverage (%)": 100 * covered},
        "the library": {
            "RMSE (mg/l)": plain.cross_validation.rmse,
            "coverage (%)": 100 * plain.coverage(new).coverage,
        },
        "truth, and the aim": {"RMSE (mg/l)": true_rmse, "coverage (%)": 95},
    }
)
expect(
    abs(np.log(estimate / true_rmse)) < np.log(naive / true_rmse)
    and 0.7 < covered < 0.95,
    "our estimate is nearer to the truth than the plain mean, and our band is a little too narrow",
)

# %% [markdown]
# The *plain mean* in this table is the left-out RMSE of step 1, with no allowance for distance. Our few lines come nearer to the truth than it does, and the band holds most errors.
# It holds fewer than 95 %, and each of our short cuts can add to that. One map must serve all runs, although each has its bell in another place. That map comes from few runs. And our band shrinks to nothing near a run, while the true error does not.
#
# The library's `cross_validation` and `uncertainty` follow the same steps, with these additions:
#
# - The [likelihood](../book/glossary.md#likelihood) chooses the length scales.
# - A constant is added to $V$, as a floor for errors that no nearby run removes, such as those of the dropped modes.
# - The band grows a little more slowly than $\sqrt V$, since the process knows only roughly where errors are largest. Beyond the ranges it grows faster, because nothing was measured there.
# - The map is scaled until the band covers 95 % of the left-out errors. With few runs, the worst of them would decide that alone. So with fewer than 60 runs, two more things help to set the band's width: the estimate of step 2, and the Gaussian process's own variance.
# - Between the stored times there is a further term, which is estimated by leaving one time out.
#
# ## A real simulator
#
# Here are the library's error bars for the water that soaks into layered soil. The field is the *pressure head*, the water's pressure as the height of a column of water. `uncertainty` returns the standard deviation $s$, and takes only the parameters from the runs that we give it.

# %%
train, validation = (runs.pressure_head for runs in simulate("infiltration"))
model = nirb.fit(train)

error = model.predict(validation) - validation
deviation = model.uncertainty(validation)
day = 12

# %% tags=["hide-input"]
order = np.argsort(rms(error).values)
chosen = {"the median run": order[len(order) // 2], "the worst run": order[-1]}
lines = [
    Row(
        {
            f"{name}: size of the error": abs(error[i].sel(time=day, method="nearest")),
            "standard deviation": deviation[i].sel(time=day, method="nearest"),
        },
        "cm",
        maps.from_zero,
    )
    for name, i in chosen.items()
]
show(
    maps.rows(*lines),
    f"The error in pressure head on day {day} of two validation runs, beside the error bars.",
    alt="Error maps with a few dark patches, beside more even maps of standard deviation.",
)

# %% [markdown]
# The true errors gather in a few places, such as along a wetting front that is slightly misplaced. The standard deviation is more even, and has much the same pattern for both runs, since it marks where errors are in general. What changes from run to run is its size: note that each row has its own colour scale.
# No error bar can say just where one prediction is wrong, and by how much. If it could, we would mend the prediction.
#
# ## Are they honest?
#
# Coverage alone is easy to buy with a huge band. So we test three things on validation runs: the coverage, the standard deviation divided by the true RMSE, and the estimated RMSE divided by the true one. Both ratios should be near one.
# We try four of the book's studies. The method should work for any regressor, so we also fit the Alps with a polynomial, and with `"rbf"`, the radial basis functions of [chapter 4](04_infiltration.ipynb).

# %%
fields = {
    "geothermal_convecting": "temperature",
    "salt_dome": "temperature",
    "alps_combined": "topography",
}
tests = {"infiltration, pressure head": (model, validation)}
for study, name in fields.items():
    known, unseen = (runs[name] for runs in simulate(study))
    tests[f"{study}, {name}"] = nirb.fit(known), unseen

known, unseen = (runs.topography for runs in simulate("alps_combined"))
for name in ("rbf", "polynomial"):
    tests[f"alps_combined, by {name}"] = nirb.fit(known, regressor=name), unseen

# %% tags=["hide-input"]
rows = {}
for name, (fitted, runs) in tests.items():
    band = fitted.coverage(runs)
    rows[name.replace("_", " ")] = {
        "validation runs": len(runs),
        "coverage (%)": 100 * band.coverage.item(),
        "in the worst run (%)": 100 * band.run_coverage.min().item(),
        "deviation over RMSE": (band.deviation / band.rmse).item(),
        "estimated over true RMSE": (fitted.cross_validation.rmse / band.rmse).item(),
    }
chapter.table_of_rows(rows)


def span(column):
    values = [row[column] for row in rows.values()]
    return f"{sci(min(values))} to {sci(max(values))}"


say(
    f"The bands cover {span('coverage (%)')} % of the values. The standard deviations are {span('deviation over RMSE')} times the true RMSE, "
    f"and the estimates {span('estimated over true RMSE')} times."
)

# %% [markdown]
# Do not expect 95 and 1 exactly, for two reasons.
#
# *Errors come by the run.* A prediction is a sum of modes with slightly wrong coefficients, so its cells are wrong together. This test therefore has only as many independent samples as it has
# runs, however many cells they have, and one unlucky run in ten moves the coverage by several points. The same holds for the left-out runs behind the bars.
#
# *A few runs make most of the RMSE.* On a smooth field, the error in a corner of the ranges can be many times the typical one. The estimate counts those corners, but a handful of validation runs will often miss them.
# Even with well-spread runs, read an RMSE as good to about a factor of two.
#
# ## Extrapolation
#
# In the geothermal reservoir, a layer's *Rayleigh number* Ra measures buoyancy against conduction. Above a threshold the water in it *convects*: it circulates, and carries extra heat to the top.
# We fit a surrogate of that heat flux to runs in which the middle layer always convects. Let us leave that range in both directions, with
# `extrapolate=True`, and check against the simulator.

# %%
flux = nirb.fit(simulate("geothermal_convecting")[0].top_flux)
outer = {"ra_top": 2.5, "ra_base": 2.5}
checked = np.array([10, 30, 50, 65, 80, 100, 130, 170, 200, 220, 240])
true = [
    run_once("geothermal_convecting", **outer, ra_middle=ra).top_flux[-1].item()
    for ra in checked.tolist()
]

ra = np.linspace(checked.min(), checked.max(), 70)
query = outer | {"ra_middle": ra}
predicted = flux.predict(query, extrapolate=True)[:, -1]  # at the last time
band = 1.96 * flux.uncertainty(query, extrapolate=True)[:, -1]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
left.fill_between(ra, predicted - band, predicted + band, alpha=0.25)
left.plot(ra, predicted, label="surrogate, with its band")
left.plot(checked, true, "ko", label="simulator")
left.set_ylabel("heat flux through the top (dimensionless)")
left.legend()
there = flux.predict(outer | {"ra_middle": checked}, extrapolate=True)[:, -1]
misses = abs(there.values - true)
right.semilogy(ra, band, label="half the 95 % band")
right.semilogy(checked, misses, "ko", label="true error")
right.set_ylabel("error in the heat flux")
right.legend()
trained = flux.inputs[flux.parameters.index("ra_middle")]
for axes in (left, right):
    axes.axvspan(trained.low, trained.high, color="0.93", zorder=0)
    axes.set_xlabel("Rayleigh number of the middle layer")
show(
    figure,
    "The last stored time, inside the training range (grey) and outside it. Towards the left, convection stops, and the flux settles at that of conduction.",
    alt="The surrogate follows the simulator in the grey range and leaves it where convection stops.",
)
inside = (checked >= trained.low) & (checked <= trained.high)
say(
    f"Inside the range, the largest of these errors is {sci(misses[inside].max(initial=0))}. At Ra = {checked.min()} it is {sci(misses[checked.argmin()])}, "
    f"where the band is ± {sci(band[0])}."
)
expect(band[0] > 3 * band.min(), "the band widens outside the range")

# %% [markdown]
# To the right of the range the physics stays the same, and the surrogate can carry its trend on for a while. To the left it does not. The band does widen there, but it would do so whatever the physics: it knows only the distance from the runs. If it holds the truth, that is luck. Nothing in runs
# that all convect says that convection will stop. That is why a query outside the ranges is refused unless you insist.
#
# One more limit holds everywhere. These error bars measure the distance from surrogate to *simulator*. The distance from simulator to Earth is
# another matter, and usually far larger: see [calibration](15_calibration.ipynb).
#
# ## Six ways to be confidently wrong
#
# The studies of this book have well-spread runs, even time steps and no failed simulations. Yours may not. Each failure below gives a
# plausible answer and no error message, unless something looks for it. The simulators here are formulas, so we always know the truth.
#
# ### 1. A concentration below zero
#
# To put the river's bell in one place, the modes must cancel everywhere else, and they never do so exactly. The ripples that remain are small beside
# the peak, so the RMSE hardly sees them. But a limit for drinking water may be a ten-thousandth of the peak. Compare our surrogate with the library's default.

# %%
rooted = nirb.fit(plumes)
asked = {"v": 0.8, "D": 0.02, "k": 1.0, "time": 1.0}
rooted

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.plot(river["x"], pulse(**asked, x=river["x"]), "0.75", lw=5, label="simulator")
axes.plot(river["x"], plain.predict(asked, True), "C1", label="modes of the field")
axes.plot(river["x"], rooted.predict(asked, True), "C0", label="default")
axes.set_yscale("symlog", linthresh=1e-5)
axes.set(xlabel="distance (km)", ylabel="concentration (mg/l)")
axes.legend()
show(
    figure,
    f"One spill on day {asked['time']:g}. The axis is logarithmic on both sides of zero.",
    alt="One prediction swings above and below zero beside the pulse. The other follows the simulator down to zero.",
)
negative = [(fit.predict(new, extrapolate=True) < 0).mean() for fit in (plain, rooted)]
relative = [fit.validate(new).relative_error for fit in (plain, rooted)]
say(
    f"With modes of the field itself, {100 * negative[0]:.0f} % of the predicted values are negative, and the typical relative error is "
    f"{sci(100 * relative[0])} %. By default they are {100 * negative[1]:.0f} % and {sci(100 * relative[1])} %."
)
expect(rooted.reduced.transform.power < 1, "the default takes a root or the logarithm")

# %% [markdown]
# The model's summary, above the figure, shows what `fit` did. It saw that many values come close to zero and none falls below, and took zero for a bound. Then it tried the square root, the fourth
# root and the logarithm of the field on left-out runs. A root lifts the small values, so that the [POD](../book/glossary.md#pod) cares about them. And undoing it flattens the ripples: when a predicted fourth root is
# raised to the fourth power, a ripple of 0.01 becomes one of $10^{-8}$.
#
# ### 2. A parameter on the wrong scale
#
# A regressor assumes that the field changes at about the same pace all over a range. But the thickness of a layer into which heat or solute has diffused goes with the diffusivity as
# $\sqrt D$, so it grows by the same factor from $D = 0.05$ to 0.5 as from 1 to 10. If $D$ was sampled evenly, the first of those steps gets only a few per
# cent of the runs. In $\log D$ both steps are equally long. Our formula is a profile across such a layer, at the wall $x = 0$ of a slab whose `length` is a second parameter.


# %%
def layer(D, length, x):
    return 1 - np.exp(-length * x / np.sqrt(D))


box = [nirb.Parameter("D", 0.05, 10), nirb.Parameter("length", 1, 2)]
x = np.linspace(0, 1, 30)
layers = run_all(layer, nirb.latin_hypercube(box, 40), x=x)
fresh = run_all(layer, nirb.random_design(box, 200), x=x)
fits = {
    "$D$ as it was sampled": nirb.fit(layers, scales={"D": "linear"}, transform="none"),
    "the scale that the fit chose": nirb.fit(layers, transform="none"),
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 3.2))
for style, (name, fitted) in zip(("C1x", "C0."), fits.items(), strict=True):
    axes.loglog(fresh.D, fitted.validate(fresh).run_rmse, style, label=name)
axes.set(xlabel="diffusivity $D$ (dimensionless)", ylabel="RMSE of a new run")
axes.legend()
show(
    figure,
    "The same training runs, seen on two scales.",
    alt="Errors rise towards small diffusivities, and are lower on the chosen scale.",
)
sampled, found = (fitted.validate(fresh).rmse for fitted in fits.values())
say(
    f"The RMSE is {sci(sampled)} on the sampled scale, and {sci(found)} on the chosen one."
)
expect(found < sampled, "the fit chooses a better scale")

# %% [markdown]
# At large $D$ the runs are dense, and the two fits agree. At small $D$ few runs must cover a rapid change, and there the scale makes a large difference. The default Gaussian process therefore tries a logarithmic scale for a parameter that was sampled on a linear one, and the other way round. It keeps the change if the likelihood is clearly higher. That changes only how
# the regressor sees $D$. Its distribution, from which the analyses draw, stays as you stated it.
#
# ### 3. One bad run
#
# Suppose that one simulation in forty crashed, and left its array of zeros behind. The regressor must either bend to reach that run, or take
# all runs for noisy. Either way it spoils predictions far from the bad run too.

# %%
bad = 7
spoilt = layers.copy()
spoilt[bad] = 0
try:
    nirb.fit(spoilt)
except ValueError as refusal:
    say(f"> {refusal}")

# %% tags=["hide-input"]
fits = {
    "with the bad run": nirb.fit(spoilt, keep=[bad]),
    "without it": nirb.fit(spoilt.drop_sel(sample=bad)),
}
figure, axes = plt.subplots(figsize=(7, 3.2))
for colour, (name, fitted) in zip(("C1", "C0"), fits.items(), strict=True):
    axes.semilogy(fresh.D, fitted.validate(fresh).run_rmse, ".", c=colour, label=name)
axes.axvline(spoilt.D[bad], color="0.5", lw=1)
axes.set(xlabel="diffusivity $D$ (dimensionless)", ylabel="RMSE of a new run")
axes.legend()
show(
    figure,
    "What one bad run costs. The line marks its diffusivity.",
    alt="With the bad run, errors are far larger over the whole range.",
)
kept, dropped = (fitted.validate(fresh).run_rmse.median() for fitted in fits.values())
say(f"The bad run makes the median error {sci(kept / dropped)} times as large.")

# %% [markdown]
# The figure shows what happens if we overrule the refusal and keep the run: errors rise over the whole range, and not only near the line.
#
# To find such a run, `fit` predicts each one from the others. To be far off is not enough for a refusal, since a sound run may be the only one beyond a threshold. It must
# also bear the mark of a fault. It may hold a *fill value*, such as the −9999 that stands for missing data, or one value everywhere. It may be off by a factor such as 1,000, which points to other units.
# Or it may have been filed under another run's parameters. To detect that, `fit` tries exchanging pairs of runs, and objects if one exchange makes the whole set far more probable.
#
# ### 4. A grid of runs
#
# Three values of each parameter, in all combinations, look like a thorough study. But 27 such runs show each parameter at only three places, where
# a Latin hypercube shows it at 27. And a run that is left out of a grid is easy to predict, because every one of its values occurs in eight other
# runs. Plain cross-validation then promises far too much.
#
# Our example is the warming with the depth $x$ in a crust. It grows with the heat `flow` from below and with the crust's own radioactive `heating`, and is inversely proportional to the conductivity. Three values cannot pin down that last curve.


# %%
def geotherm(flow, conductivity, heating, x):
    return (flow * x + heating * x * (2 - x)) / conductivity


box = [
    nirb.Parameter("flow", 40, 80),
    nirb.Parameter("conductivity", 1, 4),
    nirb.Parameter("heating", 5, 25),
]
levels = xr.Dataset(coords={p.name: np.linspace(p.low, p.high, 3) for p in box})
combinations = levels.coords.to_index().to_frame()  # a table with a row for each
gridded = nirb.fit(run_all(geotherm, combinations, x=x), transform="none")

# %% tags=["hide-input"]
line = {name: values.values[len(values) // 2] for name, values in levels.coords.items()}
dots = geotherm(**line | {"conductivity": levels.conductivity}, x=x[-1])
line["conductivity"] = np.linspace(*levels.conductivity.values[[0, -1]], 60)
curve, width = gridded.predict(line)[:, -1], 1.96 * gridded.uncertainty(line)[:, -1]
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.fill_between(curve.conductivity, curve - width, curve + width, alpha=0.25)
axes.plot(curve.conductivity, curve, label="surrogate, with its band")
axes.plot(curve.conductivity, geotherm(**line, x=x[-1]), "k--", label="simulator")
axes.plot(levels.conductivity, dots, "ko")
axes.set(xlabel="conductivity (W/m/K)", ylabel=f"warming at {x[-1]:g} km depth (K)")
axes.legend()
show(
    figure,
    "Along one line of the grid. The dots are all that the runs show of the conductivity.",
    alt="The surrogate passes through three dots and misses the simulator between them.",
)
fresh = run_all(geotherm, nirb.random_design(box, 200), x=x)
tested = gridded.coverage(fresh)
spread_out = nirb.fit(
    run_all(geotherm, nirb.latin_hypercube(box, len(gridded.training_values)), x=x),
    transform="none",
)
say(
    f"The median error of a left-out run is {sci(gridded.cross_validation.run_rmse.median())} K, but new runs have an RMSE of {sci(tested.rmse)} K. "
    f"The library expects {sci(gridded.cross_validation.rmse)} K, and its band covers {100 * tested.coverage:.0f} % of their values. A hypercube of as many runs errs by {sci(spread_out.validate(fresh).rmse)} K."
)

# %% [markdown]
# The surrogate is right at the dots and wrong between them, where no left-out run lies. On a grid the library therefore leaves out all the runs that share a value, or *level*, and carries their errors over by {eq}`trust-carry`.
# The variances of those runs differ greatly from those of new points, so the result is rough. The same is true of runs that come in tight clusters. On such
# designs the library therefore makes the band wider than that estimate alone would, and lets the Gaussian process's own variance count too.
#
# Even so, the band will be too wide for some fields and too narrow for a few. No method can avoid that. Write $k$ for the conductivity, and add any multiple of $(k - 1)(k - 2.5)(k - 4)$ to our formula.
# That is zero at all three levels, so the 27 runs stay as they are, and with them the surrogate and its band. But the true error can now have any size. Only a run *between* the levels can tell these simulators apart.
#
# So if you already have a grid, add a few such runs. `suggest`, the subject of [a later chapter](16_spending_runs.ipynb), puts them where the surrogate knows least.
# They lie on none of the grid's lines, just like the points that we shall ask about. The library notices that, and now judges the error by leaving out these runs alone.

# %%
between = nirb.suggest(gridded, 8)
mended = nirb.fit(
    run_all(geotherm, pd.concat([combinations, between], ignore_index=True), x=x),
    transform="none",
)

# %% tags=["hide-input"]
retested = mended.coverage(fresh)
chapter.table_of_rows(
    {
        name: {
            "RMSE on new runs (K)": band.rmse,
            "expected RMSE (K)": surrogate.cross_validation.rmse,
            "coverage (%)": 100 * band.coverage,
        }
        for name, surrogate, band in [
            ("the grid", gridded, tested),
            (f"with {len(between)} runs between its levels", mended, retested),
        ]
    }
)
expect(retested.rmse < tested.rmse / 10, "a few runs between the levels help greatly")

# %% [markdown]
# These few runs cut the error more than tenfold, because they show the curve that the three levels hid. The estimate follows it down.
#
# A grid of only two levels has no inner level to leave out, and nothing in its runs says whether the field is straight or curved. Then the library refuses to give error bars, or any analysis that needs them.
#
# ### 5. Between uneven times
#
# In a pumping test, a well is pumped and the fall of the water level nearby, the *drawdown*, is recorded at times that grow by a constant factor. It follows the solution of [Theis (1935)](https://doi.org/10.1029/TR016i002p00519), which soon grows as $\log t$.
# Its parameter is the *transmissivity*, which says how easily the aquifer passes water, and `exp1` is the exponential integral.
#
# Between the stored times a surrogate must interpolate. The usual tool is a *cubic spline*, a chain of cubic polynomials that join smoothly. But a
# spline carries the steep slope of each short step on into the next long one.

# %%
from scipy.interpolate import CubicSpline
from scipy.special import exp1


def drawdown(transmissivity, time):
    return exp1(1 / (4 * transmissivity * time)) / transmissivity


stored = np.logspace(-1, 3, 5)
wells = nirb.latin_hypercube([nirb.Parameter("transmissivity", 1, 2)], 12)
pumping = nirb.fit(run_all(drawdown, wells, time=stored))
aquifer = 1.5

# %% tags=["hide-input"]
times = np.geomspace(stored[0], stored[-1], 200)
spline = CubicSpline(stored, drawdown(aquifer, stored))(times)
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.semilogx(times, drawdown(aquifer, times), "0.75", lw=5, label="simulator")
axes.plot(times, spline, "C1", label="a spline in time")
predicted = pumping.predict({"transmissivity": aquifer, "time": times}, True)
axes.plot(times, predicted, "C0", label="default")
axes.plot(stored, drawdown(aquifer, stored), "ko")
axes.set(xlabel="time (min)", ylabel="drawdown (m)", ylim=(-2, 10))
axes.legend(loc="upper left")
show(
    figure,
    f"The dots are the stored times. The spline in time is off by up to {sci(abs(spline - drawdown(aquifer, times)).max())} m.",
    alt="One curve swings out of the frame between the dots. The other follows the simulator.",
)

# %% [markdown]
# The spline passes through every dot, and is absurd between them. Where steps are uneven, `fit` also tries a spline in the logarithm of time, a spline in pieces, and straight lines. Of those that do not
# overshoot, it keeps the one that best predicts a stored time that was left out.
#
# ### 6. The answer to another question
#
# A [calibration](15_calibration.ipynb) finds the parameters that fit some observations best, even if they fit terribly. It is told the observations' standard deviation, `sigma`. Let us hand a model in kelvin some
# temperatures in degrees Celsius. One corner of the ranges is then so much better than all others that the calibration would report those parameters as all but certain.

# %%
design = nirb.latin_hypercube(box, 27)
kelvin = nirb.fit(283.15 + run_all(geotherm, design, x=x))
celsius = 10 + geotherm(60, 2.5, 15, xr.DataArray(x, {"x": x})[::4])
try:
    nirb.calibrate(kelvin, celsius, sigma=0.3)
except ValueError as refusal:
    say(f"> {refusal}")

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.plot(x, kelvin.predict(design).T, "C0", lw=0.6)
axes.plot([], [], "C0", label="the training runs")
axes.plot(celsius.x, celsius, "C1o", label="the observations")
axes.set(xlabel="depth (km)", ylabel="temperature (K or °C)")
axes.legend()
show(
    figure,
    "Always draw the observations among the runs before you calibrate.",
    alt="A fan of curves, and a row of dots far below all of them.",
)

# %% [markdown]
# The gap is far larger than the spread of the runs, so no parameters could close it. A calibration that goes through returns its `residual` at each observation and their `misfit` in standard deviations, which should be near 1.
# [Sobol indices](14_sensitivity.ipynb) have the same weakness: they are shares of a variance, and add up to something whatever the surrogate is
# worth. So the library refuses them for a surrogate that hardly beats the mean run, and for parameters that were not varied independently.
#
# ## Summary
#
# - Cross-validation over whole runs gives error bars for any regressor, at the cost of ten fits.
# - Among well-spread runs, a left-out run is more isolated than a new one, and its error is too gloomy. On grids and in clusters it is too hopeful. The posterior variance allows for that, in clusters only in part.
# - Judge error bars by coverage *and* width, and remember that the test has only as many samples as runs.
# - They hold inside the ranges, and for the simulator only.
# - A small RMSE does not rule out negative concentrations, a bad run, or nonsense between levels and times. Look at the model's summary, and at the fields.
#
# ## Further reading
#
# - [Bastos and O'Hagan (2009)](https://doi.org/10.1198/TECH.2009.08019) give more tests of a Gaussian process on validation runs, some of which allow for errors that go together.
# - [Roberts et al. (2017)](https://doi.org/10.1111/ecog.02881) show how random folds understate the error of structured data, and leave out blocks instead, as we do with levels.
# - [Milà et al. (2022)](https://doi.org/10.1111/2041-210X.13851) meet our second step's problem in mapping. They choose the folds so that left-out points are as isolated as those to be predicted.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Carrying errors over · pencil and paper, 15 minutes
# :label: trust-pencil
#
# 1. Two left-out runs have errors of 6 m and 2 m, at variances of 0.09 and 0.04. All new points have a variance of 0.01. A fifth of them lie nearest to the first run, and the rest to the second.
#    What is the plain RMSE of the two, and what does {eq}`trust-carry` give?
# 2. A band is honest: it holds a run with a probability of 95 %. But the cells of a run are all inside it or all outside. How likely are ten validation runs to show a coverage of 100 %? And of 80 % or less?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-pencil
# :class: dropdown
# ```
#
# 1. The plain RMSE is $\sqrt{(36 + 4) / 2} = 4.5$ m. Carried over, the squares are $36 \times 0.01 / 0.09 = 4$ and $4 \times 0.01 / 0.04 = 1$, so the estimate is $\sqrt{0.2 \times 4 + 0.8 \times 1} = 1.3$ m.
# 2. All ten are inside with a probability of $0.95^{10} = 0.599$, and exactly nine with $10 \times 0.95^9 \times 0.05 = 0.315$. That leaves 0.086 for 80 % or less. Ten runs can hardly tell a good band from a poor one.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Other bands · 10 minutes
# :label: trust-bands
#
# The bars are scaled to make the 95 % band right. If the errors were normal, the bands of 1 and 3 deviations would hold 68 and 99.7 %. Do they,
# for infiltration? You have its `error` and `deviation` already.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-bands
# :class: dropdown
# ```

# %% tags=["solution"]
scores = abs(error[:, 1:] / deviation[:, 1:])  # day 0 has no error
table(
    {
        "deviations": [1, 2, 3],
        "normal (%)": [68.3, 95.4, 99.7],
        "found (%)": [100 * (scores < k).mean().item() for k in (1, 2, 3)],
    }
)
expect(
    (scores < 1).mean() > 0.683 and (scores < 3).mean() < 0.997, "the tails are heavy"
)

# %% [markdown] tags=["solution"]
# Most errors are tiny and a few are large, so the tails are heavier than a normal distribution's. Do not read three deviations as certainty.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A hole in the design · 15 minutes
# :label: trust-gap
#
# Fit Alpine topography without the runs whose `eta_asthenosphere` lies between 2 and 5 × 10²⁰ Pa s. Plot the mean deviation along that parameter,
# for this model and for the complete one. The training runs are still in `known`. Hold the other parameters at their medians.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-gap
# :class: dropdown
# ```

# %% tags=["solution"]
eta = np.geomspace(1e20, 1e21, 40)
line = {
    name: known[name].median().item()
    for name in known.coords
    if name.startswith(("rho", "eta"))  # the densities and the viscosities
}
kept = (known.eta_asthenosphere < 2e20) | (known.eta_asthenosphere > 5e20)

figure, axes = plt.subplots(figsize=(6, 3))
for name, runs in {"all runs": known, "with a hole": known[kept]}.items():
    axes.semilogx(
        eta,
        nirb.fit(runs).uncertainty(line | {"eta_asthenosphere": eta}).mean(("y", "x")),
        label=name,
    )
axes.set(
    xlabel="viscosity of the asthenosphere (Pa s)",
    ylabel="standard deviation (m)",
    ylim=(0, None),
)
axes.legend()
show(
    figure,
    "The error bars along one parameter.",
    alt="The model with a hole has larger error bars.",
)

# %% [markdown] tags=["solution"]
# You may have expected a bump over the hole. But the bars grow along the whole line, because we have taken out about two runs in five, and the rest must cover all eight parameters. The hole itself shows only if it is wide beside the length scale, since a smooth response can be bridged.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Try to break the error bars · a project, 3 hours
# :label: trust-break
#
# A study often grows around a few favourite scenarios, so that its runs come in clusters. For the river, find out how the plain left-out RMSE, the library's estimate and the coverage fare as the clusters tighten. Repeat with several
# seeds. Then look for a design or a simulator on which the library's band covers less than 80 %, and explain why. Try runs that vary only one parameter at a time around a reference run, and a field with a threshold.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-break
# :class: dropdown
# ```
#
# Here is a start, with ten clusters of four runs and one seed. A cluster's *reach* is how far its runs may lie from its centre, as a share of each range.

# %% tags=["solution"]
rows = {}
for reach in (0.2, 0.03):
    clusters = nirb.latin_hypercube(spill, 10).loc[np.arange(10).repeat(4)]
    random = np.random.default_rng(0)
    for p in spill:
        centres = reach + (1 - 2 * reach) * p.to_unit(clusters[p.name])
        clusters[p.name] = p.from_unit(centres + random.uniform(-reach, reach, 40))
    clustered = nirb.fit(run_all(pulse, clusters, **river), transform="none")
    left, band = clustered.cross_validation, clustered.coverage(new)
    rows[f"reach {reach}"] = {
        "plain over true RMSE": np.sqrt(np.mean(left.run_rmse**2)) / band.rmse,
        "estimated over true RMSE": left.rmse / band.rmse,
        "coverage (%)": 100 * band.coverage,
    }
chapter.table_of_rows(rows)
expect(
    rows["reach 0.03"]["plain over true RMSE"] < 0.5,
    "in tight clusters the plain mean is far too hopeful",
)

# %% [markdown] tags=["solution"]
# In a tight cluster a left-out run has near twins, so the plain mean is now far too hopeful. The variance knows that new points are more isolated, and narrows the gap. But compare the second column with one: the estimate can still be several times too small, and the coverage then rests on the library's wider bars for such designs. Ten clusters show the
# drifting bell at hardly more than ten speeds, and the estimate cannot know of anything that happens only *between* them. That is the way to break it.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
