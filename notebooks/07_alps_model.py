# %% [markdown]
# # A model of the Alps
#
# The Alps are the highest range of western Europe, and satellite positioning (GNSS) shows them still
# rising, by a millimetre or two a year. What holds them up, and what lifts them? A thick, light crust
# floats high. Dense slabs of old plate hang in the mantle below, and pull the surface down. And until
# about 18,000 years ago, the range lay under an ice cap.
#
# [Degen et al. (2025)](https://doi.org/10.5194/gmd-18-9219-2025) model the balance of crust and slabs in three dimensions with the code LaMEM
# ([Kaus et al., 2016](https://juser.fz-juelich.de/record/507751/files/nic_2016_kaus.pdf)), at
# eight hours on sixteen cores a run. This chapter builds such a model, holds it against the real
# mountains, and solves it twice: with LaMEM, and with a fast solver of our own.
# [The next chapter](08_alps_surface.ipynb) builds its surrogates.
#
# ```{admonition} What you will learn
# - How a geological model becomes a Stokes problem with a free surface, and why it is read after 270,000 years.
# - How to measure a model's skill, and to see what is circular in it.
# - Why two correct solvers disagree, and by how much.
# - Which part of today's uplift such a model can speak about.
#
# You need gradients and divergences, as in the heat equation. The geology is explained as we go, and no surrogate appears here.
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

from nirb_cases import alps
from nirb_cases.alps import region
from nirb_cases.alps.maps import elevation
from nirb_cases.verification import alps as exact
from nirb_cases.verification import alps_observed as observations
from nirb_tools import chapter, load_manifest, run_once
from nirb_tools.chapter import Finding, duration, say, sci, show
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% tags=["hide-input"]
ground = pictures.on_fine_map(1e3 * elevation()).sel(region.CROP)
show(
    pictures.large_map(ground, "height (m)", **pictures.ATLAS)[0],
    "The Alps and their neighbours, from the global relief map ETOPO5. All later maps show this window, and repeat the coasts and "
    "the 1,000 m contour as thin lines.",
    alt="A relief map of the Alpine arc, which curves around the Po basin from the Ligurian Sea to Vienna.",
)

# %% [markdown]
# The range is an arc that wraps around the low, flat Po basin. South of that basin lies a second and lower range, the Apennines. A model of the
# region should have all three.
#
# ## The structure
#
# The Alps grew where the small Adriatic plate, *Adria*, pushed into Europe. The collision stacked the crust
# to over 50 km, against 30 km in the lowlands. The crust's base is called the *Moho*. Below it comes the
# *lithospheric mantle*, which is cold, and therefore stiff and a little dense. Crust and lithospheric mantle
# together are the plate, or *lithosphere*, and rest on the warm, weak *asthenosphere*. Where one plate went down under another,
# it still hangs in the asthenosphere as a *slab*.
#
# Our model is a box of 1,700 by 1,280 km, and 400 km deep. It is much wider than the Alps, so that its walls
# do not disturb them. The study's [manifest](../book/glossary.md#manifest) names the solver, the ranges of the parameters, and the `settings` of each [profile](../book/glossary.md#profile): the numbers
# of cells in depth, northwards and eastwards, and the source of the structure. The counts of runs and the block `networks` are for later chapters.

# %%
settings = load_manifest("alps_combined").profile().settings
geometry = settings["geometry"]
rocks = alps.Rocks()  # the reference densities and viscosities
chapter.manifest("alps_combined")

# %% tags=["hide-input"]
show(
    pictures.block(geometry),
    "The middle of the box, seen from the south-east, with depths stretched 1.5 times and the asthenosphere "
    "left transparent. Rock may slide along the base and the distant walls, but not cross them. The top is free to move.",
    alt="A block with the Alps on top, layers of crust and mantle on its sides, and slabs hanging from its underside.",
)
show(
    pictures.cross_section(geometry),
    "A section near 11°E, at true scale. Europe's plate dips south under the Alps, and Adria's under the Apennines.",
    alt="Layers of crust and lithosphere, thickest under the Alps, with two slabs that dip steeply to the south.",
)
show(
    pictures.structure_maps(geometry),
    "The whole box. The white frame is the window that we keep, the dashed line the section, and the red line Adria's edge.",
    alt="Four maps: sediments in the basins, a deep Moho under the Alps, the lithosphere's base, and three slabs.",
)
if chapter.full():
    say(
        "The Moho is that of Grad, Tiira and the ESC Working Group (2009). The sediments, and the split of the "
        "rest into upper and lower crust, are from EuCRUST-07, one of the paper's two sources for the crust."
    )
else:
    say(
        "This profile uses no outside data. Its Moho is made from the topography itself, by the rule for floating "
        "blocks that follows below, and its layers are divided as in the global model LITHO1.0. The full profile has a seismic Moho."
    )

