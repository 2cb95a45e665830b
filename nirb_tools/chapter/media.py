"""Figures, animations and interactive pages."""

import html
import io
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from PIL import Image as Pillow

import nirb_core as nirb

#: The folder beside the notebooks that holds their animations and interactive pages.
ASSETS = "assets"
#: JupyterLab hides a stored page until the notebook is trusted. The rendered book drops this hint.
TRUST_HINT = (
    "<p><small>If nothing shows above, run this cell, or choose <em>Trust Notebook</em> "
    "in JupyterLab's command palette (Ctrl+Shift+C).</small></p>"
)


def png(figure: Figure) -> bytes:
    """Close a figure and return it as a PNG of 256 colours, a third of the usual size."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", bbox_inches="tight", pil_kwargs={"compress_level": 0})
    plt.close(figure)
    image = Pillow.open(drawn).convert("RGB")
    image.quantize(method=Pillow.Quantize.MAXCOVERAGE, kmeans=1000).save(
        packed, "png", optimize=True
    )
    return packed.getvalue()


def show(figure: Figure, caption: str, *, alt: str) -> None:
    """Show a figure with its caption, and with words for readers who cannot see it."""
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    display(Image(png(figure), alt=alt), metadata={"nirb": "figure", "alt": alt})
    display(Markdown(caption), metadata={"nirb": "caption"})


def asset(name: str) -> Path:
    """Where to write an animation or an interactive page."""
    Path(ASSETS).mkdir(parents=True, exist_ok=True)
    return Path(ASSETS, name)


def embed(name: str, caption: str, *, alt: str, height: int = 640) -> None:
    """Show an image or an HTML page that was written to :func:`asset`."""
    if not asset(name).exists():  # A notebook that was downloaded alone gets the book's own copy.
        asset(name).write_bytes((resources.files("nirb_notebooks") / ASSETS / name).read_bytes())
    source, alt = html.escape(f"{ASSETS}/{name}"), html.escape(alt)
    if name.endswith(".html"):
        element = (
            f'<iframe class="explorer" src="{source}" title="{alt}" loading="lazy" width="100%" '
            f'height="{height}" style="border: 0"></iframe>{TRUST_HINT}'
        )
    else:
        element = f'<img src="{source}" alt="{alt}" style="max-width: 100%">'
    display(HTML(f"<div>{element}</div>"))
    display(Markdown(" ".join(caption.split())), metadata={"nirb": "caption"})


def explorer(model: nirb.Surrogate, name: str, **options: Any) -> None:
    """Show a surrogate with live sliders. ``options`` go to :func:`nirb_tools.explore`."""
    from .. import explore

    path = asset(f"{name}.html")
    path.unlink(missing_ok=True)
    explore(model, path, max_bytes=700_000, **options)
    embed(
        path.name,
        "The surrogate itself, running in your browser. Move a slider and the map follows.",
        alt=f"Sliders for the surrogate of {model.grid.name}",
    )
