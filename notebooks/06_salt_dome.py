# %% [markdown]
# # A rising salt dome
#
# Rock salt is lighter than the sediment that buries it, and over millions of years it flows upward in
# domes. It also conducts heat two to three times as well, so a dome is a chimney for heat: warm above,
# cool below. That matters for geothermal wells, for oil and gas, and for waste that is stored in salt.
# This chapter builds a surrogate for the temperature around a rising dome, after section 3.3 of
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023).
#
# ```{admonition} What you will learn
# - Why the part of a field that never changes should be removed first.
# - How modes resemble the terms of a Fourier series.
# - That validation at the stored times says nothing of the times between them, and what to do about it.
#
# You need [the infiltration chapter](04_infiltration.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.animation import FuncAnimation

from nirb_tools import chapter
from nirb_tools.chapter import duration, near, say, sci, show, table, timed, verdict
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The set-up
#
# The section is 8 km wide and 4 km deep, with 0 °C on top and 140 °C at the base. A bump of 40 m on
# the top of the salt starts the rise. Both rocks creep as very viscous fluids, so slowly that forces
# are always in balance:
#
# $$
# \begin{gathered}
# \nabla \cdot v = 0, \\
# \nabla \cdot (2 \eta \dot\varepsilon) - \nabla p + \rho g = 0, \\
# \rho c \Big( \frac{\partial T}{\partial t} + v \cdot \nabla T \Big)   = \nabla \cdot (k \nabla T) + 2 \eta\, \dot\varepsilon : \dot\varepsilon .
# \end{gathered}
# $$
#
# Here $v$ is the velocity, $\dot\varepsilon$ its strain rate and $\eta$ the viscosity. The last term is
# the heat of friction. Density $\rho$ falls with temperature, so heat acts back on the flow, and every
# run solves the flow anew. Tracers drift with it and record which rock is where.
#
# The two parameters are the paper's: the conductivities $k$ of the sediment, 2.5 to 3 W/m/K, and of
# the salt, 5 to 8 W/m/K. Its table of other properties was not available, so those are our choice:
# 1 km of salt at 2200 kg/m³ and 10¹⁸ Pa s, under sediment at 2400 kg/m³ and 2 × 10¹⁹ Pa s, and a
# temperature that is at first linear in depth.

# %%
from nirb_tools import run_once

film = run_once("salt_dome", outputs=51)


# %% tags=["hide-input"]
def scene(axes, state):
    mesh = maps.draw(axes, state.temperature, cmap="cmc.lipari", vmin=0, vmax=140)
    axes.contour(
        state.x, state.z, state.salt_fraction, [0.5], colors="c", linewidths=1.5
    )
    lines = axes.contour(
        state.x,
        state.z,
        state.temperature,
        range(20, 140, 20),
        colors="w",
        linewidths=0.6,
    )
    axes.set(xlabel="x (m)", ylabel="z (m)", title=f"{state.time:.2f} Myr")
    return mesh, lines


figure, axes = plt.subplots(figsize=(7, 3.3), dpi=90)
figure.colorbar(scene(axes, film.isel(time=0))[0], label="temperature (°C)", shrink=0.9)
figure.canvas.draw()
figure.set_layout_engine("none")
movie = FuncAnimation(
    figure, lambda i: (axes.clear(), scene(axes, film.isel(time=i))), range(0, 51, 2)
)
movie.save(chapter.asset("salt_dome.webp"), "pillow", fps=5)
plt.close(figure)
chapter.embed(
    "salt_dome.webp",
    "The reference run. The blue line is the top of the salt.",
    alt="Animation of a salt layer that swells into a dome and spreads under the surface.",
)

mature = film.sel(time=4.5, method="nearest")
figure, axes = plt.subplots(figsize=(7, 3.3))
mesh, lines = scene(axes, mature)
column = mature.temperature.interp(x=1000)[::-1]
axes.clabel(
    lines,
    fmt="%d °C",
    fontsize=8,
    manual=[(1000, np.interp(t, column, column.z)) for t in lines.levels],
)
figure.colorbar(mesh, label="temperature (°C)", shrink=0.9)
show(
    figure,
    "Isotherms at 4.5 Myr (compare the paper's Fig. 7). They spread apart in the salt, so "
    "they arch over the dome's head and sag at its foot.",
    alt="A mushroom of salt, with isotherms that bend up above it and down below it.",
)

