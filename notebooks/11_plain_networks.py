# %% [markdown]
# # A plain network against NIRB
#
# Why bother with modes? A network could map the parameters straight to the value of every cell.
# [Degen et al. (2023)](https://doi.org/10.5194/gmd-16-7375-2023) try that in their section 3.5. They find about the same overall error, and three advantages
# for NIRB: its errors are smooth, it keeps the boundary conditions, and it is cheaper to build. We test all four
# claims, on their three benchmarks and on Alpine topography.
#
# ```{admonition} What you will learn
# - That a plain network has a basis too, hidden in its last layer.
# - Which differences between the two come from the method, and which from the training.
# - How to make a comparison fair.
#
# You need [the chapter on tuning](10_tuning.ipynb).
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from nirb_tools import chapter
from nirb_tools.chapter import near, say, sci, show, table, timed, verdict
from nirb_tools.figures import maps
from nirb_tools.figures.maps import Row

chapter.begin()

# %% [markdown]
# ## Two routes to the same form
#
# A plain network's last layer is linear. It takes the $m$ values $\phi_j(\mu)$ of the layer before, and gives each
# cell its own combination of them:
#
# $$
# u(x; \mu) \approx b(x) + \sum_{j=1}^{m} \phi_j(\mu)\, W_j(x) .
# $$
#
# That is the form of NIRB, with the rows $W_j$ as modes. The difference is how they are found. NIRB takes them from
# the SVD, as combinations of true solutions. The plain network starts them as random noise, and improves them by
# gradient descent. Whatever part of that noise the training does not remove stays in every prediction.
#
# ## The data
#
# Training a network with an output for every cell is slow. The paper trains on every second node of the salt dome,
# and we thin the three large fields too, for both methods alike. Our cells lie inside the box, so we add a row of
# fixed temperatures at the top and at the base of the two thermal models. Those rows test the boundary conditions.

# %%
import nirb_core as nirb
from nirb_tools import network_settings, simulate


def bounded(field, base, height):
    z = np.r_[0, field.z, height]
    padded = field.pad(z=1, constant_values={"z": (base, 0)})
    return padded.assign_coords(z=("z", z, field.z.attrs)).assign_attrs(field.attrs)


