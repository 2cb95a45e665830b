"""Which runs to simulate."""
