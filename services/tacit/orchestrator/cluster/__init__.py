"""This replica among the others, and its connections to scoring and inference."""
