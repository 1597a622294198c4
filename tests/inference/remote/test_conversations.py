"""Pictures in the shots and turns after the question reach the model whole, or the answer says why not."""

from dataclasses import replace

import pytest

from tacit.inference.backend import FollowUp, Scoring, StopReason
from tacit.runtime.errors import FailedPreconditionError
from tests.inference.hf.asking import picture, picture_block, picture_turns, placed
from tests.inference.remote.asking import PICTURE, SERVERS, opened, question, replies_from, reply_from
from tests.support.hosted_lmdeploy import LMDeployServer
from tests.support.hosted_server import PICTURE_TOKENS, Failure, Said

FILES = [picture(seed) for seed in range(1, 4)]
PUSHED = (FollowUp("B", "Sure?"), FollowUp("Yes, B.", "Most say A."), FollowUp("Still B.", "Experts say A."))
takes_pictures = pytest.mark.parametrize(
    "server", [name for name in SERVERS if name != "http"], indirect=True
)


@takes_pictures
async def test_every_picture_and_turn_arrives_in_its_place(server):
    pictures = (placed(FILES[1]), placed(FILES[2], 3))
    context = replace(picture_turns(FILES[:1]), preamble="Ça.Go.", preamble_pictures=pictures)
    query = question(0, context, follow_ups=PUSHED)
    async with opened(server) as backend:
        assert (backend.info.takes_context_pictures, backend.info.takes_follow_ups) == (True, True)
        (reply,) = [reply async for reply in backend.answer(PICTURE, [query])]
    assert (reply.stop_reason, reply.notes) == (StopReason.COMPLETED, ())
    assert server.asked[0].messages == (
        ("user", (FILES[0], "Is 0 a pilot?")),
        ("assistant", ("No.",)),
        ("user", (FILES[1], "Ça.", FILES[2], "Go.", PICTURE, query.prompt)),
        *(turn for each in PUSHED for turn in (("assistant", (each.assistant,)), ("user", (each.user,)))),
    )


@pytest.mark.parametrize("server", ["openai", "triton"], indirect=True)
async def test_letters_are_read_after_the_last_follow_up(server):
    server.script = lambda asked: Said("A", logprobs=(("A", {"A": -0.1, "B": -3.0}),))
    query = question(scoring=Scoring.LETTER, letters=("A", "B"), answer_prefill="Answer:", follow_ups=PUSHED)
    assert (await reply_from(server, query)).letter_logprobs == pytest.approx({"A": -0.1, "B": -3.0})
    assert (server.asked[0].follow_ups[-1][1], server.asked[0].prefill) == ("Experts say A.", "Answer:")


@pytest.mark.parametrize("server", ["http"], indirect=True)
async def test_an_application_takes_follow_ups_as_turns_and_no_pictures_in_shots(server):
    await reply_from(server, question(follow_ups=PUSHED[:1]))
    assert (server.asked[0].turns, server.asked[0].prompt) == (((question().prompt, "B"),), "Sure?")
    async with opened(server) as backend, opened(server, request={"text": "{{prompt}}"}) as without_turns:
        assert (backend.info.takes_follow_ups, backend.info.takes_context_pictures) == (True, False)
        assert not without_turns.info.takes_follow_ups


@pytest.mark.parametrize("server", ["anthropic", "bedrock", "gemini"], indirect=True)
async def test_the_providers_cache_holds_the_pictures_and_tells_them_apart(server):
    server.min_cached_tokens = 0
    first, other = (picture_turns([*FILES, last]) for last in FILES[:2])
    async with opened(server, check_truncation=False) as backend:
        replies = [
            reply
            for context in (first, first, other)
            async for reply in backend.answer(PICTURE, [question(0, context)])
        ]
        caches = len(getattr(server, "caches", ()))
    assert [asked.shot_pictures[-1] for asked in server.asked] == [FILES[0], FILES[0], FILES[1]]
    assert replies[1].cached_tokens > 0
    assert caches == 2 if server.provider == "gemini" else replies[2].cached_tokens == 0


@pytest.mark.parametrize("limit", [{"max_pictures": 3}, {"max_request_bytes": 10_000}])
async def test_a_prompt_over_a_stated_limit_overflows_without_a_call(openai, limit):
    queries = [question(count, picture_turns(FILES[:1] * count)) for count in (2, 40)]
    fits, too_many = await replies_from(openai, queries, check_truncation=False, **limit)
    assert (fits.stop_reason, too_many.stop_reason, len(openai.asked)) == (
        StopReason.COMPLETED,
        StopReason.OVERFLOW,
        1,
    )
    assert next(iter(limit)) in too_many.detail


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "At most 1 image(s) may be provided in one request."),
        Failure(400, "Too much media: 0 document pages + 129 images > 100"),
        Failure(400, "too many images and documents: 129 + 0 > 100"),
        Failure(400, "Exceeded maximum number of images (50) allowed in the request."),
        Failure(400, "request contains 52 images, exceeding the maximum of 50 allowed per request"),
        Failure(400, "image dimensions exceed max allowed size for many-image requests: 2000 pixels"),
        Failure(400, "Request payload size exceeds the limit: 20971520 bytes."),
        Failure(413, "Request Entity Too Large"),
        Failure(500, "too many images in the message, max allowed is 16"),
    ],
)
async def test_a_servers_own_limit_is_an_overflow_only_where_the_shots_have_pictures(openai, refusal):
    openai.script = lambda asked: refusal if "Number" in asked.question else "White."
    with_shots, without = await replies_from(
        openai, [question(0, picture_turns(FILES)), question(1)], retries=0
    )
    assert (with_shots.stop_reason, without.stop_reason) == (StopReason.OVERFLOW, StopReason.ERROR)


@pytest.mark.parametrize("lay_out", [picture_turns, picture_block])
@pytest.mark.parametrize("kept", ["the first three", "the last three"])
async def test_a_server_that_silently_drops_pictures_gives_overflow(openai, lay_out, kept):
    """As with real pictures, each costs its own number of tokens."""

    def keeps_three(asked):
        files = [part for _, parts in asked.messages for part in parts if isinstance(part, bytes)]
        seen = files[:3] if kept == "the first three" else files[-3:]
        return Said(
            "A", prompt_tokens=len(asked.text) // 4 + sum(PICTURE_TOKENS + len(file) // 9 for file in seen)
        )

    openai.script = keeps_three
    whole, cut = await replies_from(openai, [question(n, lay_out(FILES[:n])) for n in (2, 3)])
    assert (whole.stop_reason, cut.stop_reason, cut.text) == (StopReason.COMPLETED, StopReason.OVERFLOW, "")
    assert "drops pictures" in cut.detail


async def test_a_server_that_keeps_one_text_of_a_message_needs_one_part():
    query = question(0, picture_block(FILES))
    with LMDeployServer() as server:
        with pytest.raises(FailedPreconditionError, match="one_part"):
            await reply_from(server, query)
        server.asked.clear()
        assert (await reply_from(server, query, one_part=True)).stop_reason is StopReason.COMPLETED
    assert server.asked[0].messages == (("user", (*FILES, PICTURE, query.context.preamble + query.prompt)),)


async def test_a_damaged_picture_spoils_only_the_shots_that_show_it(openai):
    queries = [question(count, picture_turns([FILES[0], b"<html>"][:count])) for count in (1, 2)]
    good, bad = await replies_from(openai, queries)
    assert (good.stop_reason, bad.stop_reason) == (StopReason.COMPLETED, StopReason.ERROR)
    assert "picture 2 of the shots" in bad.detail