# %% [markdown]
# The section shows the two loads that compete in this chapter. Under the Alps the light crust reaches down into the mantle as a *root*, which pushes up like the
# submerged part of an iceberg. Right below it hangs a slab, which pulls down. The maps show that both follow the mountains' arc, and that a second, deeper slab lies under the Apennines.
# A third lies under the Dinarides, mostly outside our window.
#
# The [data page](../book/data.md) credits the sources. Four things are our own choice.
#
# - We remove the sediments inside a sketched outline of the crystalline Alps. The published crust puts
#   kilometres of them on the granite of Mont Blanc.
# - The lithosphere's base has the smoothed shape that it has in LITHO1.0, a global model of the plates, lowered to a median depth of 100 km.
# - Inside a sketched outline of Adria, the crust is 80 kg/m³ denser than Europe's. Otherwise a crust that is
#   thick and yet lies at sea level cannot be explained.
# - The three slabs are sheets 80 km thick that dip at 60° to 70°. We drew them by eye through the places where
#   seismic waves are fast, which is the mark of cold rock. Such maps of wave speed are called *tomography*.

# %% tags=["hide-input"]
if chapter.full():
    from nirb_cases.alps.structure import SLAB_DEPTHS, structure

    fast = observations.velocity_anomaly(200)
    in_slabs = structure(geometry).slabs[SLAB_DEPTHS == 200][0] > 0.5
    say(
        f"At 200 km, the tomography that we take to be that of [Kumar et al. (2022)](https://doi.org/10.1029/2022GL099476) is {sci(fast[in_slabs].mean())} % "
        f"faster than average inside our slabs, and faster than average in {100 * np.mean(fast[in_slabs] > 0):.0f} % of their area."
    )

# %% [markdown]
# The model thus has six *units* of rock: sediments, upper crust, lower crust, lithospheric mantle, slabs and asthenosphere.
# Each has one density, and one *viscosity*, which is its resistance to flow: water has 10⁻³ Pa s. We fix the crust's viscosity at 10²² Pa s, and give the slabs that of the lithospheric mantle. That
# leaves six densities and two viscosities as parameters. The run with their most plausible values is the *reference run*.
#
# The paper's table of the parameters is in a figure that was not available to us, so the values
# are our choice too. We set the ranges with our own solver, before any LaMEM run, so that the fields are about
# as large as the paper's text says: topographies that span 10 km, and flow of 1 cm/yr when the viscosities
# vary and of over 5 cm/yr when the densities do. Those magnitudes are therefore no reproduction of anything.

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        f"`{p.name}`": {
            "reference": sci(getattr(rocks, p.name), 3),
            "from": sci(p.low, 3),
            "to": sci(p.high, 3),
            "units": p.units,
        }
        for p in load_manifest("alps_combined").parameters
    }
)

# %% [markdown]
# These ranges are wide, and independent of each other. In about two runs out of five the slabs are therefore *lighter* than the
# asthenosphere, and rise. Such runs test a surrogate well, but are no picture of the Alps.
#
# ## The equations
#
# The simplest model of a mountain is a block of wood in water. In *isostasy*, every column of rock floats by
# itself, so that all columns weigh the same down to some depth. Start with a flat surface, and take a column whose density exceeds the average at
# each level $z$ by $\Delta\rho(z)$. Its excess mass per area is $\int \Delta\rho \, dz$, which is negative for a light column. If it rises by $h$, mantle of density $\rho_m$ flows in
# beneath it, and adds the mass $\rho_m h$. It floats when the two cancel, at the height
#
# $$
# h = -\frac{1}{\rho_m} \int \Delta\rho \, dz .
# $$ (isostasy)
#
# Isostasy says nothing about motion, and lets
# a slab 300 km down pull as hard as a rock at the surface. To do better we need the flow.
#
# Over thousands of years, rock creeps like a very stiff fluid, with no inertia to speak of. With velocity $v$,
# pressure $p$, viscosity $\eta$, density $\rho$ and the downward vector of gravity $\mathbf{g}$, it obeys *Stokes' equations*:
#
# $$
# \begin{gathered}
# \nabla \cdot \big[ \eta\, (\nabla v + \nabla v^T) \big] - \nabla p + \rho \mathbf{g} = 0, \\
# \nabla \cdot v = 0 .
# \end{gathered}
# $$ (stokes)
#
# The first is a balance of forces on a small volume of rock. The bracket is the viscous stress: the viscosity times the rate at which the rock is being
# deformed. There $\nabla v$ is the matrix of all derivatives $\partial v_i / \partial x_j$, and adding its transpose removes mere rotation, which meets no friction.
# The stress's divergence is the net friction from the neighbours, much as the divergence of a heat flow is the net heat. The term $-\nabla p$ pushes from high pressure to low, and $\rho \mathbf{g}$ is the
# weight. The second equation says that as much rock leaves a volume as enters it, so that rock
# keeps its volume. Time appears in neither. It enters only because the flow carries the rock, and with it
# $\rho$ and $\eta$, to new places. The surface starts flat. Light columns then rise and heavy ones sink, until
# the weight of the new relief pushes back.
#
# **LaMEM** follows the rock with *markers*: nearly a million points in our runs, each of one rock. In every
# time step it counts the markers around each cell to find its density and viscosity, solves {eq}`stokes`, and
# moves the markers. A soft, weightless layer of "sticky air" on top lets the surface move inside a fixed grid.
#
# **Our solver**, `relax`, uses the fact that little moves before the model is read. If an interface across
# which the density jumps is lifted by a small $u_z$, heavy rock stands where light rock was, and its extra
# weight pushes back in proportion to $u_z$. Keeping only that change turns {eq}`stokes` into
#
# $$
# K \frac{du}{dt} + G\, u = f .
# $$ (linearised)
#
# Here the vector $u$ lists how far the rock of every cell has moved, so that $du/dt$ is the velocity. The matrix $K$ turns velocities into the viscous friction of {eq}`stokes`, and $f$ is the force
# of today's excess densities. The term $G u$ is the extra weight $-g\, u_z\, \partial\rho/\partial z$, with $z$ counted upwards. It is largest at the surface, where rock takes the place of air.
# The pressure is hidden: we admit only displacements that keep the volume.
#
# If $K$, $G$ and $f$ were single numbers, this would be a spring $G$ with a damper $K$, pulled by a force $f$. You can check that it then moves as
#
# $$
# u(t) = \frac{f}{G} \big( 1 - e^{-t/\tau} \big), \qquad \tau = \frac{K}{G} .
# $$ (spring)
#
# The balance $f/G$ does not depend on the viscosity, and the *relaxation time* $\tau$ is proportional to it. With matrices, the solution is a sum of such terms, each with its own pattern
# in space and its own $\tau$. About a dozen solutions of Stokes' equations find the terms that matter, and so give the whole history with no time steps.
#
# The price is what we dropped: rock that moves *sideways* across a slab's wall changes the weights just
# as much, and the boundaries between stiff and weak rock move too. We measure that price below.
#
# ## Why our solver can be trusted
#
# We give it three problems whose answers are known. A wavy surface on flat viscous layers decays as $e^{-t/\tau}$, and there is a formula for $\tau$. We try one uniform layer, and one under
# a *stiff lid* that stands for the plate. The standard test problem *SolCx* has an exact flow across a millionfold jump in viscosity. And a very wide crustal
# root must end up with the relief of {eq}`isostasy`.

