"""The ``nirb`` command. Each step imports what it needs when it runs, so that help is instant."""

from __future__ import annotations

import warnings
from typing import Any

import click

from ..book.commands import COMMANDS
from .analyses import calibrate, propagate, sobol
from .collection import collect
from .designs import sample
from .ensembles import run
from .examples import example
from .fitting import fit, tune
from .predict import predict
from .sliders import explore
from .validation import validate

#: The library's advice names its keywords. These are the options that stand for them.
OPTIONS = {
    "extrapolate=True": "--extrapolate",
    "offset=True": "--offset FIELD",
    "error a discrepancy": "error --discrepancy",
    "as sigma.": "with --sigma, or in a column of errors.",
    "max_steps": "--max-steps",
    "as parameters=[...]": "with --range",
    "give a table of draws": "give a table of draws as --posterior",
    'dates="day-first"': "--dates day-first",
    'dates="month-first"': "--dates month-first",
    "as start=": "with --start",
}


class Steps(click.Group):
    """Lists commands in the order of the work, and reports a refusal in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (ValueError, OSError, ImportError, MemoryError) as error:
                cause = " ".join(str(error).split()) or type(error).__name__
                for keyword, option in OPTIONS.items():
                    cause = cause.replace(keyword, option)
                raise click.ClickException(cause) from error


def _refuse_repeats(command: click.Command, args: list[str]) -> None:
    """Of an option that takes one value and is given twice, Click would keep the last."""
    parser = command.make_parser(click.Context(command, resilient_parsing=True))
    *_, given = parser.parse_args(list(args))
    for option in given:
        single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if single and given.count(option) > 1:
            raise ValueError(
                f"{option.opts[-1]} is given more than once, but takes one value. Choose one, or "
                "run the command once for each."
            )


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=Steps, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nirb-book")
def main() -> None:
    """Build a fast surrogate of a slow simulator, or build the book that teaches how.

    \b
    Example:
      nirb run study.yml -o snapshots.nc
      nirb fit snapshots.nc -o model.nc
      nirb validate model.nc snapshots.nc -o report.html
    """


_RUNS, _MODELS = (sample, run, collect), (fit, tune, validate, predict, explore)
for _command in (*_RUNS, *_MODELS, sobol, calibrate, propagate, example, *COMMANDS):
    main.add_command(_command)
