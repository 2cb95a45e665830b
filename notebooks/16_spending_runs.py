# %% [markdown]
# # Spending runs well
#
# A fit takes seconds and a prediction far less. All that the method really costs is its runs, and
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) made 450 of them for training and validation, at eight hours each. So far we have spent ours blindly: we fixed their number,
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
# You need [the chapter on Gaussian processes](02_gaussian_processes.ipynb), [error bars](13_trust.ipynb), and for the later parts [the Alps](08_alps_surface.ipynb).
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
from nirb_tools.chapter import duration, expect, say, sci, show
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Where should the next run go?
#
# When magma flows into a chamber under a volcano, the ground above it rises, and surveyors can measure that. The simplest model, named after Mogi, takes the crust to be elastic rock that reaches endlessly downwards and sideways, with a flat surface that is free
# to move, and the chamber to be a small sphere. For a chamber at the depth $d$, the uplift at a distance $r$ from
# the point above it has the shape
#
# $$
# y = \frac{V\, d}{(r^2 + d^2)^{3/2}} ,
# $$ (spend-uplift)
#
# where $V$ grows with the volume that was added. This stands in for an expensive simulator. Our one parameter is the depth, and our one output is the uplift at a
# station off to one side. All values are our choice. We start with a few runs at equal steps.


# %%
def simulator(depth, distance=1.0):
    """The uplift in cm, for lengths in km."""
    return 30 * depth / (distance**2 + depth**2) ** 1.5


grid = np.linspace(0.2, 8, 157)  # the depths at which we want answers
start = grid[::39]


def rmse(predicted):
    return np.sqrt(np.mean((predicted - simulator(grid)) ** 2))


# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6, 2.6))
across = np.linspace(-4, 4, 200)
axes.fill_between(across, -2.6, 0, color="0.9")
axes.plot(across, 0 * across, "k", lw=1)
bulge = simulator(1.5, across)
axes.plot(across, 0.5 * bulge / bulge.max(), "C0--")
axes.add_patch(plt.Circle((0, -1.5), 0.25, color="C1"))
axes.plot([0, 0, 1], [-1.5, 0, 0], "k:", 1, 0.1, "kv")
for x, z, words in (
    (0.35, -1.6, "swelling chamber"),
    (-0.3, -0.7, "d"),
    (0.45, -0.3, "r"),
    (1.15, 0.4, "station"),
    (-3.9, 0.12, "free surface"),
    (-3.9, -2.45, "elastic rock, at rest far away"),
):
    axes.text(x, z, words)
axes.set(
    xlabel="distance (km)",
    ylabel="height (km)",
    aspect=1,
    xlim=(-4, 4),
    ylim=(-2.6, 0.8),
)
show(
    figure,
    "The set-up. The dashed uplift is greatly exaggerated.",
    alt="A section of rock with a round chamber, a bulge in the surface above it, and a station to one side.",
)

# %% [markdown]
# A very shallow chamber lifts only the ground right above it, and a deep one spreads its lift thinly. So our station rises most at some depth in between.
#
# Our surrogate is a [Gaussian process](../book/glossary.md#gaussian-process). To keep the code short, we fix its [kernel](../book/glossary.md#kernel) $k$, which is Matérn's with an amplitude of one, and its length scale. Nor do we subtract the runs' average.
# From here on we write $x$ for the depth, and $X$ for the list of the runs' depths. Their results are $y$, and $K = k(X, X)$ is the matrix of the kernel between every two of them.
# As in chapter 2, the runs give a posterior mean $m$, and a posterior covariance $C$ between any two depths, of which $C(x, x)$ is the variance:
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


figure, axes = plt.subplots(figsize=(6, 2.9))
axes.plot(grid, mean(start, simulator(start)), label="surrogate")
frame(axes, start)
axes.legend()
show(
    figure,
    f"The {len(start)} runs at equal steps, and the surrogate that they give.",
    alt="A curve with a narrow peak at small depths, which the surrogate misses, and a long tail, which it follows.",
)
peak = grid[simulator(grid).argmax()]
expect(
    mean(start, simulator(start)).max() < 0.7 * simulator(peak),
    "the first runs miss the peak",
)

