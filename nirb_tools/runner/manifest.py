"""A study's manifest: its parameters, its forward model, and how many runs to make."""

from __future__ import annotations

import difflib
import os
import re
import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
import pydantic
from pydantic import Discriminator, Field, JsonValue, Tag

import nirb_core as nirb

from ..files.strict_yaml import load_yaml

PROFILES = ("quick", "full")
MAX_PARAMETERS = 1_000
MAX_RUNS = 100_000
#: Names that snapshot sets and parameter tables use for something else.
RESERVED = ("sample", "time", "run", "set", "run_seconds", "manifest_folder")

#: For each kind of parameter, the keys that it needs and those that it may have.
KINDS: list[tuple[set[str], set[str]]] = [
    ({"range"}, {"scale", "distribution", "integer"}),
    ({"mean", "deviation"}, {"scale"}),
    ({"choices"}, set()),
]

Count = Annotated[int, Field(ge=0, le=MAX_RUNS, strict=True)]
Seed = Annotated[int, Field(ge=0, strict=True)]
Number = Annotated[float, Field(strict=True)]


def check_parameter_name(name: str) -> None:
    """Refuse a name that cannot be a keyword, a column and a coordinate all at once."""
    if name.lower() in RESERVED or not name.isidentifier():
        raise ValueError(
            f"{name!r} cannot name a parameter: use letters, digits and underscores, and none of "
            f"{', '.join(RESERVED)}."
        )


class Section(pydantic.BaseModel):
    """A part of a manifest. A key that it does not know is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Range(Section):
    """One entry under ``parameters``. See :class:`nirb_core.Parameter`."""

    range: tuple[Number, Number] | None = None
    mean: Number | None = None
    deviation: Number | None = None
    choices: list[JsonValue] | None = None
    integer: Annotated[bool, Field(strict=True)] = False
    scale: Literal["linear", "log"] = "linear"
    distribution: Literal["uniform", "normal"] = "uniform"
    units: str = ""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _switch(cls, entry: Any) -> Any:
        return {"choices": [False, True]} if str(entry).lower() == "switch" else entry

    @pydantic.model_validator(mode="after")
    def _of_one_kind(self) -> Range:
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        if self.distribution == "normal" and "mean" in given:
            given.remove("distribution")
        for needed, allowed in KINDS:
            if needed <= given:
                if odd := given - needed - allowed - {"units"}:
                    raise ValueError(f"{min(odd)!r} does not go with {max(needed)!r}")
                return self
        raise ValueError("give 'range', or 'mean' and 'deviation', or 'choices'")

    def parameter(self, name: str) -> nirb.Parameter:
        if self.range is not None:
            described = self.scale, self.distribution, self.units
            return nirb.Parameter(name, *self.range, *described, integer=self.integer)
        if self.mean is not None and self.deviation is not None:
            return nirb.Parameter.normal(name, self.mean, self.deviation, self.scale, self.units)
        choices: Any = self.choices  # The parameter refuses what cannot be a choice.
        return nirb.Parameter.categorical(name, choices, self.units)


class Seeds(Section):
    training: Seed = 1
    validation: Seed = 2


class Profile(Section):
    """The size of an ensemble, and the forward model's fixed keywords."""

    training_runs: Count | None = None
    validation_runs: Count | None = None
    settings: dict[str, JsonValue] = {}


