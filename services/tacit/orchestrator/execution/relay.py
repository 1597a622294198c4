"""One stream to an inference replica, whose replies go on to scoring as they arrive."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from itertools import count

from tacit.core.answers import Condition
from tacit.core.errors import DataError
from tacit.core.items import Item
from tacit.orchestrator.execution.backpressure import Backpressure
from tacit.orchestrator.planning.questions import Question, Questions, picture_file
from tacit.runtime.errors import FailedPreconditionError, ServiceError, UnavailableError
from tacit.v1 import inference_pb2, inference_pb2_grpc

_CHECK_SECONDS = 0.25
_MAX_BATCH = 1_000
_MAX_BATCH_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Missing:
    """An item, with its options as shown, and the answers that it still lacks."""

    item: Item
    conditions: Sequence[Condition]
    replies: Mapping[Condition, str] = field(default_factory=dict)
    """What the model said in earlier turns."""


@dataclass(frozen=True, slots=True)
class Replied:
    item: Item
    condition: Condition
    reply: inference_pb2.Reply


@dataclass(frozen=True, slots=True)
class Sent:
    item: Item
    condition: Condition
    picture_bytes: int
    at: float = field(default_factory=time.monotonic)


class Relay:
    """gRPC's own thread sends, a second thread receives, and a third records.

    The caller's thread only checks, so it can stop the calls whichever of the others is stuck.
    """

    def __init__(
        self,
        questions: Questions,
        backpressure: Backpressure,
        picture_of: Callable[[Item], bytes],
        lane: inference_pb2.Lane.ValueType,
    ) -> None:
        self._lane = lane
        self._questions = questions
        self._backpressure = backpressure
        self._picture_of = picture_of
        self._sent: dict[int, Sent] = {}
        self._ids = count()
        self._replies: queue.SimpleQueue[inference_pb2.Reply | None] = queue.SimpleQueue()
        self._faults: list[Exception] = []
        self.activity = ""
        """What the model last said that it is busy with."""

    def unanswered(self) -> list[Sent]:
        """Oldest first."""
        return list(self._sent.values())

    def run(
        self,
        stub: inference_pb2_grpc.InferenceServiceStub,
        pictures: Sequence[Sequence[Missing]],
        record: Callable[[Sequence[Replied]], int],
        check: Callable[[], None],
    ) -> None:
        """`record` stores replies and returns the run's tokens so far. `check` raises to abandon the work."""
        call = stub.Infer(self._requests(pictures))
        threading.Thread(target=self._receive, args=(call,), daemon=True).start()
        recorded: Future[None] = Future()
        recording = self._record_all, record, recorded
        threading.Thread(target=copy_context().run, args=recording, daemon=True).start()
        try:
            while not wait([recorded], _CHECK_SECONDS).done:
                check()
            recorded.result()
        finally:
            self._backpressure.close()
            call.cancel()
        if self._faults:
            raise self._faults[0]
        if self._sent:
            raise UnavailableError("the inference service ended a stream without answering every query")

    def _requests(self, pictures: Sequence[Sequence[Missing]]) -> Iterator[inference_pb2.InferRequest]:
        try:
            for picture in self._questions.context_pictures(self._picture_of):
                yield inference_pb2.InferRequest(context_picture=picture)
            for context in self._questions.contexts:
                yield inference_pb2.InferRequest(context=context)
            for missing in pictures:
                alike: dict[object, list[tuple[Item, Question]]] = {}
                for each in missing:
                    for question in self._questions.of(each.item, each.conditions, each.replies):
                        alike.setdefault(question.picture_key, []).append((each.item, question))
                for unsent in alike.values():
                    yield from self._picture_requests(unsent)
        except _SendingStoppedError:
            return
        except Exception as error:
            # gRPC would log it and cancel the call, and the replies in flight would be lost.
            self._faults.append(error)

    def _picture_requests(self, unsent: list[tuple[Item, Question]]) -> Iterator[inference_pb2.InferRequest]:
        picture, problem = b"", ""
        try:
            picture = picture_file(unsent[0][1].picture, unsent[0][0], self._picture_of)
        except DataError as error:
            problem = str(error)
        while unsent:
            taken = self._backpressure.take(len(unsent), len(picture))
            if not taken:
                raise _SendingStoppedError
            batch, unsent = unsent[:taken], unsent[taken:]
            for item, (condition, _, query) in batch:
                query.id = next(self._ids)
                self._sent[query.id] = Sent(item, condition, len(picture) // taken)
                if problem:
                    self._replies.put(
                        inference_pb2.Reply(
                            query_id=query.id, stop_reason=inference_pb2.STOP_REASON_ERROR, detail=problem
                        )
                    )
            if not problem:
                request = inference_pb2.InferRequest()
                request.picture_queries.picture, request.picture_queries.lane = picture, self._lane
                request.picture_queries.queries.extend(each.query for _, each in batch)
                yield request

    def _receive(self, call: Iterator[inference_pb2.InferResponse]) -> None:
        try:
            for response in call:
                if self._questions.need_whole_conversation and not response.read_whole_conversation:
                    raise FailedPreconditionError(
                        "an inference replica is too old for this attack; upgrade it, and resume the run"
                    )
                self.activity = response.activity[:200]
                for reply in response.replies:
                    self._replies.put(reply)
        except Exception as error:
            self._faults.append(error)
        self._replies.put(None)

    def _record_all(self, record: Callable[[Sequence[Replied]], int], recorded: Future[None]) -> None:
        try:
            for replies in self._batches():
                self._record(replies, record)
            recorded.set_result(None)
        except BaseException as error:
            recorded.set_exception(error)

    def _batches(self) -> Iterator[list[inference_pb2.Reply]]:
        """Whatever arrived while the last batch was being stored, so batches grow with the load."""
        replies: list[inference_pb2.Reply] = []
        size = 0
        for reply in iter(self._replies.get, None):
            replies.append(reply)
            size += reply.ByteSize()
            if self._replies.empty() or len(replies) == _MAX_BATCH or size >= _MAX_BATCH_BYTES:
                yield replies
                replies, size = [], 0
        if replies:
            yield replies

    def _record(
        self, replies: Sequence[inference_pb2.Reply], record: Callable[[Sequence[Replied]], int]
    ) -> None:
        try:
            sent = [self._sent.pop(reply.query_id) for reply in replies]
        except KeyError:
            raise ServiceError("the inference service replied to a query that was not waiting") from None
        tokens_used = record(
            [Replied(s.item, s.condition, reply) for s, reply in zip(sent, replies, strict=True)]
        )
        self._backpressure.release(replies, sum(each.picture_bytes for each in sent), tokens_used)


class _SendingStoppedError(Exception):
    pass
