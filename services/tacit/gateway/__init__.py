"""The HTTP API and the console. It keeps no state, and passes each caller's token on to the orchestrator."""
