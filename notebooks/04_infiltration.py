# %% [markdown]
# # Infiltration into layered soil
#
# Water seeps into the ground from a leaking pond. Where will it be in a month? That depends on the
# soils' hydraulic conductivity, which field measurements rarely pin down to better than a factor of
# three. This chapter builds a surrogate that answers for any four conductivities, any inflow and any
# day. It reproduces section 3.4 of [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023).
#
# It is a hard test for the method. The equation is strongly nonlinear, and its solution has a sharp
# front that moves.
#
# ```{admonition} What you will learn
# - How to run an ensemble from a manifest, and what a snapshot set looks like.
# - Two ways to treat time: as one more input, or as part of the snapshot.
# - Why a moving front needs many modes.
# - How to read a surrogate's error in space and in time.
#
# You need [the first chapter](01_method.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

from nirb_cases.infiltration import forsyth
from nirb_tools import chapter
from nirb_tools.chapter import duration, near, say, sci, show, timed, verdict
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The set-up
#
# The section is 8 m wide and 6.5 m high, and closed on all sides but for a strip of its top. It holds
# two thin layers, a deep soil, and a lens that is ten times as conductive as the soil around it. The
# problem is that of Forsyth et al. (1995); we took its values second-hand from ParFlow's version.


# %% tags=["hide-input"]
def soils(axes):
    axes.hlines([560, 610], 0, 800, color="0.1", lw=0.5)
    axes.plot([100, 300, 300, 100, 100], [400, 400, 500, 500, 400], color="0.1", lw=0.5)


figure, axes = plt.subplots(figsize=(5.4, 4.4))
axes.imshow(
    forsyth.zones(800, 650), origin="lower", cmap="cmc.lajolla_r", vmin=0.5, vmax=9
)
soils(axes)
places = [(500, 630), (500, 585), (500, 250), (200, 450)]
for number, (place, k) in enumerate(zip(places, forsyth.CONDUCTIVITY, strict=True), 1):
    axes.text(
        *place,
        f"soil {number}" + ("\n" if number == 4 else ": ") + f"{k:.0f} cm/d",
        ha="center",
        va="center",
    )
for x in np.linspace(12, 213, 6):
    axes.annotate(
        "", (x, 650), (x, 705), arrowprops={"arrowstyle": "->", "color": "C0"}
    )
axes.text(235, 675, "inflow, about 4 cm/d", color="C0")
axes.set(xlabel="x (cm)", ylabel="z (cm)", xlim=(0, 800), ylim=(0, 715))
show(
    figure,
    "The four soils, with their median conductivities at saturation.",
    alt="A section with two thin top layers, a lens at upper left, and inflow above the lens.",
)

# %% [markdown]
# The unknown is the *pressure head* $h$, the water's pressure as the height of a column of water. It
# is negative where the soil is unsaturated and holds its water by suction. Water flows down the
# gradient of $h + z$, and what flows in is stored. That is the Richards equation,
#
# $$
# \frac{\partial \theta(h)}{\partial t} = \nabla \cdot \big[ K_s\, k_r(h)\, \nabla (h + z) \big] .
# $$
#
# On the left is the change of the *water content* $\theta$, the share of the soil's volume that is water. On the
# right, $K_s$ is the conductivity of the saturated soil, and $k_r$ the fraction of it that is left when
# suction has emptied the larger pores. Both $\theta$ and $k_r$ depend on $h$, by the laws of van Genuchten and
# Mualem, and that makes the equation nonlinear. Here $k_r$ is several hundred times smaller at the initial head of −100 cm than at
# saturation. Wet soil therefore passes water on much faster than dry soil takes it, and the water
# advances as a front.
#
# ## Why the solver can be trusted
#
# The paper used ParFlow. Our solver has the same scheme: finite volumes, backward Euler steps and
# Newton's method. The project's tests hold it within 0.01 cm of ParFlow's own result for this
# section. Two more checks run here. Tracy's exact solution for a simpler soil should be approached
# at first order, and no water should be lost.

# %%
from nirb_cases.verification.infiltration import tracy_error
from nirb_tools import run_once

coarse, fine = tracy_error(cells=16), tracy_error(cells=32)
reference = run_once("infiltration")
lost = abs(reference.water_gained - reference.water_supplied).max()

# %% tags=["hide-input"]
share = float(lost / reference.water_supplied[-1])
assert 1.6 < coarse / fine < 2.6 and share < 1e-6
say(
    f"Halving the cells and the time step divides the error against Tracy's solution by "
    f"{coarse / fine:.2f}. The water balance closes to {sci(share, 1)} of the inflow."
)
head = reference.pressure_head
wet = {"cmap": "cmc.davos_r", "vmin": -150, "vmax": 0}
days = {f"day {day}": head.sel(time=day) for day in (3, 12, 30)}
show(
    maps.rows(Row(days, "pressure head (cm)", wet), overlay=soils),
    "The reference run. A plume sinks from the inflow, while all over the section the initial "
    "water drains towards the base. The scale ends at zero: the darkest soil is saturated.",
    alt="Three sections in which a wet plume grows downward from the top left corner.",
)

