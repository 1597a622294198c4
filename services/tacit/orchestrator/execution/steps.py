"""What every step of a run shares: it waits out restarts, and stops when its attempt is over."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa
import tenacity

from tacit.orchestrator.cluster.executions import disowned_event
from tacit.orchestrator.cluster.lifecycle import Lifecycle, Postponed
from tacit.orchestrator.store.runs import Attempt, RunStore
from tacit.runtime.errors import DiskFullError, FailedPreconditionError, UnavailableError, explain
from tacit.runtime.logs import run_context

logger = logging.getLogger(__name__)
T = TypeVar("T")
_CHECK_SECONDS = 0.5

StepResult = dict[str, Any]
"""Plain JSON, for DBOS to store. It has the key `failure` if the attempt must stop."""


class _AttemptOverError(Exception):
    pass


class Retry:
    """Waits out a service or database that is restarting, for `seconds` since the last progress."""

    def __init__(self, seconds: float, between_tries: Callable[[], None]) -> None:
        """`between_tries` raises if the work is no longer wanted."""
        self._seconds = seconds
        self._down_since: float | None = None
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(explain(error), UnavailableError)),
            wait=tenacity.wait_random_exponential(0.1, min=0.05, max=2),
            before=lambda state: between_tries() if state.attempt_number > 1 else None,
            after=self._give_up_in_time,
        )

    def progress_was_made(self) -> None:
        self._down_since = None

    def call(self, work: Callable[[], T]) -> T:
        result = self._retrying(work)
        self.progress_was_made()
        return result

    def _give_up_in_time(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        cause = explain(error) if error else None
        if self._down_since is None:
            self._down_since = time.monotonic()
            logger.warning("waiting up to %g s: %s", self._seconds, cause)
        if time.monotonic() - self._down_since >= self._seconds:
            # No longer "unavailable", so that an outer retry does not start over.
            raise FailedPreconditionError(str(cause))


class Step:
    def __init__(
        self, runs: RunStore, lifecycle: Lifecycle, unavailable_seconds: float, attempt: Attempt
    ) -> None:
        self._runs, self.lifecycle, self.attempt = runs, lifecycle, attempt
        self.new_retry = partial(Retry, unavailable_seconds, self.pause)
        self.retry = self.new_retry()
        self._checked = 0.0
        self._is_over = False
        self._disowned = disowned_event()

    def perform(self, work: Callable[[], StepResult], show: Callable[[str], None]) -> StepResult:
        """The work must be safe to repeat. `show` tells users what it waits for."""

        def work_if_current() -> StepResult:
            if not self._runs.is_current(self.attempt):
                raise _AttemptOverError
            try:
                return work()
            except UnavailableError as error:
                with suppress(sa.exc.SQLAlchemyError):
                    show(f"a service to return: {error}")
                raise

        lifecycle = self.lifecycle
        with (
            run_context(self.attempt.run_name),
            lifecycle.working(),
            lifecycle.postponing_on_database_faults(),
        ):
            try:
                return self.retry.call(work_if_current)
            except _AttemptOverError:
                return {"failure": "the attempt is over"}
            except Exception as error:
                if (explained := explain(error)) is None:
                    logger.exception("a step failed")
                    return {"failure": f"the orchestrator failed with {type(error).__name__}; see its log"}
                if isinstance(explained, DiskFullError):
                    # The failure could not be stored either, so the run waits for room.
                    raise
                return {"failure": str(explained)}

    def stop_if_over(self) -> None:
        if self._disowned.is_set():
            raise Postponed
        now = time.monotonic()
        if not self._is_over and self._checked <= max(now - _CHECK_SECONDS, self._runs.last_attempt_end):
            # Replies in flight are worth more than a prompt cancellation while the database restarts.
            with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError):
                if not self._runs.is_current(self.attempt):
                    self._is_over = True
            # Only now, or another thread would go on while this one is still reading.
            self._checked = now
        if self._is_over:
            raise _AttemptOverError

    def pause(self) -> None:
        """Raises if the work is no longer wanted here."""
        self.lifecycle.leave_if_draining()
        self.stop_if_over()
