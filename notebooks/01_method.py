# %% [markdown]
# # The method from scratch
#
# How hot is it five kilometres under a sedimentary basin? The heat equation will tell us, if we
# know how well the rocks conduct and how much heat they produce. We do not. We know ranges, and so
# the honest answer is not one simulation but thousands, one for each plausible set of values.
#
# When a simulation takes hours, thousands are out of reach. This chapter builds the way out: a
# [*surrogate*](../book/glossary.md#surrogate), which learns from a few dozen simulations and then imitates the simulator in
# microseconds. We write every step in plain NumPy, on a problem small enough to hold in one's head.
#
# ```{admonition} What you will learn
# - How the singular value decomposition finds the few patterns of which all solutions are made.
# - How a regression from parameters to the coefficients of those patterns replaces the simulator.
# - How to measure a surrogate's error, and to tell which of those two steps causes it.
# - When the simulations that a surrogate needs pay for themselves.
#
# You need Python, some linear algebra, and to have met the heat equation.
# ```

# %% [markdown]
# Every chapter begins by importing a few helpers that put figures, tables and sentences on the page. The cells that
# only draw are folded away, and the open ones run without them. You may change any value in an open cell and run the
# chapter again. Sentences that quote a result then follow your run, and a note appears where the fixed text no longer fits it.

# %%
import time

import matplotlib.pyplot as plt

from nirb_tools import chapter
from nirb_tools.chapter import duration, say, sci, show, table

chapter.begin()

# %% [markdown]
# ## A simulator
#
# Our model is a vertical section through the upper crust. Heat enters it from below, and more is made inside by the
# decay of uranium, thorium and potassium, in which granites are rich. All of that heat must leave through the surface.
# A basin of poorly conducting sediment lies in its way like a blanket, so the rock beneath is warmer than elsewhere.
# That is why such places are explored for geothermal energy. At steady state the temperature $T$ obeys
#
# $$
# -\nabla \cdot (k \nabla T) = H .
# $$ (heat)
#
# Here $k$ is the thermal conductivity, and $-k \nabla T$ is the flow of heat, from warm to cold. Its divergence is the heat that
# leaves a small volume, and must equal the heat $H$ that is produced there. The surface has a fixed temperature, the
# base receives a fixed heat flow, and the sides are insulated.
#
# We treat three numbers as uncertain: the conductivities of the basin and of the granite, and the granite's heat production.
# These are the *parameters*, which we collect in a vector $\mu$. Each has a range from `low` to `high`. All values are our choice.

# %%
import numpy as np

names = ["k_basin", "k_granite", "heat_granite"]  # W/m/K, W/m/K, µW/m³
low = np.array([1.0, 2.0, 1.0])
high = np.array([3.0, 4.5, 8.0])

k_crust, heat_crust = 2.5, 1.0  # of all other rock, in W/m/K and µW/m³
T_surface, q_base = 10.0, 0.04  # °C and W/m²

nz, nx, h = 40, 120, 500.0  # the numbers of square cells, and their size in m
depth, x = (np.mgrid[:nz, :nx] + 0.5) * h / 1000  # km
basin = depth < 6 * (1 - ((x - 22) / 16) ** 2)
granite = ((x - 38) / 11) ** 2 + ((depth - 9) / 4) ** 2 < 1

# %% [markdown]
# The solver balances the heat that crosses the four faces of each cell. You may skip its details,
# because the method will never look inside it. That is what *non-intrusive* means: parameters go
# in, a field comes out, and the simulator could as well be someone else's compiled program.

# %%
from scipy import sparse
from scipy.sparse.linalg import spsolve

# Each row of these matrices picks the two cells on either side of one face.
cells = np.arange(nz * nx).reshape(nz, nx)
identity = sparse.eye_array(nz * nx, format="csr")
before = identity[np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()]]
after = identity[np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]]


def simulator(k_basin, k_granite, heat_granite, granite=granite):
    """Steady temperature in °C, as one vector with a value for each cell."""
    k = np.select([basin, granite], [k_basin, k_granite], k_crust).ravel()
    heat = np.where(granite, heat_granite, heat_crust) * 1e-6 * h**2
    heat[-1] += q_base * h
    faces = sparse.diags_array(2 / (before @ (1 / k) + after @ (1 / k)))
    surface = sparse.diags_array(2 * k * (cells.ravel() < nx))
    return T_surface + spsolve(
        (after - before).T @ faces @ (after - before) + surface, heat.ravel()
    )


# %% tags=["hide-input"]
wide, deep = nx * h / 1000, nz * h / 1000


def section(axes, values, **style):
    image = axes.imshow(values.reshape(nz, nx), extent=(0, wide, deep, 0), **style)
    axes.contour(x, depth, basin | granite, [0.5], colors="0.15", linewidths=0.6)
    return image


def centred(limit):
    return {"cmap": "cmc.vik", "vmin": -limit, "vmax": limit}


def label(figure):
    figure.supxlabel("distance (km)", fontsize=10)
    figure.supylabel("depth (km)", fontsize=10)


example = simulator(low[0], k_crust, high[2])
figure, axes = plt.subplots(figsize=(8, 3.1))
figure.colorbar(
    section(axes, example, cmap="cmc.lipari"), label="temperature (°C)", shrink=0.9
)
axes.contour(
    x, depth, example.reshape(nz, nx), range(100, 600, 100), colors="w", linewidths=0.5
)
boxed = {"ha": "center", "va": "center", "bbox": {"fc": "w", "ec": "none", "pad": 2}}
for word, body in {"basin": basin, "granite": granite}.items():
    if body.any():
        axes.text(x[body].mean(), depth[body].mean(), word, **boxed)
