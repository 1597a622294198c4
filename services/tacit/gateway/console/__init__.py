"""The pages that a team opens in a browser. They show what the orchestrator returns, and keep no state."""
