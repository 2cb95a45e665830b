# %% [markdown]
# # Outlook
#
# The first of this book's two papers, [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023), is more than three benchmarks. It makes an argument: that geoscience
# faces three challenges which only surrogates can meet, that a surrogate must fulfil four requirements, and that NIRB fulfils them. We now have the
# experience to judge that. We also add up what the book's surrogates cost, collect the ways in which they fail, and try a much-discussed
# alternative, a neural operator, on the same runs.
#
# ```{admonition} What you will learn
# - What the three challenges and four requirements are, and how far NIRB meets them.
# - Where the cost of a surrogate lies, and when it has paid for itself.
# - Which problems NIRB does not suit, and how to tell.
# - How a DeepONet works, and how it is related to NIRB.
#
# You need [the first chapter](01_method.ipynb) and the chapters on [networks](03_networks.ipynb) and [plain networks](11_plain_networks.ipynb). The others are pointed to where they help.
# ```

# %%
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import chapter, open_snapshots, simulate
from nirb_tools.chapter import Finding, duration, near, say, sci, show, timed
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Three challenges
#
# We cannot see the subsurface. We know its equations fairly well and its properties badly, so one simulation answers little. The paper names three tasks that need more.
#
# 1. **Sensitivity analysis** asks which parameters matter. Nudging each once is cheap, but describes only one point of their ranges, and misses how they act together. A *global* analysis, such as
#    [that of the Alps](14_sensitivity.ipynb), varies them all at once. It draws thousands of *samples*, each a pair of random sets of parameters. With $d$ parameters a sample takes $d + 2$ runs: one for each set, and one for each parameter that is swapped between them.
# 2. **Uncertainty quantification** asks which parameters fit the data, and how sure a forecast can be. [A calibration](15_calibration.ipynb) answers with a *Markov chain*, a random walk through the parameters that lingers where they fit. It takes some hundred thousand steps, with a run in each. Each step waits for the one
#    before, so more computers help little.
# 3. **Real-time prediction** needs few runs, but needs them at once: for a flood warning, or to throttle a geothermal well before it causes earthquakes.
#
# The first two are called *many-query* problems. All three have the same answer: pay for a limited number of runs [offline](../book/glossary.md#offline-online), where they are independent and can go side by side, and make each later question nearly free.
#
# ## All the costs
#
# Let us see what that bargain came to. We fit the library's default surrogate to the main field of five of the book's studies, with all its cells and times. The Alps appear twice: from our own small solver, and from LaMEM, the research code that the 2025 paper uses. Each snapshot set remembers how long its runs took, so nothing need be simulated again.
# Let $t_\text{run}$, $t_\text{fit}$ and $t_\text{predict}$ be the times of one run, the fit and one prediction. Answering $n$ questions costs $n\, t_\text{run}$ with the simulator. With a surrogate from $N$ runs, validation included,
# it costs $N\, t_\text{run} + t_\text{fit} + n\, t_\text{predict}$. The two are equal, and the surrogate has paid for itself, after
#
# $$
# n_\text{even} = \frac{N\, t_\text{run} + t_\text{fit}}{t_\text{run} - t_\text{predict}}
# $$ (outlook-even)
#
# questions. The numerator is what we spent beforehand, and the denominator is what each question saves.

# %%
studies = {
    "infiltration": (simulate("infiltration"), "pressure_head"),
    "geothermal": (simulate("geothermal"), "temperature"),
    "salt dome": (simulate("salt_dome"), "temperature"),
    "Alps, our solver": (simulate("alps_combined"), "topography"),
    "Alps, LaMEM": (open_snapshots(alps.LAMEM / "combined.nc"), "topography"),
}


def costs_of(sets, field):
    train, validation = (runs[field] for runs in sets)
    model, fitting = timed(lambda: nirb.fit(train))
    predict = partial(model.evaluate, model.training_values[:1])
    predict()  # A first call may set things up.
    report = model.validate(validation)
    return {
        "runs": len(train) + len(validation),
        "run": sets[0].run_seconds.mean().item(),
        "fit": fitting,
        "predict": timed(predict, repeats=50)[1],
        "error": (report.rmse / report.baseline_rmse).item(),
    }


costs = pd.DataFrame({name: costs_of(*study) for name, study in studies.items()}).T
costs["even"] = (costs.runs * costs.run + costs.fit) / (costs.run - costs.predict)

