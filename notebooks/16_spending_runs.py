# %% [markdown]
# # Spending runs well
#
# A fit takes seconds and a prediction microseconds. All that the method really costs is its runs, and
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) made 450 of them, at eight hours each. So far we have spent ours blindly: we fixed their number,
# spread them evenly, and only then looked at the results.
#
# There are two ways to do better. We can look *while* we spend, and put each run where the surrogate is worst. And we can
# let a cheap, rough simulator do most of the work, and keep the expensive one for correcting it. This chapter builds both ideas on one parameter.
# Then it asks how few runs the Alps would have needed.
#
# ```{admonition} What you will learn
# - How to tell what a run is worth before making it.
# - How a cheap simulator can stand in for most runs of an expensive one, and when it cannot.
# - How to estimate the number of runs that a wanted error needs.
#
# You need [the chapter on Gaussian processes](02_gaussian_processes.ipynb), and for the last part [the Alps](08_alps_surface.ipynb).
# ```

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import chapter, network_settings, open_snapshots, simulate
from nirb_tools.chapter import duration, say, sci, show
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Where should the next run go?
#
# When a small magma chamber swells, the ground above it rises. For a chamber at the depth $d$, the uplift at a distance $r$ from
# the point above it has the shape
#
# $$
# y = \frac{V\, d}{(r^2 + d^2)^{3/2}} ,
# $$ (spend-uplift)
#
# where $V$ grows with the volume that was added. This stands in for an expensive simulator. Our one parameter is the depth, and our one output is the uplift at a
# station 1 km from the centre. All values are our choice. We start with five runs at equal steps.


# %%
def simulator(depth, distance=1.0):
    """The uplift in cm, for lengths in km."""
    return 30 * depth / (distance**2 + depth**2) ** 1.5


grid = np.linspace(0.2, 8, 157)  # the depths at which we want answers
start = grid[::39]

# %% [markdown]
# Our surrogate is a Gaussian process. To keep the code short, we fix its kernel $k$: Matérn's, with a length scale of 2 km. Given runs at $X$, with $K = k(X, X)$,
# the posterior mean and covariance are
#
# $$
# m(x) = k(x, X)\, K^{-1} y, \qquad C(x, x') = k(x, x') - k(x, X)\, K^{-1} k(X, x') .
# $$ (spend-posterior)


# %%
def kernel(a, b, length=2.0):
    s = np.sqrt(3) * abs(a[:, None] - b) / length
    return (1 + s) * np.exp(-s)


def mean(x, y):
    return kernel(grid, x) @ np.linalg.solve(kernel(x, x), y)


def covariance(x):
    explained = kernel(grid, x) @ np.linalg.solve(kernel(x, x), kernel(x, grid))
    return kernel(grid, grid) - explained


# %% tags=["hide-input"]
def frame(axes, x, title=None):
    axes.plot(grid, simulator(grid), "k--", lw=1, label="simulator")
    axes.plot(x, simulator(x), "ko", ms=5, zorder=3, label="runs")
    axes.set(xlabel="depth (km)", title=title)
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel("uplift (cm)")


def rmse(predicted):
    return np.sqrt(np.mean((predicted - simulator(grid)) ** 2))


figure, axes = plt.subplots(figsize=(6, 2.9))
axes.plot(grid, mean(start, simulator(start)), label="surrogate")
frame(axes, start)
axes.legend()
show(
    figure,
    "Five runs at equal steps, and the surrogate that they give.",
    alt="A curve with a narrow peak at small depths, which the surrogate misses, and a long tail, which it follows.",
)

# %% [markdown]
# The tail is already good, and the peak is missed altogether. We can see that because we drew the dashed curve. With a real simulator we have only the dots.
#
# ### What a run is worth
#
# Look again at $C$ in {eq}`spend-posterior`: it holds no $y$. How unsure the process will be after a run depends on where that run is, and not on its result. So we can
# try out every run for free.
#
# Take the posterior as the new prior, and apply the same equation for one more run, at $c$. Its matrix $K$ is then the single number $C(c, c)$, and the variance at any $x$
# falls by $C(x, c)^2 / C(c, c)$. We care about all $x$, so we add that up, with a weight $w$ that is 1 for now:
#
# $$
# \text{gain}(c) = \sum_x w(x)\, \frac{C(x, c)^2}{C(c, c)} .
# $$ (spend-gain)
#
# This is the reduction of the *integrated variance*. A run gains much if the process is unsure there, and if many other points would learn from it.


