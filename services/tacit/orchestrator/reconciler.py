"""Background checks that put right whatever a crash left half done."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, WorkflowStatus

from tacit.core.report import RunState
from tacit.orchestrator.cluster.executions import Executions
from tacit.orchestrator.cluster.lifecycle import Lifecycle
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.run_steps import RunSteps
from tacit.orchestrator.execution.workflows import WORKFLOW_VERSION, RunWorkflows, workflow_id
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.replicas import Replicas
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.store.waits import WaitStore
from tacit.orchestrator.suites.schedules import Schedules
from tacit.orchestrator.suites.suites import current_series
from tacit.runtime.errors import explain
from tacit.v1 import scoring_pb2

logger = logging.getLogger(__name__)
_EVERY_SECONDS = 5
_POLL_SECONDS, _LOOK_SECONDS = 0.2, 1
_ANNOUNCE_SECONDS = 2
_UNDERWAY = ["ENQUEUED", "PENDING", "DELAYED"]


class Reconciler:
    def __init__(
        self,
        runs: RunStore,
        waits: WaitStore,
        models: ModelRegistry,
        suites: SuiteStore,
        replicas: Replicas,
        peers: Peers,
        lifecycle: Lifecycle,
        executions: Executions,
        steps: RunSteps,
        workflows: RunWorkflows,
        schedules: Schedules,
        announce: Callable[[], None],
    ) -> None:
        self._runs, self._models, self._suites, self._replicas = runs, models, suites, replicas
        self._peers, self._lifecycle, self._executions = peers, lifecycle, executions
        self._steps, self._workflows, self._schedules = steps, workflows, schedules
        self._announce, self._waits = announce, waits
        self._queued: set[str] = set()
        self._is_busy, self._looked_time = False, 0.0
        self._stopped = threading.Event()
        self._retired: set[tuple[str, str, float]] = set()
        self._heartbeats: threading.Thread | None = None

    def start(self, takeover_seconds: float) -> None:
        beat_seconds = min(takeover_seconds / 4, _EVERY_SECONDS)
        # Heartbeats run on their own thread: after an outage, DBOS's calls can sleep on for a minute.
        self._heartbeats = self._repeat(self._replicas.beat, beat_seconds)
        self._repeat(self._hand_over_work, beat_seconds)
        self._repeat(self._poll_queues, _POLL_SECONDS)
        self._repeat(self._announce, min(beat_seconds, _ANNOUNCE_SECONDS))
        for check in (self._repair, self._check_models):
            self._repeat(check, _EVERY_SECONDS)
        # `catch_up` does these after each change, so this only makes up for one that failed.
        for check in (self._schedules.sync, self._retire_series):
            self._repeat(check, 3 * _EVERY_SECONDS)

    def stop(self) -> None:
        self._stopped.set()
        if self._heartbeats:
            self._heartbeats.join(_EVERY_SECONDS)

    def catch_up(self) -> None:
        """Act at once on a change to the models or suites."""
        self._schedules.sync()
        self._check_models()
        self._retire_series()

    def _retire_series(self) -> None:
        """Stop exporting the scores of models and suites that have been removed."""
        published = self._runs.latest_successes()
        current = current_series(self._suites.all(), self._models.all())
        for suite, model, end_time in published - self._retired:
            if (suite, model) not in current:
                with self._peers.scoring() as scoring:
                    scoring.RetireSeries(
                        scoring_pb2.RetireSeriesRequest(model=model, suite=suite), timeout=CALL_SECONDS
                    )
                self._retired.add((suite, model, end_time))

    def _poll_queues(self) -> None:
        """Often while a run is unfinished, on any replica. Otherwise the database is only asked if one is."""
        if time.monotonic() - self._looked_time >= _LOOK_SECONDS:
            self._looked_time = time.monotonic()
            # The other checks report a database that is down.
            with suppress(sa.exc.SQLAlchemyError):
                self._is_busy = self._runs.any_active()
        if self._is_busy or self._executions.count:
            self._workflows.poll_queues()

    def _hand_over_work(self) -> None:
        if not self._lifecycle.draining.is_set():
            self._executions.reconcile()
            owners = {each.executor_id for each in _workflows(status="PENDING") if each.executor_id}
            if (lost := sorted(owners - self._replicas.alive())) and DBOS.recover_workflows(lost):
                logger.warning("took over the work of %s", ", ".join(lost))

    def _repair(self) -> None:
        runs = self._runs.active()
        self._repair_runs(runs)
        self._explain_queued(runs)
        self._cancel_outdated_workflows()

    def _explain_queued(self, runs: Sequence[StoredRun]) -> None:
        """Only from the second round on: most runs start at once."""
        queued = {
            run.attempt.run_id for run in runs if run.state is RunState.QUEUED and not run.message.waiting_for
        }
        if still := queued & self._queued:
            self._waits.mark_queued(still)
        self._queued = queued

    def _repair_runs(self, runs: Sequence[StoredRun]) -> None:
        """Give every unfinished run a workflow that this code can drive."""
        if not runs or self._lifecycle.draining.is_set():
            return
        ids = [workflow_id(run.attempt) for run in runs]
        found = {w.workflow_id: w for w in _workflows(workflow_ids=ids)}
        for run, wanted in zip(runs, ids, strict=True):
            workflow = found.get(wanted)
            if workflow is None:
                self._workflows.start(run)
            elif workflow.status not in _UNDERWAY:
                failure = "the orchestrator's workflow failed; see its log, then resume the run"
                self._steps.stop(run.attempt, RunState.FAILED, failure)
            elif _is_outdated(workflow) and self._runs.queue_again(run):
                self._workflows.start(self._runs.get(run.attempt.run_id))

    def _cancel_outdated_workflows(self) -> None:
        """No replica of this version runs them, yet they would hold their places in the queues for good."""
        if outdated := list(filter(_is_outdated, _workflows(status=_UNDERWAY))):
            runs = self._runs.active()
            current = {workflow_id(run.attempt) for run in runs}
            for workflow in outdated:
                if (workflow.parent_workflow_id or workflow.workflow_id) not in current:
                    DBOS.cancel_workflow(workflow.workflow_id)

    def _check_models(self) -> None:
        self._peers.check_health(address for model in self._models.all() for address in model.addresses)

    def _repeat(self, check: Callable[[], None], seconds: float) -> threading.Thread:
        def loop() -> None:
            while not self._stopped.is_set():
                try:
                    with self._lifecycle.watching_disk():
                        check()
                except Exception as error:
                    explained = explain(error)
                    logger.warning(
                        "a background check failed: %s",
                        explained or type(error).__name__,
                        exc_info=not explained,
                    )
                self._stopped.wait(seconds)

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        return thread


def _workflows(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)


def _is_outdated(workflow: WorkflowStatus) -> bool:
    return int(workflow.app_version or WORKFLOW_VERSION) < WORKFLOW_VERSION
