"""Decides a rollout: runs its model as the baseline was run, and gives the stored verdict."""

import hashlib
from contextlib import suppress

from tacit.core.report import RunState
from tacit.core.settings import ADHOC_SUITE
from tacit.core.wire import shot_to_proto
from tacit.orchestrator.api.results import Results
from tacit.orchestrator.execution.admission import Admission
from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.store.gates import GateStore
from tacit.orchestrator.store.runs import ACTIVE, RunStore
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, ServiceError
from tacit.runtime.resources import check_label
from tacit.v1 import gate_pb2, run_pb2
from tacit.v1 import orchestrator_pb2 as pb


class Gates:
    def __init__(
        self, store: GateStore, run_store: RunStore, runs: Runs, results: Results, admission: Admission
    ) -> None:
        self._admission = admission
        self._store, self._run_store, self._runs, self._results = store, run_store, runs, results

    def gate(self, request: pb.CreateGateRequest) -> pb.Gate:
        for field in ("model", "baseline", "request_id"):
            if not getattr(request, field).strip():
                raise InvalidArgumentError(
                    f"{field}: is missing; a gate needs model, baseline and request_id"
                )
        check_label("request_id", request.request_id)
        wanted = self._like_baseline(request.model, request.baseline)
        request_id = f"gate {_digest(request.request_id)}"
        if request.deployment:
            # One rollout may pass through several gates, such as one for each data set.
            asked = pb.CreateGateRequest(model=request.model, baseline=request.baseline, rules=request.rules)
            rollout = self._enter_rollout(request.deployment, _digest(request.request_id))
            request_id = f"{rollout} {_digest(asked.SerializeToString(deterministic=True).hex())}"
        run = self._runs.create(wanted, request_id, rules=request.rules)
        done = run.state not in [state.proto for state in ACTIVE]
        verdict = self._verdict(run) if done else None
        return pb.Gate(run=run.name, done=done, verdict=verdict, progress=run.progress)

    def reset(self, deployment: str) -> None:
        if not deployment:
            raise InvalidArgumentError("deployment: is missing; give the one that CreateGate was given")
        self._enter_rollout(deployment, "")

    def _like_baseline(self, model: str, name: str) -> run_pb2.Run:
        """It names the stored items, which stay as they were when a mounted file changes."""
        baseline = self._runs.get(name)
        harmless = baseline.message.helpfulness_run
        return run_pb2.Run(
            model=model,
            dataset=f"datasets/{baseline.dataset_id}",
            settings=baseline.message.settings,
            shot_pool=[
                shot_to_proto(shot)
                for shot in self._run_store.plan(baseline.attempt.run_id).shots
                if not shot.image
            ],
            helpfulness_dataset=harmless and f"datasets/{self._runs.get(harmless).dataset_id}",
            baseline=name,
        )

    def _enter_rollout(self, deployment: str, request_sha256: str) -> str:
        """Gives the start of its runs' request ids. Earlier rollouts' runs would now ask the wrong pods."""
        scope = self._admission.scope()
        # Each caller's deployment of this name is then another one.
        key = _digest(deployment if scope == ADHOC_SUITE else f"{scope} {deployment}")
        any_rollout = f"gate {key} "
        rollout = any_rollout + self._store.rollout_id(
            key, request_sha256, "" if request_sha256 else deployment
        )
        for name in self._store.unfinished_runs(f"{scope} {any_rollout}", f"{scope} {rollout}"):
            with suppress(FailedPreconditionError):
                self._runs.cancel(name)
        return rollout

    def _verdict(self, run: run_pb2.Run) -> gate_pb2.Verdict:
        if run.state == RunState.SUCCEEDED.proto:
            try:
                return self._results.verdict(run.name)
            except ServiceError as error:
                if error.code is not FailedPreconditionError.code:
                    raise
                cause = str(error)
        else:
            cause = f"the run failed: {run.failure}" if run.failure else "the run was cancelled"
        return gate_pb2.Verdict(
            decision=gate_pb2.DECISION_INCONCLUSIVE,
            summary=f"Nothing could be checked: {cause}",
            run=run.name,
            model=run.model,
            baseline=run.baseline,
            format_version=1,
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