# %%
stacks = {"uniform layer": exact.UNIFORM, "stiff lid": exact.STIFF_LID}
tests = {
    f"relaxation time, {name} (years)": (
        exact.analytic_relaxation_time(layers),
        exact.numerical_relaxation_time(layers, nz=56, nx=32),
    )
    for name, layers in stacks.items()
}
coarse, fine = (exact.solcx_error(cells, contrast=1e6) for cells in (16, 32))
tests["SolCx, order of convergence"] = (2.0, np.log2(coarse / fine))
tests["relief over isostasy's, for a wide root"] = (1.0, exact.airy_ratio(width=4000e3))

# %% tags=["hide-input"]
chapter.table_of_rows(
    {
        name: {"exact": sci(a, 4), "our solver": sci(b, 4)}
        for name, (a, b) in tests.items()
    }
)
chapter.expect(
    all(chapter.near(a, b, 1.1) for a, b in tests.values()),
    "the solver passes its tests",
)

# %% [markdown]
# The relaxation times test the free surface and those exponentials. An order of two means that halving the
# cells quarters the error, as it should for this scheme. The last row falls just short of one, because even a wide root
# is partly carried by the plate.
#
# ## The approach to balance
#
# When should we read the model? Let us follow the reference run through time. `run_once` runs a study's
# solver and keeps the result, so that asking again costs nothing. The result holds two maps: the *topography*, which is the surface's height, and the *uplift*, which is its vertical velocity.
# It also holds the velocities `vx` (east), `vy` (north) and `vz` (up) at every depth.
#
# These are xarray arrays, which are NumPy arrays with named axes. So `.mean(("y", "x"))` averages over the map, `.sel(depth=200)` picks a stored depth, and `.interp(depth=200)` interpolates to it.
# We measure the size of a map by its root mean square (rms), and write Myr for a million years.

# %%
years = np.geomspace(2e3, 1e6, 16)
history = run_once("alps_combined", years=years)
later = run_once(
    "alps_combined", years=[0.27e6, 0.54e6]
)  # the paper's time, and twice it


def rms(field):
    """The root mean square over the map."""
    return np.sqrt((field**2).mean(("y", "x")))


# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 3, figsize=(8, 2.7), sharex=True)
curves = {
    "relief, rms (m)": history.topography.std(("y", "x")),
    "uplift, rms (mm/yr)": rms(history.uplift),
    "largest displacement (km)": history.largest_horizontal_displacement,
}
for axes, (name, curve) in zip(panels, curves.items(), strict=True):
    axes.semilogx(years / 1e6, curve)
    axes.axvline(0.27, color="0.5", ls=":")
    axes.set(ylabel=name, xlabel="time (Myr)")
panels[1].set_yscale("log")
show(
    figure,
    "The surface rises quickly at first, and then slowly. The mantle never stops moving. The dotted line is the paper's reading time.",
    alt="Relief levels off, uplift falls by orders of magnitude, and displacement keeps growing.",
)
relief, pace = later.topography.std(("y", "x")).values, rms(later.uplift).values
first, second = later.time.values[[0, -1]]
relief, pace = relief[[0, -1]], pace[[0, -1]]
span = f"from {first:,.0f} to {second:,.0f} years"
say(
    f"Waiting {span} changes the relief from {relief[0]:.0f} to {relief[1]:.0f} m, and the "
    f"uplift from {sci(pace[0])} to {sci(pace[1])} mm/yr."
)
chapter.expect(
    chapter.near(*relief, 1.2) and not chapter.near(*pace, 1.2),
    "the relief has nearly settled, and the uplift has not",
)

