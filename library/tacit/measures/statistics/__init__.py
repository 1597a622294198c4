"""Estimates and intervals: pure functions on NumPy arrays. docs/statistics.md gives the method."""
