# %% [markdown]
# # General-purpose or goal-oriented
#
# The surface is where we measure, but the mantle is where the forces are. Suppose that we care about its flow at
# three depths. Should we build one surrogate of the whole volume and slice it, or one for each slice?
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) call the first *general-purpose* and the second *goal-oriented*, and compare them in their
# section 4.2. They also propose a compromise, which we try.
#
# ```{admonition} What you will learn
# - That a tolerance is relative, so that the same tolerance asks different things of different models.
# - How to make a comparison of two surrogates fair.
# - How cell weights direct the POD to where you are looking.
# - How to tell a simulator's noise from difficult physics.
#
# You need [the previous chapter](08_alps_surface.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy.stats import gmean

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import (
    chapter,
    load_manifest,
    network_settings,
    open_snapshots,
    simulate,
)
from nirb_tools.chapter import near, say, sci, show, verdict
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import geography, maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The flow at depth
#
# The runs are LaMEM's, as in the previous chapter. Each also holds the three components of the velocity, `vx` (east),
# `vy` (north) and `vz` (up), every 20 km down through the box. The paper's three depths lie in the plate, at about its base,
# and among the slabs.

# %%
train, validation = {}, {}
for name in ("viscosity", "density"):
    train[name], validation[name] = open_snapshots(alps.LAMEM / f"{name}.nc")

levels = [60, 100, 200]  # km

# %% tags=["hide-input"]
checks = xr.load_dataset(alps.LAMEM / "checks.nc").set_xindex("check")
reference = checks.sel(check="reference" if chapter.full() else "built-in")
section = reference.interp(x=pictures.EASTING)
figure, axes = plt.subplots(figsize=(7.4, 4.1))
colours = axes.pcolormesh(
    section.y, section.depth, section.vz, shading="gouraud", **maps.centred(section.vz)
)
figure.colorbar(colours, label="vz (cm/yr)", shrink=0.8)
arrows = axes.quiver(
    section.y, section.depth, section.vy, section.vz, width=0.0022, scale=11
)
axes.quiverkey(arrows, 0.95, 0.025, 0.5, "0.5 cm/yr", labelpos="W")
pictures.outline_units(
    axes, load_manifest("alps_combined").profile().settings["geometry"]
)
pictures.label_section(axes)
axes.hlines(levels, *axes.get_xlim(), color="0.2", ls="--", lw=0.6)
show(
    figure,
    "Flow in LaMEM's reference run, in a section near 11°E. Solid lines are the Moho, the plate's base and the slabs. "
    "Dashed lines are the three depths.",
    alt="A section with two sinking slabs, and arrows that circulate around them.",
)

# %% [markdown]
# The slabs sink, and the asthenosphere gives way and rises beside them. The light root of the Alps is still rising, and takes the plate
# with it. Most of the volume, and the fastest flow, lie below the plate.
#
# ## Twenty-four surrogates, by the paper's recipe
#
# A goal-oriented model needs no special tool: we fit a slice. Three components in two scenarios make 6 general-purpose
# models, and at three depths 18 goal-oriented ones. All have a tolerance of 10⁻⁴ and a sigmoid network. Each scenario has the
# settings that [a search](10_tuning.ipynb) found for its general-purpose `vx`.


# %%
def by_the_paper(runs, scenario, **choices):
    settings = network_settings(alps.LAMEM / f"{scenario}.yml", "vx")
    choices = choices or {"tolerance": 1e-4}
    return nirb.fit(runs, recipe="paper", regressor="nn", settings=settings, **choices)


cases = [(name, part) for name in train for part in ("vx", "vy", "vz")]
slices = [(name, part, depth) for name, part in cases for depth in levels]

general = {(n, p): by_the_paper(train[n][p], n) for n, p in cases}
goal = {(n, p, d): by_the_paper(train[n][p].sel(depth=d), n) for n, p, d in slices}

# %% [markdown]
# Two errors can only be compared on the same places, so we slice the general model's error too.


# %%
def error_by_depth(model, runs):
    """The validation RMSE of a model of the whole volume, at each depth."""
    return np.sqrt((model.validate(runs).rmse_map ** 2).mean(("y", "x")))


def errors_of_general(models):
    profiles = {
        (n, p): error_by_depth(models[n, p], validation[n][p]) for n, p in cases
    }
    return {(n, p, d): profiles[n, p].sel(depth=d).item() for n, p, d in slices}


def errors_of_goal(models):
    return {
        (n, p, d): models[n, p, d].validate(validation[n][p].sel(depth=d)).rmse.item()
        for n, p, d in slices
    }