# %% [markdown]
# ## The runs
#
# A *manifest* is a short YAML file that names a study's parameters, its solver and its run counts.
# `simulate` reads it, draws both designs, runs whatever is not cached yet, and returns two snapshot
# sets. As in the paper, the conductivities are lognormal and the inflow is uniform. We read its
# "standard deviation of 1" as one of the natural logarithm, and cut the tails at a factor of 20.
# The hypercube's two outermost runs of each conductivity go to those ends, so that no question lies
# beyond the training runs.

# %%
from nirb_tools import simulate

train, validation = simulate("infiltration")
dict(train.pressure_head.sizes)

# %% tags=["hide-input"]
order = np.argsort(train.k3.values)[[2, len(train.k3) // 2, -3]]
runs = {f"k3 = {train.k3[i]:.0f} cm/d": train.pressure_head[i, 8] for i in order}
show(
    maps.rows(Row(runs, "pressure head (cm)", wet), overlay=soils),
    "Day 8 in three training runs. In a tight deep soil the plume is wet, and still on its way. In a "
    "conductive one the water has already gathered at the base.",
    alt="Three sections, from a compact wet plume to a water table along the base.",
)

# %% [markdown]
# ## The paper's recipe
#
# The paper treats every day of every run as one snapshot. The modes are then maps, and their coefficients
# depend on time as well as on the parameters:
#
# $$
# h(x, t; \mu) \approx h_0(x) + \sum_{i=1}^{r} \alpha_i(\mu, t)\, \psi_i(x) .
# $$
#
# `recipe="paper"` does that: it removes the initial condition, scales the rest to lie between 0 and
# 1, and gives time to the regressor as one more input. The regressor is [a neural network](03_networks.ipynb). The paper's
# table of its settings was not available to us, so we use those that
# [our own search](10_tuning.ipynb) found. The paper states no tolerance for this study; we take the
# 10⁻³ of its other two.

# %%
import nirb_core as nirb
from nirb_tools import network_settings

settings = network_settings("infiltration", "pressure_head")
papers = nirb.fit(
    train.pressure_head,
    recipe="paper",
    tolerance=1e-3,
    regressor="nn",
    settings=settings,
)
papers

# %% tags=["hide-input"]
show(
    maps.modes(papers.modes.sel(mode=[1, 2, 3, 4, 6, 10, 20, 40]), 4, soils),
    "Some of the modes. The first ones wet the base and the plume as a whole. The later ones are "
    "ripples, which add up to a front in one place or another.",
    alt="Eight sections, from smooth patterns to fine concentric ripples around the inflow.",
)

# %% [markdown]
# A sum of fixed patterns can make a front stronger or weaker cheaply, but can *move* it only by
# cancelling many ripples against each other. That is why this study needs far more modes than the
# heat problem did. [A later chapter](12_where_nirb_sits.ipynb) follows this to where the method fails.
#
# The paper shows an arbitrary validation run. We show the worst.

# %%
paper_errors = papers.validate(validation.pressure_head)
worst = validation.pressure_head[int(paper_errors.worst_run)]
predicted = papers.predict(worst)

# %% tags=["hide-input"]
panels = [
    Row({"simulator": worst[-1]}, "head (cm)", wet),
    Row({"surrogate": predicted[-1]}, "head (cm)", wet),
    Row({"surrogate less simulator": (predicted - worst)[-1]}, "error (cm)"),
]
show(
    maps.separate(panels, 3, soils),
    "Day 30 of the worst validation run under the paper's recipe (compare its Fig. 11).",
    alt="Two nearly equal sections of pressure head, and their difference.",
)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3), sharey=True)
for day, colour in zip((2, 6, 15, 30), ("C0", "C1", "C2", "C3"), strict=True):
    true, ours = (f.sel(time=day).interp(x=50) for f in (worst, predicted))
    left.plot(true, true.z, colour, label=f"day {day}")
    left.plot(ours, true.z, colour, ls="--")
    right.plot(ours - true, true.z, colour)
left.set(xlabel="pressure head (cm)", ylabel="z (cm)")
right.set_xlabel("error (cm)")
figure.legend(loc="outside right center")
show(
    figure,
    "The same run under the inflow, at x = 50 cm: simulator solid, surrogate dashed "
    "(compare the paper's Fig. 12).",
    alt="Four profiles of head against height, and their errors.",
)

