"""``suggest`` against EZyRB's choice of runs. It needs ``pip install ezyrb``.

Our default surrogate is fitted to both designs, so only the choice of runs differs. Other problems
with plain arrays, such as "magma chamber", can be named as arguments.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import xarray as xr
from ezyrb import POD, RBF, Database, ReducedOrderModel
from next_runs import BATCH, END, START, hypercube, steered
from problems import PROBLEMS
from scipy.stats import gmean

import nirb_core as nirb


def by_ezyrb(problem, seed):
    runs = hypercube(problem, START, seed)
    while len(runs) < END:
        mu = np.column_stack([p.to_unit(runs[p.name]) for p in problem.parameters])
        model = ReducedOrderModel(Database(mu, runs.values), POD(), RBF()).fit()
        columns = zip(problem.parameters, model.optimal_mu(k=BATCH).T, strict=True)
        batch = pd.DataFrame({p.name: p.from_unit(column) for p, column in columns})
        runs = xr.concat([runs, problem.runs(batch)], "sample")
    return nirb.fit(runs, keep=range(END))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ["solute front"]:
        problem = PROBLEMS[name]
        pairs = [(steered(problem, seed)[0], by_ezyrb(problem, seed)) for seed in range(2)]
        ratios = [problem.errors(ours)[0] / problem.errors(theirs)[0] for ours, theirs in pairs]
        print(f"{name}: {gmean(ratios):.2f} of the RMSE of EZyRB's design", flush=True)
