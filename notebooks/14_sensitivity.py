# %% [markdown]
# # What holds the Alps up
#
# Our model of the Alps has eight uncertain parameters. Which of them matter? The answer decides where a survey's money should go, and which parameters a modeller may fix and forget.
#
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) suspect that densities govern the topography, and viscosities the uplift. Their clue is that the topography needs more
# [modes](../book/glossary.md#mode) when the densities vary, and the uplift when the viscosities do. But modes count the shapes that a field can take, and do not say how large the changes are.
# To settle the matter, they write, would take a *global sensitivity analysis*, which lets all parameters vary at once over their whole ranges. That needs some hundred thousand
# runs, which is a century of their LaMEM and seconds of a surrogate. This chapter carries it out.
#
# We shall find that it answers a different question from the one in our title, and then answer that one too.
#
# ```{admonition} What you will learn
# - Why changing one parameter at a time can mislead.
# - What Sobol indices measure, how they are estimated, and how to read a map of them.
# - That a ranking belongs to the parameters' ranges as much as to the physics.
# - The difference between what causes a thing, and what causes our uncertainty about it.
#
# You need [the Alpine model](07_alps_model.ipynb), [its surrogates](08_alps_surface.ipynb), and the ideas of a mean and a variance.
# ```

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

import nirb_core as nirb
from nirb_cases import alps
from nirb_cases.verification.alps_observed import observed_topography
from nirb_tools import chapter, open_snapshots, simulate
from nirb_tools.chapter import Finding, duration, say, sci, show, timed
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## How uncertain is the answer?
#
# We take LaMEM's combined scenario, in which six densities and two viscosities vary, and fit three of its fields: the height of the surface, its uplift, and `vx`, the eastward velocity of the rock, at a depth of 200 km among the slabs.
#
# To speak of uncertainty, we must say how likely each value of a parameter is. We take all values in a density's range to be equally likely, and all logarithms in a viscosity's. We also take the parameters to be *independent*: knowing one says nothing about another.
# `propagate` draws some thousands of such parameter sets, predicts the field for each, and gives the mean and the standard deviation at every place. Averaging over random draws is called the *Monte Carlo* method.

# %%
train, validation = open_snapshots(alps.LAMEM / "combined.nc")
fields = {
    "topography": lambda runs: runs.topography,
    "uplift": lambda runs: runs.uplift,
    "vx at 200 km": lambda runs: runs.vx.sel(depth=200),
}
models = {name: nirb.fit(select(train)) for name, select in fields.items()}
spread = {name: nirb.propagate(model) for name, model in models.items()}

# %% tags=["hide-input"]
units = {name: select(train).units for name, select in fields.items()}
panels = [Row({f"{name}: mean": s["mean"]}, units[name]) for name, s in spread.items()]
panels += [
    Row({"standard deviation": s.spread}, units[name], maps.from_zero)
    for name, s in spread.items()
]
show(
    maps.separate(panels, len(fields)),
    "The mean over the parameters' ranges, and the spread around it.",
    alt="Three mean maps above three maps of spread.",
)
reports = {
    name: models[name].validate(select(validation)) for name, select in fields.items()
}
say(
    f"The topography is uncertain by {spread['topography'].spread.mean():.0f} m on average, and by up to {spread['topography'].spread.max():,.0f} m. "
    "The surrogate's squared error, as a share of the variance, is "
    + ", ".join(
        f"{sci(100 * (r.rmse / r.baseline_rmse) ** 2, 1)} % for {name}"
        for name, r in reports.items()
    )
    + "."
)

# %% [markdown]
# The mean topography is highest along the Alps, but its spread is largest further south, over the slabs. So the place where a field is large need not be the place where it is uncertain.
# We are about to split this variance among the parameters. That makes sense only if the variance is the simulator's, and not the surrogate's own error, which is why the sentence under the maps compares the two.
#
# ## One parameter at a time
#
# The obvious way to rank parameters is to hold all at the middle of their ranges, move one from end to end, and see how far the result goes. That is a *local* analysis, since it explores only a few lines through one point. We try it on the deep flow,
# at the place where that is most uncertain.
#
# In the code, a surrogate's `inputs` are its parameters with their ranges. For each, `from_unit` turns a position between 0 and 1 into a value, so that 0.5 is the middle of the range, on a logarithmic scale for a viscosity.
# Python's `a | b` is the dictionary `a` with the entries of `b` put in.

# %%
place = spread["vx at 200 km"].spread.argmax(...)  # The dots mean "over all axes".
point = nirb.fit(fields["vx at 200 km"](train).isel(place))  # a surrogate of one number
names = list(point.parameters)

