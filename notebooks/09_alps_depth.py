# %% [markdown]
# # General-purpose or goal-oriented
#
# The surface is where we measure, but the mantle is where the forces are. To know whether a slab drags the Alps down, or the mantle pushes them aside, we must look at the flow deep in the model.
# Often only part of it matters for a question, say three depths. Should we then build one surrogate of the whole volume and slice it, or one for each slice?
#
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) call the first [*general-purpose*](../book/glossary.md#general-purpose-goal-oriented) and the second *goal-oriented*, and compare them in their
# section 4.2. One would expect the specialist to win, since it spends none of its modes on places that nobody asked about. This chapter tests that expectation, finds out when it holds, and tries
# a compromise that the paper proposes.
#
# ```{admonition} What you will learn
# - That a tolerance is relative, so that the same tolerance asks different things of different models.
# - How to make a comparison of two surrogates fair.
# - How cell weights direct the POD to where you are looking, and what that costs elsewhere.
# - How to tell a simulator's noise from difficult physics.
#
# You need [the previous chapter](08_alps_surface.ipynb), and the singular value decomposition of [the first](01_method.ipynb).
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
from nirb_tools.chapter import Finding, near, say, sci, show
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The flow at depth
#
# The runs are LaMEM's, as in the previous chapter, and we use two of its scenarios. In one the two viscosities vary, and in the other the six densities. Besides the surface, each run holds the three
# components of the velocity, `vx` (east), `vy` (north) and `vz` (up), every 20 km down through the box.
#
# We know roughly what to expect from [Stokes' equations](07_alps_model.ipynb). A body of size $L$ that is denser than its surroundings by $\Delta\rho$ has an excess weight of about $\Delta\rho\, g L^3$. If it
# sinks at the speed $v$ through rock of viscosity $\eta$, it shears that rock at the rate $v/L$. That takes a stress of $\eta\, v/L$, and on a surface of about $L^2$ this makes a friction of $\eta\, v L$. The two balance at
#
# $$
# v \sim \frac{\Delta\rho\, g\, L^2}{\eta} .
# $$ (sinking)
#
# So the flow grows with the contrast in density, and turns round when that changes sign. It is fastest where a large load meets weak rock, which is around the deep ends of the slabs. The paper's three depths sample
# different kinds of flow: 60 km lies in the stiff plate, 100 km at about its base, and 200 km among the slabs, in the weak asthenosphere.

# %%
train, validation = {}, {}
for name in ("viscosity", "density"):
    train[name], validation[name] = open_snapshots(alps.LAMEM / f"{name}.nc")

levels = [60, 100, 200]  # km, in steps of 20
parts = ["vx", "vy", "vz"] if chapter.full() else ["vx"]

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
    "Dashed lines are our depths. The top is free to move, and rock slides along the base but cannot cross it.",
    alt="A section with two sinking slabs, and arrows that circulate around them.",
)

# %% [markdown]
# The slabs sink, the longer one much the faster. The rock that they push aside cannot leave through the base, so it spreads along it and rises again beside them. The light root of the Alps is
# still rising, and takes the plate with it. Most of the volume, and the fastest flow, lie below the plate. A model of the whole volume will therefore spend most of its effort there.
#
# ## Two kinds of surrogate, by the paper's recipe
#
# A goal-oriented model needs no special tool, and no new runs. We cut a slice out of every snapshot, and fit as usual. Each component of each scenario gets one general-purpose model, and one goal-oriented
# model for each depth. The quick profile takes only `vx`, which is also the component that the paper shows.
#
# We follow the paper's [recipe](../book/glossary.md#recipe): each field is scaled to lie between 0 and 1, no mean is removed, and a network with sigmoid layers predicts the coefficients. Each scenario has the
# settings that [a search](10_tuning.ipynb) found for its general-purpose `vx`. In the code, a model's key holds its scenario's name `n`, its component or part `p`, and for a slice its depth `d`.

# %%
tolerance = 1e-4  # the paper's


