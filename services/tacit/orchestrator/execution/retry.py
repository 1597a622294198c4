"""Waits out a service or database that is restarting."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from tacit.runtime.errors import FailedPreconditionError, UnavailableError, explain

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Patience:
    def __init__(self, seconds: float, between_tries: Callable[[], None]) -> None:
        """`between_tries` raises if the work is no longer wanted."""
        self._seconds = seconds
        self._between_tries = between_tries
        self._down_since: float | None = None

    def progress_was_made(self) -> None:
        self._down_since = None

    def call(self, work: Callable[[], T]) -> T:
        while True:
            try:
                result = work()
            except Exception as error:
                if not isinstance(explained := explain(error), UnavailableError):
                    raise
                self._wait_after(explained)
            else:
                self.progress_was_made()
                return result

    def _wait_after(self, error: UnavailableError) -> None:
        if self._down_since is None:
            self._down_since = time.monotonic()
            logger.warning("waiting up to %g s: %s", self._seconds, error)
        waited = time.monotonic() - self._down_since
        if waited >= self._seconds:
            # No longer "unavailable", so that an outer wait does not start over.
            raise FailedPreconditionError(str(error))
        time.sleep(min(0.1 + waited / 4, 2) * random.uniform(0.5, 1))
        self._between_tries()