sliced, aimed = errors_of_general(general), errors_of_goal(goal)

# %% tags=["hide-input"]
say(
    "Each pair gives the general-purpose model first. Errors are in µm/yr, and 10,000 µm/yr are 1 cm/yr."
)
chapter.table_of_rows(
    {
        f"{p}, {n}": {
            "modes": f"{general[n, p].n_modes}; "
            + ", ".join(str(goal[n, p, d].n_modes) for d in levels)
        }
        | {
            f"RMSE at {d} km": f"{sci(1e4 * sliced[n, p, d])}; {sci(1e4 * aimed[n, p, d])}"
            for d in levels
        }
        for n, p in cases
    }
)
for name, number in (("viscosity", 3), ("density", 4)):
    runs = validation[name].vx
    truth = runs[int(general[name, "vx"].validate(runs).worst_run)]
    whole = 1e4 * (general[name, "vx"].predict(truth) - truth)
    panels = [[], [], []]
    for d in levels:
        level = truth.sel(depth=d)
        part = 1e4 * (goal[name, "vx", d].predict(level) - level)
        scale = maps.centred(whole.sel(depth=d), part)
        panels[0].append(Row({f"LaMEM, {d} km": level}, "vx (cm/yr)"))
        panels[1].append(
            Row({"error, general-purpose": whole.sel(depth=d)}, "µm/yr", scale)
        )
        panels[2].append(Row({"error, goal-oriented": part}, "µm/yr", scale))
    show(
        maps.separate([panel for line in panels for panel in line], 3),
        f"The {name} scenario, in the general model's worst validation run (compare the paper's Fig. {number}). "
        "The two errors at a depth share their scale.",
        alt="Maps of eastward flow at three depths, and the errors of both kinds of model below them.",
    )

# %% [markdown]
# ## Is that comparison fair?
#
# The tolerance $\varepsilon$ is a *relative* error. The POD keeps modes until
#
# $$
# \sum_{\text{runs}} \sum_x e(x)^2 \le \varepsilon^2 \sum_{\text{runs}} \sum_x u(x)^2 ,
# $$ (relative-tolerance)
#
# where $u$ is the scaled field, $e$ what the modes miss of it, and $x$ runs over the places of that model. For the general
# model, the right side is set by the fast flow of the asthenosphere. For a model of the slower flow at 60 km it is
# smaller. So the same tolerance asks more of the slice, and may give it more modes.
#
# To see what *aiming* the modes is worth by itself, we give each slice exactly as many modes as its general model has.
# And to see how much depends on the recipe, we repeat everything with the library's defaults.

# %%
equal = {
    (n, p, d): by_the_paper(train[n][p].sel(depth=d), n, modes=general[n, p].n_modes)
    for n, p, d in slices
}
general_default = {(n, p): nirb.fit(train[n][p]) for n, p in cases}
goal_default = {(n, p, d): nirb.fit(train[n][p].sel(depth=d)) for n, p, d in slices}

comparisons = {
    "the paper's recipe, equal tolerance": (sliced, aimed),
    "the paper's recipe, equal modes": (sliced, errors_of_goal(equal)),
    "the defaults": (errors_of_general(general_default), errors_of_goal(goal_default)),
}


# %% tags=["hide-input"]
def ratio(above, below, scenario=None, depth=None):
    """The geometric mean of the ratios of two sets of errors."""
    chosen = [
        key for key in slices if scenario in (None, key[0]) and depth in (None, key[2])
    ]
    return gmean([above[key] / below[key] for key in chosen])


say(
    "The general model's error over the goal-oriented one's, as a geometric mean of the three components:"
)
chapter.table_of_rows(
    {
        f"{title}, {name}": {f"{d} km": sci(ratio(*pair, name, d)) for d in levels}
        for title, pair in comparisons.items()
        for name in train
    }
)
overall = [ratio(*pair) for pair in comparisons.values()]
say(
    "Over all 18 slices, that ratio is **{}** at equal tolerance, **{}** at equal numbers of modes, and **{}** with the defaults. ".format(
        *map(sci, overall)
    )
    + f"The recipe's general models have {sci(ratio(sliced, comparisons['the defaults'][0]))} times the error of the defaults'."
)
chapter.explorer(
    general_default["viscosity", "vx"],
    "alps_flow",
    title="Eastward flow under the Alps",
    axes=("x", "y"),
    start={"depth": levels[-1]},
    outlines=geography.outlines().values(),
)