# %%
def gain(x, weights=1.0):
    C = covariance(x)
    return np.sum(weights * C**2, axis=1) / (np.diag(C) + 1e-9)


# %% [markdown]
# But what holds no $y$ cannot know that the peak is harder than the tail. To bring the results in, we leave each run out in turn. The chapter on Gaussian processes showed that this needs no new fit:
# the error at run $i$ is $e_i = (K^{-1} y)_i / (K^{-1})_{ii}$, and the process expected a variance of $v_i = 1 / (K^{-1})_{ii}$ there. The ratio $e_i^2 / v_i$ says how much harder
# the simulator was near that run than the process thought. As the weight at $x$, we average those ratios so that the nearest runs count most:
#
# $$
# w(x) = \frac{\sum_i \lvert x - x_i \rvert^{-4}\; e_i^2 / v_i}{\sum_i \lvert x - x_i \rvert^{-4}} .
# $$ (spend-weight)


# %%
def weights(x):
    inverse = np.linalg.inv(kernel(x, x))
    ratios = (inverse @ simulator(x)) ** 2 / np.diag(inverse)
    nearness = (abs(grid[:, None] - x) + 1e-9) ** -4
    return nearness @ ratios / nearness.sum(axis=1)


# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.7), sharey=True)
gains = {"equal weights": gain(start), "weighted": gain(start, weights(start))}
for axes, (title, values) in zip(panels, gains.items(), strict=True):
    axes.plot(grid, values / values.max())
    axes.plot(start, 0 * start, "ko", ms=5)
    axes.set(xlabel="depth of the next run (km)", title=title)
panels[0].set_ylabel("gain / largest gain")
show(
    figure,
    "What one more run would gain, at each depth. The dots are the runs so far.",
    alt="On the left, four humps of nearly equal height between the runs. On the right, the first hump is much the highest.",
)
say(
    "A run gains nothing where there is one already, though right beside one it reveals the slope. With equal weights every gap is about as good as any other. "
    f"The weighted gain is largest at {sci(grid[gains['weighted'].argmax()])} km, and the true peak is at {sci(grid[simulator(grid).argmax()])} km."
)

# %% [markdown]
# Now we repeat: make the best run, update the weights, and choose again. This is called *adaptive sampling*, or *active learning*.

# %%
chosen = start
for _ in range(5):
    chosen = np.append(chosen, grid[gain(chosen, weights(chosen)).argmax()])
even = np.linspace(grid[0], grid[-1], len(chosen))

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
for axes, (title, x) in zip(
    panels, {"even": even, "chosen": chosen}.items(), strict=True
):
    axes.plot(grid, mean(x, simulator(x)))
    frame(axes, x, f"{len(x)} {title} runs")
show(
    figure,
    "The same number of runs, spent in two ways.",
    alt="On the left the surrogate cuts off the peak. On the right, runs crowd under the peak and the surrogate follows it.",
)
say(
    f"Of the {len(chosen) - len(start)} new runs, {np.sum(chosen[len(start) :] < start[1])} went into the first gap. The RMSE is "
    f"**{sci(rmse(mean(chosen, simulator(chosen))))} cm**, against {sci(rmse(mean(even, simulator(even))))} cm for the even runs."
)

# %% [markdown]
# ### With the library
#
# `nirb.suggest` does this for a whole field. It adds up the gains of the modes' processes, and sums over points that are drawn from the parameters' distributions. On a cluster we want
# several runs at once. Since $C$ needs no results, it chooses a run, updates $C$ as if that run had been made, and chooses the next.
#
# Our field is now the uplift along a line of stations, and the chamber has an unknown position and volume too.

# %%
parameters = [
    nirb.Parameter("depth", 1, 8, units="km"),
    nirb.Parameter("position", -2, 2, units="km"),
    nirb.Parameter("volume", 0.5, 2),
]
stations = xr.DataArray(np.linspace(-8, 8, 81), dims="station")


def profiles(design):
    runs = xr.Dataset(
        coords={p.name: ("sample", design[p.name], p.attrs) for p in parameters}
    )
    uplift = runs.volume * simulator(runs.depth, stations - runs.position)
    return uplift.drop_attrs(deep=False).assign_attrs(units="cm")


