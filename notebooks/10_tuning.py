# %% [markdown]
# # Tuning a network
#
# Training sets a network's weights. It does not set the number of layers, their width, the learning rate or the
# weight decay. These are the [hyperparameters](../book/glossary.md#hyperparameter), and the only way to judge a choice of them is to train
# a network and see. Both papers of this book search for them automatically, and
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) report that one search can take a couple of hours, which they compare with a
# run of their model of the Alps. How can we spend that effort well, and what does it buy?
#
# ```{admonition} What you will learn
# - How to score candidates without touching the validation runs.
# - How successive halving spends little on bad candidates, and how Hyperband insures it against its own mistakes.
# - How to run a search with Keras-Tuner, and with the library.
# - What BOHB adds, and how to tell whether one search is better than another.
#
# You need [the first chapter](01_method.ipynb) and [the chapter on networks](03_networks.ipynb). The data come from
# [the model of the Alps](07_alps_model.ipynb), but you can take them as given.
# ```

# %%
import gc
import logging
import math
import tempfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import chapter, load_manifest, simulate
from nirb_tools.chapter import Finding, duration, say, sci, show, table, timed

chapter.begin()

# %% [markdown]
# ## The task
#
# The simulator computes the height of the Alps from the densities of six rock units and the viscosities of two. Light
# crust floats high and a dense *slab*, a piece of plate that hangs in the mantle, pulls the surface down, both almost in proportion to their densities. The
# viscosities decide how far the surface has got towards that balance, and their effect is far from linear. So a good network must be almost linear in six of its inputs, and curved in the other two.
#
# We prepare the data as in the first chapter, with one addition. A search compares many candidates, and picks the one
# with the lowest score. Every score is the candidate's true error plus some luck, so the winner is partly the best
# and partly the luckiest, and its score flatters it. If we scored on the [validation runs](../book/glossary.md#validation-runs), nothing would be left to
# tell us the winner's true error. So we *hold out* every fifth training run, and give the three sets three jobs.
#
# | set | what it decides |
# |---|---|
# | the fitted runs, four fifths of the training runs | the modes and the network's weights |
# | the held-out runs, the other fifth | the hyperparameters |
# | the validation runs | nothing: they only measure the result |
#
# `simulate` returns the study's training and validation runs, each labelled with its parameters. The function `inputs` shifts and scales every parameter to a mean of 0
# and a spread of 1, and `snapshots` removes the mean run. Both take their means from the fitted runs alone, so that the held-out runs stay unseen.

# %%
train, validation = (runs.topography for runs in simulate("alps_combined"))
is_held = np.arange(len(train)) % 5 == 0
fitted, held = train[~is_held], train[is_held]


def parameters(runs):
    """A row for each run. Of a viscosity we take the logarithm."""
    # Of the runs' labels, the parameters are those that carry a range.
    columns = [c for c in runs.coords.values() if "parameter_range" in c.attrs]
    return np.column_stack([np.log(c) if c.scale == "log" else c for c in columns])


def inputs(runs):
    known = parameters(fitted)
    return (parameters(runs) - known.mean(axis=0)) / known.std(axis=0)


def snapshots(runs):
    return (runs - fitted.mean("sample")).values.reshape(len(runs), -1)


# %% [markdown]
# The network's outputs are the [coefficients](../book/glossary.md#coefficient) of the modes, of which we keep enough for a [tolerance](../book/glossary.md#tolerance) of 0.1 %. We divide all coefficients by one number, which brings them to a
# size of about one and keeps their proportions. Scaling each by its own spread would make the last mode, which hardly
# matters, as important to the training as the first.

# %%
_, sigma, all_modes = np.linalg.svd(snapshots(fitted), full_matrices=False)
modes = all_modes[: nirb.modes_needed(sigma, 1e-3)]
scale = np.std(snapshots(fitted) @ modes.T)

x_fit, y_fit = inputs(fitted), snapshots(fitted) @ modes.T / scale
x_held, y_held = inputs(held), snapshots(held) @ modes.T / scale

# %% tags=["hide-input"]
say(
    f"The network has {x_fit.shape[1]} inputs and {len(modes)} outputs. It learns from {len(fitted)} runs, and is scored on {len(held)}. "
    f"Between runs, the height varies by {sci(snapshots(fitted).std())} m."
)

# %% [markdown]
# ## Which candidates to try
#
# The obvious plan is a *grid search*: a few values of each hyperparameter, in all combinations. With only three values
# of each of five hyperparameters, that is already $3^5 = 243$ trainings. It is also wasteful, because usually only one
# or two of the five matter much, and we do not know beforehand which.

# %% tags=["hide-input"]
levels = np.array([1, 3, 5]) / 6
plans = {
    "grid search": np.array(np.meshgrid(levels, levels)).reshape(2, -1),
    "random search": np.random.default_rng(0).random((2, 9)),
}


