# %% [markdown]
# # Siting a geothermal doublet
#
# A town wants to heat its houses from a sandstone two kilometres down, whose water is at 75 °C. It will drill two wells. The *producer* brings the hot water up, a heat exchanger
# cools it to 35 °C, and the *injector* puts it back. Such a pair is a [doublet](../book/glossary.md#doublet). How far apart should the wells be, and how hard may the town pump?
#
# The cold water spreads from the injector, and one day reaches the producer. When that happens depends on a rock that nobody has seen. So far this book has used surrogates to
# understand a model. Here we use one to make a decision, which must hold for thirty years although the rock is uncertain. The simulator is not ours: it is OpenGeoSys
# ([Kolditz et al., 2012](https://doi.org/10.1007/s12665-012-1546-x)), an open finite-element code for porous rock.
#
# ```{admonition} What you will learn
# - How to treat geometry as a parameter, with a mesh that stretches.
# - How one model holds maps, time series and single numbers, and how to calibrate it on a table of boreholes.
# - How to optimise a design under limits that must hold with a stated probability, and how to check the result.
# - What it costs to ignore the uncertainty, and what it costs to respect it.
#
# You need [calibration](15_calibration.ipynb) and [the command line](17_own_simulator.ipynb). [Sobol indices](14_sensitivity.ipynb) appear briefly.
# ```
#
# The site is invented, and all its values are our choice. As in the last chapter, each `shell("...")` runs one command in an empty folder, and in a terminal you would type what stands
# between the quotes, on one line. Commands take us all the way to the optimisation. OpenGeoSys is installed with the book, except on Linux for Arm processors, for which its makers publish no package.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import minimize

import nirb_core as nirb
from nirb_cases.doublet import TRUE_ROCK
from nirb_cases.verification import doublet as exact
from nirb_tools import chapter, open_snapshots, read_boreholes, run_once
from nirb_tools.chapter import duration, say, sci, show
from nirb_tools.chapter.terminal import Terminal
from nirb_tools.figures import posteriors

shell = Terminal()

chapter.begin()

# %% [markdown]
# ## The site and its equations
#
# The sandstone is an *aquifer*, a layer through which water can flow. It is 100 m thick and lies between tight clays. That is thin beside the distance between the wells, so we model
# it in two dimensions, as a map. At the start it is at 75 °C everywhere. Its water is not at rest: a gentle slope in pressure drives it westwards. We put the injector on the downstream side, so that this *regional flow* carries the cold away from the producer.

# %% tags=["hide-input"]
from nirb_cases.doublet.mesh import doublet_mesh

COLD, HOT = "C0", "C1"
figure, (section, plan) = plt.subplots(1, 2, figsize=(8, 2.9), width_ratios=(1, 1.75))
section.axhspan(0, 2.4, color="0.92")
section.axhspan(1.95, 2.05, color="wheat")
section.fill_between([-0.85, -0.05], 1.95, 2.05, color=COLD, alpha=0.5, lw=0, zorder=2)
section.plot(0, -0.08, "ks", ms=9)
for x, colour, name, way in (
    (-0.5, COLD, "injector\n35 °C", 1),
    (0.5, HOT, "producer\n75 °C", -1),
):
    section.plot([0.2 * x, x, x], [-0.08, -0.08, 2.05], color=colour)
    section.plot(x, 1, "v" if way > 0 else "^", color=colour, ms=7)
    section.text(
        1.2 * x, 0.7, name, color=colour, ha="right" if x < 0 else "left", size=9
    )
section.annotate("", (-0.5, 1.6), (0.5, 1.6), arrowprops={"arrowstyle": "<->"})
section.text(0, 1.52, "spacing $L$", ha="center", size=9)
section.text(0, -0.2, "heat exchanger", ha="center", size=9)
section.text(0.62, 1.9, "aquifer", size=9)
section.set(
    xlim=(-1.4, 1.4), ylim=(2.4, -0.45), aspect=1, xlabel="x (km)", ylabel="depth (km)"
)

drawn = doublet_mesh(1.0, 20)
plan.triplot(drawn.x, drawn.y, drawn.triangles, color="0.6", lw=0.3)
east, north = drawn.x.max(), drawn.y.max()
plan.plot([-east, -east, east, east], [0, north, north, 0], "k")
plan.plot(-0.5, 0, "v", color=COLD, ms=7)
plan.plot(0.5, 0, "^", color=HOT, ms=7)
label = {"ha": "center", "size": 9, "bbox": {"color": "white", "pad": 1}}
plan.text(0, north + 0.25, "edge: 75 °C, and the undisturbed pressure", **label)
plan.text(0, -0.8, "line of symmetry: no water or heat crosses", **label)
plan.annotate(
    "regional flow",
    (-2.6, 3.9),
    (0.4, 3.9),
    arrowprops={"arrowstyle": "->"},
    va="center",
    **label,
)
plan.set(ylim=(-1.1, north + 0.9), aspect=1, xlabel="x / L", ylabel="y / L")
show(
    figure,
    "Left: the doublet in section, for a spacing of 1 km. Right: the aquifer's northern half from above, with the quick profile's mesh and the boundary conditions.",
    alt="Two wells reach a thin layer at 2 km depth, with cold water around one. Beside it is a mesh of triangles that are small near the wells and large far away.",
)