# %% tags=["hide-input"]
# The runs, the seconds of one and of a prediction: 2023, sections 3.2 and 3.3; 2025, discussion.
papers = {
    "*2023 paper: geothermal*": (70, 85, 1e-3),
    "*2023 paper: salt dome*": (60, 1.05 * 3600, 2e-3),
    "*2025 paper: Alps*": (115, 8 * 3600, 2.5e-3),
}
ours = {
    name: {
        "runs": round(row.runs),
        "one run": duration(row.run),
        "all runs": duration(row.runs * row.run),
        "fit": duration(row.fit),
        "one prediction": duration(row.predict),
        "speed-up": sci(row.run / row.predict, 1),
        "pays after": f"{np.ceil(row.even):.0f}",
        "error over baseline": sci(row.error, 1),
    }
    for name, row in costs.iterrows()
}
theirs = {
    name: {
        "runs": count,
        "one run": duration(run),
        "all runs": duration(count * run),
        "one prediction": duration(predict),
        "speed-up": sci(run / predict, 1),
    }
    for name, (count, run, predict) in papers.items()
}
chapter.table_of_rows(ours | theirs)
share = costs.fit / (costs.fit + costs.runs * costs.run)
say(
    "Our times are those of one processor core, and our predictions are of all stored times at once. The papers' rows are worked out from the times that they state. Their predictions are of one field at one time, and their salt dome ran on 48 cores and their Alps on 16. "
    f"Their tables of training times were not available to us. In our studies the fit is between {sci(100 * share.min(), 1)} % and {sci(100 * share.max(), 1)} % of the offline cost."
)
chapter.expect(share.max() < 0.5, "the runs cost more than the fit")

# %% [markdown]
# The last column is the surrogate's error as a share of the [baseline](../book/glossary.md#baseline), the error of always answering with the mean run. It spans many powers of ten, and says more about the physics than about the method: heat conduction responds smoothly to
# its parameters, and a wetting front does not.
#
# The costs teach three things. The runs cost more than the fit, even with our small solvers, and with a production code such as LaMEM they are practically the whole bill. The surrogate therefore pays for itself after about as many questions as it took runs.
# And the *speed-up*, a run's time over a prediction's, is the number most often quoted but says least. A prediction's time depends on the size of the field and not on the solver, so a large speed-up mainly shows that the solver was slow.
#
# Two costs are not in the table. The error bars take some ten more fits, and a network's [tuning](10_tuning.ipynb) dozens. Neither is much beside a real solver's runs. Here is the same sum as a picture, for the Alps in LaMEM.

# %% tags=["hide-input"]
lamem, alpine = costs.iloc[-1], list(studies.values())[-1][0][0].topography
dimensions = sum("parameter_range" in c.attrs for c in alpine.coords.values())
sobol_runs = 8192 * (dimensions + 2)
questions = np.geomspace(1, 1e7, 200)
offline = lamem.runs * lamem.run + lamem.fit
figure, axes = plt.subplots(figsize=(6.5, 3.2))
axes.loglog(questions, questions * lamem.run / 3600, "C1", label="the simulator")
axes.loglog(
    questions,
    (offline + questions * lamem.predict) / 3600,
    "C0",
    label="the surrogate, with its runs",
)
for count, text in (
    (lamem.even, "break-even"),
    (sobol_runs, "a global\nsensitivity analysis"),
):
    axes.axvline(count, color="0.6", ls=":")
    axes.text(1.2 * count, 0.05, text, fontsize=9, transform=axes.get_xaxis_transform())
axes.set(xlabel="questions asked", ylabel="total cost (core-hours)")
axes.legend(loc="upper left", frameon=True, edgecolor="none", framealpha=1)
show(
    figure,
    "The cost of asking about Alpine topography, with LaMEM and with its surrogate.",
    alt="A rising straight line for the simulator, which crosses a nearly level line for the surrogate at about a hundred questions.",
)
say(
    f"A sensitivity analysis of the {dimensions} parameters, with the library's 8,192 samples, asks {sobol_runs:,} questions. They would take {duration(sobol_runs * lamem.run)} with our small LaMEM model, and "
    f"{sci(sobol_runs * 8 / 24 / 365.25)} years with the paper's on its 16 cores. The surrogate answers them one by one in {duration(sobol_runs * lamem.predict)}, after {duration(offline)} offline."
)

