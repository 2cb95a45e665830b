# %% [markdown]
# # Where NIRB sits
#
# NIRB is one of many ways to make a simulation cheap, and they differ in what they ask of us. Some need the solver's
# matrices, some only the equation, and some only the solver's output. What do we give up by asking for so little? Section 2 of
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) surveys these methods in words. Here we build the two main rivals ourselves, on a problem
# that is small enough for all of them. Then we meet a problem on which every method that uses modes fails.
#
# ```{admonition} What you will learn
# - How the intrusive reduced basis method gets its coefficients from the equation, and proves a bound on its own error.
# - How a physics-informed network learns without a single simulation.
# - What NIRB gives up against both, and what it gains.
# - How to recognise a problem that does not suit the POD.
#
# You need [the first chapter](01_method.ipynb), finite differences, and the first half of [the chapter on networks](03_networks.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.linalg import splu, spsolve

import nirb_core as nirb
from nirb_tools import chapter
from nirb_tools.chapter import Finding, duration, say, sci, show, timed

chapter.begin()

# %% [markdown]
# ## Three families
#
# The paper sorts the methods by what they know of the physics.
#
# | family | knows | examples |
# |---|---|---|
# | physics-based | the discretised equation, which it solves in a smaller space | the intrusive reduced basis method |
# | data-driven | only pairs of inputs and outputs | [a plain network](11_plain_networks.ipynb); a Gaussian process for one number |
# | physics-based machine learning | some of each | a physics-informed network; NIRB |
#
# The last family has two ends. A physics-informed network starts from machine learning, and puts the equation into
# its loss. NIRB starts from the reduced basis method, and replaces one step by machine learning. To see which step that is, we need
# the original.
#
# ## A leaky aquifer
#
# An *aquifer* is a layer of rock or sediment through which groundwater flows. Ours lies between two rivers, and is fed by rain. Its state is the
# *head* $h(x)$, the level to which water would rise in a well, measured from the level of the rivers. The water leaves in two ways: sideways into the
# rivers, and down through a leaky layer of clay. On its way to the left river it meets a lens of gravel, which lets it pass more easily.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 2.7))
across = np.linspace(0, 1, 50)
axes.fill_between([0, 1], 0, 1, color="#eadfc0")
axes.fill_between([-0.12, 1.12], -0.22, 0, color="#9c8f80")
axes.add_patch(plt.matplotlib.patches.Ellipse((0.3, 0.5), 0.3, 0.8, color="#c4b48a"))
axes.plot(across, 1.0 + 1.9 * across**1.4 * (1 - across), "C0--")
for bank in (-0.12, 1.0):
    axes.fill_between([bank, bank + 0.12], 0, 1, color="C5")
    axes.text(bank + 0.06, 0.5, "river\nh = 0", ha="center", va="center")
arrows = [((at, 1.9), (at, 1.55)) for at in np.linspace(0.1, 0.9, 5)]
arrows += [((at, 0.05), (at, -0.45)) for at in (0.1, 0.9)]
arrows += [((0.13, 0.5), (0.01, 0.5)), ((0.87, 0.5), (0.99, 0.5))]
for start, end in arrows:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "C0"})
labels = {
    "rain": (0.4, 1.75),
    "head h(x)": (0.58, 1.2),
    "gravel lens,\nstrength a": (0.3, 0.5),
    "sand": (0.66, 0.5),
    "clay, with the leakage b h": (0.5, -0.12),
    "x = 0": (0, -0.38),
    "x = 1": (1, -0.38),
}
for text, place in labels.items():
    axes.text(*place, text, ha="center", va="center")
axes.set(xlim=(-0.13, 1.13), ylim=(-0.5, 1.95))
axes.axis("off")
show(
    figure,
    "The aquifer, not to scale. The rivers fix the head at both ends.",
    alt="A layer of sand with a gravel lens between two rivers, rain from above, and leakage through clay below.",
)

