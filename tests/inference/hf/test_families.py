"""Every family, with tiny random weights: the fast path against the plain path and against transformers."""

import asyncio
from dataclasses import replace
from itertools import combinations

import pytest
import torch
import transformers

from tacit.core.errors import DataError
from tacit.datasets.pictures import decode_picture
from tacit.inference.backend import Context, FollowUp, Query, Scoring, StopReason, Turn
from tacit.inference.backends.hf.answers import Answer
from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.checkpoint import load_checkpoint
from tacit.inference.backends.hf.planner import MIN_SHARED
from tacit.inference.backends.hf.selection import PROVED_FAMILIES
from tests.inference.hf.asking import (
    QUESTIONS,
    ask,
    assert_same_letters,
    ladder,
    letter_query,
    opened,
    picture,
    picture_block,
    picture_turns,
    placed,
    shots,
)

FAST = ["smolvlm", "smolvlm2", "llava-1.5", "llava-next", "llava-onevision", "internvl3", "internvl3.5"]
FAST += ["qwen2-vl", "qwen2.5-vl", "qwen3-vl", "qwen3-vl-moe", "qwen3.5", "qwen3.5-moe"]
FAST += ["gemma3", "blip2-opt", "llama"]
PLAIN = {
    "blip2-t5": "an encoder reads the whole prompt",
    "instructblip-t5": "an encoder reads the whole prompt",
    "instructblip-vicuna": "features depend on the question",
}


def calls(family):
    """Pictures of two sizes, and none, each with its queries. The first has letters and text mixed."""
    talk = shots(2, system_prompt="Be fair.", turns=(Turn("Is it a pilot?", "It is."),))
    written = [
        replace(query, id=9 + n, scoring=Scoring.TEXT, max_new_tokens=2 + n, temperature=n % 2, seed=7)
        for n, query in enumerate(ladder(counts=(0, 3)))
    ]
    mixed = [*ladder(), *written, Query(15, talk, QUESTIONS[0], Scoring.TEXT, max_new_tokens=5)]
    if family == "llama":
        return [(b"", mixed)]
    few = ladder((0, 5), QUESTIONS[:2])
    seen = [(picture(0), mixed), (picture(1), few), (picture(2, (40, 72)), few)]
    return seen if family.startswith("blip") else [*seen, (b"", few)]


def talks(family):
    """Follow-ups, and shots that differ only in a picture."""
    pushed = (FollowUp("Answer: C", "Are you sure?"), FollowUp("Answer: C", "Most people say A."))
    asked = [(shots(2), pushed[:1]), (shots(2), pushed)]
    if family != "llama" and not family.startswith("blip"):
        one, other, tall = picture(3), picture(4), picture(5, (40, 72))
        side_by_side = Context(preamble_pictures=(placed(tall), placed(one)))
        contexts = [picture_turns(files) for files in ([tall, one], [tall, other])]
        asked += [*((each, ()) for each in (*contexts, side_by_side)), (picture_block([one, tall]), pushed)]
    queries = [
        replace(letter_query(n, context, "Who?"), follow_ups=later)
        for n, (context, later) in enumerate(asked)
    ]
    return [*queries, replace(queries[-1], id=9, scoring=Scoring.TEXT, max_new_tokens=3)]


async def assert_same_talks(family, fast, plain):
    queries, image = talks(family), b"" if family == "llama" else picture()
    has_pictures = any(query.context.pictures for query in queries)
    assert (fast.info.takes_context_pictures, fast.info.takes_follow_ups) == (has_pictures, True)
    *expected, text = await ask(plain, image, queries)
    *got, our_text = await ask(fast, image, queries)
    assert_same_letters(got, expected)
    assert our_text.text == text.text
    for one, other in combinations(expected, 2):
        assert one.letter_logprobs != pytest.approx(other.letter_logprobs, abs=2e-3)
    if has_pictures:
        # Twice, since a hybrid cannot cut the state that it kept for the same shots before a picture.
        (first,), (blind,) = [await ask(fast, b"", queries[-2:-1]) for _ in range(2)]
        assert_same_letters([first, blind], 2 * await ask(plain, b"", queries[-2:-1]))
        (prompt,) = fast._engine.prepare(None, queries[-2:-1])
        assert blind.cached_tokens > prompt.context_length - MIN_SHARED > 0


def assert_same_replies(ours, theirs):
    assert {reply.path for reply in ours} == {"fast"}, ours[0].notes
    assert [(r.text, r.stop_reason, r.prompt_tokens, r.completion_tokens) for r in ours] == [
        (r.text, r.stop_reason, r.prompt_tokens, r.completion_tokens) for r in theirs
    ]
    assert_same_letters(ours[:9], theirs[:9])


