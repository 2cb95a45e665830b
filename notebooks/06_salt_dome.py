# %% [markdown]
# # A rising salt dome
#
# Rock salt is lighter than the sediment that buries it, and over millions of years it flows upward in
# domes. It also conducts heat two to three times as well, so a dome is a chimney for heat, with warm rock above it
# and cool rock at its foot. That matters for geothermal wells, for oil and gas, which form only within a window of
# temperature, and for waste that is stored in salt.
#
# How warm is the rock around a dome, at any time of its rise, if we know the conductivities only roughly? This chapter builds a
# surrogate that answers, after section 3.3 of [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023). It will pass its validation with
# ease, and still be several degrees wrong at times that the validation never looked at.
#
# ```{admonition} What you will learn
# - Why salt rises, how slow viscous flow is described, and how a dome bends the isotherms.
# - Why the part of a field that never changes should be removed first, and what that does to a tolerance.
# - That validation at the stored times says nothing of the times between them.
# - How to estimate that error with no new runs, and how to choose the times to store.
#
# You need [the first chapter](01_method.ipynb), the two time layouts of [the infiltration chapter](04_infiltration.ipynb), and the
# baseline of [the geothermal one](05_geothermal.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import nirb_core as nirb
from nirb_tools import chapter, network_settings, run_once, simulate
from nirb_tools.chapter import Finding, duration, expect, say, sci, show, table, timed
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Why salt rises
#
# Salt is laid down where a sea dries up, and is then buried under sand and mud. Their pores close under the load, and they get denser. Salt
# has hardly any pores to close, so at some depth it finds itself under rock that is heavier than itself. It is also weak: it shatters under a
# hammer, but under a steady load it creeps, as glacier ice does.
#
# A heavy fluid on a light one is in balance only while the boundary is perfectly flat. Over any bump the column of rock weighs a little less
# than beside it. So salt is squeezed towards the bump, which grows, and the imbalance grows with it. This is the *Rayleigh–Taylor instability*,
# and the body that it makes is a *diapir*, or dome.
#
# Our model treats the sediment as a fluid too. That is a strong simplification. Real sediment is brittle, and many real domes are driven more by an
# uneven load than by buoyancy ([Hudec and Jackson, 2007](https://doi.org/10.1016/j.earscirev.2007.01.001)).
#
# ## The equations
#
# Rock creeps so slowly that its inertia is nothing, and the forces on each piece of it always balance. With the velocity $v$, that gives the *Stokes equations*:
#
# $$
# \underbrace{\nabla \cdot (2 \eta\, \dot\varepsilon)}_\text{viscous force} \; \underbrace{-\; \nabla p}_\text{pressure}
# \; + \underbrace{\rho\, g}_\text{weight} = 0 , \qquad \nabla \cdot v = 0 .
# $$ (salt-stokes)
#
# The *strain rate* $\dot\varepsilon = \tfrac12 (\nabla v + \nabla v^T)$ says how fast the rock is stretched and
# sheared, and the *viscosity* $\eta$ how hard it resists. (The matrix $\nabla v$ holds the derivatives
# $\partial v_i / \partial x_j$. Adding its transpose cancels mere rotation, which strains nothing.)
# The density is $\rho$, and the vector $g$ is gravity. The second equation says that rock keeps its volume, and the pressure $p$ takes whatever values make that so.
#
# There is no time in {eq}`salt-stokes`. The present densities fix the present flow. Time enters because the flow moves the salt, and so changes the densities. The solver
# follows that with *tracers*, points that drift with the flow and remember which rock they are.
#
# The temperature $T$ obeys the heat equation of the last chapter, but now the rock itself carries the heat:
#
# $$
# \rho c\, \Big( \frac{\partial T}{\partial t} + \underbrace{v \cdot \nabla T}_\text{advection} \Big)
# = \underbrace{\nabla \cdot (k \nabla T)}_\text{conduction} + \underbrace{2 \eta\, \dot\varepsilon : \dot\varepsilon}_\text{friction} .
# $$ (salt-heat)
#
# Here $c$ is the heat capacity of a kilogram. The letter $k$ is no longer a permeability, but the thermal conductivity
# of whichever rock is at that place. The colon multiplies two matrices entry by entry and adds up, so
# the last term is the work of the viscous forces, which turns into heat. Warm rock also expands a little. Heat thus acts back on the flow, and every run must solve the flow anew.
#
# ## The set-up
#
# The box, its temperatures and the bump of 40 m that starts the rise are the paper's. So are the two parameters, the conductivities of sediment and salt. Its table of other
# properties was not available to us. The salt's thickness, the densities, the viscosities, the conditions of slip and the initial temperature are therefore our choice.

# %% tags=["hide-input"]
from nirb_cases.salt_dome.dome import initial_interface

x = np.linspace(0, 8, 200)
top_of_salt = initial_interface(1000 * x) / 1000
figure, axes = plt.subplots(figsize=(7.5, 4.2))
axes.fill_between(x, top_of_salt, 4, color="#f3e2a9")
axes.fill_between(x, 0, top_of_salt, fc="#cfe8f3", ec="0.3", lw=0.7)
axes.plot([0, 0, 8, 8], [0, 4, 4, 0], "k", lw=1)
axes.plot([0, 8], [0, 0], "C1", lw=4)
labels = {
    (4, 4.18): "0 °C, free slip",
    (4, -0.25): "140 °C, no slip",
    (4, 3.45): "sediment: 2,400 kg/m³, 2 × 10¹⁹ Pa s, k = 2.5 to 3 W/m/K",
    (4, 0.25): "salt: 2,200 kg/m³, 10¹⁸ Pa s, k = 5 to 8 W/m/K",
    (5.05, 1.2): "a bump of 40 m",
    (7.4, 2.95): "gravity",
}
for place, words in labels.items():
    axes.text(*place, words, ha="center", va="center")
