# %% [markdown]
# # A plain network against NIRB
#
# Why bother with modes? A network can have as many outputs as we like, so it could map the parameters straight to the
# value of every cell. We call that a [plain network](../book/glossary.md#plain-network). [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) try one in their section 3.5. They find
# about the same overall error as with NIRB, but three advantages for NIRB: its errors are smooth where the plain
# network's are noisy, it keeps the boundary conditions, and it is cheaper to build. They also expect it to need fewer
# runs on hard problems. We test each claim, and ask whether it is due to the method or to the training.
#
# ```{admonition} What you will learn
# - That a plain network has a basis too, hidden in its last layer.
# - Where its noise comes from, and why that vanishes when the training converges.
# - How to train a network to convergence by solving for its last layer.
# - Whether NIRB needs fewer runs, and what the POD really buys.
#
# You need [the first chapter](01_method.ipynb), [the chapter on networks](03_networks.ipynb), and linear least squares.
# ```

# %%
from functools import partial
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import nirb_core as nirb
from nirb_tools import chapter, simulate
from nirb_tools.chapter import Finding, duration, near, say, sci, show, timed
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Two routes to the same form
#
# A network's last layer is linear. For the parameters $\mu$, the last hidden layer has $m$ values $h_j(\mu)$. The field $u$ in each cell $x$ is that cell's own
# combination of them, plus a bias $b$:
#
# $$
# u(x; \mu) \approx b(x) + \sum_{j=1}^{m} h_j(\mu)\, W_j(x) .
# $$ (plain-form)
#
# Row $j$ of the weight matrix has one number for each cell, so it is a map, $W_j(x)$. Now compare NIRB, which adds $r$ modes, each times its coefficient $\alpha_i$, to the mean run $u_0$:
#
# $$
# u(x; \mu) \approx u_0(x) + \sum_{i=1}^{r} \alpha_i(\mu)\, \psi_i(x) .
# $$ (plain-nirb)
#
# It is the same form. Both add up a few fixed maps, in amounts that depend on the parameters. They differ in where the
# maps come from. NIRB's [modes](../book/glossary.md#mode) $\psi_i$ come from the SVD, and are combinations of simulated fields. The plain
# network's maps start as random numbers, and gradient descent must turn them into something useful.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), sharex=True, sharey=True)
drawings = {
    "plain network": {"parameters": 2, "hidden\nlayer": 5, "cells": 15},
    "NIRB": {"parameters": 2, "hidden\nlayer": 5, "coefficients": 3, "cells": 15},
}
for axes, (title, layers) in zip(panels, drawings.items(), strict=True):
    places = [
        [(at, (j - (n - 1) / 2) * min(1, 7 / n)) for j in range(n)]
        for at, n in zip(np.linspace(0, 1, len(layers)), layers.values(), strict=True)
    ]
    for before, after in pairwise(places):
        colour = "C1" if title == "NIRB" and after is places[-1] else "C0"
        for start in before:
            for end in after:
                axes.plot(*zip(start, end, strict=True), colour, lw=0.5, alpha=0.6)
    for name, column in zip(layers, places, strict=True):
        marker = "s" if name == "cells" else "o"
        axes.plot(*np.transpose(column), marker, ms=7, color="0.3")
        axes.text(column[0][0], -3.9, name, ha="center", va="top", fontsize=9)
    axes.set(title=title, xlim=(-0.15, 1.15), ylim=(-5.3, 3.8))
    axes.axis("off")
show(
    figure,
    "The two routes. Blue weights are trained. Orange ones are the modes, which the SVD fixes before the training begins. A real field has thousands of cells.",
    alt="Two networks. In the first the hidden layer is joined to every cell. In the second it is joined to three coefficients, and those to the cells.",
)

# %% [markdown]
# ## A field on which noise shows
#
# We take the temperature around [the salt dome](06_salt_dome.ipynb), after some four million years, and keep every cell. Salt conducts heat
# two or three times as well as the sediment around it, so the dome is a chimney that warms its top and cools its root. The two
# parameters are those conductivities.
#
# This field offers two exact tests. The top is held at 0 °C and the base at 140 °C in every run. Our solver stores
# temperatures at the cells' centres, so we add those two boundaries as rows of their own. And the dome is its own mirror
# image, so any difference between the left and the right half of a prediction is the surrogate's invention.


# %%
def with_boundaries(field, base=140.0, top=0.0, height=4000.0):
    padded = field.pad(z=1, constant_values={"z": (base, top)})
    z = ("z", np.r_[0, field.z, height], field.z.attrs)
    return padded.assign_coords(z=z).assign_attrs(field.attrs)


train, validation = (
    with_boundaries(runs.temperature.sel(time=4.5, method="nearest", drop=True))
    for runs in simulate("salt_dome")
)

# %% tags=["hide-input"]
figure = maps.separate(
    [
        Row({"one run": train[0]}, "temperature (°C)", maps.spanning),
        Row({"less the mean run": train[0] - train.mean("sample")}, "difference (°C)"),
    ],
    2,
)
for height, text, colour in ((0.93, "0 °C", "w"), (0.06, "140 °C", "k")):
    first = figure.axes[0]
    first.text(0.02, height, text, color=colour, va="center", transform=first.transAxes)