def sketched_error(value):
    return 1 - 0.8 * np.exp(-(((value - 0.66) / 0.11) ** 2))


figure, panels = plt.subplots(
    2, 2, figsize=(6.5, 3.8), sharex=True, sharey="row", height_ratios=(1, 2)
)
along = np.linspace(0, 1, 200)
for (above, below), (name, (first, second)) in zip(
    panels.T, plans.items(), strict=True
):
    above.plot(along, sketched_error(along), "0.5")
    above.plot(first, sketched_error(first), "C1o")
    above.set(title=name, yticks=[])
    below.plot(first, second, "C0o", ms=6)
    below.set(xlabel="a hyperparameter that matters", xticks=[], yticks=[])
panels[0, 0].set_ylabel("error")
panels[1, 0].set_ylabel("one that does not")
show(
    figure,
    "A sketch of two ways to spend nine trainings. The upper panels show what each learns about the error.",
    alt="Nine points on a grid sample an error curve at only three places. Nine random points sample it at nine.",
)

# %% [markdown]
# The grid tries only three values of the hyperparameter that matters, each three times, and can step over a narrow
# valley. A *random search* draws every value afresh, and tries nine. This is the argument of
# [Bergstra and Bengio (2012)](https://jmlr.org/papers/v13/bergstra12a.html), and the same one that made us prefer a Latin hypercube to a grid of simulations.
#
# A learning rate or a weight decay acts by its order of magnitude, so we draw its *logarithm* uniformly. A uniform draw
# between 0.0001 and 0.1 would land above 0.01 nine times out of ten.
#
# ## How long to train each
#
# Random search trains every candidate to the end, although most show early that they are bad. *Successive halving*
# ([Jamieson and Talwalkar, 2016](https://proceedings.mlr.press/v51/jamieson16.html)) runs a tournament instead. It trains many candidates briefly and scores them. The best third go on from
# where they stopped, until they have had three times as many [epochs](../book/glossary.md#epoch), and so on. The name has stuck, although a factor
# of $\eta = 3$ is more usual than 2. (This $\eta$ is not the learning rate, but the letter is customary for both.)
# If $n$ candidates start, and the last round is number $s$ and ends at $R$ epochs, then round
# $i = 0, \dots, s$ has
#
# $$
# n_i = \frac{n}{\eta^{\,i}} \text{ candidates,} \qquad R_i = \frac{R}{\eta^{\,s - i}} \text{ epochs.}
# $$ (tuning-rounds)
#
# For example, nine candidates get one epoch, three of them go on to three epochs, and one to nine. The product $n_i R_i = n R / \eta^s$ is the same in every round, and
# a round costs at most that, since its candidates keep the epochs that they have had. So the $s + 1$ rounds cost at most $(s + 1)\, n R / \eta^s$ epochs, where
# training every candidate to the end would cost $n R$. In the example that is at most 27 epochs in place of 81.
#
# The risk is to drop a slow starter. A network with a small learning rate looks poor after one epoch, and might have
# won in the end. How early can we safely judge? Nobody knows for a new problem, so *Hyperband*
# ([Li et al., 2018](https://jmlr.org/papers/v18/16-558.html)) tries every answer. It runs one tournament, called a *bracket*, for each $s$ from the largest
# possible, $s_{\max}$, down to 0. The largest is the one whose first round lasts a single epoch, so that $R = \eta^{s_{\max}}$. That bracket starts with
# $\eta^{s_{\max}}$ candidates and ends with one, for at most $(s_{\max} + 1)\, R$ epochs. We give every bracket that budget. Setting the cost above equal to it, bracket $s$ starts with
#
# $$
# n = \frac{s_{\max} + 1}{s + 1}\, \eta^{\,s}
# $$ (tuning-bracket)
#
# candidates. The factor $\eta^s$ would leave one finalist, and the fraction gives more finalists to a bracket that has
# fewer rounds to pay for. All counts are rounded up.

# %%
eta, s_max = 3, 2
longest = eta**s_max