def by_the_paper(runs, scenario, **choices):
    settings = network_settings(alps.LAMEM / f"{scenario}.yml", "vx")
    if not chapter.full():  # The quick profile trains for a third as long.
        settings["epochs"] //= 3
    choices = choices or {"tolerance": tolerance}
    return nirb.fit(runs, recipe="paper", regressor="nn", settings=settings, **choices)


cases = [(name, part) for name in train for part in parts]
slices = [(name, part, depth) for name, part in cases for depth in levels]

general = {(n, p): by_the_paper(train[n][p], n) for n, p in cases}
goal = {(n, p, d): by_the_paper(train[n][p].sel(depth=d), n) for n, p, d in slices}

# %% [markdown]
# Two errors can only be compared on the same places. The general model's [RMSE](../book/glossary.md#rmse) over the whole volume is mostly that of the fast, deep flow, and would make the model of a shallow slice look good for no reason.
# So we take the general model's error depth by depth, and read it at each slice.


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
shown = parts[0]
say(
    f"That makes {len(general)} general-purpose and {len(goal)} goal-oriented models. Here are those of `{shown}`. "
    "Errors are in µm/yr, and 10,000 µm/yr are 1 cm/yr."
)
chapter.table_of_rows(
    {
        f"{n} scenario, {d} km": {
            "modes, general": general[n, p].n_modes,
            "modes, goal-oriented": goal[n, p, d].n_modes,
            "RMSE, general": sci(1e4 * sliced[n, p, d]),
            "RMSE, goal-oriented": sci(1e4 * aimed[n, p, d]),
            "rms of the flow": sci(
                1e4 * np.sqrt((validation[n][p].sel(depth=d) ** 2).mean())
            ),
        }
        for n, p, d in slices
        if p == shown
    }
)


def ratio(above, below, scenario=None, depth=None):
    """The geometric mean of the ratios of two sets of errors."""
    chosen = [
        key for key in slices if scenario in (None, key[0]) and depth in (None, key[2])
    ]
    return gmean([above[key] / below[key] for key in chosen])


chapter.expect(near(ratio(sliced, aimed), 1), "the two kinds have about the same error")

# %% [markdown]
# Both kinds are very accurate beside the flow itself, in the last column. But the specialists do not win as we expected: in each row the two errors are much the same. An average can hide a region that one of the
# models gets badly wrong, so we also map the errors, as the paper does.

# %% tags=["hide-input"]
agreement = []
for scenario, number in (("viscosity", 3), ("density", 4)):
    truth = validation[scenario][shown]
    whole = 1e4 * (general[scenario, shown].predict(truth) - truth)
    worst = (whole**2).mean(("depth", "y", "x")).argmax("sample").item()
    panels = [[], [], []]
    for d in levels:
        level = truth.sel(depth=d)
        own = 1e4 * (goal[scenario, shown, d].predict(level) - level)
        both = whole.sel(depth=d), own
        agreement.append(np.corrcoef([e.values.ravel() for e in both])[0, 1])
        scale = maps.centred(*(e[worst] for e in both))
        panels[0].append(Row({f"LaMEM, {d} km": level[worst]}, f"{shown} (cm/yr)"))
        panels[1].append(
            Row({"error, general-purpose": both[0][worst]}, "µm/yr", scale)
        )
        panels[2].append(Row({"error, goal-oriented": own[worst]}, "µm/yr", scale))
    show(
        maps.separate([panel for line in panels for panel in line], len(levels)),
        f"The {scenario} scenario, in the general model's worst validation run (compare the paper's Fig. {number}). "
        "The two errors at a depth share their scale.",
        alt="Maps of the flow at each depth, and the errors of both kinds of model below them.",
    )
say(
    f"Over all validation runs, the two kinds' errors on a slice correlate at {min(agreement):.2f} to {max(agreement):.2f}."
)
chapter.expect(np.median(agreement) > 0.5, "both kinds make largely the same error")

