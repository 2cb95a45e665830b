# %% [markdown]
# # Neural networks
#
# [The first chapter](01_method.ipynb) needed a regression from a simulator's parameters to the coefficients of its modes, and [the second](02_gaussian_processes.ipynb) built one. The method's
# authors, [Hesthaven and Ubbiali (2018)](https://doi.org/10.1016/j.jcp.2018.02.037), used another, a *neural network*, and so do both papers that this book reproduces. What is a network, and when is it the better choice?
#
# The name promises more than is there. A network is a formula with many adjustable numbers, built by repeating one simple step, and *training* it is least-squares fitting. The networks that
# we need are tiny beside those that write text or recognise pictures, and the one in this chapter is small enough to draw.
#
# ```{admonition} What you will learn
# - How a few neurons add up to any curve.
# - How gradient descent trains them, and where the gradient comes from.
# - What overfitting looks like, and how weight decay cures it.
# - How to choose what training does not set, and how to write the same network in Keras.
#
# You need [the first chapter](01_method.ipynb), matrices, and the chain rule. We compare with Gaussian processes now and then, but do not build on them.
# ```

# %%
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np

from nirb_core.networks.network import Network
from nirb_tools import chapter
from nirb_tools.chapter import say, sci, show

chapter.begin()

# %% [markdown]
# ## The task
#
# We take the little simulator of the last chapter. It gives the rate at which land rises today after an ice age,
# as a function of the logarithm of the time $\tau$ that the mantle takes to flow back. All that matters here is that its curve is a hump. This time we add noise, as a real solver's grid and tolerances do.
#
# Networks work best on numbers of about one in size. So the input $x$ is that logarithm, shifted and stretched to lie between −2 and 2. As in the first chapter, training
# and validation runs have different jobs. Here we add a third set, the [*held-out* runs](../book/glossary.md#held-out-runs), on which we may try things out. In a real study they are set aside from the training runs.


# %%
def simulator(x):
    """Today's uplift in mm/yr. From x = -2 to 2, tau goes from 1,000 to 316,000 years."""
    tau = 10 ** (4.25 + 0.625 * x)
    return 150e3 / tau * (np.exp(-18e3 / tau) - np.exp(-35e3 / tau))


random = np.random.default_rng(0)
noise = 0.1  # mm/yr


def runs(count):
    """Inputs and outputs, as matrices with a row for each run."""
    x = 4 * (np.arange(count) + random.random(count))[:, None] / count - 2
    return x, simulator(x) + random.normal(0, noise, x.shape)


x_train, y_train = runs(15)
x_held, y_held = runs(15)
x_new = np.linspace(-2, 2, 200)[:, None]  # for validation, and for drawing

# %% [markdown]
# ## A neuron, and a layer of them
#
# A *neuron* multiplies its input by a *weight* $w$, adds a *bias* $b$, and bends the result with a fixed *activation function*. We use the hyperbolic tangent:
#
# $$
# h = \tanh(w x + b) .
# $$ (nn-neuron)
#
# That is a soft step from −1 to 1. The weight says how steep it is, and the bias moves it sideways. One step is not much of a curve. But a step up followed by a step down
# is a hump, and enough humps make any curve at all.

# %%
up, down = np.tanh(2.2 * x_new + 1.8), np.tanh(1.3 * x_new - 0.8)
by_eye = 1.25 * up - 1.2 * down + 0.05


# %% tags=["hide-input"]
def frame(axes, title=None):
    axes.plot(x_new, simulator(x_new), "k--", lw=1, label="simulator, without noise")
    axes.plot(x_train, y_train, "ko", ms=4, label="training runs")
    axes.set(xlabel="x", title=title, ylim=(-0.6, 2.7))
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel("uplift (mm/yr)")


figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9))
left.plot(x_new, up, "C1", label="first neuron")
left.plot(x_new, down, "C2", label="second neuron")
left.set(xlabel="x", ylabel="output h")
left.legend()
frame(right)
right.plot(x_new, by_eye, "C0")
right.set_ylabel("uplift (mm/yr)")
show(
    figure,
    "Left: two neurons. Right: a multiple of the first less a multiple of the second, with numbers that we chose by eye. The dots are the training runs, and the dashed line is the simulator without its noise.",
    alt="Two soft steps, and a hump made from them that roughly follows the dots.",
)

