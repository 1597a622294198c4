"""What all work in this process must know: whether it is shutting down, and whether its disk is full."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tacit.runtime.errors import DiskFullError, UnavailableError, explain

logger = logging.getLogger(__name__)


class Postponed(BaseException):
    """Leaves a workflow pending, to go on later or on another replica. An Exception would end it."""


class Lifecycle:
    def __init__(self) -> None:
        self.draining = threading.Event()
        self._disk_full: tuple[float, str] | None = None
        self._drain_time = 0.0
        self._busy = 0
        self._changed = threading.Condition()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._changed:
            self.leave_if_draining()
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def leave_if_draining(self) -> None:
        if self.draining.is_set():
            raise Postponed

    def begin_draining(self) -> None:
        """Send no more queries."""
        self._drain_time = self._drain_time or time.monotonic()
        self.draining.set()

    def drain(self, seconds: float) -> None:
        """Wait for the replies in flight, until `seconds` after draining began."""
        with self._changed:
            self.begin_draining()
            self._changed.wait_for(lambda: not self._busy, self._drain_time + seconds - time.monotonic())

    @contextmanager
    def postponing_on_database_faults(self) -> Iterator[None]:
        try:
            with self.watching_disk():
                yield
        except Exception as error:
            if not isinstance(explained := explain(error), DiskFullError | UnavailableError):
                raise
            logger.warning("work is paused: %s", explained)
            raise Postponed from None

    @contextmanager
    def watching_disk(self) -> Iterator[None]:
        """A full disk cannot be written down as a run's failure, so watchers are told from memory."""
        try:
            yield
        except Exception as error:
            if isinstance(explained := explain(error), DiskFullError):
                self._disk_full = time.monotonic(), str(explained)
            raise

    def raise_if_disk_was_full(self, since: float) -> None:
        if self._disk_full and self._disk_full[0] >= since:
            raise DiskFullError(
                f"{self._disk_full[1]}. The run keeps its answers, and goes on once there is room"
            )
