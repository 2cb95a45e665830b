# %% [markdown]
# # The method from scratch
#
# How hot is it five kilometres under a sedimentary basin? The heat equation will tell us, if we
# know how well the rocks conduct and how much heat they produce. We do not. We know ranges, and so
# the honest answer is not one simulation but thousands, one for each plausible set of values.
#
# When a simulation takes hours, thousands are out of reach. This chapter builds the way out: a
# *surrogate*, which learns from a few dozen simulations and then imitates the simulator in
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

# %%
import time

import matplotlib.pyplot as plt

from nirb_tools import chapter
from nirb_tools.chapter import duration, say, sci, show, table

chapter.begin()

# %% [markdown]
# ## A simulator
#
# Our model is a section through the upper crust, 60 km wide and 20 km deep. A basin of poorly
# conducting sediment lies on it like a blanket, and a granite heats it from within. At steady state
# the temperature $T$ obeys
#
# $$
# -\nabla \cdot (k \nabla T) = H ,
# $$
#
# with $T = 10$ °C at the surface, a heat flow of 40 mW/m² into the base, and insulated sides. The
# conductivity $k$ is 2.5 W/m/K and the heat production $H$ is 1 µW/m³, except for three uncertain
# *parameters*, which we collect in a vector $\mu$. All these values are our choice.

# %%
import numpy as np

names = ["k_basin", "k_granite", "heat_granite"]  # W/m/K, W/m/K, µW/m³
low = np.array([1.0, 2.0, 1.0])
high = np.array([3.0, 4.5, 8.0])

nz, nx, h = 40, 120, 500.0  # square cells of 500 m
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


def simulator(k_basin, k_granite, heat_granite):
    """Steady temperature in °C, as one vector with a value for each cell."""
    k = np.select([basin, granite], [k_basin, k_granite], 2.5).ravel()
    heat = np.where(granite, heat_granite, 1.0) * 1e-6 * h**2
    heat[-1] += 40e-3 * h
    faces = sparse.diags_array(2 / (before @ (1 / k) + after @ (1 / k)))
    surface = sparse.diags_array(2 * k * (cells.ravel() < nx))
    return 10 + spsolve(
        (after - before).T @ faces @ (after - before) + surface, heat.ravel()
    )


# %% tags=["hide-input"]
def section(axes, values, **style):
    image = axes.imshow(values.reshape(nz, nx), extent=(0, 60, 20, 0), **style)
    axes.contour(x, depth, basin | granite, [0.5], colors="0.15", linewidths=0.6)
    return image


def centred(limit):
    return {"cmap": "cmc.vik", "vmin": -limit, "vmax": limit}


def label(figure):
    figure.supxlabel("distance (km)", fontsize=10)
    figure.supylabel("depth (km)", fontsize=10)


example = simulator(1.2, 3.0, 7.0)
figure, axes = plt.subplots(figsize=(8, 2.8))
figure.colorbar(
    section(axes, example, cmap="cmc.lipari"), label="temperature (°C)", shrink=0.9
)
axes.contour(
    x, depth, example.reshape(nz, nx), range(100, 600, 100), colors="w", linewidths=0.5
)
for word, place in {"basin": (22, 2.4), "granite": (38, 9)}.items():
    axes.text(
        *place, word, ha="center", va="center", bbox={"fc": "w", "ec": "none", "pad": 2}
    )
axes.set(xlabel="distance (km)", ylabel="depth (km)")
show(
    figure,
    "One run, with a poorly conducting basin and a very radioactive granite. The white isotherms, "
    "100 °C apart, rise under both.",
    alt="Section of temperature rising with depth, with the outlines of a basin and a granite.",
)

# %% [markdown]
# A surrogate can be no better than its simulator, so we check ours first. If the basin and the
# granite are like the rock around them, the temperature depends on depth $z$ alone, and is the
# parabola $T = 10 + (q + HD)\,z/k - Hz^2/2k$, with $q$ the basal heat flow and $D$ the thickness.

