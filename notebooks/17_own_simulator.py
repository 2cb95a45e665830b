# %% [markdown]
# # Your own simulator
#
# A village with a warm spring plans to drill for heat. Will the well be hot enough? A simulator can tell, but only if it is told the
# permeabilities of rock that nobody has seen. There are four old boreholes to learn them from.
#
# The earlier chapters gave us every tool that this question needs, but tried them on the book's own solvers. Yours will be a program
# that knows nothing of us: it reads an input file, computes, and writes its results to disk. This chapter takes such a program from
# its first run to a probability, with commands typed in a terminal. Put LaMEM, ASPECT, MOOSE, OpenGeoSys or ParFlow in its place, and
# the steps are the same.
#
# ```{admonition} What you will learn
# - How to describe a study in a manifest, and turn an input file into a template.
# - How to run the simulator, fit a surrogate and judge it, with the command `nirb`.
# - How to ask that surrogate what matters, what the data say, and how probable an outcome is.
# - What to do when runs fail, already exist, or have meshes that move.
#
# You need [the first chapter](01_method.ipynb) and a terminal. The chapters on [sensitivity](14_sensitivity.ipynb) and
# [calibration](15_calibration.ipynb) explain the analyses, but you can follow this one without them.
# ```
#
# Each `shell("...")` below runs one command in a folder that starts out empty. In a terminal, type what stands between the quotes.
# The first command writes this chapter's example into that folder: a solver, its input file, and a few tables that we open as we need them.

# %%
import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import griddata

import nirb_core as nirb
from nirb_tools import chapter, run_once
from nirb_tools.chapter import say, sci, show, table
from nirb_tools.chapter.terminal import Terminal

chapter.begin()
shell = Terminal()

# %%
shell("nirb example")

# %% [markdown]
# ## A warm spring without a volcano
#
# Rain that sinks into a mountain raises the water table there, so groundwater flows from under the summits towards the valleys. Some
# of it takes a deep path. The ground warms by about 30 °C with each kilometre of depth, and the water warms with it. If it then meets
# a fault, a sheet of broken rock that lets water pass easily, it rises too fast to lose all that heat again, and comes out as a warm spring.
#
# The file `spring.py` simulates this in a vertical section. It divides the section into a *mesh* of triangles, and computes the fields at
# their corners, the *nodes*. Its geometry and all its values are our choice.

# %% tags=["hide-input"]
import shutil

import matplotlib.pyplot as plt
from matplotlib.colors import ListedColormap

from nirb_tools import open_snapshots
from nirb_tools.example import spring
from nirb_tools.figures import analyses, posteriors
from nirb_tools.figures import validation as figures

mesh, in_fault = spring.make_mesh(24)
logs = pd.read_csv(shell.folder / "boreholes.csv", skiprows=1)
targets = pd.read_csv(shell.folder / "places.csv", index_col="name")
ground = mesh.p[:, np.unique(mesh.facets[:, mesh.boundaries["top"]])]
ground = ground[:, np.argsort(ground[0])]
rock_and_fault = ListedColormap(["#ece3d0", "#c9553b"])


def in_metres(figure):
    """A VTK file does not say in which units its coordinates are."""
    for axes in figure.axes:
        if axes.get_xlabel() == "x":
            axes.set_xlabel("x (m)")
        if axes.get_ylabel() == "y":
            axes.set_ylabel("y (m)")
    return figure


def section(axes):
    axes.set(xlabel="x (m)", ylabel="height y (m)", aspect=1)
    axes.plot(*ground, color="k", lw=1)


figure, axes = plt.subplots(figsize=(8, 4.3))
axes.tripcolor(*mesh.p, mesh.t.T, facecolors=1.0 * in_fault, cmap=rock_and_fault)
axes.triplot(*mesh.p, mesh.t.T[~in_fault], color="0.75", lw=0.2)
section(axes)
for name, log in logs.groupby("well"):
    x, top = log["x [m]"].iloc[0], np.interp(log["x [m]"].iloc[0], *ground)
    axes.plot([x, x], [top, log["y [m]"].min()], color="C0", lw=1.5)
    axes.plot(log["x [m]"], log["y [m]"], "o", color="C0")
    axes.text(x - 100, top + 130, name, color="C0", ha="center", fontsize=9)
