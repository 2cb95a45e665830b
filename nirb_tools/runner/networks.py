"""Tuned networks: the settings that manifests keep."""

from __future__ import annotations

from typing import Any

from .manifest import Study, load_manifest


def network_settings(study: Study, field: str) -> dict[str, Any]:
    """The ``settings`` for :func:`nirb_core.fit` that a manifest keeps for a field's network."""
    manifest = load_manifest(study)
    if field not in manifest.networks:
        raise ValueError(f"{manifest.name} keeps no network for {field!r}. 'nirb tune' finds one.")
    return dict(manifest.networks[field].settings)
