"""Runs chosen by ``suggest``, and the learning curve's estimates, against Latin hypercubes."""

import time
import warnings

import numpy as np
import xarray as xr
from problems import PROBLEMS
from scipy.stats import gmean

import nirb_core as nirb

START, BATCH, END, SEEDS = 20, 8, 60, range(5)


def hypercube(problem, runs, seed):
    return problem.runs(nirb.latin_hypercube(problem.parameters, runs, seed))


def steered(problem, seed):
    """The last model, and the longest time that a batch took to propose."""
    runs, longest = hypercube(problem, START, seed), 0.0
    while len(runs) < END:
        model, start = nirb.fit(runs), time.process_time()
        batch = nirb.suggest(model, BATCH)
        longest = max(longest, time.process_time() - start)
        runs = xr.concat([runs, problem.runs(batch)], "sample")
    return nirb.fit(runs), longest


def trial(problem, seed):
    model, seconds = steered(problem, seed)
    errors, plain = problem.errors(model), problem.errors(nirb.fit(hypercube(problem, END, seed)))
    nirb.sobol(model, 64)  # The analyses must accept such a design.
    coverage = model.coverage(problem.validation()).coverage.item()
    return *(errors / plain), model.cross_validation.rmse.item() / errors[0], coverage, seconds


def estimate(problem, seed):
    """Ask 30 runs how many would halve their error, and make that many."""
    runs = hypercube(problem, 30, seed)
    target = nirb.learning_curve(runs).rmse_now.item() / 2
    needed = nirb.learning_curve(runs, target).runs_needed.item()
    if not np.isfinite(needed):
        return needed, np.nan
    return needed, problem.errors(nirb.fit(hypercube(problem, int(needed), seed)))[0] / target


if __name__ == "__main__":
    warnings.simplefilter("ignore", nirb.FewSnapshotsWarning)
    ratios = []
    for name, problem in PROBLEMS.items():
        rmse, worst, stated, coverage, seconds = np.transpose([trial(problem, s) for s in SEEDS])
        ratios.append(gmean(rmse))
        print(
            f"{name}: RMSE {gmean(rmse):.2f} of the hypercube's ({rmse.min():.2f} to "
            f"{rmse.max():.2f}), worst run {gmean(worst):.2f}; cross-validated over true error "
            f"{gmean(stated):.2f} ({stated.min():.2f} to {stated.max():.2f}), coverage "
            f"{coverage.mean():.3f} (least {coverage.min():.3f}); {seconds.max():.1f} s a batch",
            flush=True,
        )
        for needed, reached in (estimate(problem, seed) for seed in SEEDS[:2]):
            print(f"  for half the error, {needed:.0f} runs, which gave {reached:.2f} of it")
    print(f"Geometric mean: {gmean(ratios):.2f}")