# %% [markdown]
# The southern half mirrors the northern one, so we need not compute it. The edge lies so far away that the wells hardly feel it.
#
# Water flows from high to low pressure $p$, by *Darcy's law*, and none is lost except at the wells:
#
# $$
# \mathbf q = -\frac{k}{\eta(T)} \nabla p , \qquad \nabla \cdot \mathbf q = \frac{Q}{H} \big( \delta_\text{injector} - \delta_\text{producer} \big) .
# $$ (doublet-flow)
#
# The flux $\mathbf q$ is the volume of water that crosses a square metre in a second. The *permeability* $k$ says how easily the rock lets it through, and $\eta$ is the water's viscosity, which is
# 1.8 times as high at 35 °C as at 75 °C. The divergence $\nabla \cdot \mathbf q$ is the water that appears at a place. Each well is a point on the map, written as Dirac's $\delta$, which is zero everywhere else and has an integral of one.
# The injector adds the *rate* $Q$, in m³/s, spread over the aquifer's thickness $H$, and the producer takes as much away. The water carries its temperature $T$ along:
#
# $$
# C \frac{\partial T}{\partial t} + C_w\, \mathbf q \cdot \nabla T = \nabla \cdot (\Lambda \nabla T) , \qquad C = \phi\, C_w + (1 - \phi)\, C_s .
# $$ (doublet-heat)
#
# From left to right, the terms are the heat that is stored, the heat that the water carries off, and the heat that spreads.
# $C_w$ and $C_s$ are the heat capacities of a cubic metre of water and of sand grains, 4.2 and 2.1 MJ/K. The *porosity* $\phi$ is the share of the rock that is pores, so $C$ is the capacity of the wet rock.
# $\Lambda$ acts like a thermal conductivity. It holds true conduction and, far larger, *dispersion*: the mixing that results because water takes faster and slower paths through a real sandstone.
# Dispersion grows with the flux, in proportion to two lengths called *dispersivities*, one along the flow and one across it.
#
# We know neither the porosity nor the permeability, and they matter in different ways. Drop the last term of {eq}`doublet-heat` and divide by $C$. What remains says that the temperature is carried along at the velocity $C_w \mathbf q / C$.
# That is how fast the cold front moves, so a porous rock, which stores more heat, slows it. A permeable rock needs less pressure for the
# same rate, and has a faster regional flow. We leave out the heat that the clays give back to the cooled aquifer, which errs on the safe side.
#
# ## OpenGeoSys behind a manifest
#
# The first command copies the study's files into our folder.

# %%
shell("nirb example --study doublet")

# %% tags=["hide-input"]
shell.show("study.yml", "yaml")

# %% [markdown]
# This [manifest](../book/glossary.md#manifest) has two kinds of parameter. We *choose* the spacing and the rate, which together are the *design*. (In this chapter that word means the engineer's plan, and not a table of training runs.) Permeability and porosity are what they are, and we *do not know* them. The
# surrogate treats both kinds alike. Only our questions will tell them apart. The `settings` are the same in every run: `regional_gradient` is the slope in pressure that drives the regional flow, and `viscosity_slope` says how much the viscosity changes with each degree.
#
# `doublet.prj` is an ordinary project file of OpenGeoSys, in which names such as `{{porosity}}` stand for numbers. The script `run.py` makes the mesh, starts the solver, and writes five results to one file:
#
# | field | is | meaning |
# |---|---|---|
# | `temperature` | a map, every second year | the aquifer's temperature |
# | `pressure` | a map, every second year | how much the wells have raised its pressure |
# | `production_temperature` | a time series | the temperature of the produced water |
# | `injection_pressure` | one number | the highest rise of pressure inside the injector |
# | `power` | one number | the heat gained, $C_w Q\, (T_\text{produced} - 35\ °\text{C})$, averaged over the thirty years |
#
# A well is far thinner than a cell, so the pressure inside it is higher than at its node. The script adds the difference, by the rule of [Peaceman (1978)](https://doi.org/10.2118/6893-PA). That is why `injection_pressure` is well above the peak of the `pressure` map.
#
# ### Is the set-up right?
#
# A well-tested solver can still be given wrong input: a rate for the whole aquifer in a mesh of half of it, for example. So we first run a case that has an exact solution. Take away the regional flow, the smoothing and the change of viscosity.
# The water then follows arcs of circles from well to well, and the cold front is sharp. It arrives first along the straight line, at the time of *thermal breakthrough*
#
# $$
# t_b = \frac{\pi}{3}\, \frac{C}{C_w}\, \frac{H L^2}{Q} ,
# $$ (doublet-breakthrough)
#
# which the first exercise derives. After that, one arc after another turns cold, and the produced water cools along a known curve. No mesh can hold a sharp front, so we shrink the cells, the time steps and the dispersion together, and watch the runs approach that curve.
# `run_once` makes a single run of the study, in which we may override any setting.

# %%
study = shell.folder / "study.yml"
case = {"spacing": 700, "rate": 0.075, "permeability": 3e-13, "porosity": 0.2}
simplified = {"regional_gradient": 0, "viscosity_slope": 0}
checks = {
    10 * finer: run_once(
        study,
        **case,
        **simplified,
        cells=10 * finer,
        steps=15 * finer,
        dispersivity_along=20 / finer,
        dispersivity_across=7 / finer,
    )
    for finer in (1, 2, 4 if chapter.full() else 3)
}

# %% tags=["hide-input"]
capacity_ratio = case["porosity"] + (1 - case["porosity"]) * 2.12 / 4.2
arrival = exact.breakthrough_time(
    case["spacing"], case["rate"], 100, capacity_ratio
) / (365.25 * 86400)
years = np.linspace(0, 30, 600)
figure, axes = plt.subplots(figsize=(6, 3))
axes.plot(
    years,
    75 - 40 * exact.cold_share(years / arrival),
    "k",
    label="exact, for a sharp front",
)
misses = []
for cells, run in checks.items():
    axes.plot(
        run.time,
        run.production_temperature,
        "o-",
        lw=0.8,
        label=f"{cells} cells between the wells",
    )
    misses.append(
        abs(
            run.production_temperature - 75 + 40 * exact.cold_share(run.time / arrival)
        ).mean()
    )