for side in (0.025, 0.975):
    axes.text(side * wide, deep / 2, "insulated", rotation=90, **boxed)
for along in np.array([0.15, 0.25, 0.75, 0.85]) * wide:
    axes.annotate(
        "", (along, 0.83 * deep), (along, deep), arrowprops={"arrowstyle": "->"}
    )
axes.text(wide / 2, 0.93 * deep, f"heat flow of {1e3 * q_base:g} mW/m²", **boxed)
axes.set(
    xlabel="distance (km)", ylabel="depth (km)", title=f"surface at {T_surface:g} °C"
)
show(
    figure,
    "The model with its boundary conditions, and one run with a poorly conducting basin and a very "
    "radioactive granite. The white isotherms are 100 °C apart.",
    alt="Section of temperature rising with depth, with the outlines of a basin and a granite.",
)

# %% [markdown]
# The isotherms crowd together in the basin, because a poor conductor needs a steep gradient to pass the same heat. Below the basin
# and around the granite they bulge upwards. We want that whole picture, for any values of the parameters.
#
# A surrogate can be no better than its simulator, so we check ours first. If the basin and the
# granite are like the rock around them, the temperature depends on depth $z$ alone. Equation {eq}`heat` is then $-k\, T'' = H$. The heat that rises through the depth $z$
# is what enters at the base plus all that is made below $z$, so $k\, T' = q + H (D - z)$. Integrating that from the surface gives a parabola,
#
# $$
# T = T_0 + \frac{q + H D}{k}\, z - \frac{H}{2k}\, z^2 ,
# $$ (geotherm)
#
# with $T_0$ the temperature of the surface, $q$ the heat flow into the base and $D$ the model's thickness.

# %%
z, H = depth.ravel() * 1000, heat_crust * 1e-6
exact = T_surface + (q_base + H * nz * h) * z / k_crust - H * z**2 / (2 * k_crust)
misfit = abs(simulator(k_crust, k_crust, heat_crust) - exact).max()

# %% tags=["hide-input"]
say(
    f"The solver is within {sci(misfit)} °C of it, where temperatures reach {exact.max():.0f} °C."
)

# %% [markdown]
# ## Step 1: choose the runs
#
# We need two sets of runs, and they have different jobs.
#
# The **training runs** teach the surrogate. Each is expensive, so none should repeat what another
# has told us. A [*Latin hypercube*](../book/glossary.md#latin-hypercube)
# ([McKay et al., 1979](https://doi.org/10.1080/00401706.1979.10489755)) cuts every parameter's range into as many slices as there are
# runs, and uses each slice exactly once. If one parameter turns out not to matter, the runs still
# cover the others evenly, which a regular grid would not do.
#
# The [**validation runs**](../book/glossary.md#validation-runs) judge the surrogate. They stand in for the questions that it will be asked
# later, so they are drawn the way those questions arise: independently, at random, clumps and gaps
# and all. The surrogate's average error on them is then a fair sample of what a user will meet, and we
# can always add more of them. They must play no part in building the surrogate, not even in
# choosing between two versions of it, or the estimate flatters us.
#
# In the code, each parameter's slices are shuffled, and each run lands at a random place within its slice. A set of runs is an array
# with a row for each run and a column for each parameter.

# %%
rng = np.random.default_rng(0)


def hypercube(runs):
    slices = np.column_stack([rng.permutation(runs) for _ in names])
    return low + (high - low) * (slices + rng.random(slices.shape)) / runs


mu_train = hypercube(40)
mu_valid = rng.uniform(low, high, size=(40, 3))

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True)
designs = {
    "training: Latin hypercube": mu_train,
    "validation: independent draws": mu_valid,
}
for axes, (title, design), colour in zip(
    panels, designs.items(), ("C0", "C1"), strict=True
):
    axes.plot(design[:, 0], design[:, 2], "o", color=colour)
    edge = low - 0.04 * (high - low)
    axes.plot(design[:, 0], np.full(len(design), edge[2]), "|", color=colour, ms=8)
    axes.plot(np.full(len(design), edge[0]), design[:, 2], "_", color=colour, ms=8)
    axes.set(title=title, xlabel="conductivity of the basin (W/m/K)")
panels[0].set_ylabel("heat of the granite (µW/m³)")
show(
    figure,
    "The two designs, in two of the three parameters. The ticks project the runs onto each axis.",
    alt="Two scatter plots of runs, with evenly and unevenly spaced ticks on their axes.",
)

# %% [markdown]
# A list of parameter sets to run is called a *design*. As clouds of points, the two look much alike. The difference shows in the
# ticks: the hypercube's leave no wide gap on any axis, while the random ones bunch.
#
# ## Step 2: collect snapshots
#
# A simulated field is called a [*snapshot*](../book/glossary.md#snapshot), and we write it $u$ whatever its physics. We stack the $N$ training snapshots as
# the rows of a matrix, with a column for each cell, and subtract their mean $u_0$. That [*static part*](../book/glossary.md#static-part) is the same in every
# run, so there is nothing in it to learn. We call what remains the snapshot matrix $X$. This is the only step that calls the simulator.

# %%
start = time.process_time()
u_train = np.array([simulator(*mu) for mu in mu_train])
seconds_per_run = (time.process_time() - start) / len(mu_train)
u_valid = np.array([simulator(*mu) for mu in mu_valid])

