"""Where observations lie among a surrogate's cells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from ..points.coordinates import coordinates
from ..points.layout import place_names
from ..points.places import Places
from ..points.restriction import Restricted
from ..points.stencil import Stencil
from ..surrogate import Surrogate

#: An error of this share of the measurements' own changes no posterior visibly.
NEGLIGIBLE = 0.05


def locate(
    model: Surrogate,
    where: Mapping[str, np.ndarray],
    names: np.ndarray | None,
    sigma: np.ndarray,
    draws: np.ndarray,
) -> tuple[Surrogate, sparse.csr_array]:
    """A surrogate, and the matrix ``[point, cell]`` that interpolates its maps to the points.

    If the mesh moves among the prior's ``draws[draw, parameter]``, no such matrix holds for all
    of them. The surrogate is then one of the points, which searches each run's mesh.
    """
    if names is not None and _names_its_points(model, names):
        where = {**where, "point": names}
    given = pd.DataFrame({name: where[name] for name in _placing(model, where)})
    if given.columns.empty:
        _check_placed(model, [dim for dim, size in _sizes(model).items() if size > 1])
        return model, sparse.csr_array(np.ones((len(sigma), 1)))
    # A borehole that was measured many times is found only once.
    numbers = given.groupby(list(given), sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(numbers, return_index=True)[1]
    titles = first + 1 if names is None else [f"{names[at]}, observation {at + 1}" for at in first]
    table = given.iloc[first].set_axis(titles)
    coords = {str(name): column.to_numpy() for name, column in table.items()}
    stencil = Stencil.of(model, Places(np.array(titles), coords))
    _check_placed(model, [dim for dim in stencil.kept if _sizes(model)[dim] > 1])
    if not stencil.moves:
        return model, stencil.matrix()[numbers]
    if (matrix := _if_held_still(model, stencil, draws, NEGLIGIBLE * sigma.min())) is not None:
        return model, matrix[numbers]
    return model.at(table), sparse.eye_array(len(first), format="csr")[numbers]


def _if_held_still(
    model: Surrogate, stencil: Stencil, draws: np.ndarray, tolerance: float
) -> sparse.csr_array | None:
    """A fast path for a mesh whose shape is known, as when the wells' spacing is fixed.

    It is taken if one draw's matrix reads all draws' fields to within the ``tolerance``, even with
    the nodes misplaced by their own error.
    """
    mu, times = model.training.box.to_unit(draws, extrapolate=False), model.grid.times
    one = stencil.blend(mu[:1], times)
    if one.shares.shape[1] > 1 or not one.known.all():
        return None
    u = Restricted(model, stencil.support).reduced.predict(mu)
    for shifted in (None, *stencil.predicted):
        if not abs(stencil.blend(mu, times, shifted)(u) - one(u)).max() < tolerance:
            return None
    cells, shares = stencil.support[one.cells[0, 0]], one.shares[0, 0]
    rows, used = np.indices(cells.shape)[0], shares != 0
    return sparse.csr_array(
        (shares[used], (rows[used], cells[used])), (len(rows), model.grid.cells)
    )


def positions(model: Surrogate, where: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """``[point, coordinate]``, between which distances can be measured."""
    own = {name: full for name, full in place_names(model).items() if name in where}
    numeric = [name for name in own if where[name].dtype.kind in "iuf"]
    axes = [name for name in numeric if own[name] in model.grid.coords.indexes]
    cartesian = [name for name in numeric if name.removesuffix("_cell") in ("x", "y", "z")]
    others = [name for name in numeric if name not in model.grid.dims]
    on_a_grid = len(axes) == len(model.grid.dims) and "point" not in axes
    chosen = axes if on_a_grid else cartesian or axes or others
    return np.reshape([where[name] for name in chosen], (-1, count)).T


def _sizes(model: Surrogate) -> dict[str, int]:
    return dict(zip(model.grid.dims, model.grid.shape, strict=True))


def _names_its_points(model: Surrogate, names: np.ndarray) -> bool:
    points = model.grid.coords.indexes.get("point")
    return points is not None and bool(pd.Index(names).isin(points).all())


def _placing(model: Surrogate, where: Mapping[str, np.ndarray]) -> list[str]:
    """The coordinates that place the points. Others, such as lon beside x, only repeat them."""
    known, own = coordinates(model), place_names(model)
    present = [name for name in own if name in where]
    chosen: list[str] = []
    covered: set[str] = set()
    for group in (
        [name for name in present if own[name] in model.grid.dims],
        [name for name in present if name.removesuffix("_cell") in ("x", "y", "z")],
        present,
    ):
        new = [name for name in group if not set(known[own[name]].dims) <= covered]
        chosen += {own[name]: name for name in new}.values()
        covered |= {dim for name in new for dim in known[own[name]].dims}
    return chosen


def _check_placed(model: Surrogate, open_dims: list[str]) -> None:
    for dim in open_dims:
        own, known = place_names(model), coordinates(model)
        along = [k for k in own if known[own[k]].dims == (dim,) and not k.endswith("_cell")]
        others = [name for name in along if name != dim]
        wanted = f"the coordinates {others}, or " if others else ""
        raise ValueError(
            f"The observations of {model.grid.name or 'the field'} need {wanted}a coordinate "
            f"{dim!r}."
        )