# %% [markdown]
# ## Why the solver can be trusted
#
# The paper used the finite-element code SULEC. Ours uses finite differences for a stream function.
# Two community benchmarks test its two kinds of buoyancy: a light layer that overturns
# ([van Keken et al., 1997](https://doi.org/10.1029/97JB01353)), and thermal convection ([Blankenbach et al., 1989](https://doi.org/10.1111/j.1365-246X.1989.tb05511.x)). We have their values
# second-hand, from other codes.

# %%
from nirb_cases.verification.salt_dome import blankenbach, van_keken

overturn, convection = van_keken(), blankenbach().isel(time=-1)

# %% tags=["hide-input"]
known = chapter.published("salt_dome")
checks = {
    "van Keken: growth rate": (known["van_keken"]["growth_rate"], overturn.growth_rate),
    "van Keken: peak velocity": (
        known["van_keken"]["peak_velocity"],
        overturn.peak_velocity,
    ),
    "Blankenbach: Nusselt number": (
        known["blankenbach"]["nusselt"],
        convection.nusselt,
    ),
    "Blankenbach: rms velocity": (
        known["blankenbach"]["rms_velocity"],
        convection.rms_velocity,
    ),
}
assert all(near(ours, theirs, 1.03) for theirs, ours in checks.values())
chapter.table_of_rows(
    {
        name: {
            "published": theirs,
            "our solver": ours,
            "difference (%)": sci(100 * (ours / theirs - 1)),
        }
        for name, (theirs, ours) in checks.items()
    }
)
say(
    f"In the dome's run the volume of salt holds to {sci(100 * abs(film.salt_area / 8 - 1).max())} %, "
    f"and no cell ever has fewer than {int(film.fewest_tracers)} tracers before it is refilled."
)

# %% [markdown]
# ## The paper's recipe
#
# Each run stores 14 times. Most of what they show is the rise of temperature with depth, which was
# there from the start and is the same in every run. The paper subtracts it.

# %%
import nirb_core as nirb
from nirb_tools import network_settings, simulate

train, validation = simulate("salt_dome")
settings = network_settings("salt_dome", "temperature")
papers = nirb.fit(
    train.temperature, recipe="paper", tolerance=1e-3, regressor="nn", settings=settings
)
paper_errors = papers.validate(validation.temperature)

# %% tags=["hide-input"]
worst = validation.temperature[int(paper_errors.worst_run)]
moment = worst.time[9]
now = worst.sel(time=moment)
panels = [
    Row({"simulated": now}, "°C", {"cmap": "cmc.lipari", "vmin": 0, "vmax": 140}),
    Row({"less the initial temperature": now - worst[0]}, "°C"),
    Row(
        {
            "less the mean of the training runs": now
            - train.temperature.mean("sample").sel(time=moment)
        },
        "°C",
    ),
    Row({"surrogate less simulator": paper_errors.worst_error.sel(time=moment)}, "°C"),
]
show(
    maps.separate(panels, 2),
    f"The worst validation run at {moment:.1f} Myr (compare the paper's Fig. 8). Note the four scales. "
    "Removing the initial temperature reveals the dome. Only what differs from the mean run is due to the parameters.",
    alt="Four sections: layered temperature, the dome's anomaly, a weaker anomaly, and a rippled error.",
)
kept_in = nirb.fit(train.temperature, recipe="paper", tolerance=1e-3, static="none")
kept_in_errors = kept_in.validate(validation.temperature)
say(
    f"A tolerance is relative to the size of the snapshots. With the initial temperature left in, "
    f"10⁻³ is met by {kept_in.n_modes} modes, which miss {sci(kept_in_errors.truncation_rmse)} °C. With it removed, the same "
    f"tolerance keeps {papers.n_modes} modes, which miss {sci(paper_errors.truncation_rmse)} °C."
)
show(
    maps.modes(papers.modes[:18], 3),
    "The modes (compare the paper's Fig. 9). As in a Fourier series, later ones are finer. "
    "They gather where the salt's edge stood at the stored times.",
    alt="A gallery of sections with ever finer patterns around the dome.",
)

