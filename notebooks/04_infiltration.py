# %% [markdown]
# # Infiltration into layered soil
#
# Water seeps into the ground from a leaking pond. Where will it be in a month, and when will it
# reach the groundwater? That depends on how well each soil conducts water, which can differ
# severalfold between two samples from one field. This chapter builds a surrogate that answers for
# any four conductivities, any inflow and any day. It follows section 3.4 of
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023).
#
# Two things are new since the first chapter. The field changes with time, and it has a sharp front
# that moves. The first needs a decision, and the second is the hardest thing that we can ask of a
# sum of fixed patterns.
#
# ```{admonition} What you will learn
# - How soil holds and conducts water, and why water enters it as a front.
# - How to run an ensemble of simulations from a manifest.
# - Why a moving front needs many modes.
# - Two ways to treat time: as one more input, or as part of the snapshot.
# - How to read a surrogate's error in space and in time.
#
# You need [the first chapter](01_method.ipynb), and the ideas of the primers on
# [Gaussian processes](02_gaussian_processes.ipynb) and [networks](03_networks.ipynb). You need no hydrology.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

import nirb_core as nirb
from nirb_cases.infiltration import forsyth
from nirb_tools import chapter, network_settings, run_once, simulate
from nirb_tools.chapter import Finding, duration, expect, say, sci, show, timed
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## How soil holds water
#
# About a third of a soil's volume is pores, and that share is its *porosity* $\phi$. Deep down, water
# fills them all. Higher up it shares them with air, and clings to the grains by surface tension, as
# it does in a sponge. The *saturation* $S$ is the share of the pores that holds water, and the *water
# content* $\theta = \phi S$ is the share of the whole volume.
#
# Hydrologists give the water's pressure, less that of the air, as the height of a column of water:
# the *pressure head* $h$. The surface on which $h = 0$ is the *water table*. Below it $h$ is
# positive, and water would run into a well. Above it $h$ is negative, and the soil holds its water by *suction*.
#
# A narrow pore holds water against more suction than a wide one. So as $h$ falls, the widest pores
# empty first, and then ever narrower ones. [Van Genuchten (1980)](https://doi.org/10.2136/sssaj1980.03615995004400050002x)
# described this *retention curve*, for $h < 0$, by
#
# $$
# S = S_r + (1 - S_r)\, S_e, \qquad S_e = \big[ 1 + (a\, |h|)^n \big]^{-m}, \qquad m = 1 - 1/n .
# $$ (infiltration-retention)
#
# The *residual saturation* $S_r$ never drains, and the *effective saturation* $S_e$ measures the
# rest from 0 to 1. The length $1/a$ is roughly the suction at which draining sets in, and $n$ is
# large if all pores are of one size and so empty together. (Soil physicists write $\alpha$ for $a$.)
#
# The wide pores were also the ones that carried the flow. The *hydraulic conductivity* $K$, the flow
# through a unit area that gravity alone would drive, therefore falls much faster than the saturation.
# The pore model of [Mualem (1976)](https://doi.org/10.1029/WR012i003p00513) turns the retention curve into
#
# $$
# K = K_s \sqrt{S_e}\, \Big[ 1 - \big( 1 - S_e^{1/m} \big)^m \Big]^2 ,
# $$ (infiltration-conductivity)
#
# where $K_s$ is the conductivity of the saturated soil. We shall simulate a vertical section with four soils, whose
# constants are in the module `forsyth`. The code counts the soils from 0, and `np.take` looks up a constant for one
# soil or for a whole array of them. Lengths are in centimetres and times in days (d).


# %%
def soil_laws(head, soil):
    """The saturation, and the conductivity in cm/d, at a pressure head in cm."""
    a, n = np.take(forsyth.ALPHA, soil), np.take(forsyth.N, soil)
    residual = np.take(forsyth.RESIDUAL_SATURATION, soil)
    m = 1 - 1 / n
    effective = (1 + (a * np.maximum(-head, 0)) ** n) ** -m
    relative = np.sqrt(effective) * (1 - (1 - effective ** (1 / m)) ** m) ** 2
    saturation = residual + (1 - residual) * effective
    return saturation, np.take(forsyth.CONDUCTIVITY, soil) * relative


heads = np.linspace(-300, 50, 701)
laws = [soil_laws(heads, soil) for soil in range(4)]

# %% tags=["hide-input"]
reference = run_once("infiltration")
initial = reference.pressure_head[0, 0, 0].item()
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
for number, (saturation, conductivity) in enumerate(laws, 1):
    style = {"ls": "--" if number == 4 else "-"}
    left.plot(heads, saturation, label=f"soil {number}", **style)
    right.semilogy(heads, conductivity, **style)
for axes in (left, right):
    axes.axvline(initial, color="0.5", ls=":", label="initial head")
    axes.set_xlabel("pressure head (cm)")
left.set(ylabel="saturation", ylim=(0, 1.03))
right.set_ylabel("conductivity (cm/d)")
left.legend(loc="upper left")
show(
    figure,
    "The two soil laws. Soils 3 and 4 hold water alike, and differ only in conductivity.",
    alt="Saturation rises gently with head, and conductivity by several powers of ten. Both are constant above zero.",
)
held, passed = soil_laws(initial, 2)
say(
    f"Our runs will start from a head of {sci(initial)} cm. There soil 3 still has {100 * held:.0f} % of its pores full. Yet it conducts "
    f"{sci(passed)} cm/d, which is **{sci(forsyth.CONDUCTIVITY[2] / passed)} times less** than when saturated. "
    "A little more water makes a soil far more conductive, and most of what follows comes from that."
)

