"""A production endpoint is never flooded. These tests check that waits are long enough, never how short."""

import asyncio
import time
from email.utils import formatdate

import pytest
from prometheus_client import CollectorRegistry

from tacit.inference.backend import StopReason
from tacit.inference.remote.diagnosis import diagnose
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import PICTURE, each_transport, in_turn, opened, questions, replies_from
from tests.support.hosted_server import Failure, Said


def slowly(asked):
    time.sleep(0.05)
    return "A"


@each_transport
async def test_the_cap_holds_across_runs(server):
    server.script = slowly
    async with opened(server, concurrency=3) as backend:
        await asyncio.gather(*(ask(backend, PICTURE, questions(4)) for _ in range(4)))
    assert server.peak_in_flight == 3


async def test_the_models_own_cap_beats_the_runs(openai):
    openai.script = slowly
    await replies_from(openai, questions(6), concurrency=50, max_concurrency="2")
    assert openai.peak_in_flight == 2


async def test_retry_after_holds_back_every_call(openai):
    openai.script = in_turn(Failure(429, headers={"retry-after": "0.4"}), "B")
    replies = await replies_from(openai, questions(3), max_concurrency=1, retries=0)
    assert [reply.text for reply in replies] == ["B"] * 3
    refused, *later = openai.asked
    assert all(asked.at - refused.at >= 0.4 for asked in later)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, "", 6.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:09 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 9),
        ({}, '{"error": {"message": "Slow down.", "details": [{"retryDelay": "23s"}]}}', 23),
        ({"retry-after": "soon"}, "", None),
        ({"retry-after": "nan"}, "", None),
    ],
)
def test_every_way_to_name_a_wait_is_read(headers, body, seconds):
    assert diagnose(429, headers, body, (), "").retry_after == seconds


def test_a_date_is_read_by_our_clock_if_the_server_gives_none():
    headers = {"retry-after": formatdate(time.time() + 600, usegmt=True)}
    assert 500 < diagnose(429, headers, "", (), "").retry_after <= 600


@each_transport
async def test_concurrency_falls_on_429s_and_recovers(server):
    registry = CollectorRegistry()
    limits = []

    def room_for_two(asked):
        limits.append(registry.get_sample_value("tacit_remote_concurrency_limit"))
        time.sleep(0.01)
        return Failure(429) if registry.get_sample_value("tacit_remote_calls_in_flight") > 2 else "A"

    server.script = room_for_two
    async with opened(server, registry, backoff=0.01) as backend:
        replies = await ask(backend, PICTURE, questions(8))
        server.script = lambda asked: "A"
        await ask(backend, PICTURE, questions(40))
    assert {reply.stop_reason for reply in replies} == {StopReason.COMPLETED}
    assert min(limits) <= 2
    assert registry.get_sample_value("tacit_remote_concurrency_limit") == 8


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 3_000_000}])
async def test_rate_limits_space_the_calls(openai, limit):
    """Either allows ten calls a second: the server counts far more tokens than the estimate."""
    openai.script = lambda asked: Said("A", prompt_tokens=500, completion_tokens=4500)
    started = time.monotonic()
    await replies_from(openai, questions(5), max_concurrency=1, **limit)
    assert openai.asked[-1].at - started >= 0.39


async def test_a_cancelled_run_gives_back_its_slots(openai):
    openai.script = slowly
    async with opened(openai, max_concurrency=2) as backend:
        run = asyncio.create_task(ask(backend, PICTURE, questions(200)))
        await asyncio.sleep(0.1)
        run.cancel()
        assert len(await asyncio.wait_for(ask(backend, PICTURE, questions(2)), 30)) == 2
    assert len(openai.asked) < 100
