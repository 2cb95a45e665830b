"""What every chapter uses to put the results of its run on the page."""

from __future__ import annotations

import html
import io
import json
import math
import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import pooch
import xarray as xr
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from PIL import Image as Pillow

import nirb_core as nirb

from ..figures import use_style
from ..files.strict_yaml import load_yaml
from ..runner.manifest import current_profile

#: Animations and interactive pages, as seen from the folder of the notebooks.
ASSETS = "../book/_static"
#: This environment variable is set while the book is built. See :func:`expect`.
STRICT = "NIRB_STRICT_CLAIMS"

_started = time.perf_counter()
_warned: list[Warning | str] = []
_show_warning = warnings.showwarning


def begin() -> None:
    """Start a chapter: set the figures' style and start the clock."""
    global _started
    _started = time.perf_counter()
    use_style()
    pooch.get_logger().setLevel("WARNING")  # A download is no result.
    warnings.showwarning = _quote_warning


def end() -> None:
    """State the profile and the run time. The book shows this under the chapter's title."""
    size = "each study at full size" if full() else "each study on a coarse grid, with few runs"
    text = (
        f"**{current_profile().capitalize()} profile** ({size}). "
        f"This page ran in {duration(time.perf_counter() - _started)}, "
        "not counting simulations that were already cached."
    )
    display(Markdown(text), metadata={"nirb": "run"})


def full() -> bool:
    """Whether this is the full profile."""
    return current_profile() == "full"


def _quote_warning(
    message: Warning | str, category: type[Warning], *where: Any, **more: Any
) -> None:
    """The library's advice is part of the lesson. Any other warning fails the build."""
    if issubclass(category, nirb.FewSnapshotsWarning):
        if not _warned:  # Once a chapter makes the point.
            say(f"> *The library warns:* {message}")
        _warned.append(message)
    else:
        _show_warning(message, category, *where, **more)


def say(text: str) -> None:
    """Show a paragraph of Markdown that was built from the run."""
    display(Markdown(text))


def expect(holds: Any, claim: str) -> None:
    """Test a claim that the fixed text makes about the run.

    If it is false, the book's build fails. A student who changed a value gets a note instead.
    """
    if holds:
        return
    if os.environ.get(STRICT):
        raise AssertionError(f"The text says that {claim}, but this run does not show it.")
    say(
        f"> **Your run differs from the text.** With the book's values, {claim}. Here it is not so."
    )


def manifest(study: str) -> None:
    """Show the manifest of one of the book's studies."""
    text = (resources.files("nirb_data") / f"{study}.yml").read_text("utf-8")
    say(f"```yaml\n{text}```")


def sci(value: Any, digits: int = 2) -> str:
    """A number to some significant digits, with a power of ten if it is very small or large."""
    value = float(f"{float(value):.{digits - 1}e}")
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    exponent = math.floor(math.log10(abs(value)))
    if -3 <= exponent < 6:
        return f"{value:,.{max(0, digits - 1 - exponent)}f}".replace("-", "−")
    power = str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value / 10.0**exponent:.{digits - 1}f} × 10{power}".replace("-", "−")


