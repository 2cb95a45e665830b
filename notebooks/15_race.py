# %% [markdown]
# # The race
#
# Simulations are what a user pays for, so the measure of a tool is its error from a fixed number of runs. This chapter holds the library's
# defaults against the three Python packages that one would pick in its place: SMT, EZyRB and pyMOR.
#
# ```{admonition} What you will learn
# - Which tool is the most accurate on this book's studies, at what cost, and where a peer wins.
# - What makes the library's Gaussian process and its network accurate.
#
# You need [the first chapter](01_method.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from nirb_tools import chapter
from nirb_tools.chapter import duration, say, sci, show, table

chapter.begin()

# %% [markdown]
# ## The method
#
# The race takes most of an hour, so this page reads its stored results, in both profiles. To run it again, on Linux:
#
# ```bash
# pip install ".[race,nn]"
# python tests/benchmarks/race
# ```
#
# Every entrant gets the same full-profile training runs, the same logarithms, parameters scaled to their ranges, and as many modes as our default keeps (our network keeps 100 maps on infiltration). Each is
# judged on 30 validation runs that no other chapter uses, and that played no part in choosing our defaults. The fits run one after another on an otherwise idle machine,
# each in a process of its own and on one thread, and are timed by CPU time. The peers' fits are cached, so they may be hours older than ours, but all predictions are timed in turns. A virtual machine's speed drifts by half, so a fit's time is no surer than that.
#
# We call `nirb.fit(field)` with no options, and once more with `regressor="nn"`. The peers follow their documentation, with help where that would
# hold them back. Both networks get outputs of order one. EZyRB's gets the better of two architectures, and pyMOR's the better of its two ways to treat time.
# EZyRB's Gaussian process gets a length scale for each parameter, and pyMOR's kernel method gets all runs as centres and a tuned width. These choices are made on a fifth
# of the training runs, and count in the time to fit. We wrote the race, and know our own tool best. `tests/benchmarks/race/entrants.py` is short, so check it.

# %%
race = chapter.measured("race")
results = pd.DataFrame(race["results"])


def by_set(column):
    return results.pivot(index="entrant", columns="set", values=column).loc[
        results.entrant.unique(), results.set.unique()
    ]


rmse = by_set("rmse")
peers = rmse.index[~rmse.index.str.startswith("nirb")]

# %% tags=["hide-input"]
say(
    f"Measured on {race['hardware']}, with "
    + ", ".join(f"{name} {number}" for name, number in race["versions"].items())
    + "."
)
units = results.groupby("set").units.first()


def report(column, form=sci, with_units=False):
    values = by_set(column)
    shown = values.map(form).where(
        values > values.min(), "**" + values.map(form) + "**"
    )
    table(
        shown.rename(
            columns=lambda s: (
                f"{s} ({units[s]})" if with_units and units[s] != "1" else s
            )
        ).rename_axis(index=None)
    )


# %% [markdown]
# ## Accuracy
#
# The validation RMSE, with the best in bold.

# %% tags=["hide-input"]
report("rmse", with_units=True)
ratio = rmse.loc["nirb process"] / rmse.loc[peers].min()
networks = (
    rmse.loc["nirb network"] / rmse.loc[peers[peers.str.endswith("network")]].min()
)
say(
    f"Our default has {sci(ratio.min())} to {sci(ratio.max())} times the best peer's error, and **{sci(np.exp(np.log(ratio).mean()))}** in the geometric mean. "
    f"Our network has {sci(networks.min())} to {sci(networks.max())} times the better peer network's: "
    f"{sci(networks['Alps, topography'])} on topography and {sci(networks['infiltration'])} on infiltration."
)

figure, panels = plt.subplots(2, 3, figsize=(8, 5.2), sharex=True)
colours, markers = (
    {"nirb": "C0", "SMT": "C1", "EZyRB": "C2", "pyMOR": "C3"},
    {"network": "^", "splines": "s", "kernels": "s"},
)
for axes, name in zip(panels.flat, rmse, strict=True):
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
    axes.set(title=name, ylabel="RMSE" + f" ({units[name]})" * (units[name] != "1"))
    axes.tick_params(which="both", labelsize=8)
for axes in panels[1]:
    axes.set_xlabel("time to fit (s)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    "Error against the time to fit. Lower and further left is better.",
    alt="Six scatter plots, in which one of the library's two regressors lies lowest, at a middling fit time.",
)
say("The RMSE of each entrant's worst run:")
report("worst_run", with_units=True)