# %% [markdown]
# To the left of the crossing, a surrogate is a waste, unless the answers are needed in real time. To the right its cost hardly grows. So a surrogate does not just make these analyses faster: without one, nobody would attempt them.
#
# ## Four requirements
#
# Speed is not enough, since a wrong answer is no better for being quick. The paper asks that a surrogate also be scalable, interpretable, generalisable and robust. We take each in turn, with what this book has found.
#
# **1. Scalable.** The method must cope with ever finer grids, and make use of large computers. NIRB does both. The cells enter only the SVD and the final sum, so the regression does not grow with the grid, as
# [the plain network's training](11_plain_networks.ipynb) does. The runs are independent, and can use as many machines as there are. But NIRB does not scale to many *parameters*, as the paper says too, and as we shall see below.
#
# **2. Interpretable.** The surrogate should keep the structure of the problem, with physical parameters going in and the whole field coming out, and we should be able to see what it does. We can plot NIRB's [modes](../book/glossary.md#mode), plot each coefficient against
# the parameters, and split the error into truncation and regression. A fixed boundary value, or any other linear condition that all runs share, is passed on to every sum of them. The paper goes further, and says that the modes correspond to physical processes. Be careful with that. The first
# few often do, but modes are made to be orthogonal, and processes are not. And NIRB never sees the equation, so its predictions need not satisfy it.
#
# **3. Generalisable.** By this the paper means that one method should serve many disciplines, with software that is open and documented. It does not mean predicting beyond the training ranges. Here the evidence is the table above: the same call, `nirb.fit`, served soil water, hot groundwater, salt and the mantle,
# and it takes the output of [your own simulator](17_own_simulator.ipynb) too.
#
# **4. Robust.** A more accurate surrogate should refine the conclusions of a cruder one, and not overturn them. We can test that. We fit LaMEM's Alps to a quarter, a half and all of the runs, and ask each surrogate which parameters control the topography. A parameter's total
# [Sobol index](../book/glossary.md#sobol-index) is the share of the topography's variance that is due to it, alone or together with other parameters. It is near 0 for a parameter that we could fix at any value.

# %%
train, validation = (runs.topography for runs in studies["Alps, LaMEM"][0])
indices, accuracy = {}, {}
for count in (len(train) // 4, len(train) // 2, len(train)):
    model = nirb.fit(train[:count])
    indices[count] = nirb.sobol(model, 2048).field_total_order.to_series()
    accuracy[count] = model.validate(validation).rmse.item()
indices = pd.DataFrame(indices)

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 3.4))
for i, count in enumerate(indices):
    label = f"{count} runs: RMSE {sci(accuracy[count])} m"
    axes.barh(
        np.arange(len(indices)) + 0.27 * (i - 1), indices[count], 0.25, label=label
    )
names = indices.index.str.replace("rho_", "density of ").str.replace(
    "eta_", "viscosity of "
)
axes.set_yticks(range(len(indices)), names.str.replace("_", " "))
axes.invert_yaxis()
axes.set_xlabel("total Sobol index, over the whole map")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
show(
    figure,
    "What controls Alpine topography, according to three surrogates of different accuracy.",
    alt="For each of eight parameters, three bars of almost the same length.",
)
shift = (indices.max(axis=1) - indices.min(axis=1)).max()
factor = max(accuracy.values()) / min(accuracy.values())
say(
    f"The most accurate surrogate puts the {names[indices.iloc[:, -1].argmax()].replace('_', ' ')} first. The surrogates' errors differ by a factor of {sci(factor)}, but no index differs by more than {sci(shift, 1)}."
)
chapter.expect(shift < 0.05, "the three surrogates give nearly the same indices")

# %% [markdown]
# Each parameter's three bars are almost equally long, so the conclusion is robust, although two parameters that nearly tie could swap places. An index is a share of the variance, and an error that is a tenth of the field's spread
# has only a hundredth of its variance. Unless that error systematically weakens or strengthens a parameter's effect, it hardly moves the shares. Not every question is so forgiving. The chance of a rare event, or a calibration against precise data, depends
# on the details that a crude surrogate lacks. That is why the library carries its error bars into both.
#
# ## Where NIRB fails
#
# NIRB makes two bets: that a few modes can hold all the solutions, and that a few runs can teach how their amounts depend on the parameters. [An earlier chapter](12_where_nirb_sits.ipynb) showed the first bet lost, to a moving front. Here is the second.
#
# We take an aquifer between two rivers at $x = 0$ and $x = 1$, fed by rain. It is divided into $d$ zones, each with a transmissivity $T$ of its own, which says how easily water flows there. The *head* $h$ is the level to which water would rise in a well. By Darcy's law, the flow towards the right is $-T\, dh/dx$. It grows along the way by the rain $f$ that it collects, so
#
# $$
# -T(x)\, \frac{dh}{dx} = f x - c, \qquad h(0) = h(1) = 0 .
# $$ (outlook-zones)
#
# The constant $c$ is the flow into the left river. The slope is $(c - f x) / T$, and its integral from river to river must be zero, so $c = \int (f x / T)\, dx \,\big/ \int (1 / T)\, dx$.
# Summing the slope from the left then gives the head at the middle of each cell. We keep the number of runs the same, and let the zones multiply.

# %%
places = (np.arange(128) + 0.5) / 128


