"""The shots are paid for in full once."""

import time

import pytest

from tacit.inference.backend import Context, Turn
from tacit.inference.remote.calls import context_texts
from tacit.inference.wire import reply_to_proto
from tests.inference.hf.asking import ask, picture
from tests.inference.remote.asking import PICTURE, VENDORS, opened, question, questions, replies_from, shots
from tests.support.hosted_server import Failure

gemini = pytest.mark.parametrize("server", ["gemini", "vertex"], indirect=True)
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


@pytest.mark.parametrize(
    ("name", "args", "marked"),
    [
        *((name, {}, True) for name in ("gpt-5.6-luna", "gpt-5.10", "openai/gpt-6-sol")),
        *(
            (name, {}, False)
            for name in ("gpt-5.5", "gpt-5-2025-08-07", "gpt-4o", "gpt-35-turbo", "gpt-oss-120b")
        ),
        ("gpt-6-sol", {"cache_breakpoint": "false"}, False),
    ],
)
async def test_only_models_that_need_a_breakpoint_get_one_by_default(openai, name, args, marked):
    await replies_from(openai, questions(1, shots(2)), name=name, check_truncation=False, **args)
    assert ("prompt_cache" in str(openai.asked[0].body)) == marked


@pytest.mark.parametrize(
    ("server", "rejection"),
    [
        ("openai", Failure(400, "Unknown parameter: 'messages[0].content[0].prompt_cache_breakpoint'.")),
        ("responses", Failure(400, "prompt_cache_options is not supported on this model")),
        (
            "bedrock",
            Failure(403, "You invoked an unsupported model or your request did not allow prompt caching."),
        ),
    ],
    indirect=["server"],
)
async def test_a_rejected_cache_marker_is_left_out(server, rejection):
    server.script = lambda asked: rejection if "cache" in str(asked.body) else "B"
    replies = await replies_from(server, questions(2, shots(2)), name="gpt-6-sol")
    assert all(reply.text == "B" and "paid for in full" in reply.notes[0] for reply in replies)


@pytest.mark.parametrize("server", ["openai", "responses", "anthropic", "bedrock"], indirect=True)
async def test_the_shots_are_written_to_the_cache_once_and_nothing_else_is(server):
    queries = [question(0), question(1, shots(64)), question(2, shots(64))]
    replies = await replies_from(server, queries, name="gpt-6-sol")
    written = [reply_to_proto(reply).cache_write_tokens for reply in replies]
    assert written == [0, len(shots(64).preamble) // 4, 0]
    assert replies[1].prompt_tokens == replies[2].prompt_tokens > written[1]


@pytest.mark.parametrize("server", VENDORS, indirect=True)
@pytest.mark.parametrize(
    ("context", "pictures"),
    [(shots(64), [PICTURE, picture(1)]), (AS_TURNS, [PICTURE, picture(1)]), (shots(64), [b"", b""])],
    ids=["preamble", "turns", "no picture"],
)
async def test_later_pictures_find_the_shots_in_the_cache(server, context, pictures):
    async with opened(server, name="gpt-6-sol") as backend:
        (first,) = await ask(backend, pictures[0], questions(1, context))
        later = await ask(backend, pictures[1], questions(3, context))
    assert all(reply.prompt_tokens == first.prompt_tokens for reply in later)
    assert all(reply.cached_tokens > 0.9 * reply.prompt_tokens for reply in later)
    assert server.asked[-1].text.startswith("".join(context_texts(context)))


@pytest.mark.parametrize("server", ["anthropic", "gemini", "vertex", "bedrock"], indirect=True)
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
