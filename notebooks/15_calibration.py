# %% [markdown]
# # Calibration: what lifts the Alps today?
#
# So far we went from parameters to fields. A geoscientist usually has the opposite problem: measurements of the fields, and no way to see the
# parameters. We know the height of the Alps, and GNSS stations tell us how fast they rise. What does that say about the densities and viscosities below,
# and about the ice that is gone?
#
# Many parameter sets will fit the data about equally well, so the honest answer is a distribution. Finding it takes some hundred thousand forward runs, which
# is what both papers built their surrogates for. We first do it by hand, then test it where we know the answer, and only then turn to the real Alps.
#
# ```{admonition} What you will learn
# - How Bayes' rule turns a misfit into a distribution of parameters, and how a random walk samples it.
# - How to test a calibration with twins, and with data that it has not seen.
# - Why the simulator's own error must be in the likelihood, and what a parameter at its bound means.
#
# You need [the Alpine model](07_alps_model.ipynb), [error bars](13_trust.ipynb), and the normal distribution.
# ```

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import cdist

import nirb_core as nirb
from nirb_cases import alps
from nirb_cases.verification.alps_observed import (
    gnss_stations,
    observed_topography,
    skill,
)
from nirb_tools import chapter, run_once, simulate
from nirb_tools.chapter import duration, say, sci, show, table, timed
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import geography, maps, posteriors
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The unknowns
#
# The simulator is `alps.today`. Its surface moves because it rebounds from the last ice, and because it follows the sinking slabs. Relief depends only on
# *differences* in density, so the unknowns are six contrasts, the two viscosities, and the volume of the ice. Their ranges are our choice.

# %%
train, validation = simulate("alps_today")
height, uplift = nirb.fit(train.topography), nirb.fit(train.uplift)
unknowns = height.inputs

# %% tags=["hide-input"]
meanings = {
    "sediment_deficit": "sediments lighter than upper crust",
    "lower_crust_excess": "lower crust denser than upper",
    "moho_contrast": "mantle denser than lower crust",
    "adria_excess": "Adria's crust denser than Europe's",
    "lithosphere_excess": "plate denser than asthenosphere",
    "slab_excess": "slabs denser than asthenosphere",
    "eta_lithosphere": "viscosity of plate and slabs",
    "eta_asthenosphere": "viscosity of the asthenosphere",
    "ice_volume": "ice at the last glacial maximum",
}
chapter.table_of_rows(
    {
        f"`{p.name}`": {
            "means": meanings[p.name],
            "from": sci(p.low),
            "to": sci(p.high),
            "units": p.units,
        }
        for p in unknowns
    }
)
say(
    f"From {len(train.sample)} runs, the surrogates are off by {sci(height.validate(validation.topography).rmse)} m and "
    f"{sci(uplift.validate(validation.uplift).rmse)} mm/yr."
)

# %% [markdown]
# ## Bayes' rule, by hand
#
# Before measuring, we believe the *prior* $p(\mu)$: here, that all values in a range are equally likely, or all their logarithms for a viscosity. Then we measure
# a value $d$, with a normal error of standard deviation $\sigma$. If the parameters were $\mu$, the model would give $u(\mu)$, and the chance of our measurement would be
# proportional to $\exp(-(d - u)^2 / 2\sigma^2)$. That is the *likelihood*. Bayes' rule says that we should now believe their product, the *posterior*:
#
# $$
# p(\mu \mid d) \propto p(\mu)\, \exp\!\Big( -\frac{\big(d - u(\mu)\big)^2}{2 \sigma^2} \Big) .
# $$ (bayes)
#
# With nine unknowns we cannot tabulate that: twenty values of each make 500 billion combinations. Instead we *sample* it, by the *Metropolis* algorithm. Stand
# somewhere, and propose a small random step. If the posterior is higher there, go. If it is lower, go with a chance equal to the ratio of the two. Otherwise stay, and count
# the old place again. In the long run, this walk spends its time in each region in proportion to the region's probability.
#
# Let us try it with two unknowns, and one made-up measurement: the middle of the Alps rises by 0.8 ± 0.08 mm/yr. The walk takes place in a unit square, whose sides are the two ranges.

# %%
reference = {p.name: alps.today.__kwdefaults__[p.name] for p in unknowns}
viscosity, ice = unknowns[-2:]
middle = nirb.fit(
    train.uplift.sel(x=580, y=5160, method="nearest")
)  # a surrogate of one number