class Program(Section):
    """A forward model that is an external program. The manifest's page explains each key."""

    command: list[str] = Field(min_length=1)
    templates: list[str] = []
    files: list[str] = []
    environment: dict[str, str] = {}
    time_limit: Number = Field(86_400, gt=0, le=1e8)
    output: str
    fields: list[str] | None = None
    times: Literal["last"] | list[Number] | None = None
    uneven_ends: bool = False
    mesh: str | None = None

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Program:
        if self.uneven_ends and self.times != "last":
            raise ValueError("'uneven_ends' goes with 'times: last'")
        if not re.fullmatch(r"[1-9]\d*(,\d+)*", self.environment.get("OMP_NUM_THREADS", "1")):
            raise ValueError("OMP_NUM_THREADS must be a whole number, 1 or more")
        return self

    @pydantic.field_validator("templates", "files", "fields", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @pydantic.field_validator("command", mode="before")
    @classmethod
    def _words(cls, command: Any) -> Any:
        """Split a command line before any value goes in, so that a value stays one argument."""
        if not isinstance(command, str):
            return command
        lexer = shlex.shlex(re.sub(r"\{\{\s*(\w+)\s*\}\}", r"{{\1}}", command), posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
        words = list(lexer)
        for word in words:
            if re.match(r"\d?>|[<|]|[&;]+$", word):
                raise ValueError(f"no shell runs the command, so {word!r} belongs in a script")
        return words


Forward = Annotated[
    Annotated[str, Tag("")] | Annotated[Program, Tag("[]")],
    Discriminator(lambda forward: "" if isinstance(forward, str) else "[]"),
]


class Network(Section):
    """The network settings that a search found for one field, and the command that found them."""

    settings: dict[str, JsonValue]
    command: str = ""


class Manifest(Profile):
    """A validated manifest. Its own run counts and settings are what a profile leaves open."""

    name: str
    description: str = ""
    forward: Forward | None = None
    version: str = ""
    ranges: dict[str, Range] = Field(alias="parameters", min_length=1, max_length=MAX_PARAMETERS)
    seeds: Seeds = Seeds()
    inputs: list[str] = []
    ignore: list[str] = []
    keep_folders: bool = True
    profiles: dict[str, Profile] = {}
    networks: dict[str, Network] = {}
    _folder: Path = pydantic.PrivateAttr(default_factory=Path.cwd)

    @pydantic.field_validator("inputs", "ignore", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Manifest:
        fixed = {name for part in (self, *self.profiles.values()) for name in part.settings}
        for parameter in self.parameters:
            check_parameter_name(parameter.name)
            if parameter.name in fixed:
                raise ValueError(f"{parameter.name!r} is both a parameter and a setting")
        return self

    @property
    def folder(self) -> Path:
        """Where the manifest lies. Every path in it is relative to this."""
        return self._folder

    @property
    def parameters(self) -> tuple[nirb.Parameter, ...]:
        return tuple(entry.parameter(name) for name, entry in self.ranges.items())

    def profile(self, name: str | None = None) -> Profile:
        """A profile's run counts and complete settings; by default the current profile's."""
        chosen = Profile()
        if self.profiles or name:
            name = name or current_profile()
            if name not in self.profiles:
                known = ", ".join(self.profiles) or "none"
                raise ValueError(f"{self.name} has no profile {name!r}. Its profiles: {known}.")
            chosen = self.profiles[name]
        shared = self.model_dump(include=set(Profile.model_fields))
        own = chosen.model_dump(exclude_none=True, exclude={"settings"})
        return Profile(**{**shared, **own, "settings": self.settings | chosen.settings})

    def designs(
        self,
        profile: str | None = None,
        training_runs: int | None = None,
        validation_runs: int | None = None,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The training runs, a Latin hypercube, and the validation runs, independent draws."""
        sizes = self.profile(profile)
        training = sizes.training_runs if training_runs is None else training_runs
        validation = sizes.validation_runs if validation_runs is None else validation_runs
        if training is None or validation is None:
            raise ValueError(f"{self.name} must give both training_runs and validation_runs.")
        if not (1 <= training <= MAX_RUNS and 0 <= validation <= MAX_RUNS):
            raise ValueError(
                f"Asked for {training} training and {validation} validation runs. A study has at "
                f"least one training run, and at most {MAX_RUNS:,} runs of each kind."
            )
        return (
            nirb.latin_hypercube(self.parameters, training, self.seeds.training),
            nirb.random_design(self.parameters, validation, self.seeds.validation),
        )

    def table(
        self,
        profile: str | None = None,
        training_runs: int | None = None,
        validation_runs: int | None = None,
    ) -> pd.DataFrame:
        """Both designs as one table of named runs, with a column ``set`` to tell them apart."""
        designs = self.designs(profile, training_runs, validation_runs)
        table = pd.concat(designs, keys=["training", "validation"], names=["set", "number"])
        names = [f"{kind}_{number:03d}" for kind, number in table.index]
        return table.reset_index("set").set_axis(pd.Index(names, name="run"))


Study = str | os.PathLike[str] | Manifest


def current_profile() -> str:
    """``"quick"``, or ``"full"`` if the environment variable ``NIRB_PROFILE`` says so."""
    profile = os.environ.get("NIRB_PROFILE") or "quick"
    if profile not in PROFILES:
        raise ValueError(f"NIRB_PROFILE must be 'quick' or 'full', not {profile!r}.")
    return profile


def built_in_studies() -> dict[str, Path]:
    """The book's studies: each name, with the path of its manifest."""
    folder = Path(str(resources.files("nirb_data")))
    return {path.stem: path for path in sorted(folder.glob("*.yml")) if path.stem != "sources"}


def load_manifest(study: Study) -> Manifest:
    """Read and check a manifest, given its path or the name of one of the book's studies."""
    if isinstance(study, Manifest):
        return study
    studies = built_in_studies()
    path = studies.get(study, Path(study)) if isinstance(study, str) else Path(study)
    if not path.is_file():
        raise ValueError(f"{str(study)!r} is neither a file nor one of {', '.join(studies)}.")
    content = load_yaml(path)
    if not isinstance(content, dict):
        raise ValueError(f"{path} is not a manifest: it should hold lines of 'key: value'.")
    try:
        manifest = Manifest.model_validate({"name": path.stem} | content)
    except pydantic.ValidationError as error:
        raise ValueError(f"{path}: {'; '.join(map(_complaint, error.errors()))}.") from None
    manifest._folder = path.resolve().parent
    return manifest


def _complaint(error: Any) -> str:
    where = ".".join(str(part) for part in error["loc"] if part not in ("", "[]"))
    if error["type"] == "extra_forbidden":
        parts = (Manifest, Program, Range, Seeds, Network)
        keys = {field.alias or key for part in parts for key, field in part.model_fields.items()}
        key = str(error["loc"][-1])
        near = [] if key in keys else difflib.get_close_matches(key.lower(), keys, 1)
        return f"unknown key {where!r}" + "".join(f" (is it {key!r}?)" for key in near)
    if error["type"] == "model_type":
        return f"{where}: expected lines of 'key: value' here, not {error['input']!r:.60}"
    if error["type"] == "missing":
        return f"{where!r} is missing"
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] in ("float_type", "int_type"):
        message += f", not {error['input']!r:.60}"
    return f"{where}: {message}" if where else message
