# %% [markdown]
# # Calibration: what lifts the Alps today?
#
# So far we went from parameters to fields. A geoscientist usually has the opposite problem: measurements of the fields, and no way to see the
# parameters. We know the height of the Alps, and GNSS stations tell us how fast they rise. What does that say about the densities and viscosities below,
# and about the ice that is gone?
#
# Finding parameters from measurements is called an *inverse problem*, or *calibration*. Many parameter sets will fit the data about equally well, so the honest answer is a distribution. Finding it takes some hundred thousand runs of the model, which
# is the kind of task that both papers built their surrogates for. We first do it by hand, then test it where we know the answer, and only then turn to the real Alps.
#
# ```{admonition} What you will learn
# - How Bayes' rule turns a misfit into a distribution of parameters, and how a random walk samples it.
# - How to test a calibration with twins, and with data that it has not seen.
# - Why the simulator's own error must be in the likelihood, and what a parameter at its bound means.
#
# You need [the Alpine model](07_alps_model.ipynb), the covariance matrices of [the chapter on Gaussian processes](02_gaussian_processes.ipynb), and the idea of a surrogate's [error bars](13_trust.ipynb). A few remarks refer to [the chapter on sensitivity](14_sensitivity.ipynb).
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
from nirb_tools import chapter, load_manifest, run_once, simulate
from nirb_tools.chapter import duration, say, sci, show, table, timed
from nirb_tools.figures import alps as pictures
from nirb_tools.figures import geography, maps, posteriors
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## The unknowns
#
# Our simulator is `alps.today`, and it gives two maps. The *topography* is the height at which the crust and the slabs balance. The *uplift* has two causes: the surface is still rebounding from the ice that melted 18,000 years ago, and it follows the sinking slabs.
# Relief depends only on *differences* in density, so the unknowns are six contrasts, the two viscosities, and the volume of the ice. The study's [manifest](../book/glossary.md#manifest) gives their ranges, and we fit a surrogate to each map.

# %%
chapter.manifest("alps_today")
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
figure = pictures.cross_section(
    load_manifest("alps_today").profile().settings["geometry"]
)
spots = [
    (4995, 7),
    (5400, 20),
    (5190, 50),
    (4945, 22),
    (5420, 72),
    (5120, 228),
    (5040, 80),
    (5320, 305),
    (5245, 7),
]
for number, spot in enumerate(spots, 1):
    figure.axes[0].text(
        *spot,
        number,
        ha="center",
        va="center",
        fontsize=8,
        bbox={"boxstyle": "circle", "fc": "w", "pad": 0.2},
    )
show(
    figure,
    "Where the unknowns of the table below act, in a section near 11°E. The ice lay on the free surface, and rock slides along the base.",
    alt="A section through crust, plate and slabs, with nine numbered places.",
)
chapter.table_of_rows(
    {
        f"{number}. `{p.name}`": {"means": meanings[p.name], "units": p.units}
        for number, p in enumerate(unknowns, 1)
    }
)
say(
    f"From {len(train.sample)} runs, the surrogates are off by {sci(height.validate(validation.topography).rmse)} m and "
    f"{sci(uplift.validate(validation.uplift).rmse)} mm/yr. Keep those numbers in mind beside the errors of the data, and of the model itself."
)