for (name, (x, y)), marker in zip(targets.iterrows(), "^*", strict=True):
    axes.plot(x, y, marker, color="k", ms=9)
    axes.text(x + 220, y + 130 if y > -100 else y - 120, name, fontsize=9)
small = {"fontsize": 9, "ha": "center", "va": "center"}
axes.text(
    7600,
    1650,
    "ground: the head equals the height,\nand heat passes to the air",
    **small,
)
axes.text(6000, -4350, "base: no flow of water, and the heat flow Q enters", **small)
for x in (-300, spring.WIDTH + 300):
    axes.text(x, -1700, "no flow of water or heat", rotation=90, **small)
axes.text(2300, -2300, "rock: k_rock", **small)
axes.text(7000, -3100, "fault: k_fault", color="#a5361e", **small)
axes.set(xlim=(-650, spring.WIDTH + 650), ylim=(-4700, 2100))
show(
    figure,
    "The section, with its boundary conditions and its mesh of triangles. The fault is red. The dots in the four boreholes are where the temperature was measured.",
    alt="A mountain on the left and a hill on the right. A fault dips to the left from the valley between them, and the planned well ends in it.",
)

# %% [markdown]
# The fault reaches the surface in the valley, at the spring. The planned well would tap it at a depth of 1.4 km. None of the old
# boreholes comes within a kilometre of that point, which is why we need a model.
#
# Two equations govern the section. The first is for the *hydraulic head* $h$, the height to which water would rise in a pipe that is
# open at that point. Water flows from high heads to low ones by Darcy's law, and none is lost on the way:
#
# $$
# \mathbf q = -\frac{k \rho g}{\eta} \nabla h, \qquad \nabla \cdot \mathbf q = 0 .
# $$ (own-darcy)
#
# Here $\mathbf q$ is the *Darcy flux*, the volume of water that crosses a square metre in a second. The *permeability* $k$, in m², says
# how easily the rock lets it pass. The water has the weight $\rho g$ per cubic metre, and the viscosity $\eta$. We take the water table
# to follow the ground, so the head there is simply the ground's height.
#
# The second equation is for the temperature $T$. In a steady state, the heat that the water carries into a small volume must leave it
# by conduction:
#
# $$
# \rho c\; \mathbf q \cdot \nabla T = \nabla \cdot (\lambda \nabla T) .
# $$ (own-heat)
#
# On the left is *advection*, with the water's heat capacity $\rho c$ per cubic metre. On the right is *conduction*, with the rock's
# thermal conductivity $\lambda$. The Earth's heat flow $Q$ enters through the base. At the top the ground exchanges heat with the air,
# and rain enters at the air's temperature.
#
# Four numbers are uncertain: the permeabilities of the rock and of the fault, the conductivity, and the heat flow. They are our
# *parameters*.
#
# ## Tell the tool about the simulator
#
# The solver is started as `python spring.py input.toml`, and writes `result.vtu`, a file in the VTK format that ParaView opens. We
# need not change it. We only make its input file a *template*, by putting a name in double braces where a number is to vary.

# %% tags=["hide-input"]
shell.show("input.toml", "ini")

# %% [markdown]
# The [manifest](../book/glossary.md#manifest) says what those names may be, and how to start the program.

# %% tags=["hide-input"]
shell.show("study.yml", "yaml")

# %% [markdown]
# It has three parts. Under `parameters`, each gets a range and units. A permeability is uncertain by a factor and not by an amount, so
# it is put on a `log` scale, where each decade gets the same number of runs. Make the ranges as wide as your questions will be, since
# the surrogate will refuse to leave them. Make them no wider, since width costs runs.
#
# Under `forward` stands the recipe for one run: fill in the templates, start the command, and read the output. A run that takes more
# seconds than `time_limit` is stopped, and counts as failed.
#
# A [profile](../book/glossary.md#profile) sets the size of the study. The commands use `quick`, unless the environment variable
# `NIRB_PROFILE` is set to `full`. The number of `layers` in the mesh is a *setting*: it goes into the
# template like a parameter, but is the same in all runs. The [reference page](../book/manifest.md) has all the keys.
#
# ## Try one run first
#
# A surrogate copies its simulator, mistakes and all. So before we pay for a hundred runs, we make one and look at it, and repeat it on
# finer meshes to see whether the answer still changes. The function `run_once` follows the manifest's recipe for one set of values.

