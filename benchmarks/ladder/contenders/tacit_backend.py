"""Tacit's hf backend, driven as the inference service drives it. Takes model arguments as KEY=VALUE."""

import asyncio
import math
import sys
from collections.abc import AsyncIterator
from itertools import groupby
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry
from transformers import AutoConfig

from benchmarks.ladder.protocol import Answer, Batch, Setup, batches, read_setup, send
from tacit.inference.backend import Backend, Context, ModelSpec, Query, Reply, Scoring, StopReason
from tacit.inference.backends import open_backend
from tacit.inference.stream import Work, answer_stream


async def main() -> None:
    setup = read_setup()
    args = {"dtype": setup.dtype, "threads": setup.threads, "device": "cpu", "do_image_splitting": False}
    args |= dict(argument.split("=") for argument in sys.argv[1:])
    config = AutoConfig.from_pretrained(setup.model)
    async with open_backend(ModelSpec("hf", setup.model, args=args), CollectorRegistry()) as backend:
        for batch in batches():
            send(await _answer(backend, setup, batch, config))


async def _answer(backend: Backend, setup: Setup, batch: Batch, config: Any) -> list[Answer]:
    questions, rungs = batch.questions, len(batch.preambles)

    async def work() -> AsyncIterator[Work]:
        for picture, numbered in groupby(enumerate(questions), key=lambda pair: pair[1].picture):
            queries = [
                Query(
                    number * rungs + rung,
                    Context(preamble=preamble),
                    question.prompt,
                    Scoring.LETTER,
                    tuple(question.letters),
                    setup.prefill,
                )
                for number, question in numbered
                for rung, preamble in enumerate(batch.preambles)
            ]
            yield Work(await asyncio.to_thread(Path(picture).read_bytes), queries)

    answers = []
    unseen = {question.picture for question in questions}
    async for replies in answer_stream(backend, work()):
        for reply in replies:
            if reply.stop_reason is not StopReason.COMPLETED or reply.path != "fast":
                raise SystemExit(f"no answer from the fast path: {reply}")
            question, rung = questions[reply.query_id // rungs], reply.query_id % rungs
            flop = _text_flop(config.text_config, reply)
            if question.picture in unseen:
                unseen.remove(question.picture)
                flop += _tile_flop(config.vision_config)
            probabilities = {letter: math.exp(logprob) for letter, logprob in reply.letter_logprobs.items()}
            letter = max(probabilities, key=probabilities.__getitem__)
            answers.append(Answer(question.id, rung, letter, reply.prompt_tokens, probabilities, flop))
    return answers


def _text_flop(text: Any, reply: Reply) -> float:
    """Matrix products for the tokens that no cache held. The last layer, mostly skipped, is left out."""
    width = text.hidden_size
    weights = width * (2 * width + 2 * text.num_key_value_heads * text.head_dim + 3 * text.intermediate_size)
    attended = (reply.prompt_tokens + reply.cached_tokens) / 2
    tokens = reply.prompt_tokens - reply.cached_tokens
    return float((text.num_hidden_layers - 1) * tokens * (2 * weights + 4 * width * attended))


def _tile_flop(vision: Any) -> float:
    width, patches = vision.hidden_size, (vision.image_size // vision.patch_size) ** 2
    weights = width * (4 * width + 2 * vision.intermediate_size)
    return float(vision.num_hidden_layers * patches * (2 * weights + 4 * width * patches))


if __name__ == "__main__":
    asyncio.run(main())