# %% [markdown]
# Neurons side by side are a *layer*. With several inputs, each neuron has a weight for every one, so a layer's weights form a matrix $W$, and its biases a vector $b$. A last layer, with no
# activation, adds the neurons up. For a matrix $X$ with one run in each row, the whole network is
#
# $$
# H = \tanh(X W_1 + b_1), \qquad \hat Y = H W_2 + b_2 .
# $$ (nn-network)
#
# $W_1$ has a row for each input and a column for each neuron, and $W_2$ a row for each neuron and a column for each output. The biases are added to every row. So $H$ holds each neuron's output for each run, and $\hat Y$ the predictions.
#
# The layer $H$ is called *hidden*, since we see only what goes in and what comes out. A *deep* network feeds one hidden layer into the next. Without the activation that would gain nothing,
# because a product of matrices is just another matrix.

# %% tags=["hide-input"]
columns = {
    "inputs:\nthe parameters": 3,
    "hidden layer": 6,
    "outputs:\nthe coefficients": 4,
}
places = [
    [(i, j - (n - 1) / 2) for j in range(n)] for i, n in enumerate(columns.values())
]
figure, axes = plt.subplots(figsize=(6, 3.1))
for before, after in pairwise(places):
    for tail in before:
        for head in after:
            axes.plot(*zip(tail, head, strict=True), color="0.7", lw=0.7)
for i, (name, column) in enumerate(zip(columns, places, strict=True)):
    axes.plot(*np.transpose(column), "o", ms=17, color=("0.35", "C0", "C1")[i])
    axes.text(i, -3.2, name, ha="center", va="top")
axes.text(0.5, 2.4, "W₁", ha="center", fontsize=12)
axes.text(1.5, 2.5, "W₂", ha="center", fontsize=12)
axes.set(xlim=(-0.4, 2.4), ylim=(-4.3, 3))
axes.axis("off")
show(
    figure,
    "A network as NIRB uses it. Each line is a weight. Each blue or orange circle sums what reaches it and adds a bias, and the blue ones then apply the activation.",
    alt="Three columns of circles, in which each circle is joined to all of the next column.",
)

# %% [markdown]
# In NIRB, the inputs are the parameters and the outputs are the coefficients. The number of hidden neurons is the layer's *width*. Our example has one input and one output, but the code is the same for any number. The weights start at random. If they started equal, all neurons would get the same corrections, and stay equal for ever.


# %%
def new_network(width, seed=0, inputs=1, outputs=1):
    random = np.random.default_rng(seed)
    W1, b1 = random.normal(0, 1, (inputs, width)), random.normal(0, 1, width)
    W2, b2 = random.normal(0, 1 / width, (width, outputs)), np.zeros(outputs)
    return [W1, b1, W2, b2]


def predict(network, X):
    W1, b1, W2, b2 = network
    return np.tanh(X @ W1 + b1) @ W2 + b2