# %%
study = shell.folder / "study.yml"
guess = {"k_rock": 1e-16, "k_fault": 3e-14, "conductivity": 2.5, "heat_flow": 0.08}
places = pd.read_csv(shell.folder / "places.csv", header=0, names=["name", "x", "y"])


def at_places(run):
    """The temperatures at the spring and the planned well, from those at the nodes."""
    # griddata interpolates between scattered points.
    return griddata((run.x, run.y), run.temperature, (places.x, places.y))


trials = {layers: run_once(study, layers=layers, **guess) for layers in (12, 24, 48)}
by_mesh = np.array([at_places(run) for run in trials.values()])

# %% tags=["hide-input"]
finest = trials[max(trials)]
triangles = finest.mesh_connectivity.values.reshape(-1, 3)
figure, axes = plt.subplots(figsize=(8, 3.6))
nodes = (finest.x.values, finest.y.values, triangles)
colours = axes.tricontourf(*nodes, finest.temperature, 14)
axes.tricontour(*nodes, finest["head"], 14, colors="w", linewidths=0.6)
walls = mesh.facets[:, (mesh.f2t[1] >= 0) & np.not_equal(*in_fault[mesh.f2t])]
axes.plot(*mesh.p[:, walls], color="k", lw=0.6)
axes.plot(places.x, places.y, "k*", ms=9, mec="w", mew=0.5)
section(axes)
figure.colorbar(colours, label="temperature (°C)", shrink=0.9)
show(
    figure,
    "One run. The white lines join points of equal head, and the water crosses them at right angles. The fault is outlined in black, and the stars are the spring and the planned well.",
    alt="A section that is cold deep under the mountain, and has a warm tongue that rises along the fault to the valley.",
)
table(
    {
        "layers": list(trials),
        "nodes": [run.sizes["node"] for run in trials.values()],
        **{
            f"{name} (°C)": [f"{value:.2f}" for value in column]
            for name, column in zip(places.name, by_mesh.T, strict=True)
        },
    }
)
mesh_error = abs(by_mesh[-1] - by_mesh[-2]).max()
say(f"The last refinement changes these temperatures by at most {sci(mesh_error)} °C.")
chapter.expect(mesh_error < 0.5, "the mesh's error is a fraction of a degree")

# %% [markdown]
# The picture is what the story promised. Sinking rain keeps the mountain cold to a great depth. The head falls from both summits
# towards the fault, which drains the section. Hardly any white line crosses the fault, because water needs little push to move along it.
# The rising water lifts a warm tongue towards the spring.
#
# The table shows that the mesh's error is a fraction of a degree. That also sets our aim for the surrogate. There is little point in
# spending runs to make it far more accurate than the simulator that it copies.
#
# ## Sample and run
#
# The first command plans the runs. The training runs form a [Latin hypercube](../book/glossary.md#latin-hypercube), which spreads them
# evenly over each parameter's range. The [validation runs](../book/glossary.md#validation-runs) are drawn at random, and are kept
# aside for an honest test.

# %%
shell("nirb sample study.yml -o runs.csv")

# %% tags=["hide-input"]
shell.show("runs.csv", "text", lines=3)

# %% [markdown]
# The plan is an ordinary table, so you can add rows to it, or hand it to a cluster's queue. The second command carries it out.

# %%
shell("nirb run study.yml runs.csv -o snapshots.nc")

# %% [markdown]
# This is the only expensive step. Each run gets a folder of its own, with its filled-in input, its log and its output, and the runs go
# side by side, one on each core. Each is kept in a cache the moment it finishes, so after a crash the same command goes on where it
# stopped. If you edit the solver or the template, the cache notices and starts afresh.
#
# All the results, the [snapshots](../book/glossary.md#snapshot), are now in one NetCDF file, together with their parameters and the mesh.
#
# ## Fit and validate
#
# The next command does what the first chapter did by hand. It finds the [modes](../book/glossary.md#mode) of the training runs, and
# learns how their coefficients depend on the parameters. The boreholes have measurements of two fields, so we fit both.

# %%
shell("nirb fit snapshots.nc --field temperature --field head -o model.nc")

