"""Searches for hyperparameters: a Gaussian process's kernels, and a network's settings."""