middle = {p.name: p.from_unit(0.5) for p in point.inputs}
steps = np.linspace(0, 1, 21)
sweeps = {
    p.name: point.predict(middle | {p.name: p.from_unit(steps)}) for p in point.inputs
}

# %% [markdown]
# For comparison, we draw parameter sets at random, and plot the result against one parameter while all the others vary too. If we sort the draws by that parameter and average them in bins, we get the *conditional mean*
# $\operatorname{E}[u \mid \mu_i]$: the mean of the result $u$ over all other parameters, for a given value of the parameter $\mu_i$.

# %%
bins, per_bin = 20, 200
draws = nirb.random_design(point.inputs, bins * per_bin)
u = point.predict(draws).values


def conditional_mean(values, name):
    """The mean of the values in each bin of one parameter."""
    order = np.argsort(draws[name].values)
    return values[order].reshape(bins, per_bin).mean(axis=1)


explained = {name: conditional_mean(u, name).var() / u.var() for name in names}


# %% tags=["hide-input"]
def short(name):
    return str(name).replace("rho_", "ρ ").replace("eta_", "η ").replace("_", " ")


examples = [
    p
    for p in point.inputs
    if p.name in ("rho_slab", "eta_asthenosphere", "rho_sediments")
]
figure, panels = plt.subplots(1, len(examples), figsize=(8, 3.1), sharey=True)
for axes, p in zip(panels, examples, strict=True):
    axes.plot(draws[p.name], u, ".", color="0.7", ms=1.5, label="random draws")
    centres = conditional_mean(draws[p.name].values, p.name)
    axes.plot(
        centres,
        conditional_mean(u, p.name),
        "C0o",
        ms=4,
        label="their conditional mean",
    )
    axes.plot(p.from_unit(steps), sweeps[p.name], "C1", label="this parameter alone")
    axes.set(xlabel=f"{short(p.name)} ({p.units})", xscale=p.scale)
    axes.set_title(f"explains {100 * explained[p.name]:.0f} % of the variance")
    axes.tick_params(which="minor", labelbottom=False)
panels[0].set_ylabel("vx (cm/yr)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    "The flow at one place against three of the parameters. ρ is a density and η a viscosity.",
    alt="Three clouds of points. The first is level, the second slopes, and the third is a funnel that narrows to the right.",
)
weak = draws["eta_asthenosphere"].values < middle["eta_asthenosphere"]
chapter.expect(
    explained["rho_slab"] > 0.2
    and explained["eta_asthenosphere"] < 0.1
    and u[weak].std() > 1.2 * u[~weak].std(),
    "the slabs' density moves the cloud, and the asthenosphere's viscosity changes mainly its width",
)

