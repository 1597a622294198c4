"""One program for each contender. Each runs in a process, and if need be an environment, of its own."""
