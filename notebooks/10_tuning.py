# %% [markdown]
# # Tuning a network
#
# A Gaussian process finds its own length scales. A network leaves its depth, its width and several more
# *hyperparameters* to us, and a bad choice can cost a factor of ten in error. Both papers therefore search
# for them, and [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) report that this can take hours. Here it takes a minute.
#
# ```{admonition} What you will learn
# - How successive halving spends little on bad candidates, and how Hyperband hedges it.
# - What BOHB adds, and whether either beats drawing at random.
# - How to score candidates without touching the validation runs.
#
# You need [the chapter on Alpine topography](08_alps_surface.ipynb), and to know what a neural network is.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from nirb_cases import alps
from nirb_tools import chapter, load_manifest
from nirb_tools.chapter import duration, say, sci, show, table

chapter.begin()

# %% [markdown]
# ## The network, and what is searched
#
# The library's network has a few dense hidden layers, and a linear last layer that also sees the parameters
# directly. It is trained to minimise the squared error of the coefficients, plus a *weight decay* times the
# squares of its own weights, which keeps it smooth between the training runs. It also pays a price for each
# parameter that its hidden layers use. Parameters that act almost linearly, as densities do, then take the direct
# path, and the layers spend the runs on the few that do not.
#
# With a hundred rows of data there is no need for mini-batches. After a few steps of the Adam optimiser we
# switch to L-BFGS, which uses the cost's curvature, and solve for the last layer exactly at every step. An
# *epoch* is one such step. A search trains single networks. A final fit averages six, from different random
# starts. Under the papers' recipe it is a single network, and parameters have no price. Beyond 500 rows, an untuned network
# uses another optimiser, which [the race](20_race.ipynb) describes.
#
# | hyperparameter | searched over |
# |---|---|
# | depth | 1, 2 or 3 hidden layers |
# | width | 16, 32 or 64 neurons |
# | activation | tanh, sigmoid, SiLU, softplus or ReLU |
# | learning rate of Adam | 10⁻³ to 10⁻¹ |
# | weight decay | 10⁻¹¹ to 10⁻⁴ |
#
# Candidates must be scored on runs that they were not trained on. The validation runs will not do, because
# the best of many candidates is partly the luckiest, and its score then flatters it. So `tune` sets aside a
# fifth of the *training* runs.
#
# ## Successive halving
#
# Most candidates show early that they are bad. *Successive halving* trains many for a short time, keeps the
# best third, trains those three times as long, and repeats. The risk is to drop a slow starter. *Hyperband*
# hedges by running several such *brackets*, from a bold one with many candidates to a cautious one that
# trains a few to the end. `nirb.tune` uses Keras-Tuner's Hyperband. We try it on the Alps' combined scenario, as our own
# solver computes it.

# %%
import nirb_core as nirb
from nirb_tools import simulate

train, validation = (runs.topography for runs in simulate("alps_combined"))
size = {"epochs": 1080, "rounds": 4} if chapter.full() else {"epochs": 360, "rounds": 3}

search = nirb.tune(train, method="hyperband", **size)

# %% tags=["hide-input"]
trials = search.trials
figure, panels = plt.subplots(
    1, size["rounds"], figsize=(8, 3.3), sharey=True, sharex=True
)
lengths = sorted(set(trials.epochs))
for axes, (_, bracket) in zip(panels[::-1], trials.groupby("bracket"), strict=True):
    for _, trial in bracket[bracket.parent >= 0].iterrows():
        parent = trials.loc[trial.parent]
        axes.plot([parent.epochs, trial.epochs], [parent.rmse, trial.rmse], "C0", lw=1)
    promoted = bracket.index.isin(bracket.parent) | (bracket.epochs == lengths[-1])
    axes.scatter(
        bracket.epochs, bracket.rmse, 14, np.where(promoted, "C0", "0.65"), zorder=3
    )
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="epochs",
        title=f"{sum(bracket.parent < 0)} candidates",
    )
    axes.set_xticks(lengths, map(str, lengths))
    axes.xaxis.minorticks_off()
panels[0].set_ylabel("error on the held-out runs (m)")
show(
    figure,
    "The brackets of a real search, boldest first. Grey trials were dropped. A promoted trial goes on from its weights.",
    alt="Columns of dots, of which only the lowest are joined by lines to longer trainings.",
)
spent = (trials.epochs - trials.first_epoch).sum()
say(
    f"The search tried {sum(trials.parent < 0)} candidates in {spent:,} epochs, which would have trained only {spent / lengths[-1]:.0f} "
    f"to the end. The training took {duration(trials.seconds.sum())}. These are its best trials."
)
shown = [
    "depth",
    "width",
    "activation",
    "learning_rate",
    "weight_decay",
    "epochs",
    "rmse",
]
table(
    trials.nsmallest(5, "rmse")[shown].rename(
        columns=lambda c: "RMSE (m)" if c == "rmse" else c.replace("_", " ")
    )
)

