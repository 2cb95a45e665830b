"""Model files, as ``book/formats.md`` describes them, and the cache."""