# %% [markdown]
# ## Bayes' rule, by hand
#
# We write $\mu$ for a set of parameters, and $p$ for a probability density. Before measuring, we believe the *prior* $p(\mu)$: here, that all values in a range are equally likely, or all their logarithms for a viscosity. Then we measure
# a value $d$, with a normal error of standard deviation $\sigma$. If the parameters were $\mu$, the model would give $u(\mu)$, and the chance of our measurement would be
# proportional to $\exp(-(d - u)^2 / 2\sigma^2)$. That is the *likelihood*. Bayes' rule says that we should now believe their product, the [*posterior*](../book/glossary.md#posterior):
#
# $$
# p(\mu \mid d) \propto p(\mu)\, \exp\!\Big( -\frac{\big(d - u(\mu)\big)^2}{2 \sigma^2} \Big) .
# $$ (bayes)
#
# Read $p(\mu \mid d)$ as "the probability of $\mu$, given $d$". Parameters that miss the measurement by one $\sigma$ keep 61 % of their weight, and those that miss it by three keep 1 %. The sign $\propto$ hides a constant that makes the total probability one, and we shall never need it.
#
# Let us try it with two unknowns, the asthenosphere's viscosity and the ice's volume, and hold the others at their reference values. We make up one measurement, the uplift in the middle of the Alps. To treat both unknowns alike, we work with a
# *position* in the unit square, whose sides are the two ranges. There the prior is one inside and zero outside. A parameter's `from_unit` turns a position into a value, and `to_unit` turns it back.

# %%
# The default arguments of the solver's function are the reference model.
reference = {p.name: alps.today.__kwdefaults__[p.name] for p in unknowns}
viscosity, ice = unknowns[-2:]
middle = nirb.fit(train.uplift.sel(x=580, y=5160, method="nearest"))  # one number
measured, uncertainty = 0.8, 0.08  # mm/yr


def posterior_at(position):
    if not np.all((position > 0) & (position < 1)):
        return 0.0
    values = reference | {
        viscosity.name: viscosity.from_unit(position[0]),
        ice.name: ice.from_unit(position[1]),
    }
    # evaluate is like predict, but faster: it takes plain rows of numbers.
    predicted = middle.evaluate([list(values.values())]).item()
    return np.exp(-((measured - predicted) ** 2) / (2 * uncertainty**2))


# %% [markdown]
# ### A random walk
#
# With two unknowns we could tabulate that function. With nine we cannot: twenty values of each make 500 billion combinations, nearly all of which fit badly. Instead we *sample* the posterior, which means drawing parameter sets, each as often as it is probable.
# Any mean or interval is then simply that of the draws.
#
# The algorithm of [Metropolis et al. (1953)](https://doi.org/10.1063/1.1699114) does so by a random walk. Stand at some $\mu$, and propose a small random step to $\mu'$. Take it with the probability
#
# $$
# \min\Big( 1,\ \frac{p(\mu' \mid d)}{p(\mu \mid d)} \Big) ,
# $$ (metropolis)
#
# and otherwise stay, and count the old place again. So a step uphill is always taken, and a step downhill sometimes. Only a ratio of posteriors appears, which is why their unknown constant does not matter.
#
# Why does that work? Suppose that a crowd of walkers is spread like the posterior, and that one place is three times as probable as another. It holds three times as many walkers, but only a third of their proposals to
# go to the other are taken, while all proposals to come back are. The two streams cancel, and the crowd stays as it is. Such methods are called *Markov chain Monte Carlo*, and the list of visited places is the *chain*. Its first steps, the *burn-in*, still remember where it started, and are dropped.

# %%
random = np.random.default_rng(0)
steps, step_size = 10_000, 0.15

walk = [np.array([0.1, 0.9])]  # a poor first guess
here = posterior_at(walk[0])
for _ in range(steps):
    proposal = walk[-1] + random.normal(0, step_size, 2)
    there = posterior_at(proposal)
    # A random number from 0 to 1 is under there / here with just that probability.
    if random.random() * here < there:
        walk.append(proposal)
        here = there
    else:
        walk.append(walk[-1])

walk = np.array(walk)
burn_in = steps // 100

# %% [markdown]
# `nirb.calibrate` does the same with the package emcee ([Foreman-Mackey et al., 2013](https://doi.org/10.1086/670067)). It sends out some dozens of walkers, which take their step sizes from each other. To hold a parameter fixed, we give it a range of one value: `replace` copies it with other ends.

# %%
fixed = [
    replace(p, low=reference[p.name], high=reference[p.name]) for p in unknowns[:-2]
]
sampled = nirb.calibrate(middle, xr.DataArray(measured), uncertainty, parameters=fixed)