# %% [markdown]
# The tail is already good, and the peak is missed altogether. We can see that because we drew the dashed curve. With a real simulator we have only the dots.
#
# ### What a run is worth
#
# Look again at $C$ in {eq}`spend-posterior`: it holds no $y$. How unsure the process will be after a run depends on where that run is, and not on its result. So we can
# try out every run for free.
#
# Take the posterior as the new prior, and apply the same equation for one more run, at $x_*$. Then $C$ takes the place of $k$, and the matrix $K$ is the single number $C(x_*, x_*)$. So the variance at any $x$
# falls from $C(x, x)$ by $C(x, x_*)^2 / C(x_*, x_*)$. We care about all $x$ of the grid, so we add that up, with a weight $w$ that is 1 for now:
#
# $$
# \text{gain}(x_*) = \sum_x w(x)\, \frac{C(x, x_*)^2}{C(x_*, x_*)} .
# $$ (spend-gain)
#
# This is the reduction of the *integrated variance*, a rule for designs that goes back to [Sacks et al. (1989)](https://doi.org/10.1214/ss/1177012413). A run gains much if the process is unsure there, and if many other points would learn from it.


# %%
def gain(x, weights=1.0):
    """The gain of a next run at each depth of the grid, after the runs at x."""
    C = covariance(x)
    return np.sum(weights * C**2, axis=1) / (np.diag(C) + 1e-9)  # C is 0 at a run


# %% [markdown]
# But a rule that never looks at $y$ cannot know that the peak is harder than the tail. To bring the results in, we leave each run out in turn. The chapter on Gaussian processes showed that this needs no new fit:
# the error at run $i$ is $e_i = (K^{-1} y)_i / (K^{-1})_{ii}$, and the process expected a variance of $v_i = 1 / (K^{-1})_{ii}$ there. The ratio $e_i^2 / v_i = (K^{-1} y)_i^2 / (K^{-1})_{ii}$ says how much harder
# the simulator was near that run than the process thought. As the weight at $x$, we average those ratios so that the nearest runs count most. The power of four is our choice, and lets a run at twice the distance count a sixteenth as much:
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
    "A run gains nothing where there is one already. The notches are narrow because two exact runs side by side reveal the curve's slope. With equal weights every gap is about as good as any other. "
    f"The weighted gain is largest at {sci(grid[gains['weighted'].argmax()])} km, and the true peak is at {sci(peak)} km."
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
expect(
    rmse(mean(chosen, simulator(chosen))) < rmse(mean(even, simulator(even))),
    "the chosen runs beat the even ones",
)

# %% [markdown]
# The even design spends most of its runs on the tail, which two or three would describe. The chosen one spends them where the curve bends. Nobody told it where that is: the left-out errors did. The rule has a blind spot, though.
# A feature that no run has touched leaves no error behind, so the first runs must still cover the whole range.
#
# ### With the library
#
# `nirb.suggest` does this for a whole field. It adds up the gains of the modes' processes, and in place of our grid it sums over random points of the parameters. On a cluster we want
# several runs at once. Since $C$ needs no results, it chooses a run, updates $C$ as if that run had been made, and chooses the next.
#
# Our field is now the uplift along a line of stations, and the chamber has an unknown position and volume too. We start from a [Latin hypercube](../book/glossary.md#latin-hypercube), and add batches of suggested runs, with a new fit before each.
# The rival is one hypercube with as many runs in all.

# %%
parameters = [
    nirb.Parameter("depth", 1, 8, units="km"),
    nirb.Parameter("position", -2, 2, units="km"),
    nirb.Parameter("volume", 0.5, 2),
]
stations = xr.DataArray(np.linspace(-8, 8, 81), dims="station")


