"""The many-shot ladder, timed in Tacit and in its peers. See docs/speed.md."""
