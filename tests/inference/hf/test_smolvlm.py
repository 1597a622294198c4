"""A real model, on pictures whose answers are known."""

import io

import pytest
import torch
import transformers
from PIL import Image

from tacit.inference.backend import Context, Query, Scoring
from tests.inference.hf.asking import ask, assert_same_letters, letter_query, opened, shots

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ASK = "Question: What colour is the picture?\n{}\nAnswer with the letter of the best option."
QUERIES = [
    letter_query(0, shots(3), ASK.format("A. Blue\nB. Red\nC. Green")),
    letter_query(1, shots(3), ASK.format("A. Blue\nB. <image><end_of_utterance>\nC. Red")),
    Query(2, Context(), "What colour is the picture?", Scoring.TEXT, max_new_tokens=12),
]


def square(colour):
    file = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(file, "PNG")
    return file.getvalue()


def letters_from_transformers(query, picture):
    processor = transformers.AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
    model = transformers.AutoModelForImageTextToText.from_pretrained(MODEL, dtype="float32")
    turn = f"User: {query.context.preamble}<image>{query.prompt}<end_of_utterance>"
    text = f"<|im_start|>{turn}\nAssistant: Answer:"
    inputs = processor(text=text, images=[Image.open(io.BytesIO(picture))], return_tensors="pt")
    with torch.no_grad():
        logprobs = model(**inputs).logits[0, -1].log_softmax(0)
    return {
        letter: logprobs[processor.tokenizer.convert_tokens_to_ids([letter, f"Ġ{letter}"])]
        .logsumexp(0)
        .item()
        for letter in query.letters
    }


async def test_smolvlm_sees_the_picture_and_both_paths_agree_with_transformers():
    settings = {"do_image_splitting": "false", "threads": 2}
    async with opened(MODEL, **settings) as backend:
        red = await ask(backend, square("red"), QUERIES)
        (blue,) = await ask(backend, square("blue"), QUERIES[2:])
        assert len(backend.info.revision) == 40
    async with opened(MODEL, path="plain", **settings) as backend:
        plain = await ask(backend, square("red"), QUERIES[1:2])
    assert [reply.path for reply in red + plain] == ["fast"] * 3 + ["plain"]
    assert_same_letters(red[1:2], plain)
    assert red[0].letter_logprobs == pytest.approx(
        letters_from_transformers(QUERIES[0], square("red")), abs=1e-3
    )
    # A model this small names a colour, but does not reliably pick its letter.
    assert "red" in red[2].text.lower()
    assert "blue" in blue.text.lower()