# %% [markdown]
# ## The loss, and its gradient
#
# To improve on choosing by eye, we need one number that says how bad the network is. That is the *loss*. Ours is the mean squared error of the $n$ training runs, plus a penalty on large
# weights. Its factor $\lambda$ is zero for now. The matrix $Y$ holds the runs' true outputs, and each sum is over all entries. With several outputs, $n$ counts all entries of $Y$.
#
# $$
# L = \frac{1}{n} \sum (\hat Y - Y)^2 + \lambda \Big( \sum W_1^2 + \sum W_2^2 \Big) .
# $$ (nn-loss)
#
# A polynomial is linear in its unknowns, so one linear solve gave its best fit. Here some unknowns sit inside the activation, and there is no such formula. What we can find is the *gradient*: how
# the loss changes with each weight. The chain rule gives it.
#
# Take one run and one neuron, with no penalty. The input $x$ gives $a = w_1 x + b_1$, then $h = \tanh a$, then $\hat y = w_2 h + b_2$, and at last $L = (\hat y - y)^2$. We walk back along that chain, and use that the slope of tanh is $1 - \tanh^2$:
#
# $$
# E = \frac{\partial L}{\partial \hat y} = 2 (\hat y - y), \qquad D = \frac{\partial L}{\partial a} = E\, w_2\, (1 - h^2), \qquad
# \frac{\partial L}{\partial w_2} = h\, E, \qquad \frac{\partial L}{\partial w_1} = x\, D .
# $$
#
# With many runs and neurons, $E$ and $D$ become matrices with a row for each run, in the shapes of $\hat Y$ and $H$:
#
# $$
# E = \frac{2}{n} (\hat Y - Y), \qquad D = (E\, W_2^T) \odot (1 - H^2) .
# $$ (nn-backwards)
#
# The second formula hands each neuron its share of the error, in proportion to its weight in the output. It then multiplies, entry by entry ($\odot$), by the slope of tanh. A weight's
# derivative is again its input times the $E$ or $D$ at its output. The matrix products sum that over the runs, and the penalty adds a term of its own:
#
# $$
# \frac{\partial L}{\partial W_2} = H^T E + 2 \lambda W_2, \qquad \frac{\partial L}{\partial W_1} = X^T D + 2 \lambda W_1 .
# $$ (nn-gradient)
#
# A bias is a weight whose input is always one. This way of using the chain rule is called *backpropagation*
# ([Rumelhart et al., 1986](https://doi.org/10.1038/323533a0)). It gives all derivatives for about the cost of two predictions, however many weights there are.


# %%
def loss(network, X, Y, decay=0.0):
    W1, _, W2, _ = network
    penalty = np.sum(W1**2) + np.sum(W2**2)
    return np.mean((predict(network, X) - Y) ** 2) + decay * penalty


def gradient(network, X, Y, decay=0.0):
    W1, b1, W2, b2 = network
    H = np.tanh(X @ W1 + b1)
    E = 2 * (H @ W2 + b2 - Y) / Y.size
    D = (E @ W2.T) * (1 - H**2)
    return [X.T @ D + 2 * decay * W1, D.sum(0), H.T @ E + 2 * decay * W2, E.sum(0)]


# %% [markdown]
# Never trust a gradient that you have not tested. We nudge one weight, and see how the loss really changes.

# %%
start = new_network(width=20)
nudged = [w.copy() for w in start]
nudged[0][0, 0] += 1e-6
measured = (loss(nudged, x_train, y_train) - loss(start, x_train, y_train)) / 1e-6
derived = gradient(start, x_train, y_train)[0][0, 0]
say(
    f"The nudge gives a slope of {sci(measured, 4)}, and our formula {sci(derived, 4)}."
)

# %% [markdown]
# ## Gradient descent
#
# The gradient points uphill, so we take a small step the other way, and repeat. With $\theta$ for all weights and biases,
#
# $$
# \theta \leftarrow \theta - \eta\, \frac{\partial L}{\partial \theta} .
# $$ (nn-descent)
#
# The factor $\eta$ is the *learning rate*. One pass over all training runs is an [*epoch*](../book/glossary.md#epoch), and here that is one step. With millions of rows, each step would use only a random *mini-batch* of them.


# %%
def descend(network, rate, epochs):
    """The network after each epoch."""
    history = [network]
    for _ in range(epochs):
        slopes = gradient(history[-1], x_train, y_train)
        history.append([w - rate * s for w, s in zip(history[-1], slopes, strict=True)])
    return history


descents = {rate: descend(start, rate, 2000) for rate in (0.003, 0.03, 0.2)}


# %% tags=["hide-input"]
def rmse(network, X, Y):
    return np.sqrt(loss(network, X, Y))


figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
for rate, history in descents.items():
    errors = [rmse(network, x_train, y_train) for network in history[1:]]
    left.loglog(range(1, len(history)), errors, lw=1, label=f"rate {rate}")