def bracket(s):
    """The candidates and the epochs of each round."""
    finalists = (s_max + 1) / (s + 1)
    return [
        (math.ceil(finalists * eta ** (s - i)), longest // eta ** (s - i))
        for i in range(s + 1)
    ]


plan = {s: bracket(s) for s in range(s_max, -1, -1)}

# %% tags=["hide-input"]
figure, panels = plt.subplots(
    1, len(plan), figsize=(8, 3.3), sharex=True, sharey=True, squeeze=False
)
planned_epochs = 0
for axes, (s, rounds) in zip(panels[0], plan.items(), strict=True):
    done = cost = 0
    for i, (count, until) in enumerate(rounds):
        axes.barh(1 + np.arange(count), until - done, 0.7, left=done, color=f"C{i}")
        cost, done = cost + count * (until - done), until
    planned_epochs += cost
    axes.set(xlabel="epochs", title=f"bracket {s}: {cost} epochs in all")
    axes.set_xticks([0, *(until for _, until in plan[s_max])])
panels[0, 0].set(
    ylabel="candidates, best first",
    ylim=(plan[s_max][0][0] + 0.6, 0.4),
    yticks=range(1, plan[s_max][0][0] + 1, math.ceil(longest / 9)),
)
show(
    figure,
    "Hyperband's plan. Each bar is the training of one candidate, and each colour a round. Where a colour ends, the candidates are scored and the worse ones dropped.",
    alt="Three groups of horizontal bars. The first has many short bars and one long one, and the last has only a few long ones.",
)
starters = sum(rounds[0][0] for rounds in plan.values())
say(
    f"The plan looks at {starters} candidates in {planned_epochs} epochs. For that price, a random search could train {planned_epochs / longest:.1f} to the end."
)

# %% [markdown]
# The coloured area of a panel is its cost. The boldest bracket, on the left, looks at the most candidates and judges
# them on the least evidence. The last never judges early at all: it is a small random search. If early scores are a good
# guide, the bold bracket finds the winner. If they mislead, we still have the cautious one. The price of this insurance is that the best bracket, whichever it is, gets only its share of the epochs.
#
# ## A search with Keras-Tuner
#
# Keras-Tuner carries out that plan for any Keras model. We give it a function that builds the model, and that asks the
# object `hp` wherever it needs a hyperparameter. The function thereby also defines the *search space*: `hp.Choice` picks
# from a list, and `hp.Float` from a range.

# %%
import keras
import keras_tuner
import tensorflow as tf

steps = 200  # of Adam, in what we shall count as one epoch


def build(hp):
    depth = hp.Choice("depth", [1, 2, 3])
    width = hp.Choice("width", [16, 32, 64])
    activation = hp.Choice("activation", ["relu", "tanh", "silu"])
    rate = hp.Float("learning_rate", 1e-4, 1e-1, sampling="log")
    decay = hp.Float("weight_decay", 1e-7, 1e-2, sampling="log")

    penalty = {"kernel_regularizer": keras.regularizers.L2(decay)}
    model = keras.Sequential([keras.Input((x_fit.shape[1],))])
    for _ in range(depth):
        model.add(keras.layers.Dense(width, activation, **penalty))
    model.add(keras.layers.Dense(len(modes), **penalty))

    optimiser = keras.optimizers.Adam(rate)
    optimiser.build(model.trainable_variables)  # so that a saved training can go on
    model.compile(optimiser, "mse", metrics=["mse"], steps_per_execution=steps)
    return model


# %% [markdown]
# Besides tanh we offer two other activations. *ReLU* is $\max(z, 0)$, and makes functions of straight pieces. *SiLU* is
# $z / (1 + e^{-z})$, which is ReLU with its corner rounded.
#
# With so few runs, one pass over the data is a single step, and Keras would spend far longer on its bookkeeping than on
# that step. So we repeat the data, and let many steps count as one epoch. The keyword `steps_per_execution` lets Keras take them all in one go. The score is `val_mse`, the mean squared error on
# what Keras calls the validation data and we call the held-out runs. It must not be `val_loss`, which includes the
# penalty on the weights and would favour whichever candidate has the weakest decay.
#
# Keras-Tuner has three traps, and none of them gives an error.
#
# - It keeps its trials in a folder. If it finds an old search there, it resumes that one, even if your data have changed. We give it a temporary folder.
# - Its `seed` fixes the candidates, but not their first weights. Those need `keras.utils.set_random_seed`.
# - A `seed` of 0 means no seed at all.

# %%
logging.getLogger("tensorflow").setLevel("ERROR")  # Many new models make it warn.
gc.freeze()  # The tuner tidies memory before each trial. This makes that quick.

keras.utils.set_random_seed(1)
repeated = tf.data.Dataset.from_tensors((x_fit, y_fit)).repeat(steps)
with tempfile.TemporaryDirectory() as folder:
    tuner = keras_tuner.Hyperband(
        build, "val_mse", max_epochs=longest, factor=eta, seed=1, directory=folder
    )
    tuner.search(repeated, validation_data=(x_held, y_held), shuffle=False, verbose=0)
    winner = tuner.get_best_models()[0]

# %% [markdown]
# One candidate in one round is a *trial*. The tuner's *oracle*, the part that decides what to train next, has kept a
# record of them all. Since the modes are orthonormal, the sum of the coefficients' squared errors is also the sum of the
# cells' squared errors. A score is that sum divided by the number of modes. We divide it by the number of cells instead, take the root, and
# multiply by `scale`, which gives an [RMSE](../book/glossary.md#rmse) in metres.

# %%
trials = pd.DataFrame(
    trial.hyperparameters.values | {"name": name, "mse": trial.score}
    for name, trial in tuner.oracle.trials.items()
).set_index("name")
trials["rmse"] = scale * np.sqrt(trials.mse * len(modes) / modes.shape[1])

predicted = scale * winner(inputs(validation)).numpy() @ modes
keras_error = np.sqrt(np.mean((predicted - snapshots(validation)) ** 2))


# %% tags=["hide-input"]
def draw_brackets(trials):
    """Trials with the columns bracket, epochs and rmse, and the parent that each continues."""
    brackets = list(trials.groupby("bracket"))[::-1]
    figure, panels = plt.subplots(
        1, len(brackets), figsize=(8, 3.2), sharex=True, sharey=True, squeeze=False
    )
    lengths = sorted(set(trials.epochs))
    for axes, (s, group) in zip(panels[0], brackets, strict=True):
        for name, parent in group.parent[group.parent.isin(trials.index)].items():
            pair = trials.loc[[parent, name]]
            axes.plot(pair.epochs, pair.rmse, "C0", lw=1)
        kept = group.index.isin(group.parent) | (group.epochs == lengths[-1])
        colours = np.where(kept, "C0", "0.65")
        axes.scatter(group.epochs, group.rmse, 16, colours, zorder=3)
        axes.set(xscale="log", yscale="log", xlabel="epochs", title=f"bracket {s}")
        axes.set_xticks(lengths, map(str, lengths))
        axes.xaxis.minorticks_off()
    panels[0, 0].set_ylabel("held-out RMSE (m)")
    low, high = panels[0, 0].get_ylim()
    marks = np.outer(10.0 ** np.arange(-3, 5), [1, 1.5, 2, 3, 5, 7]).ravel()
    marks = marks[(low < marks) & (marks < high)][:: 1 if high < 30 * low else 2]
    panels[0, 0].set_yticks(marks, [f"{mark:g}" for mark in marks])
    panels[0, 0].yaxis.minorticks_off()
    return figure


def list_best(trials):
    names = ["depth", "width", "activation", "learning_rate", "weight_decay", "epochs"]
    best = trials.nsmallest(5, "rmse").reset_index(drop=True)[[*names, "rmse"]]
    best.columns = [*(name.replace("_", " ") for name in names), "held-out RMSE (m)"]
    table(best)


record = trials.rename(columns=lambda name: name.removeprefix("tuner/"))
record["parent"] = record.get("trial_id")
show(
    draw_brackets(record),
    "The plan as Keras-Tuner carried it out. Each dot is a trial. Grey candidates were dropped, and a line follows each that went on.",
    alt="Columns of dots, of which only the lowest are joined by lines to longer trainings.",
)
carried_out = record.groupby(["bracket", "epochs"]).size()
chapter.expect(
    all([(n, e) for e, n in carried_out[s].items()] == plan[s] for s in plan),
    "Keras-Tuner follows the plan that we computed",
)
list_best(record)
say(
    f"The scores run from {sci(record.rmse.min())} to {sci(record.rmse.max())} m, and the winner comes from bracket {record.bracket[record.rmse.idxmin()]}. "
    f"On the validation runs, which we now open for the first time, its error is {sci(keras_error)} m."
)

# %% [markdown]
# Each column of dots is a round of the plan, although some dots hide others. The table lists the five best trials, in which one
# candidate can appear at several stages of its training. A line that falls steeply belongs to a candidate that was still
# learning. A level or rising line belongs to one that has reached what its hyperparameters allow, or that has begun to
# overfit. The grey dots are the price of the method: we shall never know what they would
# have become.
#
# The winner's score and its validation error need not agree. The score has the winner's luck in it, and leaves out the
# [truncation error](../book/glossary.md#truncation-error). Both are averages over a few runs, so one hard run more or less moves them a good deal.
#
# ## The library's search
#
# `nirb.tune` does all of the above in one call: it holds out a fifth of the runs, and lets Keras-Tuner's oracle direct the
# trials. But it trains the library's network, which differs from ours in the ways that
# [the chapter on networks](03_networks.ipynb) lists. Above all, it solves for the last layer exactly, and after twenty steps of Adam it moves the
# other weights with L-BFGS, an optimiser that estimates the curvature of the loss. An epoch is now one such step.
#
# | hyperparameter | searched over |
# |---|---|
# | depth | 1, 2 or 3 hidden layers |
# | width | 16, 32 or 64 neurons |
# | activation | tanh, sigmoid, SiLU, softplus or ReLU |
# | learning rate of the first steps | 10⁻³ to 10⁻¹ |
# | weight decay | 10⁻¹¹ to 10⁻⁴ |
#
# The sigmoid is a soft step from 0 to 1, and softplus is another rounded ReLU. The keyword `space` changes any row, and we use it to
# leave out the widest networks, which are the slowest. The keyword `epochs` is our $R$, and `rounds` is $s_{\max} + 1$.

# %%
size = {"epochs": 810, "rounds": 4} if chapter.full() else {"epochs": 270, "rounds": 3}
size["space"] = {"width": [16, 32]}
search = nirb.tune(train, method="hyperband", **size)

model = nirb.fit(train, regressor="nn", settings=search.settings)
library_error = model.validate(validation).rmse.item()

# %% tags=["hide-input"]
show(
    draw_brackets(search.trials),
    "The brackets of the library's search, drawn as before.",
    alt="Columns of dots for each bracket, with lines that fall as the best candidates are trained longer.",
)
list_best(search.trials)
say(
    f"The search tried {sum(search.trials.parent < 0)} candidates, whose training took {duration(search.trials.seconds.sum())}. "
    f"With the best settings, fitted to all {len(train)} training runs, the validation error is {sci(library_error)} m, against {sci(keras_error)} m for the winner in plain Keras."
)
chapter.expect(
    library_error < keras_error, "the library's network is the more accurate"
)

# %% [markdown]
# The picture is the same as before: a wide spread of first scores, of which the best few go on falling. Lines that cross are candidates that an earlier round ranked in the wrong order.
#
# The library's result is the better one, for three reasons that have little to do with the search. Its optimiser gets much
# closer to the minimum. Its final fit uses the held-out runs too, now that they have done their job. And that fit averages six networks
# from different random starts. The lesson holds widely: a search can only find the best of what its space contains, so
# improve the training first, and tune afterwards.
#
# ## BOHB: learning where to look
#
# Hyperband draws its last candidate as blindly as its first. *Bayesian optimisation* is the name for searches that use
# the scores so far to choose the next candidate. *BOHB* ([Falkner et al., 2018](https://proceedings.mlr.press/v80/falkner18a.html)) joins the two, and is what both
# papers recommend: the name stands for Bayesian optimisation and Hyperband. It keeps Hyperband's brackets. But it ranks the finished trials of one length, calls the best 15 % good and the
# rest bad, and smooths each group into a *density*, which is a histogram without steps. For a choice $c$ of the hyperparameters, $\ell(c)$ says how common choices like it are among the good trials, and $g(c)$
# among the bad. The next candidate is the one, of many drawn near the good trials, that has the largest ratio
#
# $$
# \frac{\ell(c)}{g(c)} .
# $$ (tuning-ratio)
#
# The denominator matters, and can decide between two peaks of $\ell$. A setting may be common among the good trials only because it was tried often, and then it is
# common among the bad ones too. Here is the idea for one hyperparameter, with made-up scores whose best value we know.


# %%
def density(at, points, width=0.5):
    """A bell curve on each point, averaged. The floor avoids a division by zero."""
    bells = np.exp(-0.5 * ((at[:, None] - points) / width) ** 2)
    return bells.mean(axis=1) / (width * np.sqrt(2 * np.pi)) + 0.01


random = np.random.default_rng(0)
tried = random.uniform(-11, -4, 40)  # logarithms of the weight decay
scores = 5 + 0.6 * (tried + 7.5) ** 2 + random.normal(0, 0.5, len(tried))

good, bad = np.split(tried[np.argsort(scores)], [round(0.15 * len(tried))])
choices = np.linspace(-11, -4, 200)
ratio = density(choices, good) / density(choices, bad)
proposal = choices[np.argmax(ratio)]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9), sharex=True)
left.scatter(tried, scores, 16, np.where(np.isin(tried, good), "C0", "0.65"))
left.set(xlabel="log₁₀ of the weight decay", ylabel="made-up score (m)")
right.plot(choices, density(choices, good), "C0", label="good, ℓ")
right.plot(choices, density(choices, bad), "0.65", label="bad, g")
right.axvline(proposal, color="C1", ls="--", label="largest ℓ / g")
right.set(xlabel="log₁₀ of the weight decay", ylabel="density")
right.legend(loc="upper left", bbox_to_anchor=(1, 1))
show(
    figure,
    "How BOHB proposes. Left: finished trials, with the good ones in blue. Right: the two densities, and the next candidate.",
    alt="Scores that form a valley, and a density of good trials that peaks over the valley's floor.",
)

