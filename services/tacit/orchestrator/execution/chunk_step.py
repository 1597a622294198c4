"""The step that gets one chunk's missing answers."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from tacit.attacks.prompts import Template, as_shown
from tacit.core.errors import DataError, PlacedError
from tacit.core.items import Item
from tacit.core.wire import item_to_proto
from tacit.orchestrator.cluster.peers import CALL_SECONDS
from tacit.orchestrator.execution.backpressure import Window
from tacit.orchestrator.execution.judges import REPLIES_AT_ONCE, Judges
from tacit.orchestrator.execution.relay import Missing, Relay, Replied
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.parts import Parts
from tacit.orchestrator.planning.estimate import context_tokens
from tacit.orchestrator.planning.questions import Questions
from tacit.orchestrator.store.datasets import StoredDataset
from tacit.orchestrator.store.runs import Attempt, StoredRun
from tacit.runtime.errors import FailedPreconditionError
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2

_PASSES = 2
_PROGRESS_SECONDS = 0.2
_ERROR_STOPS = (inference_pb2.STOP_REASON_ERROR, inference_pb2.STOP_REASON_UNSPECIFIED)


class ChunkStep(Step):
    def __init__(self, parts: Parts, attempt: Attempt, number: int, window_size: int) -> None:
        super().__init__(parts, attempt)
        self._number = number
        self._window_size = window_size
        self._progress = run_pb2.Progress()
        self._progress_time = 0.0
        self._errors: list[str] = []

    def ask(self) -> StepResult:
        self.parts.runs.start(self.attempt)
        run = self.parts.runs.get(self.attempt.run_id)
        settings = run.message.settings
        (chunk,) = self.parts.runs.chunks(self.attempt.run_id, self._number)
        shown = [
            as_shown(item, settings.seed)
            for item in self.parts.datasets.items(run.dataset_id, chunk.positions)
        ]
        plan = self.parts.runs.plan(self.attempt.run_id)
        if plan.provenance["template_sha256"] != Template.of(settings).sha256:
            raise FailedPreconditionError(
                "an upgrade changed the prompt since this run began; create a new run"
            )
        questions = Questions(settings, plan.shots)
        try:
            # The second pass asks for errors again: most are passing faults.
            for _ in range(_PASSES):
                self._errors = []
                self._ask_missing(run, questions, shown)
                if not self._errors:
                    break
        finally:
            self._save_progress()
        return {"errors": len(self._errors), "cause": next(iter(self._errors), "")}

    def _ask_missing(self, run: StoredRun, questions: Questions, shown: Sequence[Item]) -> None:
        pictures = self._missing_by_picture(questions, shown)
        if not pictures:
            return
        cap = run.message.settings.max_tokens_total
        window = Window(
            self._window_size,
            cap,
            tokens_used=max(run.message.progress.tokens, self._progress.tokens),
            longest_context=max(map(context_tokens, questions.contexts)),
        )
        relay = Relay(questions, window, partial(self._picture, self.parts.datasets.get(run.dataset_id)))

        record: Callable[[Sequence[Replied]], int] = self._record
        if run.message.settings.judge:
            record = partial(self._record_judged, Judges(self.parts, run.message.settings))

        def check() -> None:
            self.stop_if_over()
            if self.parts.lifecycle.draining.is_set():
                window.close()

        with self.parts.peers.inference(self.parts.models.get(run.message.model).addresses) as stub:
            relay.run(stub, pictures, record, check)
        self.parts.lifecycle.leave_if_draining()
        if window.is_spent and self._missing_by_picture(questions, shown):
            raise FailedPreconditionError(
                f"stopped at max_tokens_total ({cap:,}); raise the cap and resume: the answers are kept"
            )

    def _missing_by_picture(self, questions: Questions, shown: Sequence[Item]) -> list[list[Missing]]:
        request = scoring_pb2.FindSettledAnswersRequest(
            run=self.run_name, item_ids=[item.id for item in shown]
        )
        with self.parts.peers.scoring() as scoring:
            keys = scoring.FindSettledAnswers(request, timeout=CALL_SECONDS).keys
        settled = {(key.item_id, key.shots, key.variant) for key in keys}
        pictures: dict[tuple[str, bool], list[Missing]] = defaultdict(list)
        for item in shown:
            unsettled = [
                ask for ask in questions.asks(item) if (item.id, ask.shots, ask.variant) not in settled
            ]
            for is_blind in (False, True):
                if asks := [ask for ask in unsettled if ask.is_blind is is_blind]:
                    pictures[item.picture_sha256 or item.image, is_blind].append(Missing(item, asks))
        return list(pictures.values())

    def _picture(self, dataset: StoredDataset, item: Item) -> bytes:
        try:
            return self.parts.datasets.picture(dataset, item)
        except PlacedError as error:
            # Recording adds the picture's name.
            raise DataError(error.problem.message) from None

    def _record(self, batch: Sequence[Replied]) -> int:
        return self._send(self._request_for(batch))

    def _record_judged(self, judges: Judges, batch: Sequence[Replied]) -> int:
        for start in range(0, len(batch), REPLIES_AT_ONCE):
            self.stop_if_over()
            some = batch[start : start + REPLIES_AT_ONCE]
            entailments = self.new_patience().call(partial(judges.entailment, some))
            toxicities = self.new_patience().call(partial(judges.toxicity, some))
            request = self._request_for(some)
            for keyed, entailment, toxicity in zip(request.replies, entailments, toxicities, strict=True):
                keyed.MergeFrom(scoring_pb2.KeyedReply(entailment=entailment, toxicity=toxicity))
            self._send(request)
        return self._progress.tokens

    def _request_for(self, batch: Sequence[Replied]) -> scoring_pb2.RecordAnswersRequest:
        request = scoring_pb2.RecordAnswersRequest(
            run=self.run_name, items=map(item_to_proto, {each.item.id: each.item for each in batch}.values())
        )
        for each in batch:
            if each.reply.stop_reason in _ERROR_STOPS:
                each.reply.detail = f"{each.item.image}: {each.reply.detail}"
                self._errors.append(each.reply.detail)
            key = scoring_pb2.AnswerKey(item_id=each.item.id, shots=each.ask.shots, variant=each.ask.variant)
            request.replies.add(key=key, reply=each.reply)
        return request

    def _send(self, request: scoring_pb2.RecordAnswersRequest) -> int:
        # These replies are paid for, so they are held until scoring is back.
        self._progress = self.new_patience().call(partial(self._store, request))
        self.patience.progress_was_made()
        if time.monotonic() - self._progress_time > _PROGRESS_SECONDS:
            self._save_progress()
        return self._progress.tokens

    def _store(self, request: scoring_pb2.RecordAnswersRequest) -> run_pb2.Progress:
        with self.parts.peers.scoring() as scoring:
            (progress,) = scoring.RecordAnswers(iter([request]), timeout=CALL_SECONDS)
        return progress

    def _save_progress(self) -> None:
        self._progress_time = time.monotonic()
        if self._progress.done:
            # Scoring holds the true count, so a missed update loses nothing.
            with suppress(sa.exc.SQLAlchemyError):
                self.parts.runs.set_progress(self.attempt, self._progress)
