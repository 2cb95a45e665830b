# %% [markdown]
# # Heat and flow in a geothermal reservoir
#
# Hot water is lighter than cold. In a permeable layer that is heated from below, it may start to
# circulate, and then carries heat far faster than the rock conducts it. A well that meets the rising
# water finds heat at a shallow depth, and one that meets the sinking water is a loss. Whether the water
# circulates depends on the permeability, which is known only to within powers of ten before anyone has drilled.
#
# This chapter builds surrogates for the pressure and the temperature in such a reservoir, after section 3.2 of
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023). The fields are smooth, and the errors will be tiny. So
# this is the place to learn what a tiny error proves, for a surrogate can look perfect and be worthless.
#
# ```{admonition} What you will learn
# - How Darcy's law and the transport of heat combine into one number, the Rayleigh number.
# - How to hold an error against a baseline, and so check that a study depends on its parameters at all.
# - How to take an error apart, mode by mode, and tell whether more runs or more modes would help.
#
# You need [the first chapter](01_method.ipynb), and the manifests and time layouts of
# [the infiltration chapter](04_infiltration.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

import nirb_core as nirb
from nirb_tools import chapter, run_once, simulate
from nirb_tools.chapter import Finding, duration, expect, say, sci, show, table, timed
from nirb_tools.figures import maps
from nirb_tools.figures.cubes import cubes
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Water and heat in porous rock
#
# Deep rock is saturated, so the soil laws of the last chapter drop out. But now the water's density
# $\rho$ changes with its temperature $T$. *Darcy's law* gives the flux $v$, the volume of water that
# crosses a unit area of rock in a second:
#
# $$
# v = -\frac{k}{\eta} \big( \nabla P + \rho\, g\, \hat{\jmath} \big), \qquad \rho = \rho_0\, (1 - \beta\, T) .
# $$ (geothermal-darcy)
#
# The *permeability* $k$, in m², says how wide and well connected the pores are, and $\eta$ is the water's
# viscosity. The bracket is the force that drives the water: the gradient of the pressure $P$, and the water's
# weight. The unit vector $\hat{\jmath}$ points up, against gravity $g$. We count $T$ from the temperature
# of the top, where the density is $\rho_0$, and $\beta$ is the water's *thermal expansivity*. At a constant density
# this is the last chapter's law, with the head $h = P / (\rho g)$ and the conductivity $K = k \rho g / \eta$.
#
# In cold water at rest, pressure and weight cancel. We subtract that state, and call the pressure that is left $p$.
# Of the weight, only the *buoyancy* remains, and it pushes warm water up:
#
# $$
# v = \frac{k}{\eta} \big( -\nabla p + \underbrace{\rho_0\, g\, \beta\, T\, \hat{\jmath}}_\text{buoyancy} \big) .
# $$ (geothermal-buoyancy)
#
# The density changes
# by just a few per cent, so we keep its change in this one term and otherwise treat the water as incompressible,
# with $\nabla \cdot v = 0$. That is the *Boussinesq approximation*.
#
# Heat moves in two ways. The water carries it along, which is *advection*, and the wet rock conducts it:
#
# $$
# \underbrace{\frac{\partial T}{\partial t}}_\text{warming} + \underbrace{v \cdot \nabla T}_\text{advection}
# = \underbrace{\kappa\, \nabla^2 T}_\text{conduction} .
# $$ (geothermal-heat)
#
# The *thermal diffusivity* $\kappa$ is the rock's thermal conductivity over the heat capacity of a cubic metre of water.
# For simplicity we give the rock the same heat capacity, which only changes the pace of events. The two equations
# form a loop: temperature drives the flow, and the flow moves the temperature.
#
# ## The Rayleigh number
#
# A reservoir of thickness $L$, with a base that is warmer by $\Delta T$, has two natural speeds. By
# {eq}`geothermal-buoyancy`, buoyancy can drive water at about $k\, \rho_0\, g\, \beta\, \Delta T / \eta$. Conduction
# takes a time of about $L^2 / \kappa$ to cross the reservoir, which is a speed of $\kappa / L$. Their ratio is the
# *Rayleigh number*,
#
# $$
# Ra = \frac{k\, \rho_0\, g\, \beta\, \Delta T\, L}{\eta\, \kappa} .
# $$ (geothermal-rayleigh)
#
# If it is small, a warm parcel of water loses its heat before it has risen far. If it is large, the parcel arrives
# at the top still warm. Here is its size for a reservoir with round values of our choice.

# %%
thickness, contrast = 2000, 60  # m, K
density, expansivity, viscosity = 1000, 5e-4, 5e-4  # kg/m³, 1/K, Pa s
diffusivity = 2.5 / (density * 4200)  # m²/s

permeability = np.array([1e-15, 1e-14, 1e-13])  # m²
buoyant_speed = permeability * density * 9.81 * expansivity * contrast / viscosity
rayleigh = buoyant_speed / (diffusivity / thickness)

# %% tags=["hide-input"]
year = 365.25 * 86400
table(
    {
        "permeability (m²)": [sci(k, 1) for k in permeability],
        "buoyant speed (m/yr)": [sci(v * year) for v in buoyant_speed],
        "Rayleigh number": [sci(ra) for ra in rayleigh],
    }
)
say(
    f"Conduction needs about {sci(thickness**2 / diffusivity / year)} years to cross this reservoir, a speed of "
    f"{sci(1000 * diffusivity / thickness * year)} mm/yr. So even water that creeps can outrun it. The other "
    "quantities are known fairly well, and an uncertain Rayleigh number is mostly an uncertain permeability."
)