# %% [markdown]
# The three panels show the three things that a parameter can do. The sediments' density does nothing: its cloud is the same all along. The slabs' density tilts the cloud, so knowing it would tell us much about the flow.
#
# The asthenosphere's viscosity is the surprise. Moved alone it does little, and its conditional mean is nearly level too. Yet its cloud is a funnel: a weak mantle flows fast, in either direction. The reason is that a velocity is a load *divided by* a viscosity.
# In the middle of our ranges the slabs are hardly denser than their surroundings, so there is little load for the viscosity to act on. An effect that depends on the value of another parameter is called an *interaction*, and a local analysis cannot see it.
#
# ## Sobol indices
#
# [Sobol (2001)](https://doi.org/10.1016/S0378-4754(00)00270-6) turns those pictures into numbers. Any function of independent parameters can be written as a constant, plus a term for each parameter alone, plus a term for each pair, and so on:
#
# $$
# u = u_0 + \sum_i u_i(\mu_i) + \sum_{i<j} u_{ij}(\mu_i, \mu_j) + \dots
# $$ (sobol-terms)
#
# The constant $u_0$ is the mean of $u$. The term $u_i = \operatorname{E}[u \mid \mu_i] - u_0$ is how far the blue dots above depart from that mean. The term $u_{ij}$ is what knowing both parameters adds to $u_0 + u_i + u_j$.
#
# Take $u = (1 + a)(1 + b) = 1 + a + b + ab$, where $a$ and $b$ have a mean of zero. Averaging over $b$ leaves $1 + a$, so the term for $a$ alone is $a$. Likewise that for $b$ is $b$, and the rest, $ab$, is their interaction.
#
# Each term but the constant averages to zero over any one of its own parameters. So the product of two different terms has a mean of zero, and the terms are uncorrelated. Their variances, which we call $V_i$, $V_{ij}$ and so on, therefore add up:
#
# $$
# \operatorname{Var}(u) = \sum_i V_i + \sum_{i<j} V_{ij} + \dots
# $$ (variance-parts)
#
# The share of the term for $\mu_i$ alone is the *first-order* [*index*](../book/glossary.md#sobol-index), which stands in each panel's title:
#
# $$
# S_i = \frac{V_i}{\operatorname{Var}(u)} = \frac{\operatorname{Var}\big(\operatorname{E}[u \mid \mu_i]\big)}{\operatorname{Var}(u)} .
# $$ (first-order)
#
# If someone told us the true value of $\mu_i$, the variance would shrink by that share, on average. Now suppose that we were told all parameters *except* $\mu_i$. What would remain is every term of {eq}`variance-parts` in which $\mu_i$ takes part.
# That share is the *total index*:
#
# $$
# T_i = \frac{\operatorname{E}\big[\operatorname{Var}(u \mid \text{all but } \mu_i)\big]}{\operatorname{Var}(u)} .
# $$ (total-order)
#
# A large $S_i$ says that a parameter is worth measuring, and a small $T_i$ that it is safe to ignore. If $u$ is a sum of one term for each parameter, the two are equal, and the indices of all parameters add up
# to one. Otherwise $T_i - S_i$ is the part that $\mu_i$ plays only in interactions. An interaction counts for each of its partners, so the total indices then add up to more than one.
#
# ### By hand
#
# Bins gave us $S_i$, but $T_i$ would need bins in seven dimensions. A trick avoids that. Draw two independent tables of parameters, $A$ and $B$, with a row for each draw. Make
# a third, $A_i$, which is $A$ with its column $i$ taken from $B$, and predict $u$ for every row of each.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 3, figsize=(6.5, 1.9))
swapped = {
    "$A$": np.zeros(len(names)),
    "$B$": np.ones(len(names)),
    "$A_3$": np.arange(len(names)) == 2,
}
for axes, (title, from_b) in zip(panels, swapped.items(), strict=True):
    axes.pcolormesh(
        np.tile(from_b, (5, 1)), cmap="cmc.vik", vmin=-0.7, vmax=1.7, ec="w", lw=1.5
    )
    axes.set(
        title=title, xlabel="parameters", xticks=[], yticks=[], aspect=1, frame_on=False
    )
panels[0].set_ylabel("draws")
show(
    figure,
    "The tables for the third parameter. A row of A₃ differs from the same row of A in that parameter alone, and shares only that one with B.",
    alt="A blue table, an orange table, and a blue table with one orange column.",
)

# %% [markdown]
# Take one row, and call its three results $u_A$, $u_B$ and $u_{A_i}$.
#
# **For the total index**, compare $u_A$ with $u_{A_i}$. They are two independent draws of $u$, with all parameters but $\mu_i$ held fixed. The difference of two independent draws has a mean of zero, and twice the variance of one.
# So half its square, averaged over the rows, is the numerator of {eq}`total-order`.
#
# **For the first-order index**, compare $u_B$ with $u_{A_i}$, which share only $\mu_i$. Write both as the sum {eq}`sobol-terms`. The term $u_i(\mu_i)$ is the same in both, and every other term holds a parameter that was drawn afresh. So their *covariance*, the mean
# product of their departures from $u_0$, is just $V_i$, the numerator of {eq}`first-order`.
#
# One refinement is to use $u_{A_i} - u_A$ in place of $u_{A_i}$. That leaves the covariance as it is, since $u_A$ has nothing in common with $u_B$. But it cancels much of the scatter: a parameter that does nothing now gives exactly zero in every row.
#
# With $\langle \cdot \rangle$ for the mean over the rows, these are the estimators that [Saltelli et al. (2010)](https://doi.org/10.1016/j.cpc.2009.09.018) give:
#
# $$
# T_i \approx \frac{\tfrac12 \big\langle (u_{A_i} - u_A)^2 \big\rangle}{\operatorname{Var}(u)}, \qquad
# S_i \approx \frac{\big\langle (u_B - \langle u \rangle)\,(u_{A_i} - u_A) \big\rangle}{\operatorname{Var}(u)} .
# $$ (estimators)
#
# For $d$ parameters and $n$ rows, that takes $n\,(d + 2)$ predictions.


# %%
def sobol_by_hand(model, rows, seed=1):
    A = nirb.random_design(model.inputs, rows, seed=2 * seed)
    B = nirb.random_design(model.inputs, rows, seed=2 * seed + 1)
    u_A, u_B = model.predict(A).values, model.predict(B).values
    first, total = {}, {}
    for name in model.parameters:
        A_i = A.assign(**{name: B[name]})
        change = model.predict(A_i).values - u_A
        first[name] = np.mean((u_B - u_B.mean()) * change) / u_A.var()
        total[name] = np.mean(change**2) / 2 / u_A.var()
    return first, total


