"""Alembic's entry point."""

from tacit.runtime.database import run_migrations

run_migrations()