def head(transmissivities, rain=10.0):
    T = transmissivities[(places * len(transmissivities)).astype(int)]
    c = np.sum(rain * places / T) / np.sum(1 / T)
    slope = (c - rain * places) / T
    return (np.cumsum(slope) - slope / 2) / len(places)


def aquifer(zones, count, make_design):
    varied = [nirb.Parameter(f"T{i}", 0.2, 5, "log") for i in range(zones)]
    design = make_design(varied, count)
    coords = {p.name: ("sample", design[p.name], p.attrs) for p in varied}
    rows = [head(row) for row in design.values]
    return xr.DataArray(rows, {"x": places, **coords}, ("sample", "x"))


budget, reports = 100, {}
for zones in (2, 4, 8, 16, 32):
    model = nirb.fit(aquifer(zones, budget, nirb.latin_hypercube))
    reports[zones] = model.validate(aquifer(zones, 100, nirb.random_design))

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
most = max(reports)
left.plot(places, aquifer(most, 6, nirb.random_design).T, lw=1)
left.set(xlabel="x", ylabel="head (no units)", title=f"six runs with {most} zones")
relative = {d: (r.rmse / r.baseline_rmse).item() for d, r in reports.items()}
right.loglog(relative.keys(), relative.values(), "o-")
right.axhline(1, color="0.5", ls=":")
right.set(xlabel="parameters", ylabel="error over baseline", title=f"{budget} runs")
right.set_xticks(list(reports), map(str, reports))
right.xaxis.minorticks_off()
show(
    figure,
    "An aquifer with more and more zones. At the dotted line a surrogate would be no better than the mean run.",
    alt="Six jagged arches, and an error that climbs steeply with the number of parameters.",
)
worst = reports[most]
say(
    f"With {min(reports)} parameters the error is {sci(100 * relative[min(reports)], 1)} % of the baseline, and with {most} it is {sci(100 * relative[most])} %. "
    f"In that last case the regression's error is {sci(worst.regression_rmse)}, and the truncation's {sci(worst.truncation_rmse, 1)}."
)
chapter.expect(
    relative[most] > 20 * relative[min(reports)]
    and worst.regression_rmse > 2 * worst.truncation_rmse,
    "many parameters spoil the regression, and not the basis",
)

# %% [markdown]
# The truncation error is small, so the modes are good enough. It is the regression that fails, because the head depends on all the transmissivities at once, and on none of them linearly. A hundred runs are ten along each axis of a square, but in 32 dimensions they cannot even visit the corners, of which there are four thousand million. This is the *curse of dimensionality*. The Alps escaped it because
# most of their parameters act almost linearly, and a straight line needs few points. Real aquifers vary from place to place, so this limit matters in practice.
#
# The table collects the failures that the book has met.
#
# | the trouble | how it shows | what to try | where |
# |---|---|---|---|
# | many parameters that all act nonlinearly | a large regression error that more runs lower only slowly | fix the unimportant ones; describe a field by a few smooth patterns | above |
# | sharp fronts that move | slowly falling singular values; ripples | predict arrival times; line the fronts up | [where NIRB sits](12_where_nirb_sits.ipynb) |
# | a change of regime, such as the onset of convection | a few runs with far larger errors than the rest | more runs near the change; a surrogate for each regime | the project of [the geothermal study](05_geothermal.ipynb) |
# | questions outside the ranges | the library refuses them | widen the ranges, and run again | [trust](13_trust.ipynb) |
# | a simulator that is itself wrong | perfect validation, and a poor fit to real data | allow for the [discrepancy](../book/glossary.md#discrepancy); improve the model | [calibration](15_calibration.ipynb) |
#
# The last row is the one to remember. Validation compares a surrogate with its simulator, and says nothing about the Earth.
#
# ## Neural operators
#
# An *operator* is a rule that turns one function into another, such as the map $T(x)$ of an aquifer into its head $h(x)$. A *neural operator* is a network that learns such a rule from examples. Two designs are widely used. The *Fourier neural operator*
# ([Li et al., 2021](https://arxiv.org/abs/2010.08895)) passes the whole field through layers that act on its Fourier components, which calls for a regular grid. The *DeepONet* ([Lu et al., 2021](https://doi.org/10.1038/s42256-021-00302-5)) consists of two ordinary networks, whose outputs are multiplied and summed:
#
# $$
# u(x; \mu) \approx u_0(x) + \sum_{k=1}^{p} \underbrace{b_k(\mu)}_\text{branch}\, \underbrace{t_k(x)}_\text{trunk} .
# $$ (outlook-deeponet)
#
# The *branch* takes the input function, as its values $\mu$ at some fixed places. The *trunk* takes a position. We have met this form twice, as NIRB and as the plain network: the trunk's outputs are the patterns, and the branch's are their coefficients. What is new is that each pattern is a
# *function* of $x$, and not a list of cells. So a DeepONet can learn from runs on different meshes or from scattered points, can be asked about any point, and does not grow with the grid.
#
# The 2023 paper sets neural operators aside because they are known to need many runs, and does not try one. We do, on the last day of [the infiltration](04_infiltration.ipynb). There water soaks into a dry soil, and the field is the *pressure head*, the water's pressure as the height of a column. Its input function is the soil's conductivity, which has four zones, so the branch needs just those four values and the inflow.


