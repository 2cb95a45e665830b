# %% [markdown]
# # How far to trust a surrogate
#
# A validation error is one number for all questions. A user asks one question, and wants to know how wrong *this* answer may be, and where.
# This chapter puts error bars on predictions, tests whether they are honest, and shows where they stop being so.
#
# ```{admonition} What you will learn
# - How cross-validation gives an error map without a single extra simulation.
# - How to test error bars, by their coverage and by their width.
# - Why the library refuses to extrapolate.
# - Six ways in which a surrogate can be confidently wrong, and what the library does about each.
#
# You need [the infiltration chapter](04_infiltration.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

from nirb_tools import chapter
from nirb_tools.chapter import say, sci, show, table
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## How the error bars are made
#
# A Gaussian process comes with a variance, but that knows nothing of truncation, believes its own assumptions, and is of no use to a
# network. So the library measures its errors, by *cross-validation*. It leaves out a tenth of the training runs, builds the modes and the
# regression again from the rest, and predicts those left out. After ten such rounds it has an honest error for every run. From those it forms
#
# $$
# s(x; \mu)^2 = g(\mu)^2\, m(x)^2 + s_\text{time}(x; \mu)^2 .
# $$
#
# - The map $m$ is the root mean square of those errors in each cell. It counts regression and truncation.
# - The factor $g$ grows with the distance from the query to the training runs. Distance is measured by a quick Gaussian process, so a
#   parameter that hardly matters hardly counts. Beyond the distances that the left-out runs had, $g$ is doubled for caution.
# - $s_\text{time}$ is zero at the stored times, and between them is estimated by leaving one stored time out.
#
# Last, $m$ is scaled until the band of $\pm 1.96\, s$ covers 95 % of the left-out errors.

# %%
import nirb_core as nirb
from nirb_tools import simulate

train, validation = (runs.pressure_head for runs in simulate("infiltration"))
model = nirb.fit(train)

error = model.predict(validation) - validation
deviation = model.uncertainty(validation)


# %% tags=["hide-input"]
def rms(field):
    return np.sqrt((field**2).mean(field.dims[1:]))


