# %% [markdown]
# # Where NIRB sits
#
# There are many ways to make a simulation cheap, and they differ in what they ask for. Some need the solver's matrices, some
# only the equation, and some only its output. Section 2 of [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) lays out that landscape. Here we run four of its
# methods on one small problem, and then meet a problem on which modes fail.
#
# ```{admonition} What you will learn
# - How the intrusive reduced basis method works, and what its error bound is worth.
# - How a physics-informed network learns without a single simulation.
# - How to recognise a problem that does not suit the POD.
#
# You need [the first chapter](01_method.ipynb), and some linear algebra.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

from nirb_tools import chapter
from nirb_tools.chapter import duration, say, sci, show, timed

chapter.begin()

# %% [markdown]
# ## A leaky aquifer
#
# Rain feeds an aquifer between two rivers, at $x = 0$ and $x = 1$. A gravel lens conducts the water well, and some of it leaks
# through the base. Without dimensions, the head $h$ obeys
#
# $$
# \begin{gathered}
# -\frac{d}{dx}\Big[ \big(1 + a\, g(x)\big) \frac{dh}{dx} \Big] + b\, h = 10, \\
# h(0) = h(1) = 0 ,
# \end{gathered}
# $$
#
# where $g$ is a bump at the lens. The parameters are the lens's strength $a$ and the leakage $b$; the values are our choice. Finite
# differences turn this into $(A_0 + a A_1 + b A_2)\, h = f$. The parameters only multiply fixed matrices, which is called *affine*.

# %%
from scipy import sparse
from scipy.sparse.linalg import splu, spsolve

import nirb_core as nirb

parameters = [nirb.Parameter("a", 0.1, 10, "log"), nirb.Parameter("b", 1, 100, "log")]
n = 1000
x, faces = np.arange(1, n) / n, (np.arange(n) + 0.5) / n


def lens(x, exp=np.exp):
    return exp(-(((x - 0.3) / 0.15) ** 2))


slope = n * sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(n, n - 1))
A = [
    slope.T @ slope,
    slope.T @ sparse.diags_array(lens(faces)) @ slope,
    sparse.eye_array(n - 1),
]
f = np.full(n - 1, 10.0)


def solve(a, b):
    return spsolve((A[0] + a * A[1] + b * A[2]).tocsc(), f)


def runs(design):
    coords = {p.name: ("sample", design[p.name], p.attrs) for p in parameters}
    return xr.DataArray(
        [solve(*mu) for mu in design.values], {"x": x, **coords}, ("sample", "x")
    )


unseen = nirb.random_design(parameters, 50)
truth = runs(unseen).values

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 2.8))
axes.axvspan(0.15, 0.45, color="0.93")
axes.plot(x, truth[:12].T, lw=1)
axes.set(xlabel="x", ylabel="head")
show(
    figure,
    "Twelve solutions. The lens (grey) flattens the head, and leakage lowers it.",
    alt="Arches of different heights, some flattened on the left.",
)

# %% [markdown]
# ## The intrusive reduced basis method
#
# Given modes as the columns of $V$, put $h \approx V\alpha$ into the equation, and ask that what is left over be perpendicular to the
# modes. That is *Galerkin projection*, and gives a tiny system for the coefficients:
#
# $$
# (V^T A_0 V + a\, V^T A_1 V + b\, V^T A_2 V)\, \alpha = V^T f .
# $$
#
# No regression is needed, as the equation itself chooses the coefficients. Better still, the *residual* $r = f - A V\alpha$ bounds the error
# without our knowing the solution. Since $A_1$ and $A_2$ only add stiffness,
#
# $$
# e^T A_0\, e \le r^T A_0^{-1} r .
# $$
#
# The bound also says where to simulate next. The *greedy* method solves the full problem wherever the bound is largest, and adds that
# solution to the basis.

# %%
stiffness = splu(A[0].tocsc())
candidates = nirb.latin_hypercube(parameters, 100).values


def galerkin(V):
    parts, load = np.array([V.T @ (matrix @ V) for matrix in A]), V.T @ f
    return lambda a, b: (
        V @ np.linalg.solve(parts[0] + a * parts[1] + b * parts[2], load)
    )