axes.set(xlabel="time (years)", ylabel="production temperature (°C)")
axes.legend()
show(
    figure,
    "OpenGeoSys against the exact solution for a doublet.",
    alt="The exact temperature is constant and then falls abruptly. Three simulated curves round off that corner, the finest least.",
)
finest = checks[max(checks)]
in_well = (
    exact.pressure_rise(
        -case["spacing"] / 2,
        0.1,
        case["spacing"],
        case["rate"],
        case["permeability"] * 100 / 4e-4,
    )
    / 1e6
)
say(
    f"By {{eq}}`doublet-breakthrough` the front arrives after {arrival:.1f} years. The mean distance from the exact curve is {', then '.join(sci(miss) for miss in misses)} K. "
    f"The pressure in the injector has an exact value too, {in_well:.3f} MPa, and the finest run gives {finest.injection_pressure:.3f} MPa."
)
chapter.expect(np.all(np.diff(misses) < 0), "finer runs come closer to the exact curve")

# %% [markdown]
# The runs close in on the exact curve, most slowly at its corner. The figure also shows why the formula cannot site our wells. Dispersion smooths the front, which brings the first cool water years *before* $t_b$, and the first degrees are
# just what the town cares about. Our real case has more dispersion than these runs, as well as the regional flow and the viscous, cold water around the injector.
#
# ## A mesh that stretches
#
# [POD](../book/glossary.md#pod) needs every run to give the same list of numbers, and the wells move from run to run. We could interpolate each run onto one fixed grid. But then the cold spot would sit in other cells each time, and a feature that moves takes many
# [modes](../book/glossary.md#mode). It is better to let the mesh move with the wells. Every length in ours is a multiple of the spacing, so all runs have the same triangles, and the injector is always the same node. Seen node by node, the cold spot stays where it is and
# only changes its size. The nodes' positions become one more thing that the surrogate predicts.
#
# Nothing in the commands has to say so. They notice that the nodes move, and they fit all five fields into one file.

# %%
shell("nirb run study.yml -o snapshots.nc")

# %% tags=["hide-output"]
shell("nirb fit snapshots.nc -o model.nc")
shell("nirb validate model.nc snapshots.nc")

# %% tags=["hide-input"]
fitted = nirb.load(shell.folder / "model.nc")
train, validation = (
    runs.load() for runs in open_snapshots(shell.folder / "snapshots.nc")
)
errors = fitted.validate(validation)
chapter.table_of_rows(
    {
        f"`{name}`": {
            "modes": fitted[name].n_modes,
            "RMSE": sci(error.rmse),
            "largest error": sci(error.max_error),
            "RMSE of the mean run": sci(error.baseline_rmse),
            "units": error.rmse.units.replace("degC", "K"),
        }
        for name, error in errors.items()
    }
)
say(
    f"The table gathers what `validate` printed. Each field has its own modes, and its own error in its own units. They come from {len(train.sample)} runs of "
    f"{duration(train.run_seconds.mean())} each, and are measured on {len(validation.sample)} others."
)
chapter.expect(
    all(error.rmse < 0.05 * error.baseline_rmse for error in errors.values()),
    "every field's error is under a twentieth of the mean run's",
)

# %% [markdown]
# Every field is predicted at least twenty times better than by the mean run, which is the [baseline](../book/glossary.md#baseline) of always answering with the training runs' average. In Python the model works like a dictionary of surrogates, so `model["power"]` is that of one field. Its prediction holds all fields, on the mesh that belongs to the spacing.

# %%
model = nirb.load(shell.folder / "model.nc")
middling = {"rate": 0.055, "permeability": 3e-13, "porosity": 0.2}
examples = {
    spacing: model.predict({"spacing": spacing, **middling}) for spacing in (700, 1150)
}

# %% tags=["hide-input"]
figure, grid = plt.subplots(
    2, len(examples), figsize=(8, 3.5), sharex=True, sharey=True, squeeze=False
)
largest = max(float(abs(example.pressure[-1]).max()) for example in examples.values())
rows = {
    "temperature": ("temperature (°C)", {"cmap": "cmc.lipari", "vmin": 35, "vmax": 75}),
    "pressure": (
        "pressure rise (MPa)",
        {"cmap": "cmc.vik", "vmin": -largest, "vmax": largest},
    ),
}
for line, (name, (words, scale)) in zip(grid, rows.items(), strict=True):
    for axes, (spacing, example) in zip(line, examples.items(), strict=True):
        mesh = example.x, example.y, train.mesh_connectivity.values.reshape(-1, 3)
        colours = axes.tripcolor(*mesh, example[name][-1], shading="gouraud", **scale)
        axes.triplot(*mesh, color="0.5", lw=0.15)
        axes.plot(
            [-spacing / 2, spacing / 2],
            [0, 0],
            "o",
            mfc="white",
            mec="k",
            clip_on=False,
            zorder=5,
        )
        axes.set(xlim=(-1500, 1000), ylim=(0, 900), aspect=1)
    figure.colorbar(colours, ax=line, label=words, aspect=10)
for axes, spacing in zip(grid[0], examples, strict=True):
    axes.set_title(f"spacing {spacing:,} m")
plt.setp(grid[-1], xlabel="x (m)")
plt.setp(grid[:, 0], ylabel="y (m)")
show(
    figure,
    "The surrogate's temperature and pressure after thirty years, on the meshes that it predicts. The dots are the wells, with the injector on the left.",
    alt="A cold patch around the injector reaches the producer if the wells are close, and stops short if they are far apart. Pressure is raised at one well and lowered at the other.",
)
say(
    "In the large cells beyond the cold patch the solver overshoots 75 °C, "
    f"by up to {sci(train.temperature.max() - 75, 1)} K. That is the mesh's error, and the surrogate learns it along with the rest."
)
near, far = examples[min(examples)], examples[max(examples)]
chapter.expect(
    near.production_temperature[-1] < far.production_temperature[-1] - 1,
    "the cold reaches the nearer producer first",
)

# %% [markdown]
# The producer draws the cold patch out into a tongue, which has reached it at the smaller spacing. The pressure peaks sharply at both wells, and more so at the injector, where the water is cold and viscous.
#
# Before paying for data, we ask which unknown matters. `--set` holds the design at a plausible value, so that the [Sobol indices](../book/glossary.md#sobol-index) share out only the variance that comes from the rock.
# A *first-order* index is the share that one unknown causes by itself, and a *total* index adds what it causes together with the other. For a time series, the printed table covers all the years at once.