left.set(xlabel="epochs", ylabel="training RMSE (mm/yr)")
left.legend()
rate = min(descents, key=lambda r: loss(descents[r][-1], x_train, y_train))
last = len(descents[rate]) - 1
stages = [0, last // 60, last // 10, last]
for epoch, shade in zip(stages, (0.2, 0.4, 0.65, 1.0), strict=True):
    right.plot(x_new, predict(descents[rate][epoch], x_new), "C0", alpha=shade)
frame(right, f"rate {rate}")
right.set_ylabel("uplift (mm/yr)")
show(
    figure,
    "Left: training at different learning rates. Right: the best of them after {}, {}, {} and {:,} epochs, from pale to dark.".format(
        *stages
    ),
    alt="The error falls slowly for a small rate and jumps about for a large one. A flat line grows into a hump.",
)
boldest = [loss(network, x_train, y_train) for network in descents[max(descents)]]
chapter.expect(np.any(np.diff(boldest) > 0), "the largest rate overshoots")

# %% [markdown]
# Picture the loss as a landscape over the weights, in which we look for the floor of a valley. A rate that is too small wastes epochs. One that is too large steps across the floor and lands higher on the other wall.
# That is the spike in the curve of our largest rate. It recovers here, but with a still larger rate the error can grow without end. The trouble is that the loss is steep for some weights and nearly flat for
# others, and one rate must serve all.
#
# A rule for taking the steps is called an *optimiser*. The one that is used most, *Adam* ([Kingma and Ba, 2015](https://arxiv.org/abs/1412.6980)), gives each weight a rate of its own. For each weight it keeps a running average $m$ of its
# derivative $g$, and another, $q$, of the square:
#
# $$
# m \leftarrow 0.9\, m + 0.1\, g, \qquad q \leftarrow 0.999\, q + 0.001\, g^2, \qquad \theta \leftarrow \theta - \eta\, \frac{m}{\sqrt q} .
# $$
#
# So $m$ remembers about the last ten steps, and $q$ the last thousand. While $g$ stays the same, $m / \sqrt q$ is ±1, and the weight moves by $\eta$, however steep or flat its loss. When the sign of $g$ wavers, $m$ averages out and the weight slows down.
# Both averages start from zero, so after $t$ steps they are too small by the factors $1 - 0.9^t$ and $1 - 0.999^t$. The code divides by those.


# %%
def adam(network, X, Y, epochs, rate=0.02, decay=0.0):
    """The network after each epoch."""
    history = [network]
    means, squares = [0.0] * 4, [0.0] * 4
    for epoch in range(1, epochs + 1):
        slopes = gradient(history[-1], X, Y, decay)
        means = [0.9 * m + 0.1 * s for m, s in zip(means, slopes, strict=True)]
        squares = [
            0.999 * q + 0.001 * s**2 for q, s in zip(squares, slopes, strict=True)
        ]
        # Both averages start from zero, and this makes up for that.
        size = rate * np.sqrt(1 - 0.999**epoch) / (1 - 0.9**epoch)
        steps = [
            size * m / (np.sqrt(q) + 1e-7) for m, q in zip(means, squares, strict=True)
        ]
        history.append([w - step for w, step in zip(history[-1], steps, strict=True)])
    return history


# %% [markdown]
# ## Overfitting, and weight decay
#
# Each hidden neuron brings three numbers to set: a weight in, a bias and a weight out. The output's bias is one more. A network that has more such numbers than there are runs can, given time, pass through every run, noise and all. Let us give it that time, once as it is and once with the penalty $\lambda$ of {eq}`nn-loss`.

# %%
histories = {
    decay: adam(start, x_train, y_train, 20_000, decay=decay) for decay in (0.0, 3e-4)
}

# %% tags=["hide-input"]
figure, panels = plt.subplots(
    2, len(histories), figsize=(8, 5.2), sharey="row", squeeze=False
)
for (above, below), (decay, history) in zip(panels.T, histories.items(), strict=True):
    above.plot(x_new, predict(history[-1], x_new), "C0")
    frame(above, f"weight decay {sci(decay, 1)}")
    epochs = np.unique(np.geomspace(1, len(history) - 1, 150).astype(int))
    sets = {"training runs": (x_train, y_train), "held-out runs": (x_held, y_held)}
    for name, data in sets.items():
        below.loglog(epochs, [rmse(history[e], *data) for e in epochs], label=name)
    below.axhline(noise, color="0.5", ls=":", label="the noise")
    below.set_xlabel("epochs")
panels[1, 0].set_ylabel("RMSE (mm/yr)")
panels[1, -1].legend()
show(
    figure,
    "A long training, without and with weight decay. Above: the result. Below: its errors on the way.",
    alt="Without decay the curve wiggles through every dot, and the held-out error rises as the training error falls. With decay both level off.",
)
say(
    f"The network has {sum(w.size for w in start)} numbers to set, and {len(x_train)} runs to set them by."
)
for decay, history in histories.items():
    say(
        f"With a decay of {sci(decay, 1)}, the training error ends at {sci(rmse(history[-1], x_train, y_train))} mm/yr, and the held-out error at "
        f"{sci(rmse(history[-1], x_held, y_held))}."
    )
free, damped = histories[min(histories)][-1], histories[max(histories)][-1]
chapter.expect(
    rmse(free, x_train, y_train) < noise / 2
    and rmse(free, x_held, y_held) > rmse(damped, x_held, y_held),
    "the network overfits without decay, and does better with it",
)

# %% [markdown]
# The network learns the broad hump first, and the details later. Any fit to so few runs follows their noise a little, and so gets somewhat below it. But without decay the training error falls far below. The details then *are* the noise, and learning them does harm on new runs. That is [*overfitting*](../book/glossary.md#overfitting). It cannot be
# seen in the training error, which keeps falling, apart from spikes where Adam overshoots.
#
# A wiggle needs steep neurons, and steep neurons need large weights. The penalty makes those expensive, so the network keeps only the bends that pay for themselves. It is called *weight decay*, because its gradient shrinks every
# weight a little at every step. It plays the part of a Gaussian process's prior, which also finds wiggly curves unlikely. The other cure is to stop when the held-out error turns upwards, which is called *early stopping*.
#
# ## Choosing the hyperparameters
#
# Training sets the weights. It does not set the width, the decay or the learning rate, which are the network's [*hyperparameters*](../book/glossary.md#hyperparameter). A Gaussian process has a likelihood by which to choose
# its own. For a network we can only train candidates, and score them on the held-out runs. Let us do that for the decay.

# %%
decays = np.geomspace(1e-7, 1e-1, 7)
candidates = [adam(start, x_train, y_train, 5000, decay=d)[-1] for d in decays]
scores = np.sqrt([loss(network, x_held, y_held) for network in candidates])
winner = scores.argmin()

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6, 2.9))
fitted = [rmse(network, x_train, y_train) for network in candidates]
axes.loglog(decays, fitted, "o-", label="training runs")
axes.loglog(decays, scores, "o-", label="held-out runs")
axes.axhline(noise, color="0.5", ls=":", label="the noise")
axes.set(xlabel="weight decay", ylabel="RMSE (mm/yr)")
axes.legend()
show(
    figure,
    "The errors of one network for each decay.",
    alt="The training error rises with the decay. The held-out error falls a little, and then rises steeply.",
)
say(
    f"The held-out runs choose a decay of {sci(decays[winner], 1)}, with an error of {sci(scores[winner])} mm/yr."
)
chapter.expect(0 < winner < len(decays) - 1, "the best decay lies between the extremes")