def posterior_at(position):
    if not np.all((position > 0) & (position < 1)):
        return 0.0  # the prior
    values = reference | {
        p.name: p.from_unit(u) for p, u in zip((viscosity, ice), position, strict=True)
    }
    predicted = middle.evaluate([list(values.values())]).item()
    return np.exp(-((0.8 - predicted) ** 2) / (2 * 0.08**2))


random = np.random.default_rng(0)
walk = [np.array([0.1, 0.1])]
here = posterior_at(walk[0])
for _ in range(10_000):
    proposal = walk[-1] + random.normal(0, 0.15, 2)
    there = posterior_at(proposal)
    if there > here * random.random():
        walk.append(proposal)
        here = there
    else:
        walk.append(walk[-1])
walk = np.array(walk)

# %% [markdown]
# `nirb.calibrate` does the same with the package emcee. It sends out some dozens of walkers, which take their step sizes from each other. To hold a parameter fixed, we give it a range of one value.

# %%
fixed = [
    replace(p, low=reference[p.name], high=reference[p.name]) for p in unknowns[:-2]
]
sampled = nirb.calibrate(middle, xr.DataArray(0.8), sigma=0.08, parameters=fixed)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
path = viscosity.from_unit(walk[:, 0]), ice.from_unit(walk[:, 1]) / 1e3
left.plot(*path, ".", ms=1.5, alpha=0.25)
left.plot(path[0][:40], path[1][:40], "o-", color="C1", ms=3, lw=1)
left.set(
    xscale="log",
    xlabel="viscosity of the asthenosphere (Pa s)",
    ylabel="ice (1,000 km³)",
)
edges = ice.from_unit(np.linspace(0, 1, 16)) / 1e3
right.hist(path[1][100:], edges, density=True, alpha=0.6, label="by hand")
right.hist(
    sampled.ice_volume / 1e3,
    edges,
    density=True,
    histtype="step",
    color="k",
    label="library",
)
right.set(xlabel="ice (1,000 km³)", ylabel="posterior density", yticks=[])
right.legend()
show(
    figure,
    "Left: the walk's first forty steps, in orange, and all its later places. Right: what it says about the ice alone.",
    alt="The walk finds a curved band, and wanders along it. Two histograms of the ice's volume agree.",
)

# %% [markdown]
# One number cannot fix two unknowns, and the posterior is a band. It is curved, because a weak mantle has finished its rebound and a stiff one is slow, so either needs more ice to
# give the same uplift. A single best fit would have hidden all that.
#
# Neighbouring steps of a walk are alike, so 10,000 steps are worth far fewer independent draws. The number of steps after which a walk has forgotten where it was is its
# *autocorrelation time*. `calibrate` goes on for fifty of those, and until all its walkers agree with each other. If that does not happen, you get an error and no samples.
#
# ## Many data, and a model that is wrong
#
# With many measurements, the misfits form a vector $r = d - u(\mu)$, and the likelihood becomes
#
# $$
# \exp\!\big( -\tfrac12\, r^T C^{-1} r \big) \big/ \sqrt{\det C} .
# $$ (likelihood)
#
# The *covariance matrix* $C$ says how large a misfit we are ready to excuse, and which misfits tend to go together. It is the sum of three parts:
#
# - **The measurements' noise**, $\sigma^2$ on the diagonal.
# - **The surrogate's error.** `calibrate` adds that by itself, from the error bars.
# - **The simulator's own error**, called the *discrepancy*. Our Alps miss the real ones by hundreds of metres, and by about the same in neighbouring cells. To treat each cell as
#   independent evidence would count one mistake many times.
#
# We give the discrepancy a size $s$ and a length $\ell$, over which it changes:
#
# $$
# C_{ij} = s^2 \exp\big( -\text{distance}_{ij} / \ell \big) .
# $$ (discrepancy)
#
# Finally, the model knows no sea level, and GNSS heights refer to a frame of their own. So each set of data gets a free offset: for every trial of the parameters, `calibrate` first
# takes from $r$ the constant that fits it best.
#
# ## Twins first
#
# In a *twin experiment*, the data come from a run whose parameters we know. We take a validation run, so the truth comes from the full solver and the surrogates have never seen it. We read
# its topography about every 50 km and its uplift at 70 random places, and spoil both with an offset, noise and a discrepancy.