def bound(h, a, b):
    residual = f - A[0] @ h - a * (A[1] @ h) - b * h
    return np.sqrt(residual @ stiffness.solve(residual) / n)


def greedy(count):
    snapshots = [solve(*candidates[0])]
    while len(snapshots) < count:
        reduced = galerkin(np.linalg.qr(np.transpose(snapshots)).Q)
        worst = max(candidates, key=lambda mu: bound(reduced(*mu), *mu))
        snapshots.append(solve(*worst))
    return np.linalg.qr(np.transpose(snapshots)).Q


V, greedy_seconds = timed(lambda: greedy(12))


# %% tags=["hide-input"]
def energy(e):
    return np.sqrt(e @ (A[0] @ e) / n)


sizes = range(1, 13)
pod = np.linalg.svd(
    runs(nirb.latin_hypercube(parameters, 30)).values, full_matrices=False
).Vh.T
answers = {r: [galerkin(V[:, :r])(*mu) for mu in unseen.values] for r in sizes}
actual = np.array(
    [[energy(h - t) for h, t in zip(answers[r], truth, strict=True)] for r in sizes]
)
bounds = np.array(
    [
        [bound(h, *mu) for h, mu in zip(answers[r], unseen.values, strict=True)]
        for r in sizes
    ]
)
with_pod = [
    max(
        energy(galerkin(pod[:, :r])(*mu) - t)
        for mu, t in zip(unseen.values, truth, strict=True)
    )
    for r in sizes
]
assert (bounds >= actual).all()
figure, axes = plt.subplots(figsize=(6.5, 3.1))
axes.semilogy(sizes, bounds.max(axis=1), "C1--", label="greedy basis: bound")
axes.semilogy(sizes, actual.max(axis=1), "C1o-", label="greedy basis: error")
axes.semilogy(sizes, with_pod, "C0o-", label="POD of 30 runs: error")
axes.set(xlabel="basis functions", ylabel="worst error of 50, in the slope")
axes.legend()
show(
    figure,
    "Galerkin projection. The greedy basis needs one simulation for each function, and the POD all 30.",
    alt="Errors fall exponentially, with the bound just above them.",
)
say(
    f"The bound holds in all {bounds.size} cases, and is at most {sci((bounds / actual).max())} times the error."
)

# %% [markdown]
# That is hard to beat, but look at what it took: the solver's matrices, an affine form, and a proof. For the Richards equation or a salt
# dome there is no such form, and few of us can get at a production code's matrices.
#
# ## A physics-informed network
#
# A *physics-informed neural network* (PINN) needs no solver at all. It takes $x$ and the parameters as inputs, and is trained until the
# equation holds at many random points. The derivatives come from automatic differentiation. We multiply its output by $x(1 - x)$, so that
# the boundary conditions hold exactly.

# %%
import tensorflow as tf
from scipy.optimize import minimize

shapes = [(3, 24), (24,), (24, 24), (24,), (24, 1), (1,)]


def network(weights, x, a, b):
    parts = tf.split(weights, [np.prod(shape) for shape in shapes])
    W1, b1, W2, b2, W3, b3 = map(tf.reshape, parts, shapes)
    inputs = tf.stack(
        [4 * x - 2, tf.math.log(a) / 2.3, tf.math.log(b / 10) / 2.3], axis=1
    )
    return x * (1 - x) * (tf.tanh(tf.tanh(inputs @ W1 + b1) @ W2 + b2) @ W3 + b3)[:, 0]


points = nirb.random_design([nirb.Parameter("x", 0, 1), *parameters], 1000, seed=2)
px, pa, pb = (tf.constant(points[name].values) for name in points)


@tf.function(autograph=False)
def cost(weights):
    h = network(weights, px, pa, pb)
    flux = (1 + pa * lens(px, tf.exp)) * tf.gradients(h, px)[0]
    loss = tf.math.log(tf.reduce_mean((tf.gradients(flux, px)[0] - pb * h + 10) ** 2))
    return loss, tf.gradients(loss, weights)[0]


start = np.random.default_rng(0).normal(0, 0.3, sum(map(np.prod, shapes)))
options = {"maxiter": 4000 if chapter.full() else 1200, "maxcor": 30}
pinn, pinn_seconds = timed(
    lambda: minimize(
        lambda w: [v.numpy() for v in cost(w)],
        start,
        jac=True,
        method="L-BFGS-B",
        options=options,
    )
)

