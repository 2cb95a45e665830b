"""Keeping a field within its bounds, and working on a root or the logarithm of it."""