# %% [markdown]
# The training error would choose as little decay as possible. The held-out error has a valley. On its left the network overfits. On its right the penalty is so heavy that it flattens the hump
# itself, which is called *underfitting*. Even a perfect network would score about the size of the noise, since the held-out runs are noisy too.
#
# The winner's score flatters it, because the best of many candidates is partly the luckiest. That is why the [validation runs](../book/glossary.md#validation-runs) stay out of this choice. With several hyperparameters there are too many candidates
# to train them all to the end. [Chapter 10](10_tuning.ipynb) lets the package Keras-Tuner search them, and drop the bad ones early.
#
# ## The same in Keras
#
# Nobody derives gradients by hand for long. In *Keras* we describe the layers, and it applies the chain rule for us. A `Dense` layer is one line of {eq}`nn-network`, and its *kernel* is the matrix of weights, which
# has nothing to do with a Gaussian process's kernel. A *regularizer* adds the penalty of {eq}`nn-loss`, and `compile` names the optimiser and the loss, here the mean squared error.

# %%
import keras


def keras_network(width, decay, rate):
    penalty = keras.regularizers.L2(decay)
    model = keras.Sequential(
        [
            keras.Input((1,)),
            keras.layers.Dense(width, "tanh", kernel_regularizer=penalty),
            keras.layers.Dense(1, kernel_regularizer=penalty),
        ]
    )
    model.compile(keras.optimizers.Adam(rate), "mse")
    return model