# %% [markdown]
# ## Cost
#
# The time to fit. Ours leaves out the error bars, which are measured when first needed, and take ten more fits.

# %% tags=["hide-input"]
report("fit_seconds", duration)
faster = (
    by_set("fit_seconds").loc["SMT kriging"] / by_set("fit_seconds").loc["nirb process"]
)
say(
    f"Our default fits {sci(faster.min())} to {sci(faster.max())} times as fast as SMT. Next, one prediction of the whole field, at all its times:"
)
report("one_seconds", duration)
lead = (
    by_set("one_seconds").loc[peers].min() / by_set("one_seconds").loc["nirb process"]
)
say(
    f"Our default answers {sci(lead.min())} to {sci(lead.max())} times as fast as the fastest peer. "
    f"A batch of {race['batch']} predictions:"
)
report("batch_seconds", duration)
say("The memory that a fit takes, beyond that of the data, in MB:")
report("peak_bytes", lambda size: sci(size / 1e6))

# %% [markdown]
# ## Where a peer wins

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
    ahead = values.loc["nirb process"] / values.loc[peers].min()
    wins = [
        f"{name} ({values.loc[peers, name].idxmin()}, by a factor of {sci(factor)})"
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
# For a large field, every tool spends nearly all of a prediction on reading its modes from memory. We round them to single precision where that is lost
# beside the truncation, and still sum in double precision, which gains about a factor of two.
# The stored race was run with release 0.1.0, and with that release's simpler structure of the Alps. That release also compressed infiltration's trajectories in tiles of cells. The library no longer does, so its one prediction of infiltration may be slower than the table says.
#
# The race flatters us in one way. Our defaults were developed on the training runs of these very studies, and the peers' were not.
#
# ## What makes the difference
#
# Our default is one idea from the textbook, a Gaussian process for the coefficients, and four refinements. Each was chosen by cross-validation on training runs,
# and none knows which study it is fitting.
#
# - **Neighbouring modes share a process.** A hundred values of one coefficient say little about twenty hyperparameters. Five coefficients say much more, and cost less.
# - **Inputs are mixed.** Physics feels differences and ratios of parameters. The process learns such directions, where others only stretch the axes.
# - **Inputs are warped**, to resolve the end of a range at which the field changes fastest.
# - **The kernel has a long tail.** The Cauchy kernel is a blend of all length scales. It is smooth, and needs no exponential, which makes it fast.
#
# The network has four refinements, chosen in the same way.
#
# - **Each input has a price**, so that the hidden layers bend only along the parameters that need it.
# - **Several networks are averaged.** Their errors differ, and partly cancel.
# - **Time becomes an input where fronts move.** The singular values tell: if half as many trajectories as runs still leave out a thousandth of the variation,
#   the network tries maps for modes, as in [the chapter on infiltration](02_infiltration.ipynb). It keeps them only if it can fit its training runs with them.
# - **With many rows, SOAP replaces L-BFGS.** Time as an input turns 100 runs into 3,100 rows, and a front needs a deep network with a wide last layer.
#   SOAP takes Adam's steps along the principal axes of each layer's gradients, and gets much further on such a network in the same number of epochs.
#
# ## Summary
#
# - From the same runs, the choice of regressor can change the error by a factor of ten or more.
# - Among the peers, splines are the quickest to fit, and kriging with a length scale for each parameter is usually the most accurate.
# - Any of these fits costs less than one run of a serious simulator. Choose by error.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Accuracy in units of runs · 5 minutes
# :label: race-runs
#
# Suppose that the error falls as the number of runs to the power −1.5. How many runs would the best peer need to match our 100 on Alpine topography?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} race-runs
# :class: dropdown
# ```

# %% tags=["solution"]
say(f"About {sci(100 * ratio['Alps, topography'] ** (-1 / 1.5))} runs.")

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Very few runs · 15 minutes
# :label: race-few
#
# Fit the geothermal study's last temperature from 6, 10 and 20 of its training runs, with the Gaussian process, splines and a polynomial. From how many runs on does the
# process lead?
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
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A race without validation runs · 30 minutes
# :label: race-own
#
# To *choose* a regressor for your own data, you must not use the validation runs. Rank the three by five-fold cross-validation on 30 training runs.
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
