"""The entrance: turn a user's keywords into a recipe, and follow it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, overload

import xarray as xr

from .fidelity.fitting import check_defaults, fit_with_coarse
from .fields.fitting import fit_fields
from .fields.moving import fit_positions
from .fields.several import MultiSurrogate
from .gaussian_process import GaussianProcess
from .labels.checks import check_choice
from .labels.keywords import Keywords
from .labels.mesh import to_keep
from .labels.runs import Runs
from .networks.fronts import FrontRecipe
from .networks.plain import PlainRecipe
from .recipe import Recipe, Truncation
from .regression import Trainer
from .regressors import regressor_named
from .screening.columns import sample_columns
from .screening.refusal import refuse_bad_runs
from .surrogate import Surrogate
from .time_layouts import LAYOUTS, Steady, TimeLayout
from .times.choice import choose_interpolation
from .transforms.choice import choose_transform
from .tuning.scales import choose_scales

PAPER_TOLERANCE = 1e-4
#: The most modes that are kept by default if they are maps. There may be thousands of snapshots.
MOST_MAPS = 100


@overload
def fit(field: xr.DataArray, **keywords: Any) -> Surrogate: ...
@overload
def fit(field: xr.Dataset, **keywords: Any) -> MultiSurrogate: ...
def fit(  # type: ignore[misc]
    field: xr.DataArray | xr.Dataset,
    *,
    regressor: str = "gp",
    settings: dict[str, Any] | None = None,
    tolerance: float | None = None,
    modes: int | None = None,
    transform: str | float | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    weights: Any = None,
    static: Any = None,
    time_layout: str | None = None,
    scales: Mapping[str, str] | None = None,
    recipe: str | None = None,
    basis: str | None = "pod",
    keep: Iterable[Any] = (),
    seed: int = 0,
    attachments: xr.Dataset | None = None,
    coarse: xr.DataArray | Surrogate | None = None,
) -> Surrogate | MultiSurrogate:
    """Build a surrogate of one field of a snapshot set, or of every field of a Dataset.

    Parameters
    ----------
    field
        The training runs, along the dimension ``sample``. Every numeric coordinate on ``sample``
        is a parameter, a dimension ``time`` is time, and all others are space. NaN masks cells, and
        must be the same in every run. A field opened lazily from a file is read in blocks.
        Text on ``sample`` is a parameter if it has the attribute ``choices``, or if the field
        depends on it. A coordinate such as ``x(sample, node)`` moves, and is predicted too.
        For a Dataset, a keyword may be given by field, as ``transform={"salinity": "log"}``.
    regressor
        ``"gp"`` (Gaussian process), ``"nn"`` (Keras network), ``"rbf"`` or ``"polynomial"``.
    settings
        Keywords for that regressor's ``fit``.
    tolerance, modes
        Keep the fewest modes that reproduce the training runs to this relative error, or keep this
        many. With neither, modes are kept until the rest is small beside the regression's error,
        as a quick Gaussian process estimates it.
    transform
        ``"none"``, ``"log"`` or a power such as 0.25: the POD and the regressor then work on that
        of the field. The default Gaussian process chooses it, unless ``tolerance``, ``modes`` or
        ``static`` is given. Every result but the modes is in the field's own units.
    bounds
        ``(low, high)``, which no prediction crosses. Either may be None. By default they are the
        extremes on which the training runs rest, unless ``transform="none"``.
    weights
        How much each cell counts in the POD, such as its volume: a DataArray over some of the
        field's dimensions, or an array of the shape of space.
    static
        What to remove first: ``"mean"`` (the default), ``"initial"``, ``"none"``, or a map.
    time_layout
        ``"trajectories"``: a run's whole history is one snapshot. ``"maps"``: each stored time is
        one, and has coefficients of its own. ``"input"``: the same, with time as an input of the
        regressor. The default is trajectories. But where those hardly compress, as with a moving
        front, a network tries ``"input"``, unless ``tolerance``, ``modes`` or a static map is
        given. The model's summary shows the choice.
    scales
        ``"linear"`` or ``"log"`` for some parameters, by name: the scale on which the regressor
        sees them. The default Gaussian process chooses the rest by how the field responds, and the
        summary shows any change. Otherwise they stay on the scale of their distributions.
    recipe
        ``"paper"`` follows Degen et al.: remove the initial condition (nothing from a steady
        field), scale by min-max, and take one spatial POD over all runs and times, by default to a
        tolerance of 1e-4. A network takes time as an input.
    basis
        ``None`` skips the POD: a plain network then maps the parameters straight to every cell.
    keep
        The names of runs to trust. A run that contradicts the others and bears the mark of a fault,
        such as a fill value or other units, is otherwise refused by name.
    seed
        Fixes a network's first weights, and the folds behind the error bars.
    attachments
        Arrays to keep with the model and in its file, such as a mesh's connectivity.
    coarse
        A cheaper simulator's field, or its surrogate: the same parameters, with its own runs, grid
        and times. ``field`` then needs only a few runs, which correct it. If left-out runs show no
        clear gain, it is not used, with a warning.
    """
    if isinstance(field, xr.Dataset):  # That comes back here for each field, with its keywords.
        return fit_fields(fit, **locals())
    keywords = Keywords(regressor, dict(settings or {}), tolerance, modes, recipe, basis, seed)
    if coarse is not None:  # That fits each simulator's runs alone, and then joins the two.
        check_defaults(keywords, static, time_layout)
        of_field = {"transform": transform, "bounds": bounds, "weights": weights, "keep": keep}
        others = {"scales": scales, "seed": seed, "attachments": attachments}
        return fit_with_coarse(fit, field, coarse, **of_field, **others)
    runs = Runs.read(field, weights)
    runs = prepare(runs, keywords, static, transform, bounds, dict(scales or {}), keep)
    model, cross_validation = choose_recipe(runs, keywords, static, time_layout).fit(runs)
    mesh, positions = to_keep(attachments), fit_positions(fit, runs.field, attachments)
    return Surrogate(model, cross_validation, runs.summary, keywords, mesh, positions)


def prepare(
    runs: Runs,
    keywords: Keywords,
    static: Any,
    transform: str | float | None,
    bounds: tuple[float | None, float | None] | None,
    scales: dict[str, str],
    keep: Iterable[Any],
) -> Runs:
    """Refuse bad runs, and choose the scales on which the field and the parameters are seen."""
    columns = sample_columns(runs)  # Some of the cells are enough for all of this.
    refuse_bad_runs(runs, columns, keep)

    default_process = keywords.regressor == "gp" and keywords.recipe is None
    # A tolerance, a number of modes or a static part would mean something else for a root.
    in_own_units = any(given is not None for given in (keywords.tolerance, keywords.modes, static))
    if keywords.recipe == "paper" and transform is None:
        transform = "none"
    try_roots = default_process and not in_own_units
    chosen = choose_transform(runs.with_scales(scales), columns, transform, bounds, try_roots)
    runs = replace(runs, transform=chosen)

    if default_process:
        scales = choose_scales(runs, chosen.forward(columns), scales)
    return runs.with_scales(scales)


def choose_recipe(runs: Runs, keywords: Keywords, static: Any, time_layout: str | None) -> Recipe:
    """Settle whatever the keywords leave open. Nothing later asks which recipe it follows."""
    paper, network = keywords.recipe == "paper", keywords.regressor == "nn"
    layout = _choose_layout(runs, time_layout, paper, network)
    if static is None and paper:
        static = "initial" if runs.summary.grid.transient else "none"
    elif static is None:
        static = "mean"

    truncation_given = keywords.modes is not None or keywords.tolerance is not None
    if truncation_given:
        truncation = Truncation(keywords.modes, keywords.tolerance)
    elif paper:
        truncation = Truncation(tolerance=PAPER_TOLERANCE)
    elif layout.name in ("maps", "input"):
        truncation = Truncation(at_most=MOST_MAPS)
    else:
        truncation = Truncation()

    kind, settings = regressor_named(keywords.regressor, keywords.settings), keywords.settings
    if kind is GaussianProcess and layout.name == "maps":
        settings = settings | {"outputs_per_mode": len(layout.times)}
    trainer, min_max = Trainer(kind, settings, keywords.seed), paper

    if keywords.basis is None:
        return PlainRecipe(layout, static, min_max, truncation, trainer)
    # A number of modes, a tolerance or a static map would mean something else in another layout.
    free_to_switch = time_layout is None and not truncation_given and isinstance(static, str)
    if network and free_to_switch and layout.name == "trajectories":
        return FrontRecipe(layout, static, min_max, truncation, trainer, maps=MOST_MAPS)
    return Recipe(layout, static, min_max, truncation, trainer)


def _choose_layout(runs: Runs, name: str | None, paper: bool, network: bool) -> TimeLayout:
    grid = runs.summary.grid
    if not grid.transient:
        check_choice("For a steady field, time_layout", name, (None, "steady"))
        return Steady(grid.times)
    if name is None and paper:
        name = "input" if network else "maps"
    elif name is None:
        name = "trajectories"
    check_choice("time_layout", name, ("trajectories", "maps", "input"))
    if paper and name == "input":  # The papers' network takes time as it is.
        return LAYOUTS[name](grid.times)
    return LAYOUTS[name](grid.times, choose_interpolation(runs))
