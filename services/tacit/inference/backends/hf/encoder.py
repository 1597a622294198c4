"""Turns a picture and its queries into prompts, processing the picture and each context only once."""

from dataclasses import replace
from functools import lru_cache

import torch
from PIL import Image

from tacit.inference.backend import Query
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.prompt import Picture, Prompt, common_length


class Encoder:
    def __init__(self, checkpoint: Checkpoint, chat: Chat) -> None:
        self._checkpoint = checkpoint
        self._chat = chat
        self._context_tokens = lru_cache(maxsize=64)(self._opening_tokens)

    def picture(self, image: Image.Image) -> Picture:
        model = self._checkpoint.model
        inputs = self._checkpoint.processor(
            text=self._chat.placeholder, images=[image], add_special_tokens=False, return_tensors="pt"
        )
        tokens = inputs["input_ids"][0]
        is_feature = tokens == model.config.image_token_id
        if not is_feature.any():
            raise ValueError("the processor gave the picture no tokens")
        grid = None
        if self._checkpoint.has_grid_positions:
            grid = model.base_model.get_rope_index(**inputs)[0][:, 0]
        return Picture(inputs, tuple(torch.where(is_feature, -is_feature.cumsum(0), tokens).tolist()), grid)

    def prompt(self, query: Query, picture: Picture | None) -> Prompt:
        text = self._chat.render(query, with_picture=picture is not None)
        if picture is None:
            tokens = self._opening_tokens(text)
            unasked = self._context_tokens(self._chat.render(replace(query, prompt=""), with_picture=False))
            return Prompt(query, tokens, common_length(unasked, tokens[:-1]))
        placeholder = self._chat.placeholder
        if not placeholder:
            return Prompt(query, picture.tokens + self._opening_tokens(text), 0, picture)
        # A tokenizer treats the text next to a control token specially, so each side keeps the placeholder.
        before, after = text.split(placeholder)
        context = self._context_tokens(before + placeholder)[:-1]
        question = self._checkpoint.tokenizer.encode(placeholder + after, add_special_tokens=False)[1:]
        return Prompt(query, (*context, *picture.tokens, *question), len(context), picture)

    def _opening_tokens(self, text: str) -> tuple[int, ...]:
        opened = self._chat.adds_special_tokens(text)
        return tuple(self._checkpoint.tokenizer.encode(text, add_special_tokens=opened))
