"""What the commands ``sobol``, ``calibrate`` and ``propagate`` print, and the pages they write."""