def profiles(design):
    """The uplift at all stations, for each row of a table of parameters."""
    runs = xr.Dataset(
        coords={p.name: ("sample", design[p.name], p.attrs) for p in parameters}
    )
    uplift = runs.volume * simulator(runs.depth, stations - runs.position)
    return uplift.drop_attrs(deep=False).assign_attrs(units="cm")


first = 16
design = nirb.latin_hypercube(parameters, first)
for _ in range(4):
    batch = nirb.suggest(nirb.fit(profiles(design)), 6)
    design = pd.concat([design, batch], ignore_index=True)

hypercube = nirb.latin_hypercube(parameters, len(design))
unseen = profiles(nirb.random_design(parameters, 500))
steered, plain = nirb.fit(profiles(design)), nirb.fit(profiles(hypercube))

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharex=True, sharey=True)
panels[0].plot(hypercube.depth, hypercube.position, "o", color="0.6")
panels[1].plot(design.depth[:first], design.position[:first], "o", color="0.6")
panels[1].plot(design.depth[first:], design.position[first:], "o", color="C1")
panels[0].set(title="Latin hypercube", xlabel="depth (km)", ylabel="position (km)")
panels[1].set(title="first runs (grey) and suggested ones", xlabel="depth (km)")
show(
    figure,
    "Two designs of the same size. The third parameter, the volume, is not shown.",
    alt="On the left the dots fill the box evenly. On the right the suggested ones gather at small depths.",
)
ours, theirs = steered.validate(unseen), plain.validate(unseen)
say(
    f"Half of the suggested runs are shallower than {sci(design.depth[first:].median())} km. "
    f"On new runs the RMSE is **{sci(ours.rmse)} cm**, against {sci(theirs.rmse)} cm from the hypercube. The worst run has "
    f"{sci(ours.run_rmse.max())} cm, against {sci(theirs.run_rmse.max())}. From its training runs alone, the suggested design expects {sci(steered.cross_validation.rmse)} cm."
)
expect(
    ours.rmse < theirs.rmse
    and design.depth[first:].median() < hypercube.depth.median(),
    "the suggested runs are shallow, and beat the hypercube",
)

# %% [markdown]
# A shallow chamber gives a narrow peak that moves with it, and that is hard to predict. A hypercube cannot know this. How much it pays to choose depends on the problem: where a field is
# equally hard everywhere, a hypercube is hard to beat.
#
# To know when to stop, we need the error, and [cross-validation](../book/glossary.md#cross-validation) needs care on such a design. The runs that it leaves out were put in the hardest places, so their plain mean is far too gloomy.
# As in [the chapter on trust](13_trust.ipynb), the library lets each left-out run speak only for the new points that lie nearest to it. In a crowded corner each run has few of those, so it counts for little. That is the estimate which we quoted above.
# For your own simulator, [`nirb run --until`](../book/command.md#more-runs) runs this loop until the estimate is small enough.
#
# ## A cheap simulator
#
# Most simulators have a cheap relative: a coarser grid, fewer processes, or a formula. It is wrong, but often wrong in a simple way. Ours puts the station a little too far out, underrates
# the uplift, and measures it from a wrong zero.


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
# The *scale* $s$ and the offset $b$ are two numbers, and the [*discrepancy*](../book/glossary.md#discrepancy) $\delta$ is a Gaussian process. This is the [*multi-fidelity*](../book/glossary.md#multi-fidelity) model of [Kennedy and O'Hagan (2000)](https://doi.org/10.1093/biomet/87.1.1) in its simplest form, which geostatisticians know as kriging
# with an external drift. The hope is that the peak is in $c$, so that $\delta$ is small and smooth, and a few runs can learn it.
#
# At the expensive runs, $y = F \beta + \delta$, where the matrix $F$ has a row $(c(x_i), 1)$ for each run, and $\beta = (s, b)$. Since $\delta$ has the covariance $K$, its [likelihood](../book/glossary.md#likelihood) is highest where $\delta^T K^{-1} \delta$ is least.
# So we seek the $\beta$ with the smallest $(y - F\beta)^T K^{-1} (y - F\beta)$. The derivative by $\beta$ is $-2 F^T K^{-1} (y - F\beta)$, and setting it to zero gives *generalised least squares*:
#
# $$
# F^T K^{-1} F\, \beta = F^T K^{-1} y .
# $$ (spend-gls)
#
# These are two equations for $s$ and $b$. What they leave unexplained at the runs is the discrepancy there, and {eq}`spend-posterior` fills it in between them.