# %% [markdown]
# By Darcy's law, water flows down the slope of the head, at the rate $-T\, dh/dx$. The factor $T$ is the *transmissivity*. In a steady state, what leaves each
# piece of the aquifer equals what enters it. In units that make the width and the sand's transmissivity 1,
#
# $$
# \underbrace{-\frac{d}{dx}\Big[ \big(1 + a\, g(x)\big) \frac{dh}{dx} \Big]}_\text{net flow to the sides} + \underbrace{b\, h}_\text{leakage} = \underbrace{f}_\text{rain} , \qquad h(0) = h(1) = 0 .
# $$ (sits-aquifer)
#
# The function $g$ is a bump of height 1 at the lens, so the transmissivity $T = 1 + a\, g$ is 1 in the sand and $1 + a$ in the middle of the gravel. The water below the clay stands at the level of the rivers, so the leakage is proportional to $h$. The two parameters are the lens's strength $a$ and the clay's leakiness $b$. All values are our choice.
#
# For finite differences we cut the aquifer into $n$ intervals, and collect the heads at the $n - 1$ inner nodes in a vector $h$. One matrix, $D$, gives the slope in each interval:
# $(Dh)_i = n\, (h_i - h_{i-1})$, with $h_0 = h_n = 0$. With the intervals' values of $g$ on the diagonal of a matrix $G$, the flows are $q = -(I + a\, G)\, D h$. The transpose of $D$ takes differences the other way round,
# $(D^T q)_i = n\, (q_i - q_{i+1})$, which is what enters node $i$ from the left less what leaves it to the right. So the net outflow is $-D^T q$, and the equation becomes
#
# $$
# A(a, b)\, h = f, \qquad A(a, b) = \underbrace{D^T D}_{A_0} + a\, \underbrace{D^T G D}_{A_1} + b\, \underbrace{I}_{A_2} .
# $$ (sits-affine)
#
# The parameters only multiply fixed matrices. Such a problem is called *affine* in its parameters, and that will be important.

# %%
parameters = [nirb.Parameter("a", 0.1, 10, "log"), nirb.Parameter("b", 1, 100, "log")]
n, rain = 1000, 10.0
x, between = np.arange(1, n) / n, (np.arange(n) + 0.5) / n


def lens(x):
    return np.exp(-(((x - 0.3) / 0.15) ** 2))


D = n * sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(n, n - 1))
A0, A1, A2 = (
    D.T @ D,
    D.T @ sparse.diags_array(lens(between)) @ D,
    sparse.eye_array(n - 1),
)
f = np.full(n - 1, rain)


def solve(a, b):
    return spsolve((A0 + a * A1 + b * A2).tocsc(), f)


design = nirb.latin_hypercube(parameters, 30)
snapshots, simulating = timed(lambda: np.array([solve(*mu) for mu in design.values]))

unseen = nirb.random_design(parameters, 50).values  # for validation
truth = np.array([solve(*mu) for mu in unseen])

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 2.8))
axes.fill_between(
    x,
    0,
    1,
    where=lens(x) > 1 / np.e,
    color="0.93",
    transform=axes.get_xaxis_transform(),
)
axes.plot(x, snapshots[:12].T, lw=1)
axes.set(xlabel="x", ylabel="head (no units)")
show(
    figure,
    "Twelve of the training runs. The lens is shaded.",
    alt="Arches of different heights, some of which are flattened on the left.",
)

# %% [markdown]
# The rain builds a mound of water. A strong lens flattens the mound's left flank, since gravel carries the same flow with less slope. Strong leakage lowers the whole mound and gives
# it a flat top, where all the rain goes straight down. The curves are much alike, so a few [modes](../book/glossary.md#mode) should hold them all.
#
# ## The intrusive reduced basis method
#
# As in NIRB, we look for the answer among the combinations of $r$ modes. With the modes as the columns of $V$, that is $h \approx V \alpha$. To keep the formulas short, we do not remove the mean run first. NIRB would now learn the [coefficients](../book/glossary.md#coefficient) $\alpha$ from
# the runs. The original method asks the equation for them. If we put $V\alpha$ into {eq}`sits-affine`, something is left over, which is called the *residual*:
#
# $$
# \rho = f - A\, V \alpha .
# $$ (sits-residual)
#
# It is the water that the approximation fails to account for at each node. With only $r$ unknowns we cannot make a thousand residuals zero, but we can impose $r$ conditions. *Galerkin projection* demands that the residual be
# perpendicular to every mode, $V^T \rho = 0$: each mode, used as a set of weights on the nodes, must find the water in balance. That gives $r$ equations for the $r$ coefficients:
#
# $$
# (V^T A_0 V + a\, V^T A_1 V + b\, V^T A_2 V)\, \alpha = V^T f .
# $$ (sits-galerkin)
#
# Here the affine form pays. The three small matrices $V^T A_q V$ do not depend on the parameters, so we compute them once, [offline](../book/glossary.md#offline-online). For each new $a$ and $b$ we only add them up and solve an
# $r \times r$ system, however fine the grid is. The method is called [intrusive](../book/glossary.md#intrusive) because it must reach into the solver for $A_0$, $A_1$ and $A_2$.


