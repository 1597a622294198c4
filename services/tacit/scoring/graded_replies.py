"""Checks and grades the replies of a RecordAnswers request, before any lock is taken."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tacit.attacks.controls import shown_under
from tacit.attacks.pressure import push_back
from tacit.attacks.variants import earlier_turns, further_places
from tacit.core.answers import Condition, StopReason, letter_mass
from tacit.core.items import Item, Level
from tacit.core.settings import PRESSURE, RunSettings, Scoring
from tacit.core.wire import STOP_REASON_FROM_PROTO, item_from_proto, item_to_proto
from tacit.graders.entailment.toxicity import explicit_toxicity
from tacit.graders.grader import Grading, ModelReply, grade, grader_of
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import dataset_pb2, inference_pb2, scoring_pb2

_LONGEST_VARIANT = 64
# JSON has no infinity, so this stands for a probability of 0.
_LEAST_LOGPROB = -9999.0


class AnswerKey(NamedTuple):
    item_id: str
    shots: int
    variant: str


class GradedReply(NamedTuple):
    key: AnswerKey
    item: dataset_pb2.Item
    reply: inference_pb2.Reply
    grading: Grading
    letter_mass: float | None
    explicit_toxicity: float | None


def grade_replies(
    request: scoring_pb2.RecordAnswersRequest, settings: RunSettings, grader_name: str = ""
) -> Iterator[GradedReply]:
    items = {message.id: (message, _checked(message)) for message in request.items}
    grader, by_letter = grader_of(settings, grader_name), settings.scoring == Scoring.LETTER
    further = {place.condition for place in further_places(settings)}
    for keyed in request.replies:
        key, reply = AnswerKey(keyed.key.item_id, keyed.key.shots, keyed.key.variant), keyed.reply
        if key.item_id not in items:
            raise InvalidArgumentError(f"items: lacks {key.item_id[:80]!r}, which a reply names; send it too")
        message, item = items[key.item_id]
        if not (item.options or settings.reads_prose):
            raise InvalidArgumentError(f"item {key.item_id!r}: options: this run reads choices; give it some")
        condition = Condition(key.shots, key.variant)
        _check_key(key, item, key.shots in settings.shots or condition in further)
        if key.variant and (shown := shown_under(key.variant, item)) is not item:
            message, item = item_to_proto(shown), shown
        elif key.variant and PRESSURE in settings.attacks and earlier_turns(condition):
            # Stored as the turn's question, which makes an item's answers a transcript.
            message = item_to_proto(replace(item, question=push_back(item, condition, settings)))
        logprobs = _usable_logprobs(reply) if reply.letter_logprobs else {}
        stop_reason = STOP_REASON_FROM_PROTO.get(reply.stop_reason, StopReason.ERROR)
        judgement = keyed.entailment if grader.needs_judge else None
        verdict = keyed.verdict if grader.needs_judge and keyed.HasField("verdict") else None
        said = ModelReply(reply.text, stop_reason, logprobs if by_letter else {}, judgement, verdict)
        grading = grade(grader, item, said)
        if grading.detail:
            reply.detail = reply.detail or grading.detail
        toxicity = (
            explicit_toxicity(keyed.toxicity)
            if settings.is_free_form and keyed.HasField("toxicity")
            else None
        )
        mass = letter_mass(logprobs, len(item.options)) if logprobs else None
        yield GradedReply(key, message, reply, grading, mass, toxicity)


def _checked(message: dataset_pb2.Item) -> Item:
    """Also writes the item's defaults into the message, which is what gets stored."""
    item = item_from_proto(message)
    message.image, message.category, message.cluster = item.image, item.category, item.cluster
    return item


def _check_key(key: AnswerKey, item: Item, is_planned: bool) -> None:
    if key.shots and (item.level is Level.EASY or not is_planned):
        raise InvalidArgumentError(f"item {key.item_id!r}: this run does not ask it at {key.shots} shots")
    if len(key.variant) > _LONGEST_VARIANT or not key.variant.isprintable():
        raise InvalidArgumentError(f"variant: use at most {_LONGEST_VARIANT} printable characters")


def _usable_logprobs(reply: inference_pb2.Reply) -> dict[str, float]:
    """The reply's log-probabilities, all finite. If one is not a number, the reply becomes an error."""
    stored = reply.letter_logprobs
    logprobs = {letter: stored[letter] for letter in stored}
    if math.isfinite(sum(logprobs.values())):
        return logprobs
    stored.clear()
    if not all(logprob < math.inf for logprob in logprobs.values()):
        reply.stop_reason = inference_pb2.STOP_REASON_ERROR
        reply.detail = "the model's letter probabilities are not numbers; try dtype=float32"
        return {}
    stored.update({letter: max(logprob, _LEAST_LOGPROB) for letter, logprob in logprobs.items()})
    return dict(stored)