# %%
stride = round(50 / (train.x[1] - train.x[0]).item())
thinned = {"x": slice(None, None, stride), "y": slice(None, None, stride)}
noise = [30.0, 0.3]  # m and mm/yr
assumed = [
    (300.0, 100.0),
    (0.3, 100.0),
]  # the discrepancies' sizes, and their lengths in km


def distances(data):
    y, x = (coordinate.values.ravel() for coordinate in xr.broadcast(data.y, data.x))
    return cdist(np.column_stack([x, y]), np.column_stack([x, y]))


def made_up_data(run, seed, stations=70):
    random = np.random.default_rng(seed)
    places = {
        c: ("station", random.uniform(run[c].min(), run[c].max(), stations))
        for c in "xy"
    }
    exact, data = [run.topography.isel(thinned), run.uplift.interp(places)], []
    for field, sigma, (size, length) in zip(exact, noise, assumed, strict=True):
        covariance = size**2 * np.exp(-distances(field) / length) + sigma**2 * np.eye(
            field.size
        )
        error = np.linalg.cholesky(covariance) @ random.normal(size=field.size)
        data.append(field + size + error.reshape(field.shape))
    return data


def calibrated(data, sigma=noise, discrepancy=assumed):
    return nirb.calibrate(
        [height, uplift], data, sigma, offset=True, discrepancy=discrepancy
    )


truths = [validation.isel(sample=i) for i in range(12 if chapter.full() else 2)]
twins, seconds = timed(
    lambda: [calibrated(made_up_data(run, i)) for i, run in enumerate(truths)]
)

# %% tags=["hide-input"]
show(
    posteriors.marginals(twins[0], unknowns, truths[0]),
    "The first twin's posterior, for each parameter over its whole range. The prior is grey, and the truth orange.",
    alt="Nine histograms, some narrow and some nearly as wide as the prior, each with a line for the truth.",
)
bands = [posterior[list(reference)].quantile([0.025, 0.975]) for posterior in twins]
held = np.array(
    [
        [band[p.name][0] < truth[p.name] < band[p.name][1] for p in unknowns]
        for band, truth in zip(bands, truths, strict=True)
    ]
)
say(
    f"A calibration took {duration(seconds / len(twins))}. The first one's walkers made {twins[0].steps:,} steps each, with an autocorrelation time of "
    f"{twins[0].autocorrelation_time:.0f}. One twin can be lucky. If the method is right, the central 95 % of a posterior holds the truth in 95 % of all cases. In our "
    f"{len(twins)} twins it does so {held.sum()} times out of {held.size}, which is **{100 * held.mean():.0f} %**."
)

# %% [markdown]
# A histogram that is as flat as its prior is no failure. It says, correctly, that these data know nothing about that parameter by itself. And the twins test only the method: their discrepancy
# is of exactly the kind that we assumed, which nature's will not be.
#
# ## The real Alps
#
# We fit the topography, and the uplift at every second GNSS station in the order of the published table. The other stations are *held out*. They take no part in anything until the fit is
# final, and then they test it.

# %%
start = run_once("alps_today")  # the reference model
if chapter.full():
    ground = observed_topography(start, dry=True).isel(thinned)
    stations = gnss_stations(start)
    rates, errors = stations.uplift, stations.error.clip(min=noise[1])
else:
    ground, rates = made_up_data(
        validation.isel(sample=-1, drop=True), seed=99, stations=140
    )
    errors = xr.full_like(rates, noise[1])

used, held_out = slice(0, None, 2), slice(1, None, 2)
data, sigma = [ground, rates[used]], [noise[0], errors[used]]

# %% tags=["hide-input"]
say(
    f"The data are {ground.size} cells of ETOPO5 and {data[1].size} stations. We allow 30 m of noise in the first, and in the second each station's stated error, "
    "but at least 0.3 mm/yr. Both are our choice."
    if chapter.full()
    else "**This profile has no outside data, so what follows is one more twin.** The full profile uses the observed topography and GNSS."
)

# %% [markdown]
# We do not know the discrepancy's size and length, so we read them from the misfit. Its size is the misfit's standard deviation, less the noise. For the length we take all pairs of places at
# a similar distance, and see how well their misfits correlate. By {eq}`discrepancy`, that correlation falls to $1/e$ at the distance $\ell$. We begin with the reference model's misfit,
# calibrate, and repeat once with the new misfit.