# %%
def galerkin(V):
    """The reduced model for the modes V, as a function of the parameters."""
    B0, B1, B2 = (V.T @ (matrix @ V) for matrix in (A0, A1, A2))
    load = V.T @ f
    return lambda a, b: V @ np.linalg.solve(B0 + a * B1 + b * B2, load)


r = 12
pod_modes = np.linalg.svd(snapshots, full_matrices=False).Vh.T
with_pod = galerkin(pod_modes[:, :r])

# %% [markdown]
# ### A proven bound
#
# The residual has a second use. We can compute it without knowing the true solution, and it limits the error $e = h - V\alpha$. We measure an error by its slope, with the norm
# $\lVert e \rVert^2 = e^T A_0\, e$, which is the sum of the squares of $De$. The proof takes three steps.
#
# 1. Since $A h = f$, the error obeys the same equation as the head, with the residual in place of the rain: $A e = \rho$.
# 2. The lens adds $a\, (De)^T G\, (De)$ to $e^T A\, e$, and the leakage adds $b\, e^T e$. Neither can be negative, so $\lVert e \rVert^2 = e^T A_0\, e \le e^T A\, e = e^T \rho$.
# 3. Let $z$ solve $A_0\, z = \rho$. Then $e^T \rho = e^T D^T D\, z$ is the dot product of $De$ and $Dz$, which is at most the product of their lengths. The first length is $\lVert e \rVert$, and the
#    square of the second is $z^T A_0\, z = \rho^T A_0^{-1} \rho$.
#
# Together, $\lVert e \rVert^2 \le \lVert e \rVert \sqrt{\rho^T A_0^{-1} \rho}$. Dividing by $\lVert e \rVert$ leaves
#
# $$
# \lVert e \rVert \le \sqrt{\rho^T A_0^{-1} \rho} .
# $$ (sits-bound)
#
# A statistical error bar holds in most cases. This bound holds always, for every $a \ge 0$ and $b \ge 0$, and a model with such a bound is called *certified*. Like a validation, it compares with the solver's answer, and knows nothing of the grid's own error.
# It needs one solve with $A_0$, which `splu` makes quick by factorising that matrix once. In the code we divide both sides by
# $\sqrt n$, which turns sums into means.

# %%
factorised = splu(A0.tocsc())  # A0 never changes, so we prepare its solves once


def norm(error):
    return np.sqrt(error @ (A0 @ error) / n)


def bound(h, a, b):
    residual = f - A0 @ h - a * (A1 @ h) - b * (A2 @ h)
    return np.sqrt(residual @ factorised.solve(residual) / n)


# %% [markdown]
# ### Letting the bound choose the runs
#
# The POD needs all its runs beforehand, and then discards most of what they hold. With a bound we can do better. The *greedy* method starts from one run. It evaluates the bound at many
# candidate parameters, which takes no simulation, and runs the simulator only where the bound is largest. That solution joins the basis, and the search is repeated. The QR factorisation below makes the
# solutions orthonormal, without changing what they can be combined into.
#
# Our `bound` works on the whole grid, and in so small a problem it saves little beside a run. Serious codes use the affine form once more, to split it into small matrices that are computed offline.

# %%
candidates = nirb.latin_hypercube(parameters, 100).values


def greedy(count):
    chosen = [candidates[0]]
    solutions = [solve(*chosen[0])]
    while len(chosen) < count:
        reduced = galerkin(np.linalg.qr(np.transpose(solutions)).Q)
        chosen.append(max(candidates, key=lambda mu: bound(reduced(*mu), *mu)))
        solutions.append(solve(*chosen[-1]))
    return np.linalg.qr(np.transpose(solutions)).Q, np.array(chosen)


(greedy_modes, chosen), greedy_seconds = timed(lambda: greedy(r))


# %% tags=["hide-input"]
def errors_and_bounds(modes):
    """Two arrays, by the number of modes and the validation run."""
    found = []
    for size in sizes:
        reduced = galerkin(modes[:, :size])
        pairs = [(reduced(*mu), mu, h) for mu, h in zip(unseen, truth, strict=True)]
        found.append([(norm(ours - h), bound(ours, *mu)) for ours, mu, h in pairs])
    return np.moveaxis(found, -1, 0)


