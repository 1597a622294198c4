"""The services as child processes on loopback."""