static = u_train.mean(axis=0)
snapshots = u_train - static
snapshots.shape

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(8, 2.6), sharex=True, sharey=True)
for number, axes in zip(range(len(snapshots)), panels.flat, strict=False):
    image = section(axes, snapshots[number], **centred(abs(snapshots[:6]).max()))
    axes.set_title("μ = ({:.1f}, {:.1f}, {:.1f})".format(*mu_train[number]))
figure.colorbar(image, ax=panels, label="less the mean (°C)")
label(figure)
show(
    figure,
    "The first snapshots, less the mean of all.",
    alt="Six sections with warm or cold patches under the basin and around the granite.",
)

# %% [markdown]
# Each snapshot has a number for every cell, but those do not look like so many independent facts. All panels show
# the same two or three blobs, in different amounts. The method rests on that observation.
#
# ## Step 3: find the modes
#
# We want a few fixed patterns $\psi_i$, the [*modes*](../book/glossary.md#mode), such that every solution is nearly a weighted
# sum of them:
#
# $$
# u(x; \mu) \approx u_0(x) + \sum_{i=1}^{r} \alpha_i(\mu)\, \psi_i(x) .
# $$ (nirb)
#
# All that depends on position $x$ is in the modes, and all that depends on the parameters is in the
# $r$ [*coefficients*](../book/glossary.md#coefficient) $\alpha_i$. The [singular value decomposition](../book/glossary.md#svd) (SVD) finds the best such modes. It writes any matrix as a product,
#
# $$
# X = U \Sigma V^T ,
# $$ (svd)
#
# in which the rows of $V^T$ are *orthonormal*: each has the length one, and is perpendicular to all others. So are the columns of $U$. The matrix $\Sigma$ is
# diagonal, and holds the *singular values* $\sigma_1 \ge \sigma_2 \ge \dots \ge 0$. Read row by row, {eq}`svd` says that each snapshot is a sum of the rows of $V^T$,
# with the factors in its own row of $U \Sigma$. So the rows of $V^T$ are our modes, and $U \Sigma$ holds the coefficients of the training runs.
# With $N$ snapshots, and more cells than that, $U$ and $\Sigma$ are $N \times N$. The matrix $V^T$ has the shape of $X$: it holds $N$ modes, each with a value for every cell.
#
# Used like this, the SVD is called the [*proper orthogonal decomposition*](../book/glossary.md#pod) (POD). Taking it from snapshots of a flow goes back to
# [Sirovich (1987)](https://doi.org/10.1090/qam/910462). Statisticians know it as principal components, and climate scientists as empirical orthogonal functions.

# %%
U, sigma, Vt = np.linalg.svd(snapshots, full_matrices=False)

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(8, 2.6), sharex=True, sharey=True)
for number, axes in zip(range(len(Vt)), panels.flat, strict=False):
    image = section(axes, Vt[number] / abs(Vt[number]).max(), **centred(1))
    axes.set_title(f"mode {number + 1}: σ = {sci(sigma[number])} °C")
figure.colorbar(image, ax=panels, label="over its largest value")
label(figure)
show(
    figure,
    "The first modes and their singular values. A mode's sign means nothing: its coefficient can "
    "have either.",
    alt="Six sections, from one broad blob to small patterns that hug the basin and the granite.",
)
one_sided = abs(Vt[:2].sum(axis=1)) / abs(Vt[:2]).sum(axis=1)
chapter.expect(
    one_sided[0] > 0.9 > one_sided[1],
    "the first mode has one sign, and the second has two",
)

# %% [markdown]
# The first mode warms or cools the whole deep crust, as either body can. The second tilts that
# warmth from under the basin to the granite, and so tells the two causes apart. Later modes make
# ever finer corrections along the bodies' edges, where heat is refracted.
#
# The singular value $\sigma_i$ says how much of the snapshots lies in mode $i$: its square is the sum of that mode's squared coefficients over all runs. Thousands of degrees are no mistake.
# A mode has the length one and is spread over thousands of cells, so its values are about a hundredth, and its coefficients must be large to make up for that.
#
# If we keep $r$
# modes, the squared errors of all snapshots add up to exactly $\sum_{i>r} \sigma_i^2$, and no other
# $r$ patterns do better ([Eckart and Young, 1936](https://doi.org/10.1007/BF02288367)). So we can choose $r$ before we fit anything: keep the fewest modes for
# which the relative error is within a [*tolerance*](../book/glossary.md#tolerance) $\varepsilon$,
#
# $$
# \sqrt{\frac{\sum_{i>r} \sigma_i^2}{\sum_{i} \sigma_i^2}} \le \varepsilon .
# $$ (tolerance)
#
# Below, `left_out[r]` is the left side of that inequality. Because the modes are orthonormal, a snapshot's coefficient is simply its dot
# product with the mode. That is called *projecting* it onto the mode.

# %%
squares_left = np.array([np.sum(sigma[kept:] ** 2) for kept in range(len(sigma))])
left_out = np.sqrt(squares_left / np.sum(sigma**2))
tolerance = 1e-4
r = np.count_nonzero(left_out > tolerance)
modes = Vt[:r]
alpha_train = snapshots @ modes.T  # a row for each run, a column for each mode

# %% tags=["hide-input"]
say(
    f"A tolerance of {tolerance:g} gives ***r* = {r}**. That many coefficients now stand for a run's {nz * nx:,} temperatures."
)