# %% [markdown]
# There are two clocks. The surface adjusts to broad loads within some tens of thousands of years. The slabs
# sink, and the crustal root flows away, over millions. Between the two lies a state that the paper calls
# *quasi-isostatic*: the surface is nearly in balance, and the structure is still today's.
#
# That suits the topography. But the uplift never settles at a value of its own, and just keeps fading. It is what remains of our flat start, mostly in
# narrow features that the stiff plate lets rise only slowly, and its size depends on when we look. Surrogates can
# be built for it, as the paper does. It should not be compared with GNSS.
#
# ## The model beside the real Alps
#
# A box of incompressible rock keeps its mean height, so the model knows no sea level, and we allow it one free
# offset. It has no water either, so we let the observed sea floor rebound as if drained.
#
# A misfit of some hundred metres means nothing by itself. We need rivals. The first is a constant height, whose
# misfit is simply the spread of the real ground. The second is plain isostasy, {eq}`isostasy`, on the same
# densities. A model has *skill* if it beats the first, and earns its cost if it beats the second.

# %%
from nirb_cases.alps.geometry import volume_fractions

reference = run_once("alps_combined")  # at 270,000 years
observed = observations.observed_topography(reference, dry=True)

density = rocks.density(volume_fractions(settings["shape"], geometry))  # [z, y, x]
anomaly = density - density.mean(axis=(1, 2), keepdims=True)
dz = region.SIZE[2] / len(density)
floating = -anomaly.sum(axis=0) * dz / rocks.rho_asthenosphere
isostatic = region.cropped(xr.Dataset({"height": (("y", "x"), floating)})).height

heights = {"Stokes flow": reference.topography, "plain isostasy": isostatic}
skills = {name: observations.skill(h, observed) for name, h in heights.items()}

# %% tags=["hide-input"]
levelled = {name: h + (observed - h).mean() for name, h in heights.items()}
show(
    maps.rows(Row({"observed": observed} | levelled, "height (m)", pictures.HEIGHTS)),
    "The real topography, averaged over the model's cells, and two models of it.",
    alt="Three maps with a high Alpine arc. In the models the arc is broader, and runs on to the east and south-east.",
)
constant = {"correlation": None, "misfit": observed.std(), "over a constant's": 1.0}
chapter.table_of_rows(
    {
        name: {
            "correlation": s["correlation"],
            "misfit (m)": s["misfit"],
            "over a constant's": s["over a constant's"],
        }
        for name, s in ({"a constant": constant} | skills).items()
    }
)
ours, theirs = skills["Stokes flow"], skills["plain isostasy"]
excess = levelled["Stokes flow"] - observed
highest = excess.isel(excess.argmax(...))
say(
    f"The model correlates with the ground at **{ours['correlation']:.2f}**, and its misfit of {ours['misfit']:.0f} m is "
    f"**{ours['misfit'] / observed.std():.2f}** of a constant's. Plain isostasy misses by {theirs['misfit']:.0f} m. "
    f"The model stands furthest above the ground near {highest.longitude:.0f}°E, {highest.latitude:.0f}°N, by {highest:.0f} m. "
    + (
        "The pattern thus comes mostly from the densities, which both models share, and the flow improves its size."
        if chapter.full()
        else "In this profile that is **no evidence** at all, since the crust was made from this very topography."
    )
)
if chapter.full():
    chapter.expect(
        ours["misfit"] < theirs["misfit"]
        and abs(ours["correlation"] - theirs["correlation"]) < 0.1,
        "the flow improves on isostasy's misfit, but hardly on its pattern",
    )

# %% [markdown]
# Both models have the arc. Isostasy lets every column float alone, and so turns each narrow load into a peak or a pit. In the flow the stiff plate shares a load among
# neighbouring columns, which makes the map smoother and lower.
#
# Even with a seismic Moho the test is not clean, for three reasons.
#
# - **The crust contains the answer.** Its thickness is the Moho's depth *plus the height of the ground*, so
#   some of the topography goes in as data. The second exercise measures how much.
# - **The Moho is not purely seismic.** As far as we know, its compilers filled gaps with the help of gravity
#   data, and gravity mirrors topography.
# - **We chose with the map in view.** No map was fitted, but we tried about twenty sets of plausible densities, and
#   made Adria denser because the Adriatic would otherwise stand high.
#
# So the figure shows that the structure is *consistent* with the mountains, and not that it predicts them.
#
# ## Two solvers on one structure
#
# The paper checks LaMEM against a second code, ASPECT. We check ours against LaMEM. We ran [LaMEM](https://github.com/UniMainzGeo/LaMEM) 3.1 on
# 32 × 32 × 32 cells, in six time steps, and the results come with the book, so you need not install it. The
# folder `data_manifests/lamem` has all that drove it. `checks.nc` holds its single runs.
#
# The two codes must decide one thing that the equations leave open. Our cells are about 50 km wide and a slab
# is 80 km thick, so most cells of a slab also hold asthenosphere, which is fifty times weaker. What is the
# viscosity of such a cell? Think of it as two layers of equal thickness. If we stretch it along the layers, both must deform alike, so the stiff one carries the stress, and the
# *arithmetic* mean $(\eta_1 + \eta_2)/2$ is right. If we slide its top over its bottom, the weak layer gives way, and the *harmonic* mean $2/(1/\eta_1 + 1/\eta_2)$ is
# right. For our two rocks these differ by a factor of 13. The *geometric* mean $\sqrt{\eta_1 \eta_2}$ lies between. A real cell is deformed in both ways, so we try all three.