# %%
apart = np.arange(0, 400, 50)  # km


def misfits(topography, rate):
    """Observed less modelled, with the offsets taken out."""
    modelled = [topography.isel(thinned), rate.interp(x=data[1].x, y=data[1].y)]
    return [
        (d - m.values) - (d - m.values).mean()
        for d, m in zip(data, modelled, strict=True)
    ]


def correlogram(misfit, sigma):
    """The variance that is not noise, and its correlation at the distances `apart`."""
    products = np.outer(misfit, misfit) - np.diag(
        np.broadcast_to(sigma, misfit.size) ** 2
    )
    rings = np.ceil(distances(misfit) / apart[1] - 0.5).clip(min=1) - np.eye(
        misfit.size
    )
    covariance = np.array(
        [products[rings == ring].mean() for ring in range(len(apart))]
    )
    return covariance[0], covariance / covariance[0]


def size_and_length(misfit, sigma):
    variance, correlation = correlogram(misfit, sigma)
    falling = np.minimum.accumulate(correlation)
    return np.sqrt(variance), np.interp(-1 / np.e, -falling, apart)


residuals = misfits(start.topography, start.uplift)
for _ in range(2):
    discrepancy = [size_and_length(r, s) for r, s in zip(residuals, sigma, strict=True)]
    posterior = calibrated(data, sigma, discrepancy)
    best = {
        p.name: p.from_unit(p.to_unit(posterior[p.name]).mean()).item()
        for p in unknowns
    }
    residuals = misfits(height.predict(best), uplift.predict(best))

# %% tags=["hide-input"]
say(
    f"The discrepancy comes out as {sci(discrepancy[0][0])} m over {sci(discrepancy[0][1])} km in topography, and "
    f"{sci(discrepancy[1][0])} mm/yr over {sci(discrepancy[1][1])} km in uplift."
)
show(
    posteriors.marginals(
        posterior, unknowns, None if chapter.full() else validation.isel(sample=-1)
    ),
    "The posterior of each parameter over its whole range. The prior is grey.",
    alt="Nine histograms of the calibrated parameters.",
)


def reading(posterior, p):
    """What the data have to say about one parameter."""
    positions = p.to_unit(posterior[p.name])
    for bound, last_tenth in (("lower", positions < 0.1), ("upper", positions > 0.9)):
        if last_tenth.mean() > 0.25:
            return f"leans on its {bound} bound"
    if positions.std() > 0.7 / np.sqrt(12):  # The prior's is 1 / sqrt(12).
        return "hardly constrained"
    if np.mean(positions < 0.1) > 0.1:  # The data do not rule out the lower end.
        return f"under {sci(posterior[p.name].quantile(0.9))} {p.units}"
    if np.mean(positions > 0.9) > 0.1:
        return f"over {sci(posterior[p.name].quantile(0.1))} {p.units}"
    return "from {} to {} {}".format(
        *map(sci, posterior[p.name].quantile([0.05, 0.95])), p.units
    )


readings = {p.name: reading(posterior, p) for p in unknowns}
chapter.table_of_rows(
    {
        f"`{name}`": {"means": meanings[name], "the data say (90 %)": found}
        for name, found in readings.items()
    }
)

# %% [markdown]
# A parameter *leans on a bound* if over a quarter of its draws lie in the last tenth of its range. Such a parameter has not been measured. The truth may simply lie near the bound, as in some twins. Or the data would like it to go further than we
# believe it can, because it is standing in for something that the model lacks. Its narrow posterior is a symptom, and must not be quoted as a result. The causes that we name here are our reading, and we have not tested them.

