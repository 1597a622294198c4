"""A run's concurrency is cut into equal shares. Chunks use a share one after another.

A chunk that has only a few slow calls left keeps room for those, and steps aside so that the next can start.
What it keeps never grows. So the run stays within its concurrency, with no lock among the replicas.
"""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from tacit.orchestrator.store.runs import Attempt
from tacit.orchestrator.store.waits import Wait, WaitStore, described

logger = logging.getLogger(__name__)
_STEP_ASIDE_SECONDS = 2
_SHOW_SECONDS = 5
_LOG_SECONDS = 60


class Share:
    """One chunk's use of a share. It also tells users what the chunk waits for."""

    def __init__(
        self,
        waits: WaitStore,
        attempt: Attempt,
        chunk: int,
        size: int,
        earlier: Sequence[int],
        start_next: Callable[[], None],
    ) -> None:
        """`earlier` are the chunks that have stepped aside in this share. `start_next` is safe to repeat."""
        self._waits, self._attempt, self.chunk = waits, attempt, chunk
        self._size, self._start_next = size, start_next
        self._kept_by_earlier = dict.fromkeys(earlier, 0)
        self._stored: Wait | None = None
        self._next_has_started = False
        self._log_time = -math.inf

    @property
    def window(self) -> int:
        """How many calls this chunk may have in flight."""
        return self._kept or max(self._size - sum(self._kept_by_earlier.values()), 1)

    def load(self) -> None:
        """Before anything is sent: the chunk may have stepped aside before a crash."""
        found = self._waits.of(self._attempt, [self.chunk, *self._kept_by_earlier])
        self._stored = found.pop(self.chunk, Wait())
        self._kept_by_earlier = {chunk: wait.kept for chunk, wait in found.items() if wait.kept}

    def update(self, wait: Wait, silent_seconds: float, left: int, total: int) -> None:
        """Of the chunk's `total` answers, `left` are to come, and none has for `silent_seconds`."""
        with suppress(sa.exc.SQLAlchemyError):
            if self._kept_by_earlier:
                self.load()
            kept = self._kept
            # A chunk with much left is slow as a whole, and more streams would not help.
            is_nearly_done = 0 < left < self.window and left <= max(total // 4, 1)
            if is_nearly_done and (kept or silent_seconds >= _STEP_ASIDE_SECONDS):
                kept = left
            shown = (
                replace(wait, seconds=_rounded(wait.seconds)) if silent_seconds >= _SHOW_SECONDS else Wait()
            )
            self._store(replace(shown, kept=kept))
            if kept and not self._next_has_started:
                self._start_next()
                self._next_has_started = True

    def show(self, cause: str) -> None:
        with suppress(sa.exc.SQLAlchemyError):
            if self._stored:
                self._store(Wait(cause, kept=self._kept))

    def give_back(self) -> None:
        self._store(Wait())

    @property
    def _kept(self) -> int:
        return self._stored.kept if self._stored else 0

    def _store(self, wait: Wait) -> None:
        if wait.seconds and time.monotonic() - self._log_time >= _LOG_SECONDS:
            self._log_time = time.monotonic()
            logger.warning("waiting for %s", described([wait]))
        if wait != self._stored:
            self._waits.set(self._attempt, self.chunk, wait)
            self._stored = wait


def _rounded(seconds: int) -> int:
    """Each change is a write, and a message to every watcher."""
    return seconds - seconds % (_SHOW_SECONDS if seconds < 120 else 60)