# %%
shell(
    "nirb sobol model.nc --field production_temperature --field injection_pressure"
    " --set spacing=900 --set rate=0.055 -o sobol.nc"
)

# %% tags=["hide-input"]
indices = xr.load_dataset(shell.folder / "sobol.nc")
on_cooling = indices.production_temperature_total_order.isel(time=-1)
on_pressure = indices.injection_pressure_total_order
say(
    f"Permeability has a total index of {on_pressure.sel(parameter='permeability'):.2f} for the injection pressure. For the production temperature in the last year it has "
    f"{on_cooling.sel(parameter='permeability'):.2f}, through the regional flow, and porosity has {on_cooling.sel(parameter='porosity'):.2f}. "
    "This command and the next two also write a page of figures beside their result, here `sobol.html`."
)

# %% [markdown]
# ## What the boreholes say
#
# The town is lucky. Some way off, an older doublet has worked in the same sandstone for twelve years, with a spacing of 700 m and a rate of 0.045 m³/s. Three boreholes near it have been read every four years. Our surrogate covers that design too, so
# it can learn about the rock there and apply the lesson here. This assumes that the rock is the same at both sites, and that the doublets are too far apart to disturb each other.
#
# **These data are synthetic.** We made them with a run on a finer mesh, for a rock that we chose, and added noise. So we will be able to check the answer, as no real project can. The table is as a German spreadsheet saves it, with semicolons, decimal commas and gaps.
# Beside each column of readings is one whose name ends in `_sigma`, with their standard deviations.

# %% tags=["hide-input"]
shell.show("boreholes.csv", "text")

# %%
shell(
    "nirb calibrate model.nc boreholes.csv --set spacing=700 --set rate=0.045"
    " -o posterior.nc"
)

# %%
posterior = xr.load_dataset(shell.folder / "posterior.nc")
rocks = posterior[["permeability", "porosity"]].to_dataframe()

# %% tags=["hide-input"]
show(
    posteriors.corner(posterior, truth=TRUE_ROCK),
    "The posterior of each unknown and of both together, where the two shades hold 68 and 95 % of it. The prior is grey, and the values from which the data were made are orange.",
    alt="Two histograms and an oval region. Permeability is confined to a narrow part of its range, and porosity to a wider part.",
)
low, high = rocks.quantile(0.05), rocks.quantile(0.95)
say(
    f"With 90 % probability the permeability lies between {sci(low.permeability, 3)} and {sci(high.permeability, 3)} m², and the porosity between {low.porosity:.2f} and {high.porosity:.2f}. "
    f"The true values are {sci(TRUE_ROCK['permeability'], 3)} m² and {TRUE_ROCK['porosity']:.2f}. The misfit is {posterior.misfit:.1f} standard deviations, where about 1 means that the stated errors explain what is left."
)
if missed := [name for name in rocks if not low[name] < TRUE_ROCK[name] < high[name]]:
    say(
        f"The true {' and the true '.join(missed)} {'lies' if len(missed) == 1 else 'lie'} outside that interval. "
        "Noise does this to one 90 % interval in ten, and we have kept the noise as it fell."
    )

# %% [markdown]
# The [posterior](../book/glossary.md#posterior) is a long table, which we keep as `rocks`. Each row is a permeability and a porosity that fit the data, and we call such a pair a *rock*. To see the fit, we need the model only at the boreholes. `model.at` gives a surrogate of just those points, whose cost does not grow with the mesh.
# A borehole stays where it is while the mesh stretches, and `at` takes care of that. We predict the old doublet's history for a sample of the rocks.

# %%
readings = read_boreholes(shell.folder / "boreholes.csv", model)
places = readings.drop_duplicates("name")[["name", "x", "y"]]
boreholes = model.at(places)
hindcast = boreholes.predict(
    rocks.sample(100, random_state=0).assign(spacing=700, rate=0.045)
)

# %% tags=["hide-input"]
figure, pair = plt.subplots(1, 2, figsize=(8, 3))
for axes, (name, (words, _)) in zip(pair, rows.items(), strict=True):
    for number, (well, read) in enumerate(readings.groupby("name", sort=False)):
        band = hindcast[name].sel(point=well).quantile([0.05, 0.95], "sample")
        axes.fill_between(band.time, *band, color=f"C{number}", alpha=0.35, lw=0)
        axes.errorbar(
            read.time,
            read[name],
            read[f"{name}_sigma"],
            fmt="o",
            color=f"C{number}",
            label=well,
        )
    axes.set(xlabel="time (years)", ylabel=words)
pair[0].legend()
show(
    figure,
    "The readings with one standard deviation, and the central 90 % of the calibrated model's predictions for the old doublet.",
    alt="Temperature falls at two boreholes near the injector, and later at the third. Pressure changes little, and is raised at two and lowered at one. The bands pass through the readings.",
)

# %% [markdown]
# The cold reaches the two boreholes beside the injector first, and the pressure is raised there and lowered beside the producer. The bands go on beyond the last reading, where they are a forecast.
#
# The two kinds of reading do different work. The pressures are inversely proportional to the permeability, and know next to nothing of the porosity. The temperatures time the cold front as it passes, which measures the heat capacity and so the porosity. But
# doubling the porosity from 0.1 to 0.2 raises $C$ by only 9 %, so the porosity stays the less certain of the two.
#
# ## The decision
#
# The town sets two limits. The produced water must stay warm enough for its heat network for thirty years. And the pressure in the injector must not rise so far that it could crack the clay above. `nirb propagate` tries one design on every rock of the posterior, and gives the chance
# that a field exceeds a value, with the surrogate's own error counted. Each `--exceeds` names one limit, in °C or in MPa. We want the temperature to be *always above* its limit, and the pressure not to be above its own.

# %%
shell(
    "nirb propagate model.nc --posterior posterior.nc --set spacing=900 --set rate=0.055"
    " --field production_temperature --exceeds production_temperature=73"
    " --field injection_pressure --exceeds injection_pressure=2.5 -o forecast.nc"
)