# %%
checks = xr.load_dataset(alps.LAMEM / "checks.nc").set_xindex("check")
lamem = checks.sel(check="reference" if geometry == "full" else "built-in")
shared = {"x": lamem.x[1:-1], "y": lamem.y[1:-1]}


def compared(run):
    """The fields that we compare, at LaMEM's points inside our window."""
    deep = {f"vx at {d} km": run.vx.interp(depth=d) for d in (60, 200)}
    fields = {"topography": run.topography, "uplift": run.uplift} | deep
    fields["vz, all depths"] = run.vz.interp(depth=lamem.depth)
    return {name: f.interp(shared) for name, f in fields.items()}


def percent_apart(run, other):
    """The rms difference between two runs, in per cent of the second's rms."""
    ours, theirs = compared(run), compared(other)
    return {
        name: 100 * np.sqrt(((ours[name] - f) ** 2).mean() / (f**2).mean())
        for name, f in theirs.items()
    }


means = ("arithmetic", "geometric", "harmonic")
grid = [40, 32, 32]  # LaMEM's columns
runs = {
    mean: run_once("alps_combined", shape=grid, viscosity_mean=mean) for mean in means
}
apart = {mean: percent_apart(run, lamem) for mean, run in runs.items()}

# %% tags=["hide-input"]
closest = min(apart, key=lambda mean: apart[mean]["vx at 200 km"])
pair = {"LaMEM": compared(lamem), "our solver": compared(runs[closest])}
lines = []
for name, units in (("topography", "m"), ("vx at 200 km", "cm/yr")):
    fields = {f"{name}: {code}": found[name] for code, found in pair.items()}
    base = pair["LaMEM"][name]
    fields["ours less LaMEM's"] = base.copy(data=pair["our solver"][name] - base)
    lines.append(Row(fields, units))
show(
    maps.rows(*lines),
    f"The reference model in both solvers, with the {closest} mean in ours. vx is the velocity towards the east, and vz that upwards.",
    alt="Two rows of nearly equal maps, each with a faint map of their difference.",
)
rows = {f"our solver, {mean} mean": found for mean, found in apart.items()}
for change in ("other markers", "half the step", "tighter solver"):
    rows[f"LaMEM, {change}"] = percent_apart(
        checks.sel(check=change), checks.sel(check="reference")
    )
say("Differences from LaMEM's reference run, in per cent of its rms:")
chapter.table_of_rows(
    {k: {name: sci(v) for name, v in row.items()} for k, row in rows.items()}
)
best = apart[closest]
speed = {
    mean: rms(compared(run)["vx at 200 km"]) / rms(pair["LaMEM"]["vx at 200 km"])
    for mean, run in runs.items()
}
say(
    f"Topography agrees to **{sci(best['topography'])} %**, and to {sci(max(found['topography'] for found in apart.values()))} % with the worst mean. "
    "The deep flow depends far more on the mean. Its speed at 200 km, over LaMEM's, is "
    + ", ".join(f"{value:.2f} with the {mean} mean" for mean, value in speed.items())
    + f". With the {closest} one, the two codes are **{sci(best['vx at 200 km'])} %** apart there, and {sci(best['uplift'])} % in the uplift."
)
chapter.expect(closest == "arithmetic", "the arithmetic mean agrees best with LaMEM")
chapter.expect(max(best, key=best.get) == "uplift", "the uplift agrees least")

# %% [markdown]
# The arithmetic mean agrees best, and it is the one that LaMEM's source code takes. The uplift agrees least.
#
# The last three rows change nothing but LaMEM's own numerical settings. Its markers start at random places, and the first of these rows draws the places again. The second halves the time step. The third concerns the large system of linear
# equations in each step, which LaMEM solves by iteration, stopping when they are nearly met: a *tighter solver* stops later. These rows show that the uplift is also the field of which LaMEM itself is least sure: our six time steps are too few for it.
#
# Agreement with LaMEM does not make the arithmetic mean right. It makes slabs too thick and stiff, as the harmonic
# mean makes them too thin. Only smaller cells can settle the matter, since fewer of them are then mixed.

# %%
columns = [16, 24, 32, 48, 64] if chapter.full() else [16, 24, 32]


def deep_speed(cells, mean):
    run = run_once("alps_combined", shape=[40, cells, cells], viscosity_mean=mean)
    return rms(run.vx.interp(depth=200)).item()


speeds = {mean: [deep_speed(cells, mean) for cells in columns] for mean in means}

# %% [markdown]
# The second difference between the codes is our linearisation. To see it fail, we make the slabs ever heavier in
# a weak mantle, far beyond anything real, so that they move ever further before the model is read.

# %%
heavy = checks.sel(check="heavy slabs")
weak = {"eta_lithosphere": 3e21, "eta_asthenosphere": 1e20}

