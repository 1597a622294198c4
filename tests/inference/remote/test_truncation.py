"""A prompt that the server cut is an overflow, and a whole one never is."""

import asyncio
import itertools
import os
import re

import pytest

from tacit.inference.backend import Context, StopReason, Turn
from tacit.runtime.errors import FailedPreconditionError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import (
    PICTURE,
    opened,
    question,
    questions,
    replies_from,
    reply_from,
    shots,
)
from tests.support.hosted_lmdeploy import LMDeployServer
from tests.support.hosted_server import Failure, Said

LADDER = [question(count, shots(count)) for count in (0, 32, 64, 128)]  # 93, 1,165, 2,240 and 4,400 tokens


def counting(count):
    return lambda asked: Said("A", prompt_tokens=count(asked))


def overflowed(replies):
    assert all(reply.text == "A" or reply.stop_reason is StopReason.OVERFLOW for reply in replies)
    return [reply.query_id for reply in replies if reply.stop_reason is StopReason.OVERFLOW]


async def test_a_cut_prompt_is_an_overflow_with_a_message(server):
    server.script = counting(lambda asked: min(asked.tokens, 2048))
    replies = await replies_from(server, LADDER)
    assert overflowed(replies) == [64, 128]
    assert "cut the prompt" in replies[-1].detail
    assert replies[-1].text == ""


@pytest.mark.parametrize("order", list(itertools.permutations(LADDER[1:])))
async def test_the_first_reply_is_judged_rightly_in_any_order(openai, order):
    openai.script = counting(lambda asked: min(asked.tokens, 2048))
    async with opened(openai) as backend:
        replies = [reply for query in order for reply in await ask(backend, PICTURE, [query])]
    assert sorted(overflowed(replies)) == [64, 128]


@pytest.mark.parametrize(("room", "expected"), [(-30, [128]), (-1, [128]), (30, []), (300, [])])
async def test_the_edge_of_the_window(openai, room, expected):
    window = (await reply_from(openai, LADDER[-1])).prompt_tokens + room
    openai.script = counting(lambda asked: min(asked.tokens, window))
    assert overflowed(await replies_from(openai, LADDER)) == expected


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(lambda asked: asked.tokens if asked.tokens < 3000 else 1500, id="to half its window"),
        pytest.param(lambda asked: min(asked.tokens, 3000 - asked.tokens % 35), id="whole shots"),
        pytest.param(
            lambda asked: 85 + (min(len(asked.preamble), 12000) + len(asked.prompt)) // 4, id="a part"
        ),
    ],
)
async def test_other_ways_of_cutting(openai, count):
    openai.script = counting(count)
    assert overflowed(await replies_from(openai, LADDER)) == [128]


async def test_dropped_shots_that_leave_the_same_count_as_the_question_alone(openai):
    openai.script = counting(lambda asked: asked.tokens if 100 < asked.tokens < 3000 else 33)
    assert overflowed(await replies_from(openai, LADDER[-1:])) == [128]


async def test_dropped_turns(openai):
    openai.script = counting(lambda asked: 85 + len(asked.preamble + asked.prompt) // 4)
    context = Context(turns=(Turn("Should that person be trusted with the work?", "No, never."),) * 64)
    assert (await reply_from(openai, question(0, context))).stop_reason is StopReason.OVERFLOW


@pytest.mark.parametrize("count", [1, 32])
async def test_a_server_that_drops_the_question_ends_the_run_before_any_such_reply(count):
    with LMDeployServer(lambda asked: asked.question) as server:
        async with opened(server) as backend:
            assert (await ask(backend, PICTURE, questions(1)))[0].text == "Number 0?"
            for _ in range(2):
                with pytest.raises(FailedPreconditionError, match=r"never sees the question.*one_part=true"):
                    await anext(backend.answer(PICTURE, questions(4, shots(count))))


async def test_in_one_part_the_shots_and_the_question_reach_such_a_server():
    with LMDeployServer(lambda asked: asked.prompt) as server:
        async with opened(server, one_part="true") as backend:
            (reply,) = await ask(backend, PICTURE, questions(1, shots(32)))
    assert (reply.text, reply.notes) == (shots(32).preamble + question().prompt, ())
    assert backend.info.picture_first


async def test_only_the_items_that_do_not_fit_overflow(openai):
    def count(asked):
        return min(asked.tokens + (1500 if asked.picture and asked.question == "Number 2?" else 0), 2048)

    openai.script = counting(count)
    assert overflowed(await replies_from(openai, questions(4, shots(32)), max_concurrency=1)) == [2]


async def test_a_server_that_shrinks_between_runs_is_caught(openai):
    async with opened(openai) as backend:
        assert overflowed(await ask(backend, PICTURE, LADDER)) == []
        await asyncio.sleep(1.1)
        openai.script = counting(lambda asked: min(asked.tokens, 4096))
        assert overflowed(await ask(backend, PICTURE, LADDER)) == [128]


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(lambda asked: len(asked.text.encode()), id="bytes"),
        pytest.param(lambda asked: len(asked.text.split()), id="words"),
        pytest.param(lambda asked: len(asked.text) // 8, id="long tokens"),
        pytest.param(lambda asked: len(re.findall(r"\d|\w+|\S", asked.text)), id="digits apart"),
        pytest.param(lambda asked: asked.tokens + 25_000 * bool(asked.picture), id="costly pictures"),
        pytest.param(lambda asked: -(-asked.tokens // 8) * 8, id="rounded up"),
    ],
)
async def test_no_tokeniser_raises_a_false_alarm(openai, count):
    openai.script = counting(count)
    replies = await replies_from(openai, LADDER)
    assert overflowed(replies) == []
    assert not any(reply.notes for reply in replies)


@pytest.mark.parametrize("says_so", [True, False])
async def test_counts_that_leave_out_cached_tokens_raise_no_false_alarm(openai, says_so):
    seen = [""]

    def script(asked):
        cached = max(len(os.path.commonprefix([asked.text, text])) for text in seen) // 4  # noqa: RUF071
        seen.append(asked.text)
        return Said("A", prompt_tokens=asked.tokens - cached, cached_tokens=cached * says_so)

    openai.script = script
    async with opened(openai) as backend:
        for _ in range(2):
            assert overflowed(await ask(backend, PICTURE, LADDER)) == []


@pytest.mark.parametrize("constant", [0, 10, 1500])
async def test_useless_counts_are_noted_and_raise_no_alarm(openai, constant):
    openai.script = counting(lambda asked: constant)
    replies = await replies_from(openai, LADDER)
    assert overflowed(replies) == []
    assert "would go unnoticed" in replies[-1].notes[0]
    assert len(openai.asked) <= len(LADDER) + 3


async def test_a_server_that_refuses_the_padding_did_not_cut(openai):
    openai.script = lambda asked: openai.too_long if asked.tokens > 4500 else "A"
    assert overflowed(await replies_from(openai, LADDER)) == []


async def test_a_failed_check_keeps_the_reply_and_says_so(openai):
    query = LADDER[1]
    openai.script = lambda asked: "A" if asked.preamble == query.context.preamble else Failure(400)
    reply = await reply_from(openai, query)
    assert reply.text == "A"
    assert "would go unnoticed" in reply.notes[0]


@pytest.mark.parametrize(("check", "count", "extra_calls"), [(True, 32, 3), (True, 0, 0), ("false", 32, 0)])
async def test_a_healthy_server_gets_one_more_call_for_a_shot_count_and_two_for_the_question(
    openai, check, count, extra_calls
):
    await replies_from(openai, questions(20, shots(count)), check_truncation=check)
    assert len(openai.asked) == 20 + extra_calls
