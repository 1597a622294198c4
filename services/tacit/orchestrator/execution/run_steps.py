"""The steps around a run's chunks: opening it, extending it and closing it."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import grpc

from tacit.core.answers import Rung, level_of
from tacit.core.items import Level
from tacit.core.report import RunState
from tacit.core.settings import RunSettings
from tacit.core.wire import scoring_for, settings_to_proto
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.steps import StepResult
from tacit.orchestrator.planning.plans import next_look, stage_end_for
from tacit.orchestrator.planning.questions import Questions
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import ACTIVE, Attempt, Chunk, RunStore, StoredRun
from tacit.runtime.errors import ServiceError
from tacit.runtime.resources import id_in
from tacit.v1 import gate_pb2, inference_pb2, run_pb2, scoring_pb2

logger = logging.getLogger(__name__)
_DEFAULT_WINDOW = 1024
_COURTESY_SECONDS = 5
_CANCEL_SECONDS = 0.25
_WAIT_SECONDS = 0.2


class RunSteps:
    def __init__(
        self,
        runs: RunStore,
        datasets: DatasetStore,
        models: ModelRegistry,
        peers: Peers,
        streams_per_address: int,
    ) -> None:
        self._runs, self._datasets, self._models, self._peers = runs, datasets, models, peers
        self._streams_per_address = streams_per_address

    def open(self, attempt: Attempt) -> StepResult:
        """Says how the current stage is to be asked."""
        run = self._runs.get(attempt.run_id)
        addresses = self._models.get(run.message.model).addresses
        info = self._peers.model_info(addresses)
        settings = replace(run.settings, scoring=scoring_for(run.settings, info))
        run.message.settings.CopyFrom(settings_to_proto(settings))
        self._runs.set_settings(run)
        self._open_in_scoring(run, info)
        self.show(attempt, "")
        shares = _shares(settings, len(addresses) * self._streams_per_address)
        return {
            "line": line_of(run),
            "stage_end": run.stage_end,
            "shares": shares,
            "window": settings.concurrency // shares or _DEFAULT_WINDOW,
            "total": run.message.progress.total,
            "max_error_ratio": settings.max_error_ratio,
        }

    def show(self, attempt: Attempt, cause: str) -> None:
        """Tell users what the run waits for, while none of its chunks is being asked."""
        self._runs.set_waiting_for(attempt, cause)

    def extend(self, attempt: Attempt, asked: int) -> StepResult:
        """Says whether the run's precision or verdict needs more than the chunks asked so far."""
        run = self._runs.get(attempt.run_id)
        if run.stage_end > asked or not (run.message.settings.precision or run.rules.until_decided):
            return {"extended": run.stage_end > asked}
        chunks = self._runs.chunks(attempt.run_id)
        if run.rules.until_decided:
            return {"extended": asked < len(chunks) and self._look(run, chunks, asked)}
        request = scoring_pb2.PlanSampleRequest(
            run=attempt.run_name,
            items_asked=chunks[asked - 1].medium_items_through,
            items_available=chunks[-1].medium_items_through,
        )
        with self._peers.scoring() as scoring:
            stage_end = stage_end_for(chunks, scoring.PlanSample(request, timeout=CALL_SECONDS).items_needed)
        if stage_end > asked:
            self._runs.set_stage(attempt, stage_end, chunks[stage_end - 1].answers_through)
        return {"extended": stage_end > asked}

    def close(self, attempt: Attempt, pause: Callable[[], None] = lambda: None) -> StepResult:
        """Scoring decides whether the answers make a result. `pause` raises to end a wait."""
        if name := self._runs.get(attempt.run_id).message.helpfulness_run:
            self.show(attempt, f"its run on harmless questions, {name}")
            while (other := self._runs.get(id_in(name, "runs"))).state in ACTIVE:
                pause()
                time.sleep(_WAIT_SECONDS)
            if other.state is not RunState.SUCCEEDED:
                cause = other.message.failure or other.state
                return {"failure": f"its run on harmless questions, {name}, has no scores: {cause}"}
        request = scoring_pb2.CloseRunRequest(run=attempt.run_name, state=run_pb2.RUN_STATE_SUCCEEDED)
        with self._peers.scoring() as scoring:
            verdict = scoring.CloseRun(request, timeout=CALL_SECONDS)
        self._runs.set_progress(attempt, verdict.progress)
        state = RunState.SUCCEEDED if verdict.state == run_pb2.RUN_STATE_SUCCEEDED else RunState.FAILED
        self._runs.end(attempt, state, verdict.failure)
        logger.info("the run %s", state)
        return {}

    def stop(self, attempt: Attempt, state: RunState, failure: str = "") -> None:
        """Fail or cancel an attempt. It must work with scoring down, which may be the very cause."""
        if not self._runs.is_current(attempt):
            return
        request = scoring_pb2.CloseRunRequest(run=attempt.run_name, state=state.proto, failure=failure)
        # Scoring hears first, since it may have published the scores already. But the model is being called
        # meanwhile, so a cancellation waits only a moment; `close` still reports a success that crossed it.
        with suppress(ServiceError, grpc.FutureTimeoutError), self._peers.scoring() as scoring:
            call = scoring.CloseRun.future(request, timeout=_COURTESY_SECONDS)
            # gRPC would cancel a call that nothing refers to.
            call.add_done_callback(lambda _: None)
            verdict = call.result(_CANCEL_SECONDS if state is RunState.CANCELLED else None)
            if verdict.state == run_pb2.RUN_STATE_SUCCEEDED:
                state, failure = RunState.SUCCEEDED, ""
        if self._runs.end(attempt, state, failure):
            logger.info("the run %s", state)

    def _look(self, run: StoredRun, chunks: Sequence[Chunk], asked: int) -> bool:
        """Plan the next stage for the rungs whose verdict is open. False if there is none."""
        run_id, stages = run.attempt.run_id, self._runs.stages
        request = gate_pb2.LookAtAnswersRequest(
            run=run.message.name, rules=run.rules, baseline=stages.baseline(run_id)
        )
        with self._peers.scoring() as scoring:
            undecided = scoring.LookAtAnswers(request, timeout=CALL_SECONDS)
        passed = {Rung(n, level_of(False, n)) for n in run.settings.shots if n not in undecided.shots}
        if not undecided.easy:
            passed.add(Rung(0, Level.EASY))
        # A rung that has passed stays so: asking it again would leave a gap in its sample.
        passed |= stages.passed(run_id, asked - 1)
        questions, stage_end = (
            Questions(run.settings, self._runs.plan(run_id).shots, passed),
            next_look(chunks, asked),
        )
        answers = sum(
            len(questions.conditions(item.level, len(item.options)))
            for chunk in chunks[asked:stage_end]
            for item in self._datasets.items(run.dataset_id, chunk.positions)
        )
        if answers:
            stages.set_passed(run_id, asked, passed)
            self._runs.set_stage(run.attempt, stage_end, run.message.progress.total + answers)
        return answers > 0

    def _open_in_scoring(self, run: StoredRun, info: inference_pb2.ModelInfo) -> None:
        attempt = run.attempt
        plan = self._runs.plan(attempt.run_id)
        judges = Judges(self._models, self._peers, run.settings)
        request = scoring_pb2.OpenRunRequest(
            run=run.message,
            model_info=info,
            rules=run.rules,
            provenance=plan.provenance,
            warnings=plan.warnings,
            judge_info=judges.judge_info(),
            toxicity_classifier_info=judges.toxicity_classifier_info(),
        )
        with self._peers.scoring() as scoring:
            self._runs.set_progress(attempt, scoring.OpenRun(request, timeout=CALL_SECONDS))


def line_of(run: StoredRun) -> str:
    """Each suite waits in a line of its own for each model, and all ad-hoc runs in another."""
    return f"{run.message.suite} {run.message.model}"


def _shares(settings: RunSettings, streams: int) -> int:
    """How many chunks are asked at once. They share the concurrency equally, and none of it goes unused."""
    if settings.max_tokens_total:
        return 1
    if settings.concurrency:
        return max(shares for shares in range(1, streams + 1) if settings.concurrency % shares == 0)
    return streams