# %% [markdown]
# Each field has its own modes, units and error. The line `regressor` names what predicts the coefficients: [Gaussian processes](02_gaussian_processes.ipynb),
# which are smooth interpolations that come with error bars. The fit chooses their details by itself, such as the kernel in the brackets
# and the scale on which it reads each parameter. You need not act on those.
#
# The error at the end comes from [cross-validation](../book/glossary.md#cross-validation), in which
# training runs are left out in turn and predicted from the others. The validation runs give a second, independent measure.
# The two can differ widely where a few runs in a corner of the ranges carry most of the error. Then trust the larger one.

# %%
shell("nirb validate model.nc snapshots.nc -o report.html")

# %% [markdown]
# Read three things here. First, the [RMSE](../book/glossary.md#rmse), the typical error, must be far below the
# [baseline](../book/glossary.md#baseline), which is the error of always answering with the mean run. Second, the worst run must be
# acceptable too, since your question may fall just there. Third, the error bars should [cover](../book/glossary.md#coverage) about
# 95 % of the values, because the analyses below rely on them. A few runs measure that only roughly, but far less would mean that the
# surrogate is too sure of itself.
#
# The other lines help when the error is too large. As in the first chapter, *truncation* is cured by more modes, and *regression* mostly by more
# runs. The [scaled MSE](../book/glossary.md#scaled-mse) is there for comparing with the papers. The page `report.html` has the same numbers, with figures such as this.

# %% tags=["hide-input"]
model = nirb.load(shell.folder / "model.nc")
heat = model["temperature"]
validation = open_snapshots(shell.folder / "snapshots.nc")[1].load()
errors = heat.validate(validation.temperature)
show(
    in_metres(
        figures.worst_run(heat, validation.temperature[int(errors.worst_run)], errors)
    ),
    "The worst validation run of the temperature, and its error. The last panel is the typical error at each place, over all validation runs.",
    alt="Simulated and predicted sections that look alike, and two maps of their small difference.",
)
say(
    f"The surrogate misses the temperature by {sci(errors.rmse)} °C on average, where the mean run misses it by "
    f"{sci(errors.baseline_rmse)} °C. Its largest error anywhere is {sci(errors.max_error)} °C."
)
covered = float(heat.coverage(validation.temperature).coverage)
if covered < 0.9:
    say(
        f"Its error bars cover only {100 * covered:.0f} % of these values, so it is somewhat too sure of itself. "
        "That does little harm while its error is far below that of the measurements, as you can check in the boreholes' table further on. Otherwise, add runs."
    )
chapter.expect(
    errors.rmse < errors.baseline_rmse / 10,
    "the surrogate is far better than the mean run",
)

# %% [markdown]
# Even in the worst run, only the map of their difference tells the simulation from the prediction. The lower maps are worth a look for their
# pattern. An error far from the places that you care about may do no harm, and one that sits on your well calls for more runs.
#
# ## Predict, and share
#
# The command `predict` takes a table with a row for each case. Ours has commas, but one that a spreadsheet saved with semicolons and
# decimal commas works too. The option `--uncertainty` adds a field with the surrogate's error bar. The command `explore` makes a web page with sliders.

# %% tags=["hide-input"]
shell.show("cases.csv", "text")

# %%
shell("nirb predict model.nc cases.csv -o cases.pvd --uncertainty")
shell("nirb explore model.nc -o sliders.html")

# %% tags=["hide-input"]
shutil.copy(shell.folder / "sliders.html", chapter.asset("spring.html"))
chapter.embed(
    "spring.html",
    "The page that the last command wrote. Raise the rock's permeability, and watch the rain cool the mountain.",
    alt="Sliders for the temperature around the hot spring",
)

# %% [markdown]
# The file `cases.pvd` opens in ParaView, on the original mesh. The page with the sliders is one file, which a colleague can open with
# nothing but a browser. And `model.nc` holds plain arrays and no code, so it is as safe to share as any data file.
#
# ## What matters?
#
# Now to the village's question, in three commands. Each writes its numbers to a NetCDF file, and beside that a page of figures. The
# figures below are taken from those pages.
#
# The first command computes [Sobol indices](../book/glossary.md#sobol-index). Let all parameters vary over their ranges, so that the
# temperature at a point has some variance. A parameter's *first-order index* is the share of that variance which it causes alone. Its
# *total index* adds the share that it causes together with others.