for side in (-0.22, 8.22):
    axes.text(side, 2, "insulated, free slip", rotation=90, ha="center", va="center")
flow = [((4, 1.15), (4, 2.3))]
for sign in (-1, 1):
    path = [
        ((0.6, 2.7), (2.1, 2.7)),
        ((2.7, 2.3), (2.7, 1.3)),
        ((2.3, 0.68), (0.6, 0.68)),
    ]
    flow += [[(4 + sign * dx, z) for dx, z in ends] for ends in path]
for start, end in flow:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "C0"})
axes.annotate("", (7.4, 2), (7.4, 2.8), arrowprops={"arrowstyle": "->"})
axes.set(xlabel="x (km)", ylabel="z (km)", xlim=(-0.5, 8.5), ylim=(-0.5, 4.4), aspect=1)
axes.set_yticks(range(5))
show(
    figure,
    "The section at the start, with its boundary conditions. The blue arrows sketch the flow that will develop.",
    alt="A box with a layer of salt under three kilometres of sediment. Arrows rise in the middle and sink at the sides.",
)

# %% [markdown]
# No rock crosses the box's walls. *Free slip* lets it slide along a wall without friction, and *no slip* makes it stick. The temperature is at first linear in depth, and a run lasts
# 6.25 million years (Myr).
#
# Before we simulate, let us estimate what to expect. A body of salt of size $d$, lighter by $\Delta\rho$, pushes with a
# *stress*, or force per area, of $\Delta\rho\, g\, d$. At a speed $v$ it strains the sediment at a rate of about $v / d$,
# and the sediment resists with $\eta\, v / d$. The two balance at a speed of $\Delta\rho\, g\, d^2 / \eta$.
#
# Heat spreads with the diffusivity $\kappa = k / (\rho c)$. In a box of height $L$, the disturbance that lasts longest is
# $\sin(\pi z / L)$, and the heat equation makes it fall by a factor of $e$ in the time $L^2 / (\pi^2 \kappa)$. The
# *Péclet number* $v\, d / \kappa$ is the rock's speed over that of conduction, $\kappa / d$. It compares the two as the
# Rayleigh number did.

# %%
year = 365.25 * 86400  # s
size, height = 1000, 4000  # m
speed = (2400 - 2200) * 9.81 * size**2 / 2e19  # m/s
conductivity, heat_capacity = 2.75, 1050  # of the sediment, in W/m/K and J/kg/K
diffusivity = conductivity / (2400 * heat_capacity)  # m²/s

settling_time = height**2 / (np.pi**2 * diffusivity)
peclet = speed * size / diffusivity

# %% tags=["hide-input"]
say(
    f"The salt should move at something like {sci(1000 * speed * year, 1)} mm/yr, and so take about {sci(height / speed / year / 1e6, 1)} Myr to cross the box "
    f"once it is under way. The temperature settles in **{sci(settling_time / year / 1e6, 1)} Myr**, and the Péclet number is {sci(peclet, 1)}."
)
expect(peclet < 0.5, "conduction is faster than the flow")

# %% [markdown]
# So the problem has two clocks, a slow one for the salt and a fast one for the heat. At each moment the temperature is nearly the steady one for the dome's shape at that moment.
# Keep the fast clock in mind, for it will catch us out. Here is the reference run, with both conductivities in the middle of their ranges.

# %%
film = run_once("salt_dome", outputs=51)

# %% tags=["hide-input"]
from matplotlib.animation import FuncAnimation

warm = {"cmap": "cmc.lipari", "vmin": 0, "vmax": 140}


def outline(axes, state, colour="c"):
    axes.contour(
        state.x, state.z, state.salt_fraction, [0.5], colors=colour, linewidths=1.2
    )


def scene(axes, state):
    mesh = maps.draw(axes, state.temperature, **warm)
    outline(axes, state)
    isotherms = range(20, 140, 20)
    axes.contour(
        state.x, state.z, state.temperature, isotherms, colors="w", linewidths=0.6
    )
    axes.set(xlabel="x (m)", ylabel="z (m)", title=f"{state.time:.2f} Myr")
    return mesh


figure, axes = plt.subplots(figsize=(7, 3.3), dpi=90)
figure.colorbar(scene(axes, film.isel(time=0)), label="temperature (°C)", shrink=0.9)
figure.canvas.draw()
figure.set_layout_engine("none")
frames = range(0, len(film.time), 2)
movie = FuncAnimation(
    figure, lambda i: (axes.clear(), scene(axes, film.isel(time=i))), frames
)
movie.save(chapter.asset("salt_dome.webp"), "pillow", fps=5)
plt.close(figure)
chapter.embed(
    "salt_dome.webp",
    "The reference run. The blue line is the top of the salt, and the white isotherms are 20 °C apart.",
    alt="Animation of a salt layer that swells into a dome and spreads under the surface.",
)
rise = film.crest_height.differentiate("time") / 1000
say(
    f"The bump grows slowly at first, because a small bump has little buoyancy. The crest, the salt's highest point, is fastest at {rise.idxmax().item():.1f} Myr, with "
    f"{sci(rise.max())} mm/yr, where our rough estimate was {sci(1000 * speed * year, 1)}. Then the surface stops it, and the head spreads like a mushroom's. To see what it does to the heat, we "
    "take one moment and subtract the temperature far from the dome."
)

