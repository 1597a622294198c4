"""The SQL store: SQLite or PostgreSQL. Everything here blocks, so call it off the event loop."""
