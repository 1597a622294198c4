"""From answers to a report's scores. Pure functions, the same on a server and offline."""

from tacit.scoring.scores.reports import with_scores

__all__ = ["with_scores"]