# %% [markdown]
# The proposal lands where the good trials gather. It need not be at the highest peak of $\ell$, since a lower peak wins if it has fewer bad trials around it. No curve was fitted to the scores. Only their order was used,
# so one training that blew up does no harm. The real method does this in all five dimensions at once. It needs some
# trials before it can begin, and it still draws a third of its candidates blindly, in case its first impression was wrong.
#
# ## Three searches at the same cost
#
# Is the cleverness worth it? A fair test gives Hyperband, BOHB and random search the same number of epochs. A search
# is itself random, so one of each would prove nothing, and we repeat them with several seeds. Searches with the same
# seed hold out the same runs. We fit each winner's settings to all training runs, and measure the result on the validation runs. For
# scale we add the library's untuned network and its [Gaussian process](02_gaussian_processes.ipynb).

# %%
seeds = range(5 if chapter.full() else 2)
methods = {"Hyperband": "hyperband", "BOHB": "bohb", "random search": "random"}
searches = {
    name: [nirb.tune(train, method, seed=seed, **size) for seed in seeds]
    for name, method in methods.items()
}


def error_of(**keywords):
    return nirb.fit(train, **keywords).validate(validation).rmse.item()


errors = {
    name: [error_of(regressor="nn", settings=found[s].settings, seed=s) for s in seeds]
    for name, found in searches.items()
}
errors["untuned network"] = [error_of(regressor="nn", seed=seed) for seed in seeds]
process_error, process_seconds = timed(error_of)
errors["Gaussian process"] = [process_error]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3))
spent = {
    name: [(s.trials.epochs - s.trials.first_epoch).cumsum() for s in found]
    for name, found in searches.items()
}
budgets = np.linspace(
    size["epochs"], max(s.max() for runs in spent.values() for s in runs), 200
)
for name, found in searches.items():
    progress = [
        [one.trials.rmse[used <= budget].min() for budget in budgets]
        for one, used in zip(found, spent[name], strict=True)
    ]
    left.plot(budgets, np.exp(np.log(progress).mean(axis=0)), label=name)
