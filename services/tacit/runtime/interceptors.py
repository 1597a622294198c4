"""Wraps every Tacit RPC: errors become status codes, and calls are counted and timed."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram

from tacit.runtime.errors import ServiceError, explain

logger = logging.getLogger(__name__)

# Status messages travel in a header, and gRPC drops calls whose headers pass 8 KiB.
_MAX_MESSAGE_BYTES = 2_000
_HANDLER_KINDS: dict[tuple[bool, bool], tuple[str, Callable[..., Any]]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}


class StatusInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, registry: CollectorRegistry) -> None:
        self._calls = Counter(
            "tacit_grpc_requests", "Finished RPCs, by status code.", ["method", "code"], registry=registry
        )
        self._seconds = Histogram(
            "tacit_grpc_request_duration_seconds",
            "How long RPCs took; for a stream, its whole life.",
            ["method"],
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600),
            registry=registry,
        )

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(details)
        if handler is None or not details.method.startswith("/tacit."):
            return handler
        method = details.method.rpartition("/")[2]
        attribute, make_handler = _HANDLER_KINDS[handler.request_streaming, handler.response_streaming]
        behaviour = getattr(handler, attribute)

        async def respond(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> Any:
            async with self._observed(method, context):
                return await behaviour(request, context)

        async def stream(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> None:
            async with self._observed(method, context), aclosing(behaviour(request, context)) as responses:
                async for response in responses:
                    await context.write(response)

        return make_handler(
            stream if handler.response_streaming else respond,
            request_deserializer=handler.request_deserializer,
            response_serializer=handler.response_serializer,
        )

    @asynccontextmanager
    async def _observed(
        self, method: str, context: grpc.aio.ServicerContext[Any, Any]
    ) -> AsyncIterator[None]:
        code = grpc.StatusCode.OK
        started = time.perf_counter()
        try:
            yield
        except asyncio.CancelledError:
            code = grpc.StatusCode.CANCELLED
            raise
        except Exception as error:
            explained = explain(error)
            if explained is None:
                logger.exception("%s failed", method)
                explained = ServiceError(f"{method} failed with {type(error).__name__}; see the server's log")
            code = explained.code
            await context.abort(code, str(explained).encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore"))
        finally:
            self._calls.labels(method, code.name).inc()
            self._seconds.labels(method).observe(time.perf_counter() - started)