# %% [markdown]
# Now measure lengths in $L$, times in $L^2/\kappa$ and temperatures in $\Delta T$. Measure the flux in
# $\sqrt{Ra}\; \kappa / L$, the geometric mean of the two speeds, and call the result $q$. Measure the pressure in
# $\sqrt{Ra}\; \kappa\, \eta / k$. When we put these into {eq}`geothermal-buoyancy` and {eq}`geothermal-heat`, all the
# constants gather into one, and we have the paper's Eq. 7:
#
# $$
# \begin{gathered}
# \nabla \cdot q = 0, \qquad q = -\nabla p + \sqrt{Ra}\; T\, \hat{\jmath}, \\
# \frac{\partial T}{\partial t} + \sqrt{Ra}\; q \cdot \nabla T = \nabla^2 T .
# \end{gathered}
# $$ (geothermal-equations)
#
# From here on no quantity has a unit. This *nondimensional* form is a gift to a surrogate: one parameter stands for
# eight, and a run holds for every reservoir with the same Rayleigh number.
#
# ## The set-up
#
# The reservoir is a unit cube of three equal layers. Each has its own Rayleigh number, and those are the three parameters.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(7, 3.7))
strata = [
    ("base layer, tight\nRa = 1 to 4", "0.8"),
    ("middle layer, permeable\nRa = 36 to 64", "#f3e2a9"),
    ("top layer, tight\nRa = 1 to 4", "0.8"),
]
for number, (words, colour) in enumerate(strata):
    low, high = number / 3, (number + 1) / 3
    axes.fill([0, 1, 1, 0], [low, low, high, high], fc=colour, ec="0.2")
    axes.fill([1, 1.3, 1.3, 1], [low, low + 0.2, high + 0.2, high], fc=colour, ec="0.2")
    axes.text(0.5, low + 1 / 6, words, ha="center", va="center", fontsize=9)
axes.fill([0, 1, 1.3, 0.3], [1, 1, 1.2, 1.2], fc="#b9d9ee", ec="0.2")
axes.plot([0, 1, 1.3], [0, 0, 0.2], "C1", lw=4)
axes.text(0.65, 1.25, "top: T = 0, and open to water at p = 0", ha="center", color="C0")
axes.text(0.55, -0.13, "base: T = 1, and closed to water", ha="center", color="C1")
axes.text(1.36, 0.95, "four walls: closed to\nwater and to heat", va="center")
axes.text(1.36, 0.6, "inside, at first: T = 0", va="center")
arrows = {
    "x": ((1.5, 0), (1.66, 0.11), (1.68, 0.12)),
    "y": ((1.5, 0), (1.76, 0), (1.78, -0.02)),
    "z": ((1.5, 0), (1.5, 0.26), (1.48, 0.29)),
    "gravity along z,\nas in the\npaper's text": (
        (-0.1, 1),
        (-0.1, 0.65),
        (-0.75, 0.7),
    ),
    "gravity along y,\nas in its\nsolver's test": (
        (-0.1, 0.4),
        (-0.45, 0.4),
        (-0.75, 0.1),
    ),
}
for words, (start, end, place) in arrows.items():
    style = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=style)
    axes.text(*place, words)
axes.set(xlim=(-0.8, 2.2), ylim=(-0.2, 1.35), aspect=1)
axes.axis("off")
show(
    figure,
    "The paper's reservoir and its boundary conditions, with two readings of the direction of gravity.",
    alt="A cube of three layers with a hot base and a cold, open top. One arrow of gravity points down, and one sideways.",
)

# %% [markdown]
# The cube starts cold, and its base is heated from time 0. Each run stores 15 times up to 0.8, by when conduction alone
# would have all but settled. Why there are two arrows of gravity will become clear below.
#
# One caution is due. We derived {eq}`geothermal-equations` for uniform rock, and the paper uses it with a Rayleigh number for each layer.
# The unit of $q$ then differs between layers, so the true flux $v$ jumps where they meet, as that of real water could not. We solve the equations
# as printed, in order to compare with the paper. Read them as a benchmark, and not as a model of a site.
#
# ## When does the water move?
#
# With gravity along $z$, rest is always a solution. The temperature $T = 1 - z$ is the same all along each level, so a pressure
# can balance the buoyancy everywhere. The question is whether that balance is *stable*.
#
# Take a uniform layer with a closed top, and add a faint pattern of warm and cold to its temperature:
#
# $$
# T = 1 - z + T', \qquad T' = \epsilon\, e^{s t} \cos(a x) \sin(\pi z) .
# $$
#
# The amplitude $\epsilon$ is tiny, and the sine vanishes at the base and the top, where the temperature is fixed. The
# *wavenumber* $a$ is $\pi$ over the width of one *roll*, a loop of circulating water. We want the *growth rate* $s$, and
# find it from {eq}`geothermal-equations` in three steps. On the way, note that $\nabla^2$ only multiplies such a
# pattern by
# $-(a^2 + \pi^2)$.
#
# 1. **The pressure.** The flux has no divergence, so Darcy's law gives
#    $\nabla^2 p' = \sqrt{Ra}\; \partial T' / \partial z$ for the change $p'$ in pressure.
# 2. **The flow.** Its upward part is $q_z = -\partial p' / \partial z + \sqrt{Ra}\; T'$. Apply $\nabla^2$ to that, and put
#    in the first step. The derivatives in $z$ cancel, and leave
#    $\nabla^2 q_z = \sqrt{Ra}\; \partial^2 T' / \partial x^2$. So $q_z = \sqrt{Ra}\; T'\, a^2 / (a^2 + \pi^2)$, and the
#    water rises where it is warm.
# 3. **The heat.** Rising water brings up more warmth, for $q \cdot \nabla T = -q_z + q \cdot \nabla T'$. The last term is
#    a product of two faint things, and we drop it. Then $\partial T' / \partial t = \sqrt{Ra}\; q_z + \nabla^2 T'$.
#
# Every term of that equation is a multiple of $T'$, and dividing by it leaves
#
# $$
# s = \underbrace{Ra\, \frac{a^2}{a^2 + \pi^2}}_\text{buoyancy feeds it} - \underbrace{(a^2 + \pi^2)}_\text{conduction erases it} .
# $$ (geothermal-growth)
#
# For a square roll, $a = \pi$, it turns positive at $Ra = 4\pi^2$, about 39.5. This threshold for the onset of *convection* is the result of
# [Horton and Rogers (1945)](https://doi.org/10.1063/1.1707601) and [Lapwood (1948)](https://doi.org/10.1017/S030500410002452X). Below it the water comes to rest, whatever the permeability.
#
# ## Why the solver can be trusted
#
# The paper used finite elements, in the code DwarfElephant
# ([Degen et al., 2020](https://doi.org/10.1007/s10596-019-09916-6)). We use finite volumes, as for the soil, and solve
# for the pressure with sines and cosines. The onset gives us a test. Under a top that is open to water it comes
# earlier, and with a wider roll, whose wavenumber is 2.33. Another test is the *Nusselt number*, the
# heat that crosses a convecting layer over what conduction alone would carry. We have its published values, and the onset under an
# open top, second-hand from other codes' benchmarks.