left.set(xlabel="epochs spent", ylabel="best held-out RMSE so far (m)")
left.legend()
for place, found in enumerate(errors.values()):
    colour = f"C{place}" if place < len(methods) else "0.4"
    right.plot(place + np.linspace(-0.12, 0.12, len(found)), found, "o", color=colour)
right.set_xticks(range(len(errors)), [n.replace(" ", "\n") for n in errors], fontsize=8)
right.set(ylabel="validation RMSE (m)", ylim=(0, 1.1 * max(map(max, errors.values()))))
show(
    figure,
    f"Left: the progress of each kind of search, as a geometric mean over {len(seeds)} seeds. Right: what each search's winner is worth, with a dot for each seed.",
    alt="Three falling staircases, and a dot plot of validation errors for the three searches and the two defaults.",
)
median = {name: np.median(found) for name, found in errors.items()}
chapter.table_of_rows(
    {
        name: {
            "median validation RMSE (m)": median[name],
            "least": min(found),
            "largest": max(found),
        }
        for name, found in errors.items()
    }
)


def wins(first, second):
    return sum(a < b for a, b in zip(errors[first], errors[second], strict=True))


best = min(methods, key=median.get)
say(
    f"Seed by seed, BOHB beats random search in {wins('BOHB', 'random search')} of {len(seeds)} cases, and it beats Hyperband in {wins('BOHB', 'Hyperband')}. "
    f"If two methods were equally good, a given one would still win all {len(seeds)} with a chance of 1 in {2 ** len(seeds)}. "
    f"The best median of the searches belongs to {best}. It is {sci(median[best] / median['untuned network'])} times the untuned network's error, and "
    f"{sci(median[best] / process_error)} times that of the Gaussian process, which took {duration(process_seconds)}."
)
chapter.expect(
    median[best] > 0.5 * median["untuned network"],
    "no search halves the untuned network's error",
)

