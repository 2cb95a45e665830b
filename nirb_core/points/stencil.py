"""From a field's values in cells to its values at points."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import mul
from typing import Self

import numpy as np
from scipy import sparse

from ..labels.fitted import Fitted
from .axes import Found
from .layout import searches
from .patches import Patch
from .places import Places

#: A smaller share is rounding: the point lies on a node or a face.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Blend:
    """Each value is the sum over k of ``shares[run, time, value, k]`` times those in ``cells``."""

    cells: np.ndarray
    shares: np.ndarray
    known: np.ndarray  # [run, time, value]: false outside the mesh, and in masked cells.

    def __call__(self, u: np.ndarray) -> np.ndarray:
        """From ``u[run, time, cell]`` to ``[run, time, value]``, which is NaN where not known."""
        flat = self.cells.reshape(*self.cells.shape[:2], -1)
        taken = np.take_along_axis(np.nan_to_num(u), flat, axis=2)
        sums = np.sum(taken.reshape(*taken.shape[:2], *self.cells.shape[2:]) * self.shares, axis=3)
        return np.where(self.known, sums, np.nan)


@dataclass(frozen=True, eq=False)
class Stencil:
    """Where ``places`` lie among a model's cells.

    The dimensions that no given coordinate covers, such as a vector's components, are ``kept``.
    So there is a *value* for each point and each of their entries, which lie ``offsets`` apart.
    """

    places: Places
    parts: list[Found | Patch]
    kept: tuple[str, ...]
    offsets: np.ndarray
    masked: np.ndarray  # [stored time or 1, cell]

    @classmethod
    def of(cls, model: Fitted, places: Places) -> Self:
        """Refuse points that lie outside the field in any training run."""
        grid, training = model.grid, model.training
        covered, parts = zip(*searches(model, places), strict=True)
        kept = tuple(dim for dim in grid.dims if not any(dim in dims for dims in covered))
        index = tuple(slice(None) if dim in kept else 0 for dim in grid.dims)
        offsets = np.arange(grid.cells).reshape(grid.shape)[index].ravel()
        masked = np.isnan(training.mean)
        masked = masked[:1] if (masked == masked[0]).all() else masked
        single = all(grid.shape[grid.dims.index(dim)] == 1 for dim in kept)
        stencil = cls(places, list(parts), () if single else kept, offsets, masked)
        for part in parts:
            if isinstance(part, Patch):
                empty = [not len(part.reachable(point)) for point in range(len(places.names))]
                places.refuse(np.array(empty), "outside the mesh")
        mu = training.box.to_unit(training.values, extrapolate=True)
        for run in mu[:, None] if stencil.moves else [mu[:1]]:
            known = stencil.blend(run, grid.times).known
            never = ~known.reshape(-1, len(places.names), len(offsets)).any(axis=(0, 2))
            places.refuse(np.asarray(never), "in a masked cell")
        return stencil

    @property
    def moves(self) -> bool:
        """Whether the points' cells depend on the run or the time."""
        return any(isinstance(part, Patch) and part.moves for part in self.parts)

    @property
    def predicted(self) -> list[str]:
        """The coordinates whose positions are predicted, and so have errors."""
        patches = (part for part in self.parts if isinstance(part, Patch))
        return [name for patch in patches for name, c in patch.coords.items() if c.model]

    @property
    def size(self) -> int:
        """About how many numbers it takes to find the points in one mesh."""
        searched = sum(part.size for part in self.parts if isinstance(part, Patch) and part.moves)
        return searched + 8 * len(self.places.names) * len(self.offsets)

    @cached_property
    def support(self) -> np.ndarray:
        """All cells that may ever have a share in a point, in order. A blend counts among these."""
        cells = []
        for point in range(len(self.places.names)):
            sums = self.offsets
            for part in self._parts:
                own = part.reachable(point) if isinstance(part, Patch) else part.cells[0, 0, point]
                sums = np.add.outer(sums, np.unique(own)).ravel()
            cells.append(sums)
        return np.unique(np.concatenate(cells))

    def blend(self, mu: np.ndarray, times: np.ndarray, shifted: str | None = None) -> Blend:
        """For these runs. Masked cells take no share, and the others make up for them."""
        if not self.moves:
            return self._fixed
        return self._blend(mu, times, shifted)

    def matrix(self) -> sparse.csr_array:
        """For a mesh that stands still, ``[value, cell]``, without the cells ever masked."""
        blend = self._fixed
        ever_masked = self.masked[:, self.support[blend.cells[0, 0]]].any(axis=0)
        shares = np.where(ever_masked, 0, blend.shares[0, 0])
        self.refuse_unknown(blend)
        rows = np.arange(len(shares)).repeat(shares.shape[1])
        entries = (shares / shares.sum(axis=1, keepdims=True)).ravel()
        columns, shape = (
            self.support[blend.cells[0, 0]].ravel(),
            (len(shares), self.masked.shape[1]),
        )
        matrix = sparse.csr_array((entries, (rows, columns)), shape)
        matrix.eliminate_zeros()
        return matrix

    def refuse_unknown(self, blend: Blend) -> None:
        """Refuse points that are masked at some times or in some runs, but not in all."""
        known: np.ndarray = blend.known.reshape(-1, len(self.places.names), len(self.offsets))
        faulty = np.any(known != known[0], axis=2) | ~np.any(known, axis=2)
        self.places.refuse(faulty, "in a cell that is masked at some times, or in some runs")

    @cached_property
    def _parts(self) -> list[Found | Patch]:
        """What stands still is searched only once."""
        nothing = np.zeros((1, 0)), np.zeros(1)
        return [p.find(*nothing) if isinstance(p, Patch) and not p.moves else p for p in self.parts]

    @cached_property
    def _fixed(self) -> Blend:
        return self._blend(np.zeros((1, 0)), np.zeros(1), None)

    def _blend(self, mu: np.ndarray, times: np.ndarray, shifted: str | None) -> Blend:
        found = reduce(
            mul, (p.find(mu, times, shifted) if isinstance(p, Patch) else p for p in self._parts)
        )
        if shifted is None:
            where = "outside the mesh" + (", which moves, in some runs" if self.moves else "")
            self.places.refuse(~found.inside, where)
        count, width = len(self.offsets), found.cells.shape[3]
        cells = (found.cells[..., None, :] + self.offsets[:, None]).reshape(
            *found.own.shape[:2], -1, width
        )
        own = (found.own[..., None] + self.offsets).reshape(cells.shape[:3])
        step = np.arange(len(self.masked))[:, None]
        shares = np.where(
            self.masked[step[..., None], cells], 0, found.shares.repeat(count, axis=2)
        )
        shares[abs(shares) < NEGLIGIBLE] = 0
        total = shares.sum(axis=3, keepdims=True)
        known = found.inside.repeat(count, axis=2) & ~self.masked[step, own] & (total[..., 0] > 0)
        among = np.searchsorted(self.support, cells).clip(max=len(self.support) - 1)
        return Blend(among, shares / np.where(total > 0, total, 1), known)
