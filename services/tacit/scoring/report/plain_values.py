"""The released path of `to_plain` and `from_plain`."""

from tacit.benchmark.plain_values import from_plain, to_plain

__all__ = ["from_plain", "to_plain"]