# %% [markdown]
# Compare the two lower rows of each figure. The errors are not only equally large, but largely *the same*, most clearly in the density scenario, where they match patch for patch. These models have different modes, and networks that were trained apart. If each made its own mistakes, their maps would
# have nothing in common. What they do have in common is the runs. That points to LaMEM's noise, which we measured in the previous chapter: a validation run has wiggles of its own, and every smooth model misses them in the same way.
#
# ## Is that comparison fair?
#
# Before we believe it, we should ask whether both kinds were given the same task. They had the same [tolerance](../book/glossary.md#tolerance) $\varepsilon$, but that is a *relative* error. The POD keeps modes until
#
# $$
# \sum_{\text{runs}} \sum_x e(x)^2 \le \varepsilon^2 \sum_{\text{runs}} \sum_x u(x)^2 ,
# $$ (relative-tolerance)
#
# where $e$ is what the modes miss of the field $u$, and $x$ runs over the places of that model. This is the first chapter's rule, with the singular values written out as the sums of squares that they are. In the paper's recipe,
# $u$ is the velocity less its lowest value. Dividing by the span changes both sides alike. Divide both sums by their number of terms and take the root, and the rule says that the rms of $e$ may be $\varepsilon$ times the rms of $u$.
# So we can work out what each model was allowed to miss, in µm/yr.


# %%
def allowed(field):
    """The rms error that the tolerance allows the modes of this field, in µm/yr."""
    shifted = field - field.min()
    return 1e4 * tolerance * np.sqrt((shifted**2).mean()).item()


allowances = {
    f"{name} scenario": {"whole volume": allowed(runs.vx)}
    | {f"{depth} km": allowed(runs.vx.sel(depth=depth)) for depth in levels}
    for name, runs in train.items()
}
chapter.table_of_rows(allowances)

# %% tags=["hide-input"]
chapter.expect(
    all(
        row["whole volume"] > 1.5 * row[f"{min(levels)} km"]
        for row in allowances.values()
    ),
    "the shallowest slice is allowed a much smaller error than the whole volume",
)
chapter.expect(
    all(allowed(train[n][p].sel(depth=d)) < 1e4 * aimed[n, p, d] for n, p, d in slices),
    "the allowances are below the errors that the models reach",
)

# %% [markdown]
# For the general model, the allowance is set by the fastest flow anywhere in the box. A slice spans a smaller range of velocities, and gets a smaller allowance. So the same tolerance asks more of the slice, and may give it more modes. Had the
# slice won, we would not know whether it won by its aim or by its stricter task. Notice too that the allowances are below the errors of the first table. The modes were asked for more accuracy than the whole surrogate can deliver.
#
# To see what *aiming* the modes is worth by itself, we give each slice exactly as many modes as its general model has. And to see how much depends on the recipe, we repeat everything with the library's
# defaults, which remove the mean, choose the number of modes, and use Gaussian processes.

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
say(
    "The table gives the general model's error over the goal-oriented one's, so a value above one favours the specialist. "
    "Ratios are averaged by their geometric mean, in which a factor of two and a factor of a half cancel."
)
chapter.table_of_rows(
    {
        f"{title}, {n} scenario": {f"{d} km": sci(ratio(*pair, n, d)) for d in levels}
        for title, pair in comparisons.items()
        for n in train
    }
)
overall = [ratio(*pair) for pair in comparisons.values()]
say(
    "Over all {} slices, that ratio is **{}** at equal tolerance, **{}** at equal numbers of modes, and **{}** with the defaults.".format(
        len(slices), *map(sci, overall)
    )
)
chapter.expect(
    all(near(value, 1) for value in overall),
    "the kinds are about equally good in every comparison",
)

# %% [markdown]
# However we compare them, the two kinds are about equally good, as the paper found. Aiming the modes works on the [truncation error](../book/glossary.md#truncation-error), and with dozens of modes little of that is left.
#
# A goal-oriented model is still worth having for its size, since its modes hold one slice and not the whole volume. Otherwise one general model answers all
# questions, including those that you have not yet thought of. Here is one. Move through the depths, and see how the plate's broad drift gives way to the flow around the slabs.

# %% tags=["hide-input"]
chapter.explorer(
    general_default["viscosity", shown],
    "alps_flow",
    title=f"Flow under the Alps ({shown})",
    start={"depth": levels[-1]},
    error_bars=chapter.full(),  # They cost ten more fits.
    **pictures.explorer_options(general_default["viscosity", shown]),
)

