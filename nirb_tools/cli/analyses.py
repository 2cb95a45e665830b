"""Questions to a surrogate: ``sobol``, ``calibrate`` and ``propagate``."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output, working

if TYPE_CHECKING:
    import xarray as xr

    from nirb_core.analysis.per_field import Model

    from ..reports.page import Report


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    """The argument and the options that all three have."""
    decorators = (
        options.output("The NetCDF file to write. Its page goes beside it, as NAME.html."),
        click.option(
            "--field", "fields", multiple=True, help="Use only this field. May be repeated."
        ),
        click.option(
            "--set",
            "held",
            metavar="NAME=VALUE",
            multiple=True,
            help="Hold a parameter at this value. May be repeated.",
        ),
        click.option(
            "--range",
            "ranges",
            metavar="NAME=LOW:HIGH",
            multiple=True,
            help="Draw a parameter from this narrower range. May be repeated.",
        ),
        click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    )
    for decorate in reversed(decorators):
        command = decorate(command)
    return click.argument("model_file", metavar="MODEL", type=FILE)(command)


AT = click.option("--at", type=FILE, help="A table of places: answer for those, not for all cells.")


@click.command()
@_shared
@AT
@click.option("--samples", type=click.IntRange(64), default=8192, show_default=True)
@click.option(
    "--least-spread",
    metavar="[FIELD=]SIZE",
    multiple=True,
    help="Leave indices blank where the field's standard deviation is smaller than this.",
)
def sobol(
    model_file: Path,
    output: Path,
    overwrite: bool,
    fields: tuple[str, ...],
    held: tuple[str, ...],
    ranges: tuple[str, ...],
    seed: int,
    at: Path | None,
    samples: int,
    least_spread: tuple[str, ...],
) -> None:
    """Find which parameters cause a field's variance, and where.

    Example: nirb sobol model.nc --set spacing=800 -o sobol.nc
    """
    import nirb_core as nirb

    from ..reports.fields import sobol_report
    from .assumptions import Assumptions, load_fields, per_field

    _check_outputs(output, overwrite, [model_file, at])
    model = load_fields(model_file, fields, at)
    assumed = Assumptions.read(model, held, ranges)
    least = per_field(model, "--least-spread", least_spread)
    indices = nirb.sobol(
        model, samples, least_spread=least, seed=seed, progress=_on_terminal(), **assumed.keywords
    )
    _write(output, indices, model, sobol_report(indices, model, assumed.in_words()))


@click.command()
@_shared
@click.argument("table", type=FILE)
@click.option(
    "--sigma",
    metavar="[FIELD=]SIZE",
    multiple=True,
    help="The standard deviation of measurements that have none in the table, such as 0.5 or 10%.",
)
@click.option("--offset", metavar="FIELD", multiple=True, help="Allow this field an unknown datum.")
@click.option(
    "--discrepancy",
    type=(str, float, float),
    metavar="FIELD SIZE LENGTH",
    multiple=True,
    help="The simulator's own error: its standard deviation, and its correlation length.",
)
@click.option(
    "--dates",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read a date such as 01/02/2024.",
)
@click.option("--start", metavar="DATE", help="The date of the model's time 0.")
@click.option("--max-steps", type=click.IntRange(100), default=30_000, show_default=True)
def calibrate(
    model_file: Path,
    table: Path,
    output: Path,
    overwrite: bool,
    fields: tuple[str, ...],
    held: tuple[str, ...],
    ranges: tuple[str, ...],
    sigma: tuple[str, ...],
    offset: tuple[str, ...],
    discrepancy: tuple[tuple[str, float, float], ...],
    dates: str | None,
    start: str | None,
    **chain: Any,
) -> None:
    """Find the parameters that explain measurements.

    TABLE has a row for each place and time, with the coordinates and a column for each measured
    field. A cell may be empty, or a limit such as <0.001. A field's errors may stand in a column
    such as temperature_sigma.

    Example: nirb calibrate model.nc boreholes.csv --sigma temperature=0.5 -o posterior.nc
    """
    import nirb_core as nirb

    from ..files.boreholes import read_boreholes
    from ..reports.posterior import calibration_report
    from .assumptions import Assumptions, load_fields, once_each, with_errors

    _check_outputs(output, overwrite, [model_file, table])
    model = load_fields(model_file, fields)
    assumed = Assumptions.read(model, held, ranges)
    observed = with_errors(read_boreholes(table, model, dates=dates, start=start), model, sigma)
    errors: dict[str, Any] = {
        "offset": dict.fromkeys(offset, True),
        "discrepancy": once_each("--discrepancy", [(name, sizes) for name, *sizes in discrepancy]),
    }
    try:
        posterior = nirb.calibrate(
            model, observed, progress=_on_terminal(), **errors, **assumed.keywords, **chain
        )
    except nirb.NotConverged as cause:
        raise ValueError(cause) from cause
    _write(output, posterior, None, calibration_report(posterior, assumed.priors()))


@click.command()
@_shared
@AT
@click.option(
    "--posterior", type=FILE, help="Take the draws from 'nirb calibrate', or from a table."
)
@click.option(
    "--exceeds",
    metavar="[FIELD=]LIMIT",
    multiple=True,
    help="Add the probability of being above this limit. May be repeated for other fields.",
)
@click.option(
    "--quantile",
    "quantiles",
    type=click.FloatRange(0, 1),
    multiple=True,
    default=(0.05, 0.5, 0.95),
    show_default=True,
    help="May be repeated.",
)
@click.option("--samples", type=click.IntRange(1), help="How many draws to take.  [default: 1024]")
def propagate(
    model_file: Path,
    output: Path,
    overwrite: bool,
    fields: tuple[str, ...],
    held: tuple[str, ...],
    ranges: tuple[str, ...],
    seed: int,
    at: Path | None,
    posterior: Path | None,
    exceeds: tuple[str, ...],
    quantiles: tuple[float, ...],
    samples: int | None,
) -> None:
    """Find a field's uncertainty, and its chance to exceed a limit.

    The surrogate's own error is counted. For a transient field there are also the probabilities of
    having been above the limit at all times, and at any.

    Example: nirb propagate model.nc --posterior posterior.nc --exceeds 60 -o forecast.nc
    """
    import nirb_core as nirb

    from ..reports.fields import propagation_report
    from .assumptions import Assumptions, load_fields, per_field

    _check_outputs(output, overwrite, [model_file, at, posterior])
    if posterior and samples:
        raise ValueError("--posterior gives the draws, so it takes no --samples.")
    model = load_fields(model_file, fields, at)
    assumed = Assumptions.read(model, held, ranges)
    draws = assumed.read_draws(posterior) if posterior else None
    result = nirb.propagate(
        model,
        (samples or 1024) if draws is None else draws,
        quantiles=sorted(set(quantiles)),
        exceeds=per_field(model, "--exceeds", exceeds),
        seed=seed,
        progress=_on_terminal(),
        **assumed.keywords,
    )
    inputs = assumed.in_words(draws, posterior.name if posterior else "")
    _write(output, result, model, propagation_report(result, model, inputs))


def _on_terminal() -> bool:
    return sys.stderr.isatty()


def _check_outputs(output: Path, overwrite: bool, inputs: Iterable[Path | None]) -> None:
    if output.suffix != ".nc":
        raise ValueError(f"{output} must end in .nc. The page goes beside it, ending in .html.")
    for path in (output, output.with_suffix(".html")):
        check_output(path, overwrite, inputs)


def _write(output: Path, result: xr.Dataset, on_mesh_of: Model | None, report: Report) -> None:
    """The numbers go first, so that a figure that cannot be drawn does not cost them."""
    from nirb_core.analysis.per_field import fields_of
    from nirb_core.files.whole import written_whole

    for model in fields_of(on_mesh_of or {}).values():
        lacking = {k: c.variable for k, c in model.attachments.coords.items() if k not in result}
        result = result.assign_coords(lacking)
    page = output.with_suffix(".html")
    with written_whole(output) as draft:
        result.to_netcdf(draft)
        page.unlink(missing_ok=True)  # It would show the results that are being replaced.
    with working("Drawing"), written_whole(page) as draft:
        draft.write_text(report.html(), "utf-8")
    click.echo(f"{report}\nWrote {output} and {page}.")
