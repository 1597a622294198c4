"""Runs as DBOS workflows, which stream queries to a model and replies to scoring."""