# %% [markdown]
# ## The library's defaults

# %%
model = nirb.fit(train.temperature)
errors = model.validate(validation.temperature)

# %% tags=["hide-input"]
chapter.errors({"the paper's recipe": paper_errors, "the defaults": errors})
say(
    f"From {len(train.sample)} runs the defaults reach **{sci(errors.rmse)} °C** at the stored times. Their largest error "
    f"anywhere is {sci(errors.max_error)} °C, where the paper reports about 0.1 °C."
)
panels = [
    Row({name: np.sqrt((report.rmse_map**2).mean("time"))}, "RMSE (°C)", maps.from_zero)
    for name, report in {
        "the paper's recipe": paper_errors,
        "the defaults": errors,
    }.items()
]
show(
    maps.separate(panels, 2),
    "The error over all validation runs and stored times, on two very different scales. The recipe misses the salt's moving edge.",
    alt="Two error maps: broad ripples for the paper's recipe, and a faint error in the dome for the defaults.",
)

# %% [markdown]
# ## Between the stored times
#
# The paper's solver took 1,250 steps and stored 14. It says that the times between can be retrieved,
# because the network takes time as an input. The validation above cannot test that, since its runs
# have the same 14 times. So we simulate the validation runs again, and store the times half-way.

# %%
stored = train.time.values
halfway = (stored[1:] + stored[:-1]) / 2

values = [
    {name: run[name].item() for name in model.parameters}
    for run in validation.temperature[:3]
]


def withheld(times):
    """Three validation runs, at other times."""
    runs = [
        run_once("salt_dome", outputs=times, fields=["temperature"], **v)
        for v in values
    ]
    fields = [
        run.temperature.assign_coords(v) for run, v in zip(runs, values, strict=True)
    ]
    return xr.concat(fields, "sample", coords=list(model.parameters))


between = withheld(halfway)
paper_gaps, gaps = papers.validate(between), model.validate(between)


# %% tags=["hide-input"]
def in_time(report):
    return np.sqrt((report.rmse_map**2).mean(("z", "x")))


figure, axes = plt.subplots(figsize=(7.5, 3.4))
for name, colour, at, off in (
    ("the paper's recipe", "C1", paper_errors, paper_gaps),
    ("the defaults", "C0", errors, gaps),
):
    axes.semilogy(halfway, in_time(off), "o-", color=colour, label=f"{name}, half-way")
    axes.semilogy(
        stored[1:],
        in_time(at)[1:],
        "s:",
        color=colour,
        mfc="w",
        label=f"{name}, stored times",
    )
axes.semilogy(
    errors.left_out_time,
    errors.interpolation_by_time,
    "k--",
    label="what validate estimates",
)
axes.set(xlabel="time (Myr)", ylabel="RMSE (°C)")
figure.legend(loc="outside right center")
show(
    figure,
    "The error at the stored times, and half-way between them.",
    alt="Errors half-way between stored times lie far above those at the stored times.",
)
say(
    f"Half-way, the paper's recipe is off by {sci(paper_gaps.rmse)} °C on average and by up to "
    f"**{sci(paper_gaps.max_error)} °C**, and the defaults by {sci(gaps.rmse)} °C and up to **{sci(gaps.max_error)} °C**. "
    f"We had been warned. `validate` also leaves out each stored time in turn and interpolates it from the "
    f"others, which needs no new run. It reported {sci(errors.interpolation_rmse)} °C, and up to {sci(errors.interpolation_max)} °C."
)

# %% [markdown]
# No regressor can recover what the snapshots do not hold. Two things happen too fast for 14 outputs.
# At the very start, the linear temperature adjusts to the conductive salt, within about 0.1 Myr. Later
# the dome's head crosses several cells between outputs, and drags a kink in the temperature with it.
#
# Outputs cost no solver time, so the cure is to store more, in the right places. We can find them on
# the reference run alone: keep adding an output wherever the interpolation is worst.

# %%
from scipy.interpolate import CubicSpline

from nirb_cases.salt_dome import step_times