# %% tags=["hide-input"]
figure, panels = plt.subplot_mosaic("ab;cc", figsize=(8, 5), height_ratios=(2, 1))
path = viscosity.from_unit(walk[:, 0]), ice.from_unit(walk[:, 1]) / 1e3
panels["a"].plot(*path, ".", ms=1.5, alpha=0.25)
panels["a"].plot(path[0][:40], path[1][:40], "o-", color="C1", ms=3, lw=1)
panels["a"].set(
    xscale="log",
    xlabel="viscosity of the asthenosphere (Pa s)",
    ylabel="ice (1,000 km³)",
)
edges = ice.from_unit(np.linspace(0, 1, 16)) / 1e3
panels["b"].hist(path[1][burn_in:], edges, density=True, alpha=0.6, label="by hand")
panels["b"].hist(
    sampled[ice.name] / 1e3,
    edges,
    density=True,
    histtype="step",
    color="k",
    label="library",
)
panels["b"].set(xlabel="ice (1,000 km³)", ylabel="posterior density", yticks=[])
panels["b"].legend()
panels["c"].semilogy(path[0][:2000], lw=0.7)
panels["c"].set(xlabel="step", ylabel="viscosity (Pa s)")
show(
    figure,
    f"The posterior for an uplift of {measured:g} ± {uncertainty:g} mm/yr. Left: the walk's first forty steps, in orange, and all its later places. "
    "Right: what it says about the ice alone. Below: its viscosity, step by step.",
    alt="The walk finds a curved band, and wanders along it. Two histograms of the ice's volume agree. The trace drifts slowly up and down.",
)
taken = np.mean(np.any(np.diff(walk, axis=0) != 0, axis=1))
say(
    f"The walk took {100 * taken:.0f} % of its {steps:,} proposals. Its median for the ice is {sci(1e3 * np.median(path[1][burn_in:]))} km³, "
    f"and the library's {sci(sampled[ice.name].median())} km³."
)
chapter.expect(
    chapter.near(1e3 * np.median(path[1][burn_in:]), sampled[ice.name].median(), 1.15),
    "our walk agrees with the library",
)