# %%
from nirb_cases.verification import geothermal as checks

found = {
    "Ra at onset, closed top": checks.onset(open_top=False),
    "Ra at onset, open top": checks.onset(open_top=True, wavenumber=2.33),
    "Nusselt number at Ra = 100": checks.nusselt(rayleigh=100),
    "Nusselt number at Ra = 200": checks.nusselt(rayleigh=200),
}

# %% tags=["hide-input"]
known = chapter.published("geothermal")
expected = [known["onset"][top]["rayleigh"] for top in ("closed_top", "open_top")]
expected += [case["nusselt"] for case in known["nusselt"]["closed_unit_square"]]
pairs = dict(zip(found, zip(expected, found.values(), strict=False), strict=False))
chapter.table_of_rows(
    {k: {"published": a, "our solver": b} for k, (a, b) in pairs.items()}
)
misfit = max(abs(ours / theirs - 1) for theirs, ours in pairs.values())
theirs = known["dwarfelephant"]
steady = checks.dwarfelephant_temperature(time=0.6)
exact = checks.secant_fluxes(steady)
blunt = checks.secant_fluxes(steady, theirs["element_height"])
say(
    f"These agree within {sci(100 * misfit, 1)} %. Without flow, the solver is within {sci(checks.conduction_error(24))} of the "
    "exact solution for conduction.\n\n"
    f"DwarfElephant comes with a test of a similar three-layer cube, which ends with heat fluxes of {np.mean(theirs['base_flux']):.1f} "
    f"through the base and {np.mean(theirs['top_flux']):.1f} through the top. Ours for that test are {exact[0]:.1f} and {exact[1]:.1f}. "
    f"But a heat flux is a gradient of temperature, and its mesh of only {theirs['nodes']:,} nodes cannot follow a steep one. "
    f"If we too average the gradient over the height of one of its elements, we get {blunt[0]:.1f} and {blunt[1]:.1f}. "
    "So that is only a loose check."
)
expect(misfit < 0.02, "the solver meets the published values within 2 %")

# %% [markdown]
# ## A surrogate that only looks perfect
#
# Here is the study's [manifest](../book/glossary.md#manifest).

# %% tags=["hide-input"]
chapter.manifest("geothermal")

# %% [markdown]
# The paper's text says that gravity is vertical, across the layers. Let us take it at its word, and override the manifest's
# setting. We add a small disturbance to the initial temperature, so that convection has something to grow from. Then we follow the paper's
# [recipe](../book/glossary.md#recipe): remove the initial condition, take maps for modes, keep them to a [tolerance](../book/glossary.md#tolerance), and regress their coefficients
# with a [Gaussian process](02_gaussian_processes.ipynb).

# %%
upright = {"gravity": "z", "perturbation": 0.001}
upright_train, upright_validation = simulate(
    "geothermal", training_runs=20, validation_runs=6, settings=upright
)
tolerance = 1e-3
perfect = nirb.fit(upright_train.temperature, recipe="paper", tolerance=tolerance)


def rms(values, axis=None):
    return np.sqrt(np.mean(values**2, axis=axis))


truth = upright_validation.temperature.values
surrogate_error = rms(perfect.predict(upright_validation).values - truth)

# %% tags=["hide-input"]
say(
    f"The validation error is **{sci(surrogate_error)}**, in a temperature that runs from 0 to 1. With the {contrast} K of our "
    f"example, that is {sci(contrast * surrogate_error, 1)} K. It would be easy to stop here and report a success."
)

# %% [markdown]
# But an error is small or large only beside something else. A surrogate's job is to say how the field *depends on the parameters*.
# So the fair rival is one that ignores them. The best such rival answers every question with the mean of the training runs, $\bar T(x, t)$,
# because the mean is the constant with the least squared error. Its error is the [baseline](../book/glossary.md#baseline):
#
# $$
# e_\text{baseline} = \sqrt{\Big\langle \big( \bar T(x, t) - T(x, t; \mu) \big)^2 \Big\rangle} ,
# $$ (geothermal-baseline)
#
# where the brackets average over cells, times and validation runs. It measures how much the runs differ from one another, which is
# all that there is to learn. `validate` reports it too.

