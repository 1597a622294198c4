"""The orchestrator: plans runs and streams their items to models and their replies to scoring."""

import tacit.core.moved  # noqa: F401 (it finds the modules that have moved)