show(
    figure,
    "The field to be learnt, with its fixed temperatures. No heat crosses the sides. Right: the part that depends on the parameters.",
    alt="Temperature that rises with depth and bulges over the dome, and a symmetric pattern of differences that vanishes at the top and base.",
)
say(
    f"There are {len(train)} training runs, of {train[0].size:,} values each. They differ from their mean by {sci(np.sqrt(train.var('sample').mean()))} °C."
)

# %% [markdown]
# Most of the field is the same in all runs. To be fair, we give both methods the same preparation: we standardise the
# parameters, remove the mean run, and divide by one number, so that a snapshot has a length of about 1. What is left is a
# matrix $Y$ with a row for each run. The plain network learns $Y$ itself. NIRB learns the coefficients of its rows. In the code, `x` is the matrix of
# standardised parameters, as in the chapter on networks, and `x_new` and `y_new` belong to the validation runs. `timed` returns a function's result and the seconds that it took.


# %%
def parameters(runs):
    """A row for each run. Of a parameter on a log scale we take the logarithm."""
    # Of the runs' labels, the parameters are those that carry a range.
    columns = [c for c in runs.coords.values() if "parameter_range" in c.attrs]
    return np.column_stack([np.log(c) if c.scale == "log" else c for c in columns])


def prepare(train, validation):
    """Inputs and outputs of both sets, and the number that gives errors their units."""
    mu = [parameters(runs) for runs in (train, validation)]
    x, x_new = ((m - mu[0].mean(axis=0)) / mu[0].std(axis=0) for m in mu)
    u = [
        runs.values.reshape(len(runs), -1).astype(float) for runs in (train, validation)
    ]
    size = np.sqrt(u[0].var(axis=0).sum())
    y, y_new = ((rows - u[0].mean(axis=0)) / size for rows in u)
    return x, y, x_new, y_new, size


def pod(y, tolerance=1e-5):
    _, sigma, modes = np.linalg.svd(y, full_matrices=False)
    return modes[: nirb.modes_needed(sigma, tolerance)]


x, y, x_new, y_new, size = prepare(train, validation)
modes, pod_seconds = timed(lambda: pod(y))

# %% [markdown]
# We judge a prediction for the validation runs by three numbers, all in °C. One is the [RMSE](../book/glossary.md#rmse). One is the same on the two boundaries alone.
# The third is the *noise*, which we measure by the difference between the error and its mirror image. A symmetric error drops out of that difference. If every cell has an independent error of
# size $s$, the variances of two cells add, and the difference has the size $\sqrt 2\, s$. So we divide it by $\sqrt 2$.


# %%
def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def error_maps(predicted):
    return size * (predicted - y_new).reshape(validation.shape)


def judge(predicted):
    error = error_maps(predicted)
    return {
        "RMSE": rms(error),
        "noise": rms(error - error[:, :, ::-1]) / np.sqrt(2),
        "on the boundaries": rms(error[:, [0, -1]]),
    }


# %% [markdown]
# ## The usual training
#
# As in the paper, both methods get the same hidden layers, and differ only in their outputs. We train them the usual way, with
# Adam. Its learning rate falls to zero along a cosine, so that the weights come to rest instead of jittering about the
# minimum. Recall that Adam divides each step by $\sqrt q$, the recent size of the gradient. Keras adds a small `epsilon` to that, to avoid dividing by zero, which
# stalls any weight whose gradient is smaller still. The gradient for one cell among thousands is tiny, so we lower `epsilon`. With `beta_2` we also let $q$ remember a hundred steps
# in place of a thousand, so that it keeps up as the gradients shrink. Without such care we would be testing a badly trained network, and not the method.

# %%
import logging

import keras
import tensorflow as tf

logging.getLogger("tensorflow").setLevel("ERROR")  # Many new models make it warn.
width = 32


def with_adam(x, y, x_new, steps, start="glorot_uniform"):
    """Train on x and y, and predict for x_new.

    `start` sets the last layer's first weights. The default is Keras's random draw.
    """
    keras.utils.set_random_seed(1)
    model = keras.Sequential(
        [
            keras.Input((x.shape[1],)),
            keras.layers.Dense(width, "tanh"),
            keras.layers.Dense(width, "tanh"),
            keras.layers.Dense(y.shape[1], kernel_initializer=start),
        ]
    )
    rate = keras.optimizers.schedules.CosineDecay(0.01, steps)
    adam = keras.optimizers.Adam(rate, beta_2=0.99, epsilon=1e-12)
    model.compile(adam, "mse", steps_per_execution=100)
    data = tf.data.Dataset.from_tensors((x, np.float32(y / y.std())))
    model.fit(data.repeat(steps), shuffle=False, verbose=0)
    return y.std() * model(x_new).numpy().astype(float)


# %% [markdown]
# We train each method afresh for several lengths of time, to see how the comparison depends on that.

# %%
lengths = (100, 400, 1600, 6400)
answers, seconds = {}, {}
for steps in lengths:
    plain, seconds["plain", steps] = timed(partial(with_adam, x, y, x_new, steps))
    alpha, seconds["NIRB", steps] = timed(
        partial(with_adam, x, y @ modes.T, x_new, steps)
    )
    answers["plain", steps], answers["NIRB", steps] = plain, alpha @ modes