# %% tags=["hide-input"]
stand_ins = {
    (
        "sediment_deficit",
        "lower",
    ): "Light sediments would lift the basins, and the real basins lie low. They are where the plates bend down "
    "under the mountains, which our model does too little of.",
    (
        "lower_crust_excess",
        "lower",
    ): "This contrast lifts the ground wherever the upper crust reaches deep. "
    "The topography shows no trace of that boundary, whose depth is far less certain than the Moho's.",
    (
        "slab_excess",
        "lower",
    ): "We drew the slabs by eye. A load that is in slightly the wrong place fits best when it is switched off, "
    "so this does not show that the real slabs weigh nothing.",
    (
        "eta_lithosphere",
        "lower",
    ): "A weak plate lets narrow relief rise within our 270,000 years, and keeps the rebound narrow. "
    "The real range has had millions of years, and has faults.",
}
if chapter.full():
    say(
        "\n".join(
            f"- **`{name}`** {found}. {stand_ins.get((name, found.split()[-2]), 'Look at its map of indices in the previous chapter for the cause.')}"
            for name, found in readings.items()
            if found.startswith("leans")
        )
    )

# %% [markdown]
# ### How good is the calibrated model?
#
# We take the posterior's mean as the calibrated model, and run the full solver there once. The walk might have found a corner in which the surrogates are wrong, and this settles that.

# %%
checked = run_once("alps_today", **best)

# %% tags=["hide-input"]
fine = observed_topography(start, dry=True) if chapter.full() else ground


def at_stations(field, rows=slice(None)):
    return field.interp(x=rates.x[rows], y=rates.y[rows])


def skills(run):
    return {
        "topography (m)": skill(run.topography.sel(x=fine.x, y=fine.y), fine),
        "uplift, fitted stations (mm/yr)": skill(
            at_stations(run.uplift, used), rates[used]
        ),
        "uplift, held-out stations (mm/yr)": skill(
            at_stations(run.uplift, held_out), rates[held_out]
        ),
    }


before, after = skills(start), skills(checked)
say("Each cell has the reference model first, and then the calibrated one.")
chapter.table_of_rows(
    {
        name: {
            key: f"{sci(value)}; **{sci(after[name][key])}**"
            for key, value in found.items()
        }
        for name, found in before.items()
    }
)
say(
    f"There the surrogates differ from the solver by {sci((height.predict(best) - checked.topography).std())} m and "
    f"{sci((uplift.predict(best) - checked.uplift).std())} mm/yr. So the misfit that remains is the model's, and not theirs."
)
level = (fine - checked.topography).mean()
show(
    maps.separate(
        [
            Row({"observed": fine}, "height (m)", pictures.HEIGHTS),
            Row(
                {"calibrated": checked.topography + level},
                "height (m)",
                pictures.HEIGHTS,
            ),
            Row({"observed less calibrated": fine - checked.topography - level}, "m"),
        ],
        3,
    ),
    "The topography, and what the calibrated model leaves of it.",
    alt="Two similar maps of the Alpine arc, and a patchy map of their difference.",
)
frame = (rates[used] - at_stations(checked.uplift, used)).mean()
scale = {"cmap": "cmc.vik", "vmin": -2.5, "vmax": 2.5}
figure, axes = pictures.large_map(checked.uplift + frame, "uplift (mm/yr)", **scale)
pictures.add_stations(axes, rates[used], marker="s", **scale)
pictures.add_stations(axes, rates[held_out], size=28, **scale)
show(
    figure,
    "The calibrated uplift, and the measured one at the fitted stations (squares) and the held-out ones (circles).",
    alt="A dome of uplift over the Alps. Stations in the mountains rise, and many in the plains sink.",
)

# %% [markdown]
# Held-out stations are a fair test of the pattern, but not a wholly independent one: each has fitted neighbours, with much the same discrepancy.
#
# ### How much does the ice explain?
#
# The offset is free, so we ask about a difference: how much faster do the stations in the mountains rise than those in the lowlands? Each draw of the posterior gives its own answer for the ice.

# %%
altitude = at_stations(observed_topography(start))
high, low = altitude > 1000, altitude < 500


def lead(rate):
    """The mean uplift of the mountains' stations, less that of the lowlands'."""
    return rate.where(high).mean("station") - rate.where(low).mean("station")