# %% tags=["hide-input"]
forecast = xr.load_dataset(shell.folder / "forecast.nc")
say(
    f"With this design, the chance that the water stays above its limit throughout is {100 * forecast.production_temperature_probability_always[-1]:.0f} %, "
    f"and the chance that the pressure exceeds its limit is {100 * forecast.injection_pressure_probability:.0f} %."
)

# %% [markdown]
# We could go on guessing, but an optimiser does it better. It needs a goal. More rate gives more heat, and a wider spacing keeps the cold away. But spacing has a price, in land and in pipeline, which we express as the power whose sales would pay for it.
# The *net power* is the power $P$, averaged over the thirty years, less that price $c$ for each kilometre of the spacing $L$. We seek
#
# $$
# \begin{aligned}
# \max_{L,\, Q} \quad & \mathrm E[P] - c L \\
# \text{such that} \quad & \Pr\big( T_\text{produced} \ge T_\text{limit} \text{ for 30 years} \big) \ge \beta , \\
# & \Pr\big( p_\text{injector} \le p_\text{limit} \big) \ge \beta .
# \end{aligned}
# $$ (doublet-problem)
#
# The mean $\mathrm E$ and the probabilities are over the rocks of the posterior. A limit that must hold with a given probability $\beta$ is a [chance constraint](../book/glossary.md#chance-constraint) ([Charnes and Cooper, 1959](https://doi.org/10.1287/mnsc.6.1.73)).

# %%
coldest = 73.0  # °C
highest = 2.5  # MPa
confidence = 0.95
price_of_spacing = 1.5  # MW for each km

# %% [markdown]
# A probability is an awkward thing to hand to an optimiser. Over most designs it is exactly 0 or 1, which gives no hint where to go. So we say the same with *quantiles*. For example, the temperature is above its limit in 95 % of the rocks if its 5 % quantile, the value that only one rock in twenty falls below, is above that limit.
# The quantile's distance from the limit is a *margin*, which changes steadily with the design. The produced water only ever cools, so the lowest of its quantiles is that of the last year.
# For the pressure, high values are the danger, so there we take the quantile at the other end.


# %%
def outlook(field, design, rocks, **options):
    """A field's distribution over these rocks, for a design of spacing and rate."""
    fixed = {"spacing": design[0], "rate": design[1]}
    return nirb.propagate(model[field], rocks, fixed=fixed, **options)


def net_power(design, rocks):
    mean = outlook("power", design, rocks)["mean"].item()
    return mean - price_of_spacing * design[0] / 1000


def margins(design, rocks, confidence):
    """Both are positive if the design is safe enough."""
    cold = outlook("production_temperature", design, rocks, quantiles=[1 - confidence])
    high = outlook("injection_pressure", design, rocks, quantiles=[confidence])
    return [cold.quantiles.min().item() - coldest, highest - high.quantiles.item()]


# %% [markdown]
# Every design meets the same rocks. With fresh random draws each time, the margins would jitter, and the optimiser would take the jitter for a slope. SciPy's method SLSQP, *sequential least squares programming*, follows slopes under constraints, and the type `"ineq"` tells it to keep both margins at or above zero.
# It seeks a minimum, so we hand it the negative net power. It works best with unknowns of similar size, so it moves in a unit square, and `from_unit` turns a position between 0 and 1 into a value in the parameter's range.

# %%
spacing_range, rate_range = model.inputs[:2]


def design_at(position):
    return spacing_range.from_unit(position[0]), rate_range.from_unit(position[1])


def best_design(rocks, confidence):
    result = minimize(
        lambda position: -net_power(design_at(position), rocks),
        x0=[0.5, 0.5],
        method="SLSQP",
        bounds=[(0, 1), (0, 1)],
        constraints={
            "type": "ineq",
            "fun": lambda position: margins(design_at(position), rocks, confidence),
        },
        options={"eps": 1e-4, "ftol": 1e-4},  # the step for slopes, and when to stop
    )
    if not result.success:
        print(f"No design in the ranges meets the limits. ({result.message})")
    return design_at(result.x)


safe = best_design(rocks, confidence)

# %% [markdown]
# For comparison we solve the problem twice more. An engineer who ignores the uncertainty takes the posterior's median for the truth, which is a table of one rock, and leaves no margin. One who has no boreholes must allow for all rocks in the manifest's ranges.

# %%
best_guess = rocks.median().to_frame().T
any_rock = nirb.latin_hypercube(model.inputs[2:], 1000)  # permeability and porosity
designs = {
    "safe": safe,
    "best guess": best_design(best_guess, 0.5),
    "no boreholes": best_design(any_rock, confidence),
}

# %% tags=["hide-input"]
spacings, rates = (
    p.from_unit(np.linspace(0, 1, 9)) for p in (spacing_range, rate_range)
)
surveyed = np.array(
    [
        [
            [net_power((s, q), rocks), *margins((s, q), rocks, confidence)]
            for s in spacings
        ]
        for q in rates
    ]
)
powers, warm_enough, low_enough = surveyed.transpose(2, 0, 1)
figure, axes = plt.subplots(figsize=(7, 4))
figure.colorbar(axes.contourf(spacings, rates, powers, 14), label="net power (MW)")
for margin, dashes, words in (
    (warm_enough, "-", "temperature limit"),
    (low_enough, "--", "pressure limit"),
):
    if margin.min() < 0 < margin.max():
        axes.contourf(
            spacings, rates, margin, [margin.min(), 0], colors="white", alpha=0.45
        )
        axes.contour(spacings, rates, margin, [0], colors="k", linestyles=dashes)
        axes.plot([], [], "k", ls=dashes, label=words)
for (name, design), marker, size in zip(
    designs.items(), "*os", (15, 7, 7), strict=True
):
    axes.plot(*design, marker, ms=size, mfc="white", mec="k", label=name, clip_on=False)
