"""Neural networks as regressors, and the two recipes that only they follow."""