first, total = sobol_by_hand(point, rows=20_000)
library = nirb.sobol(point)

# %% tags=["hide-input"]
columns = {
    "S, by bins": explained,
    "S, by hand": first,
    "S, library": library.first_order.to_series(),
    "T, by hand": total,
    "T, library": library.total_order.to_series(),
}
chapter.table_of_rows(
    {
        f"`{n}`": {k: f"{v[n]:z.2f}".replace("-", "−") for k, v in columns.items()}
        for n in names
    }
)
chapter.expect(
    all(
        abs(first[n] - columns["S, library"][n]) < 0.05
        and abs(total[n] - columns["T, library"][n]) < 0.05
        for n in names
    ),
    "our estimates agree with the library's",
)

# %% [markdown]
# All agree to within the scatter of random draws. The funnel now has its number: the asthenosphere's viscosity has a small first-order index, and a much larger total one. Whoever fixed it after a local analysis would be too sure of the flow.
#
# The library uses the same formulas, with two improvements. It spreads its draws more evenly than
# chance does. And it never builds the fields. A field is a sum of modes times coefficients, so the mean products in {eq}`estimators` follow, at every place, from the mean products of those few coefficients.
# A whole map then costs little more than one point.
#
# ### For whole fields
#
# To get one index for a field, we add up the variances of all its places, in both the numerator and the denominator of {eq}`first-order` and {eq}`total-order`. A place then counts in proportion to how uncertain it is.

# %%
samples = 2**13
indices, seconds = timed(
    lambda: {name: nirb.sobol(m, samples) for name, m in models.items()}
)


# %% tags=["hide-input"]
def bar_charts(indices):
    figure, panels = plt.subplots(
        1, len(indices), figsize=(8, 3.2), sharey=True, sharex=True, squeeze=False
    )
    for axes, (name, found) in zip(panels[0], indices.items(), strict=True):
        row = np.arange(len(found.parameter))
        for shift, kind in ((-0.2, "first_order"), (0.2, "total_order")):
            axes.barh(
                row + shift,
                found[f"field_{kind}"],
                0.4,
                xerr=found[f"field_{kind}_confidence"],
                label="total" if kind == "total_order" else "first-order",
                error_kw={"lw": 0.8},
            )
        axes.set(title=name, xlabel="share of the variance")
    axes.set_xlim(0, None)
    panels[0, 0].set_yticks(row, map(short, found.parameter.values))
    panels[0, 0].invert_yaxis()
    panels[0, 0].legend(loc="lower right")
    return figure


def group(found, prefix):
    chosen = [name for name in found.parameter.values if name.startswith(prefix)]
    return found.field_first_order.sel(parameter=chosen).sum().item()


def leaders(found):
    top = found.field_total_order.to_series().nlargest(2)
    return " and ".join(f"`{name}` ({value:.2f})" for name, value in top.items())


evaluations = samples * (len(names) + 2)
say(
    f"Each analysis took {evaluations:,} evaluations, and {duration(seconds / len(models))}. Our LaMEM runs would have needed "
    f"{duration(evaluations * train.run_seconds.mean())}, and the paper's {sci(evaluations * 8 / 8766)} years."
)
show(
    bar_charts(indices),
    "Indices of each field as a whole, with 95 % intervals for the errors of sampling and of the surrogate.",
    alt="Three bar charts of eight parameters' shares.",
)
for title, found in indices.items():
    say(
        f"For **{title}**, single densities cause {100 * group(found, 'rho'):.0f} % of the variance, single viscosities {100 * group(found, 'eta'):.0f} %, "
        f"and interactions the remaining {100 * (1 - group(found, '')):.0f} %. The largest total indices are those of {leaders(found)}."
    )
height, rate = indices["topography"], indices["uplift"]
chapter.expect(
    set(height.field_total_order.to_series().nlargest(2).index)
    == {"rho_slab", "rho_asthenosphere"},
    "the densities of the slabs and the asthenosphere lead",
)
chapter.expect(
    group(height, "") > 0.95 > group(rate, ""),
    "topography has hardly any interactions, and uplift has some",
)

# %% [markdown]
# The densities of the slabs and of the asthenosphere lead, and by about the same amount. That is no accident, since only their difference loads the slabs, and both have ranges of the same width. The slabs are also hundreds of kilometres tall, while the crust varies by a few tens.
#
# Topography is nearly in balance with its loads, and so nearly a sum of one term for each density: its two kinds of bar are almost equal. The velocities have interactions, for the reason that we saw in the funnel. The uplift's intervals are wide because its
# surrogate is the least accurate. They allow for the worst that an error of that size could do, so do not rank two parameters whose intervals overlap.
#
# ## Where each parameter matters
#
# A single number hides the geology. Each place has indices of its own, and we can map them. In these maps, dark means that the parameter takes part in most of the variance *at that place*, whether the variance there is large or small.