# %% [markdown]
# ## The library's defaults
#
# Left to itself, the library treats a run's *whole history* as one snapshot. Each mode is then a
# little film, $\psi_i(x, t)$, and its coefficient depends on the parameters alone. The front's travel is
# inside the modes, and the regression has only to learn how one run differs from another. Times
# between the stored days are interpolated. The regressor is [a Gaussian process](02_gaussian_processes.ipynb).

# %%
model = nirb.fit(train.pressure_head)
errors = model.validate(validation.pressure_head)

# %% tags=["hide-input"]
chapter.errors({"the paper's recipe": paper_errors, "the defaults": errors})
say(
    f"The defaults reach **{sci(errors.rmse)} cm** from {len(train.k1)} runs, against "
    f"{sci(paper_errors.rmse)} cm for the paper's recipe and {sci(errors.baseline_rmse)} cm for always "
    f"answering with the mean run. The error is not spread evenly: the median run has "
    f"{sci(errors.run_rmse.median())} cm and the worst {sci(errors.run_rmse.max())} cm."
)
both = {"the paper's recipe": paper_errors.rmse_map, "the defaults": errors.rmse_map}
show(
    maps.rows(
        *(
            Row(
                {f"{name}, day {day}": m.sel(time=day) for day in (3, 12, 30)},
                "RMSE (cm)",
                maps.from_zero(*(b.sel(time=[3, 12, 30]) for b in both.values())),
            )
            for name, m in both.items()
        ),
        overlay=soils,
    ),
    "The error over all validation runs. It is largest where a front, of the plume or of the water table, stands in some runs and "
    "not in others.",
    alt="Six error maps, with bands that follow the edge of the plume.",
)

# %% [markdown]
# The two ways fail differently. Whole histories can only be mixed as they are, so a run that is slower
# than nearly all others is hard for them. A network with time as an input can learn that a slow run
# passes through the states of a faster one, only later. So where histories hardly compress, as here,
# the library's own network also takes time as an input. It needs no search, only a longer training.

# %%
network = nirb.fit(train.pressure_head, regressor="nn")
network_errors = network.validate(validation.pressure_head)

# %% tags=["hide-input"]
say(
    f"With {network.n_modes} maps for modes, it reaches **{sci(network_errors.rmse)} cm**, and "
    f"{sci(network_errors.run_rmse.max())} cm in its worst run. For moving fronts, try it beside the defaults."
)

# %% [markdown]
# The *scaled MSE* in the table above is the papers' measure: the mean squared error after the data have
# been scaled to lie between 0 and 1. One extreme training run widens that range and so shrinks the
# measure, which is why we always give centimetres beside it.
#
# The surrogate is small enough to run in this page. Try the deep soil's conductivity, `k3`.

# %% tags=["hide-input"]
lens = [(100, 400), (300, 400), (300, 500), (100, 500), (100, 400)]
chapter.explorer(
    model,
    "infiltration",
    cmap="cmc.davos_r",
    limits=(-150, 0),
    start={"time": 8},
    outlines=[lens, [(0, 560), (800, 560)], [(0, 610), (800, 610)]],
)

# %% [markdown]
# ## Paper beside this book

# %% tags=["hide-input"]
paper = chapter.published("infiltration")["paper"]
row = papers.training_values[:1]
_, seconds = timed(lambda: papers.evaluate(row, time=30), 200)
trained = papers.validate(train.pressure_head, allow_training=True).scaled_mse
last = (
    abs(papers.predict(validation) - validation.pressure_head)
    .isel(time=-1)
    .max(("z", "x"))
)
by_day = np.sqrt((paper_errors.rmse_map**2).mean(("z", "x")))
early, late = (
    by_day.sel(time=slice(1, 10)).mean(),
    by_day.sel(time=slice(21, 30)).mean(),
)
mse = paper["scaled_mse"]
chapter.compare(
    "2023",
    {
        "Modes": (
            paper["modes"],
            papers.n_modes,
            "cannot be compared: the paper states no tolerance",
        ),
        "Scaled MSE, training": (
            mse["training"],
            trained,
            verdict(
                near(trained, mse["training"], 3), "another network, and other runs"
            ),
        ),
        "Scaled MSE, validation": (
            mse["validation"],
            f"{sci(paper_errors.scaled_mse, 3)}; defaults {sci(errors.scaled_mse, 3)}",
            verdict(
                near(paper_errors.scaled_mse, mse["validation"], 3),
                "another network, and other runs",
            ),
        ),
        "Largest error on day 30 (Fig. 11)": (
            "under 2 cm, in one run",
            f"{sci(last.min())} to {sci(last.max())} cm, median {sci(last.median())}",
            verdict(
                last.median() < 2,
                f"under 2 cm in {int((last < 2).sum())} of our {len(last)} runs",
            ),
        ),
        "Error in time (Fig. 12)": (
            "tends to fall",
            f"{sci(early)} cm in the first ten days, {sci(late)} cm in the last",
            verdict(late < 0.8 * early, "ours shows no clear fall"),
        ),
        "One day's prediction (Table 5)": (
            "under 3 ms",
            duration(seconds),
            verdict(seconds < 3e-3, "another machine"),
        ),
        "Speed-up for one day": (
            "10³",
            sci(train.run_seconds.mean() / seconds),
            verdict(
                near(train.run_seconds.mean() / seconds, 1e3, 10),
                "another solver and machine",
            ),
        ),
    },
)