# %%
def joined(x, cheap):
    F = np.column_stack([cheap(x), np.ones(len(x))])
    weighted = np.linalg.solve(kernel(x, x), F).T  # F^T K^-1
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
    "Our first runs again, and the cheap simulator.",
    alt="On the left, one curve has a peak that is too low and the other none. On the right, the joined curve follows the simulator.",
)
say(
    f"The cheap simulator is off by {sci(rmse(cheap(grid)))} cm, and the {len(start)} runs alone by {sci(rmse(mean(start, simulator(start))))} cm. "
    f"Joined, with a scale of {sci(scale)}, they are off by **{sci(rmse(prediction))} cm**."
)
expect(
    rmse(prediction) < min(rmse(cheap(grid)), rmse(mean(start, simulator(start)))),
    "the joined curve beats both of its parts",
)

# %% [markdown]
# The shape comes from the cheap simulator, and the size from the expensive one. No expensive run lies on the peak, and yet the peak is right, because the two simulators are related in the same way there as on its flanks.
# That is the assumption of the method, and an exercise shows what happens when it fails.
#
# ### With the library
#
# `nirb.fit(fine, coarse=cheap)` fits a surrogate to the cheap runs, interpolates it to the fine grid, and uses {eq}`spend-link` in every cell. A field offers more than a curve does, in two ways. First, all
# cells together fix a common scale $s$, from which each cell's own may then depart a little. Second, a cell can learn from *other* cells of the cheap field, which helps if the
# cheap simulator smears a feature or puts it in the wrong place. Each of those cells is one more column of $F$, so there are far more unknowns than runs. The library therefore uses *ridge regression*: least squares with a penalty on the squares of the unknowns, which keeps them small. Leave-one-out errors decide
# how far to rely on each of the two.
#
# For the Alps we have such a pair. LaMEM is the expensive simulator, and our own solver `relax`, from [chapter 7](07_alps_model.ipynb), is the cheap one, on another grid. The combined scenario varies both densities and viscosities, and has eight
# parameters. So even a linear response, with a constant and eight slopes, takes nine runs to fix. We allow ourselves very few, and the library may rightly warn of that.

# %%
scenarios = ("density", "viscosity", "combined")
train, validation, relax = {}, {}, {}
for name in scenarios:
    train[name], validation[name] = open_snapshots(alps.LAMEM / f"{name}.nc")
    relax[name] = simulate(f"alps_{name}")[0]
coarse = {name: nirb.fit(relax[name].topography) for name in scenarios}

few = train["combined"].topography[:8]
models = {
    f"{len(few)} runs of LaMEM": nirb.fit(few),
    "with relax": nirb.fit(few, coarse=coarse["combined"]),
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
    f"With {len(relax['combined'].sample)} runs of `relax`, the error goes from {sci(without)} m to **{sci(helped)} m**."
)
expect(helped < without / 2, "the cheap runs remove most of the error")

