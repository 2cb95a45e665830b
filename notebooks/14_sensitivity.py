# %% [markdown]
# # What holds the Alps up
#
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) suspect, from the numbers of their modes, that densities govern the topography and viscosities the
# surface velocity. To confirm it, they write, would take a *global sensitivity analysis*. That needs some hundred thousand
# runs, which is a century of their LaMEM and seconds of a surrogate. This chapter carries it out.
#
# We shall find that it answers a different question from the one in our title, and then answer that one too.
#
# ```{admonition} What you will learn
# - What Sobol indices measure, how they are estimated, and how to read a map of them.
# - That a ranking belongs to the parameters' ranges as much as to the physics.
# - The difference between what causes a thing, and what causes our uncertainty about it.
#
# You need [the chapter on Alpine topography](08_alps_surface.ipynb), and the ideas of a mean and a variance.
# ```

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

import nirb_core as nirb
from nirb_cases import alps
from nirb_cases.verification.alps_observed import observed_topography
from nirb_tools import chapter, open_snapshots, simulate
from nirb_tools.chapter import duration, say, sci, show, timed, verdict
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## How uncertain is the answer?
#
# We take LaMEM's combined scenario, and fit three of its fields. Then we let all eight parameters vary over their ranges, each
# independently of the others. `propagate` draws some thousands of parameter sets, and gives the mean and the standard deviation of the
# predictions at every place.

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
    maps.separate(panels, 3),
    "The mean over the parameters' ranges, and the spread around it.",
    alt="Three mean maps above three maps of spread.",
)
reports = {
    name: models[name].validate(select(validation)) for name, select in fields.items()
}
say(
    f"The topography is uncertain by {spread['topography'].spread.mean():.0f} m on average. We are about to split such variances into shares, "
    "and those can be wrong by about the surrogate's error over the spread. Its squared error, as a share of the variance, is "
    + ", ".join(
        f"{sci(100 * (r.rmse / r.baseline_rmse) ** 2, 1)} % for {name}"
        for name, r in reports.items()
    )
    + "."
)

# %% [markdown]
# ## Sobol indices
#
# Let $u$ be the value at one place, and $\operatorname{Var}(u)$ its variance as the parameters $\mu$ vary. Suppose that someone told us the true
# value of one parameter, $\mu_i$. By how much would that variance shrink, on average? That share is the *first-order index*:
#
# $$
# S_i = \frac{\operatorname{Var}\big(\operatorname{E}[u \mid \mu_i]\big)}{\operatorname{Var}(u)} .
# $$ (first-order)
#
# Here $\operatorname{E}[u \mid \mu_i]$ is the mean of $u$ over all the other parameters, as a function of $\mu_i$. Now suppose that we were told
# all parameters *except* $\mu_i$. The share of the variance that would remain is the *total index*:
#
# $$
# T_i = \frac{\operatorname{E}\big[\operatorname{Var}(u \mid \text{all but } \mu_i)\big]}{\operatorname{Var}(u)} .
# $$ (total-order)
#
# $S_i$ says what is worth measuring, and $T_i$ what is safe to ignore. If $u$ is a sum of one term for each parameter, the two are equal and add up
# to one. Otherwise $T_i - S_i$ is the part that $\mu_i$ plays only together with others, its *interactions*.
#
# ### By hand
#
# Taken literally, these formulas need an average inside an average. A trick avoids that. Draw two independent tables of parameters, $A$ and $B$. Make
# a third, $A_i$, which is $A$ with its column $i$ taken from $B$. A row of $A_i$ differs from that of $A$ *only* in $\mu_i$, and half the mean
# squared difference of two independent draws is their variance. And it shares *only* $\mu_i$ with the row of $B$, so whatever those two have in
# common is due to $\mu_i$. With $\langle \cdot \rangle$ for the mean over the rows,
#
# $$
# T_i \approx \frac{\tfrac12 \big\langle (u_{A_i} - u_A)^2 \big\rangle}{\operatorname{Var}(u)}, \qquad
# S_i \approx \frac{\big\langle (u_B - \langle u \rangle)\,(u_{A_i} - u_A) \big\rangle}{\operatorname{Var}(u)} .
# $$ (estimators)
#
# We try it on the highest point of the model.

# %%
summit = spread["topography"]["mean"].argmax(...)
peak = nirb.fit(train.topography.isel(summit))  # a surrogate of one number
names = list(peak.parameters)

A, B = (nirb.random_design(peak.inputs, 20_000, seed=seed) for seed in (1, 2))
u_A, u_B = peak.predict(A).values, peak.predict(B).values

