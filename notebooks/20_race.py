# %% [markdown]
# # The race: this library against three others
#
# Simulations are what a user pays for, so the measure of a tool is its error from a fixed number of runs. This appendix holds the library's
# defaults against three Python packages that one could pick in its place. All of them do what [the first chapter](01_method.ipynb) did: they take a
# [POD](../book/glossary.md#pod) of the runs, and then learn the [coefficients](../book/glossary.md#coefficient) as functions of the parameters.
# They differ in that second step, the regression, and so the race is really one between regressors.
#
# It is also an example of how to compare methods, which every student of surrogates must do sooner or later. We wrote one of the entrants, so
# read it as you would read any author's comparison: look for the places where we could have helped ourselves.
#
# ```{admonition} What you will learn
# - Which tool is the most accurate, on this book's studies and on three from other people's solvers, at what cost, and where a peer wins.
# - What a fair comparison needs, and how to average its results.
# - What makes the library's Gaussian process and its network accurate.
#
# You need [the first chapter](01_method.ipynb), and the primers on [Gaussian processes](02_gaussian_processes.ipynb) and [networks](03_networks.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from nirb_tools import chapter
from nirb_tools.chapter import duration, expect, say, sci, show, table

chapter.begin()

# %% [markdown]
# ## The entrants
#
# The *peers* are SMT ([Saves et al., 2024](https://doi.org/10.1016/j.advengsoft.2023.103571)), EZyRB ([Demo et al., 2018](https://doi.org/10.21105/joss.00661))
# and pyMOR ([Milk et al., 2016](https://doi.org/10.1137/15M1026614)). Between them they offer six regressors, and we add two.
#
# | entrant | its regressor |
# |---|---|
# | nirb process | our default, a Gaussian process |
# | nirb network | our network, which `regressor="nn"` chooses |
# | SMT kriging | a Gaussian process for each coefficient. *Kriging* is another name for the same thing |
# | EZyRB process | one Gaussian process with Matérn's kernel for all coefficients |
# | EZyRB splines | a *thin-plate spline*: the surface through all runs that bends least. It has nothing to tune |
# | pyMOR kernels | a sum of bell curves of one width, which are centred on the runs |
# | EZyRB network, pyMOR network | networks with a few hidden layers |
#
# ## The nine sets
#
# A *set* is one field of one study. Six are from this book's own solvers, and you need not have read their chapters.
#
# - **[The Alps](07_alps_model.ipynb)** give three: the height of the ground, its rate of uplift, and the mantle's eastward velocity `vx` at a depth of 200 km.
# - **[Infiltration](04_infiltration.ipynb)** is the pressure of water that soaks into soil, with a sharp front that moves.
# - **[A convecting geothermal reservoir](05_geothermal.ipynb)** and **[a salt dome](06_salt_dome.ipynb)** give temperatures that change smoothly.
#
# Our defaults were developed on those studies, and the peers' were not,
# which may flatter us. So three *outside* sets, marked †, come from solvers that we did not write. No default was developed on them.
#
# - **A plume in MODFLOW 6.** A leak spreads through an aquifer for eight years, around a lens of silt and towards a well. Five things vary: how easily water flows, how much the plume spreads,
#   how much the grains hold it back, how fast it decays, and how hard the well pumps.
# - **A geothermal doublet in OpenGeoSys.** For thirty years, cooled water flows from one well towards another, with a fault in its way. The rate, the injected water's temperature,
#   the permeabilities of the rock and the fault, and the spreading of the cold front vary.
# - **Alpine topography in LaMEM**, from the stored runs of [the Alpine chapters](08_alps_surface.ipynb), with six densities and two viscosities.
#
# The first two set-ups are our choice, and were fixed before any tool was fitted to them. Their input files are in `tests/benchmarks/race`.
# They are new studies, but not new kinds of problem: another MODFLOW plume taught us to fit a root of a concentration, as described below, and LaMEM solves the same Alps as our own solver.
# Nor are they wholly unseen. We had raced simpler forms of our default on them, and knew those results when we refined it on other problems.
#
# The results are stored with the book. We read them into two tables, one of the sets and one with a row for each entrant on each set.