order = np.argsort(rms(error).values)
chosen = {"the median run": order[len(order) // 2], "the worst run": order[-1]}
lines = [
    Row(
        {
            f"{name}: size of the error": abs(error[i].sel(time=12)),
            "standard deviation": deviation[i].sel(time=12),
        },
        "cm",
        maps.from_zero,
    )
    for name, i in chosen.items()
]
show(
    maps.rows(*lines),
    "Day 12 of two validation runs. The deviation marks where errors usually are, and is larger for the harder run. It cannot know where this run's front will be misplaced.",
    alt="Error maps with thin bands, beside broader maps of standard deviation.",
)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3))
i, cut = order[len(order) // 2], {"time": 12, "x": 50}
band, miss = (
    field[i].sel(cut, method="nearest") for field in (1.96 * deviation, error)
)
left.fill_betweenx(band.z, -band, band, alpha=0.25, label="95 % band")
left.plot(miss, miss.z, label="error")
left.set(xlabel="head (cm)", ylabel="z (cm)")
left.legend()
right.loglog(rms(deviation), rms(error), "o")
right.axline((1, 1), (2, 2), color="0.5", lw=1)
right.set(xlabel="predicted error of a run (cm)", ylabel="true error of that run (cm)")
right.xaxis.set_minor_formatter("")
show(
    figure,
    "Left: a profile under the inflow, in the median run. Right: all validation runs. The error bars know which questions are hard, though not exactly.",
    alt="An error profile inside its band, and a scatter of true against predicted errors along the diagonal.",
)

# %% [markdown]
# The same ten rounds tell the model's overall error, so a study that cannot afford validation runs still has one.

# %%
expected = model.cross_validation

# %% tags=["hide-input"]
say(
    f"From the training runs alone, the model expects an RMSE of {sci(expected.rmse)} cm, where always answering with the mean run "
    f"would give {sci(expected.baseline_rmse)} cm. On the validation runs it has {sci(model.validate(validation).rmse)} cm."
)

# %% [markdown]
# ## Are they honest?
#
# An error bar makes a promise that can be tested: 95 % of true values should lie in its band. That is its *coverage*. Coverage alone is easy to
# buy with a huge band, so we also hold the deviation against the true error.

# %%
fields = {
    "infiltration": ["pressure_head"],
    "geothermal": ["temperature"],
    "geothermal_convecting": ["temperature"],
    "salt_dome": ["temperature"],
    "alps_density": ["topography"],
    "alps_viscosity": ["topography"],
    "alps_combined": ["topography", "uplift"],
}
bands = {}
for study, names in fields.items():
    known, unseen = simulate(study)
    for name in names:
        fitted = model if study == "infiltration" else nirb.fit(known[name])
        bands[f"{study}, {name}".replace("_", " ")] = fitted.coverage(unseen[name])


# %% tags=["hide-input"]
def report(bands):
    chapter.table_of_rows(
        {
            name: {
                "coverage (%)": 100 * b.coverage,
                "in the worst run (%)": sci(100 * b.run_coverage.min()),
                "RMSE": f"{sci(b.rmse)} {b.rmse.units.strip('1')}".strip(),
                "deviation over RMSE": sci(b.deviation / b.rmse),
            }
            for name, b in bands.items()
        }
    )


report(bands)
wide = [name for name, b in bands.items() if b.coverage > 0.99]
narrow = [name for name, b in bands.items() if b.coverage < 0.88]
say(
    (
        f"Coverage is above 99 % for: {'; '.join(wide)}. "
        if wide
        else "No coverage is above 99 %. "
    )
    + (
        f"It is under 88 % for: {'; '.join(narrow)}."
        if narrow
        else "None is under 88 %."
    )
)

# %% [markdown]
# Two things keep these numbers from being 95 exactly.
#
# *Errors come by the run.* A prediction is a sum of a few wrong weights, so its cells are wrong together. The true size of this test is the
# number of validation runs and not of cells, and one unlucky run in ten moves the coverage by several points.
#
# *Cross-validation is pessimistic.* Its models have fewer runs than the final one. And a run that is left out at the edge of the ranges must be
# extrapolated to, while most new questions lie well inside. Where the error falls very fast with the number of runs, as with two or three smooth
# parameters, those few edge runs dominate the map, and the band is wider than it need be. That is the safe side to err on.
#
# The same procedure serves every regressor. It takes eleven fits, so the quick profile trains one network in place of six.

# %%
known, unseen = (runs.topography for runs in simulate("alps_combined"))
network = {} if chapter.full() else {"members": 1}
others = {
    name: nirb.fit(known, regressor=name, settings=settings).coverage(unseen)
    for name, settings in {"nn": network, "rbf": {}, "polynomial": {}}.items()
}

# %% tags=["hide-input"]
report({f"Alpine topography, {name}": band for name, band in others.items()})
if min(band.coverage for band in others.values()) < 0.88:
    say(
        f"Some of these fall short. A band that is set by {len(known)} runs and tested on {len(unseen)} is rough, "
        "and the distance behind it is measured by a Gaussian process, whose weak spots are not another regressor's."
    )

# %% [markdown]
# ## Extrapolation
#
# The convecting reservoir was trained on Rayleigh numbers of 100 to 200. Let us leave that range in both directions, with
# `extrapolate=True`, and check against the simulator.

# %%
from nirb_tools import run_once

flux = nirb.fit(simulate("geothermal_convecting")[0].top_flux)
query = {
    "ra_top": 2.5,
    "ra_middle": np.linspace(10, 240, 70),
    "ra_base": 2.5,
    "time": 0.8,
}
predicted = flux.predict(query, extrapolate=True)
band = 1.96 * flux.uncertainty(query, extrapolate=True)

checked = [10, 30, 50, 65, 80, 100, 130, 170, 200, 220, 240]
true = [
    run_once("geothermal_convecting", ra_middle=ra).top_flux[-1].item()
    for ra in checked
]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
ra = query["ra_middle"]
left.fill_between(ra, predicted - band, predicted + band, alpha=0.25)
left.plot(ra, predicted, label="surrogate, with its band")
left.plot(checked, true, "ko", label="simulator")
left.set_ylabel("heat flux through the top")
left.legend()
there = query | {"ra_middle": checked}
misses = abs(flux.predict(there, extrapolate=True).values - true)
right.semilogy(ra, band, label="95 % band")
right.semilogy(checked, misses, "ko", label="true error")
right.legend()
for axes in (left, right):
    axes.axvspan(100, 200, color="0.93", zorder=0)
    axes.set_xlabel("Rayleigh number of the middle layer")
show(
    figure,
    "Inside the training range (grey) and outside it. Towards the left, convection stops, and the flux settles at the conductive value of 1.",
    alt="The surrogate follows the simulator in the grey range and leaves it where convection stops.",
)
say(
    f"Inside the range, the largest of these errors is {sci(misses[5:9].max())}. At Ra = {checked[0]} it is {sci(misses[0])}, "
    f"where the band is ± {sci(band[0])}."
)

# %% [markdown]
# The band does widen outside. But if it holds the truth there, that is luck: it widens by a rule that was
# learnt inside, and no rule can foresee that the physics changes. Nothing in runs
# that all convect says that convection will stop. That is why a query outside the ranges is refused unless you insist.
#
# One more limit holds everywhere. These error bars measure the distance from surrogate to *simulator*. The distance from simulator to Earth is
# another matter, and usually far larger: see [calibration](15_calibration.ipynb).
#
# ## Six ways to be confidently wrong
#
# The studies of this book have well-spread runs, even time steps and no failed simulations. Yours may not. Each failure below gives a
# plausible answer and no error message, unless something looks for it. The simulators here are formulas, so we always know the truth.
#
# ### 1. A concentration below zero
#
# A pulse of solute drifts with the speed $v$, spreads with the dispersion coefficient $D$, and decays at the rate $k$:
#
# $$
# c(x, t) = \frac{1}{\sqrt{4 \pi D t}} \exp\left( -\frac{(x - v t)^2}{4 D t} - k t \right) .
# $$
#
# To put the pulse in one place, the modes must cancel everywhere else, and they never do so exactly. The ripples that remain are small beside
# the peak, so the RMSE hardly sees them. But a limit for drinking water may be a ten-thousandth of the peak.

# %%
import xarray as xr


def run_all(simulator, design, **axes):
    """A snapshot set from a formula, for each row of a table."""
    values = {name: xr.DataArray(design[name].values, dims="sample") for name in design}
    grid = {name: xr.DataArray(axis, {name: axis}) for name, axis in axes.items()}
    return simulator(**values, **grid).assign_coords(values).transpose("sample", *axes)


def pulse(v, D, k, time, x):
    spread = 4 * D * time
    return np.exp(-((x - v * time) ** 2) / spread - k * time) / np.sqrt(np.pi * spread)


box = [
    nirb.Parameter("v", 0.5, 1.2),
    nirb.Parameter("D", 0.01, 0.05),
    nirb.Parameter("k", 0, 2),
]
river = {"time": np.linspace(0.2, 2, 10), "x": np.linspace(0, 3, 120)}
plumes = run_all(pulse, nirb.latin_hypercube(box, 40), **river)
plain, rooted = nirb.fit(plumes, transform="none"), nirb.fit(plumes)
rooted

# %% tags=["hide-input"]
asked = {"v": 0.8, "D": 0.02, "k": 1.0, "time": 1.0}
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.plot(river["x"], pulse(**asked, x=river["x"]), "0.75", lw=5, label="simulator")
axes.plot(river["x"], plain.predict(asked), "C1", label="modes of the field")
axes.plot(river["x"], rooted.predict(asked), "C0", label="default")
axes.set_yscale("symlog", linthresh=1e-5)
axes.set(xlabel="distance (km)", ylabel="concentration (mg/l)")
axes.legend()
show(
    figure,
    "One pulse after a day. The axis is logarithmic on both sides of zero.",
    alt="One prediction swings above and below zero beside the pulse. The other follows the simulator down to zero.",
)
fresh = run_all(pulse, nirb.random_design(box, 50), **river)
negative = [(m.predict(fresh, extrapolate=True) < 0).mean() for m in (plain, rooted)]
relative = [m.validate(fresh).relative_error for m in (plain, rooted)]
say(
    f"With modes of the field itself, {negative[0]:.0%} of the predicted values are negative, and the typical relative error is "
    f"{relative[0]:.0%}. By default they are {negative[1]:.0%} and {relative[1]:.1%}."
)

# %% [markdown]
# The summary shows what `fit` did. It saw that the runs rest on zero, and took that for a bound. Then it tried the square root, the fourth
# root and the logarithm of the field on left-out runs. A root lifts the small values, so that the POD cares about them. And when a prediction is
# raised to the fourth power again, a ripple of 0.01 becomes one of $10^{-8}$.
#
# ### 2. A parameter on the wrong scale
#
# A regressor assumes that the field changes at about the same pace all over a range. The thickness of a boundary layer goes as
# $\sqrt D$, so it changes as much from $D = 0.05$ to 0.5 as from 1 to 10. If $D$ was sampled evenly, most of the action lies in the first few per
# cent of its range. In $\log D$ it is spread out.


# %%
def layer(D, length, x):
    return 1 - np.exp(-length * x / np.sqrt(D))


box = [nirb.Parameter("D", 0.05, 10), nirb.Parameter("length", 1, 2)]
x = np.linspace(0, 1, 30)
layers = run_all(layer, nirb.latin_hypercube(box, 40), x=x)
fits = {
    "$D$ as it was sampled": nirb.fit(layers, scales={"D": "linear"}, transform="none"),
    "the scale that the fit chose": nirb.fit(layers, transform="none"),
}

# %% tags=["hide-input"]
fresh = run_all(layer, nirb.random_design(box, 200), x=x)
figure, axes = plt.subplots(figsize=(7, 3.2))
for colour, (name, fitted) in zip(("C1", "C0"), fits.items(), strict=True):
    axes.loglog(fresh.D, fitted.validate(fresh).run_rmse, ".", c=colour, label=name)
axes.set(xlabel="diffusivity $D$ (m²/s)", ylabel="RMSE of a new run")
axes.legend()
show(
    figure,
    "The same training runs, seen on two scales.",
    alt="Errors rise towards small diffusivities, and are lower on the chosen scale.",
)

# %% [markdown]
# The default process tries the other scale for a parameter, and keeps it if the runs are clearly more probable that way. That changes only how
# the regressor sees $D$. Its distribution, from which the analyses draw, stays as you stated it.
#
# ### 3. One bad run
#
# Suppose that one simulation in forty crashed, and left its array of zeros behind. The regressor must either bend to reach that run, or take
# all runs for noisy. Either way it spoils predictions far from the bad run too.

# %%
spoilt = layers.copy()
spoilt[7] = 0
try:
    nirb.fit(spoilt)
except ValueError as refusal:
    say(f"> {refusal}")

# %% tags=["hide-input"]
fits = {
    "with the bad run": nirb.fit(spoilt, keep=[7]),
    "without it": nirb.fit(spoilt.drop_sel(sample=7)),
}
figure, axes = plt.subplots(figsize=(7, 3.2))
for colour, (name, fitted) in zip(("C1", "C0"), fits.items(), strict=True):
    axes.semilogy(fresh.D, fitted.validate(fresh).run_rmse, ".", c=colour, label=name)
axes.axvline(spoilt.D[7], color="0.5", lw=1)
axes.set(xlabel="diffusivity $D$ (m²/s)", ylabel="RMSE of a new run")
axes.legend()
show(
    figure,
    "What one bad run costs. The line marks its diffusivity.",
    alt="With the bad run, errors are far larger over the whole range.",
)

# %% [markdown]
# `fit` predicts each run from the others. To be far off is not enough for a refusal, since a run may be the only one beyond a threshold. It must
# also bear the mark of a fault: a fill value, one value everywhere, a common factor between units, or another run's place.
#
# ### 4. A grid of runs
#
# Three values of each parameter, in all combinations, look like a thorough study. But 27 such runs show each parameter at only three places, where
# a Latin hypercube shows it at 27. And a run that is left out of a grid is easy to predict, because every one of its values occurs in eight other
# runs. Plain cross-validation then promises far too much.


# %%
def geotherm(flow, conductivity, heating, x):
    return (flow * x + heating * x * (2 - x)) / conductivity


box = [
    nirb.Parameter("flow", 40, 80),
    nirb.Parameter("conductivity", 1, 4),
    nirb.Parameter("heating", 5, 25),
]
levels = xr.Dataset(coords={p.name: np.linspace(p.low, p.high, 3) for p in box})
gridded = nirb.fit(
    run_all(geotherm, levels.coords.to_index().to_frame(), x=x), transform="none"
)

# %% tags=["hide-input"]
line = {"flow": 60, "conductivity": np.linspace(1, 4, 60), "heating": 15}
curve, width = gridded.predict(line)[:, -1], 1.96 * gridded.uncertainty(line)[:, -1]
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.fill_between(curve.conductivity, curve - width, curve + width, alpha=0.25)
axes.plot(curve.conductivity, curve, label="surrogate, with its band")
axes.plot(curve.conductivity, geotherm(**line, x=1), "k--", label="simulator")
axes.plot(levels.conductivity, geotherm(60, levels.conductivity, 15, 1), "ko")
axes.set(xlabel="conductivity (W/m/K)", ylabel="warming at 1 km depth (K)")
axes.legend()
show(
    figure,
    "Along one line of the grid. The dots are all that the runs show of the conductivity.",
    alt="The surrogate passes through three dots and misses the simulator between them, within a wide band.",
)
fresh = run_all(geotherm, nirb.random_design(box, 200), x=x)
tested = gridded.coverage(fresh)
spread_out = nirb.fit(
    run_all(geotherm, nirb.latin_hypercube(box, 27), x=x), transform="none"
)
say(
    f"The median error of a left-out run is {sci(gridded.cross_validation.run_rmse.median())} K, but new runs have an RMSE of {sci(tested.rmse)} K. "
    f"The band covers {tested.coverage:.0%} of their values. A hypercube of as many runs errs by {sci(spread_out.validate(fresh).rmse)} K."
)

# %% [markdown]
# On a grid the library therefore leaves out whole levels. With only two levels there is none between to leave out, and nothing in the runs says
# whether the field is straight or curved. Then it refuses to give error bars, or any analysis that needs them.
#
# ### 5. Between uneven times
#
# A pumping test is recorded at times that grow by a constant factor. The drawdown follows Theis's solution, which soon grows as $\log t$. A cubic
# spline carries the steep slope of each short step on into the next long one.

# %%
from scipy.interpolate import CubicSpline
from scipy.special import exp1


def drawdown(transmissivity, time):
    return exp1(1 / (4 * transmissivity * time)) / transmissivity


stored = np.logspace(-1, 3, 5)
wells = nirb.latin_hypercube([nirb.Parameter("transmissivity", 1, 2)], 12)
pumping = nirb.fit(run_all(drawdown, wells, time=stored))

# %% tags=["hide-input"]
times = np.geomspace(stored[0], stored[-1], 200)
spline = CubicSpline(stored, drawdown(1.5, stored))(times)
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.semilogx(times, drawdown(1.5, times), "0.75", lw=5, label="simulator")
axes.plot(times, spline, "C1", label="a spline in time")
predicted = pumping.predict({"transmissivity": 1.5, "time": times})
axes.plot(times, predicted, "C0", label="default")
axes.plot(stored, drawdown(1.5, stored), "ko")
axes.set(xlabel="time (min)", ylabel="drawdown (m)", ylim=(-2, 10))
axes.legend(loc="upper left")
show(
    figure,
    f"Five stored times. The spline in time leaves the picture, and is off by up to {sci(abs(spline - drawdown(1.5, times)).max())} m.",
    alt="One curve swings out of the frame between the dots. The other follows the simulator.",
)

# %% [markdown]
# Where steps are uneven, `fit` also tries a spline in the logarithm of time, a spline in pieces, and straight lines. Of those that do not
# overshoot, it keeps the one that best predicts a stored time that was left out.
#
# ### 6. The answer to another question
#
# A [calibration](15_calibration.ipynb) finds the parameters that fit best, even if they fit terribly. Let us hand a model in kelvin some
# temperatures in degrees Celsius. One corner of the ranges is then so much better than all others that the posterior would be a needle there.

# %%
design = nirb.latin_hypercube(box, 27)
kelvin = nirb.fit(283.15 + run_all(geotherm, design, x=x))
celsius = 10 + geotherm(60, 2.5, 15, xr.DataArray(x, {"x": x})[::4])
try:
    nirb.calibrate(kelvin, celsius, sigma=0.3)
except ValueError as refusal:
    say(f"> {refusal}")

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 3.2))
axes.plot(x, kelvin.predict(design).T, "C0", lw=0.6)
axes.plot([], [], "C0", label="the training runs")
axes.plot(celsius.x, celsius, "C1o", label="the observations")
axes.set(xlabel="depth (km)", ylabel="temperature (K or °C)")
axes.legend()
show(
    figure,
    "Always draw the observations among the runs before you calibrate.",
    alt="A fan of curves, and a row of dots far below all of them.",
)