# %% [markdown]
# ## The Richards equation
#
# Water flows from high pressure to low, and from high places to low. The *total head* $h + z$, with
# $z$ the height, counts both. *Darcy's law* says that the flux $q$, the volume that crosses a unit
# area in a unit of time, runs down its gradient: $q = -K\, \nabla (h + z)$. What flows into a piece of
# soil and does not flow out is stored, so $\partial\theta / \partial t = -\nabla \cdot q$. Together
# these give the equation of [Richards (1931)](https://doi.org/10.1063/1.1745010),
#
# $$
# \underbrace{\frac{\partial \theta(h)}{\partial t}}_\text{storage}
# = \underbrace{\nabla \cdot \big[ K(h)\, \nabla h \big]}_\text{suction}
# + \underbrace{\frac{\partial K(h)}{\partial z}}_\text{gravity} .
# $$ (infiltration-richards)
#
# The suction term is that of the heat equation. It draws water from wet soil into dry, in every
# direction, and smooths the field. The gravity term is $(dK/d\theta)\, \partial\theta/\partial z$, by the chain rule.
# On its own it would carry each value of $\theta$ downward at the speed $dK/d\theta$, which is far greater in wetter
# soil. So the wet soil behind catches up with the damp soil ahead, as a wave's crest catches up
# with its foot. Steepening and smoothing come to a balance in a narrow *wetting front*, which travels.
#
# ## The set-up
#
# The problem is that of [Forsyth et al. (1995)](https://doi.org/10.1016/0309-1708(95)00020-J). We took its values
# second-hand, from the version that comes with the hydrological code ParFlow. The initial head and
# the inflow are those of Degen et al.


# %% tags=["hide-input"]
lens = [(100, 400), (300, 400), (300, 500), (100, 500), (100, 400)]
outlines = [lens, [(0, 560), (800, 560)], [(0, 610), (800, 610)]]


def soils(axes):
    for outline in outlines:
        axes.plot(*np.transpose(outline), color="0.1", lw=0.5)


def arrow(axes, start, end, colour="C0"):
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour})


figure, axes = plt.subplots(figsize=(6, 4.9))
zones = forsyth.zones(800, 650)
axes.imshow(zones, origin="lower", cmap="cmc.lajolla_r", vmin=0.5, vmax=12)
soils(axes)
axes.plot([0, 0, 800, 800, forsyth.INLET], [650, 0, 0, 650, 650], "k", lw=3)
places = [(520, 628), (520, 583), (520, 330), (200, 450)]
for number, (place, k) in enumerate(zip(places, forsyth.CONDUCTIVITY, strict=True), 1):
    words = f"soil {number}" + ("\n" if number == 4 else ": ") + f"{k:,.0f} cm/d"
    axes.text(*place, words, ha="center", va="center")
for x in np.linspace(15, forsyth.INLET - 15, 6):
    arrow(axes, (x, 705), (x, 650))
arrow(axes, (740, 500), (740, 400), "k")
axes.text(725, 450, "gravity", ha="right", va="center")
axes.text(0, 715, "inflow, about 4 cm/d", color="C0")
axes.text(520, 668, "closed", ha="center")
axes.text(400, 18, "closed", ha="center")
for x in (25, 778):
    axes.text(x, 250, "closed", rotation=90, ha="center", va="center")
axes.text(400, 180, f"at first, h = {sci(initial)} cm everywhere", ha="center")
axes.set(xlabel="x (cm)", ylabel="z (cm)", xlim=(-15, 815), ylim=(-15, 750))
show(
    figure,
    "The section, with each soil's saturated conductivity. No water crosses the thick line.",
    alt="A closed section with two thin top layers, a lens at upper left, and inflow above the lens.",
)

# %% [markdown]
# Two thin layers cover a deep soil, and in that lies a lens that is ten times as conductive. Water
# enters through a strip of the top, and has no way out. `run_once` simulates the *reference run*,
# with these values. Its heads have the dimensions time, $z$ and $x$, with a map for each day. `zones` gives each cell's
# soil, and the retention curve then turns the heads into saturations.

# %%
reference = run_once("infiltration")
head = reference.pressure_head
soil = forsyth.zones(len(head.x), len(head.z)) - 1
saturation, conductivity = soil_laws(head.values, soil)

# %% tags=["hide-input"]
days = (3, 12, 30)
wetness = {"cmap": "viridis_r", "vmin": 0.3, "vmax": 1}


def head_scale(*fields):
    return maps.centred(*fields) | {"cmap": "cmc.roma"}


def saturation_of(field):
    return field.copy(data=soil_laws(field.values, soil)[0])