axes.set(xlabel="spacing (m)", ylabel="rate (m³/s)")
figure.legend(loc="outside upper center", ncols=5)
show(
    figure,
    f"The net power of every design. Designs under the white veil break a limit in more than {100 * (1 - confidence):g} % of the posterior's rocks.",
    alt="Net power rises with the rate. A rising curve and a nearly level one bound the allowed designs, and the safe optimum lies where they cross. The best guess lies beyond them.",
)
say(
    f"The safe optimum has a spacing of **{safe[0]:,.0f} m** and a rate of **{safe[1]:.4f} m³/s**, for a net power of {net_power(safe, rocks):.2f} MW."
)
allowed = (warm_enough >= 0) & (low_enough >= 0)
chapter.expect(
    np.allclose(margins(safe, rocks, confidence), 0, atol=0.01),
    "the optimum lies on both limits",
)
chapter.expect(
    np.all(powers[allowed] <= net_power(safe, rocks) + 0.01),
    "no allowed design on the map beats the optimum",
)

# %% [markdown]
# The allowed designs lie below the dashed line and to the right of the solid one. None of them beats the star, so the optimiser has not stopped at a false summit.
#
# The pressure limit caps the rate, and is almost level. A well's flux falls as $1/r$ with the distance $r$, so by Darcy's law its pressure changes as $\log r$, and the spacing enters only through a logarithm. The temperature limit
# rises steeply, much as {eq}`doublet-breakthrough` says: for the same lifetime, the rate may grow with the square of the spacing. The best design pumps as hard as the clay allows, with the wells just far enough apart.
#
# ## Confirm it with the simulator
#
# An optimiser goes to the very edge of what a surrogate allows, and will exploit any error that it finds there. So the result must go back to OpenGeoSys. To count failures in random rocks would take hundreds of runs, since only one in twenty fails. Instead we let the surrogate rank the rocks,
# and simulate those that decide the matter. For each limit we sort the rocks by the predicted value, and pick the one at the quantile that the optimiser constrained. We add the median rock, and the one at the other end, for comparison.
# `at_the_wells` is our model without its two maps, which would be slow to predict for so many rocks.


# %%
def extremes(fields):
    """The two numbers on which the limits act."""
    return {
        "temperature": fields.production_temperature.min("time").values,
        "pressure": fields.injection_pressure.values,
    }


def simulated(design, rock, **settings):
    return run_once(study, spacing=design[0], rate=design[1], **rock, **settings)


at_the_wells = nirb.MultiSurrogate(
    {
        name: model[name]
        for name in ("production_temperature", "injection_pressure", "power")
    }
)


def predicted(design, rocks):
    return at_the_wells.predict(rocks.assign(spacing=design[0], rate=design[1]))


levels = np.array([1 - confidence, 0.5, confidence])
confirmed = {}
for name, values in extremes(predicted(safe, rocks)).items():
    ranked = np.argsort(values)
    chosen = rocks.iloc[ranked[(levels * (len(rocks) - 1)).astype(int)]]
    confirmed[name] = [
        extremes(simulated(safe, rock))[name] for rock in chosen.to_dict("records")
    ]

# %% tags=["hide-input"]
figure, pair = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
limits = {
    "temperature": (coldest, "lowest production temperature (°C)"),
    "pressure": (highest, "injection pressure (MPa)"),
}
outcomes = {
    name: extremes(predicted(design, rocks)) for name, design in designs.items()
}
for axes, (name, (limit, words)) in zip(pair, limits.items(), strict=True):
    for kind in ("safe", "best guess"):
        axes.plot(
            np.sort(outcomes[kind][name]),
            np.linspace(0, 100, len(rocks)),
            label=f"{kind}: surrogate",
        )
    axes.plot(confirmed[name], 100 * levels, "ko", label="safe: OpenGeoSys")
    axes.axvline(limit, color="0.4", ls=":", label="limit")
    axes.set(xlabel=words)
