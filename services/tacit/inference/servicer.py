"""The Inference service's RPCs."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from prometheus_client import CollectorRegistry, Counter

from tacit.inference import wire
from tacit.inference.backend import Backend, Context, Reply
from tacit.inference.stream import Work, answer_stream
from tacit.runtime.errors import InvalidArgumentError
from tacit.v1 import inference_pb2, inference_pb2_grpc


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, backend: Backend, registry: CollectorRegistry) -> None:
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

    async def GetModelInfo(
        self, request: inference_pb2.GetModelInfoRequest, context: object
    ) -> inference_pb2.ModelInfo:
        return wire.info_to_proto(self._backend.info)

    async def Infer(
        self, request_iterator: AsyncIterator[inference_pb2.InferRequest], context: object
    ) -> AsyncIterator[inference_pb2.InferResponse]:
        async with aclosing(answer_stream(self._backend, self._work(request_iterator))) as batches:
            async for replies in batches:
                self._count(replies)
                yield inference_pb2.InferResponse(replies=map(wire.reply_to_proto, replies))

    async def _work(self, requests: AsyncIterator[inference_pb2.InferRequest]) -> AsyncIterator[Work]:
        contexts: dict[int, Context] = {}
        async for request in requests:
            if request.HasField("context"):
                contexts[request.context.id] = wire.context_from_proto(request.context)
                continue
            queries = [
                wire.query_from_proto(query, contexts, self._backend.info)
                for query in request.picture_queries.queries
            ]
            if len({query.id for query in queries}) < len(queries):
                raise InvalidArgumentError("two queries share an id; give each its own")
            if queries:
                yield Work(request.picture_queries.picture, queries)

    def _count(self, replies: list[Reply]) -> None:
        for reply in replies:
            self._replies.labels(reply.stop_reason.value).inc()
        self._tokens.labels("prompt").inc(sum(reply.prompt_tokens for reply in replies))
        self._tokens.labels("cached").inc(sum(reply.cached_tokens for reply in replies))
        self._tokens.labels("completion").inc(sum(reply.completion_tokens for reply in replies))
