"""``nirb explore``: a model as a page with sliders."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, check_output, working

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("model_file", metavar="MODEL", type=FILE)
@options.output("The HTML page to write.")
@click.option("--axes", type=(str, str), metavar="ACROSS UP", help="Draw only this section.")
@click.option(
    "--start",
    type=(str, str),
    multiple=True,
    metavar="NAME VALUE",
    help="Where a slider or menu starts. May be repeated.",
)
@click.option("--title", help="The page's heading.")
def explore(
    model_file: Path,
    output: Path,
    overwrite: bool,
    start: tuple[tuple[str, str], ...],
    **choices: Any,
) -> None:
    """Write a surrogate as one web page with sliders.

    The page needs no server and no network.

    Example: nirb explore model.nc -o sliders.html
    """
    import nirb_core as nirb
    from nirb_core.files.whole import written_whole

    from ..explorer import explore as write_page

    options.check_page(output)
    check_output(output, overwrite, [model_file])
    with working("Packing"), written_whole(output) as draft:
        write_page(nirb.load(model_file), draft, start=dict(start), **choices)
    click.echo(f"Wrote {output}. Open it in a browser.")