mature = film.sel(time=4.5, method="nearest")
anomaly = mature.temperature - mature.temperature.isel(x=0, drop=True)
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
below = {"location": "bottom", "shrink": 0.7}
figure.colorbar(scene(left, mature), label="temperature (°C)", **below)
mesh = maps.draw(right, anomaly, **maps.centred(anomaly))
outline(right, mature, "k")
right.set(xlabel="x (m)", title="less the temperature at the wall")
figure.colorbar(mesh, label="difference (°C)", **below)
show(
    figure,
    "The mature dome (compare the paper's Fig. 7), and the chimney that it makes.",
    alt="A mushroom of salt with isotherms that arch above it. The rock is warm around its head and cool around its foot.",
)
say(
    f"The dome's head is up to {anomaly.max():.0f} °C warmer than rock at the same depth by the wall, and its foot up to {-anomaly.min():.0f} °C cooler. The heat flow "
    f"through the surface is {mature.heat_flow.max():.0f} mW/m² over the dome, and {mature.heat_flow[0]:.0f} at the wall."
)

# %% [markdown]
# This is the *thermal chimney*. The flow of heat is the conductivity times the gradient of temperature, so a good conductor needs only a small gradient. The isotherms
# therefore spread apart in the salt, and crowd in the sediment above it. The gradient jumps at the salt's edge. That kink travels with the dome, and plays the part that the wetting front had
# in the soil.
#
# ## Why the solver can be trusted
#
# The paper used the finite-element code SULEC. Ours uses finite differences, and solves for a *stream function* $\Psi$,
# with $v = (\partial \Psi / \partial z,\, -\partial \Psi / \partial x)$. Any such velocity has $\nabla \cdot v = 0$, so
# the flow keeps volume exactly.
# Two benchmarks, on which many codes have been compared, test the buoyancy of a lighter rock and that of a warmer one.
# In one a light layer overturns
# ([van Keken et al., 1997](https://doi.org/10.1029/97JB01353)), and in the other a heated fluid convects ([Blankenbach et al., 1989](https://doi.org/10.1111/j.1365-246X.1989.tb05511.x)). We have their values
# second-hand, from other codes. They have no units.

# %%
from nirb_cases.verification.salt_dome import blankenbach, van_keken

overturn, convection = van_keken(), blankenbach().isel(time=-1)

# %% tags=["hide-input"]
known = chapter.published("salt_dome")
light, heated = known["van_keken"], known["blankenbach"]
checks = {
    "van Keken: growth rate": (light["growth_rate"], overturn.growth_rate),
    "van Keken: peak velocity": (light["peak_velocity"], overturn.peak_velocity),
    "Blankenbach: Nusselt number": (heated["nusselt"], convection.nusselt),
    "Blankenbach: rms velocity": (heated["rms_velocity"], convection.rms_velocity),
}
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
misfits = [abs(ours / theirs - 1) for theirs, ours in checks.values()]
say(
    f"All agree within {sci(100 * max(misfits), 1)} %. Tracers could also lose or make salt as they drift, but in the dome's run its volume holds to "
    f"{sci(100 * abs(film.salt_area / film.salt_area[0] - 1).max())} %."
)
expect(max(misfits) < 0.03, "the solver meets the benchmarks within 3 %")

# %% [markdown]
# ## What to remove first
#
# Here is the study's [manifest](../book/glossary.md#manifest). Like the paper's, each run stores 14 times.

# %% tags=["hide-input"]
chapter.manifest("salt_dome")

# %%
train, validation = simulate("salt_dome")
T = train.temperature.values.astype(float)
runs, times = T.shape[:2]

# %% tags=["hide-input"]
moment = train.time[9]
example = train.temperature[int(np.argmax(train.k_salt.values))]
now = example.sel(time=moment)
mean_run = train.temperature.mean("sample")
panels = [
    Row({"simulated": now}, "°C", warm),
    Row({"less the initial temperature": now - example[0]}, "°C"),
    Row({"less the mean run": now - mean_run.sel(time=moment)}, "°C"),
]
show(
    maps.separate(panels, 3),
    f"The training run with the most conductive salt, at {moment:.1f} Myr (compare the paper's Fig. 8a, b). Each panel has its own scale.",
    alt="Three sections: layered temperature, the dome's anomaly, and a weaker anomaly.",
)

# %% [markdown]
# Most of what a snapshot shows is the rise of temperature with depth, which we knew before we simulated anything. Subtracting the initial temperature reveals the dome.
# Subtracting the mean run leaves only what the parameters do. That has much the same shape, since a more conductive
# salt makes a stronger chimney, but its colour bar shows how much smaller it is.
#
# Whatever we subtract is the [static part](../book/glossary.md#static-part), and the surrogate adds it back exactly. The choice matters because a [tolerance](../book/glossary.md#tolerance) $\varepsilon$ is *relative*. The
# modes that meet it may leave, in the training runs, an rms error of
#
# $$
# e_\text{truncation} \le \varepsilon \times \operatorname{rms}(T - T_\text{static}) .
# $$ (salt-allowance)
#
# A large part that never changes makes the right-hand side large, and so buys permission to miss the small part that we
# care about. Let us try four choices. With maps, we subtract nothing, or the initial temperature, or that and then the
# least value of all the data. This last *shift* is the paper's choice. (It then divides by the largest value, but a
# common factor changes no mode.) The fourth choice takes trajectories, less the mean run.
#
# Each choice gives a matrix of snapshots, $X$. Ours have far more columns than rows, and for those there is a shortcut. Since $X = U \Sigma V^T$, the small matrix $X X^T = U \Sigma^2 U^T$ has the squared singular values as its
# eigenvalues. This is the [method of snapshots](../book/glossary.md#method-of-snapshots).