# %% [markdown]
# ### Like Fourier, but made to measure
#
# Equation {eq}`nirb` has the form of a Fourier series: fixed, orthogonal patterns, and coefficients that
# are found by projecting onto them. The difference is where the patterns come from. Cosines are
# chosen before we have seen the problem, and can represent any field at all. POD modes are cut to
# fit this one family of solutions, and can represent little else. Let us give both the same
# snapshots, and let Fourier keep whichever cosines serve it best. SciPy's `dctn` projects each snapshot onto as many cosine patterns as there are cells.
# A cosine's *energy*, the sum of its squared coefficients, plays the part of $\sigma_i^2$.

# %%
from scipy.fft import dctn

cosine_coefficients = dctn(snapshots.reshape(-1, nz, nx), axes=(1, 2), norm="ortho")
energy = np.sort(np.sum(cosine_coefficients**2, axis=0).ravel())  # weakest first
fourier_left_out = np.sqrt(np.cumsum(energy)[::-1] / energy.sum())

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 3.2))
axes.loglog(range(1, len(left_out)), left_out[1:], "o-", label="POD modes")
axes.loglog(range(1, nz * nx), fourier_left_out[1:], label="the best cosines")
axes.axhline(tolerance, color="0.5", ls=":", label="tolerance")
axes.set(xlabel="patterns kept", ylabel="relative error", ylim=(1e-7, 1))
axes.legend()
show(
    figure,
    "The relative error that is left in the training snapshots, against the number of patterns kept.",
    alt="The POD error falls steeply within ten modes; the cosines' falls slowly over thousands.",
)
say(
    f"To meet the tolerance, the POD needs {r} of its patterns, and Fourier {np.count_nonzero(fourier_left_out > tolerance):,}."
)

# %% [markdown]
# Cosines know nothing of the basin's and the granite's outlines, and must build every kink there from many waves. The modes have those kinks
# built in. The cosines' error plunges only at the very end, where we keep them all and so compress nothing.
# How steeply the modes' error falls is the first thing to look at in any new problem, since the method works only if a few modes are enough.
#
# ## Step 4: learn the coefficients
#
# The modes can compress a run that we already have. To predict one that we do not have, we need its
# coefficients. The classical, [*intrusive*](../book/glossary.md#intrusive) reduced basis method gets them by putting {eq}`nirb` into the
# governing equation, which takes access to the solver's matrices. The [non-intrusive reduced basis method](../book/glossary.md#nirb) (NIRB), in the form that
# [Hesthaven and Ubbiali (2018)](https://doi.org/10.1016/j.jcp.2018.02.037) gave it, treats this as a *regression*: we know the coefficients at $N$ values
# of $\mu$, and fit a function through them.

# %% tags=["hide-input"]
meanings = [
    "k of the basin (W/m/K)",
    "k of the granite (W/m/K)",
    "H of the granite (µW/m³)",
]
figure, panels = plt.subplots(1, 3, figsize=(8, 3.3))
for number, axes in enumerate(panels):
    amounts = snapshots @ Vt[number]
    *_, second, first = np.argsort(abs(np.corrcoef(amounts, mu_train.T)[0, 1:]))
    dots = axes.scatter(mu_train[:, first], amounts, c=mu_train[:, second], s=18)
    axes.set(title=f"mode {number + 1}", xlabel=meanings[first])
    figure.colorbar(dots, label=meanings[second], location="bottom", shrink=0.8)
panels[0].set_ylabel("coefficient (°C)")
show(
    figure,
    "The first three coefficients of the training runs, each against the two parameters that it follows most closely.",
    alt="Three scatter plots in which the coefficients change smoothly along the axis and with the colour.",
)

# %% [markdown]
# Each coefficient changes steadily along the axis, and with the colour. What scatter is left comes from the parameter that is not shown. So runs with similar parameters have
# similar coefficients, and that is all that a regression needs.
#
# Any method of regression, or *regressor*, will do. The papers that this book reproduces use neural networks and Gaussian
# processes ([Degen et al., 2023](https://doi.org/10.5194/gmd-16-7375-2023); [Degen et al., 2025](https://doi.org/10.5194/gmd-18-9219-2025)). Here we take the simplest, a polynomial in the three
# parameters. Its terms, the *monomials*, are all products of their powers up to some degree, such as $\mu_1^2 \mu_3$. Each coefficient $\alpha_i$ gets its own
# factor for each term, and least squares finds them all at once. That takes at least as many runs as there are terms, which is twenty for a cubic.
#
# In the code, each row of `powers` holds the three exponents of one term, such as (2, 0, 1) for $\mu_1^2 \mu_3$. The function `monomials` scales the parameters to lie between −½ and ½, and
# returns a row for each run and a column for each term. Least squares then finds the matrix `factors` that brings `monomials(mu_train) @ factors` closest to `alpha_train`.

# %%
from itertools import product

degree = 3
powers = np.array([p for p in product(range(degree + 1), repeat=3) if sum(p) <= degree])


def monomials(mu):
    scaled = (mu - (low + high) / 2) / (high - low)
    return np.stack([np.prod(scaled**p, axis=-1) for p in powers], axis=-1)


factors = np.linalg.lstsq(monomials(mu_train), alpha_train)[0]


def surrogate(mu):
    return static + monomials(mu) @ factors @ modes


