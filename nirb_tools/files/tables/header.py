"""What a table's header says: the columns' names and units, and which of them are parameters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

from .dates import is_date
from .numbers import is_number

#: What people write for "no units".
UNITLESS = ("-", "–", "dimensionless", "no unit", "unitless")
#: Columns about the computing, and not the physics. They match :func:`key`, which has no spaces.
BOOKKEEPING = re.compile(
    r"(slurm|pbs|lsf)?(job|array|task|arraytask|run|case|sim|simulation)(id|no\.?|nr\.?|number|#)"
    r"|(slurm)?job|id|pid|no\.?|nr\.?|#|index|row|unnamed:\d+"
    r"|(runtime|(wall|wallclock|cpu|solver?|comput(e|ing|ation)|execution)time|wallclock"
    r"|elapsed(time)?)(s|secs?|seconds|mins?|minutes|h|hours)?"
    r"|(run|wall|cpu|core|solver?)(secs?|seconds|mins?|minutes|hours)|cpu[sh]"
    r"|(n|num)?(cores|cpus|procs|tasks|ranks|threads|iterations)"
    r"|(exit|return)(code|status)|status|maxrss|memory|date|timestamp"
)
#: Columns that may be either: the duration of a pumping test, or that of the job.
DOUBTFUL = re.compile(
    r"(total|real|user|clock|job|run|sim|simulation|model|calc|calculation)?(duration|time)"
    r"(s|secs?|seconds|mins?|minutes|h|hours)?|wall[sh]|seconds|minutes|hours|seed|nodes"
)


def name_and_units(cell: str) -> tuple[str, str]:
    """A header's name and units: ``Heat flow [W/m2]`` gives ``Heat_flow`` and ``W/m2``."""
    parts = re.fullmatch(r"([^\[(]+)[\[(](.*)[\])]", cell)
    name, units = parts.groups() if parts else (cell, "")
    return re.sub(r"[\s-]+", "_", name.strip()), units.strip()


def key(name: str) -> str:
    """What is left of a name when letter case and underscores do not count."""
    plain = name.replace("_", "").casefold()
    return "run" if plain == "sample" else plain


def positions(header: list[str], wanted: Sequence[str]) -> dict[str, int]:
    """The position of each known name. Letter case counts only where names differ in no more."""
    names = [*wanted, "run", "set"]
    columns: dict[str, int] = {}
    for at, (label, _) in enumerate(map(name_and_units, header)):
        matches = [label] if label in names else [n for n in names if key(n) == key(label)]
        if len(matches) > 1:
            raise ValueError(f"the column {label!r} could be any of {matches}: spell it exactly")
        for name in matches:
            if name in columns:
                raise ValueError(
                    f"{name!r} has two columns, {header[columns[name]]!r} and {label!r}"
                )
            columns[name] = at
    for name in wanted:
        if name not in columns and any(key(name) == key(other) for other in columns):
            raise ValueError(f"no header has a column for {name!r}")
    return columns


def same_units(one: str, other: str) -> bool:
    """Whether two spellings agree, as ``W/m2``, ``W m-2`` and ``W / m ** 2`` do."""
    return _spelling(one) == _spelling(other)


def _spelling(units: str) -> str:
    if units.casefold() in UNITLESS:
        return "1"
    text = unicodedata.normalize("NFKC", units).replace("−", "-").replace("°", "deg")
    text = re.sub(r"[\s*^·]", "", text)
    text = re.sub(r"/([^\W\d]+)(\d*)", lambda found: f"{found[1]}-{found[2] or 1}", text)
    return text.removeprefix("1") if re.match(r"1[^\W\d]+-", text) else text


def parameter_columns(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Where no names are given: the columns of numbers, less those about the computing.

    Text counts too if its values repeat, as rock types do. The fit finds out whether it matters.
    """
    found = []
    for name, cells in columns.items():
        if not name or key(name) in ("run", "set") or BOOKKEEPING.fullmatch(key(name)):
            continue
        if is_text(cells):
            repeats = all(cells) and 1 < len(set(map(str.casefold, cells))) <= len(cells) / 2
            found += [name] if repeats and name.isidentifier() and not is_date(cells[0]) else []
            continue
        if DOUBTFUL.fullmatch(key(name)) or _like_job_numbers(cells):
            raise ValueError(
                f"the column {name!r} may be a parameter, or only a record of the computing. "
                "Name each parameter with --parameter, or give a manifest"
            )
        found.append(name)
    if not found:
        raise ValueError("it has no column of numbers that could be a parameter")
    return found


def is_text(cells: Sequence[str]) -> bool:
    """Whether a column is one of words, and not one of numbers with a few mistakes."""
    return 2 * sum(map(is_number, cells)) < len(cells)


def _like_job_numbers(cells: Sequence[str]) -> bool:
    """Large whole numbers that are all different, yet within a hundredth of each other."""
    if len(cells) < 3 or not all(re.fullmatch(r"[0-9]{5,18}", cell) for cell in cells):
        return False
    numbers = set(map(int, cells))
    return len(numbers) == len(cells) and max(numbers) < 1.01 * min(numbers)