# %%
race = chapter.measured("race")
sets, results = pd.DataFrame(race["sets"]), pd.DataFrame(race["results"])
marked = {name: f"{name} †" for name in sets.set[sets.outside]}
sets, results = sets.replace(marked).set_index("set"), results.replace(marked)


def by_set(column):
    """One measure, with a row for each set and a column for each entrant."""
    values = results.pivot(index="set", columns="entrant", values=column)
    return values.loc[sets.index, results.entrant.unique()]


rmse = by_set("rmse")
peers = rmse.columns[~rmse.columns.str.startswith("nirb")]

# %% tags=["hide-input"]
sizes = sets[["parameters", "training_runs", "validation_runs", "modes"]]
table(sizes.rename(columns=lambda c: c.replace("_", " ")).rename_axis(index=None))

# %% [markdown]
# The sets have two to eight parameters, and from 50 to 100 training runs. That is what a slow simulator allows. With thousands of runs the ranking could well be another.
#
# ## The rules
#
# A comparison is fair if all entrants get the same information, each is used as well as its authors would use it, and the judge is independent. So we set these rules.
#
# - **The same runs.** Every entrant gets the same training runs, with the parameters scaled to their ranges. Where our default chooses to work with a parameter's logarithm, the peers get that logarithm too.
# - **Enough modes.** The peers get the number in the table. That is as many as our default keeps. Where it fits a root of the field, and the field itself would need more modes, they get the larger number.
# - **No tuning of ours.** We call `nirb.fit(field)` with no options, which gives the *nirb process*, and once more with `regressor="nn"`.
# - **Help for the peers.** They follow their documentation, except where that would hold them back. Their networks get outputs that are scaled to a size of about one. EZyRB's gets the better of two sets of layers.
#   pyMOR's may predict all times at once or take time as an input, whichever is better. EZyRB's process gets a length scale for each parameter, and pyMOR's bell curves get the best of five widths.
#   Each choice is scored on a fifth of the training runs, held out for the purpose, and counts in the time to fit.
# - **An independent judge.** The validation runs played no part in choosing our defaults. LaMEM's are those stored with its training runs, and the others serve this race alone.
#
# Still, we wrote the race, and know our own tool best. `tests/benchmarks/race/entrants.py` is short, so check it.
#
# The fits run one after another, each in a process of its own and on one thread. The machine had other work meanwhile, so all times are CPU times. Even those
# vary with the load, and each fit was timed once, so read nothing into a factor of less than two.
#
# The race takes about an hour, so this page always reads its stored results. To run it again, on Linux and with MODFLOW 6 and OpenGeoSys on the `PATH` as `mf6` and `ogs`:
#
# ```bash
# pip install ".[race,nn]"
# python tests/benchmarks/race
# ```

# %% tags=["hide-input"]
say(
    f"Measured on {race['hardware']}, with "
    + ", ".join(f"{name} {number}" for name, number in race["versions"].items())
    + "."
)


def with_units(name):
    return name if sets.units[name] == "1" else f"{name} ({sets.units[name]})"


def report(column, form=sci, label=str):
    """A table of one measure, with each set's best in bold."""
    values = by_set(column)
    best = values.eq(values.min(axis=1), axis=0)
    shown = values.map(form).mask(best, "**" + values.map(form) + "**")
    table(shown.rename(index=label).rename_axis(index=None))


# %% [markdown]
# ## Accuracy
#
# The first table gives each entrant's [RMSE](../book/glossary.md#rmse) on the validation runs, in the field's units, with the best in bold. Read it along the rows.
# Different rows have different units, and cannot be compared.

# %% tags=["hide-input"]
report("rmse", label=with_units)

