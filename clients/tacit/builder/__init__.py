"""The four-stage pipeline that makes new benchmarks, with a person in the loop."""

import tacit.core.moved  # noqa: F401 (it finds the modules that have moved)
