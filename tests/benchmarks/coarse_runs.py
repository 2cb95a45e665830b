"""Eight fine runs with a cheap simulator's many, against those eight alone and against SMT.

It takes the names of the sets to run, or else runs all. The plume needs ``mf6`` on the PATH, and
the race needs ``pip install smt``.
"""

import sys
import warnings
from importlib.util import find_spec

import numpy as np
from problems import Problem, head
from scipy.stats import gmean

import nirb_core as nirb
from nirb_cases import alps
from nirb_tools import load_manifest, open_snapshots, simulate

FINE, SEEDS = 8, range(5)


def lamem(field, scenario="combined"):
    """The fine training and validation runs, and the coarse runs."""
    fine = [runs[field].compute() for runs in open_snapshots(alps.LAMEM / f"{scenario}.nc")]
    return *fine, simulate(f"alps_{scenario}", profile="full")[0][field]


def infiltration():
    """96 by 65 cells, and 24 by 17."""
    fine = [runs.pressure_head[:, ::3].copy() for runs in simulate("infiltration", profile="full")]
    problem = Problem(load_manifest("infiltration").parameters, lambda **p: head(**p)[::3])
    return *fine, problem.runs(nirb.latin_hypercube(problem.parameters, 200, seed=7))


def plume():
    from coarse_plume import PLUME, concentration

    fine = [runs.concentration for runs in simulate(PLUME / "plume.yml", workers=1)]
    problem = Problem(load_manifest(PLUME / "plume.yml").parameters, concentration)
    return *fine, problem.runs(nirb.latin_hypercube(problem.parameters, 80, seed=7))


SETS = {
    "topography": lambda: lamem("topography"),
    "vx": lambda: lamem("vx"),
    "density-topography": lambda: lamem("topography", "density"),
    "viscosity-topography": lambda: lamem("topography", "viscosity"),
    "infiltration": infiltration,
    "plume": plume,
}
RACED = ("topography",)  # SMT takes minutes for each.


def smt_error(fine, coarse, unseen, modes=10):
    """SMT's multi-fidelity kriging on POD coefficients, with the better of two PODs.

    It gets the coarse runs on the fine grid, and our model's transform and scales.
    """
    from smt.applications.mfk import MFK

    from nirb_core.fidelity.regridding import regrid
    from nirb_core.labels.grid import Grid

    model, runs = coarse
    transform, grid = model.reduced.transform, Grid.of(fine)
    low = transform.forward(regrid(model.grid.flatten(runs), model.grid, grid)).reshape(
        len(runs), -1
    )
    high = transform.forward(grid.flatten(fine)).reshape(len(fine), -1)

    def inputs(field):
        values = np.column_stack([field[name] for name in model.parameters])
        return model.training.box.to_unit(values, extrapolate=True)

    def error(snapshots):
        basis = np.linalg.svd(snapshots, full_matrices=False)[2][:modes]
        predicted = np.tile(high.mean(axis=0), (len(unseen), 1))
        for mode in basis:
            kriging = MFK(print_global=False)
            kriging.set_training_values(inputs(runs), (low - low.mean(axis=0)) @ mode, name=0)
            kriging.set_training_values(inputs(fine), (high - high.mean(axis=0)) @ mode)
            kriging.train()
            predicted += kriging.predict_values(inputs(unseen)) * mode
        truth = grid.flatten(unseen).reshape(len(unseen), -1)
        return np.sqrt(np.mean((transform.inverse(predicted) - truth) ** 2))

    own = high - high.mean(axis=0)
    weight = np.sqrt(len(low) / len(high))  # The two simulators count the same.
    return min(error(own), error(np.vstack([weight * own, low - low.mean(axis=0)])))


def compare(name):
    train, unseen, cheap = SETS[name]()
    coarse, rows = nirb.fit(cheap), []
    shuffled = cheap.copy(data=np.random.default_rng(0).permutation(cheap.values))
    reordered = {p: cheap[p].variable.copy() for p in coarse.parameters}
    for a, b in zip(coarse.inputs, np.roll(coarse.inputs, 1), strict=True):
        reordered[a.name].values[:] = a.from_unit(b.to_unit(cheap[b.name]))
    # One useless model is noise. The other is smooth, but takes each parameter for another.
    useless = [
        nirb.fit(f, keep=f["sample"].values) for f in (shuffled, cheap.assign_coords(reordered))
    ]
    for seed in SEEDS:
        fine = train[np.random.default_rng(seed).permutation(len(train))[:FINE]]
        models = [nirb.fit(fine, coarse=c) for c in (None, coarse, *useless)]
        alone, joined, *misled = (model.validate(unseen).rmse.item() for model in models)
        honesty = models[1].cross_validation.rmse / joined, models[1].coverage(unseen).coverage
        rows.append([alone, joined, joined / alone, max(misled) / alone, *honesty])
        if seed == 0:
            first = fine, joined
    alone, joined, ratio, misled, stated, coverage = np.array(rows).T
    print(
        f"{name}: {gmean(alone):.3g} alone, {gmean(joined):.3g} joined, ratio {gmean(ratio):.2f} "
        f"({ratio.min():.2f} to {ratio.max():.2f}); useless at most {misled.max():.2f}; "
        f"cross-validated over true {gmean(stated):.2f}, coverage {coverage.mean():.3f} "
        f"(least {coverage.min():.3f})",
        flush=True,
    )
    if name in RACED and find_spec("smt"):
        fine, joined = first
        theirs = smt_error(fine, (coarse, cheap), unseen)
        print(f"  first seed: SMT {theirs:.3g}, ours {joined:.3g}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or SETS:
        compare(name)