# %% [markdown]
# Within a row the runs are the same, so the difference comes from what each tool does with them. Mostly that is the regressor. But our tool may also fit a root of the field, and two of the networks may take time as an input,
# which changes the modes too. On the smoothest sets, the best and the worst entrant differ by a factor of ten or more.
# On LaMEM's they differ only about twofold, since that solver's own noise sets a floor which no regressor can pass.
#
# To compare sets, divide our error by that of the best peer on the same set. Below 1 we lead. That is a hard test, since it lets the peers send a different entrant to each set,
# chosen with hindsight. The ratios $q_1, \dots, q_n$ are then averaged by their *geometric mean*,
#
# $$
# \bar q = (q_1\, q_2 \cdots q_n)^{1/n} = \exp\Big( \frac{1}{n} \sum_i \ln q_i \Big),
# $$
#
# in which a half and a double cancel. The first exercise shows what goes wrong with the ordinary mean.

# %%
best_peer = rmse[peers].min(axis=1)
ratio = rmse["nirb process"] / best_peer
networks = rmse["nirb network"] / rmse[["EZyRB network", "pyMOR network"]].min(axis=1)


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


# %% tags=["hide-input"]
ratios = pd.DataFrame(
    {
        "our default over the best peer": ratio,
        "our network over the better peer network": networks,
    }
)
means = {
    "**mean of the book's six**": geometric_mean(ratios[~sets.outside]),
    "**mean of the outside three †**": geometric_mean(ratios[sets.outside]),
    "**mean of all nine**": geometric_mean(ratios),
}
summary = pd.concat([ratios, pd.DataFrame(means).T]).map(sci)
summary.insert(0, "best peer", rmse[peers].idxmin(axis=1))
table(summary.fillna("").rename_axis(index=None))
say(
    f"Over all nine sets, our default has **{sci(geometric_mean(ratio))}** times the best peer's error. "
    f"It has {sci(geometric_mean(ratio[~sets.outside]))} on the six on which it was developed, and "
    f"**{sci(geometric_mean(ratio[sets.outside]))}** on the outside three, which are the better guide to a study of your own, though three are few. "
    f"Its worst set is {ratio.idxmax()}, with {sci(ratio.max())}, and its best is {ratio.idxmin()}, with {sci(ratio.min())}."
)

figure, panels = plt.subplots(3, 3, figsize=(8, 7.6), sharex=True)
colours = {"nirb": "C0", "SMT": "C1", "EZyRB": "C2", "pyMOR": "C3"}
markers = {"network": "^", "splines": "s", "kernels": "s"}
for axes, name in zip(panels.flat, sets.index, strict=True):
    for row in results[results.set == name].itertuples():
        tool, kind = row.entrant.split()
        axes.loglog(
            row.fit_seconds,
            row.rmse,
            markers.get(kind, "o"),
            color=colours[tool],
            ms=7,
            label=row.entrant,
        )
    units = sets.units[name]
    axes.set(title=name, ylabel="RMSE" if units == "1" else f"RMSE ({units})")
    axes.tick_params(which="both", labelsize=8)
for axes in panels[-1]:
    axes.set_xlabel("CPU time to fit (s)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    "Error against the time to fit. Lower and further left is better. The bottom row holds the outside sets.",
    alt="Nine scatter plots. In most, one of the library's two regressors lies lowest, at a middling fit time.",
)
expect(
    (
        by_set("fit_seconds")["nirb process"] < by_set("fit_seconds")["SMT kriging"]
    ).all(),
    "our process fits faster than SMT's",
)

# %% [markdown]
# Each panel is one set, and each mark one entrant. Circles are Gaussian processes, triangles are networks, and squares are the splines and the bell curves. The squares search for little or nothing, so they are quick, and they pay for that with large errors.
# On the largest fields even they take a while, since the POD then costs more than the regression. The peers' networks and SMT's kriging are the slowest. Our process is quicker than SMT's, because one search for a kernel serves several modes.
#
# A mean over the validation runs can hide one bad prediction, which may be the one on which a decision rests. So the next table gives the RMSE of each entrant's worst run.