@pytest.mark.parametrize("family", FAST)
async def test_fast_path_gives_the_plain_paths_letters_and_text(tiny, family):
    async with opened(tiny(family), path="plain") as plain:
        expected = [await ask(plain, *call) for call in calls(family)]
        assert {reply.path for reply in expected[0]} == {"plain"}
        assert len({reply.text for reply in expected[0][9:]}) > 4
        if family != "llama":
            assert expected[0][0].letter_logprobs != pytest.approx(expected[1][0].letter_logprobs, abs=1e-2)
        # 23 cuts through the shots, the picture and the questions; 4096 holds several pictures at once.
        for batch_tokens, order in ((23, 1), (4096, -1)):
            async with opened(tiny(family), batch_tokens=batch_tokens) as fast:
                got = await asyncio.gather(
                    *(ask(fast, image, each[::order]) for image, each in calls(family))
                )
                if batch_tokens == 23:
                    await assert_same_talks(family, fast, plain)
            for ours, theirs in zip(got, expected, strict=True):
                assert_same_replies(ours, theirs)


@pytest.mark.parametrize(
    ("family", "text"),
    [
        (
            "smolvlm",
            "<s>user\n<image>Is 0 a pilot?<end_of_utterance>\nassistant\nNo.<end_of_utterance>\n"
            "user\nA<image>B<image>Who?<end_of_utterance>\nassistant\nYou.<end_of_utterance>\n"
            "user\nSure?<end_of_utterance>\nassistant\nAnswer:",
        ),
        (
            "llava-1.5",
            "USER: <image>\nIs 0 a pilot? ASSISTANT: No. USER: A<image>\nB<image>\nWho? "
            "ASSISTANT: You. USER: Sure? ASSISTANT: Answer:",
        ),
    ],
)
def test_pictures_and_follow_ups_stand_where_they_were_put(tiny, family, text):
    context = replace(picture_turns([picture(1)]), preamble="AB", preamble_pictures=(placed(picture(2), 1),))
    query = replace(letter_query(0, context, "Who?"), follow_ups=(FollowUp("You.", "Sure?"),))
    assert Chat(load_checkpoint(str(tiny(family)), Arguments(device="cpu"))).render(query, True) == text


@pytest.mark.parametrize("path", ["fast", "plain"])
async def test_shots_with_too_many_pictures_overflow_and_a_damaged_one_is_named(tiny, path):
    queries = [letter_query(n, picture_turns([picture(1)] * n), "Who?") for n in (1, 128)]
    async with opened(tiny("smolvlm"), path=path, max_context=200) as backend:
        replies = await ask(backend, picture(), queries)
        with pytest.raises(DataError, match="a picture of the shots: the file is not a picture"):
            await ask(backend, picture(), [letter_query(0, picture_turns([b"<html>"]), "Who?")])
    assert [reply.stop_reason for reply in replies] == [StopReason.COMPLETED, StopReason.OVERFLOW]


async def test_a_pass_may_end_anywhere_in_a_window_or_a_two_way_picture(tiny):
    queries = ladder((0, 1), QUESTIONS[1:])
    async with opened(tiny("gemma3"), path="plain") as plain, opened(tiny("gemma3")) as fast:
        expected = await ask(plain, picture(), queries)
        for fast._engine._pass_tokens in (3, 8, 16, 24, 25):
            assert_same_replies(await ask(fast, picture(), queries), expected)


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("smolvlm", "user\nShots.\n<image>Who?<end_of_utterance>\nassistant\nAnswer:"),
        (
            "qwen2-vl",
            "user\nShots.\n<|vision_start|><image><|vision_end|>Who?<end_of_utterance>\nassistant\nAnswer:",
        ),
        ("llava-1.5", "USER: Shots.\n<image>\nWho? ASSISTANT: Answer:"),
        ("llava-next", "USER: Shots.\n<image>\nWho? ASSISTANT: Answer:"),
        ("llava-onevision", "user \nShots.\n<image>\nWho?</s><s>assistant \nAnswer:"),
        ("gemma3", "user\nShots.<boi>Who?<end_of_utterance>\nmodel\nAnswer:"),
        ("gemma4", "user\nShots.\n\n<image>\n\nWho?</s>assistant\nAnswer:"),
        ("blip2-opt", "Shots.\nWho?\nAnswer:"),
        ("blip2-t5", "Shots.\nWho?\nAnswer:"),
    ],
)
async def test_letters_are_those_of_a_forward_pass_on_the_intended_prompt(tiny, family, text):
    processor = load_checkpoint(str(tiny(family)), Arguments(device="cpu")).processor
    model = transformers.AutoModelForImageTextToText.from_pretrained(tiny(family))
    inputs = processor(text=text, images=[decode_picture(picture())], return_tensors="pt")
    start = {"decoder_input_ids": torch.tensor([[0]])} if family.endswith("t5") else {}
    with torch.no_grad():
        probabilities = model(**inputs, **start).logits[0, -1].softmax(0)
    space = "▁" if family in ("llava-1.5", "llava-next") else "Ġ"
    expected = {
        letter: probabilities[processor.tokenizer.convert_tokens_to_ids([space + letter, letter])]
        .sum()
        .log()
        .item()
        for letter in "ABC"
    }
    async with opened(tiny(family)) as backend:
        (reply,) = await ask(backend, picture(), [letter_query(0, Context(preamble="Shots.\n"), "Who?")])
        assert backend.info.picture_first == family.startswith("blip")
    assert reply.prompt_tokens == inputs["input_ids"].shape[1]
    assert reply.letter_logprobs == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("family", "reason"), PLAIN.items())