# %%
def parameters(runs):
    """A row for each run. Of a parameter on a log scale we take the logarithm."""
    # Of the runs' labels, the parameters are those that carry a range.
    columns = [c for c in runs.coords.values() if "parameter_range" in c.attrs]
    return np.column_stack([np.log(c) if c.scale == "log" else c for c in columns])


def standardised(rows, like):
    return (rows - like.mean(axis=0)) / like.std(axis=0)


def as_matrices(train, validation):
    """The standardised parameters of both sets, and their fields less the mean run."""
    sets, mean = (train, validation), train.values.mean(axis=0)
    mu = [standardised(parameters(runs), parameters(train)) for runs in sets]
    return *mu, *((runs.values - mean).reshape(len(runs), -1) for runs in sets)


train, validation = (
    runs.pressure_head.isel(time=-1, drop=True) for runs in studies["infiltration"][0]
)
mu, mu_new, u, u_new = as_matrices(train, validation)
cells = np.column_stack([c.values.ravel() for c in xr.broadcast(train.z, train.x)])

# %% [markdown]
# A network learns broad shapes quickly and fine ones very slowly, and our field has sharp edges where the soils meet. The usual help is to give the trunk, besides the position, the sines and cosines of some waves in random directions. They are called *Fourier features*. Each wave is $\sin(k \cdot x)$ or $\cos(k \cdot x)$ with a random vector $k$, and `wavenumber` is the typical size of its components: the larger it is, the shorter the waves.


# %%
def with_waves(points, count=24, wavenumber=8.0):
    points = standardised(points, points)
    waves = np.random.default_rng(0).normal(0, wavenumber, (points.shape[1], count))
    return np.hstack([points, np.sin(points @ waves), np.cos(points @ waves)])


features = with_waves(cells)

# %% [markdown]
# The model is equation {eq}`outlook-deeponet`, written for many runs and points at once. The branch gives a matrix with a row for each run, and the trunk one with a row for each point, so one matrix product gives every run at every point.
# We divide by $\sqrt p$, since a sum of $p$ random terms is about that much larger than one of them. In Keras, a model that is not a simple chain of layers is a class, whose method `call` says how the parts are joined.
# With `learn_trunk=False` the trunk passes its input on unchanged, which we shall use later.

# %%
import logging

import keras
import tensorflow as tf

logging.getLogger("tensorflow").setLevel("ERROR")  # Many new models make it warn.
patterns = min(48, len(train) - 1)


def network(*widths, decay=0.0):
    penalty = {"kernel_regularizer": keras.regularizers.L2(decay)}
    hidden = [keras.layers.Dense(width, "silu", **penalty) for width in widths]
    return keras.Sequential([*hidden, keras.layers.Dense(patterns, **penalty)])


class DeepONet(keras.Model):
    def __init__(self, decay, learn_trunk):
        super().__init__()
        self.branch = network(48, 48, decay=decay)
        self.trunk = network(64, 64, 64) if learn_trunk else keras.layers.Identity()

    def call(self, inputs):
        mu, points = inputs
        b, t = self.branch(mu), self.trunk(points)
        return tf.matmul(b, t, transpose_b=True) / patterns**0.5


# %% [markdown]
# Each step of Adam sees all the runs, but only a random *mini-batch* of the points, which is why the cost does not grow with the grid. As for the plain network, the learning rate falls to zero along a cosine.


# %%
def train_deeponet(mu, points, u, steps, decay, learn_trunk=True):
    """A function that predicts from parameters and points."""
    keras.utils.set_random_seed(1)
    mu, points, scaled = (
        tf.constant(a, "float32") for a in (mu, points, u.T / u.std())
    )

    def batch(_):
        """The inputs and the targets of one step: all runs, at 256 random points."""
        some = tf.random.uniform([256], maxval=len(points), dtype="int32")
        return (mu, tf.gather(points, some)), tf.transpose(tf.gather(scaled, some))

    model = DeepONet(decay, learn_trunk)
    rate = keras.optimizers.schedules.CosineDecay(0.01, steps)
    adam = keras.optimizers.Adam(rate, beta_2=0.99)
    model.compile(adam, "mse", steps_per_execution=100)
    model.fit(tf.data.Dataset.range(steps).map(batch), shuffle=False, verbose=0)
    return lambda mu, points: u.std() * model((mu, points)).numpy()


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