# %% [markdown]
# One number cannot fix two unknowns, and the posterior is a band. It is curved, because a weak mantle has finished its rebound and a stiff one is slow, so either needs more ice to
# give the same uplift. A single best fit would have hidden all that. The histogram ignores the viscosity, and is called the ice's *marginal* distribution.
#
# The lower panel shows the price of walking. Neighbouring steps are alike, so a chain is worth far fewer independent draws than it has steps. The number of steps that are worth one draw is its
# *autocorrelation time*. Tiny steps are nearly all taken but get nowhere, and huge ones are nearly all refused, so that time is shortest in between. `calibrate` goes on for fifty autocorrelation times, and until all its walkers agree with each other.
# If that does not happen, you get an error and no samples.
#
# ## Many data, and a model that is wrong
#
# If many measurements have independent errors, their likelihoods multiply, and the exponent of {eq}`bayes` becomes a sum of squares, $-\tfrac12 \sum_i r_i^2 / \sigma_i^2$, of the *misfits* $r_i = d_i - u_i(\mu)$. But errors are seldom independent. With the misfits in a vector $r$, the general form is
#
# $$
# \exp\!\big( -\tfrac12\, r^T C^{-1} r \big) \big/ \sqrt{\det C} .
# $$ (likelihood)
#
# This is the likelihood that chose a Gaussian process's length scale. The *covariance matrix* $C$ has the variance of each misfit on its diagonal, which says how large a misfit we are ready to excuse. Its other entries say which misfits tend to go together. If those are zero, we are back at the sum of squares.
#
# To see what they do, take two neighbouring heights. Each has its own noise of size $\sigma$, and both share one more error of size $s$. Then
#
# $$
# C = \begin{pmatrix} s^2 + \sigma^2 & s^2 \\ s^2 & s^2 + \sigma^2 \end{pmatrix}, \qquad
# r^T C^{-1} r = \frac{(r_1 + r_2)^2}{2\,(2 s^2 + \sigma^2)} + \frac{(r_1 - r_2)^2}{2 \sigma^2} .
# $$ (two-misfits)
#
# Let $s$ be 300 m and $\sigma$ 30 m. If the model is 300 m too low at both places, this comes to about 1, as it would for a single measurement: the shared mistake counts once. If it is 300 m too low at one and 300 m too high at the other,
# it comes to 200, because no shared error can excuse that.
#
# Our $C$ is the sum of three parts:
#
# - **The measurements' noise**, $\sigma^2$ on the diagonal.
# - **The surrogate's error.** `calibrate` adds that by itself, from the error bars.
# - **The simulator's own error**, called the [*discrepancy*](../book/glossary.md#discrepancy) after [Kennedy and O'Hagan (2001)](https://doi.org/10.1111/1467-9868.00294). Our Alps miss the real ones by hundreds of metres, and by about the same in neighbouring cells. To treat each cell as
#   independent evidence would count one mistake many times.
#
# We give the discrepancy a size $s$ and a length $\ell$, over which it changes. Its part of $C$, for the places $i$ and $j$, is
#
# $$
# C^\text{discrepancy}_{ij} = s^2 \exp\big( -\text{distance}_{ij} / \ell \big) .
# $$ (discrepancy)
#
# That is a kernel, and says that the model's error is a random map whose patches are about $\ell$ wide. A misfit that covers one patch then counts about once, however many measurements lie in it.
#
# Finally, the model knows no sea level, and GNSS rates depend on which ground is taken to be at rest. So each set of data gets a free offset: for every trial of the parameters, `calibrate` first
# takes from $r$ the constant that fits it best.
#
# ## Twins first
#
# A calibration always returns something, and on real data nobody can check it. So we first try it where we can. In a [*twin experiment*](../book/glossary.md#twin), the data come from a run whose parameters we know, and we call each such case a *twin*. We take a validation run, so the truth comes from the full solver and the surrogates have never seen it. We read
# its topography on a coarse grid and its uplift at some random stations, and spoil both with an offset, noise and a discrepancy. The Cholesky factor turns independent random numbers into errors with the covariance $C$, just as it drew random curves from a kernel: if $C = L L^T$ and $z$ holds standard normal numbers, then $L z$ has the covariance $C$.

# %%
spacing = 50  # km between the heights that we read
stride = max(1, round(spacing / (train.x[1] - train.x[0]).item()))
thinned = {"x": slice(None, None, stride), "y": slice(None, None, stride)}

# Each pair is for topography (m) and uplift (mm/yr).
noise = [30.0, 0.3]
assumed = [(300.0, 100.0), (0.3, 100.0)]  # the discrepancy's size, and length in km


def distances(data):
    """The distance in km between every two places of a map, or every two stations."""
    y, x = xr.broadcast(data.y, data.x)  # a y and an x for every value
    places = np.column_stack([x.values.ravel(), y.values.ravel()])
    return cdist(places, places)


def spoil(field, random, sigma, size, length):
    """Add an offset, noise and a discrepancy."""
    C = size**2 * np.exp(-distances(field) / length) + sigma**2 * np.eye(field.size)
    error = np.linalg.cholesky(C) @ random.normal(size=field.size)
    offset = size  # any constant would do
    return field + offset + error.reshape(field.shape)


def made_up_data(run, seed, stations=70):
    """Spoilt heights on the coarse grid, and spoilt uplifts at random stations."""
    random = np.random.default_rng(seed)
    x = random.uniform(run.x.min(), run.x.max(), stations)
    y = random.uniform(run.y.min(), run.y.max(), stations)
    heights = run.topography.isel(thinned)
    rates = run.uplift.interp(x=("station", x), y=("station", y))  # at pairs of x and y
    return [
        spoil(heights, random, noise[0], *assumed[0]),
        spoil(rates, random, noise[1], *assumed[1]),
    ]


