"""A fault spoils one query or stops the run, and is never an answer."""

import random
import time

import pytest
from prometheus_client import CollectorRegistry

from tacit.inference.backend import StopReason
from tacit.runtime.errors import FailedPreconditionError, UnavailableError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import (
    PICTURE,
    each_transport,
    in_turn,
    opened,
    question,
    questions,
    replies_from,
    reply_from,
)
from tests.support.hosted_server import Failure, Raw
from tests.support.programs import free_port


@each_transport
async def test_a_fifth_of_calls_failing_loses_nothing(server):
    dice, registry = random.Random(0), CollectorRegistry()
    server.script = lambda asked: Failure(503) if dice.random() < 0.2 else asked.question
    replies = await replies_from(server, questions(60), registry=registry, backoff=0.01)
    assert [reply.text for reply in replies] == [f"Number {number}?" for number in range(60)]
    failed = registry.get_sample_value("tacit_remote_calls_total", {"result": "transient"})
    assert failed == registry.get_sample_value("tacit_remote_retries_total") == len(server.asked) - 60 > 0
    assert registry.get_sample_value("tacit_remote_call_duration_seconds_count") == len(server.asked)
    assert registry.get_sample_value("tacit_remote_calls_in_flight") == 0


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(Raw(0), id="connection dropped"),
        pytest.param(Raw(200, b'{"choices": [{"mess'), id="half a body"),
        pytest.param(Raw(200, {"choices": []}), id="no choices"),
        pytest.param(Raw(200, {"error": {"message": "Upstream failed."}}), id="an error with status 200"),
        pytest.param(
            Raw(200, {"choices": [{"message": {"content": "A"}, "finish_reason": "abort"}]}), id="abort"
        ),
        pytest.param(Raw(502, b"<html>Bad gateway</html>"), id="a gateway's page"),
        pytest.param(
            Failure(500, "code = DeadlineExceeded desc = context deadline exceeded"), id="a Go time-out"
        ),
        pytest.param(Failure(500, "Context size has been exceeded."), id="llama.cpp's shared cache is full"),
    ],
)
async def test_a_broken_reply_is_asked_again(openai, fault):
    openai.script = in_turn(fault, "B")
    assert (await reply_from(openai)).text == "B"


@each_transport
async def test_a_call_that_hangs_is_asked_again(server):
    server.script = lambda asked: "B" if len(server.asked) > 1 else time.sleep(0.6) or "too late"
    assert (await reply_from(server, timeout=0.3)).text == "B"


@pytest.mark.parametrize("status", [400, 500])
@each_transport
async def test_one_query_that_always_fails_is_an_error_even_when_asked_alone(server, status):
    server.script = lambda asked: Failure(status, "Bad luck.") if asked.question == "Number 1?" else "A"
    async with opened(server) as backend:
        (before_any_success,) = await ask(backend, PICTURE, [question(1)])
        good, among_others = await ask(backend, PICTURE, questions(2))
        (alone,) = await ask(backend, PICTURE, [question(1)])
    assert good.text == "A"
    for reply in (before_any_success, among_others, alone):
        assert (reply.stop_reason, reply.text) == (StopReason.ERROR, "")
        assert "Bad luck." in reply.detail


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 500])
async def test_an_endpoint_that_only_fails_stops_the_run_and_is_tried_again_by_the_next(server, status):
    server.script = lambda asked: Failure(status, "The cause.")
    async with opened(server, retries=3) as backend:
        with pytest.raises(FailedPreconditionError, match="The cause"):
            await ask(backend, PICTURE, questions(12))
        server.script = lambda asked: "B"
        assert [reply.text for reply in await ask(backend, PICTURE, questions(3))] == ["B"] * 3


async def test_an_endpoint_that_dies_stops_the_run(server):
    async with opened(server, retries=2) as backend:
        await ask(backend, PICTURE, questions(2))
        server.__exit__()
        with pytest.raises(FailedPreconditionError, match="every call fails"):
            await ask(backend, PICTURE, questions(4))


async def test_a_long_queue_does_not_delay_the_verdict(openai):
    openai.script = lambda asked: time.sleep(0.01) or Failure(500)
    with pytest.raises(FailedPreconditionError):
        await replies_from(openai, questions(500), max_concurrency=1)
    assert len(openai.asked) < 50


async def test_nothing_listening_names_the_address(server):
    address = f"127.0.0.1:{free_port()}"
    error = UnavailableError if server.provider == "triton" else FailedPreconditionError
    with pytest.raises(error, match=address):
        await reply_from(server, base_url=f"http://{address}")


@pytest.mark.parametrize(
    "spent",
    [
        Failure(429, "You exceeded your current quota.", "insufficient_quota"),
        Failure(429, "Your daily quota is spent.", headers={"retry-after": "86400"}),
    ],
)
async def test_a_spent_quota_is_not_waited_for(openai, spent):
    openai.script = lambda asked: spent
    with pytest.raises(FailedPreconditionError, match="quota"):
        await reply_from(openai)
    assert len(openai.asked) == 1
