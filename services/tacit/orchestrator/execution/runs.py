"""What clients can do with runs."""

import hashlib
from copy import copy
from dataclasses import replace

from tacit.core.report import RunState
from tacit.core.settings import ADHOC_SUITE, RunSettings, Shapes
from tacit.core.wire import completed
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.admission import Admission
from tacit.orchestrator.execution.new_runs import NewRuns
from tacit.orchestrator.execution.run_steps import RunSteps
from tacit.orchestrator.execution.workflows import RunWorkflows
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.planning.questions import estimate
from tacit.orchestrator.store.audit import differences
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import ACTIVE, RunStore, StoredRun
from tacit.runtime import resources
from tacit.runtime.access import caller_is_admin, caller_name
from tacit.runtime.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError
from tacit.runtime.page_numbers import number_in
from tacit.runtime.resources import id_in
from tacit.v1 import gate_pb2, orchestrator_pb2, run_pb2

_MAX_REQUEST_ID_LENGTH = 128


class Runs:
    def __init__(
        self,
        store: RunStore,
        datasets: DatasetStore,
        models: ModelRegistry,
        peers: Peers,
        steps: RunSteps,
        workflows: RunWorkflows,
        admission: Admission,
    ) -> None:
        self._store, self._datasets, self._new = store, datasets, NewRuns(store, datasets, models, peers)
        self._steps, self._workflows, self._admission = steps, workflows, admission

    def get(self, name: str) -> StoredRun:
        return self._store.get(id_in(name, "runs"))

    def create(
        self,
        wanted: run_pb2.Run,
        request_id: str,
        suite: str = ADHOC_SUITE,
        rules: gate_pb2.GateRules | None = None,
        given: gate_pb2.BaselineAnswers | None = None,
    ) -> run_pb2.Run:
        """`given` is a baseline that the client holds."""
        rules = rules or gate_pb2.GateRules()
        if len(request_id) > _MAX_REQUEST_ID_LENGTH or not request_id.isprintable():
            raise InvalidArgumentError(
                f"request_id: give at most {_MAX_REQUEST_ID_LENGTH} printable characters"
            )
        request_id = request_id and f"{self._admission.scope(suite)} {request_id}"
        request = b"".join(
            part.SerializeToString(deterministic=True) for part in (wanted, rules, given) if part
        )
        request_sha256 = hashlib.sha256(request).hexdigest()
        if (run := self._store.made_by(request_id)) is None:
            self._admission.check_room(suite)
            run = self._new.insert(wanted, suite, rules, given, request_id, request_sha256)
        if run.request_sha256 != request_sha256 and suite == ADHOC_SUITE:
            raise AlreadyExistsError(f"request_id: made {run.message.name} with other settings; use a new id")
        if run.state is RunState.QUEUED:
            self._start(run)
        return run.message

    def estimate(
        self, wanted: run_pb2.Run, rules: gate_pb2.GateRules | None = None
    ) -> orchestrator_pb2.RunEstimate:
        return estimate(plan_run(wanted, self._datasets, rules), self._datasets)

    def list(self, request: orchestrator_pb2.ListRunsRequest) -> orchestrator_pb2.ListRunsResponse:
        before = number_in(request.page_token)
        size = resources.page_size(request.page_size)
        found = self._store.newest(request.model, request.suite, before, size + 1)
        page, token = resources.page_of(found, size, lambda run: str(run.number))
        return orchestrator_pb2.ListRunsResponse(runs=[run.message for run in page], next_page_token=token)

    def cancel(self, name: str) -> run_pb2.Run:
        self._admission.check_may_change(run := self.get(name))
        self._steps.stop(run.attempt, RunState.CANCELLED)
        run = self.get(name)
        if run.state in (RunState.SUCCEEDED, RunState.FAILED):
            raise FailedPreconditionError(f"{name} has already {run.state}, so there is nothing to cancel")
        for other in self._store.several([run.message.helpfulness_run.removeprefix("runs/")]):
            self._steps.stop(other.attempt, RunState.CANCELLED)
        return run.message

    def resume(self, request: orchestrator_pb2.ResumeRunRequest) -> run_pb2.Run:
        self._admission.check_may_change(run := self.get(request.name))
        if run.state is RunState.SUCCEEDED:
            raise FailedPreconditionError(f"{request.name} has succeeded; create a new run to ask again")
        if run.pruned:
            raise FailedPreconditionError(f"{request.name} has had its answers pruned; create a new run")
        settings = run.message.settings
        before = copy(settings)
        for field, value in request.ListFields():
            if field.name in RunSettings.shaping(Shapes.PROGRESS, Shapes.PROGRESS):
                setattr(settings, field.name, value)
        completed(settings)
        if run.state not in ACTIVE:
            self._admission.check_room(run.message.suite)
        if (
            run.message.helpfulness_run
            and (other := self._new.helpfulness_run(run)).state is not RunState.SUCCEEDED
        ):
            also = orchestrator_pb2.ResumeRunRequest.FromString(request.SerializeToString())
            also.name = other.message.name
            self.resume(also)
        if run.state not in ACTIVE or settings != before:
            # Otherwise a caller whose day is spent could go on in the runs of others.
            is_free = run.message.suite != ADHOC_SUITE and caller_is_admin()
            payer = None if is_free else caller_name()
            self._store.queue_again(replace(run, payer=payer), differences(before, settings))
        run = self.get(request.name)
        self._workflows.start(run)
        return run.message

    def _start(self, run: StoredRun) -> None:
        # It goes first, so that runs which wait for theirs can never fill the queue.
        if run.message.helpfulness_run and (other := self._new.helpfulness_run(run)).state is RunState.QUEUED:
            self._workflows.start(other)
        self._workflows.start(run)
