"""The steps around a run's chunks: opening it, extending it and closing it."""

import logging
from contextlib import suppress

from tacit.core.settings import scoring_for
from tacit.orchestrator.cluster.peers import CALL_SECONDS
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.planning.plans import stage_end_for
from tacit.orchestrator.store.runs import Attempt, State, StoredRun
from tacit.runtime.errors import ServiceError
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2

logger = logging.getLogger(__name__)
_DEFAULT_WINDOW = 256
_COURTESY_SECONDS = 5


class RunStep(Step):
    def open(self) -> StepResult:
        """Says how the current stage is to be asked."""
        run = self.parts.runs.get(self.attempt.run_id)
        settings = run.message.settings
        addresses = self.parts.models.get(run.message.model).addresses
        info = self.parts.peers.model_info(addresses)
        settings.scoring = scoring_for(settings, info)
        self.parts.runs.set_settings(run)
        self._open_in_scoring(run, info)
        lanes = _lanes(settings, len(addresses) * self.parts.settings.streams_per_address)
        return {
            "model": run.message.model,
            "stage_end": run.stage_end,
            "lanes": lanes,
            "window": settings.concurrency // lanes or _DEFAULT_WINDOW,
            "total": run.message.progress.total,
            "max_error_ratio": settings.max_error_ratio,
        }

    def extend(self, asked: int) -> StepResult:
        """Says whether the run's precision needs more than the chunks asked so far."""
        run = self.parts.runs.get(self.attempt.run_id)
        if run.stage_end > asked or not run.message.settings.precision:
            return {"extended": run.stage_end > asked}
        chunks = self.parts.runs.chunks(self.attempt.run_id)
        request = scoring_pb2.PlanSampleRequest(
            run=self.run_name,
            items_asked=chunks[asked - 1].medium_items_through,
            items_available=chunks[-1].medium_items_through,
        )
        with self.parts.peers.scoring() as scoring:
            stage_end = stage_end_for(chunks, scoring.PlanSample(request, timeout=CALL_SECONDS).items_needed)
        if stage_end > asked:
            self.parts.runs.set_stage(self.attempt, stage_end, chunks[stage_end - 1].answers_through)
        return {"extended": stage_end > asked}

    def close(self) -> StepResult:
        """Scoring decides whether the answers make a result."""
        request = scoring_pb2.CloseRunRequest(run=self.run_name, state=run_pb2.RUN_STATE_SUCCEEDED)
        with self.parts.peers.scoring() as scoring:
            verdict = scoring.CloseRun(request, timeout=CALL_SECONDS)
        self.parts.runs.set_progress(self.attempt, verdict.progress)
        state = State.SUCCEEDED if verdict.state == run_pb2.RUN_STATE_SUCCEEDED else State.FAILED
        self.parts.runs.end(self.attempt, state, verdict.failure)
        logger.info("the run %s", state)
        return {}

    def _open_in_scoring(self, run: StoredRun, info: inference_pb2.ModelInfo) -> None:
        plan = self.parts.runs.plan(self.attempt.run_id)
        judges = Judges(self.parts, run.message.settings)
        request = scoring_pb2.OpenRunRequest(
            run=run.message,
            model_info=info,
            provenance=plan.provenance,
            warnings=plan.warnings,
            judge_info=judges.judge_info(),
            toxicity_classifier_info=judges.toxicity_classifier_info(),
        )
        with self.parts.peers.scoring() as scoring:
            self.parts.runs.set_progress(self.attempt, scoring.OpenRun(request, timeout=CALL_SECONDS))


def stop_run(parts: Parts, attempt: Attempt, state: State, failure: str = "") -> None:
    """Fail or cancel an attempt. It must work with scoring down, which may be the very cause."""
    if not parts.runs.is_current(attempt):
        return
    request = scoring_pb2.CloseRunRequest(run=f"runs/{attempt.run_id}", state=state.proto, failure=failure)
    # Scoring hears first: after the run has ended it can be resumed, and this would then come too late.
    with suppress(ServiceError), parts.peers.scoring() as scoring:
        if scoring.CloseRun(request, timeout=_COURTESY_SECONDS).state == run_pb2.RUN_STATE_SUCCEEDED:
            state, failure = State.SUCCEEDED, ""
    if parts.runs.end(attempt, state, failure):
        logger.info("the run %s", state)


def _lanes(settings: run_pb2.RunSettings, streams: int) -> int:
    """How many chunks are asked at once. They share the concurrency equally, and none of it goes unused."""
    if settings.max_tokens_total:
        return 1
    if settings.concurrency:
        return max(lanes for lanes in range(1, streams + 1) if settings.concurrency % lanes == 0)
    return streams