# %%
shell("nirb sobol model.nc --field temperature -o sobol.nc")

# %% tags=["hide-input"]
indices = xr.load_dataset(shell.folder / "sobol.nc")
show(
    in_metres(analyses.sobol_maps(indices, heat)),
    "Each parameter's total index for the temperature.",
    alt="Four sections. That of the rock's permeability is dark under the mountain, those of conductivity and heat flow are orange under the valley, and that of the fault is pale.",
)
whole = indices.field_total_order.to_series()
say(
    f"Over the whole section, `{whole.idxmax()}` takes part in {100 * whole.max():.0f} % of the variance, and "
    f"`{whole.idxmin()}` in only {100 * whole.min():.0f} %."
)
chapter.expect(whole.idxmax() == "k_rock", "the rock's permeability matters most")
chapter.expect(whole["k_fault"] < 0.15, "the fault's permeability matters little")

# %% [markdown]
# One might have expected the fault to matter most, since there would be no spring without it. But the fault can only pass on what the
# rock delivers. The rock's permeability is the bottleneck: it decides how much cold rain goes down, and so how much of the mountain's
# heat is washed out. Deep under the valley, where little of that rain arrives, the heat flow and the conductivity take over. The planned
# well lies between these two regions, so no single number will settle its temperature.
#
# ## What do the data say?
#
# Here are the boreholes. We made their values ourselves, from one run on a fine mesh with random errors added, so that we can check
# the answer in the end.

# %% tags=["hide-input"]
shell.show("boreholes.csv", "text")

# %% [markdown]
# Each row is one place, and each measured field has a column under its own name. Beside it stands the standard deviation $\sigma$ of
# the measurement. An empty cell means that nothing was measured. At the spa, water flows over the top of the pipe, so we only know that
# the head is *more* than that height. Such a value is called *censored*, as is a concentration under a detection limit, like `<0.001`.
#
# Before we look at these data, all values in the manifest's ranges are equally likely, on each parameter's own scale. That is the *prior*.
# Calibration then gives each combination of parameters a weight, its *likelihood*, by how well it explains the table. With the predictions
# $u_i$, the measured values $d_i$ and the lower limits $L_j$, that is
#
# $$
# \prod_i \exp\!\Big( -\frac{(d_i - u_i)^2}{2 \sigma_i^2} \Big) \;\times\; \prod_j \Phi\Big( \frac{u_j - L_j}{\sigma_j} \Big) .
# $$ (own-likelihood)
#
# A factor of the first kind falls off on both sides of a measurement. A factor of the second kind is the chance that the prediction,
# plus a normal error, comes out above the limit. That is given by the cumulative normal distribution $\Phi$, which
# is near 0 for a prediction well under the limit, and near 1 for any that is well above it. The command also counts the surrogate's
# own error, which {eq}`own-likelihood` leaves out. It returns thousands of combinations, drawn in proportion to their weights: a
# sample of the [posterior](../book/glossary.md#posterior).

# %%
shell("nirb calibrate model.nc boreholes.csv -o posterior.nc")

# %% tags=["hide-input"]
posterior = xr.load_dataset(shell.folder / "posterior.nc")
show(
    posteriors.corner(posterior),
    "A corner plot, whose axes show only the part of each range that the posterior fills. On the diagonal, each parameter's posterior is blue and its prior grey. Below it, the contours hold 68 % and 95 % of the samples of each pair.",
    alt="A triangle of panels with four histograms and six clouds, of which several are slanted.",
)
together = np.corrcoef(np.log(posterior.k_rock), posterior.conductivity)[0, 1]
say(
    f"The logarithm of the rock's permeability and the conductivity have a correlation of {together:.2f}."
)
chapter.expect(together > 0.5, "permeability and conductivity trade off")
show(
    posteriors.residuals(posterior),
    "Left: the measurements against the predictions of the parameters that fit best. Right: the residuals, which are measured less predicted, over their standard deviations. "
    "The grey band reaches two of those on each side. The triangle and the open circle are the spa's censored head, whose residual is zero as long as the limit is kept.",
    alt="For temperature and for head, points along a diagonal, and residuals that scatter around zero.",
)
say(
    f"The *misfit*, the root mean square of all residuals in standard deviations, is {posterior.misfit:.2f}."
)
chapter.expect(posterior.misfit < 1.5, "the stated errors explain the residuals")