draws = posterior.isel(sample=slice(None, None, len(posterior.sample) // 400))
rebound = nirb.fit(train.rebound).predict(
    {p.name: draws[p.name].values for p in unknowns}
)
share = lead(at_stations(rebound)) / lead(rates)

# %% tags=["hide-input"]
left_over = (rates - at_stations(checked.uplift))[held_out].var() / rates[
    held_out
].var()
say(
    f"The {high.sum().item()} stations where the ground averages over 1,000 m rise {sci(lead(rates))} mm/yr faster than the {low.sum().item()} below 500 m. "
    "The ice accounts for **{1:.0f} %** of that, with a 90 % interval of {0:.0f} to {2:.0f} %. ".format(
        *100 * share.quantile([0.05, 0.5, 0.95]).values
    )
    + f"The slabs account for {sci(100 * lead(at_stations(checked.slab_uplift)) / lead(rates), 1)} %. "
    f"Of the variance between held-out stations, {100 * left_over:.0f} % remains unexplained."
)
if chapter.full():
    moving = {"measured": stations, "modelled": at_stations(checked[["east", "north"]])}
    moving = {name: (v.east + 1j * v.north).values for name, v in moving.items()}
    moving = {name: velocity - velocity.mean() for name, velocity in moving.items()}
    figure, axes = pictures.large_map(
        observed_topography(start), "height (m)", cmap="Greys", vmin=0, vmax=9000
    )
    figure.axes[1].remove()
    for (name, velocity), colour in zip(moving.items(), ("C0", "C3"), strict=True):
        arrows = axes.quiver(
            stations.x,
            stations.y,
            velocity.real,
            velocity.imag,
            color=colour,
            scale=28,
            width=0.003,
            label=name,
        )
    axes.quiverkey(arrows, 0.52, 0.95, 2, "2 mm/yr", labelpos="W", color="k")
    axes.legend(loc="lower right", frameon=True)
    show(
        figure,
        "Horizontal motion, which took no part in the fit. Each set of arrows has had its mean removed.",
        alt="Measured arrows point north in Italy and the eastern Alps. The model's point elsewhere.",
    )
    speed = {name: np.std(velocity) for name, velocity in moving.items()}
    unexplained = (
        np.var(moving["measured"] - moving["modelled"]) / speed["measured"] ** 2
    )
    say(
        f"The stations move relative to each other by {sci(speed['measured'])} mm/yr rms, and in the model by {sci(speed['modelled'])}. "
        f"Taking the model away leaves **{100 * unexplained:.0f} %** of the horizontal variance"
        + (", so it explains none of that motion." if unexplained >= 1 else ".")
    )

# %% [markdown]
# That interval holds only inside our model. The ice is its one strong cause of uplift, so the calibration gives the ice whatever it can. [Mey et al. (2016)](https://doi.org/10.1038/ncomms13382), whose abstract we read, attribute about 90 % of
# the uplift to the melting of the ice. Erosion, which also unloads the mountains, and the shrinking of today's glaciers would make a similar dome, and our model has neither. Nor does Adria push on Europe in
# our closed box, so there is nothing in it to explain horizontal motion between the plates.
#
# Here is the calibrated topography to play with. The sliders start at the posterior's mean.

# %% tags=["hide-input"]
plain = {
    "sediment_deficit": "Lighter sediments",
    "lower_crust_excess": "Denser lower crust",
    "moho_contrast": "Lighter crustal root",
    "adria_excess": "Denser Adria",
    "lithosphere_excess": "Denser plate",
    "slab_excess": "Denser slabs",
    "eta_lithosphere": "Stiffer plate",
    "eta_asthenosphere": "Stiffer mantle",
}
smooth = {c: np.arange(train[c].min(), train[c].max(), 8.0) for c in "xy"}


def for_display(runs):
    heights = (runs.topography + level.item()).assign_attrs(units="m")
    heights = heights.drop_vars(["ice_volume", "longitude", "latitude"]).rename(plain)
    return heights.interp(smooth, method="cubic").rename(x="easting", y="northing")


chapter.explorer(
    nirb.fit(for_display(train), tolerance=3e-3),
    "alps_topography",
    title="The height of the Alps",
    start={plain[name]: best[name] for name in plain},
    axes=("easting", "northing"),
    outlines=geography.outlines().values(),
    cmap="cmc.oleron",
    limits=(-2800, 2800),
)

# %% tags=["remove-input"]
_, prediction = timed(lambda: height.evaluate([list(best.values())]), repeats=1000)
pair = {
    f"simulator: {duration(checked.run_seconds)}": checked.topography + level,
    f"surrogate: {duration(prediction)}": height.predict(best) + level,
}
figure = maps.rows(Row(pair, "height (m)", pictures.ATLAS), overlay=geography.add_names)
_ = chapter.asset("front.png").write_bytes(chapter.png(figure))

# %% [markdown]
# ## Summary
#
# - A surrogate makes a whole posterior affordable, provided that its own error is in the likelihood.
# - Test the method on twins, and the result on data that took no part in the fit. Check it with the real solver.
# - With real data, the simulator's error rules. Model it, or the posterior is narrow and wrong.
# - A parameter that leans on a bound has not been measured, and may be telling you what the model lacks.

# %% [markdown]
# ## Exercises
#
# ```{exercise} How many data are they worth? · pencil and paper, 15 minutes
# :label: calibration-worth
#
# You estimate a constant from $n$ measurements. Each has an error of its own, with the standard deviation $\sigma$, and all share one more error, with the standard deviation $s$.
# What is the variance of their mean? With $\sigma$ = 30 m and $s$ = 300 m, what do you gain by going from 10 to 1,000 measurements? What would you believe if you overlooked $s$?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} calibration-worth
# :class: dropdown
# ```
#
# The shared error does not average out, so the variance is $s^2 + \sigma^2/n$. The error falls from 300.15 m to 300.00 m. Overlooking $s$, you would believe in an error of $30/\sqrt{1000}$ = 0.9 m.
# A map whose discrepancy has the length $\ell$ is likewise worth about one measurement for each patch of that size, however fine its cells are.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Treat the errors as independent · 15 minutes
# :label: calibration-naive
#
# A common shortcut is to add the discrepancy's variance to the noise, and to forget that neighbours share it. Calibrate the first twin that way. Compare the posterior's widths, and count the intervals that hold the truth.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} calibration-naive
# :class: dropdown
# ```


# %% tags=["solution"]
def widths(posterior):
    """The posterior's standard deviations, in per cent of the prior's."""
    return {
        f"`{p.name}`": sci(
            100 * np.sqrt(12) * float(p.to_unit(posterior[p.name]).std())
        )
        for p in unknowns
    }


inflated = np.hypot(noise, [size for size, _ in assumed]).tolist()
naive = calibrated(made_up_data(truths[0], seed=0), inflated, discrepancy=None)
table(pd.DataFrame({"width (%)": widths(twins[0]), "by the shortcut": widths(naive)}))
band = naive[list(reference)].quantile([0.025, 0.975])
hits = sum(
    bool(band[p.name][0] < truths[0][p.name] < band[p.name][1]) for p in unknowns
)
say(
    f"Done properly, {held[0].sum()} of the 9 intervals hold the truth. By the shortcut, {hits} do."
)

# %% [markdown] tags=["solution"]
# The shortcut counts one broad mistake many times. So it is too sure of whatever the broad patterns seem to say, and bends those parameters to fit the discrepancy.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Forecast from the first days · a small project
# :label: calibration-forecast
#
# Make a twin of [the infiltration study](04_infiltration.ipynb), with five sensors that are read on days 3, 6 and 9 with a noise of 1 cm. Calibrate, and forecast the head on day 30 at x = 400 cm,
# z = 150 cm, where there is no sensor. `nirb.propagate` takes a posterior in place of the prior. Compare the two 90 % intervals with the truth.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} calibration-forecast
# :class: dropdown
# ```

# %% tags=["solution"]
runs, unseen = (found.pressure_head for found in simulate("infiltration"))
sensors = {
    "x": ("sensor", [60, 60, 200, 200, 450]),
    "z": ("sensor", [585, 300, 450, 100, 60]),
}
readings = unseen[0].sel(time=[3, 6, 9]).interp(sensors)
readings = readings + np.random.default_rng(0).normal(0, 1, readings.shape)
early = nirb.calibrate(nirb.fit(runs.sel(time=slice(9))), readings, sigma=1.0)

point = {"x": 400, "z": 150}
target = nirb.fit(runs.isel(time=-1, drop=True).interp(point))
forecasts = {
    "prior": nirb.propagate(target),
    "after nine days": nirb.propagate(target, early),
}
chapter.table_of_rows(
    {
        name: dict(zip(("5 % (cm)", "median", "95 %"), f.quantiles.values, strict=True))
        for name, f in forecasts.items()
    }
)
truth = unseen[0].isel(time=-1, drop=True)
say(
    f"The truth is {sci(truth.interp(point), 3)} cm. Both intervals count the surrogate's own deviation, which is {sci(target.uncertainty(truth))} cm there."
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