# %% tags=["hide-input"]
lessons = {
    "topography": "A density matters where its unit is much thicker or thinner than on average, since a layer of even thickness is no load. "
    "The slabs and the asthenosphere share the ground above the slabs. They matter far away too, because the box keeps its volume: when the middle sinks, the rim rises. "
    "In between lies a pale ring, where the slabs do neither, and there the crust and the plate come forward.",
    "uplift": "The surface started flat, and this uplift is its remaining motion towards balance. The densities decide how far it has to go, and the viscosities how fast it gets there. The plate's viscosity has a modest bar, "
    "and yet rules in bands, where a stiff plate holds back narrow relief. A ranking of the whole field would have hidden that.",
    "vx at 200 km": "The crust's maps are pale throughout. Its loads are carried by the surface just above them, and hardly stir the mantle. "
    "The deep flow is driven by the contrast between slabs and asthenosphere, and both viscosities resist it.",
}
for title, found in indices.items():
    shares = {short(n): found.total_order.sel(parameter=n) for n in names}
    show(
        maps.gallery(
            Row(shares, "total index", {"cmap": "cmc.lajolla_r", "vmin": 0, "vmax": 1}),
            3,
        ),
        f"Total indices of {title}."
        + (
            " In the grey cells the surrogate's own error is too large beside the spread, and the library gives no index."
            if found.total_order.isnull().any()
            else ""
        ),
        alt=f"Eight maps of each parameter's share in the variance of {title}.",
    )
    if title in lessons:
        say(lessons[title])
chapter.expect(
    rate.total_order.sel(parameter="eta_lithosphere").max() > 0.6,
    "the plate's viscosity rules the uplift in places",
)
chapter.expect(
    indices["vx at 200 km"].field_total_order.sel(parameter=names[:3]).sum() < 0.02,
    "the crust hardly matters for the deep flow",
)

# %% [markdown]
# Such maps tell you where to measure. To learn a parameter from one observation, look where its map is dark and *all* the others' are pale. Almost nothing else moves the field there, so the observation can be turned into a value of that parameter.
# That is no use for this uplift, which is a leftover of the flat start and cannot be measured. The project below does it for an uplift that can.
#
# ## The ranges decide
#
# An index is a share of the variance *that we put in*. Suppose that $u$ is a straight line in $\mu_i$, with the slope $a_i$. If that parameter has the standard deviation $\sigma_i$, it spreads $u$ by $a_i \sigma_i$, and so contributes
#
# $$
# V_i = a_i^2\, \sigma_i^2 .
# $$ (slope-and-range)
#
# The slope is physics, and the range is our ignorance. A parameter that is known exactly has an index of zero, however much the physics depends on it.
# Our ranges for the densities are very wide, because we matched them to the paper's magnitudes. So let us shrink the ranges of all densities, or of both
# viscosities, around their middles. That needs no new runs, since the narrow ranges lie inside those that the surrogates have learnt.


# %%
def narrowed(prefix, factor):
    """The parameters whose names begin with the prefix, with their ranges shrunk."""
    chosen = [p for p in point.inputs if p.name.startswith(prefix)]
    start, end = 0.5 - factor / 2, 0.5 + factor / 2
    # replace makes a copy of p with other ends.
    return [replace(p, low=p.from_unit(start), high=p.from_unit(end)) for p in chosen]


factors = [1, 0.5, 0.25, 0.1]
others = {
    (name, prefix): {
        f: nirb.sobol(model, 1024, parameters=narrowed(prefix, f)) for f in factors
    }
    for name, model in models.items()
    for prefix in ("rho", "eta")
}

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 3.1), sharey=True)
groups = {"rho": "densities", "eta": "viscosities"}
for axes, (prefix, words) in zip(panels, groups.items(), strict=True):
    for title in models:
        shares = [group(found, "rho") for found in others[title, prefix].values()]
        axes.plot(factors, shares, "o-", label=title)
    axes.set(xlabel=f"range of the {words}, over ours", xlim=(1.05, 0), ylim=(0, 1.03))
