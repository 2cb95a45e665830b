"""From the analyses' options, such as ``--set spacing=800``, to the library's arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

import nirb_core as nirb
from nirb_core.analysis.per_field import Model, by_field, fields_of
from nirb_core.analysis.sampling import distributions, with_fixed

from ..files.tables.kinds import read_parameters, read_points
from ..reports.page import described
from . import options


def load_fields(path: Path, names: Sequence[str], at: Path | None = None) -> Model:
    """The named fields of a model file, or all. With a table ``at``, only at its places."""
    model = nirb.MultiSurrogate(options.fields_of(nirb.load(path), names))
    if at:
        model = model.at(read_points(at, model))
    return model if len(model) > 1 else next(iter(model.values()))


@dataclass(frozen=True)
class Assumptions:
    """What ``--set`` and ``--range`` say of a model's parameters."""

    model: nirb.Surrogate
    fixed: dict[str, Any]
    narrowed: list[nirb.Parameter]

    @classmethod
    def read(cls, model: Model, held: Sequence[str], ranges: Sequence[str]) -> Self:
        """Each text is ``NAME=VALUE``, or ``NAME=LOW:HIGH``."""
        first = next(iter(fields_of(model).values()))
        fixed = {p.name: _value(p, text) for p, text in _by_parameter(first, "--set", held)}
        return cls(
            first, fixed, [_range(*pair) for pair in _by_parameter(first, "--range", ranges)]
        )

    @property
    def keywords(self) -> dict[str, Any]:
        return {"fixed": self.fixed, "parameters": self.narrowed}

    def priors(self) -> list[nirb.Parameter]:
        """Every parameter's distribution in a calibration."""
        return distributions(self.model, self.model.inputs, self._own)

    def in_words(self, draws: Any = None, source: str = "") -> dict[str, str]:
        """How each parameter is drawn, perhaps from the ``draws`` in the file ``source``."""
        own, words = {p.name: p for p in self._own}, {}
        for p in self.model.training.distributions:
            if draws is None or p.name in own:
                words[p.name] = described(own.get(p.name, p))
            elif np.ptp(values := p.to_numbers(np.asarray(draws[p.name]))):
                words[p.name] = f"from {source}"
            else:
                words[p.name] = (
                    f"{described(replace(p, low=values[0], high=values[0]))} in {source}"
                )
        return words

    def read_draws(self, path: Path) -> xr.Dataset | pd.DataFrame:
        """A posterior, or a table with a column for each parameter that no option covers."""
        covered = {p.name for p in self._own}
        needed = [p for p in self.model.inputs if p.name not in covered]
        if path.suffix != ".nc":
            return read_parameters(path, needed).drop(columns="set", errors="ignore")
        with xr.open_dataset(path, engine="netcdf4") as file:
            if "log_posterior" not in file:
                raise ValueError(f"{path} is no posterior. 'nirb calibrate' writes one.")
            draws = file.load()
        if missing := [p.name for p in needed if p.name not in draws]:
            raise ValueError(f"{path} has no draws of {missing}. Give each a --set or a --range.")
        return draws

    @property
    def _own(self) -> list[nirb.Parameter]:
        return with_fixed(self.model, self.narrowed, self.fixed)


def per_field(model: Model, option: str, texts: Sequence[str]) -> dict[str, float]:
    """The numbers of an option such as ``--exceeds``, by field."""
    return {name: _number(option, text) for name, text in _by_field(model, option, texts).items()}


def with_errors(table: pd.DataFrame, model: Model, texts: Sequence[str]) -> pd.DataFrame:
    """The table, with ``--sigma`` wherever it has no error of its own."""
    observed = {name: one for name, one in fields_of(model).items() if name in table}
    if len(texts) == 1 and re.fullmatch(r"[^=]*%", texts[0]):  # A share suits any units.
        texts = [f"{name}={texts[0]}" for name in observed]
    table = table.copy()
    for name, text in _by_field(observed, "--sigma", texts).items():
        size: Any = _number("--sigma", text.removesuffix("%"))
        if not size > 0:
            raise ValueError(f"--sigma must be positive, not {text}.")
        if text.endswith("%") and observed[name].grid.units != "%":
            size = size / 100 * table[name].abs()
        table[f"{name}_sigma"] = table[f"{name}_sigma"].fillna(size)
    return table


def once_each(option: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict, in which no name may have been given twice."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{option} is given twice for {name!r}. Choose one.")
        found[name] = value
    return found


def _by_field(model: Model, option: str, texts: Sequence[str]) -> dict[str, str]:
    pairs: list[tuple[str, str]] = []
    for text in texts:
        name, named, value = (part.strip() for part in text.rpartition("="))
        if not named and len(fields := fields_of(model)) > 1:
            example = f"{option} {next(iter(fields))}={value}"
            raise ValueError(f"Say which of {', '.join(fields)} is meant, as in {example}.")
        pairs += by_field(model, option, {name: value} if named else value).items()
    return once_each(option, pairs)


def _by_parameter(
    model: nirb.Surrogate, option: str, texts: Sequence[str]
) -> list[tuple[nirb.Parameter, str]]:
    known, pairs = {p.name: p for p in model.inputs}, []
    for text in texts:
        name, named, value = (part.strip() for part in text.partition("="))
        if not named or name not in known:
            raise ValueError(
                f"{option} {text} must begin with a parameter's name and '='. The model's "
                f"parameters are {', '.join(known)}."
            )
        pairs.append((name, value))
    return [(known[name], value) for name, value in once_each(option, pairs).items()]


def _value(p: nirb.Parameter, text: str) -> Any:
    return text if p.choices else _number(f"--set {p.name}", text)


def _range(p: nirb.Parameter, text: str) -> nirb.Parameter:
    """It keeps its scale and the shape of its distribution."""
    if p.choices:
        raise ValueError(f"{p.name} has choices, and no range. Hold it at one with --set.")
    if text.count(":") != 1:
        raise ValueError(f"--range needs two numbers, as in {p.name}={p.low:g}:{p.high:g}.")
    low, high = (_number(f"--range {p.name}", end) for end in text.split(":"))
    return replace(p, low=low, high=high)


def _number(option: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text.replace("−", "-"))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{option} needs a number with a decimal point and no units, not {text!r}.")
