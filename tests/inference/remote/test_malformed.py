"""No response ends a stream, however large or malformed it is."""

import gzip
import itertools
import json
import math
import random
import zlib
from dataclasses import replace

import pytest
from tritonclient.grpc import service_pb2

from tacit.inference import wire
from tacit.inference.backend import Scoring, StopReason
from tacit.inference.replies import IMPOSSIBLE_COUNT
from tacit.inference.stream import Work, answer_stream
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import (
    OVER_HTTP,
    PICTURE,
    in_turn,
    opened,
    question,
    questions,
    replies_from,
    reply_from,
    shots,
)
from tests.support.hosted_openai import completion
from tests.support.hosted_server import Raw, Said

LIMIT = 20_000
GOOD = Said("A", logprobs=(("A", {"A": -0.1, "B": -3.0}),))
NUMBERS = [-1, 2**31 - 1, 2**31, 2**63, 10**400, 1.5, 1e308, math.nan, math.inf, -math.inf, True]
TEXTS = ["", "\0", "A\ud83d", "\udc00\0", "7", "x" * 5000]
DEEP = "DEEP"
ODD = [*NUMBERS, *TEXTS, None, [], {}, [None], [[]], {"\0": "\ud83d"}, DEEP]
HEADERS = [
    {"content-type": "application/json; charset=utf-16"},
    {"content-type": "text/plain; charset=hex"},
    {"content-encoding": "gzip"},
    {"retry-after": "Wed, 21 Oct 99999999999999999999 07:28:09 GMT"},
    {"retry-after": "-5", "retry-after-ms": "1e999"},
]