# %% [markdown]
# ## The four side by side
#
# The plain network and NIRB see only the output of 30 runs. The plain network is trained the conventional way, with Adam.

# %%
train, simulating = timed(lambda: runs(nirb.latin_hypercube(parameters, 30)))
adam = {"optimiser": "adam", "epochs": 3000, "members": 1}

nirb.fit(
    train, regressor="nn", settings=adam | {"epochs": 1}
)  # so that importing Keras is not timed
plain, plain_seconds = timed(
    lambda: nirb.fit(train, regressor="nn", basis=None, settings=adam)
)
model, nirb_seconds = timed(lambda: nirb.fit(train))

# %% tags=["hide-input"]
traced = tf.function(
    lambda a, b: network(pinn.x, x, a + 0 * x, b + 0 * x), autograph=False
)
methods = {
    "greedy Galerkin": (
        galerkin(V),
        12,
        greedy_seconds,
        "the matrices, in affine form",
        "a proven bound",
    ),
    "PINN": (
        lambda a, b: traced(np.array(a), np.array(b)).numpy(),
        0,
        pinn_seconds,
        "the equation",
        "none",
    ),
    "plain network": (
        lambda a, b: plain.evaluate([[a, b]])[0],
        30,
        simulating + plain_seconds,
        "output files",
        "from cross-validation",
    ),
    "NIRB": (
        lambda a, b: model.evaluate([[a, b]])[0],
        30,
        simulating + nirb_seconds,
        "output files",
        "from cross-validation",
    ),
}
rows = {}
for name, (predict, count, offline, needs, estimate) in methods.items():
    predict(1.0, 10.0)
    predicted, online = timed(
        lambda predict=predict: np.array([predict(*mu) for mu in unseen.values])
    )
    rows[name] = {
        "RMSE": np.sqrt(np.mean((predicted - truth) ** 2)),
        "runs": count,
        "offline": duration(offline),
        "online": duration(online / 50),
        "needs": needs,
        "error estimate": estimate,
    }
chapter.table_of_rows(rows)
order = sorted(rows, key=lambda name: rows[name]["RMSE"])
say(
    f"From the most accurate to the least: {', '.join(order)}. The head itself varies by {sci(truth.std(axis=0).mean())} between runs."
)
chapter.compare(
    "2023",
    {
        "The families of methods (Figs. 1 to 3, Table 1)": (
            "schematics and a list",
            "four of them run on one problem",
            "cannot be compared: no numbers",
        ),
        "Building time, PINN over NIRB (section 3.5)": (
            "expected to be larger",
            sci(pinn_seconds / (simulating + nirb_seconds)),
            chapter.verdict(
                pinn_seconds > simulating + nirb_seconds, "it is smaller here"
            ),
        ),
    },
)

# %% [markdown]
# This problem is a best case for Galerkin projection, and its simulations are nearly free, which hides the PINN's one advantage. What
# carries over is the trade: NIRB gives up the proof and some accuracy, and in return works with any program that writes a file.
#
# ## Where modes fail
#
# All but the PINN add up fixed patterns. The best that any $r$ patterns can do for a family of solutions is called its *Kolmogorov width*,
# and the singular values measure it. For diffusion it falls very fast. For a front whose *position* depends on the parameters it falls slowly,
# because positions that are more than the front's width apart look unlike each other. A smooth front's singular values still fall exponentially in the
# end, but each further digit costs more modes, the narrower the front is. For a true jump they fall only as a power.


# %%
def fronts(width, design):
    position = xr.DataArray(design.position.values, dims="sample", attrs=where.attrs)
    field = np.tanh((position - xr.DataArray(x, {"x": x})) / width) / 2 + 0.5
    return field.drop_attrs().assign_coords(position=position)


where = nirb.Parameter("position", 0.2, 0.8)
design = nirb.latin_hypercube([where], 40)
moving = {
    width: nirb.fit(fronts(width, design), modes=10, transform="none")
    for width in (0.1, 0.02, 0.002)
}

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.1))
for label, m in {
    "the aquifer": model,
    **{f"front of width {w}": m for w, m in moving.items()},
}.items():
    left.semilogy(
        1 + np.arange(len(m.singular_values)),
        m.singular_values / m.singular_values[0],
        label=label,
    )
