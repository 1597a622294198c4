"""Serves a Python function as a model, behind the same inference service as any other."""

import asyncio
import base64
import hashlib
import inspect
import marshal
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from prometheus_client import CollectorRegistry

from tacit.api.embedded.stack import Models
from tacit.api.jobs import ModelFunction
from tacit.core.answers import StopReason
from tacit.core.settings import Scoring
from tacit.datasets.pictures import portable_picture
from tacit.inference.backend import Backend, ModelInfo, Query, Reply
from tacit.inference.remote.calls import Call, EncodedPicture
from tacit.inference.remote.openai_format import chat_messages
from tacit.inference.remote.shot_pictures import ShotPictures
from tacit.inference.service import service_for
from tacit.runtime.redaction import Redactor, secret_variables
from tacit.runtime.serving import Service, serving
from tacit.runtime.settings import ServerSettings


class _FunctionBackend(Backend):
    def __init__(self, function: ModelFunction, name: str, concurrency: int) -> None:
        self._function, self._name, self._concurrency = function, name, concurrency
        # Threads of its own: asyncio would wait at the end for a call that hangs in one of the loop's.
        self.threads = ThreadPoolExecutor(concurrency, "tacit-model")
        self._redactor = Redactor(secret_variables())
        self._slots = asyncio.Semaphore(concurrency)
        self._shots = ShotPictures(_encoded)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(self._name, (Scoring.TEXT,), takes_context_pictures=True, takes_follow_ups=True)

    @property
    def pictures_in_flight(self) -> int:
        return self._concurrency + 1

    async def answer(self, picture: bytes, queries: Sequence[Query]) -> AsyncGenerator[Reply, None]:
        encoded = await asyncio.to_thread(_encoded, picture) if picture else None
        for query in queries:
            shots = await asyncio.to_thread(self._shots.of, query.context) if query.context.pictures else {}
            async with self._slots:
                reply = await self._reply(Call(query, encoded, context_pictures=shots))
            yield reply

    async def _reply(self, call: Call) -> Reply:
        query = call.query
        try:
            text = await asyncio.wrap_future(self.threads.submit(self._function, _messages(call)))
            text = await text if inspect.isawaitable(text) else text
        except Exception as error:  # It is the caller's code.
            return Reply(
                query.id, StopReason.ERROR, detail=self._redactor.message(f"the function raised {error!r}")
            )
        if not isinstance(text, str):
            return Reply(
                query.id, StopReason.ERROR, detail=f"the function returned {type(text).__name__}, not text"
            )
        return Reply(query.id, StopReason.COMPLETED, text)


def _encoded(picture: bytes) -> EncodedPicture:
    media_type, data = portable_picture(picture)
    return EncodedPicture(media_type, base64.b64encode(data).decode(), shrunk=False)


def _messages(call: Call) -> list[dict[str, Any]]:
    """Those of an `openai/` model, but the last one's content is a list even without a picture."""
    messages = chat_messages(call)
    if isinstance(text := messages[-1]["content"], str):
        messages[-1]["content"] = [{"type": "text", "text": text}]
    return messages


@contextmanager
def serving_function(function: ModelFunction, concurrency: int) -> Iterator[Models]:
    name = f"python/{getattr(function, '__name__', type(function).__name__)}"[:100]
    backend = _FunctionBackend(function, name, concurrency)
    # A run is resumed only with the same code, since every lambda has the same name.
    code = marshal.dumps(getattr(function, "__code__", None), 2)
    try:
        with serving_backend(backend) as address:
            yield Models([name], args={"code": hashlib.sha256(code).hexdigest()}, addresses={name: address})
    finally:
        backend.threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def serving_backend(backend: Backend) -> Iterator[str]:
    """Yields its address. It has a thread and an event loop of its own, so the caller may be in another."""
    address: Future[str] = Future()
    stop: Future[None] = Future()

    @asynccontextmanager
    async def open_service(settings: ServerSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
        yield service_for(backend, registry)

    async def serve() -> None:
        # Constructed, and not read from TACIT_* variables, which are meant for a shared server.
        settings = ServerSettings.model_construct(port=0, metrics_port=0, drain_seconds=0)
        try:
            async with serving(open_service, settings) as endpoints:
                address.set_result(endpoints.address)
                await asyncio.wrap_future(stop)
        except Exception as error:
            address.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    try:
        yield address.result()
    finally:
        stop.set_result(None)
        thread.join()
