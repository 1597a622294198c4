"""Graders: what a reply comes to. A reply is never guessed at."""
