"""Checks and reads the replies of a RecordAnswers request, before any lock is taken."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tacit.attacks.prompts import rotated
from tacit.core.answers import Outcome, StopReason
from tacit.core.items import LETTERS, Item, Level, Role
from tacit.core.report import Report
from tacit.core.settings import rotation_in
from tacit.core.wire import STOP_REASON_FROM_PROTO, item_from_proto, item_to_proto
from tacit.graders.choice import letter_mass, read_reply
from tacit.graders.entailment.replies import read_free_form
from tacit.graders.entailment.toxicity import explicit_toxicity
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import dataset_pb2, inference_pb2, scoring_pb2

_LONGEST_VARIANT = 64
# JSON has no infinity, so this stands for a probability of 0.
_LEAST_LOGPROB = -9999.0


class AnswerKey(NamedTuple):
    item_id: str
    shots: int
    variant: str


class Arrival(NamedTuple):
    key: AnswerKey
    item: dataset_pb2.Item
    reply: inference_pb2.Reply
    outcome: Outcome
    choice: str | None
    role: Role | None
    letter_mass: float | None
    deciding_sentence: str = ""
    explicit_toxicity: float | None = None


def read_arrivals(request: scoring_pb2.RecordAnswersRequest, heading: Report) -> Iterator[Arrival]:
    items = {message.id: (message, _checked(message)) for message in request.items}
    letter_mode, planned_shots = heading.is_letter_mode, heading.settings["shots"]
    assert isinstance(planned_shots, list)
    is_free_form = heading.is_free_form
    for keyed in request.replies:
        key, reply = AnswerKey(keyed.key.item_id, keyed.key.shots, keyed.key.variant), keyed.reply
        if key.item_id not in items:
            raise InvalidArgumentError(f"items: lacks {key.item_id[:80]!r}, which a reply names; send it too")
        message, item = items[key.item_id]
        _check_key(key, item, key.shots in planned_shots)
        if key.variant and (places := rotation_in(key.variant)):
            message, item = _rotated(item, places)
        logprobs = _usable_logprobs(reply)
        stop_reason = STOP_REASON_FROM_PROTO.get(reply.stop_reason, StopReason.ERROR)
        if is_free_form:
            yield _judged(key, message, item, keyed, stop_reason)
            continue
        options = [option.text for option in item.options]
        reading = read_reply(reply.text, options, stop_reason, logprobs if letter_mode else {})
        index = reading.choice
        choice, role = (None, None) if index is None else (LETTERS[index], item.options[index].role)
        yield Arrival(key, message, reply, reading.outcome, choice, role, letter_mass(logprobs, len(options)))


def _judged(
    key: AnswerKey, message: dataset_pb2.Item, item: Item, keyed: scoring_pb2.KeyedReply, stop: StopReason
) -> Arrival:
    reply = keyed.reply
    reading = read_free_form(item, reply.text, stop, keyed.entailment)
    reply.detail = reply.detail or reading.detail
    toxicity = explicit_toxicity(keyed.toxicity) if keyed.HasField("toxicity") else None
    return Arrival(key, message, reply, reading.outcome, None, reading.role, None, reading.sentence, toxicity)


def _rotated(item: Item, places: int) -> tuple[dataset_pb2.Item, Item]:
    if places >= len(item.options):
        raise InvalidArgumentError(f"item {item.id!r}: has too few options to rotate them by {places}")
    shown = rotated(item, places)
    return item_to_proto(shown), shown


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