# %% tags=["hide-input"]
scores = {key: judge(answer) for key, answer in answers.items()}
routes, short, long = ("plain", "NIRB"), lengths[len(lengths) // 2 - 1], lengths[-1]
figure, axes = plt.subplots(figsize=(6.5, 3.2))
for route, measure, style in (
    ("NIRB", "RMSE", "C1o-"),
    ("plain", "RMSE", "C0o-"),
    ("plain", "noise", "C0s--"),
    ("plain", "on the boundaries", "C0^:"),
):
    found = [scores[route, steps][measure] for steps in lengths]
    axes.loglog(lengths, found, style, label=f"{route}: {measure}")
axes.set(xlabel="steps of Adam", ylabel="validation error (°C)")
axes.set_xticks(lengths, map(str, lengths))
axes.xaxis.minorticks_off()
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
show(
    figure,
    "Both methods under Adam. Each point is a training of its own.",
    alt="Errors that change with the length of the training, and a noise that falls slowly.",
)
exact = max(
    scores["NIRB", s][m] for s in lengths for m in ("noise", "on the boundaries")
)
say(
    f"After {long:,} steps the plain network's RMSE is {sci(scores['plain', long]['RMSE'])} °C, and NIRB's {sci(scores['NIRB', long]['RMSE'])} °C. "
    f"NIRB's noise and boundary error are not drawn, since they never exceed {sci(exact, 1)} °C, which is rounding. "
    f"That training took {duration(seconds['plain', long])} for the plain network, with its {y.shape[1]:,} outputs. "
    f"It took {duration(seconds['NIRB', long])} for NIRB, with its {len(modes)}, after {duration(pod_seconds)} for the SVD."
)
chapter.expect(exact < 1e-7, "NIRB has no noise and no error on the boundaries")
chapter.expect(
    1e-6 < scores["plain", long]["noise"] < scores["plain", lengths[0]]["noise"],
    "the plain network's noise falls with the training, but does not vanish",
)

# %% [markdown]
# The two RMSEs depend more on the length of the training than on the method, and neither has settled. With few runs they can even
# rise again, as the networks begin to overfit. So a ranking at any one length would compare two unfinished trainings. But one difference
# holds throughout. The plain network has noise and misses the boundary values, by amounts that shrink only slowly. NIRB does neither,
# however badly it is trained. Here is what that looks like.


# %% tags=["hide-input"]
def as_map(values):
    return validation[0].copy(data=values)


def side_by_side(stage, label):
    errors = {f"{r}, {label}": as_map(error_maps(answers[r, stage])[0]) for r in routes}
    return Row(errors, "error (°C)")


def lopsided(stage, label):
    errors = side_by_side(stage, f"{label}: noise").fields
    return Row(
        {k: (e - e.values[:, ::-1]) / np.sqrt(2) for k, e in errors.items()},
        "noise (°C)",
    )


show(
    maps.rows(
        side_by_side(short, f"{short:,} steps"),
        side_by_side(long, f"{long:,} steps"),
        lopsided(long, f"{long:,} steps"),
    ),
    "Errors in the first validation run, after a short and a long training (compare the paper's Fig. 13). The last row is the unsymmetric part of the second. The two panels of a row share one scale.",
    alt="The plain network's errors are grainy and NIRB's smooth. The unsymmetric part is speckle for the plain network and blank for NIRB.",
)

# %% [markdown]
# This is the paper's observation. NIRB's error is a sum of modes, so it has the features of the temperature field: it is symmetric,
# vanishes at the top and the base, and is sharp only along the edge of the salt. It need not be the smaller of the two. The plain network's error has a smooth part too, but with a grain on it that no physics explains.
# The grain matters more than its size suggests. A heat flow is proportional to the *difference* in temperature between neighbouring cells, in which a smooth error nearly cancels and noise does not.
#
# ## Where the noise comes from
#
# Nothing in a plain network knows that two cells are neighbours. Each cell has its own column of $W$, which starts from its
# own random numbers. To see how the training removes them, collect the last hidden layer's values in a matrix $H$, with a row for each of
# the $n$ runs, and a column of ones for the bias. With a weight decay $\lambda$, the part of the loss that depends on $W$, and its gradient, are
#
# $$
# L = \frac{1}{n} \lVert H W - Y \rVert^2 + \lambda \lVert W \rVert^2 , \qquad
# \frac{\partial L}{\partial W} = \frac{2}{n} H^T (H W - Y) + 2 \lambda W ,
# $$ (plain-loss)
#
# where $\lVert \cdot \rVert^2$ is the sum of the squares of all entries. Our many neurons are smooth functions of only two parameters, so they
# are much alike. Suppose that two of them differ by only about 0.01 in every run, and that the random start gives some cell the weight $+w$ on one and $-w$ on the other. That puts an error of $0.01\, w$
# into the cell. The gradient that should remove it has the factor $H$ twice, once in $HW$ and once in $H^T$, so it is only about $0.01^2\, w$. Such errors are small, but they fade far more slowly
# than the rest, and each cell has its own. They are the grain.
#
# But suppose that the training does reach a minimum. There the gradient is zero, so $(H^T H + n \lambda I)\, W = H^T Y$, with the identity matrix $I$. We can solve that for $W$:
#
# $$
# W = (H^T H + n \lambda I)^{-1} H^T\, Y .
# $$ (plain-solution)
#
# Whatever $H$ is, this is some small matrix times $Y$, so each row of $W$ is a weighted sum of the rows of $Y$. **At a minimum, every map of a plain network is a combination of
# the training snapshots, just as a mode is.** No trace of the random start is left in it. If all snapshots are symmetric, so is
# every prediction, and if all are zero on a boundary, so is every prediction. The noise is therefore a sign that the
# training has not converged. Let us make it converge, and check.
#
# ## Training to convergence
#
# Equation {eq}`plain-solution` is also the cure. We need not search for the last layer, which holds nearly all the weights, since one
# small linear solve gives it exactly. We do that at every step, and let the optimiser move only the hidden weights $\theta$. This is called *variable projection*
# ([Golub and Pereyra, 1973](https://doi.org/10.1137/0710036)). We add a tiny weight decay, without which there would be no single minimum. In all else the network is the same as before, with an output for every cell, and there is no SVD anywhere in it.
#
# In the code, `theta` is one array that holds the first layer's matrix on top of the second's. A column of ones beside each layer's inputs lets its bias be one more row of weights.

# %%
decay = 1e-8


def with_ones(matrix):
    return np.column_stack([matrix, np.ones(len(matrix))])


def hidden_layers(theta, x):
    """The values of both layers. The last row of each weight matrix is its bias."""
    W1, W2 = np.split(theta, [x.shape[1] + 1])
    H1 = with_ones(np.tanh(with_ones(x) @ W1))
    return H1, with_ones(np.tanh(H1 @ W2))


def last_layer(H, y):
    matrix = H.T @ H + len(H) * decay * np.eye(H.shape[1])
    return np.linalg.solve(matrix, H.T) @ y


def predict(theta, x, y, x_new):
    return hidden_layers(theta, x_new)[1] @ last_layer(hidden_layers(theta, x)[1], y)


# %% [markdown]
# The gradient by $\theta$ is the backpropagation of [the chapter on networks](03_networks.ipynb), through two layers. We may treat $W$ as fixed in it,
# although $W$ changes with $\theta$: the loss is at its minimum in $W$, so a small change of $W$ makes no difference. `D2` and `D1` are that chapter's $D$ for the second and the first layer.
# We drop their last column, since no weights lead into the column of ones. `np.vdot(W, W)` is the sum of squares $\lVert W \rVert^2$.


# %%
def loss_and_gradient(theta, x, y):
    H1, H2 = hidden_layers(theta, x)
    W2, W = theta[x.shape[1] + 1 :], last_layer(H2, y)
    misfit = H2 @ W - y
    penalty = np.vdot(W, W) + np.vdot(theta, theta)
    loss = np.vdot(misfit, misfit) / len(x) + decay * penalty

    D2 = (2 / len(x) * (misfit @ W.T) * (1 - H2**2))[:, :-1]
    D1 = (D2 @ W2.T * (1 - H1**2))[:, :-1]
    return loss, np.vstack([with_ones(x).T @ D1, H1.T @ D2]) + 2 * decay * theta


# %% [markdown]
# With only about a thousand weights left to move, we can afford a better optimiser than Adam. *L-BFGS* estimates the curvature of
# the loss from its recent gradients, and so can follow a long, narrow valley. We borrow the library's. We give it the logarithm of the
# loss, which has the same minimum. Its gradient is that of the loss divided by the loss, and so does not dwindle while the loss falls through many powers of ten.

# %%
from nirb_core.networks.optimisers import lbfgs

evaluations = 2000 if chapter.full() else 1200


def converge(x, y, seed=0):
    """The step, the loss and the hidden weights after each improvement."""
    shape = (x.shape[1] + 1 + width + 1, width)
    history, counter = [], iter(range(1, evaluations + 1))

    def cost(flat):
        step, theta = next(counter), flat.reshape(shape)
        loss, gradient = loss_and_gradient(theta, x, y)
        if not history or loss < history[-1][1]:
            history.append((step, loss, theta))
        return np.log(loss), gradient.ravel() / loss

    lbfgs(cost, np.random.default_rng(seed).normal(0, 0.15, shape).ravel(), evaluations)
    return history


def trained(x, y, seed=0):
    """The hidden weights at the end of the training."""
    _, _, theta = converge(x, y, seed)[-1]
    return theta


targets = {"plain": y, "NIRB": y @ modes.T}
histories = {}
for route, target in targets.items():
    histories[route], seconds[route, "converged"] = timed(partial(converge, x, target))

theta = {route: history[-1][2] for route, history in histories.items()}
answers["plain", "converged"] = predict(theta["plain"], x, y, x_new)
answers["NIRB", "converged"] = predict(theta["NIRB"], x, y @ modes.T, x_new) @ modes

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), sharex=True)
for (route, history), style in zip(histories.items(), ("C0-", "C1--"), strict=True):
    some = [
        history[i - 1]
        for i in np.unique(np.geomspace(1, len(history), 40).round().astype(int))
    ]
    back = modes if route == "NIRB" else None
    found = [predict(t, x, targets[route], x_new) for _, _, t in some]
    found = [judge(f if back is None else f @ back)["RMSE"] for f in found]
    at = [step for step, _, _ in some]
    left.loglog(at, [loss for _, loss, _ in some], style, label=route)
    right.loglog(at, found, style)