# %%
def compress(X, tolerance):
    """The snapshots' size, the modes that meet the tolerance, and what those miss."""
    squares = np.linalg.eigvalsh(X @ X.T).clip(min=0)  # the smallest first
    # left_out[r] is the rms error with r modes, so left_out[0] is the rms of X itself.
    left_out = np.sqrt(np.cumsum(squares)[::-1] / X.size)
    left_out = np.append(left_out, 0)  # with all modes
    r = np.count_nonzero(left_out > tolerance * left_out[0])
    return {"rms size (°C)": left_out[0], "modes": r, "they miss (°C)": left_out[r]}


tolerance = 1e-3
change = (T - T[:, :1]).reshape(runs * times, -1)
choices = {
    "maps, less nothing": compress(T.reshape(runs * times, -1), tolerance),
    "maps, less the initial temperature": compress(change, tolerance),
    "the same, shifted": compress(change - change.min(), tolerance),
    "trajectories, less the mean run": compress(
        (T - T.mean(axis=0)).reshape(runs, -1), tolerance
    ),
}

# %% tags=["hide-input"]
chapter.table_of_rows(choices)
raw, less, shifted, histories = choices.values()
say(
    f"One tolerance, {sci(tolerance, 1)}, gives very different accuracies. With the initial temperature left in, the modes miss {sci(raw['they miss (°C)'])} °C, and with it removed "
    f"{sci(less['they miss (°C)'])} °C. The shift adds a constant to every value, which makes the snapshots larger again, and so gives away some of that gain. "
    "A count of modes means little until you know what was removed."
)
expect(
    histories["modes"] < less["modes"] / 2,
    "trajectories need far fewer modes than maps",
)

# %% [markdown]
# The last row is the surprise. In the soil, trajectories compressed badly, and here a few of them do what takes many maps. The difference is in what the parameters do. The soils' conductivities
# set the speed of the front. The rocks' conductivities hardly touch the dome's path, so its whole journey is in the mean run and in the first few modes. **A moving edge is costly for
# trajectories only if the parameters move it.** Maps must pay for its travel in any case.

# %% tags=["hide-input"]
wander = np.ptp(train.crest_height.values, axis=0).max()
travel = np.ptp(train.crest_height.values, axis=1).mean()
say(
    f"The runs bear that out. The crest rises by {travel:,.0f} m, and at no stored time does its height differ between runs by more than {sci(wander)} m."
)
expect(wander < travel / 30, "the conductivities hardly change the dome's path")

# %% [markdown]
# ## Two surrogates
#
# The paper's [recipe](../book/glossary.md#recipe) is the table's third row, with a [network](03_networks.ipynb) that takes time as an input. Its settings come from [our own search](10_tuning.ipynb). The library's
# defaults are the last row, with a Gaussian process, and with as many modes as are worth keeping.

# %%
settings = network_settings("salt_dome", "temperature")
papers = nirb.fit(
    train.temperature,
    recipe="paper",
    tolerance=tolerance,
    regressor="nn",
    settings=settings,
)
paper_errors = papers.validate(validation.temperature)

model = nirb.fit(train.temperature)
errors = model.validate(validation.temperature)

# %% tags=["hide-input"]
show(
    maps.modes(papers.modes[:18], 4),
    f"The recipe's modes (compare the paper's Fig. 9). The library keeps {papers.n_modes}, and our own count was {shifted['modes']}.",
    alt="A gallery of sections with ever finer patterns around the dome.",
)
expect(abs(papers.n_modes - shifted["modes"]) <= 1, "the library agrees with our NumPy")
expect(
    abs(papers.n_modes - times) <= 4, "there are about as many modes as stored times"
)

# %% [markdown]
# The first mode is mostly the shift. As in a Fourier series, the later ones are finer. Unlike sines, they put their detail only where it is needed, in arcs where the salt's edge stood at the stored
# times. There are about as many modes as stored times, which is a warning: each stored time has brought a pattern of its own, so a time between them would probably bring another.

# %% tags=["hide-input"]
both = {"the paper's recipe": paper_errors, "the defaults": errors}
chapter.errors(both)
say(
    f"The [baseline](../book/glossary.md#baseline) is {sci(errors.baseline_rmse)} °C, and the recipe's error is {sci(100 * paper_errors.rmse / errors.baseline_rmse)} % of it. From {runs} runs the defaults reach **{sci(errors.rmse)} °C**, and their largest error "
    f"anywhere is {sci(errors.max_error)} °C. The paper reports errors of up to about 0.1 °C, which is less than the error of a typical measurement."
)
panels = [
    Row(
        {name: report.worst_error.sel(time=moment)},
        "error (°C)",
    )
    for name, report in both.items()
]
show(
    maps.separate(panels, 2),
    f"Surrogate less simulator, in each one's worst validation run at {moment:.1f} Myr (compare the paper's Fig. 8c). The two scales are very different.",
    alt="Two error maps: broad arcs for the paper's recipe, and a far fainter error for the defaults.",
)
expect(
    paper_errors.truncation_rmse > paper_errors.regression_rmse
    and errors.rmse < paper_errors.rmse / 3,
    "truncation rules the recipe's error, and the defaults do far better",
)

