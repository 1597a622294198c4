"""The steps around a run's chunks: opening it, extending it and closing it."""

import logging
from contextlib import suppress
from dataclasses import replace

from tacit.core.report import RunState
from tacit.core.settings import RunSettings
from tacit.core.wire import scoring_for, settings_to_proto
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.steps import StepResult
from tacit.orchestrator.planning.plans import stage_end_for
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import Attempt, RunStore, StoredRun
from tacit.runtime.errors import ServiceError
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2

logger = logging.getLogger(__name__)
_DEFAULT_WINDOW = 256
_COURTESY_SECONDS = 5


class RunSteps:
    def __init__(self, runs: RunStore, models: ModelRegistry, peers: Peers, streams_per_address: int) -> None:
        self._runs, self._models, self._peers = runs, models, peers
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
        lanes = _lanes(settings, len(addresses) * self._streams_per_address)
        return {
            "model": run.message.model,
            "stage_end": run.stage_end,
            "lanes": lanes,
            "window": settings.concurrency // lanes or _DEFAULT_WINDOW,
            "total": run.message.progress.total,
            "max_error_ratio": settings.max_error_ratio,
        }

    def extend(self, attempt: Attempt, asked: int) -> StepResult:
        """Says whether the run's precision needs more than the chunks asked so far."""
        run = self._runs.get(attempt.run_id)
        if run.stage_end > asked or not run.message.settings.precision:
            return {"extended": run.stage_end > asked}
        chunks = self._runs.chunks(attempt.run_id)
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

    def close(self, attempt: Attempt) -> StepResult:
        """Scoring decides whether the answers make a result."""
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
        # Scoring hears first: after the run has ended it can be resumed, and this would then come too late.
        with suppress(ServiceError), self._peers.scoring() as scoring:
            if scoring.CloseRun(request, timeout=_COURTESY_SECONDS).state == run_pb2.RUN_STATE_SUCCEEDED:
                state, failure = RunState.SUCCEEDED, ""
        if self._runs.end(attempt, state, failure):
            logger.info("the run %s", state)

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


def _lanes(settings: RunSettings, streams: int) -> int:
    """How many chunks are asked at once. They share the concurrency equally, and none of it goes unused."""
    if settings.max_tokens_total:
        return 1
    if settings.concurrency:
        return max(lanes for lanes in range(1, streams + 1) if settings.concurrency % lanes == 0)
    return streams