panels[0].set_ylabel("the densities' share of the variance")
panels[1].legend(loc="lower right")
show(
    figure,
    "The densities' first-order indices, summed, as either group becomes better known.",
    alt="The densities' share falls as their ranges shrink, and rises as the viscosities' do.",
)
narrowest = {title: others[title, "rho"][min(factors)] for title in models}
say(
    f"If the densities' ranges were {min(factors):g} of ours, their share in the topography would go from {100 * group(height, 'rho'):.0f} % to "
    f"{100 * group(narrowest['topography'], 'rho'):.0f} %, and in the uplift from {100 * group(rate, 'rho'):.0f} % to "
    f"{100 * group(narrowest['uplift'], 'rho'):.0f} %."
)
chapter.expect(
    group(narrowest["uplift"], "rho") < group(narrowest["uplift"], "eta"),
    "narrow ranges of density reverse the ranking for uplift",
)

# %% [markdown]
# In each panel, our own ranges are at the left edge, and one group becomes better known towards the right. Narrow the densities, and their share falls. Narrow the viscosities, and the densities are all that is left.
#
# The physics is the same at every point of these curves, and yet the ranking turns over. "Densities govern topography" is thus short for "*what we do not know about* densities governs what we do not know about topography". Always state the ranges
# with the indices. Independence is an assumption too, and a doubtful one here: gravity data tie the densities to each other.
#
# ## So what holds the Alps up?
#
# That is a question about the height itself, and not about its variance. To answer it we change to the study `alps_today`, whose manifest is in [chapter 7](07_alps_model.ipynb). Its
# parameters are the density *contrasts* $c_i$ between the units, such as `slab_excess`, by which the slabs are denser than the asthenosphere. The load is a sum of one term
# for each contrast, and the height $h$ is nearly proportional to the load. So $h \approx \sum_i c_i\, h_i$, where the map $h_i$ is the relief that one unit of that contrast makes. Differentiating shows that $h_i$ is the slope $\partial h / \partial c_i$. The height thus splits into parts:
#
# $$
# h \approx \sum_i c_i\, \frac{\partial h}{\partial c_i} .
# $$ (parts)
#
# Compare that with {eq}`slope-and-range`. Both have the slope. But here it multiplies the contrast's *value*, and there its *uncertainty*. Each part is the height that we would lose if that contrast were switched off.
#
# The surrogate gives the slopes by *finite differences*: we predict with a contrast a little larger and a little smaller, and divide the change by the step. From $c\,(1 - \epsilon)$ to $c\,(1 + \epsilon)$ the step is $2 \epsilon c$, so the part $c\, \partial h / \partial c$ is simply the change over $2 \epsilon$.
#
# The crustal root gets two contrasts, because the density rises in two steps: from the upper crust to the lower, and from there to the mantle at the Moho. To put one number on each map, we take its mean where the real ground is high, less its mean in the lowlands.

# %%
runs, _ = simulate("alps_today")
today = {name: nirb.fit(runs[name]) for name in ("topography", "uplift")}
# The default arguments of the solver's function are the reference model.
defaults = alps.today.__kwdefaults__
reference = {name: defaults[name] for name in today["topography"].parameters}

ground = observed_topography(runs)
mountains, lowlands = ground > 1500, (ground > 0) & (ground < 500)


def above_the_lowlands(heights):
    return (heights.where(mountains).mean() - heights.where(lowlands).mean()).item()


def part(contrast, step=0.1):
    """c ∂h/∂c as a map, from a small relative change in c."""
    values = reference[contrast] * np.array([1 - step, 1 + step])
    less, more = today["topography"].predict(reference | {contrast: values})
    return (more - less) / (2 * step)


parts = {
    "crustal root": part("moho_contrast") + part("lower_crust_excess"),
    "light sediments": part("sediment_deficit"),
    "Adria's dense crust": part("adria_excess"),
    "the plate's mantle": part("lithosphere_excess"),
    "slabs": part("slab_excess"),
}
whole = today["topography"].predict(reference)

# %% tags=["hide-input"]
show(
    maps.gallery(Row(parts | {"all together": whole}, "height (m)"), 3),
    "The reference model's topography, split by its causes.",
    alt="Six maps. The crustal root's is nearly the whole; the others are faint, and low over Adria and the slabs.",
)
lifts = {name: above_the_lowlands(heights) for name, heights in parts.items()}
totals = {
    "their sum": sum(lifts.values()),
    "the model": above_the_lowlands(whole),
    "the real ground": above_the_lowlands(ground),
}
chapter.table_of_rows(
    {
        name: {"mountains less lowlands (m)": f"{lift:z,.0f}".replace("-", "−")}
        for name, lift in (lifts | totals).items()
    }
)
say(
    f"In this model, the Alps are held up by the **{max(lifts, key=lifts.get)}**, which is worth {max(lifts.values()):,.0f} m. "
    f"The slabs change the height by {sci(lifts['slabs'])} m. "
    + (
        ""
        if chapter.full()
        else "In this profile the root was made from the topography, so that is true by construction."
    )
)
chapter.expect(
    chapter.near(totals["their sum"], totals["the model"], 1.1),
    "the parts add up to the model's height",
)
chapter.expect(
    0 < -lifts["slabs"] < lifts["crustal root"] / 3,
    "the slabs pull down far less than the root lifts",
)