# %% [markdown]
# All this assumes that a short training ranks networks as a long one would. Keras-Tuner's own first round is
# about two epochs, after which a network has hardly begun to learn. Ours has 40. An exercise tests how well either ranks.
#
# ## Three searches at the same cost
#
# Hyperband draws its candidates blindly. *BOHB* keeps the brackets, but learns as it goes: it estimates where
# the best candidates lay and where the others did, and proposes where the ratio of the two is high. It is what
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) use. The baseline is a *random search* that spends the same epochs on training a few
# candidates to the end.
#
# A search is itself random, so we repeat each with several seeds. We then fit the winning settings to all
# training runs, and only now look at the validation runs.

# %%
seeds = range(5 if chapter.full() else 2)
methods = ("hyperband", "bohb", "random")
searches = {
    (m, seed): nirb.tune(train, m, seed=seed, **size) for m in methods for seed in seeds
}


def error_of(**method):
    return nirb.fit(train, **method).validate(validation).rmse.item()


tuned = {
    m: [
        error_of(regressor="nn", settings=searches[m, s].settings, seed=s)
        for s in seeds
    ]
    for m in methods
}
untuned = [error_of(regressor="nn", seed=seed) for seed in seeds]
process = error_of()

# %% tags=["hide-input"]
names = {"hyperband": "Hyperband", "bohb": "BOHB", "random": "random"}
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4))
for colour, m in enumerate(methods):
    for s in seeds:
        t = searches[m, s].trials
        left.step(
            (t.epochs - t.first_epoch).cumsum(),
            t.rmse.cummin() / searches["random", s].trials.rmse.min(),
            f"C{colour}",
            where="post",
            lw=1,
            alpha=0.7,
            label=names[m] if s == 0 else None,
        )
left.set(
    xlabel="epochs spent", ylabel="best score over random search's last", yscale="log"
)
left.legend()
groups = {
    **{names[m]: tuned[m] for m in methods},
    "default\nnetwork": untuned,
    "Gaussian\nprocess": [process],
}
for place, (found, colour) in enumerate(
    zip(groups.values(), ("C0", "C1", "C2", "0.4", "0.4"), strict=True)
):
    right.plot(place + np.linspace(-0.1, 0.1, len(found)), found, "o", color=colour)
right.set_xticks(range(len(groups)), groups, fontsize=8)
right.set(ylabel="validation error (m)", ylim=(0, None))
show(
    figure,
    "Left: each search's progress, relative to the random search with the same held-out runs. Right: what its winner is worth.",
    alt="Falling staircases for three methods, and a dot plot of validation errors.",
)
median = {name.replace("\n", " "): np.median(found) for name, found in groups.items()}
chapter.table_of_rows(
    {
        name: {
            "median validation error (m)": median[name.replace("\n", " ")],
            "from": min(found),
            "to": max(found),
        }
        for name, found in ((k.replace("\n", " "), v) for k, v in groups.items())
    }
)
best = min(names.values(), key=median.get)
longest = max(s.trials.seconds.sum() for s in searches.values())
say(
    f"The best median is {best}'s, at {median[best] / median['default network']:.1f} times the default network's error and "
    f"{median[best] / process:.1f} times the Gaussian process's, which needed no search. The longest search trained for {duration(longest)}."
)

# %% [markdown]
# Read the spread between seeds before the ranking of the methods. A search can be no better than its score, and
# a score from a fifth of a hundred runs is noisy. The gain from searching is large when one starts from a poor
# network, and small when one starts from a good one. On smooth problems of this size, try the Gaussian process first.
#
# ## The book's networks
#
# The papers list their tuned networks in tables, which were not available to us. Here are four of ours. They were found
# on the full profile's training runs, or on LaMEM's, under the paper's recipe, and the other chapters use them for that recipe. As
# in the 2025 paper, the Alpine activations are held at sigmoid.

# %% tags=["hide-input"]
four = {
    "Alps, topography": (alps.LAMEM / "combined.yml", "topography"),
    "Alps, general-purpose vx": (alps.LAMEM / "viscosity.yml", "vx"),
    "salt dome": ("salt_dome", "temperature"),
    "infiltration": ("infiltration", "pressure_head"),
}
kept = {
    name: load_manifest(study).networks[field] for name, (study, field) in four.items()
}
chapter.table_of_rows(
    {
        name: {
            "hidden layers": ", ".join(map(str, n.settings["layers"])),
            "activation": n.settings["activation"],
            "learning rate": sci(n.settings["learning_rate"]),
            "weight decay": sci(n.settings["weight_decay"]),
            "epochs": n.settings["epochs"],
        }
        for name, n in kept.items()
    }
)
say(
    "Each study's manifest keeps them, with the commands that found them. For the first:\n\n```bash\n"
    + kept["Alps, topography"].command.replace(" && ", "\n")
    + "\n```"
)

