"""Time: dates and durations as numbers, and the curve between the stored times."""
