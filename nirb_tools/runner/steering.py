"""Run, fit and propose in turn, until the error is small enough or the budget is spent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import nirb_core as nirb

from .growth import Runner, StoredStudy
from .progress import Failure

#: Fewer finished runs than this say too little of the error to stop on, or to steer by.
FEWEST_RUNS = 10


@dataclass(frozen=True)
class Round:
    """The file's state after a batch. ``error`` is cross-validated, where the runs allow that."""

    study: StoredStudy
    error: float | None
    failures: list[Failure]


def steer(
    study: StoredStudy,
    run: Runner,
    fit: Callable[[Path], nirb.Surrogate],
    target: float,
    budget: int,
    batch: int,
) -> Iterator[Round]:
    """Grow the file a batch at a time. Failed runs count against the budget.

    A batch depends on the file alone. So after a kill the same batch is proposed again, and those
    of its runs that had finished are found in the cache.
    """
    failures: list[Failure] = []
    checked = False
    while True:
        enough = (study.table["set"] == "training").sum() >= FEWEST_RUNS
        model = fit(study.path) if enough else None
        error = float(model.cross_validation.rmse) if model else None
        yield Round(study, error, failures)
        count = min(batch, budget - study.spent)
        if count <= 0 or (error is not None and error <= target):
            return
        if not checked:
            study.check_simulator(run)
            checked = True
        if model:
            seed = study.manifest.seeds.training
            design = study.named(nirb.suggest(model, count, study.failed, seed))
        else:
            design = study.in_gaps(count)
        finished, failures = run(design)
        study = study.extended(design, finished, failures)