# %% [markdown]
# A fair trial gives the rival its best settings. So we choose the branch's weight decay, and then the length of the training, on held-out training runs, as in [the chapter on tuning](10_tuning.ipynb).
# Afterwards we train on all runs for each length, to see whether more patience would help. In the table, only the column of held-out runs comes from the earlier networks, which never saw those runs.

# %%
lengths = (1000, 3000, 12000) if chapter.full() else (500, 1500, 4000)
held = np.arange(len(u)) % 5 == 0


@cache
def held_out_error(steps, decay):
    trial = train_deeponet(mu[~held], features, u[~held], steps, decay)
    return rms(trial(mu[held], features) - u[held])


scores = {d: held_out_error(lengths[1], d) for d in (1e-6, 1e-5, 1e-4, 1e-3)}
decay = min(scores, key=scores.get)
length = min(lengths, key=lambda steps: held_out_error(steps, decay))

deeponets = {
    steps: timed(partial(train_deeponet, mu, features, u, steps, decay))
    for steps in lengths
}

# %% tags=["hide-input"]
progress = pd.DataFrame(
    {
        steps: {
            "training runs": rms(net(mu, features) - u),
            "held-out runs": held_out_error(steps, decay),
            "validation runs": rms(net(mu_new, features) - u_new),
        }
        for steps, (net, _) in deeponets.items()
    }
).T
say(
    "The held-out errors are "
    + ", ".join(f"{sci(e)} cm for a decay of {sci(d, 1)}" for d, e in scores.items())
    + f". We go on with {sci(decay, 1)}, for which the held-out runs choose **{length:,} steps**."
)
chapter.table_of_rows(
    {
        f"{steps:,} steps": {f"RMSE on the {k} (cm)": v for k, v in row.items()}
        | {"training": duration(deeponets[steps][1])}
        for steps, row in progress.iterrows()
    }
)
chapter.expect(
    progress.iloc[-1, -1] > 0.7 * progress.iloc[-2, -1],
    "the longest training gains little on the validation runs",
)

# %% [markdown]
# The last, longest training fits the training runs more closely, but gains little on the validation runs, and can even lose. So the network is limited by its runs and not by our patience, which is the state in which a comparison means something.
# We keep the held-out runs' choice even if the validation runs favour another row, since to pick that row would be to choose on them. Keep the table's range in mind when you read the comparison below, and its verdict.
#
# Beside it we put NIRB, with each of the library's two main regressors. We also try a cross between the two. If the trunk only supplies patterns, we can hand it the POD's modes and train the branch alone. This variant is known as POD-DeepONet
# ([Lu et al., 2022](https://doi.org/10.1016/j.cma.2022.114778)). It has the same formula as NIRB with a network. It gets the same decay and length of training. We scale the modes so that their entries have a size of about one.

# %%
deeponet, seconds = deeponets[length]
results = {"DeepONet": (deeponet(mu_new, features) - u_new, seconds)}

modes = np.linalg.svd(u, full_matrices=False).Vh[:patterns].T * np.sqrt(len(cells))
crossed, seconds = timed(
    partial(train_deeponet, mu, modes, u, length, decay, learn_trunk=False)
)
results["POD-DeepONet"] = crossed(mu_new, modes) - u_new, seconds

for name, regressor in {"NIRB, network": "nn", "NIRB, Gaussian process": "gp"}.items():
    model, seconds = timed(partial(nirb.fit, train, regressor=regressor))
    results[name] = (model.predict(validation) - validation).values, seconds