# %% [markdown]
# A *corner plot* has a histogram for each parameter, and a cloud of the samples for each pair. A round cloud would mean that the two are known
# independently. Ours are slanted, so the data fix combinations of parameters better than the parameters themselves. More
# permeable rock brings more cold water down. But if the conductivity and the heat flow are larger too, more heat arrives to warm that water,
# and the boreholes see nearly the same. The first exercise shows why.
#
# Always look at the residuals before you believe a posterior. Here they scatter within their band, so the stated errors explain them.
# The misfit is then about 1, or somewhat less, because the fit has absorbed part of the noise. A misfit of 3, or a borehole that lay far to one side, would mean that the simulator
# lacks something. The posterior would then be too narrow, and the command would say so.
#
# ## Will the well be hot enough?
#
# Suppose that the village's heating network needs 70 °C. The last command sends many draws of the parameters through the surrogate,
# and counts in how many the limit is exceeded. We ask for the two places in `places.csv`, first with what we knew before the
# boreholes, and then with the posterior.

# %%
shell(
    "nirb propagate model.nc --field temperature --at places.csv --exceeds 70 -o before.nc"
)

# %%
shell(
    "nirb propagate model.nc --field temperature --at places.csv --exceeds 70 --posterior posterior.nc -o after.nc"
)

# %% [markdown]
# In both tables, the columns with a percentage are *quantiles*: 5 % of the draws are colder than the first, and 95 % colder than the last. The
# `spread` is their standard deviation, and `above` is the probability that we asked for.
#
# There is no magic in that probability. With $N$ draws $\mu_n$ of the parameters, and the limit $L$, it is
#
# $$
# P = \frac1N \sum_{n=1}^N \big[\, u(\mu_n) + s(\mu_n)\, z_n > L \,\big] ,
# $$ (own-probability)
#
# where the bracket is 1 if the statement in it is true, and 0 if not. To each prediction $u$ we add a possible error of the surrogate:
# its error bar $s$ times a standard normal number $z_n$. Every file opens in Python, so we can do the same by hand. And since our data
# are synthetic, we can also "drill" the well, by running the simulator with the true parameters.

# %%
posterior = xr.load_dataset(shell.folder / "posterior.nc")
after = xr.load_dataset(shell.folder / "after.nc")
limit = after.probability.limit

wells = nirb.load(shell.folder / "model.nc")["temperature"].at(places)
u, s = wells.predict(posterior), wells.uncertainty(posterior)
possible = u + s * np.random.default_rng(0).normal(size=u.shape)
by_hand = (possible > limit).mean("sample")

truth = pd.read_csv(shell.folder / "truth.csv", index_col="run").loc["truth"].to_dict()
drilled = at_places(run_once(study, layers=48, **truth))

# %% tags=["hide-input"]
before = xr.load_dataset(shell.folder / "before.nc")
prior = wells.predict(nirb.random_design(wells.inputs, 4000))
figure, axes = plt.subplots(figsize=(7, 2.9))
bins = np.linspace(float(prior[:, -1].min()), float(prior[:, -1].max()), 60)
axes.hist(prior[:, -1], bins, density=True, color="0.8", label="before calibration")
axes.hist(possible[:, -1], bins, density=True, alpha=0.8, label="after calibration")
axes.axvline(limit, color="C1", ls="--", label="limit")
axes.axvline(drilled[-1], color="k", label="truth")
axes.set(
    xlabel="temperature in the planned well (°C)", ylabel="probability density (1/°C)"
)
axes.legend()
show(
    figure,
    "What the planned well may find.",
    alt="A broad grey histogram, and within it a narrow blue one that holds the line for the truth.",
)
old, new = before.isel(point=-1), after.isel(point=-1)
low, high = new.quantiles.values[[0, -1]]
say(
    f"Before calibration, the well exceeds {limit:g} °C with a probability of {100 * old.probability:.0f} %. After it, the probability is "
    f"**{100 * new.probability:.0f} %**, and our count by hand gives {100 * by_hand[-1]:.0f} %. The temperature should lie between {low:.0f} and "
    f"{high:.0f} °C nine times out of ten, and the true one is {drilled[-1]:.0f} °C."
)
chapter.expect(abs(by_hand - after.probability).max() < 0.03, "the two counts agree")
chapter.expect(new.spread < old.spread / 2, "the boreholes narrow the forecast greatly")

