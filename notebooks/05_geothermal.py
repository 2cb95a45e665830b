# %% [markdown]
# # Heat and flow in a geothermal reservoir
#
# Hot water is lighter than cold. In a permeable layer that is heated from below, it may start to
# circulate, and then carries heat far faster than the rock conducts it. Whether it does depends on
# the permeability, the least known of all rock properties. This chapter builds surrogates for the
# pressure and the temperature in such a reservoir, after section 3.2 of [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023).
#
# It also shows how a surrogate can look perfect and be worthless.
#
# ```{admonition} What you will learn
# - How to check that a study depends on its parameters at all.
# - That truncation errors have the shape of the first modes left out.
# - How many runs a smooth problem needs.
#
# You need [the infiltration chapter](04_infiltration.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

from nirb_tools import chapter
from nirb_tools.chapter import duration, say, sci, show, table, timed, verdict
from nirb_tools.figures import maps
from nirb_tools.figures.cubes import cubes
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The set-up
#
# The reservoir is a unit cube of three equal layers, stacked along $z$. It starts cold, its base is
# held at $T = 1$, and its top at $T = 0$ and $p = 0$. The other walls are closed. All quantities are
# without dimensions. The water's flux $q$ obeys Darcy's law, and carries heat:
#
# $$
# \begin{gathered}
# \nabla \cdot q = 0, \\
# q = -\nabla p + \sqrt{Ra}\; T\, \hat{\jmath}, \\
# \frac{\partial T}{\partial t} + \sqrt{Ra}\; q \cdot \nabla T = \nabla^2 T .
# \end{gathered}
# $$
#
# These are the paper's Eq. 7. The unit vector $\hat{\jmath}$ points against gravity. The *Rayleigh
# number* $Ra$ is the ratio of buoyancy to what damps it, and is proportional to permeability. Each
# layer has its own, and those are the three parameters: 1 to 4 in the tight outer layers, and 36 to
# 64 in the middle one.

# %% tags=["hide-input"]
from nirb_tools import run_once

along, across = run_once("geothermal"), run_once("geothermal_convecting", ra_middle=150)
still = run_once("geothermal", gravity="z", perturbation=0.001)
views = {
    "gravity along z, Ra = 50": still,
    "gravity along y, Ra = 50": along,
    "gravity along z, Ra = 150": across,
}
show(
    cubes(
        Row(
            {name: run.temperature[-1] for name, run in views.items()},
            "temperature",
            {"cmap": "cmc.lipari", "vmin": 0, "vmax": 1},
        )
    ),
    "The last temperature in three versions of the reservoir, named by the middle layer's Rayleigh "
    "number. Dashes mark the layers. On the left the isotherms are flat: nothing flows.",
    alt="Three cubes, with flat, tilted and arched isotherms on their faces.",
)

# %% [markdown]
# ## Why the solver can be trusted
#
# The paper used finite elements, in DwarfElephant. We use finite volumes, and solve for pressure with
# sines and cosines, which takes less than a second a run. Porous convection has classical results to
# test against. We have their values second-hand, from other codes' benchmarks.

# %%
from nirb_cases.verification import geothermal as checks

found = [
    checks.onset(open_top=False),
    checks.onset(open_top=True, wavenumber=2.33),
    checks.nusselt(rayleigh=100),
    checks.nusselt(rayleigh=200),
]

# %% tags=["hide-input"]
known = chapter.published("geothermal")
expected = [known["onset"][top]["rayleigh"] for top in ("closed_top", "open_top")]
expected += [case["nusselt"] for case in known["nusselt"]["closed_unit_square"]]
assert np.allclose(found, expected, rtol=0.02)
table(
    {
        "": [
            "Ra at onset, closed top",
            "Ra at onset, open top",
            "Nusselt number at Ra = 100",
            "Nusselt number at Ra = 200",
        ],
        "published": expected,
        "our solver": found,
    }
)
theirs = known["dwarfelephant"]
steady = checks.dwarfelephant_temperature(time=0.6)
exact, blunt = (
    checks.secant_fluxes(steady),
    checks.secant_fluxes(steady, theirs["element_height"]),
)
say(
    f"Without flow, the solver is within {sci(checks.conduction_error(24))} of the series solution for "
    f"conduction. DwarfElephant's own test of this set-up ends with heat fluxes of {np.mean(theirs['base_flux']):.1f} "
    f"through the base and {np.mean(theirs['top_flux']):.1f} through the top. Ours are {exact[0]:.1f} and {exact[1]:.1f}. "
    f"But its mesh has only {theirs['nodes']:,} nodes, and if we measure the gradient over the height of its "
    f"elements, ours are {blunt[0]:.1f} and {blunt[1]:.1f}. So that is a loose check."
)