# %% [markdown]
# Compare the two colour bars. Alone, so few runs cannot tell which parameter moved which part of the map, and their errors are as broad as the mountains. The cheap runs show what each parameter does, and leave only the difference between the two solvers to be learnt.
#
# ## How many runs?
#
# A surrogate's error often falls as a power of the number of runs $n$, until it meets the simulator's noise:
#
# $$
# e(n)^2 = (a\, n^{-p})^2 + \text{noise}^2 .
# $$ (spend-law)
#
# Here $e$ is the RMSE, and $a$ and $p$ are constants. While the noise is negligible, $e = a\, n^{-p}$ is a straight line on logarithmic axes, with the slope $-p$. The exponent is large for a smooth response to few parameters, and small for a rough response to many. The noise is whatever
# the parameters do not explain. In LaMEM it comes from the markers that carry the rock types across the grid.
#
# A plot of the error against $n$ is a [*learning curve*](../book/glossary.md#learning-curve). `nirb.learning_curve` fits surrogates to ever larger parts of the training runs, and tests each on the rest. That gives the shape of the law.
# But a part of a design is less evenly spread than a whole design of that size, and has larger errors. So the library shifts the law until it passes through the cross-validated error of all the runs. Suppose that we had made only some runs of the combined scenario, and wanted a certain error, in metres.

# %%
made, wanted = (40, 15) if chapter.full() else (24, 30)
topography = train["combined"].topography
curve = nirb.learning_curve(topography[:made], target=wanted)
say(curve.verdict)