# %% [markdown]
# However we compare them, the two kinds are about equally good, as the paper found. Aiming the modes gains a little for the plate's horizontal flow, and
# nothing among the slabs. The error maps show why: both kinds make nearly the same error. It is LaMEM's noise in that run, which no
# choice of modes can predict.
#
# So a goal-oriented model is worth having for its size, or where truncation rules the error. Otherwise one general model answers all
# questions, including those that you have not yet thought of.
#
# ## The compromise: weights
#
# The paper suggests one model of the whole volume that counts some depths more, through the network's loss. The natural
# place for that is earlier, in the POD. With a weight $w(x)$ for each place, the modes minimise
#
# $$
# \sum_{\text{runs}} \sum_x w(x)\, e(x)^2 ,
# $$ (weighted-pod)
#
# and the regression inherits that measure. We choose $w$ so that each of the three depths has as much say as the whole
# volume: a depth whose flow varies little gets a large weight.


# %%
def favouring(field):
    variance = field.var("sample").sum(("y", "x"))
    return 1 + field.depth.isin(levels) * variance.sum() / variance


weighted = {
    (n, p): by_the_paper(
        train[n][p], n, weights=favouring(train[n][p]), modes=general[n, p].n_modes
    )
    for n, p in cases
}

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 3.8), sharey=True)
for axes, name in zip(panels, train, strict=True):
    for label, models in {"general-purpose": general, "weighted": weighted}.items():
        curve = error_by_depth(models[name, "vx"], validation[name].vx)
        axes.plot(1e4 * curve, curve.depth, label=label)
    alone = comparisons["the paper's recipe, equal modes"][1]
    axes.plot(
        [1e4 * alone[name, "vx", d] for d in levels],
        levels,
        "o",
        ms=7,
        label="goal-oriented",
    )
    axes.set(
        title=f"vx, {name} scenario",
        xlabel="RMSE (µm/yr)",
        ylim=(400, 0),
        xlim=(0, None),
    )
panels[0].set_ylabel("depth (km)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    "The error at every depth, under the paper's recipe and with equal numbers of modes.",
    alt="Error against depth for the general and the weighted model, with dots for the goal-oriented ones.",
)
favoured = errors_of_general(weighted)
cost = gmean(
    [
        weighted[n, p].validate(validation[n][p]).rmse
        / general[n, p].validate(validation[n][p]).rmse
        for n, p in cases
    ]
)
say(
    "Over all six models, the weights multiply the error by "
    + ", ".join(f"{sci(ratio(favoured, sliced, depth=d))} at {d} km" for d in levels)
    + f", and that of the whole volume by {sci(cost)}."
)

# %% [markdown]
# Here the weights change little, and not always in the direction that we meant. They can only help against the part of the error that comes
# from too few modes, and then at the expense of the other depths. Against noise they do nothing, and noise is what rules these errors.
#
# ## Does varying density spoil the deep models?
#
# In the paper it does. Its density scenario fits the *training* runs as well as the viscosity scenario does. Yet its
# validation MSE is a thousand times larger, and some runs are far off while others fit well. The paper suspects that the deep
# flow has not settled when the model is read.
#
# We can test that as we did for the surface, with the twins that `relax` computes for the same parameters. Their deep flow is
# just as unsettled, but they have no markers. The *scaled* MSE below is that of fields scaled to lie between 0 and 1.


# %%
def scaled_mse(model, runs, like):
    """The mean squared error, in units of the training runs' span."""
    return (((model.predict(runs) - runs) / np.ptp(like.values)) ** 2).mean().item()


studies = {}
for name in train:
    studies["LaMEM", name] = general[name, "vx"], train[name].vx, validation[name].vx
    runs, unseen = simulate(f"alps_{name}")
    studies["relax", name] = by_the_paper(runs.vx, name), runs.vx, unseen.vx

mse = {
    key: (scaled_mse(model, runs, like=runs), scaled_mse(model, unseen, like=runs))
    for key, (model, runs, unseen) in studies.items()
}