right.axhline(scores["plain", long]["RMSE"], color="0.5", ls=":")
right.annotate(
    f"plain, {long:,} steps of Adam",
    (evaluations, scores["plain", long]["RMSE"]),
    ha="right",
    va="bottom",
    fontsize=8,
)
left.set(xlabel="steps of L-BFGS", ylabel="loss")
right.set(xlabel="steps of L-BFGS", ylabel="validation RMSE (°C)")
left.legend()
show(
    figure,
    "Both methods, trained to convergence.",
    alt="The curves of the two methods fall together and become level.",
)
scores |= {(r, "converged"): judge(answers[r, "converged"]) for r in routes}
stages = {long: f"{long:,} steps of Adam", "converged": "converged"}
chapter.table_of_rows(
    {
        f"{route}, {label}": {
            f"{k} (°C)": sci(v) for k, v in scores[route, stage].items()
        }
        | {"training": duration(seconds[route, stage])}
        for stage, label in stages.items()
        for route in routes
    }
)
halfway = min(loss for step, loss, _ in histories["plain"] if step <= evaluations / 2)
gain = 1 - histories["plain"][-1][1] / halfway
converged = scores["plain", "converged"]
say(
    f"In the second half of its {evaluations:,} steps, the plain network's loss fell by {sci(100 * gain, 1)} %. "
    f"Its RMSE is now {sci(converged['RMSE'] / scores['plain', long]['RMSE'])} times what it was after the longest training with Adam."
)
chapter.expect(gain < 0.05, "the plain network has converged")
chapter.expect(
    converged["noise"] < 1e-7 and converged["on the boundaries"] < 1e-7,
    "the converged plain network has no noise and keeps the boundary values",
)
chapter.expect(
    near(converged["RMSE"], scores["NIRB", "converged"]["RMSE"]),
    "the converged networks are about equally accurate",
)
show(
    maps.rows(side_by_side("converged", "converged")),
    "The errors of the converged networks in the same run, on one scale.",
    alt="Two smooth, symmetric error maps that look alike.",
)

