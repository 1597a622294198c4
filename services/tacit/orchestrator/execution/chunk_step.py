"""The step that gets one chunk's missing answers."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from tacit.attacks.controls import BLIND
from tacit.attacks.further import prompts_have_changed
from tacit.attacks.prompts import as_shown
from tacit.core.answers import Condition, Outcome, StopReason
from tacit.core.items import Item
from tacit.core.wire import STOP_REASON_FROM_PROTO, item_to_proto
from tacit.graders.grader import ModelReply, grade
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.backpressure import Backpressure
from tacit.orchestrator.execution.follow_ups import is_due, safe_replies
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.relay import Missing, Relay, Replied
from tacit.orchestrator.execution.run_pictures import RunPictures
from tacit.orchestrator.execution.shares import Share
from tacit.orchestrator.execution.steps import Step, StepResult
from tacit.orchestrator.execution.token_ceilings import TokenCeilings
from tacit.orchestrator.planning.questions import Questions, context_tokens
from tacit.orchestrator.store.datasets import DatasetStore, StoredDataset
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import RunStore, StoredRun
from tacit.orchestrator.store.waits import ITS_TURN, Wait
from tacit.runtime.errors import FailedPreconditionError
from tacit.runtime.judging import REPLIES_AT_ONCE, Case, Lane
from tacit.v1 import inference_pb2, run_pb2, scoring_pb2

_PASSES = 2
_PROGRESS_SECONDS = 0.2
# Short, since these calls are small and safe to repeat, and another replica may answer.
_SCORING_SECONDS = 30
_ERROR_STOPS = (inference_pb2.STOP_REASON_ERROR, inference_pb2.STOP_REASON_UNSPECIFIED)


class ChunkStep:
    def __init__(
        self,
        runs: RunStore,
        datasets: DatasetStore,
        models: ModelRegistry,
        peers: Peers,
        lane_for: Callable[[str, str], Lane],
        ceilings: TokenCeilings,
        step: Step,
        share: Share,
    ) -> None:
        self._runs, self._datasets, self._models, self._peers = runs, datasets, models, peers
        self._step, self._attempt, self._ceilings = step, step.attempt, ceilings
        self._lane_for, self._share, self._number = lane_for, share, share.chunk
        self._progress = self._saved_progress = run_pb2.Progress()
        self._progress_time = 0.0
        self._errors: dict[tuple[str, Condition], str] = {}
        self._spent: set[tuple[str, Condition]] = set()
        """The errors that inference has retried as often as it may."""
        self._total = self._unstored = 0
        self._busy_with = ""
        self._change_time = 0.0
        self._pictures = RunPictures(datasets, step)

    def ask(self) -> StepResult:
        self._runs.start(self._attempt)
        run = self._runs.get(self._attempt.run_id)
        if run.message.waiting_for == ITS_TURN:
            self._runs.set_waiting_for(self._attempt, "")
        self._share.load()
        settings = run.settings
        (chunk,) = self._runs.chunks(self._attempt.run_id, self._number)
        shown = [
            as_shown(item, settings.seed) for item in self._datasets.items(run.dataset_id, chunk.positions)
        ]
        plan = self._runs.plan(self._attempt.run_id)
        dataset = self._datasets.get(run.dataset_id)
        if prompts_have_changed(settings, plan.shots, plan.provenance, dataset.message.languages):
            raise FailedPreconditionError(
                "an upgrade changed the prompt since this run began; create a new run"
            )
        passed = (
            self._runs.stages.passed(self._attempt.run_id, self._number) if run.rules.until_decided else ()
        )
        questions = Questions(settings, plan.shots, passed)
        shown += questions.control_items(self._number)
        self._total = sum(len(questions.conditions_of(item)) for item in shown)
        try:
            # The second pass asks again for the errors that nobody has retried, such as a local model's.
            for _ in range(_PASSES):
                self._errors = {key: cause for key, cause in self._errors.items() if key in self._spent}
                for turn in range(questions.turns):
                    self._ask_missing(run, dataset, questions, shown, turn)
                if self._spent >= self._errors.keys():
                    break
        finally:
            self._save_progress()
        self._share.give_back()
        return {"errors": len(self._errors), "cause": next(iter(self._errors.values()), "")}

    def _ask_missing(
        self, run: StoredRun, dataset: StoredDataset, questions: Questions, shown: Sequence[Item], turn: int
    ) -> None:
        pictures = self._missing_by_picture(run, questions, shown, turn)
        self._unstored = sum(len(each.conditions) for missing in pictures for each in missing)
        if not pictures:
            return
        cap = run.message.settings.max_tokens_total
        so_far = max(run.message.progress, self._progress, key=lambda progress: progress.tokens)
        backpressure = Backpressure(
            self._share.window,
            cap,
            tokens_used=so_far.tokens,
            longest_context=max(map(context_tokens, questions.contexts)),
            usual_reply=so_far.tokens // max(so_far.done - so_far.errors, 1),
        )
        picture_of = partial(self._pictures.read, dataset)
        relay = Relay(
            questions, backpressure, picture_of, self._lane_for(run.message.suite, run.message.model)
        )

        record: Callable[[Sequence[Replied]], int] = self._record
        if run.message.settings.judge:
            lane = self._lane_for(run.message.suite, run.message.settings.judge)
            judges = Judges(self._models, self._peers, run.settings, lane, self._ceilings.meter(run))
            record = partial(self._record_judged, judges, picture_of)

        def check() -> None:
            self._step.stop_if_over()
            # The model may fall silent just after a reply.
            self._save_progress_if_due()
            if self._step.lifecycle.draining.is_set():
                backpressure.close()
            self._update_share(relay)
            backpressure.resize(self._share.window)

        self._now_doing("")
        with self._peers.inference(self._models.get(run.message.model).addresses) as stub:
            relay.run(self._ceilings.meter(run)(stub), pictures, record, check)
        self._step.lifecycle.leave_if_draining()
        if backpressure.is_spent and self._missing_by_picture(run, questions, shown, turn):
            raise FailedPreconditionError(
                f"stopped at max_tokens_total ({cap:,}); raise the cap and resume: the answers are kept"
            )

    def _update_share(self, relay: Relay) -> None:
        now, busy_with, wait = time.monotonic(), self._busy_with, Wait()
        silent_seconds = now - self._change_time
        if busy_with:
            wait = Wait(busy_with, int(silent_seconds), 1)
        elif self._pictures.is_waiting:
            wait = Wait("its pictures to be uploaded", int(silent_seconds))
        elif relay.activity:
            wait = Wait(f"the model {relay.activity}", int(silent_seconds))
        elif sent := relay.unanswered():
            item, shots = sent[0].item.id[:80], sent[0].condition.shots
            wait = Wait(
                f"the model's reply to item {item!r} at {shots} shots", int(now - sent[0].at), len(sent)
            )
        left = self._unstored + len(self._errors) - len(self._spent)
        # While replies cannot be stored, another chunk would only add to them.
        self._share.update(wait, silent_seconds, self._total if busy_with else left, self._total)

    def _now_doing(self, busy_with: str) -> None:
        self._change_time, self._busy_with = time.monotonic(), busy_with

    def _missing_by_picture(
        self, run: StoredRun, questions: Questions, shown: Sequence[Item], turn: int
    ) -> list[list[Missing]]:
        request = scoring_pb2.FindSettledAnswersRequest(
            run=self._attempt.run_name, item_ids=[item.id for item in shown]
        )
        with self._peers.scoring() as scoring:
            keys = scoring.FindSettledAnswers(request, timeout=_SCORING_SECONDS).keys
        settled = {(key.item_id, key.shots, key.variant) for key in keys}
        settled |= {(item_id, *condition) for item_id, condition in self._spent}
        pictures: dict[str, list[Missing]] = defaultdict(list)
        said = safe_replies(self._peers, self._attempt.run_name, run.settings, shown, turn)
        for item in shown:
            replies = said.get(item.id, {})
            conditions = [each for each in questions.conditions_of(item) if is_due(each, turn, replies)]
            if unsettled := [each for each in conditions if (item.id, *each) not in settled]:
                pictures[item.picture_sha256 or item.image].append(Missing(item, unsettled, replies))
        return list(pictures.values())

    def _record(self, batch: Sequence[Replied]) -> int:
        return self._send(self._request_for(batch))

    def _record_judged(
        self, judges: Judges, picture_of: Callable[[Item], bytes], batch: Sequence[Replied]
    ) -> int:
        for start in range(0, len(batch), REPLIES_AT_ONCE):
            self._step.stop_if_over()
            some = batch[start : start + REPLIES_AT_ONCE]
            self._now_doing("the judge")
            cases = [_case(each, picture_of) for each in some]
            judged = self._step.new_retry().call(partial(judges.judgements, cases))
            toxicities = self._step.new_retry().call(partial(judges.toxicity, cases))
            request = self._request_for(some)
            for each, keyed, reply, toxicity in zip(some, request.replies, judged, toxicities, strict=True):
                keyed.MergeFrom(
                    scoring_pb2.KeyedReply(
                        entailment=reply.judgement, verdict=reply.verdict, toxicity=toxicity
                    )
                )
                # Counted here too, so that a run whose judge keeps failing stops early.
                if (
                    reply.verdict
                    and (grading := grade(judges.grader, each.item, reply)).outcome is Outcome.ERROR
                ):
                    self._note_error(each, grading.detail, reply.verdict.budget_spent)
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
                self._note_error(each, each.reply.detail, each.reply.budget_spent)
            key = request.replies.add(reply=each.reply).key
            key.item_id, (key.shots, key.variant) = each.item.id, each.condition
        return request

    def _note_error(self, replied: Replied, cause: str, budget_spent: bool) -> None:
        self._errors[replied.item.id, replied.condition] = cause
        if budget_spent:
            self._spent.add((replied.item.id, replied.condition))

    def _send(self, request: scoring_pb2.RecordAnswersRequest) -> int:
        self._now_doing("the scoring service to store replies")
        # These replies are paid for, so they are held until scoring is back.
        self._progress = self._step.new_retry().call(partial(self._store, request))
        self._step.retry.progress_was_made()
        self._unstored -= len(request.replies)
        self._now_doing("")
        self._save_progress_if_due()
        # Before these replies make room for more calls, which a newer attempt would send too.
        self._step.stop_if_over()
        return self._progress.tokens

    def _store(self, request: scoring_pb2.RecordAnswersRequest) -> run_pb2.Progress:
        with self._peers.scoring() as scoring:
            (progress,) = scoring.RecordAnswers(iter([request]), timeout=_SCORING_SECONDS)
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