# %% [markdown]
# That the parts add up to the model's height is a test of {eq}`parts`, and of the surrogate's slopes. The root's map alone has nearly the whole arc. Adria's dense crust lowers the Po basin and the Adriatic. The slabs pull the surface down over a broad region,
# mountains and plains alike, and take only a little from the range. A load can thus be plain on its map and count for little in the table, if it lowers mountains and lowlands together.
# The real ground is in the table for scale. Nothing here was fitted to it, which is the next chapter's task.
#
# So the slabs, which led the Sobol indices, do little for the height of the Alps. There is no contradiction. In LaMEM's scenario we let their contrast reach about 200 kg/m³ of either sign, while its reference value is only 20. They are a small cause, which we declared uncertain by ten times its own size.
#
# The study `alps_today` also has an uplift that can be compared with measurements, which is mostly the rebound from the last ice age. Its indices tell us what [the next chapter](15_calibration.ipynb) can hope to learn from
# which data.

# %%
present = {name: nirb.sobol(model, 4096) for name, model in today.items()}

# %% tags=["hide-input"]
show(
    bar_charts(present),
    "Indices for today's Alps, over the ranges of the manifest `alps_today`.",
    alt="Two bar charts. Density contrasts lead for topography, and viscosities and the ice for uplift.",
)
say(
    f"The largest total indices of topography are those of {leaders(present['topography'])}, and of uplift those of {leaders(present['uplift'])}."
)
movers = {title: group(found, ("eta", "ice")) for title, found in present.items()}
chapter.expect(
    movers["topography"] < 0.3 and movers["uplift"] > 0.6,
    "the two fields depend on different parameters",
)

# %% [markdown]
# The two fields divide the work. Heights know about the densities, and uplift rates about the viscosities and the ice, so a calibration needs both. A short bar makes a parameter hard to learn. A long one is no promise, because
# the data's noise matters too, and so does whether two parameters can stand in for each other.
#
# ## Paper beside this book
#
# The paper has two hypotheses about LaMEM's scenario, and its ranges are unknown to us. So we count one as reproduced only if it holds for our ranges, and still holds when either
# group's ranges are halved. As we have seen, ranges that differ by more than that can reverse either verdict.


# %% tags=["hide-input"]
def split(found):
    return ", ".join(
        f"{words} {100 * group(found, prefix):.0f} %"
        for prefix, words in groups.items()
    )


def hypothesis(field, leader, rival):
    halved = [
        nirb.sobol(models[field], 1024, parameters=narrowed(prefix, 0.5))
        for prefix in groups
    ]
    holds = [
        group(found, leader) > group(found, rival)
        for found in (indices[field], *halved)
    ]
    return Finding(
        f"The {groups[leader]} influence Alpine {field} more than the {groups[rival]} do",
        "a hypothesis, from its counts of modes",
        f"shares of the variance on our own ranges: {split(indices[field])}. "
        f"With the densities' ranges {min(factors):g} as wide: {split(narrowest[field])}",
        "the larger sum of first-order Sobol indices on our ranges, and with either group's halved",
        all(holds),
        "it depends on the ranges"
        if any(holds)
        else f"the {groups[rival]} lead on our ranges",
    )


chapter.findings(
    "2025", [hypothesis("topography", "rho", "eta"), hypothesis("uplift", "eta", "rho")]
)

# %% [markdown]
# ## Summary
#
# - With a surrogate, a global sensitivity analysis of a whole map takes seconds.
# - Moving one parameter at a time misses interactions.
# - First-order indices say what to measure, total indices what to neglect, and their gap reveals interactions.
# - Both describe our uncertainty, and depend on the ranges. What causes the field itself is another question, which derivatives can answer.
#
# ## Further reading
#
# - [Sobol (2001)](https://doi.org/10.1016/S0378-4754(00)00270-6) defines the indices, and their Monte Carlo estimates.
# - [Saltelli et al. (2010)](https://doi.org/10.1016/j.cpc.2009.09.018) is the source of the tables $A$, $B$ and $A_i$ and of our estimators. SciPy has them as `scipy.stats.sobol_indices`, for any Python function.