# %% [markdown]
# That last line is the whole surrogate. Notice what it inherits. Whatever coefficients the regression
# gives, the answer is a combination of real solutions. It has their smoothness, and their kinks in
# the right places. It also obeys any linear condition that all of them share. For instance, every run has the same surface temperature, so the static part has it too, every mode is zero there, and no
# coefficient can change it. But the answer is not made to obey the heat equation itself.
#
# ## Step 5: validate
#
# We measure errors by their root mean square over all cells and runs, the [RMSE](../book/glossary.md#rmse). To know whether it is small, we need a rival. The
# [*baseline*](../book/glossary.md#baseline) is the error of a model that has learnt nothing, and always answers with the mean.
#
# The surrogate's error has two sources. [*Truncation*](../book/glossary.md#truncation-error) is the part of a run that the modes cannot represent, even
# with perfect coefficients, which we find by projecting that run. [*Regression* error](../book/glossary.md#regression-error) comes from wrong coefficients. The first is perpendicular to
# the modes and the second lies along them. By Pythagoras their squares add up to the square of the total, and the larger one
# tells us what to improve.


# %%
def rms(values, axis=None):
    return np.sqrt(np.mean(values**2, axis=axis))


predicted = surrogate(mu_valid)
best_possible = static + (u_valid - static) @ modes.T @ modes

errors = {
    "always answering with the mean": rms(static - u_valid),
    "surrogate, on the training runs": rms(surrogate(mu_train) - u_train),
    "surrogate, on the validation runs": rms(predicted - u_valid),
    "of which truncation": rms(best_possible - u_valid),
    "of which regression": rms(predicted - best_possible),
}

# %% tags=["hide-input"]
table({"": list(errors), "root mean square error (°C)": list(errors.values())})
baseline, trained, validated, truncation, regression = errors.values()
say(
    f"The baseline's error is {sci(baseline / validated)} times the surrogate's. The error on new runs is "
    f"{validated / trained:.1f} times that on the training runs. A training error says little, since the surrogate was fitted to those very runs. "
    + (
        f"Regression costs {sci(regression / truncation)} times as much as truncation, so a better regressor would gain more than further modes."
        if regression > truncation
        else f"Truncation costs {sci(truncation / regression)} times as much as regression, so the first cure is a smaller tolerance, which keeps more modes."
    )
)

worst = np.argmax(rms(predicted - u_valid, axis=1))
figure, panels = plt.subplots(3, figsize=(6, 5.4), sharex=True)
scale = centred(abs(u_valid[worst] - static).max())
image = section(panels[0], u_valid[worst] - static, **scale)
section(panels[1], predicted[worst] - static, **scale)
figure.colorbar(image, ax=panels[:2], label="temperature less the mean (°C)")
error = predicted[worst] - u_valid[worst]
figure.colorbar(
    section(panels[2], error, **centred(abs(error).max())), label="error (°C)", aspect=9
)
for axes, title in zip(
    panels, ("simulator", "surrogate", "surrogate less simulator"), strict=True
):
    axes.set(title=title, ylabel="depth (km)")
panels[2].set_xlabel("distance (km)")
show(
    figure,
    "The worst of the validation runs, at μ = ({:.2f}, {:.2f}, {:.2f}). ".format(
        *mu_valid[worst]
    )
    + "The error has a scale of its own.",
    alt="Simulated and predicted sections that look alike, and their much smaller difference.",
)
position = (mu_valid[worst] - low) / (high - low)
say(
    f"An average can hide a bad case, so always look at the worst run. Its largest error is {sci(abs(error).max())} °C. "
    + (
        "This run lies near the edge of the ranges, where the regression has training runs on one side only. "
        if abs(position - 0.5).max() > 0.4
        else ""
    )
    + (
        "Its error is a broad pattern, because wrong coefficients add wrong amounts of the modes."
        if regression > truncation
        else "Its error has the shapes of the modes that we dropped."
    )
)

# %% [markdown]
# ## The same with the library
#
# The rest of the book uses a small library, `nirb_core`, for these steps. It takes a *snapshot
# set*, which is an array of the package xarray. That is a NumPy array whose axes (*dimensions*) have names, and carry labels (*coordinates*), such as the depth of each row of cells.
# In a snapshot set the dimension `sample` counts the runs, and each parameter is a coordinate along it. So the runs and their parameters travel together.

# %%
import xarray as xr


def snapshot_set(mu, u):
    coords = {"depth": depth[:, 0], "x": x[0]}
    for i, name in enumerate(names):
        coords[name] = ("sample", mu[:, i], {"parameter_range": (low[i], high[i])})
    dims = ("sample", "depth", "x")
    return xr.DataArray(
        u.reshape(-1, nz, nx), coords, dims, "temperature", {"units": "°C"}
    )


train, validation = snapshot_set(mu_train, u_train), snapshot_set(mu_valid, u_valid)

# %%
import nirb_core as nirb

same = nirb.fit(
    train, modes=int(r), regressor="polynomial", settings={"degree": degree}
)
report = same.validate(validation)

# %% tags=["hide-input"]
difference = abs(same.evaluate(mu_valid) - predicted)
say(
    f"The library's validation error is {sci(report.rmse, 3)} °C, and ours was {sci(validated, 3)}. The two predictions differ "
    f"by {sci(difference.max(), 1)} °C at most."
)
chapter.expect(difference.max() < 1e-3, "the library and our own code agree")