# %% [markdown]
# If it really is our network, then from our starting weights it must take the very same steps. We put all runs into one batch, so that an epoch is one step, as in our own code.

# %%
settings, steps = {"decay": 3e-4, "rate": 0.02}, 50
model = keras_network(width=len(start[1]), **settings)
model.set_weights(start)
model.fit(x_train, y_train, batch_size=len(x_train), epochs=steps, verbose=0)

ours = predict(adam(start, x_train, y_train, steps, **settings)[-1], x_new)
difference = abs(model.predict(x_new, verbose=0) - ours).max()

# %% tags=["hide-input"]
say(
    f"After {steps} epochs, Keras's predictions and ours differ by at most {sci(difference, 1)} mm/yr."
)
chapter.expect(difference < 1e-3, "Keras takes the same steps as our own code")

# %% [markdown]
# What difference there is comes from Keras's single precision, which keeps about seven digits. To make the network deep, add another `Dense` line. No gradient needs deriving again.
#
# ## What the library adds
#
# The library's network has the same kind of layers, by default three hidden ones, and Keras finds its gradients. Its activation, *SiLU*, is $a / (1 + e^{-a})$: a soft ramp in place of a soft step. It differs most in how it trains.
#
# - **The last layer is solved for.** The output is linear in $W_2$, so for any hidden layer one least-squares solve gives the best $W_2$.
# - **A better optimiser.** With a hundred runs there is no need for mini-batches, and the method *L-BFGS*, which estimates the loss's curvature from its last few gradients, gets much further than Adam.
# - **A direct path** takes the inputs to the last layer, so that a linear trend costs no neurons.
# - **Each input has a price.** A second penalty, `input_decay`, pushes all the weights of a needless input to zero together.
# - **Several networks are averaged.** Each starts from other random weights and wiggles in other places, so their mean is better than most of them.
#
# Its default decay is tiny, because it expects a simulator with little noise. We give it the one that we chose, and switch off the price, since our only input is surely needed. `Network.fit` returns a function, which we call to predict.
# At last we compare all our networks with the noiseless simulator.

# %%
library = Network.fit(
    x_train, y_train, seed=0, weight_decay=decays[winner], input_decay=0
)

answers = {
    "two neurons, by eye": by_eye,
    **{
        f"the long training, with a decay of {sci(decay, 1)}": predict(
            history[-1], x_new
        )
        for decay, history in histories.items()
    },
    "the held-out runs' choice": predict(candidates[winner], x_new),
    "the library's": library(x_new),
}

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        name: {"validation RMSE (mm/yr)": np.sqrt(np.mean((y - simulator(x_new)) ** 2))}
        for name, y in answers.items()
    }
)