# %% [markdown]
# ## The compromise: weights
#
# The paper suggests one model of the whole volume that counts some depths more, through the network's loss. But a network can only weigh the modes that it is given. So we put the preference one step earlier, into the
# [POD](../book/glossary.md#pod). With a weight $w(x)$ for each place, we ask for the modes that minimise
#
# $$
# \sum_{\text{runs}} \sum_x w(x)\, e(x)^2 = \sum_{\text{runs}} \sum_x \big( \sqrt{w(x)}\, e(x) \big)^2 .
# $$ (weighted-pod)
#
# The right side is the ordinary squared error of a field that was multiplied by $\sqrt{w}$. So no new mathematics is needed. We multiply the snapshots by $\sqrt{w}$, take the usual SVD, and divide by $\sqrt{w}$ again afterwards.
# Equal weights give the general-purpose model, and a very large weight on one depth gives that depth's goal-oriented modes. The two kinds are the ends of one scale.
#
# Let us do that by hand, and keep only a few modes, so that they have to compete.


# %%
def truncation_by_depth(field, weights, modes):
    """What a weighted POD misses of its snapshots, as an rms for each depth."""
    root = np.sqrt(weights)
    scaled = (field - field.mean("sample")) * root
    X = scaled.values.reshape(len(field), -1)  # a row for each run
    Vt = np.linalg.svd(X, full_matrices=False).Vh[:modes]
    rebuilt = (X @ Vt.T) @ Vt  # coefficients times modes
    missed = (scaled - rebuilt.reshape(scaled.shape)) / root
    return np.sqrt((missed**2).mean(("sample", "y", "x")))


flow, favourite, few = train["viscosity"].vx, levels[0], 3
truncations = {
    weight: truncation_by_depth(flow, xr.where(flow.depth == favourite, weight, 1), few)
    for weight in (1, 100, 10_000)
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(5.5, 3.6))
for w, curve in truncations.items():
    axes.plot(1e4 * curve, curve.depth, label=f"weight {w:,}")
axes.axhline(favourite, color="0.5", ls=":")
axes.set(
    xlabel="truncation error (µm/yr)",
    ylabel="depth (km)",
    ylim=(400, 0),
    xlim=(0, None),
)
axes.legend()
show(
    figure,
    f"What {few} modes miss of the viscosity scenario's flow, as the weight on the depth of {favourite} km grows.",
    alt="Three profiles of error. With more weight the error falls near the favoured depth, and rises in the deep mantle.",
)
plain, biased = truncations[min(truncations)], truncations[max(truncations)]
gain = (biased / plain).sel(depth=favourite).item()
loss = np.sqrt((biased**2).mean() / (plain**2).mean()).item()
say(
    f"The largest weight multiplies the error at {favourite} km by **{sci(gain)}**, and that of the whole volume by **{sci(loss)}**."
)
chapter.expect(
    gain < 0.8 and loss > 1.1, "a weight gains at its depth, and loses elsewhere"
)

# %% [markdown]
# When modes are scarce, weights do what we hoped. The favoured depth gains, and so do its neighbours, since the stiff plate moves as one. The deep mantle pays: a little for a moderate weight, which already brings most of the gain, and dearly for an extreme one. Nothing is free, because the unweighted modes were
# already the best for the volume as a whole.
#
# Does that help our real surrogates? The library takes `weights` as a keyword. We choose them so that each of our depths has as much say as the whole volume. A depth's say in {eq}`weighted-pod` is its weight times $V_d$, the variance between
# the runs summed over that depth's places. With $V$ the sum of all the $V_d$, we give our three depths $w = 1 + V/V_d$, and leave the others at one. A depth whose flow varies little thus gets a large weight.


# %%
def favouring(field):
    variance = field.var("sample").sum(("y", "x"))  # one number for each depth
    return 1 + field.depth.isin(levels) * variance.sum() / variance