def duration(seconds: Any) -> str:
    """A span of time, in the unit that suits it."""
    units = ((2 * 86400, 86400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s"))
    for least, size, name in (*units, (1e-3, 1e-3, "ms")):
        if seconds >= least:
            return f"{sci(seconds / size)} {name}"
    return f"{sci(seconds / 1e-6)} µs"


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """What a call returns, and the CPU time in seconds that it takes."""
    start = time.process_time()
    for _ in range(repeats):
        result = call()
    return result, (time.process_time() - start) / repeats


def table(columns: pd.DataFrame | Mapping[str, Any]) -> None:
    """Show a table. An index that does more than count the rows becomes its first column."""
    say(_markdown(pd.DataFrame(columns)))


def table_of_rows(rows: Mapping[Any, Mapping[str, Any]]) -> None:
    """Show a table from its rows, by name."""
    table(pd.DataFrame([{k: _cell(v) for k, v in r.items()} for r in rows.values()], list(rows)))


def errors(reports: Mapping[Any, xr.Dataset]) -> None:
    """Show the results of ``validate``, one row a surrogate."""
    units = next(iter(reports.values())).rmse.units
    units = f" ({units})" * (units not in ("", "1"))
    names = {
        "rmse": f"RMSE{units}",
        "truncation_rmse": "of which truncation",
        "regression_rmse": "of which regression",
        "max_error": f"largest error{units}",
        "scaled_mse": "scaled MSE",
    }
    table_of_rows({k: {name: r[key] for key, name in names.items()} for k, r in reports.items()})


def compare(paper: str, rows: Mapping[str, tuple[Any, Any, str]]) -> None:
    """Show the paper's value, ours and a verdict. The book's reproduction page collects them."""
    columns = [f"paper ({paper})", "this book", "verdict"]
    text = _markdown(
        pd.DataFrame([[*map(_cell, row)] for row in rows.values()], list(rows), columns)
    )
    display(Markdown(text), metadata={"nirb": "comparison"})


@dataclass(frozen=True)
class Finding:
    """One of a paper's results beside ours, with the ``rule`` by which ``holds`` was computed.

    ``statement`` must make sense without the chapter. ``why`` is shown if the finding differs.
    """

    statement: str
    paper: Any
    ours: Any
    rule: str
    holds: Any
    why: str = ""

    @classmethod
    def number(
        cls, statement: str, paper: Any, ours: Any, factor: float = 1.5, why: str = ""
    ) -> Finding:
        """A positive number, which is reproduced if ours is within a factor of the paper's."""
        rule = f"within a factor of {factor:g}"
        return cls(statement, paper, ours, rule, near(ours, paper, factor), why)

    @property
    def verdict(self) -> str:
        if self.holds:
            return "reproduced"
        return f"differs: {self.why}" if self.why else "differs"


def findings(paper: str, rows: Sequence[Finding]) -> None:
    """Show a paper's findings beside ours. The book's reproduction page collects them."""
    columns = ["finding", f"paper ({paper})", "this book", "rule", "verdict"]
    cells = [[*map(_cell, (r.statement, r.paper, r.ours, r.rule, r.verdict))] for r in rows]
    text = _markdown(pd.DataFrame(cells, columns=columns))
    display(Markdown(text), metadata={"nirb": "comparison"})


def set_ups(paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    """Show the paper's choices beside ours, such as grids and run counts. They get no verdict."""
    _side_by_side("set-up", paper, rows)


def timings(paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    """Show the paper's costs beside ours. Solvers and computers differ, so they get no verdict."""
    _side_by_side("cost", paper, rows)


def _side_by_side(role: str, paper: str, rows: Mapping[str, tuple[Any, Any]]) -> None:
    cells = [[name, *map(_cell, row)] for name, row in rows.items()]
    text = _markdown(pd.DataFrame(cells, columns=[role, f"paper ({paper})", "this book"]))
    display(Markdown(text), metadata={"nirb": role})


def verdict(agrees: Any, otherwise: str) -> str:
    """The verdict on one of a paper's results, with the reason if ours differs."""
    return "reproduced" if agrees else f"differs: {otherwise}"


def near(ours: Any, theirs: Any, factor: float = 1.5) -> bool:
    """Whether two positive numbers are within a factor of each other."""
    return bool(1 / factor <= ours / theirs <= factor)


def _markdown(frame: pd.DataFrame) -> str:
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=frame.index.name or "")
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def _cell(value: Any) -> str:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "" if math.isnan(value) else sci(value, 3)
    return "" if value is None else str(value).replace("|", "&#124;")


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


def published(study: str) -> dict[str, Any]:
    """Numbers typed from publications, with their sources."""
    return load_yaml(Path(str(resources.files("nirb_data") / "published" / f"{study}.yml")))


def asset(name: str) -> Path:
    """Where to write an animation or an interactive page."""
    Path(ASSETS).mkdir(parents=True, exist_ok=True)
    return Path(ASSETS, name)


def measured(name: str) -> dict[str, Any]:
    """Results of a benchmark that is too slow to run with the book, with its hardware."""
    return json.loads((resources.files("nirb_data") / "measured" / f"{name}.json").read_bytes())


def embed(name: str, caption: str, *, alt: str, height: int = 640) -> None:
    """Show an image or an HTML page that was written to :func:`asset`."""
    source, alt = html.escape(f"{ASSETS}/{name}"), html.escape(alt)
    if name.endswith(".html"):
        element = (
            f'<iframe class="explorer" src="{source}" title="{alt}" loading="lazy" width="100%" '
            f'height="{height}" style="border: 0"></iframe>'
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
