"""What every server shares."""

import tacit.core.moved  # noqa: F401 (it finds the modules that have moved)