# %%
z = depth.ravel() * 1000
exact = 10 + (40e-3 + 1e-6 * 20e3) * z / 2.5 - 1e-6 * z**2 / (2 * 2.5)
misfit = abs(simulator(2.5, 2.5, 1.0) - exact).max()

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
# has told us. A *Latin hypercube* cuts every parameter's range into as many slices as there are
# runs, and uses each slice exactly once. If one parameter turns out not to matter, the runs still
# cover the others evenly, which a regular grid would not do.
#
# The **validation runs** judge the surrogate. They stand in for the questions that it will be asked
# later, so they are drawn the way those questions arise: independently, at random, clumps and gaps
# and all. Their mean squared error is then an unbiased estimate of what a user will meet, and we
# can always add more of them. They must play no part in building the surrogate, not even in
# choosing between two versions of it, or the estimate flatters us.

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
for axes, (title, mu), colour in zip(
    panels, designs.items(), ("C0", "C1"), strict=True
):
    axes.plot(mu[:, 0], mu[:, 2], "o", color=colour)
    axes.plot(mu[:, 0], np.full(len(mu), 0.7), "|", color=colour, ms=8)
    axes.plot(np.full(len(mu), 0.94), mu[:, 2], "_", color=colour, ms=8)
    axes.set(title=title, xlabel="conductivity of the basin (W/m/K)")
panels[0].set_ylabel("heat of the granite (µW/m³)")
show(
    figure,
    "The two designs, seen along the third parameter. The ticks project the runs onto each axis: "
    "the hypercube's leave no gap, and the random ones bunch.",
    alt="Two scatter plots of forty runs, with evenly and unevenly spaced ticks on their axes.",
)

# %% [markdown]
# ## Step 2: collect snapshots
#
# A simulated field is called a *snapshot*. We stack the $N$ snapshots as the rows of a matrix, and
# subtract their mean $u_0$. That *static part* is the same in every run, so there is nothing in it
# to learn.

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
for number, axes in enumerate(panels.flat):
    image = section(axes, snapshots[number], **centred(abs(snapshots[:6]).max()))
    axes.set_title("μ = ({:.1f}, {:.1f}, {:.1f})".format(*mu_train[number]))
figure.colorbar(image, ax=panels, label="less the mean (°C)")
label(figure)
show(
    figure,
    "The first six snapshots, less the mean of all.",
    alt="Six sections with warm or cold patches under the basin and around the granite.",
)

# %% [markdown]
# Each snapshot has 4,800 numbers, but they do not look like 4,800 independent facts. All six show
# the same two or three blobs, in different amounts. The method rests on that observation.
#
# ## Step 3: find the modes
#
# We want a few fixed patterns $\psi_i$, the *modes*, such that every solution is nearly a weighted
# sum of them:
#
# $$
# u(x; \mu) \approx u_0(x) + \sum_{i=1}^{r} \alpha_i(\mu)\, \psi_i(x) .
# $$ (nirb)
#
# All that depends on position $x$ is in the modes, and all that depends on the parameters is in the
# $r$ *coefficients* $\alpha_i$.
# The singular value decomposition (SVD) of the snapshot matrix,
# $X = U \Sigma V^T$, gives the best such modes: they are the rows of $V^T$, and the coefficients of the
# training runs are the rows of $U \Sigma$. Used like this, the SVD is called the *proper orthogonal
# decomposition* (POD). Statisticians know it as principal components, and climate scientists as
# empirical orthogonal functions.

# %%
U, sigma, Vt = np.linalg.svd(snapshots, full_matrices=False)

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(8, 2.6), sharex=True, sharey=True)
for number, axes in enumerate(panels.flat):
    image = section(axes, Vt[number] / abs(Vt[number]).max(), **centred(1))
    axes.set_title(f"mode {number + 1}: σ = {sci(sigma[number])} °C")
figure.colorbar(image, ax=panels, label="over its largest value")
label(figure)
show(
    figure,
    "The first six modes and their singular values. A mode's sign means nothing: its coefficient can "
    "have either.",
    alt="Six sections, from one broad blob to small patterns that hug the basin and the granite.",
)

# %% [markdown]
# The first mode warms or cools the whole deep crust, as either body can. The second tilts that
# warmth from under the basin to the granite, and so tells the two causes apart. Later modes make
# ever finer corrections along the bodies' edges, where heat is refracted.
#
# The *singular value* $\sigma_i$ says how much of the snapshots lies in mode $i$. If we keep $r$
# modes, the squared errors of all snapshots add up to exactly $\sum_{i>r} \sigma_i^2$, and no other
# $r$ patterns do better. So we can choose $r$ before we fit anything: keep the fewest modes for
# which the relative error is within a *tolerance* $\varepsilon$,
#
# $$
# \sqrt{\frac{\sum_{i>r} \sigma_i^2}{\sum_{i} \sigma_i^2}} \le \varepsilon .
# $$ (tolerance)

# %%
left_out = np.sqrt(np.cumsum(sigma[::-1] ** 2)[::-1] / np.sum(sigma**2))
tolerance = 1e-4
r = np.argmax(left_out <= tolerance)
modes = Vt[:r]
alpha_train = snapshots @ modes.T