by_hand = {}
for name in names:
    change = peak.predict(A.assign(**{name: B[name]})).values - u_A
    first = np.mean((u_B - u_B.mean()) * change) / u_A.var()
    total = np.mean(change**2) / 2 / u_A.var()
    by_hand[name] = first, total

library = nirb.sobol(peak)

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        f"`{name}`": {
            "S, by hand": f"{first:.3f}",
            "S, library": f"{library.first_order.sel(parameter=name):.3f}",
            "T, by hand": f"{total:.3f}",
            "T, library": f"{library.total_order.sel(parameter=name):.3f}",
        }
        for name, (first, total) in by_hand.items()
    }
)

# %% [markdown]
# The two agree to within the scatter of random draws. The library uses the same formulas, with two improvements. It spreads its draws more evenly than
# chance does. And it averages the modes' coefficients instead of the fields, so a whole map costs little more than one point.
#
# ### For whole fields
#
# To get one index for a field, we add up the variances of all its places, in both the numerator and the denominator of {eq}`first-order`.

# %%
samples = 2**14
indices, seconds = timed(
    lambda: {name: nirb.sobol(m, samples) for name, m in models.items()}
)


# %% tags=["hide-input"]
def short(name):
    return str(name).replace("rho_", "ρ ").replace("eta_", "η ").replace("_", " ")


def bar_charts(indices):
    figure, panels = plt.subplots(
        1, len(indices), figsize=(8, 3.2), sharey=True, sharex=True
    )
    for axes, (name, found) in zip(panels, indices.items(), strict=True):
        place = np.arange(len(found.parameter))
        for shift, kind in ((-0.2, "first_order"), (0.2, "total_order")):
            axes.barh(
                place + shift,
                found[f"field_{kind}"],
                0.4,
                xerr=found[f"field_{kind}_confidence"],
                label="total" if kind == "total_order" else "first-order",
                error_kw={"lw": 0.8},
            )
        axes.set(title=name, xlabel="share of the variance")
    panels[0].set_yticks(place, map(short, found.parameter.values))
    panels[0].invert_yaxis()
    panels[0].legend(loc="lower right")
    return figure


def group(found, prefix, kind="field_first_order"):
    chosen = [name for name in names if name.startswith(prefix)]
    return found[kind].sel(parameter=chosen).sum().item()


def leaders(found):
    top = found.field_total_order.to_series().nlargest(2)
    return " and ".join(f"`{name}` ({value:.2f})" for name, value in top.items())


evaluations = samples * (len(names) + 2)
say(
    f"Each analysis took {evaluations:,} evaluations, and {duration(seconds / 3)}. Our LaMEM runs would have needed "
    f"{duration(evaluations * train.run_seconds.mean())}, and the paper's {sci(evaluations * 8 / 8766)} years."
)
show(
    bar_charts(indices),
    "Indices of each field as a whole, with 95 % intervals for the errors of sampling and of the surrogate. ρ is a density and η a viscosity.",
    alt="Three bar charts of eight parameters' shares.",
)
for name, found in indices.items():
    say(
        f"For **{name}**, single densities cause {100 * group(found, 'rho'):.0f} % of the variance, single viscosities {100 * group(found, 'eta'):.0f} %, "
        f"and interactions the remaining {100 * (1 - group(found, '')):.0f} %. The largest total indices are those of {leaders(found)}."
    )

# %% [markdown]
# Topography is nearly in balance with its loads, and so nearly a sum of one term for each density. A velocity is a load *divided by* a viscosity.
# Where the loads happen to cancel, the viscosity has nothing to act on, and that is why the velocities have interactions.
#
# ## Where each parameter matters
#
# A single number hides the geology. Each place has indices of its own.

# %% tags=["hide-input"]
captions = {
    "topography": "A unit's density matters where that unit is much thicker or thinner than on average.",
    "uplift": "Uplift is what is left of the adjustment, so it depends on a load and on how fast that is answered.",
    "vx at 200 km": "Deep flow is driven by the contrasts between slab, plate and asthenosphere, and resisted by the last.",
}
for name, found in indices.items():
    shares = {short(p): found.total_order.sel(parameter=p) for p in names}
    show(
        maps.gallery(
            Row(shares, "total index", {"cmap": "cmc.lajolla_r", "vmin": 0, "vmax": 1}),
            3,
        ),
        f"Total indices of {name}. {captions[name]}",
        alt=f"Eight maps of each parameter's share in the variance of {name}.",
    )

