"""Where finished runs and searches are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """``NIRB_CACHE`` if it is set, else the user's cache folder. It may not exist yet."""
    folder = os.environ.get("NIRB_CACHE") or platformdirs.user_cache_dir("nirb", appauthor=False)
    return Path(folder).expanduser().absolute()


def cached(relative: str | Path) -> Path:
    """The place of a cached file: where it is, or else where to write it.

    ``NIRB_SHARED_CACHE`` may name a second cache, such as a teacher's, which is only ever read.
    """
    shared = os.environ.get("NIRB_SHARED_CACHE")
    if shared:
        folder = Path(shared).expanduser().absolute()
        if not folder.is_dir():
            raise ValueError(f"NIRB_SHARED_CACHE names {folder}, which is not a folder.")
        if (folder / relative).exists():
            return folder / relative
    return cache_folder() / relative
