"""YAML as a scientist expects it: ``1e21`` is a number, and no key is silently dropped.

``ruamel.yaml`` would not do: it drops a repeated key beside a merge (``<<``), and makes a date of
``version: 2024-01-01``.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
#: Counted with every alias expanded.
MAX_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    """PyYAML follows YAML 1.1, where ``1e21`` is text, ``no`` is false and ``1:30`` is 90."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9][0-9_]*\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def load_yaml(path: Path) -> Any:
    """The plain data in a YAML file. Anything wrong with it is a one-line ``ValueError``."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    content = path.read_bytes()
    try:
        _check_extent(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{path}{line}: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}.") from None


def _check_extent(content: bytes) -> None:
    """Measure depth and size on the stream of events, before anything is built."""
    values = 0
    unclosed: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # An alias from inside it would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
            continue
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(unclosed) > MAX_DEPTH or values > MAX_VALUES:
            raise yaml.MarkedYAMLError(
                problem=f"past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values",
                problem_mark=event.start_mark,  # type: ignore[arg-type]
            )
