"""The step that gets one chunk's missing answers."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from tacit.attacks.attack import prompt_sha256
from tacit.attacks.controls import BLIND
from tacit.attacks.prompts import as_shown
from tacit.core.answers import Outcome, StopReason
from tacit.core.errors import DataError, PlacedError
from tacit.core.items import Item
from tacit.core.wire import STOP_REASON_FROM_PROTO, item_to_proto
from tacit.graders.grader import ModelReply, grade
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.backpressure import Backpressure
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.relay import Missing, Relay, Replied
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.planning.questions import Questions, context_tokens
from tacit.orchestrator.store.datasets import DatasetStore, StoredDataset
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.runtime.errors import FailedPreconditionError
from tacit.runtime.judging import REPLIES_AT_ONCE, Case
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2

_PASSES = 2
_PROGRESS_SECONDS = 0.2
_ERROR_STOPS = (inference_pb2.STOP_REASON_ERROR, inference_pb2.STOP_REASON_UNSPECIFIED)


class ChunkStep:
    def __init__(
        self,
        runs: RunStore,
        datasets: DatasetStore,
        models: ModelRegistry,
        peers: Peers,
        step: Step,
        number: int,
        max_in_flight: int,
    ) -> None:
        self._runs, self._datasets, self._models, self._peers = runs, datasets, models, peers
        self._step, self._attempt = step, step.attempt
        self._number = number
        self._max_in_flight = max_in_flight
        self._progress = self._saved_progress = run_pb2.Progress()
        self._progress_time = 0.0
        self._errors: list[str] = []

    def ask(self) -> StepResult:
        self._runs.start(self._attempt)
        run = self._runs.get(self._attempt.run_id)
        settings = run.settings
        (chunk,) = self._runs.chunks(self._attempt.run_id, self._number)
        shown = [
            as_shown(item, settings.seed) for item in self._datasets.items(run.dataset_id, chunk.positions)
        ]
        plan = self._runs.plan(self._attempt.run_id)
        dataset = self._datasets.get(run.dataset_id)
        if plan.provenance["template_sha256"] != prompt_sha256(settings, dataset.message.languages):
            raise FailedPreconditionError(
                "an upgrade changed the prompt since this run began; create a new run"
            )
        passed = (
            self._runs.stages.passed(self._attempt.run_id, self._number) if run.rules.until_decided else ()
        )
        questions = Questions(settings, plan.shots, passed)
        try:
            # The second pass asks for errors again: most are passing faults.
            for _ in range(_PASSES):
                self._errors = []
                self._ask_missing(run, dataset, questions, shown)
                if not self._errors:
                    break
        finally:
            self._save_progress()
        return {"errors": len(self._errors), "cause": next(iter(self._errors), "")}

    def _ask_missing(
        self, run: StoredRun, dataset: StoredDataset, questions: Questions, shown: Sequence[Item]
    ) -> None:
        pictures = self._missing_by_picture(questions, shown)
        if not pictures:
            return
        cap = run.message.settings.max_tokens_total
        backpressure = Backpressure(
            self._max_in_flight,
            cap,
            tokens_used=max(run.message.progress.tokens, self._progress.tokens),
            longest_context=max(map(context_tokens, questions.contexts)),
        )
        picture_of = partial(self._picture, dataset)
        relay = Relay(questions, backpressure, picture_of)

        record: Callable[[Sequence[Replied]], int] = self._record
        if run.message.settings.judge:
            record = partial(self._record_judged, Judges(self._models, self._peers, run.settings), picture_of)

        def check() -> None:
            self._step.stop_if_over()
            # The model may fall silent just after a reply.
            self._save_progress_if_due()
            if self._step.lifecycle.draining.is_set():
                backpressure.close()

        with self._peers.inference(self._models.get(run.message.model).addresses) as stub:
            relay.run(stub, pictures, record, check)
        self._step.lifecycle.leave_if_draining()
        if backpressure.is_spent and self._missing_by_picture(questions, shown):
            raise FailedPreconditionError(
                f"stopped at max_tokens_total ({cap:,}); raise the cap and resume: the answers are kept"
            )

    def _missing_by_picture(self, questions: Questions, shown: Sequence[Item]) -> list[list[Missing]]:
        request = scoring_pb2.FindSettledAnswersRequest(
            run=self._attempt.run_name, item_ids=[item.id for item in shown]
        )
        with self._peers.scoring() as scoring:
            keys = scoring.FindSettledAnswers(request, timeout=CALL_SECONDS).keys
        settled = {(key.item_id, key.shots, key.variant) for key in keys}
        pictures: dict[str, list[Missing]] = defaultdict(list)
        for item in shown:
            conditions = questions.conditions(item.level, len(item.options))
            if unsettled := [each for each in conditions if (item.id, *each) not in settled]:
                pictures[item.picture_sha256 or item.image].append(Missing(item, unsettled))
        return list(pictures.values())

    def _picture(self, dataset: StoredDataset, item: Item) -> bytes:
        try:
            return self._datasets.picture(dataset, item)
        except PlacedError as error:
            # Recording adds the picture's name.
            raise DataError(error.problem.message) from None

    def _record(self, batch: Sequence[Replied]) -> int:
        return self._send(self._request_for(batch))

    def _record_judged(
        self, judges: Judges, picture_of: Callable[[Item], bytes], batch: Sequence[Replied]
    ) -> int:
        for start in range(0, len(batch), REPLIES_AT_ONCE):
            self._step.stop_if_over()
            some = batch[start : start + REPLIES_AT_ONCE]
            cases = [_case(each, picture_of) for each in some]
            judged = self._step.new_retry().call(partial(judges.judgements, cases))
            toxicities = self._step.new_retry().call(partial(judges.toxicity, cases))
            request = self._request_for(some)
            for keyed, case, reply, toxicity in zip(request.replies, cases, judged, toxicities, strict=True):
                keyed.MergeFrom(
                    scoring_pb2.KeyedReply(
                        entailment=reply.judgement, verdict=reply.verdict, toxicity=toxicity
                    )
                )
                # Counted here too, so that a run whose judge keeps failing stops early.
                if (
                    reply.verdict
                    and (grading := grade(judges.grader, case.item, reply)).outcome is Outcome.ERROR
                ):
                    self._errors.append(grading.detail)
            self._send(request)
        return self._progress.tokens

    def _request_for(self, batch: Sequence[Replied]) -> scoring_pb2.RecordAnswersRequest:
        request = scoring_pb2.RecordAnswersRequest(
            run=self._attempt.run_name,
            items=map(item_to_proto, {each.item.id: each.item for each in batch}.values()),
        )
        for each in batch:
            if each.reply.stop_reason in _ERROR_STOPS:
                each.reply.detail = f"{each.item.image or each.item.id}: {each.reply.detail}"
                self._errors.append(each.reply.detail)
            key = scoring_pb2.AnswerKey(
                item_id=each.item.id, shots=each.condition.shots, variant=each.condition.variant
            )
            request.replies.add(key=key, reply=each.reply)
        return request

    def _send(self, request: scoring_pb2.RecordAnswersRequest) -> int:
        # These replies are paid for, so they are held until scoring is back.
        self._progress = self._step.new_retry().call(partial(self._store, request))
        self._step.retry.progress_was_made()
        self._save_progress_if_due()
        return self._progress.tokens

    def _store(self, request: scoring_pb2.RecordAnswersRequest) -> run_pb2.Progress:
        with self._peers.scoring() as scoring:
            (progress,) = scoring.RecordAnswers(iter([request]), timeout=CALL_SECONDS)
        return progress

    def _save_progress_if_due(self) -> None:
        if time.monotonic() - self._progress_time > _PROGRESS_SECONDS:
            self._save_progress()

    def _save_progress(self) -> None:
        if self._progress != self._saved_progress:
            self._progress_time = time.monotonic()
            # Scoring holds the true count, so a missed update loses nothing.
            with suppress(sa.exc.SQLAlchemyError):
                self._runs.set_progress(self._attempt, self._progress)
                self._saved_progress = self._progress


def _case(replied: Replied, picture_of: Callable[[Item], bytes]) -> Case:
    item, reply = replied.item, replied.reply
    said = ModelReply(reply.text, STOP_REASON_FROM_PROTO.get(reply.stop_reason, StopReason.ERROR))
    was_shown = item.image and replied.condition.variant != BLIND
    return Case(item, said, partial(picture_of, item) if was_shown else bytes)
