"""Scheduled work: suites and retention."""

from tacit.core.moved import moved_names

__getattr__ = moved_names(__name__)