figure = maps.rows(
    Row({f"day {d}": head[d] for d in days}, "pressure head (cm)", head_scale),
    Row({f"day {d}": saturation_of(head[d]) for d in days}, "saturation", wetness),
    overlay=soils,
)
for day, upper, lower in zip(days, figure.axes[:3], figure.axes[3:6], strict=True):
    if head[day].max() > 0:
        upper.contour(head.x, head.z, head[day], [0], colors="k", linestyles="--")
    total_head = head[day] + head.z
    qx, qz = (-conductivity[day] * total_head.differentiate(d) for d in ("x", "z"))
    some = {
        "x": slice(2, None, len(head.x) // 12),
        "z": slice(2, None, len(head.z) // 8),
    }
    qx, qz = qx.isel(some), qz.isel(some)
    arrows = lower.quiver(qx.x, qx.z, qx, qz, color="w", scale=45, width=0.008)
key = {"labelpos": "E", "color": "k", "fontproperties": {"size": 8}}
lower.quiverkey(arrows, 0.8, 1.06, 4, "4 cm/d", **key)
show(
    figure,
    "The reference run. Above: the head, with the water table dashed. Below: the saturation, and the flux as arrows.",
    alt="Six sections. A wet plume sinks from the top left corner, and then a water table rises from the base.",
)
expect(head[-1, 0].min() > 0, "the base is under water by the last day")

# %% [markdown]
# The water sinks as a plume, which is wetter than its surroundings but far from saturated: the soil
# gets just wet enough to conduct what arrives. For the same reason the conductive lens is *drier*
# than the plume around it. Away from the inflow, the upper soil dries as its initial water drains.
# All of it gathers on the closed base, and a water table rises. So two edges move through this field,
# the wetting front going down and the water table coming up. The front is gentle in this run, and
# much sharper in a *tight* soil, one that conducts poorly, as we shall see.
#
# ## Why the solver can be trusted
#
# The paper used ParFlow ([Kuffour et al., 2020](https://doi.org/10.5194/gmd-13-1373-2020)). Our solver has the same
# scheme. It balances the fluxes through each cell's faces, which is the method of *finite volumes*. Its steps in time
# are *implicit*: they use the fluxes at the step's end, which keeps long steps stable. Each step is then a system of
# nonlinear equations, and Newton's method solves it by linearising again and again. Like ParFlow, the solver lets the
# pores swell slightly under pressure, so that even saturated soil can store a little more water. The project's tests
# compare it with ParFlow's own result for this section.
#
# Two more checks run here. [Tracy (2006)](https://doi.org/10.1029/2005WR004638) solved {eq}`infiltration-richards` exactly for a
# simpler soil. Our scheme is of *first order*: its error is proportional to the size of its cells and steps, so halving
# both should about halve it.
# And the water that the section gains must be the water that was supplied.

# %%
from nirb_cases.verification.infiltration import tracy_error

improvement = tracy_error(cells=16) / tracy_error(cells=32)
lost = abs(reference.water_gained - reference.water_supplied).max()

# %% tags=["hide-input"]
share = float(lost / reference.water_supplied[-1])
say(
    f"The finer grid divides the error by {improvement:.2f}, and the water balance closes to "
    f"{sci(share, 1)} of the inflow."
)
expect(1.6 < improvement < 2.6 and share < 1e-6, "the solver passes both checks")

# %% [markdown]
# ## The runs
#
# In the first chapter we drew the designs and looped over the simulator ourselves. From now on a
# [manifest](../book/glossary.md#manifest) describes each study. It is a short YAML file that names the simulator
# (`forward`), the uncertain `parameters`, and the `settings` that all runs share. Its two
# [profiles](../book/glossary.md#profile) give the study's size: `quick` for trying things, and `full` for the paper's run counts.
# The last block can wait until we train a network.

# %% tags=["hide-input"]
chapter.manifest("infiltration")

# %% [markdown]
# The parameters `k1` to `k4` are the four soils' $K_s$. As in the paper they are *lognormal*, which means
# that their logarithms are normally distributed. The paper gives a standard deviation of 1. We take that to be the
# standard deviation of $\ln K_s$, whose mean we put at the logarithm of Forsyth's value. In two runs out of three, a
# conductivity then lies within a factor of $e \approx 2.7$ of that value.
#
# `simulate` draws a [Latin hypercube](../book/glossary.md#latin-hypercube) for training and independent runs for validation, and
# simulates whatever it has not stored before. The hypercube's slices are of equal probability, so they are narrowest
# where values are likeliest. Its outermost runs go to the very ends of each
# conductivity's range, so that the surrogate sees the extremes.

# %%
train, validation = simulate("infiltration")
dict(train.pressure_head.sizes)

# %% [markdown]
# This is a snapshot set like that of the first chapter, with one more dimension, `time`. The
# parameters lie along `sample`, so `train.k3` holds each run's conductivity of the deep soil.

# %% tags=["hide-input"]
order = np.argsort(train.k3.values)[[2, len(train.k3) // 2, -3]]
three = {
    f"k3 = {train.k3[i]:,.0f} cm/d": saturation_of(train.pressure_head[i, 8])
    for i in order
}
show(
    maps.rows(Row(three, "saturation", wetness), overlay=soils),
    "Day 8 in three training runs, from a tight deep soil to a conductive one.",
    alt="Three sections, from a compact wet plume to a water table along the base.",
)

# %% [markdown]
# In a tight soil the plume is wet, and still on its way. In a conductive one the water has already
# gathered at the base. In the first chapter, all runs showed the same blobs in different amounts.
# Here the parameters decide *where* things are.
#
# ## Why a front needs many modes
#
# A small experiment shows what that costs. We make two families of profiles with the same step in
# them. In one the step stays in place and grows. In the other it keeps its size and moves. For each we
# count the [modes](../book/glossary.md#mode) that meet a [tolerance](../book/glossary.md#tolerance), as in the first chapter.


# %%
def modes_needed(snapshots, tolerance=0.01):
    sigma = np.linalg.svd(snapshots, compute_uv=False)
    left_out = np.sqrt(np.cumsum(sigma[::-1] ** 2)[::-1] / np.sum(sigma**2))
    return np.count_nonzero(left_out > tolerance)


z = np.linspace(0, 1, 400)
t = np.linspace(0.1, 0.9, 200)[:, None]  # a column, so that each time gives a row


def step(position, width):
    return (1 + np.tanh((z - position) / width)) / 2


widths = [0.1, 0.03, 0.01]
growing = [modes_needed(t * step(0.5, width)) for width in widths]
moving = [modes_needed(step(t, width)) for width in widths]

# %% tags=["hide-input"]
chapter.table(
    {
        "width of the step": [f"{width:g}" for width in widths],
        "modes if it grows": growing,
        "modes if it moves": moving,
    }
)
expect(
    max(growing) == 1 and moving[np.argmin(widths)] > 2 * moving[np.argmax(widths)],
    "a growing step needs one mode, and a moving one many more the sharper it is",
)

# %% [markdown]
# A growing step is one pattern times a number, so one mode holds it exactly, however sharp it is.
# Sharpness alone costs nothing. Now move the step by its own width, and subtract the old profile from
# the new. What is left is a narrow bump. The next move leaves a bump in another place, and bumps that do not
# overlap are orthogonal: no one of them can be made from the others. So the number of modes
# grows with **the distance that a front travels, over its width**.
# [A later chapter](12_where_nirb_sits.ipynb) follows this to where the method fails.
#
# ## Two places to put time
#
# Our runs form an array with three kinds of axes: runs, times and cells. The SVD takes a matrix, which
# has two. So time must join either the runs, in the rows, or the cells, in the columns. We call that
# choice the [time layout](../book/glossary.md#time-layout).
#
# If time joins the runs, each day of each run is one [snapshot](../book/glossary.md#snapshot). The modes are then *maps*,
# and their coefficients depend on time as well as on the parameters $\mu$:
#
# $$
# h(x, t; \mu) \approx h_0(x) + \sum_{i=1}^{r} \alpha_i(\mu, t)\, \psi_i(x) .
# $$ (infiltration-maps)
#
# If time joins the cells, a run's whole history, its *trajectory*, is one snapshot. Each mode is
# then a little film, and has one coefficient for the whole run:
#
# $$
# h(x, t; \mu) \approx \bar h(x, t) + \sum_{i=1}^{r} \alpha_i(\mu)\, \psi_i(x, t) .
# $$ (infiltration-trajectories)
#
# Here $x$ stands for a cell, $h_0$ is the initial head, and $\bar h$ is the mean of the training runs.
# In NumPy the two differ by a `reshape`. We try both on one column of soil under the inflow, so that
# a whole history fits in one picture. xarray's `sel` picks that column by its coordinate, and the SVD's `Vh` is the
# first chapter's $V^T$, with the modes as its rows.

# %%
column = train.pressure_head.sel(x=50, method="nearest", drop=True)
h = column.values
runs, times, cells = h.shape

as_maps = (h - h[:, :1]).reshape(runs * times, cells)  # less each run's day 0
as_trajectories = (h - h.mean(axis=0)).reshape(runs, times * cells)

map_modes = np.linalg.svd(as_maps, full_matrices=False).Vh
film_modes = np.linalg.svd(as_trajectories, full_matrices=False).Vh

map_coefficients = (as_maps @ map_modes.T).reshape(runs, times, -1)
film_coefficients = as_trajectories @ film_modes.T

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(8, 5), sharex=True)
colours = plt.cm.ScalarMappable("log")
colours.set_clim(train.k3.min().item(), train.k3.max().item())
for i, (upper, lower) in enumerate(panels.T):
    for run in np.argsort(train.k3.values)[:: max(1, runs // 25)]:
        colour = colours.to_rgba(train.k3.values[run])
        upper.plot(column.time, map_coefficients[run, :, i], color=colour, lw=0.8)
    film = film_modes[i].reshape(times, cells).T / abs(film_modes[i]).max()
    mesh = lower.pcolormesh(
        column.time, column.z, film, cmap="cmc.vik", vmin=-1, vmax=1
    )
    upper.set_title(f"maps: coefficient {i + 1}")
    lower.set(title=f"trajectories: mode {i + 1}", xlabel="time (d)")
panels[0, 0].set_ylabel("coefficient (cm)")
panels[1, 0].set_ylabel("z (cm)")
figure.colorbar(colours, ax=panels[0], label="k3 (cm/d)")
figure.colorbar(mesh, ax=panels[1], label="over its largest value")
show(
    figure,
    "Where time goes. Above: with maps it is in the coefficients, here one curve for each of some runs. "
    "Below: with trajectories it is in the modes.",
    alt="Three bundles of curves against time, and three patterns in time and height with slanting bands.",
)

# %% [markdown]
# With maps, the regressor must learn the curves of the upper row. It takes time as one more input,
# and so has a row of training data for every day of every run. The curves are smooth, and
# their turns come later in a tighter soil.
#
# With trajectories, the travel is inside the modes. Bands that slant downward follow the wetting
# front, and bands that slant upward the water table. The regressor has one row a run, and learns only
# how one run differs from another. But a run with its front at a new *time* is a new
# pattern, so the trouble with fronts comes back. To see how much, we project the validation runs onto both sets of
# modes, which gives them perfect coefficients. What is still missing is the
# [truncation error](../book/glossary.md#truncation-error). We then ask the library for the same, where `time_layout`
# names the layout and `static` what to subtract.


# %%
def truncation_error(snapshots, modes):
    return np.sqrt(np.mean((snapshots - snapshots @ modes.T @ modes) ** 2))


new_column = validation.pressure_head.sel(x=50, method="nearest", drop=True)
new, r = new_column.values, 15
by_hand = [
    truncation_error((new - new[:, :1]).reshape(-1, cells), map_modes[:r]),
    truncation_error((new - h.mean(axis=0)).reshape(len(new), -1), film_modes[:r]),
]

by_library = [
    nirb.fit(column, modes=r, time_layout=layout, static=static, regressor="rbf")
    .validate(new_column)
    .truncation_rmse
    for layout, static in [("maps", "initial"), ("trajectories", "mean")]
]

# %% tags=["hide-input"]
chapter.table(
    {
        "layout": ["maps", "trajectories"],
        "snapshots": [len(as_maps), len(as_trajectories)],
        "coefficients to predict for a run": [r * times, r],
        f"truncation with {r} modes (cm)": by_hand,
        "the library's (cm)": by_library,
    }
)
expect(np.allclose(by_hand, by_library, rtol=0.02), "the library agrees with our NumPy")
expect(by_hand[0] < by_hand[1] / 2, "maps represent a new run better than trajectories")

# %% [markdown]
# The library does what we did. The regressor has no part in this error, so we gave it a quick one: `"rbf"`, or *radial
# basis functions*, passes a smooth surface through the training runs and has nothing to tune.
#
# Maps represent a new run better, since a front that it has on day 9 may have been seen in some other run on day 6.
# They pay with many more numbers to predict. Which layout wins
# therefore depends on the regressor, and we now try both on the whole section.
#
# ## The paper's recipe
#
# As we read it, the paper uses maps, with time as an input of a neural network. That idea is due to
# [Wang et al. (2019)](https://doi.org/10.1016/j.jcp.2019.01.031). `recipe="paper"` follows the paper's
# [recipe](../book/glossary.md#recipe): it removes the initial condition, and brings the rest between 0 and 1. For that
# it subtracts the least value of all the data, which we call the *shift*, and divides by their range. The paper's table
# of the network's settings
# was not available to us, so the manifest holds those that [our own search](10_tuning.ipynb) found. The paper
# states no tolerance for this study, and we take that of its other two.

# %%
tolerance = 1e-3
papers = nirb.fit(
    train.pressure_head,
    recipe="paper",
    tolerance=tolerance,
    regressor="nn",
    settings=network_settings("infiltration", "pressure_head"),
)
papers

# %% [markdown]
# A model's summary says how it was made, and within which ranges it may be asked. Its modes are maps of the whole section.

# %% tags=["hide-input"]
shown = [i for i in (1, 2, 3, 4, 6, 10, 20, 40) if i <= papers.n_modes]
show(
    maps.modes(papers.modes.sel(mode=shown), 4, soils),
    f"Some of the {papers.n_modes} modes of the whole section.",
    alt="Sections that go from smooth patterns to fine ripples.",
)

# %% [markdown]
# The first mode has one sign everywhere. The shift has added the same constant to every cell of every snapshot, and
# this mode mostly holds that constant. The next ones move water
# from the top to the base, and tell the plume from the dry soil beside it. The late ones are ripples.
# No run looks like them, but they add up to an edge in one place and cancel elsewhere.
#
# `validate` compares the surrogate with the validation runs. The paper shows an arbitrary one, and we show the worst.

# %%
paper_errors = papers.validate(validation.pressure_head)
worst = validation.pressure_head[int(paper_errors.worst_run)]
predicted = papers.predict(worst)

# %% tags=["hide-input"]
scale = head_scale(worst[-1], predicted[-1])
panels = [
    Row({"simulator": worst[-1]}, "head (cm)", scale),
    Row({"surrogate": predicted[-1]}, "head (cm)", scale),
    Row({"surrogate less simulator": (predicted - worst)[-1]}, "error (cm)"),
]
show(
    maps.separate(panels, 3, soils),
    "The last day of the worst validation run, under the paper's recipe (compare its Fig. 11).",
    alt="Two nearly equal sections of pressure head, and their difference.",
)
say(
    f"The two sections differ by up to {sci(abs(predicted - worst)[-1].max())} cm, in a field that spans "
    f"{np.ptp(worst[-1].values):.0f} cm. Pictures side by side hide an error, so always plot the difference, on a scale "
    "of its own. To see what happens at a front, we take the validation run with the tightest deep soil."
)

tight = validation.pressure_head[int(np.argmin(validation.k3.values))]
pair = tight, papers.predict(tight)
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3), sharey=True)
for day, colour in zip((2, 6, 15, 30), ("C0", "C1", "C2", "C3"), strict=True):
    true, ours = (f.sel(time=day).interp(x=50) for f in pair)
    left.plot(true, true.z, colour, label=f"day {day}")
    left.plot(ours, true.z, colour, ls="--")
    right.plot(ours - true, true.z, colour)
left.set(xlabel="pressure head (cm)", ylabel="z (cm)")
right.set_xlabel("error (cm)")
figure.legend(loc="outside right center")
show(
    figure,
    f"Profiles under the inflow, at x = 50 cm, for k3 = {tight.k3:.0f} cm/d. The simulator is solid and the surrogate dashed "
    "(compare the paper's Fig. 12).",
    alt="Four profiles of head against height, and their errors, which swing about zero.",
)

# %% [markdown]
# The front is the step in the early profiles. The error swings from one sign to the other, like that of
# a Fourier series that is cut short, because a sum of ripples never cancels exactly. The straight foot of the
# last profile lies below the water table, where the head grows by about a centimetre for each centimetre of depth, as in a lake.
#
# ## The library's defaults
#
# Left to itself, the library takes trajectories, and fits a Gaussian process to their coefficients.
# If we ask for a network, it looks at the singular values first. Where trajectories compress as badly
# as here, it tries maps with time as an input, and chooses their number and its own settings.

# %%
model = nirb.fit(train.pressure_head)
errors = model.validate(validation.pressure_head)

network = nirb.fit(train.pressure_head, regressor="nn")
network_errors = network.validate(validation.pressure_head)

# %% tags=["hide-input"]
reports = {
    "the paper's recipe": paper_errors,
    "the defaults": errors,
    "the library's network": network_errors,
}
chapter.errors(reports)
best = min(reports, key=lambda name: reports[name].rmse)
say(
    f"The [RMSE](../book/glossary.md#rmse) is taken over all cells, days and validation runs. From {runs} training runs, {best} "
    f"does best, with **{sci(reports[best].rmse)} cm**. Always answering with the mean run would be off by "
    f"{sci(errors.baseline_rmse)} cm. One number hides a wide spread: with the defaults the median run has "
    f"{sci(errors.run_rmse.median())} cm, and the worst {sci(errors.run_rmse.max())} cm. The network's worst has "
    f"{sci(network_errors.run_rmse.max())} cm."
)
expect(
    "time" in model.modes.dims and "time" not in network.modes.dims,
    "the defaults take trajectories, and the network maps",
)
expect(network_errors.rmse < errors.rmse, "the library's network beats the defaults")

# %% [markdown]
# The [scaled MSE](../book/glossary.md#scaled-mse) is the paper's measure: the mean squared error after the data have been scaled to lie
# between 0 and 1. One extreme training run widens that range and so shrinks the measure, which is why
# we always give centimetres beside it. Next we ask where the errors lie.

# %% tags=["hide-input"]
by_name = {name: report.rmse_map for name, report in reports.items()}
scale = maps.from_zero(*(m.sel(time=list(days)) for m in by_name.values()))
lines = [
    Row({f"{name}, day {d}": m.sel(time=d) for d in days}, "RMSE (cm)", scale)
    for name, m in by_name.items()
]
show(
    maps.rows(*lines, overlay=soils),
    "The error over all validation runs, on one scale.",
    alt="Nine error maps, with bands that follow the edge of the plume and the water table.",
)

# %% [markdown]
# The errors gather in bands along the plume's edge and the water table. An RMSE is ruled by its largest terms, so the
# darkest bands show where those edges stand in the few worst runs. Dry soil adds to them, since there a little water
# changes the head a lot.
#
# Why does the library's network beat the defaults? Those can only mix whole trajectories, and the average of an early
# front and a late one
# is two half fronts, not one in between. A network with time as an input can learn that a slow run passes through the
# states of a
# faster one, only later. So for moving fronts, try `regressor="nn"` beside the defaults. The next two
# chapters have smoother problems, on which the defaults excel.
#
# The default surrogate is small enough to run in this page. Try the deep soil's conductivity, `k3`,
# and then the top layer's, `k1`. Which matters more?

# %% tags=["hide-input"]
limit = float(abs(train.pressure_head).max())
chapter.explorer(
    model,
    "infiltration",
    cmap="cmc.roma",
    limits=(-limit, limit),
    start={"time": 8},
    outlines=outlines,
)

# %% [markdown]
# ## Paper beside this book
#
# Our runs are not the paper's. We draw other samples, from our reading of its distributions, and solve
# them with another code. The first table gives the two set-ups, and the second holds the paper's findings
# against our run of its recipe. Each finding has a rule, of our choice, for what counts as agreement, and the verdict
# is computed by it.

# %% tags=["hide-input"]
paper = chapter.published("infiltration")["paper"]
mse, bound = paper["scaled_mse"], paper["last_time_error_cm"]
trained = papers.validate(train.pressure_head, allow_training=True).scaled_mse
last = abs(papers.predict(validation) - validation.pressure_head)[:, -1].max(("z", "x"))
squares = paper_errors.rmse_map**2
early = np.sqrt(squares.sel(time=slice(1, 10)).mean())
late = np.sqrt(squares.sel(time=slice(21, 30)).mean())
by_lens = (abs(squares.x - 200) < 150) & (abs(squares.z - 450) < 100)
near_lens = np.sqrt(squares[-1].where(by_lens).mean())
elsewhere = np.sqrt(squares[-1].where(~by_lens).mean())

chapter.set_ups(
    "2023",
    {
        "Solver": ("ParFlow", f"our own, on {len(head.x)} × {len(head.z)} cells"),
        "Training runs": (paper["training_runs"], runs),
        "Validation runs": (paper["validation_runs"], len(validation.sample)),
        "Tolerance of the POD": ("not stated", sci(tolerance, 1)),
    },
)
chapter.findings(
    "2023",
    [
        Finding.number(
            "Modes of the pressure head",
            paper["modes"],
            papers.n_modes,
            why="the paper's tolerance is not known",
        ),
        *(
            Finding.number(
                f"Scaled MSE of the head on the {name} runs",
                mse[name],
                ours,
                factor=3,
                why=f"ours is {'smaller' if ours < mse[name] else 'larger'}, with other runs and another network",
            )
            for name, ours in [
                ("training", trained),
                ("validation", paper_errors.scaled_mse),
            ]
        ),
        Finding(
            "A validation run's largest error in head on day 30 (Fig. 11)",
            f"under {bound} cm, in the one run shown",
            f"{sci(last.min())} to {sci(last.max())} cm by run, with a median of {sci(last.median())}",
            f"our median run is under {bound} cm",
            last.median() < bound,
            f"it holds in {int((last < bound).sum())} of our {len(last)} runs",
        ),
        Finding(
            "On day 30 the error is highest around the conductive lens (Fig. 11)",
            "yes, in the one run shown",
            f"RMSE of {sci(near_lens)} cm within 50 cm of it, and {sci(elsewhere)} cm elsewhere",
            "the first is the larger",
            near_lens > elsewhere,
            "over all our validation runs, the error is larger elsewhere",
        ),
        Finding(
            "The error in head tends to fall with time (Fig. 12)",
            "yes, in the one run shown",
            f"RMSE of {sci(early)} cm on days 1 to 10, and {sci(late)} cm on days 21 to 30",
            "it falls by a fifth or more",
            late < 0.8 * early,
            "over all our validation runs, there is no clear fall",
        ),
    ],
)
change = np.linalg.norm(train.pressure_head.values - initial)
left_out = np.sqrt(np.cumsum(papers.singular_values[::-1] ** 2))
say(
    "Do not make much of the count of modes. A tolerance is relative to the size of the snapshots, and the recipe's "
    f"shift makes them larger. Measured against the change in head alone, the same tolerance would keep "
    f"{np.sum(left_out > tolerance * change)} modes. [The chapter on the salt dome](06_salt_dome.ipynb) explains this. "
    "Last come the costs, which get no verdict, since the computers differ."
)

_, seconds = timed(lambda: papers.evaluate(papers.training_values[:1], time=30), 200)
run_seconds = train.run_seconds.mean()
chapter.timings(
    "2023",
    {
        "One simulation of 30 days": ("a few seconds", duration(run_seconds)),
        "Predicting one day": (
            f"under {duration(paper['prediction_seconds'])}",
            duration(seconds),
        ),
        "Speed-up for one day": ("about 1,000", sci(run_seconds / seconds)),
    },
)

# %% [markdown]
# ## Summary
#
# - A soil's conductivity rises steeply with its wetness, so water enters it as a front.
# - A sharp feature that stays in place is cheap. One that moves needs many modes, and leaves its
#   largest errors along its path.
# - Time can go into the coefficients, with maps for modes, or into the modes, with trajectories.
#   Trajectories leave the regressor less to learn. Maps with time as an input can shift events in time.
# - A mean error hides a wide spread between runs and places. Look at the worst run, and at a map.
#
# ## Further reading
#
# - [Forsyth et al. (1995)](https://doi.org/10.1016/0309-1708(95)00020-J) treat the numerical difficulties of dry, layered soils.
# - [Wang et al. (2019)](https://doi.org/10.1016/j.jcp.2019.01.031) apply the non-intrusive method to unsteady flows.
# - [Reiss et al. (2018)](https://doi.org/10.1137/17M1140571) let the modes travel with the front. Their *shifted POD* needs far fewer of them.
#
# ## Exercises
#
# ```{exercise} Ask the surrogate · 5 minutes
# :label: infiltration-query
#
# Plot the head at x = 50 cm, z = 300 cm against time, in steps of a quarter of a day, for a deep soil
# of 100, 370 and 1,500 cm/d. Keep the other parameters near those of the reference run. `model.predict` takes a
# dictionary with a number or a list for each parameter, and for `time`. Then ask for day 40. What happens, and why is
# that right?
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
figure.legend(loc="outside right center")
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
# No run went past day 30, so the model knows nothing of day 40. As for the curves, a tight soil must get
# wetter to pass the same water. The late rise in the others is the water table coming up from below.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How fast is the front? · pencil and paper, 20 minutes
# :label: infiltration-speed
#
# Rain falls at $q$ = 4 cm/d on the whole of a deep, uniform soil 3, whose porosity is 0.325. At first its head is −100
# cm. Well behind the front and well ahead of it, the head does not change with depth.
#
# 1. Show that the flux there is $K$, downward. From the figure of the soil laws, read the head and the
#    saturation on either side of the front.
# 2. Balance the water in a slab that the front crosses, and so find its speed.
# 3. Why is the front so much faster than the rain?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-speed
# :class: dropdown
# ```
#
# With $\nabla h = 0$, Darcy's law leaves only gravity, and the flux is $K$. Behind the front the soil must pass
# the rain, so its head is the one at which $K = q$. Ahead it has the initial head, and the flux is the conductivity
# $K_0$ at that head. In a time $\Delta t$, a slab that holds the front therefore gains $(q - K_0)\, \Delta t$ of water
# for each unit of area. The front moves by $v\, \Delta t$, and raises the water content over that distance from
# $\theta_0$ to $\theta_1$, which takes $(\theta_1 - \theta_0)\, v\, \Delta t$. The two amounts are equal, so
#
# $$
# v = \frac{q - K_0}{\theta_1 - \theta_0} .
# $$

# %% tags=["solution"]
rain, trial = 4.0, np.linspace(-300, 0, 3001)
behind = np.interp(rain, soil_laws(trial, 2)[1], trial)
(wet, _), (dry, draining) = soil_laws(behind, 2), soil_laws(-100, 2)
speed = (rain - draining) / (forsyth.POROSITY[2] * (wet - dry))
say(
    f"Behind the front the head is {sci(behind)} cm and the saturation {wet:.2f}. Ahead, the saturation is "
    f"{dry:.2f} and K₀ is {sci(draining)} cm/d. The front moves at **{sci(speed)} cm/d**."
)

# %% [markdown] tags=["solution"]
# The front outruns the rain because the rain has to fill only a few per cent of the soil's volume. The
# speed depends on $K_s$, through both $K_0$ and $\theta_1$, and that is how a parameter comes to move a front.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Why the logarithm? · 15 minutes
# :label: infiltration-scale
#
# The manifest puts the conductivities on a logarithmic scale, so the regressor is given their logarithms. Fit `column`
# with each scale in turn, by
# `scales={"k1": "linear", ...}`, both with the Gaussian process and with `regressor="rbf"`.
# What does the linear scale cost, and why?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-scale
# :class: dropdown
# ```


# %% tags=["solution"]
def error_on(scale, regressor):
    scales = dict.fromkeys(["k1", "k2", "k3", "k4"], scale)
    fitted = nirb.fit(column, regressor=regressor, scales=scales)
    return fitted.validate(new_column).rmse


found = {
    regressor: {
        f"{s} scale: RMSE (cm)": error_on(s, regressor) for s in ("log", "linear")
    }
    for regressor in ("gp", "rbf")
}
chapter.table_of_rows(found)
expect(
    all(log < linear for log, linear in (row.values() for row in found.values())),
    "both regressors do better on the logarithmic scale",
)

# %% [markdown] tags=["solution"]
# On a linear scale most runs crowd into one corner of the box, which is also where the field changes
# fastest. Going from 50 to 100 cm/d matters about as much as going from 500 to 1,000, and only the
# logarithm makes those two steps equally long.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How many modes are worth keeping? · 30 minutes
# :label: infiltration-modes
#
# Fit `column` with 2, 5, 10, 20 and 30 modes, and plot the `truncation_rmse`, `regression_rmse` and total `rmse` that
# `validate` reports. Why does the regression error tend to *rise* with the number of modes, and does that do any harm?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-modes
# :class: dropdown
# ```

# %% tags=["solution"]
counts = [2, 5, 10, 20, 30]
trials = [nirb.fit(column, modes=count).validate(new_column) for count in counts]
parts = {
    "rmse": "total",
    "truncation_rmse": "truncation",
    "regression_rmse": "regression",
}

figure, axes = plt.subplots(figsize=(6, 3))
for name, label in parts.items():
    axes.semilogy(counts, [trial[name] for trial in trials], "o-", label=label)
axes.set(xlabel="modes", ylabel="validation error (cm)")
axes.legend()
show(
    figure,
    "The two parts of the error in the column under the inflow.",
    alt="Truncation error falls with more modes while regression error rises and levels off.",
)
expect(
    trials[-1].regression_rmse > trials[0].regression_rmse
    and trials[-1].rmse < 1.2 * min(trial.rmse for trial in trials),
    "more modes raise the regression error and do not harm the total",
)

# %% [markdown] tags=["solution"]
# Each new mode brings one more coefficient that can be wrong. (The curve can dip too, since neighbouring modes share a
# kernel, which is fitted anew each time.) But a Gaussian process that cannot predict a
# coefficient answers with nearly zero, which is the same as leaving the mode out. The error only moves
# from one account to the other, and the total levels off. Beyond that point more modes do not help, and more runs do.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Does the surrogate conserve water? · a project, half a day
# :label: infiltration-balance
#
# The solver loses no water, but nothing makes the surrogate obey that law. We know how much water any run
# should have gained, without simulating it. So the balance is a test that costs no runs.
#
# 1. Turn predicted heads into stored water, and compare the gain with the supply. `forsyth` has the `POROSITY`, the
#    section's `WIDTH` and `HEIGHT`, and the width of the `INLET`. Do the validation runs
#    with the worst balance also have the largest errors?
# 2. Test a thousand random sets of parameters. Where in the ranges does the balance fail?
# 3. Try to use it. Add to each day's heads the constant that closes the balance, or fit the water content
#    in place of the head, or simulate the worst cases and train again. What helps the error in head?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} infiltration-balance
# :class: dropdown
# ```
#
# Here is the first part. The solver's porosity grows by `SPECIFIC_STORAGE` for each centimetre of head, so ours must
# too.


# %% tags=["solution"]
def imbalance(field):
    """Water gained less water supplied, in % of all supplied: each run's rms in time."""
    pores = np.take(forsyth.POROSITY, soil) + forsyth.SPECIFIC_STORAGE * field.values
    content = pores * soil_laws(field.values, soil)[0]
    stored = content.mean(axis=(2, 3)) * forsyth.WIDTH * forsyth.HEIGHT
    supplied = np.outer(field.inflow, field.time) * forsyth.INLET
    missing = (stored - stored[:, :1] - supplied) / supplied[:, -1:]
    return 100 * np.sqrt(np.mean(missing**2, axis=1))


of_surrogate = imbalance(model.predict(validation))
figure, axes = plt.subplots(figsize=(5, 3))
axes.loglog(of_surrogate, errors.run_rmse, "o")
axes.set(xlabel="imbalance (% of the supply)", ylabel="RMSE of the head (cm)")
show(
    figure,
    "The default surrogate's error against its imbalance, for each validation run.",
    alt="A scatter plot of error against imbalance, on logarithmic axes.",
)
correlation = np.corrcoef(np.log(of_surrogate), np.log(errors.run_rmse))[0, 1]
say(
    f"The simulated runs balance to {sci(imbalance(validation.pressure_head).max(), 1)} %, which checks our function. "
    f"The predictions are off by {sci(of_surrogate.min())} to {sci(of_surrogate.max())} %. The logarithms of imbalance "
    f"and error have a correlation of {sci(correlation)}."
)

# %% [markdown] tags=["solution"]
# A bad balance proves that a prediction is wrong. A good one proves little, since water in the wrong place
# balances as well as water in the right one. For the third part, note that the balance is linear in the
# water content and not in the head, and that a sum of modes obeys any linear condition that all the training runs
# share. Judge your
# changes on fresh validation runs, once you have used these to choose among them.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
