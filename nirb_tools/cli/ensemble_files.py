"""What ``run`` and ``collect`` share: the table of runs that they read, and the file they write."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from nirb_core import Parameter

    from ..files.stacking import Runs


def read_runs(
    table: Path, parameters: Sequence[Parameter], names: Sequence[str] = ()
) -> pd.DataFrame:
    """A table of runs, with a warning for values that the manifest's ranges do not hold."""
    from nirb_core.labels.ranges import Box

    from ..files.tables.kinds import read_parameters, read_undescribed
    from ..runner.manifest import check_parameter_name

    design = read_parameters(table, parameters) if parameters else read_undescribed(table, names)
    for name in design.columns.drop("set", errors="ignore"):
        check_parameter_name(name)
    for p in parameters:
        outside = design.index[~Box.of([p]).holds(p.to_numbers(design[[p.name]]))[:, 0]]
        if len(outside):
            warnings.warn(
                f"{p.name} is outside its range, {p.low:g} to {p.high:g}, in {len(outside)} of "
                f"the runs, first in run {outside[0]}.",
                stacklevel=2,
            )
    return design


def write_runs(
    output: Path,
    runs: Runs,
    design: pd.DataFrame,
    parameters: Sequence[Parameter],
    left_out: list[str],
    failed: dict[str, dict[str, Any]] | None = None,
) -> None:
    """Write the snapshot file, and say what it holds."""
    from tqdm import tqdm

    from nirb_core.labels.mesh import is_moving

    from ..files.resampling_errors import in_words
    from ..files.snapshot_files import open_snapshots, write_snapshots

    design = design.loc[~design.index.astype(str).isin(left_out)]

    def counted() -> Iterable[xr.Dataset]:
        return tqdm(runs(), "Writing", len(design), unit="run", leave=False, delay=1)

    write_snapshots(output, counted, design, parameters, left_out, failed)
    click.echo(f"Wrote {output}: {count_runs(design)}.")
    with open_snapshots(output)[0] as written:
        for name, field in written.drop_vars("run_seconds", errors="ignore").data_vars.items():
            sizes = " x ".join(f"{n} {dim}" for dim, n in field.sizes.items() if dim != "sample")
            units = f" ({field.attrs['units']})" if field.attrs.get("units") else ""
            told = filter(None, [sizes or "one number", in_words(field)])
            click.echo(f"  {name}{units}: {', '.join(told)}")
        if moving := [str(name) for name, coord in written.coords.items() if is_moving(coord)]:
            click.echo(
                f"The mesh moves from run to run: the file has each one's {', '.join(moving)}."
            )
    if left_out:
        click.echo(f"Left out: {', '.join(left_out)}")


def count_runs(table: pd.DataFrame) -> str:
    """Words such as "30 training and 6 validation runs"."""
    if "set" not in table:
        return f"{len(table)} runs"
    training = (table["set"] == "training").sum()
    return f"{training} training and {len(table) - training} validation runs"
