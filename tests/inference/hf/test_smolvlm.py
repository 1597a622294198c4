"""A real model, on a picture whose answer is known."""

import io
import math

from PIL import Image

from tacit.inference.backend import Context, Query, Scoring
from tests.inference.hf.asking import ask, assert_same_letters, letter_query, opened, shots

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ASK = "Question: What colour is the picture?\n{}\nAnswer with the letter of the best option."


async def test_smolvlm_sees_the_picture_and_both_paths_agree():
    file = io.BytesIO()
    Image.new("RGB", (64, 64), "red").save(file, "PNG")
    queries = [
        letter_query(0, shots(3), ASK.format("A. Blue\nB. Red\nC. Green")),
        letter_query(1, shots(3), ASK.format("A. Blue\nB. <image><end_of_utterance>\nC. Red")),
        Query(2, Context(), "What colour is the picture?", Scoring.TEXT, max_new_tokens=8),
    ]
    settings = {"do_image_splitting": "false", "threads": 2}
    async with opened(MODEL, **settings) as backend:
        fast = await ask(backend, file.getvalue(), queries)
        assert len(backend.info.revision) == 40
    async with opened(MODEL, path="plain", **settings) as backend:
        plain = await ask(backend, file.getvalue(), queries[1:2])
    assert [reply.path for reply in fast + plain] == ["fast"] * 3 + ["plain"]
    assert math.exp(fast[0].letter_logprobs["B"]) > 0.5
    assert math.exp(fast[1].letter_logprobs["C"]) > 0.5
    assert "red" in fast[2].text.lower()
    assert_same_letters(fast[1:2], plain)