design = nirb.latin_hypercube(parameters, 16)
for _ in range(4):
    batch = nirb.suggest(nirb.fit(profiles(design)), 6)
    design = pd.concat([design, batch], ignore_index=True)

hypercube = nirb.latin_hypercube(parameters, len(design))
unseen = profiles(nirb.random_design(parameters, 500))
steered, plain = nirb.fit(profiles(design)), nirb.fit(profiles(hypercube))

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharex=True, sharey=True)
panels[0].plot(hypercube.depth, hypercube.position, "o", color="0.6")
panels[1].plot(design.depth[:16], design.position[:16], "o", color="0.6")
panels[1].plot(design.depth[16:], design.position[16:], "o", color="C1")
panels[0].set(title="Latin hypercube", xlabel="depth (km)", ylabel="position (km)")
panels[1].set(title="first runs (grey) and suggested ones", xlabel="depth (km)")
show(
    figure,
    "Two designs of the same size, seen along the third parameter.",
    alt="On the left the dots fill the box evenly. On the right the suggested ones gather at small depths.",
)
ours, theirs = steered.validate(unseen), plain.validate(unseen)
say(
    f"Half of the suggested runs are shallower than {sci(design.depth[16:].median())} km, where the uplift is a narrow peak that moves with the chamber. "
    f"On new runs the RMSE is **{sci(ours.rmse)} cm**, against {sci(theirs.rmse)} cm from the hypercube. The worst run has "
    f"{sci(ours.run_rmse.max())} cm, against {sci(theirs.run_rmse.max())}. The cross-validation of the suggested design expects {sci(steered.cross_validation.rmse)} cm."
)

# %% [markdown]
# Cross-validation can be several times too gloomy on such a design, since the runs that it leaves out were put in the hardest places. And the gain depends on the problem: where a field is
# equally hard everywhere, a hypercube is hard to beat. For your own simulator, [`nirb run --until`](../book/command.md#more-runs) runs this loop.
#
# ## A cheap simulator
#
# Most simulators have a cheap relative: a coarser grid, fewer processes, or a formula. It is wrong, but often wrong in a simple way. Ours puts the station a little too far out, and has
# rock that is too stiff and a wrong datum.


# %%
def cheap(depth):
    return 0.7 * simulator(depth, distance=1.05) + 1


# %% [markdown]
# We can afford so many cheap runs that we know their curve $c(x)$ everywhere. Write the expensive result as a multiple of it, plus a remainder:
#
# $$
# y(x) = s\, c(x) + b + \delta(x) .
# $$ (spend-link)
#
# The *scale* $s$ and the offset $b$ are two numbers, and the *discrepancy* $\delta$ is a Gaussian process. This is a *multi-fidelity* model, which geostatisticians know as kriging
# with an external drift. The hope is that the peak is in $c$, so that $\delta$ is small and smooth, and a few runs can learn it.
#
# At the expensive runs, $y = F \beta + \delta$, where $F$ has the columns $c(X)$ and 1, and $\beta = (s, b)$. Since $\delta$ has the covariance $K$, the most probable $\beta$ makes
# $(y - F\beta)^T K^{-1} (y - F\beta)$ least. Setting the derivative to zero gives *generalised least squares*:
#
# $$
# F^T K^{-1} F\, \beta = F^T K^{-1} y .
# $$ (spend-gls)


# %%
def joined(x, cheap):
    F = np.column_stack([cheap(x), np.ones(len(x))])
    weighted = np.linalg.solve(kernel(x, x), F).T
    s, b = np.linalg.solve(weighted @ F, weighted @ simulator(x))
    discrepancy = mean(x, simulator(x) - s * cheap(x) - b)
    return s * cheap(grid) + b + discrepancy, s


prediction, scale = joined(start, cheap)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
left.plot(grid, cheap(grid), color="C1", label="cheap simulator")
left.plot(
    grid, mean(start, simulator(start)), color="C0", label="surrogate of the runs"
)
frame(left, start, "each alone")
right.plot(grid, prediction, color="C2")
frame(right, start, "joined")
left.legend()
show(
    figure,
    "The five runs of the first figure, and the cheap simulator.",
    alt="On the left, one curve has a peak that is too low and the other none. On the right, the joined curve follows the simulator.",
)
say(
    f"The cheap simulator is off by {sci(rmse(cheap(grid)))} cm, and the five runs alone by {sci(rmse(mean(start, simulator(start))))} cm. "
    f"Joined, with a scale of {sci(scale)}, they are off by **{sci(rmse(prediction))} cm**. The shape comes from the one, and the size from the other."
)