# %% [markdown]
# It is the same method, and what difference there is comes from rounding. The library keeps these modes in *single precision*, with about seven digits in place of sixteen.
#
# Left to itself, the library chooses the number of modes, and fits a [*Gaussian process*](../book/glossary.md#gaussian-process) to each
# coefficient. A Gaussian process assumes no formula. It assumes that runs with similar parameters have
# similar coefficients, learns from the training runs how near is "similar" for each parameter, and
# predicts with the weighted sum of the training runs that is best under that assumption. [The next chapter](02_gaussian_processes.ipynb) builds one from scratch.
# A model prints a summary of what it chose.

# %%
model = nirb.fit(train)
model

# %% [markdown]
# The summary calls the modes *maps*, and gives the left side of {eq}`tolerance` for their number. Its regressor is named by its kernels, which the next chapter explains. A line with `scales`
# lists the parameters whose logarithms the library found easier to fit.
#
# Now we can answer the opening question. We draw thousands of parameter sets, taking every value in a range to be as plausible as any other. We predict the whole section for each, and `interp` reads
# off the temperature under the middle of the basin.

# %%
plausible = nirb.random_design(model.inputs, 2000)
temperatures = model.predict(plausible).interp(x=22, depth=5)  # km

# %% tags=["hide-input"]
default_error = float(model.validate(validation).rmse)
coolest, median, hottest = temperatures.quantile([0.05, 0.5, 0.95]).values
say(
    f"At a depth of {temperatures.depth:g} km, the median of {len(plausible):,} answers is **{median:.0f} °C**, and nine in ten lie between {coolest:.0f} and {hottest:.0f} °C. "
    f"That spread is our ignorance of the rocks. The surrogate's own error is {sci(default_error)} °C on the validation runs, "
    f"where the polynomial had {sci(validated)} °C."
)

# %% [markdown]
# ## Offline and online
#
# The method moves cost in time. The [*offline*](../book/glossary.md#offline-online) stage, paid once, is the simulations and the fit. The
# *online* stage, paid for each question, is one regression and one matrix product. Its cost has
# nothing to do with how hard the equation was to solve.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(8, 3.9))
axes.set(xlim=(0, 100), ylim=(0, 50))
axes.axis("off")


def thumbnail(left, bottom, width, height):
    return axes.inset_axes(
        (left, bottom, width, height), transform=axes.transData, xticks=[], yticks=[]
    )


def arrow(start, end, words=""):
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.3"})
    middle = np.mean([start, end], axis=0)
    axes.text(middle[0], middle[1] + 0.8, words, ha="center", fontsize=8)


titles = {
    (7, 43): "1. choose the runs",
    (33, 43): "2. collect snapshots",
    (61, 43): "3. find the modes",
    (89, 43): "4. learn the coefficients",
    (7, 17): "a question",
    (47, 17): "its coefficients",
    (87, 17): "the answer",
}
for place, title in titles.items():
    axes.text(*place, title, ha="center", fontsize=9)
axes.text(0, 48, "Offline, once", color="C0", weight="bold")
axes.text(0, 21.5, "Online, for each question", color="C1", weight="bold")
axes.axhline(25.5, color="0.8", lw=0.8)

thumbnail(0, 28, 14, 13).plot(mu_train[:, 0], mu_train[:, 2], ".", ms=4)
for i in range(3):
    snapshot = thumbnail(23 + 2 * i, 35 - 3.5 * i, 16, 6)
    section(snapshot, snapshots[i], **centred(abs(snapshots[:3]).max()))
    mode = thumbnail(55 - 2 * i, 28 + 3.5 * i, 16, 6)
    mode.set_zorder(9 - i)
    section(mode, Vt[i], **centred(abs(Vt[i]).max()))
thumbnail(81, 28, 16, 13).scatter(mu_train[:, 0], snapshots @ Vt[0], 6, mu_train[:, 2])
arrow((14.5, 34.5), (22.5, 34.5), "simulate")
arrow((43.5, 34.5), (50.5, 34.5), "SVD")
arrow((72, 34.5), (80.5, 34.5), "regress")

question = mu_valid[0]
axes.text(
    7, 9, "μ = ({:.1f}, {:.1f}, {:.1f})".format(*question), ha="center", va="center"
)
bars = thumbnail(38, 3, 18, 12)
bars.bar(range(min(r, 6)), (monomials(question) @ factors)[:6], color="C1")
bars.axhline(0, color="0.3", lw=0.6)
section(thumbnail(74, 3, 26, 12), surrogate(question), cmap="cmc.lipari")
arrow((18, 9), (37, 9), "the regression")
arrow((57, 9), (73, 9), "add up the modes")
show(
    figure,
    "The whole method, with this chapter's own data. Only the first arrow calls the simulator.",
    alt="Above, a design leads to snapshots, modes and a regression. Below, parameters lead to coefficients, and those to a field.",
)

# %% [markdown]
# The upper row is steps 1 to 4, and the lower row is our function `surrogate`. When is the detour worth it? Let a simulation take the time $t_\text{run}$, the fit $t_\text{fit}$ and a
# prediction $t_\text{online}$. Answering $n$ questions costs $n\, t_\text{run}$ with the simulator. With the surrogate it costs $N t_\text{run} + t_\text{fit} + n\, t_\text{online}$, where $N$ now counts the
# validation runs too. The two are equal after
#
# $$
# n = \frac{N\, t_\text{run} + t_\text{fit}}{t_\text{run} - t_\text{online}}
# $$
#
# questions. For any serious simulator the other two times are negligible, and $n \approx N$.