# %% [markdown]
# ## A surrogate that only looks perfect
#
# The paper's text says that gravity is vertical, across the layers. Let us take it at its word, and
# follow its recipe: remove the initial condition, keep modes to a tolerance of 10⁻³, and regress their
# coefficients with a Gaussian process. We add a small disturbance to the initial temperature, to give
# convection every chance.

# %%
import nirb_core as nirb
from nirb_tools import simulate

upright = {"gravity": "z", "perturbation": 0.001}
train, validation = simulate(
    "geothermal", training_runs=20, validation_runs=6, settings=upright
)
perfect = nirb.fit(train.temperature, recipe="paper", tolerance=1e-3)
errors = perfect.validate(validation.temperature)

# %% tags=["hide-input"]
say(
    f"The validation error is {sci(errors.rmse)}, in a temperature that runs from 0 to 1. That looks "
    f"excellent. But `validate` also reports `baseline_rmse`, the error of ignoring the parameters and "
    f"always answering with the mean of the training runs. It is **{sci(errors.baseline_rmse)}**: "
    + (
        "doing nothing at all meets the paper's aim of 10⁻³."
        if errors.baseline_rmse < 1e-3
        else "with these settings, the parameters do matter."
    )
)

# %% [markdown]
# The reason is physical. A horizontal layer that is heated from below rests in balance, and convects
# only if a small disturbance grows. The solver can measure that growth rate.

# %%
middle = np.linspace(30, 200, 12)
rates = {
    outer: [checks.fastest_growth((outer, ra, outer)) for ra in middle]
    for outer in (1, 4)
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.5, 3))
for outer, rate in rates.items():
    axes.plot(middle, rate, label=f"outer layers: Ra = {outer}")
axes.axhline(0, color="0.3", lw=0.8)
for span, words in {
    (36, 64): "the paper's\nrange",
    (100, 200): "our convecting study",
}.items():
    axes.axvspan(*span, color="0.92", zorder=0)
    axes.text(np.mean(span), max(rates[4]), words, ha="center", va="top")
axes.set(xlabel="Rayleigh number of the middle layer", ylabel="growth rate")
axes.legend(loc="lower right")
show(
    figure,
    "How fast the most unstable disturbance grows, with gravity across the layers. Below "
    "zero it dies away, and heat is only conducted, whatever the permeability.",
    alt="Growth rate rises with Rayleigh number, and crosses zero at the top of the paper's range.",
)

# %% [markdown]
# In nearly all of the paper's range, disturbances decay. Every run ends with the same conductive
# temperature, and any surrogate can predict that. **Always compare a surrogate's error with how much
# the field varies**, and not with how large it is.
#
# The paper's authors probably did not run this. Their solver's own test puts gravity along $y$,
# parallel to the layers, and the $\hat{\jmath}$ of their equation suggests the same. The hot wall is
# then a side wall, and water rises along it at any Rayleigh number. So we study two cases:
# `geothermal` has the paper's ranges with gravity along $y$, and `geothermal_convecting` has gravity
# along $z$ and, by our choice, a middle layer of 100 to 200.
#
# ## The paper's recipe
#
# The paper compares two Latin hypercubes, of 50 and of 100 runs. In the quick profile both are smaller.

