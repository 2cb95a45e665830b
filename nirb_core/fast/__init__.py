"""Quicker or leaner twins of plain NumPy. ``tests/core/test_fast_paths.py`` holds them to it."""
