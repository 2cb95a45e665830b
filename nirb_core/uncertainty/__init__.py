"""Error bars: measured by cross-validation, and tested on validation runs."""
