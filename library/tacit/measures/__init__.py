"""From answers to a report's scores. Pure functions, the same on a server and offline."""