# %%
start = time.process_time()
nirb.fit(train)
fit_seconds = time.process_time() - start

# The first call loads compiled code, so we do not time it.
model.evaluate(mu_valid[:1])
start = time.process_time()
for mu in plausible.values:
    model.evaluate([mu])  # like predict, on plain arrays
online_seconds = (time.process_time() - start) / len(plausible)

# %% tags=["hide-input"]
offline_seconds = (len(mu_train) + len(mu_valid)) * seconds_per_run + fit_seconds
break_even = offline_seconds / (seconds_per_run - online_seconds)
questions = np.logspace(0, 6, 100)
figure, axes = plt.subplots(figsize=(6.5, 3.2))
axes.loglog(questions, questions * seconds_per_run, "C1", label="simulator")
axes.loglog(
    questions, offline_seconds + questions * online_seconds, "C0", label="surrogate"
)
axes.axvline(break_even, color="0.5", ls=":", label="break-even")
axes.set(xlabel="fields asked for", ylabel="total CPU time (s)")
axes.legend()
show(
    figure,
    "The total cost of answering many questions. The surrogate's starts at the offline cost.",
    alt="The simulator's cost rises steadily and crosses the surrogate's nearly flat curve.",
)
say(
    f"A simulation takes {duration(seconds_per_run)} here, the fit {duration(fit_seconds)} and a "
    f"prediction {duration(online_seconds)}. So the surrogate is ahead "
    f"after about {sci(break_even)} questions. For fewer than that, just run the simulator."
)

# %% [markdown]
# The simulator's cost grows with every question. The surrogate's stays flat until its predictions, taken together, cost as much as its training did.
# Far to the right, the gap between the lines is the ratio of a simulation's time to a prediction's.
#
# ## Summary
#
# - A surrogate is a static part plus a few modes, with coefficients that are regressed on the parameters.
# - The modes come from the SVD of the snapshots. The singular values say beforehand how many are
#   needed, and whether the problem suits the method at all.
# - Training runs are spread evenly, to teach the most. Validation runs are independent draws, and
#   are used for nothing else.
# - Error splits into truncation and regression. Improve the larger.
# - The simulator is only ever called, so it can be any program.
#
# The next two chapters build the regressors that the book uses, [Gaussian processes](02_gaussian_processes.ipynb) and [networks](03_networks.ipynb).
# If you know both, go on to [infiltration](04_infiltration.ipynb), which takes the same five steps on a nonlinear problem that changes with time.
#
# ## Further reading
#
# - [Hesthaven and Ubbiali (2018)](https://doi.org/10.1016/j.jcp.2018.02.037) join the POD to a neural network, and
#   [Guo and Hesthaven (2018)](https://doi.org/10.1016/j.cma.2018.07.017) to Gaussian processes.
# - [Hesthaven, Rozza and Stamm (2016)](https://doi.org/10.1007/978-3-319-22470-1) is a short book on the intrusive method, whose errors can be bounded by proof.
# - [Benner, Gugercin and Willcox (2015)](https://doi.org/10.1137/130932715) survey the wider family of methods that project a model onto a few patterns.
# - [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) explain why NIRB suits geoscience, where data are few and simulators are large.
#
# ## Exercises
#
# ```{exercise} Counting modes · pencil and paper, 15 minutes
# :label: method-counting
#
# 1. Let the whole crust be one rock, whose $k$ and $H$ are uncertain, so that {eq}`geotherm` holds. How many modes reproduce every run exactly?
#    Are their coefficients linear in the parameters? Does an uncertain heat flow $q$ need another mode?
# 2. Some snapshots have the singular values 100, 10, 1 and 0.1. How many modes does {eq}`tolerance` keep at $\varepsilon = 0.02$?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} method-counting
# :class: dropdown
# ```
#
# 1. Every solution is $T_0$ plus a multiple of $z$ and a multiple of $z^2$, so two modes are enough. The multiples are $(q + HD)/k$ and $-H/2k$, which are
#    not linear in $k$. An uncertain $q$ changes only the first of them, and needs no new mode. So the number of modes is not the number of parameters, and a
#    nonlinear dependence on the parameters troubles only the regression.
# 2. The squares add up to 10,101.01. One mode leaves $\sqrt{101.01 / 10{,}101.01} = 0.1$, and two leave $\sqrt{1.01 / 10{,}101.01} = 0.01$. So it keeps two.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} The singular values keep their promise · 10 minutes
# :label: method-promise
#
# For $r = 1, 3$ and $6$, rebuild the training snapshots from $r$ modes, and compare the relative
# error with `left_out[r]`. Then do the same for the validation runs. Why need they not agree?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} method-promise
# :class: dropdown
# ```


# %% tags=["solution"]
def relative_error(u, r):
    anomaly = u - static
    return rms(anomaly - anomaly @ Vt[:r].T @ Vt[:r]) / rms(anomaly)


counts = [1, 3, 6]
table(
    {
        "modes": counts,
        "promised": left_out[counts],
        "training runs": [relative_error(u_train, r) for r in counts],
        "validation runs": [relative_error(u_valid, r) for r in counts],
    }
)

# %% [markdown] tags=["solution"]
# For the training runs the promise is an identity. For other runs it is an estimate, and tends to be too low, since the modes were cut to fit the training runs. It is good
# only while there are many more snapshots than modes. With as many modes as snapshots, the promised
# error is zero and the true one is not. That is why the library warns when the two counts come close.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Give the regression some physics · 10 minutes
# :label: method-resistance
#
# The temperature drop across a layer is proportional to its thermal resistance, $1/k$. Fit the
# polynomial again with the two conductivities replaced by their reciprocals. What does that
# gain, at no cost in simulations? You can use our own code, or the library's with new coordinates, which xarray's `assign_coords` adds.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} method-resistance
# :class: dropdown
# ```


