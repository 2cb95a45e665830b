# %% [markdown]
# # Your own simulator
#
# Nothing in this book needed to look inside a solver. This chapter proves it with a program that knows nothing of us: it reads an input file, solves with the
# finite-element package scikit-fem, and writes VTK. We go from there to a validated surrogate with sliders, without writing any Python. Put LaMEM, ASPECT, MOOSE,
# OpenGeoSys or ParFlow in its place, and the steps are the same.
#
# ```{admonition} What you will learn
# - How to describe a study in a manifest, and an input file as a template.
# - The steps `sample`, `run`, `fit`, `validate`, `predict` and `explore`.
# - What to do when runs fail, or already exist.
#
# You need [the first chapter](01_method.ipynb), and a terminal.
# ```
#
# Each `shell("...")` below runs one command in an empty folder. In a terminal, type what stands between the quotes.

# %%
import shutil

import numpy as np

from nirb_tools import chapter
from nirb_tools.chapter import say, show, table
from nirb_tools.chapter.terminal import Terminal
from nirb_tools.figures import validation as figures

shell = Terminal()

chapter.begin()

# %% [markdown]
# ## The simulator
#
# Rain sinks into a mountain, warms at depth, and rises along a fault to feed a hot spring. How hot is the ground, for given permeabilities of rock and fault,
# thermal conductivity, and heat flow from below? All values are our choice.

# %%
shell("nirb example")

# %% [markdown]
# `spring.py` is the solver, which is run as `python spring.py input.toml`. To make its input file a *template*, we have replaced each uncertain number by a name
# in double braces.

# %% tags=["hide-input"]
shell.show("input.toml", "ini")

# %% [markdown]
# ## The manifest
#
# The manifest says what varies, and how to start the program. `layers` is no parameter but a *setting*, which the profile fixes. The
# [reference page](../book/manifest.md) has all the keys.

# %% tags=["hide-input"]
shell.show("study.yml", "yaml")

# %% [markdown]
# Put permeabilities and viscosities on a log scale. Make the ranges as wide as your questions will be, since the surrogate will refuse to leave them, and no wider,
# since width costs runs.
#
# ## Sample and run

# %%
shell("nirb sample study.yml -o runs.csv")

# %% tags=["hide-input"]
shell.show("runs.csv", "text", lines=3)

# %%
shell("nirb run study.yml runs.csv -o snapshots.nc")

# %% [markdown]
# Each run got a folder of its own in the cache, with its filled-in input, its log and its output. Runs go side by side, one on each core. Each is kept the moment it
# finishes, so after a crash or a Ctrl-C the same command goes on where it stopped. If you edit the solver or the template, the cache notices and starts afresh.
#
# ## Fit and validate

# %%
shell("nirb fit snapshots.nc --field temperature -o model.nc")

# %%
shell("nirb validate model.nc snapshots.nc -o report.html")

# %% [markdown]
# Read three things. Is the error small beside that of the mean run? Is the worst run acceptable? Do the error bars cover about 95 %? The report has the same numbers, with
# figures such as these.

# %% tags=["hide-input"]
import nirb_core as nirb
from nirb_tools import open_snapshots

model = nirb.load(shell.folder / "model.nc")
train, validation = (
    runs.load() for runs in open_snapshots(shell.folder / "snapshots.nc")
)
errors = model.validate(validation.temperature)
worst = validation.temperature[int(errors.worst_run)]
show(
    figures.worst_run(model, worst, errors),
    "The worst validation run, on the solver's own triangles.",
    alt="Sections of a mountain with a warm plume along a dipping fault, and the error, which gathers along that fault.",
)
show(
    figures.error_by_parameter(model, errors),
    "Each validation run's error against each parameter. A trend shows where more runs would help.",
    alt="Four scatter plots of error against a parameter.",
)

# %% [markdown]
# ## Use it
#
# `predict` takes a table with a row for each case. It may come straight from a spreadsheet, with semicolons and decimal commas.

# %% tags=["hide-input"]
shell.show("cases.csv", "text")

# %%
shell("nirb predict model.nc cases.csv -o cases.nc --uncertainty")
shell("nirb predict model.nc cases.csv -o cases.pvd")
shell("nirb explore model.nc -o sliders.html")

