"""Turns a model's reply into an outcome. A reply is never guessed at."""

from tacit.scoring.reading.replies import Reading, read_reply, reread

__all__ = ["Reading", "read_reply", "reread"]
