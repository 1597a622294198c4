"""The three services as child processes on loopback."""