# %% [markdown]
# The left panel shows what a search believes, and can only fall. The right panel shows what it got. Do not compare the heights of the two panels: the left scores single networks
# that were fitted to four fifths of the runs, and the right scores averages of six that were fitted to all, on other runs. Read the spread
# within each group of dots before you read the order of the groups: where they overlap, another set of seeds could
# reverse it. A search can be no better than its score, and a score from a few held-out runs tells good candidates from
# bad ones, but hardly one good candidate from another.
#
# No search gains much over the untuned network, and its winner can even be worse. That does not make tuning useless, as the bad trials in the brackets
# show. It means that the library's defaults are already a good candidate for this problem, which is no accident: they were developed on this book's studies. Their layers differ in width, so they are not even in the space that we searched, and no search was sure to match them. Tuning pays when you start far from a good network, as in plain Keras or on a new
# kind of problem.
#
# ## The book's networks
#
# The papers list their tuned networks in tables that were not available to us, so we searched for our own. The chapters that
# follow the papers' [recipe](../book/glossary.md#recipe) use these settings, each for a single network. They were found on the training runs of the
# full [profile](../book/glossary.md#profile), or on those that we made with LaMEM, the 2025 paper's solver. The Alpine networks use the sigmoid, as in that paper, so their activation was not searched.
# A study's [manifest](../book/glossary.md#manifest) is the file that describes it.

