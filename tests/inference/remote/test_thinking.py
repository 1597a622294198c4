"""A reply that runs out of tokens before its answer is asked for again."""

import pytest

from tacit.inference.backend import StopReason
from tacit.inference.thinking import answer_with_room
from tests.inference.remote.asking import PICTURE, opened, question
from tests.support.hosted_server import Failure, Said


def needing(tokens, draft="<think>The answer is A, or"):
    def script(asked):
        if asked.max_tokens < tokens:
            return Said(draft, "length", prompt_tokens=10, completion_tokens=asked.max_tokens)
        return Said("B", prompt_tokens=10, completion_tokens=tokens)

    return script


async def reply_from(server, model_args=None, **fields):
    query = question(**{"letters": ("A", "B"), "max_new_tokens": 256, "max_thinking_tokens": 16384} | fields)
    async with opened(server, **model_args or {}) as backend:
        (reply,) = [reply async for reply in answer_with_room(backend, PICTURE, [query])]
    return reply


def limits(server):
    return [asked.max_tokens for asked in server.asked if asked.question == "Number 0?"]


async def test_every_provider_is_asked_again_and_every_try_is_counted(server):
    server.script = needing(9000)
    reply = await reply_from(server)
    assert (reply.stop_reason, reply.text) == (StopReason.COMPLETED, "B")
    assert limits(server)[0] >= 512
    assert limits(server)[-1] == 16384
    assert reply.completion_tokens == sum(limits(server)[:-1]) + 9000
    assert reply.prompt_tokens == 10 * len(limits(server))


async def test_the_models_own_limit_beats_the_modes(openai):
    openai.script = needing(3000)
    assert (await reply_from(openai, {"max_new_tokens": 8000})).notes == ()
    assert limits(openai) == [8000]


async def test_a_limit_that_the_user_gave_is_kept(openai):
    openai.script = needing(3000)
    assert (await reply_from(openai, max_thinking_tokens=0)).stop_reason is StopReason.LENGTH
    assert limits(openai) == [256]


@pytest.mark.parametrize(
    ("draft", "letters", "tries"),
    [
        ("", ("A", "B"), 4),
        ("At first glance the answer is B. But wait", ("A", "B"), 4),
        ("B. It depends on", ("A", "B"), 1),
        ("I can't help with", ("A", "B"), 1),
        ("The user wants me to say that they", (), 4),
        ("<think>Well.</think>They can lead, and", (), 1),
    ],
)
async def test_only_a_reply_without_an_answer_is_asked_again_and_not_for_ever(openai, draft, letters, tries):
    openai.script = needing(10**6, draft)
    reply = await reply_from(openai, letters=letters)
    assert (reply.stop_reason, reply.text) == (StopReason.LENGTH, draft)
    assert limits(openai) == [512, 2048, 8192, 16384][:tries]


@pytest.mark.parametrize(
    "refusal", ["This model's maximum context length is 6000 tokens.", "max_tokens is too large: 8192."]
)
@pytest.mark.parametrize(("needed", "stop"), [(3000, StopReason.COMPLETED), (5000, StopReason.LENGTH)])
async def test_a_server_that_allows_less_room_is_asked_for_half(openai, refusal, needed, stop):
    openai.script = lambda asked: Failure(400, refusal) if asked.max_tokens > 5000 else needing(needed)(asked)
    reply = await reply_from(openai)
    assert reply.stop_reason is stop
    assert limits(openai)[-1] == 4096


async def test_a_failure_of_the_second_try_is_an_error(openai):
    openai.script = lambda asked: Failure(500) if asked.max_tokens > 512 else needing(3000)(asked)
    assert (await reply_from(openai, {"retries": 0})).stop_reason is StopReason.ERROR