weighted = {
    (n, p): by_the_paper(
        train[n][p], n, weights=favouring(train[n][p]), modes=general[n, p].n_modes
    )
    for n, p in cases
}

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 3.8), sharey=True)
for axes, scenario in zip(panels, train, strict=True):
    for label, models in {"general-purpose": general, "weighted": weighted}.items():
        curve = error_by_depth(models[scenario, shown], validation[scenario][shown])
        axes.plot(1e4 * curve, curve.depth, label=label)
    alone = comparisons["the paper's recipe, equal modes"][1]
    axes.plot(
        [1e4 * alone[scenario, shown, d] for d in levels],
        levels,
        "o",
        ms=7,
        label="goal-oriented",
    )
    axes.set(
        title=f"{shown}, {scenario} scenario",
        xlabel="RMSE (µm/yr)",
        ylim=(400, 0),
        xlim=(0, None),
    )
panels[0].set_ylabel("depth (km)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    "The validation error at every depth, under the paper's recipe and with equal numbers of modes. Each scenario has its own scale.",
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
    f"On average over the {len(cases)} models, the weights multiply the error by "
    + ", ".join(f"{sci(ratio(favoured, sliced, depth=d))} at {d} km" for d in levels)
    + f", and that of the whole volume by {sci(cost)}."
)
chapter.expect(
    near(ratio(favoured, sliced), 1), "the weights change the real surrogates little"
)

# %% [markdown]
# Here the weights change little. They can only reduce the part of the error that comes from too few modes. Against noise they do nothing, and noise is what rules these errors. So before you aim a surrogate, split its error
# as in the first chapter, and see whether truncation is the larger part. Weights have a second use that never goes away: on a mesh of unequal cells, weighting each by its volume keeps the many small cells from taking over.
#
# ## Does varying density spoil the deep models?
#
# In the paper it does. Its density scenario fits the *training* runs as well as the viscosity scenario does. Yet the mean squared error (MSE) of its
# validation runs is a thousand times larger, and some runs are far off while others fit well. The paper suspects that the deep
# flow has not settled when the model is read.
#
# We can test that as we did for the surface, with the *twins* that our solver `relax` computes for the same parameters. Their deep flow is
# just as unsettled, but they have no markers, and so none of LaMEM's noise. The two scenarios flow at different speeds. To compare them, we use the [scaled MSE](../book/glossary.md#scaled-mse), which is that of fields scaled to lie between 0 and 1.


# %%
def scaled_mse(model, runs, like):
    """The MSE on `runs`, after dividing by the span of the training runs, `like`."""
    return (((model.predict(runs) - runs) / np.ptp(like.values)) ** 2).mean().item()


part = parts[0]
studies = {}  # For each solver and scenario: a model, its training runs, its validation runs.
for name in train:
    studies["LaMEM", name] = (
        general[name, part],
        train[name][part],
        validation[name][part],
    )
    runs, unseen = (twins[part] for twins in simulate(f"alps_{name}"))
    studies["relax", name] = by_the_paper(runs, name), runs, unseen

mse = {
    key: (scaled_mse(model, runs, like=runs), scaled_mse(model, unseen, like=runs))
    for key, (model, runs, unseen) in studies.items()
}

