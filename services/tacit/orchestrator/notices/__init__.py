"""Tells a suite's webhooks when a verdict or a served model changes, or a run fails."""
