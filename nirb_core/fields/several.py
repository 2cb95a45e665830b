"""Several fields of the same runs as one model. Each keeps its own modes, units and errors."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..files.writing import write_fields
from ..labels.parameters import Parameter
from ..labels.summary import list_parameters, summarise
from ..points.layout import place_names
from ..points.places import Places
from ..surrogate import Surrogate
from .clocks import asks_for_time, on_own_times, without_time


class MultiSurrogate(Mapping[str, Surrogate]):
    """A :class:`Surrogate` for each field, by its name: ``model["temperature"]``.

    :func:`fit` makes one from a Dataset. Models of the same parameters can also be joined by hand,
    as ``MultiSurrogate({"head": one, "flux": other})``. ``clocks`` gives, for fields with times of
    their own, the name that their dimension ``time`` has in a Dataset.
    """

    def __init__(
        self, fields: Mapping[str, Surrogate], clocks: Mapping[str, str] | None = None
    ) -> None:
        if not fields or not all(isinstance(model, Surrogate) for model in fields.values()):
            raise ValueError("A MultiSurrogate needs one Surrogate or more, each under its name.")
        (first, reference), *others = fields.items()
        for name, model in others:
            if model.inputs != reference.inputs:
                raise ValueError(
                    f"The fields {first!r} and {name!r} differ in their parameters, or in the "
                    "order or the ranges of those. Fit both to the same runs."
                )
        self._fields, self._first, self.clocks = dict(fields), reference, dict(clocks or {})

    def __getitem__(self, name: str) -> Surrogate:
        if name not in self._fields:
            raise KeyError(f"The model has no field {name!r}, only {', '.join(self)}.")
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        """The parameters, with their ranges and distributions. All fields share them."""
        return self._first.inputs

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters' names."""
        return self._first.parameters

    @property
    def training_values(self) -> np.ndarray:
        """The training runs' parameters ``[run, parameter]``."""
        return self._first.training_values

    def predict(self, query: Any, extrapolate: bool = False) -> xr.Dataset:
        """All fields, for a query as :meth:`Surrogate.predict` takes it.

        Each comes at its own stored times, unless the query has a ``time``. That then holds for
        all fields that have times.
        """
        return self._answer(Surrogate.predict, query, extrapolate)

    def uncertainty(self, query: Any, extrapolate: bool = False) -> xr.Dataset:
        """One standard deviation of :meth:`predict`'s error, for each field in its own units."""
        return self._answer(Surrogate.uncertainty, query, extrapolate)

    def at(self, points: Any = None, /, **coordinates: Any) -> "MultiSurrogate":
        """Each field at these places: see :meth:`Surrogate.at`.

        A field that has none of their coordinates, such as a single number, stays as it is.
        """
        known = {name: place_names(model) for name, model in self.items()}
        table = Places.read(points, coordinates, set().union(*known.values())).table()

        def one(name: str, model: Surrogate) -> Surrogate:
            own = [column for column in table if column in known[name]]
            return model.at(table[own]) if own else model

        return MultiSurrogate(self._each(one), self.clocks)

    @property
    def cross_validation(self) -> dict[str, xr.Dataset]:
        """Each field's :attr:`Surrogate.cross_validation`, by its name."""
        return self._each(lambda name, model: model.cross_validation)

    def validate(self, runs: xr.Dataset, allow_training: bool = False) -> dict[str, xr.Dataset]:
        """Each field's :meth:`Surrogate.validate`, by its name."""
        return self._each(lambda name, m: m.validate(self.field_of(runs, name), allow_training))

    def coverage(self, runs: xr.Dataset) -> dict[str, xr.Dataset]:
        """Each field's :meth:`Surrogate.coverage`, by its name."""
        return self._each(lambda name, model: model.coverage(self.field_of(runs, name)))

    def field_of(self, runs: xr.Dataset, name: str) -> xr.DataArray:
        """One field of simulated runs, as its own surrogate takes it."""
        if not isinstance(runs, xr.Dataset) or name not in runs.data_vars:
            raise ValueError(f"The runs must be a Dataset with the fields {', '.join(self)}.")
        return on_own_times(runs[name], self.clocks.get(name, "time"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all fields to one NetCDF file, whole or not at all."""
        write_fields(path, self._fields, self.clocks)

    def _each(self, work: Callable[[str, Surrogate], Any]) -> dict[str, Any]:
        results = {}
        for name, model in self.items():
            with naming(name):
                results[name] = work(name, model)
        return results

    def _answer(self, ask: Callable[..., Any], query: Any, extrapolate: bool) -> xr.Dataset:
        units = {model.grid.time_units for model in self.values() if model.grid.transient}
        timed = bool(units) and asks_for_time(query)
        if timed and len(units - {""}) > 1:
            numbers = pd.api.types.is_numeric_dtype(np.asarray(query["time"]))
            if numbers or not all(" since " in text for text in units):
                raise ValueError(
                    f"The fields count time differently, in {sorted(units)}, so one time cannot "
                    "hold for all. Ask each field by itself."
                )
        steady = without_time(query) if timed else query

        def one(name: str, model: Surrogate) -> xr.DataArray:
            field = ask(model, query if model.grid.transient else steady, extrapolate)
            return (
                field if timed or name not in self.clocks else field.rename(time=self.clocks[name])
            )

        fields = [field.rename(name) for name, field in self._each(one).items()]
        return xr.merge(
            fields, compat="override", join="outer", combine_attrs="override"
        ).drop_attrs(deep=False)

    def __repr__(self) -> str:
        fields = (summarise(model, with_parameters=False) for model in self.values())
        heading = f"Surrogates of {', '.join(self)}\n{list_parameters(self.inputs)}"
        return "\n\n".join([heading, *fields])


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Say which field a refusal is about."""
    try:
        yield
    except ValueError as cause:
        raise ValueError(f"Field {field!r}: {cause}") from cause