# %% [markdown]
# ### With the library
#
# `nirb.fit(fine, coarse=cheap)` fits a surrogate to the cheap runs, interpolates it to the fine grid, and uses {eq}`spend-link` in every cell. A field offers more than a curve does, in two ways. All
# cells help to find the scale, from which each may then depart a little. And a cell can learn from the *whole* cheap field, by a ridge regression on its modes' coefficients, which helps if the
# cheap simulator puts a feature in the wrong place. Leave-one-out errors decide how much each of these counts.
#
# For the Alps we have such a pair. LaMEM is the expensive simulator, and our own solver `relax` the cheap one, on another grid. We take eight of LaMEM's runs of the combined scenario. It has eight
# parameters, so they could not even fix a plane.

# %%
scenarios = ("density", "viscosity", "combined")
train, validation, relax = {}, {}, {}
for name in scenarios:
    train[name], validation[name] = open_snapshots(alps.LAMEM / f"{name}.nc")
    relax[name] = simulate(f"alps_{name}")[0]
coarse = {name: nirb.fit(relax[name].topography) for name in scenarios}

eight = train["combined"].topography[:8]
models = {
    "8 runs of LaMEM": nirb.fit(eight),
    "with relax": nirb.fit(eight, coarse=coarse["combined"]),
}
reports = {k: m.validate(validation["combined"].topography) for k, m in models.items()}

# %% tags=["hide-input"]
show(
    maps.separate(
        [Row({k: r.rmse_map}, "m", maps.from_zero) for k, r in reports.items()], 2
    ),
    "The RMSE of topography over LaMEM's validation runs. Each map has its own scale.",
    alt="Two maps of the Alps. The left one has broad errors on a much larger scale than the right one.",
)
without, helped = (report.rmse.item() for report in reports.values())
say(
    f"With {len(relax['combined'].sample)} runs of `relax`, the error goes from {sci(without)} m to **{sci(helped)} m**. Alone, the eight runs "
    "cannot tell which parameter moved which part of the map. The cheap runs know that, and leave only the difference between the two solvers to be learnt."
)

# %% [markdown]
# ## How many runs?
#
# A surrogate's error often falls as a power of the number of runs $n$, until it meets the simulator's noise:
#
# $$
# e(n)^2 = (a\, n^{-p})^2 + \text{noise}^2 .
# $$ (spend-law)
#
# `nirb.learning_curve` fits surrogates to parts of the training runs, tests each on the rest, and fits this law to the errors. Suppose that we had made 40 runs of the combined scenario, and wanted an error of 20 m.

# %%
wanted = 20
curve = nirb.learning_curve(train["combined"].topography[:40], target=wanted)
say(curve.verdict)

# %% tags=["hide-input"]
later = {
    n: nirb.fit(train["combined"].topography[:n])
    .validate(validation["combined"].topography)
    .rmse.item()
    for n in (40, 60, 80)
}
sizes = np.geomspace(curve.runs[1], 80)
falling = (
    np.sqrt(curve.rmse_now**2 - curve.noise**2).item()
    * (sizes / 40) ** -curve.exponent.item()
)
figure, axes = plt.subplots(figsize=(6, 3))
axes.loglog(curve.runs, curve.rmse, "o", label="parts of the 40 runs")
axes.loglog(
    sizes, np.hypot(falling, curve.noise.item()), "--", color="C0", label="fitted law"
)
axes.loglog(later.keys(), later.values(), "s", color="C1", label="what more runs gave")
axes.set(xlabel="runs of LaMEM", ylabel="RMSE of topography (m)")
axes.set_xticks([10, 20, 40, 80], ["10", "20", "40", "80"])
axes.xaxis.minorticks_off()
axes.legend()
show(
    figure,
    "A forecast from 40 training runs, and its test on the validation runs.",
    alt="Dots fall along a dashed line on logarithmic axes, and squares continue them.",
)
say(
    f"For 80 runs the law expected {sci(curve.rmse_doubled)} m, and they gave {sci(later[80])} m. The law cannot foresee a noise that the runs have not yet reached. Take it as a rough guide, and fit it "
    "again as the study grows: `nirb run --add` keeps the runs that you have."
)