# %% tags=["hide-input"]
clean = validation.topography[0].isel(thinned)
spoilt = made_up_data(validation.isel(sample=0), seed=0)[0]
show(
    maps.rows(
        Row(
            {
                "the truth": clean,
                "the data": spoilt,
                "their difference": spoilt - clean,
            },
            "height (m)",
        )
    ),
    "The first twin's topography, before and after we spoil it.",
    alt="A smooth map of the Alps, a blotchy one, and the blotches alone.",
)

# %% [markdown]
# The error comes in patches, and some of them look like geology. A calibration that took them at face value would bend the parameters to fit them. We now hand such data to `calibrate`, and tell it the sizes of the errors, but nothing about the truth.
# To see whether its intervals are honest, we repeat that for several twins.

# %%


def calibrated(data, sigma=noise, discrepancy=assumed):
    return nirb.calibrate(
        [height, uplift], data, sigma, offset=True, discrepancy=discrepancy
    )


truths = [validation.isel(sample=i) for i in range(12 if chapter.full() else 2)]
twins, seconds = timed(
    lambda: [calibrated(made_up_data(run, i)) for i, run in enumerate(truths)]
)


def hits(posterior, truth):
    """How many parameters have their true value in the posterior's central 95 %."""
    bands = posterior[list(reference)].quantile([0.025, 0.975])
    return sum(bool(bands[n][0] < truth[n] < bands[n][1]) for n in reference)


held = [hits(twin, truth) for twin, truth in zip(twins, truths, strict=True)]

# %% tags=["hide-input"]
show(
    posteriors.marginals(twins[0], unknowns, truths[0]),
    "The first twin's posterior, for each parameter over its whole range. The prior is grey, and the truth orange.",
    alt="Nine histograms, some narrow and some nearly as wide as the prior, each with a line for the truth.",
)
intervals = len(held) * len(unknowns)
say(
    f"A calibration took {duration(seconds / len(twins))}. The first one's walkers made {twins[0].steps:,} steps each, with an autocorrelation time of "
    f"{twins[0].autocorrelation_time:.0f}. One twin can be lucky. If the method is right, the central 95 % of a posterior holds the truth in 95 % of all cases. In our "
    f"{len(twins)} twins it does so {sum(held)} times out of {intervals}, which is **{100 * sum(held) / intervals:.0f} %**."
)
chapter.expect(
    sum(held) > 0.75 * intervals,
    "the intervals hold the truth about as often as they claim",
)

# %% [markdown]
# Each panel is a marginal. Where it is much narrower than the grey prior, the data have taught us something. Those are mostly the parameters that cause much of the fields' variance, and so had large Sobol indices in [the last chapter](14_sensitivity.ipynb). A large index is no promise, though: our first walk showed how the ice and the asthenosphere's viscosity can stand in for each other.
#
# A histogram that is as flat as its prior is no failure. It says, correctly, that these data know nothing about that parameter by itself. And the twins test only the method: their discrepancy
# is of exactly the kind that we assumed, which nature's will not be.
#
# ## The real Alps
#
# Now the truth is unknown. We fit the real topography, from the elevation map ETOPO5. The model has no water, so `dry=True` lets the sea floor rebound as if drained. We also fit the uplift that [Sánchez et al. (2018)](https://doi.org/10.1594/PANGAEA.886889) measured by GNSS, at every second station of their table. The other stations are *held out*. They take no part in anything until the fit is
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
    f"The data are {ground.size} cells of ETOPO5 and {data[1].size} stations. We allow {noise[0]:g} m of noise in the first, and in the second each station's stated error, "
    f"but at least {noise[1]:g} mm/yr. Both are our choice."
    if chapter.full()
    else "**This profile has no outside data, so what follows is one more twin.** The full profile uses the observed topography and GNSS."
)

