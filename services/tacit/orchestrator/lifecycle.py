"""What all work in this process must know: whether it is shutting down, and whether its disk is full."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tacit.runtime.errors import ResourceExhaustedError, explain

_DISK_RETRY_SECONDS = 5


class Draining(BaseException):
    """Leaves a workflow pending, for a restart or another replica. An Exception would end it."""


class Lifecycle:
    def __init__(self) -> None:
        self.draining = threading.Event()
        self.disk_full: ResourceExhaustedError | None = None
        self._disk_full_time = 0.0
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
            raise Draining

    def drain(self, seconds: float) -> None:
        """Send no more queries, and wait for the replies to those in flight."""
        with self._changed:
            self.draining.set()
            self._changed.wait_for(lambda: not self._busy, seconds)

    @contextmanager
    def watching_disk(self) -> Iterator[None]:
        """A full disk cannot be written down as a run's failure, so watchers are told from memory."""
        try:
            yield
        except Exception as error:
            if isinstance(explained := explain(error), ResourceExhaustedError):
                self.disk_full, self._disk_full_time = explained, time.monotonic()
            raise

    def forget_full_disk(self) -> bool:
        """Whether it is time to restart the work that a full disk stopped."""
        if self.disk_full is None or time.monotonic() - self._disk_full_time < _DISK_RETRY_SECONDS:
            return False
        self.disk_full = None
        return True