# %% [markdown]
# A calibration that goes through returns its `residual` at each observation and their `misfit` in standard deviations, which should be near 1.
# [Sobol indices](14_sensitivity.ipynb) have the same weakness: they are shares of a variance, and add up to something whatever the surrogate is
# worth. So the library refuses them for a surrogate that hardly beats the mean run, and for parameters that were not varied independently.
#
# ## Summary
#
# - Cross-validation over whole runs gives error bars for any regressor, at the cost of ten fits.
# - Judge them by coverage *and* width, and remember that the test has only as many samples as runs.
# - They hold inside the ranges, and for the simulator only.
# - A small RMSE does not rule out negative concentrations, a bad run, or nonsense between levels and times. Look at the model's summary, and at the fields.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Other bands · 10 minutes
# :label: trust-bands
#
# The bars are scaled to make the 95 % band right. If the errors were normal, the bands of 1 and 3 deviations would hold 68 and 99.7 %. Do they,
# for infiltration?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-bands
# :class: dropdown
# ```

# %% tags=["solution"]
scores = abs(error / deviation)[:, 1:]  # day 0 has no error
table(
    {
        "deviations": [1, 2, 3],
        "normal (%)": [68.3, 95.4, 99.7],
        "found (%)": [100 * (scores < k).mean().item() for k in (1, 2, 3)],
    }
)