# %% [markdown]
# Such maps tell you where to measure. To learn a parameter from one observation, look where its map is dark and *all* the others' are pale. Its first-order index is then near one.
# That is no use for this uplift, which is a leftover of the flat start and cannot be measured.
#
# ## The ranges decide
#
# An index is a share of the variance *that we put in*. A parameter that is known exactly has an index of zero, however much the physics depends on it.
# Our ranges for the densities are very wide, because we matched them to the paper's magnitudes. So let us shrink the ranges of all densities, or of both
# viscosities, around their middles. That needs no new runs.


# %%
def narrowed(prefix, factor):
    chosen = [p for p in peak.inputs if p.name.startswith(prefix)]
    ends = [0.5 - factor / 2, 0.5 + factor / 2]
    return [
        replace(p, low=p.from_unit(ends)[0], high=p.from_unit(ends)[1]) for p in chosen
    ]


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
    for name in models:
        shares = [group(found, "rho") for found in others[name, prefix].values()]
        axes.plot(factors, shares, "o-", label=name)
    axes.set(xlabel=f"range of the {words}, over ours", xlim=(1.05, 0), ylim=(0, 1.03))
panels[0].set_ylabel("the densities' share of the variance")
panels[1].legend(loc="lower right")
show(
    figure,
    "The densities' first-order indices, summed, as either group becomes better known.",
    alt="The densities' share falls as their ranges shrink, and rises as the viscosities' do.",
)
height, rate = indices["topography"], indices["uplift"]
say(
    f"If the densities were known ten times better, their share in the topography would go from {100 * group(height, 'rho'):.0f} % to "
    f"{100 * group(others['topography', 'rho'][0.1], 'rho'):.0f} %, and in the uplift from {100 * group(rate, 'rho'):.0f} % to "
    f"{100 * group(others['uplift', 'rho'][0.1], 'rho'):.0f} %."
)

# %% [markdown]
# "Densities govern topography" is thus short for "*what we do not know about* densities governs what we do not know about topography". Always state the ranges
# with the indices. We have also taken the parameters to be independent, which is generous: gravity data tie the densities to each other.
#
# ## So what holds the Alps up?
#
# That is a question about the height itself, and not about its variance. To answer it we change to the model of [today's Alps](07_alps_model.ipynb), whose
# parameters are the density *contrasts* $c_i$ between the units. If all contrasts were zero, there would be no load and no relief. The load is a sum of one term
# for each contrast, and the height $h$ is nearly proportional to the load. So the height splits into parts:
#
# $$
# h \approx \sum_i c_i\, \frac{\partial h}{\partial c_i} .
# $$ (parts)
#
# The surrogate gives the derivatives by finite differences. For $h$ we take the mean height of the model where the real ground is above 1,500 m, less its mean
# height in the lowlands, which lie between 0 and 500 m.

# %%
runs, _ = simulate("alps_today")
today = {name: nirb.fit(runs[name]) for name in ("topography", "uplift")}
reference = {
    name: alps.today.__kwdefaults__[name] for name in today["topography"].parameters
}

ground = observed_topography(runs)
mountains, lowlands = ground > 1500, (ground > 0) & (ground < 500)


def above_the_lowlands(heights):
    return (heights.where(mountains).mean() - heights.where(lowlands).mean()).item()


def part(contrast):
    """c ∂h/∂c as a map, from a change of ±10 % in c."""
    values = reference[contrast] * np.array([0.9, 1.1])
    less, more = today["topography"].predict(reference | {contrast: values})
    return (more - less) / 0.2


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
        name: {"height above the lowlands (m)": round(lift)}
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

# %% [markdown]
# That the parts add up to the model's height is a test of {eq}`parts`, and of the surrogate's derivatives. Light sediments *lower* the mountains relative to
# the lowlands, because they lie in the lowlands and lift those. The slabs pull on the mountains and the plains beside them alike, so they matter more for the
# height of the whole region than for that of the range.
#
# The same model has an uplift that can be compared with measurements. Its indices tell us what [the next chapter](15_calibration.ipynb) can hope to learn from
# which data.

# %%
present = {name: nirb.sobol(model) for name, model in today.items()}

# %% tags=["hide-input"]
show(
    bar_charts(present),
    "Indices for today's Alps, over the ranges of the manifest `alps_today`.",
    alt="Two bar charts. Density contrasts lead for topography, and viscosities and the ice for uplift.",
)
say(
    f"Topography speaks mostly of {leaders(present['topography'])}, and uplift of {leaders(present['uplift'])}. "
    "Short bars make a parameter harder to learn. But the data's noise matters too, and so does whether two parameters can stand in for each other."
)

