"""The released path of `mark_quotes`."""

from tacit.benchmark.reading.quotes import mark_quotes

__all__ = ["mark_quotes"]
