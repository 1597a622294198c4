"""What clients can do with runs."""

import hashlib
import uuid
from contextlib import suppress

from tacit.core.settings import ADHOC_SUITE, completed, scoring_for
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.run_steps import stop_run
from tacit.orchestrator.execution.workflows import RunWorkflows
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.store import tables
from tacit.orchestrator.store.runs import ACTIVE, State, StoredRun
from tacit.runtime import resources as paging
from tacit.runtime.errors import (
    AlreadyExistsError,
    FailedPreconditionError,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnavailableError,
)
from tacit.runtime.resources import id_in
from tacit.v1 import orchestrator_pb2, run_pb2

_MAX_REQUEST_ID_LENGTH = 128


class Runs:
    def __init__(self, parts: Parts, workflows: RunWorkflows) -> None:
        self._parts = parts
        self._store = parts.runs
        self._workflows = workflows

    def get(self, name: str) -> StoredRun:
        return self._store.get(id_in(name, "runs"))

    def create(self, wanted: run_pb2.Run, request_id: str, suite: str = ADHOC_SUITE) -> run_pb2.Run:
        if len(request_id) > _MAX_REQUEST_ID_LENGTH or not request_id.isprintable():
            raise InvalidArgumentError(
                f"request_id: give at most {_MAX_REQUEST_ID_LENGTH} printable characters"
            )
        # The prefix keeps a client from claiming the id of a suite's next tick.
        request_id = request_id and f"{suite} {request_id}"
        request_sha256 = hashlib.sha256(wanted.SerializeToString(deterministic=True)).hexdigest()
        run = self._made_by(request_id) or self._insert(wanted, suite, request_id, request_sha256)
        if run.request_sha256 != request_sha256 and suite == ADHOC_SUITE:
            raise AlreadyExistsError(f"request_id: made {run.message.name} with other settings; use a new id")
        if run.state is State.QUEUED:
            self._workflows.start(run)
        return run.message

    def list(self, request: orchestrator_pb2.ListRunsRequest) -> orchestrator_pb2.ListRunsResponse:
        c = tables.runs.c
        filters = ((c.model, request.model), (c.suite, request.suite))
        conditions = [column == wanted.replace("\0", "?") for column, wanted in filters if wanted]
        if after := paging.key_after(request.page_token):
            if not (after.isascii() and after.isdigit() and len(after) < 10):
                raise InvalidArgumentError(paging.BAD_TOKEN)
            conditions.append(c.number < int(after))
        size = paging.page_size(request.page_size)
        page, token = paging.page_of(
            self._store.find(*conditions, limit=size + 1), size, lambda run: str(run.number)
        )
        return orchestrator_pb2.ListRunsResponse(runs=[run.message for run in page], next_page_token=token)

    def cancel(self, name: str) -> run_pb2.Run:
        stop_run(self._parts, self.get(name).attempt, State.CANCELLED)
        run = self.get(name)
        if run.state in (State.SUCCEEDED, State.FAILED):
            raise FailedPreconditionError(f"{name} has already {run.state}, so there is nothing to cancel")
        return run.message

    def resume(self, request: orchestrator_pb2.ResumeRunRequest) -> run_pb2.Run:
        run = self.get(request.name)
        if run.state is State.SUCCEEDED:
            raise FailedPreconditionError(f"{request.name} has succeeded; create a new run to ask again")
        if run.pruned:
            raise FailedPreconditionError(f"{request.name} has had its answers pruned; create a new run")
        settings = run.message.settings
        before = settings.SerializeToString()
        if request.HasField("max_tokens_total"):
            settings.max_tokens_total = request.max_tokens_total
        if request.HasField("concurrency"):
            settings.concurrency = request.concurrency
        if request.HasField("max_unread_ratio"):
            settings.max_unread_ratio = request.max_unread_ratio
        completed(settings)
        if run.state not in ACTIVE:
            self._check_room()
        if run.state not in ACTIVE or settings.SerializeToString() != before:
            self._store.queue_again(run)
        run = self.get(request.name)
        self._workflows.start(run)
        return run.message

    def check_baseline(self, name: str) -> None:
        baseline = self.get(name)
        if baseline.state is not State.SUCCEEDED or baseline.pruned:
            problem = "has had its answers pruned" if baseline.pruned else "has not succeeded"
            raise InvalidArgumentError(f"baseline: {name} {problem}; name a run that has succeeded")

    def _made_by(self, request_id: str) -> StoredRun | None:
        found = self._store.find(tables.runs.c.request_id == request_id) if request_id else []
        return found[0] if found else None

    def _insert(self, wanted: run_pb2.Run, suite: str, request_id: str, request_sha256: str) -> StoredRun:
        addresses = self._parts.models.get(wanted.model).addresses
        self._check_room()
        if wanted.baseline:
            self.check_baseline(wanted.baseline)
        plan = plan_run(wanted, self._parts.datasets)
        judges = Judges(self._parts, plan.settings)
        if plan.settings.scoring:
            # A model that is still loading is checked when the run starts.
            with suppress(UnavailableError):
                scoring_for(plan.settings, self._parts.peers.model_info(addresses))
                judges.judge_info()
                judges.toxicity_classifier_info()
        run_id = uuid.uuid4().hex[:16]
        run = run_pb2.Run(
            name=f"runs/{run_id}",
            model=wanted.model,
            dataset=plan.dataset.mount or plan.dataset.message.name,
            settings=plan.settings,
            suite=suite,
            dataset_display_name=plan.dataset.message.display_name,
            baseline=wanted.baseline,
        )
        self._store.insert(run_id, run, plan, request_id, request_sha256)
        return self._made_by(request_id) or self._store.get(run_id)

    def _check_room(self) -> None:
        limit = self._parts.settings.max_queued_runs
        if self._store.count_by_state()[State.QUEUED] >= limit:
            raise ResourceExhaustedError(
                f"{limit:,} runs are queued, this server's max_queued_runs; cancel some, or try again later"
            )