# %% [markdown]
# `cases.pvd` opens in ParaView, on the original mesh. `sliders.html` is one file that you can send to a colleague, who needs only a browser. `model.nc` holds plain arrays
# and no code, so it is as safe to share as any data file.

# %% tags=["hide-input"]
shutil.copy(shell.folder / "sliders.html", chapter.asset("spring.html"))
chapter.embed(
    "spring.html",
    "The page that the last command wrote.",
    alt="Sliders for the temperature around the hot spring",
)

# %% [markdown]
# ## When it gets serious
#
# - **Runs that already exist**, say from a cluster's queue: `nirb collect` reads them by the names in your table. The second exercise tries it.
# - **A cluster**: `nirb run --scheduler ADDRESS` sends the runs to any Dask cluster.
# - **Failed runs** are listed with their parameters and logs, and the same command retries only those. Going on without them takes `--skip-failed`. Think first: runs seldom fail
#   at random, and the surrogate will still answer in the corner where they did.
# - **Snapshots larger than memory** are read from disk in blocks.
# - **Meshes and output times** must be the same in every run. Switch adaptive refinement off, or have the solver write onto a fixed grid.
#
# [The command's reference](../book/command.md) has the details.
#
# ## Summary
#
# - A template and a manifest are all that a new simulator needs.
# - The runs are the only expensive step, and none is ever done twice.
# - Validate before you use a surrogate, and share the report with it.

# %% [markdown]
# ## Exercises
#
# ```{exercise} A vector field · 5 minutes
# :label: own-vector
#
# The solver also writes the water's flux, a vector on each triangle. Fit and validate it. Why does it need so few modes?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-vector
# :class: dropdown
# ```

# %% tags=["solution"]
shell("nirb fit snapshots.nc --field flux -o flux.nc")
shell("nirb validate flux.nc snapshots.nc")

# %% [markdown] tags=["solution"]
# In this solver heat does not act on the water, so the flux ignores two of the parameters. And if both permeabilities are doubled, it just doubles. Only their ratio changes its
# pattern.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Runs that already exist · 15 minutes
# :label: own-collect
#
# Pretend that a colleague ran the solver for three rows of `runs.csv`, each in a folder `done/<run>`. Gather them into a snapshot file. What happens to the rows that have no output?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-collect
# :class: dropdown
# ```

# %% tags=["solution"]
import subprocess
import sys

import pandas as pd

template = (
    (shell.folder / "input.toml").read_text().replace("{{", "{").replace("}}", "}")
)
for name, row in pd.read_csv(shell.folder / "runs.csv", index_col="run")[:3].iterrows():
    folder = shell.folder / "done" / name
    folder.mkdir(parents=True)
    (folder / "input.toml").write_text(template.format(layers=12, **row))
    subprocess.run(
        [sys.executable, "../../spring.py", "input.toml"],
        cwd=folder,
        check=True,
        capture_output=True,
    )

collect = "nirb collect runs.csv done/{run}/result.vtu --manifest study.yml -o some.nc"
shell(collect, fails=True)

# %% [markdown] tags=["solution"]
# It stops and names them. With `--skip-failed` it goes on, and the file records what was left out.
#
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise} Back in Python · 30 minutes
# :label: own-spring
#
# Load `model.nc`. Which parameters control the temperature at the spring, at x = 8,000 m on the surface, and what is the chance that it exceeds 25 °C?
# ```

# %% [markdown] tags=["solution"]
# ```{solution-start} own-spring
# :class: dropdown
# ```

# %% tags=["solution"]
nodes = train.temperature[0]
spring = int(np.hypot(nodes.x - 8000, nodes.y).argmin("node"))
total = nirb.sobol(model).total_order.isel(node=spring)
draws = model.predict(nirb.random_design(model.inputs, 2000)).isel(node=spring)

table(
    {
        "parameter": [f"`{name}`" for name in model.parameters],
        "total index": total.values,
    }
)
say(
    f"The spring is warmer than 25 °C in {100 * (draws > 25).mean():.0f} % of the draws."
)

# %% [markdown] tags=["solution"]
# ```{solution-end}
# ```

# %% tags=["remove-input"]
chapter.end()
