"""The scoring service: answers, statistics, reports and metrics."""

import tacit.core.moved  # noqa: F401 (it finds the modules that have moved)