# %% tags=["hide-input"]
by_default = {
    key: scaled_mse(
        general_default[key[1], part] if key[0] == "LaMEM" else nirb.fit(fitted_to),
        new,
        fitted_to,
    )
    for key, (_, fitted_to, new) in studies.items()
}
chapter.table_of_rows(
    {
        f"{solver}, {n} scenario": {
            "modes": studies[solver, n][0].n_modes,
            "scaled MSE, training": sci(mse[solver, n][0]),
            "scaled MSE, validation": sci(mse[solver, n][1]),
            "the same with the defaults": sci(by_default[solver, n]),
        }
        for solver, n in sorted(studies)
    }
)
spoilt = mse["LaMEM", "density"][1] / mse["LaMEM", "viscosity"][1]
miss = (
    general["density", part].predict(validation["density"][part])
    - validation["density"][part]
)
by_run = np.sqrt((miss**2).mean(("depth", "y", "x")))
noisier = by_default["LaMEM", "density"] / by_default["relax", "density"]
say(
    f"In LaMEM, the density scenario's validation MSE is **{sci(spoilt)} times** the viscosity scenario's, and "
    f"{sci(mse['LaMEM', 'density'][1] / mse['LaMEM', 'density'][0])} times its own training MSE. Its worst run has "
    f"{sci(by_run.max() / by_run.min())} times the RMSE of its best. With the defaults, its MSE is "
    f"{sci(noisier)} times as large in LaMEM as in its twin."
)
changes = {
    check: np.sqrt(
        (
            (checks[part].sel(check=check) - checks[part].sel(check="reference")) ** 2
        ).mean()
    )
    for check in ("other markers", "tighter solver")
}
in_units = {
    n: general_default[n, part].validate(validation[n][part]).rmse for n in train
}
say(
    f"Unscaled, the defaults miss `{part}` by {sci(1e4 * in_units['density'])} µm/yr in the density scenario, and by {sci(1e4 * in_units['viscosity'])} in the "
    f"viscosity scenario. In LaMEM's reference run, other markers change it by {sci(1e4 * changes['other markers'])} µm/yr, and a tighter linear solver "
    f"by {sci(1e4 * changes['tighter solver'])}."
)
chapter.expect(near(spoilt, 1, 10), "the two scenarios are alike once they are scaled")
chapter.expect(noisier > 1000, "the twin is predicted almost exactly")

# %% [markdown]
# We do not reproduce the paper's factor of a thousand. Our density scenario has the larger error in µm/yr, but its flow is also faster, and once scaled the two are alike. The paper's text does not say whether its factor compares scaled
# errors. But its density scenario also does far worse on validation runs than on training runs, and no scaling changes that ratio. Ours shows no such gap, so our runs differ from the paper's on either reading.
#
# The twins show that an unsettled deep flow is no obstacle by itself: without noise, the defaults predict it almost exactly. The last numbers show where the noise comes from. Settings that mean nothing physically change
# LaMEM's flow by about as much as our surrogates miss it. LaMEM solves its equations by iteration, and stops when they are nearly met. What is left then is a broad, smooth error, which may be what shifts whole slices in the error maps.
#
# That does not refute the paper's suspicion for its own runs. Their structure and ranges are not ours, and may carry the slabs far enough to
# change the flow. [Chapter 7](07_alps_model.ipynb) showed where that begins.
#
# ## Paper beside this book
#
# All our values here are for the paper's recipe.

# %% tags=["hide-input"]
paper = chapter.published("alps")["paper"]
counts = {n: [goal[n, part, d].n_modes for d in levels] for n in train}
listed = {
    n: ", ".join(f"{c} at {d} km" for c, d in zip(found, levels, strict=True))
    for n, found in counts.items()
}
shallow = goal["density", part, levels[0]].singular_values
trained = mse["LaMEM", "density"][0] / mse["LaMEM", "viscosity"][0]
subject = f"Alpine mantle flow ({part})"
chapter.findings(
    "2025",
    [
        *(
            Finding(
                f"General-purpose and goal-oriented surrogates of Alpine mantle flow are about equally good, {n} scenario (Fig. {number})",
                "yes",
                f"the general model has {sci(ratio(sliced, aimed, n))} times the RMSE",
                "geometric mean over the slices within a factor of 1.5",
                near(ratio(sliced, aimed, n), 1),
            )
            for n, number in (("viscosity", 3), ("density", 4))
        ),
        Finding.number(
            f"Modes of {subject} in the whole volume, viscosity scenario (Fig. 3)",
            paper["vx_viscosity_modes"]["general"],
            general["viscosity", part].n_modes,
        ),
        Finding(
            f"A slice of {subject} needs more modes the deeper it lies, viscosity scenario (Fig. 3)",
            "from {} at 60 km to {} at 200 km".format(
                *paper["vx_viscosity_modes"]["goal_oriented"]
            ),
            listed["viscosity"],
            "more at each deeper slice",
            all(np.diff(counts["viscosity"]) > 0),
        ),
        Finding(
            f"Slices of {subject} need more modes when densities vary than when viscosities do (Fig. 4)",
            "at every depth",
            f"density scenario {listed['density']}; viscosity scenario {listed['viscosity']}",
            "more at every depth",
            all(np.greater(counts["density"], counts["viscosity"])),
        ),
        *(
            Finding.number(
                f"Modes of {subject} at {levels[0]} km for a tolerance of {sci(t, 1)}, density scenario",
                theirs,
                nirb.modes_needed(shallow, t),
            )
            for t, theirs in paper["vx_density_modes_at_60_km"].items()
        ),
        Finding(
            f"Scaled training MSE of {subject}, density scenario over viscosity scenario",
            "comparable",
            sci(trained),
            "within a factor of 10 of one",
            near(trained, 1, 10),
        ),
        Finding.number(
            f"Scaled validation MSE of {subject}, density scenario over viscosity scenario",
            1000,
            spoilt,
            factor=10,
        ),
    ],
)
chapter.set_ups(
    "2025",
    {
        "Surrogates of Alpine mantle flow": (
            "6 general-purpose and 18 goal-oriented",
            f"{len(general)} general-purpose and {len(goal)} goal-oriented",
        ),
        "Networks for Alpine mantle flow": (
            "tuned for each model, in its Table 1, which we could not see",
            "tuned for each scenario's general-purpose vx",
        ),
    },
)