def places(value):
    """Every container with each of its keys, at any depth."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def spoiled(raw, dice):
    container, key = dice.choice(places(raw.body))
    is_number = isinstance(container[key], int | float)
    container[key] = dice.choice(NUMBERS if is_number and dice.random() < 0.7 else ODD)
    body = json.dumps(raw.body).replace(f'"{DEEP}"', "[" * 3000 + "]" * 3000).encode()
    if dice.random() < 0.75:
        return Raw(200, body)
    cut = body[: dice.choice([len(body), dice.randrange(len(body))])]
    return Raw(dice.choice([200, 301, 400, 500]), cut, dice.choice(HEADERS))


def spoiled_tensors(responses, dice):
    *first, last = responses
    answer = last.infer_response
    at = dice.randrange(len(answer.outputs))
    text = dice.choice(
        [b"\0", b"\xed\xa0\xbd", b"[" * 3000, b'[{"1": {"logprob": NaN, "decoded_token": "A"}}]']
    )
    match dice.randrange(5):
        case 0:
            answer.outputs[at].datatype = dice.choice(["INT32", "FP32", "BYTES", "BOOL", "BF16", "?"])
        case 1:
            answer.outputs[at].shape[:] = dice.choice([[], [0], [-1], [2**40], [2, 2]])
        case 2:
            answer.raw_output_contents[at] = dice.choice([b"", b"\xff" * 4, dice.randbytes(7)])
        case 3:
            answer.raw_output_contents[at] = len(text).to_bytes(4, "little") + text
        case _:
            del answer.raw_output_contents[at]
    return [*first, last]


def assert_storable(reply):
    sent = wire.reply_to_proto(reply)
    counts = (sent.prompt_tokens, sent.completion_tokens, sent.cached_tokens, sent.cache_write_tokens)
    assert min(counts) >= 0
    assert sum(counts) < 2**31
    assert "\0" not in "".join([sent.text, sent.detail, sent.served_model, *sent.notes])
    assert all(map(math.isfinite, sent.letter_logprobs.values()))


async def test_every_malformed_response_gives_one_storable_reply(server):
    """Each question's first response is spoiled in one place. So is every third of the probes'."""
    seen, method = set(), "_responses" if server.provider == "triton" else "route"
    respond, count = getattr(server, method), itertools.count()

    def spoiling(*request):
        response, asked = respond(*request), server.asked[-1]
        is_first = asked.question not in seen
        seen.add(asked.question)
        if not is_first and next(count) % 3:
            return response
        dice = random.Random(f"{server.provider} {asked.question} {is_first}")
        return (spoiled_tensors if server.provider == "triton" else spoiled)(response, dice)

    async def work():
        yield Work(b"", [replace(query, scoring=mode, letters=("A", "B")) for query, mode in asking])

    server.script = lambda asked: GOOD
    setattr(server, method, spoiling)
    async with opened(server, max_concurrency=1, retries=1, tokens_per_minute=1e15) as backend:
        asking = list(zip(questions(80, shots(1)), itertools.cycle(backend.info.scoring_modes)))
        replies = [reply async for batch in answer_stream(backend, work()) for reply in batch]
    assert sorted(reply.query_id for reply in replies) == list(range(80))
    for reply in replies:
        assert_storable(reply)
    assert 10 < sum(reply.text == "A" for reply in replies) < 80


@pytest.mark.parametrize("counts", [{"prompt_tokens": 2**31}, {"completion_tokens": -1}])
async def test_an_impossible_count_is_dropped_and_the_answer_kept(openai, counts):
    openai.script = in_turn(Said("B", **counts), "A")
    odd, _ = await replies_from(openai, questions(2, shots(1)), tokens_per_minute=1e6)
    assert (odd.text, getattr(odd, next(iter(counts)))) == ("B", 0)
    assert IMPOSSIBLE_COUNT in odd.notes


async def test_a_huge_count_does_not_become_a_huge_probe(openai):
    openai.script = in_turn(Said("B", prompt_tokens=16_000_000), "A")
    await reply_from(openai, question(0, shots(1)))
    assert max(len(asked.text) for asked in openai.asked) < 1_000_000


async def test_one_odd_reply_and_an_odd_reply_to_the_check_do_not_end_the_run(openai):
    too_large = Raw(200, b" " * (LIMIT + 1))
    openai.script = in_turn(too_large, too_large, "A")
    assert (await reply_from(openai, max_reply_bytes=LIMIT)).stop_reason is StopReason.ERROR


@pytest.mark.parametrize("after_it", [Raw(200, b" " * (LIMIT + 1)), Raw(0)], ids=["odd", "down"])
async def test_a_short_spell_of_failures_after_an_odd_reply_does_not_end_the_run(openai, after_it):
    async with opened(openai, max_reply_bytes=LIMIT, backoff=0.01, retries=20) as backend:
        await ask(backend, PICTURE, [question(0)])
        openai.script = in_turn(Raw(200, b" " * (LIMIT + 1)), *[after_it] * 8, "A")
        replies = [(await ask(backend, PICTURE, [question(n)]))[0] for n in (1, 2)]
    assert [(each.stop_reason is StopReason.ERROR, each.text) for each in replies] == [
        (True, ""),
        (False, "A"),
    ]


def endless_gzip():
    packer = zlib.compressobj(wbits=31)
    while True:
        yield packer.compress(b" " * 1000) + packer.flush(zlib.Z_SYNC_FLUSH)


def triton_response(size):
    return service_pb2.ModelStreamInferResponse(infer_response={"raw_output_contents": [bytes(size)]})


GZIP = {"content-encoding": "gzip"}
TOO_LARGE = {
    **{name: (name, lambda: Raw(200, itertools.repeat(b" " * 4096))) for name in OVER_HTTP},
    "packed": ("openai", lambda: Raw(200, gzip.compress(bytes(100 * LIMIT)), GZIP)),
    "endless and packed": ("openai", lambda: Raw(200, endless_gzip(), GZIP)),
    "one Triton response": ("triton", lambda: Raw(200, [triton_response(LIMIT)])),
    "endless empty Triton responses": ("triton", lambda: Raw(200, itertools.repeat(triton_response(0)))),
}


@pytest.mark.parametrize(("server", "response"), TOO_LARGE.values(), ids=TOO_LARGE, indirect=["server"])
async def test_a_reply_over_the_limit_is_one_error_and_is_not_asked_for_again(server, response):
    server.script = lambda asked: response() if asked.question == "Number 0?" else "A"
    large, other = await replies_from(server, questions(2), max_reply_bytes=LIMIT)
    assert (large.stop_reason, large.text, large.budget_spent, other.text) == (
        StopReason.ERROR,
        "",
        True,
        "A",
    )
    assert "over the limit of 20,000 bytes" in large.detail
    assert sum(asked.question == "Number 0?" for asked in server.asked) == 1


async def test_an_endless_error_is_read_from_its_opening(openai):
    body = itertools.chain([b'{"error": "The prompt is too long: '], itertools.repeat(b"x" * 4096))
    openai.script = lambda asked: Raw(400, body)
    assert (await reply_from(openai, max_reply_bytes=LIMIT)).stop_reason is StopReason.OVERFLOW


@pytest.mark.parametrize(("encoding", "window"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
async def test_a_packed_reply_within_the_limit_is_read(openai, encoding, window):
    def packed(asked):
        body = json.dumps(completion(asked, Said("B"))).encode()
        return Raw(200, zlib.compress(body, wbits=window), {"content-encoding": encoding})

    openai.script = packed
    assert (await reply_from(openai, question(scoring=Scoring.TEXT))).text == "B"