# %% tags=["solution"]
def with_resistances(runs):
    return runs.assign_coords(
        r_basin=("sample", 1 / runs.k_basin.values),
        r_granite=("sample", 1 / runs.k_granite.values),
    ).drop_vars(["k_basin", "k_granite"])


physical = nirb.fit(
    with_resistances(train),
    regressor="polynomial",
    modes=int(r),
    settings={"degree": degree},
)
improved = physical.validate(with_resistances(validation))
say(
    f"The regression error goes from {sci(report.regression_rmse)} °C to {sci(improved.regression_rmse)} °C."
)
chapter.expect(
    improved.regression_rmse < report.regression_rmse, "resistances fit better"
)

# %% [markdown] tags=["solution"]
# Equation {eq}`geotherm` is exactly linear in $1/k$. With two bodies in the crust that is only roughly so, but a polynomial no longer has to spend its terms on imitating $1/k$. Choosing the
# scale of each parameter is the cheapest improvement there is. Viscosities and permeabilities, for
# instance, nearly always belong on a logarithmic scale.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How many runs, and placed how? · 30 minutes
# :label: method-designs
#
# Plot the default model's validation error against the number of training runs, from 10 to 40, for
# Latin hypercubes and for independent draws. One design can be lucky, so repeat each three times.
# Which matters more, the kind of design or its size?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} method-designs
# :class: dropdown
# ```


# %% tags=["solution"]
def error_of(mu):
    runs = snapshot_set(mu, np.array([simulator(*row) for row in mu]))
    return float(nirb.fit(runs).validate(validation).rmse)


sizes = [10, 20, 40]
kinds = {
    "Latin hypercube": hypercube,
    "independent": lambda n: rng.uniform(low, high, (n, 3)),
}
found = {
    k: np.array([[error_of(draw(n)) for _ in range(3)] for n in sizes])
    for k, draw in kinds.items()
}
typical = {kind: np.median(values, axis=1) for kind, values in found.items()}

# %% tags=["solution", "hide-input"]
figure, axes = plt.subplots(figsize=(6, 3))
for kind, colour in zip(kinds, ("C0", "C1"), strict=True):
    axes.semilogy(sizes, found[kind], "o", color=colour, alpha=0.5)
    axes.semilogy(sizes, typical[kind], color=colour, label=kind)
axes.set(xlabel="training runs", ylabel="validation error (°C)", xticks=sizes)
axes.legend()
show(
    figure,
    "Validation error for each design (dots), and their medians (lines).",
    alt="Both kinds of design improve steeply with more runs.",
)
even, random = typical.values()
say(
    f"Going from {sizes[0]} to {sizes[-1]} runs divides the hypercube's error by {sci(even[0] / even[-1])}. Independent draws "
    f"have {min(random / even):.1f} to {max(random / even):.1f} times its error at the same size."
)
chapter.expect(
    even[0] / even[-1] > 2 * max(*(random / even), *(even / random)),
    "the size matters far more than the kind",
)

# %% [markdown] tags=["solution"]
# The size matters far more than the kind. With three parameters that all matter, a few repeats cannot even tell the kinds apart. A hypercube is
# free insurance against leaving part of a range untried, and no substitute for runs.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} An uncertain geometry · project, about 3 hours
# :label: method-geometry
#
# So far we knew where the granite is. Make its position along the section a fourth parameter: `simulator` takes a mask of cells as its argument `granite`.
#
# 1. Predict first, and then measure, what that does to the singular values and to the shapes of the modes.
# 2. Build a surrogate and validate it. Is truncation or regression the larger error, and where in the section does it lie?
# 3. Our mask moves in jumps of one cell. Does a coarser grid, with larger jumps, make the surrogate worse?
# 4. Find the number of runs for an error of 0.5 °C. Then let the granite's depth vary too, and report what each new parameter costs.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} method-geometry
# :class: dropdown
# ```
#
# Here is a start. We keep the training design, give each run a position of its own, and count the modes. The function `modes_needed` applies {eq}`tolerance` to a list of singular values.

# %% tags=["solution"]
centres = rng.permutation(np.linspace(15, 45, len(mu_train)))  # km
moving = np.array(
    [
        simulator(*mu, granite=((x - centre) / 11) ** 2 + ((depth - 9) / 4) ** 2 < 1)
        for mu, centre in zip(mu_train, centres, strict=True)
    ]
)
spectra = {
    "fixed granite": sigma,
    "moving granite": np.linalg.svdvals(moving - moving.mean(axis=0)),
}
needed = {
    name: {f"modes for {e:g}": nirb.modes_needed(values, e) for e in (0.1, 0.01, 0.001)}
    for name, values in spectra.items()
}
chapter.table_of_rows(needed)

# %% [markdown] tags=["solution"]
# A pattern that moves is no sum of a few fixed patterns. Each position of the granite has its kinks in other places, and needs modes of its own. Heat conduction smooths
# those kinks, so a rough answer is still cheap, but every further digit costs far more than before. Where a count comes near the number of runs, it is only a lower bound.
# Moving features are the method's main weakness, and we shall meet them again as fronts of water and of salt.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
