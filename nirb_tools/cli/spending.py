"""The options that let a surrogate choose runs: ``sample --next`` and ``run --until``."""

from __future__ import annotations

import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .options import one_field, working
from .training import only_field, training_runs

if TYPE_CHECKING:
    import pandas as pd

    from nirb_core import Surrogate

    from ..runner.growth import Runner, StoredStudy

BATCH = 8


def next_runs(model_file: Path, runs: int, avoid: Path | None, field: str | None) -> pd.DataFrame:
    """A table of the model's next runs, named so that they follow its own."""
    import nirb_core as nirb

    from ..files.tables.kinds import read_parameters
    from ..runner.growth import as_training_runs

    model = one_field(nirb.load(model_file), field)
    failed = read_parameters(avoid, model.inputs) if avoid else None
    taken = [*model.training.names, *(() if failed is None else failed.index)]
    return as_training_runs(nirb.suggest(model, runs, failed), taken)


@dataclass(frozen=True)
class Goal:
    """The options of ``run --until``."""

    until: float | None
    budget: int | None
    batch: int | None
    field: str | None
    without: tuple[str, ...]
    keep: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.until is None and any(vars(self).values()):
            raise ValueError("--budget, --batch, --field, --without and --keep go with --until.")
        if self.until is not None and self.budget is None:
            raise ValueError("--until needs --budget, the most training runs that it may spend.")
        if self.until is not None and not self.until >= 0:
            raise ValueError(f"--until is an RMSE in the field's units, not {self.until}.")

    def check_start(self, design: pd.DataFrame) -> None:
        """Refuse a first design that would overrun the budget."""
        training = (design["set"] == "training").sum() if "set" in design else len(design)
        if self.budget is not None and training > self.budget:
            raise ValueError(
                f"The study starts with {training} training runs, which is over the budget of "
                f"{self.budget}. Start with about a third of the budget."
            )

    def pursue(self, study: StoredStudy, runner: Runner, skip_failed: bool) -> None:
        """Grow the file until the error or the budget is reached, and say which."""
        from ..runner.steering import steer

        assert self.until is not None and self.budget is not None
        spent = study.spent
        for now in steer(study, runner, self._fit, self.until, self.budget, self.batch or BATCH):
            for failure in now.failures:
                click.echo(f"Failed: {failure}", err=True)
            error = "too few to tell the error" if now.error is None else f"RMSE {now.error:.3g}"
            click.echo(f"{now.study.spent} training runs spent: {error}.")
            if len(now.failures) == now.study.spent - spent > 1 and not skip_failed:
                raise ValueError(
                    f"A whole batch failed. {study.path} has all other runs. If the simulator is "
                    "sound, repeat the command, or add --skip-failed to go on after such batches."
                )
            spent = now.study.spent
        if now.error is not None and now.error <= self.until:
            click.echo(f"The error of {self.until:g} is reached. The runs are in {study.path}.")
        else:
            click.echo(
                f"The budget is spent, and the error of {self.until:g} is not reached. The runs "
                f"are in {study.path}. Raise --budget to go on."
            )

    def _fit(self, path: Path) -> Surrogate:
        import nirb_core as nirb

        with ExitStack() as files, working("Fitting"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* was written without the runs")
            warnings.simplefilter("ignore", nirb.FewSnapshotsWarning)
            runs = training_runs([path], [self.field] if self.field else [], self.without, files)
            return nirb.fit(only_field(runs, path), keep=self.keep)