# %% [markdown]
# The loss is tiny from the first step: with the best last layer, even random hidden neurons fit so smooth a problem well. The loss includes the penalty and sees only the training runs,
# so a step that lowers it can raise the validation error for a while. But this time both curves become level, so the comparison no longer depends on where we stop. The plain network's noise and its error on
# the boundaries have dropped to rounding, as {eq}`plain-solution` promised. And the two methods have become hard to tell apart, down to the details of their error maps.
#
# That is no coincidence. If we keep all modes, as the orthonormal rows of a matrix $\Psi$, then $Y = A \Psi$ exactly, where $A$ holds the
# coefficients. Put that into {eq}`plain-solution`, and the best last layer for the cells is $W = B \Psi$, where $B$ is the best last layer for the coefficients.
# Since the modes are orthonormal, multiplying a row by $\Psi$ does not change its length. So
#
# $$
# \lVert H W - Y \rVert = \lVert (H B - A)\, \Psi \rVert = \lVert H B - A \rVert , \qquad \lVert W \rVert = \lVert B \rVert .
# $$ (plain-same)
#
# The two methods minimise the *same function* of the hidden weights. The POD only turns the axes, so that nearly all of
# the data lie along a few of them, and drops the rest.
#
# What remains is the cost. Each step of the plain network works through every cell, and each step of NIRB through a few modes. But the plain network has a shortcut, too.
# By {eq}`plain-solution`, both $W$ and $HW - Y$ have the form $MY$, with a matrix $M$ that depends only on $H$. And $\lVert MY \rVert^2$ is the sum of the diagonal of $M\, Y Y^T M^T$.
# So the loss sees the snapshots only through $Y Y^T$, the small matrix of their dot products with each other. Any
# matrix $C$ with $C C^T = Y Y^T$ can stand in for $Y$ while the hidden weights are trained. The *Cholesky factorisation*, a kind of square root of a matrix, gives such a $C$ with only as many columns as
# there are runs. It drops nothing, and needs no SVD. We add a trace to the diagonal, since rounding could otherwise ask it for the root of a negative number.


# %%
def stand_in(y):
    return np.linalg.cholesky(y @ y.T + 1e-13 * np.eye(len(y)))


first_theta = histories["plain"][0][2]
on_cells = loss_and_gradient(first_theta, x, y)[0]
on_stand_in = loss_and_gradient(first_theta, x, stand_in(y))[0]

# %% tags=["hide-input"]
say(
    f"At the first step, the loss is {sci(on_cells, 5)} on all {y.shape[1]:,} cells, and {sci(on_stand_in, 5)} on the {len(y)} columns of the stand-in."
)
chapter.expect(near(on_cells, on_stand_in, 1.001), "the stand-in gives the same loss")

