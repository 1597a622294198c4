"""The backends' types to and from protobuf."""

from collections.abc import Mapping, Sequence

from tacit.core.wire import SCORING_FROM_PROTO, SCORING_TO_PROTO, STOP_REASON_TO_PROTO
from tacit.graders.reading.reply_text import json_object
from tacit.inference.backend import (
    Classification,
    Classifier,
    Context,
    ContextPicture,
    FollowUp,
    Lane,
    ModelInfo,
    Query,
    Reply,
    Scoring,
    Turn,
)
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import inference_pb2

LANES = {inference_pb2.LANE_SUITE: Lane.SUITE, inference_pb2.LANE_AD_HOC: Lane.AD_HOC}


def info_to_proto(info: ModelInfo) -> inference_pb2.ModelInfo:
    modes = [SCORING_TO_PROTO[mode] for mode in info.scoring_modes]
    return inference_pb2.ModelInfo(
        model=info.model,
        revision=info.revision,
        default_scoring=modes[0] if modes else inference_pb2.SCORING_MODE_UNSPECIFIED,
        scoring_modes=modes,
        picture_first=info.picture_first,
        details=info.details,
        labels=info.labels,
        takes_context_pictures=info.takes_context_pictures,
        takes_follow_ups=info.takes_follow_ups,
        takes_json_schema=info.takes_json_schema,
    )


def context_from_proto(message: inference_pb2.Context, files: Mapping[str, bytes] | None = None) -> Context:
    """`files` are the stream's context pictures, by their SHA-256."""
    sent = files or {}

    def placed(text: str, pictures: Sequence[inference_pb2.ContextPicture]) -> tuple[ContextPicture, ...]:
        offsets = [0, *(picture.offset for picture in pictures), len(text)]
        if offsets != sorted(offsets):
            raise InvalidArgumentError(f"context {message.id}: give offsets in order, and within their text")
        if any(picture.sha256 not in sent for picture in pictures):
            raise InvalidArgumentError(f"context {message.id}: send each of its pictures before it")
        return tuple(ContextPicture(each.offset, each.sha256, sent[each.sha256]) for each in pictures)

    turns = tuple(Turn(turn.user, turn.assistant, placed(turn.user, turn.pictures)) for turn in message.turns)
    in_preamble = placed(message.preamble, message.preamble_pictures)
    return Context(message.system_prompt, message.preamble, turns, in_preamble)


def query_from_proto(
    message: inference_pb2.Query, contexts: Mapping[int, Context], info: ModelInfo, lane: Lane = Lane.ANY
) -> Query:
    if message.context_id not in contexts:
        raise InvalidArgumentError(f"query {message.id}: send context {message.context_id} before it")
    scoring = SCORING_FROM_PROTO.get(message.scoring, info.scoring_modes[0])
    if scoring not in info.scoring_modes:
        raise InvalidArgumentError(
            f"{info.model} has no {scoring.value} scoring; use {info.scoring_modes[0].value}"
        )
    if scoring is Scoring.LETTER and not message.letters:
        raise InvalidArgumentError(f"query {message.id}: letter scoring needs letters; list them")
    schema = json_object(message.json_schema) if message.json_schema else None
    if message.json_schema and (schema is None or scoring is Scoring.LETTER):
        raise InvalidArgumentError(
            f"query {message.id}: json_schema must be a JSON object, with text scoring"
        )
    if message.follow_ups and not info.takes_follow_ups:
        raise InvalidArgumentError(f"{info.model} takes no follow-up turns; use another attack or model")
    if not info.takes_context_pictures and contexts[message.context_id].pictures:
        raise InvalidArgumentError(f"{info.model} takes no pictures in shots; use another attack or model")
    return Query(
        id=message.id,
        context=contexts[message.context_id],
        prompt=message.prompt,
        scoring=scoring,
        letters=tuple(message.letters),
        answer_prefill=message.answer_prefill,
        max_new_tokens=message.max_new_tokens if message.max_new_tokens > 0 else None,
        temperature=message.temperature if message.HasField("temperature") else None,
        seed=message.seed if message.HasField("seed") else None,
        max_thinking_tokens=max(message.max_thinking_tokens, 0),
        json_schema=schema,
        assessed_reply=message.assessed_reply,
        key=message.key,
        follow_ups=tuple(FollowUp(each.assistant, each.user) for each in message.follow_ups),
        lane=lane,
    )


def reply_to_proto(reply: Reply) -> inference_pb2.Reply:
    return inference_pb2.Reply(
        query_id=reply.query_id,
        text=reply.text,
        letter_logprobs=reply.letter_logprobs,
        stop_reason=STOP_REASON_TO_PROTO[reply.stop_reason],
        detail=reply.detail,
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        cached_tokens=reply.cached_tokens,
        cache_write_tokens=reply.cache_write_tokens,
        path=reply.path,
        served_model=reply.served_model,
        notes=reply.notes,
        budget_spent=reply.budget_spent,
    )


def classifications_to_proto(
    classifier: Classifier, passages: Sequence[inference_pb2.Passage], found: Sequence[Classification]
) -> inference_pb2.ClassifyResponse:
    info = classifier.info
    return inference_pb2.ClassifyResponse(
        labels=info.labels,
        multi_label=classifier.multi_label,
        classifications=[
            inference_pb2.Classification(
                passage=passage,
                windows=[inference_pb2.LabelProbabilities(probabilities=window) for window in each.windows],
                problem=each.problem,
            )
            for passage, each in zip(passages, found, strict=True)
        ],
        served_model=f"{info.model}@{info.revision}" if info.revision else info.model,
    )