moved, drift = [], []
for i, rho in enumerate(heavy.rho_slab.values):
    run = run_once(
        "alps_combined", shape=grid, geometry="built-in", rho_slab=rho, **weak
    )
    moved.append(run.largest_horizontal_displacement.item())
    drift.append(percent_apart(run, heavy.isel(run=i)))

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.1))
widths = region.SIZE[0] / 1e3 / np.array(columns)
for mean, found in speeds.items():
    left.plot(widths, found, "o-", label=mean)
left.set(
    xlabel="width of a cell (km)",
    ylabel="rms of vx at 200 km (cm/yr)",
    xlim=(0, None),
    ylim=(0, None),
)
left.legend()
for name, colour in (
    ("topography", "C4"),
    ("vx at 60 km", "C5"),
    ("vx at 200 km", "C6"),
):
    right.loglog(
        moved, [found[name] for found in drift], "o-", color=colour, label=name
    )
right.set(xlabel="largest displacement (km)", ylabel="difference from LaMEM (%)")
right.legend()
show(
    figure,
    "Left: the three means approach each other as the cells shrink. Right: our solver leaves LaMEM as the slabs move further.",
    alt="Three curves that converge towards small cells, and three that rise with displacement.",
)
gaps = np.max(list(speeds.values()), axis=0) / np.min(list(speeds.values()), axis=0)
holds = [
    d
    for d, found in zip(moved, drift, strict=True)
    if found["topography"] < 10 and found["vx at 200 km"] < 25
]
fails = [d for d in moved if d not in holds]
say(
    f"The fastest of these flows is {gaps[0]:.1f} times the slowest on cells of {widths[0]:.0f} km, and {gaps[-1]:.1f} times on cells of {widths[-1]:.0f} km. "
    "That is how uncertain the deep flow is on our grids, in either code. "
    f"As for the linearisation, topography stays within 10 % of LaMEM's and deep flow within 25 % for displacements up to {max(holds, default=0):.0f} km"
    + (
        f", and no longer at {min(fails):.0f} km. A slab is 80 km thick. "
        if fails
        else ". "
    )
    + f"The reference run moves by {sci(reference.largest_horizontal_displacement)} km at most. Every run of `relax` reports this number."
)
chapter.expect(gaps[-1] < gaps[0], "the means approach each other on smaller cells")

# %% [markdown]
# On the left, the true speed should lie between the curves, where they would meet at a width of zero. They close in slowly, because even of our smallest cells only two or three fit across a slab.
# On the right, the difference grows with the displacement. Once a slab has moved by its own thickness, it pulls at another place, and our solver still has its weight at the old one.
#
# ## What moves the surface today
#
# The real Alps never started flat. If we want to compare with GNSS, we must leave that start behind, and ask which
# loads have changed lately. Two are within this model's reach.
#
# **The ice.** At the last glacial maximum, ice filled the Alpine valleys and spilled onto the plains. It pressed
# the surface down, and the mantle is still flowing back. Take one wavelength, with relaxation time $\tau$, under
# a mass $m$ of ice per area. The surface would be in balance after sinking by $m/\rho$, where $\rho$ is the density of the rock that is pushed aside. By {eq}`spring`, it has sunk
# by $(m/\rho)(1 - e^{-t/\tau})$ after a time $t$, and is still sinking at the rate $(m/\rho\tau)\, e^{-t/\tau}$. Melting the ice
# is the same as adding its opposite, because {eq}`linearised` is linear. If the ice came $t_1$ years ago and left
# $t_2$ years ago, today's uplift is the rise that began at $t_2$, less the sinking that began at $t_1$:
#
# $$
# \frac{dh}{dt} = \frac{m}{\rho\, \tau} \big( e^{-t_2/\tau} - e^{-t_1/\tau} \big) .
# $$ (rebound)
#
# The function `alps.today` does the same with the whole three-dimensional model. We first hold its method to
# {eq}`rebound`, for a wavy load of 1,000 tonnes per square metre on flat layers.

# %%
chapter.table_of_rows(
    {
        f"rebound, {name} (mm/yr)": {
            "exact": exact.analytic_rebound(layers, ice=1e6),
            "our solver": exact.numerical_rebound(layers, ice=1e6, nz=56, nx=32),
        }
        for name, layers in stacks.items()
    }
)

# %% [markdown]
# The solver has the formula's rate, with a stiff lid or without. For the Alps, we put 62,000 km³ of ice inside the outline of the last glaciation, from 35,000 to 18,000 years
# ago. The volume and the dates are our choice. So is the neglect of elasticity: our plate resists bending only by
# being viscous.
#
# **The slabs.** As they sink, their pull on the surface changes, and they drag the crust together above them, so that it thickens and can even rise. To
# see that alone, we make the crust flat, keep only the slabs' weight, and wait until the first sagging is over.
#
# The manifest `alps_today` describes this second study. Only differences in density are loads, so its parameters are *contrasts* between the units, such as `slab_excess`, by which a
# slab is denser than the asthenosphere. Here we need just its reference run.

# %%
chapter.manifest("alps_today")
waits = np.geomspace(2e4, 2e6, 9)
sagging = run_once("alps_today", slab_years=waits).slab_uplift
today = run_once("alps_today")  # The slabs' part is read at a million years.

