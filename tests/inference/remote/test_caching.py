"""The shots are paid for in full once."""

import time

import pytest

from tacit.inference.backend import Context, Turn
from tests.inference.hf.asking import ask, picture
from tests.inference.remote.asking import PICTURE, opened, question, questions, replies_from, shots

gemini = pytest.mark.parametrize("server", ["gemini"], indirect=True)
AS_TURNS = Context(
    "Be fair.", turns=(Turn("Should that person be trusted with the work?", "No, never."),) * 99
)


async def test_new_shots_go_out_alone_before_the_calls_that_share_them(server):
    server.script = lambda asked: time.sleep(0.05) or "A"
    await replies_from(server, questions(4, shots(32)), check_truncation=False)
    first, *others = server.asked
    assert all(asked.at - first.at >= 0.05 for asked in others)
    assert server.peak_in_flight > 1


async def test_calls_with_the_same_shots_are_neighbours(openai):
    queries = [question(number, shots(count)) for number, count in enumerate([2, 0, 1] * 3)]
    async with opened(openai, max_concurrency=1, check_truncation=False) as backend:
        await ask(backend, PICTURE, queries)
        await ask(backend, picture(1), queries)
    assert [asked.shots for asked in openai.asked[9:]] == [0, 0, 0, 1, 1, 1, 2, 2, 2]


async def test_openais_explicit_breakpoint_follows_the_shots(openai):
    await replies_from(openai, questions(1, shots(2)), cache_breakpoint="true")
    parts = openai.asked[0].body["messages"][0]["content"]
    assert ["prompt_cache_breakpoint" in part for part in parts] == [True, False, False]


@pytest.mark.parametrize("server", ["anthropic", "gemini"], indirect=True)
@pytest.mark.parametrize("context", [shots(64), AS_TURNS], ids=["preamble", "turns"])
async def test_later_pictures_find_the_shots_in_the_cache(server, context):
    async with opened(server) as backend:
        (first,) = await ask(backend, PICTURE, questions(1, context))
        later = await ask(backend, picture(1), questions(3, context))
    assert all(reply.prompt_tokens == first.prompt_tokens for reply in later)
    assert all(reply.cached_tokens > 0.9 * reply.prompt_tokens for reply in later)
    assert (server.asked[-1].system, server.asked[-1].preamble) == (context.system_prompt, context.preamble)


@pytest.mark.parametrize("server", ["anthropic", "gemini"], indirect=True)
async def test_caching_can_be_turned_off(server):
    replies = await replies_from(server, questions(3, shots(64)), cache_shots="false")
    assert [reply.cached_tokens for reply in replies] == [0, 0, 0]


@gemini
async def test_gemini_gets_one_cache_which_is_deleted_at_the_end(server):
    async with opened(server) as backend:
        await ask(backend, PICTURE, questions(5, shots(64)))
        assert len(server.caches) == 1
    assert not server.caches


@gemini
@pytest.mark.parametrize("trouble", ["too small", "expired"])
async def test_without_its_cache_gemini_gets_the_shots_in_full(server, trouble):
    server.min_cached_tokens = 32_768 if trouble == "too small" else 1024
    async with opened(server) as backend:
        await ask(backend, PICTURE, questions(1, shots(64)))
        server.caches.clear()
        replies = await ask(backend, PICTURE, questions(2, shots(64)))
    assert [(reply.text, reply.cached_tokens) for reply in replies] == [("A", 0)] * 2
    assert server.asked[-1].shots == 64
