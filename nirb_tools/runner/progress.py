"""Keep the books of an ensemble: which runs are cached, which have failed, and when to stop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from nirb_core.files.cache import cache_folder, cached

from .cache import Index, Record, cannot_write, check_writable, load_run
from .comparison import Comparison
from .job import Failed, Job
from .program import RECORD
from .provenance.dependencies import Dependencies, changed_meanwhile
from .scheduling import Report


@dataclass(frozen=True)
class Failure:
    """A run that gave no result."""

    run: str
    parameters: dict[str, Any]
    cause: str
    log: str

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.run} ({values}): {self.cause}. Log: {self.log}"


class Progress:
    """The jobs of one forward model, by the names of their runs. Equal rows share one job.

    ``shown`` names the keywords by which a failure is described.
    """

    def __init__(
        self,
        jobs: Mapping[str, Job],
        shown: Sequence[str],
        uneven_ends: bool = False,
        skip_failed: bool = False,
    ) -> None:
        self._jobs, self._shown = jobs, shown
        self._uneven_ends, self._skip_failed = uneven_ends, skip_failed
        self._model = next(iter(jobs.values())).model
        self._names: dict[str, list[str]] = defaultdict(list)
        for name, job in jobs.items():
            self._names[job.key].append(name)
        self._records: dict[str, Record] = {}
        self._causes: dict[str, str] = {}
        self._comparison = Comparison()
        self._layouts: set[str] = set()

    def complete(
        self, schedule: Callable[[Sequence[Job], Report], None], label: str | None = None
    ) -> tuple[dict[str, Path], list[Failure]]:
        """Schedule what is not cached. With a ``label``, a bar shows how far it has got."""
        missing = self._look_up() + self._reject_short()
        if missing:
            check_writable(self._model.results)
            total = len(self._names)
            initial = total - len(missing)
            quiet = {} if label else {"disable": True}  # Else TQDM_DISABLE decides.
            with tqdm(None, label, total, initial=initial, unit="run", leave=False, **quiet) as bar:

                def report(job: Job, answer: Record | Failed) -> None:
                    self._take(job, answer)
                    if self._causes:
                        bar.set_postfix(failed=len(self._causes))
                    bar.update()

                schedule(missing, report)
            self._reject_outdated()
            self._reject_short()
        finished = {
            name: self._records[name].fields for name in self._jobs if name in self._records
        }
        return finished, [self._failure(name) for name in self._jobs if name not in finished]

    def _look_up(self) -> list[Job]:
        """Take the cached runs, and return the jobs that are left."""
        model = self._model
        homes = {model.results, cached(model.results.relative_to(cache_folder()))}
        results = Index(
            [path for home in homes for path in home.glob("*.json")], model.surroundings
        )
        missing: list[Job] = []
        retried: list[Job] = []  # These stopped early, so their folders are of no use.
        for names in self._names.values():
            job = self._jobs[names[0]]
            records = [record for record in results.find(job.keywords) if record.fields.exists()]
            whole = [record for record in records if self._uneven_ends or not record.stopped_early]
            if whole:
                self._accept(job, whole[0])
            else:
                (retried if records else missing).append(job)
        if missing:
            folders = Index(model.folders.glob(f"*/{RECORD}"), model.surroundings)
            for position, job in enumerate(missing):
                if earlier := next(folders.find(job.keywords), None):
                    missing[position] = replace(job, earlier_folder=earlier.path.parent)
        return missing + retried

    def _take(self, job: Job, answer: Record | Failed) -> None:
        if isinstance(answer, Record) and not answer.fields.exists():
            answer = Failed(f"its result is not in {job.model.results}, which workers must share")
        if isinstance(answer, Record):
            self._accept(job, answer)
            self._check_common_end()
            return
        if answer.no_room:
            raise cannot_write(answer.cause)
        check_writable(job.model.results)  # A solver seldom says that the disk is why it failed.
        self._causes |= dict.fromkeys(self._names[job.key], answer.cause)

    def _accept(self, job: Job, record: Record) -> None:
        names = self._names[job.key]
        for name in names:
            self._records[name] = record
            self._causes.pop(name, None)
        if record.layout not in self._layouts and len(self._names) > 1:
            self._comparison.add(names[0], load_run(record.fields), record.output)
            self._layouts.add(record.layout)
        if not self._uneven_ends:
            self._comparison.add_ending(names[0], record.ending)

    def _check_common_end(self) -> None:
        """Stop if the first runs all end at different times, since then the rest will too."""
        short = self._comparison.stopped_early() if len(self._records) <= 5 else {}
        ends = {self._records[name].ending for name in short}
        if len(ends) >= 2 and len(short) == len(self._records) - 1 and not self._skip_failed:
            name, cause = next(iter(short.items()))
            raise ValueError(
                f"No two of the first {len(self._records)} runs end at the same time. Run {name}: "
                f"{cause}. Its output is {self._records[name].output}. If a program is meant to do "
                "so, give its manifest a list of 'times', or 'times: last' and 'uneven_ends: true'."
                " If these runs have failed, --skip-failed goes on without them."
            )

    def _reject_outdated(self) -> None:
        """Runs from before and after a change must not meet in one snapshot set."""
        seen: Dependencies = {}
        for name, record in list(self._records.items()):
            if changed := self._model.surroundings.changed(record.dependencies, seen):
                self._causes[name] = changed_meanwhile(changed)
                del self._records[name]

    def _reject_short(self) -> list[Job]:
        """Fail the runs that ended sooner than the others, and return their jobs."""
        rejected = []
        for name, cause in self._comparison.stopped_early().items():
            self._comparison.forget_ending(name)
            if record := self._records.get(name):
                rejected.append(self._jobs[name])
                if record.path.parent == self._model.results:  # A shared cache is only read.
                    replace(record, stopped_early=True).write()
                for twin in self._names[self._jobs[name].key]:
                    self._causes[twin] = f"{cause}. Its output is {record.output}"
                    del self._records[twin]
        return rejected

    def _failure(self, name: str) -> Failure:
        job = self._jobs[name]
        values = {key: job.keywords[key] for key in self._shown}
        return Failure(name, values, self._causes[name], str(job.log))