# %% tags=["hide-input"]
show(
    maps.separate(
        [
            Row({"rebound from the ice": today.rebound}, "uplift (mm/yr)"),
            Row({"uplift over the sinking slabs": today.slab_uplift}, "uplift (mm/yr)"),
        ],
        2,
    ),
    "Two causes of present uplift in the reference model. Mind the two scales.",
    alt="A broad dome of uplift over the Alps, and a much weaker band of uplift over the slabs.",
)
say(
    f"After {waits[0]:,.0f} years, the surface over the slabs sinks at up to {sci(-sagging[0].min())} mm/yr. In the map it moves by at most "
    f"{sci(abs(today.slab_uplift).max())} mm/yr, and after {waits[-1]:,.0f} years by {sci(abs(sagging[-1]).max())}. The rebound reaches {sci(today.rebound.max())} mm/yr."
)
chapter.expect(
    today.rebound.max() > 3 * abs(today.slab_uplift).max(),
    "the ice lifts far more than the slabs",
)
if chapter.full():
    stations = observations.gnss_stations(reference)
    rates = {
        "the flat start": reference.uplift,
        "the slabs": today.slab_uplift,
        "the ice": today.rebound,
    }
    say(
        f"With the uplift measured at {len(stations.station)} GNSS stations, "
        + ", ".join(
            f"that from {name} correlates at {sci(xr.corr(rate.interp(x=stations.x, y=stations.y), stations.uplift))}"
            for name, rate in rates.items()
        )
        + "."
    )

# %% [markdown]
# Slabs that hang on to the plate hardly move its surface. A slab that has just broken off would, but ours cannot
# break. The ice is the better candidate, and [the chapter on calibration](15_calibration.ipynb) asks how much of the
# measured uplift it can explain.
#
# ## Paper beside this book
#
# The paper's structure is not ours, so a difference here is no proof of an error there. It takes the match of its structure with topography and GNSS from
# [Kumar et al. (2022)](https://doi.org/10.1029/2022GL099476), and we can test that only in the full profile. It gives these findings in words, and the rules that turn them into numbers are ours.

# %% tags=["hide-input"]
findings = [
    Finding(
        f"The Alpine model's {name} has settled when it is read at 0.27 Myr",
        "it stabilises",
        f"its rms changes by {100 * abs(values[1] / values[0] - 1):.0f} % {span}",
        "changes by under 10 %",
        abs(values[1] / values[0] - 1) < 0.1,
        "the surface is still adjusting to its flat start",
    )
    for name, values in (("topography", relief), ("surface uplift", pace))
]
findings.append(
    Finding(
        "A second solver gives comparable vertical velocities in the Alpine model (Fig. 7)",
        "ASPECT's are comparable with LaMEM's",
        f"our solver's are {sci(best['vz, all depths'])} % from LaMEM's, over all depths",
        "rms difference under 25 %",
        best["vz, all depths"] < 25,
    )
)
if chapter.full():
    at_stations = reference.uplift.interp(x=stations.x, y=stations.y)
    matches = {
        "topography has the pattern of the real ground": ours["correlation"],
        "uplift at 0.27 Myr has the pattern that GNSS measures": xr.corr(
            at_stations, stations.uplift
        ),
    }
    findings += [
        Finding(
            f"The Alpine model's {words}",
            "to first order",
            f"correlation {sci(value)}",
            "correlation over 0.5",
            value > 0.5,
        )
        for words, value in matches.items()
    ]
chapter.findings("2025", findings)
chapter.set_ups(
    "2025",
    {
        "LaMEM's grid for the Alps": ("96 × 96 × 128 points", "32 × 32 × 32 cells"),
        "Alpine crust": (
            "Spooner et al. (2019) and EuCRUST-07",
            "the Moho of Grad et al. (2009), and EuCRUST-07"
            if chapter.full()
            else "made from the topography",
        ),
        "Alpine plate and slabs": (
            "from tomography, after Kumar et al. (2022)",
            "LITHO1.0, and slabs drawn by eye",
        ),
        "Alpine densities and viscosities": (
            "in its Fig. 1, which we could not see",
            "our choice",
        ),
    },
)
chapter.timings(
    "2025",
    {
        "One run of the Alps in LaMEM": (
            "8 h on 16 cores",
            f"{duration(lamem.run_seconds)} on one core",
        ),
        "One run of the Alps in our linearised solver": (
            "none",
            duration(runs[closest].run_seconds),
        ),
    },
)