# %% tags=["hide-input"]
say(
    f"A tolerance of {sci(tolerance, 1)} keeps **{r} modes**: each run is now {r} numbers, and not {nz * nx:,}."
)

# %% [markdown]
# ### Like Fourier, but made to measure
#
# Equation {eq}`nirb` has the form of a Fourier series: fixed, orthogonal patterns, and coefficients that
# are found by projecting onto them. The difference is where the patterns come from. Cosines are
# chosen before we have seen the problem, and can represent any field at all. POD modes are cut to
# fit this one family of solutions, and can represent little else. Let us give both the same
# snapshots, and let Fourier keep whichever cosines serve it best.

# %%
from scipy.fft import dctn

cosine_coefficients = dctn(snapshots.reshape(-1, nz, nx), axes=(1, 2), norm="ortho")
energy = np.sort(np.sum(cosine_coefficients**2, axis=0).ravel())  # weakest first
fourier_left_out = np.sqrt(np.cumsum(energy)[::-1] / energy.sum())

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 3.2))
axes.loglog(range(1, 30), left_out[1:30], "o-", label="POD modes")
axes.loglog(range(1, nz * nx), fourier_left_out[1:], label="the best cosines")
axes.axhline(tolerance, color="0.5", ls=":", label="tolerance")
axes.set(xlabel="patterns kept", ylabel="relative error", ylim=(1e-7, 1))
axes.legend()
show(
    figure,
    "The error that is left after keeping some patterns. Cosines know nothing of the basin's and "
    "the granite's outlines, and must build every kink from many waves.",
    alt="The POD error falls steeply within ten modes; the cosines' falls slowly over thousands.",
)
say(
    f"To meet the tolerance that {r} modes meet, Fourier needs {np.argmax(fourier_left_out <= tolerance):,} terms."
)

# %% [markdown]
# ## Step 4: learn the coefficients
#
# The modes can compress a run that we already have. To predict one that we do not have, we need its
# coefficients. The classical, *intrusive* reduced basis method gets them by putting {eq}`nirb` into the
# governing equation, which takes access to the solver's matrices. The non-intrusive method (NIRB)
# treats it as a regression. We know the coefficients at $N$ values of $\mu$, and they vary smoothly.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 3, figsize=(8, 2.7), sharex=True)
for number, axes in enumerate(panels):
    dots = axes.scatter(mu_train[:, 0], alpha_train[:, number], c=mu_train[:, 2], s=18)
    axes.set_title(f"mode {number + 1}")
panels[0].set_ylabel("coefficient (°C)")
panels[1].set_xlabel("conductivity of the basin (W/m/K)")
figure.colorbar(dots, ax=panels, label="heat of the granite (µW/m³)")
show(
    figure,
    "The first three coefficients of the training runs, against two of the parameters. The scatter that "
    "is left comes from the third.",
    alt="Three scatter plots in which the coefficients change smoothly with conductivity and colour.",
)

# %% [markdown]
# Any regressor will do. The papers that this book reproduces use neural networks and Gaussian
# processes ([Degen et al., 2023](https://doi.org/10.5194/gmd-16-7375-2023); [Degen et al., 2025](https://doi.org/10.5194/gmd-18-9219-2025)). Here we take the simplest: a cubic polynomial in the three
# parameters, which has twenty terms, fitted by least squares.

# %%
from itertools import product

degree = 3
powers = np.array([p for p in product(range(degree + 1), repeat=3) if sum(p) <= degree])


def monomials(mu):
    scaled = (mu - (low + high) / 2) / (high - low)
    return np.prod(scaled[..., None, :] ** powers, axis=-1)


factors = np.linalg.lstsq(monomials(mu_train), alpha_train)[0]


def surrogate(mu):
    return static + monomials(mu) @ factors @ modes


# %% [markdown]
# That last line is the whole surrogate. Notice what it inherits. Whatever coefficients the regression
# gives, the answer is a combination of real solutions. It has their smoothness, and their kinks in
# the right places, and it obeys any linear condition that all of them share, such as a fixed
# surface temperature. It is not made to obey the heat equation itself.
#
# ## Step 5: validate
#
# The error has two sources. *Truncation* is the part of a run that the modes cannot represent, even
# with perfect coefficients. *Regression* error comes from wrong coefficients. The first is perpendicular to
# the modes and the second lies along them, so their squares add up to the total, and the larger one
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
    f"The surrogate is {baseline / validated:.0f} times better than having learnt nothing. Its "
    f"error on new runs is {validated / trained:.1f} times that on its own training runs, which is "
    "why we never quote the latter. "
    + (
        f"Regression costs {sci(regression / truncation)} times as much as truncation, so more modes would not help. A better regressor would."
        if regression > truncation
        else f"Truncation costs {sci(truncation / regression)} times as much as regression, so the cure is more modes."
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
    + "The error has a scale of its own. It is smooth, because it too is made of modes.",
    alt="Simulated and predicted sections that look alike, and their much smaller difference.",
)

