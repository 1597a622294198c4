"""Answers a route by calling its RPC."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator
from typing import Any

import grpc
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.exceptions import HTTPException

from tacit.client.channels import MAX_MESSAGE_BYTES
from tacit.client.errors import TacitError, explained
from tacit.gateway.api.messages import read_json, read_pairs, to_json
from tacit.gateway.api.routes import Route, field_value
from tacit.gateway.callers import Caller, token_of
from tacit.runtime.errors import InvalidArgumentError, UnavailableError
from tacit.runtime.http_errors import failure_of
from tacit.runtime.http_guards import allow_body

JSON = "application/json"
JSON_LINES = "application/x-ndjson"


async def answer(route: Route, request: Request) -> Response:
    caller = Caller(request, token_of(request))
    # The orchestrator checks again. This keeps a stranger from having a large body read and parsed.
    await run_in_threadpool(caller.require, route.role)
    if route.method.client_streaming:
        return await _upload(route, request, caller)
    allow_body(request, MAX_MESSAGE_BYTES)
    body = await request.body() if route.verb == "POST" else b""
    message = await run_in_threadpool(_request_of, route, request, body)
    if route.method.server_streaming:
        return await _watch(route, message, caller)
    return await run_in_threadpool(_call, caller, route, message)


def _request_of(route: Route, request: Request, body: bytes) -> Message:
    message = GetMessageClass(route.method.input_type)()
    read_json(body, getattr(message, route.body_field) if route.body_field else message)
    read_pairs(request.query_params.multi_items(), route.query_fields, message, "the query")
    for parameter, field in route.path_fields.items():
        value = field_value(parameter, request.path_params[parameter])
        if getattr(message, field.name) not in ("", value):
            raise InvalidArgumentError(f"the body: {field.json_name} differs from the path's; leave it out")
        setattr(message, field.name, value)
    return message


def _call(caller: Caller, route: Route, request: Message | Iterator[Message]) -> Response:
    kind = caller.channel.stream_unary if route.method.client_streaming else caller.channel.unary_unary
    with explained(caller.address):
        return Response(to_json(_bound(kind, route)(request)), media_type=JSON)


def _bound(kind: Any, route: Route) -> Any:
    request, response = map(GetMessageClass, (route.method.input_type, route.method.output_type))
    return kind(route.wire_name, request.SerializeToString, response.FromString)


async def _watch(route: Route, message: Message, caller: Caller) -> Response:
    call = _bound(caller.upstream.watch_channel.unary_stream, route)(message, metadata=caller.metadata)

    async def read() -> Any:
        try:
            with explained(caller.address):
                return await call.read()
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise UnavailableError("the gateway is shutting down; watch again") from None

    async def lines(update: Any) -> AsyncIterator[str]:
        try:
            while update is not grpc.aio.EOF:
                yield f"{to_json(update)}\n"
                update = await read()
        except (TacitError, UnavailableError) as error:
            yield f"{failure_of(error).json()}\n"
        finally:
            call.cancel()

    # The first is read here, so that an unknown run gets its status. The header keeps nginx from buffering.
    return StreamingResponse(lines(await read()), headers={"X-Accel-Buffering": "no"}, media_type=JSON_LINES)


async def _upload(route: Route, request: Request, caller: Caller) -> Response:
    """Passes lines on as they come. The orchestrator limits their sum."""
    allow_body(request, math.inf)
    lines, loop = _lines(request), asyncio.get_running_loop()
    faults: list[Exception] = []

    async def next_line() -> tuple[int, bytes] | None:
        return await anext(lines, None)

    def messages() -> Iterator[Message]:
        try:
            while line := asyncio.run_coroutine_threadsafe(next_line(), loop).result():
                message = GetMessageClass(route.method.input_type)()
                read_json(line[1], message, f"line {line[0]}")
                yield message
        except Exception as error:
            faults.append(error)
            # gRPC logs this and cancels the call, so nothing is stored. The fault may quote an item.
            raise InvalidArgumentError("an upload was malformed, or broke off") from None

    try:
        return await run_in_threadpool(_call, caller, route, messages())
    except TacitError as error:
        raise (faults[0] if faults else error) from None


async def _lines(request: Request) -> AsyncIterator[tuple[int, bytes]]:
    """Those that are not blank, with their numbers."""
    number, line = 1, bytearray()
    async for chunk in request.stream():
        for part in chunk.splitlines(keepends=True):
            line += part
            if len(line) > MAX_MESSAGE_BYTES:
                raise HTTPException(413, f"line {number} is over {MAX_MESSAGE_BYTES:,} bytes; split it")
            if part.endswith(b"\n"):
                if not line.isspace():
                    yield number, bytes(line)
                number, line = number + 1, bytearray()
    if line.strip():
        yield number, bytes(line)
