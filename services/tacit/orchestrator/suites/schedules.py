"""Keeps DBOS's schedules in step with the stored suites and the retention setting."""

import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from dbos import DBOS, ScheduleInput

from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.suites.retention import Retention
from tacit.orchestrator.suites.suites import Tick
from tacit.runtime.errors import FailedPreconditionError

_QUEUE = "schedules"


class Schedules:
    def __init__(
        self,
        suites: SuiteStore,
        tick: Tick,
        retention: Retention,
        retention_cron: str,
        executions: Executions,
    ) -> None:
        self._suites, self._retention_cron = suites, retention_cron
        self._lock = threading.Lock()

        # Neither has steps: both are safe to repeat, and DBOS lets no step start a workflow.
        @DBOS.workflow(name="tick")
        def tick_workflow(due: datetime, suite_id: Any) -> None:
            with executions.running():
                _outside_workflow(self._tick, tick, suite_id, str(due))

        @DBOS.workflow(name="retention")
        def retention_workflow(due: datetime, context: Any) -> None:
            with executions.running():
                _outside_workflow(retention.prune)

        self._tick_workflow = tick_workflow
        self._retention_workflow = retention_workflow

    def register_queue(self) -> None:
        DBOS.register_queue(_QUEUE, partition_concurrency=1, on_conflict="always_update")

    def sync(self) -> None:
        with self._lock:
            # Listed before the suites are read, so that another replica's new suite is never taken for stale.
            current = {each["schedule_name"]: each["schedule"] for each in DBOS.list_schedules()}
            wanted = [
                _schedule(f"suite-{suite.id}", self._tick_workflow, suite.message.cron, suite.id)
                for suite in self._suites.all()
            ]
            wanted.append(_schedule("retention", self._retention_workflow, self._retention_cron, None))
            if changed := [each for each in wanted if current.get(each["schedule_name"]) != each["schedule"]]:
                DBOS.apply_schedules(changed)
            for name in current.keys() - {each["schedule_name"] for each in wanted}:
                DBOS.delete_schedule(name)

    def _tick(self, tick: Tick, suite_id: str, due: str) -> None:
        if suite := self._suites.find(suite_id):
            # The tick has counted why it started nothing.
            with suppress(FailedPreconditionError):
                tick(suite, due)


def _schedule(name: str, workflow: Any, cron: str, context: str | None) -> ScheduleInput:
    return ScheduleInput(
        schedule_name=name,
        workflow_fn=workflow,
        schedule=cron,
        context=context,
        queue_name=_QUEUE,
        queue_partition_key=name,
    )


def _outside_workflow(work: Callable[..., None], *arguments: object) -> None:
    """In an empty context, the runs that it starts are not children that a replay must repeat."""
    contextvars.Context().run(work, *arguments)