# %% [markdown]
# ### How wrong is the model?
#
# For the twins we knew the discrepancy's size and length. Now we must read them from the misfit, which is discrepancy plus noise. The variances of the two add up, so $s^2$ is the misfit's variance less $\sigma^2$.
#
# For the length, we sort all pairs of places into rings: those about 50 km apart, those about 100 km apart, and so on. In each ring we average the products of the two misfits. That is their covariance, to which the noise adds nothing, since it is independent from place to place.
# Divided by $s^2$, it is their *correlation*, and a plot of that against distance is a *correlogram*. By {eq}`discrepancy`, it falls to $1/e$ at the distance $\ell$.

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
    total = float(np.mean(misfit**2))
    variance = max(total - float(np.mean(sigma**2)), total / 100)  # kept above zero
    # Each pair's ring. The very closest pairs join the first.
    ring = np.round(distances(misfit) / apart[1]).clip(min=1)
    np.fill_diagonal(ring, 0)  # A place paired with itself would bring in its noise.
    products = np.outer(misfit, misfit)
    covariances = [products[ring == k].mean() for k in range(1, len(apart))]
    return variance, np.array([variance, *covariances]) / variance


def size_and_length(misfit, sigma):
    """The discrepancy's size, and the distance at which its correlation is 1/e."""
    variance, correlation = correlogram(misfit, sigma)
    falling = np.minimum.accumulate(correlation)  # the lowest value so far
    # np.interp needs rising values, so we change their sign.
    length = np.interp(-1 / np.e, -falling, apart)
    return np.sqrt(variance), length


# %% [markdown]
# The misfit depends on the parameters, and the parameters on the discrepancy. So we begin with the reference model's misfit, calibrate, and repeat with the misfit of the posterior's mean. For a viscosity, that is the mean of its logarithm.

# %%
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
figure, panels = plt.subplots(1, 2, figsize=(8, 2.8), sharey=True)
for axes, title, left, s, (_, length) in zip(
    panels, ("topography", "uplift"), residuals, sigma, discrepancy, strict=True
):
    axes.plot(
        apart, correlogram(left, s)[1], "o", label="the calibrated model's misfit"
    )
    reach = np.linspace(0, apart[-1])
    axes.plot(reach, np.exp(-reach / length), label="what we assumed")
    axes.axhline(0, color="0.5", lw=0.6)
    axes.set(title=title, xlabel="distance (km)")
panels[0].set_ylabel("correlation")
panels[0].legend()
show(
    figure,
    "Correlograms of the final misfits, and the exponentials that went into the last calibration.",
    alt="Dots that fall from one to about zero within 200 km, each beside a decaying curve.",
)
say(
    f"The discrepancy comes out as {sci(discrepancy[0][0])} m over {sci(discrepancy[0][1])} km in topography, and "
    f"{sci(discrepancy[1][0])} mm/yr over {sci(discrepancy[1][1])} km in uplift."
)
chapter.expect(
    discrepancy[0][0] > 3 * noise[0], "the discrepancy in topography dwarfs the noise"
)

# %% [markdown]
# Neighbouring misfits do go together, and distant ones hardly. The exponential need not fit them exactly to be far closer than the independence that we would otherwise have assumed. In topography the model's error dwarfs both the noise and the surrogate's error. So neither
# better measurements of height nor more training runs would sharpen the answer. Only a better model would.
#
# ### What the data say

# %% tags=["hide-input"]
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
# The table reads each histogram for us. An interval holds 90 % of the draws, and a parameter is *hardly constrained* if it keeps over 70 % of its prior's standard deviation.
#
# A parameter *leans on a bound* if over a quarter of its draws lie in the last tenth of its range. Such a parameter has not been measured. The truth may simply lie near the bound. Or an unlucky pattern of errors has pushed it there, as can happen even in a twin. Or the data would like it to go further than we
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


def at_stations(field, rows=slice(None)):
    return field.interp(x=rates.x[rows], y=rates.y[rows])


