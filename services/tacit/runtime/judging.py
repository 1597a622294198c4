"""Asks a judge model what a grader needs to know about some replies."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from tacit.core.errors import DataError
from tacit.graders.grader import DECIDED_BY_STOP_REASON, Grader, ModelReply, Shown
from tacit.v1 import inference_pb2, inference_pb2_grpc

REPLIES_AT_ONCE = 16
# Other runs' replies may be ahead in the classifier's queue.
_CLASSIFY_SECONDS = 600
_MOST_ROUNDS = 8

Stub = inference_pb2_grpc.InferenceServiceStub
Lane: TypeAlias = inference_pb2.Lane.ValueType


class Case(NamedTuple):
    item: Shown
    reply: ModelReply
    picture: Callable[[], bytes] = bytes
    """What the model saw, or nothing. It may raise DataError."""


def judged(
    grader: Grader,
    stub: Stub,
    is_classifier: bool,
    cases: Sequence[Case],
    lane: Lane = inference_pb2.LANE_UNSPECIFIED,
) -> list[ModelReply]:
    """Each reply, with what the judge made of it."""
    replies = [case.reply for case in cases]
    unsettled = {
        n: case for n, case in enumerate(cases) if case.reply.stop_reason not in DECIDED_BY_STOP_REASON
    }
    if is_classifier:
        for n, judgement in _judgements(grader, stub, unsettled).items():
            replies[n] = replies[n]._replace(judgement=judgement)
    else:
        for verdict in _verdicts(grader, stub, unsettled, lane):
            replies[verdict.query_id] = replies[verdict.query_id]._replace(verdict=verdict)
    return replies


def classified(
    stub: Stub, requests: Sequence[inference_pb2.ClassifyRequest]
) -> list[inference_pb2.ClassifyResponse]:
    # Sent together, so that the classifier can batch them.
    calls = [stub.Classify.future(request, timeout=_CLASSIFY_SECONDS) for request in requests]
    try:
        return [call.result() for call in calls]
    finally:
        for call in calls:
            call.cancel()


def _judgements(
    grader: Grader, stub: Stub, cases: dict[int, Case]
) -> dict[int, inference_pb2.ClassifyResponse]:
    requests = [grader.judge_request(item, reply.text) for item, reply, _ in cases.values()]
    found = dict(zip(cases, classified(stub, requests), strict=True))
    for _ in range(_MOST_ROUNDS):
        further = {n: grader.follow_up(item, reply.text, found[n]) for n, (item, reply, _) in cases.items()}
        cases = {n: case for n, case in cases.items() if further[n].passages}
        for n, response in zip(cases, classified(stub, [further[n] for n in cases]), strict=True):
            found[n].classifications.extend(response.classifications)
    return found


def _verdicts(
    grader: Grader, stub: Stub, cases: dict[int, Case], lane: Lane
) -> Iterator[inference_pb2.Reply]:
    work = []
    for n, (item, reply, picture) in cases.items():
        if request := grader.chat_request(item, reply.text):
            request.query.id = n
            try:
                shown = picture() if request.shows_picture else b""
            except DataError as error:
                detail = f"its picture {error}"
                yield inference_pb2.Reply(
                    query_id=n, stop_reason=inference_pb2.STOP_REASON_ERROR, detail=detail
                )
            else:
                queries = inference_pb2.PictureQueries(picture=shown, queries=[request.query], lane=lane)
                work.append(inference_pb2.InferRequest(picture_queries=queries))
    if work:
        for response in stub.Infer(
            iter([inference_pb2.InferRequest(context=inference_pb2.Context()), *work])
        ):
            yield from response.replies