sizes = range(1, r + 1)
actual, bounds = errors_and_bounds(greedy_modes)
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3), width_ratios=(2, 3))
left.loglog(*candidates.T, ".", color="0.75")
left.loglog(*chosen.T, "C1o")
for number, place in enumerate(chosen, start=1):
    left.annotate(number, place, (3, 3), textcoords="offset points", fontsize=8)
left.set(xlabel="lens strength a", ylabel="leakiness b")
right.semilogy(sizes, bounds.max(axis=1), "C1--", label="greedy: bound")
right.semilogy(sizes, actual.max(axis=1), "C1o-", label="greedy: error")
right.semilogy(
    sizes,
    errors_and_bounds(pod_modes)[0].max(axis=1),
    "C0o-",
    label=f"POD of {len(design)} runs: error",
)
right.set(xlabel="modes", ylabel="largest error in the slope")
right.legend()
show(
    figure,
    f"Left: the candidates, and the order in which the greedy method ran them. Right: Galerkin projection's worst error in the {len(unseen)} validation runs.",
    alt="Chosen runs that lie mostly along the edges of the parameter ranges, and errors that fall along straight lines with the bound just above.",
)
say(
    f"The bound holds in {np.sum(bounds >= actual)} of the {bounds.size} cases that we tried, and is at most {sci((bounds / actual).max())} times the true error."
)
chapter.expect((bounds >= actual).all(), "the bound always holds")

# %% [markdown]
# The greedy method goes first to the corners and edges of the ranges, where the solutions are least like those that it has. On the right, a straight line on a logarithmic axis means that each further mode divides
# the error by about the same factor. The greedy basis does nearly as well as the POD, from only one run for each mode. And the bound follows the true error closely, so we could stop at any accuracy that we wanted, with no validation run at all.
#
# That is hard to beat, and for linear problems like this one the paper advises just this method. But look at what it took.
#
# - **The matrices.** Few production codes hand them out, and a commercial one may not even show its source.
# - **An affine form.** In [infiltration](04_infiltration.ipynb), the conductivity depends on the unknown head itself. The large matrix must then be built and projected anew in every iteration, which eats the saving.
#   The *empirical interpolation method* ([Barrault et al., 2004](https://doi.org/10.1016/j.crma.2004.08.006)) restores an approximate affine form, but the paper finds it of limited use for strong nonlinearity.
# - **A proof.** Step 2 used a property of this equation. Each new equation needs its own argument, and for many none is known.
#
# ## A physics-informed network
#
# A *physics-informed neural network*, or PINN ([Raissi et al., 2019](https://doi.org/10.1016/j.jcp.2018.10.045)), needs no solver at all. The network *is* the solution: it takes the position $x$ as an input, and returns the head there.
# We can differentiate it by $x$, put it into {eq}`sits-aquifer`, and see how large the residual is. Training means changing the weights until the residual is small at many random *collocation points*.
#
# In its classical form a PINN solves the equation for one set of parameters, and must be trained again for the next. To make it a surrogate, we give it $a$ and $b$ as inputs too. Ours has one hidden layer, whose neuron $j$ has four weights $w$, the last of them its bias, and the weight $v_j$ in the output:
#
# $$
# \hat h(x; a, b) = x (1 - x) \sum_j v_j \tanh\big(w_{1j}\, x + w_{2j} \log a + w_{3j} \log b + w_{4j}\big) .
# $$ (sits-pinn)
#
# The factor $x(1 - x)$ makes it zero at both rivers, whatever the weights. Otherwise the boundary conditions would need a term of their own in the loss, and would hold only roughly. The loss is the mean squared residual at the $M$ points:
#
# $$
# L = \frac{1}{M} \sum_{i=1}^{M} \rho(x_i; a_i, b_i)^2, \qquad \rho = f + \frac{d}{dx}\Big[ (1 + a g) \frac{d \hat h}{dx} \Big] - b\, \hat h .
# $$ (sits-loss)
#
# No simulated head appears in it. PINNs usually get their derivatives by automatic differentiation, the chain rule that Keras applies to the weights. For so small a network, differences over a short distance do as well. Our equation is linear,
# so we can work out the outflow of each neuron alone, and add them up with the weights $v_j$. The function `outflows` does that as our solver does, from the flows to a point just left and a point just right of each collocation point.

# %%
points = nirb.random_design([nirb.Parameter("x", 0, 1), *parameters], 1500, seed=2)


def neurons(W, x, a, b):
    """A column for each neuron. The inputs are shifted to lie about zero."""
    inputs = np.broadcast_arrays(4 * x - 2, np.log10(a), np.log10(b) - 1, 1.0)
    return (x * (1 - x))[:, None] * np.tanh(np.column_stack(inputs) @ W)


