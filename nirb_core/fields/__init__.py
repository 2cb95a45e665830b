"""Models that are made of models: several fields, and a field on a mesh that moves."""