# %% [markdown]
# ## How few runs would the Alps have needed?
#
# The paper gives its accuracy as maps of the error in a validation run, and those reach tens of metres in topography, or metres in the viscosity scenario.
# As in [chapter 8](08_alps_surface.ipynb), we take that to mean that a typical run's largest error is under 100 m, or under 10 m. This is a loose test, so we add a strict one: the RMSE of the paper's
# recipe, fitted to all of our LaMEM runs.
#
# We fit the defaults to ever more of those runs, with `relax` and without. Each error is the median of three random subsets. We cannot use `suggest` here, since the stored runs are all that we have.


# %%
def errors_of(runs, name, **keywords):
    """The RMSE, and the largest error of a typical validation run."""
    with warnings.catch_warnings(action="ignore", category=nirb.CoarseUnusedWarning):
        model = nirb.fit(runs, **keywords)
    truth = validation[name].topography
    miss = (model.predict(truth) - truth).values
    return np.sqrt(np.mean(miss**2)), np.median(abs(miss).max(axis=(1, 2)))


def by_the_paper(name):
    settings = network_settings(alps.LAMEM / f"{name}.yml", "topography")
    recipe = {"recipe": "paper", "regressor": "nn", "settings": settings}
    return errors_of(train[name].topography, name, **recipe)[0]


def by_count(name, coarse):
    runs, rows = train[name].topography.compute(), {}
    orders = [np.random.default_rng(seed).permutation(len(runs)) for seed in range(3)]
    for n in (8, 16, 33) if coarse else (8, 16, 33, 66):
        errors = [errors_of(runs[order[:n]], name, coarse=coarse) for order in orders]
        rows[n] = np.median(errors, axis=0)
    return pd.DataFrame(rows, ["rmse", "largest"]).T


stated = {"density": 100, "viscosity": 10, "combined": 100}
strict = {name: by_the_paper(name) for name in scenarios}
alone = {name: by_count(name, None) for name in scenarios}
helped = {name: by_count(name, coarse[name]) for name in scenarios}

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(8, 4.8), sharex=True)
for row, measure, limits in zip(
    panels, ("largest", "rmse"), (stated, strict), strict=True
):
    for axes, name in zip(row, scenarios, strict=True):
        axes.loglog(alone[name][measure], "o-", ms=4, label="LaMEM alone")
        axes.loglog(helped[name][measure], "s--", ms=4, label="with relax")
        axes.axhline(limits[name], color="k", lw=1, label="target")
        axes.set_xticks(alone[name].index, map(str, alone[name].index))
        axes.xaxis.minorticks_off()
for top, bottom, name in zip(*panels, scenarios, strict=True):
    top.set_title(name)
    bottom.set_xlabel("runs of LaMEM")
panels[0, 0].set_ylabel("largest error (m)")
panels[1, 0].set_ylabel("RMSE (m)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    "Errors in topography against the number of LaMEM's runs. Above, the paper's stated accuracy. Below, that of its recipe on all runs.",
    alt="Six panels of falling curves. The upper ones cross their target, and the lower ones approach theirs.",
)


def fewest(errors, name):
    """The runs that reach the stated accuracy. If none tried does, all of them count."""
    enough = errors.index[errors.largest < stated[name]]
    return int(min(enough, default=len(train[name].sample)))


rows = {
    name: {
        "runs in the paper": len(train[name].sample),
        "needed alone": fewest(alone[name], name),
        "needed with relax": fewest(helped[name], name),
        "cost of relax, in runs of LaMEM": float(
            relax[name].run_seconds.sum() / train[name].run_seconds.mean()
        ),
        "RMSE from 33 runs with relax, over the strict target": helped[name].rmse[33]
        / strict[name],
    }
    for name in scenarios
}
chapter.table_of_rows(rows)
table = pd.DataFrame(rows)
paper, without, fine, cost, _ = table.sum(axis=1)
say(
    f"The paper made {paper:.0f} training runs. Its stated accuracy takes {without:.0f} with the defaults alone. With `relax` it takes {fine:.0f}, and the cheap runs "
    f"cost as much as {cost:.0f} more: **{(fine + cost) / paper:.0%} of the paper's runs** in all. "
    f"The strict target is harder. With 33 runs of each scenario and the cheap ones, or {(99 + cost) / paper:.0%} of the cost, the RMSE is "
    f"**{sci(table.iloc[-1].min())} to {sci(table.iloc[-1].max())} times** that of the paper's recipe on all runs."
)
say(
    f"A run of our small LaMEM model takes only {duration(train['combined'].run_seconds.mean())}. Beside the paper's eight hours, the cheap runs would cost next to nothing."
)