def outflows(W, dx=1e-3):
    """The left side of the equation, at each collocation point and for each neuron."""
    x, a, b = points.values.T
    left, here, right = (neurons(W, x + shift, a, b) for shift in (-dx, 0, dx))
    to_left = (1 + a * lens(x - dx / 2))[:, None] * (here - left) / dx
    to_right = (1 + a * lens(x + dx / 2))[:, None] * (here - right) / dx
    return (to_left + to_right) / dx + b[:, None] * here


def residuals(weights):
    """The first four rows of the weights are w, and the last is v."""
    return rain - outflows(weights[:4]) @ weights[4]


# %% [markdown]
# Gradient descent is very slow on such a loss, because the second derivative makes it far steeper in some directions than in others. We give the PINN a stronger optimiser, the *Levenberg–Marquardt* method. It treats the residuals as linear
# in a step $\delta$ of the weights, $\rho + J \delta$, where the *Jacobian* $J$ holds the derivative of each residual by each weight. That holds only for short steps, so it minimises the sum of the squares of $\rho + J \delta$, plus a *damping* $\gamma$ times that of $\delta$. Setting the gradient by $\delta$ to zero gives
#
# $$
# (J^T J + \gamma I)\, \delta = -J^T \rho .
# $$ (sits-step)
#
# A step that lowers the loss is kept, and the damping is eased. One that does not is dropped, and the damping is raised.


# %%
def jacobian(weights, nudge=1e-5):
    """Neurons do not affect each other, so we can nudge one weight of all at once."""
    W, v = weights[:4], weights[4]
    now = outflows(W)
    by_w = [v * (outflows(W + nudge * row[:, None]) - now) / nudge for row in np.eye(4)]
    return -np.hstack([*by_w, now])


def train_pinn(width, steps):
    """The weights after each step."""
    weights, damping = np.random.default_rng(0).normal(0, 1, (5, width)), 1e3
    weights[4] /= width
    history = []
    for _ in range(steps):
        J, rho = jacobian(weights), residuals(weights)
        step = np.linalg.solve(J.T @ J + damping * np.eye(weights.size), -J.T @ rho)
        trial = weights + step.reshape(weights.shape)
        if np.sum(residuals(trial) ** 2) < np.sum(rho**2):
            weights, damping = trial, damping / 2
        else:
            damping *= 4
        history.append(weights)
    return history


history, pinn_seconds = timed(lambda: train_pinn(width=60, steps=500))


def pinn(a, b, weights=history[-1]):
    return neurons(weights[:4], x, a, b) @ weights[4]


# %% tags=["hide-input"]
def rms(values):
    return np.sqrt(np.mean(np.square(values)))


steps = np.unique(np.geomspace(1, len(history), 30).round().astype(int))
left_over = [rms(residuals(history[s - 1])) / rain for s in steps]
missed = [
    rms([pinn(*mu, history[s - 1]) for mu in unseen] - truth) / rms(truth)
    for s in steps
]
figure, axes = plt.subplots(figsize=(6.5, 2.9))
axes.loglog(steps, left_over, label="residual, over the rain")
axes.loglog(steps, missed, label="validation error, over the head")
axes.set(xlabel="steps", ylabel="relative size (RMS)")
axes.legend()
show(
    figure,
    "The training of the PINN. It sees only the residual, and we measured the error afterwards.",
    alt="Two curves that fall together, quickly at first and then slowly.",
)
say(
    f"After {len(history)} steps, which took {duration(pinn_seconds)}, the residual is {sci(100 * left_over[-1])} % of the rain, and the error {sci(100 * missed[-1])} % of the head."
)
chapter.expect(missed[-1] < 0.01, "the PINN learns the head to better than 1 %")

# %% [markdown]
# The network has learnt the whole family of solutions from the equation alone. The figure gives its residual as a share of the rain, and its error as a share of the head. Where both curves are level, steps were dropped and the damping was raised.
# The proof of {eq}`sits-bound` holds for any approximate solution, so a residual that is small everywhere forces a small error, although not every step need lower both. But progress soon
# becomes slow, and each further digit costs many times the steps of the one before. The PINN has taken over the solver's job, and does it with a nonlinear optimisation where the solver needed one linear solve.
#
# ## Side by side
#
# NIRB needs only the runs, labelled with their parameters. We fit it to the same runs as the POD.