# %% [markdown]
# The paper's conclusion holds, and most of its counts of modes do not. As at the surface, a tolerance of 10⁻⁴ reaches into our runs' noise, so our counts measure that noise more than the flow. Compare the paper's
# count for the whole volume with that of the viscosity scenario's noiseless twin, in the table of the last section.
#
# ## Summary
#
# - A tolerance is relative to the model's own field. Compare two surrogates on the same places, and at equal numbers of modes too.
# - Both kinds of model come from the same runs, so trying both costs seconds.
# - Weights direct a whole-volume POD towards a region. That helps only where truncation rules the error.
# - When very different surrogates make the same error, suspect the simulator. A noiseless twin, or a few runs along a line, settles it.
#
# This ends the reproduction of the Alpine paper. [Chapter 14](14_sensitivity.ipynb) and [chapter 15](15_calibration.ipynb) put its surrogates to work. Before that, [the next chapter](10_tuning.ipynb) shows where our networks' settings came from.
#
# ## Further reading
#
# - Sections 4.2 and 5 of [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) compare the two kinds, weigh their costs of tuning, and propose the compromise.
# - [Bui-Thanh et al. (2007)](https://doi.org/10.1016/j.jcp.2006.10.026) go further than weights, and optimise the modes themselves for a chosen output of the model.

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
# To `nirb.fit`, any dimension but `sample` and `time` counts as space. Join the three components of the viscosity scenario along a dimension `component`, and fit
# them together at a tolerance of 10⁻³. Does that take three times the modes?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-vector
# :class: dropdown
# ```

# %% tags=["solution"]
velocity = train["viscosity"][["vx", "vy", "vz"]].to_dataarray("component")


def count_modes(field):
    """The count does not depend on the regressor, so we take the cheapest."""
    return nirb.fit(field, tolerance=1e-3, regressor="polynomial").n_modes


together = count_modes(velocity)
apart = [count_modes(component) for component in velocity.drop_vars("component")]
say(
    "Apart, they need {}, {} and {} modes. Together they need {}.".format(
        *apart, together
    )
)
chapter.expect(together < 0.7 * sum(apart), "the components share their modes")

# %% [markdown] tags=["solution"]
# The components are one flow, and share their coefficients. There is a second gain. Every mode of the joint model is a sum of
# runs, so a linear law that every run obeys, such as keeping the rock's volume, holds in every prediction too.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A law that the surrogate was not told · 30 minutes
# :label: depth-scaling
#
# By {eq}`sinking`, the flow in a uniform fluid is inversely proportional to the viscosity. Use the surrogate to plot the rms of `vx` at 60 and 200 km
# against each of the two viscosities, and measure the slopes on logarithmic axes. Which layer holds back the flow at each depth? What should the
# two slopes add up to?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-scaling
# :class: dropdown
# ```

# %% tags=["solution"]
model = nirb.fit(train["viscosity"].vx.sel(depth=[60, 200]))
usual = {"eta_lithosphere": 1e22, "eta_asthenosphere": 2e20}

