"""``nirb example``: small studies to try the command on."""

from __future__ import annotations

from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    pass


#: Each study's package, its folder there, and its files.
EXAMPLES = {
    "spring": (
        "nirb_tools",
        "example",
        "spring.py input.toml study.yml cases.csv boreholes.csv places.csv truth.csv",
    ),
    "doublet": ("nirb_cases", "doublet", "study.yml doublet.prj run.py mesh.py boreholes.csv"),
}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--study", type=click.Choice(list(EXAMPLES)), default="spring", show_default=True)
def example(folder: Path, study: str) -> None:
    """Write a small study to try these steps on.

    The hot spring has a solver, its input template, a manifest, and tables of cases, boreholes and
    places. Its solver needs scikit-fem and meshio. The geothermal doublet has a table of boreholes
    too, and needs ogs (OpenGeoSys) and meshio.

    Example: nirb example spring
    """
    package, inside, files = EXAMPLES[study]
    source, names = resources.files(package) / inside, files.split()
    if taken := [name for name in names if (folder / name).exists()]:
        raise ValueError(f"{folder / taken[0]} exists. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_bytes((source / name).read_bytes())
    click.echo(f"Wrote {', '.join(str(folder / name) for name in names)}.")