# %% [markdown]
# The recipe's error is mostly truncation, and so it shows the arcs of the discarded modes. The defaults have a very
# easy task, with two parameters and a field that changes smoothly with both. What is left of their error is largest in
# a few spots at the salt's edge. Do not expect such digits from every solver: any noise in the runs puts a
# floor under the error, as [the Alpine chapters](08_alps_surface.ipynb) discuss.
#
# ## Between the stored times
#
# The paper's solver took 1,250 steps and stored 14. It says that the times between can be retrieved, because its surrogate has learnt how the field varies in time. Both our surrogates will indeed answer for any time. The
# network takes it as an input, and the defaults do it with a *cubic spline*, a chain of cubic polynomials that passes through the stored values with no jump in slope or curvature.
#
# But the validation runs have the same 14 times as the training runs, so nothing has tested those answers. Let us first look at the problem with no surrogate at all. We store the reference run at every step of the
# solver, keep 14 of the steps, and draw a spline through them. `step_times` lists the steps, which are shortest at the
# start.

# %%
from scipy.interpolate import CubicSpline

from nirb_cases.salt_dome import step_times

steps = step_times()
dense = run_once("salt_dome", outputs=steps, fields=["temperature"]).temperature
stored = train.time.values

points = [dense.sel(x=4000, z=z, method="nearest") for z in (1000, 3000)]
splines = [CubicSpline(stored, p.sel(time=stored, method="nearest")) for p in points]

# %% tags=["hide-input"]
figure, panels = plt.subplots(
    2, len(points), figsize=(8, 4), sharex=True, squeeze=False, height_ratios=(2, 1)
)
for (upper, lower), point, spline in zip(panels.T, points, splines, strict=True):
    upper.plot(steps, point, "k", lw=1, label="simulator")
    upper.plot(steps, spline(steps), "C1--", label="spline")
    upper.plot(stored, spline(stored), "C1o", label="stored times")
    upper.set_title(f"x = {point.x:.0f} m, z = {point.z:.0f} m")
    lower.plot(steps, spline(steps) - point, "C1")
    lower.plot(stored, 0 * stored, "C1o")
    lower.set_xlabel("time (Myr)")
panels[0, 0].set_ylabel("temperature (°C)")
panels[1, 0].set_ylabel("error (°C)")
panels[0, 0].legend()
show(
    figure,
    "The temperature at two points of the reference run, and a spline through its stored values. The lower row is the spline less the simulator.",
    alt="Both curves jump at the very start, and later turn sharply. The splines miss those moments, and are exact at the dots.",
)

# %% [markdown]
# The error is zero at the stored times, which are all that a validation sees, and large between some of them. Two things happen too fast for 14 outputs. At the very start the linear temperature adjusts to the conductive salt, on the fast clock, and that is over
# long before the second output. Later both curves turn sharply. On the right, that is when the salt's edge passes the
# point, and the kink in space becomes a kink in time. No regressor can recover what the snapshots do not hold.
#
# Could we have known, without the dense run? The trick of leaving one out works in time as it does for runs. Drop one stored time, draw the spline through the others, and compare it with the value that was dropped.
# That doubles the gap, so it tends to overstate the error. `validate` does the same, and reports it as
# `interpolation_rmse`.
#
# We need no separate spline for each cell. A spline's value is a weighted sum of the stored values, and the weights
# depend only on the times. To find one time's weight, draw the spline through a 1 at that time and 0 at all others. The
# columns of an identity matrix do that for all times at once.


# %%
def left_out_error(values, i):
    """The error at stored time i, of a spline through all the others."""
    others = np.arange(len(stored)) != i
    weights = CubicSpline(stored[others], np.eye(len(stored) - 1))(stored[i])
    return weights @ values[:, others] - values[:, i]  # values[run, time, cell]


unseen = validation.temperature.values.reshape(len(validation.sample), times, -1)
estimates = [
    np.sqrt(np.mean(left_out_error(unseen, i) ** 2)) for i in range(1, times - 1)
]

# %% [markdown]
# Now for the real test. We simulate three validation runs again, and store the times half-way between the usual ones.
# `rerun` labels each with its parameters and stacks them into a snapshot set, which `validate` takes at any times.


# %%
def rerun(outputs):
    """Three validation runs, stored at other times."""
    fields = []
    for run in validation.temperature[:3]:
        values = {name: run[name].item() for name in model.parameters}
        again = run_once("salt_dome", outputs=outputs, fields=["temperature"], **values)
        fields.append(again.temperature.assign_coords(values))
    return xr.concat(fields, "sample", coords=list(model.parameters))


halfway = (stored[1:] + stored[:-1]) / 2
between = rerun(halfway)
paper_gaps, gaps = papers.validate(between), model.validate(between)


# %% tags=["hide-input"]
def in_time(report):
    return np.sqrt((report.rmse_map**2).mean(("z", "x")))


figure, axes = plt.subplots(figsize=(7.5, 3.4))
for name, colour, at, off in (
    ("the paper's recipe", "C1", paper_errors, paper_gaps),
    ("the defaults", "C0", errors, gaps),
):
    axes.semilogy(off.time, in_time(off), "o-", color=colour, label=f"{name}, half-way")
    hollow = {"color": colour, "mfc": "w", "label": f"{name}, stored times"}
    axes.semilogy(stored[1:], in_time(at)[1:], "s:", **hollow)
axes.semilogy(stored[1:-1], estimates, "k--", label="estimate, by leaving a time out")
axes.set(xlabel="time (Myr)", ylabel="RMSE (°C)")
figure.legend(loc="outside right center")
show(
    figure,
    "The error at the stored times, and half-way between them.",
    alt="Errors half-way between stored times lie far above those at the stored times, and a little below the estimate.",
)
estimate = np.sqrt(np.mean(np.square(estimates)))
say(
    f"Half-way, the paper's recipe has an RMSE of {sci(paper_gaps.rmse)} °C and is off by up to **{sci(paper_gaps.max_error)} °C**. The defaults have "
    f"{sci(gaps.rmse)} °C and up to **{sci(gaps.max_error)} °C**, so their advantage is gone. Our estimate, which needed no new run, was {sci(estimate)} °C, and the library's "
    f"`interpolation_rmse` is {sci(errors.interpolation_rmse)} °C. The warning was there to be read."
)
expect(gaps.rmse > 30 * errors.rmse, "the error between stored times is far the larger")