# %% [markdown]
# ## Paper beside this book

# %% tags=["hide-input"]
chapter.compare(
    "2023 and 2025",
    {
        "BOHB saves effort (both)": (
            "yes",
            "errors from {} to {} m; random search from {} to {} m".format(
                *(sci(end(tuned[m])) for m in ("bohb", "random") for end in (min, max))
            ),
            chapter.verdict(
                max(tuned["bohb"]) < min(tuned["random"]),
                "no clear gain at this budget",
            ),
        ),
    },
)
say(
    f"The 2025 paper's searches took up to a couple of hours, and our first took {duration(trials.seconds.sum())}. The networks are small, "
    "and our training loop has little overhead."
)

# %% [markdown]
# ## Summary
#
# - Successive halving buys many candidates with the epochs of a few. Hyperband hedges how early to judge.
# - Score candidates on held-out training runs, and keep the validation runs for the end.
# - Repeat a comparison of searches over seeds, or you compare luck.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Count the epochs · 5 minutes
# :label: tuning-budget
#
# From `search.trials`, add up the epochs of each bracket. How many more would the search have cost if promoted
# trials had started from scratch?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-budget
# :class: dropdown
# ```

# %% tags=["solution"]
by_bracket = trials.assign(trained=trials.epochs - trials.first_epoch).groupby(
    "bracket"
)
table(
    by_bracket[["trained", "epochs"]]
    .sum()
    .set_axis(["epochs trained", "epochs from scratch"], axis=1)
)

# %% [markdown] tags=["solution"]
# The brackets cost about the same, by design. Continuing saves most in the boldest.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} One hyperparameter at a time · 15 minutes
# :label: tuning-decay
#
# Fit a single network with weight decays from 10⁻¹¹ to 10⁻², and plot its training and its validation error.
# Which end underfits?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-decay
# :class: dropdown
# ```

# %% tags=["solution"]
decays = np.logspace(-11, -2, 7)
fits = [
    nirb.fit(train, regressor="nn", settings={"weight_decay": d, "members": 1})
    for d in decays
]

figure, axes = plt.subplots(figsize=(6, 3))
for name, runs in {"training runs": train, "validation runs": validation}.items():
    axes.loglog(
        decays,
        [m.validate(runs, allow_training=True).rmse for m in fits],
        "o-",
        label=name,
    )
axes.set(xlabel="weight decay", ylabel="RMSE (m)")
axes.legend()
show(
    figure,
    "The effect of weight decay.",
    alt="Both errors rise for a strong decay; for a weak one only the training error keeps falling.",
)
errors = [m.validate(validation).rmse.item() for m in fits]
say(
    f"The validation error is least, {sci(min(errors))} m, at a decay of {sci(decays[np.argmin(errors)], 1)}. "
    f"It is {sci(errors[0])} m for the weakest decay, and {sci(errors[-1])} m for the strongest."
)

# %% [markdown] tags=["solution"]
# A strong decay forbids the network to fit even its training runs, which is *underfitting*. A weak one lets the training
# error fall to the truncation error, and leaves the network free to bend between the runs. Where the validation error
# rises again, that is *overfitting*. We looked at the validation runs here to see that; to *choose* a decay
# this way would spend them.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Does the first round rank well? · 30 minutes
# :label: tuning-early
#
# Successive halving assumes that early scores predict late ones. Train eight of the search's candidates for 2, for
# 40 and for 360 epochs on four fifths of the training runs. Compute the rank correlation of their scores on the rest.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-early
# :class: dropdown
# ```

# %% tags=["solution"]
held = np.arange(len(train)) % 5 == 0


def score(trial, epochs):
    settings = trial[["activation", "learning_rate", "weight_decay"]].to_dict()
    settings |= {"layers": [trial.width] * trial.depth, "epochs": epochs, "members": 1}
    return (
        nirb.fit(train[~held], regressor="nn", settings=settings)
        .validate(train[held])
        .rmse.item()
    )


scores = pd.DataFrame(
    {e: [score(t, e) for _, t in trials[:8].iterrows()] for e in (2, 40, 360)}
)
ranks = scores.corr("spearman")[360]
say(
    f"The rank correlation with the last scores is {sci(ranks[2])} after 2 epochs, and {sci(ranks[40])} after 40."
)

# %% [markdown] tags=["solution"]
# A correlation from eight candidates is rough. But where it is low, a bold bracket drops good candidates, and that
# is the case against which Hyperband's cautious brackets insure.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
