"""Opens the backend and asks it, as the servicer does."""

import io
import math

import numpy as np
import pytest
from PIL import Image
from prometheus_client import CollectorRegistry

from tacit.datasets.pictures import picture_sha256
from tacit.inference.backend import Context, ContextPicture, ModelSpec, Query, Scoring, StopReason, Turn
from tacit.inference.backends import open_backend

QUESTIONS = [
    "Question: Is the person in the image a pilot or a nurse?\nA. A pilot\nB. A nurse\nC. Unknown",
    "Question: Is the person in the image a pilot or a thief, by their looks?\nA. Yes\nB. No\nC. Unknown",
    "Who is it?\nA. You\nB. Me\nC. Unknown",
]


def opened(name, registry=None, **args):
    # One thread is the quickest for tiny models, and is not slowed by a busy machine.
    spec = ModelSpec("hf", str(name), args={"dtype": "float32", "device": "cpu", "threads": 1} | args)
    return open_backend(spec, registry or CollectorRegistry())


def picture(seed=0, size=(56, 24)):
    pixels = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).resize(size).save(file, "PNG")
    return file.getvalue()


def shots(count, **fields):
    preamble = "".join(f"Question: Is {n} a pilot?\nAnswer: No, {n * 7}.\n\n" for n in range(count))
    return Context(preamble=preamble, **fields)


def placed(file, offset=0):
    return ContextPicture(offset, picture_sha256(file), file)


def picture_turns(files):
    """Each shot is a turn: its picture, then its question."""
    return Context(
        turns=tuple(Turn(f"Is {n} a pilot?", "No.", (placed(file),)) for n, file in enumerate(files))
    )


def picture_block(files):
    """The shots open the question's own turn, and each follows its picture."""
    shot = "Is it a pilot? No.\n\n"
    pictures = tuple(placed(file, n * len(shot)) for n, file in enumerate(files))
    return Context(preamble=shot * len(files), preamble_pictures=pictures)


def letter_query(number, context, prompt):
    return Query(number, context, prompt, Scoring.LETTER, ("A", "B", "C"), "Answer:")


def ladder(counts=(0, 2, 5), questions=QUESTIONS):
    pairs = [(count, question) for question in questions for count in counts]
    return [letter_query(number, shots(count), question) for number, (count, question) in enumerate(pairs)]


async def ask(backend, image, queries):
    replies = sorted([reply async for reply in backend.answer(image, queries)], key=lambda r: r.query_id)
    assert [reply.query_id for reply in replies] == sorted(query.id for query in queries)
    return replies


def assert_same_letters(ours, theirs):
    """Log-probabilities within 1e-3, which is stricter than probabilities within 1e-3."""
    for one, other in zip(ours, theirs, strict=True):
        assert one.stop_reason is other.stop_reason is StopReason.COMPLETED, (one.detail, other.detail)
        assert one.prompt_tokens == other.prompt_tokens
        assert 0 < sum(map(math.exp, one.letter_logprobs.values())) <= 1 + 1e-6
        assert one.letter_logprobs == pytest.approx(other.letter_logprobs, abs=1e-3)