# %% [markdown]
# ## The same in three lines
#
# The rest of the book uses a small library, `nirb_core`, for these steps. It takes a *snapshot
# set*: an xarray array with a dimension `sample` that counts the runs, and the parameters as
# coordinates along it.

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

# %% [markdown]
# It is the same method, and what difference there is comes from keeping the modes in single precision.
#
# Left to itself, the library chooses the number of modes, and fits a *Gaussian process* to each
# coefficient. A Gaussian process assumes no formula. It assumes that runs with similar parameters have
# similar coefficients, learns from the training runs how near is "similar" for each parameter, and
# predicts with the weighted average of the training runs that is best under that assumption.
# Two primers build [Gaussian processes](02_gaussian_processes.ipynb) and [networks](03_networks.ipynb) from scratch.
# If either is new to you, read them next.

# %%
model = nirb.fit(train)
model

# %%
section_at = model.predict({"k_basin": 1.5, "k_granite": 3.0, "heat_granite": 5.0})
round(float(section_at.interp(x=22, depth=5)), 1)

# %% tags=["hide-input"]
default_error = float(model.validate(validation).rmse)
say(
    "That is the answer to the opening question, in °C, for one choice of parameters. From the "
    f"same runs, this model's validation error is **{sci(default_error)} °C**, "
    f"{validated / default_error:.0f} times less than the polynomial's."
)

# %% [markdown]
# ## Offline and online
#
# The method moves cost in time. The *offline* stage, paid once, is the simulations and the fit. The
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
thumbnail(81, 28, 16, 13).scatter(mu_train[:, 0], alpha_train[:, 0], 6, mu_train[:, 2])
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
# With $t_\text{run}$ for a simulation and
# $N$ runs in all, validation included, the surrogate has paid for itself after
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

start = time.process_time()
for mu in np.tile(mu_valid, (25, 1)):
    model.evaluate([mu])
online_seconds = (time.process_time() - start) / 1000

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
    "The total cost of answering many questions. The surrogate's starts high, and stays flat for thousands.",
    alt="The simulator's cost rises steadily and crosses the surrogate's nearly flat curve.",
)
say(
    f"A simulation takes {duration(seconds_per_run)} here, the fit {duration(fit_seconds)} and a "
    f"prediction {duration(online_seconds)}. Even against so cheap a simulator, the surrogate is ahead "
    f"after about {sci(break_even)} questions. For ten questions, just run the simulator."
)

# %% [markdown]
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
# [The next chapter](04_infiltration.ipynb) takes the same steps on a nonlinear problem that changes
# with time.
#
# ## Exercises
#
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
# For the training runs the promise is an identity. For other runs it is an estimate, which is good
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
# cubic polynomial again with the two conductivities replaced by their reciprocals. What does that
# gain, at no cost in simulations?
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
    with_resistances(train), regressor="polynomial", settings={"degree": 3}
)
error = physical.validate(with_resistances(validation)).rmse
say(f"The validation error goes from {sci(validated)} °C to {sci(error)} °C.")

# %% [markdown] tags=["solution"]
# The coefficients are nearly linear in resistance, and a polynomial imitates $1/k$ badly. Choosing the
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

figure, axes = plt.subplots(figsize=(6, 3))
for kind, colour in zip(kinds, ("C0", "C1"), strict=True):
    axes.semilogy(sizes, found[kind], "o", color=colour, alpha=0.5)
    axes.semilogy(sizes, typical[kind], color=colour, label=kind)
axes.set(xlabel="training runs", ylabel="validation error (°C)", xticks=sizes)
axes.legend()
show(
    figure,
    "Validation error for each design (dots), and the median of three (lines).",
    alt="Both kinds of design improve steeply with more runs.",
)
even, random = typical.values()
say(
    f"Four times the runs divide the hypercube's error by {even[0] / even[-1]:.0f}. Independent draws "
    f"have {min(random / even):.1f} to {max(random / even):.1f} times its error at the same size. The "
    "size matters far more than the kind."
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