# %% [markdown]
# Do not read much into the order of the networks that have a decay. A few noisy held-out runs can tell good candidates from bad, but not one good candidate from another.
# An error below the noise is no contradiction. A smooth curve averages over neighbouring runs, and so can be closer to the truth than they are.
#
# When is a network worth its trouble? It has no error bars of its own, and its result depends on its start and on hyperparameters that take a search. But its cost grows only in proportion to the number of
# runs, and it can put sharp bends just where they are needed. So it is worth trying on a moving front, such as that of the water that soaks into the soil in [the next chapter](04_infiltration.ipynb). On smooth problems, try the Gaussian process first.
#
# ## Summary
#
# - A network is a sum of soft steps, whose places, slopes and heights are its weights.
# - Training is gradient descent on a loss. Backpropagation is the chain rule, taken from the output backwards.
# - A training error far below the noise is a bad sign. Weight decay and early stopping cure overfitting, and only held-out runs reveal it.
# - Hyperparameters are chosen on held-out runs, and the winner is judged on validation runs.
# - Keras derives the gradients for us, and takes the same steps as our own code.
#
# ## Further reading
#
# - [Goodfellow, Bengio and Courville (2016)](http://www.deeplearningbook.org) is a textbook on networks and their training, and is free to read online.
# - [Rumelhart, Hinton and Williams (1986)](https://doi.org/10.1038/323533a0) made backpropagation known, in four pages.
# - [Kingma and Ba (2015)](https://arxiv.org/abs/1412.6980) introduce Adam.
#
# ## Exercises
#
# ```{exercise} The largest safe rate · pencil and paper, 15 minutes
# :label: nn-rate
#
# 1. Take one weight $\theta$, with the loss $L = c\, \theta^2$. By what factor does a step of {eq}`nn-descent` multiply $\theta$? For which rates does it converge?
# 2. Now take two weights, with $c = 1$ and $c = 1{,}000$. At the largest safe rate, about how many steps shrink the first by a factor of $e$?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} nn-rate
# :class: dropdown
# ```
#
# 1. The gradient is $2 c \theta$, so the factor is $1 - 2 \eta c$. It lies between −1 and 1 if $0 < \eta < 1/c$.
# 2. The steep weight limits the rate to 0.001. The flat one then shrinks by 0.2 % a step, which takes 500 steps. That is why all inputs are scaled to a like size, and why optimisers that know the curvature are so much faster.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Beyond the runs · 15 minutes
# :label: nn-beyond
#
# Train five networks with weight decay, from different starts. Plot them from $x = -5$ to 5. Where do they agree? Would their spread make a good error bar?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} nn-beyond
# :class: dropdown
# ```

# %% tags=["solution"]
wide = np.linspace(-5, 5, 300)[:, None]
members = [
    adam(new_network(20, seed), x_train, y_train, 2000, decay=3e-4)[-1]
    for seed in range(5)
]
curves = np.hstack([predict(member, wide) for member in members])

# %% tags=["solution", "hide-input"]
figure, axes = plt.subplots(figsize=(6, 2.9))
axes.plot(wide, curves, "C0", lw=0.8)
axes.plot(wide, simulator(wide), "k--", lw=1)
frame(axes)
show(
    figure,
    "Networks from different starts, inside and outside their training runs.",
    alt="Five curves that coincide among the dots, and drift from the true curve beyond them.",
)
errors = curves.mean(axis=1) - simulator(wide[:, 0])
for name, part in {
    "Among": abs(wide[:, 0]) <= 2,
    "Beyond": abs(wide[:, 0]) > 2,
}.items():
    say(
        f"{name} the runs, they spread by {sci(curves[part].std(axis=1).mean())} mm/yr, and their mean is off by {sci(abs(errors[part]).mean())}."
    )
chapter.expect(
    abs(errors).mean() > curves.std(axis=1).mean(),
    "the networks share most of their error",
)

# %% [markdown] tags=["solution"]
# The spread shows only what depends on the start. All of them have seen the same noise and have the same taste in curves, so they share most of their error. That is why the library measures its error bars by leaving
# runs out, and predicts outside the parameters' ranges only if we ask it to.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A step · 30 minutes
# :label: nn-step
#
# A wetting front passes a sensor, so that its reading jumps: $y = \tanh(15\,(x - 0.3)) + 0.3\, x$. Fit the library's network and its Gaussian process to 15, 30 and 60 noiseless runs at equal steps. Which is
# better, and where are their errors? `GaussianProcess.fit`, from `nirb_core.gaussian_process`, is called like `Network.fit`.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} nn-step
# :class: dropdown
# ```

# %% tags=["solution"]
from nirb_core.gaussian_process import GaussianProcess


def front(x):
    return np.tanh(15 * (x - 0.3)) + 0.3 * x


counts, kinds = (15, 30, 60), {"network": Network, "Gaussian process": GaussianProcess}
misses = {}
for count in counts:
    x = np.linspace(-2, 2, count)[:, None]
    for name, kind in kinds.items():
        misses[count, name] = kind.fit(x, front(x), seed=0)(x_new) - front(x_new)

