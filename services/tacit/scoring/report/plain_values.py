"""The released path of `to_plain` and `from_plain`."""

from tacit.benchmark.plain_values import MessageT, from_plain, to_plain

__all__ = ["MessageT", "from_plain", "to_plain"]