# %% tags=["hide-input"]
report("worst_run", label=with_units)
worst = by_set("worst_run")
worst_ratio = worst["nirb process"] / worst[peers].min(axis=1)
say(
    f"Our default's worst run has {sci((worst / rmse)['nirb process'].min())} to {sci((worst / rmse)['nirb process'].max())} times its RMSE. "
    f"Against the best peer's worst run, its geometric mean is {sci(geometric_mean(worst_ratio))}."
)

# %% [markdown]
# ## Cost
#
# A surrogate costs time twice: once to fit, and again for each prediction. The first table gives the time to fit. Ours leaves out the error bars, which take ten more fits of a cross-validation, and are measured only when first needed.

# %% tags=["hide-input"]
report("fit_seconds", duration)
faster = by_set("fit_seconds")["SMT kriging"] / by_set("fit_seconds")["nirb process"]
say(
    f"Our default fits between {sci(faster.min())} ({faster.idxmin()}) and {sci(faster.max())} ({faster.idxmax()}) times as fast as SMT, "
    f"and {sci(faster['infiltration'])} times on infiltration."
)

# %% [markdown]
# A fit is paid for once, and even the slowest here takes only minutes. The time of a prediction matters more to a study that asks a million questions. The next tables give it for the whole field, at all its times:
# first for one set of parameters, and then for a *batch* of many in one call.

# %% tags=["hide-input"]
report("one_seconds", duration)
lead = by_set("one_seconds")[peers].min(axis=1) / by_set("one_seconds")["nirb process"]
say(
    f"Our default answers {sci(lead.min())} to {sci(lead.max())} times as fast as the fastest peer. "
    f"A batch of {race['batch']} predictions:"
)
report("batch_seconds", duration)

# %% [markdown]
# For a small field, the time is that of the regressor and of Python's own overhead. A batch pays the overhead once, so it usually costs much less than its predictions would one by one.
# For a large field, most of the time goes into reading the modes from memory. We store them in single precision, with half the bytes, where that rounding is far below the truncation error. That gains about a factor of two.
#
# The last cost is the memory that a fit takes, beyond that of the data, in MB.

# %% tags=["hide-input"]
report("peak_bytes", lambda size: sci(size / 1e6))

# %% [markdown]
# Memory matters only for the large fields, where each working copy of the snapshots counts.
#
# ## Where a peer wins
#
# Tables of this size make it easy to overlook a defeat. This list is computed from them, and names every set on which some peer beats our default.

# %% tags=["hide-input"]
measures = {
    "rmse": "Error",
    "worst_run": "The worst run",
    "fit_seconds": "Time to fit",
    "one_seconds": "One prediction",
    "batch_seconds": "A batch",
    "peak_bytes": "Memory",
}
lines = []
for column, words in measures.items():
    values = by_set(column)
    ahead = values["nirb process"] / values[peers].min(axis=1)
    wins = [
        f"{name} ({values.loc[name, peers].idxmin()}, by a factor of {sci(factor)})"
        for name, factor in ahead.items()
        if factor > 1
    ]
    lines.append(f"- **{words}:** {'; '.join(wins) or 'nowhere'}.")
lines.append(
    "- **Network against network:** "
    + (
        "; ".join(
            f"{name} (by a factor of {sci(factor)})"
            for name, factor in networks.items()
            if factor > 1
        )
        or "nowhere"
    )
    + "."
)
say("\n".join(lines))