# %%
mean_run = upright_train.temperature.values.mean(axis=0)
baseline = rms(mean_run - truth)

upright_errors = perfect.validate(upright_validation.temperature)

# %% tags=["hide-input"]
chapter.table(
    {
        "answer": ["zero everywhere", "the mean training run", "the surrogate"],
        "RMSE, by hand": [rms(truth), baseline, surrogate_error],
        "by `validate`": [np.nan, upright_errors.baseline_rmse, upright_errors.rmse],
    }
)
say(
    f"The surrogate's error is {sci(100 * surrogate_error / rms(truth))} % of the field's size, but "
    f"**{100 * surrogate_error / baseline:.0f} % of the baseline**."
)
expect(
    baseline < 1e-3 and surrogate_error > baseline / 3,
    "the runs hardly differ, and the surrogate does about as well as their mean",
)

# %% [markdown]
# The surrogate does about as well as one that has learnt nothing, because there was next to nothing to learn. The runs are
# all but identical, and the reason is the threshold. The middle layer's Rayleigh numbers lie around $4\pi^2$, which
# would just do if the whole cube were of that rock. But two thirds of it are far tighter, so more is needed. For three
# layers there is no
# formula like {eq}`geothermal-growth`, so we let the solver measure the growth rate of the fastest pattern that fits the cube.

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
spans = {(36, 64): "the paper's\nrange", (100, 200): "our convecting study"}
for span, words in spans.items():
    axes.axvspan(*span, color="0.92", zorder=0)
    axes.text(np.mean(span), np.max([*rates.values()]), words, ha="center", va="top")
axes.set(xlabel="Rayleigh number of the middle layer", ylabel="growth rate")
axes.legend(loc="lower right")
show(
    figure,
    "How fast the most unstable disturbance grows, with gravity across the layers. Below zero it dies away.",
    alt="Growth rate rises with Rayleigh number, and crosses zero at the top of the paper's range.",
)
onsets = [np.interp(0, rate, middle) for rate in rates.values()]
fastest = checks.fastest_growth((4, 64, 4))
say(
    f"Convection needs a middle layer of {min(onsets):.0f} to {max(onsets):.0f}, depending on the outer ones. Even in the most permeable "
    f"corner of the paper's ranges the rate is only {sci(fastest)}, so a disturbance grows by a factor of "
    f"{sci(np.exp(fastest * upright_train.time[-1]))} in the whole run."
)

# %% [markdown]
# The curves bend where another, narrower pattern becomes the fastest. In the paper's range they lie almost wholly below
# zero. So every run conducts its heat in the same way, and any surrogate can predict that. **Compare a surrogate's
# error with how much
# the field varies between runs, and never with how large it is.**
#
# ## Two studies in which the water flows
#
# The paper's authors probably did not run this. Their solver's own test puts gravity along $y$, parallel to the layers, and
# $\hat{\jmath}$ is the usual name for the unit vector along $y$. The hot base is then a hot *side wall*. No pressure can balance a
# buoyancy that changes sideways, so the water moves at any Rayleigh number, as the air does beside a radiator.
#
# We therefore study two cases. `geothermal` has the paper's ranges with gravity along $y$. `geothermal_convecting` keeps gravity
# along $z$ and has, by our choice, a middle layer well above the threshold.

# %%
layers = {"ra_base": 2.5, "ra_middle": 50.0, "ra_top": 2.5}
cases = {
    "the paper's text": ("geothermal", layers | upright),
    "geothermal": ("geothermal", layers | {"gravity": "y"}),
    "geothermal_convecting": (
        "geothermal_convecting",
        layers | {"ra_middle": 150.0, "gravity": "z"},
    ),
}
last = {
    name: run_once(study, **values).temperature[-1]
    for name, (study, values) in cases.items()
}

# %% tags=["hide-input"]
from nirb_cases.geothermal.darcy import Reservoir, flow
from nirb_cases.geothermal.layers import layering