# %% tags=["hide-input"]
counts = np.minimum([made, 3 * made // 2, 2 * made], len(topography))
truth = validation["combined"].topography
later = [nirb.fit(topography[:n]).validate(truth).rmse.item() for n in counts]
sizes = [*curve.runs.values, made, 2 * made]
law = [*curve.law.values, curve.rmse_now.item(), curve.rmse_doubled.item()]
figure, axes = plt.subplots(figsize=(6, 3))
axes.loglog(curve.runs, curve.rmse, "o", label=f"parts of the {made} runs")
axes.loglog(sizes, law, "--", color="C0", label="the law")
axes.loglog(counts, later, "s", color="C1", label="on the validation runs")
axes.set(xlabel="runs of LaMEM", ylabel="RMSE of topography (m)")
axes.set_xticks(sizes, map(str, sizes))
axes.xaxis.minorticks_off()
axes.legend()
show(
    figure,
    f"A forecast from {made} training runs, and its test.",
    alt="Dots fall beside a dashed line on logarithmic axes, and squares continue them.",
)
say(
    f"For {2 * made} runs the law expects {sci(curve.rmse_doubled)} m. The validation runs show {sci(later[-1])} m for {counts[-1]}."
)

# %% [markdown]
# The dots are all that the forecast knew. The squares test it, with surrogates that we fitted to more runs and measured on the validation runs.
# The law cannot foresee a noise that the runs have not yet reached, so it is too hopeful where the curve is about to level off. Take it as a rough guide, and fit it
# again as the study grows: `nirb run --add` keeps the runs that you have.
#
# ## How few runs would the Alps have needed?
#
# The paper gives its accuracy as maps of the error in a validation run, and those reach tens of metres in topography, or metres in the viscosity scenario.
# As in [chapter 8](08_alps_surface.ipynb), we take that to mean that a typical run's largest error is under 100 m, or under 10 m. This is a loose target, so we add a strict one. We fit the paper's
# [recipe](../book/glossary.md#recipe), with its neural network, to all of our LaMEM runs, and ask for as small an RMSE as that has.
#
# We fit the defaults to ever more of those runs, with `relax` and without. The full profile takes the median over three random subsets. We cannot use `suggest` here, since the stored runs are all that we have.
# We try only a few numbers of runs, each about twice the last, so a count in the table is the first of these that was enough, and fewer might do.


# %%
def errors_of(runs, name, **keywords):
    """The RMSE, and the largest error of a typical validation run."""
    with warnings.catch_warnings(action="ignore", category=nirb.CoarseUnusedWarning):
        model = nirb.fit(runs, **keywords)
    truth = validation[name].topography
    miss = (model.predict(truth) - truth).values
    return np.sqrt(np.mean(miss**2)), np.median(abs(miss).max(axis=(1, 2)))


def by_the_paper(name):
    """The RMSE of the paper's recipe on all runs, which is the strict target."""
    settings = network_settings(alps.LAMEM / f"{name}.yml", "topography")
    recipe = {"recipe": "paper", "regressor": "nn", "settings": settings}
    return errors_of(train[name].topography, name, **recipe)[0]


tried = (8, 16, 33) if chapter.full() else (8, 16)
seeds = range(3 if chapter.full() else 1)


def by_count(name, coarse):
    """Both errors for each number of runs. LaMEM alone gets one more doubling."""
    runs, rows = train[name].topography.compute(), {}
    orders = [np.random.default_rng(seed).permutation(len(runs)) for seed in seeds]
    for n in tried if coarse else (*tried, 2 * tried[-1]):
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
    "Errors in topography against the number of LaMEM's runs. Above: a typical run's largest error, with the paper's stated accuracy as the target. Below: the RMSE, with the strict target.",
    alt="Six panels of falling curves. The upper ones cross their target, and the lower ones approach theirs.",
)


def fewest(name, *curves):
    """The runs that reach the stated accuracy in any of these ways. If none do, all count."""
    enough = [
        n for errors in curves for n in errors.index[errors.largest < stated[name]]
    ]
    return int(min(enough, default=len(train[name].sample)))


rows = {
    name: {
        "runs in the paper": len(train[name].sample),
        "needed alone": fewest(name, alone[name]),
        "needed if relax may help": fewest(name, alone[name], helped[name]),
        "cost of relax, in runs of LaMEM": float(
            relax[name].run_seconds.sum() / train[name].run_seconds.mean()
        ),
        f"RMSE from {tried[-1]} runs with relax, over the strict target": helped[
            name
        ].rmse.iloc[-1]
        / strict[name],
    }
    for name in scenarios
}
chapter.table_of_rows(rows)
table = pd.DataFrame(rows)
paper, without, fine, cost, _ = table.sum(axis=1)
say(
    f"The paper made {paper:.0f} training runs. Its stated accuracy takes {without:.0f} with the defaults alone. With `relax` it takes {fine:.0f}, and the cheap runs "
    f"cost as much as {cost:.0f} more: **{100 * (fine + cost) / paper:.0f} % of the paper's runs** in all. "
    f"With {tried[-1]} runs of each scenario and the cheap ones, or {100 * (len(scenarios) * tried[-1] + cost) / paper:.0f} % of the cost, the RMSE is "
    f"**{sci(table.iloc[-1].min())} to {sci(table.iloc[-1].max())} times** that of the paper's recipe on all runs."
)
say(
    f"A run of our small LaMEM model takes only {duration(train['combined'].run_seconds.mean())}. Beside the paper's eight hours, the cheap runs would cost next to nothing."
)
first_ratio = {
    name: helped[name].rmse.iloc[0] / alone[name].rmse.iloc[0] for name in scenarios
}
expect(
    first_ratio["combined"] < first_ratio["viscosity"],
    "the cheap runs help most with many parameters",
)

# %% [markdown]
# The cheap simulator helps most where runs are scarcest: with many parameters and few runs. Its help ends at LaMEM's noise, of which `relax` knows nothing. The strict target lies close to that noise, and
# only more runs of LaMEM get nearer to it. In the two scenarios with fewer parameters, LaMEM's own runs cover the ranges sooner, and then leave the cheap ones little to add. Where the two curves coincide,
# the library found no clear gain and left them out.
#
# Bear in mind that we found these counts afterwards, by looking at the validation runs. In a new study you would stop by the cross-validated error, and spend a few more.
# And our LaMEM model is coarser than the paper's, whose own runs might need other counts.
#
# ## Summary
#
# - A Gaussian process knows what a run will remove from its variance before the run is made. Leave-one-out errors add where the simulator is hard.
# - Choosing runs pays where a field is much harder in one corner of the parameters than in the rest.
# - A cheap simulator need not be right. It must respond to the parameters as the expensive one does.
# - A learning curve forecasts roughly what more runs would gain. Nothing gets below the simulator's noise.
#
# ## Further reading
#
# - [Sacks et al. (1989)](https://doi.org/10.1214/ss/1177012413) treat a simulator as a Gaussian process, and choose its runs by the posterior variance.
# - [Kennedy and O'Hagan (2000)](https://doi.org/10.1093/biomet/87.1.1) join several levels of a simulator, each as a multiple of the one below plus a discrepancy.
# - [Peherstorfer, Willcox and Gunzburger (2018)](https://doi.org/10.1137/16M1082469) survey the ways to use cheap models beside an expensive one, in propagation, inference and optimisation.

# %% [markdown]
# ## Exercises
#
# ```{exercise} What is a run worth? · pencil and paper, 15 minutes
# :label: spend-pencil
#
# 1. We care about three points, each with a variance of 1. The first two have a covariance of 0.9, and the third is independent of both. With equal weights, what gain does {eq}`spend-gain` give for a
#    run at the first point, and at the third? After a run at the first, what are the gains of the second and the third?
# 2. An error follows {eq}`spend-law` with $p = 1$ and no noise, and is 12 m from 30 runs. How many runs give 5 m? How many if a noise of 4 m is part of those 12 m?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} spend-pencil
# :class: dropdown
# ```
#
# 1. The first gains $1 + 0.9^2 = 1.81$, and the third 1. After that run, the second has a variance of $1 - 0.81 = 0.19$, so it gains $0.19^2 / 0.19 = 0.19$. The third still gains 1. That is why a batch spreads out.
# 2. Without noise, $30 \times 12 / 5 = 72$ runs. With it, the part that runs can remove must fall from $\sqrt{12^2 - 4^2} = 11.3$ to $\sqrt{5^2 - 4^2} = 3$ m, which takes $30 \times 11.3 / 3 = 113$ runs.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A misleading cheap simulator · 15 minutes
# :label: spend-misleading
#
# Shift the cheap simulator's curve to greater depths, by up to 2 km, and join it to our first runs each time. When is it worse than having none?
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
# An error of size does no harm, since the scale mends it. An error of *place* does. A shifted peak leaves a peak and a trough in the discrepancy, which is soon as hard to learn as the curve itself. Once the shift is about as large as the peak is wide, the joined curve is hardly better than the runs alone, and it can be a little worse. The library
# therefore compares the left-out errors with the cheap runs and without, and uses them only if they clearly help.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Plan a study of the flow at depth · a project, 3 hours
# :label: spend-flow
#
# You may spend the time of 20 runs of LaMEM on a surrogate of the eastward flow `vx` in the combined scenario. How would you divide it between LaMEM and `relax`? The variable `run_seconds` has the costs.
# Map the error against both numbers of runs, with several random subsets, and draw the lines of equal cost on it. Could you have found the best division by `cross_validation` alone? How does it shift if LaMEM
# takes eight hours?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} spend-flow
# :class: dropdown
# ```
#
# Here are three points of that map, from one subset.

# %% tags=["solution"]
flow, truth = train["combined"].vx.compute(), validation["combined"].vx.compute()
cheap_flow = relax["combined"].vx
price = (
    relax["combined"].run_seconds.mean() / train["combined"].run_seconds.mean()
).item()

rows = {}
for n_fine, n_cheap in ((8, 0), (20, 0), (8, len(cheap_flow))):
    helper = cheap_flow[:n_cheap] if n_cheap else None
    fit = nirb.fit(flow[:n_fine], coarse=helper)
    rows[f"{n_fine} of LaMEM, {n_cheap} of relax"] = {
        "cost, in runs of LaMEM": n_fine + price * n_cheap,
        "RMSE (cm/yr)": fit.validate(truth).rmse.item(),
    }
chapter.table_of_rows(rows)
*_, only_lamem, most_cheap = (row["RMSE (cm/yr)"] for row in rows.values())
expect(most_cheap < only_lamem, "the cheap runs are the better buy")

# %% [markdown] tags=["solution"]
# The cheap runs are the better buy. The flow's speed goes as a difference of densities divided by a viscosity. A surrogate needs many runs to discover that, and the cheap solver has it built in. Cheap runs
# help for as long as the error of their own surrogate matters. From there on only LaMEM can.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