left.set(xlabel="mode", ylabel="singular value over the first", ylim=(1e-9, 2))
figure.legend(loc="outside lower left", ncols=4)
right.plot(x, np.tanh((0.5 - x) / 0.002) / 2 + 0.5, "k", lw=1, label="truth")
right.plot(x, moving[0.002].predict({"position": 0.5}), "C3", label="10 modes")
right.set(xlabel="x", ylabel="concentration")
right.legend()
show(
    figure,
    "The sharper a moving front, the slower its singular values fall. The prediction rings, and leaves the physical range.",
    alt="Singular values that fall ever more slowly, and a step approximated by an overshooting wave.",
)

# %% [markdown]
# We turned off the library's bounds to show that. By default it would clip the overshoot, but the front would stay blurred.
# You can recognise such a problem before you have validated anything:
#
# - the singular values fall along a shallow line in this plot, or along a curve that flattens;
# - the modes that you need grow with the runs that you have, and the library warns of that;
# - the modes look like sine waves over the region that the front sweeps;
# - predictions overshoot beside the front.
#
# [Infiltration](04_infiltration.ipynb) is a mild case. In a severe one, predict something smoother, such as the time at which the front
# arrives, or move each snapshot so that the fronts line up.
#
# ## Summary
#
# - With access to a linear solver's matrices, Galerkin projection is the most accurate, and proves it.
# - A PINN needs no runs, and pays with a long and uncertain training.
# - NIRB needs only outputs, and a family of solutions that few patterns can hold.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Beyond the range · 10 minutes
# :label: sits-outside
#
# Ask the Galerkin model and NIRB for $b = 1000$, ten times the largest that they were built for. Which survives, and does the bound notice?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-outside
# :class: dropdown
# ```

# %% tags=["solution"]
exact, projected = solve(1, 1000), galerkin(V)(1, 1000)
regressed = model.evaluate([[1, 1000]], extrapolate=True)[0]
say(
    f"Relative errors: Galerkin {sci(energy(projected - exact) / energy(exact))}, with a bound of {sci(bound(projected, 1, 1000) / energy(exact))}; "
    f"NIRB {sci(energy(regressed - exact) / energy(exact))}."
)

# %% [markdown] tags=["solution"]
# The equation still chooses sensible coefficients out there. A regression has nothing to go by.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Borrow the bound · 15 minutes
# :label: sits-bound
#
# The bound holds for *any* approximate solution. Apply it to NIRB's predictions for the 50 unseen runs.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-bound
# :class: dropdown
# ```

# %% tags=["solution"]
pairs = zip(model.evaluate(unseen.values), truth, unseen.values, strict=True)
ratio = np.array([bound(h, *mu) / energy(h - t) for h, t, mu in pairs])
say(f"The bound is {ratio.min():.1f} to {ratio.max():.1f} times NIRB's true error.")

# %% [markdown] tags=["solution"]
# If your solver can report the residual of a given field, you can certify a prediction at the cost of about one iteration.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Line the fronts up · a small project
# :label: sits-align
#
# For the sharpest front, find each snapshot's position from the data, fit a surrogate of that one number, and predict by shifting a
# snapshot. Compare with the best that 39 modes can do.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} sits-align
# :class: dropdown
# ```

# %% tags=["solution"]
known, fresh = fronts(0.002, design), fronts(0.002, nirb.random_design([where], 20))
located = known.integrate("x")  # the area under a front is its position
shift = nirb.fit(located).predict(fresh) - located[0].item()
shifted = np.array([np.interp(x - s, x, known[0]) for s in shift.values])

direct = nirb.fit(known, modes=39).validate(fresh).rmse
say(
    f"The error is {sci(direct)} with 39 modes, and {sci(np.sqrt(np.mean((shifted - fresh.values) ** 2)))} with one shifted snapshot."
)

# %% [markdown] tags=["solution"]
# The family has only one degree of freedom, but it is not a *linear* one. Knowing what moves is worth more than any number of modes.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