pair[0].set(ylabel="rocks with a lower value (%)")
figure.legend(*pair[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
show(
    figure,
    "What two designs would do, over all rocks of the posterior. The dots are runs of the simulator.",
    alt="Two S-shaped curves in each panel. The safe design's curve meets the limit in its tail, and the dots lie on it. The best guess's curve crosses the limit half-way up.",
)
off = {
    name: abs(np.quantile(outcomes["safe"][name], levels) - confirmed[name]).max()
    for name in limits
}
say(
    f"In the critical rocks OpenGeoSys gives {confirmed['temperature'][0]:.2f} °C, for a limit of {coldest:g} °C, and {confirmed['pressure'][-1]:.3f} MPa, for a limit of {highest:g} MPa. "
    f"In all these runs it is within {sci(off['temperature'], 1)} K and {sci(off['pressure'], 1)} MPa of the surrogate."
)
chapter.expect(
    off["temperature"] < 0.1 and off["pressure"] < 0.02,
    "the simulator confirms the surrogate",
)

# %% [markdown]
# Each curve gives the share of rocks that fall below a value, so its height at the dotted line is the chance of too cold water on the left, and of a safe pressure on the right. The safe design meets both limits in a tail, and the best guess meets them half-way up.
# The dots lie on the curves. So, as long as the surrogate ranks the rocks correctly, these probabilities are the simulator's and no artefact of the surrogate.
#
# ## What ignoring the uncertainty would have cost
#
# We now judge all three designs by the posterior, which is the best that we know. And because our data are synthetic, we can also build each of them in the true rock.

# %%
built = {name: simulated(design, TRUE_ROCK) for name, design in designs.items()}


# %% tags=["hide-input"]
def chances(design):
    warm = outlook("production_temperature", design, rocks, exceeds=coldest)
    cracked = outlook("injection_pressure", design, rocks, exceeds=highest)
    return warm.probability_always[-1].item(), 1 - cracked.probability.item()


worth = {name: net_power(design, rocks) for name, design in designs.items()}
odds = {name: chances(design) for name, design in designs.items()}
both = {
    name: np.mean((o["temperature"] >= coldest) & (o["pressure"] <= highest))
    for name, o in outcomes.items()
}
chapter.table(
    pd.DataFrame(
        {
            name: {
                "spacing (m)": f"{design[0]:,.0f}",
                "rate (m³/s)": f"{design[1]:.4f}",
                "net power (MW)": f"{worth[name]:.2f}",
                "chance to stay warm enough (%)": f"{100 * odds[name][0]:.0f}",
                "chance to keep the pressure limit (%)": f"{100 * odds[name][1]:.0f}",
                "chance of both (%)": f"{100 * both[name]:.0f}",
                "true rock: lowest temperature (°C)": f"{extremes(built[name])['temperature']:.2f}",
                "true rock: injection pressure (MPa)": f"{extremes(built[name])['pressure']:.2f}",
            }
            for name, design in designs.items()
        }
    )
)
bad_case = outlook(
    "production_temperature", designs["best guess"], rocks, quantiles=[1 - confidence]
).quantiles[0]
lifetime = np.interp(-coldest, -np.minimum.accumulate(bad_case.values), bad_case.time)
too_cold = (
    f"is too cold after {lifetime:.0f} years or less"
    if bad_case.min() < coldest
    else "is still warm enough"
)
say(
    f"The best guess promises {worth['best guess'] - worth['safe']:.2f} MW more than the safe design, but **breaks a limit with a probability of {100 * (1 - both['best guess']):.0f} %**. "
    f"In the worst {100 * (1 - confidence):g} % of the rocks its water {too_cold}, and in as many its pressure reaches "
    f"{np.quantile(outcomes['best guess']['pressure'], confidence):.2f} MPa or more. To insure against that costs {100 * (1 - worth['safe'] / worth['best guess']):.0f} % of the promised power. "
    f"Without the boreholes, the same confidence would cost {100 * (1 - worth['no boreholes'] / worth['best guess']):.0f} %. So their readings are worth {worth['safe'] - worth['no boreholes']:.1f} MW, for thirty years."
)
outcome = extremes(built["best guess"])
say(
    "In the true rock, the best guess happens to keep both limits."
    if outcome["temperature"] >= coldest and outcome["pressure"] <= highest
    else "In the true rock, the best guess does break a limit."
)
chapter.expect(
    all(0.35 < chance < 0.65 for chance in odds["best guess"]),
    "the best guess keeps each limit in about half of the rocks",
)
chapter.expect(worth["no boreholes"] < worth["safe"], "the boreholes allow more power")

# %% [markdown]
# The best guess's poor odds are no accident. An optimiser uses up every margin, so it puts the design exactly on the limits for the median rock, and about half of all rocks are worse than the median. The true rock is just one draw, so what happens in it proves
# little either way. A decision has to be judged by what was known when it was made. In practice, a town that meets a limit would turn down its pumps, and fail to deliver the heat that it has sold. The last exercise plans for that from the start.
#
# Note also that we asked for each limit separately, so the chance of keeping both is lower than that of keeping either. And every probability here holds only *within the model*. One of its errors we can measure, by running the safe design on a finer mesh with shorter steps.

# %%
cells, steps = (40, 120) if chapter.full() else (30, 60)
finer = simulated(safe, TRUE_ROCK, cells=cells, steps=steps)

# %% tags=["hide-input"]
shift = {name: extremes(finer)[name] - extremes(built["safe"])[name] for name in limits}
say(
    f"That changes the lowest temperature by {shift['temperature']:+.2f} K and the pressure by {shift['pressure']:+.3f} MPa. For comparison, the uncertain rock gives them standard deviations of "
    f"{outcomes['safe']['temperature'].std():.2f} K and {outcomes['safe']['pressure'].std():.2f} MPa.".replace(
        " -", " −"
    )
)
chapter.expect(
    abs(shift["temperature"]) > off["temperature"],
    "the mesh's error in the temperature is larger than the surrogate's",
)

# %% [markdown]
# So the mesh matters more than the surrogate does. The mesh's error could be counted too, as a [discrepancy](../book/glossary.md#discrepancy), the calibration's allowance for a simulator that is itself wrong. Larger still may be what the model leaves out: a real sandstone has channels and faults, and one permeable channel between the wells can bring the cold far sooner. A real study would make such things parameters too. The steps
# would stay the same, and with runs of hours they could not be taken without a surrogate.
#
# ## Summary
#
# - Check your set-up of a solver against an exact solution, however well tested the solver is.
# - Let the mesh move with the geometry. Features then stay at the same nodes, and few modes describe them.
# - One surrogate over both design and rock serves the calibration, where the design is fixed, and the optimisation, where it is free.
# - A design that is optimal for the best guess breaks each binding limit about half of the time. Constrain a quantile instead, with the same draws for every design.
# - Confirm the optimum with the simulator, in the cases that decide it.
#
# ## Further reading
#
# [Gringarten and Sauty (1975)](https://doi.org/10.1029/JB080i035p04956) is the classic study of heat extraction from an aquifer with regional flow. To replace a chance constraint's distribution by a fixed set of draws, as we did, is called *sample approximation*;
# [Luedtke and Ahmed (2008)](https://doi.org/10.1137/070702928) give its theory.

# %% [markdown]
# ## Exercises
#
# ```{exercise} The time of breakthrough · pencil and paper, 20 minutes
# :label: doublet-derive
#
# At the distance $r$, a single well's water crosses a cylinder of the area $2 \pi r H$, so its flux is $Q / (2 \pi H r)$. Add the fluxes of both wells on the line between them, and derive {eq}`doublet-breakthrough` from the front's speed $C_w q / C$.
# Which spacing gives thirty years, for $Q$ = 0.055 m³/s and $C / C_w$ = 0.6? Why is there no permeability in the formula?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} doublet-derive
# :class: dropdown
# ```
#
# At the distance $s$ from the injector, one well pushes and the other pulls in the same direction, so their fluxes add. The front takes the time $C\, \mathrm ds / (C_w q)$ for a step $\mathrm ds$, and $\int_0^L s (L - s)\, \mathrm ds = L^3 / 6$:
#
# $$
# q = \frac{Q}{2 \pi H} \Big( \frac1s + \frac1{L - s} \Big) = \frac{Q L}{2 \pi H\, s (L - s)} ,
# \qquad
# t_b = \int_0^L \frac{C\, \mathrm ds}{C_w\, q} = \frac{C}{C_w} \frac{2 \pi H}{Q L} \cdot \frac{L^3}{6} .
# $$
#
# That is {eq}`doublet-breakthrough`. Thirty years are 9.47 × 10⁸ s, which gives $L$ = 910 m. The pumps impose the rate, so the permeability decides only which pressure they need. It enters the temperature through the regional flow alone, where the pressure gradient is given and the flux follows.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A fixed grid · 20 minutes
# :label: doublet-grid
#
# Interpolate the last temperature map of every run onto one grid of 25 m, and fit a surrogate to that. Compare its modes and its largest error with those on the stretching mesh.
# Each run in `snapshots.nc` has its own `x` and `y`, `mesh_connectivity` lists the three nodes of each triangle, and Matplotlib's `LinearTriInterpolator` interpolates on triangles.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} doublet-grid
# :class: dropdown
# ```

# %% tags=["solution"]
from matplotlib.tri import LinearTriInterpolator, Triangulation

runs = open_snapshots(shell.folder / "snapshots.nc")
x, y = np.meshgrid(np.arange(-1500.0, 1000, 25), np.arange(0.0, 900, 25))


def on_fixed_grid(field):
    triangles = runs[0].mesh_connectivity
    maps = [
        LinearTriInterpolator(
            Triangulation(run.x, run.y, triangles.values.reshape(-1, 3)), run
        )(x, y)
        for run in field
    ]
    parameters = {name: field[name] for name in model.parameters}
    return xr.DataArray(np.array(maps), parameters, ("sample", "row", "column"))


last = [part.temperature.isel(time=-1, drop=True).load() for part in runs]
choices = {
    "stretching mesh": last,
    "fixed grid": [on_fixed_grid(field) for field in last],
}
compared = {}
for name, (known, unseen) in choices.items():
    surrogate = nirb.fit(known, transform="none")
    compared[name] = {
        "modes for a tolerance of 1 %": nirb.modes_needed(
            surrogate.singular_values, 0.01
        ),
        "largest error (K)": surrogate.validate(unseen).max_error,
    }
chapter.table_of_rows(compared)

# %% tags=["solution", "remove-input"]
chapter.expect(
    all(
        compared["fixed grid"][key] > value
        for key, value in compared["stretching mesh"].items()
    ),
    "the fixed grid needs more modes and has the larger error",
)

# %% [markdown] tags=["solution"]
# On the fixed grid the front crosses more cells as the injector moves, so the same runs need more modes, and those are harder to predict.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} The price of confidence · 10 minutes
# :label: doublet-confidence
#
# Find the best design for confidences of 50, 80 and 99 %. How does the net power fall? Which of these results would you trust least?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} doublet-confidence
# :class: dropdown
# ```

# %% tags=["solution"]
by_confidence = {}
for level in (0.5, 0.8, 0.99):
    design = best_design(rocks, level)
    by_confidence[f"{100 * level:g} %"] = {
        "spacing (m)": design[0],
        "rate (m³/s)": design[1],
        "net power (MW)": net_power(design, rocks),
    }
chapter.table_of_rows(by_confidence)

# %% [markdown] tags=["solution"]
# Each further per cent of confidence costs more than the last, because it reaches further into the posterior's tail. It may surprise you that the safer designs have their wells *closer* together. The pressure limit forces a lower rate, and the slower cold front then needs less room.
# The 99 % design is the least trustworthy. It rests on the most extreme hundredth of the draws, and on our assumption that the readings' errors are normal far out into their tails.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Decide now, adjust later · a project of half a day
# :label: doublet-recourse
#
# The spacing is fixed once the wells are drilled, but the rate can be changed. Suppose that the first months of pumping reveal the rock, and that the town then picks the highest rate that keeps both limits. Which spacing gives the most net power on average?
# How much better is that than our safe design?
#
# Then drop the supposition: the first months reveal only the injection pressure, with a standard deviation of 0.05 MPa. Weight the rocks by the likelihood of that reading, choose a rate that is safe for the weighted rocks, and average over the possible readings. Is it worth coring the first well to measure its porosity?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} doublet-recourse
# :class: dropdown
# ```
#
# Here is the first half. For each spacing and each rock we try many rates, and keep the best one that is allowed. A rock in which no rate is allowed counts with no power.

# %% tags=["solution"]
some_rocks = rocks.sample(100, random_state=0)
trial_rates = pd.DataFrame({"rate": rate_range.from_unit(np.linspace(0, 1, 81))})
cases = some_rocks.merge(trial_rates, how="cross")  # every rock with every rate
adjusted = {}
for spacing in np.arange(800, 1151, 25):
    fields = at_the_wells.predict(cases.assign(spacing=spacing))
    worst = extremes(fields)
    keeps_limits = (worst["temperature"] >= coldest) & (worst["pressure"] <= highest)
    power = np.where(keeps_limits, fields.power, 0).reshape(len(some_rocks), -1)
    adjusted[spacing] = power.max(axis=1).mean() - price_of_spacing * spacing / 1000
spacing = max(adjusted, key=adjusted.get)
say(
    f"The best spacing is {spacing:,} m, with a mean net power of {adjusted[spacing]:.2f} MW. "
    f"The safe design with its fixed rate gives {net_power(safe, rocks):.2f} MW."
)

# %% [markdown] tags=["solution"]
# The difference is what perfect knowledge of the rock after drilling would bring. No real test tells that much, so it is a guide to the most that the town should spend on tests. What the town gives up is a firm promise: it learns its power only once the wells are there. For the second half, expect the pressure
# reading to recover most of the difference, since it measures the permeability, which sets the rate.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
