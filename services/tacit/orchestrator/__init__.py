"""The orchestrator: plans runs and streams their items to models and their replies to scoring."""