# %% [markdown] tags=["solution"]
# Most errors are tiny and a few are large, so the tails are heavier than a normal distribution's. Do not read three deviations as certainty.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A hole in the design · 15 minutes
# :label: trust-gap
#
# Fit Alpine topography without the runs whose `eta_asthenosphere` lies between 2 and 5 × 10²⁰ Pa s. Plot the mean deviation along that parameter,
# for this model and for the complete one.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-gap
# :class: dropdown
# ```

# %% tags=["solution"]
eta = np.geomspace(1e20, 1e21, 40)
line = {
    name: known[name].median().item()
    for name in known.coords
    if name[:3] in ("rho", "eta")
}
kept = (known.eta_asthenosphere < 2e20) | (known.eta_asthenosphere > 5e20)

figure, axes = plt.subplots(figsize=(6, 3))
for name, runs in {"all runs": known, "with a hole": known[kept]}.items():
    axes.semilogx(
        eta,
        nirb.fit(runs).uncertainty(line | {"eta_asthenosphere": eta}).mean(("y", "x")),
        label=name,
    )
axes.set(
    xlabel="viscosity of the asthenosphere (Pa s)",
    ylabel="standard deviation (m)",
    ylim=(0, None),
)
axes.legend()
show(
    figure,
    "The error bars along one parameter.",
    alt="The model with a hole has larger error bars, with a bulge over the hole.",
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Where to simulate next · a small project
# :label: trust-next
#
# Error bars can choose runs. Start from ten runs of Alpine topography, and add six more of the training set, one at a time, always the one with the
# largest deviation. Compare with five random choices of six.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} trust-next
# :class: dropdown
# ```


# %% tags=["solution"]
def error_of(rows):
    return nirb.fit(known[rows]).validate(unseen).rmse.item()


rows = list(range(10))
for _ in range(6):
    doubt = nirb.fit(known[rows]).uncertainty(known).mean(("y", "x")).values
    doubt[rows] = 0
    rows.append(int(doubt.argmax()))

rng = np.random.default_rng(0)
blind = [
    error_of([*range(10), *rng.choice(range(10, len(known)), 6, replace=False)])
    for _ in range(5)
]
say(
    f"Chosen runs give {sci(error_of(rows))} m. Random ones give {sci(min(blind))} to {sci(max(blind))} m."
)

# %% [markdown] tags=["solution"]
# This is *active learning*. It tends to pick the corners of the box, so it need not beat a blind choice in the mean error. And it runs one
# simulation at a time, where a hypercube runs all at once.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