figure, panels = plt.subplots(1, len(cases), figsize=(8, 3.1), sharey=True)
for axes, (name, (_, values)) in zip(panels, cases.items(), strict=True):
    field, up = last[name], values["gravity"]
    root_ra = layering([values[layer] for layer in layers], len(field.z))
    reservoir = Reservoir(field.shape, root_ra, "zy".index(up), open_top=True)
    qz, qy, qx = flow(reservoir, field.values).inner
    side, hidden = ("y", "x") if up == "y" else ("x", "y")
    axis, plane = field.get_axis_num(hidden), len(field[hidden]) // 2
    section = field.isel({hidden: plane})
    mesh = maps.draw(axes, section, cmap="cmc.lipari", vmin=0, vmax=1)
    isotherms = np.arange(1, 10) / 10
    axes.contour(field[side], field.z, section, isotherms, colors="w", linewidths=0.5)
    axes.hlines([1 / 3, 2 / 3], 0, 1, color="k", ls="--", lw=0.6)

    # Both components of the flux, at the inner corners of the section's cells.
    right, rise = (q.take(plane, axis) for q in (qy if up == "y" else qx, qz))
    right, rise = (right[1:] + right[:-1]) / 2, (rise[:, 1:] + rise[:, :-1]) / 2
    corners = np.meshgrid(*(np.arange(1, n) / n for n in section.shape[::-1]))
    some = (slice(None, None, max(1, len(field.z) // 11)),) * 2
    arrows = axes.quiver(
        *(a[some] for a in (*corners, right, rise)),
        color="c",
        scale=13,
        width=0.008,
        pivot="middle",
    )
    gravity = "↓" if up == "z" else "←"
    title = f"{name}\ngravity {gravity}, middle Ra = {values['ra_middle']:g}"
    axes.set(xlabel=side, title=title)
axes.quiverkey(arrows, 0.75, -0.2, 2, "q = 2", labelpos="E", fontproperties={"size": 8})
panels[0].set_ylabel("z")
figure.colorbar(mesh, ax=panels, label="temperature", shrink=0.7)
show(
    figure,
    "Sections through the middle of three reservoirs at the last time. White lines are isotherms, dashes "
    "part the layers, and arrows show the flux, on one scale.",
    alt="Three sections: flat isotherms with no flow, tilted ones with flow along the layers, and folded ones around a roll.",
)
uneven = [float(field.std(("y", "x")).max()) for field in last.values()]
expect(uneven[0] < 0.01 < min(uneven[1:]), "only the first reservoir is at rest")

# %% [markdown]
# On the left nothing flows, and the isotherms, the lines of equal temperature, are flat. In the middle, gravity points
# to the left, so warm water floats to the right. Cold water enters at the left of the open top, runs to the right
# through the permeable layer, and leaves at the top again. It tilts the isotherms as it goes. On the right the water
# overturns in a roll, which lifts the isotherms on one side and presses them down on the other.
#
# The arrows are long in the tight layers too, because they show $q$. The true flux is proportional to $\sqrt{Ra}\; q$,
# and so is several times smaller there. This is the jump of which we warned.
#
# ## The paper's recipe
#
# We go on with gravity along the layers. The paper asks how many runs it needs, and compares two
# [Latin hypercubes](../book/glossary.md#latin-hypercube), one twice as large as the other. Pressure and temperature each get their own surrogate.

# %%
many, validation = simulate("geothermal")
n = len(many.sample) // 2
few, _ = simulate("geothermal", training_runs=n)

papers, reports = {}, {}
for name in ("pressure", "temperature"):
    for runs in (few, many):
        key = name, len(runs.sample)
        papers[key] = nirb.fit(runs[name], recipe="paper", tolerance=tolerance)
        reports[key] = papers[key].validate(validation[name])

# %% tags=["hide-input"]
chapter.errors(
    {
        f"{name}, {runs} runs, {papers[name, runs].n_modes} modes": report
        for (name, runs), report in reports.items()
    }
)
small, large = reports["temperature", n], reports["temperature", len(many.sample)]
say(
    f"Now the temperature's baseline is {sci(small.baseline_rmse)}, and the surrogate from {n} runs is "
    f"off by {sci(100 * small.rmse / small.baseline_rmse)} % of that. Its error is {sci(small.rmse)}, and with twice "
    f"the runs it is {sci(large.rmse)}. Before we ask why more runs gain so little, here are the modes."
)
expect(
    small.rmse < small.baseline_rmse / 5,
    "this surrogate is far better than the baseline",
)
expect(small.rmse < 1.2 * large.rmse, "twice the runs gain next to nothing")

count = min(4, *(model.n_modes for model in papers.values()))
lines = [
    Row(
        {
            f"{name}, mode {i}": mode / abs(mode).max()
            for i, mode in enumerate(papers[name, n].modes[:count], 1)
        },
        "over its largest value",
    )
    for name in ("pressure", "temperature")
]
show(
    cubes(*lines),
    "The first modes, on three faces of the cube (compare the paper's Fig. 3).",
    alt="Cubes with smooth patterns that have more and more changes of sign.",
)

# %% [markdown]
# The first temperature mode is close to the final state, hot at the base and tilted by the flow. The second changes
# sign along $z$, and describes the heat's way in from the base. The third changes sign along $y$, and so sets the tilt.
# The pressure's modes change mostly along $y$, the direction of gravity. No mode changes along $x$,
# since nothing in this set-up does. All are smooth and broad, unlike the ripples of the last chapter. Conduction erases fine detail quickly, as the second term of
# {eq}`geothermal-growth` says, and so a handful of modes is enough.
#
# ## Taking the error apart
#
# Why did twice the runs gain nothing? An error is a field like any other, so we can expand it in the modes, the discarded ones
# included. If a run has the true coefficients $\alpha_i$, and the regressor predicts $\hat\alpha_i$ for the first $r$, the error is
#
# $$
# \hat T - T = \underbrace{\sum_{i \le r} (\hat\alpha_i - \alpha_i)\, \psi_i}_\text{regression}
# \; - \; \underbrace{\sum_{i > r} \alpha_i\, \psi_i}_\text{truncation} .
# $$ (geothermal-split)
#
# In a kept mode we lose only what the regressor gets wrong. In a discarded one we lose the whole coefficient. The modes are orthonormal, so
# a product with one of them picks out its term. We take the SVD ourselves, to have all modes. The initial temperature
# is zero, and no later one is lower, so the recipe has nothing to subtract. A mode has the length one, so its values
# have an rms of $1/\sqrt{\text{cells}}$. That factor turns a coefficient into a temperature.

# %%
kept = papers["temperature", n]
cells = few.temperature[0, 0].size
modes = np.linalg.svd(few.temperature.values.reshape(-1, cells), full_matrices=False).Vh

simulated = validation.temperature.values.reshape(-1, cells)
error = kept.predict(validation).values.reshape(-1, cells) - simulated

field_by_mode = rms(simulated @ modes.T, axis=0) / np.sqrt(cells)
error_by_mode = rms(error @ modes.T, axis=0) / np.sqrt(cells)

# %% tags=["hide-input"]
r = kept.n_modes
numbers = np.arange(1, r + 11)
figure, axes = plt.subplots(figsize=(6.5, 3.2))
axes.axvspan(0.5, r + 0.5, color="0.92", label="kept modes")
axes.semilogy(
    numbers, field_by_mode[numbers - 1], "o-", mfc="w", ms=8, label="the field"
)
axes.semilogy(numbers, error_by_mode[numbers - 1], "C1o", label="the error")
axes.set(xlabel="mode", ylabel="rms temperature in the mode", xticks=numbers)
axes.legend()
show(
    figure,
    "How much of the validation runs, and of the surrogate's error, lies in each mode.",
    alt="The field's share falls steadily. The error is tiny in the kept modes, and jumps to the field's own size in the first discarded one.",
)
explained = np.sum(error_by_mode[r : r + 3] ** 2) / rms(error) ** 2
say(
    f"The {r} kept modes hold an error of {sci(np.linalg.norm(error_by_mode[:r]))}, and the discarded ones "
    f"{sci(np.linalg.norm(error_by_mode[r:]))}. Those are the [regression error](../book/glossary.md#regression-error) and the "
    f"[truncation error](../book/glossary.md#truncation-error), which the library gave as {sci(small.regression_rmse)} and {sci(small.truncation_rmse)}. "
    f"The first three discarded modes alone hold **{100 * explained:.0f} %** of the squared error."
)
expect(
    small.truncation_rmse > 3 * small.regression_rmse and explained > 0.5,
    "the first discarded modes hold most of the error",
)

# %% [markdown]
# The error jumps up at the first mode that we threw away, and from there on it equals the field. More runs improve the regression, and
# so lower the dots on the left, which were negligible already. Only more modes can lower those on the right. The jump also tells us what
# the error must look like. It is no noise: it has the shape of the first discarded modes.

# %% tags=["hide-input"]
worst = small.worst_error
moment = int((worst**2).sum(("z", "y", "x")).argmax("time"))
lines = []
for name in ("pressure", "temperature"):
    report = reports[name, n]
    field = validation[name][int(report.worst_run), moment]
    lines += [
        Row({f"{name}, simulated": field}, name, maps.spanning),
        Row({"surrogate less simulator": report.worst_error[moment]}, "error"),
    ]
show(
    cubes(*lines, columns=2),
    f"The worst validation runs at time {worst.time[moment]:.2f}, from {n} training runs (compare the paper's Fig. 6).",
    alt="Smooth pressure and temperature on two cubes, and their wavy errors on two more.",
)
say(
    "Both errors have more changes of sign than the fields themselves, as late modes do. This is the time at which "
    "the temperature's error is largest. Next we rebuild that error from the first three discarded modes alone."
)
three = modes[r : r + 3]
rebuilt = (three @ worst[moment].values.ravel() @ three).reshape(worst[moment].shape)
parts = {
    "error of the temperature": worst[moment],
    f"its part in modes {r + 1} to {r + 3}": worst[moment].copy(data=rebuilt),
}
show(
    cubes(Row(parts, "temperature")),
    "That temperature error, beside its projection on the first three discarded modes.",
    alt="Two cubes with nearly the same wavy pattern.",
)
say(
    f"Those three patterns hold {100 * np.sum(rebuilt**2) / np.sum(worst[moment].values ** 2):.0f} % of its square. "
    "When a map of errors looks like a late mode, read the split into truncation and regression before you pay for more runs."
)

# %% [markdown]
# ## The library's defaults
#
# A tolerance is chosen before we know how good the regression will be, and this one threw away modes that could have been predicted very well.
# The defaults set none. They take whole trajectories as snapshots, and estimate the regression's error by predicting
# each training run from all the others. Then they keep modes until truncation is small beside that error. We try them
# on both studies. The second has this manifest.

# %% tags=["hide-input"]
chapter.manifest("geothermal_convecting")

# %%
rolls, rolls_validation = simulate("geothermal_convecting", training_runs=n)

model = nirb.fit(few.temperature)
convecting = nirb.fit(rolls.temperature)
convecting_paper = nirb.fit(rolls.temperature, recipe="paper", tolerance=tolerance)

# %% tags=["hide-input"]
defaults = model.validate(validation.temperature)
rolling = convecting.validate(rolls_validation.temperature)
chapter.errors(
    {
        "geothermal, the paper's recipe": small,
        "geothermal, defaults": defaults,
        "convecting, the paper's recipe": convecting_paper.validate(
            rolls_validation.temperature
        ),
        "convecting, defaults": rolling,
    }
)
say(
    f"From the same {n} runs, the defaults reach a temperature error of **{sci(defaults.rmse)}**, and "
    f"**{sci(rolling.rmse)}** in the convecting study. The baselines are {sci(defaults.baseline_rmse)} and "
    f"{sci(rolling.baseline_rmse)}, so this time the small errors mean something."
)
expect(
    defaults.rmse < small.rmse / 3 and defaults.rmse < rolling.rmse,
    "the defaults beat the recipe, and find convection the harder study",
)

# %% [markdown]
# Convection is the harder study. Its roll grows out of a disturbance, earlier in one run and later in another, so it has something of the
# moving front. It would be far harder if the roll could turn either way. We gave every run the same disturbance, so that
# round-off never makes that choice: a regressor cannot learn the toss of a coin.
#
# Remember what these errors measure. They say how well the surrogate imitates the simulator. The simulator's own error,
# which we measured against exact conduction, is larger than that of the defaults.
# Further digits would tell us nothing more about a reservoir. Move the middle layer's Rayleigh number below, and watch when the roll appears.

# %% tags=["hide-input"]
expect(
    defaults.rmse < checks.conduction_error(24) / 3, "the grid's error is the larger"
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
# The first finding takes gravity as the paper's text gives it. All others hold only with gravity along the layers, which is our reading of
# what was run.

# %% tags=["hide-input"]
paper = known["paper"]
scaled = {name: np.sqrt(reports[name, n].scaled_mse.item()) for name in paper["modes"]}
gain = (small.rmse / large.rmse).item()
sideways = "With gravity along the layers"
chapter.set_ups(
    "2023",
    {
        "Solver": (
            f"DwarfElephant, on {paper['nodes']:,} nodes",
            f"our own, on {cells:,} cells",
        ),
        "Gravity": (
            "across the layers, by its text",
            "along them, as in its solver's test",
        ),
        "Training runs, in two sets": (
            "{} and {}".format(*paper["training_runs"]),
            f"{n} and {len(many.sample)}",
        ),
        "Validation runs": (paper["validation_runs"], len(validation.sample)),
        "Tolerance of the POD": (sci(paper["tolerance"], 1), sci(tolerance, 1)),
    },
)
chapter.findings(
    "2023",
    [
        Finding(
            "With gravity across the layers, the temperature depends on the Rayleigh numbers",
            "implied: it is a study of convection",
            f"runs differ from their mean by {sci(baseline)} rms, in a range of 1",
            "they differ by more than the paper's aim of 0.001",
            baseline > paper["tolerance"],
            "these ranges lie almost wholly below the onset of convection",
        ),
        *(
            Finding.number(
                f"{sideways}: modes of {name} (Fig. 3)", count, papers[name, n].n_modes
            )
            for name, count in paper["modes"].items()
        ),
        Finding(
            f"{sideways}: the smaller training set reaches the accuracy aimed at (Fig. 6c, f)",
            sci(paper["tolerance"], 1),
            f"RMSE over the field's range of {sci(scaled['pressure'])} in pressure, and {sci(scaled['temperature'])} in temperature",
            "both are under the paper's value",
            max(scaled.values()) < paper["tolerance"],
        ),
        Finding(
            f"{sideways}: twice the training runs change the accuracy (section 4.8)",
            "yes; the text gives no figure",
            f"the temperature's RMSE is divided by {gain:.2f}",
            "it changes by a factor of 1.2 or more",
            not chapter.near(gain, 1, 1.2),
            "nearly all of our error is truncation",
        ),
        Finding(
            f"{sideways}: errors have the pattern of the discarded modes (Fig. 6b, e)",
            "yes",
            f"the first three hold {100 * explained:.0f} % of the temperature's squared error",
            "they hold more than half",
            explained > 0.5,
        ),
    ],
)
say(
    "The costs get no verdict. Our solver is quick because it is made for this one box, where the paper's can take any mesh."
)
_, seconds = timed(lambda: kept.evaluate(kept.training_values[:1], time=0.8), 200)
chapter.timings(
    "2023",
    {
        "One simulation": (
            duration(paper["run_seconds"]),
            duration(many.run_seconds.mean()),
        ),
        "Predicting one field at one time": (
            duration(paper["prediction_seconds"]),
            duration(seconds),
        ),
    },
)

# %% [markdown]
# ## Summary
#
# - The Rayleigh number compares buoyant flow with conduction. A layer that is heated from below convects only above a threshold, and one
#   that is heated from the side always does.
# - A small error proves nothing until it is held against the baseline, the error of the mean run.
# - With a loose tolerance, truncation rules the error. It then has the shape of the first discarded modes, and more runs do not help.
# - Where a field depends smoothly on few parameters, some tens of runs make the surrogate's error smaller than the simulator's own.
#
# ## Further reading
#
# - [Nield and Bejan (2017)](https://doi.org/10.1007/978-3-319-49562-0) is the book on convection in porous media from which the paper takes its equations.
# - [Degen et al. (2020)](https://doi.org/10.1007/s10596-019-09916-6) bring the intrusive reduced basis method to geoscience. [A later chapter](12_where_nirb_sits.ipynb) compares it with ours.
#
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
# ```{exercise} The threshold · pencil and paper, 20 minutes
# :label: geothermal-onset
#
# 1. From {eq}`geothermal-growth`, find the Rayleigh number at which a roll of wavenumber $a$ just grows. Show that
#    it is least for a square roll. Why are both narrow and wide rolls harder to drive?
# 2. Suppose that the outer layers let no water through, and that the middle one's faces kept their temperatures. What
#    Rayleigh number, computed for the whole cube, would it need to convect? Compare with the figure of growth rates.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-onset
# :class: dropdown
# ```
#
# Setting $s = 0$ gives $Ra = (a^2 + \pi^2)^2 / a^2 = (a + \pi^2/a)^2$. The bracket is least at $a = \pi$, where $Ra = 4\pi^2$. In a narrow roll
# the warm and the cold water are close, and conduction evens them out. In a wide one, a little buoyancy must push water a long way sideways.
#
# The middle layer has a third of $L$ and a third of $\Delta T$, so by {eq}`geothermal-rayleigh` its own Rayleigh number is a ninth of the
# cube's. It would need $36\pi^2$, about 355. The figure's threshold is far lower, though still well above the uniform
# cube's. One reason is that the middle layer's faces are neither sealed nor held at their temperatures. The larger one
# is the jump in the flux. In {eq}`geothermal-equations` a gradient of pressure drives the same $q$ in every layer, so
# the roll passes freely through the tight ones, as the sections show. Real tight rock would confine it, and would raise
# the threshold much of the way to our estimate.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Two readings of a tolerance · 15 minutes
# :label: geothermal-tolerance
#
# Many codes keep modes until the discarded share of the *energy*, the sum of squared singular values, is within a tolerance.
# We take that share's square root. How many temperature modes would a tolerance of 10⁻³ keep on the energy,
# and with what error? You can find out with `nirb.fit`, if you first turn that tolerance into ours. Which reading comes
# nearer to the paper's seven modes?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-tolerance
# :class: dropdown
# ```

# %% tags=["solution"]
readings = {"square root": 1e-3, "energy": np.sqrt(1e-3)}
fits = {
    reading: nirb.fit(few.temperature, recipe="paper", tolerance=value)
    for reading, value in readings.items()
}
chapter.table_of_rows(
    {
        reading: {"modes": f.n_modes, "RMSE": f.validate(validation.temperature).rmse}
        for reading, f in fits.items()
    }
)
expect(
    abs(fits["square root"].n_modes - 7) < abs(fits["energy"].n_modes - 7),
    "the square root comes nearer to the paper's count",
)

# %% [markdown] tags=["solution"]
# A tolerance of $10^{-3}$ on the energy allows a relative error of $\sqrt{10^{-3}} \approx 0.03$, which is thirty times
# as much. Only our reading comes near the paper's count, and only in it is the tolerance a relative error. When you
# meet a tolerance in a paper, find out which is meant.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How few runs would do? · 30 minutes
# :label: geothermal-runs
#
# Find the defaults' error in the convecting study for hypercubes of 6, 12 and 24 runs. By what power
# of the number of runs does it fall? For comparison, the error of an average over $N$ random runs falls as $N^{-1/2}$.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-runs
# :class: dropdown
# ```

# %% tags=["solution"]
sizes, curve = [6, 12, 24], []
for size in sizes:
    runs, _ = simulate("geothermal_convecting", training_runs=size)
    curve.append(nirb.fit(runs.temperature).validate(rolls_validation.temperature).rmse)

table({"training runs": sizes, "RMSE": curve})
power = np.polyfit(np.log(sizes), np.log(curve), 1)[0]
say(f"The error falls as the power {sci(power)}.")
expect(power < -1, "the error falls much faster than an average's")

# %% [markdown] tags=["solution"]
# A regression exploits smoothness, which an average does not. That is why so few runs can be enough. If the library
# warns of a small set, it is because nearly every run has brought a mode of its own, so that a new run may bring
# another. The project shows what
# happens when the smoothness is gone.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Across the threshold · a project, half a day
# :label: geothermal-project
#
# Our two studies avoid the onset of convection. A real range of permeability would span it.
#
# 1. Simulate a uniform, closed square for Rayleigh numbers from 20 to 80, and fit the final heat flux through its top.
#    The solver is `simulate` in `nirb_cases.geothermal`, and its `help` lists the settings. Where is the error? Compare
#    with a range of the
#    same length that lies wholly above the threshold.
# 2. Do better with the same number of runs. You might crowd them near the threshold, or fit only the convecting
#    ones and use what you know of the rest.
# 3. Take your remedy to the three-layer cube, where the threshold depends on all three parameters. Could the growth rate,
#    which is smooth, serve as an input?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} geothermal-project
# :class: dropdown
# ```
#
# Here is the first part. One cell along $y$ makes the solver two-dimensional, and quick. We test half-way between the training runs.

# %% tags=["solution"]
import xarray as xr

from nirb_cases import geothermal

square = {"gravity": "z", "top": "closed", "shape": (12, 1, 12), "perturbation": 0.1}


def heat_fluxes(rayleighs):
    runs = [
        geothermal.simulate(
            ra_base=ra, ra_middle=ra, ra_top=ra, end_time=2, outputs=2, **square
        )
        for ra in rayleighs
    ]
    fluxes = [run.top_flux[-1].item() for run in runs]
    return xr.DataArray(fluxes, {"ra": ("sample", rayleighs)}, "sample", "flux")


figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
largest = []
for low, high in [(20, 80), (45, 105)]:
    fluxes = heat_fluxes(np.linspace(low, high, 17))
    seen, unseen = fluxes[::2], fluxes[1::2]
    miss = abs(nirb.fit(seen).predict(unseen) - unseen)
    left.plot(fluxes.ra, fluxes, ".-")
    right.semilogy(unseen.ra, miss, "o-", label=f"fitted from {low} to {high}")
    largest.append(miss.max())
for axes, label in [(left, "Nusselt number"), (right, "size of the error")]:
    axes.axvline(4 * np.pi**2, color="0.5", ls=":")
    axes.set(xlabel="Rayleigh number", ylabel=label)
figure.legend(loc="outside upper right", ncols=2)
show(
    figure,
    "The heat flux through a closed square, and the errors of two surrogates of it. The dotted line is the threshold.",
    alt="A flat curve that turns sharply upward at the threshold. The surrogate that spans the turn has much larger errors.",
)
say(
    f"Spanning the threshold makes the largest error {sci(largest[0] / largest[1])} times as large."
)
expect(largest[0] > 3 * largest[1], "the threshold is costly")

# %% [markdown] tags=["solution"]
# The flux is 1 up to the threshold, and then rises at once. A Gaussian process expects the same smoothness everywhere, so the kink spoils
# it on both sides, and not only at the kink itself. The remedy is to give the regressor only smooth things to learn.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