# %% [markdown]
# Take the defeats in error most seriously, since more runs are the only other cure for those. A factor close to one is a tie: other validation runs could reverse it.
# On the geothermal set even a factor of several means little, since nearly all of our error lies in the corners of the ranges, which thirty runs may or may not visit.
#
# ## What makes the difference
#
# Our default is one idea from the textbook, a Gaussian process for the coefficients, and seven refinements, which [chapter 2](02_gaussian_processes.ipynb) explains. They were chosen on the book's studies and on small problems with exact solutions,
# by cross-validation or on further runs that were made for the purpose, and none knows which study it is fitting.
#
# - **Neighbouring modes share a process.** A hundred values of one coefficient say little about dozens of hyperparameters. Many coefficients together say much more, and need only one search.
# - **Inputs are mixed.** Physics feels differences and ratios of parameters. The process learns such directions, where others only stretch the axes.
# - **Inputs are warped**, before the mixing and again after it, to resolve the end of a range at which the field changes fastest.
# - **The amplitude may grow along a parameter.** A textbook process expects the same size of variation everywhere. But a rate or a density contrast multiplies a field,
#   and a late mode may matter in only one corner of the ranges.
# - **The correlation fades slowly with distance.** Cauchy's kernel is a blend of all length scales. So it follows broad and narrow features at once.
# - **A field may be linear in some parameters**, with slopes that depend on the others. The Alps are nearly so in their densities, and gain most.
# - **A small rough part** follows wiggles, such as the salt dome's, without giving up the smoothness beneath them.
#
# More freedom can also do harm. So for each group of modes, leave-one-out errors choose between three kernels: this one, one without the slopes, and a plain one of Matérn's, which suits kinks.
# And where the process turns out so good that the dropped modes are the larger error, as on the geothermal set, the fit keeps more of them.
#
# Before that, each fit makes three choices from its own training runs. [The chapter on trust](13_trust.ipynb) shows what goes wrong without them.
#
# - **A parameter's scale follows the field.** The process sees a parameter or its logarithm, whichever makes the runs more probable. The peers are given the same choice, so it is no part of our lead.
# - **A field keeps its bounds.** If the runs reach some value in many cells and never pass it, as a concentration does with zero, no prediction crosses it.
# - **A root or the logarithm of the field** is fitted in its place if that predicts left-out runs better. A root magnifies small values, such as a plume's faint edge.
#   So for a field with such a lower bound, it is enough that the root predicts nearly as well.
#
# The table shows what was chosen. Its last column divides the validation RMSE by that of a fit with neither bounds nor a root, which `transform="none"` asks for. Below 1, those two choices helped.

# %% tags=["hide-input"]
powers = {1: "the field", 0.5: "its square root", 0.25: "its fourth root", 0: "its log"}
effect = rmse["nirb process"] / sets.rmse_without_transform
choices = {
    "scales changed": [
        ", ".join(f"`{name}` to {scale}" for name, scale in changed.items()) or "none"
        for changed in sets.changed_scales
    ],
    "bounded": sets.bounded.map({True: "yes", False: "no"}),
    "fitted to": sets.power.map(powers),
    'RMSE over that with `transform="none"`': effect.map(sci),
}
table(pd.DataFrame(choices).rename_axis(index=None))
if effect.max() > 1.05:
    say(
        f"A transform is no sure gain. On {effect.idxmax()} it raises the RMSE by {100 * (effect.max() - 1):.0f} %. "
        "A root spends accuracy on the small values, and the RMSE sees mostly the large ones."
    )

# %% [markdown]
# The network has four refinements, also chosen by cross-validation on the book's studies.
#
# - **Each input has a price.** The loss has a penalty for every input that the hidden layers use, so they bend only along the parameters that need it.
# - **Several networks are averaged.** Their errors differ, and partly cancel.
# - **Time becomes an input where fronts move.** As a rule, one snapshot is a run's whole history. But a front that passes early in one run and late in another makes every history new, and the singular values fall slowly.
#   The network then tries each moment of each run as a snapshot, with time as one more parameter, as in [the chapter on infiltration](04_infiltration.ipynb). It keeps that form only if it fits the training runs well.
# - **With many snapshots, the optimiser changes.** With few, it is L-BFGS, as in [chapter 3](03_networks.ipynb). But 100 runs of 31 times each give 3,100 snapshots, and a front needs a deep network.
#   Then a relative of Adam, called *SOAP*, takes over. Where Adam gives each weight a rate of its own, SOAP gives one to each of the combinations of a layer's weights whose gradients vary together. So it gets much further in the same number of epochs.
#
# ## Summary
#
# - Judge a tool on studies that had no part in its making, and look at its worst set as well as its mean.
# - From the same runs, the choice of regressor can change the error by a factor of ten or more.
# - Among the peers, splines are usually the quickest to fit, and kriging with a length scale for each parameter is usually the most accurate.
# - These fits take minutes at most, and the runs of a serious simulator take hours. Choose by error.
#
# ## Further reading
#
# The three papers that are linked under "The entrants" describe the peers. Each package does much that this race does not test: SMT has many other kinds of surrogate,
# and pyMOR the [intrusive methods](12_where_nirb_sits.ipynb).