# %%
def labelled(rows, design, parameters):
    coords = {p.name: ("sample", design[p.name], p.attrs) for p in parameters}
    return xr.DataArray(rows, {"x": x, **coords}, ("sample", "x"))


model = nirb.fit(labelled(snapshots, design, parameters))

surrogates = {
    "Galerkin, greedy": galerkin(greedy_modes),
    "Galerkin, POD": with_pod,
    "PINN": pinn,
    "NIRB": lambda a, b: model.evaluate([[a, b]])[0],
}

# %% tags=["hide-input"]
# Timed afresh, since a first fit also loads compiled code.
_, nirb_seconds = timed(lambda: nirb.fit(labelled(snapshots, design, parameters)))
_, pod_seconds = timed(
    lambda: galerkin(np.linalg.svd(snapshots, full_matrices=False).Vh.T[:, :r])
)
spent = {
    "Galerkin, greedy": (r, greedy_seconds, "the matrices"),
    "Galerkin, POD": (len(design), simulating + pod_seconds, "the matrices"),
    "PINN": (0, pinn_seconds, "the equation"),
    "NIRB": (len(design), simulating + nirb_seconds, "the output"),
}
rows = {}
for name, (count, offline, needs) in spent.items():
    predict = surrogates[name]
    predict(*unseen[0])  # A first call may set things up.
    answers, online = timed(lambda p=predict: [p(*mu) for mu in unseen], 5)
    rows[name] = {
        "RMSE": rms(answers - truth),
        "runs": count,
        "offline, with the runs": duration(offline),
        "one prediction": duration(online / len(unseen)),
        "needs": needs,
    }
chapter.table_of_rows(rows)
error = {name: row["RMSE"] for name, row in rows.items()}
say(
    f"From the most accurate to the least: {'; '.join(sorted(error, key=error.get))}. For scale, the head differs from its mean by "
    f"{sci(rms(truth - truth.mean(axis=0)))}, and one run of the solver takes {duration(simulating / len(design))}."
)
chapter.expect(
    error["Galerkin, POD"] < error["NIRB"] < error["PINN"],
    "NIRB is less accurate than Galerkin projection and more accurate than the PINN",
)

# %% [markdown]
# The second row and the last use the same runs, so the gap between them is the price of not knowing the equation. Galerkin projection computes the coefficients for the very parameters that we ask about. NIRB must interpolate them
# between its runs. The PINN is the least accurate here, and by far the slowest to build.
#
# Be careful with that ranking. This problem is the best case for Galerkin projection. Its runs are also nearly free, which hides the PINN's advantage of needing none. And a PINN can take measurements into its loss beside the equation, which
# suits it to reconstructing one state from sparse data. What carries over to real studies is the trade: NIRB gives up the proof and some accuracy, and in return works with any program that writes a file.
#
# ## Where modes fail
#
# Galerkin projection and NIRB share one assumption: that a few fixed patterns can add up to every solution. The smallest worst-case error that any $r$ patterns can achieve for a family of solutions is called its *Kolmogorov width*. No choice of
# coefficients can get below it. The singular values measure the same thing for the mean squared error, so they tell us in advance whether the assumption holds.
#
# It holds for diffusion, which smooths all solutions towards a few shapes. It fails for transport. Think of a pollutant that the groundwater carries along, with a front of width $w$ whose position $p$ depends on the flow:
#
# $$
# c(x; p) = \frac12 + \frac12 \tanh \frac{p - x}{w} .
# $$ (sits-front)
#
# This family has one parameter, and could hardly be simpler. But adding up fronts at two places gives two steps, and never one step in between. So we need new patterns for every stretch of about $w$ that the front can reach.


# %%
def fronts(positions, width):
    return 0.5 + 0.5 * np.tanh((positions[:, None] - x) / width)


positions = np.linspace(0.2, 0.8, 300)
families = {"the aquifer": snapshots}
for width in (0.1, 0.02, 0.005):
    families[f"front of width {width}"] = fronts(positions, width)
families["a jump"] = fronts(positions, 1e-9)

decompositions = {
    name: np.linalg.svd(family - family.mean(axis=0), full_matrices=False)
    for name, family in families.items()
}

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5))
for name, (_, sigma, _) in decompositions.items():
    left.semilogy(1 + np.arange(len(sigma)), sigma / sigma[0], label=name)