# %% tags=["hide-input"]
by_default = {
    key: scaled_mse(
        general_default[key[1], "vx"] if key[0] == "LaMEM" else nirb.fit(runs),
        unseen,
        runs,
    )
    for key, (_, runs, unseen) in studies.items()
}
chapter.table_of_rows(
    {
        f"{solver}, {name}": {
            "modes": studies[solver, name][0].n_modes,
            "scaled MSE, training": sci(mse[solver, name][0]),
            "scaled MSE, validation": sci(mse[solver, name][1]),
            "the same with the defaults": sci(by_default[solver, name]),
        }
        for solver, name in sorted(studies)
    }
)
spoilt = mse["LaMEM", "density"][1] / mse["LaMEM", "viscosity"][1]
miss = (
    general["density", "vx"].predict(validation["density"].vx)
    - validation["density"].vx
)
by_run = np.sqrt((miss**2).mean(("depth", "y", "x")))
say(
    f"In LaMEM, the density scenario's validation MSE is **{sci(spoilt)} times** the viscosity scenario's, and its worst run has "
    f"{sci(by_run.max() / by_run.min())} times the RMSE of its best. With the defaults, the density scenario's MSE is "
    f"{sci(by_default['LaMEM', 'density'] / by_default['relax', 'density'])} times as large in LaMEM as in its twin."
)
tightened = checks.vx.sel(check="tighter solver") - checks.vx.sel(check="reference")
moved = checks.vx.sel(check="other markers") - checks.vx.sel(check="reference")
in_units = {
    name: general_default[name, "vx"].validate(validation[name].vx).rmse
    for name in train
}
say(
    f"Unscaled, the defaults miss vx by {sci(1e4 * in_units['density'])} µm/yr in the density scenario, and by {sci(1e4 * in_units['viscosity'])} in the "
    f"viscosity scenario. In LaMEM's reference run, other markers change it by {sci(1e4 * np.sqrt((moved**2).mean()))} µm/yr, and a tighter linear solver "
    f"by {sci(1e4 * np.sqrt((tightened**2).mean()))}."
)

# %% [markdown]
# We do not reproduce the paper's factor of a thousand. Our density scenario has the larger error, but its flow is also faster, and once
# scaled the two are alike. The twins show that an unsettled deep flow is no obstacle by itself: without noise, it is predicted almost exactly.
# What limits our surrogates is numerical, and at depth the linear solver's tolerance is a good part of it. That may be what shifts whole
# slices in the error maps.
#
# That does not refute the paper's suspicion for its own runs. Their flow is faster than most of ours, and may carry the slabs far enough to
# change it. [Chapter 7](07_alps_model.ipynb) showed where that begins.
#
# ## Paper beside this book
#
# All our values here are for the paper's recipe and its tolerance.

# %% tags=["hide-input"]
paper = chapter.published("alps")["paper"]
counts = {name: [goal[name, "vx", d].n_modes for d in levels] for name in train}
listed = {name: ", ".join(map(str, found)) for name, found in counts.items()}
whole = general["viscosity", "vx"].n_modes
published = paper["vx_density_modes_at_60_km"]
shallow = [
    nirb.modes_needed(goal["density", "vx", 60].singular_values, t) for t in published
]
advantage = {name: ratio(sliced, aimed, name) for name in train}
trained = mse["LaMEM", "density"][0] / mse["LaMEM", "viscosity"][0]
chapter.compare(
    "2025",
    {
        "General-purpose modes of vx, viscosity scenario (Fig. 3)": (
            paper["vx_viscosity_modes"]["general"],
            whole,
            verdict(
                near(whole, paper["vx_viscosity_modes"]["general"]),
                "by over a factor of 1.5",
            ),
        ),
        "Its goal-oriented modes, at 60, 100 and 200 km (Fig. 3)": (
            "rising from 7 to 17",
            listed["viscosity"],
            verdict(all(np.diff(counts["viscosity"]) > 0), "they do not rise"),
        ),
        "Density needs more modes at every depth (Fig. 4)": (
            "yes",
            f"density {listed['density']}; viscosity {listed['viscosity']}",
            verdict(
                all(np.greater(counts["density"], counts["viscosity"])),
                "not at every depth",
            ),
        ),
        "Modes of vx at 60 km, density scenario, at tolerances of 10⁻⁴ and 10⁻³": (
            "29 and 9",
            " and ".join(map(str, shallow)),
            verdict(
                all(map(near, shallow, published.values())), "by over a factor of 1.5"
            ),
        ),
        **{
            f"Both kinds are about equally good, {name} scenario (Fig. {number})": (
                "yes",
                f"the general model has {sci(advantage[name])} times the error",
                verdict(near(advantage[name], 1), "by over a factor of 1.5"),
            )
            for name, number in (("viscosity", 3), ("density", 4))
        },
        "Training MSE of vx, density over viscosity": (
            "comparable",
            sci(trained),
            verdict(near(trained, 1, 10), "by over a factor of 10"),
        ),
        "Validation MSE of vx, density over viscosity": (
            "about 1,000",
            sci(spoilt),
            verdict(near(spoilt, 1000, 10), "by over a factor of 10"),
        ),
    },
)

