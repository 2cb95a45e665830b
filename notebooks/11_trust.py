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
#
# You need [the infiltration chapter](02_infiltration.ipynb).
# ```

# %% tags=["remove-input"]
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
#   parameter that hardly matters hardly counts.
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
# another matter, and usually far larger: see [calibration](13_calibration.ipynb).
#
# ## Summary
#
# - Cross-validation over whole runs gives error bars for any regressor, at the cost of ten fits.
# - Judge them by coverage *and* width, and remember that the test has only as many samples as runs.
# - They hold inside the ranges, and for the simulator only.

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