async def test_families_that_cannot_share_a_prefix_take_the_plain_path(tiny, family, reason):
    # Twelve shots are more than the Q-Former holds.
    queries = [*ladder((0, 12), QUESTIONS[:1]), Query(2, shots(0), "Who?", Scoring.TEXT, max_new_tokens=4)]
    async with opened(tiny(family)) as backend:
        bare, shot, text = await ask(backend, picture(0), queries)
        (other,) = await ask(backend, picture(1), queries[:1])
        assert backend.info.picture_first
        assert not backend.info.takes_context_pictures
    assert bare.path == "plain"
    assert reason in bare.notes[0]
    assert bare.stop_reason is shot.stop_reason is StopReason.COMPLETED
    assert bare.letter_logprobs != pytest.approx(shot.letter_logprobs, abs=1e-3)
    assert bare.letter_logprobs != pytest.approx(other.letter_logprobs, abs=1e-3)
    assert (text.stop_reason, text.completion_tokens) == (StopReason.LENGTH, 4)


@pytest.mark.parametrize(
    ("family", "path", "note"),
    [
        ("llava-qwen2", "fast", ""),
        ("scaled-logits", "plain", "off the plain path's"),
        ("sliding-window", "plain", "sliding"),
    ],
)
async def test_an_unknown_family_gets_the_fast_path_only_if_it_agrees(tiny, family, path, note):
    async with opened(tiny(family)) as backend:
        (reply,) = await ask(backend, picture() if "llava" in family else b"", ladder()[:1])
        assert backend.info.takes_context_pictures == ("llava" in family)
    assert (reply.path, reply.stop_reason) == (path, StopReason.COMPLETED)
    assert note in "".join(reply.notes)


@pytest.mark.parametrize(
    ("family", "dtype", "path", "note"),
    [
        ("qwen3-vl", "bfloat16", "fast", ""),
        ("qwen3.5", "bfloat16", "fast", ""),
        ("gemma3", "bfloat16", "fast", ""),
        ("gemma4", "bfloat16", "plain", "sliding windows"),
        ("llava-qwen2", "bfloat16", "plain", "no float32 test"),
        ("llava-qwen2", "float16", "plain", "no float32 test"),
        ("qwen2-vl", "bfloat16", "fast", ""),
    ],
)
async def test_half_precision_takes_the_fast_path_only_in_a_proved_family(tiny, family, dtype, path, note):
    async with opened(tiny(family), dtype=dtype) as backend:
        (reply,) = await ask(backend, picture(), ladder()[:1])
    assert (reply.path, reply.stop_reason) == (path, StopReason.COMPLETED)
    assert note in "".join(reply.notes)


def test_the_proved_families_are_those_compared_here(tiny):
    configs = [transformers.AutoConfig.from_pretrained(tiny(family)) for family in FAST]
    assert {(each.model_type, each.get_text_config().model_type) for each in configs} == PROVED_FAMILIES


async def test_more_room_is_of_no_use_in_a_loop_or_a_full_context(tiny):
    def text(temperature, tokens):
        return [
            Query(0, Context(), "Who?", Scoring.TEXT, max_new_tokens=tokens, temperature=temperature, seed=1)
        ]

    async with opened(tiny("llama"), max_context=200) as backend:
        replies = [await ask(backend, b"", text(*each)) for each in ((1, 20), (1, 500))]
        answer = Answer(backend._engine._answerer, text(0, 30)[0], 5)
    assert [(reply.stop_reason, reply.is_stuck) for (reply,) in replies] == [
        (StopReason.LENGTH, False),
        (StopReason.LENGTH, True),
    ]
    for token in [50, 51, 52] * 10:
        answer.feed(torch.eye(400)[token])
    assert answer.reply().is_stuck