# %% [markdown]
# ## Exercises
#
# ```{exercise} Averaging ratios · pencil and paper, 10 minutes
# :label: race-mean
#
# Tool A has the errors 1 and 4 on two sets, and tool B has 4 and 1. Take the ordinary mean of the ratios A/B, and then of B/A. What does each author conclude?
# Repeat with the geometric mean, and show that it can never contradict itself in this way.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} race-mean
# :class: dropdown
# ```
#
# The ratios are 1/4 and 4 in either direction, and their mean is 2.125. So each author finds that the other's tool has twice the error. The geometric mean is 1 for both.
# In general $\ln(B/A) = -\ln(A/B)$, so the geometric mean of B/A is one over that of A/B: if one is below 1, the other is above.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Accuracy in units of runs · 5 minutes
# :label: race-runs
#
# Suppose that the error falls as the number of runs to the power −1.5. How many runs would the best peer need to match our 100 on Alpine topography?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} race-runs
# :class: dropdown
# ```
#
# With $N$ runs in place of 100, the peer's error is multiplied by $(N/100)^{-1.5}$. To match ours, that factor must equal our ratio $q$ in the table, so $N = 100\, q^{-1/1.5}$.

# %% tags=["solution"]
q = ratio["Alps, topography"]
say(f"With q = {sci(q)}, that is about {sci(100 * q ** (-1 / 1.5))} runs.")

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Very few runs · 15 minutes
# :label: race-few
#
# Fit the geothermal study's last temperature from 6, 10 and 20 of its training runs, with the Gaussian process, splines and a polynomial. From how many runs on does the
# process lead? `nirb_tools.simulate("geothermal")` returns the training and the validation runs, and `nirb.fit` calls these regressors `"gp"`, `"rbf"` and `"polynomial"`.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} race-few
# :class: dropdown
# ```

# %% tags=["solution"]
import nirb_core as nirb
from nirb_tools import simulate

train, validation = (runs.temperature[:, -1].copy() for runs in simulate("geothermal"))
regressors = ("gp", "rbf", "polynomial")
chapter.table_of_rows(
    {
        f"{n} runs": {
            r: nirb.fit(train[:n], regressor=r).validate(validation).rmse
            for r in regressors
        }
        for n in (6, 10, 20)
    }
)

# %% [markdown] tags=["solution"]
# Read each row for its least error. This study is very smooth, so the process needs few runs to learn its length scales. On a rougher field it takes more before it leads.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Project: a race of your own · half a day
# :label: race-own
#
# Hold a race on a study of your choice, or on your own simulator. Write down the rules first: the runs, the entrants, what each may tune, and the measure.
# To *choose* a regressor you must not use the validation runs, so rank the entrants by five-fold [cross-validation](../book/glossary.md#cross-validation):
# split the training runs into five parts, and predict each part from the other four.
# Then repeat the race on five different subsets of the runs. Which differences are larger than that scatter? Finally add an entrant of your own, such as the network of
# [chapter 3](03_networks.ipynb). The solution makes a start, with three regressors and 30 geothermal runs.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} race-own
# :class: dropdown
# ```

# %% tags=["solution"]
folds = np.arange(30) % 5


def cross_validated(regressor):
    runs = train[:30]
    errors = [
        nirb.fit(runs[folds != k], regressor=regressor).validate(runs[folds == k]).rmse
        for k in range(5)
    ]
    return np.sqrt(np.mean(np.square(errors)))


table(
    {
        "regressor": regressors,
        "cross-validated RMSE": [cross_validated(r) for r in regressors],
    }
)

# %% [markdown] tags=["solution"]
# Choose by this table, and then validate the winner once. That last number is the one to publish.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
