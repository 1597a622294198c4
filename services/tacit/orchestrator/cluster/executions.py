"""The workflows that this process is running, checked against who owns them in the database."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dbos import DBOS

from tacit.orchestrator.cluster.lifecycle import Lifecycle

_RETRY_SECONDS = 3
_disowned: ContextVar[threading.Event] = ContextVar("disowned")


def disowned_event() -> threading.Event:
    """Is set once the calling workflow has been handed to another execution."""
    return _disowned.get()


class Executions:
    def __init__(self, lifecycle: Lifecycle, own_id: str) -> None:
        self._lifecycle = lifecycle
        self._own_id = own_id
        self._lock = threading.Lock()
        self._running: dict[str, threading.Event] = {}
        self._left_time: dict[str, float] = {}

    @property
    def count(self) -> int:
        return len(self._running)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wraps the body of every workflow."""
        workflow_id, disowned = str(DBOS.workflow_id), threading.Event()
        with self._lock:
            if earlier := self._running.get(workflow_id):
                earlier.set()
            self._running[workflow_id] = disowned
            self._left_time.pop(workflow_id, None)
        token = _disowned.set(disowned)
        try:
            with self._lifecycle.postponing_on_database_faults():
                self._lifecycle.leave_if_draining()
                yield
        finally:
            _disowned.reset(token)
            with self._lock:
                if self._running.get(workflow_id) is disowned:
                    del self._running[workflow_id]
                    self._left_time[workflow_id] = time.monotonic()

    def reconcile(self) -> None:
        """Stop what another replica took over, and restart what ended here with no outcome stored."""
        with self._lock:
            running = dict(self._running)
            cutoff = time.monotonic() - _RETRY_SECONDS
            left = {workflow_id: when for workflow_id, when in self._left_time.items() if when < cutoff}
        if not (running or left):
            return
        pending = DBOS.list_workflows(
            status="PENDING", executor_id=self._own_id, load_input=False, load_output=False
        )
        owned = {workflow.workflow_id for workflow in pending}
        for workflow_id in running.keys() - owned:
            running[workflow_id].set()
        for workflow_id, when in left.items():
            if workflow_id in owned and self._left_time.get(workflow_id) == when:
                DBOS.resume_workflow(workflow_id)
            with self._lock:
                if self._left_time.get(workflow_id) == when:
                    del self._left_time[workflow_id]