# %% [markdown]
# The boreholes have narrowed the forecast greatly, although they left some parameters nearly as uncertain as before. The reason is that
# the combinations which they cannot tell apart also give nearly the same temperature in the well. This is why we pass on the
# posterior's samples, which keep those combinations together. Drawing each parameter from its own interval would lose that.
#
# Remember what this probability leaves out. It holds *if* the section is as we drew it, with one fault in uniform rock. No number of runs
# can tell us about a second fault that the simulator does not have.
#
# ## When it gets serious
#
# **The runs already exist**, say from a cluster's queue. Then `nirb collect` reads them by the names in your table, as in the second
# exercise. Or let `nirb run --scheduler ADDRESS` send them to other machines through Dask, a Python library for
# computing on a cluster. Snapshots that are larger than memory are read in blocks.
#
# **Some runs fail.** They are listed with their parameters and logs, and the same command retries only those. Going on without them takes
# `--skip-failed`. Think first, because runs seldom fail at random, and the surrogate will still answer in the corner where they did.
#
# **The geometry is a parameter**, such as the fault's *dip*, the angle at which it descends. Then let the mesh stretch with it, and keep the same nodes and cells in
# every run. The surrogate learns the field node by node, and predicts the nodes' positions too. Do not move such results onto a fixed
# grid: there the fault would sweep across the cells, and a sharp feature that moves needs many modes. Boreholes and the places of `--at`
# stay fixed in space while the mesh moves past them. [The next chapter](18_doublet.ipynb) does this with the distance between two wells.
#
# **The meshes differ** from run to run, or adapt in time. They must then be resampled on a common one, which adds an error of its own.
# [The command's reference](../book/command.md) says how, and covers output times that differ.
#
# **A parameter is not a number**, but a rock type or a switch. List its choices in [the manifest](../book/manifest.md). It then gets a Sobol
# index like any other, and calibration gives each choice a probability.
#
# ## Summary
#
# - A template and a manifest are all that a new simulator needs. Check one run and its mesh before you pay for the rest.
# - `sample` and `run` are the expensive part, and a finished run is never repeated. `fit` and `validate` give a surrogate with a known error.
# - `sobol` says what matters, `calibrate` what the data allow, and `propagate` how probable an outcome is.
# - Data can fix a forecast well even where they fix the parameters badly. Pass on the posterior's samples, and look at the residuals first.
#
# ## Further reading
#
# - [Tóth (1963)](https://doi.org/10.1029/JZ068i016p04795) analyses the flow of groundwater in small drainage basins.
# - The solver is written with scikit-fem, by [Gustafsson and McBain (2020)](https://doi.org/10.21105/joss.02369). It steadies the advection
#   term by the streamline upwinding of [Brooks and Hughes (1982)](https://doi.org/10.1016/0045-7825(82)90071-8).
# - The Latin hypercube is from [McKay, Beckman and Conover (1979)](https://doi.org/10.1080/00401706.1979.10489755), and the indices are
#   those of [Sobol (2001)](https://doi.org/10.1016/S0378-4754(00)00270-6).

# %% [markdown]
# ## Exercises
#
# ```{exercise} What no borehole can tell · pencil and paper, 15 minutes
# :label: own-scaling
#
# Multiply both permeabilities, the conductivity and the heat flow by the same factor $f$. What happens to the head, the flux and the
# temperature? Take the temperature at the ground as given. What does this mean for the corner plot, and which measurement would help?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-scaling
# :class: dropdown
# ```
#
# In {eq}`own-darcy`, the factor can be divided out of $\nabla \cdot \mathbf q = 0$, and the head at the ground is the same. So the head does
# not change anywhere, and the flux becomes $f \mathbf q$. Both sides of {eq}`own-heat` are then multiplied by $f$, and so are both sides of
# the condition at the base, $-\lambda\, \partial T / \partial y = Q$. The temperature does not change either.
#
# Heads and temperatures therefore cannot tell $f$. They fix only ratios, such as $k / \lambda$ and $Q / \lambda$, and the posterior
# stretches along the direction in which all four parameters grow together, until it meets the ends of their ranges. What does change is
# the flux. A bucket and a stopwatch at the spring would tell $f$, and so would the conductivity of one rock sample.
#
# In our solver the ground's temperature is not quite given, because its exchange with the air does not grow with $f$. The surrogate shows
# how little that matters.

