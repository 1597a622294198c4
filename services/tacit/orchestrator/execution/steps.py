"""What every step of a run shares: it waits out restarts, and stops when its attempt is over."""

import logging
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from tacit.orchestrator.cluster.executions import disowned_event
from tacit.orchestrator.cluster.lifecycle import Postponed
from tacit.orchestrator.execution.retry import Patience
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.store.runs import Attempt
from tacit.runtime.errors import DiskFullError, explain
from tacit.runtime.logs import run_context

logger = logging.getLogger(__name__)
_CHECK_SECONDS = 0.5

StepResult = dict[str, Any]
"""Plain JSON, for DBOS to store. It has the key `failure` if the attempt must stop."""


class _AttemptOverError(Exception):
    pass


class Step:
    def __init__(self, parts: Parts, attempt: Attempt) -> None:
        self.parts = parts
        self.attempt = attempt
        self.run_name = f"runs/{attempt.run_id}"
        self.patience = self.new_patience()
        self._checked = 0.0
        self._disowned = disowned_event()

    def new_patience(self) -> Patience:
        return Patience(self.parts.settings.unavailable_seconds, self._between_tries)

    def perform(self, work: Callable[[], StepResult]) -> StepResult:
        """The work must be safe to repeat."""

        def work_if_current() -> StepResult:
            if not self.parts.runs.is_current(self.attempt):
                raise _AttemptOverError
            return work()

        lifecycle = self.parts.lifecycle
        with run_context(self.run_name), lifecycle.working(), lifecycle.postponing_on_database_faults():
            try:
                return self.patience.call(work_if_current)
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
        if time.monotonic() - self._checked < _CHECK_SECONDS:
            return
        self._checked = time.monotonic()
        try:
            is_current = self.parts.runs.is_current(self.attempt)
        except (sa.exc.DBAPIError, sa.exc.TimeoutError):
            # Replies in flight are worth more than a prompt cancellation while the database restarts.
            return
        if not is_current:
            raise _AttemptOverError

    def _between_tries(self) -> None:
        self.parts.lifecycle.leave_if_draining()
        self.stop_if_over()
