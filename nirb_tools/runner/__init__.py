"""Running a study: its manifest, its forward model, the workers and the cache."""
