"""The released path of `find_choice`."""

from tacit.benchmark.reading.decision import find_choice

__all__ = ["find_choice"]