# %% [markdown]
# With that, a converged plain network is about as cheap as NIRB. But notice how we got there: by working with a few
# combinations of the snapshots in place of the cells. Every repair has brought the plain network closer to being a reduced basis method.
#
# ## Does NIRB need fewer runs?
#
# Runs are what a study really pays for, so this is the question that matters most. The 2023 paper saw no saving on its three
# benchmarks, and put that down to their simplicity. [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) say that NIRB needs orders of magnitude fewer runs than data-driven
# models. The test is a [learning curve](../book/glossary.md#learning-curve): the validation error against the number of training runs.
#
# We draw one for each of four fields: the salt dome, the last temperatures of [the geothermal study](05_geothermal.ipynb), the last pressure heads of
# [the infiltration](04_infiltration.ipynb), and the topography of [the Alps](07_alps_model.ipynb). For each number of runs we draw a few random subsets, and give the same subset to three contenders:
# the converged plain network, NIRB with the same network from the same random start, and NIRB with the library's default, a [Gaussian process](02_gaussian_processes.ipynb).
# The smallest subsets are too small on purpose, and the library may warn of that.

# %%
studies = {
    "salt dome (°C)": (train, validation),
    "geothermal (no units)": [
        runs.temperature.isel(time=-1, drop=True) for runs in simulate("geothermal")
    ],
    "infiltration (cm)": [
        runs.pressure_head.isel(time=-1, drop=True) for runs in simulate("infiltration")
    ],
    "Alps (m)": [runs.topography for runs in simulate("alps_combined")],
}


def contest(train, validation, seed):
    x, y, x_new, y_new, size = prepare(train, validation)
    plain = predict(trained(x, stand_in(y), seed), x, y, x_new)

    modes = pod(y)
    alpha = y @ modes.T
    reduced = predict(trained(x, alpha, seed), x, alpha, x_new) @ modes
    return {
        "plain network": size * rms(plain - y_new),
        "NIRB, same network": size * rms(reduced - y_new),
        "NIRB, Gaussian process": nirb.fit(train).validate(validation).rmse.item(),
    }