# %% tags=["hide-input"]
fine = observed_topography(start, dry=True) if chapter.full() else ground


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
chapter.table_of_rows(
    {
        name: {
            "misfit of a constant": sci(found["misfit"] / found["over a constant's"]),
            "of the reference model": sci(found["misfit"]),
            "of the calibrated model": sci(after[name]["misfit"]),
            "its correlation with the data": sci(after[name]["correlation"]),
        }
        for name, found in before.items()
    }
)
off = (
    (height.predict(best) - checked.topography).std(),
    (uplift.predict(best) - checked.uplift).std(),
)
say(
    f"At the calibrated parameters, the surrogates differ from the solver by {sci(off[0])} m and {sci(off[1])} mm/yr."
)
chapter.expect(
    off[0] < after["topography (m)"]["misfit"] / 3,
    "the misfit that remains is the model's, and not the surrogates'",
)
chapter.expect(
    after["topography (m)"]["misfit"] < before["topography (m)"]["misfit"],
    "calibration improves the topography",
)

# %% [markdown]
# So the misfit that remains is the model's, and not the surrogates'. The table gives it as a root mean square, after taking out the offset. Read each row from left to right. A constant is the rival that knows nothing, and a model earns trust only by beating it. The first two rows were fitted, and so were almost bound
# to improve. The last row is the real test, since those stations had no say. There, the step from the constant to the reference model shows what the physics is worth, and the next step what calibration has added. With so few stations, a gain of a few per cent could be chance. The maps show where the misfit lies.

# %% tags=["hide-input"]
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
# The calibrated model has the arc, but is smoother than the real ground. Its uplift is one dome. The ground beside the dome sinks, because the mantle that flows back under the Alps comes from there. Neighbouring stations often differ by more than any smooth model could follow.
# Held-out stations are a fair test of the pattern, but not a wholly independent one: each has fitted neighbours, with much the same discrepancy.
#
# ### How much does the ice explain?
#
# The offset is free, so we ask about a difference: how much faster do the stations in the mountains rise than those in the lowlands? A third surrogate predicts the rebound alone.
# We give it draws from the posterior, and each draw gives its own answer. This is how a posterior is used: any quantity that is computed from the draws gets its uncertainty with no further theory.

# %%
altitude = at_stations(observed_topography(start))
high, low = altitude > 1000, altitude < 500


def extra_uplift(rate):
    """The mean uplift of the mountains' stations, less that of the lowlands'."""
    return rate.where(high).mean("station") - rate.where(low).mean("station")


