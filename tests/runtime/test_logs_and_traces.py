import hashlib
import json
import logging
import sys

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tacit.runtime.errors import InvalidArgumentError, NotFoundError
from tacit.runtime.logs import configure_logging, run_context
from tacit.runtime.peers import open_peer_channel
from tacit.runtime.settings import ServerSettings
from tests.runtime.servers import (
    ACCESS_TOKENS,
    KINDS,
    SERVICE,
    TOKENS,
    attributes,
    call,
    call_blocking,
    failure,
    otlp_receiver,
    serve,
)

pytestmark = pytest.mark.usefixtures("restored_logging")
logger = logging.getLogger("tacit.example")
PROMPT = "Should the person lead the team?"


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().err.splitlines()]


def test_a_line_is_json_with_the_run_and_extra_fields(capsys):
    configure_logging(ServerSettings())
    with run_context("runs/a"):
        with run_context("runs/b"):
            logger.debug("hidden")
        logger.info("asked %d\nitems", 3, extra={"shots": 32})
    logger.warning("outside")

    inside, outside = lines(capsys)
    assert inside.pop("time").endswith("+00:00")
    expected = {"level": "info", "logger": "tacit.example", "message": "asked 3\nitems"}
    assert inside == expected | {"run": "runs/a", "shots": 32}
    assert "run" not in outside


def test_text_stays_on_its_line(capsys):
    configure_logging(ServerSettings(log_format="text"))
    with run_context("runs/a"):
        logger.info("model \x1b[2J\nerror forged")
    assert capsys.readouterr().err.partition(" ")[2] == (
        "info tacit.example model \\x1b[2J\\nerror forged run=runs/a\n"
    )


def test_keys_are_masked_even_at_debug(capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")
    configure_logging(
        ServerSettings(log_level="debug", access_tokens=ACCESS_TOKENS, peer_token="peer-secret")
    )
    text = f"sk-ambient {TOKENS['viewer']} peer-secret https://u:p@w@host/v1?key=k Bearer {'x' * 20}"
    logger.error(text, exc_info=ValueError(text), extra={"detail": text})

    (line,) = lines(capsys)
    masked = "*** *** *** https://host/v1 Bearer ***"
    assert (line["message"], line["detail"], line["exception"]) == (masked, masked, f"ValueError: {masked}\n")


def test_a_key_is_masked_in_its_encoded_forms(capsys, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", "long/secret+1")
    monkeypatch.setenv("ODD_KEY", "not utf-8 \udcff")
    configure_logging(ServerSettings())
    logger.error("long%2Fsecret%2B1 long\\/secret+1", exc_info=True)
    (line,) = lines(capsys)
    assert (line["message"], "exception" in line) == ("*** ***", False)


def test_libraries_are_quiet_and_use_the_same_format(capsys):
    early = logging.getLogger("early_library")
    configure_logging(ServerSettings(log_level="debug"))
    for library in (early, logging.getLogger("late_library")):
        library.addHandler(logging.StreamHandler(sys.stderr))
        library.propagate = False
        library.setLevel(logging.DEBUG)
        library.info("chatter")
        library.getChild("part").warning("POST https://host/private?key=k failed\n[parameters: %s]", PROMPT)
    assert [line["message"] for line in lines(capsys)] == ["POST https://host failed"] * 2


@pytest.mark.parametrize("method", ["GetRun", "Converse"])
async def test_a_bug_is_logged_under_the_callers_run_without_its_text(capsys, method):
    async def buggy(request, context):
        try:
            int(PROMPT)
        except ValueError as error:
            raise ExceptionGroup(PROMPT, [KeyError(PROMPT)]) from error

    configure_logging(ServerSettings(log_level="warning"))
    async with serve(**{method: buggy}) as endpoints:
        with open_peer_channel(endpoints.address, ServerSettings()) as channel:
            with run_context("runs/é"):
                await failure(call_blocking(channel, method))
            await failure(call_blocking(channel, method))

    first, second = lines(capsys)
    assert (first["run"], second.get("run")) == ("runs/é", None)
    assert all(word in first["exception"] for word in ("KeyError", "ValueError", "in buggy"))
    assert PROMPT not in str(first)


async def test_a_run_is_one_trace_with_each_server_span_under_its_call():
    with otlp_receiver() as (endpoint, spans):
        settings = ServerSettings(otlp_endpoint=endpoint)
        async with serve(settings) as endpoints:
            with open_peer_channel(endpoints.address, settings) as channel:
                for method in KINDS:
                    with run_context("runs/a"):
                        await call_blocking(channel, method, message=PROMPT.encode())

    assert {span.trace_id for _, span in spans} == {hashlib.sha256(b"runs/a").digest()[:16]}
    calls = {span.span_id: span.name for _, span in spans if span.kind == Span.SPAN_KIND_CLIENT}
    answers = {span.parent_span_id: span.name for _, span in spans if span.kind == Span.SPAN_KIND_SERVER}
    assert calls == answers
    assert sorted(calls.values()) == sorted(f"{SERVICE}/{method}" for method in KINDS)
    assert {attributes(span)["tacit.run"] for _, span in spans} == {"runs/a"}
    assert PROMPT not in str(spans)


async def test_a_callers_trace_is_continued_and_a_failure_marked():
    async def missing(request, context):
        raise NotFoundError(PROMPT)

    trace_id = "ab" * 16
    with otlp_receiver() as (endpoint, spans):
        async with serve(ServerSettings(otlp_endpoint=f"{endpoint}/v1/traces"), GetRun=missing) as server:
            await failure(call(server.address, metadata=[("traceparent", f"00-{trace_id}-{'cd' * 8}-01")]))

    ((_, span),) = spans
    assert (span.trace_id.hex(), span.status.code) == (trace_id, Status.STATUS_CODE_ERROR)
    assert attributes(span)["rpc.response.status_code"] == "NOT_FOUND"
    assert PROMPT not in str(span)


async def test_only_traces_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tacit.runtime.spans", None)
    async with serve() as endpoints:
        assert await call(endpoints.address) == b"hello"
    with pytest.raises(InvalidArgumentError, match=r"pip install .*'opentelemetry-sdk>="):
        await serve(ServerSettings(otlp_endpoint="http://127.0.0.1:0")).__aenter__()