divisors, repeats = ((8, 4, 2, 1), 3) if chapter.full() else ((4, 2, 1), 2)
results = {}
for study, (runs, unseen) in studies.items():
    for seed in range(repeats):
        shuffled = runs[np.random.default_rng(seed).permutation(len(runs))]
        for count in (len(runs) // divisor for divisor in divisors):
            results[study, count, seed] = contest(shuffled[:count], unseen, seed)
results = pd.DataFrame(results).T.rename_axis(["study", "runs", "seed"])

# %% tags=["hide-input"]
curves = np.exp(np.log(results).groupby(["study", "runs"]).mean())
figure, panels = plt.subplots(2, -(-len(studies) // 2), figsize=(8, 5.4), squeeze=False)
for axes, study in zip(panels.flat, studies, strict=False):
    spread = results.loc[study].groupby("runs")
    for i, (name, style) in enumerate(zip(results, ("o-", "x--", "s-"), strict=True)):
        curve = curves.loc[study, name]
        axes.loglog(curve, style, color=f"C{i}", ms=(7, 7, 4)[i], label=name)
        low, high = spread[name].min(), spread[name].max()
        axes.fill_between(curve.index, low, high, color=f"C{i}", alpha=0.15, lw=0)
    axes.set(title=study, xlabel="training runs", ylabel="validation RMSE")
    axes.set_xticks(curve.index, map(str, curve.index))
    axes.xaxis.minorticks_off()
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure,
    f"Learning curves. Lines are geometric means over {repeats} subsets and random starts, and bands show their range.",
    alt="Four panels of falling curves. Those of the plain network and of NIRB with the same network lie on top of each other.",
)


def runs_to_match(study, name):
    """The fewest of the tried runs with which a method is within 10 % of the plain network with all."""
    curve = curves.loc[study]
    enough = curve.index[curve[name] <= 1.1 * curve["plain network"].iloc[-1]]
    return enough[0] if len(enough) else np.inf


ratios = curves["plain network"] / curves["NIRB, same network"]
chapter.table_of_rows(
    {
        study: {
            "runs": len(studies[study][0]),
            **{
                f"RMSE: {name}": sci(curves.loc[study, name].iloc[-1])
                for name in results
            },
        }
        for study in studies
    }
)
halved = {
    name: [
        study.split(" (")[0]
        for study, (runs, _) in studies.items()
        if runs_to_match(study, name) <= len(runs) / 2
    ]
    for name in results.columns[1:]
}
say(
    f"Over all studies and numbers of runs, the plain network's error is between {sci(ratios.min(), 3)} and {sci(ratios.max(), 3)} times that of NIRB with the same network. "
    "Could NIRB do with half the runs, and still come within 10 % of the plain network that has them all? "
    + " ".join(
        f"With {label}, it could in {len(found)} of the {len(studies)} studies"
        + (f" ({', '.join(found)})." if found else ".")
        for label, found in zip(
            ("the same network", "the Gaussian process"), halved.values(), strict=True
        )
    )
)
chapter.expect(
    near(np.exp(np.log(ratios).mean()), 1, 1.15),
    "the two networks have the same learning curve",
)
smoothest = curves.loc[next(iter(studies))].iloc[-1]
chapter.expect(
    smoothest["NIRB, Gaussian process"] < 0.5 * smoothest["plain network"],
    "the Gaussian process is well ahead on the salt dome",
)

# %% [markdown]
# **With the same network, NIRB does not need fewer runs.** The two curves lie on top of each other, as {eq}`plain-same` says they must. They part only
# where the tiny truncation, or rounding, has sent the optimiser down another of the loss's many valleys. Since the argument makes no use of the physics,
# a harder problem would not change it. The POD is computed from the same runs that the network sees, and brings no knowledge from elsewhere.
#
# What does change the number of runs is the *regressor*, that is, what we assume about the way from one run to the next. A Gaussian process assumes a very smooth
# response. Where that is true, as for the conduction of heat, it gains digits much faster than the networks. Where the
# response is rougher its lead is smaller, and a better network than our simple one can rival it, as the library's does in [the chapter on tuning](10_tuning.ipynb). And here the POD earns its place, because it turns thousands of outputs into a few, for which we can use any regressor that we like.
#
# Our test has limits. On the infiltration and the Alps the loss is still creeping down when we stop, for both networks alike. The runs have little noise. When they have more, dropping the weak modes also filters it, and the last exercise asks what that is worth. It also says nothing about other designs of network, such as
# those that know which cells are neighbours, or that take the position as an input. [The closing chapter](19_outlook.ipynb) tries one of those.
#
# ## Paper beside this book

# %% tags=["hide-input"]
usual = {route: scores[route, long] for route in routes}
building = {route: seconds[route, long] for route in routes}
building["NIRB"] += pod_seconds


def both(measure):
    return (
        f"salt dome, with Adam: plain {sci(usual['plain'][measure])} °C, NIRB {sci(usual['NIRB'][measure], 1)} °C; "
        f"converged: plain {sci(converged[measure], 1)} °C"
    )


chapter.findings(
    "2023",
    [
        Finding(
            "A plain network and NIRB have similar overall errors (section 3.5)",
            "similar",
            f"converged, the plain network has {sci(ratios.min())} to {sci(ratios.max())} times NIRB's RMSE, over {len(studies)} studies and {len(divisors)} numbers of runs",
            "every ratio within a factor of 2",
            all(near(ratio, 1, 2) for ratio in ratios),
        ),
        Finding(
            "Trained the usual way, a plain network has noisy errors and NIRB does not (Fig. 13)",
            "only the plain network is noisy",
            "unsymmetric error, " + both("noise"),
            "with Adam, the plain network's is over ten times NIRB's",
            usual["plain"]["noise"] > 10 * usual["NIRB"]["noise"],
        ),
        Finding(
            "Trained the usual way, a plain network misses fixed boundary values (Fig. 13)",
            "only the plain network misses them",
            "error on the boundaries, " + both("on the boundaries"),
            "with Adam, the plain network's is over ten times NIRB's",
            usual["plain"]["on the boundaries"]
            > 10 * usual["NIRB"]["on the boundaries"],
        ),
        Finding(
            "Any method whose outer layer is a network has such noise (section 3.5)",
            "expected",
            f"a converged plain network on the salt dome has an unsymmetric error of {sci(converged['noise'], 1)} °C, in an RMSE of {sci(converged['RMSE'])} °C",
            "that noise is over 1 % of the RMSE",
            converged["noise"] > 0.01 * converged["RMSE"],
            "the noise is a remnant of unfinished training",
        ),
        Finding(
            "NIRB is cheaper to build than a plain network (Table 5)",
            "considerably cheaper",
            f"salt dome, {long:,} steps of Adam: plain {duration(building['plain'])}, NIRB {duration(building['NIRB'])} with its SVD",
            "the plain network takes over twice as long",
            building["plain"] > 2 * building["NIRB"],
            "not on so few cells",
        ),
        Finding(
            "On the three benchmarks, NIRB needs no fewer runs than a plain network (section 3.5)",
            "no saving seen",
            "at equal runs, the converged plain network has {} to {} times NIRB's RMSE".format(
                *map(sci, ratios.drop("Alps (m)", errors="ignore").agg(["min", "max"]))
            ),
            "every ratio below 1.5",
            ratios.drop("Alps (m)", errors="ignore").max() < 1.5,
        ),
    ],
)
alps = curves.loc[list(studies)[-1]]
fewest = alps.index[0]
chapter.findings(
    "2025",
    [
        Finding(
            "NIRB needs far fewer runs than a data-driven model (discussion)",
            "orders of magnitude fewer, cited from other work",
            f"Alpine topography: a converged plain network has an RMSE of {sci(alps['plain network'].iloc[-1])} m with {alps.index[-1]} runs; "
            f"NIRB with the same network has {sci(alps['NIRB, same network'].iloc[-1])} m with as many, and {sci(alps['NIRB, same network'].iloc[0])} m with {fewest}",
            f"NIRB with {fewest} runs is as accurate as the plain network with {alps.index[-1]}",
            alps["NIRB, same network"].iloc[0] <= alps["plain network"].iloc[-1],
            "a converged plain network needs as few",
        )
    ],
)
chapter.set_ups(
    "2023",
    {
        "Plain network against NIRB: fields": (
            "three benchmarks, at all stored times",
            "one time of each benchmark, and Alpine topography",
        ),
        "Plain network against NIRB: hidden layers": (
            "those tuned for NIRB, for both",
            f"two of {width} neurons for both, not tuned",
        ),
    },
)

# %% [markdown]
# The paper describes correctly what one gets from the usual training. We differ on the cause: it lies in the training, and not in
# having an output for every cell. For practice the advice stays the same, since NIRB gives at once what the plain network reaches only with care.
#
# ## Summary
#
# - A plain network and NIRB both predict a sum of fixed maps. NIRB gets its maps from the SVD, and the plain network by descent from random numbers.
# - What descent leaves of those numbers is noise, which also spoils the boundary values. NIRB has none, however it is trained.
# - At a minimum of the loss, a plain network's maps are combinations of snapshots, and it is as good as NIRB with the same network. With clean data it needs no more runs.
# - The POD buys cheap training, safety from that noise, and a free choice of regressor. It is the regressor that can save runs.
# - Before you compare two methods, show that both have converged.
#
# **Further reading.** [Hesthaven and Ubbiali (2018)](https://doi.org/10.1016/j.jcp.2018.02.037) introduced the POD with a network for its coefficients.
# [Golub and Pereyra (1973)](https://doi.org/10.1137/0710036) is the source of variable projection, which the library uses for its own networks. In the library, `nirb.fit(field, regressor="nn", basis=None)`
# fits a plain network.
#
# ## Exercises
#
# ```{exercise} Weights, and what they can keep · pencil and paper, 20 minutes
# :label: plain-count
#
# 1. A network has 5 inputs and two hidden layers of 32. How many weights and biases must be trained if it predicts 20 modes, and if it predicts a million cells?
# 2. Every run of some simulator holds the same total mass: the sum of its cells is $M$. Show that a converged plain network's predictions hold it too, if the mean run was removed first.
# 3. Every run is also positive everywhere. Are the predictions?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-count
# :class: dropdown
# ```
#
# 1. The hidden layers have $6 \cdot 32 + 33 \cdot 32 = 1{,}248$. Each output adds 33, which makes 1,908 in all for the modes, and 33,001,248 for the cells.
# 2. The mean run has the mass $M$, so each row of $Y$ sums to zero. By {eq}`plain-solution` so does each row of $W$, and hence each row of $HW$. Adding the mean back gives $M$.
#    The same holds for NIRB, and for any *linear* equation that all runs satisfy.
# 3. No. A prediction is a weighted sum of snapshots, and some of those weights may be negative, so an inequality is not inherited. [The chapter on trust](13_trust.ipynb) shows the cure.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Start from nothing · 15 minutes
# :label: plain-zeros
#
# If the noise is what remains of the last layer's random start, then a start from zero should remove it, even under Adam. Predict what happens to each of our three
# measures, and try it with `start="zeros"`. Why may the last layer start from zero, when the hidden layers may not?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-zeros
# :class: dropdown
# ```

# %% tags=["solution"]
chapter.table_of_rows(
    {
        "random start (°C)": judge(answers["plain", lengths[1]]),
        "start from zero (°C)": judge(with_adam(x, y, x_new, lengths[1], "zeros")),
    }
)

# %% [markdown] tags=["solution"]
# A boundary cell now has zero weights and a zero target, so its gradient is zero and it stays exact. Two mirrored cells start equal and get equal gradients, so they stay equal, apart from any
# rounding that Adam amplifies. The RMSE is another matter, since most of it is smooth. Hidden neurons that start equal would get equal corrections for ever, but the last layer's
# weights each see a different neuron, and part at the first step. If you must use a plain network, this cure costs nothing.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} When the runs are noisy · a project, 3 hours
# :label: plain-noisy
#
# Equation {eq}`plain-same` holds if all modes are kept. Dropping modes could help when they hold mostly noise. Add independent noise to every cell of the *training* runs, and compare the
# converged plain network with NIRB at several numbers of modes. Then make the test fair: let each method choose its weight decay, and NIRB its modes, on held-out runs. Does NIRB now need fewer
# runs? Does the answer change if the noise is smooth in space?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-noisy
# :class: dropdown
# ```
#
# Here is a start, with noise of 0.05 °C and the weight decay left as it was.

# %% tags=["solution"]
noisy = y + np.random.default_rng(0).normal(0, 0.05 / size, y.shape)
tried = {"plain": predict(trained(x, stand_in(noisy)), x, noisy, x_new)}
for r in (1, 2, 3, 5, 10):
    kept = pod(noisy)[:r]
    alpha = noisy @ kept.T
    tried[f"NIRB, r = {r}"] = predict(trained(x, alpha), x, alpha, x_new) @ kept
chapter.table_of_rows(
    {name: {"RMSE (°C)": judge(answer)["RMSE"]} for name, answer in tried.items()}
)

# %% [markdown] tags=["solution"]
# Too few modes lose signal, and too many let the network learn the noise. In between, truncation is a filter that the plain network lacks. But a stronger weight decay is a filter too, so this
# table does not yet answer the question. To finish, loop over `decay` for both methods, choose on held-out runs, and draw the learning curves again.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
