"""Wraps every RPC: the caller is checked, errors become status codes, and calls are counted and traced."""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, aclosing, asynccontextmanager
from typing import Any
from urllib.parse import unquote

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram

from tacit.runtime.access import Identity, Role, Tokens, current_identity, role_needed
from tacit.runtime.errors import PermissionDeniedError, ServiceError, UnavailableError, explain
from tacit.runtime.logs import RUN_HEADER, run_context, tracer_for
from tacit.runtime.settings import ServerSettings

logger = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]
DURATION_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600)
UNVOUCHED_HEADER = "tacit-unvouched"
"""Marks a call that a gateway passes on from just anyone. Without tokens, that caller would be an admin."""

# Status messages travel in a header, and gRPC drops calls whose headers pass 8 KiB.
_MAX_MESSAGE_BYTES = 2_000
_MAX_RUN_NAME = 200
_PROBE = "/grpc.health.v1.Health/Check"
# Long enough for a health watcher to be told NOT_SERVING first.
_LAST_UPDATE_SECONDS = 0.1
_CLEAN_UP_SECONDS = 3
_HANDLER_KINDS: dict[tuple[bool, bool], tuple[str, Callable[..., Any]]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}
_OPERATORS_CONCERN = (
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.UNAVAILABLE,
)


class StatusInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, settings: ServerSettings, tokens: Tokens, registry: CollectorRegistry) -> None:
        self._tokens = tokens
        self._tracer = tracer_for(settings)
        self._watches: set[asyncio.Timeout] = set()
        self._handlers: set[asyncio.Task[Any]] = set()
        self._calls = Counter(
            "tacit_grpc_requests", "Finished RPCs, by status code.", ["method", "code"], registry=registry
        )
        self._seconds = Histogram(
            "tacit_grpc_request_duration_seconds",
            "How long RPCs took; for a stream, its whole life.",
            ["method"],
            buckets=DURATION_BUCKETS,
            registry=registry,
        )

    def end_watches(self) -> None:
        """A watch never finishes by itself, so it would hold a draining server for the whole grace period."""
        while self._watches:
            self._watches.pop().reschedule(asyncio.get_running_loop().time() + _LAST_UPDATE_SECONDS)

    async def wait_for_handlers(self) -> None:
        """gRPC cancels the calls that outlast the drain, but does not wait for their clean-up."""
        if self._handlers:
            await asyncio.wait(self._handlers, timeout=_CLEAN_UP_SECONDS)

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(details)
        if handler is None or details.method == _PROBE:
            return handler
        headers = {key: value for key, value in details.invocation_metadata or () if isinstance(value, str)}
        identity = None
        try:
            if UNVOUCHED_HEADER in headers and not self._tokens:
                raise PermissionDeniedError(
                    "the gateway is open to the network, and the orchestrator has no tokens; give the "
                    "orchestrator access_tokens, or the gateway client_ca or allow_unauthenticated"
                )
            if (needed := role_needed(details.method)) is not Role.ANYONE:
                identity = self._tokens.identify(headers.get("authorization"))
                identity.require(needed)
        except ServiceError as refusal:
            return self._refusing(details.method, identity, refusal)
        attribute, make_handler = _HANDLER_KINDS[handler.request_streaming, handler.response_streaming]
        behaviour = getattr(handler, attribute)

        async def respond(request: Any, context: Context) -> Any:
            # Each call has a task of its own, and so a context of its own.
            current_identity.set(identity)
            async with self._observed(details.method, headers, context), self._drainable(details.method):
                is_upload = attribute == "stream_unary"
                result = behaviour(_to_the_end(request, context) if is_upload else request, context)
                if not inspect.isasyncgen(result):
                    return await result
                async with aclosing(result) as responses:
                    async for response in responses:
                        await _sent(context.write(response))
                return None

        return make_handler(
            respond,
            request_deserializer=handler.request_deserializer,
            response_serializer=handler.response_serializer,
        )

    def _refusing(self, method: str, identity: Identity | None, refusal: ServiceError) -> Any:
        async def refuse(_requests: Any, context: Context) -> None:
            current_identity.set(identity)
            async with self._observed(method, {}, context):
                raise refusal

        # A streaming handler refuses any kind of call without reading its message.
        return _HANDLER_KINDS[True, True][1](refuse)

    @asynccontextmanager
    async def _drainable(self, method: str) -> AsyncIterator[None]:
        if task := asyncio.current_task():
            self._handlers.add(task)
            task.add_done_callback(self._handlers.discard)
        timeout = asyncio.timeout(None)
        try:
            async with timeout:
                if _short(method).startswith("Watch"):
                    self._watches.add(timeout)
                yield
        except TimeoutError:
            if timeout.expired():
                raise UnavailableError("the server is shutting down; call again") from None
            raise
        finally:
            self._watches.discard(timeout)

    @asynccontextmanager
    async def _observed(
        self, method: str, headers: Mapping[str, str], context: Context
    ) -> AsyncIterator[None]:
        name, code, started = _short(method), grpc.StatusCode.OK, time.perf_counter()
        with ExitStack() as stack:
            stack.enter_context(run_context(unquote(headers.get(RUN_HEADER, ""))[:_MAX_RUN_NAME] or None))
            finish = stack.enter_context(self._tracer.answering(method, headers)) if self._tracer else None
            try:
                yield
            except (asyncio.CancelledError, _CallerLeftError) as error:
                code = grpc.StatusCode.CANCELLED
                if isinstance(error, asyncio.CancelledError):
                    raise
            except grpc.aio.AbortError:
                code = context.code()
                raise
            except Exception as error:
                explained = _explain_and_log(error, name, context)
                code = explained.code
                message = str(explained).encode(errors="replace")[:_MAX_MESSAGE_BYTES]
                await context.abort(code, message.decode(errors="ignore"))
            finally:
                seconds = time.perf_counter() - started
                self._calls.labels(name, code.name).inc()
                self._seconds.labels(name).observe(seconds)
                logger.debug("%s: %s in %.3f s", name, code.name, seconds)
                if finish:
                    finish(code)


class _CallerLeftError(Exception):
    """The call had already ended when a reply was written."""


async def _to_the_end(requests: AsyncIterator[Any], context: Context) -> AsyncIterator[Any]:
    """gRPC ends cancelled and complete streams alike. Unchecked, half an upload would be stored."""
    async for request in requests:
        yield request
    await _sent(context.send_initial_metadata(()))


async def _sent(sending: Awaitable[None]) -> None:
    try:
        await sending
    except grpc.aio.InternalError:
        raise _CallerLeftError from None


def _explain_and_log(error: Exception, name: str, context: Context) -> ServiceError:
    explained = explain(error)
    if explained is None:
        logger.error("%s failed", name, exc_info=error)
        return ServiceError(f"{name} failed with {type(error).__name__}; see the server's log")
    if explained.code in _OPERATORS_CONCERN:
        logger.warning("%s: %s", name, explained, extra={"code": explained.code.name, "peer": context.peer()})
    return explained


def _short(method: str) -> str:
    return method.rpartition("/")[2]