# %% [markdown]
# Our runs are not the paper's: we draw other samples, from our reading of its distributions, and solve them with
# another code. So the errors need not agree.
#
# ## Summary
#
# - A moving front needs many modes, and leaves its largest errors along the front.
# - Time can be an input of the regressor, or part of the snapshot. The second leaves the regressor
#   less to learn, and the first can shift events in time.
# - A mean error hides a wide spread between runs. Look at the worst one.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Ask the surrogate · 5 minutes
# :label: infiltration-query
#
# Plot the head at x = 50 cm, z = 300 cm against time, in steps of a quarter of a day, for a deep soil
# of 100, 370 and 1,500 cm/d. Then ask for day 40. What happens, and why is that right?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-query
# :class: dropdown
# ```

# %% tags=["solution"]
query = {"k1": 700, "k2": 420, "k3": [100, 370, 1500], "k4": 3700, "inflow": 4}
series = model.predict(query | {"time": np.arange(0, 30.1, 0.25)}).interp(x=50, z=300)

figure, axes = plt.subplots(figsize=(6, 2.8))
axes.plot(series.time, series.T, label=[f"k3 = {k} cm/d" for k in query["k3"]])
axes.set(xlabel="time (d)", ylabel="pressure head (cm)")
axes.legend()
show(
    figure,
    "The front's arrival at one point.",
    alt="Three curves that rise in a step, to a higher head for a tighter soil.",
)
try:
    model.predict(query | {"time": 40})
except ValueError as refusal:
    say(f"The model refuses: *{refusal}*")

# %% [markdown] tags=["solution"]
# No run went past day 30, so the model knows nothing of day 40. As for the curves: a tight soil must get
# wetter to pass the same water, and the late rise in the others is the water table coming up from below.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Why the logarithm? · 15 minutes
# :label: infiltration-scale
#
# The manifest puts the conductivities on a logarithmic scale. Set their attribute `scale` to
# `"linear"` and fit again, with the Gaussian process and with `regressor="rbf"`. Which suffers more?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-scale
# :class: dropdown
# ```

# %% tags=["solution"]
linear = train.pressure_head.copy()
for name in ("k1", "k2", "k3", "k4"):
    linear[name] = linear[name].assign_attrs(scale="linear")

scales = {"log scale: RMSE (cm)": train.pressure_head, "linear scale": linear}
chapter.table_of_rows(
    {
        regressor: {
            name: nirb.fit(runs, regressor=regressor)
            .validate(validation.pressure_head)
            .rmse
            for name, runs in scales.items()
        }
        for regressor in ("gp", "rbf")
    }
)

# %% [markdown] tags=["solution"]
# On a linear scale most runs crowd into one corner of the box, which is also where the field changes
# fastest. The Gaussian process tries both scales, and goes back to the logarithm by itself. A spline takes what it is given.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How many modes are worth keeping? · 30 minutes
# :label: infiltration-modes
#
# Fit with 2, 5, 10, 20 and 30 modes, and plot the truncation, regression and total error. Why does the
# regression error *rise* with the number of modes, and does that do any harm?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-modes
# :class: dropdown
# ```

# %% tags=["solution"]
counts = [2, 5, 10, 20, 30]
reports = [
    nirb.fit(train.pressure_head, modes=r).validate(validation.pressure_head)
    for r in counts
]

figure, axes = plt.subplots(figsize=(6, 3))
for name, label in {
    "rmse": "total",
    "truncation_rmse": "truncation",
    "regression_rmse": "regression",
}.items():
    axes.semilogy(counts, [report[name] for report in reports], "o-", label=label)
axes.set(xlabel="modes", ylabel="validation error (cm)")
axes.legend()
show(
    figure,
    "The two parts of the error.",
    alt="Truncation error falls with more modes while regression error rises and levels off.",
)

# %% [markdown] tags=["solution"]
# Each new mode brings one more coefficient that can be wrong. But a Gaussian process that cannot predict a
# coefficient answers with nearly zero, which is the same as leaving the mode out. The error only moves
# from one account to the other, and the total levels off. Beyond that point only more runs help.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