# %%
many, validation = simulate("geothermal")
few, _ = simulate("geothermal", training_runs=len(many.sample) // 2)

papers = {
    (name, len(runs.sample)): nirb.fit(runs[name], recipe="paper", tolerance=1e-3)
    for name in ("pressure", "temperature")
    for runs in (few, many)
}
reports = {key: model.validate(validation[key[0]]) for key, model in papers.items()}

# %% tags=["hide-input"]
n = len(few.sample)
chapter.errors(
    {
        f"{name}, {runs} runs, {papers[name, runs].n_modes} modes": report
        for (name, runs), report in reports.items()
    }
)
show(
    cubes(
        *(
            Row(
                {
                    f"{name}, mode {i}": mode / abs(mode).max()
                    for i, mode in enumerate(papers[name, n].modes[:4], 1)
                },
                "over its largest value",
            )
            for name in ("pressure", "temperature")
        )
    ),
    "The first modes (compare the paper's Fig. 3). The first of each is close to the steady state. "
    "The others describe the heat's way in from the base, and the tilt that the flow adds.",
    alt="Eight cubes with smooth patterns that have more and more sign changes.",
)

# %% [markdown]
# Doubling the runs changes next to nothing, because nearly all of the error is truncation: the
# Gaussian process predicts the coefficients far better than these few modes represent the field. Such an
# error is no noise. It is made of the modes that were left out, and mostly of the first of them.

# %%
kept = papers["temperature", n]
longer = nirb.fit(few.temperature, recipe="paper", modes=kept.n_modes + 3)
left_out = longer.modes[kept.n_modes :]

error = reports["temperature", n].worst_error
explained = (
    ((error * left_out).sum(("z", "y", "x")) ** 2).sum() / (error**2).sum()
).item()

# %% tags=["hide-input"]
moment = int((error * left_out[0]).sum(("z", "y", "x")).pipe(abs).argmax("time"))
amount = (error[moment] * left_out[0]).sum()
lines = []
for name in ("pressure", "temperature"):
    report = reports[name, n]
    truth = validation[name][int(report.worst_run), moment]
    lines += [
        Row({f"{name}, simulated": truth}, name, maps.spanning),
        Row({"surrogate less simulator": report.worst_error[moment]}, "error"),
    ]
show(
    cubes(*lines, columns=2),
    f"The worst validation runs at time {error.time[moment]:.2f}, from {n} training runs (compare the paper's Fig. 6).",
    alt="Smooth pressure and temperature on two cubes, and their wavy errors on two more.",
)
show(
    cubes(
        Row(
            {
                "error of the temperature": error[moment],
                f"its share of mode {kept.n_modes + 1}": amount * left_out[0],
            },
            "temperature",
        )
    ),
    "That temperature error, beside its projection on the first mode that was left out.",
    alt="Two cubes with similar wavy patterns.",
)
say(
    f"Over all times, the next three modes hold {100 * explained:.0f} % of that run's squared error."
)

# %% [markdown]
# ## The library's defaults
#
# The defaults set no tolerance beforehand. They estimate how well the coefficients can be predicted, and
# keep modes until truncation is small beside that.

# %%
rolls, rolls_validation = simulate("geothermal_convecting", training_runs=n)

model = nirb.fit(few.temperature)
convecting = nirb.fit(rolls.temperature)

# %% tags=["hide-input"]
defaults = model.validate(validation.temperature)
rolling = convecting.validate(rolls_validation.temperature)
rolling_paper = nirb.fit(rolls.temperature, recipe="paper", tolerance=1e-3).validate(
    rolls_validation.temperature
)
chapter.errors(
    {
        "geothermal, the paper's recipe": reports["temperature", n],
        "geothermal, defaults": defaults,
        "convecting, the paper's recipe": rolling_paper,
        "convecting, defaults": rolling,
    }
)
say(
    f"From {n} runs the defaults reach a temperature error of **{sci(defaults.rmse)}**, and "
    f"**{sci(rolling.rmse)}** in the convecting study. The mean run would be off by {sci(defaults.baseline_rmse)} and "
    f"{sci(rolling.baseline_rmse)}, so these surrogates have learnt something."
)
chapter.explorer(
    convecting,
    "geothermal",
    axes=("x", "z"),
    cmap="cmc.lipari",
    title="Temperature in the convecting reservoir",
)

# %% [markdown]
# ## Paper beside this book
#
# All our values here are for gravity along the layers, which is our reading of the paper and not its text. With vertical
# gravity nothing flows, and there is nothing to compare.

# %% tags=["hide-input"]
paper = known["paper"]
_, seconds = timed(lambda: kept.evaluate(kept.training_values[:1], time=0.8), 200)
scaled = {
    name: np.sqrt(reports[name, n].scaled_mse.item())
    for name in ("pressure", "temperature")
}
gain = (
    reports["temperature", n].rmse / reports["temperature", len(many.sample)].rmse
).item()
chapter.compare(
    "2023",
    {
        **{
            f"Modes of {name} at 10⁻³ (Fig. 3), with gravity along the layers": (
                count,
                papers[name, n].n_modes,
                verdict(
                    chapter.near(papers[name, n].n_modes, count),
                    "another solver and direction of gravity",
                ),
            )
            for name, count in paper["modes"].items()
        },
        "Scaled error from the smaller set (Fig. 6c, f)": (
            "reaches 10⁻³",
            f"{sci(scaled['pressure'])} in pressure, {sci(scaled['temperature'])} in temperature",
            verdict(max(scaled.values()) < 1e-3, "not reached"),
        ),
        "Twice the runs change the accuracy (Fig. 6c, f; section 4.8)": (
            "yes",
            f"by a factor of {gain:.2f}",
            verdict(gain > 1.2, "truncation rules our error"),
        ),
        "Errors follow the discarded modes (Fig. 6b, e)": (
            "yes",
            f"{100 * explained:.0f} % in the next three",
            verdict(explained > 0.5, "they are spread over more modes"),
        ),
        "One prediction (Table 5)": (
            "1 ms",
            duration(seconds),
            verdict(seconds < 2e-3, "another machine"),
        ),
    },
)
say(
    f"The paper's mesh has 11,269 nodes, and a run takes 85 s. Ours has {kept.grid.cells:,} cells, and takes "
    f"{duration(many.run_seconds.mean())}, because the solver is made for this one box."
)

# %% [markdown]
# ## Summary
#
# - A small error proves nothing until it is held against the error of the mean run.
# - With a loose tolerance, truncation rules the error, and more runs do not help.
# - Where a field depends smoothly on few parameters, some tens of runs give errors far below those of
#   any measurement.

# %% [markdown]
# ## Exercises
#
# ```{exercise} A surrogate of a curve · 5 minutes
# :label: geothermal-flux
#
# A field need not be a map. Fit `few.top_flux`, the heat flux through the top against time, and
# compare its error with the baseline.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-flux
# :class: dropdown
# ```

# %% tags=["solution"]
flux = nirb.fit(few.top_flux).validate(validation.top_flux)
say(f"The error is {sci(flux.rmse)}, against a baseline of {sci(flux.baseline_rmse)}.")

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Two readings of a tolerance · 15 minutes
# :label: geothermal-tolerance
#
# Many codes keep modes until the *energy*, the sum of squared singular values, is within a tolerance.
# We take its square root. How many temperature modes would a tolerance of 10⁻³ keep on the energy,
# and with what error? Which reading gives the paper's seven?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-tolerance
# :class: dropdown
# ```

# %% tags=["solution"]
readings = {"square root": 1e-3, "energy": np.sqrt(1e-3)}
fits = {
    k: nirb.fit(few.temperature, recipe="paper", tolerance=t)
    for k, t in readings.items()
}
chapter.table_of_rows(
    {
        k: {"modes": m.n_modes, "RMSE": m.validate(validation.temperature).rmse}
        for k, m in fits.items()
    }
)

# %% [markdown] tags=["solution"]
# Only the square root comes near the paper's count, and only it makes the tolerance an accuracy. When
# you read a tolerance in a paper, find out which is meant: they differ by a factor of thirty here.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How few runs would do? · 30 minutes
# :label: geothermal-runs
#
# Plot the defaults' error in the convecting study for hypercubes of 6, 12 and 24 runs. By what power
# of the number of runs does it fall? Monte Carlo averages converge with the power −½.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-runs
# :class: dropdown
# ```

# %% tags=["solution"]
sizes = [6, 12, 24]
curve = [
    nirb.fit(simulate("geothermal_convecting", training_runs=size)[0].temperature)
    .validate(rolls_validation.temperature)
    .rmse
    for size in sizes
]
table({"training runs": sizes, "RMSE": curve})
say(
    f"The error falls as the power {sci(np.polyfit(np.log(sizes), np.log(curve), 1)[0])}."
)

# %% [markdown] tags=["solution"]
# A regression exploits smoothness, which an average does not. That is why so few runs can be enough,
# and why a kink or a jump in the response, as at the onset of convection, is so costly.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