# %% tags=["solution"]
scaled = {name: [value, 1.2 * value] for name, value in guess.items()}
change = wells.predict(scaled).diff("sample")[0]
say(f"With f = 1.2, the planned well's temperature changes by {sci(change[-1])} °C.")

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Runs that already exist · 15 minutes
# :label: own-collect
#
# Pretend that a colleague ran the solver for two rows of `runs.csv`, each in a folder `done/<run>`. Gather them into a snapshot file with
# `nirb collect`. What happens to the rows that have no output?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-collect
# :class: dropdown
# ```

# %% tags=["solution"]
import subprocess
import sys

template = (shell.folder / "input.toml").read_text()
# Python's format fills in single braces. A coarse mesh will do for this exercise.
template = template.replace("{{", "{").replace("}}", "}")
for name, row in pd.read_csv(shell.folder / "runs.csv", index_col="run")[:2].iterrows():
    folder = shell.folder / "done" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "input.toml").write_text(template.format(layers=12, **row))
    solver = [sys.executable, "../../spring.py", "input.toml"]
    subprocess.run(solver, cwd=folder, check=True, capture_output=True)

collect = "nirb collect runs.csv done/{run}/result.vtu --manifest study.yml -o some.nc"
shell(collect, fails=True)

# %% [markdown] tags=["solution"]
# The command stops and names them. With `--skip-failed` it goes on, and the file records what was left out.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Project: one more borehole · half a day
# :label: own-project
#
# The village can afford one more temperature measurement, at most 600 m below the ground. Where should it be made, to learn the most
# about the planned well? Find the place, make a synthetic measurement there from `truth.csv`, add it to `boreholes.csv`, and calibrate
# again. Did the forecast narrow as much as you expected?
#
# Then question the model. Make the fault's dip a fifth parameter, in `make_mesh`, the template and the manifest. The mesh will move, and the
# planned well may now miss the fault. What becomes of its chances, and is the best place for the measurement still the same?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-project
# :class: dropdown
# ```
#
# Here is a start. A measurement helps if, among the posterior's samples, its value goes together with the well's temperature. Let the two
# have the covariance $C$, and let the temperature at the measured place have the variance $V$. A reading with the error $\sigma$ then has the
# variance $V + \sigma^2$. The straight line that best predicts the well from the reading has the slope $C / (V + \sigma^2)$. The variance that
# this line explains is the slope squared times the reading's variance, or $C^2 / (V + \sigma^2)$. If both are roughly normal, the well's variance
# falls by just that, whatever the reading turns out to be. The surrogate gives $C$ and $V$ for every node at once.

# %% tags=["solution"]
some = posterior.isel(sample=slice(None, None, 4))
everywhere = nirb.load(shell.folder / "model.nc")["temperature"].predict(some)
target = wells.predict(some).isel(point=-1, drop=True)
sigma = 1.5
gain = xr.cov(everywhere, target, "sample") ** 2 / (everywhere.var("sample") + sigma**2)
left = np.sqrt(target.var() - gain)  # the well's standard deviation that is left

# The height of the ground, by the formula in make_mesh.
x = left.x
ground_level = np.where(x < 8000, 750, 250) * (
    1 - np.cos(np.pi * np.interp(x, [0, 8000, 12000], [1, 0, 1]))
)
best = left[int(left.where(ground_level - left.y <= 600).argmin("node"))]
say(
    f"The best place is at x = {best.x:,.0f} m and y = {best.y:,.0f} m. It should narrow the well's standard deviation from "
    f"{sci(target.std())} to {sci(best)} °C."
)

# %% [markdown] tags=["solution"]
# Draw `left` as a map before you trust its minimum, and compare it with the best that a deep borehole could do. For the second part, the
# number 3,000 in `make_mesh` is how far the fault's foot lies to the left of the spring. Keep its range modest at first, and validate the
# new surrogate before you calibrate with it.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
