"""Structured logs that carry the run id."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from tacit.runtime.settings import ServerSettings

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)


@contextmanager
def run_context(run_name: str | None) -> Iterator[None]:
    """Put the run on every log line, span and call to another service inside the block."""
    previous = current_run.get()
    current_run.set(run_name)
    try:
        yield
    finally:
        # Not reset(): a generator may be closed from another context than the one that started it.
        current_run.set(previous)


def configure_logging(settings: ServerSettings) -> None:
    """Send the process's logs to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("tacit").setLevel(settings.log_level.upper())


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, "message": record.getMessage(), "run": current_run.get()})
