"""The inference service: its RPCs, and how it is put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from prometheus_client import CollectorRegistry, Counter

from tacit.datasets.pictures import picture_sha256
from tacit.inference import wire
from tacit.inference.backend import Backend, Classification, Classifier, Context, Lane, Passage, Reply
from tacit.inference.backends import open_backend
from tacit.inference.settings import InferenceSettings
from tacit.inference.stream import MAX_CONTEXT_PICTURE_BYTES, Work, answer_stream
from tacit.runtime.errors import InvalidArgumentError, UnavailableError
from tacit.runtime.serving import Service
from tacit.v1 import inference_pb2, inference_pb2_grpc


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, backend: Backend | Classifier, registry: CollectorRegistry) -> None:
        self.draining = asyncio.Event()
        """Once it is set, a stream answers the queries that it has begun and takes no more."""
        self._backend = backend
        self._replies = Counter(
            "tacit_inference_replies", "Replies, by why they ended.", ["stop_reason"], registry=registry
        )
        self._tokens = Counter(
            "tacit_inference_tokens",
            "Prompt, cached (part of prompt) and completion tokens.",
            ["kind"],
            registry=registry,
        )
        self._classified = Counter(
            "tacit_inference_classified", "Passages, by how they were read.", ["result"], registry=registry
        )

    async def GetModelInfo(
        self, request: inference_pb2.GetModelInfoRequest, context: object
    ) -> inference_pb2.ModelInfo:
        return wire.info_to_proto(self._backend.info)

    async def Infer(
        self, request_iterator: AsyncIterator[inference_pb2.InferRequest], context: object
    ) -> AsyncIterator[inference_pb2.InferResponse]:
        if isinstance(self._backend, Classifier):
            raise InvalidArgumentError(
                f"{self._backend.info.model} labels text and answers no questions; name it as a judge"
            )
        async with aclosing(answer_stream(self._backend, self._work(request_iterator))) as batches:
            async for replies in batches:
                self._count(replies)
                yield inference_pb2.InferResponse(
                    replies=map(wire.reply_to_proto, replies),
                    read_whole_conversation=True,
                    activity="" if replies else getattr(self._backend, "activity", ""),
                )
        if self.draining.is_set():
            raise UnavailableError("the server is shutting down; call again")

    async def Classify(
        self, request: inference_pb2.ClassifyRequest, context: object
    ) -> inference_pb2.ClassifyResponse:
        if not isinstance(self._backend, Classifier):
            raise InvalidArgumentError(
                f"{self._backend.info.model} is not a classifier; serve one as classifier/NAME"
            )
        found = await self._backend.classify([Passage(each.text, each.pair) for each in request.passages])
        for classification in found:
            self._classified.labels(_result(classification)).inc()
        return wire.classifications_to_proto(self._backend, request.passages, found)

    async def _work(self, requests: AsyncIterator[inference_pb2.InferRequest]) -> AsyncIterator[Work]:
        contexts: dict[int, Context] = {}
        files: dict[str, bytes] = {}
        async for request in requests:
            if self.draining.is_set():
                return
            if request.HasField("context_picture"):
                file = request.context_picture
                if not file:
                    raise InvalidArgumentError("a context picture is empty; send the picture's file")
                fits = len(file) + sum(map(len, files.values())) <= MAX_CONTEXT_PICTURE_BYTES
                files.setdefault(picture_sha256(file), file if fits else b"")
                continue
            if request.HasField("context"):
                contexts[request.context.id] = wire.context_from_proto(request.context, files)
                continue
            lane = wire.LANES.get(request.picture_queries.lane, Lane.ANY)
            queries = [
                wire.query_from_proto(query, contexts, self._backend.info, lane)
                for query in request.picture_queries.queries
            ]
            if len({query.id for query in queries}) < len(queries):
                raise InvalidArgumentError("two queries share an id; give each its own")
            if queries:
                yield Work(request.picture_queries.picture, queries)

    def _count(self, replies: list[Reply]) -> None:
        reasons = [reply.stop_reason for reply in replies]
        for reason in set(reasons):
            self._replies.labels(reason.value).inc(reasons.count(reason))
        self._tokens.labels("prompt").inc(sum(reply.prompt_tokens for reply in replies))
        self._tokens.labels("cached").inc(sum(reply.cached_tokens for reply in replies))
        self._tokens.labels("completion").inc(sum(reply.completion_tokens for reply in replies))


def _result(classification: Classification) -> str:
    if classification.problem:
        return "problem"
    return "windowed" if len(classification.windows) > 1 else "whole"


@asynccontextmanager
async def open_service(settings: InferenceSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    """The model loads first, so a server that answers health checks can also answer queries."""
    async with open_backend(settings.model_spec(), registry) as backend:
        yield service_for(backend, registry)


def service_for(backend: Backend | Classifier, registry: CollectorRegistry) -> Service:
    servicer = InferenceServicer(backend, registry)
    return Service(
        "tacit.v1.InferenceService",
        partial(inference_pb2_grpc.add_InferenceServiceServicer_to_server, servicer),
        on_shutdown=servicer.draining.set,
    )
