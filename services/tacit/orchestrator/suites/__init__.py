"""Scheduled work: suites and retention."""