left.set(
    xlabel="mode", ylabel="singular value over the first", xlim=(0, 80), ylim=(1e-8, 2)
)
figure.legend(loc="outside lower center", ncols=3)
sharpest = list(families)[-2]
one, mean = families[sharpest][len(positions) // 2], families[sharpest].mean(axis=0)
ten = decompositions[sharpest].Vh[:10]
right.plot(x, one, "k", lw=1, label=sharpest)
right.plot(x, mean + (one - mean) @ ten.T @ ten, "C3", label="the best of 10 modes")
right.set(xlabel="x", ylabel="concentration (no units)", ylim=(-0.15, 1.45))
right.legend(loc="upper right")
show(
    figure,
    "Left: the sharper a moving front, the more slowly its singular values fall. Right: a front, and the closest that ten modes can come to it.",
    alt="Straight lines of ever gentler slope and one flattening curve, and a step approximated by an overshooting wave.",
)
chapter.table_of_rows(
    {
        name: {
            f"modes for {sci(100 * tolerance, 1)} %": nirb.modes_needed(
                sigma, tolerance
            )
            for tolerance in (0.1, 0.01, 0.001)
        }
        for name, (_, sigma, _) in decompositions.items()
    }
)

# %% [markdown]
# The table counts the modes that each family needs for three [tolerances](../book/glossary.md#tolerance). For a smooth front the singular values still fall along a straight line in this plot, that is, exponentially. But the line's slope is proportional to the front's width, so a front that is four times as sharp needs about four times
# as many modes for each further digit. For a true jump the curve flattens: the $i$-th singular value is only about $1/i$ of the first. Its counts in the table are limited by the number of snapshots that we made, and would grow with them.
#
# The right panel shows what too few modes do. The front is blurred, and ripples spread from it, to concentrations below 0 and above 1. These are the best possible coefficients, so neither Galerkin projection nor a better regressor could help.
# You can recognise such a problem before you have validated anything:
#
# - the singular values fall along a shallow line, or along a curve that flattens;
# - the number of modes that you need grows with the runs that you have, and the library warns of that;
# - the modes look like sine waves over the region that the front sweeps;
# - predictions overshoot beside the front.
#
# [Infiltration](04_infiltration.ipynb) is a mild case. In a severe one, change the question. Predict something smoother, such as the time at which the front arrives at each place. Or move each snapshot so that the fronts line up, as in the last exercise.
#
# ## Paper beside this book
#
# The paper's survey gives no numbers, but it makes two statements that our runs can test. An *elliptic* equation is one like ours, of diffusion in a steady state.

# %% tags=["hide-input"]
chapter.findings(
    "2023",
    [
        Finding(
            "For linear elliptic equations a physics-based method is preferable, and bounds its error (section 2)",
            "advised",
            f"on a leaky aquifer, from the same {len(design)} runs, RMSE {sci(error['Galerkin, POD'])} by Galerkin projection and {sci(error['NIRB'])} by NIRB; "
            f"the bound held in {np.sum(bounds >= actual)} of {bounds.size} cases",
            "Galerkin projection is more accurate, and its bound always holds",
            error["Galerkin, POD"] < error["NIRB"] and (bounds >= actual).all(),
        ),
        Finding(
            "A physics-informed network takes longer to build than NIRB (section 3.5)",
            "expected",
            f"on a leaky aquifer, {duration(pinn_seconds)} against {duration(simulating + nirb_seconds)} for NIRB with its runs",
            "over twice as long",
            pinn_seconds > 2 * (simulating + nirb_seconds),
        ),
    ],
)

# %% [markdown]
# ## Summary
#
# - The intrusive reduced basis method gets its coefficients from the equation, by Galerkin projection. For a linear, affine problem it is the most accurate, proves a bound on its error, and chooses its own runs.
# - A PINN needs only the equation. It pays with a hard optimisation, and gains digits slowly.
# - NIRB keeps the modes and replaces the projection by a regression. It needs only the solver's output.
# - Every method with modes needs a family of solutions that few patterns can hold. A sharp moving front is not one, and the singular values tell you so.
#
# **Further reading.** [Hesthaven, Rozza and Stamm (2016)](https://doi.org/10.1007/978-3-319-22470-1) is a short book on certified reduced basis methods, and [Benner et al. (2015)](https://doi.org/10.1137/130932715) survey
# the methods that use projection. [Hesthaven and Ubbiali (2018)](https://doi.org/10.1016/j.jcp.2018.02.037) made the step from there to NIRB with a network. [Raissi et al. (2019)](https://doi.org/10.1016/j.jcp.2018.10.045) introduce PINNs.
#
# ## Exercises
#
# ```{exercise} Galerkin projection with one mode · pencil and paper, 20 minutes
# :label: sits-one-mode
#
# Take the aquifer with no lens, so that $-h'' + b h = 10$, and the single mode $\sin \pi x$.
#
# 1. Put $h = \alpha \sin \pi x$ into the equation, multiply by the mode, and integrate from 0 to 1. Find $\alpha(b)$.
# 2. The exact head in the middle is 1.25 for $b = 0$, and 0.0987 for $b = 100$. How good is your model there, and why is it worse in one case?
# 3. How many values of $b$ did you have to simulate to learn how $\alpha$ depends on it?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-one-mode
# :class: dropdown
# ```
#
# 1. The integral of $\sin^2 \pi x$ is $1/2$, and that of $\sin \pi x$ is $2/\pi$. So $(\pi^2 + b)\, \alpha / 2 = 20/\pi$, and $\alpha = 40 / \big(\pi (\pi^2 + b)\big)$.
# 2. It gives 1.29 and 0.116, which are 3 % and 17 % too high. Without leakage the head is a parabola, which is much like a sine. With strong leakage it has a flat top, which is not. The fault lies in the mode.
# 3. None. The equation gave the whole function $\alpha(b)$, which NIRB would have to learn from runs.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Beyond the range · 10 minutes
# :label: sits-outside
#
# Ask each surrogate for $a = 1$ and $b = 1000$, ten times the largest leakiness that it was built for. NIRB will need `extrapolate=True`. Which survives best, and does the bound notice?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-outside
# :class: dropdown
# ```

# %% tags=["solution"]
far = (1.0, 1000.0)
exact = solve(*far)
outside = {name: surrogates[name](*far) for name in surrogates if name != "NIRB"}
outside["NIRB"] = model.evaluate([far], extrapolate=True)[0]
chapter.table_of_rows(
    {
        name: {
            "relative error": norm(h - exact) / norm(exact),
            "its bound": bound(h, *far) / norm(exact),
        }
        for name, h in outside.items()
    }
)

# %% [markdown] tags=["solution"]
# For Galerkin projection the equation still chooses the best coefficients out there, and only the modes fall short. The PINN and NIRB have never met such parameters, and have nothing to go by. The bound holds for all of them, because its proof never asked where
# the approximation came from. It can be far too large, though: step 2 left out the leakage, which is now the largest term. So if your solver can report the residual of a given field, you can check a prediction of NIRB for about the cost of one iteration.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Line the fronts up · a project, 4 hours
# :label: sits-align
#
# Build a surrogate that moves its patterns. Find each snapshot's front from the data, shift all snapshots so that their fronts coincide, and fit one surrogate to the positions and one to the shifted snapshots. To predict, shift back.
# Begin with fronts that differ in position and in width, and compare with plain NIRB on the same 40 runs. Then try a vertical profile of the study `infiltration`, where the front crosses soils that do not move with it. What goes wrong there, and what could you do?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-align
# :class: dropdown
# ```
#
# Here is the first part. The area under a front that falls from 1 to 0 is its position.

# %% tags=["solution"]
varied = [nirb.Parameter("position", 0.2, 0.8), nirb.Parameter("width", 0.004, 0.008)]
plans = nirb.latin_hypercube(varied, 40), nirb.random_design(varied, 20)
known, fresh = (
    labelled(fronts(plan.position.values, plan.width.values[:, None]), plan, varied)
    for plan in plans
)


def shifted(rows, distances):
    pairs = zip(rows, distances, strict=True)
    return np.array([np.interp(x - distance, x, row) for row, distance in pairs])


offsets = known.integrate("x") - 0.5
shapes = known.copy(data=shifted(known.values, -offsets.values))
moved = shifted(
    nirb.fit(shapes).predict(fresh).values, nirb.fit(offsets).predict(fresh).values
)
direct = nirb.fit(known).validate(fresh).rmse
say(
    f"The RMSE is {sci(direct)} for plain NIRB, and {sci(np.sqrt(np.mean((moved - fresh.values) ** 2)))} with the fronts lined up."
)

# %% [markdown] tags=["solution"]
# If the library warns here, it is about plain NIRB, which needs nearly a mode for every run. The family has only two degrees of freedom, but they are not *linear* ones, and knowing what moves is worth more than any number of modes. In the soil, shifting a snapshot sets the layer boundaries moving instead.
# One way on is to stretch each profile, so that the boundaries stay and only the front moves. Another is to predict the front's time of arrival.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
