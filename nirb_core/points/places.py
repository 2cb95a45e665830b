"""Named points, from a table or from keywords."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

#: The first of these columns that a table has names its points.
NAMES = ("point", "name", "well", "borehole")


@dataclass(frozen=True, eq=False)
class Places:
    """The points' ``names``, and for each of the given coordinates a value for every point."""

    names: np.ndarray
    coords: dict[str, np.ndarray]

    @classmethod
    def read(cls, table: Any, keywords: Mapping[str, Any], known: Collection[str]) -> Self:
        """Take the ``known`` coordinates. A table's other columns play no part."""
        if table is not None and not isinstance(table, pd.DataFrame | Mapping):
            raise ValueError(
                f"Points are a DataFrame, a dict or keywords such as x=610, not a "
                f"{type(table).__name__}. The field's coordinates are {sorted(known)}."
            )
        if unknown := [name for name in keywords if name not in (*known, *NAMES)]:
            raise ValueError(f"The field has no coordinate {unknown[0]!r}, only {sorted(known)}.")
        spelt = {name.casefold(): name for name in (*NAMES, *known)}
        given = {}
        for label, column in [*({} if table is None else table).items(), *keywords.items()]:
            name = label if label in known else spelt.get(str(label).casefold())
            if name in given:
                raise ValueError(f"{name!r} is given twice.")
            if name:
                given[name] = np.asarray(column)
        lengths = {name: len(column) for name, column in given.items() if column.ndim}
        if len(set(lengths.values())) > 1 or any(column.ndim > 1 for column in given.values()):
            raise ValueError(f"Give one value, or a list with one for each point, not {lengths}.")
        count = max(lengths.values(), default=1)
        given = {name: np.broadcast_to(column, count).copy() for name, column in given.items()}
        coords = {name: column for name, column in given.items() if name in known}
        if not coords or not count:
            raise ValueError(
                f"Give at least one point, by some of the coordinates {sorted(known)}."
            )
        index = table.index if isinstance(table, pd.DataFrame) else range(count)
        names = pd.Index(next((given[name] for name in NAMES if name in given), index))
        if names.has_duplicates:
            twice = names[names.duplicated()].tolist()[0]
            raise ValueError(f"Two points are called {twice!r}. Give each a name of its own.")
        plain = names.to_numpy() if names.dtype.kind in "iuf" else np.array(list(map(str, names)))
        return cls(plain, coords)

    def numbers(self, name: str) -> np.ndarray:
        """One coordinate of all points, which must be finite numbers."""
        values = np.asarray(pd.to_numeric(self.coords[name], errors="coerce"), float)
        self.refuse(~np.isfinite(values), f"nowhere: its {name} is not a number")
        return values

    def refuse(self, faulty: np.ndarray, where: str) -> None:
        """Name the first point for which ``faulty[..., point]`` is ever true, if there is one."""
        if len(points := np.flatnonzero(faulty.reshape(-1, len(self.names)).any(axis=0))):
            at = ", ".join(f"{name} = {values[points[0]]}" for name, values in self.coords.items())
            more = f" So {'do' if len(points) > 2 else 'does'} {len(points) - 1} more."
            raise ValueError(
                f"Point {self.names[points[0]].item()!r} ({at}) lies {where}."
                + (more if len(points) > 1 else "")
            )

    def table(self) -> pd.DataFrame:
        """What :meth:`read` takes to give these places again."""
        return pd.DataFrame(self.coords, self.names)
