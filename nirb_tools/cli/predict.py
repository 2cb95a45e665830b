"""``nirb predict``: fields for the rows of a table."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output, fields_of

if TYPE_CHECKING:
    import xarray as xr

    from nirb_core import MultiSurrogate


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@click.argument("table", type=FILE)
@options.output("The file to write: .nc, .csv, or .vtu, .vtr or .pvd for ParaView.")
@click.option("--field", "fields", multiple=True, help="Only this field. May be repeated.")
@click.option("--at", "points", type=FILE, help="Only at the points of this table, such as wells.")
@click.option("--time", "times", multiple=True, help="At this time or date. May be repeated.")
@click.option("--uncertainty", is_flag=True, help="Add one standard deviation of the error.")
@click.option("--extrapolate", is_flag=True, help="Allow values outside the model's ranges.")
def predict(
    model_file: Path,
    table: Path,
    output: Path,
    overwrite: bool,
    fields: tuple[str, ...],
    points: Path | None,
    **question: Any,
) -> None:
    """Predict the fields for each row of a table.

    A transient field comes at its stored times, unless --time or a column 'time' says otherwise.

    The table of --at has a column 'name', and columns such as x, y and z.

    Example: nirb predict model.nc cases.csv --at wells.csv -o results.csv
    """
    import nirb_core as nirb

    from ..files.result_tables import write_results
    from ..files.snapshot_files import write_blocks
    from ..files.snapshots import sample_coordinates
    from ..files.tables.kinds import read_points
    from .predictions import counted, predictions, read_cases

    if output.suffix not in (".nc", ".csv", ".vtu", ".vtr", ".pvd"):
        raise ValueError(f"{output} must end in .nc, .csv, .vtu, .vtr or .pvd.")
    check_output(output, overwrite, [model_file, table, points])
    loaded = nirb.load(model_file)
    model = nirb.MultiSurrogate(fields_of(loaded, fields), getattr(loaded, "clocks", None))
    if points:
        model = model.at(read_points(points, model))
    cases = read_cases(table, model)
    blocks = counted(predictions(model, cases, **question), len(cases))
    if output.suffix == ".nc":
        mesh = _mesh(model).coords
        write_blocks(output, (block.assign_coords(mesh) for block in blocks), cases, model.inputs)
    elif output.suffix == ".csv":
        write_results(output, blocks, sample_coordinates(cases, model.inputs))
    written = [output]
    if output.suffix in (".vtu", ".vtr", ".pvd"):
        written = _for_paraview(output, overwrite, blocks, cases.index.tolist(), _mesh(model))
    files = str(written[0]) + (f" and {len(written) - 1} more" if len(written) > 1 else "")
    click.echo(f"Wrote {files}: {', '.join(model)} for {len(cases)} row{'s' * (len(cases) > 1)}.")


def _mesh(model: MultiSurrogate) -> xr.Dataset:
    import xarray as xr

    return xr.merge(
        [field.attachments for field in model.values()], compat="override", join="exact"
    )


def _for_paraview(
    output: Path, overwrite: bool, blocks: Iterable[xr.Dataset], names: list[Any], mesh: xr.Dataset
) -> list[Path]:
    """Write the files, once it is clear that none would replace another, and list them."""
    import xarray as xr

    from ..files.paraview import by_mesh, vtk_files, write_vtk

    fields = xr.concat(list(blocks), "sample", coords="minimal", compat="override")
    files = by_mesh(output, fields.assign_coords(sample=names))
    for path, runs in files.items():
        for file in {path, *vtk_files(path, runs, mesh)}:
            check_output(file, overwrite)
    for path, runs in files.items():
        write_vtk(path, runs, mesh)
    return list(files)