# %% tags=["hide-input"]
four = {
    "Alps, topography": (alps.LAMEM / "combined.yml", "topography"),
    "Alps, eastward flow": (alps.LAMEM / "viscosity.yml", "vx"),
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
    "Each study's manifest keeps its settings, with the command that found them. For the first row:\n\n```bash\n"
    + kept["Alps, topography"].command.replace(" && ", "\n")
    + "\n```"
)

# %% [markdown]
# All are small networks, and all have a weak decay, since a simulator has little noise to overfit. Do not read
# physics into the differences between the rows. Another seed would give other winners that are about as good.
#
# ## Paper beside this book
#
# Both papers advise BOHB because it shortens the search, and neither measures by how much. We can test whether it
# gets more from the same effort than the simplest alternative.

# %% tags=["hide-input"]
chapter.findings(
    "2023 and 2025",
    [
        Finding(
            "BOHB makes the search for hyperparameters more efficient (2023, section 3.1)",
            "advised, with no numbers",
            f"on Alpine topography it beats a random search of equal epochs for {wins('BOHB', 'random search')} of {len(seeds)} seeds; "
            f"median errors: BOHB {sci(median['BOHB'])} m, random {sci(median['random search'])} m, untuned {sci(median['untuned network'])} m",
            "lower validation error than random search for every one of at least five seeds",
            wins("BOHB", "random search") == len(seeds) >= 5,
            "these few searches show no sure gain",
        )
    ],
)
chapter.timings(
    "2025",
    {
        "One search for the hyperparameters of an Alpine network": (
            "up to a couple of hours",
            f"{duration(np.mean([s.trials.seconds.sum() for s in searches['BOHB']]))} of training, with BOHB",
        )
    },
)

# %% [markdown]
# The two times say little about each other. Ours is that of a short search among small networks, and the paper notes that its own depends on the ranges that are searched.
#
# ## Summary
#
# - Hyperparameters are chosen on held-out training runs. The winner's score flatters it, so only untouched validation runs give its error.
# - Draw candidates at random and not on a grid, and draw rates and decays by their logarithms.
# - Successive halving buys many candidates with the epochs of a few. Hyperband runs it with several degrees of boldness, and BOHB also learns where to draw.
# - A better way of training can gain more than any search. Compare searches over several seeds, and with an untuned default, or you compare luck.
#
# **Further reading.** [Bergstra and Bengio (2012)](https://jmlr.org/papers/v13/bergstra12a.html) make the case for random search.
# [Li et al. (2018)](https://jmlr.org/papers/v18/16-558.html) introduce Hyperband, and [Falkner et al. (2018)](https://proceedings.mlr.press/v80/falkner18a.html) BOHB.
# The library's BOHB is our own, on top of Keras-Tuner's Hyperband, and takes the 15 % of good trials and the third of blind draws from the package of BOHB's authors.
#
# ## Exercises
#
# ```{exercise} Plan a search · pencil and paper, 15 minutes
# :label: tuning-budget
#
# Take $R = 27$ and $\eta = 3$, so that $s_{\max} = 3$.
#
# 1. With {eq}`tuning-rounds` and {eq}`tuning-bracket`, list the candidates and epochs of each round of bracket 3.
# 2. What does that bracket cost if promoted candidates go on from their weights? What would it cost to train all its candidates to the end?
# 3. Suppose that one candidate in twenty is good. What is the chance that the bracket contains a good one? What is it for a random search of the same cost?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-budget
# :class: dropdown
# ```
#
# 1. It starts with $\frac{4}{4} \cdot 27 = 27$ candidates for 1 epoch. Then 9 go on to 3 epochs, 3 to 9, and 1 to 27.
# 2. The cost is $27 \cdot 1 + 9 \cdot 2 + 3 \cdot 6 + 1 \cdot 18 = 81$ epochs, against $27 \cdot 27 = 729$.
# 3. The chance is $1 - 0.95^{27} = 75\,\%$. For 81 epochs a random search trains three candidates, and has $1 - 0.95^3 = 14\,\%$. But the bracket must also
#    recognise its good candidate after one epoch, and the third exercise asks whether it can.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} One hyperparameter at a time · 15 minutes
# :label: tuning-decay
#
# Fit a single network of the library's to the runs `fitted`, with weight decays from 10⁻¹² to 10⁻². Plot its error on those runs and on the
# held-out ones. Which end underfits, and does the other overfit?
#
# `nirb.fit(fitted, regressor="nn", settings={"members": 1, "weight_decay": 1e-8})` fits one network in place of six. To measure it on its own runs, `validate` needs `allow_training=True`.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-decay
# :class: dropdown
# ```

