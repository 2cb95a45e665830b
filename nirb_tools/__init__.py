"""The workbench: manifests, the ensemble runner, readers, figures and the command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .explorer import explore
    from .files.boreholes import read_boreholes
    from .files.readers import read
    from .files.snapshot_files import open_snapshots
    from .runner.ensemble import RunsFailed, run_once, simulate
    from .runner.manifest import load_manifest
    from .runner.networks import network_settings

# Each name is imported when first used, so that a worker or `nirb --help` starts quickly.
_HOMES = {
    "RunsFailed": "runner.ensemble",
    "explore": "explorer",
    "load_manifest": "runner.manifest",
    "network_settings": "runner.networks",
    "open_snapshots": "files.snapshot_files",
    "read": "files.readers",
    "read_boreholes": "files.boreholes",
    "run_once": "runner.ensemble",
    "simulate": "runner.ensemble",
}

__all__ = [
    "RunsFailed",
    "explore",
    "load_manifest",
    "network_settings",
    "open_snapshots",
    "read",
    "read_boreholes",
    "run_once",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