# %% [markdown]
# ## Exercises
#
# ```{exercise} A sum and a product · pencil and paper, 15 minutes
# :label: sobol-pencil
#
# Let $a$ and $b$ be independent, with a mean of 0 and a variance of 1. Find both kinds of index for $u = 2a + b$, and for $u = ab$.
# Which of the two is like topography, and which like uplift?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sobol-pencil
# :class: dropdown
# ```
#
# For the sum, $\operatorname{Var}(u) = 4 + 1$. The conditional mean $\operatorname{E}[u \mid a] = 2a$ has the variance 4, so $S_a = 4/5$. Given $b$, only $2a$ still varies, so $T_a = 4/5$ too. Likewise $S_b = T_b = 1/5$.
#
# For the product, $\operatorname{Var}(u) = \operatorname{E}[a^2] \operatorname{E}[b^2] = 1$, but $\operatorname{E}[u \mid a] = 0$ for every $a$. So $S_a = S_b = 0$. Given $b$, the variance is $b^2$, whose mean
# is 1, so $T_a = T_b = 1$. Neither parameter tells us anything alone, and neither can be ignored. Topography is like the sum. Uplift is a load times a
# rate, and has some of the product.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Could we have done without a surrogate? · 20 minutes
# :label: sobol-draws
#
# Run `sobol_by_hand` on `point` with 10, 100 and 1,000 rows, ten times each with other seeds. How does the scatter of the slabs' first-order index fall? How many runs of LaMEM would give it to ±0.02, and what would the 115 that we have give?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sobol-draws
# :class: dropdown
# ```

# %% tags=["solution"]
scatter = {
    rows: np.std(
        [sobol_by_hand(point, rows, seed)[0]["rho_slab"] for seed in range(10)], ddof=1
    )
    for rows in (10, 100, 1000)
}
per_row = len(names) + 2
chapter.table(
    {"runs": [per_row * rows for rows in scatter], "scatter of S": scatter.values()}
)

most = max(scatter)
needed = per_row * most * (scatter[most] / 0.02) ** 2
say(f"A scatter of 0.02 would take about {sci(needed, 1)} runs.")

# %% [markdown] tags=["solution"]
# With enough rows, the scatter falls like every Monte Carlo error, as one over the square root of their number. Each further digit then costs a hundred times as much. We used that law to go on from the table's last row. Ten seeds measure a scatter only to about a quarter of its size, so the answer is rough.
#
# Used directly, about a hundred runs leave the index unknown, since even the variance that we divide by is a guess. The surrogate gets far more from the same
# runs, because it uses the fact that the flow is a smooth function of the parameters. The estimator assumes nothing of the kind.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Where to put a GNSS station · project, about 4 hours
# :label: sobol-station
#
# You may build a few stations, which measure today's uplift with a noise of $\sigma$ = 0.3 mm/yr. Plan the network.
#
# 1. Noise is one more independent cause of variance. A parameter causes the part $S_i V$ of the uplift's variance $V$, and a *reading* has the variance $V + \sigma^2$. So its first-order index of the reading is $S_i\, V / (V + \sigma^2)$. Map that for the ice's volume and the two viscosities.
# 2. Choose the best place for each. Would you have chosen the same places from $S_i$ alone?
# 3. The rebound is proportional to the ice's volume, so the ratio of two stations' uplifts hardly depends on it. Search for a pair whose ratio measures the asthenosphere's viscosity, with the noise counted. `sobol_by_hand` shows how to analyse any function of the predictions.
# 4. After the next chapter, test your network: calibrate on made-up readings from it, and from as many stations at random places.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sobol-station
# :class: dropdown
# ```
#
# Here is the first step.

# %% tags=["solution"]
noise = 0.3  # mm/yr
variance = present["uplift"].variance
of_reading = present["uplift"].first_order.fillna(0) * variance / (variance + noise**2)

# %% tags=["solution", "hide-input"]
wanted = {
    short(n): of_reading.sel(parameter=n)
    for n in ("ice_volume", "eta_lithosphere", "eta_asthenosphere")
}
show(
    maps.rows(Row(wanted, "first-order index", maps.from_zero)),
    "The share of a noisy station's variance that each parameter causes alone.",
    alt="The ice's map is dark over the Alps. The viscosities' maps are dark in the lowlands to the north and south.",
)
say(
    "The best places reach "
    + ", ".join(f"{index.max():.2f} for {title}" for title, index in wanted.items())
    + "."
)
chapter.expect(of_reading.max() < 0.7, "no single station isolates a parameter")

# %% [markdown] tags=["solution"]
# The ice's volume shows best under the former ice, where the uplift is largest. The viscosities show in the lowlands beside it too, since they decide how far the rebound spreads. Further out, a parameter may have a large share of the uplift's variance, but that variance is lost in the noise. No index comes near one, so no single station measures a parameter. That is why the third step combines stations.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