# %% tags=["solution"]
decays = np.logspace(-12, -2, 6)
single = {"members": 1, "epochs": 400}
fits = [
    nirb.fit(fitted, regressor="nn", settings=single | {"weight_decay": decay})
    for decay in decays
]
on_fitted = [fit.validate(fitted, allow_training=True).rmse.item() for fit in fits]
on_held = [fit.validate(held).rmse.item() for fit in fits]

figure, axes = plt.subplots(figsize=(6, 3))
axes.loglog(decays, on_fitted, "o-", label="fitted runs")
axes.loglog(decays, on_held, "o-", label="held-out runs")
axes.set(xlabel="weight decay", ylabel="RMSE (m)")
axes.legend()
show(
    figure,
    "The effect of weight decay on one network.",
    alt="Both errors are large for a strong decay. For a weak one, only the error on the fitted runs is small.",
)
say(
    f"The held-out error is least, {sci(min(on_held))} m, at a decay of {sci(decays[np.argmin(on_held)], 1)}. "
    f"It is {sci(on_held[0])} m for the weakest decay, and {sci(on_held[-1])} m for the strongest."
)

# %% [markdown] tags=["solution"]
# A strong decay forbids the network to fit even the runs that it sees, which is *underfitting*. With a weak one it passes
# through them, and is free to bend as it likes in between. Where the held-out error rises again while the other stays
# low, that is [overfitting](../book/glossary.md#overfitting). It needs no noise in the data: too few runs for too free a network are enough.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Does the first round rank well? · 30 minutes
# :label: tuning-early
#
# Successive halving assumes that early scores predict late ones. Train the first nine candidates of `search` for 10, 30 and 270 epochs, and score
# them on the held-out runs. Compute the *rank correlation* of each set of scores with the last: it is 1 if two lists put the
# candidates in the same order, and about 0 if the orders are unrelated.
#
# Each row of `search.trials` is a trial. The `settings` of `nirb.fit` take its `activation`, `learning_rate` and `weight_decay`, the `epochs`, and `layers`, a list of
# widths. A table of pandas gives rank correlations with `.corr("spearman")`.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-early
# :class: dropdown
# ```


# %% tags=["solution"]
def score(trial, epochs, is_held=is_held):
    settings = trial[["activation", "learning_rate", "weight_decay"]].to_dict()
    settings |= {"layers": [trial.width] * trial.depth, "epochs": epochs, "members": 1}
    fit = nirb.fit(train[~is_held], regressor="nn", settings=settings)
    return fit.validate(train[is_held]).rmse.item()


nine = [trial for _, trial in search.trials[:9].iterrows()]
by_length = pd.DataFrame({e: [score(t, e) for t in nine] for e in (10, 30, 270)})
agreement = by_length.corr("spearman").iloc[:-1, -1]
table({"epochs": agreement.index, "rank correlation": agreement.values})

# %% [markdown] tags=["solution"]
# A correlation from nine candidates is rough. But where it is low, a bold bracket drops good candidates, and that is the
# case against which the cautious brackets insure. A very short training ranks mostly by the learning rate, which governs only Adam's first
# steps. The weight decay shows its effect last, once the misfit has become as small as the penalty.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A final for the finalists · a project, 3 hours
# :label: tuning-final
#
# The score is the weak point of every search in this chapter. Build a better last round: score the best few candidates again by
# [cross-validation](../book/glossary.md#cross-validation), holding out each fifth of the training runs, a *fold*, in turn. How often does the winner change? Over ten seeds, does
# that lower the validation error by more than the same epochs would if spent on a longer search? Then try it on the last day of the study `infiltration`.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} tuning-final
# :class: dropdown
# ```
#
# Here is a start, for two finalists of one search.

# %% tags=["solution"]
finished = search.trials[search.trials.epochs == search.trials.epochs.max()]
folds = [np.arange(len(train)) % 5 == k for k in range(5)]
final = {}
for number, trial in finished.nsmallest(2, "rmse").iterrows():
    five = [score(trial, trial.epochs, fold) for fold in folds]
    final[f"trial {number}"] = {
        "score in the search (m)": trial.rmse,
        "cross-validated RMSE (m)": np.sqrt(np.mean(np.square(five))),
        "best fold": min(five),
        "worst fold": max(five),
    }
chapter.table_of_rows(final)

# %% [markdown] tags=["solution"]
# Compare the range over the folds with the differences between the finalists. Much of that range is shared, because a fold with a hard run is hard for
# every candidate, so compare candidates fold by fold. To finish, put this in a function of the seed, count its epochs, and
# count wins as we did above. Decide on the whole procedure before you look at the validation runs.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
