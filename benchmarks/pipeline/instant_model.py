"""The real inference service, around a backend that takes no time."""

import asyncio
import multiprocessing
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from multiprocessing.connection import Connection
from typing import cast

import grpc
from prometheus_client import CollectorRegistry

from tacit.client.channels import CHANNEL_OPTIONS
from tacit.inference.backend import ModelInfo, Query, Reply, Scoring, StopReason
from tacit.inference.service import service_for
from tacit.runtime.serving import Service, serving
from tacit.runtime.settings import ServerSettings
from tacit.v1 import inference_pb2, inference_pb2_grpc


class InstantBackend:
    info = ModelInfo("instant/model", (Scoring.LETTER,))
    pictures_in_flight = 64

    async def answer(self, picture: bytes, queries: Sequence[Query]) -> AsyncGenerator[Reply, None]:
        for query in queries:
            best = query.letters[query.id % len(query.letters)]
            logprobs = {letter: -0.3 if letter == best else -3.0 for letter in query.letters}
            yield Reply(query.id, StopReason.COMPLETED, letter_logprobs=logprobs, prompt_tokens=250)


@contextmanager
def instant_model() -> Iterator[tuple[str, int]]:
    """Yields the address and the process id."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours.recv(), cast(int, process.pid)
    finally:
        process.kill()


def bare_stream_rate(address: str, pictures: int = 5_000, per_picture: int = 4) -> float:
    """Replies a second with no orchestrator and no store: the most that gRPC in Python allows here."""
    query = inference_pb2.Query(prompt="x" * 700, letters="ABCDE", scoring=inference_pb2.SCORING_MODE_LETTER)
    work = inference_pb2.PictureQueries(picture=bytes(30_000), queries=[query] * per_picture)
    for number, each in enumerate(work.queries):
        each.id = number
    context = inference_pb2.InferRequest(context=inference_pb2.Context())
    requests = [context, *[inference_pb2.InferRequest(picture_queries=work)] * pictures]
    with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        start = time.perf_counter()
        responses = inference_pb2_grpc.InferenceServiceStub(channel).Infer(iter(requests))
        return sum(len(response.replies) for response in responses) / (time.perf_counter() - start)


def _serve(pipe: Connection) -> None:
    @asynccontextmanager
    async def open_service(settings: ServerSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
        yield service_for(InstantBackend(), registry)

    async def until_parent_ends() -> None:
        async with serving(open_service, ServerSettings()) as endpoints:
            pipe.send(endpoints.address)
            await asyncio.to_thread(pipe.poll, None)

    asyncio.run(until_parent_ends())