speeds, slopes = {}, {}
for parameter in model.inputs:
    eta = np.geomspace(parameter.low, parameter.high, 20)
    predicted = model.predict(usual | {parameter.name: eta})
    speeds[parameter.name] = np.sqrt((predicted**2).mean(("y", "x")))
    line = np.polyfit(np.log(eta), np.log(speeds[parameter.name]), 1)
    slopes[parameter.name] = line[0]  # one for each depth

# %% tags=["solution", "hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
for axes, (varied, speed) in zip(panels, speeds.items(), strict=True):
    for d, slope in zip(speed.depth.values, slopes[varied], strict=True):
        axes.loglog(
            speed[varied], speed.sel(depth=d), label=f"{d:g} km: slope {sci(slope)}"
        )
    axes.set_xlabel(f"viscosity of the {varied.removeprefix('eta_')} (Pa s)")
    axes.tick_params(which="minor", labelbottom=False)
    axes.legend()
panels[0].set_ylabel("rms of vx (cm/yr)")
by_plate, by_mantle = slopes["eta_lithosphere"], slopes["eta_asthenosphere"]
chapter.expect(
    by_plate[0] < by_mantle[0] and by_mantle[-1] < by_plate[-1],
    "each depth is held back mostly by its own layer",
)
show(
    figure,
    "The speed of the flow at two depths, against each viscosity.",
    alt="Deep flow slows mostly with the asthenosphere's viscosity, and shallow flow with the lithosphere's.",
)

# %% [markdown] tags=["solution"]
# Each depth is held back mostly by its own layer. If *all* viscosities were doubled, the flow for a given structure would be halved, so the
# slopes should add up to about −1. They fall somewhat short of that, for two reasons. The crust's viscosity stays fixed. And a stiffer model is read at an earlier stage of its adjustment, when more of the load is still unbalanced and drives flow.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A surrogate of one number · project, about 3 hours
# :label: depth-number
#
# The most goal-oriented model of all predicts one number. There are two ways to get it: fit the number itself, or predict the whole field and compute the number from that.
#
# 1. In the density scenario, try both ways for the mean of `vx` at 200 km, and for its rms. Does the specialist win?
# 2. Do the same for numbers with corners: the largest sinking speed, and the volume of rock that sinks faster than 1 mm/yr.
# 3. Draw learning curves for both ways, with LaMEM's runs and with their twins. Does either way need fewer runs?
# 4. Write a rule that tells a colleague when to fit the number and when the field. Then try to find a quantity that breaks it.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} depth-number
# :class: dropdown
# ```
#
# Here is the first step.

# %% tags=["solution"]
runs, unseen = (found["density"].vx.sel(depth=200) for found in (train, validation))
predicted = nirb.fit(runs).predict(unseen)
numbers = {
    "mean of vx": lambda field: field.mean(("y", "x")),
    "rms of vx": lambda field: np.sqrt((field**2).mean(("y", "x"))),
}

ways = {}
for name, number_of in numbers.items():
    answers = {
        "fit the number": nirb.fit(number_of(runs)).predict(number_of(unseen)),
        "fit the field": number_of(predicted),
    }
    ways[name] = {
        f"{way}: RMSE (µm/yr)": 1e4
        * np.sqrt(np.mean((answer.values - number_of(unseen).values) ** 2))
        for way, answer in answers.items()
    }
chapter.table_of_rows(ways)

# %% tags=["solution", "hide-input"]
chapter.expect(
    all(
        direct > 0.7 * by_field
        for direct, by_field in (row.values() for row in ways.values())
    ),
    "fitting the number itself gains little or nothing",
)

# %% [markdown] tags=["solution"]
# Even this narrowest specialist gains little or nothing. Both numbers are smooth in the parameters, and both ways are limited by the same noise. The second step is different. By {eq}`sinking`, the slabs stop sinking when they become lighter
# than the asthenosphere, so a volume of sinking rock can be zero in one part of the ranges and grow in the rest. A regressor of that number must learn the corner from the runs. The field passes through it smoothly, and our formula adds the corner afterwards.
# Find out how much that matters.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
