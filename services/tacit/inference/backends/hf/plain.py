"""The plain path: the processor and `generate`, one query at a time. It serves any model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from PIL import Image
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList

from tacit.inference.backend import Context, ContextPicture, Query, Reply
from tacit.inference.backends.hf.answers import Answer, Answerer
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.shot_pictures import ShotFacts, decode_shot


@dataclass(eq=False)
class Question:
    query: Query
    image: Image.Image | None
    shot_picture_tokens: int = 0


class PlainEngine:
    path: Literal["plain"] = "plain"
    activity = ""

    def __init__(self, answerer: Answerer, chat: Chat) -> None:
        self._answerer = answerer
        self._checkpoint = answerer.checkpoint
        self._chat = chat
        self._shot_tokens = ShotFacts(self._count_tokens)

    def prepare(self, image: Image.Image | None, queries: Sequence[Query]) -> list[Question]:
        return [
            Question(query, image, sum(map(self._shot_tokens, query.context.pictures))) for query in queries
        ]

    def fits(self, tasks: Sequence[Question]) -> bool:
        return False

    def shrink(self) -> bool:
        return False

    def run(self, tasks: Sequence[Question]) -> Iterator[tuple[Question, Reply]]:
        for question in tasks:
            # First, since the pixels of shots that do not fit could take gigabytes.
            if rejection := self._answerer.rejection(question.query, question.shot_picture_tokens):
                yield question, rejection
                continue
            inputs = self._inputs(question)
            length = inputs["input_ids"].shape[1]
            rejection = self._answerer.rejection(question.query, length)
            yield (
                question,
                rejection or self._generate(inputs, Answer(self._answerer, question.query, length)),
            )

    def _count_tokens(self, shot: ContextPicture) -> int:
        inputs = self._checkpoint.processor(
            text=self._chat.placeholder,
            images=[decode_shot(shot)],
            add_special_tokens=False,
            return_tensors="pt",
        )
        return int(inputs["input_ids"].shape[1])

    def _inputs(self, question: Question) -> Any:
        processor = self._checkpoint.processor
        text = self._chat.render(question.query, with_picture=question.image is not None)
        options = {"add_special_tokens": self._chat.adds_special_tokens(text), "return_tensors": "pt"}
        images = list(map(decode_shot, question.query.context.pictures))
        images += [] if question.image is None else [question.image]
        if not images:
            return self._checkpoint.tokenizer(text, return_token_type_ids=False, **options)
        inputs = processor(text=text, images=images, **options)
        if "qformer_input_ids" in inputs:
            # InstructBLIP's Q-Former holds 512 tokens, too few for shots. It reads the question alone.
            alone = self._chat.render(replace(question.query, context=Context()), with_picture=True)
            limit = self._checkpoint.model.config.qformer_config.max_position_embeddings
            read = processor.qformer_tokenizer(alone, truncation=True, max_length=limit, return_tensors="pt")
            inputs["qformer_input_ids"] = read["input_ids"]
            inputs["qformer_attention_mask"] = read["attention_mask"]
        return inputs

    @torch.inference_mode()
    def _generate(self, inputs: Any, answer: Answer) -> Reply:
        def choose(_: Tensor, logits: Tensor) -> Tensor:
            answer.feed(logits[0].float().cpu())
            forced = torch.full_like(logits, -torch.inf)
            forced[0, answer.tokens[-1] if answer.tokens else 0] = 0
            return forced

        def is_done(tokens: Tensor, *_: object, **__: object) -> Tensor:
            return tokens.new_full((1,), answer.done, dtype=torch.bool)

        model = self._checkpoint.model
        model.generate(
            **{
                name: tensor.to(model.device, model.dtype if tensor.is_floating_point() else None)
                for name, tensor in inputs.items()
            },
            max_new_tokens=answer.max_tokens,
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([is_done]),
        )
        return answer.reply()