# %% tags=["hide-input"]
errors = {name: e.reshape(validation.shape) for name, (e, _) in results.items()}
chapter.table_of_rows(
    {
        name: {
            "validation RMSE (cm)": rms(error),
            "in the median run": np.median([rms(run) for run in error]),
            "in the worst run": max(rms(run) for run in error),
            "training": duration(results[name][1]),
        }
        for name, error in errors.items()
    }
)
by_run = {name: np.array([rms(run) for run in error]) for name, error in errors.items()}
best = min(list(errors)[2:], key=lambda name: rms(errors[name]))
lead = rms(errors["DeepONet"]) / rms(errors["NIRB, Gaussian process"])
say(
    f"The baseline is {sci(rms(u_new))} cm. From the same {len(train)} runs, the DeepONet has {sci(lead)} times the error of NIRB's default, the Gaussian process, and took "
    f"{sci(results['DeepONet'][1] / results['NIRB, Gaussian process'][1], 1)} times as long to train. Its worst run alone makes up {100 * by_run['DeepONet'].max() ** 2 / np.sum(by_run['DeepONet'] ** 2):.0f} % of its squared error. "
    "The DeepONets were trained from one random start, while NIRB's network averages six, so small differences mean little."
)
chapter.expect(near(lead, 1, 4), "the DeepONet and NIRB have errors of the same order")
typical = np.argsort([rms(run) for run in errors["DeepONet"]])[len(validation) // 2]
panels = {name: validation[0].copy(data=e[typical]) for name, e in errors.items()}
show(
    maps.gallery(Row(panels, "error in the pressure head (cm)"), 2),
    "The four surrogates' errors on one scale, in the validation run that is the DeepONet's median.",
    alt="Four sections through the soil, with errors that gather in much the same places.",
)

# %% [markdown]
# The DeepONet works, and its error is of the same order as NIRB's. Read the median run beside the RMSE, which one hard run can dominate. The maps differ in strength and in detail. Where all four go wrong in the same place, the fault probably lies in what the runs leave uncertain, and not in the method.
# POD-DeepONet shows what learning the trunk is worth here. The trunk must find its patterns in the same runs from which the SVD gets them in a moment, so it costs time and brings no new knowledge.
#
# So for the problems of this book, with a fixed mesh, a few parameters and about a hundred runs, the neural operator offers nothing that would repay its training. One small network on one field is no verdict on the whole family, though. Its ground is elsewhere: where the runs have different meshes, where the input is
# a whole field, and where runs are cheap enough to have thousands. It does not lift the curse of dimensionality by itself, as the last exercise shows. And the DeepONet is still a sum of fixed patterns, so a sharp moving front troubles it just as it does NIRB. The Fourier neural operator is not such a sum.
#
# ## Paper beside this book

# %% tags=["hide-input"]
benchmarks = costs.iloc[:3]
speed_ups = benchmarks.run / benchmarks.predict
chapter.findings(
    "2023",
    [
        Finding(
            "A sensitivity analysis hardly depends on the surrogate's accuracy (sections 4.1 and 4.8)",
            "shown elsewhere for the intrusive method",
            f"Alpine topography from LaMEM: surrogates whose errors differ by a factor of {sci(factor)} give total Sobol indices within {sci(shift, 1)}",
            "the errors differ by over a factor of 1.5, and the indices by under 0.05",
            factor > 1.5 and shift < 0.05,
        ),
        Finding(
            "NIRB is inefficient when there are many parameters (section 4.4)",
            "stated",
            f"a zoned aquifer with {budget} runs: the error is {sci(100 * relative[min(reports)], 1)} % of the baseline for {min(reports)} parameters, and {sci(100 * relative[most])} % for {most}",
            "that share grows more than tenfold",
            relative[most] > 10 * relative[min(reports)],
        ),
        Finding(
            "With as few runs as such studies have, a neural operator is at a disadvantage (section 2.3.3)",
            "stated, from other work",
            f"infiltration's last day, {len(train)} runs: RMSE {sci(rms(errors['DeepONet']))} cm for a DeepONet, and {sci(rms(errors[best]))} cm for the better NIRB; "
            f"in the median run {sci(np.median(by_run['DeepONet']))} and {sci(np.median(by_run[best]))} cm",
            "the DeepONet's RMSE is over twice NIRB's",
            rms(errors["DeepONet"]) > 2 * rms(errors[best]),
            "with five parameters its disadvantage is small",
        ),
    ],
)
chapter.findings(
    "2025",
    [
        Finding(
            "The runs are nearly the whole cost of a surrogate (discussion)",
            "other costs are much smaller",
            f"Alpine topography from LaMEM: {duration(lamem.runs * lamem.run)} of runs, and {duration(lamem.fit)} for the fit",
            "the fit is under a tenth of the runs",
            lamem.fit < 0.1 * lamem.runs * lamem.run,
        )
    ],
)

# %% [markdown]
# ## Summary
#
# - Sensitivity analysis, uncertainty quantification and real-time prediction all need more answers, or quicker ones, than a simulator can give.
# - The runs are the cost. A surrogate pays for itself after about as many questions as it took runs.
# - NIRB scales to fine grids, can be inspected, and takes any simulator. It fails for many nonlinear parameters and for sharp moving fronts, and it is never better than its simulator.
# - A DeepONet is NIRB's formula with patterns that are learnt as functions of position. Choose it for that freedom, and not in the hope of needing fewer runs.
#
# For a study of your own, this suggests an order of work. Begin with the question, and vary only the parameters that bear on it. Make a few dozen runs, and look at the singular values. Fit the default, and validate it on runs that played no part in it. Let [a learning curve](16_spending_runs.ipynb) say
# whether more runs will pay. Reach for something more elaborate only when you can name which of the two bets has failed. And when the surrogate has led you to a conclusion, check it with one more run of the simulator.
#
# **Further reading.** Section 4 of [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) has the full argument, with much on high-performance computing that we have passed over. [Lu et al. (2022)](https://doi.org/10.1016/j.cma.2022.114778) compare the DeepONet with the Fourier neural operator.
# [The appendix](20_race.ipynb) races the library against other packages for surrogates.
#
# ## Exercises
#
# ```{exercise} Is it worth it? · pencil and paper, 15 minutes
# :label: outlook-worth
#
# A reservoir model has 6 uncertain parameters, and takes 2 hours on one core. You have 32 cores. A surrogate would need 120 runs and a minute's fit, and then 1 ms for a prediction. How long do you wait, with and without it, for
#
# 1. twenty scenarios that a client has chosen;
# 2. a Sobol analysis with 4,096 samples;
# 3. one Markov chain of 100,000 steps?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} outlook-worth
# :class: dropdown
# ```
#
# The 120 runs go through the cores in four batches, so the surrogate is ready after 8 hours.
#
# 1. The simulator does all twenty at once, in 2 hours, and exactly. Do not build a surrogate.
# 2. That is $4{,}096 \cdot 8 = 32{,}768$ runs, or 1,024 batches, which take 85 days. The surrogate takes its 8 hours, and 33 seconds more.
# 3. The steps must wait for each other, so the cores do not help: 200,000 hours, or 23 years. The surrogate adds 100 seconds. It has turned a task that cannot be shared out into one that can.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Between the cells · 20 minutes
# :label: outlook-points
#
# Train the DeepONet on a random quarter of the cells, and measure its validation error on those cells and on the others. NIRB has no modes at cells that it has never seen. What would you do for it instead?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} outlook-points
# :class: dropdown
# ```

# %% tags=["solution"]
from scipy.interpolate import RBFInterpolator

seen = np.random.default_rng(0).random(len(cells)) < 0.25
sparse = train_deeponet(mu, features[seen], u[:, seen], lengths[1], decay)

at_seen = (model.predict(validation) - train.mean("sample")).values
at_seen = at_seen.reshape(len(validation), -1)[:, seen]
filled = RBFInterpolator(cells[seen], at_seen.T, kernel="linear")(cells).T

answers = {"DeepONet": sparse(mu_new, features), "NIRB, interpolated": filled}
chapter.table_of_rows(
    {
        name: {
            "RMSE at the seen cells (cm)": rms((answer - u_new)[:, seen]),
            "at the others (cm)": rms((answer - u_new)[:, ~seen]),
        }
        for name, answer in answers.items()
    }
)

# %% [markdown] tags=["solution"]
# For NIRB we interpolate its prediction in space, with SciPy's `RBFInterpolator`, which takes scattered points. To save a fit, we took the seen cells from the surrogate of the whole field, which flatters it a little. The DeepONet answers everywhere without such a step, but its trunk is itself only an interpolation, and knows no more about what lies
# between the cells. Compare the two columns. Where they are nearly equal, the gaps between the cells cost little beside the error of predicting a new run. With fewer cells or a larger `wavenumber`, the trunk's short waves become free to wiggle in the gaps. Try both.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A whole field as the input · a project, a day
# :label: outlook-fields
#
# The aquifer with 32 zones is a true operator problem, and its runs are free. Draw learning curves from 100 to 10,000 runs for the DeepONet and for NIRB with each regressor, and record the training times. Is there a number of runs beyond which the DeepONet wins? Then help both with physics. By
# {eq}`outlook-zones`, the head depends on $1/T$ more simply than on $\log T$. How many runs is that knowledge worth?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} outlook-fields
# :class: dropdown
# ```
#
# Here are the DeepONet's first two points.

# %% tags=["solution"]
along, start = with_waves(places[:, None]), {}
unseen = aquifer(32, 100, nirb.random_design)
for count in (100, 1000):
    x, x_new, h, h_new = as_matrices(aquifer(32, count, nirb.latin_hypercube), unseen)
    operator = train_deeponet(x, along, h, lengths[0], decay=1e-4)
    start[f"DeepONet, {count:,} runs"] = {
        "error over baseline": rms(operator(x_new, along) - h_new) / rms(h_new)
    }
chapter.table_of_rows(start)

# %% [markdown] tags=["solution"]
# Compare the first row with NIRB's error for 32 zones, above. With a hundred runs the DeepONet is no cure, and it is the further runs that help. To finish, tune the decay and the length of the training for each number of runs, or you will compare trainings and not methods. A Gaussian process's cost grows with the cube of the runs,
# so at some point NIRB needs its network. For the last part, give NIRB parameters that are $1/T$, on a linear scale.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