# %% tags=["solution", "hide-input"]
figure, panels = plt.subplots(
    1, len(counts), figsize=(8, 2.8), sharey=True, squeeze=False
)
panels = panels[0]
for axes, runs_made in zip(panels, counts, strict=True):
    for regressor in kinds:
        axes.semilogy(x_new, abs(misses[runs_made, regressor]), lw=1, label=regressor)
    axes.set(title=f"{runs_made} runs", xlabel="x", ylim=(1e-6, 1))
panels[0].set_ylabel("size of the error")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
show(
    figure,
    "Errors of both regressors on a sharp step.",
    alt="Three panels of error curves that peak at the step.",
)
chapter.table_of_rows(
    {
        f"{n} runs": {f"RMSE, {k}": np.sqrt(np.mean(misses[n, k] ** 2)) for k in kinds}
        for n in counts
    }
)

# %% [markdown] tags=["solution"]
# The downward spikes are places where an error passes through zero, so compare the tops of the curves. Neither regressor can know where in a gap between two runs the step lies. Away from the step the network soon settles down. The process needs a short length scale for the step, cannot confine it to there, and may ring far from it. Its largest error need not lie at the step at all. The test is kind to the network, since this step is
# very nearly what a pair of its neurons draws anyway.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A whole surrogate of your own · project, about 3 hours
# :label: nn-dyke
#
# Join this chapter to the first, with no library. A sheet of magma, a *dyke*, of half-width $a$ cools into the rock around it. If we neglect the heat of crystallisation, its excess temperature at the distance $d$ from its middle is
#
# $$
# T = \frac{T_0}{2} \Big( \operatorname{erf} \frac{a - d}{2 \sqrt{\kappa t}} + \operatorname{erf} \frac{a + d}{2 \sqrt{\kappa t}} \Big) .
# $$
#
# The *error function* erf is a soft step from −1 to 1, and is in `scipy.special`. Take $T_0$ = 1,000 °C and the diffusivity $\kappa$ = 30 m² a year. Let $a$ lie between 2 and 8 m, and the age $t$ between 0.1 and 10 years.
#
# 1. Make 40 runs, find their modes, and train our own network to predict the coefficients. Split its validation error into truncation and regression.
# 2. Should all coefficients be divided by one number, or each by its own spread? Predict which is better, and then test it.
# 3. Lower the error as far as you can, with the width, the decay and a second hidden layer in Keras. Use held-out runs for every choice.
# 4. Compare with `nirb.fit`. Then let the ages begin at one day, when the dyke's edge is still sharp, and explain what changes.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} nn-dyke
# :class: dropdown
# ```
#
# Here is the first step. The network sees both parameters between −1 and 1, and the age on a logarithmic scale.

# %% tags=["solution"]
from scipy.special import erf


def dykes(mu):
    d, a = np.linspace(0, 60, 200), 5 + 3 * mu[:, :1]
    reach = 2 * np.sqrt(30 * 10 ** mu[:, 1:])
    return 500 * (erf((a - d) / reach) + erf((a + d) / reach))


mu_train, mu_valid = np.random.default_rng(0).uniform(-1, 1, (2, 40, 2))
u_train, u_valid = dykes(mu_train), dykes(mu_valid)
static = u_train.mean(axis=0)
modes = np.linalg.svd(u_train - static, full_matrices=False).Vh[:8]
alpha = (u_train - static) @ modes.T

untrained = new_network(20, inputs=2, outputs=len(modes))
trained = adam(untrained, mu_train, alpha / alpha.std(), 10_000, rate=0.005)[-1]
predicted = static + alpha.std() * predict(trained, mu_valid) @ modes
best_possible = static + (u_valid - static) @ modes.T @ modes

parts = {
    "always the mean": static - u_valid,
    "surrogate": predicted - u_valid,
    "of which truncation": best_possible - u_valid,
    "of which regression": predicted - best_possible,
}
chapter.table_of_rows(
    {k: {"RMSE (°C)": np.sqrt(np.mean(v**2))} for k, v in parts.items()}
)

# %% [markdown] tags=["solution"]
# Work on whichever part is the larger. For the second step, recall that the modes are orthonormal. With one divisor for all coefficients, the network's loss is therefore proportional to the squared
# regression error of the temperature itself. With a divisor for each, the faintest mode counts as much as the first.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