# %% [markdown]
# The cheap simulator helps most where runs are scarcest: with many parameters and few runs. Its help ends at LaMEM's noise, of which `relax` knows nothing. The strict target lies close to that noise, and
# only more runs of LaMEM get nearer to it. Where the two curves coincide, the library found no clear gain and left the cheap runs out.
#
# Bear in mind that we found these counts afterwards, by looking at the validation runs. In a new study you would stop by the cross-validated error, and spend a few more.
#
# ## Summary
#
# - A Gaussian process knows what a run will remove from its variance before the run is made. Leave-one-out errors add where the simulator is hard.
# - Choosing runs pays where a field is much harder in one corner of the parameters than in the rest.
# - A cheap simulator need not be right. It must respond to the parameters as the expensive one does.
# - A learning curve forecasts roughly what more runs would gain. Nothing gets below the simulator's noise.

# %% [markdown]
# ## Exercises
#
# ```{exercise} What is a run worth? · pencil and paper, 15 minutes
# :label: spend-pencil
#
# 1. We care about three points, each with a variance of 1. The first two have a covariance of 0.9, and the third is independent of both. With equal weights, what is the gain {eq}`spend-gain` of a
#    run at the first point, and at the third? After a run at the first, what are the gains of the second and the third?
# 2. An error follows {eq}`spend-law` with $p = 1$ and no noise, and is 12 m from 30 runs. How many runs give 5 m? How many if a noise of 4 m is part of those 12 m?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} spend-pencil
# :class: dropdown
# ```
#
# 1. The first gains $1 + 0.9^2 = 1.81$, and the third 1. After that run, the second has a variance of $1 - 0.81 = 0.19$, so it gains $0.19^2 / 0.19 = 0.19$. The third still gains 1. That is why a batch spreads out.
# 2. Without noise, $30 \times 12 / 5 = 72$ runs. With it, the part that runs can remove must fall from $\sqrt{12^2 - 4^2} = 11.3$ to $\sqrt{5^2 - 4^2} = 3$ m, which takes about 113 runs.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A misleading cheap simulator · 15 minutes
# :label: spend-misleading
#
# Shift the cheap simulator's curve to greater depths, by up to 2 km, and join it to the five runs each time. When is it worse than having none?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} spend-misleading
# :class: dropdown
# ```


# %% tags=["solution"]
def shifted(by):
    return lambda depth: cheap(np.maximum(depth - by, 0))


rows = {"none": {"RMSE (cm)": rmse(mean(start, simulator(start)))}}
for by in (0, 0.1, 0.25, 0.5, 1, 2):
    rows[f"shifted by {by} km"] = {"RMSE (cm)": rmse(joined(start, shifted(by))[0])}
chapter.table_of_rows(rows)

# %% [markdown] tags=["solution"]
# An error of size does no harm, since the scale mends it. An error of *place* does. A shifted peak leaves a peak and a trough in the discrepancy, which is soon as hard to learn as the curve itself. The library
# therefore compares the left-out errors with the cheap runs and without, and uses them only if they clearly help.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} The flow at depth · a small project
# :label: spend-flow
#
# Repeat the fit to eight runs for the eastward flow `vx`. How many runs of LaMEM alone does it take to do as well?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} spend-flow
# :class: dropdown
# ```

# %% tags=["solution"]
flow, unseen = train["combined"].vx.compute(), validation["combined"].vx.compute()
fits = {"8 with relax": nirb.fit(flow[:8], coarse=relax["combined"].vx)}
fits |= {f"{n} alone": nirb.fit(flow[:n]) for n in (8, 25, 50)}
chapter.table_of_rows(
    {name: {"RMSE (cm/yr)": fit.validate(unseen).rmse} for name, fit in fits.items()}
)

# %% [markdown] tags=["solution"]
# The flow is a product of densities and inverse viscosities, which a surrogate needs many runs to discover. The cheap solver has that product built in.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