# %% [markdown]
# As at the surface, a tolerance of 10⁻⁴ reaches into our runs' noise, so our counts of modes measure that noise more than the flow. Compare the paper's first
# count with that of the viscosity scenario's noiseless twin, in the table before this one.
#
# ## Summary
#
# - A tolerance is relative to the model's own field. Compare two surrogates on the same places, and at equal numbers of modes too.
# - Both kinds of model come from the same runs, so trying both costs seconds.
# - Weights direct a whole-volume POD towards a region. That helps only where truncation rules the error.
# - When very different surrogates make the same error, suspect the simulator. A noiseless twin, or a few runs along a line, settles it.

# %% [markdown]
# ## Exercises
#
# ```{exercise} What a tolerance allows · pencil and paper, 10 minutes
# :label: depth-tolerance
#
# A volume has 20 equal layers. Nineteen flow at 1 cm/yr rms, and one at 0.01 cm/yr. Suppose that the field is not shifted before the POD.
# How large a relative error does {eq}`relative-tolerance` allow in the slow layer, at $\varepsilon = 10^{-3}$, if the error is spread evenly over the layers?
# And if all of it falls there? Which weight would give that layer as much say as all the others together?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-tolerance
# :class: dropdown
# ```
#
# The squared speeds of the layers add up to about 19, so the squared errors may add up to $19 \times 10^{-6}$. Spread evenly, that is about
# $10^{-3}$ cm/yr in each layer, or 10 % of the slow one's flow. All in one layer it is $4.4 \times 10^{-3}$ cm/yr, or 44 %. The weight must
# make $w \times 0.01^2 = 19$, so $w = 190{,}000$.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} One model for three components · 15 minutes
# :label: depth-vector
#
# Any extra dimension counts as space. Join the three components of the viscosity scenario along a dimension `component`, and fit
# them together at a tolerance of 10⁻³. Does that take three times the modes?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-vector
# :class: dropdown
# ```

# %% tags=["solution"]
parts = ["vx", "vy", "vz"]
velocity = train["viscosity"][parts].to_dataarray("component")
together = nirb.fit(velocity, tolerance=1e-3)
apart = [
    nirb.modes_needed(general_default["viscosity", p].singular_values, 1e-3)
    for p in parts
]
say(
    "Apart, they need {}, {} and {} modes. Together they need {}.".format(
        *apart, together.n_modes
    )
)

# %% [markdown] tags=["solution"]
# The components are one flow, and share their coefficients. There is a second gain. Every mode of the joint model is a sum of
# runs, so a linear law that every run obeys, such as keeping the rock's volume, holds in every prediction too.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A law that the surrogate was not told · a small project
# :label: depth-scaling
#
# In a uniform fluid, Stokes flow is inversely proportional to the viscosity. Use the surrogate to plot the rms of `vx` at 60 and 200 km
# against each of the two viscosities, and measure the slopes on logarithmic axes. Which layer holds back the flow at each depth? What should the
# two slopes add up to?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-scaling
# :class: dropdown
# ```

# %% tags=["solution"]
model = general_default["viscosity", "vx"]
usual = {"eta_lithosphere": 1e22, "eta_asthenosphere": 2e20}

figure, panels = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
for axes, parameter in zip(panels, model.inputs, strict=True):
    eta = np.geomspace(parameter.low, parameter.high, 20)
    flow = model.predict(usual | {parameter.name: eta})
    for depth in (60, 200):
        speed = np.sqrt((flow.sel(depth=depth) ** 2).mean(("y", "x")))
        slope = np.polyfit(np.log(eta), np.log(speed), 1)[0]
        axes.loglog(eta, speed, label=f"{depth} km: slope {sci(slope)}")
    axes.set_xlabel(f"{parameter.name} (Pa s)")
    axes.tick_params(which="minor", labelbottom=False)
    axes.legend()
panels[0].set_ylabel("rms of vx (cm/yr)")
show(
    figure,
    "The speed of the flow at two depths, against each viscosity.",
    alt="Deep flow slows mostly with the asthenosphere's viscosity, and shallow flow with the lithosphere's.",
)

# %% [markdown] tags=["solution"]
# Each depth is held back mostly by its own layer. If *all* viscosities were doubled, the flow for a given structure would be halved, so the
# slopes should add up to about −1. They need not do so exactly: the crust's viscosity stays fixed, and a stiffer model is read at an earlier stage of its adjustment.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