draws = posterior.isel(sample=slice(None, None, 1 + len(posterior.sample) // 400))
rebound = nirb.fit(train.rebound).predict(
    {p.name: draws[p.name].values for p in unknowns}
)
share = extra_uplift(at_stations(rebound)) / extra_uplift(rates)

# %% tags=["hide-input"]
left_over = (rates - at_stations(checked.uplift))[held_out].var() / rates[
    held_out
].var()
say(
    f"The {high.sum().item()} stations in the mountains rise {sci(extra_uplift(rates))} mm/yr faster than the {low.sum().item()} in the lowlands. "
    "The ice accounts for **{1:.0f} %** of that, with a 90 % interval of {0:.0f} to {2:.0f} %. ".format(
        *100 * share.quantile([0.05, 0.5, 0.95]).values
    )
    + f"The slabs account for {sci(100 * extra_uplift(at_stations(checked.slab_uplift)) / extra_uplift(rates), 1)} %. "
    f"Of the variance between held-out stations, {100 * left_over:.0f} % remains unexplained."
)
if chapter.full():
    say(
        "The stations also measure horizontal motion, which gives the model one more test."
    )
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
        + (
            ", which is more than there was. So the model explains none of that motion."
            if unexplained >= 1
            else "."
        )
    )

# %% [markdown]
# The interval for the ice's share holds only inside our model. The ice is its one strong cause of uplift, so the calibration gives the ice whatever it can. [Mey et al. (2016)](https://doi.org/10.1038/ncomms13382), whose abstract we read, attribute about 90 % of
# the uplift to the melting of the ice. Erosion, which also unloads the mountains, and the shrinking of today's glaciers would make a similar dome, and our model has neither. Nor does Adria push on Europe in
# our closed box, so there is nothing in it to explain horizontal motion between the plates.
#
# Here is the calibrated topography to play with. The sliders start at the posterior's mean.

# %% tags=["hide-input"]
smooth = {c: np.arange(train[c].min(), train[c].max(), 8.0) for c in "xy"}
displayed = (train.topography + level.item()).assign_attrs(units="m")
displayed = displayed.drop_vars(["ice_volume", "longitude", "latitude"])
displayed = nirb.fit(displayed.interp(smooth, method="cubic"), tolerance=3e-3)
chapter.explorer(
    displayed,
    "alps_topography",
    title="The height of the Alps",
    start={name: best[name] for name in displayed.parameters},
    cmap="cmc.oleron",
    limits=(-2800, 2800),
    **pictures.explorer_options(displayed),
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
#
# Our surrogates were given their runs. [The next chapter](16_spending_runs.ipynb) asks how many to make, and where.
#
# ## Further reading
#
# - [Tarantola (2005)](https://doi.org/10.1137/1.9780898717921) is a textbook that treats inverse problems by probabilities, as we did.
# - [Metropolis et al. (1953)](https://doi.org/10.1063/1.1699114) invented the walk, and [Foreman-Mackey et al. (2013)](https://doi.org/10.1086/670067) describe emcee's many walkers.
# - [Kennedy and O'Hagan (2001)](https://doi.org/10.1111/1467-9868.00294) is the source of calibration with a discrepancy.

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
    # Positions spread evenly from 0 to 1 have a standard deviation of 1 / sqrt(12).
    return {
        f"`{p.name}`": sci(
            100 * np.sqrt(12) * float(p.to_unit(posterior[p.name]).std())
        )
        for p in unknowns
    }


# hypot gives sqrt(noise**2 + size**2), for topography and for uplift.
inflated = np.hypot(noise, [size for size, _ in assumed]).tolist()
naive = calibrated(made_up_data(truths[0], seed=0), inflated, discrepancy=None)
table(pd.DataFrame({"width (%)": widths(twins[0]), "by the shortcut": widths(naive)}))
say(
    f"Done properly, {held[0]} of the {len(unknowns)} intervals hold the truth. By the shortcut, {hits(naive, truths[0])} do."
)
chapter.expect(
    np.prod([naive[n].std() / twins[0][n].std() for n in reference]) < 1,
    "the shortcut gives narrower intervals",
)

# %% [markdown] tags=["solution"]
# The shortcut counts one broad mistake many times. So its intervals are narrower, though it knows no more. It is too sure of whatever the broad patterns seem to say, and bends those parameters to fit the discrepancy. One twin may get away with that, so try others too.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Forecast from the first days · project, about 4 hours
# :label: calibration-forecast
#
# A calibration is often only the means to a forecast. Make a twin of [the infiltration study](04_infiltration.ipynb), with five sensors that are read on days 3, 6 and 9 with a noise of 1 cm.
#
# 1. Calibrate, and forecast the head on day 30 at x = 400 cm, z = 150 cm, where there is no sensor. `nirb.propagate` takes a posterior in place of the prior. Compare the two 90 % intervals with the truth.
# 2. Repeat that for all validation runs. Do the intervals hold the truth as often as they claim?
# 3. You can afford only two sensors. Which two give the narrowest forecast? Are they the two that best constrain the parameters?
# 4. Let one sensor drift by 1 cm a day, without telling the calibration. Does anything warn you? Change the errors that you assume until the forecast is honest again.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} calibration-forecast
# :class: dropdown
# ```
#
# Here is the first step. One surrogate predicts the first days everywhere, and a second the one number that we want.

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
before_data, after_data = (np.ptp(f.quantiles.values) for f in forecasts.values())
chapter.expect(
    after_data < before_data / 2, "the early readings narrow the forecast greatly"
)

# %% [markdown] tags=["solution"]
# A few early readings narrow the forecast greatly, at another place and a later time. The physics carries the information there: the sensors constrain the soils and the inflow, and those decide the rest. One twin can be lucky, which is why the second step repeats it.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