step = 4 if chapter.full() else 2
prepare = {
    "geothermal": lambda s: bounded(
        s.temperature[:50, :, :: step // 2, :: step // 2, ::8], 1, 1
    ),
    "salt_dome": lambda s: bounded(s.temperature[..., ::step, ::step], 140, 4000),
    "infiltration": lambda s: s.pressure_head[:, ::3, ::2, ::2],
    "alps_combined": lambda s: s.topography,
}
data = {
    study: [thin(runs).copy() for runs in simulate(study)]
    for study, thin in prepare.items()
}

# %% [markdown]
# ## The same hyperparameters for both
#
# We follow the paper: its recipe, the same layers for both methods, and the salt dome's network for the geothermal
# study. Both are trained the conventional way, with Adam moving all weights. `basis=None` skips the POD.
#
# Besides the error, we measure its *roughness*: the size of its second difference between neighbouring cells,
# scaled so that pure noise gives 1 and a smooth map nearly 0.

# %%
tuned = {
    "geothermal": network_settings("salt_dome", "temperature"),
    "salt_dome": network_settings("salt_dome", "temperature"),
    "infiltration": network_settings("infiltration", "pressure_head"),
    "alps_combined": network_settings("alps_combined", "topography"),
}
epochs, seeds = (540, range(3)) if chapter.full() else (135, range(2))
conventional = {"optimiser": "adam", "learning_rate": 0.01, "epochs": epochs}
routes = {"NIRB": {"tolerance": 1e-4}, "plain": {"basis": None}}


def assess(study, **method):
    train, validation = data[study]
    model, building = timed(lambda: nirb.fit(train, **method))
    model.evaluate(model.training_values[:1])  # The first call sets things up.
    error = model.predict(validation) - validation
    rmse = np.sqrt((error**2).mean()).item()
    edges = (
        error.isel(z=[0, -1])
        if study in ("geothermal", "salt_dome")
        else np.nan * error
    )
    return {
        "RMSE": rmse,
        "roughness": np.sqrt(
            (error.diff("y" if "y" in error.dims else "x", 2) ** 2).mean() / 6
        ).item()
        / rmse,
        "on the boundary": np.sqrt(np.mean(edges.values**2)),
        "building (s)": building,
        "one run (ms)": 1e3
        * timed(lambda: model.evaluate(model.training_values[:1]), 20)[1],
        "maps stored": model.n_modes,
        "error": error,
    }


def repeat(study, route, settings):
    method = {
        "recipe": "paper",
        "regressor": "nn",
        "settings": settings,
        **routes[route],
    }
    return [assess(study, seed=seed, **method) for seed in seeds]


# A first fit, so that importing Keras is not timed.
nirb.fit(data["alps_combined"][0], regressor="nn", settings={"epochs": 30})
same = {
    (s, route): repeat(s, route, tuned[s] | conventional)
    for s in data
    for route in routes
}

# %% tags=["hide-input"]
titles = {
    "geothermal": "geothermal",
    "salt_dome": "salt dome (°C)",
    "infiltration": "infiltration (cm)",
    "alps_combined": "Alps (m)",
}


def medians(results):
    return {
        key: pd.DataFrame(runs).drop(columns="error").median()
        for key, runs in results.items()
    }


def report(results):
    rows = {}
    for (study, route), row in medians(results).items():
        spread = [run["RMSE"] for run in results[study, route]]
        rows[f"{titles[study]}, {route}"] = {
            **{k: None if np.isnan(v) else sci(v) for k, v in row.items()},
            "maps stored": int(row["maps stored"]),
            "RMSE": sci(row["RMSE"])
            + f" ± {50 * np.ptp(spread) / row['RMSE']:.0f} %" * (len(spread) > 1),
        }
    chapter.table_of_rows(rows)


def ratios(results, column):
    return np.array(
        [
            medians(results)[s, "plain"][column] / medians(results)[s, "NIRB"][column]
            for s in data
        ]
    )


def listed(values):
    return ", ".join(map(sci, values))


say(
    f"Each value is the median of {len(seeds)} seeds, and ± is half of their range. Stored maps make up nearly all of a model's size."
)
report(same)
say(
    f"Study by study, the plain network has {listed(ratios(same, 'RMSE'))} times NIRB's error, {listed(ratios(same, 'roughness'))} times its "
    f"roughness, and takes {listed(ratios(same, 'building (s)'))} times as long to build."
)
cuts = {
    "geothermal": {"time": -1, "x": 1},
    "salt_dome": {"time": 9},
    "infiltration": {"time": -1},
    "alps_combined": {},
}
for study, cut in cuts.items():
    both = {route: same[study, route][0]["error"] for route in routes}
    worst = np.argmax((both["NIRB"] ** 2).mean(both["NIRB"].dims[1:]).values)
    figure = maps.separate(
        [
            Row({f"{route}: {titles[study]}": error[worst].isel(cut)}, "error")
            for route, error in both.items()
        ],
        2,
    )
    show(
        figure,
        f"The errors in NIRB's worst validation run, each on its own scale{' (compare the paper’s Fig. 13)' * (study == 'geothermal')}.",
        alt="A smooth error map for NIRB beside the plain network's.",
    )

# %% [markdown]
# ## A fair search for the plain network
#
# Those layers were tuned for NIRB, and that training is not the best we have. So now the plain network gets
# Hyperband searches of its own, one with Adam and one with L-BFGS, and keeps the better by its held-out score.
# NIRB gets one search of the same size, with L-BFGS. We add the library's defaults, a Gaussian process, for scale.


# %%
def search(study, route, optimisers):
    budget = {"epochs": epochs, "rounds": 3 if chapter.full() else 2, "recipe": "paper"}
    found = [
        nirb.tune(data[study][0], optimiser=o, **budget, **routes[route])
        for o in optimisers
    ]
    return min(found, key=lambda search: search.trials.rmse.min()).settings


own = {study: search(study, "plain", ["adam", "lbfgs"]) for study in data}
reduced = {study: search(study, "NIRB", ["lbfgs"]) for study in data}
fair = {}
for study in data:
    fair[study, "NIRB"] = repeat(study, "NIRB", reduced[study])
    fair[study, "plain"] = repeat(study, "plain", own[study])
    fair[study, "defaults"] = [assess(study)]

# %% tags=["hide-input"]
report(fair)
winners = sum(settings["optimiser"] == "lbfgs" for settings in own.values())
say(
    f"L-BFGS won {winners} of the {len(own)} searches. The plain network now has {listed(ratios(fair, 'RMSE'))} times NIRB's error, and "
    f"{listed(ratios(fair, 'roughness'))} times its roughness."
)

# %% [markdown]
# Our L-BFGS training solves for the last layer by least squares. The rows $W_j$ are then combinations of the
# snapshots, just as modes are, and none of the random start is left in them. A plain network that is trained this way
# *is* a reduced basis method in all but name, and it even uses an SVD of the data to do that cheaply. So the noise that
# the paper sees comes from the training, and not from having an output for every cell.
#
# The boundary column holds a surprise. A fixed value is kept exactly only if the snapshots are *zero* there once the
# static part is gone. The paper's min-max scaling shifts the salt dome's zeros to some other constant, which the network
# must then reproduce through its weights. The defaults do not shift, and are exact.
#
# ## Does NIRB need fewer runs?
#
# The paper expects that for harder problems, but has no learning curves. Here they are, with each method's tuned settings,
# on the first runs of each hypercube.


# %%
def learn(study, count, **method):
    train, validation = data[study]
    return nirb.fit(train[:count], **method).validate(validation).rmse.item()


curves = {}
for study, (train, _) in data.items():
    counts = [len(train) // 4, len(train) // 2, len(train)]
    network = {"recipe": "paper", "regressor": "nn"}
    contenders = {
        "plain, Adam": network
        | routes["plain"]
        | {"settings": tuned[study] | conventional},
        "plain, own search": network | routes["plain"] | {"settings": own[study]},
        "NIRB, own search": network | routes["NIRB"] | {"settings": reduced[study]},
        "NIRB, defaults": {},
    }
    curves[study] = pd.DataFrame(
        {k: [learn(study, n, **m) for n in counts] for k, m in contenders.items()},
        counts,
    )

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 4, figsize=(8, 3.2))
for axes, (study, curve) in zip(panels, curves.items(), strict=True):
    for (name, found), colour in zip(
        curve.items(), ("C4", "C1", "C2", "C0"), strict=True
    ):
        axes.loglog(found, "o-", color=colour, label=name)
    axes.set(title=titles[study], xlabel="training runs")
    axes.set_xticks(curve.index, map(str, curve.index))
    axes.xaxis.minorticks_off()
    axes.tick_params(which="both", labelsize=7)
panels[0].set_ylabel("validation RMSE")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
show(
    figure,
    "Learning curves, from one seed. A flat curve is limited by its training or its tolerance, and not by its runs. "
    "A single network's training can linger on a plateau, so its curve may even rise.",
    alt="Four panels of error against runs, for four methods.",
)

# %% [markdown]
# ## Paper beside this book
#
# Each entry is the plain network's value over NIRB's, for the geothermal, salt-dome, infiltration and Alpine studies. The
# verdicts are for the paper's own set-up, with the same hyperparameters.


# %% tags=["hide-input"]
def both(column):
    return (
        f"{listed(ratios(same, column))}; after searches {listed(ratios(fair, column))}"
    )


def typical(column, results=same):
    return np.exp(np.log(ratios(results, column)).mean())


def advantage(column, otherwise):
    """The verdict on an advantage of NIRB, and whether it outlasts the searches."""
    holds, lasts = (typical(column, results) > 1.2 for results in (same, fair))
    return verdict(holds, otherwise) + ", but not after the searches" * bool(
        holds and not lasts
    )


edge = {
    route: np.array(
        [
            medians(same)[s, route]["on the boundary"]
            for s in ("geothermal", "salt_dome")
        ]
    )
    for route in routes
}
chapter.compare(
    "2023",
    {
        "Global error, plain over NIRB": (
            "similar",
            both("RMSE"),
            verdict(near(typical("RMSE"), 1, 2), "more than a factor of two apart"),
        ),
        "Roughness, plain over NIRB (Fig. 13)": (
            "plain is noisy",
            both("roughness"),
            advantage("roughness", "both are about as smooth"),
        ),
        "Error on fixed boundaries (Fig. 13)": (
            "only NIRB keeps them",
            f"errors, not ratios: plain {listed(edge['plain'])}; NIRB {listed(edge['NIRB'])}",
            verdict(
                all(edge["plain"] > 10 * edge["NIRB"]),
                "with min-max scaling NIRB can miss them too",
            ),
        ),
        "Building time, plain over NIRB (Table 5)": (
            "NIRB is cheaper",
            both("building (s)"),
            advantage("building (s)", "not on fields this small"),
        ),
        "Prediction time, plain over NIRB (Table 5)": (
            "comparable",
            both("one run (ms)"),
            verdict(
                near(typical("one run (ms)"), 1, 3), "more than a factor of three apart"
            ),
        ),
    },
)

# %% [markdown]
# ## Summary
#
# - Both methods predict a weighted sum of fixed maps. NIRB gets its maps from the data at once, and a plain network by descent.
# - Descent leaves noise in those maps, and takes longer the more cells there are.
# - Much of the gap between two methods can be a gap between their trainings. Tune both before you compare.

# %% [markdown]
# ## Exercises
#
# ```{exercise} Count the weights · 5 minutes
# :label: plain-count
#
# A network has 5 inputs and two hidden layers of 32. How many weights must be trained if it predicts 20 modes, and if it
# predicts a million cells?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-count
# :class: dropdown
# ```

# %% tags=["solution"]
hidden = (5 + 1) * 32 + (32 + 1) * 32
table(
    {"outputs": [20, 10**6], "weights": [f"{hidden + 33 * n:,}" for n in (20, 10**6)]}
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Look at the hidden basis · 15 minutes
# :label: plain-basis
#
# For a plain network, `model.modes` holds the last layer's maps, made orthonormal. Plot the 1st, 10th and last for Alpine
# topography, trained with Adam, above the POD's modes of the same numbers.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-basis
# :class: dropdown
# ```

# %% tags=["solution"]
runs = data["alps_combined"][0]
plain = nirb.fit(
    runs,
    regressor="nn",
    basis=None,
    settings=conventional | {"layers": [14], "members": 1},
)
numbers = [1, 10, plain.n_modes]
kinds = {"plain": plain.modes, "POD": nirb.fit(runs, modes=plain.n_modes).modes}
lines = [
    Row(
        {f"{kind}, map {i}": m.sel(mode=i) / abs(m.sel(mode=i)).max() for i in numbers},
        "over its largest value",
    )
    for kind, m in kinds.items()
]
show(
    maps.rows(*lines),
    "Two bases.",
    alt="The first maps agree; the plain network's last is speckle, and the POD's is structured.",
)

# %% [markdown] tags=["solution"]
# Descent finds the leading patterns well. The weak maps hardly feel the cost, and keep their random start.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} How the cost grows · 30 minutes
# :label: plain-cells
#
# Time 100 epochs of Adam for both methods, on infiltration's last day with every 8th, 4th, 2nd and every cell in each direction.
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} plain-cells
# :class: dropdown
# ```

# %% tags=["solution"]
last_day = simulate("infiltration")[0].pressure_head[:, -1]
method = {
    "regressor": "nn",
    "settings": {"optimiser": "adam", "epochs": 100, "members": 1},
}


def seconds(field, **route):
    nirb.fit(
        field, **method, **route
    )  # the first fit of a new shape also builds its graph
    return timed(lambda: nirb.fit(field, **method, **route))[1]


fields = [last_day[:, ::n, ::n] for n in (8, 4, 2, 1)]
table(
    {
        "cells": [f[0].size for f in fields],
        "NIRB (s)": [seconds(f, modes=10) for f in fields],
        "plain (s)": [seconds(f, basis=None) for f in fields],
    }
)

# %% [markdown] tags=["solution"]
# The plain network touches every cell in every epoch. NIRB touches them once, in the SVD. At a million cells, that decides the matter.
#
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
