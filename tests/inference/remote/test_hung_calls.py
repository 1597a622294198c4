"""A call that hangs spends only its own budget, and leaves room for suites and other items."""

import asyncio
import threading
from contextlib import asynccontextmanager

import grpc
import pytest
from prometheus_client import CollectorRegistry

from tacit.client.channels import open_async_channel
from tacit.inference.backend import Lane, StopReason
from tacit.inference.remote import caller, throttle
from tacit.inference.service import service_for
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.serving import serving
from tacit.runtime.settings import ServerSettings
from tacit.v1 import inference_pb2 as pb
from tacit.v1.inference_pb2_grpc import InferenceServiceStub
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import opened, question, reply_from
from tests.support.hosted_server import Failure

HUNG = range(100, 1000)


@pytest.fixture
def hanging(openai):
    """It never answers a question whose number is in HUNG."""
    over = threading.Event()

    def script(asked):
        if "Number" in asked.question and int(asked.question.removeprefix("Number ").rstrip("?")) in HUNG:
            over.wait(60)
        return "A"

    openai.script = script
    yield openai
    over.set()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110 (another thread makes it true)
            await asyncio.sleep(0.005)


@asynccontextmanager
async def served(server, registry, **args):
    """Yields a function that opens a stream with one picture's worth of work for each number."""

    @asynccontextmanager
    async def open_service(settings, _):
        async with opened(server, registry, **args) as backend:
            yield service_for(backend, registry)

    def infer(numbers, lane=pb.LANE_UNSPECIFIED):
        queries = ([pb.Query(id=number, prompt=question(number).prompt)] for number in numbers)
        work = (pb.InferRequest(picture_queries={"queries": each, "lane": lane}) for each in queries)
        return InferenceServiceStub(channel).Infer([pb.InferRequest(context=pb.Context()), *work])

    async with (
        serving(open_service, ServerSettings(drain_seconds=0)) as endpoints,
        open_async_channel(endpoints.address) as channel,
    ):
        yield infer


async def texts_of(stream):
    async with asyncio.timeout(30):
        return [reply.text async for response in stream for reply in response.replies]


def calls_for(server, number):
    return sum(asked.question == f"Number {number}?" for asked in server.asked)


async def test_an_item_has_one_budget_of_calls(openai):
    openai.script = lambda asked: Failure(500) if "Number" in asked.question else "White."
    reply = await reply_from(openai, retries=7)
    assert (reply.stop_reason, reply.budget_spent, calls_for(openai, 0)) == (StopReason.ERROR, True, 8)


async def test_an_item_has_one_budget_of_time_and_the_log_names_it(hanging, caplog, monkeypatch):
    monkeypatch.setattr(caller, "SLOW_SECONDS", 0.05)
    reply = await reply_from(hanging, question(100, key="q100"), timeout=60, item_timeout=0.4)
    assert (reply.stop_reason, reply.budget_spent, calls_for(hanging, 100)) == (StopReason.ERROR, True, 1)
    assert "raise the item_timeout" in reply.detail
    assert "no reply to query 'q100' after 0.05 s" in caplog.text
    assert "a call for query 'q100' timed out" in caplog.text


async def test_as_many_hung_items_as_slots_do_not_keep_them_all_for_their_retries(hanging):
    async with served(hanging, CollectorRegistry(), max_concurrency=4, timeout=0.4, retries=50) as infer:
        stream, answered = infer([*HUNG[:4], *range(10)]), []
        while len(answered) < 10:
            answered += (await stream.read()).replies
        stream.cancel()
    assert sorted((reply.query_id, reply.text) for reply in answered) == [(n, "A") for n in range(10)]


async def test_hung_ad_hoc_runs_leave_a_suite_its_slots_within_the_cap(hanging, monkeypatch):
    monkeypatch.setattr(throttle, "LEND_AFTER_SECONDS", 3600)
    async with served(hanging, CollectorRegistry()) as infer:
        streams = [infer(HUNG[start::40], pb.LANE_AD_HOC) for start in range(2)]
        await until(lambda: len(hanging.asked) == 6)
        assert await texts_of(infer(range(20), pb.LANE_SUITE)) == ["A"] * 20
        assert not any(stream.done() for stream in streams)
    assert len(hanging.asked) == 26
    assert hanging.peak_in_flight <= 8


@pytest.mark.parametrize(("lane", "cap"), [(pb.LANE_UNSPECIFIED, 8), (pb.LANE_AD_HOC, 1)])
async def test_where_no_slot_was_kept_a_suite_borrows_one(hanging, monkeypatch, lane, cap):
    monkeypatch.setattr(throttle, "LEND_AFTER_SECONDS", 0.1)
    async with served(hanging, CollectorRegistry(), max_concurrency=cap) as infer:
        stream = infer(HUNG[:20], lane)
        await until(lambda: len(hanging.asked) == cap)
        assert await texts_of(infer(range(10), pb.LANE_SUITE)) == ["A"] * 10
        assert not stream.done()
    assert hanging.peak_in_flight == cap + 1


async def test_neither_lane_waits_for_the_others_whole_queue(openai):
    async with opened(openai, max_concurrency=1) as backend:
        lanes = enumerate((Lane.AD_HOC, Lane.SUITE))
        await asyncio.gather(
            *(ask(backend, b"", [question(n, lane=lane) for n in range(at, 8, 2)]) for at, lane in lanes)
        )
    assert [asked.question for asked in openai.asked] == [f"Number {number}?" for number in range(8)]


async def test_reserving_every_slot_is_refused(openai):
    with pytest.raises(InvalidArgumentError, match="less than max_concurrency"):
        await reply_from(openai, suite_slots=8)


async def test_a_cancelled_stream_ends_its_calls_and_sends_none_of_those_queued(hanging):
    registry = CollectorRegistry()
    async with served(hanging, registry) as infer:
        stream = infer(HUNG[:100])
        await until(lambda: len(hanging.asked) == 8)
        stream.cancel()
        await until(lambda: registry.get_sample_value("tacit_remote_calls_in_flight") == 0)
        assert await texts_of(infer([1])) == ["A"]
    assert await stream.code() is grpc.StatusCode.CANCELLED
    assert len(hanging.asked) == registry.get_sample_value("tacit_remote_call_duration_seconds_count") == 9
