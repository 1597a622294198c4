"""The orchestrator's stores. Each table's SQL is in one of them."""
