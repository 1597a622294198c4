"""What clients can do with runs."""

import hashlib
import uuid
from contextlib import suppress
from dataclasses import replace

from tacit.core.report import RunState
from tacit.core.settings import ADHOC_SUITE, RunSettings, Shapes
from tacit.core.wire import completed, scoring_for, settings_to_proto
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.run_steps import RunSteps
from tacit.orchestrator.execution.workflows import RunWorkflows
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.planning.questions import estimate
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import ACTIVE, RunStore, StoredRun
from tacit.runtime import resources
from tacit.runtime.errors import (
    AlreadyExistsError,
    FailedPreconditionError,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnavailableError,
)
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
        max_queued: int,
    ) -> None:
        self._store, self._datasets, self._models, self._peers = store, datasets, models, peers
        self._steps, self._workflows, self._max_queued = steps, workflows, max_queued

    def get(self, name: str) -> StoredRun:
        return self._store.get(id_in(name, "runs"))

    def create(
        self,
        wanted: run_pb2.Run,
        request_id: str,
        suite: str = ADHOC_SUITE,
        rules: gate_pb2.GateRules | None = None,
    ) -> run_pb2.Run:
        rules = rules or gate_pb2.GateRules()
        if len(request_id) > _MAX_REQUEST_ID_LENGTH or not request_id.isprintable():
            raise InvalidArgumentError(
                f"request_id: give at most {_MAX_REQUEST_ID_LENGTH} printable characters"
            )
        # The prefix keeps a client from claiming the id of a suite's next tick.
        request_id = request_id and f"{suite} {request_id}"
        request = b"".join(part.SerializeToString(deterministic=True) for part in (wanted, rules))
        request_sha256 = hashlib.sha256(request).hexdigest()
        run = self._store.made_by(request_id) or self._insert(
            wanted, rules, suite, request_id, request_sha256
        )
        if run.request_sha256 != request_sha256 and suite == ADHOC_SUITE:
            raise AlreadyExistsError(f"request_id: made {run.message.name} with other settings; use a new id")
        if run.state is RunState.QUEUED:
            self._workflows.start(run)
        return run.message

    def estimate(
        self, wanted: run_pb2.Run, rules: gate_pb2.GateRules | None = None
    ) -> orchestrator_pb2.RunEstimate:
        return estimate(plan_run(wanted, self._datasets), self._datasets)

    def list(self, request: orchestrator_pb2.ListRunsRequest) -> orchestrator_pb2.ListRunsResponse:
        before = resources.read_token(request.page_token, _run_number) if request.page_token else None
        size = resources.page_size(request.page_size)
        found = self._store.newest(request.model, request.suite, before, size + 1)
        page, token = resources.page_of(found, size, lambda run: str(run.number))
        return orchestrator_pb2.ListRunsResponse(runs=[run.message for run in page], next_page_token=token)

    def cancel(self, name: str) -> run_pb2.Run:
        self._steps.stop(self.get(name).attempt, RunState.CANCELLED)
        run = self.get(name)
        if run.state in (RunState.SUCCEEDED, RunState.FAILED):
            raise FailedPreconditionError(f"{name} has already {run.state}, so there is nothing to cancel")
        return run.message

    def resume(self, request: orchestrator_pb2.ResumeRunRequest) -> run_pb2.Run:
        run = self.get(request.name)
        if run.state is RunState.SUCCEEDED:
            raise FailedPreconditionError(f"{request.name} has succeeded; create a new run to ask again")
        if run.pruned:
            raise FailedPreconditionError(f"{request.name} has had its answers pruned; create a new run")
        settings = run.message.settings
        before = settings.SerializeToString()
        for field, value in request.ListFields():
            if field.name in RunSettings.shaping(Shapes.PROGRESS, Shapes.PROGRESS):
                setattr(settings, field.name, value)
        completed(settings)
        if run.state not in ACTIVE:
            self._check_room()
        if run.state not in ACTIVE or settings.SerializeToString() != before:
            self._store.queue_again(run)
        run = self.get(request.name)
        self._workflows.start(run)
        return run.message

    def _insert(
        self, wanted: run_pb2.Run, rules: gate_pb2.GateRules, suite: str, request_id: str, request_sha256: str
    ) -> StoredRun:
        addresses = self._models.get(wanted.model).addresses
        self._check_room()
        if wanted.baseline:
            self._store.baseline(wanted.baseline)
        plan = replace(plan_run(wanted, self._datasets), rules=rules)
        judges = Judges(self._models, self._peers, plan.settings)
        if plan.settings.scoring:
            # A model that is still loading is checked when the run starts.
            with suppress(UnavailableError):
                scoring_for(plan.settings, self._peers.model_info(addresses))
                judges.judge_info()
                judges.toxicity_classifier_info()
        run_id = uuid.uuid4().hex[:16]
        run = run_pb2.Run(
            name=f"runs/{run_id}",
            model=wanted.model,
            dataset=plan.dataset.mount or plan.dataset.message.name,
            settings=settings_to_proto(plan.settings),
            suite=suite,
            dataset_display_name=plan.dataset.message.display_name,
            baseline=wanted.baseline,
        )
        self._store.insert(run_id, run, plan, request_id, request_sha256)
        return self._store.made_by(request_id) or self._store.get(run_id)

    def _check_room(self) -> None:
        if self._store.count_by_state()[RunState.QUEUED] >= self._max_queued:
            raise ResourceExhaustedError(
                f"{self._max_queued:,} runs are queued, this server's max_queued_runs; "
                "cancel some, or try again later"
            )


def _run_number(key: bytes) -> int:
    if not (key.isdigit() and len(key) < 10):
        raise ValueError
    return int(key)
