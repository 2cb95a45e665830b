"""A cheap simulator's many runs, joined to an expensive one's few: *multi-fidelity* modelling."""