steps = step_times()
dense = run_once("salt_dome", outputs=steps, fields=["temperature"]).temperature
dense = dense.values[..., : len(dense.x) // 2].reshape(
    len(steps), -1
)  # one half is enough


def misfit(chosen):
    """The largest error of a spline through these steps, at every step."""
    spline = CubicSpline(steps[chosen], np.eye(len(chosen)))(steps)
    return abs(spline.astype("f4") @ dense[chosen] - dense).max(axis=1)


aim = 0.07  # °C: under the paper's 0.1, to leave room for other parameters
chosen, greedy = [0, len(steps) // 2, len(steps) - 1], {}
while (worst_step := misfit(chosen)).max() > aim:
    greedy[len(chosen)] = worst_step.max()
    chosen = sorted([*chosen, worst_step.argmax()])

# %% tags=["hide-input"]
counts = [14, 27, 53, 105]
even = [
    misfit(
        np.unique(abs(steps - np.linspace(0, steps[-1], n)[:, None]).argmin(axis=1))
    ).max()
    for n in counts
]
figure, (top, bottom) = plt.subplots(2, figsize=(6.5, 3.9), height_ratios=(5, 1))
top.semilogy(counts, even, "o-", color="C1", label="evenly spaced")
top.semilogy(
    list(greedy),
    list(greedy.values()),
    color="C0",
    label="added where the error is largest",
)
top.axhline(aim, color="0.5", ls=":")
top.set(xlabel="stored times", ylabel="largest error (°C)")
top.legend()
bottom.plot(steps[chosen], 0 * steps[chosen], "|", ms=14)
bottom.set(xlabel="the chosen times (Myr)", yticks=[])
bottom.spines["left"].set_visible(False)
show(
    figure,
    f"Interpolation in the reference run. The dotted line is our aim of {aim} °C.",
    alt="The error falls much faster for chosen times, which crowd at the start and during the rise.",
)

# %% [markdown]
# Now the test: a new, small ensemble that stores those times, against validation runs at every other
# step of the solver.

# %%
fine = {"outputs": steps[chosen], "fields": ["temperature"]}
dense_train, _ = simulate(
    "salt_dome", training_runs=12, validation_runs=0, settings=fine
)
dense_errors = nirb.fit(dense_train.temperature).validate(
    withheld(np.delete(steps, chosen))
)

# %% tags=["hide-input"]
say(
    f"With **{len(chosen)} outputs** and only 12 runs, the error at the withheld times is {sci(dense_errors.rmse)} °C on "
    f"average and **{sci(dense_errors.max_error)} °C** at most. Even {counts[-1]} evenly spaced outputs leave {sci(even[-1])} °C, since they miss the start."
)
chapter.explorer(
    nirb.fit(train.temperature - train.temperature[:, 0].drop_vars("time")),
    "salt_dome",
    title="Temperature less the initial one",
    start={"time": stored[9]},
)

# %% [markdown]
# ## Paper beside this book

# %% tags=["hide-input"]
paper = known["paper"]
_, seconds = timed(lambda: papers.evaluate(papers.training_values[:1], time=4.5), 200)
trained, mse = (
    papers.validate(train.temperature, allow_training=True).scaled_mse,
    paper["scaled_mse"],
)
shown = abs(paper_errors.worst_error.sel(time=moment)).max()
chapter.compare(
    "2023",
    {
        "Modes at 10⁻³ (Fig. 9)": (
            paper["modes"],
            papers.n_modes,
            verdict(
                near(papers.n_modes, paper["modes"]),
                "by over a factor of 1.5",
            ),
        ),
        "Scaled MSE, training": (
            mse["training"],
            trained,
            verdict(
                near(trained, mse["training"], 3), "another network, and other runs"
            ),
        ),
        "Scaled MSE, validation": (
            mse["validation"],
            f"{sci(paper_errors.scaled_mse, 3)}; defaults {sci(errors.scaled_mse, 3)}",
            verdict(
                near(paper_errors.scaled_mse, mse["validation"], 3),
                "another network, and other runs",
            ),
        ),
        "Largest error in the map (Fig. 8)": (
            "about 0.1 °C",
            f"{sci(shown)} °C",
            verdict(near(shown, 0.1, 3), "another solver and network"),
        ),
        "Times between the 14 outputs": (
            "can be retrieved",
            f"errors up to {sci(paper_gaps.max_error)} °C",
            verdict(paper_gaps.max_error < 0.3, "14 outputs are too few"),
        ),
        "One prediction (Table 5)": (
            "2 ms",
            duration(seconds),
            verdict(seconds < 4e-3, "another machine"),
        ),
    },
)
say(
    f"The paper's runs take 1.05 hours on 48 cores. Ours take {duration(train.run_seconds.mean())}, with a small special solver "
    "and longer steps. Its rock properties were not available to us, so our dome is not quite its dome."
)

# %% [markdown]
# Conductivity hardly changes our dome's path, and our tracers are weighted smoothly, so our runs differ
# from one another very regularly. Do not expect errors as small as the defaults' from every solver:
# [LaMEM's markers](08_alps_surface.ipynb) put a floor under them.
#
# ## Summary
#
# - Remove what is the same in every run, or the tolerance is spent on it.
# - A surrogate is validated only at the times at which it was validated. Read `interpolation_rmse`.
# - Choose the output times on one densely stored run, before you start the ensemble.

# %% [markdown]
# ## Exercises
#
# ```{exercise} The chimney at the surface · 10 minutes
# :label: salt-heat-flow
#
# Fit a surrogate of `heat_flow`, the surface heat flow along the section. At the last time, how much
# higher is it over the dome than at the edge, for the least and the most conductive salt?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-heat-flow
# :class: dropdown
# ```

# %% tags=["solution"]
flow = nirb.fit(train.heat_flow).predict(
    {"k_sediment": 2.75, "k_salt": [5, 8], "time": 6.25}
)
table(
    {
        "k_salt (W/m/K)": [5, 8],
        "edge (mW/m²)": flow.isel(x=0).values,
        "over the dome (mW/m²)": flow.sel(x=4000, method="nearest").values,
    }
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} One parameter in disguise · 20 minutes
# :label: salt-ratio
#
# At steady state, temperature depends only on the *ratio* of the two conductivities. Plot the first
# mode's true coefficients, `model.project(train.temperature)`, against that ratio. Do the same for the
# second. What do you learn about the dome's speed?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-ratio
# :class: dropdown
# ```

# %% tags=["solution"]
coefficients = model.project(train.temperature)
figure, panels = plt.subplots(1, 2, figsize=(7.5, 2.8))
for mode, axes in enumerate(panels, 1):
    dots = axes.scatter(
        train.k_salt / train.k_sediment,
        coefficients.sel(mode=mode),
        c=train.k_sediment,
        s=18,
    )
    axes.set(
        xlabel="k_salt / k_sediment", ylabel="coefficient (°C)", title=f"mode {mode}"
    )
figure.colorbar(dots, label="k_sediment (W/m/K)")
show(
    figure,
    "Two coefficients against the ratio of conductivities.",
    alt="The first coefficient lies on one curve; the second also depends on the colour.",
)

# %% [markdown] tags=["solution"]
# The first coefficient collapses onto one curve. The dome rises so slowly that conduction nearly keeps up,
# and the temperature is always close to a steady state. The conductivities' own size matters only for
# the lag, which shows in later, much weaker modes.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Do the error bars know? · 20 minutes
# :label: salt-bars
#
# `model.uncertainty` is meant to include the error of interpolating in time. Use `model.coverage` to
# test it on the runs `between`, and on the validation runs at the stored times.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-bars
# :class: dropdown
# ```

# %% tags=["solution"]
tests = {"stored times": validation.temperature, "half-way": between}
bands = {name: model.coverage(runs) for name, runs in tests.items()}
chapter.table_of_rows(
    {
        name: {
            "RMSE (°C)": b.rmse,
            "standard deviation (°C)": b.deviation,
            "within the 95 % band (%)": 100 * b.coverage,
        }
        for name, b in bands.items()
    }
)

# %% [markdown] tags=["solution"]
# The error bars swell between the stored times by several orders of magnitude, as the error does. They
# fall short in the first interval, where no stored time has seen the quick adjustment.
# [The chapter on trust](13_trust.ipynb) explains how they are made.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