# %% [markdown]
# ## Paper beside this book
#
# The paper has two hypotheses, and its ranges are unknown to us. So we count one as reproduced only if it holds for our ranges, and still holds when either
# group's ranges are halved.


# %% tags=["hide-input"]
def hypothesis(field, leader, rival):
    trials = [indices[field], others[field, "rho"][0.5], others[field, "eta"][0.5]]
    holds = [group(found, leader) > group(found, rival) for found in trials]
    shares = ", ".join(
        f"{words} {100 * group(trials[0], prefix):.0f} %"
        for prefix, words in groups.items()
    )
    reason = "it depends on the ranges" if any(holds) else f"the {groups[rival]} do"
    return "a hypothesis", shares, verdict(all(holds), reason)


chapter.compare(
    "2025",
    {
        "Densities govern topography": hypothesis("topography", "rho", "eta"),
        "Viscosities govern surface velocity": hypothesis("uplift", "eta", "rho"),
    },
)

# %% [markdown]
# ## Summary
#
# - With a surrogate, a global sensitivity analysis of a whole map takes seconds.
# - First-order indices say what to measure, total indices what to neglect, and their gap reveals interactions.
# - Both describe our uncertainty, and depend on the ranges. What causes the field itself is another question, which derivatives can answer.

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
# For the sum, $\operatorname{Var}(u) = 4 + 1$ and $\operatorname{E}[u \mid a] = 2a$. So $S_a = T_a = 4/5$ and $S_b = T_b = 1/5$.
#
# For the product, $\operatorname{Var}(u) = 1$, but $\operatorname{E}[u \mid a] = 0$ for every $a$. So $S_a = S_b = 0$. Given $b$, the variance is $b^2$, whose mean
# is 1, so $T_a = T_b = 1$. Neither parameter tells us anything alone, and neither can be ignored. Topography is like the sum. Uplift is a load times a
# rate, and has some of the product.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} An index by its definition · 20 minutes
# :label: sobol-definition
#
# For the place with the largest spread in LaMEM's uplift, plot 4,000 random predictions against the parameter with the largest first-order index. Average them in 20
# bins, and estimate {eq}`first-order` from those averages.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sobol-definition
# :class: dropdown
# ```

# %% tags=["solution"]
model = models["uplift"]
cell = spread["uplift"].spread.argmax(...)
local = rate.first_order.isel(cell).to_series()
draws = nirb.random_design(model.inputs, 4000).sort_values(local.idxmax())
values = model.predict(draws).isel(cell).values
means = values.reshape(20, -1).mean(axis=1)

figure, axes = plt.subplots(figsize=(6, 3))
axes.plot(draws[local.idxmax()], values, ".", color="0.7", ms=2)
axes.plot(draws[local.idxmax()].values.reshape(20, -1).mean(axis=1), means, "o-")
parameter = model.inputs[names.index(local.idxmax())]
axes.set(
    xlabel=f"{parameter.name} ({parameter.units})",
    ylabel="uplift (mm/yr)",
    xscale=parameter.scale,
)
show(
    figure,
    "The uplift at one place, and its mean for each value of one parameter.",
    alt="A cloud of points with a trend line through it.",
)
say(
    f"The bins give {means.var() / values.var():.2f}, and `sobol` gives {local.max():.2f}."
)

# %% [markdown] tags=["solution"]
# The line is $\operatorname{E}[u \mid \mu_i]$. The index compares its rise and fall with the height of the whole cloud.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Where to put a sensor · a small project
# :label: sobol-time
#
# In [the infiltration study](04_infiltration.ipynb), you may bury one sensor and read it on day 30. For each parameter, find the place where its first-order
# index is largest, among those where the head varies by more than a sensor's noise of 1 cm. Which parameters could one sensor measure?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sobol-time
# :class: dropdown
# ```

# %% tags=["solution"]
head = simulate("infiltration")[0].pressure_head.isel(time=-1, drop=True)
found = nirb.sobol(nirb.fit(head))
audible = found.first_order.where(found.variance > 1)
best = {index.parameter.item(): index.isel(index.argmax(...)) for index in audible}
chapter.table_of_rows(
    {
        f"`{name}`": {
            "x (cm)": index.x,
            "z (cm)": index.z,
            "first-order index": f"{index:.2f}",
        }
        for name, index in best.items()
    }
)

# %% [markdown] tags=["solution"]
# An index near one means that the reading there depends on little else. A parameter whose best index is small can be learnt only together with the others, from several sensors.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