# %% [markdown]
# ## Summary
#
# - The model turns eight material parameters into topography, uplift and mantle flow. It is read when the surface
#   is nearly in balance and the deep structure has not yet moved.
# - Judge a model against simple rivals, and ask how much of the answer went in with the data.
# - Two solvers agree on the topography to a few per cent. The deep flow depends on how mixed cells are treated, and
#   a linearised solver holds only while displacements are well below a slab's thickness.
# - The uplift at 0.27 Myr is a leftover of the flat start. Of the real causes that we modelled, the ice is much the larger.
#
# ## Further reading
#
# - [Turcotte and Schubert (2014)](https://doi.org/10.1017/CBO9780511843877) is the standard textbook on geodynamics, isostasy included.
# - [Kaus et al. (2016)](https://juser.fz-juelich.de/record/507751/files/nic_2016_kaus.pdf) describe LaMEM.
# - [Kumar et al. (2022)](https://doi.org/10.1029/2022GL099476) derive the plate and the slabs that the paper uses from tomography.
# - [Mey et al. (2016)](https://doi.org/10.1038/ncomms13382) make the case that the melted ice is what lifts the Alps today.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Airy's estimate, and the best viscosity for a rebound · pencil and paper, 15 minutes
# :label: alps-airy
#
# 1. The crust is about 20 km thicker in the Alps than in their foreland. Use {eq}`isostasy` to estimate their
#    height, for a crust of 2,875 kg/m³ on a mantle of 3,300.
# 2. Suppose that the ice lay for so long that $e^{-t_1/\tau}$ is zero in {eq}`rebound`. Which $\tau$ gives the fastest
#    uplift today? What does that mean for measuring a viscosity by one uplift rate?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} alps-airy
# :class: dropdown
# ```
#
# 1. With a flat surface, crust takes the place of mantle over 20 km, where $\Delta\rho = 2875 - 3300 = -425$ kg/m³, so $h = 425 \times 20 / 3300 = 2.6$ km. That is about the mean
#    height of the high Alps.
# 2. The derivative of $e^{-t_2/\tau}/\tau$ with respect to $\tau$ is $(t_2 - \tau)\, e^{-t_2/\tau}/\tau^3$, which is zero at $\tau = t_2$. Recall that $\tau$ is proportional to the viscosity. A weaker mantle has already finished, and a stiffer
#    one is slow. Every smaller rate therefore fits *two* viscosities, one on each side.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How much went in with the data? · 15 minutes
# :label: alps-circular
#
# Each metre of real height makes the model's crust a metre thicker, which by {eq}`isostasy` lifts it by $(\rho_m - \rho_c)/\rho_m$ metres. Use the first exercise's densities of the mantle, $\rho_m$, and of the crust, $\rho_c$.
# Take that share of the observed topography out of the model's, and compute the skill again.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} alps-circular
# :class: dropdown
# ```

# %% tags=["solution"]
share = (3300 - 2875) / 3300
fairer = observations.skill(reference.topography - share * observed, observed)
before = skills["Stokes flow"]
say(
    f"The share is {share:.2f}. Without it, the correlation goes from {before['correlation']:.2f} to {fairer['correlation']:.2f}, "
    f"and the misfit from {before['misfit']:.0f} to {fairer['misfit']:.0f} m. A constant's is {observed.std():.0f} m."
)

# %% [markdown] tags=["solution"]
# What is left is due to the depth of the Moho. In the quick profile that was made from the topography too, so there
# the correction does not go nearly far enough.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} A region of your own · project, about 4 hours
# :label: alps-own
#
# `relax` takes any arrays of density and viscosity. Model the head of a *plume*, a body of hot rock that rises through the mantle and lifts a broad *swell*, as under Hawaii.
#
# 1. Take a ball of 80 km radius at 200 km depth, 30 kg/m³ lighter than the mantle, under a lid of 60 km. Plot the surface after 100,000 years for lids of 10²¹ and
#    10²⁴ Pa s, and compare with isostasy.
# 2. Earn trust in the result. Refine the cells, widen the box, and check the largest displacement against the ball's size.
# 3. Make the ball's depth, its buoyancy and the lid's viscosity uncertain, and build a surrogate of the swell as in [the first chapter](01_method.ipynb).
# 4. Find two quite different plumes whose swells differ by under a twentieth of their height. What other measurement would tell them apart?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} alps-own
# :class: dropdown
# ```
#
# Here is the first step. The arrays' first axis counts upwards from the base.

# %% tags=["solution"]
across = np.arange(25, 1200, 50)  # cell centres in km
z, y, x = np.meshgrid(np.arange(6.25, 400, 12.5), across, across, indexing="ij")
ball = (x - 600) ** 2 + (y - 600) ** 2 + (z - 200) ** 2 < 80**2

swells = {}
for lid in (1e21, 1e24):
    viscosity = np.where(z > 340, lid, 1e21)
    run = alps.relax(3300.0 - 30 * ball, viscosity, (1200e3, 1200e3, 400e3), years=1e5)
    swells[lid] = run.topography.sel(y=600, method="nearest")
by_isostasy = 30 * 160e3 / 3300
say(f"Isostasy would give {by_isostasy:,.0f} m over the ball's middle.")

# %% tags=["solution", "hide-input"]
figure, axes = plt.subplots(figsize=(6, 2.8))
for stiffness, swell in swells.items():
    axes.plot(swell.x, swell, label=f"lid of {sci(stiffness, 1)} Pa s")
axes.set(xlabel="x (km)", ylabel="height (m)")
axes.legend()
show(
    figure,
    "The swell above a rising ball.",
    alt="A narrow, high swell for a weak lid and a broad, low one for a stiff lid.",
)
chapter.expect(
    swells[max(swells)].max() < swells[min(swells)].max() < by_isostasy / 2,
    "both swells are far lower than isostasy's, and the stiff lid's is the lower",
)

# %% [markdown] tags=["solution"]
# Both swells are far lower and wider than isostasy's, since the flow spreads a deep load and the base takes part of
# it. A stiff lid bends slowly, and spreads it further. So the swell gives the buoyancy only if you know the ball's
# depth and the lid's stiffness.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