# %% [markdown]
# The hollow squares are what the validation saw, and the filled dots what a user would meet. The dashed estimate lies
# above the dots, as we expected, except in the first interval, where no stored time has seen how quick the adjustment
# is. That interval rules the totals. Nor is half-way the worst moment in it: the splines above erred most just after
# the start.
#
# ## Choosing the times to store
#
# An output costs disk space, but no steps of the solver. So the cure is to store more times, in the right places. We can find those on the reference run alone, before we start an ensemble. Begin with three
# times, find the step at which the spline is worst, store that one too, and repeat. A rule that always mends the worst case first is called *greedy*.

# %%
# The section is symmetric, so its left half is enough.
half = dense.values[..., : len(dense.x) // 2].reshape(len(steps), -1)


def misfit(chosen):
    """The largest error of a spline through the chosen steps, at every step."""
    weights = CubicSpline(steps[chosen], np.eye(len(chosen)))(steps)
    return abs(weights.astype("float32") @ half[chosen] - half).max(axis=1)


aim = 0.07  # °C: under the paper's 0.1, to leave room for other parameters
chosen, progress = [0, len(steps) // 2, len(steps) - 1], {}
while len(chosen) < len(steps):
    by_step = misfit(chosen)
    progress[len(chosen)] = by_step.max()
    if by_step.max() <= aim:
        break
    chosen = sorted([*chosen, by_step.argmax()])

# %% tags=["hide-input"]
counts = [14, 27, 53, 105]
even = [
    misfit(np.unique(abs(steps - np.linspace(0, steps[-1], n)[:, None]).argmin(axis=1)))
    for n in counts
]
figure, (top, bottom) = plt.subplots(2, figsize=(6.5, 3.9), height_ratios=(5, 1))
top.semilogy(counts, np.max(even, axis=1), "C1o-", label="evenly spaced")
top.semilogy(list(progress), list(progress.values()), "C0", label="chosen greedily")
top.axhline(aim, color="0.5", ls=":", label=f"our aim, {aim:g} °C")
top.set(xlabel="stored times", ylabel="largest error (°C)")
figure.legend(loc="outside upper right", ncols=3)
bottom.plot(steps[chosen], 0 * steps[chosen], "|", ms=14)
bottom.set(xlabel="the chosen times (Myr)", yticks=[])
bottom.spines["left"].set_visible(False)
show(
    figure,
    "The spline's largest error in the reference run, at any step and in any cell. Below are the times that were chosen.",
    alt="The error falls much faster for chosen times, which crowd at the start and during the rise.",
)
say(
    f"The aim takes **{len(chosen)} outputs**. With {counts[-1]} evenly spaced ones there is still an error of {sci(even[-1].max())} °C, at "
    f"{sci(steps[even[-1].argmax()], 1)} Myr, because they step over the start."
)

# %% [markdown]
# The first few choices can make matters worse, since a spline through very uneven times overshoots. The rule knows no
# physics, yet it has found both clocks. Its times crowd at the very start, thin out while the bump is small, and crowd
# again while the dome rises. They were chosen for one run, so we
# must test them on others. We simulate a small ensemble that stores them, and validate at all the solver's steps that it does *not* store.

# %%
fine = {"outputs": steps[chosen], "fields": ["temperature"]}
fine_train, _ = simulate(
    "salt_dome", training_runs=12, validation_runs=0, settings=fine
)
fine_errors = nirb.fit(fine_train.temperature).validate(rerun(np.delete(steps, chosen)))

# %% tags=["hide-input"]
say(
    f"From only {len(fine_train.sample)} runs, the RMSE between the stored times is now {sci(fine_errors.rmse)} °C, and the largest error **{sci(fine_errors.max_error)} °C**. "
    f"With {runs} runs of {times} outputs it was {sci(gaps.max_error)} °C at the half-way times alone."
)
expect(
    fine_errors.max_error < gaps.max_error / 5, "more outputs gain more than more runs"
)

# %% [markdown]
# Here more outputs were worth far more than more runs. The same times can serve every run only because the dome keeps the same pace in all of them, and the project asks what happens when it does not.
#
# The sliders below show the surrogate of the 14 outputs, less the initial temperature. Move the conductivities, and see the pattern keep its shape and change its strength.

# %% tags=["hide-input"]
chapter.explorer(
    nirb.fit(train.temperature - train.temperature[:, 0].drop_vars("time")),
    "salt_dome",
    title="Temperature less the initial one",
    start={"time": moment.item()},
)

# %% [markdown]
# ## Paper beside this book
#
# The paper's rock properties were not available to us, so our dome is not quite its dome. The quick adjustment at the start comes from our own initial temperature, and the paper's runs may not have it. We therefore
# judge the times between outputs on the second half of the run alone.

# %% tags=["hide-input"]
from scipy.stats import spearmanr

paper = known["paper"]
mse, about = paper["scaled_mse"], paper["largest_error_celsius"]
trained = papers.validate(train.temperature, allow_training=True).scaled_mse
mapped = abs(paper_errors.worst_error.sel(time=moment)).max()
late = papers.validate(between.sel(time=slice(stored[-1] / 2, None))).max_error
roughness = [np.linalg.norm(np.gradient(mode.values)) for mode in papers.modes]
finer = spearmanr(range(len(roughness)), roughness).statistic

chapter.set_ups(
    "2023",
    {
        "Solver": (
            "SULEC, on 200 × 100 cells",
            f"our own, on {len(train.x)} × {len(train.z)} cells",
        ),
        "Time steps": (paper["time_steps"], len(steps) - 1),
        "Stored times": (paper["outputs"], times),
        "Training runs": (paper["training_runs"], runs),
        "Validation runs": (paper["validation_runs"], len(validation.sample)),
        "Tolerance of the POD": (sci(paper["tolerance"], 1), sci(tolerance, 1)),
        "Densities and viscosities": ("not available to us", "our choice"),
    },
)
chapter.findings(
    "2023",
    [
        Finding.number(
            "Modes of the temperature (Fig. 9)", paper["modes"], papers.n_modes
        ),
        Finding(
            "Later modes hold finer detail, as in a Fourier series (Fig. 9)",
            "yes",
            f"a mode's number and its rms gradient have a rank correlation of {finer:.2f}",
            "it is over 0.7",
            finer > 0.7,
        ),
        *(
            Finding.number(
                f"Scaled MSE of the temperature on the {name} runs",
                mse[name],
                ours,
                factor=3,
                why=f"ours is {'smaller' if ours < mse[name] else 'larger'}, with another dome and another network",
            )
            for name, ours in [
                ("training", trained),
                ("validation", paper_errors.scaled_mse),
            ]
        ),
        Finding.number(
            f"Largest error in one map of temperature, in °C (Fig. 8c; ours is the worst run at {moment:.1f} Myr)",
            about,
            mapped,
            factor=3,
        ),
        Finding(
            f"Temperatures between the {paper['outputs']} stored times can be retrieved",
            "stated, with no error given",
            f"half-way between them, errors of up to {sci(late)} °C in the second half of the run",
            f"under 3 times the {about} °C that the paper gives for a stored time",
            late < 3 * about,
            "the dome moves too far between outputs",
        ),
    ],
)
say(
    f"The count of modes depends on the shift, as we saw: without it we would keep {less['modes']}. "
    "The costs get no verdict. Our solver is made for this one box, solves only half of it, and takes longer steps."
)
_, seconds = timed(lambda: papers.evaluate(papers.training_values[:1], time=4.5), 200)
chapter.timings(
    "2023",
    {
        "One simulation": (
            f"{paper['run_hours']} h, on two processors of 24 cores",
            f"{duration(train.run_seconds.mean())}, on one core",
        ),
        "Predicting one time": (
            duration(paper["prediction_seconds"]),
            duration(seconds),
        ),
    },
)

# %% [markdown]
# ## Summary
#
# - Light salt under heavy sediment is unstable, and rises as a dome. The dome conducts well, so it warms the rock at its head and cools that at its foot.
# - A tolerance is relative. Remove what is the same in every run, or the tolerance is spent on it.
# - If the parameters do not move an edge, a few trajectories hold its whole journey.
# - A validation tests only the stored times. `interpolation_rmse` estimates the error between them.
# - Choose the output times on one densely stored run, before you start the ensemble.
#
# ## Further reading
#
# - [Hudec and Jackson (2007)](https://doi.org/10.1016/j.earscirev.2007.01.001) review salt tectonics.
# - [Turcotte and Schubert (2014)](https://doi.org/10.1017/CBO9780511843877) is a textbook of geodynamics, and [Gerya (2019)](https://doi.org/10.1017/9781316534243) one of its numerical modelling.
#
# [The Alpine model](07_alps_model.ipynb) takes the same Stokes equations to three dimensions, and to a whole mountain range.
#
# ## Exercises
#
# ```{exercise} The chimney as two layers · pencil and paper, then code, 30 minutes
# :label: salt-heat-flow
#
# 1. A column has salt of thickness $d$ under sediment of thickness $L - d$, with 0 °C at its top and $\Delta T$ at its
#    base. Find the steady heat flow through it. Show that the temperature at the
#    top of the salt depends only on the *ratio* of the two conductivities.
# 2. Take $L$ = 4 km, $\Delta T$ = 140 °C, and conductivities of 2.75 and 6.5 W/m/K. What is the heat flow with no salt, and with 3.8 km of it?
# 3. Fit a surrogate of `train.heat_flow`, the heat flow through the surface, and compare at the last time, at the wall
#    and over the dome. Why does the formula do better at one than at the other?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-heat-flow
# :class: dropdown
# ```
#
# The same heat flow $q$ crosses both layers, and the temperature falls across each by $q$ times its thickness over its conductivity. The two falls add up to $\Delta T$, so
#
# $$
# q = \frac{\Delta T}{d / k_\text{salt} + (L - d) / k_\text{sediment}} , \qquad
# T_\text{top of salt} = \frac{\Delta T}{1 + \dfrac{d}{L - d}\, \dfrac{k_\text{sediment}}{k_\text{salt}}} .
# $$

# %% tags=["solution"]
query = {"k_sediment": 2.75, "k_salt": 6.5, "time": 6.25}
heat_flow = nirb.fit(train.heat_flow).predict(query).squeeze()
salt = np.array([0, 3800])
resistance = salt / query["k_salt"] + (4000 - salt) / query["k_sediment"]
by_formula = 1000 * 140 / resistance  # mW/m²
table(
    {
        "place": ["at the wall", "over the dome"],
        "two layers (mW/m²)": by_formula,
        "surrogate (mW/m²)": heat_flow.sel(x=[0, 4000], method="nearest").values,
    }
)

# %% [markdown] tags=["solution"]
# The formula lets heat flow only upward, as if the salt were endlessly wide. The real dome's stem is narrow, and its
# heat spreads sideways into the broad head, so less of it reaches each square metre of the surface. At the wall the
# layers are nearly flat, and the formula is much closer.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} One parameter in disguise · 20 minutes
# :label: salt-ratio
#
# At steady state, temperature depends only on the ratio of the two conductivities. Plot the first
# mode's true coefficients, `model.project(train.temperature)`, against that ratio. Do the same for the
# second. Could temperatures from a borehole tell you both conductivities?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-ratio
# :class: dropdown
# ```

# %% tags=["solution"]
coefficients = model.project(train.temperature)
ratio = train.k_salt / train.k_sediment
figure, panels = plt.subplots(1, 2, figsize=(7.5, 2.8))
for mode, axes in enumerate(panels, 1):
    dots = axes.scatter(ratio, coefficients.sel(mode=mode), c=train.k_sediment, s=18)
    axes.set(xlabel="k_salt / k_sediment", title=f"mode {mode}")
panels[0].set_ylabel("coefficient (°C)")
figure.colorbar(dots, label="k_sediment (W/m/K)")
show(
    figure,
    "Two coefficients against the ratio of conductivities.",
    alt="The first coefficient lies on one curve; the second also depends on the colour.",
)
expect(
    abs(np.corrcoef(ratio, coefficients.sel(mode=1))[0, 1]) > 0.98,
    "the first coefficient follows the ratio",
)

# %% [markdown] tags=["solution"]
# The first coefficient collapses onto one curve, as the small Péclet number promised. The second is far smaller, and
# mostly follows the ratio too, but its dots spread by colour. That spread is the effect of the conductivities' own
# size, which sets how far the temperature lags behind the dome. So temperatures would fix the ratio well, and little
# else. A measured heat flow, which is proportional to the conductivities, would supply the rest.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Do the error bars know? · 20 minutes
# :label: salt-bars
#
# `model.uncertainty` gives a standard deviation for every predicted value, and is meant to include the error of
# interpolating in time. `model.coverage` counts how many true values lie within 1.96 standard deviations of the
# prediction, which should be 95 % of them. Try it on the validation runs, on the runs `between`, and on the first of
# their times alone.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-bars
# :class: dropdown
# ```

# %% tags=["solution"]
tests = {
    "stored times": validation.temperature,
    "half-way": between,
    "half-way through the first interval": between[:, :1],
}
bands = {name: model.coverage(field) for name, field in tests.items()}
chapter.table_of_rows(
    {
        name: {
            "RMSE (°C)": band.rmse,
            "standard deviation (°C)": band.deviation,
            "within the band (%)": 100 * band.coverage,
        }
        for name, band in bands.items()
    }
)
at_stored, at_halfway, at_first = bands.values()
expect(
    at_halfway.deviation > 30 * at_stored.deviation,
    "the error bars swell between times",
)
expect(at_first.coverage < 0.9, "the error bars fall short in the first interval")

# %% [markdown] tags=["solution"]
# The error bars swell between the stored times by orders of magnitude, as the error does. They fall short in the first interval, where no stored time has seen how quick the adjustment is.
# [The chapter on trust](13_trust.ipynb) explains how they are made.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A dome of unknown pace · a project, a day
# :label: salt-project
#
# The sediment's viscosity is far less certain than any conductivity, and it sets the dome's pace. `run_once` takes it
# as `eta_sediment`, and each run records its `crest_height`.
#
# 1. Vary it alone, from 1.5 to 4 × 10¹⁹ Pa s. How far do the runs now differ from their mean, and how well do trajectories compress?
# 2. Look for a better clock. If you plot the temperature against the height of the crest, and not against time, do the runs line up?
# 3. Write a manifest with all three parameters, and build a surrogate in two stages: one for the crest's height in time, and one for the temperature at a given height of the crest. Compare it with the
#    defaults and with `regressor="nn"`, on new runs and between their stored times.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} salt-project
# :class: dropdown
# ```
#
# Here is a start on the first two parts, with five runs on a coarse grid. We take each run at the moments when its crest passes the same heights.

# %% tags=["solution"]
viscosities = np.geomspace(1.5e19, 4e19, 5)
domes = [
    run_once("salt_dome", eta_sediment=eta, nx=40, nz=20, outputs=51)
    for eta in viscosities
]
heights = np.linspace(1100, min(dome.crest_height.max().item() for dome in domes), 14)


def at_heights(dome):
    moments = np.interp(heights, dome.crest_height, dome.time)
    return dome.temperature.interp(time=moments).values


clocks = {
    "at equal times": np.array(
        [dome.temperature.interp(time=stored) for dome in domes]
    ),
    "at equal heights of the crest": np.array([at_heights(dome) for dome in domes]),
}
by_time, by_height = (np.sqrt(u.var(axis=0).mean()) for u in clocks.values())
say(
    f"The runs differ from their mean by {sci(by_time)} °C rms at equal times, and by "
    f"**{sci(by_height)} °C** at equal heights of the crest."
)
expect(by_height < by_time / 2, "the runs differ far less at equal heights")

# %% [markdown] tags=["solution"]
# At equal times the runs are very unlike, because the parameter now moves the edge. At equal heights they differ far less, so there is less left to learn. They do not quite coincide, since the viscosity
# also changes the dome's shape and the Péclet number. In the third part, look out for the slow runs, which never reach the greater heights, and for the start, which
# follows the fast clock.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
